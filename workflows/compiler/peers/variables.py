"""Notices for the variables and templates that Kandev does not fill in."""

import re
from collections.abc import Iterable, Iterator

from workflows.compiler.rule_context import Place, RuleContext
from workflows.compiler.stylesheet import PROPERTIES
from workflows.compiler.templates import (
    PLACEHOLDER,
    PLAIN_INPUT_NAME,
    SCRIPT_INPUTS,
    has_placeholder,
)
from workflows.definitions.graph import Node
from workflows.validation.problems import Notice
from workflows.validation.shapes import named

MAX_NAMED = 10

_JINJA = re.compile(r"(?<!\$)\{\{-?\s*+\.?[A-Za-z_][^{}\n]{0,200}\}\}|\{%[^{}\n]{1,200}%\}")
_JINJA_IN_SCRIPT = re.compile(
    r"(?<!\$)\{\{-?\s*+(?:goal|inputs|vars|env|context)\b[^{}\n]{0,200}\}\}"
)
_VARIABLE = re.compile(r"(?<![^\W_]|[\\$])\$(?:\{([A-Za-z_][\w.]*+)\}|([A-Za-z_]\w++(?:\.\w++)*+))")
# A name in capitals is taken for the environment's, except for these, which runners fill in.
_RUNNERS_CAPITALS = {"ARGUMENTS"}
GOAL = re.compile(r"\$goal\b|\$\{goal\}|\{\{\s*+goal\s*+\}\}")
_WORD = re.compile(r"(?<![\w./-])\w++")
# In another runner's file, any name in braces may be that runner's to fill in.
_IN_BRACES = re.compile(r"\$\{[A-Za-z_][^{}\n]{0,200}\}|(?<![{$^@])\{[A-Za-z_][\w.]++\}(?!\})")
_SLOT = re.compile(r"\b__[A-Z][A-Z_]{1,60}__\b")
_ASSIGNED = re.compile(r"(?<![\w$-])(\w++)=(?![^$;\n]{0,12}\$\{?\1\b)")
_READ = re.compile(r"(?<![\\$])\$\{?([A-Za-z_]\w*+)")
_READ_BY_A_PROGRAM = re.compile(
    r"(?:\benviron(?:\.get)?+[\[(]|\bgetenv\(|\bprocess\.env\.|\bprintenv )"
    r"['\"]?([A-Z_][A-Z0-9_]*+)"
)
# The shell's other ways to set a name, and jq's.
_BINDING = re.compile(
    r"(?:\b(?:for|read|local|mapfile) |--(?:arg|slurp|raw)\w* |\bas \$)([\w -]++)"
)
# What every command gets from Kandev, and what a shell or awk sets by itself.
_PROVIDED = re.compile(
    r"goal|inputs|inputs_file|previous_output|run_id|run_folder|INPUT_\w+"
    r"|PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_ALL|TZ|TMPDIR|TERM"
    r"|_|PWD|OLDPWD|IFS|PPID|E?UID|RANDOM|SECONDS|LINENO|REPLY|OPTARG|OPTIND|PIPESTATUS|BASH\w*|NF"
)


def variable_notices(review: RuleContext) -> Iterator[Notice]:
    yield from _template_notices(review)
    yield from _setting_notices(review)


def _template_notices(review: RuleContext) -> Iterator[Notice]:
    texts = [(review.top, "goal", review.graph.goal)]
    texts += [(place, "prompt", _asked(node)) for place, node in review.nodes]
    in_prompts = set(_RUNNERS_CAPITALS)
    for place, key, text in texts:
        rest = PLACEHOLDER.sub("", text or "")
        variables = [found for found in _variables(rest) if _name(found) != "goal"]
        in_prompts.update(map(_name, variables))
        others = _other_runners(rest) if review.dialect else ()
        if unfilled := _named([*_JINJA.finditer(rest), *variables, *others]):
            message = (
                f"The {key} of {place.title} has {unfilled}, which Kandev sends as written. "
                "It fills in {{ goal }} and {{ inputs.name }}."
            )
            yield place.notice("template_not_filled", message, key)
    if found := GOAL.search(review.graph.goal or ""):
        message = (
            f"The goal has {_named([found])}, which the file cannot fill in. "
            "Give each run the input goal, which replaces the whole goal."
        )
        yield review.top.notice("template_not_filled", message, "goal")
    if review.stylesheet.has_templates:
        message = "A run's inputs do not reach the stylesheet: each {{ … }} there is its default."
        yield review.top.notice("template_not_filled", message, "model_stylesheet")
    extra = review.graph.model_extra or {}
    declared = {*extra, *re.findall(r"(?:^|,)\s*(\w+)", str(extra.get("vars", "")))}
    for place, node in review.nodes:
        if not node.script:
            continue
        # A prompt's variable is another runner's, unless the script sets it too.
        words = set(_WORD.findall(_VARIABLE.sub("", node.script)))
        variables = [
            each
            for each in _variables(node.script)
            if _is_foreign(each, declared)
            or (_name(each) in in_prompts and _name(each) not in words)
        ]
        if review.dialect:  # an input may set a plain name, as the next notice says
            variables = [each for each in variables if not PLAIN_INPUT_NAME.fullmatch(_name(each))]
        patterns = (_JINJA, _SLOT) if review.dialect else (_JINJA_IN_SCRIPT,)
        templates = [found for pattern in patterns for found in pattern.finditer(node.script)]
        if has_placeholder(node.script):  # which has a notice of its own
            variables = []
        elif unfilled := _named([*templates, *variables]):
            message = (
                f"The script of {place.title} has {unfilled}, which Kandev never fills in. "
                + SCRIPT_INPUTS
            )
            yield place.notice("template_in_script", message, "script")
        if review.dialect:
            told = {_name(each).partition(".")[0] for each in variables}
            yield from _unset_notices(place, node.script, told)


def _unset_notices(place: Place, script: str, told: set[str]) -> Iterator[Notice]:
    own = _set_by(script)
    if unset := named(_unset(script, told | own), MAX_NAMED):
        message = (
            f"The script of {place.title} has {unset}, which Kandev does not set. A run's "
            "input sets a lowercase name as a shell variable, and KANDEV_COMMAND_ENV passes on "
            "others; quoting that stops the shell from expanding one leaves it as written."
        )
        yield place.notice("unset_variable", message, "script")
    if "run_id" in _READ.findall(script) and "run_id" not in own:
        message = (
            f"The script of {place.title} has $run_id, which Kandev does not fill in. As a "
            "shell variable it is the number of Kandev's run; an input of that name is "
            "INPUT_RUN_ID."
        )
        yield place.notice("unset_variable", message, "script")


def _other_runners(text: str) -> Iterator[re.Match[str]]:
    """Yields each name that another runner may fill in, except a shell's and the text's own."""
    assigned = set(_ASSIGNED.findall(text))
    for found in (*_VARIABLE.finditer(text), *_IN_BRACES.finditer(text), *_SLOT.finditer(text)):
        name = re.split(r"\W", found[0].lstrip("${"))[0]
        is_the_shells = name in assigned or (name.isupper() and _PROVIDED.fullmatch(name))
        if not (is_the_shells or GOAL.match(found[0])):
            yield found


def _unset(script: str, known: set[str]) -> Iterator[str]:
    """Yields the variables that a script only reads."""
    for name in (*_READ.findall(script), *_READ_BY_A_PROGRAM.findall(script)):
        if name not in known and not _PROVIDED.fullmatch(name):
            yield f"${name}"


def _set_by(script: str) -> set[str]:
    """Leaves out such as `run(folder="$folder")`, which only hands a variable on."""
    return {*_ASSIGNED.findall(script), *_WORD.findall(" ".join(_BINDING.findall(script)))}


def _asked(node: Node) -> str | None:
    if node.role not in ("agent", "human"):
        return None
    return node.prompt or node.question or node.summary or node.name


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
    return named((each[0] for each in found), MAX_NAMED)
