"""Notices for what a prompt or a script expects of another runner, and Kandev does not give."""

import re
from collections.abc import Callable, Iterator

from workflows.compiler.choices import free_text_edges
from workflows.compiler.rule_context import RuleContext, one_notice
from workflows.definitions.graph import Node
from workflows.validation.problems import Notice

_FAILURE_MARKER = re.compile(
    r"<abort>|\b[Aa]bort`? (?:with|tool)\b|\b(?:STATUS|OUTCOME|VERDICT): ?(?i:fail|pass)"
    r"""|\b(?:report_outcome|attractor_result)\b|"status" ?: ?"(?:success|fail)"""
)
_RUNNERS_FILE = re.compile(
    r"\.(?:kilroy|tracker|attractor|harmonik)/(?:INPUT|CONTEXT|FEEDBACK|runs|logs|package|review)"
    r"|\battractor-runs\b"
    r"|\b(?:runs?|logs?)/\S{0,200}response\.md|\b(?:parallel_results\.json|checkpoint\.json)\b"
)
_RUNNERS_KEY = re.compile(
    r"(?<![$\w])(?:stack\.child|parallel\.(?:results|fan_in)|last_response)"
    r"|\brun\.working_dir\b|\bcontext key\W{1,3}(?:run|graph|internal|tool|response)\.\w"
)
_READS_COMMITS = re.compile(
    r"\bgit [^\n;|&]{0,200}\b(?:HEAD|push|commit|log|show-current)\b|\bgh pr\b|\bauto-commit"
)
_NEEDS_FILLING = re.compile(r"\$\$[({A-Za-z]|(?<!-c)[\s=]'[^'\"\n]{0,200}\$\{?goal\b")
_DETACHES = re.compile(r"\b(?:setsid|nohup|disown)\b|(?<![&|>])&[ \t]*+(?:$|\))", re.MULTILINE)
_CODE = re.compile(r"^[ \t]*+[^#\s]", re.MULTILINE)
_WAITS = re.compile(r"\b(?:wait|kill)\b")
_READS_ANSWER = re.compile(r"\bhuman[._](?:feedback|response|input|gate\.text)")
_ASKS_FOR_TEXT = re.compile(
    r"\b(?:describe|enter|type|paste|provide|specify|explain|reply|notes?|feedback|what|which"
    r"|free-?form|response)\b",
    re.IGNORECASE,
)


def _text(node: Node) -> str:
    return node.script or node.prompt or node.title


def _detaches(node: Node) -> bool:
    script = "" if node.is_python else node.script or ""
    return bool(_DETACHES.search(script)) and not _WAITS.search(script)


# Each is the notice's code, which nodes it is about, and its message.
_EXPECTATIONS: tuple[tuple[str, Callable[[Node], object], str], ...] = (
    (
        "status_marker",
        lambda node: _FAILURE_MARKER.search(node.prompt or ""),
        "The prompt of {} asks for another runner's sign of its outcome, such as <abort>, a status "
        "or a call of report_outcome. Kandev takes no outcome from that, and may pass over keys "
        'beside it: an agent says that it failed by ending with {{"outcome": "failed"}}.',
    ),
    (
        "runners_key",
        lambda node: _RUNNERS_KEY.search(node.prompt or ""),
        "The prompt of {} names a context key that another runner fills by itself. Kandev does not "
        "set it: an agent is shown earlier steps' text, and what their verdicts set.",
    ),
    (
        "status_file",
        lambda node: _RUNNERS_FILE.search(_text(node)),
        "At {}, a file is named that another runner may write or read, such as a step's "
        "response.md or a package's script. Kandev writes none, and reads none: a run's inputs and "
        "earlier text come in the prompt, or to a script as variables.",
    ),
    (
        "no_commits",
        lambda node: _READS_COMMITS.search(_text(node)),
        "At {}, git and gh work on the branch that is checked out. Unlike some runners, Kandev "
        "makes no branch for the run, and no commit after a step.",
    ),
    (
        "template_in_script",
        lambda node: _NEEDS_FILLING.search(node.script or ""),
        "The script of {} has $$, or $goal in single quotes. Kandev changes nothing in a script's "
        "text, so the shell alone reads them. If $$ stands for $, write $; if the goal is meant, "
        "use double quotes.",
    ),
    (
        "empty_script",
        lambda node: node.script and not _CODE.search(node.script),
        "The script of {} is only a comment, so it does nothing, and succeeds. In DOT a new line "
        "is written with one backslash, as \\n.",
    ),
    (
        "background_process",
        _detaches,
        "The script of {} starts a process in the background. Kandev ends it with the script, so "
        "no later step can use it.",
    ),
    (
        "unknown_kind",
        lambda node: node.role == "agent" and "human" in " ".join(node.classes or ()).lower(),
        "The class of {} speaks of a human, but an agent does the step, and nobody is asked. To "
        "ask, give it shape=hexagon.",
    ),
)


def expectation_notices(review: RuleContext) -> Iterator[Notice]:
    for code, concerns, message in _EXPECTATIONS:
        yield from one_notice(code, message, [each for each in review.nodes if concerns(each[1])])
    yield from _typed_answer_notices(review)


def _typed_answer_notices(review: RuleContext) -> Iterator[Notice]:
    is_read = any(_READS_ANSWER.search(node.prompt or "") for _, node in review.nodes)
    asking = [
        (place, node)
        for place, node in review.nodes
        if node.role == "human"
        and not free_text_edges(node, edges := review.topology.edges_from[node.id])
        and (
            is_read
            or _ASKS_FOR_TEXT.search(node.prompt or node.question or "")
            or (len(edges) == 1 and _ASKS_FOR_TEXT.search(node.title))
        )
    ]
    message = (
        "At {}, a person can only pick an edge. If it should take a typed answer, set "
        "freeform=true on one; conditions then find the answer in human.gate.text."
    )
    yield from one_notice("no_free_text", message, asking)
