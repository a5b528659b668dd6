"""From what an agent or a command wrote to how its step ended. The text is untrusted."""

from collections.abc import Container
from typing import Any

from kandev.agents.replies import split_verdict
from kandev.text import storable
from workflows.compiler.ir import Verdict
from workflows.compiler.words import FAILED, SUCCEEDED, outcome_of
from workflows.runner.changes import Attempt
from workflows.runner.context import as_context, untrusted
from workflows.runner.state import Result

MAX_WORD_LENGTH = 200


def erred(code: str, reason: str) -> Result:
    return Result(outcome=FAILED, erred=True, code=code, reason=reason)


def read_reply(reply: str, wanted: Verdict | None) -> Attempt:
    fields = wanted.fields if wanted else ()
    text, found = split_verdict(storable(reply), also=fields)
    verdict = found or {}
    outcome, label, updates = _parts(verdict)
    # Models often put a field that they were asked for beside `context_updates`, not in it.
    updates = as_context({key: verdict[key] for key in fields if key in verdict}) | updates
    if wanted and wanted.required and (lack := _lacking(wanted, outcome, label, updates)):
        return Attempt(erred("verdict_missing", f"Its reply ends in no verdict with {lack}."), text)
    return Attempt(Result(outcome=outcome or SUCCEEDED, label=label), text, updates)


def read_command(status: int, stdout: str, stderr: str, own_words: Container[str]) -> Attempt:
    """One that exits with a fault has failed, unless it names one of the author's `own_words`."""
    stdout = storable(stdout).strip()
    text, verdict = split_verdict(stdout)
    outcome, label, updates = _parts(verdict or {})
    result = Result(outcome=outcome or SUCCEEDED, label=label)
    if status and (status < 0 or result.outcome not in own_words):
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        result = Result(outcome=FAILED, label=label, erred=status < 0, reason=f"It {how}.")
    updates = as_context({"tool_stdout": stdout}) | updates
    return Attempt(result, text, updates, detail=storable(stderr).strip())


def _parts(verdict: dict[str, Any]) -> tuple[str, str, dict[str, str]]:
    """A part of the wrong type counts as not given, but an unreadable outcome is no success."""
    outcome, label = verdict.get("outcome"), verdict.get("preferred_label")
    updates = verdict.get("context_updates")
    if not isinstance(outcome, str | None):
        outcome = SUCCEEDED if outcome is True else FAILED
    return (
        storable(outcome_of(outcome or ""))[:MAX_WORD_LENGTH],
        storable(label.strip())[:MAX_WORD_LENGTH] if isinstance(label, str) else "",
        untrusted(updates) if isinstance(updates, dict) else {},
    )


def _lacking(wanted: Verdict, outcome: str, label: str, updates: dict[str, str]) -> str | None:
    if missing := [key for key in wanted.fields if key not in updates]:
        return f"a value for '{missing[0]}'"
    if outcome or (label and wanted.labels) or not (wanted.outcomes or wanted.labels):
        return None
    if wanted.fields and not wanted.labels:
        return None
    return "a preferred label" if wanted.labels else "an outcome"
