"""Notices for the models and providers that another runner resolves by itself."""

import re
from collections.abc import Iterator

from workflows.compiler.rule_context import RuleContext
from workflows.validation.problems import Notice
from workflows.validation.shapes import shorten

_BUILT_IN_PROVIDERS = ("openai", "anthropic")
_CODING_AGENTS = ("claude-code", "codex")
_SHORT_NAME = re.compile(
    r"(?:\w+:)?(?:claude-)?(?:opus|sonnet|haiku|codex|gpt\d*(?:-codex|-mini)?)"
)


def model_notices(review: RuleContext) -> Iterator[Notice]:
    for place, node in review.nodes:
        chosen = review.stylesheet.resolve(node) if node.role == "agent" else {}
        if doubt := _model_doubt(chosen.get("model", ""), chosen.get("provider", "")):
            message = f"{place.opening} has {doubt}."
            yield place.notice(f"differs_from_{review.dialect}", message, "model")


def _model_doubt(model: str, provider: str) -> str:
    if not model:
        return provider and "a provider, which is ignored, since it is given no model"
    if "*" in model:
        return f"the pattern '{shorten(model)}' for a model, which Kandev sends as written"
    if provider == "local":
        return "the provider 'local', which here is a model that Kandev loads itself, and no server"
    if provider in _CODING_AGENTS:
        return f"the provider '{provider}', which here is a coding agent: set agent to its teammate"
    if (provider or model.partition(":")[0]) in _BUILT_IN_PROVIDERS:
        is_short = _SHORT_NAME.fullmatch(model)
        return "a model's short name, which Kandev sends as written" if is_short else ""
    if provider:
        return (
            f"the provider '{shorten(provider)}', which must be added under that id, and is sent "
            "the model's name as written. A command-line agent is a teammate instead"
        )
    return (
        "a model and no provider attribute. Unless it begins with the id of a provider here and a "
        "colon, it is sent as written to the default one, where some runners look it up"
    )
