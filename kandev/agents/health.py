import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from kandev.agents.executors import registry
from kandev.agents.executors.base import ExecutorConfig, ExecutorMissing
from kandev.agents.local.status import is_served, read_status
from kandev.agents.models import NamedProvider, Teammate
from kandev.agents.providers.base import ModelError
from kandev.agents.providers.default import current_provider
from kandev.agents.providers.endpoint import IN_THE_ENVIRONMENT
from kandev.agents.providers.hosted import HostedModel
from kandev.agents.providers.named.services import users_of
from kandev.agents.providers.registry import get_model, model_of
from kandev.agents.providers.specs import split_spec
from kandev.ops.doctor import Finding
from kandev.runs.advice import with_settings

TIMEOUT = 10
SEVERITY = ("fault", "warning", "ok")


def check_model() -> Finding:
    """Checks the default model and the other providers. The worst finding leads."""
    default, others = _check_default(), _check_other_providers()
    if not others:
        return default
    findings = sorted([default, *others], key=lambda each: SEVERITY.index(each.status))
    advice = " ".join(each.advice for each in findings if each.advice)
    return Finding(findings[0].status, " ".join(each.message for each in findings), advice)


def _check_other_providers() -> list[Finding]:
    default = split_spec(current_provider().model).provider
    providers = list(NamedProvider.objects.exclude(pk=default))
    with ThreadPoolExecutor() as pool:
        findings = list(pool.map(_check_provider, providers))
    # One that nothing uses stops no work.
    return [
        replace(found, status="warning")
        if found.status == "fault" and not users_of(provider.pk)
        else found
        for provider, found in zip(providers, findings, strict=True)
    ]


def _check_provider(provider: NamedProvider) -> Finding:
    try:
        model = model_of(provider, "")
    except ValueError as error:
        return Finding("fault", f"The provider '{provider}' is not set up.", str(error))
    return _check_hosted(model)


def _check_default() -> Finding:
    spec = current_provider().model
    try:
        model = get_model()
    except ModelError as error:
        return Finding("fault", f"{spec} is not set up.", with_settings(error.code, error.message))
    if model is None:
        message = (
            "There is no default, so the builder cannot work, nor can teammates that have no model "
            "of their own."
        )
        advice = "Set KANDEV_MODEL, or choose a default on the Agents page."
        return Finding("warning", message, advice)
    if isinstance(model, HostedModel):
        return _check_hosted(model)
    if not is_served(spec):
        return Finding("fault", "Nothing serves the local model here.", "Run `kandev up`.")
    status = read_status(spec)
    if status.state == "ready":
        return Finding("ok", status.sentence)
    return Finding("fault" if status.state == "failed" else "warning", status.sentence)


def _check_hosted(model: HostedModel) -> Finding:
    """Checks the server by listing its models, which is free. A server with no list passes."""
    from kandev.agents.providers.transport import Transport

    endpoint = model.endpoint
    if not model.provider_id and current_provider().source == "environment":
        endpoint = replace(endpoint, names=IN_THE_ENVIRONMENT)
    name = model.spec if model.name else f"the provider '{model.provider_id}'"
    transport = Transport(endpoint, headers=model.headers)
    try:
        transport.exchange(f"{model.api_root}/models", None, time.monotonic() + TIMEOUT)
    except ModelError as error:
        if error.code == "model_timeout":
            message = f"{endpoint} said nothing for {TIMEOUT} s."
            return Finding("fault", message, "Check that it is running, and its address.")
        if error.code in ("model_unreachable", "model_redirected"):
            return Finding(
                "fault", f"{name if model.name else endpoint} cannot be used.", error.message
            )
        if error.code == "model_unauthorized":
            is_restricted = "(HTTP 403)" in error.message  # the key may still allow calls
            message = f"The key for {name} cannot list the models."
            return Finding("warning" if is_restricted else "fault", message, error.message)
    not_called = f" {name} was not called." if model.name else ""
    return Finding("ok", f"{endpoint} answers.{not_called}")


def check_coding_agents() -> Finding:
    for teammate in Teammate.objects.exclude(executor=""):
        config = ExecutorConfig.model_validate(teammate.executor_config)
        program = config.argv[0] if config.argv else config.binary or ""
        if "/" in program and not program.startswith(("/", "~/")):
            continue  # the path is relative to each repository
        try:
            registry.find_program(teammate.executor, config, Path.cwd())
        except ExecutorMissing as missing:
            return Finding("fault", f"The teammate {teammate.pk} cannot work here.", str(missing))
    found = ", ".join(agent.title for agent in registry.installed() if agent.path)
    return Finding("ok", f"No teammate lacks its program. On the PATH: {found or 'none'}.")
