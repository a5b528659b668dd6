"""Resolves a tool step's tool and the author's arguments when the step runs."""

from collections.abc import Mapping
from typing import Any, TypeVar

from kandev.access.roles import Actor
from kandev.connections.registry import all_tools, find_tool
from kandev.connections.tools import Tool, ToolError
from workflows.compiler.ir import IR, AgentStep, ToolStep
from workflows.compiler.templates import MissingInput, filled, has_placeholder
from workflows.runner.child_inputs import given_to
from workflows.runner.prompts import goal_of

AnyTool = TypeVar("AnyTool", bound=Tool)


def tool_of(step: ToolStep, sort: type[AnyTool]) -> AnyTool:
    if not isinstance(tool := find_tool(step.tool), sort):
        now = "writing" if tool.writes else "reading"
        message = f"'{step.tool}' has been made a {now} tool. Check the workflow, and run it anew."
        raise ToolError("tool_changed", message)
    return tool


def authors_args(ir: IR, step: ToolStep, tool: Tool, inputs: Mapping[str, Any]) -> dict[str, Any]:
    goal, inputs = given_to(ir, step, inputs)
    try:
        return tool.typed(filled(step.args, goal_of(goal, inputs), inputs))
    except MissingInput as name:
        message = f"Its arguments need the input '{name}', which this run was not given."
        raise ToolError("missing_input", message) from None


def literal_args(step: ToolStep, tool: Tool) -> dict[str, Any]:
    """Returns the arguments that contain no placeholder."""
    return tool.typed({name: v for name, v in step.args.items() if not has_placeholder(v)})


def authorize_tools(ir: IR, actor: Actor) -> None:
    """Lets each tool refuse the actor its literal arguments, such as a coding agent's name."""
    steps = [step for step in ir.steps if isinstance(step, ToolStep)]
    granted = {name for step in ir.steps if isinstance(step, AgentStep) for name in step.tools}
    tools = all_tools() if steps or granted else {}
    for name in sorted(granted & tools.keys()):
        tools[name].authorize({}, actor)
    for step in steps:
        if tool := tools.get(step.tool):
            tool.authorize(literal_args(step, tool), actor)


def require_valid(tool: Tool, args: Mapping[str, Any]) -> None:
    for _, fault in tool.faults(args):
        raise ToolError("bad_args", f"Its arguments do not fit {tool.name}: {fault}.")
