"""Line bundle sums: the terms against NumPy, complete lists, and the agents on standard models.

python benchmarks/bundles.py [--seeds 5]
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from scipy.optimize import brentq

import cyquest
from common import print_header, print_row, timed
from peers import numpy_terms

MODELS = "search=standard_models"
# h11 = 6, with four classes.
SIX = (
    "polytope.vertices=[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1],[-1,0,0,0],[0,-1,0,0],"
    "[1,1,-1,1],[0,0,-1,-1],[-1,-1,0,-1],[-1,0,0,-1]]"
)
TERMS = ("gut", "structure_group", "anomaly", "spectrum", "slope")
RIVALS = ("anneal", "genetic", "best_first")


def of_one_class(problem: cyquest.Problem) -> cyquest.Batch:
    states = problem.space.sample(1024, np.random.default_rng(0))
    slots = problem.space.slots["triangulation"]
    states[:, slots] = states[0, slots]
    return problem.batch(states)


def numpy_inputs(batch: cyquest.Batch) -> list[np.ndarray]:
    """The charges, then the other arguments of `numpy_terms`."""
    geometry = batch["bundle_geometry"][0]
    r, s = np.triu_indices(len(geometry.rays))
    on_rays = np.einsum("ijk,pj,pk->ip", geometry.kappa, geometry.rays[r], geometry.rays[s])
    arrays = batch["charges"], geometry.kappa, geometry.c2, geometry.rays, on_rays
    return [array.astype(float) for array in arrays]


def term_seconds(problem: cyquest.Problem) -> tuple[float, float]:
    """For one state: cyquest's, and NumPy's."""
    first = of_one_class(problem)
    states, (charges, *data) = first.states, numpy_inputs(first)
    # As after a move of the bundle: the class is known, and nothing about the charges is.
    before = first.moved(np.roll(states, 1, axis=0))

    def ours() -> list[np.ndarray]:
        batch = before.moved(states)
        return [batch.score(term) for term in TERMS]

    scores = np.transpose(ours())
    fast = timed(lambda: [ours() for _ in range(100)])[0] / (100 * len(states))
    slow, plain = timed(lambda: [numpy_terms(k, *data) for k in charges])
    assert np.allclose(plain, np.column_stack([scores[:, :4] == 1, scores[:, 4]]))
    return fast, slow / len(states)


def time_terms(name: str, polytope: str) -> None:
    fast, slow = term_seconds(cyquest.make_problem(MODELS, polytope))
    print_row([name, f"{fast * 1e6:.2f}", f"{slow * 1e6:.0f}", f"{slow / fast:.0f}x"])


def run(folder: str, *overrides: str) -> tuple[float, cyquest.Results]:
    path = Path(tempfile.mkdtemp(dir=folder)) / "run"
    return timed(lambda: cyquest.run(overrides, f"hydra.run.dir={path}", quiet=True))


def time_lists(folder: str) -> None:
    print_header("Complete list", "max_charge", "Solutions", "Undecided", "CPU s")
    for name, bound, *overrides in [
        ("delta3, models", 4, MODELS),
        ("tetraquadric, g = 2", 4, MODELS, "polytope=tetraquadric", "terms.spectrum.group_order=2"),
        ("tetraquadric, g = 4", 7, MODELS, "polytope=tetraquadric", "terms.spectrum.group_order=4"),
        ("tetraquadric, bundles", 2, "search=bundles", "polytope=tetraquadric"),
        ("h11 = 6, models", 1, MODELS, SIX),
    ]:
        charge = f"spaces.bundle.max_charge={bound}"
        seconds, results = run(folder, *overrides, charge, "agent=exhaustive")
        counts = (f"{results.summary[key]:,}" for key in ("solutions", "undecided"))
        print_row([name, bound, *counts, f"{seconds:.2f}"])


def race(folder: str, agent: str, seeds: int, *overrides: str) -> float:
    """Print the medians over the seeds, and return that of the evaluations."""
    runs = [run(folder, MODELS, f"agent={agent}", f"seed={s}", *overrides) for s in range(seeds)]
    found, evaluations = (
        [results.summary[key] for _, results in runs] for key in ("solutions", "evaluations")
    )
    seconds = median(seconds for seconds, _ in runs)
    spread = f"{min(evaluations):,} to {max(evaluations):,}"
    print_row(
        [agent, seeds, median(found), f"{median(evaluations):,.0f}", spread, f"{seconds:.1f}"]
    )
    return median(evaluations)


def draws_for_half(folder: str) -> float:
    """The number of uniform draws that find half of delta3's models on average."""
    solutions = run(folder, MODELS, "agent=exhaustive")[1].solutions
    space = cyquest.make_problem(MODELS).space
    states = np.array([solutions.state(i) for i in range(len(solutions))])
    chances = space.multiplicity(states) / space.count
    return brentq(lambda n: np.exp(-n * chances).mean() - 0.5, 1, 1e20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = parser.parse_args().seeds
    print_header("Five terms on", "cyquest, µs a state", "NumPy, µs a state", "Ratio")
    time_terms("delta3", "polytope=delta3")
    time_terms("tetraquadric", "polytope=tetraquadric")
    time_terms("h11 = 6", SIX)
    columns = "Seeds", "Models", "Evaluations, median", "Range", "CPU s"
    with tempfile.TemporaryDirectory() as folder:
        # Imports and compilation are paid once, outside the figures.
        for agent in ("exhaustive", "dqn", *RIVALS):
            run(folder, MODELS, f"agent={agent}", "budget.evaluations=2000")
        print()
        time_lists(folder)
        print()
        print_header("To 50 of delta3's 100 models", *columns)
        needed = race(folder, "dqn", seeds, "budget.solutions=50", "budget.seconds=300")
        for agent in RIVALS:
            race(folder, agent, min(seeds, 3), "budget.solutions=50", "budget.evaluations=2000000")
        race(
            folder,
            "random_walk",
            1,
            "budget.solutions=50",
            f"budget.evaluations={100 * needed:.0f}",
        )
        print(f"\nUniform draws would need {draws_for_half(folder):.1e} evaluations.\n")
        print_header("To 50 models at h11 = 6, max_charge 4", *columns)
        for agent in ("dqn", "anneal"):
            race(folder, agent, 1, SIX, "budget.solutions=50", "budget.seconds=20")


if __name__ == "__main__":
    main()
