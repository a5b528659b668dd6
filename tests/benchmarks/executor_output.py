"""Memory and time while an executor prints 1 GB, beside `cat` reading the same output."""

import os
import resource
import subprocess
import sys
import time

import django

SIZE = 10**9
EVENT = '{"type": "item.completed", "item": {"type": "agent_message", "text": "%s"}}' % ("x" * 900)
ENDING = """printf '\\n{"type": "turn.completed", "usage": {}}\\n'"""
FLOODS = [
    ("lines of text", "command", f"yes {'x' * 99} | head -c {SIZE}"),
    ("one endless line", "codex", f"head -c {SIZE} /dev/zero; {ENDING}"),
    ("events of 1 kB", "codex", f"yes '{EVENT}' | head -c {SIZE}; {ENDING}"),
]


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.conf import settings
    from django.core.management import call_command

    from kandev.agents.executors.base import ExecutorConfig, Job
    from kandev.agents.executors.registry import execute
    from kandev.runs.claims import Claim

    call_command("migrate", verbosity=0)
    claim, log = Claim.open("turn"), settings.KANDEV_HOME / "executor.log"

    def run(name, script):
        log.unlink(missing_ok=True)
        job = Job("", settings.KANDEV_HOME, log, "engineer")
        outcome = execute(claim, name, ExecutorConfig(argv=["sh", "-c", script]), job)
        assert not outcome.error_code, outcome.error_message

    run("codex", ENDING)
    before = peak_megabytes()
    print(f"Peak memory after a turn that prints one line: {before:.0f} MB")
    for title, name, script in FLOODS:
        start = time.perf_counter()
        subprocess.run(f"({script}) | cat", shell=True, stdout=subprocess.DEVNULL, check=True)
        middle = time.perf_counter()
        run(name, script)
        took = time.perf_counter() - middle
        growth = peak_megabytes() - before
        print(
            f"{title}: peak +{growth:.0f} MB, log {log.stat().st_size >> 20} MB, "
            f"{took:.1f} s, {took / (middle - start):.1f} times cat"
        )


if __name__ == "__main__":
    main()
