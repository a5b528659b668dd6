"""Landing by merge and by branch, through the API, with real git and a scripted agent."""

from pathlib import Path

import pytest
from django.contrib.auth.models import User

from board.coding.landing import outcomes
from board.coding.landing.follow_up import follow_up_due
from board.coding.landing.order import waiting_for
from board.coding.landing.readiness import why_not
from board.models import Card
from kandev.runs import ledger
from kandev.runs.claims import LostClaim
from kandev.runs.models import Run
from tests.support.api import Api
from tests.support.coding import GIT, plan
from tests.support.work import execute, work_once


def test_a_card_lands_on_the_base_as_it_is_now_around_the_users_work(
    morning, operator, bench, settings
):
    User.objects.filter(pk=operator.pk).update(first_name="Zoë", email="zoe@example.org")
    morning.configure(verify=[["sh", "-c", f"git rev-parse HEAD > {bench.folder}/verified"]])
    card = morning.card(title="Count to `four`\n$(now)")
    assert card["landing"] is None
    morning.commit("sed -i 1izero src/app.txt")
    morning.start_own_work()
    before = morning.own_work()
    morning.git("config commit.gpgSign true")
    landing, commit = morning.land(card), morning.git("rev-parse main")

    message = f"Landed on main as {commit[:12]}."
    assert landing == {"status": "landed", "commit": commit, "message": message}
    assert (bench.folder / "verified").read_text().strip() == commit
    assert morning.titles() == ["First", "Theirs", "Count to `four` $(now)"]
    assert morning.git("log -1 --format='%an <%ae>'") == "Zoë <zoe@example.org>"
    assert (bench.root / "src/app.txt").read_text() == "zero\none\ntwo\nthree\nfour\n"
    assert (morning.own_work(), morning.leftovers()) == (before, [])
    assert (card["stage"], morning.coding_runs(card)[0]["status"]) == ("done", "completed")
    assert (card.runs[-1]["kind"], card.runs[-1]["status"]) == ("landing", "succeeded")
    card.api.get(f"{card.path}worktree/", expect=404)
    assert list(settings.KANDEV_HOME.glob("worktrees/trash-*")) == []
    assert card.post("land", expect=409)["code"] == "already_landed"


def test_a_message_that_waits_behind_a_landing_starts_no_turn(morning, bench):
    card = morning.card()
    card.post("land", expect=202)
    assert card.say("And five.")["queued"]
    morning.finish()
    assert (card["stage"], card["status"], bench.turns) == ("done", "idle", 1)
    assert [message["text"] for message in card.messages if message["unsent"]] == ["And five."]


def test_two_changes_that_fail_together_never_both_land(morning, api, bench):
    rename = morning.card("mv README README.md", "Rename")
    check = morning.card("echo 'cat README' > readme.check", "Check")
    queued = api.post("cards/land/", {"cards": [rename.id, check.id]}, 202)["cards"]
    assert [each["landing"]["status"] for each in queued] == ["queued", "queued"]
    assert waiting_for(Run.objects.get(pk=queued[1]["run"])).startswith("Another card is landing")
    bench.will("sed -i s/README/README.md/ readme.check")
    morning.finish()

    assert (check["landing"]["status"], morning.titles()) == ("refused", ["First", "Rename"])
    assert "README: No such file" in bench.prompt(3)
    assert bench.arguments(3)[-2:] == ["--resume", "session-2"]
    assert [run["status"] for run in morning.coding_runs(check)] == ["completed", "awaiting_host"]
    assert check["step"] == "in_review"
    assert morning.land(check)["status"] == "landed"
    assert (morning.titles(), morning.leftovers()) == (["First", "Rename", "Check"], [])


def conflict(morning):
    card = morning.card()
    morning.commit("echo vier >> src/app.txt")
    return card, "conflicts with", "grep -q '<<<<' src/app.txt && echo mended > src/app.txt"


def ignored_file(morning):
    card = morning.card("echo mended > data.tmp; echo 'cat data.tmp' > data.check")
    return card, "data.tmp", "echo true > data.check; echo mended > src/app.txt"


def changed_after_the_look(morning):
    card = morning.card()
    Path(morning.coding_runs(card)[0]["root"], "later").write_text("mended\n")
    return card, "changed after your work was reviewed: later", "mv later src/app.txt"


def protected_since_the_look(morning):
    card = morning.card("echo more >> README")
    morning.configure(protected=["README"])
    return card, "now protected: README", "git show HEAD:README > README; echo mended > src/app.txt"


def rewritten_by_verification(morning):
    card = morning.card()
    morning.commit("echo 'sed -i s/four/4/ src/app.txt' > format.check")
    return card, "rewrote src/app.txt", "echo mended > src/app.txt"


@pytest.mark.parametrize(
    "fault",
    [
        conflict,
        ignored_file,
        changed_after_the_look,
        protected_since_the_look,
        rewritten_by_verification,
    ],
)
def test_a_fault_goes_back_to_the_agent_and_lands_after_another_look(morning, bench, fault):
    card, task, fix = fault(morning)
    base, seen = morning.git("rev-parse main"), morning.coding_runs(card)[0]
    bench.will(fix)
    landing = morning.land(card)
    assert (landing["status"], "commit" in landing) == ("refused", False)
    assert task in bench.prompt(2)
    assert (morning.git("rev-parse main"), card["step"]) == (base, "in_review")

    assert card.post("land", {"run": int(seen["runId"])}, 409)["code"] == "stale_question"
    assert (
        card.post("land", {"tree": seen["cycles"][0]["treeHash"]}, 409)["code"] == "stale_question"
    )
    assert morning.land(card)["status"] == "landed"
    assert morning.git("show main:src/app.txt") == "mended"


def test_cards_stay_with_the_branch_that_they_began_on(morning, bench):
    first = morning.card()
    morning.commit("echo vier >> src/app.txt")
    morning.git("switch -qc mine HEAD~")
    second = morning.card("touch second", "Second", after=[first.id])
    bench.will("grep -q vier src/app.txt && echo mended > src/app.txt")
    assert "conflicts with main" in morning.land(first)["message"]
    assert morning.land(first)["status"] == "landed"
    assert morning.land(second)["status"] == "landed"
    assert morning.titles() == ["First", "Theirs", "Count to four", "Second"]
    assert morning.titles("mine") == ["First"]


def test_a_card_whose_branch_is_gone_lands_on_the_one_checked_out(morning):
    card = morning.card()
    morning.git("branch -m trunk")
    morning.git("switch -q --detach")
    assert "No branch is checked out" in morning.land(card)["message"]
    morning.git("switch -q trunk")
    assert morning.land(card)["message"].startswith("Landed on trunk")


def test_a_branch_named_kandev_is_refused_with_the_cure(morning):
    morning.configure(land="branch")
    card = morning.card()
    morning.git("branch kandev")
    assert "Rename that branch" in morning.land(card)["message"]
    morning.git("branch -m kandev mine")
    assert morning.land(card)["status"] == "landed"


def test_uncommitted_work_in_the_way_refuses_it_and_no_agent_is_paid(morning, bench):
    card = morning.card()
    bench.write("src/app.txt", "mine\n")
    landing = morning.land(card)
    assert (landing["status"], "src/app.txt" in landing["message"]) == ("refused", True)
    assert (morning.titles(), bench.turns) == (["First"], 1)
    assert (bench.root / "src/app.txt").read_text() == "mine\n"
    morning.git("switch -q --detach")
    assert morning.land(card)["status"] == "landed"
    assert (bench.root / "src/app.txt").read_text() == "mine\n"


def test_a_base_that_moves_during_verification_is_built_on_again(morning, bench):
    card = morning.card()
    race = f"cd {bench.root}; [ -e ../raced ] || {GIT} commit -qm Raced --allow-empty; : > ../raced"
    morning.configure(verify=[["sh", "-c", race]])
    assert morning.land(card)["commit"] == morning.git("rev-parse main")
    assert morning.titles() == ["First", "Raced", "Count to four"]


def test_who_may_press_and_what_a_second_press_does(morning, api, agent_api, member, admin_user):
    card, idle = morning.card(), api.add_card(repository="app")
    assert card.through(agent_api).post("land", expect=403)["code"] == "person_required"
    assert agent_api.post("cards/land/", {"cards": [card.id]}, 403)["code"] == "person_required"
    card.through(Api.of(member)).post("land", expect=403)
    assert api.add_card().post("land", expect=409)["code"] == "no_repository"
    assert card.post("land", {"cycle": 2}, 409)["code"] == "stale_question"
    for cards in ([], ["1"], [card.id] * 101, [10**30]):
        api.post("cards/land/", {"cards": cards}, 400)
    api.post("cards/land/", {"cards": [card.id, 999_999]}, 404)
    refusal = api.post("cards/land/", {"cards": [{"id": card.id, "cycle": 1}, idle.id]}, 409)
    assert (refusal["code"], refusal["card"], card["landing"]) == ("not_verified", idle.id, None)

    assert why_not(Card.objects.get(pk=card.id)) is None
    run = card.post("land", expect=202)["run"]
    assert card.through(Api.of(admin_user)).post("land", expect=202)["run"] == run
    api.post(f"runs/{run}/cancel/")
    assert card["landing"] == {"status": "refused", "message": "The landing was cancelled."}
    assert (morning.land(card)["status"], len(morning.titles())) == ("landed", 2)


def test_a_landing_that_is_cancelled_too_late_is_still_recorded(morning, monkeypatch):
    card = morning.card()
    run = Run.objects.get(pk=card.post("land", expect=202)["run"])

    def lose_the_claim(landing):
        raise LostClaim

    with monkeypatch.context() as patched:
        patched.setattr(outcomes, "record_landed", lose_the_claim)
        execute(run)
    ledger.cancel_run(run, "Too late.")
    follow_up_due()
    assert (card["landing"]["commit"], card["stage"]) == (morning.git("rev-parse main"), "done")


def test_a_change_that_the_base_has_already_makes_no_commit(morning):
    card = morning.card()
    morning.commit("echo four >> src/app.txt")
    assert morning.land(card) == {"status": "landed", "message": "main has this change already."}
    assert (morning.titles(), card["stage"]) == (["First", "Theirs"], "done")


def test_a_file_that_set_up_rewrote_lands_as_it_was_reviewed_in_a_subfolder(morning):
    setup = [["sh", "-c", "grep -q installed app.txt || echo installed >> app.txt"]]
    morning.configure(folder="src", setup=setup, verify=[["grep", "four", "app.txt"]])
    assert morning.land(morning.card("echo four >> app.txt"))["status"] == "landed"
    assert morning.git("show main:src/app.txt") == "one\ntwo\nthree\ninstalled\nfour"


def test_a_run_with_a_written_plan_lands_on_a_repository_that_has_no_commands(morning, api, bench):
    morning.configure(verify=[])
    card = api.add_card("Count to four", repository="app", assignee="coder")
    bench.will("echo four >> src/app.txt", "rm src/broken")
    run = card.post("coding", {"plan": plan(scope=["src"])}, 202)["runId"]
    work_once()
    assert card.post("land", expect=409)["code"] == "card_busy"
    api.post(f"coding-runs/{run}/review/", expect=202)
    work_once()
    morning.commit("touch src/broken")
    assert "test ! -e src/broken" in morning.land(card)["message"]
    assert morning.land(card)["status"] == "landed"
    assert (morning.git("ls-files src"), card["stage"]) == ("src/app.txt", "done")


def test_a_branch_is_left_and_is_never_forced_over_somebody_elses(morning, bench):
    morning.configure(land="branch")
    card = morning.card()
    name = f"kandev/{card.id}-count-to-four"
    morning.git(f"branch {name}")
    index = (bench.root / ".git/index").read_bytes()
    assert morning.land(card)["commit"] == morning.git(f"rev-parse {name}-2")
    assert morning.titles(f"{name}-2") == ["First", "Count to four"]
    assert (morning.titles(), morning.titles(name)) == (["First"], ["First"])
    assert ((bench.root / ".git/index").read_bytes(), card["stage"]) == (index, "done")


@pytest.mark.parametrize("mode", ["merge", "branch"])
def test_a_card_lands_after_the_card_that_it_builds_on(morning, api, mode):
    morning.configure(land=mode)
    parent = morning.card()
    child = morning.card("sed -i s/four/4/ src/app.txt", "Use a digit", after=[parent.id])
    assert child.post("land", expect=409)["code"] == "waits_for_card"
    morning.commit("sed -i 1izero src/app.txt")
    queued = api.post("cards/land/", {"cards": [child.id, parent.id]}, 202)["cards"]
    assert [each["id"] for each in queued] == [parent.id, child.id]
    morning.finish()
    commit = child["landing"]["commit"]
    assert morning.titles(commit) == ["First", "Theirs", "Count to four", "Use a digit"]
    assert morning.git(f"rev-parse {commit}^") == parent["landing"]["commit"]
    assert morning.git(f"show {commit}:src/app.txt") == "zero\none\ntwo\nthree\n4"
    assert morning.leftovers() == []


def test_a_card_is_refused_when_the_card_that_it_waits_for_is(morning, api, bench):
    parent = morning.card()
    child = morning.card("touch new", after=[parent.id])
    bench.write("src/app.txt", "mine\n")
    api.post("cards/land/", {"cards": [parent.id, child.id]}, 202)
    morning.finish()
    assert f"after card {parent.id}, which has not landed" in child["landing"]["message"]
    assert morning.titles() == ["First"]
