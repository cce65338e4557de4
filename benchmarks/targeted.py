"""The largest volume at the tip: `dqn` against `anneal`, `genetic` and `best_first`.

    python benchmarks/targeted.py [EVALUATIONS [POLYTOPES]]

All agents have their default settings. Each run of `dqn` begins with the shipped policy, which has
seen none of these polytopes, and goes on learning; all of its evaluations and time count.
"""

import sys

import numpy as np

from common import print_header, print_row
from cyquest_plugins.polytopes import Polytope, named
from searching import Outcome, polytopes, run

SEEDS = range(10)
RIVALS = ("anneal", "genetic", "best_first")
OPTIMUM = 5.14200
EVALUATIONS, SECONDS, FITNESS = range(3)


def runs(agent: str, polytope: Polytope, evaluations: int) -> list[Outcome]:
    overrides = f"search=volume agent={agent} budget.evaluations={evaluations}"
    return [run(overrides, polytope, seed) for seed in SEEDS]


def volume_at(outcomes: list[Outcome], column: int, limit: float) -> float:
    """The median over the seeds of the best log10 volume, within a limit on a curve's column."""
    volumes = []
    for progress, _, curve in outcomes:
        # The fitness also holds regularity's score, which is the same on every solution.
        offset = progress.best_fitness - progress.best["volume"] if len(curve) else 0
        volumes.append(curve[curve[:, column] <= limit, FITNESS].max(initial=-np.inf) - offset)
    return float(np.median(volumes))


def on_h23() -> None:
    print(f"h23: the optimum, {OPTIMUM:.5f}, within 1,000 evaluations\n")
    print_header("agent", "seeds that reach it", "their median evaluations")
    for agent in ("dqn", *RIVALS):
        overrides = f"search=volume agent={agent} budget.evaluations=1000"
        outcomes = [run(overrides, named("h23"), seed) for seed in range(20)]
        needed = [
            outcome.curve[-1, EVALUATIONS]
            for outcome in outcomes
            if outcome.progress.best["volume"] > OPTIMUM - 1e-5
        ]
        median = f"{np.median(needed):.0f}" if needed else ""
        print_row([agent, f"{len(needed)} of {len(outcomes)}", median])


def on_the_ladder(budget: int, each: int) -> None:
    print(
        f"\nMedian over {len(SEEDS)} seeds of the best log10 volume. The rivals get {budget:,} "
        "evaluations, and dqn half as many. The last column stops dqn at the best rival's CPU "
        "time, if it has not ended by then.\n"
    )
    print_header(
        "h11, h21",
        *RIVALS,
        "dqn",
        "dqn's evaluations to match the best rival",
        "that rival's time",
        "dqn in that time",
    )
    for h11 in (30, 60, 100):
        for polytope in polytopes(h11, favorable=True)[:each]:
            rivals = [runs(agent, polytope, budget) for agent in RIVALS]
            ours = runs("dqn", polytope, budget // 2)
            finals = [volume_at(outcomes, EVALUATIONS, budget) for outcomes in [*rivals, ours]]
            steps = np.unique(np.concatenate([outcome.curve[:, EVALUATIONS] for outcome in ours]))
            enough = (n for n in steps if volume_at(ours, EVALUATIONS, n) > max(finals[:-1]) - 1e-6)
            needed = next(enough, None)
            best = rivals[int(np.argmax(finals[:-1]))]
            seconds = np.median([outcome.seconds for outcome in best])
            print_row(
                [
                    f"{polytope.h11}, {polytope.h21}",
                    *(f"{volume:.2f}" for volume in finals),
                    f"{needed:,.0f}" if needed else "more",
                    f"{seconds:.2f} s",
                    f"{volume_at(ours, SECONDS, seconds):.2f}",
                ]
            )


def the_least(budget: int) -> None:
    print(f"\nThe least log10 volume in {budget:,} evaluations, as a median over the seeds.\n")
    agents = (*RIVALS, "dqn")
    print_header("h11, h21", *agents)
    for h11 in (30, 60, 100):
        polytope, cells = polytopes(h11, favorable=True)[0], []
        for agent in agents:
            outcomes = runs(f"{agent} terms.volume.weight=-1", polytope, budget)
            cells.append(f"{np.median([o.progress.best['volume'] for o in outcomes]):.2f}")
        print_row([f"{polytope.h11}, {polytope.h21}", *cells])


if __name__ == "__main__":
    budget, each = [*map(int, sys.argv[1:]), *(4000, 2)[len(sys.argv) - 1 :]]
    on_h23()
    on_the_ladder(budget, each)
    the_least(budget // 2)
