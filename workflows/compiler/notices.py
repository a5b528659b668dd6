from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from kandev.utils.text import listed
from workflows.compiler.dialect_notices import dialect_notices
from workflows.compiler.graphviz_attributes import DRAWING_ATTRIBUTES
from workflows.compiler.peers.notices import peer_notices
from workflows.compiler.routing_notices import routing_notices
from workflows.compiler.rule_context import MAX_NAMED, Place, RuleContext
from workflows.compiler.stylesheet import PROPERTIES
from workflows.compiler.tool_rules import tool_notices
from workflows.definitions.children import Child, child_of, nested_nodes
from workflows.definitions.graph import (
    FAILURE_POLICIES,
    KIND_ALIASES,
    OWN_TYPE,
    QUESTION_KEYS,
    SHAPE_KINDS,
    Graph,
    Kind,
    Node,
    is_word,
    read_switch,
)
from workflows.definitions.node_kinds import NODE_KINDS
from workflows.definitions.tool_call import ToolCall
from workflows.validation.problems import Notice
from workflows.validation.shapes import named, shorten

MAX_NOTICES = 1_000
UNCHECKED_CHILD = "unchecked_child"

# Other formats' names for our attributes, which a spelling suggestion would miss.
_OUR_WORDS = {
    **dict.fromkeys(("type", "node_type"), "kind"),
    **dict.fromkeys(("tool_command", "command", "cmd", "run"), "script"),
    **dict.fromkeys(("if", "when"), "condition"),
    "cron": "schedule",
    "teammate": "agent",
    "retries": "max_retries",
}
# What happens instead, for other tools' attributes that change what a run does.
_INSTEAD = {
    "for_each": "Each branch runs once, and not once for each item: its prompt must cover the "
    "whole list, which an agent is shown if a step set it.",
    "stdin_source": "A command's standard input is the latest text of an agent or a command, and "
    "never a person's answer.",
    "stall_timeout": "A step with no timeout ends at Kandev's deadline, by default 10 minutes.",
    "auto_status": "A node that fails stays failed.",
    "allow_partial": "A node that runs out of retries fails.",
    "loop_restart": "The edge is followed in the same run, with its context and visit counts, "
    "whatever kind of failure led there.",
    "selection": "Of the edges that fit, the heaviest is always taken.",
    "error_policy": "In a fork, the other branches go on after a failure, and one that fails with "
    "no edge to take fails the fork.",
    "parse_json": "A script sets context keys only by a verdict with context_updates, so a "
    "condition on its other keys finds them empty.",
    "continue_on_fail": 'For that, write on_failure="continue".',
    "child_graph": "That file is not run. A child needs shape=house, and its path as workflow.",
    "prompt_file": 'To use that file, write prompt="@path".',
    "terminal_status": "A run that reaches an output succeeds. To fail there, end in a command "
    "such as 'exit 1', with no edge.",
    "instruction": "The agent is sent its prompt, or else its label. Did you mean 'prompt'?",
    "tool_env": "No value, such as a person's answer, reaches the script by it.",
    "requires_approval": "Nobody is asked. To ask, put a human node before it.",
}
_USED_BY: dict[str, list[Kind]] = {
    attribute: [name for name, other in NODE_KINDS.items() if attribute in other.attributes]
    for kind in NODE_KINDS.values()
    for attribute in kind.attributes
}


def notices(review: RuleContext) -> list[Notice]:
    found = list(islice(_all_notices(review), MAX_NOTICES + 1))
    if len(found) > MAX_NOTICES:
        message = f"Only the first {MAX_NOTICES:,} notices are listed."
        found[-1] = review.top.notice("more_notices", message)
    return _grouped(found) if review.dialect else found


def _grouped(found: list[Notice]) -> list[Notice]:
    """Says once what holds for several nodes, since another tool's file may repeat it often."""
    alike: dict[str, list[Notice]] = defaultdict(list)
    for notice in found:
        alike[notice.message.replace(f"ode '{shorten(notice.node_id or '')}'", "", 1)].append(
            notice
        )
    grouped = []
    for first, *others in alike.values():
        names = named(each.node_id or "" for each in others if each.node_id != first.node_id)
        also = f" The same holds for {names}." if names else ""
        grouped.append(replace(first, message=first.message + also))
    return grouped


def _all_notices(review: RuleContext) -> Iterator[Notice]:
    yield from routing_notices(review)
    yield from _unchecked_children(review)
    yield from tool_notices(review)
    yield from dialect_notices(review)
    yield from peer_notices(review)
    yield from _child_notices(review)
    for place, node in review.nodes:
        if node.role is None:
            continue
        if node.declared_kind is None:
            hint = review.suggest(
                "kind", node.kind or "", [*KIND_ALIASES, *SHAPE_KINDS], close=0.75
            )
            message = (
                f"{place.opening} is of the unknown kind '{shorten(node.kind or '')}'. "
                f"It has a prompt, so it runs as an agent.{hint}"
            )
            yield place.notice("unknown_kind", message, "kind")
        own_type = (node.model_extra or {}).get(OWN_TYPE)
        if node.lacks_work:
            message = f"{place.opening} {_lack(str(own_type))}"
            yield place.notice("cannot_run", message, "kind")
        elif own_type:
            message = (
                f"{place.opening} is of the unknown type '{shorten(str(own_type))}', so it runs as "
                f"a plain {node.role} node. Whatever that type adds is not done."
            )
            yield place.notice("unknown_kind", message, OWN_TYPE)
        for key, reason in _ignored(node):
            message = f"The {key} of {place.title} is ignored: {reason}."
            yield place.notice("ignored_attribute", message, key)
    for place, edge in review.edges:
        if edge.freeform and review.topology.roles.get(edge.source, "human") != "human":
            message = f"On {place.title}, freeform is ignored: only a human node takes free text."
            yield place.notice("ignored_attribute", message, "freeform")
    yield from _stylesheet_notices(review)
    yield from _unknown_attributes(review)


def _lack(own_type: str) -> str:
    if own_type == "tool":
        return "is a tool with no command, so no run will start. Give it a script."
    is_child = own_type == "stack.manager_loop" or own_type.startswith("child ")
    return (
        f"is another runner's '{shorten(own_type)}', which Kandev cannot run, so no run will "
        f"start. Give it a script, or {'a child to run' if is_child else 'a prompt'}."
    )


def _unchecked_children(review: RuleContext) -> Iterator[Notice]:
    """With no installation to ask, a child that is named by id is neither known nor a fault."""
    if review.topology.is_whole or (review.directory and review.directory.find_workflow):
        return
    for node_id, node in nested_nodes(review.graph):
        if (child := child_of(node)) and not child.pin and not child.is_path:
            place = next((p for p, own in review.nodes if own is node), review.top)
            message = (
                f"Node '{shorten(node_id)}' runs the stored workflow '{shorten(child.workflow)}', "
                "which cannot be seen from here, so the ceiling is unknown. Put its file beside "
                "this one, or name it by its path."
            )
            yield place.notice(UNCHECKED_CHILD, message, "workflow")


def _child_notices(review: RuleContext) -> Iterator[Notice]:
    """Yields the notices of the children that came from files, each once, at its first use."""
    uses: dict[tuple[str, str], list[tuple[Place, str]]] = defaultdict(list)
    for place, path, found in review.child_notices:
        for notice in found:
            if notice.code != UNCHECKED_CHILD:  # which the parent gives itself
                uses[notice.code, notice.message].append((place, path))
    for (code, message), users in uses.items():
        paths = list(dict.fromkeys(path for _, path in users))
        children = f"{'children' if paths[1:] else 'child'} {named(paths, MAX_NAMED)}"
        yield users[0][0].notice(code, f"In the {children}: {message}", "workflow")
    if review.child_notices and review.stylesheet.rules:
        message = "The stylesheet does not reach the steps of a child, which needs its own."
        yield review.top.notice("ignored_attribute", message, "model_stylesheet")


def _unknown_attributes(review: RuleContext) -> Iterator[Notice]:
    """Yields one notice for each unknown name, at its first use."""
    uses: dict[tuple[str, ...], list[Place]] = defaultdict(list)
    for place, subject in ((review.top, review.graph), *review.nodes, *review.edges):
        for key, value in (subject.model_extra or {}).items():
            if key not in DRAWING_ATTRIBUTES and not _is_read(subject, key, value):
                uses[key,].append(place)
    for place, node in review.nodes:
        for key in (node.destination and node.destination.model_extra) or ():
            uses["destination", key].append(place)
    for keys, (first, *others) in uses.items():
        name, count = ".".join(keys), f" ({len(others) + 1} places)" if others else ""
        message = (
            f"The attribute '{shorten(name)}' of {first.title} is kept, and has no effect{count}."
        )
        yield first.notice("unknown_attribute", message + _hint(review, first, name), *keys)


def _is_read(subject: object, key: str, value: object) -> bool:
    """Whether an attribute that `Node` does not list has an effect, or asks for none."""
    if key in _INSTEAD and read_switch(value) is False:
        return True
    if not isinstance(subject, Node):
        return isinstance(subject, Graph) and key == "on_failure" and value in FAILURE_POLICIES
    if key == OWN_TYPE:  # which has a notice of its own
        return True
    if subject.role == "tool_call":
        return key in ToolCall.model_fields
    if subject.role == "workflow":
        return key in Child.model_fields
    if key == "concurrent_id":  # which makes a fork and a join of Kilroy's shapes
        return subject.role in ("fork", "join")
    if key == "question":
        return bool(subject.question)
    if key == "output_schema":  # Fabro's way to ask for a verdict, which Kandev always reads
        return value == "routing" and subject.role in ("agent", "command")
    if key == "language":
        return subject.is_python or (subject.role == "command" and is_word(value, "shell"))
    if key == "question_type" and value == "multiple_choice":
        return subject.role == "human"
    return key in QUESTION_KEYS and value == "freeform" and subject.asks_for_text


def _hint(review: RuleContext, place: Place, name: str) -> str:
    fields = type(place.subject).model_fields
    known = [field.alias or key for key, field in fields.items()]
    if place is review.top and name in ("schedule", "timezone", "missed"):
        return " Move it to the trigger."
    if isinstance(place.subject, Node) and place.subject.role == "tool_call":
        known += ToolCall.model_fields
    elif isinstance(place.subject, Node) and place.subject.role == "workflow":
        if name.startswith("context."):
            return f" For an input of the child, write inputs.{shorten(name.partition('.')[2])}."
        known += Child.model_fields
    elif isinstance(place.subject, Node) and name == "workflow":
        return " Only a node of the kind workflow uses it."
    elif isinstance(place.subject, Node) and name in ToolCall.model_fields:
        return " Only a node of the kind tool_call uses it."
    return _advice(review, place, name, known)


def _advice(review: RuleContext, place: Place, name: str, known: list[str]) -> str:
    written = (place.subject.model_extra or {}).get(name)
    if name in _INSTEAD:
        return f" {_INSTEAD[name]}"
    if name == "config" and isinstance(written, dict) and written:
        return f" It holds {named(written)}."
    if isinstance(written, str) and written.endswith((".dot", ".fabro")):
        return " That file is not run: a child needs type=workflow, and its path as workflow."
    if name in ("command", "cmd") and getattr(place.subject, "role", None) == "agent":
        return " An agent does the step. Did you mean 'script'?"
    if _OUR_WORDS.get(name) in known:
        return f" Did you mean '{_OUR_WORDS[name]}'?"
    if name in QUESTION_KEYS or "." in name:
        return ""
    return review.suggest("attribute", name, known, close=0.8)


def _stylesheet_notices(review: RuleContext) -> Iterator[Notice]:
    sheet, nodes = review.stylesheet, review.topology.nodes
    for name in sorted(sheet.unknown_properties):
        hint = review.suggest("property", name, PROPERTIES)
        message = f"The stylesheet's property '{shorten(name)}' has no effect.{hint}"
        yield review.top.notice("unknown_attribute", message, "model_stylesheet")
    if not sheet.rules:
        return
    known = {"*", *SHAPE_KINDS, *(f"#{node_id}" for node_id in nodes)}
    for node in nodes.values():
        known.update([node.shape or "*"], (f".{name}" for name in node.classes or ()))
    suggestions = sorted(known)
    for selector in sheet.rules:
        if selector not in known:
            hint = review.suggest("selector", selector, suggestions)
            message = f"The stylesheet's selector '{shorten(selector)}' matches no node.{hint}"
            yield review.top.notice("unused_selector", message, "model_stylesheet")


def _ignored(node: Node) -> Iterator[tuple[str, str]]:
    for key in sorted(node.model_fields_set & _USED_BY.keys()):
        if getattr(node, key) and node.role not in _USED_BY[key]:
            yield key, f"only {listed(_USED_BY[key])} nodes use it"
        elif reason := _meaningless(node, key):
            yield key, reason
    if node.field and node.declared_kind != "condition":
        yield "field", "only condition nodes use it"
    if node.role == "workflow":
        for key in sorted(node.model_fields_set & {"max_retries", "timeout", *PROPERTIES}):
            yield key, "the child's steps have their own"
    if node.goal_condition and not node.is_goal_gate:
        yield "goal_condition", "only an output, or a node that can fail, is a goal gate"
    if reason := _unused_policy(node):
        yield "on_failure", reason
    if node.role == "human" and node.needs_person:
        if node.default_choice:
            yield "default_choice", "there is no timeout after which to take it"
        elif node.timeout is not None:
            yield "timeout", "there is no default choice to take, so it waits for a person"


def _unused_policy(node: Node) -> str | None:
    if node.on_failure not in (None, *FAILURE_POLICIES):
        return "beside Fabro's 'route', 'succeed' and 'exit', the only value is 'continue'"
    if node.role == "fork" and node.on_failure not in (None, "exit"):
        return "a failure comes at a branch's node or the join, which need their own"
    return None


def _meaningless(node: Node, key: str) -> str | None:
    """Says why a value has no effect, for the attributes that may hold anything."""
    value = getattr(node, key)
    match key:
        case _ if value is None or value == []:
            return None
        case "tools" if node.no_tools:
            return "no_tools makes its turn one model call"
        case "tools" if not node.has_tools:
            return "it names no tool as <connection>.<tool>, such as board.cards"
        case "max_calls" if not node.has_tools:
            return "only an agent with tools makes several calls"
        case "missed" if not is_word(value, "run", "skip"):
            return "it must be 'run' or 'skip'"
        case "condition" if not isinstance(value, str):
            return "it must be text, such as 'event=issues'"
        case "filter" if not isinstance(value, bool):
            return "it must be true or false"
        case "sandbox" | "network" if read_switch(value) is None:
            return "it must be true or false"
        case "on_error" if not is_word(value, "stop", "continue"):
            return "the only values with an effect are 'stop' and 'continue'"
    return None
