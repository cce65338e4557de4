"""Trains the shipped policies: `python benchmarks/policies.py [triangulations] [objectives]`.

It overwrites conf/cyquest_conf/policies/NAME.json. The training polytopes are the duals of the test
ladder's, and the ladder's own at sizes that no comparison of agents uses. Neither h23 nor h491 is
among them.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

os.environ["CYQUEST_PLUGINS"] = str(Path(__file__).with_name("user_terms.py"))

from common import DATA, timed
from cyquest.agents.dqn.climbing.inputs import COLUMNS
from cyquest.agents.dqn.policy import Policy, new_layers
from cyquest.search.search import RunMemory
from cyquest_plugins.polytopes import Polytope
from searching import polytopes, run
from unseen import unseen
from user_terms import TUNED

FOLDER = Path(__file__).parents[1] / "conf" / "cyquest_conf" / "policies"
SCRATCH = tempfile.TemporaryDirectory()
TRAINING = (
    f"agent.save={SCRATCH.name}/last.json agent.replay_ratio=16 "
    "agent.buffer_size=1e5 agent.train_steps=1e9 agent.target_every=25 agent.centre=false"
)

Lesson = tuple[str, Polytope]


def duals(least: int, most: int) -> list[Polytope]:
    records = map(json.loads, (DATA / "ladder.jsonl").read_text().splitlines())
    return [Polytope(r["vertices"]).dual() for r in records if least <= r["h21"] <= most]


def triangulations() -> list[Lesson]:
    # Long repairs teach most. Much exploration shows how many flips achieve nothing.
    overrides = (
        "agent.policy=null agent.n_envs=8 agent.learning_rate=1e-3 agent.epsilon_end=0.2 "
        "budget.evaluations=1200"
    )
    return [(overrides, polytope) for polytope in duals(170, 400) + 4 * duals(230, 400)]


def objectives() -> list[Lesson]:
    """Each tuning term on several polytopes. The network starts out as the hand rule."""
    shapes = [p for h11 in (25, 40, 50, 80) for p in polytopes(h11, favorable=True)[1:4]]
    rng, lessons = np.random.default_rng(0), []
    start = f"agent.policy={_hand_rule_as_network(rng)} agent.learning_rate=5e-4 agent.n_envs=6"
    for overrides in 6 * [*TUNED.values()]:
        polytope = shapes[rng.integers(len(shapes))]
        lessons.append(
            (f"{overrides} {start} agent.epsilon_end=0.1 budget.evaluations=900", polytope)
        )
    for h11 in 4, 5:
        bundles = f"search=bundles +terms=charge_spread {start} budget.evaluations=1500"
        lessons += [(bundles, unseen(h11, seed)) for seed in range(2)]
    return lessons


def _hand_rule_as_network(rng: np.random.Generator) -> Path:
    """A file with random hidden layers, whose first units pass the column `promise` through."""
    layers = new_layers([len(COLUMNS), 32, 32, 1], len(COLUMNS), rng)
    for weights, _ in layers:
        weights[:, 0] = np.arange(len(weights)) == 0
    path = Path(SCRATCH.name, "start.json")
    path.write_text(Policy(COLUMNS, layers).to_json())
    return path


def train(name: str, lessons: list[Lesson]) -> int:
    """Go through the lessons in a shuffled order, as a run goes through a file."""
    shared = RunMemory()
    steps, snapshots = 0, []
    for seed in np.random.default_rng(0).permutation(len(lessons)).tolist():
        overrides, polytope = lessons[seed]
        steps += run(f"{TRAINING} {overrides}", polytope, seed, shared=shared).progress.steps
        if model := next(iter(shared.objects.values())).model:
            policy = model.weights
            snapshots.append({key: array.copy() for key, array in policy.arrays().items()})
    # The weights sway from one polytope to the next, so the last half are averaged.
    for key, array in policy.arrays().items():
        array[:] = np.mean([arrays[key] for arrays in snapshots[len(snapshots) // 2 :]], axis=0)
    (FOLDER / f"{name}.json").write_text(policy.to_json())
    return steps


if __name__ == "__main__":
    courses = {"triangulations": triangulations, "objectives": objectives}
    for name in sys.argv[1:] or courses:
        seconds, steps = timed(lambda name=name: train(name, courses[name]()))
        print(f"{name}: {steps:,} steps in {seconds:.0f} s of CPU time")
