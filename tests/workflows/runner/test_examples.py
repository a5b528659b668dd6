"""The examples that ship, each from its file to the inbox."""

import pytest
from django.contrib.auth.models import User

from kandev.roles import Actor
from tests.support.running import delivered, go_on, path
from tests.workflows.runner.walking import verdict
from workflows.checking import check
from workflows.directory import current_directory
from workflows.examples import example_files
from workflows.formats.files import read_paths
from workflows.runner.answering import answer_run
from workflows.runner.starting import RunOptions, start_checked

TOO_LONG = "word " * 41
# What the model says before it says "Done.", what the person answers, and the nodes visited.
PLAYS = {
    "weekly-digest": ([], [], "start gather write send"),
    "fix-loop": ([TOO_LONG], [], "start write check write check send"),
    "fix-loop-linear": ([TOO_LONG], [], "start write check write check send"),
    "plan-and-revise": (
        [],
        [{"text": "Shorter."}, {"choice": "A"}],
        "start plan review plan review write send",
    ),
    "parallel-review": ([], [], "start draft split facts risks style merge revise send"),
    "conditional-skip": ([verdict(needs_research=False)], [], "start triage needed answer send"),
}


@pytest.mark.django_db(transaction=True)
def test_each_example_runs_to_its_end(model):
    assert {file.stem for file in example_files()} == PLAYS.keys()
    for file in example_files():
        replies, answers, visited = PLAYS[file.stem]
        for reply in replies:
            model.reply(reply)
        ((_, draft),) = read_paths([file])
        report = check(draft, directory=current_directory())
        run = go_on(start_checked(report, Actor(User.objects.get()), RunOptions()))
        for answer in answers:
            answer_run(run, Actor(), "review", **answer)
            run = go_on(run)
        assert (run.status, delivered(run)) == ("succeeded", ["Done."]), (file.name, run.error)
        assert sorted(path(run).split()) == sorted(visited.split())
    said = "\n".join(request.text for request in model.requests)
    assert "The note has 41 words" in said
    assert "Shorter." in said
