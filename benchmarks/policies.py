"""Trains the shipped policies: `python benchmarks/policies.py [triangulations] [volume]`.

It overwrites conf/cyquest_conf/policies/NAME.json. The training polytopes are the duals of the test
ladder's, and the ladder's own at sizes that no comparison of agents uses. Neither h23 nor h491 is
among them.
"""

import json
import sys
from pathlib import Path

import numpy as np

from common import DATA, timed
from cyquest.search.search import RunMemory
from cyquest_plugins.polytopes import Polytope
from searching import polytopes, run

FOLDER = Path(__file__).parents[1] / "conf" / "cyquest_conf" / "policies"
TRAINING = (
    "agent.policy=null agent.n_envs=8 agent.learning_rate=1e-3 agent.replay_ratio=16 "
    "agent.buffer_size=1e5 agent.train_steps=1e9 agent.target_every=25 agent.epsilon_end=0.03 "
    "agent.centre=false"
)

Lesson = tuple[str, Polytope]


def duals(least: int, most: int) -> list[Polytope]:
    records = map(json.loads, (DATA / "ladder.jsonl").read_text().splitlines())
    return [Polytope(r["vertices"]).dual() for r in records if least <= r["h21"] <= most]


def triangulations() -> list[Lesson]:
    # Long repairs teach most. Much exploration shows how many flips achieve nothing.
    overrides = "budget.evaluations=1200 agent.epsilon_end=0.2"
    return [(overrides, polytope) for polytope in duals(170, 400) + 4 * duals(230, 400)]


def volume() -> list[Lesson]:
    usual = [p for p in duals(20, 130) if p.favorable]
    usual += [p for h11 in (20, 25, 40, 80) for p in polytopes(h11, favorable=True)[1:2]]
    # Most starts are irregular on these.
    large = [p for p in duals(170, 210) if p.favorable]
    search = "search=volume agent.drift=0.5 budget.evaluations="
    lessons = [(f"{search}1200", p) for p in 2 * usual] + [(f"{search}600", p) for p in large]
    return lessons + [(f"{search}600 terms.volume.weight=-1", p) for p in usual[::2]]


def train(name: str, lessons: list[Lesson]) -> int:
    """Go through the lessons in a shuffled order, as a run goes through a file."""
    shared = RunMemory()
    steps, snapshots = 0, []
    for seed in np.random.default_rng(0).permutation(len(lessons)).tolist():
        overrides, polytope = lessons[seed]
        steps += run(f"{TRAINING} {overrides}", polytope, seed, shared=shared).progress.steps
        if policy := next(iter(shared.objects.values())).policy:
            snapshots.append({key: array.copy() for key, array in policy.arrays().items()})
    # The weights sway from one polytope to the next, so the last half are averaged.
    for key, array in policy.arrays().items():
        array[:] = np.mean([arrays[key] for arrays in snapshots[len(snapshots) // 2 :]], axis=0)
    (FOLDER / f"{name}.json").write_text(policy.to_json())
    return steps


if __name__ == "__main__":
    courses = {"triangulations": triangulations, "volume": volume}
    for name in sys.argv[1:] or courses:
        seconds, steps = timed(lambda name=name: train(name, courses[name]()))
        print(f"{name}: {steps:,} steps in {seconds:.0f} s of CPU time")
