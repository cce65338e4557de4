"""Runs over many polytopes: a budget that they share, and processes that share them."""

import gc
import json
import math
import os
import signal
import time
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import cyquest
from cyquest.registry import registry
from cyquest_plugins.polytopes import named

N = 30
# Rows of digits on "polytopes" that only add a bonus to the objective.
BONUS = np.random.default_rng(0).permutation(N).tolist()
SEARCH = ["search=toy", "~terms.digit_sum", "+terms=worth", "spaces.digits.length=30"]
SHARED = [*SEARCH, "agent=anneal", "keep=2"]


@pytest.fixture
def many(add, toy, monkeypatch):
    def polytope(index):
        return SimpleNamespace(bonus=BONUS[index], describe=lambda: {"vertices": [[index]]})

    def read(name=None, file=None, vertices=None):
        indices = [vertices[0][0]] if vertices else range(N)
        return ((index, lambda index=index: polytope(index)) for index in indices)

    @cyquest.objective(batched=True)
    def worth(batch):
        return 30 * batch.problem.polytope.bonus + batch["digits"].sum(1)

    monkeypatch.setattr(toy.Digits, "uses_polytope", True)
    monkeypatch.setitem(registry().providers("reader"), "polytope", {"test": read})
    add(terms={"worth": worth})


def spent(results):
    return [progress.evaluations for progress in results.progress.values()]


def outcome(results):
    return list(results.solutions), results.summary | {"seconds": None}, spent(results)


def test_a_shared_budget_goes_to_the_promising_polytopes(many, cli):
    results = cyquest.run(SHARED, "budget.total_evaluations=3000")
    summary, best = results.summary, BONUS.index(N - 1)
    assert (summary["evaluations"], summary["stopped_by"]) == (3000, "total_evaluations")
    assert (summary["polytopes"], summary["best_polytope"]) == (N, best)
    assert min(spent(results)) > 0 and spent(results)[best] > 6 * 3000 / N
    assert results.table.fitness.is_monotonic_decreasing
    equal = cyquest.run(SHARED, f"budget.evaluations={3000 // N}")
    assert summary["best_fitness"] > equal.summary["best_fitness"]
    assert cli("verify", results.path).code == 0

    assert cli("report", results.path).code == 0

    assert outcome(cyquest.resume(results.path)) == outcome(results)
    more = cyquest.resume(results.path, "budget.total_evaluations=5000")
    assert sum(spent(more)) == more.summary["evaluations"] == 5000


def test_what_finished_polytopes_leave_goes_to_the_others(many):
    small = [*SEARCH[:3], "spaces.digits.length=3", "agent=exhaustive"]
    short = cyquest.run(small, f"budget.total_evaluations={125 * N - 1}").summary
    assert (short["evaluations"], short["complete"]) == (125 * N - 1, False)
    whole = cyquest.run(small, f"budget.total_evaluations={126 * N}").summary
    assert (whole["found"], whole["complete"], whole["stopped_by"]) == (125 * N, True, "exhausted")


def test_limits_for_each_polytope_hold_beside_a_total(many):
    results = cyquest.run(SHARED, "budget.total_evaluations=2000", "budget.evaluations=100")
    assert (max(spent(results)), sum(spent(results))) == (100, 2000)
    with pytest.raises(cyquest.UserError, match="less than one for each of the 30"):
        cyquest.run(SHARED, "budget.total_evaluations=29")


def test_a_total_of_seconds(many):
    summary = cyquest.run(SHARED, "budget.total_seconds=0.3").summary
    assert (summary["stopped_by"], summary["complete"]) == ("total_seconds", False)
    assert summary["seconds"]["search"] + summary["seconds"]["train"] > 0.29


@pytest.mark.parametrize("threads", [1, 2])
def test_a_shared_budget_is_resumed_in_slices(many, add, cli, threads):
    scored = [0]

    def impatient(batch):
        scored[0] += len(batch)
        if scored[0] > 400:
            scored[0] = 0
            os.kill(os.getpid(), signal.SIGTERM)
        return np.ones(len(batch))

    add(terms={"impatient": cyquest.constraint(batched=True)(impatient)})
    search = [*SHARED, "+terms=impatient", "budget.total_evaluations=3000", f"threads={threads}"]
    codes = [cli("run", *search, "hydra.run.dir=run").code]
    while codes[-1] == 128 + signal.SIGTERM:
        codes.append(cli("resume", "run").code)
    results = cyquest.load("run")
    assert len(codes) > 2 and codes[-1] == 0
    assert (sum(spent(results)), results.summary["best_polytope"]) == (3000, BONUS.index(N - 1))
    assert max(spent(results)) > 6 * 3000 / N
    assert cli("verify", "run").code == 0


@pytest.mark.parametrize("budget", ["budget.evaluations=60", "budget.total_evaluations=2000"])
def test_threads_change_no_result(many, budget):
    one, three = (cyquest.run(SHARED, budget, f"threads={threads}") for threads in (1, 3))
    assert outcome(one) == outcome(three)


@pytest.mark.parametrize("agent", ["exhaustive", "dqn"])
def test_threads_change_no_result_on_real_polytopes(data, cli, agent):
    ladder = map(json.loads, (data / "ladder.jsonl").read_text().splitlines())
    lines = [json.dumps(record["vertices"]) for record in ladder if record["h11"] == 20]
    Path("ks.jsonl").write_text("\n".join([*lines, "[[1, 0], [0, 1]]"]))
    search = ["polytope.file=ks.jsonl", f"agent={agent}", "budget.evaluations=100"]
    one, two = (cyquest.run(search, f"threads={threads}") for threads in (1, 2))
    assert outcome(one) == outcome(two)
    assert [failure["index"] for failure in two.summary["failed"]] == [len(lines)]


def in_a_helper(action):
    """A term that acts in a helper, and that holds the main process back until then."""
    main, flag = os.getpid(), Path("seen").absolute()

    def term(batch):
        if os.getpid() != main:
            flag.touch()
            action()
        while not flag.exists():
            time.sleep(0.01)
        return np.ones(len(batch))

    return cyquest.constraint(batched=True)(term)


@pytest.mark.parametrize(
    ("action", "message"),
    [(lambda: 1 / 0, "raised ZeroDivisionError"), (lambda: os._exit(9), "was killed")],
)
def test_a_helpers_end_is_reported_and_the_run_resumes(many, add, cli, action, message):
    add(terms={"odd": in_a_helper(action)})
    search = [*SHARED, "+terms=odd", "budget.evaluations=40", "hydra.run.dir=run"]
    result = cli("run", *search, "threads=2")
    assert (result.code, result.err.count("\n"), message in result.err) == (2, 1, True)
    assert cyquest.load("run").summary["stopped_by"] is None
    assert spent(cyquest.resume("run", "threads=1")) == [40] * N
    assert cli("verify", "run").code == 0


def test_an_agent_that_learns_across_polytopes_sees_them_all(many, add):
    @cyquest.agent(sequential=lambda composition: True)
    def counter(search):
        seen = search.across_polytopes("seen", list)
        seen.append(1)
        search.report({"seen": len(seen)})

    add(agents={"counter": counter})
    results = cyquest.run(SEARCH, "agent=counter", "threads=2")
    assert [progress.notes["seen"] for progress in results.progress.values()] == [*range(1, N + 1)]


@pytest.mark.parametrize(
    ("kill", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)]
)
def test_a_signal_ends_every_process_and_the_run_resumes(shell, cli, kill, number):
    Path("ks.jsonl").write_text(f"{named('h23').vertices.tolist()}\n" * 2)
    shell.install("hurry", "from cyquest.execution import buffer\nbuffer._INTERVAL = 0.05")
    search = ["polytope.file=ks.jsonl", "agent=anneal", "+terms=volume", "budget.seconds=300"]
    command = ["run", *search, "threads=2", "hydra.run.dir=run"]
    with shell.start(*command, start_new_session=True) as process:
        while len(list(Path().glob("run/polytopes/part-*"))) < 2:
            assert process.poll() is None, process.communicate()
            time.sleep(0.02)
        kill(process.pid, number)
        # The pipes close only once the helper has ended too.
        _, errors = process.communicate(timeout=60)
    assert errors == "" and process.returncode in (128 + number, -number)
    written = len(cyquest.load("run").solutions)
    resumed = cyquest.resume("run", "budget.evaluations=50")
    assert resumed.summary["solutions"] == len(resumed.solutions) >= written > 0
    assert cli("verify", "run", "--limit", 1).code == 0


def test_finished_searches_are_freed_as_the_run_goes_on(many, add, monkeypatch):
    monkeypatch.setattr("cyquest.garbage._SHARE", math.inf)
    problems, alive = weakref.WeakSet(), []

    @cyquest.agent
    def spy(search):
        problems.add(search.problem)
        alive.append(len(problems))
        search.score(search.problem.batch(search.starts.take(1)))
        gc.collect(1)  # which makes the search's objects old, as a long search does

    add(agents={"spy": spy})
    cyquest.run(SEARCH, "agent=spy")
    assert len(alive) == N and max(alive) <= 3
