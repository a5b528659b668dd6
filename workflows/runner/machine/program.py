from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from workflows.compiler.conditions import comparisons
from workflows.compiler.ir import (
    IR,
    AgentStep,
    Comparison,
    ConditionStep,
    HumanStep,
    Jump,
    Step,
    ToolStep,
    WorkflowStep,
)
from workflows.compiler.spelling import (
    FAILED,
    PARTIALLY_SUCCEEDED,
    SUCCEEDED,
    fold,
    outcome_of,
    split_label,
)
from workflows.compiler.traversal import post_order
from workflows.compiler.verdicts import MAX_CONDITIONS_AHEAD, MAX_WORDS


class Program:
    def __init__(self, ir: IR) -> None:
        self.ir = ir
        self.steps: dict[str, Step] = {step.id: step for step in ir.steps}
        self.gates = [step for step in ir.steps if step.goal_gate]
        routers = (step for step in ir.steps if isinstance(step, AgentStep | ConditionStep))
        self.fields = {step.field for step in routers if step.field}
        tools = [step for step in ir.steps if isinstance(step, ToolStep)]
        self.reads = {step.id for step in tools if not step.writes}
        self.writes = {step.id for step in tools if step.writes}
        self.sources = set(self.reads)  # with the workflow steps whose children read
        for step in reversed(ir.steps):  # a child's steps follow their caller
            if step.within and step.id in self.sources:
                self.sources.add(step.within)
        self.edges: dict[str, list[Jump]] = defaultdict(list)
        self.retries: dict[str, Jump] = {}
        self.gate_jumps: set[tuple[str, str]] = set()
        self._numbers: dict[int, int] = {}
        for number, jump in enumerate(ir.control_flow):
            self._numbers[id(jump)] = number
            if jump.action == "edge":
                self.edges[jump.step].append(jump)
            elif jump.action == "retry_target":
                self.retries[jump.step] = jump
            else:
                self.gate_jumps.add((jump.step, jump.jump_to))
        for step in ir.steps:
            if isinstance(step, AgentStep) and step.verdict and step.verdict.labels:
                self.steps[step.id] = self._with_default_offered(step)

    def caller_of(self, step: Step) -> WorkflowStep | None:
        caller = self.steps[step.within] if step.within else None
        assert caller is None or isinstance(caller, WorkflowStep)
        return caller

    def names_of(self, step: Step) -> list[str]:
        """Returns the names of the workflow steps that the step is within, and then its own."""
        caller = self.caller_of(step)
        return [*self.names_of(caller), step.name] if caller else [step.name]

    def outcomes_named_at(self, step: Step) -> set[str]:
        """Returns the outcomes that its edges, or those of the conditions after it, name."""
        routers = self.routers(step)
        labels = (label for router in routers for label in self.plain_labels(router) if label)
        tests = (test for router in routers for test in self.tests_of(router))
        words = {test.value for test in tests if test.key == "outcome"}
        return words | {outcome_of(split_label(label)[1]) for label in labels}

    def tests_of(self, step: Step) -> list[Comparison]:
        conditions = (edge.condition for edge in self.edges[step.id] if edge.condition)
        return [test for condition in conditions for test in comparisons(condition)]

    def keys_read_by(self, step: Step) -> set[str]:
        """Returns the keys that choose among the step's edges."""
        keys = {test.key for test in self.tests_of(step)}
        if isinstance(step, AgentStep | ConditionStep) and step.field:
            keys.add(step.field)
        return keys

    def plain_labels(self, step: Step) -> set[str]:
        """Returns the labels of the step's edges that have no condition; "" for none."""
        return {fold(edge.label or "") for edge in self.edges[step.id] if not edge.condition}

    def routers(self, step: Step) -> list[Step]:
        """Returns the step and the condition nodes that route on its result."""
        found = {step.id: step}
        waiting = [step]
        for router in waiting:
            for target in (self.steps[edge.jump_to] for edge in self.edges[router.id]):
                is_new = isinstance(target, ConditionStep) and target.id not in found
                if is_new and len(found) <= MAX_CONDITIONS_AHEAD:
                    found[target.id] = target
                    waiting.append(target)
        return waiting

    def _with_default_offered(self, step: AgentStep) -> AgentStep:
        """Adds a word for each edge that is taken when no tested label fits.

        An agent that must name a label could otherwise not choose that edge.
        """
        assert step.verdict is not None
        defaults = [
            edge.label or edge.target
            for router in self.routers(step)
            if "preferred_label" in self.keys_read_by(router)
            for edge in self.edges[router.id]
            if not edge.condition and not isinstance(self.steps[edge.jump_to], ConditionStep)
        ]
        if not defaults:
            return step
        labels = tuple(dict.fromkeys([*step.verdict.labels, *defaults[:MAX_WORDS]]))
        verdict = step.verdict.model_copy(update={"labels": labels})
        return step.model_copy(update={"verdict": verdict})

    @cached_property
    def tested_keys(self) -> set[str]:
        return {key for step in self.ir.steps for key in self.keys_read_by(step)}

    @cached_property
    def own_outcomes(self) -> set[str]:
        """Returns the custom outcomes that some edge tests or has as its label."""
        jumps = self.ir.control_flow
        tests = (test for jump in jumps if jump.condition for test in comparisons(jump.condition))
        words = {test.value for test in tests if test.key == "outcome" and test.op == "="}
        words |= {outcome_of(split_label(jump.label)[1]) for jump in jumps if jump.label}
        return words - {SUCCEEDED, PARTIALLY_SUCCEEDED, FAILED}

    def reachable_from(self, nodes: Iterable[str], *, across_children: bool = False) -> list[str]:
        targets: dict[str, list[str]] = defaultdict(list)
        for step in self.ir.steps if across_children else ():
            if isinstance(step, WorkflowStep):
                targets[step.id].append(step.entry)
            if step.within:  # a failure anywhere in a child can hand its text back
                targets[step.id] += [jump.jump_to for jump in self.edges[step.within]]
        for jump in self.ir.control_flow:
            targets[jump.step].append(jump.jump_to)
        return post_order(nodes, targets)

    def adds_to(self, step: Step) -> set[str]:
        """Returns the steps whose texts this step adds to. It replaces those of any other."""
        if step.id in self.reads:
            return self.reads
        is_feeding = isinstance(step, AgentStep) and step.feeds
        return self.writes if is_feeding or step.id in self.writes else set()

    def number_of(self, jump: Jump) -> int:
        """Returns the jump's index in `control_flow`, which is its key in a checkpoint."""
        return self._numbers[id(jump)]

    def choices(self, step: HumanStep) -> list[str]:
        """Returns the step's choices. An older pinned IR has them only on its jumps."""
        return list(step.choices) or sorted({j.choice for j in self.edges[step.id] if j.choice})

    def takes_text(self, step_id: str) -> bool:
        return any(jump.freeform for jump in self.edges[step_id])
