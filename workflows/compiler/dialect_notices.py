"""Notices for what other tools' files rely on, and Kandev does otherwise or not at all."""

import re
from collections.abc import Iterable, Iterator

from workflows.compiler.choices import ANSWER_KEYS, choice_of
from workflows.compiler.conditions import comparisons, means_failure
from workflows.compiler.last_steps import last_steps
from workflows.compiler.rule_context import RuleContext
from workflows.compiler.stylesheet import PROPERTIES
from workflows.compiler.templates import PLACEHOLDER, has_placeholder
from workflows.definitions.graph import Node
from workflows.validation.problems import Notice
from workflows.validation.shapes import named, shorten

_JINJA = re.compile(r"(?<!\$)\{\{-?\s*+\.?[A-Za-z_][^{}\n]{0,200}\}\}|\{%[^{}\n]{1,200}%\}")
_JINJA_IN_SCRIPT = re.compile(
    r"(?<!\$)\{\{-?\s*+(?:goal|inputs|vars|env|context)\b[^{}\n]{0,200}\}\}"
)
_VARIABLE = re.compile(r"(?<![\w\\$])\$(?:\{([A-Za-z_][\w.]*+)\}|([A-Za-z_]\w++(?:\.\w++)*+))")
# A name in capitals is taken for the environment's, except for these, which runners fill in.
_RUNNERS_CAPITALS = {"ARGUMENTS"}
_BASH = re.compile(
    r"\bPIPESTATUS\b|\bBASH_[A-Z]++|-\w{0,9}o pipefail\b|(?<!\S)(?:\[\[(?= )|<<<(?!<)|<\(|&>)"
    r"|(?:^|(?<=[;&|] ))(?:source|declare|mapfile|shopt)(?= [^=\s])",
    re.MULTILINE,
)
_GOAL = re.compile(r"\$goal\b|\$\{goal\}|\{\{\s*+goal\s*+\}\}")
_STATUS_FILE = re.compile(r"(?<![\w.-])status\.json\b")
_CALLS_BASH = re.compile(r"\bbash (?:-|<<)")
_TEST_AS_LABEL = re.compile(r"[\w.]++ ?[=!]= ?\S++|outcome ?= ?\w++")
_WORD = re.compile(r"(?<![\w./-])\w++")
# Other runners set these keys, so an edge that tests one would wait for it in vain.
_FOREIGN_KEY = re.compile(
    r"(?:tool|command|internal|parallel|stack|response|codergen|graph)\..+"
    r"|failure_(?:class|signature)|last_(?:stage|response)|current_node"
)
_HUMAN_KEY = re.compile(r"human\.gate\.(?:selected|label|text|.+\.(?:label|answer))")
_OUR_KEYS = {
    "tool.output",
    "tool.items",
    "tool.last_line",
    "command.output",
    "internal.node_visit_count",
}


def dialect_notices(review: RuleContext) -> Iterator[Notice]:
    yield from _template_notices(review)
    yield from _key_notices(review)
    yield from _unanswered_notices(review)
    yield from _untested_notices(review)
    yield from _retry_notices(review)
    yield from _setting_notices(review)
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
        *((place, node.on_failure) for place, node in review.nodes),
    ):
        if policy == "succeed":
            message = (
                f"The on_failure of {place.title} is read as 'continue': after a failure it takes "
                "an edge with no condition, and its outcome stays failed."
            )
            yield place.notice("ignored_attribute", message, "on_failure")


def _template_notices(review: RuleContext) -> Iterator[Notice]:
    texts = [(review.top, "goal", review.graph.goal)]
    texts += [(place, "prompt", _asked(node)) for place, node in review.nodes]
    in_prompts = set(_RUNNERS_CAPITALS)
    for place, key, text in texts:
        rest = PLACEHOLDER.sub("", text or "")
        variables = [found for found in _variables(rest) if _name(found) != "goal"]
        in_prompts.update(map(_name, variables))
        if unfilled := _named([*_JINJA.finditer(rest), *variables]):
            message = (
                f"The {key} of {place.title} has {unfilled}, which Kandev sends as written. "
                "It fills in {{ goal }} and {{ inputs.name }}."
            )
            yield place.notice("template_not_filled", message, key)
    if found := _GOAL.search(review.graph.goal or ""):
        message = (
            f"The goal has {_named([found])}, which the file cannot fill in. "
            "Give each run the input goal, which replaces it."
        )
        yield review.top.notice("template_not_filled", message, "goal")
    if review.stylesheet.has_templates:
        message = "A run's inputs do not reach the stylesheet: each {{ … }} there is its default."
        yield review.top.notice("template_not_filled", message, "model_stylesheet")
    extra = review.graph.model_extra or {}
    declared = {*extra, *re.findall(r"(?:^|,)\s*(\w+)", str(extra.get("vars", "")))}
    for place, node in review.nodes:
        if not node.script or has_placeholder(node.script):  # which has a notice of its own
            continue
        # A prompt's variable is another runner's, unless the script sets it too.
        words = set(_WORD.findall(_VARIABLE.sub("", node.script)))
        variables = [
            each
            for each in _variables(node.script)
            if _is_foreign(each, declared)
            or (_name(each) in in_prompts and _name(each) not in words)
        ]
        if unfilled := _named([*_JINJA_IN_SCRIPT.finditer(node.script), *variables]):
            message = (
                f"The script of {place.title} has {unfilled}, which Kandev never fills in. "
                'Use "$goal", or "$INPUT_CITY" for the input city.'
            )
            yield place.notice("template_in_script", message, "script")


def _asked(node: Node) -> str | None:
    fallback = node.summary or node.name if node.role in ("agent", "human") else None
    return node.prompt or node.question or fallback


def _setting_notices(review: RuleContext) -> Iterator[Notice]:
    """Models and conditions are fixed when the graph is compiled, before there are inputs."""
    texts = [(place, key, getattr(node, key)) for place, node in review.nodes for key in PROPERTIES]
    texts += [(place, "condition", edge.condition) for place, edge in review.edges]
    texts.append((review.top, "model_stylesheet", review.graph.model_stylesheet))
    for place, key, text in texts:
        templates = () if key == "model_stylesheet" else _JINJA.finditer(text or "")
        if text and (unfilled := _named([*templates, *_VARIABLE.finditer(text)])):
            message = f"The {key} of {place.title} has {unfilled}, which is never filled in."
            yield place.notice("template_not_filled", message, key)


def _command_notices(review: RuleContext) -> Iterator[Notice]:
    for place, node in review.nodes:
        script = "" if node.is_python or node.role != "command" else node.script or ""
        if node.declared_kind == "command" and node.role == "agent":
            message = f"{place.opening} has a prompt and no script, so it runs as an agent."
            yield place.notice("unknown_kind", message, "prompt")
        elif review.dialect and node.declared_kind == "condition" and node.prompt:
            message = (
                f"{place.opening} has a prompt, so it runs as an agent. In Attractor and Fabro a "
                "diamond only routes."
            )
            yield place.notice("unknown_kind", message, "prompt")
        elif not _CALLS_BASH.search(script) and (words := _named(_BASH.finditer(script))):
            message = (
                f"The script of {place.title} has {words}, which may need Bash, and it runs under "
                "sh. Put it in a file that bash runs, or in bash -c '…'."
            )
            yield place.notice("needs_bash", message, "script")


def _status_notices(review: RuleContext) -> Iterator[Notice]:
    """Attractor and Fabro also take a node's outcome from a file."""
    asking = [each for each in review.nodes if _STATUS_FILE.search(each[1].prompt or "")]
    if asking:
        message = (
            f"A prompt names status.json, at {named(node.id for _, node in asking)}. Kandev does "
            "not read that file: an outcome comes only from a verdict at the end of the reply."
        )
        yield asking[0][0].notice("status_file", message, "prompt")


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
            message = f"The label of {place.title} is not tested. Write it as its condition."
            yield place.notice("doubtful_condition", message, "label")


def _retry_notices(review: RuleContext) -> Iterator[Notice]:
    """Attractor and Fabro use a node's fallback after any failure, and before the graph's."""
    for place, node in review.nodes:
        if not node.fallback_retry_target or node.retry_target:
            continue
        target = review.topology.gate_target(node)
        if not node.is_goal_gate:
            reason = "only a goal gate uses it; a failure goes to retry_target"
        elif target and target != node.fallback_retry_target:
            reason = f"the graph's retry_target, '{shorten(target)}', comes first"
        else:
            continue
        message = f"The fallback_retry_target of {place.title} is ignored: {reason}."
        yield place.notice("ignored_attribute", message, "fallback_retry_target")


def _variables(text: str) -> Iterator[re.Match[str]]:
    for found in _VARIABLE.finditer(text):
        head = _name(found).partition(".")[0]
        if not head.isupper() or _name(found) in _RUNNERS_CAPITALS:
            yield found


def _name(variable: re.Match[str]) -> str:
    return variable[1] or variable[2]


def _is_foreign(variable: re.Match[str], declared: set[str]) -> bool:
    """Whether it is another runner's variable, and not the shell's."""
    name = _name(variable)
    return name in declared or name.startswith(("context.", "ctx.")) or "." in (variable[1] or "")


def _named(found: Iterable[re.Match[str]]) -> str:
    return named(each[0] for each in found)


def _key_notices(review: RuleContext) -> Iterator[Notice]:
    seen = set(_OUR_KEYS)
    for place, edge in review.edges:
        condition = review.topology.condition_of(edge)
        for test in comparisons(condition) if condition else ():
            # In another runner's file, a dotted key is most often one that the runner sets.
            is_dotted = review.dialect and "." in test.key and not _HUMAN_KEY.fullmatch(test.key)
            if test.key not in seen and (is_dotted or _FOREIGN_KEY.fullmatch(test.key)):
                seen.add(test.key)
                message = (
                    f"The condition on {place.title} tests '{shorten(test.key)}', which Kandev "
                    "does not set. It is empty, unless an input or a verdict gives it."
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
                    "choice, and the person's answer decides."
                )
                yield place.notice("doubtful_condition", message, "condition")
                break
