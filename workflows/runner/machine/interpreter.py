"""The state machine that walks an IR. It does no I/O and reads no clock: its caller does."""

from collections import ChainMap
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from typing import assert_never

from workflows.compiler import ir
from workflows.compiler.spelling import FAILED, NOTHING_NEW, split_label
from workflows.definitions.node_kinds import work_for
from workflows.runner.machine import context, limits, verdicts, warnings
from workflows.runner.machine.branches import MAX_TRAIL_LENGTH, Branches, ChildContext
from workflows.runner.machine.changes import (
    Asked,
    Attempt,
    Change,
    Delivered,
    Dropped,
    Ending,
    Finished,
    FoundNothing,
    Noted,
    Resolved,
    Started,
)
from workflows.runner.machine.children import BadInputsError, Children
from workflows.runner.machine.goal_gates import unmet_gate
from workflows.runner.machine.joins import Joins
from workflows.runner.machine.nothing_new import is_still_open, leaves_nothing_to_do, passes_nothing
from workflows.runner.machine.program import Program
from workflows.runner.machine.routing import (
    FREE_TEXT,
    Facts,
    SlowPatternError,
    choose,
    holds,
    route,
)
from workflows.runner.machine.state import Checkpoint, Cursor, Result, Tally, Visit

FIRST_BACKOFF = 0.5
MAX_BACKOFF = 60.0
RETRY, SKIP, FAIL = "retry", "skip", "fail"  # the answers to an interruption

Work = ir.WorkStep


class Machine:
    def __init__(
        self,
        program: Program,
        checkpoint: Checkpoint,
        tally: Tally,
        inputs: dict[str, str],
        ceiling: int | None,
        child_context: ChildContext = lambda step: {},
    ) -> None:
        self.program = program
        self.checkpoint = checkpoint
        self.tally = tally
        tally.set_aside(step.id for step in program.ir.steps if step.within)
        self.inputs = inputs
        self.ceiling = ceiling
        self.branches = Branches(program, checkpoint, child_context)
        self.ending: Ending | None = None
        self._changes: list[Change] = []
        self._joins = Joins(self.branches, self.facts, self._changes.append, self._fail)
        self.children = Children(self.branches, self._changes.append)

    def drain(self) -> list[Change]:
        """Returns and clears the pending changes. Commit them together with the checkpoint."""
        changes = self._changes.copy()
        self._changes.clear()
        return changes

    def in_phase(self, phase: str) -> list[Cursor]:
        return [cursor for cursor in self.checkpoint.cursors if cursor.phase == phase]

    @property
    def next_wake(self) -> float | None:
        times = (cursor.wake_at for cursor in self.checkpoint.cursors)
        return min((time for time in times if time is not None), default=None)

    def overdue_questions(self, now: float) -> list[int]:
        return [
            cursor.question
            for cursor in self.checkpoint.cursors
            if cursor.question and cursor.wake_at is not None and cursor.wake_at <= now
        ]

    def facts(self, cursor: Cursor, result: Result) -> Facts:
        visit = cursor.visit if cursor.caller is None else self._tally(cursor).visits[cursor.node]
        return Facts(result, self.branches.context_of(cursor, self.inputs), visit)

    def advance(self, now: float, may_start: Callable[[Work], bool]) -> bool:
        """Takes one step, if any can be taken now."""
        try:
            return any(self._advance(cursor, now, may_start) for cursor in self.checkpoint.cursors)
        except SlowPatternError as error:
            self._abort_slow_pattern(error)
            return True

    def start_work(self, may_start: Callable[[Work], bool]) -> None:
        """Starts the calls and commands that are ready, and finishes no step."""
        for cursor in self.in_phase("ready"):
            step = self.program.steps[cursor.node]
            is_due = isinstance(step, Work) and cursor.phase == "ready"  # its child may have ended
            if is_due and self.ending is None and not self.branches.is_at_its_end(cursor):
                self._advance(cursor, 0.0, may_start)

    def complete(self, cursor_id: int, attempt: Attempt, now: float) -> None:
        """Applies the result of a `Started` job, unless its cursor was dropped."""
        cursor = self.branches.by_id.get(cursor_id)
        if cursor is None or cursor.phase != "working":
            return
        step = self.program.steps[cursor.node]
        assert isinstance(step, Work)
        attempt = self._with_checked_verdict(cursor, step, attempt)
        if attempt.doubt:
            self._ask(cursor, Asked(0, step.id, "interruption", attempt.doubt, [RETRY, SKIP, FAIL]))
        elif attempt.resume_at is not None:
            cursor.phase, cursor.wake_at = "sleeping", attempt.resume_at
            self._note("postponed", f"'{step.id}' will try again. {attempt.detail}")
        elif attempt.result.erred and not attempt.is_final and cursor.retries < step.max_retries:
            pause = min(FIRST_BACKOFF * 2 ** min(cursor.retries, 20), MAX_BACKOFF)
            cursor.retries += 1
            cursor.phase, cursor.wake_at = "sleeping", now + pause
            count = f"Retry {cursor.retries} of {step.max_retries} in {pause:g} s."
            self._note("retry", f"'{step.id}' erred. {attempt.result.reason} {count}")
        elif passes_nothing(step, attempt):
            self._changes += attempt.warnings
            self._finish_empty_filter(cursor, step, attempt)
        else:
            if attempt.text.strip():  # a check with no output must not replace the checked text
                self._keep_text(cursor, step)
            self._note_what_was_found(cursor, attempt)
            self._changes += attempt.warnings
            self._finish(cursor, attempt)

    def put_off(self, cursor_id: int) -> None:
        """Takes back a `Started` job that could not begin. Starting it again is no new turn."""
        cursor = self.branches.by_id.get(cursor_id)
        if cursor is not None and cursor.phase == "working":
            cursor.phase, cursor.is_repeat = "ready", True

    def answer(self, question: int, choice: str, text: str) -> None:
        """Applies a person's answer. `choice` is an offered choice, or empty for free text."""
        cursor = next((c for c in self.in_phase("asking") if c.question == question), None)
        if cursor is None:
            return
        self.checkpoint.turns = 0
        cursor.question = None
        if isinstance(step := self.program.steps[cursor.node], ir.HumanStep):
            self._take_choice(cursor, step, choice, text)
        elif step.id in self.program.writes and choice != FAIL:
            self._changes.append(Resolved(step.id, was_made=choice == SKIP))
            cursor.phase = "ready"
        elif choice == RETRY:
            cursor.phase = "ready"
        elif choice == SKIP:
            self._finish(cursor, Attempt(detail="A person said that it had finished."))
        else:
            reason = "It was interrupted, and a person gave it up."
            result = Result(outcome=FAILED, erred=True, code="interrupted", reason=reason)
            self._finish(cursor, Attempt(result))

    def recover(self, coding_steps: Container[str] = ()) -> None:
        """Repeats, or asks a person about, the work that the last worker left unfinished."""
        for cursor in self.in_phase("working"):
            step = self.program.steps[cursor.node]
            cursor.interruptions += 1
            assert isinstance(step, Work)
            repeats = 0 if step.id in coding_steps else work_for(step.kind).repeats(step)
            if cursor.interruptions <= repeats:
                cursor.phase, cursor.is_repeat = "ready", True
                how = "repeated once" if repeats == 1 else "repeated"
                self._note("repeated", f"'{step.id}' was interrupted, so it is {how}.")
            else:
                how = "again" if repeats else "and may or may not have done its work"
                prompt = f"'{step.name}' was interrupted {how}. Retry it, skip it, or fail it?"
                self._ask(cursor, Asked(0, step.id, "interruption", prompt, [RETRY, SKIP, FAIL]))

    def abort(self, code: str, message: str) -> None:
        """Fails the run, whatever its edges say. Its cursors stay, for a retry."""
        self._end(Ending(code, message))

    def _advance(self, cursor: Cursor, now: float, may_start: Callable[[Work], bool]) -> bool:
        if cursor.wake_at is not None and cursor.wake_at <= now:
            self._wake(cursor)
            return True
        if cursor.phase != "ready":
            return False
        if self._joins.ends_branch(cursor):
            return True
        step = self.program.steps[cursor.node]
        is_unbegun = not (cursor.visit or cursor.child or step.id in self.program.sources)
        if is_unbegun and self.branches.state_of(cursor).found_nothing:
            if is_still_open(self.branches, cursor):
                return False
            if leaves_nothing_to_do(self.branches, cursor, self._tally(cursor)):
                cursor.phase = "arrived"
                self._succeed(cursor, FoundNothing())
                return True
        if isinstance(step, Work) and not may_start(step):
            return False
        if cursor.visit or self._enter(cursor, step):
            self._begin(cursor, step, now)
        return True

    def _enter(self, cursor: Cursor, step: ir.Step) -> bool:
        if refusal := limits.refuse_visit(self.program, self._tally(cursor), step):
            self._stop_at_limit(cursor, refusal)
            return False
        self._tally(cursor).count(step.id)
        if cursor.caller is not None:  # a visit's number is unique in the whole run
            self.tally.visits[step.id] += 1
        cursor.visit = self.tally.visits[step.id]
        return True

    def _begin(self, cursor: Cursor, step: ir.Step, now: float) -> None:
        match step:
            case ir.AgentStep() | ir.CommandStep() | ir.ToolStep():
                self._start(cursor, step)
            case ir.HumanStep():
                choices, takes_text = self.program.choices(step), self.program.takes_text(step.id)
                self._ask(cursor, Asked(0, step.id, "gate", step.prompt, choices, takes_text))
                cursor.wake_at = None if step.timeout is None else now + step.timeout
            case ir.WaitStep():
                cursor.phase, cursor.wake_at = "sleeping", now + step.duration
            case ir.ForkStep():
                self._fork(cursor, step)
            case ir.WorkflowStep() if cursor.child:
                self._return(cursor, step)
            case ir.WorkflowStep():
                self._call(cursor, step)
            case ir.OutputStep():
                self._output(cursor, step)
            case ir.ConditionStep() | ir.JoinStep():
                self._finish(cursor, Attempt(cursor.last))
            case ir.TriggerStep():
                self._finish(cursor, Attempt())
            case _:
                assert_never(step)

    def _start(self, cursor: Cursor, step: Work) -> None:
        is_turn = work_for(step.kind).turns and not cursor.is_repeat
        if is_turn and (refusal := limits.count_turn(self.ceiling, self.checkpoint, step)):
            self._end(refusal)
            return
        cursor.phase, cursor.is_repeat = "working", False
        trail, texts = self.branches.trail_of(cursor), self.branches.texts_of(cursor)
        values = self.branches.values_of(cursor) if isinstance(step, ir.AgentStep) else {}
        self._changes.append(Started(cursor.id, step, cursor.visit, trail, texts, values))

    def _call(self, cursor: Cursor, step: ir.WorkflowStep) -> None:
        try:
            self.branches.inputs_of_child(step)
        except BadInputsError as error:
            result = Result(outcome=FAILED, erred=True, code=error.code, reason=error.message)
            self._finish(cursor, Attempt(result))
        else:
            self.children.start(cursor, step)

    def _return(self, cursor: Cursor, step: ir.WorkflowStep) -> None:
        """Finishes a workflow step whose child has ended."""
        assert cursor.child is not None
        assert cursor.child.end is not None
        end, attempt = cursor.child.end, self.children.attempt(cursor, step)
        result = attempt.result
        must_stop = result.could_not_run and step.stops_on_error
        if result.failed and (
            must_stop or not route(self.program, step, self.facts(cursor, result))[-1][1]
        ):
            # Keep the child's cursors, so that a retry goes on from its failed step.
            self._record(cursor, attempt)
            stop = self._joins.fail_run if must_stop else self._joins.stop
            stop(cursor, _as_result_of(step, result))
            return
        self.children.leave(cursor)
        if end.is_empty:
            self._finish_empty_filter(cursor, step, Attempt())
        else:
            self._note_what_was_found(cursor, attempt)
            self._finish(cursor, attempt, texts=[] if result.failed else end.texts)

    def _note_what_was_found(self, cursor: Cursor, attempt: Attempt) -> None:
        if attempt.found is not None:
            # If an edge tests for nothing new, follow it instead of ending early.
            goes_on = attempt.found > 0 or attempt.result.outcome == NOTHING_NEW
            state = self.branches.state_of(cursor)
            state.found_nothing = state.found_nothing is not False and not goes_on

    def _ask(self, cursor: Cursor, asked: Asked) -> None:
        cursor.phase, cursor.question = "asking", self.checkpoint.next_number()
        texts = self.branches.texts_of(cursor)
        self._changes.append(replace(asked, number=cursor.question, texts=texts))

    def _wake(self, cursor: Cursor) -> None:
        cursor.wake_at = None
        match step := self.program.steps[cursor.node]:
            case ir.HumanStep():
                self._changes.append(Dropped(cursor.id, cursor.question))
                self._note("timeout", f"Nobody answered '{step.id}', so it took its default.")
                self._take_choice(cursor, step, step.default_choice or "", "")
            case ir.WaitStep():
                self._finish(cursor, Attempt())
            case _:
                cursor.phase = "ready"

    def _take_choice(self, cursor: Cursor, step: ir.HumanStep, choice: str, text: str) -> None:
        said = "\n".join(filter(None, (choice, text)))
        updates = {
            "human.gate.selected": split_label(choice)[0] or choice or FREE_TEXT,
            "human.gate.label": choice,
            "human.gate.text": text,
            f"human.gate.{step.own_id}.answer": said,
            f"human.gate.{step.id}.label": choice,
        }
        edges = self.program.edges[step.id]
        picked = [edge for edge in edges if (edge.choice == choice if choice else edge.freeform)]
        attempt = Attempt(Result(label=choice), said, context.as_context(updates), step.prompt)
        self._finish(cursor, attempt, picked[0])

    def _finish(
        self,
        cursor: Cursor,
        attempt: Attempt,
        picked: ir.Jump | None = None,
        texts: Sequence[Visit] = (),
    ) -> None:
        """Records the visit, and moves the cursor along the chosen edge."""
        step = self.program.steps[cursor.node]
        result = _as_result_of(step, attempt.result)
        # A command that never ran must not be routed by the output of an earlier one.
        cleared = {"tool_stdout": ""} if isinstance(step, ir.CommandStep) else {}
        evicted = context.update(cursor.context, cleared | dict(attempt.updates))
        facts = self.facts(cursor, result)
        self._changes += warnings.forgotten_keys(self.program, evicted)
        self._changes += warnings.tests_of_cut_values(self.program, step, facts)
        self._record(cursor, attempt, texts)
        cursor.last = result
        try:
            if isinstance(step, ir.BaseWorkStep) and result.could_not_run:
                if step.stops_on_error:
                    self._joins.fail_run(cursor, result)
                    return
                if route(self.program, step, facts)[-1][1]:  # else the failure itself says it
                    self._changes.append(warnings.step_failed(step, result))
            jump = self._overriding_edge(step, facts) or picked or choose(self.program, step, facts)
        except SlowPatternError as error:
            cursor.jump_to(result.origin)
            self._abort_slow_pattern(error)
            return
        if jump is None:
            self._joins.stop(
                cursor, _dead_end(step, result, is_last=not self.program.edges[step.id])
            )
        else:
            cursor.jump_to(jump.jump_to)
            self._count_jump(cursor, jump)

    def _with_checked_verdict(self, cursor: Cursor, step: Work, attempt: Attempt) -> Attempt:
        attempt = verdicts.as_asked(self.program, step, attempt)
        if attempt.stated_outcome is None:
            return attempt
        known = self.facts(cursor, attempt.result)
        facts = replace(known, context=ChainMap(attempt.updates, dict(known.context)))
        try:
            return verdicts.checked(self.program, step, attempt, facts)
        except SlowPatternError as error:
            self._abort_slow_pattern(error)
            return attempt

    def _finish_empty_filter(
        self, cursor: Cursor, step: Work | ir.WorkflowStep, attempt: Attempt
    ) -> None:
        """Drops what the filter was given, and ends its path unless an edge tests for that."""
        cursor.texts = [(step.id, cursor.visit)]
        if step.routes_nothing_new:
            result = Result(outcome=NOTHING_NEW, label="nothing new")
            self._finish(cursor, replace(attempt, result=result))
            return
        self._record(cursor, attempt)
        *_, root = self.branches.lineage(cursor)
        if self._joins.leave_empty(cursor, step.id):
            outcomes, facts = self._tally(root).outcomes, self.facts(root, Result())
            if unmet := unmet_gate(self.program, step.id, outcomes, facts):
                failure = Result(
                    outcome=FAILED, origin=unmet.origin, code="goal_gate", reason=unmet.reason
                )
                self._joins.fail_run(root, failure)
            else:
                self._succeed(root, FoundNothing(step.id))

    def _overriding_edge(self, step: ir.Step, facts: Facts) -> ir.Jump | None:
        """Returns a human node's first conditional edge that holds and is not a choice."""
        edges = self.program.edges[step.id] if isinstance(step, ir.HumanStep) else []
        tests = (edge for edge in edges if not edge.choice and not edge.freeform)
        return next((e for e in tests if e.condition and holds(e.condition, facts)), None)

    def _keep_text(self, cursor: Cursor, step: ir.Step) -> None:
        kept, texts = self.program.adds_to(step), cursor.texts
        if (
            texts
            and texts[-1][0] == step.id
            and self._tally(cursor).outcomes.get(step.id) == FAILED
        ):
            texts = texts[:-1]  # a retried write's text repeats its failed visit's
        cursor.texts = [*(visit for visit in texts if visit[0] in kept), (step.id, cursor.visit)]

    def _record(self, cursor: Cursor, attempt: Attempt, texts: Sequence[Visit] = ()) -> None:
        self._changes.append(Finished(cursor.node, cursor.visit, attempt, list(texts)))
        self._tally(cursor).outcomes[cursor.node] = attempt.result.outcome
        is_own_error = attempt.result.erred and not attempt.result.origin
        if attempt.text or attempt.detail or is_own_error:
            cursor.trail = [*cursor.trail[1 - MAX_TRAIL_LENGTH :], (cursor.node, cursor.visit)]
        cursor.visit = 0

    def _fork(self, cursor: Cursor, step: ir.ForkStep) -> None:
        facts, jumps = self.facts(cursor, Result()), dict[str, ir.Jump]()
        for edge in self.program.edges[step.id]:
            if edge.condition is None or holds(edge.condition, facts):
                jumps.setdefault(edge.jump_to, edge)
        self._record(cursor, Attempt())
        if not jumps:
            self._joins.stop(cursor, _dead_end(step, Result(origin=step.id)))
            return
        self.branches.split(cursor, list(jumps))
        for jump in jumps.values():
            self._count_jump(cursor, jump)

    def _output(self, cursor: Cursor, step: ir.OutputStep) -> None:
        facts = self.facts(cursor, cursor.last)
        unmet = unmet_gate(self.program, step.id, self._tally(cursor).outcomes, facts)
        if unmet is None:
            self._changes.append(Delivered(step, cursor.visit, self.branches.texts_of(cursor)))
            self._record(cursor, Attempt())
            cursor.phase = "arrived"
            self._succeed(cursor)
            return
        result = Result(outcome=FAILED, origin=unmet.origin, code="goal_gate", reason=unmet.reason)
        self._record(cursor, Attempt(result))
        if unmet.target is None:
            self._joins.stop(cursor, result)
        else:
            self._note("goal_gate", f"{unmet.reason} The run goes back to '{unmet.target}'.")
            cursor.last = result
            cursor.jump_to(unmet.target)

    def _tally(self, cursor: Cursor) -> Tally:
        state = self.branches.state_of(cursor)
        return self.tally if isinstance(state, Checkpoint) else state.tally

    def _count_jump(self, cursor: Cursor, jump: ir.Jump) -> None:
        if refusal := limits.count_jump(self.program, self.branches.state_of(cursor), jump):
            self._stop_at_limit(cursor, refusal)

    def _stop_at_limit(self, cursor: Cursor, refusal: Ending) -> None:
        self._fail(cursor, Result(outcome=FAILED, code=refusal.code, reason=refusal.message))

    def _fail(self, cursor: Cursor, result: Result) -> None:
        """Fails the graph that the cursor is in: the run's, or a child."""
        if cursor.caller is None:
            self._end(Ending(result.code or "node_failed", result.reason))
        else:
            self.children.end(cursor, result)

    def _succeed(self, cursor: Cursor, early: FoundNothing | None = None) -> None:
        """Ends the graph that the cursor is in, at an output or with nothing new."""
        if cursor.caller is None:
            self._changes += [early] if early else []
            self._end(Ending())
        else:
            result = Result() if early or cursor.last.failed else cursor.last
            self.children.end(cursor, result, is_empty=bool(early and early.filter))

    def _end(self, ending: Ending | None) -> None:
        self.ending = self.ending or ending

    def _abort_slow_pattern(self, error: SlowPatternError) -> None:
        self.abort("slow_pattern", f"Matching '{error}' took too long. Simplify that pattern.")

    def _note(self, kind: str, text: str) -> None:
        self._changes.append(Noted(kind, text))


def _as_result_of(step: ir.Step, result: Result) -> Result:
    """Names the step as the origin of a result, unless it only relays another's."""
    if result.origin:
        return result
    reason = warnings.failure_of(step, result.reason) if result.failed else ""
    return result.model_copy(update={"origin": step.id, "reason": reason})


def _dead_end(step: ir.Step, result: Result, *, is_last: bool = False) -> Result:
    """Returns the failure for a step that has no edge to follow."""
    if result.failed:
        return result
    label = f" and the label '{result.label}'" if result.label else ""
    reason = f"No edge of '{step.id}' fits the outcome '{result.outcome}'{label}."
    if is_last:
        reason = f"'{step.id}' is a last step, after which the run fails."
    return Result(outcome=FAILED, origin=result.origin, code="no_route", reason=reason)
