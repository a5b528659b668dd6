"""Tests a model with real, metered calls, which use what the builder and teammates need."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from kandev.access.roles import Actor
from kandev.agents.blocking_calls import blocking_run
from kandev.agents.calls import CallFailed, call
from kandev.agents.models import DEFAULT_TEAMMATE
from kandev.agents.providers.base import Message, Model, ModelError, Prompt, Reply, Round, ToolSpec
from kandev.agents.providers.hosted import HostedModel
from kandev.agents.providers.presets import COMPATIBLE, SchemaMode
from kandev.agents.replies import json_objects
from kandev.runs.claims import Claim
from kandev.runs.models import Kind

TEST_DEADLINE = 45.0
# A reasoning model spends tokens before its first word.
TEST_PROMPT = Prompt("", (Message("user", "Reply with the one word: ready"),), max_tokens=2000)
# Like the builder's, it is strict, and has a choice and a value that may be null.
SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "status": {"type": "string", "enum": ["ready"]},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    },
    "required": ["status", "note"],
    "additionalProperties": False,
}
TOOL = ToolSpec(
    "count_cards",
    "Counts the cards in a column of the board.",
    {"type": "object", "properties": {"column": {"type": "string"}}, "required": ["column"]},
)
ASK_FOR_JSON = Message("user", 'Reply with the JSON object {"status": "ready", "note": null}.')
ASK_FOR_A_CALL = Message("user", "How many cards are in the column Done? Use count_cards.")
SCHEMA_PROMPT = replace(TEST_PROMPT, messages=(ASK_FOR_JSON,), schema=SCHEMA)
TOOL_PROMPT = replace(TEST_PROMPT, messages=(ASK_FOR_A_CALL,), tools=(TOOL,))
# Some servers answer what they do not support with a 500.
REJECTED = ("model_bad_request", "model_server_error")
ABOUT_TOOLS = re.compile(r"It said: .*(tool|function)", re.IGNORECASE)


@dataclass(frozen=True)
class Findings:
    model: str
    reply: str
    schema_mode: SchemaMode
    tools_fault: str  # empty if it called the tool, and took the result

    @property
    def calls_tools(self) -> bool:
        return not self.tools_fault

    @property
    def message(self) -> str:
        if self.calls_tools:
            return f"{self.model} answered in JSON and used a tool, so it can build and use tools."
        return (
            f"{self.model} answered in JSON, so it can build. It did not use a tool, so give it "
            f"only to teammates that have none. {self.tools_fault}"
        )


def probe(actor: Actor, model: HostedModel) -> Findings:
    """Finds how the model takes a schema, and whether it uses a tool, in up to four calls."""
    with blocking_run(Kind.TEST, actor, f"Test of {model.spec}") as claim:
        try:
            mode, reply = _try_schemas(claim, model)
            return Findings(model.spec, reply, mode, _tools_fault(claim, model))
        except ModelError as error:
            raise CallFailed(error.code, error.message) from error


def probe_once(actor: Actor, model: Model) -> str:
    """Proves in one call that the server takes a schema and a tool. Returns the reply."""
    with blocking_run(Kind.TEST, actor, f"Test of {model.spec}") as claim:
        try:
            if model.is_local:
                return _call(claim, model, TEST_PROMPT).text
            try:
                both = replace(SCHEMA_PROMPT, tools=(TOOL,), must_answer=True)
                return _call(claim, model, both).text
            except ModelError as error:
                # The builder needs no tools, and Groq and Gemini refuse them beside a schema.
                if not _is_rejected(error) or not ABOUT_TOOLS.search(error.message):
                    raise
            return _call(claim, model, SCHEMA_PROMPT).text
        except ModelError as error:
            raise CallFailed(error.code, error.message) from error


def _try_schemas(claim: Claim, model: HostedModel) -> tuple[SchemaMode, str]:
    best = model.schema_mode or (
        "json_schema" if model.preset is COMPATIBLE else model.schema_mode_in_use
    )
    if best != "prompt":
        try:
            return best, _json_reply(claim, replace(model, schema_mode=best))
        except ModelError as error:
            if not _is_rejected(error) and error.code != "unreadable_answer":
                raise
    return "prompt", _json_reply(claim, replace(model, schema_mode="prompt"))


def _json_reply(claim: Claim, model: HostedModel) -> str:
    text = _call(claim, model, SCHEMA_PROMPT).text
    if not any(found.get("status") == "ready" for found, _, _ in json_objects(text)):
        message = (
            f"{model.spec} answers, but not with the JSON that it was asked for, so it cannot "
            f'build. It said: "{model.endpoint.quote(text)}" Choose another model.'
        )
        raise ModelError("unreadable_answer", message)
    return text


def _tools_fault(claim: Claim, model: HostedModel) -> str:
    try:
        reply = _call(claim, model, TOOL_PROMPT)
        if TOOL.name not in (each.name for each in reply.tool_calls):
            return "It answered without calling the tool."
        results = (json.dumps({"count": 3}),) * len(reply.tool_calls)
        done = Round(reply.tool_calls, results, reply.transcript)
        _call(claim, model, replace(TOOL_PROMPT, rounds=(done,), must_answer=True))
    except ModelError as error:
        if error.is_passing or error.is_final:
            raise
        return error.message
    return ""


def _is_rejected(error: ModelError) -> bool:
    return error.code in REJECTED and not error.is_passing


def _call(claim: Claim, model: Model, prompt: Prompt) -> Reply:
    return call(claim, model, prompt, charge=DEFAULT_TEAMMATE, deadline=TEST_DEADLINE)
