"""`dqn` against `anneal`, `genetic` and `best_first`, on objectives that it was not trained on.

    python benchmarks/objectives.py [PART ...] [--agents AGENT ...] [--seeds N] [--cache FOLDER]

The parts are `evaluations`, `seconds`, `costly`, `volume`, `h23` and `learning`; all take about an
hour. Every agent has its default settings, and each figure is the median of five seeds. The
polytopes come from `unseen`, and had no part in training or tuning. With `--cache`, finished runs
are kept, and with `--agents` only the runs of those agents are made, and no table.

Time is CPU time. It includes all of `dqn`'s learning, but no import and no compilation.
"""

import argparse
import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

os.environ["CYQUEST_PLUGINS"] = str(Path(__file__).with_name("user_terms.py"))

import cyquest.agents.dqn.model
from common import print_header, print_row
from cyquest_plugins.polytopes import Polytope, named
from searching import run
from unseen import unseen
from user_terms import CASES

RIVALS = ("anneal", "genetic", "best_first")
EVALUATIONS, SECONDS, COST, COSTLY_SECONDS = 3000, 10, 0.02, 60
H23_OPTIMUM = 5.14200
HAND_RULE = f"agent.policy={Path(__file__).with_name('hand_rule.json')} agent.replay_ratio=0"


class Case(NamedTuple):
    name: str
    h11: int
    number: int = 1

    @property
    def polytope(self) -> Polytope:
        return named("h23") if self.h11 == 23 else rich(self.h11, self.number)


TIMED = [
    *(Case(name, 30) for name in ("qcd_candidates", "stiff_metric", "curvature", "widest_gap")),
    *(Case(name, 60) for name in ("median_gap", "few_small_curves", "hubs", "two objectives")),
    *(Case(name, 100) for name in ("even_divisors", "cubes_near_six", "worldsheet", "QCD divisor")),
]
COUNTED = [
    *TIMED,
    *(Case(name, 30, 2) for name in ("one_divisor", "window")),
    *(Case(name, 60, 2) for name in ("odd_triangles", "rare constraint", "target")),
    Case("sparse_kappa", 100, 2),
    Case("large_charges", 5),
    Case("uneven_indices", 6),
]
VOLUMES = [
    Case(name, h11, number)
    for h11 in (30, 60, 100)
    for number in (1, 2)
    for name in ("largest volume", "least volume")
]


@cache
def rich(h11: int, number: int) -> Polytope:
    """The `number`th unseen polytope. From h11 = 30, its 2-faces must have many interior edges."""
    for seed in range(1000):
        polytope = unseen(h11, 100 + seed)
        edges = cyquest.make_problem("search=volume", polytope=polytope).space.n_moves
        number -= h11 < 30 or edges >= 1.4 * h11
        if not number:
            return polytope
    raise AssertionError


def curves(case: Case, agent: str, evaluations: int | None, seeds: int = 0) -> list[np.ndarray]:
    """For each seed, rows of (evaluations, seconds, best fitness); the last is at the end."""
    budget = f"budget.evaluations={evaluations}" if evaluations else "budget.seconds=1e6"
    overrides = f"{CASES[case.name]} agent={agent} {budget}"
    seconds = np.inf if evaluations else SECONDS
    return [_curve(case, overrides, seed, seconds) for seed in range(seeds or ARGUMENTS.seeds)]


def counted(case: Case, agent: str) -> list[np.ndarray]:
    """Runs of at least `EVALUATIONS`. dqn ignores its budget, so a longer run begins the same."""
    if agent == "dqn" and case in TIMED:
        runs = curves(case, agent, None)
        if min(curve[-1, 0] for curve in runs) >= EVALUATIONS:
            return runs
    return curves(case, agent, EVALUATIONS)


def _curve(case: Case, overrides: str, seed: int, seconds: float) -> np.ndarray:
    key = repr((case, overrides.replace(str(Path(__file__).parent), ""), seed))
    agent = overrides.split("agent=")[1].split()[0]
    name = f"{agent}-{hashlib.sha1(key.encode()).hexdigest()}.npy"
    if ARGUMENTS.cache and (ARGUMENTS.cache / name).exists():
        return np.load(ARGUMENTS.cache / name)
    _warm_up(case, overrides.rsplit(" ", 1)[0])
    progress, spent, curve = run(overrides, case.polytope, seed, seconds)
    best = curve[-1, 2] if len(curve) else -np.inf
    curve = np.vstack([curve, [progress.evaluations, spent, best]])
    if ARGUMENTS.cache:
        np.save(ARGUMENTS.cache / name, curve)
    return curve


@cache
def _warm_up(case: Case, overrides: str) -> None:
    run(f"{overrides} budget.evaluations=150", case.polytope, 99)


def median(runs: list[np.ndarray], within: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> float:
    """The median of the best fitness among the rows whose evaluations and seconds are `within`."""
    bests = [c[within(c[:, 0], c[:, 1]), 2].max(initial=-np.inf) for c in runs]
    return float(np.median(bests))


def compare(title: str, cases: list[Case], result: Callable[[Case, str], float]) -> None:
    """Print a table of `result(case, agent)`, and count dqn's places. A tie is shared."""
    if ARGUMENTS.agents:
        for case in cases:
            for agent in ARGUMENTS.agents:
                result(case, agent)
        return
    print(f"\n{title}\n")
    print_header("case", "h11, h21", *RIVALS, "dqn", "place")
    places = []
    for case in cases:
        *rivals, ours = (result(case, agent) for agent in (*RIVALS, "dqn"))
        tolerance = 1e-6 * max(1, abs(ours)) if np.isfinite(ours) else 0
        place = 1 + sum(rival > ours + tolerance for rival in rivals)
        tied = place == 1 and max(rivals) >= ours - tolerance
        places.append(place)
        hodge = f"{case.polytope.h11}, {case.polytope.h21}"
        print_row(
            [case.name, hodge, *(f"{v:.5g}" for v in (*rivals, ours)), f"{place}{'=' * tied}"]
        )
    print(f"\ndqn is first in {places.count(1)} of {len(places)}, and last in {places.count(4)}.")


def by_evaluations(cases: list[Case], budget: int, full_run: bool) -> None:
    def result(case: Case, agent: str) -> float:
        limit = budget // 2 if agent == "dqn" else budget
        runs = counted(case, agent) if full_run else curves(case, agent, limit)
        return median(runs, lambda n, _: n <= limit)

    compare(f"Best fitness in {budget:,} evaluations; dqn gets half as many.", cases, result)


def by_seconds() -> None:
    def result(case: Case, agent: str) -> float:
        return median(curves(case, agent, None), lambda _, seconds: seconds <= SECONDS)

    compare(f"Best fitness in {SECONDS} s.", TIMED, result)


def costly() -> None:
    def result(case: Case, agent: str) -> float:
        runs = counted(case, agent)
        return median(runs, lambda n, seconds: seconds + COST * n <= COSTLY_SECONDS)

    title = f"Best fitness in {COSTLY_SECONDS} s, with {COST} s charged for each evaluation."
    compare(title, COUNTED, result)


def on_h23() -> None:
    print(f"\nh23's largest volume, {H23_OPTIMUM:.5f}, within 1,000 evaluations.\n")
    print_header("agent", "seeds that reach it", "their median evaluations")
    for agent in ARGUMENTS.agents or (*RIVALS, "dqn"):
        runs = curves(Case("largest volume", 23), agent, 1000, 20)
        # The fitness also holds regularity's score of 1.
        needed = [c[-2, 0] for c in runs if c[-1, 2] - 1 > H23_OPTIMUM - 1e-5]
        print_row([agent, f"{len(needed)} of 20", f"{np.median(needed):.0f}" if needed else ""])


def learning() -> None:
    print(f"\nBest fitness of dqn's variants in {EVALUATIONS // 2:,} evaluations.\n")
    print_header("case", "hand rule", "dqn")
    wins = np.zeros(3, int)
    for case in TIMED[::2]:
        rule = curves(case, f"dqn {HAND_RULE}", EVALUATIONS // 2)
        both = rule, counted(case, "dqn")
        by_rule, ours = (median(runs, lambda n, _: n <= EVALUATIONS // 2) for runs in both)
        wins[int(np.sign(round(ours - by_rule, 6))) + 1] += 1
        print_row([case.name, f"{by_rule:.5g}", f"{ours:.5g}"])
    print(f"\nThe network is better in {wins[2]}, equal in {wins[1]} and worse in {wins[0]}.")


PARTS = {
    "evaluations": lambda: by_evaluations(COUNTED, EVALUATIONS, full_run=True),
    "costly": costly,
    "seconds": by_seconds,
    "volume": lambda: by_evaluations(VOLUMES, 2000, full_run=False),
    "h23": on_h23,
    "learning": learning,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--agents", nargs="+")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cache", type=Path)
    ARGUMENTS = parser.parse_args()
    for part in ARGUMENTS.parts:
        PARTS[part]()
