"""The tree of a run's cursors: each fork's branches are its children."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping

from workflows.compiler.ir import ForkStep, WorkflowStep
from workflows.compiler.spelling import FAILED, PARTIALLY_SUCCEEDED
from workflows.runner.machine import context
from workflows.runner.machine.program import Program
from workflows.runner.machine.state import Checkpoint, ChildRun, Cursor, Result, Visit

MAX_TRAIL_LENGTH = 12

ChildContext = Callable[[WorkflowStep], dict[str, str]]  # the inputs that the step gives its child


class Branches:
    def __init__(
        self,
        program: Program,
        checkpoint: Checkpoint,
        child_context: ChildContext = lambda step: {},
    ) -> None:
        self._child_context = child_context
        self._child_contexts: dict[str, dict[str, str]] = {}
        self.program = program
        self.checkpoint = checkpoint
        self.by_id = {cursor.id: cursor for cursor in checkpoint.cursors}

    def parent_of(self, cursor: Cursor) -> Cursor | None:
        return None if cursor.parent is None else self.by_id[cursor.parent]

    def lineage(self, cursor: Cursor) -> Iterator[Cursor]:
        """Yields the cursor, then its ancestors in the same graph."""
        current: Cursor | None = cursor
        while current is not None:
            yield current
            current = self.parent_of(current)

    def caller_of(self, cursor: Cursor) -> Cursor | None:
        return None if cursor.caller is None else self.by_id[cursor.caller]

    def ancestry(self, cursor: Cursor) -> Iterator[Cursor]:
        """Yields the cursor's lineage, then that of each caller."""
        yield from self.lineage(cursor)
        if caller := self.caller_of(cursor):
            yield from self.ancestry(caller)

    def state_of(self, cursor: Cursor) -> Checkpoint | ChildRun:
        """Returns the state of the graph that the cursor is in: the run's, or a child's."""
        caller = self.caller_of(cursor)
        return caller.child if caller and caller.child else self.checkpoint

    def descendants_of(self, ancestor: Cursor) -> list[Cursor]:
        found, numbers = [], {ancestor.id}
        for cursor in self.checkpoint.cursors:  # each is listed after its parent and its caller
            if cursor.parent in numbers or cursor.caller in numbers:
                found.append(cursor)
                numbers.add(cursor.id)
        return found

    def add(self, cursor: Cursor) -> None:
        self.by_id[cursor.id] = cursor
        self.checkpoint.cursors.append(cursor)

    def remove_descendants(self, ancestor: Cursor) -> list[Cursor]:
        removed = [self.by_id.pop(cursor.id) for cursor in self.descendants_of(ancestor)]
        self.checkpoint.cursors = [c for c in self.checkpoint.cursors if c.id in self.by_id]
        return removed

    def children_of(self, parent: Cursor) -> list[Cursor]:
        return [cursor for cursor in self.checkpoint.cursors if cursor.parent == parent.id]

    def fork_of(self, parent: Cursor) -> ForkStep:
        step = self.program.steps[parent.node]
        assert isinstance(step, ForkStep)
        return step

    def context_of(self, cursor: Cursor, inputs: dict[str, str]) -> Mapping[str, str]:
        layers = []
        for each in self.ancestry(cursor):
            step = self.program.steps[each.node]
            if each is not cursor and isinstance(step, WorkflowStep):
                layers.append(self.inputs_of_child(step))
            layers.append(each.context)
        return ChainMap(*layers, inputs)

    def values_of(self, cursor: Cursor) -> dict[str, str]:
        """Returns the values that earlier steps set, as an agent is shown them."""
        layers = ChainMap(*(each.context for each in self.ancestry(cursor)))
        return context.for_agent(layers, self.program.fields)

    def inputs_of_child(self, step: WorkflowStep) -> dict[str, str]:
        if step.id not in self._child_contexts:
            self._child_contexts[step.id] = self._child_context(step)
        return self._child_contexts[step.id]

    def trail_of(self, cursor: Cursor) -> list[Visit]:
        return [visit for each in [*self.ancestry(cursor)][::-1] for visit in each.trail]

    def texts_of(self, cursor: Cursor) -> list[Visit]:
        return next((list(each.texts) for each in self.ancestry(cursor) if each.texts), [])

    def split(self, parent: Cursor, targets: list[str]) -> None:
        parent.phase, parent.visit = "forked", 0
        for target in targets:
            number = self.checkpoint.next_number()
            self.add(
                Cursor(
                    id=number, node=target, phase="queued", parent=parent.id, caller=parent.caller
                )
            )
        self.fill_slots(parent)

    def fill_slots(self, parent: Cursor) -> None:
        children = self.children_of(parent)
        busy = sum(child.phase not in ("queued", "arrived", "failed") for child in children)
        queued = [child for child in children if child.phase == "queued"]
        for child in queued[: max(0, self.fork_of(parent).max_parallel - busy)]:
            child.phase = "ready"

    def is_at_its_end(self, cursor: Cursor) -> bool:
        """Returns whether a branch has reached an output, or an enclosing fork or its join."""
        if cursor.parent is None or cursor.visit or cursor.child:
            return False
        forks = [self.fork_of(each) for each in [*self.lineage(cursor)][1:]]
        is_output = self.program.steps[cursor.node].kind == "output"
        return is_output or any(cursor.node in (fork.id, fork.join) for fork in forks)

    def result_of(self, parent: Cursor) -> tuple[Result, list[Cursor]] | None:
        """Returns the fork's result and the branches to keep, or None if it is undecided."""
        children = [child for child in self.children_of(parent) if not child.is_empty]
        good = [child for child in children if child.phase == "arrived" and not child.last.failed]
        takes_first = self.fork_of(parent).join_policy == "first_success"
        if takes_first and good:
            return good[0].last.model_copy(update={"origin": parent.node}), good[:1]
        if any(child.phase not in ("arrived", "failed") for child in children):
            return None
        stuck = [child for child in children if child.phase == "failed"]
        if stuck or not good:
            erred = any(child.last.erred for child in children)
            changed = {"outcome": FAILED, "label": "", "erred": erred, "origin": parent.node}
            return (stuck or children)[0].last.model_copy(update=changed), children
        if good != children or any(child.last.outcome == PARTIALLY_SUCCEEDED for child in good):
            return Result(outcome=PARTIALLY_SUCCEEDED, origin=parent.node), children
        return Result(origin=parent.node), children

    def merge(self, parent: Cursor, kept: list[Cursor]) -> list[Cursor]:
        """Merges the kept branches into the parent. Removes and returns all its descendants."""
        for child in kept:
            context.update(parent.context, child.context)
        added = [visit for child in kept for visit in child.trail]
        texts = [visit for child in kept for visit in child.texts]
        parent.texts = texts or parent.texts
        # Keep each branch's final text for the next agent, even past the trail's limit.
        recent = {*(parent.trail + added)[-MAX_TRAIL_LENGTH:], *texts}
        parent.trail = [visit for visit in parent.trail + added if visit in recent]
        return self.remove_descendants(parent)
