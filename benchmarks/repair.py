"""From a random start to a regular triangulation: `dqn` against three simple rules.

The protocol is that of arXiv:2405.21017. Every method gets the same starts, and an episode runs to
a solution or to 1,000 steps. Every evaluation counts, the start's included. `dqn` has its default
settings: each run begins with the shipped policy, which has seen none of these polytopes, and
goes on learning.
"""

import argparse
import sys

import numpy as np

import cyquest
from common import print_header, print_row
from cyquest.search.search import Search
from cyquest_plugins.polytopes import Polytope, named
from searching import polytopes, run, settings_of

SEEDS = range(10)
STARTS = 4  # for each seed and polytope
SECONDS = 3.0  # for each seed and method on h491
RULES = ("random_walk", "obstruction_flip", "redraw")


def obstruction_moves(batch: cyquest.Batch, mask: np.ndarray, rng: np.random.Generator):
    """A random edge of the obstruction, or any edge if none of those can be flipped."""
    assert batch.problem.spaces["triangulation"].encoding.name == "flips"
    within = mask & (batch["obstruction"] > 0)
    return cyquest.random_moves(np.where(within.any(1, keepdims=True), within, mask), rng)


@cyquest.agent
def obstruction_flip(search: Search, n_envs: int = 4) -> None:
    episodes = cyquest.Episodes(search, n_envs, rewarded=False)
    while True:
        episodes.step(obstruction_moves(episodes.batch, episodes.mask, search.rng))


@cyquest.agent
def redraw(search: Search, n_envs: int = 4) -> None:
    while True:
        search.judge(search.problem.batch(search.starts.take(n_envs)))


@cyquest.hookimpl
def cyquest_agents() -> dict[str, cyquest.Agent]:
    return {"obstruction_flip": obstruction_flip, "redraw": redraw}


def rule_costs(polytope: Polytope) -> dict[str, float]:
    """Evaluations a solution. The episodes of all seeds run side by side, each to its end."""
    problem, rng = settings_of("").problem(polytope), np.random.default_rng(0)
    streams = [Search(problem, settings_of("", seed)).starts for seed in SEEDS]
    starts = np.concatenate([stream.take(STARTS) for stream in streams])
    costs = {}
    for rule in RULES:
        batch, evaluations, solutions = problem.batch(starts), 0, 0
        for _ in range(1 + 1000):
            evaluations += len(batch)
            solutions += np.count_nonzero(regular := problem.judge(batch) == 1)
            if not len(batch := batch.select(~regular)):
                break
            mask = problem.space.mask(batch.states)
            if rule == "redraw":
                states = problem.space.sample(len(batch), rng)
            elif rule == "random_walk":
                states = problem.space.move(batch.states, cyquest.random_moves(mask, rng))
            else:
                states = problem.space.move(batch.states, obstruction_moves(batch, mask, rng))
            batch = batch.moved(states)
        costs[rule] = evaluations / solutions
    return costs


def dqn_cost(polytope: Polytope) -> float:
    """With one lane the episodes come in turn, so that no long one is left out at the end."""
    overrides = f"agent.n_envs=1 budget.solutions={STARTS}"
    evaluations = sum(run(overrides, polytope, seed).progress.evaluations for seed in SEEDS)
    return evaluations / (STARTS * len(SEEDS))


def by_evaluations() -> None:
    print(f"Evaluations a solution, over {len(SEEDS)} seeds of {STARTS} starts\n")
    print_header("h11, h21", "dqn", *RULES)
    table = []
    for polytope in polytopes(100) + polytopes(150) + polytopes(200):
        table.append([dqn_cost(polytope), *rule_costs(polytope).values()])
        print_row([f"{polytope.h11}, {polytope.h21}", *(f"{cost:.1f}" for cost in table[-1])])
    means = np.exp(np.log(table).mean(0))
    print_row(["geometric mean", *(f"{mean:.1f}" for mean in means)])
    print_row(["against dqn", *(f"{mean / means[0]:.2f}×" for mean in means)])


def by_time(seeds: range) -> None:
    print(f"\nh491, {len(seeds)} seeds of {SECONDS:g} s; each rule with its best number of lanes\n")
    print_header("agent", "lanes", "solutions", "evaluations", "solutions a second")
    polytope = named("h491")
    run("budget.evaluations=400", polytope, len(SEEDS))  # imports, and compiled code
    for agent in ("dqn", *RULES):
        overrides, lanes = f"agent={agent} budget.evaluations=1e9", "default"
        if agent != "dqn":
            trials = {
                n: run(f"{overrides} agent.n_envs={n}", polytope, len(SEEDS), SECONDS / 2).progress
                for n in (1, 2, 4)
            }
            lanes = max(trials, key=lambda n: (trials[n].found, trials[n].evaluations))
            overrides += f" agent.n_envs={lanes}"
        outcomes = [run(overrides, polytope, seed, SECONDS) for seed in seeds]
        found = sum(outcome.progress.found for outcome in outcomes)
        evaluations = sum(outcome.progress.evaluations for outcome in outcomes)
        rate = found / sum(outcome.seconds for outcome in outcomes)
        print_row([agent, lanes, found, f"{evaluations:,}", f"{rate:.1f}"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--h491", type=int, metavar="SEEDS", help="only the table for h491")
    only = parser.parse_args().h491
    cyquest.register(sys.modules[__name__])
    if not only:
        by_evaluations()
    by_time(range(only) if only else SEEDS)
