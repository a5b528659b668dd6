"""The protocol's corners, with a scripted agent."""

from decimal import Decimal

import pytest

AGENT = """
def update(kind, **fields):
    params = {"sessionId": "s-1", "update": {"sessionUpdate": kind, **fields}}
    emit({"jsonrpc": "2.0", "method": "session/update", "params": params})
def say(text):
    update("agent_message_chunk", content={"type": "text", "text": text})
def ask(kind):
    kinds = ["allow_always", "reject_once", "allow_once"]
    options = [{"optionId": f"o{n}", "name": "?", "kind": k} for n, k in enumerate(kinds)]
    params = {"sessionId": "s-1", "toolCall": {"toolCallId": "t", "kind": kind}, "options": options}
    emit({"jsonrpc": "2.0", "id": "p", "method": "session/request_permission", "params": params})
    return kinds[int(json.loads(input())["result"]["outcome"]["optionId"][1])]
choice = {"id": "llm", "name": "Model", "category": "model", "type": "select", "currentValue": "a"}
turn, chosen = 1, None
for line in sys.stdin:
    request, result = json.loads(line), {}
    method, params = request["method"], request["params"]
    if method == "initialize":
        result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": CAN_LOAD}}
        result["agentInfo"] = {"name": os.environ.get("NAME", "scripted"), "version": "1"}
    elif method == "session/new":
        result = {"sessionId": "s-1", "configOptions": [{**choice, "options": []}]}
    elif method == "session/load":
        turn = 2
        say("History. ")
    elif method == "session/set_config_option":
        chosen, result = (params["configId"], params["value"]), {"configOptions": []}
    elif method == "session/prompt":
        result = {"stopReason": "end_turn"}
        PROMPTED
    emit({"jsonrpc": "2.0", "id": request["id"], "result": result})
"""


def agent(bench, prompted, can_load=True, **config):
    source = AGENT.replace("PROMPTED", prompted).replace("CAN_LOAD", str(can_load))
    return bench.script(source, **config)


def test_history_is_no_part_of_the_reply_and_totals_become_differences(bench):
    config = agent(
        bench,
        "update('brand_new'); say('New '); say('words.'); "
        "update('usage_update', used=1, size=9, cost={'amount': turn / 4, 'currency': 'USD'}); "
        "result['usage'] = {'totalTokens': 0, 'inputTokens': 100 * turn, 'outputTokens': turn}",
    )
    assert bench.run("acp", config).handle == "s-1"
    assert bench.run("acp", config, handle="s-1").text == "New words."
    assert bench.usage == [(100, 1, Decimal("0.25"))] * 2


@pytest.mark.parametrize(
    ("changes_nothing", "answers"),
    [(False, "allow_once allow_once"), (True, "allow_once reject_once")],
)
def test_a_permission_is_picked_by_its_kind(bench, changes_nothing, answers):
    config = agent(bench, "say(ask('read') + ' ' + ask('edit'))")
    assert bench.run("acp", config, changes_nothing=changes_nothing).text == answers


def test_the_model_is_chosen_and_a_long_prompt_arrives_whole(bench):
    config = agent(bench, "say(f\"{chosen} {len(params['prompt'][0]['text'])}\")", model="b")
    assert bench.run("acp", config, "é" * 200_000).text == "('llm', 'b') 200000"


@pytest.mark.parametrize(
    ("prompted", "code"),
    [
        ("result['stopReason'] = 'refusal'", "denied"),
        ("result['stopReason'] = 'max_tokens'", "executor_failed"),
        ("result = {}", "executor_failed"),
        ("sys.exit(0)", "executor_failed"),
    ],
)
def test_a_turn_that_does_not_end_well_fails(bench, prompted, code):
    assert bench.run("acp", agent(bench, prompted)).error_code == code


def test_an_agent_that_cannot_resume_does_not_start_afresh(bench):
    outcome = bench.run("acp", agent(bench, "pass", can_load=False), handle="s-1")
    assert outcome.error_code == "session_missing"


def test_a_program_that_never_answers_times_out(bench):
    config = {"argv": ["sleep", "600"], "timeoutSeconds": 0.2}
    assert bench.run("acp", config).error_code == "timeout"


def test_opencodes_tokens_are_no_running_total(bench):
    usage = "result['usage'] = {'totalTokens': 110, 'inputTokens': 100, 'outputTokens': 10}"
    for handle in (None, "s-1"):
        bench.run("acp", agent(bench, usage, env={"NAME": "OpenCode"}), handle=handle)
    assert bench.usage == [(100, 10, None)] * 2
