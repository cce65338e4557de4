"""Nothing is lost: stops, kills and full disks."""

import errno
import json
import random
import signal
import time
from pathlib import Path

import pytest

import cyquest
from cyquest.execution import tables

LARGE = ["search=toy", "spaces.digits.length=12", "terms.digit_sum.target=24"]


def found(path):
    return [tuple(solution.digits) for solution in cyquest.load(path).solutions]


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)


@pytest.mark.parametrize("agent", ["random_walk", "exhaustive"])
@pytest.mark.parametrize("budget", ["solutions", "evaluations"])
def test_a_larger_budget_goes_on_from_where_it_stopped(toy, digit_rows, agent, budget):
    path = cyquest.run("search=toy", f"agent={agent}", f"budget.{budget}=20").path
    first = found(path)
    assert cyquest.resume(path).summary[budget] == 20
    assert cyquest.resume(path, f"budget.{budget}=45").summary[budget] == 45
    assert found(path)[: len(first)] == first
    results = cyquest.resume(path, "budget.evaluations=30000")
    assert sorted(found(path)) == sorted(digit_rows())
    assert results.summary["complete"] == (agent == "exhaustive")


def test_resume_keeps_the_best_so_far(toy):
    overrides = ["search=toy", "agent=exhaustive", "+terms=staircase", "keep=3"]
    whole = cyquest.run(overrides)
    resumed = cyquest.resume(
        cyquest.run(overrides, "budget.evaluations=99").path, "budget.seconds=99"
    )
    assert list(resumed.solutions) == list(whole.solutions)
    for key in ("best", "solutions", "found", "complete"):
        assert resumed.summary[key] == whole.summary[key]


def test_resume_refuses_to_change_the_search(toy):
    path = cyquest.run("search=toy", "agent=exhaustive").path
    with pytest.raises(cyquest.UserError, match="only budget"):
        cyquest.resume(path, "terms.digit_sum.target=3")


def test_a_full_disk_is_named_and_the_run_resumes(toy, digit_rows, monkeypatch):
    path = cyquest.run("search=toy", "agent=exhaustive", "budget.solutions=9").path

    def full(file, chunks):
        file.write(b"PAR1")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(tables, "write", full)
        with pytest.raises(cyquest.UserError, match="No space left"):
            cyquest.resume(path, "budget.solutions=30")
    assert len(found(path)) == 9
    cyquest.resume(path, "budget.solutions=null")
    assert sorted(found(path)) == sorted(digit_rows())


def test_what_was_found_before_a_term_raised_is_kept(add):
    calls = []
    add(terms={"late": cyquest.constraint(lambda s: 1 / (len(calls.append(1) or calls) < 40))})
    with pytest.raises(cyquest.PluginError):
        cyquest.run("search=toy", "agent=random_walk", "+terms=late", "hydra.run.dir=run")
    assert len(found("run")) > 10


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_cleanly(toy, toy_shell, number):
    process = toy_shell.start("run", *LARGE, "agent=random_walk", "hydra.run.dir=run")
    wait_for(lambda: Path("run/run.json").exists(), process)
    with pytest.raises(cyquest.UserError, match="another process"):
        cyquest.resume("run")
    process.send_signal(number)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, err) == (128 + number, "")
    assert "cyquest resume run" in out
    summary = json.loads(Path("run/summary.json").read_text())
    assert summary["stopped_by"] == "interrupted"
    assert summary["solutions"] == len(cyquest.load("run").solutions) > 0


def test_kills_lose_no_written_solution_and_duplicate_none(toy_shell):
    # Writing all the time puts the kills in the middle of writes.
    hurry = "from cyquest.execution import buffer, runner\n"
    hurry += "buffer._INTERVAL = runner._FIRST_INTERVAL = 0.01\n"
    toy_shell.install("hurry", hurry)
    rng, written = random.Random(0), []
    command = ["run", *LARGE, "agent=random_walk", "budget.seconds=999", "hydra.run.dir=run"]
    for _ in range(4):
        parts = len(list(Path().glob("run/solutions/part-*")))
        process = toy_shell.start(*command)
        wait_for(lambda n=parts: len(list(Path().glob("run/solutions/part-*"))) > n, process)
        time.sleep(rng.uniform(0, 0.2))
        process.kill()
        process.communicate()
        now = found("run")
        assert now[: len(written)] == written
        assert len(written) < len(set(now)) == len(now) == cyquest.load("run").summary["solutions"]
        written, command = now, ["resume", "run"]


def test_a_limit_that_is_already_spent_is_the_reason_for_stopping(toy):
    first = cyquest.run("search=toy", "agent=random_walk", "budget.evaluations=500")
    again = cyquest.resume(first.path, "budget.solutions=1")
    assert (again.summary["stopped_by"], again.summary["evaluations"]) == ("solutions", 500)
    assert again.progress[0].stopped_by == "solutions"
