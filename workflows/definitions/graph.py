"""The JSON form of a graph workflow: the one model that every format is read into.

A reader only translates. It delivers a dict in this form, in which:

- Attributes have the names below. `llm_prompt` becomes `prompt`, `tool_command` `script`,
  `llm_model` `model`, `llm_provider` `provider`, `default_max_retry` `default_max_retries`,
  `human.default_choice` `default_choice`, a node's `label` `name`, `class` and subgraph labels
  `classes`, and TOML's `config.field` and `config.recursion_limit` `field` and `recursion_limit`.
- `kind` comes from `type` or `node_type` (through `KIND_ALIASES`), else from a script, the shape
  (`SHAPE_KINDS`) or the id. An unknown type or shape is passed on as the kind. `shape=tab` also
  sets `no_tools`. `shape` need only be kept where it is not the node's `default_shape`.
- Types are strict, so text becomes a number or a boolean where the field is one and the text
  parses, and is passed on otherwise. Durations, conditions, `field`, stylesheets and `$goal` stay
  as written. An `@` path is replaced by the file's text.
- A node that appears only in edges is listed, and so are linear YAML's implied trigger, output
  and edges. Duplicates, unknown targets and unknown attributes are passed on as they are.

Null means unset. What a node does is its `role`, and `topology.py` says where it can lead.
"""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from kandev.utils import durations
from workflows.definitions.agent_tools import DEFAULT_MAX_CALLS, MAX_CALLS, names_a_tool
from workflows.definitions.limits import MAX_ID_LENGTH, MAX_NAME_LENGTH
from workflows.definitions.node_kinds import NODE_KINDS, work_of
from workflows.definitions.node_kinds import Kind as Kind

JoinPolicy = Literal["wait_all", "first_success"]
DestinationKind = Literal["channel", "email", "owner"]

KINDS: tuple[Kind, ...] = get_args(Kind)
KIND_ALIASES: dict[str, Kind] = {
    spelling: name for name, kind in NODE_KINDS.items() for spelling in (name, *kind.spellings)
}
KIND_SHAPES: dict[Kind, str] = {name: kind.shape for name, kind in NODE_KINDS.items()}
SHAPE_KINDS: dict[str, Kind] = {
    shape: name for name, kind in NODE_KINDS.items() for shape in kind.read_from
}

OWN_TYPE = "dot.type"  # keeps another runner's type, where the shape gave the kind instead
# Kilroy's shapes, which stay errors, since their loop has no edge that the guard could see.
LOOP_MARKERS = ("trapezium", "invtrapezium")
QUESTION_KEYS = ("mode", "question_type")
# All but the first are Fabro's words.
FAILURE_POLICIES = ("continue", "route", "succeed", "exit")
MAX_COUNT = 1_000_000

Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH)]
Limit = Annotated[int, Field(ge=1, le=MAX_COUNT)]
Amount = Annotated[int, Field(ge=0, le=MAX_COUNT)]
Duration = durations.Duration


def is_word(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value.strip().casefold() in words


def _optional(description: str, **options: Any) -> Any:
    return Field(default=None, description=description, **options)


def _shared(description: str, **schema: Any) -> Any:
    """Declares an attribute whose name other programs use too, so that it may hold anything.

    A value that means nothing here is kept, and gets a notice. `schema` is for editors.
    """
    return _optional(description, json_schema_extra=schema)


def read_switch(value: object) -> bool | None:
    """Reads a boolean, or a word for one. Anything else is None."""
    if isinstance(value, bool):
        return value
    if is_word(value, "true", "on", "yes"):
        return True
    return False if is_word(value, "false", "off", "no") else None


class Authored(BaseModel):
    """Something an author wrote. Attributes that Kandev does not know are kept."""

    model_config = ConfigDict(
        extra="allow", strict=True, frozen=True, defer_build=True, protected_namespaces=()
    )


class Destination(Authored):
    """Where an output delivers its text."""

    kind: DestinationKind = Field(description="A channel, an email address, or the owner.")
    target: str | None = _optional("The channel's id, or the email address.")


class Node(Authored):
    """One step of the work."""

    id: Id = Field(description="Unique in the workflow. Edges and retry targets name it.")
    kind: str | None = _optional(
        "What the node does. Default: command if it has a script, else agent.", examples=list(KINDS)
    )
    name: str | None = _optional("The name shown. Default: the id.")
    summary: str | None = _optional("What the node is for; the prompt, where it has none.")
    prompt: str | None = _optional("What an agent or a person is asked. May use $goal.")
    agent: str | None = _optional("The teammate's id. Default: the default teammate.")
    no_tools: bool | None = _optional("Makes an agent's turn one model call, with no tools.")
    tools: Any = _shared(
        "On an agent: the reading tools that its model may call, such as board.cards.",
        type=["array", "null"],
        items={"type": "string"},
    )
    max_calls: Any = _shared(
        f"On an agent with tools: the most model calls in a turn. Default: {DEFAULT_MAX_CALLS}.",
        type=["integer", "null"],
        minimum=1,
        maximum=MAX_CALLS,
    )
    model: str | None = _optional("Overrides the teammate's model and the stylesheet.")
    provider: str | None = _optional("The provider of that model.")
    reasoning_effort: str | None = _optional("How hard the model thinks, such as low or high.")
    classes: list[str] | None = _optional("For the stylesheet's .class selectors.", fail_fast=True)
    shape: str | None = _optional("The shape for stylesheet selectors. Default: the kind's.")
    schedule: str | None = _optional("On the trigger: five-field cron, such as '0 9 * * 1'.")
    timezone: str | None = _optional("On the trigger: the schedule's IANA time zone.")
    missed: Any = _shared(
        "On the trigger: whether a missed firing is run late, once, or skipped. Default: run.",
        enum=["run", "skip", None],
    )
    condition: Any = _shared(
        "On the trigger: a webhook starts a run only if this holds for its inputs.",
        type=["string", "null"],
    )
    recursion_limit: Limit | None = _optional("On the trigger: the most steps in one run.")
    field: str | None = _optional("On a condition: the key that picks its yes or no edge.")
    script: str | None = _optional("On a command: the text to run under sh -c.")
    idempotent: bool | None = _optional("On a command: safe to repeat after a crash.")
    sandbox: Any = _shared(
        "On a command or a coding agent's node: run it in the sandbox.", type=["boolean", "null"]
    )
    network: Any = _shared(
        "False runs it in the sandbox with no network.", type=["boolean", "null"]
    )
    filter: Any = _shared(
        "On a command or an agent: no output ends the run as nothing new.", type=["boolean", "null"]
    )
    timeout: Duration | None = _optional("Time allowed, in seconds or such as 90s, 10m or 2h.")
    duration: Duration | None = _optional("On a wait: the pause, written like a timeout.")
    default_choice: str | None = _optional("On a human node: the choice taken at the timeout.")
    max_parallel: Limit | None = _optional("On a fork: the most branches that run at once.")
    join_policy: JoinPolicy | None = _optional("On a fork or its join. Default: wait_all.")
    destination: Destination | None = _optional("On an output: where the text is delivered.")
    max_retries: Amount | None = _optional("Repeats after an error. It bounds no loop.")
    max_visits: Limit | None = _optional("The most visits in one run; overrides max_node_visits.")
    on_failure: str | None = _optional(
        "'continue' lets a failed node take an edge with no condition.", examples=["continue"]
    )
    on_error: Any = _shared(
        "'stop' fails the run if the node could not run, whatever its edges.", examples=["stop"]
    )
    retry_target: str | None = _optional("The node to which a failure goes.")
    fallback_retry_target: str | None = _optional("For a goal gate with no retry target.")
    goal_gate: bool | None = _optional("Once visited, it must succeed before the run may end.")
    goal_condition: str | None = _optional(
        "On a goal gate or an output: what must hold for the run to end, in place of success."
    )

    @property
    def title(self) -> str:
        return self.name or self.id

    @property
    def declared_kind(self) -> Kind | None:
        """The kind as written, in our words. None if it is unknown."""
        if not self.kind:
            return "command" if self.script else "agent"
        return KIND_ALIASES.get(self.kind)

    @property
    def role(self) -> Kind | None:
        """What the node does when it runs, which a prompt can change. None if it cannot run."""
        kind = self.declared_kind
        if self.prompt and (
            kind == "condition" or (kind == "command" and not self.script) or kind is None
        ):
            return "agent"
        return kind

    @property
    def default_shape(self) -> str:
        kind = self.declared_kind or "agent"
        return "tab" if kind == "agent" and self.no_tools else KIND_SHAPES[kind]

    @property
    def can_fail(self) -> bool:
        return (role := self.role) is None or NODE_KINDS[role].can_fail

    @property
    def webhook_condition(self) -> str:
        return self.condition.strip() if isinstance(self.condition, str) else ""

    @property
    def has_tools(self) -> bool:
        return self.role == "agent" and not self.no_tools and names_a_tool(self.tools)

    @property
    def tool_names(self) -> list[str]:
        names = self.tools if self.has_tools and isinstance(self.tools, list) else ()
        return sorted({name for name in names if isinstance(name, str)})

    @property
    def calls_a_turn(self) -> int:
        """The most model calls in one of an agent's turns."""
        if not self.has_tools:
            return 1
        return self.max_calls if type(self.max_calls) is int else DEFAULT_MAX_CALLS

    @property
    def stops_on_error(self) -> bool:
        return is_word(self.on_error, "stop")

    @property
    def asks_for_text(self) -> bool:
        """Some dialects say on a human node what others say with a `freeform` edge."""
        extra = self.model_extra or {}
        return self.role == "human" and any(extra.get(key) == "freeform" for key in QUESTION_KEYS)

    @property
    def question(self) -> str | None:
        """What some dialects call a human node's prompt."""
        text = (self.model_extra or {}).get("question")
        return text if isinstance(text, str) and self.role == "human" and not self.prompt else None

    @property
    def lacks_work(self) -> bool:
        """Whether its work is built into another runner, and nobody has given it a script yet."""
        return self.role == "command" and not self.script and OWN_TYPE in (self.model_extra or {})

    @property
    def is_python(self) -> bool:
        return self.role == "command" and is_word(
            (self.model_extra or {}).get("language"), "python"
        )

    @property
    def is_goal_gate(self) -> bool:
        if self.role == "output":
            return bool(self.goal_condition)
        return bool(self.goal_gate or self.goal_condition) and self.can_fail

    @property
    def needs_person(self) -> bool:
        """A human node that answers itself after a timeout is automatic."""
        answers_itself = bool(self.default_choice) and self.timeout is not None
        return self.role == "human" and not answers_itself


class Edge(Authored):
    """A way from one node to the next."""

    source: Id = Field(alias="from", description="The id of the node that it leaves.")
    target: Id = Field(alias="to", description="The id of the node that it enters.")
    label: str | None = _optional("Matched to a preferred label, a choice or an outcome.")
    condition: str | None = _optional("When it is taken, such as 'outcome=failed'.")
    weight: int | None = _optional(
        "Among edges that fit, the highest wins. Default: 0.", ge=-MAX_COUNT, le=MAX_COUNT
    )
    max_visits: Limit | None = _optional("The most times that one run may take it.")
    freeform: bool | None = _optional("From a human node: taken when the answer is free text.")

    @property
    def is_conditional(self) -> bool:
        return bool(self.condition and not self.condition.isspace())

    @property
    def rank(self) -> tuple[int, str, str, str, int, bool]:
        """Sorts first the edge that wins: the highest weight, then the first target id."""
        rest = (self.label or "", self.condition or "", self.max_visits or 0, bool(self.freeform))
        return (-(self.weight or 0), self.target, *rest)


class Settings(Authored):
    """What the graph form and the linear form have in common."""

    id: str | int | None = _optional("The id that it had where it came from. Kept, not used.")
    name: str = Field(default="", max_length=MAX_NAME_LENGTH, description="The workflow's name.")
    description: str | None = _optional("What the workflow is for.")
    goal: str | None = _optional("Shown to every agent, and the value of $goal.")
    model_stylesheet: str | None = _optional("Rules such as '.review { model: x; }'.")
    max_node_visits: Amount | None = _optional("The most visits to each node in one run. 0: any.")
    default_max_retries: Amount | None = _optional("For nodes with no max_retries. Default: 0.")
    retry_target: str | None = _optional("Where an unmet goal gate with no target sends the run.")
    fallback_retry_target: str | None = _optional("The last resort for an unmet goal gate.")


class LinearWorkflow(Settings):
    """A workflow whose steps each lead to the next. Its trigger and output are implied."""

    schedule: str | None = _optional("Five-field cron, such as '0 9 * * 1'.")
    timezone: str | None = _optional("The schedule's IANA time zone.")
    missed: Literal["run", "skip"] | None = _optional("What becomes of a missed firing.")
    condition: str | None = _optional("A webhook starts a run only if this holds for its inputs.")
    steps: list[Node] = Field(description="The nodes, in the order in which they run.")


class Graph(Settings):
    """A workflow of nodes and edges, run as a unit."""

    nodes: list[Node] = Field(description="One trigger, the work, and at least one output.")
    edges: list[Edge] = Field(default=[], description="The ways between the nodes.")

    def to_json(self) -> dict[str, Any]:
        """The stored form: only what the author set."""
        data = self.model_dump(by_alias=True, exclude_defaults=True)
        data.setdefault("edges", [])
        return data

    @property
    def trigger(self) -> Node | None:
        return next((node for node in self.nodes if node.role == "trigger"), None)

    @property
    def step_limit(self) -> int | None:
        """The most steps in one run, which bounds every loop. Every visit is a step."""
        return trigger.recursion_limit if (trigger := self.trigger) else None

    @property
    def runs_programs(self) -> bool:
        """Whether one of its own nodes does. `children.runs_programs` looks in children too."""
        return any((work := work_of(node.role)) and work.runs_programs for node in self.nodes)

    def visit_limit(self, node: Node) -> int | None:
        return node.max_visits or self.max_node_visits or None

    def failure_policy(self, node: Node) -> str | None:
        """The node's `on_failure`, else OpenCompany's word for it, else the graph's."""
        has_on_error = node.role is not None and "on_error" in NODE_KINDS[node.role].attributes
        on_error = "continue" if has_on_error and is_word(node.on_error, "continue") else None
        written = (node.on_failure, on_error, (self.model_extra or {}).get("on_failure"))
        return next((each for each in written if each in FAILURE_POLICIES), None)

    def continues_on_failure(self, node: Node) -> bool:
        applies = node.can_fail or bool(node.on_failure)
        return applies and self.failure_policy(node) not in (None, "exit")

    def retries(self, node: Node) -> int:
        if not work_of(node.role):
            return 0
        return (self.default_max_retries or 0) if node.max_retries is None else node.max_retries

    def turns(self, node: Node) -> int:
        """The most agent turns that one visit can cost."""
        work = work_of(node.role)
        return work.turns * (1 + self.retries(node)) if work else 0
