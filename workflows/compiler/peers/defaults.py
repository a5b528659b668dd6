"""Notices for what another runner's file leaves to defaults, which here are Kandev's."""

from collections.abc import Iterator

from workflows.compiler.conditions import means_failure
from workflows.compiler.peers.variables import GOAL, MAX_NAMED
from workflows.compiler.rule_context import RuleContext, one_notice
from workflows.compiler.templates import placeholders
from workflows.validation.problems import Notice
from workflows.validation.shapes import named


def default_notices(review: RuleContext) -> Iterator[Notice]:
    if not review.is_sketch:
        yield from _tool_notices(review)
        if defaults := " ".join(_defaults(review)):
            message = f"Kandev's own defaults hold, and another runner's may differ. {defaults}"
            yield review.top.notice("own_defaults", message)
    yield from _retry_notices(review)
    yield from _input_notices(review)


def _tool_notices(review: RuleContext) -> Iterator[Notice]:
    agents = [each for each in review.nodes if each[1].role == "agent" and not each[1].no_tools]
    message = (
        "Other runners give an agent files, a shell and tools of their own. Give each step that "
        "needs them to a coding agent, which keeps its own model: any other teammate has at most "
        "Kandev's reading tools. Unless a verdict is asked for, a reply with none is a success."
    )
    yield from one_notice("missing_tool", message, agents)


def _defaults(review: RuleContext) -> Iterator[str]:
    steps = [node for _, node in review.nodes if node.role in ("agent", "command")]
    roles = {node.role for node in steps}
    if not all(node.timeout for node in steps):
        yield (
            "A model's turn or a command with no timeout errs at Kandev's deadline, by default 10 "
            "minutes; a coding agent errs after a long silence."
        )
    if review.graph.default_max_retries is None and any(n.max_retries is None for n in steps):
        yield "A step with no max_retries or retry_policy gets one attempt."
    if any(means_failure(review.topology.condition_of(edge)) for _, edge in review.edges):
        yield "To a condition, a step that erred has failed."
    if "command" in roles:
        yield (
            "Commands run on this machine, in an empty folder unless the run has a repository, "
            "with the latest text as standard input, and few of the environment's variables."
        )
    if "agent" in roles and len(steps) > 1:
        yield "An agent is shown only the latest dozen steps' text, and long text is cut."


def _retry_notices(review: RuleContext) -> Iterator[Notice]:
    repeated = [
        (place, node)
        for place, node in review.nodes
        if review.graph.retries(node) and not node.lacks_work
    ]
    message = (
        "Kandev retries {}, with pauses of its own, only after an error such as a timeout, and not "
        "after an exit status or a verdict of failure. Some runners retry those too, or limit a "
        "loop by max_retries: here that takes an edge and max_visits."
    )
    yield from one_notice(f"differs_from_{review.dialect}", message, repeated)


def _input_notices(review: RuleContext) -> Iterator[Notice]:
    texts = [review.graph.goal, *(node.prompt for _, node in review.nodes if not node.script)]
    needed = [name for name in placeholders(texts) if name != "goal" and "|" not in name]
    if needed:
        message = (
            f"The file gives no default for {named(needed, MAX_NAMED)}. A run without such an "
            "input starts all the same, and sends the template as written, with a warning."
        )
        yield review.top.notice(f"differs_from_{review.dialect}", message)
    if not review.graph.goal:
        message = "The file has no goal, so $goal is empty at {} unless a run has the input goal."
        users = [
            each for each in review.nodes if GOAL.search(each[1].script or each[1].prompt or "")
        ]
        yield from one_notice("template_not_filled", message, users)
