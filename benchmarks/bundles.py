"""Line bundle sums: the terms against NumPy, complete lists, and the agents at equal time.

python benchmarks/bundles.py [terms] [lists] [slices] [agents] [process] [threads] [--seconds 60]
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import cyquest
from common import DATA, ladder, print_header, print_row, python, timed
from cyquest.search import clock
from peers import numpy_terms

INDICES, MODELS = "search=three_families", "search=standard_models"
TERMS = ("gut", "structure_group", "anomaly", "spectrum", "slope")
AGENTS = ("dqn", "anneal", "genetic", "best_first")
POLYTOPES = {
    record["h11"]: f"polytope.vertices={record['vertices']}"
    for record in map(json.loads, (DATA / "bundle_polytopes.jsonl").read_text().splitlines())
}
CICY_7447 = "geometry.data={configuration:[[1,1,1],[1,1,1],[1,1,1],[1,1,1],[1,1,1]]}"
FOLDER = tempfile.TemporaryDirectory()


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=FOLDER.name)) / "run"


def run(*overrides: str) -> cyquest.Results:
    return cyquest.run(overrides, f"hydra.run.dir={new_folder()}", quiet=True)


def searching(results: cyquest.Results) -> float:
    seconds = results.summary["seconds"]
    return seconds["search"] + seconds["train"]


def count_cpu_time(cpu: bool) -> None:
    """Make budgets and summaries count CPU seconds, so that other jobs do not change them."""
    clock.time = SimpleNamespace(perf_counter=time.process_time) if cpu else time


def of_one_class(problem: cyquest.Problem) -> cyquest.Batch:
    states = problem.space.sample(1024, np.random.default_rng(0))
    slots = problem.space.slots["triangulation"]
    states[:, slots] = problem.space.starts(1, np.random.default_rng(0))[0, slots]
    return problem.batch(states)


def numpy_inputs(batch: cyquest.Batch) -> list[np.ndarray]:
    """The charges, then the other arguments of `numpy_terms`, which gets the probes too."""
    geometry = batch["bundle_geometry"][0]
    arrays = batch["charges"], geometry.kappa, geometry.c2, geometry.rays, geometry.probes.T
    return [array.astype(float) for array in arrays]


def terms(_: float) -> None:
    print_header("Five terms on", "cyquest, µs a state", "NumPy, µs a state", "Ratio")
    for name, polytope in ("delta3", "polytope=delta3"), ("h11 = 10", POLYTOPES[10]):
        first = of_one_class(cyquest.make_problem(INDICES, polytope))
        states, (charges, *data) = first.states, numpy_inputs(first)
        # As after a move of the bundle: the class is known, and nothing about the charges is.
        before = first.moved(np.roll(states, 1, axis=0))

        def ours(before: cyquest.Batch = before, states: np.ndarray = states) -> list[np.ndarray]:
            batch = before.moved(states)
            return [batch.score(term) for term in TERMS]

        scores = np.transpose(ours())
        fast = timed(lambda: [ours() for _ in range(50)])[0] / (50 * len(states))
        slow, plain = timed(lambda: numpy_terms(charges, *data))  # noqa: B023
        assert np.allclose(plain, np.column_stack([scores[:, :4] == 1, scores[:, 4]]))
        slow /= len(states)
        print_row([name, f"{fast * 1e6:.2f}", f"{slow * 1e6:.0f}", f"{slow / fast:.0f}×"])


def lists(_: float) -> None:
    print_header("Complete list", "max_charge", "Solutions", "Undecided", "CPU s")
    four, tetraquadric = "terms.spectrum.group_order=4", "polytope=tetraquadric"
    for name, bound, *overrides in [
        ("delta3, standard models", 4, MODELS),
        ("tetraquadric, g = 4, standard models", 7, MODELS, tetraquadric, four),
        ("tetraquadric, bundles", 2, "search=bundles", tetraquadric),
        ("h11 = 7, standard models", 1, MODELS, POLYTOPES[7]),
        ("CICY 7447, g = 4, up to symmetry", 7, INDICES, CICY_7447, four, "up_to_symmetry=true"),
    ]:
        results = run(*overrides, f"spaces.bundle.max_charge={bound}", "agent=exhaustive")
        counts = (f"{results.summary[key]:,}" for key in ("solutions", "undecided"))
        print_row([name, bound, *counts, f"{searching(results):.2f}"])


def slices(_: float) -> None:
    """A list in one go, and again under budgets of a tenth of that time."""
    print_header("List", "Solutions", "In one go, CPU s", "Slices", "In slices, CPU s", "Ratio")
    eight = f"polytope.vertices={ladder(8)[1]['vertices']}"
    for name, *overrides in [
        ("bundles, tetraquadric", "search=bundles", "polytope=tetraquadric"),
        ("standard_models, h11 = 8", MODELS, eight),
    ]:
        overrides += ["spaces.bundle.max_charge=2", "agent=exhaustive"]
        whole = run(*overrides)
        step, count = searching(whole) / 10, 1
        part = run(*overrides, f"budget.seconds={step}")
        while part.summary["stopped_by"] == "seconds" and count < 100:
            count += 1
            part = cyquest.resume(part.path, f"budget.seconds={searching(part) + step}", quiet=True)
        assert part.table["evaluation"].equals(whole.table["evaluation"])
        times = searching(whole), searching(part)
        cells = f"{times[0]:.1f}", count, f"{times[1]:.1f}", f"{times[1] / times[0]:.2f}"
        print_row([name, f"{len(whole.solutions):,}", *cells])


def agents(seconds: float) -> None:
    print_header(f"Standard models in {seconds:g} CPU s", *AGENTS)
    for h11, polytope in POLYTOPES.items():
        runs = (run(MODELS, polytope, f"agent={a}", f"budget.seconds={seconds}") for a in AGENTS)
        print_row([f"h11 = {h11}", *(f"{len(results.solutions):,}" for results in runs)])


def numpy_annealing(batch: cyquest.Batch, starts: np.ndarray, seconds: float) -> int:
    """How many bundles pass the index tests, in Metropolis chains. It proves no stability."""
    _, *data = numpy_inputs(batch)
    kappa, c2, rays, _ = data
    rng, chains, (first, second) = (
        np.random.default_rng(0),
        np.arange(len(starts)),
        np.triu_indices(5, 1),
    )

    def defects(k: np.ndarray) -> np.ndarray:
        lines = np.concatenate([k, k[:, first] + k[:, second]], axis=1)
        squares = (
            lines[..., None] * (lines @ kappa.reshape(len(c2), -1)).reshape(*lines.shape, -1)
        ).sum(axis=2)
        index = ((2 * squares + c2) * lines).sum(axis=2) / 12
        excess = np.maximum(index, -3 - index).clip(0).sum(axis=1) + abs(
            index[:, :5].sum(axis=1) + 3
        )
        deficit = -((c2 + squares[:, :5].sum(axis=1) / 2) @ rays.T).clip(max=0).sum(axis=1)
        slopes = lines @ data[3]
        one_signed = ((slopes.min(axis=2) >= 0) | (slopes.max(axis=2) <= 0)).sum(axis=1)
        return np.log1p(excess / 4) + np.log1p(deficit / 8) + one_signed / 2

    k, found, began = starts.astype(float), set(), time.process_time()
    energy = defects(k)
    while time.process_time() < began + seconds:
        up, divisor = rng.integers(5, size=len(k)), rng.integers(len(c2), size=len(k))
        moved = k.copy()
        moved[chains, up, divisor] += 1
        moved[chains, (up + rng.integers(1, 5, len(k))) % 5, divisor] -= 1
        proposed = defects(moved)
        taken = proposed <= energy + 0.15 * rng.exponential(size=len(k))
        k[taken], energy[taken] = moved[taken], proposed[taken]
        if len(passing := moved[proposed == 0]):
            passing = passing[numpy_terms(passing, *data).min(axis=1) == 1]
            found |= {frozenset(map(bytes, bundle + 0.0)) for bundle in passing}
    return len(found)


def process(_: float) -> None:
    """The default agent, with start-up and export, against a peer that works for ten seconds."""
    print_header("h11", "The peer's candidates in 10 CPU s", "cyquest's models, CPU s", "Ratio")
    for h11 in 7, 10:
        problem = cyquest.make_problem(INDICES, POLYTOPES[h11])
        starts = problem.batch(problem.space.starts(128, np.random.default_rng(0)))["charges"]
        count = numpy_annealing(of_one_class(problem), starts, 10)
        folder, budget = new_folder(), f"budget.solutions={max(count, 1)}"
        arguments = INDICES, POLYTOPES[h11], budget, f"hydra.run.dir={folder}"
        seconds = python("-m", "cyquest", "run", *arguments).cpu
        seconds += python("-m", "cyquest", "export", folder).cpu
        print_row([h11, count, f"{seconds:.1f}", f"{10 / seconds:.1f}×"])


def threads(_: float) -> None:
    count_cpu_time(False)
    print_header("h11 = 10", "agent.n_envs", "One thread, s", "Two threads, s", "Ratio")
    for search in "search=bundles", MODELS:
        for lanes in 64, 1024:
            job = search, POLYTOPES[10], f"agent.n_envs={lanes}", "budget.evaluations=20000"
            one, two = (searching(run(*job, f"threads={n}")) for n in (1, 2))
            print_row([search, lanes, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}"])
    count_cpu_time(True)


def main() -> None:
    tables = {table.__name__: table for table in (terms, lists, slices, agents, process, threads)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    count_cpu_time(True)
    # Imports and compilation are paid once, outside the figures.
    for agent in "exhaustive", "dqn":
        run(MODELS, f"agent={agent}", "budget.evaluations=500")
    for name in arguments.tables:
        tables[name](arguments.seconds)
        print()


if __name__ == "__main__":
    main()
