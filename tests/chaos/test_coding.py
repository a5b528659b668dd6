"""`agent-workflow` as real processes, which are raced, suspended and killed."""

import json
import signal
import time

import psutil
import pytest
import requests

from tests.support.coding import ProcessBench, decision, plan
from tests.support.server import has_ended
from tests.support.work import eventually

pytestmark = pytest.mark.processes


@pytest.fixture
def bench(tmp_path, kandev):
    return ProcessBench(tmp_path / "bench", kandev)


def hang(bench):
    """Shell that waits while the file `hang` exists, with a child that has left its group."""
    folder = bench.folder
    return (
        f"[ ! -e {folder}/hang ] || {{ setsid sleep 600 & echo $$ $! > {folder}/new; "
        f"mv {folder}/new {folder}/pids; while [ -e {folder}/hang ]; do sleep 0.05; done; }}"
    )


def hanging_programs(bench):
    pids = bench.folder / "pids"
    eventually(pids.exists, timeout=180)
    programs = [psutil.Process(int(pid)) for pid in pids.read_text().split()]
    pids.unlink()
    return programs


def killed(bench, *arguments):
    """The status that the next command finds."""
    (bench.folder / "hang").touch()
    with bench.spawn(*arguments) as command:
        programs = hanging_programs(bench)
        command.kill()
    status = bench("status")
    eventually(lambda: all(map(has_ended, programs)))
    (bench.folder / "hang").unlink()
    return status


def test_after_a_kill_in_each_step_the_run_goes_on_and_no_program_is_left(bench, kandev):
    kandev.env["KANDEV_LEASE"] = "600"  # the next command must not have to wait for it
    bench.run_id = "1"
    bench.will(f"echo four >> src/app.txt; {hang(bench)}", "true")
    planned = bench.file(plan(verificationCommands=[["sh", "-c", hang(bench)]]))
    status = killed(bench, "start", "--plan", planned, "--executor", "claude")
    assert (status["status"], status["stopCode"]) == ("blocked", "interrupted")
    assert bench("retry-execute")["status"] == "awaiting_review"
    assert bench.arguments(2)[-2:] == ["--resume", "session-1"]

    status = killed(bench, "review", "--run", 1)
    assert (status["status"], status["busy"]) == ("awaiting_review", False)
    bench("review")
    status = killed(bench, "decide", "--run", 1, "--input", bench.file(decision("accept")))
    assert (status["status"], status["busy"]) == ("awaiting_host", False)
    assert bench.decide("accept")["status"] == "completed"


def test_racing_detached_and_suspended_commands_beside_a_server(bench, kandev):
    api = kandev.up()
    (bench.folder / "hang").touch()
    bench.will(f"echo Working.; {hang(bench)}", hang(bench))
    start = "start", "--plan", bench.file(plan()), "--executor", "command", "--detach", "--json"
    racers = [bench.spawn(*start) for _ in range(2)]
    answers = [json.loads(racer.communicate()[0]) for racer in racers]
    assert sorted(racer.returncode for racer in racers) == [0, 1]
    assert {each.get("status") or each["refusal"]["code"] for each in answers} == {
        "executing",
        "working_copy_in_use",
    }

    programs = hanging_programs(bench)
    holder = programs[0].parent()
    eventually(lambda: f"(PID {programs[0].pid})" in api.get("coding-runs/1/")["activitySummary"])
    holder.suspend()
    time.sleep(2 * float(kandev.env["KANDEV_LEASE"]))
    assert api.get("runs/1/")["status"] == "running"
    holder.kill()
    eventually(lambda: api.get("coding-runs/1/")["status"] == "blocked")  # by the sweeper
    eventually(lambda: all(map(has_ended, programs)))

    api.post("coding-runs/1/retry-execute/", expect=202)  # by the worker
    programs = hanging_programs(bench)
    api.post("runs/1/cancel/")
    eventually(lambda: all(map(has_ended, programs)))
    assert (api.get("coding-runs/1/")["status"], bench.turns) == ("aborted", 2)


def test_web_shows_a_run_that_ctrl_c_and_then_abort_stop(bench):
    (bench.folder / "hang").touch()
    bench.will(hang(bench), hang(bench))
    with (
        bench.spawn("start", "--plan", bench.file(plan()), "--executor", "command") as command,
        bench.spawn("web", "--port", 0) as web,
    ):
        try:
            assert command.stdout.readline().startswith("Run 1 started.")
            programs = hanging_programs(bench)
            url = next(word for word in web.stdout.readline().split() if "://127.0.0.1:" in word)
            assert "Run 1" in requests.get(url, timeout=60).text
            assert requests.get(url, headers={"Host": "example.org"}, timeout=60).status_code == 400
            command.send_signal(signal.SIGINT)
            assert command.wait(60) == 130
            eventually(lambda: all(map(has_ended, programs)))
            assert (
                requests.get(f"{url}api/v1/coding-runs/1/", timeout=60).json()["status"]
                == "blocked"
            )
        finally:
            command.kill()
            web.kill()

    with bench.spawn("retry-execute", "--run", 1, "--json") as command:
        programs = hanging_programs(bench)
        bench.json("abort", "--run", 1, "--reason", "Enough.")
        assert json.loads(command.communicate(timeout=60)[0])["status"] == "aborted"
    eventually(lambda: all(map(has_ended, programs)))
