"""The smallest real model: enough to test the whole local path, not to judge its answers."""

import time
from contextlib import contextmanager
from functools import cache

from kandev.agents.local.status import read_status
from kandev.agents.local.supervisor import LocalModels
from tests.support import tiers

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@cache
def _download():
    import huggingface_hub as hub

    try:
        return hub.snapshot_download(SMALL_MODEL, allow_patterns=["*.json", "model.safetensors"])
    except (OSError, hub.errors.HfHubHTTPError) as error:
        return error


def small_model_folder():
    folder = _download()
    if isinstance(folder, Exception):
        tiers.absent(f"the model {SMALL_MODEL} ({type(folder).__name__})")
    return folder


def small_model_spec():
    """For `KANDEV_MODEL`. Kandev itself still converts and serves it."""
    small_model_folder()
    return f"local:{SMALL_MODEL}"


def tend_until(models, spec, states=("ready", "failed"), timeout=300):
    ends_at = time.monotonic() + timeout
    while time.monotonic() < ends_at:
        status = read_status(spec)
        models.keep_serving([spec])
        if status.state in states and status == read_status(spec):
            return status
        time.sleep(0.05)
    raise AssertionError(f"still waiting: {read_status(spec).sentence}")


@contextmanager
def serving(spec, report=print, timeout=300):
    """Serves the model in this `KANDEV_HOME`, as `kandev up` would."""
    models = LocalModels(report)
    try:
        status = tend_until(models, spec, timeout=timeout)
        assert status.state == "ready", status.sentence
        yield models
    finally:
        models.stop()
