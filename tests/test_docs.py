"""The docs are true: their examples run, and what they name exists."""

import os
import re
import shlex
import subprocess
import sys
from importlib import import_module
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tests.support.tiers import ROOT

API = (ROOT / "docs/python-api.md").read_text(encoding="utf-8")
TUTORIAL = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
# Its other commands need a model, a server or a shell.
OFFLINE = re.findall(
    r"^\$ kandev ((?:check|compile|rehearse|import)_\w+ (?!/tmp).*)\n((?:[^$`].*\n)+)",
    TUTORIAL,
    re.MULTILINE,
)
TRACKER = {"id": "tracker", "kind": "forge", "config": {"url": "http://127.0.0.1:9/you/project"}}


@pytest.mark.processes
def test_the_python_apis_examples_run_in_a_new_home(tmp_path):
    script = "\n".join(re.findall(r"```python\n(.*?)```", API, re.DOTALL))
    env = {"PATH": os.environ["PATH"], "KANDEV_HOME": tmp_path / "home"}
    argv = [sys.executable, "-W", "error::DeprecationWarning:__main__", "-c", script]
    ran = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    assert '"ir_version": 1' in ran.stdout


def test_the_python_apis_tables_name_what_exists():
    rows = re.findall(r"^\| `([\w.]+)` \| (.*)", API, re.MULTILINE)
    names = [
        (path, name) for path, row in rows for name in re.findall(r"`(\w+(?=\()|[A-Z]\w+)", row)
    ]
    assert len(names) > 20
    assert [(path, name) for path, name in names if not hasattr(import_module(path), name)] == []


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/*.md")), ids=lambda page: page.name)
def test_each_source_file_that_a_page_names_exists(page):
    paths = re.findall(
        r"`((?:kandev|workflows|board|builder|tests)/[\w/.]+\.\w+)`", page.read_text("utf-8")
    )
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize(("command", "shown"), OFFLINE, ids=[command for command, _ in OFFLINE])
def test_the_tutorials_commands_print_what_it_shows(api, monkeypatch, command, shown):
    monkeypatch.chdir(ROOT / "workflows/examples")
    api.create("connections/", TRACKER)
    for title in re.findall(r'"(.*?)"', re.search("for title in (.*); do", TUTORIAL)[1]):
        api.add_card(title, step="done")
    printed = StringIO()
    try:
        call_command(*shlex.split(command), stdout=printed)
    except CommandError as error:
        printed.write(f"CommandError: {error}")
    assert ("CommandError" in printed.getvalue()) == ("CommandError" in shown)
    for part in shown.split("…"):
        assert part.strip() in printed.getvalue()
