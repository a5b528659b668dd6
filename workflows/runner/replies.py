"""Parses an agent's reply or a command's output into a step's result. The text is untrusted."""

import json
from collections.abc import Container
from dataclasses import replace
from typing import Any

from kandev.agents.replies import split_ending, split_verdict
from kandev.utils.text import counted, cut_middle, storable
from workflows.compiler.conditions import number
from workflows.compiler.ir import ToolStep, Verdict
from workflows.compiler.spelling import (
    FAILED,
    NOTHING_NEW,
    OUTCOME_WORDS,
    SUCCEEDED,
    fold,
    outcome_of,
)
from workflows.runner.machine.changes import Attempt, Warned
from workflows.runner.machine.context import (
    MAX_KEYS,
    as_context,
    has_too_many_keys,
    is_true,
    untrusted,
)
from workflows.runner.machine.state import Result
from workflows.runner.machine.warnings import CONTEXT_CUT

MAX_WORD_LENGTH = 200
MAX_REASON_LENGTH = 1_000
MAX_SUGGESTED = 20
NEVER_STARTED = (126, 127)  # the shell's statuses for a program that it cannot execute, or find


def erred(code: str, reason: str) -> Result:
    return Result(outcome=FAILED, erred=True, code=code, reason=reason)


NO_SCRIPT = erred(
    "missing_script", "Its work is built into another runner. Give it a script or a prompt."
)


def read_reply(reply: str, wanted: Verdict | None) -> Attempt:
    reply, fields = storable(reply), wanted.fields if wanted else ()
    text, verdict = split_verdict(reply, also=fields, is_asked=wanted is not None)
    if wanted and not wanted.required and verdict and _is_data(reply, verdict):
        text, verdict = reply, None
    return _with_verdict(text, verdict, wanted)


def read_reply_with_items(
    reply: str, wanted: Verdict | None, is_required: bool, fewest: int = 0
) -> Attempt:
    """Parses a reply, keeping its items at the end of the text for the writing step."""
    # The items are in the verdict object, or in a separate object before it.
    text, ending = split_ending(storable(reply))
    if ending and isinstance(items := ending.get("items"), list):
        attempt = _with_verdict(text, ending, wanted)
    else:
        attempt = read_reply(reply, wanted)
        text, items = split_items(attempt.text)
    if items is not None and len(items) < fewest and not attempt.result.failed:
        message = f"Its reply lists {counted(len(items), 'item')}, and needs at least {fewest:,}."
        return Attempt(erred("items_missing", message), text)
    if items is not None:
        listed = storable(json.dumps({"items": items}, ensure_ascii=False))
        return replace(attempt, text=f"{text}\n\n{listed}".lstrip())
    if is_required and not attempt.result.failed:
        return Attempt(erred("items_missing", 'Its reply ends in no list of "items".'), text)
    return attempt


def split_items(reply: str) -> tuple[str, list[Any] | None]:
    """Splits a trailing `{"items": […]}` off the reply. The list is None if there is none."""
    text, ending = split_ending(reply)
    if ending and isinstance(ending.get("items"), list):
        return text, ending["items"]
    return reply, None


def read_items(
    step: ToolStep, found: int, text: str, detail: str, warnings: tuple[Warned, ...] = ()
) -> Attempt:
    """Builds a reading step's result. It is `nothing_new` only if an edge tests for that."""
    is_routed = not found and step.routes_nothing_new
    result = Result(outcome=NOTHING_NEW, label="nothing new") if is_routed else Result()
    updates = {"tool.items": str(found)}
    return Attempt(result, text, updates, detail=detail, warnings=warnings, found=found)


def read_command(status: int, stdout: str, stderr: str, own_words: Container[str]) -> Attempt:
    """Parses a command's result. A non-zero exit fails unless its outcome is in `own_words`."""
    stdout, stderr = storable(stdout).strip(), storable(stderr).strip()

    def read(text: str, verdict: dict[str, Any] | None) -> Attempt:
        attempt = _with_verdict(text, verdict, None)
        result = attempt.result
        if status and (status < 0 or result.outcome not in own_words):
            result = _failure(status, stderr, result)
        updates = as_context({"tool_stdout": stdout}) | attempt.updates
        return replace(attempt, result=result, updates=updates, detail=stderr)

    text, verdict = split_verdict(stdout)
    unasked = split_verdict(stdout, is_asked=False)
    if unasked != (text, verdict):
        return replace(read(*unasked), if_asked=read(text, verdict))
    return read(text, verdict)


def _failure(status: int, stderr: str, said: Result) -> Result:
    how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
    return Result(
        outcome=FAILED,
        label=said.label,
        suggested=said.suggested,
        erred=status < 0,
        # The shell says why. A test such as `command -v` ends with these statuses in silence.
        never_started=status in NEVER_STARTED and bool(stderr),
        reason=f"It {how}.",
    )


def _is_data(reply: str, found: dict[str, Any]) -> bool:
    """Whether a record only happens to have an `outcome`, where a verdict was optional."""
    outcome = found.get("outcome")
    is_own_word = isinstance(outcome, str) and outcome_of(outcome) not in OUTCOME_WORDS
    return is_own_word and split_verdict(reply, is_asked=False)[1] is None


def _with_verdict(text: str, verdict: dict[str, Any] | None, wanted: Verdict | None) -> Attempt:
    said = verdict or {}
    outcome, written = _outcome(said.get("outcome")), said.get("context_updates")
    written = written if isinstance(written, dict) else {}
    # Models often put a field that they were asked for beside `context_updates`, not in it.
    beside = {key: said[key] for key in (wanted.fields if wanted else ()) if key in said}
    updates = as_context(beside) | untrusted(written)
    why = (said.get("failure_reason") or said.get("notes")) if outcome == FAILED else None
    result = Result(
        outcome=outcome or SUCCEEDED,
        label=_word(said.get("preferred_label")) or _word(said.get("preferred_next_label")),
        suggested=_suggested(said.get("suggested_next_ids")),
        reason=cut_middle(storable(why), MAX_REASON_LENGTH) if isinstance(why, str) else "",
    )
    if wanted and wanted.required and (lack := _lacking(wanted, outcome, result, updates)):
        return Attempt(erred("verdict_missing", f"Its reply ends in no verdict with {lack}."), text)
    warnings = []
    if has_too_many_keys(written):
        message = f"A verdict set more than {MAX_KEYS} keys, and the rest were left out."
        warnings.append(Warned(CONTEXT_CUT, message))
    stated = None if verdict is None else outcome
    return Attempt(result, text, updates, warnings=tuple(warnings), stated_outcome=stated)


def _outcome(written: Any) -> str:
    """Returns a verdict's outcome. One that is no text fails, unless it is `true`."""
    if isinstance(written, str | None):
        return _word(outcome_of(written or ""))
    return SUCCEEDED if written is True else FAILED


def _word(written: Any) -> str:
    return storable(written.strip())[:MAX_WORD_LENGTH] if isinstance(written, str) else ""


def _suggested(written: Any) -> tuple[str, ...]:
    ids = written[:MAX_SUGGESTED] if isinstance(written, list) else [written]
    return tuple(filter(None, map(_word, ids)))


def _lacking(wanted: Verdict, outcome: str, result: Result, updates: dict[str, str]) -> str | None:
    for key in wanted.fields:
        if key not in updates:
            return f"a value for '{key}'"
        if not _is_yes_or_no(updates[key]):
            return f"true or false for '{key}'"
    prefers = result.label or result.suggested
    if outcome or (prefers and wanted.labels) or not (wanted.outcomes or wanted.labels):
        return None
    if wanted.fields and not wanted.labels:
        return None
    return "a preferred label" if wanted.labels else "an outcome"


def _is_yes_or_no(value: str) -> bool:
    """Words such as "not yet" are neither, though a condition would take them for true."""
    is_counted = number(value) is not None or value.startswith("[")
    return not is_true(value) or fold(value) in ("true", "yes") or is_counted
