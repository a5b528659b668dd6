from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from kandev.connections.tools import ToolError, WritingTool
from kandev.db.connections import release_connection
from kandev.runs.ledger import Failure
from kandev.runs.models import Run
from workflows.compiler.ir import AgentStep, ToolStep
from workflows.runner.machine.program import Program
from workflows.runner.prompts import ItemsRequest
from workflows.runner.tools.arguments import tool_of
from workflows.runner.tools.writing import keys_read

MAX_CHOICES = 100  # a longer list would crowd the prompt


def items_request(
    program: Program, agent: AgentStep, run: Run | None = None
) -> ItemsRequest | None:
    """Describes the items that an agent must give, or returns None if it feeds no step.

    Given a run, the schema also lists the valid values.
    """
    if agent.feeds is None:
        return None
    step = program.steps[agent.feeds]
    assert isinstance(step, ToolStep)
    try:
        tool = tool_of(step, WritingTool)
    except ToolError as error:
        raise Failure(error.code, error.message) from error
    schema = tool.open_parameters(step.args)
    if run:
        schema["properties"] = {
            name: _limited_to(_choices(run, tool, name), each)
            for name, each in schema["properties"].items()
        }
    return ItemsRequest(tool.description, tool.noun, schema, step.max_items or 1, step.min_items)


def _choices(run: Run, tool: WritingTool, name: str) -> Sequence[Any]:
    if name == tool.target:
        keys = sorted(keys_read(run, tool), key=lambda key: (len(key), key))
        return [tool.typed({name: key})[name] for key in keys]
    if name in tool.choices:
        release_connection()
        with suppress(ToolError):  # the write checks each value, and reports a failing service
            return tool.choices[name]()
    return ()


def _limited_to(choices: Sequence[Any], schema: Any) -> Any:
    if not 0 < len(choices) <= MAX_CHOICES:
        return schema
    if schema.get("type") == "array":
        return schema | {"items": _limited_to(choices, schema["items"])}
    kept = {key: schema[key] for key in ("type", "description") if key in schema}
    return kept | {"enum": list(choices)}
