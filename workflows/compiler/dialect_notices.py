"""Notices for what other tools' files rely on, and Kandev does otherwise or not at all."""

import re
from collections.abc import Iterator

from workflows.compiler.choices import ANSWER_KEYS, choice_of
from workflows.compiler.conditions import comparisons, means_failure
from workflows.compiler.last_steps import last_steps
from workflows.compiler.peers.variables import variable_notices
from workflows.compiler.rule_context import RuleContext
from workflows.validation.problems import Notice
from workflows.validation.shapes import named, shorten

_BASH = re.compile(
    r"\bPIPESTATUS\b|\bBASH_[A-Z]++|-\w{0,9}o pipefail\b|(?<!\S)(?:\[\[(?= )|<<<(?!<)|<\(|&>)"
    r"|(?<=\(\()10#|(?:^|(?<=[;&|] ))(?:source|declare|mapfile|shopt)(?= [^=\s])",
    re.MULTILINE,
)
_STATUS_FILE = re.compile(r"(?<![\w.-])status\.json\b")
_OTHER_STATUS_FILE = re.compile(
    r"(?<![\w.-])(?:status|outcome)\.json\b|\b[A-Z_]{0,60}(?:STAGE_DIR|(?:STATUS|OUTCOME)_(?:PATH|FILE))\b"
)
_CALLS_BASH = re.compile(r"\bbash (?:-|<<)")
_TEST_AS_LABEL = re.compile(r"[\w.]++ ?[=!]= ?\S++|outcome ?= ?\w++")
# Other runners set these keys, so an edge that tests one would wait for it in vain.
_FOREIGN_KEY = re.compile(
    r"(?:tool|command|internal|parallel|stack|response|codergen|graph)\..+"
    r"|failure_(?:class|signature)|last_(?:stage|response)|current_node"
)
_HUMAN_KEY = re.compile(r"human\.gate\.(?:selected|label|text|.+\.(?:label|answer))")
_OUTPUT_KEYS = {"tool_stdout", "tool.output", "tool.last_line", "command.output"}
_OUR_KEYS = {*_OUTPUT_KEYS, "tool.items", "internal.node_visit_count"}
# Other runners give these outcomes, or act on them, by themselves.
_THEIR_OUTCOMES = {
    "error": "After an error the outcome is 'failed'.",
    "timeout": "After a timeout the outcome is 'failed'.",
    "exhausted": "A spent visit limit fails the run.",
    "skipped": "Kandev skips no step by itself.",
    "retry": "Kandev then takes that edge at once, where other runners may repeat the node.",
}


def dialect_notices(review: RuleContext) -> Iterator[Notice]:
    yield from variable_notices(review)
    yield from _key_notices(review)
    yield from _outcome_notices(review)
    yield from _unanswered_notices(review)
    yield from _untested_notices(review)
    yield from _retry_notices(review)
    yield from _command_notices(review)
    yield from _label_notices(review)
    yield from _status_notices(review)
    yield from _timeout_notices(review)
    ends = last_steps(review.topology).intersection(review.topology.reachable)
    for place, node in review.nodes:
        if node.id in ends:
            message = f"{place.opening} has no edge, so it is a last step: the run fails after it."
            yield place.notice("last_step", message)
    for place, policy in (
        (review.top, (review.graph.model_extra or {}).get("on_failure")),
        *((place, node.on_failure) for place, node in review.nodes if node.role != "fork"),
    ):
        if policy == "succeed":
            message = (
                f"The on_failure of {place.title} is read as 'continue': after a failure it takes "
                "an edge with no condition, and its outcome stays failed, for a later condition, "
                "goal gate or join too."
            )
            yield place.notice("ignored_attribute", message, "on_failure")


def _command_notices(review: RuleContext) -> Iterator[Notice]:
    for place, node in review.nodes:
        script = "" if node.is_python or node.role != "command" else node.script or ""
        if node.declared_kind == "command" and node.role == "agent":
            message = f"{place.opening} has a prompt and no script, so it runs as an agent."
            yield place.notice("unknown_kind", message, "prompt")
        elif review.dialect and node.declared_kind == "condition" and node.prompt:
            message = (
                f"{place.opening} has a prompt, so it runs as an agent, even after a failure, and "
                "its verdict replaces the outcome. In Attractor and Fabro a diamond only routes."
            )
            yield place.notice("unknown_kind", message, "prompt")
        elif re.fullmatch(r"@\S++", script):
            message = f"The script of {place.title} is run as written: no @ file is read for it."
            yield place.notice("template_in_script", message, "script")
        elif words := named(_BASH.findall(_CALLS_BASH.split(script, 1)[0])):
            message = (
                f"The script of {place.title} has {words}, which may need Bash, and it runs under "
                "sh. Put it in a file that bash runs, or in bash -c '…'."
            )
            yield place.notice("needs_bash", message, "script")


def _status_notices(review: RuleContext) -> Iterator[Notice]:
    """Attractor and Fabro also take a node's outcome from a file."""
    asking = [
        (place, node, found)
        for place, node in review.nodes
        if (
            found := _OTHER_STATUS_FILE.findall(node.script or node.prompt or "")
            if review.dialect
            else _STATUS_FILE.findall(node.prompt or "")
        )
    ]
    if asking:
        place, first, _ = asking[0]
        message = (
            f"The graph names {named(name for *_, found in asking for name in found)}, at "
            f"{named(node.id for _, node, _ in asking)}. Kandev does not read that file: an "
            "outcome, a label and context_updates come only from a verdict at the end of the text."
        )
        yield place.notice("status_file", message, "script" if first.script else "prompt")


def _timeout_notices(review: RuleContext) -> Iterator[Notice]:
    """Some runners count a bare number in milliseconds. Whole hours are surely seconds."""
    for place, node in review.nodes if review.dialect else ():
        written = str(node.timeout)
        if re.fullmatch(r"[1-9]\d{0,8}000", written) and int(written) % 3600:
            message = (
                f"The timeout of {place.title} is {written} seconds. "
                f"For milliseconds, write {written}ms."
            )
            yield place.notice("doubtful_duration", message, "timeout")


def _label_notices(review: RuleContext) -> Iterator[Notice]:
    """Some runners take an edge's label for its condition."""
    for place, edge in review.edges:
        if not edge.is_conditional and _TEST_AS_LABEL.fullmatch(edge.label or ""):
            is_choice = review.topology.roles.get(edge.source) == "human"
            advice = "It only names a choice" if is_choice else "Write it as its condition"
            message = f"The label of {place.title} is not tested. {advice}."
            yield place.notice("doubtful_condition", message, "label")


def _retry_notices(review: RuleContext) -> Iterator[Notice]:
    """Attractor and Fabro use a node's fallback after any failure, and before the graph's."""
    for place, node in review.nodes:
        if not node.fallback_retry_target or (node.retry_target and not review.dialect):
            continue
        target = review.topology.gate_target(node)
        if node.retry_target and target != node.fallback_retry_target:
            reason = "its retry_target comes first, even with no visits left"
        elif not node.is_goal_gate:
            reason = "only a goal gate uses it; a failure goes to retry_target"
        elif target and target != node.fallback_retry_target:
            reason = f"the graph's retry_target, '{shorten(target)}', comes first"
        else:
            continue
        message = f"The fallback_retry_target of {place.title} is ignored: {reason}."
        yield place.notice("ignored_attribute", message, "fallback_retry_target")


def _key_notices(review: RuleContext) -> Iterator[Notice]:
    seen = set(_OUR_KEYS)
    for place, edge in review.edges:
        for test in review.topology.comparisons_of(edge):
            # In another runner's file, a dotted key is most often one that the runner sets.
            is_dotted = review.dialect and "." in test.key and not _HUMAN_KEY.fullmatch(test.key)
            if test.key not in seen and (is_dotted or _FOREIGN_KEY.fullmatch(test.key)):
                seen.add(test.key)
                message = (
                    f"The condition on {place.title} tests '{shorten(test.key)}', which Kandev "
                    "does not set. It is empty, unless an input or a verdict gives it."
                )
                if test.op in ("<", "<=", ">", ">="):
                    message += " While it is empty, the comparison is false."
                if test.key in review.asked_keys:
                    message += " An agent is asked for it, and may guess."
                yield place.notice("doubtful_condition", message, "condition")
            elif test.key in _OUTPUT_KEYS and review.topology.roles.get(edge.source) == "agent":
                message = (
                    f"A condition after node '{shorten(edge.source)}' tests '{test.key}', which is "
                    "the latest command's output, and never an agent's reply."
                )
                yield place.notice("doubtful_condition", message, "condition")


def _outcome_notices(review: RuleContext) -> Iterator[Notice]:
    untold = dict(_THEIR_OUTCOMES)
    for place, edge in review.edges if review.dialect else ():
        for test in review.topology.comparisons_of(edge):
            if test.key == "outcome" and (instead := untold.pop(test.value, "")):
                message = (
                    f"Only a verdict gives the outcome '{test.value}', which is first tested on "
                    f"{place.title}. {instead}"
                )
                yield place.notice("doubtful_condition", message, "condition")


def _unanswered_notices(review: RuleContext) -> Iterator[Notice]:
    """In Fabro, a failure edge beside a human node's choices is for a question left unanswered."""
    topology = review.topology
    for node_id, edges in topology.edges_from.items():
        if topology.roles[node_id] != "human" or all(edge.is_conditional for edge in edges):
            continue
        for edge in edges:
            if means_failure(topology.condition_of(edge)):
                place = review.place_of(edge)
                message = f"{place.opening} is offered as a choice, since a question never fails."
                yield place.notice("doubtful_condition", message, "condition")


def _untested_notices(review: RuleContext) -> Iterator[Notice]:
    """Attractor and Fabro test a human node's conditions before they look at the answer."""
    topology = review.topology
    for node_id, edges in topology.edges_from.items():
        if topology.roles[node_id] != "human" or len(edges) < 2:
            continue
        has_plain = not all(edge.is_conditional for edge in edges)
        for edge in edges:
            condition = topology.condition_of(edge)
            if not condition or (has_plain and means_failure(condition)):  # which has its own
                continue
            keys = {test.key for test in comparisons(condition)}
            if choice_of(edge, topology) and keys.difference(ANSWER_KEYS):
                place = review.place_of(edge)
                message = (
                    f"The condition on {place.title} is not tested: the edge is offered as a "
                    "choice, as any like it is, and the person's answer decides."
                )
                yield place.notice("doubtful_condition", message, "condition")
                break
