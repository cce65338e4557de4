import html
import itertools
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import cyquest

SWEEP = ["run", "-m", "search=toy", "agent=random_walk", "hydra.sweep.dir=sweep"]


def test_a_sweep_merges_without_duplicates(toy, cli):
    assert cli(*SWEEP, "seed=0,1,2", "budget.evaluations=200").code == 0
    merged = cyquest.load("sweep")
    draws = {}
    for run in merged.runs:
        for solution in run.solutions:
            draws[tuple(solution.digits)] = draws.get(tuple(solution.digits), 0) + solution.draws
    assert sum(len(run.solutions) for run in merged.runs) > len(draws)
    assert sorted((tuple(s.digits), s.draws) for s in merged.solutions) == sorted(draws.items())
    assert (merged.summary["solutions"], merged.summary["evaluations"]) == (len(draws), 600)
    assert len(merged.table) == len(cli("export", "sweep").out.splitlines()) == len(draws)
    assert cli("verify", "sweep").code == 0
    assert cli(*SWEEP, "seed=3,4").code == 2
    assert cyquest.resume("sweep", "budget.evaluations=300").summary["evaluations"] == 900


@pytest.mark.parametrize("values", ["1,nan,2", "1,2,3,4,5,nan,6,7,8,9"])
def test_one_bad_value_refuses_the_whole_sweep(toy, cli, values):
    result = cli(*SWEEP, f"terms.digit_sum.weight={values}")
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert not Path("sweep").exists()


def test_the_report_shows_weights_and_plugin_figures_and_escapes_text(add, cli):
    def mine(run):
        """Mine <script>alert(1)</script>"""
        figure = Figure()
        figure.add_subplot().plot(run.table.fitness)
        return figure

    add(figures={"mine": mine, "cracked": lambda run: 1 / 0})
    weights = ["+terms=staircase", "terms.staircase.weight=-1,1", "seed=0,1"]
    assert cli(*SWEEP, *weights, "budget.evaluations=500").code == 0
    assert cli("report", "sweep").code == 0
    page = Path("sweep/report.html").read_text()
    assert "<script" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    captions = html.unescape(" | ".join(re.findall("<figcaption>(.*?)<", page)))
    for caption in ("Solutions found", "Learning", "against terms.staircase.weight", "Mine <"):
        assert caption in captions
    assert "figure 'cracked' raised ZeroDivisionError" in captions
    assert page.count("<img") == 6


@pytest.mark.parametrize("layout", [[], ["hydra.sweep.subdir='part${polytope.shard}'"]])
def test_resume_runs_the_jobs_that_never_started(cli, monkeypatch, layout):
    Path("two.txt").write_text("5 1 1 1 1 1\n18 1 1 1 6 9\n")
    shards = ["polytope.file=two.txt", "polytope.shard=0/2,1/2", "agent=exhaustive"]
    assert cli("run", "-m", *shards, "hydra.sweep.dir=sweep", *layout).code == 0
    shutil.rmtree(last := cyquest.load("sweep").runs[1].path)
    summary = cyquest.load("sweep").summary
    assert (summary["unstarted"], summary["complete"]) == (1, False)
    assert "have not started" in cli("export", "sweep").err
    monkeypatch.chdir("sweep")
    merged = cyquest.resume(".")
    assert (merged.summary["solutions"], merged.summary["complete"]) == (2, True)
    assert merged.runs[1].path == last
    assert not cli("export", ".").err


def test_a_run_cannot_hide_a_sweep(toy, cli):
    assert cli(*SWEEP, "seed=0,1", "budget.evaluations=10").code == 0
    result = cli("run", "search=toy", "agent=exhaustive", "hydra.run.dir=sweep")
    assert (result.code, "holds a sweep" in result.err) == (2, True)


def test_swept_searches_take_their_own_settings(cli):
    overrides = ["search=fibres,fibrations", "spaces.subspace.dim=2", "~terms.reflexivity"]
    assert cli("run", "-m", *overrides, "agent=exhaustive", "hydra.sweep.dir=sweep").code == 0
    configs = [run.config for run in cyquest.load("sweep").runs]
    assert [c["search"] for c in configs] == ["fibres", "fibrations"]
    assert [c["spaces"]["subspace"]["dim"] for c in configs] == [2, 2]


def test_the_first_merged_solution_is_the_best_of_the_summary(toy, cli):
    weights = ["+terms=staircase", "terms.staircase.weight=0.1,1"]
    assert cli(*SWEEP, *weights, "budget.evaluations=200").code == 0
    merged = cyquest.load("sweep")
    assert merged.table.staircase[0] == merged.summary["best"]["staircase"]
    assert merged.table.staircase.is_monotonic_decreasing
    draws = sum(run.table.draws.sum() for run in merged.runs)
    assert merged.table.draws.sum() == draws


@pytest.mark.parametrize(
    ("kill", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_a_signal_stops_the_joblib_workers_cleanly(toy_shell, kill, number):
    jobs = ["seed=0,1,2", "budget.seconds=300", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    with toy_shell.start(*SWEEP, *jobs, start_new_session=True) as process:
        searching = (line for line in process.stdout if "constraint digit_sum" in line)
        assert len(list(itertools.islice(searching, 2))) == 2
        kill(process.pid, number)
        _, errors = process.communicate(timeout=120)
    assert process.returncode == 128 + number
    assert "Traceback" not in errors
    merged = cyquest.load("sweep")
    assert [run.summary["stopped_by"] for run in merged.runs] == ["interrupted"] * 2
    assert merged.summary["unstarted"] == 1


def test_jobs_that_would_share_a_folder_are_refused(toy, cli):
    jobs = ["seed=0,1", "agent=anneal,random_walk", "hydra.sweep.subdir=s${seed}"]
    result = cli(*SWEEP, *jobs, "budget.evaluations=10")
    assert result.code == 2
    assert "agent=anneal and agent=random_walk would share the folder 's0'" in result.err
    assert not Path("sweep").exists()


PREEMPTED = """
import os, signal, threading, time
from pathlib import Path
import cyquest

@cyquest.agent
def preempted(search):
    search.score(search.problem.batch(search.starts.take(5)))
    if not (first := Path("pid")).exists():
        first.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGTERM)
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGUSR2)).start()
    while first.read_text() == str(os.getpid()):
        time.sleep(0.01)
        search.tick()

cyquest_agents = cyquest.hookimpl(lambda: {"preempted": preempted})
"""


def test_submitit_requeues_a_job_that_gets_sigterm_and_then_sigusr2(toy_shell):
    toy_shell.install("preempting", PREEMPTED)
    result = toy_shell(*SWEEP, "agent=preempted", "hydra/launcher=submitit_local")
    assert result.code == 0, result.err
    summary = cyquest.load("sweep").summary
    # Only the job that was queued again ends by itself, and it goes on from the first one's work.
    assert summary["stopped_by"] == "agent" and summary["evaluations"] >= 10


def test_an_unsuitable_or_damaged_job_holds_up_no_other(cli):
    Path("three.txt").write_text("6 1 1 1 1 1 1\n5 1 1 1 1 1\n18 1 1 1 6 9\n")
    jobs = ["polytope.file=three.txt", "polytope.index=0,1,2", "agent=exhaustive"]
    assert cli("run", "-m", *jobs, "hydra.sweep.dir=sweep").code == 3
    assert [failure["skipped"] for failure in cyquest.load("sweep/0").summary["failed"]] == [True]
    for job in "02":
        shutil.rmtree(f"sweep/{job}")
    assert cli("resume", "sweep").code == 3
    assert cyquest.load("sweep").summary["solutions"] == 2

    shutil.rmtree("sweep/2")
    Path("sweep/1/config.yaml").write_text("")
    result = cli("resume", "sweep")
    assert result.code == 2 and result.err.splitlines()[-1].startswith("cyquest: error: job 1: ")
    assert cyquest.load("sweep/2").summary["solutions"] == 1
