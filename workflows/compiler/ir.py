"""The IR: all that the runner knows of a graph. Its JSON Schema is made from these models."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from workflows.definitions.children import SEPARATOR
from workflows.definitions.graph import DestinationKind, JoinPolicy
from workflows.definitions.node_kinds import Kind, work_of

Action = Literal["edge", "retry_target", "goal_gate"]
Operator = Literal["=", "!=", "<", "<=", ">", ">=", "contains", "matches", "is_true"]
Count = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(ge=0)]


def _unprefixed(step_id: str, within: str | None) -> str:
    return step_id.removeprefix(within + SEPARATOR) if within else step_id


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Comparison(Part):
    """A test of `outcome`, `preferred_label` or a key of the context."""

    op: Operator
    key: str
    value: str = ""


class Combination(Part):
    op: Literal["and", "or", "not"]
    of: "tuple[Comparison | Combination, ...]"


Condition = Comparison | Combination


class BaseStep(Part):
    id: str
    kind: Kind
    name: str
    max_visits: Count | None = None
    continues_on_failure: bool = False
    goal_gate: bool = False
    goal_condition: Condition | None = Field(default=None, description="What meets the gate.")
    gate_target: str | None = Field(default=None, description="Where an unmet gate sends the run.")
    within: str | None = Field(default=None, description="The workflow step whose child it is in.")

    @property
    def own_id(self) -> str:
        """The id as its author wrote it, which in a child has no prefix."""
        return _unprefixed(self.id, self.within)


class TriggerStep(BaseStep):
    kind: Literal["trigger"]
    schedule: str | None = None
    timezone: str | None = None
    missed: Literal["run", "skip"] = Field(default="run", description="A firing that is late.")
    condition: Condition | None = Field(default=None, description="What a webhook must bring.")


class Verdict(Part):
    """What an agent is asked to end its reply with."""

    required: bool
    outcomes: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    fields: tuple[str, ...] = Field(default=(), description="Keys to set to true or false.")
    keys: tuple[str, ...] = Field(default=(), description="Other keys that the edges test.")


class BaseWorkStep(BaseStep):
    stops_on_error: bool = Field(default=False, description="If it errs, the run fails.")


class AgentStep(BaseWorkStep):
    kind: Literal["agent"]
    prompt: str
    agent: str | None = None
    no_tools: bool = False
    sandbox: bool = Field(default=False, description="For a coding agent.")
    network: bool = Field(default=True, description="Whether its sandbox has the network.")
    tools: list[str] = Field(default=[], description="The reading tools that its model may call.")
    max_calls: int = Field(default=10, ge=1, description="Model calls in a turn with tools.")
    routes: bool = Field(default=False, description="It was drawn as a condition.")
    field: str | None = None
    model: str | None = None
    provider: str | None = None
    reasoning_effort: str | None = None
    verdict: Verdict | None = None
    feeds: str | None = Field(default=None, description="The writing step that takes its items.")
    filter: bool = Field(default=False, description="No output means nothing new.")
    routes_nothing_new: bool = Field(default=False, description="An edge tests for that outcome.")
    timeout: Seconds | None = None
    max_retries: int = Field(default=0, ge=0)


class ConditionStep(BaseStep):
    kind: Literal["condition"]
    field: str | None = Field(default=None, description="The key that picks yes or no.")


class CommandStep(BaseWorkStep):
    kind: Literal["command"]
    script: str  # empty for work that is built into another runner, which cannot be run
    idempotent: bool = False
    sandbox: bool = False
    network: bool = Field(default=True, description="Whether its sandbox has the network.")
    filter: bool = Field(default=False, description="No output means nothing new.")
    routes_nothing_new: bool = Field(default=False, description="An edge tests for that outcome.")
    timeout: Seconds | None = None
    max_retries: int = Field(default=0, ge=0)


class ToolStep(BaseWorkStep):
    kind: Literal["tool_call"]
    tool: str
    args: dict[str, Any] = {}
    writes: bool = False
    only_new: bool = False
    min_items: int = Field(default=0, ge=0)
    max_items: Count | None = None
    routes_nothing_new: bool = Field(default=False, description="An edge tests for that outcome.")
    max_retries: int = Field(default=0, ge=0)


class WorkflowStep(BaseWorkStep):
    """Runs a child, whose steps are in this IR too. No jump leads into them or out of them."""

    kind: Literal["workflow"]
    workflow: str
    version: int | None = None
    entry: str = Field(description="The child's trigger.")
    inputs: dict[str, Any] = {}
    workflow_name: str
    goal: str = Field(default="", description="The child's.")
    step_limit: Count | None = Field(default=None, description="The child's.")
    routes_nothing_new: bool = Field(default=False, description="An edge tests for that outcome.")


class HumanStep(BaseStep):
    kind: Literal["human"]
    prompt: str
    choices: tuple[str, ...] = Field(default=(), description="In the order of the author's edges.")
    default_choice: str | None = None
    timeout: Seconds | None = None


class ForkStep(BaseStep):
    kind: Literal["fork"]
    join: str = Field(description="The step at which the branches meet.")
    join_policy: JoinPolicy
    max_parallel: Count


class JoinStep(BaseStep):
    kind: Literal["join"]


class WaitStep(BaseStep):
    kind: Literal["wait"]
    duration: Seconds


class Destination(Part):
    kind: DestinationKind
    target: str | None = None


class OutputStep(BaseStep):
    kind: Literal["output"]
    destination: Destination | None = None


Step = (
    TriggerStep
    | AgentStep
    | ConditionStep
    | CommandStep
    | HumanStep
    | ForkStep
    | JoinStep
    | WaitStep
    | OutputStep
    | ToolStep
    | WorkflowStep
)


WorkStep = AgentStep | CommandStep | ToolStep


class Jump(Part):
    """One way out of a step. A step's jumps are listed in the order in which they are ranked."""

    step: str
    jump_to: str
    action: Action
    condition: Condition | None = None
    label: str | None = None
    choice: str | None = Field(default=None, description="How a person is offered this jump.")
    freeform: bool = False
    max_visits: Count | None = None
    within: str | None = Field(default=None, description="The workflow step whose child it is in.")

    @property
    def target(self) -> str:
        """The id by which a verdict or a person names the step that it leads to."""
        return _unprefixed(self.jump_to, self.within)


class IR(Part):
    """A compiled graph workflow. The first step is the trigger."""

    ir_version: Literal[1]
    name: str
    goal: str = ""
    step_limit: Count | None = None
    steps: list[Annotated[Step, Field(discriminator="kind")]] = Field(min_length=2)
    control_flow: list[Jump]

    @property
    def runs_programs(self) -> bool:
        return any((work := work_of(step.kind)) and work.runs_programs for step in self.steps)

    def to_text(self) -> str:
        return self.model_dump_json(exclude_defaults=True, indent=2) + "\n"
