"""What checking found, for a terminal, a program or GitHub's annotations."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kandev.utils.text import counted, listed
from workflows.compiler.notices import UNCHECKED_CHILD
from workflows.compiler.schedules import describe_schedule, firings_a_month
from workflows.definitions.children import SEPARATOR
from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.guard.diagnostics import Diagnostic
from workflows.guard.explain import explain
from workflows.guard.write_ceiling import writes_in_words
from workflows.validation.checking import Report, check

# Terminal control codes, line separators, bidirectional overrides and lone surrogates.
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_GITHUB_LEVELS = {"error": "error", "blocking": "error", "warning": "warning", "notice": "notice"}
_GITHUB_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_GITHUB_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


class Entry(NamedTuple):
    source: str
    report: Report
    step_lines: Mapping[str, int | None] = {}  # by id; a cycle is reported at its step's line


class Finding(NamedTuple):
    severity: str
    code: str
    message: str
    line: int | None
    details: tuple[str, ...] = ()


def check_entry(source: str, draft: Draft, bound_loops: int | None = None) -> Entry:
    return Entry(source, check(draft, bound_loops=bound_loops), step_lines(draft))


def step_lines(draft: Draft) -> dict[str, int | None]:
    key = "nodes" if "nodes" in draft.data else "steps"
    steps = draft.data.get(key)
    return {
        step["id"]: draft.line_of((key, index))
        for index, step in enumerate(steps if isinstance(steps, list) else ())
        if isinstance(step, dict) and isinstance(step.get("id"), str)
    }


def fails(report: Report, *, strict: bool = False) -> bool:
    has_doubts = bool(report.diagnostics) or _has_unchecked_child(report)
    return not report.valid or report.is_blocked or (strict and has_doubts)


def _has_unchecked_child(report: Report) -> bool:
    return any(notice.code == UNCHECKED_CHILD for notice in report.notices)


def render_text(entries: Sequence[Entry]) -> str:
    lines = []
    for entry in entries:
        for severity, code, message, line, details in _findings(entry):
            place = f"{entry.source}:{line}" if line else entry.source
            lines.append(f"{place}: {severity}: {code}: {message}")
            lines += [f"    {detail}" for detail in details]
        if entry.report.kind:
            lines.append(f"{entry.source}: {_summary(entry.report)}")
    return "".join(f"{printable(line)}\n" for line in [*lines, _totals(entries)])


def render_json(entries: Sequence[Entry]) -> str:
    workflows = [{"source": entry.source, **entry.report.to_json()} for entry in entries]
    return json.dumps({"workflows": workflows}, indent=2) + "\n"


def render_github(entries: Sequence[Entry]) -> str:
    """Workflow commands, which GitHub Actions shows on the lines of a pull request."""
    lines = []
    for entry in entries:
        file = printable(entry.source).removeprefix("./").translate(_GITHUB_PROPERTY)
        for severity, code, message, line, details in _findings(entry):
            place = f"file={file},line={line}" if line else f"file={file}"
            text = "\n".join(map(printable, (message, *details))).translate(_GITHUB_MESSAGE)
            lines.append(f"::{_GITHUB_LEVELS[severity]} {place},title={code}::{text}")
    return "".join(f"{line}\n" for line in [*lines, _totals(entries)])


RENDERERS = {"text": render_text, "json": render_json, "github": render_github}


def printable(text: str) -> str:
    """Escapes control characters, including line breaks."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def _findings(entry: Entry) -> Iterator[Finding]:
    """Yields notices, errors, then cycles, so that a long report ends with the most severe."""
    report = entry.report
    for severity, remarks in (("notice", report.notices), ("error", report.problems)):
        for remark in remarks:
            yield Finding(severity, remark.code, remark.message, remark.line)
    for diagnostic in report.diagnostics:
        lines, step_id = entry.step_lines, diagnostic.step_id
        yield _cycle(diagnostic, lines.get(step_id) or lines.get(step_id.partition(SEPARATOR)[0]))


def _cycle(diagnostic: Diagnostic, line: int | None) -> Finding:
    words = explain(diagnostic)
    details = (f"Trace: {words.trace}", words.replays, words.people, words.unattended)
    told = (*filter(None, details), f"Fix: {words.fix}")
    return Finding(diagnostic.severity, "cycle", words.headline, line, told)


def _summary(report: Report) -> str:
    subject = f"{report.kind} '{report.name}'" if report.name else f"the {report.kind}"
    if not report.valid:
        return f"{subject} is not valid."
    verdict = "is blocked" if report.is_blocked else "is valid"
    if any(notice.code == "cannot_run" for notice in report.notices):
        verdict += " but cannot run yet"
    if _has_unchecked_child(report):
        return f"{subject} {verdict}, and its ceiling depends on a stored workflow."
    if report.ceiling is None:
        return f"{subject} {verdict}, and has no ceiling.{_monthly(report)}"
    ceiling = f"Ceiling: {counted(report.ceiling, 'agent turn')} before a person must act."
    writes = listed(writes_in_words(report.writes))
    summary = f"{subject} {verdict}. {ceiling}{_monthly(report)}"
    return (f"{summary} It writes at most {writes}." if writes else summary) + _work(report)


def _work(report: Report) -> str:
    """Gives the model calls and the steps, where tools or loops make more than meet the eye."""
    if not isinstance(report.definition, Graph):
        return ""
    calls, steps = report.call_ceiling, report.step_ceiling
    parts = [counted(calls, "model call")] if calls and calls != report.ceiling else []
    if steps and steps > len(report.definition.nodes):
        parts.append(counted(steps, "step"))
    asks = any(node.needs_person for node in report.definition.nodes)
    until = " before a person must act" if asks else ""
    return f" It takes at most {listed(parts)}{until}." if parts else ""


def _monthly(report: Report) -> str:
    trigger = report.definition.trigger if isinstance(report.definition, Graph) else None
    if trigger is None or not trigger.schedule:
        return ""
    schedule = f" Schedule: {describe_schedule(trigger.schedule).rstrip('.')}"
    if report.ceiling is None:
        return f"{schedule}."
    turns = report.ceiling * firings_a_month(trigger.schedule)
    return f"{schedule}, so up to {counted(turns, 'turn')} a month with no person acting."


def _totals(entries: Sequence[Entry]) -> str:
    reports = [entry.report for entry in entries]
    cycles = Counter(each.severity for report in reports for each in report.diagnostics)
    counts = {
        "error": sum(len(report.problems) for report in reports),
        "blocking cycle": cycles["blocking"],
        "warning": cycles["warning"],
        "notice": sum(len(report.notices) for report in reports),
    }
    found = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    return f"Checked {counted(len(reports), 'workflow')}: {found or 'all is well'}."
