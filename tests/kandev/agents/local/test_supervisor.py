"""Real servers, of a model too small to say anything."""

import subprocess
import sys

import psutil
import pytest

from kandev.agents.local.files import find_gguf
from kandev.agents.local.status import read_status, status_file
from kandev.agents.local.supervisor import FIRST_RETRY, LocalModels
from kandev.agents.providers.base import Message, ModelError, Prompt
from kandev.agents.providers.registry import get_model
from tests.support.local_model import tend_until
from tests.support.server import has_ended
from tests.support.work import eventually

pytestmark = [pytest.mark.processes, pytest.mark.usefixtures("home", "cache")]

SPEC = "local:someone/tiny"
PROMPT = Prompt("", (Message("user", "Well?"),), {"enum": ["yes"]})
PARENT = """
import pathlib, sys
from django.conf import settings
from kandev.agents.local.supervisor import LocalModels

settings.configure(KANDEV_HOME=pathlib.Path(sys.argv[1]))
models = LocalModels(print)
models.keep_serving(sys.argv[2:])
input()
"""


class Terminal(list):
    now = 0


@pytest.fixture
def terminal():
    return Terminal()


@pytest.fixture
def models(terminal):
    models = LocalModels(terminal.append, lambda: terminal.now)
    yield models
    models.stop()


@pytest.fixture
def ready_file(folder, cache):
    return find_gguf(str(folder), lambda _: None)


def server_of(parent=None):
    [server] = [p for p in psutil.Process(parent).children() if "-m" in p.cmdline()]
    return server


def failure(models, terminal, spec):
    eventually(lambda: models.keep_serving([spec]) or "Trying again" in "".join(terminal))
    status = read_status(spec)
    assert status.state == "failed"
    assert "Connect another on the Agents page" in status.sentence
    return status.sentence


def test_from_the_hub_to_an_answer_and_back_without_the_hub(models, terminal, hub):
    hub.flowing.clear()
    tend_until(models, SPEC, ["downloading"])
    assert "Downloading the local model someone/tiny (0 MB)" in get_model(SPEC).waiting_for()
    assert "To use another model" in terminal[1]
    hub.flowing.set()
    assert tend_until(models, SPEC).state == "ready"
    assert get_model(SPEC).waiting_for() is None
    assert terminal[-1] == "The local model someone/tiny is ready."

    hub.status, first = 503, server_of()
    first.kill()
    eventually(lambda: models.keep_serving([SPEC]) or "Starting it again" in terminal[-1])
    assert tend_until(models, SPEC).state == "ready"
    assert get_model(SPEC).complete(PROMPT, 60).text == '"yes"'
    assert hub.downloads.count("model.safetensors") == 1

    second = server_of()
    models.keep_serving(["none", "openai:other", "nonsense"])
    assert has_ended(second)


def test_a_failed_download_is_explained_and_tried_again(models, terminal, hub):
    hub.status = 503
    sentence = failure(models, terminal, SPEC)
    assert "downloading it from Hugging Face failed" in sentence
    assert "503" in sentence
    assert get_model(SPEC).waiting_for() is None
    with pytest.raises(ModelError) as caught:
        get_model(SPEC).complete(PROMPT, 60)
    assert (caught.value.code, caught.value.message) == ("model_unavailable", sentence)

    hub.status = 404
    models.keep_serving([SPEC])
    assert read_status(SPEC).sentence == sentence
    terminal.clear()
    terminal.now += FIRST_RETRY
    assert "the hub has no such model" in failure(models, terminal, SPEC)
    assert f"Trying again in {2 * FIRST_RETRY:g} s" in terminal[-1]


def test_an_unsupported_model_is_refused_before_its_weights(models, terminal, hub, folder):
    (folder / "config.json").write_text('{"model_type": "bert"}')
    assert "its architecture is bert" in failure(models, terminal, SPEC)
    assert "model.safetensors" not in hub.downloads


def test_a_repository_with_a_ready_file_gives_only_that(models, hub, folder, ready_file):
    ready_file.rename(folder / "tiny-q8_0.gguf")
    assert tend_until(models, SPEC).state == "ready"
    assert hub.downloads == ["tiny", "tiny-q8_0.gguf"]


def test_a_damaged_file_is_named(models, terminal, ready_file):
    ready_file.write_bytes(ready_file.read_bytes()[:-5000])
    assert f"could not load {ready_file}" in failure(models, terminal, f"local:{ready_file}")


def test_a_missing_system_library_is_named_before_any_download(
    models, terminal, hub, tmp_path, monkeypatch
):
    (tmp_path / "xllamacpp.py").write_text("raise ImportError('libgomp.so.1: no such file')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    assert "install the package libgomp1" in failure(models, terminal, SPEC)
    assert hub.downloads == []


def kill_the_parent(home, spec, once):
    argv = [sys.executable, "-c", PARENT, home, spec]
    with subprocess.Popen(argv, stdin=subprocess.PIPE) as parent:
        eventually(once)
        server = server_of(parent.pid)
        parent.kill()
    eventually(lambda: has_ended(server))
    eventually(lambda: status_file(spec.removeprefix("local:")).current() is None)


def test_kill_9_of_the_parent_ends_a_ready_server(home, ready_file):
    spec = f"local:{ready_file}"
    kill_the_parent(home, spec, once=lambda: read_status(spec).state == "ready")


def test_kill_9_ends_a_download_and_the_next_one_tidies_up(home, models, hub, cache):
    hub.flowing.clear()
    kill_the_parent(home, SPEC, once=lambda: "model.safetensors" in hub.downloads)
    assert list(cache.rglob("*.incomplete"))
    hub.flowing.set()
    assert tend_until(models, SPEC).state == "ready"
    assert not list(cache.rglob("*.incomplete"))
