"""Checking one small file against a bare Django project: python -m tests.benchmarks.startup"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.fuzz import seeds
from tests.support.tiers import ROOT

ROUNDS = 11
FILES = {
    "graph.dot": seeds.DOT,
    "graph.toml": seeds.TOML,
    "linear.yaml": seeds.LINEAR_YAML,
    "graph.json": seeds.GRAPH_JSON,
    "pipeline.yaml": seeds.PIPELINE_YAML,
}


def seconds(arguments, folder):
    # Both sides get cached bytecode, as an installed program has.
    ignored = ("PYTHONDONTWRITEBYTECODE", "DJANGO_SETTINGS_MODULE")
    environment = {key: value for key, value in os.environ.items() if key not in ignored}
    environment["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True
    )
    return time.perf_counter() - started


def compare(folder):
    seconds(["-m", "django", "startproject", "bare", "."], folder)
    bare = ["manage.py", "check"]
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
        ours = [ROOT / "manage.py", "check_workflows", name]
        # They alternate, so that load touches both alike. The first pair fills the cache.
        pairs = [(seconds(ours, folder), seconds(bare, folder)) for _ in range(ROUNDS + 1)][1:]
        own, peer = map(statistics.median, zip(*pairs, strict=True))
        print(f"{name}: {own:.2f} s, Django's check {peer:.2f} s, {own / peer:.2f}x (target: 2x)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(scratch))
