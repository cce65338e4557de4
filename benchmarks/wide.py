"""Every search with every agent through every interface, and all else that users wait for.

    python benchmarks/wide.py [searches] [scoring] [goals] [commands] [growth] [threads]
                              [--agents dqn anneal]

Times are by the wall clock, so run it alone. The polytopes are made afresh by unseen.py.
"""

import argparse
import itertools
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import cyquest
import volume
from cases import AGENTS, FOLDERS, cases, cli, cli_run
from common import Process, print_header, print_row
from cyquest_plugins.polytopes import Polytope, named
from jobs import goals, scoring, summary_of
from unseen import override, unseen

SECONDS = 0.5


def api(*overrides: Any) -> dict[str, Any]:
    return cyquest.run(*overrides, f"hydra.run.dir={next(FOLDERS)}", quiet=True).summary


def busy(summary: dict[str, Any]) -> float:
    return summary["seconds"]["train"] + summary["seconds"]["search"]


def wall(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def short(number: float) -> str:
    unit, scale = next(pair for pair in [("M", 1e6), ("k", 1e3), ("", 0)] if number >= pair[1])
    return f"{float(f'{number / (scale or 1):.2g}'):g}{unit}"


def steps_a_second(step: Callable[[], int]) -> float:
    for _ in range(3):
        step()
    start, steps = time.perf_counter(), 0
    while time.perf_counter() < start + SECONDS:
        steps += step()
    return steps / (time.perf_counter() - start)


def environment_rates(overrides: list[str]) -> list[float]:
    """Random allowed moves through the Gymnasium environment, and through the `VecEnv`."""
    rng = np.random.default_rng(0)
    single, batched = cyquest.make_env(overrides), cyquest.make_vec_env(overrides)
    single.reset(seed=0), batched.reset()

    def one() -> int:
        *_, ended, cut, _ = single.step(cyquest.random_moves(single.action_masks()[None], rng)[0])
        if ended or cut:
            single.reset()
        return 1

    def many() -> int:
        return len(batched.step(cyquest.random_moves(batched.action_masks(), rng))[1])

    return [steps_a_second(one), steps_a_second(many)]


def agent_cells(overrides: list[str]) -> tuple[str, str, str]:
    """The rate on one thread; then the same job on two, and as a process."""
    # Always a budget of time, since some agents choose their batches by the budget.
    job = [*overrides, f"budget.seconds={SECONDS}"]
    try:
        api(overrides, "budget.seconds=0.1")
        one = api(job)
    except cyquest.UserError:
        return "–", "–", "–"
    two, (process, _) = api(job, "threads=2"), cli_run(*job)
    whole = f"{process.wall:.1f} / {process.megabytes:.0f}"
    if "agent=exhaustive" in overrides and one["evaluations"] < 1000:
        # Pruning leaves few states to evaluate, so their rate would say nothing.
        done = one["stopped_by"] == "exhausted"
        return f"all in {busy(one) * 1e3:.0f} ms" if done else "pruning", "–", whole
    rates = [summary["evaluations"] / busy(summary) for summary in (one, two)]
    return short(rates[0]), f"{rates[1] / rates[0]:.1f}", whole


def searches(agents: Sequence[str]) -> None:
    heads = [f"`{agent}`" for agent in agents]
    print("Evaluations a second, from Python on one thread:\n")
    print_header("Search, h11", "`make_env`", "`make_vec_env`", *heads)
    later = []
    for name, overrides, _ in cases():
        cells = [agent_cells([*overrides, f"agent={agent}"]) for agent in agents]
        rates, *others = zip(*cells, strict=True)
        print_row([name, *map(short, environment_rates(overrides)), *rates])
        later.append((name, others))
    titles = "Speed-up on two threads", "The same jobs from the command line, seconds / peak MB"
    for table, title in enumerate(titles):
        print(f"\n{title}:\n")
        print_header("Search, h11", *heads)
        for name, others in later:
            print_row([name, *others[table]])


def commands(_: Sequence[str]) -> None:
    def row(name: str, process: Process) -> None:
        print_row([name, f"{process.wall:.2f}", f"{process.megabytes:.0f}"])

    print_header("Command", "Seconds", "Peak MB")
    row("`--help`", cli("--help"))
    row("`list`", cli("list"))
    for search in ("triangulations", "volume", "axions", "standard_models", "fibrations", "fermat"):
        cache = {"NUMBA_CACHE_DIR": str(next(FOLDERS))}
        overrides = [f"search={search}"] + ["budget.evaluations=2000"] * (
            search != "triangulations"
        )
        for attempt in ("first, with compilation", "again"):
            row(f"`run {' '.join(overrides)}`, {attempt}", cli_run(*overrides, **cache)[0])
    row("`inspect h491`", cli("inspect", "h491"))
    row("`distinct` on `ks4`", cli("distinct", cli_run("polytope=ks4", "agent=exhaustive")[1]))
    two = override(unseen(50)), "search=axions", "+terms=volume", "budget.evaluations=5000"
    process, folder = cli_run(*two)
    row(f"`run search=axions +terms=volume`, 5,000 evaluations at h11 = {unseen(50).h11}", process)
    for command in ("export", "--front"), ("verify",), ("report",):
        row(f"its `{' '.join(command)}`", cli(*command, folder))
    row("a run that `starts` from it", cli_run(*two, f"starts={folder}")[0])
    for count in (10_000, 100_000):
        overrides = override(unseen(30)), "agent=exhaustive"
        process, folder = cli_run(*overrides, f"budget.solutions={count}")
        row(f"`run agent=exhaustive`, {count:,} solutions at h11 = {unseen(30).h11}", process)
        row("its `export`", cli("export", folder))
        row("its `report`", cli("report", folder))
        row(f"its `verify --limit {count // 100}`", cli("verify", folder, "--limit", count // 100))
        row("its `resume`, for one more", cli("resume", folder, f"budget.solutions={count + 1}"))


class PlainTerm:
    @cyquest.hookimpl
    def cyquest_terms(self) -> dict[str, cyquest.Term]:
        return {"plain": cyquest.objective(lambda state: state["triangles"][0, 0])}


def growth(_: Sequence[str]) -> None:
    cyquest.register(PlainTerm())
    composition = cyquest.make_problem().composition
    print_header(
        *("h11", "Set-up, ms", "Plain term, µs a state"),
        *("`run` to 10 solutions, s", "To 100, s", "Peak MB", "`verify` of 10, s"),
    )
    for polytope in [*map(unseen, (25, 50, 100, 200)), named("h491")]:
        vertices = polytope.vertices
        set_up = wall(lambda v=vertices: cyquest.Problem(composition, Polytope(v)))
        problem = cyquest.make_problem("+terms=plain", override(polytope))
        batch = problem.batch(problem.space.sample(256, np.random.default_rng(0)))
        batch["triangles"]
        plain = wall(partial(batch.value, "plain")) / len(batch)
        (few, folder), (many, _) = (
            cli_run(override(polytope), f"budget.solutions={n}") for n in (10, 100)
        )
        assert summary_of(folder)["solutions"] == 10
        seconds = (f"{process.wall:.1f}" for process in (few, many))
        cells = [polytope.h11, f"{set_up * 1e3:.0f}", f"{plain * 1e6:.1f}", *seconds]
        print_row([*cells, f"{many.megabytes:.0f}", f"{cli('verify', folder).wall:.1f}"])


def threads(_: Sequence[str]) -> None:
    """Whole evaluations along walks by random flips; the best of three passes."""
    print_header("h11 = 100", "Batch", "One thread, µs a state", "Two threads", "Speed-up")
    for search, lanes in itertools.product(("triangulations", "volume"), (64, 256, 1024)):
        overrides = (
            f"search={search}",
            override(volume.polytope_at(100)),
            "spaces.triangulation.encoding=flips",
        )
        problem = cyquest.make_problem(overrides)
        steps = list(
            volume.walk(problem, volume.regular_states(problem, lanes), 10_240 // lanes + 1)
        )
        best = {1: np.inf, 2: np.inf}
        for count in (1, 2) * 3:
            fresh = cyquest.Problem(problem.composition, problem.polytope, count)
            volume.evaluate(fresh, steps[:1])
            best[count] = min(best[count], wall(partial(volume.evaluate, fresh, steps[1:])))
        each = (f"{seconds / lanes / (len(steps) - 1) * 1e6:.1f}" for seconds in best.values())
        print_row([f"`{search}`", lanes, *each, f"{best[1] / best[2]:.2f}"])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (searches, scoring, goals, commands, growth, threads)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--agents", nargs="+", default=AGENTS)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.agents)
        print()
