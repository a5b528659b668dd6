"""A coding agent as a teammate: setting one up, on cards, and at nodes."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from django.contrib.auth.models import Permission
from django.db import connection

from kandev.agents.models import Teammate
from kandev.runs.models import Run
from tests.factories import WorkflowFactory, digest, line, step
from tests.support.api import Api
from tests.support.work import eventually, work, work_once

SECRET = "sk-planted-key"
# It prints Claude Code's events, and replies with how it was called.
CODER = """
import json, os, sys, uuid
prompt, argv = sys.stdin.read(), sys.argv
resumed = argv[argv.index("--resume") + 1] if "--resume" in argv else None
if resumed and os.path.exists("forget"):
    sys.exit("No conversation found")
session = resumed or str(uuid.uuid4())
print(json.dumps({"type": "system", "subtype": "init", "session_id": session}))
said = {"prompt": prompt, "resumed": resumed, "session": session, "folder": os.getcwd()}
print(json.dumps({"type": "result", "result": json.dumps(said | {"plans": "plan" in argv})}))
"""


def add_coder(api, executor="claude", **config):
    config = config or {"argv": [sys.executable, "-IS", "-c", CODER], "env": {"KEY": SECRET}}
    return api.create(
        "teammates/", {"id": "coder", "executor": executor, "executor_config": config}
    )


def add_shell(api, script):
    return add_coder(api, "command", argv=["sh", "-c", script])


def last_call(card):
    work()
    return json.loads([each for each in card.messages if each["role"] == "agent"][-1]["text"])


def graph(*nodes):
    return line({"id": "start", "kind": "trigger"}, *nodes, {"id": "end", "kind": "output"})


def coding(id="code", **fields):
    return {"id": id, "kind": "agent", "agent": "coder", "prompt": "Code it.", **fields}


def run_graph(api, definition, **body):
    workflow = api.create("workflows/", {"name": "Coding", **definition})
    run = api.post(f"workflows/{workflow['id']}/run/", body, 202)
    work()
    return Run.objects.get(pk=run["id"])


@pytest.fixture(autouse=True)
def home(settings, tmp_path):
    settings.KANDEV_HOME = tmp_path


class TestSettingUp:
    def test_the_api_never_shows_a_value_of_env_and_keeps_one_that_is_sent_back(self, api):
        shown = add_coder(api)
        assert shown["executor_config"]["env"] == {"KEY": "(hidden)"}
        shown["executor_config"]["timeoutSeconds"] = 60
        assert SECRET not in json.dumps(
            [api.put("teammates/coder/", shown), api.list("teammates/")]
        )
        api.patch("teammates/coder/", {"role": "Codes."})
        stored = Teammate.objects.get(pk="coder").executor_config
        assert (stored["env"], stored["timeoutSeconds"]) == ({"KEY": SECRET}, 60)

    @pytest.mark.parametrize(
        ("executor", "config", "words"),
        [
            ("cursor", {}, "executor"),
            ("command", {}, "argv"),
            ("codex", {"agent": "x"}, "agent"),
            ("claude", {"argv": "claude"}, "argv"),
            ("claude", {"argv": ["a\0"]}, "argv"),
            ("claude", {"timeout": 5}, "timeout"),
            ("claude", {"env": {"KEY": "(hidden)"}}, "env.KEY"),
            ("claude", [], "object"),
        ],
    )
    def test_a_bad_configuration_names_its_field(self, api, executor, config, words):
        body = {"id": "coder", "executor": executor, "executor_config": config}
        assert words in api.post("teammates/", body, 400)["message"]

    def test_the_admin_hides_it_too(self, api, client, operator, viewer):
        shown, page = add_coder(api), "/admin/agents/teammate/coder/change/"
        for user in (viewer, operator):
            user.is_staff = True
            user.save()
            client.force_login(user)
            response = client.get(page)
            assert (response.status_code, SECRET in response.text) == (200, False)
        form = {"name": "New", "executor": "codex", "executor_config": '{"agent": "x"}'}
        assert "no such setting" in client.post(page, form).text
        form["executor_config"] = json.dumps(shown["executor_config"])
        assert client.post(page, form).status_code == 302
        assert Teammate.objects.get(executor="codex").executor_config["env"] == {"KEY": SECRET}

    def test_managing_teammates_is_not_enough(self, api, member):
        add_coder(api)
        member.user_permissions.set(Permission.objects.filter(content_type__model="teammate"))
        manager = Api.of(member)
        manager.patch("teammates/writer/", {"role": "Writes."})
        manager.patch("teammates/writer/", {"executor": "claude"}, 403)
        manager.post("teammates/", {"id": "new", "executor": "claude"}, 403)
        manager.patch("teammates/coder/", {"role": "Obeys."}, 403)


class TestOnCards:
    def test_the_conversation_goes_on_until_it_is_reset(self, api, tmp_path):
        add_coder(api)
        steps = [
            step("plan", auto=True, enter=["enable_plan_mode"], exit=["disable_plan_mode"]),
            step("build", auto=True),
            step("fresh", auto=True, enter=["reset_agent_context"]),
        ]
        card = api.add_card("Greet", assignee="coder", workflow=WorkflowFactory(steps=steps).pk)
        first = last_call(card)
        assert (first["resumed"], first["plans"]) == (None, True)
        assert first["folder"] == str(tmp_path / "cards" / str(card.id))
        assert "Greet" in first["prompt"]

        card.move("build")
        second = last_call(card)
        assert (second["resumed"], second["plans"]) == (first["session"], False)
        assert "Plan mode is over" in second["prompt"]
        assert "<earlier" not in second["prompt"]
        assert "unverified" in card.messages[-1]["text"]

        card.move("fresh")
        assert last_call(card)["resumed"] is None

    def test_it_is_told_what_others_said_meanwhile(self, api, model):
        add_coder(api)
        card = api.add_card(assignee="coder", step="in_progress")
        first = last_call(card)
        model.reply("Use tabs.")
        api.patch(card.path, {"assignee": "writer"})
        card.say("Which style?")
        work()
        api.patch(card.path, {"assignee": "coder"})
        card.say("Do that.")
        second = last_call(card)
        assert second["resumed"] == first["session"]
        assert "Use tabs." in second["prompt"]

    def test_a_lost_conversation_fails_once_and_then_starts_from_the_cards_messages(self, api):
        add_coder(api)
        card = api.add_card(assignee="coder", step="in_progress")
        Path(last_call(card)["folder"], "forget").touch()
        card.say("Go on.")
        work()
        assert card.runs[-1]["error"]["code"] == "session_missing"
        card.post("retry")
        again = last_call(card)
        assert again["resumed"] is None
        assert "<earlier_reply>" in again["prompt"]

    def test_it_needs_no_model_and_a_missing_program_is_named(self, api):
        add_coder(api, binary="/nowhere/claude")
        card = api.add_card(assignee="coder", step="in_progress")
        work()
        assert "npm install" in card.runs[0]["error"]["message"]
        assert card["step"] == "in_progress"

    @pytest.mark.django_db(transaction=True)
    def test_moving_the_card_ends_the_program(self, api, tmp_path):
        add_shell(
            api, f"echo $$ > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; exec sleep 600"
        )
        card = api.add_card(assignee="coder", step="in_progress")
        with ThreadPoolExecutor(1) as pool:
            worker = pool.submit(lambda: (work_once(), connection.close()))
            eventually((tmp_path / "pid").exists)
            card.move("todo")
            worker.result(60)
        assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
        assert card.runs[0]["status"] == "cancelled"

    def test_a_member_cannot_get_a_word_to_it(self, api, member):
        add_coder(api)
        theirs, card = Api.of(member), api.add_card(assignee="coder")
        own = theirs.add_card()
        staffed = WorkflowFactory(steps=[step("first"), step("second", auto=True, agent="coder")])
        refusal = theirs.post("cards/", {"title": "Do", "assignee": "coder"}, 403)
        assert "'coder', which is a coding agent" in refusal["message"]
        theirs.post("cards/", {"title": "Do", "workflow": staffed.pk}, 403)
        theirs.post("chat/", {"text": "Do", "assignee": "coder"}, 403)
        theirs.patch(own.path, {"assignee": "coder"}, 403)
        theirs.patch(card.path, {"note": "Do", "assignee": "writer"}, 403)
        theirs.post(f"{card.path}messages/", {"text": "Do"}, 403)
        card.through(theirs).move("in_progress", 403)
        theirs.post("workflows/", {"name": "Mine", "steps": [step("a", agent="coder")]}, 403)
        theirs.patch(f"workflows/{staffed.pk}/", {"description": "Do"}, 403)
        theirs.patch("workflows/board/", {"description": "Do"}, 403)
        card.move("done")
        theirs.patch("workflows/board/", {"description": "Do"})
        assert not Run.objects.exists()


@pytest.mark.django_db(transaction=True)
class TestAtNodes:
    def test_it_works_in_the_repository_and_no_tools_uses_the_model(self, api, model, tmp_path):
        add_shell(api, "cat > asked; echo Coded.")
        (repository := tmp_path / "repository").mkdir()
        nodes = coding(), coding("tell", no_tools=True)
        run = run_graph(api, graph(*nodes), repository=str(repository))
        assert run.status == "succeeded"
        assert "Code it." in (repository / "asked").read_text()
        assert "unverified" in run.steps.get(node="code").detail
        assert ["Coded." in request.text for request in model.requests] == [True]

    def test_branches_take_turns_in_one_folder(self, api):
        add_shell(api, "mkdir busy && sleep 0.3 && rmdir busy && echo Coded.")
        definition = graph(
            {"id": "fork", "kind": "fork"}, coding("a"), {"id": "join", "kind": "join"}
        )
        definition["nodes"].append(coding("b"))
        definition["edges"] += [{"from": "fork", "to": "b"}, {"from": "b", "to": "join"}]
        steps = run_graph(api, definition).steps.filter(node__in=["a", "b"])
        assert [each.output for each in steps] == ["Coded."] * 2

    def test_a_failing_program_is_the_nodes_error(self, api):
        add_shell(api, "exit 7")
        assert "exited with 7" in run_graph(api, graph(coding())).error_message

    def test_a_missing_program_is_found_before_the_run(self, api):
        add_coder(api, binary="/nowhere/claude")
        refusal = api.post(f"workflows/{WorkflowFactory(**graph(coding())).pk}/run/", {}, 400)
        assert refusal["problems"][0]["code"] == "executor_missing"

    def test_an_interrupted_turn_waits_for_someone_who_may_repeat_it(self, api, member):
        add_shell(api, "echo >> times; exit 1")
        WorkflowFactory(name="Coding", **graph(coding()))
        checkpoint = Run.objects.get(pk=api.post("workflows/coding/run/", {}, 202)["id"]).checkpoint
        checkpoint["cursors"][0] |= {"node": "code", "phase": "working", "visit": 1}
        Run.objects.filter(status="pending").update(checkpoint=checkpoint)
        work()
        run = Run.objects.get(status="waiting")
        assert not (run.folder / "times").exists()
        answer = {"node": "code", "choice": "retry"}
        Api.of(member).post(f"runs/{run.pk}/answer/", answer, 403)
        api.post(f"runs/{run.pk}/answer/", answer)
        work()
        assert (run.folder / "times").exists()

    def test_a_member_can_neither_save_nor_run_nor_prompt_one(self, api, member):
        add_shell(api, "echo Coded.")
        theirs = Api.of(member)
        theirs.post("workflows/", {"name": "Mine", **graph(coding())}, 403)
        theirs.create("workflows/", {"name": "Mine", **graph(coding(no_tools=True))})
        gated = graph({"id": "ask", "kind": "human", "prompt": "Go?"}, coding())
        run = run_graph(api, gated)
        theirs.post("workflows/coding/run/", {}, 403)
        answer = {"node": "ask", "choice": run.open_questions[0].choices[0]}
        theirs.post(f"runs/{run.pk}/answer/", answer | {"text": "Also do this."}, 403)
        theirs.post(f"runs/{run.pk}/answer/", answer)

    def test_a_run_begun_with_a_model_does_not_gain_a_program(self, api, member, model):
        run = Api.of(member).post(f"workflows/{WorkflowFactory(**digest()).pk}/run/", {}, 202)
        config = {"executor": "command", "executor_config": {"argv": ["false"]}}
        api.patch("teammates/assistant/", config)
        work()
        assert (api.get(f"runs/{run['id']}/")["status"], len(model.requests)) == ("succeeded", 1)
