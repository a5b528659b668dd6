"""The attributes of a `tool_call` node.

They are read apart from `Node`, since on any other kind they are unknown attributes, which may
hold anything.
"""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

DEFAULT_MAX_WRITES = 10
MAX_ITEMS = 10_000
MAX_TOOL_CALLS = 100  # in one graph
LAST_RUN = "last_run"


class ToolCall(BaseModel):
    """What a tool_call node has, beside the attributes of every node."""

    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)

    tool: str = Field(max_length=200, description="<connection>.<tool>, such as board.cards.")
    args: dict[str, Any] | None = Field(
        default=None, description="Its arguments. May use {{ goal }} and {{ inputs.name }}."
    )
    only_new: bool | None = Field(
        default=None, description="Passes on only the items that this workflow has not handled."
    )
    min_items: int | None = Field(
        default=None,
        ge=0,
        le=MAX_ITEMS,
        description="The fewest writes that its agent may ask for.",
    )
    max_items: int | None = Field(
        default=None,
        ge=1,
        le=MAX_ITEMS,
        description="The most items passed on, or written. Default: all that fit, or 10 writes.",
    )
