from dataclasses import replace
from typing import Any

from django import template
from django.conf import settings
from django.contrib.auth.models import User

from kandev.runs.models import Kind, Run, Status
from kandev.templatetags.console import in_words
from workflows.compiler.spelling import split_label
from workflows.definitions.children import all_nodes
from workflows.definitions.graph import Graph
from workflows.definitions.pipeline import Action, Pipeline, Step
from workflows.deliveries.sources import made_from
from workflows.editing.pictures import picture_of, picture_of_run
from workflows.guard.diagnostics import Diagnostic, Hop
from workflows.guard.explain import BOUND_LOOPS_HINT, GRAPH_ACTIONS, Explanation, explain
from workflows.runner.machine.program import Program
from workflows.runner.pins import program_of
from workflows.runner.readiness import why_it_cannot_run
from workflows.runner.steps.coding_turn import coding_steps
from workflows.services.directory import names_for_pictures
from workflows.summaries import forecast_of, tool_summaries, writes_as_text
from workflows.validation.checking import Report
from workflows.validation.problems import Notice

GRAVE = ("no_data", "writes_repeat")
HOP_WORDS = {
    "on_turn_start": "when a turn starts",
    "on_turn_complete": "when a turn completes",
    "move_to_next": "move to the next step",
    "move_to_previous": "move to the previous step",
    "move_to_step": "move to a chosen step",
    "retry_target": "on failure",
    "goal_gate": "while a goal gate is unmet",
}

register = template.Library()
register.filter("in_words", in_words)
register.filter("forecast", forecast_of)
register.filter("tool_summaries", tool_summaries)
register.filter("why_it_cannot_run", why_it_cannot_run)
register.filter("writes", writes_as_text)


@register.filter("explain")
def explain_on_a_page(diagnostic: Diagnostic) -> Explanation:
    words = explain(diagnostic)
    return replace(words, fix=words.fix.replace(BOUND_LOOPS_HINT, ""))


@register.filter
def notices(report: Report, sort: str) -> list[Notice]:
    """Returns the `grave` notices, which are always shown, or the `other` ones."""
    found = [each for each in report.notices if (each.code in GRAVE) == (sort == "grave")]
    if found and report.ir and coding_steps(report.ir):  # a coding agent finds its own data
        return [each for each in found if each.code != "no_data"]
    return found


@register.filter
def why_no_email(report: Report, owner: User | None) -> str:
    """Says why a result that is sent to the workflow's owner will not reach them by email."""
    nodes = all_nodes(report.definition) if isinstance(report.definition, Graph) else ()
    if not any(node.destination and node.destination.kind == "owner" for node in nodes):
        return ""
    if not settings.EMAIL_HOST:
        return "no mail server is set up"
    return f"{owner} has no email address" if owner and not owner.email else ""


@register.filter("made_from")
def made_from_in_words(run: Run) -> str:
    return made_from(run, program_of(run))


@register.filter
def writing_steps(run: Run) -> set[str]:
    return program_of(run).writes if run.kind == Kind.WORKFLOW else set()


@register.filter
def reads_data(report: Report) -> bool:
    return bool(report.ir and Program(report.ir).reads)


@register.filter
def is_web_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


@register.filter
def hop_in_words(hop: Hop) -> str:
    if hop.action in GRAPH_ACTIONS:
        return HOP_WORDS.get(hop.action, hop.trigger)
    return ", ".join(HOP_WORDS.get(word, word) for word in (hop.trigger, hop.action))


@register.filter
def choice_text(choice: str) -> str:
    """Returns the choice without its shortcut key, which is for a terminal."""
    return split_label(choice)[1] or choice


@register.filter
def affects(diagnostics: list[Diagnostic], step_id: str) -> bool:
    return any(hop.source_id == step_id for cycle in diagnostics for hop in cycle.trace)


@register.simple_tag
def describe_action(pipeline: Pipeline, step: Step, action: Action) -> str:
    destination = pipeline.destination(step, action)
    words = f"move to {destination.name}" if destination else in_words(action.type)
    if action.guard is not None:
        words += f", if {in_words(action.quorum_threshold or 'an unknown guard holds')}"
    return f"{words}, with approval" if action.requires_approval else words


@register.filter
def actions(step: Step) -> list[tuple[str, Action]]:
    return [(trigger, action) for trigger, listed in step.events.items() for action in listed]


@register.filter
def picture(report: Report) -> dict[str, Any] | None:
    return picture_of(report, names_for_pictures())


@register.filter
def run_picture(run: Run) -> dict[str, Any]:
    cursors = run.checkpoint["cursors"] if run.is_live else []
    # A step that a worker left unfinished is not running while the run is queued again.
    shown = [c for c in cursors if run.status == Status.RUNNING or c["phase"] != "working"]
    under_way = [(cursor["node"], cursor["phase"]) for cursor in shown]
    finished = list(run.steps.values_list("node", "outcome"))
    return picture_of_run(program_of(run).ir, finished, under_way, names_for_pictures())
