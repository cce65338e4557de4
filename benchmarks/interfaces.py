"""What each way in costs: start-up, `cyquest.evaluate`, and the two environments.

python benchmarks/interfaces.py
"""

import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv

import cyquest
from common import ladder, print_header, print_row, python, timed
from cyquest_plugins.polytopes import import_cytools
from peers import toric_volume

COMMANDS = [
    "--help",
    "run search=volume --cfg",
    "run polytope=delta1 agent=exhaustive",
    "run search=volume agent=anneal budget.evaluations=100",
]
# For each h11, how many triangulations cyquest scores, and how many of them CYTools does.
COUNTS = {25: (200, 20), 50: (100, 10), 100: (40, 5)}
N_ENVS = 64


def start_up(command: str) -> float:
    """The CPU seconds of the whole process, with the caches warm."""
    seconds = []
    for _ in range(2):
        with tempfile.TemporaryDirectory() as folder:
            place = [f"hydra.run.dir={folder}"] * command.startswith("run")
            seconds.append(python("-m", "cyquest", *command.split(), *place).cpu)
    return min(seconds)


def volumes(h11: int) -> list[Any]:
    """Milliseconds for the volume of a CYTools triangulation, which neither side has to make."""
    record = next(record for record in ladder(h11) if record["favorable"])
    polytope, (ours, theirs) = import_cytools().Polytope(record["vertices"]), COUNTS[h11]
    with tempfile.TemporaryDirectory() as folder:
        search = ["agent=anneal", f"budget.solutions={ours + 1}", "budget.seconds=2"]
        found = cyquest.run(search, f"hydra.run.dir={folder}", polytope=polytope, quiet=True)
        warm, *frsts = (polytope.triangulate(heights=each.heights) for each in found.solutions)
    cyquest.evaluate(warm, "search=volume"), toric_volume(warm)
    own = timed(lambda: cyquest.evaluate(frsts, "search=volume"))[0] / len(frsts)
    peer = timed(lambda: [*map(toric_volume, frsts[:theirs])])[0] / theirs
    return [h11, len(frsts), f"{1e3 * own:.2f}", f"{1e3 * peer:.1f}", f"{peer / own:.0f}×"]


def steps_a_second(make: Callable[[], Any], steps: int) -> str:
    """Random allowed moves, as `MaskablePPO` asks for and makes them."""
    envs, rng = make(), np.random.default_rng(0)
    envs.reset()

    def walk(steps: int) -> None:
        for _ in range(steps):
            envs.step(cyquest.random_moves(np.stack(envs.env_method("action_masks")), rng))

    walk(3)
    return f"{steps * envs.num_envs / timed(lambda: walk(steps))[0]:,.0f}"


def environments(search: str) -> list[str]:
    overrides = [*search.split(), "seed=0"]
    single = steps_a_second(lambda: DummyVecEnv([lambda: cyquest.make_env(overrides)]), 2000)
    batched = steps_a_second(lambda: cyquest.make_vec_env(overrides, n_envs=N_ENVS), 150)
    return [f"`{search}`", single, batched]


def main() -> None:
    print_header("`cyquest`", "CPU seconds")
    for command in COMMANDS:
        print_row([f"`{command}`", f"{start_up(command):.2f}"])
    print()
    print_header("h11", "Triangulations", "`evaluate`, ms each", "CYTools, ms each", "Ratio")
    for h11 in COUNTS:
        print_row(volumes(h11))
    print()
    print_header("Steps a second", "`make_env`", f"`make_vec_env`, {N_ENVS} environments")
    for search in ["search=fermat", "polytope=h23", "search=volume", "search=bundles"]:
        print_row(environments(search))


if __name__ == "__main__":
    main()
