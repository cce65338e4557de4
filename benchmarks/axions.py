"""Axion spectra against CYTools and 300-bit arithmetic, and how well the agents find them.

    python benchmarks/axions.py [speed] [precision] [targets] [coupling] [--h11 23 100]

speed: cyquest gets bare states through the batch API, and its time includes the regularity check,
the tip and all masses, decay constants and couplings. "One flip" is a walk by random flips, 64
lanes at a time (4 above h11 = 100); "new class" is independent random states. CYTools gets
ready-made FRSTs and takes its quickest way to a metric: the toric cone, its tip, and the inverse
metric from the sparse intersection numbers. It stops there, short of a spectrum.

precision: the largest errors over all axions, on a random class and on the winners of short
searches for the least decay constant and the largest coupling.

targets: the two targets on each polytope are the largest and the least log10 f of the lightest
axion that `anneal` finds in 3,000 evaluations. So some class has them, far from the typical ones.

coupling: the largest photon coupling on h491, whose winner is then verified.
"""

import argparse
import tempfile
from functools import partial

import numpy as np

import cyquest
import searching
from common import print_header, print_row, timed
from cyquest.results.verify import Verification
from cyquest_plugins.axions.reference import ExactAxions
from peers import inverse_metric
from volume import polytope_at, record_of, regular_states, walk

COMPOSITION = cyquest.make_problem("search=axions").composition
SPECTRUM = ("axion_decay_constants", "axion_masses", "axion_photon_couplings")
COUPLING = ("~terms.decay_constant", "+terms=photon_coupling")
EVALUATIONS, TOLERANCE = 3000, 0.01
PEERS_UP_TO = 100


def problem_at(h11: int) -> cyquest.Problem:
    problem = cyquest.Problem(COMPOSITION, polytope_at(h11))
    problem.constant("axions")
    return problem


def evaluate(problem: cyquest.Problem, steps: list[np.ndarray]) -> None:
    for states in steps:
        problem.evaluate(problem.batch(states))


def speed(sizes: list[int], _: int) -> None:
    print_header("h11", "one flip", "new class", "CYTools", "over one flip", "over new class")
    for h11 in sizes or (23, 60, 100, 491):
        lanes, length = (64, 30) if h11 <= PEERS_UP_TO else (4, 12)
        problem = problem_at(h11)
        steps = list(walk(problem, regular_states(problem, lanes), length))
        evaluate(problem, [steps[0][:1]])  # loads the kernels
        problem = problem_at(h11)
        cold = timed(partial(evaluate, problem, steps[:1]))[0] / lanes
        warm = timed(partial(evaluate, problem, steps[1:]))[0] / lanes / (length - 1)
        cells = [h11, f"{warm * 1e6:,.0f} µs", f"{cold * 1e6:,.0f} µs"]
        if h11 > PEERS_UP_TO:
            print_row([*cells, "", "", ""])
            continue
        polytope, times = problem.polytope.to_cytools(), []
        for state in problem.batch(steps[-1][:6]):
            frst = polytope.triangulate(heights=np.array(record_of(state)["heights"], float))
            times.append(timed(partial(inverse_metric, frst))[0])
        peer = np.median(times[1:])  # the first also sets the polytope up
        print_row([*cells, f"{peer * 1e3:.0f} ms", f"{peer / warm:,.0f}×", f"{peer / cold:,.0f}×"])


def search(h11: int, *overrides: str) -> cyquest.Results:
    folder = f"hydra.run.dir={tempfile.mkdtemp()}/run"
    arguments = "search=axions", "keep=1", folder, *overrides
    return cyquest.run(*arguments, polytope=polytope_at(h11), quiet=True)


def errors(solution: cyquest.Solution) -> list[str]:
    exact = ExactAxions(solution, COMPOSITION.quantity_settings()["axions"]).spectrum
    cells = [f"{np.linalg.norm(solution.tip):.0e}"]
    for name in SPECTRUM:
        right = np.array(exact[name])
        scale = 1 if name == "axion_decay_constants" else np.maximum(np.abs(right), 1)
        cells.append(f"{np.max(np.abs(solution[name] - right) / scale):.0e}")
    return cells


def precision(sizes: list[int], _: int) -> None:
    rows = []
    for h11 in sizes or (100, 200, 491):
        budget = f"budget.evaluations={1000 if h11 < 491 else 500}"
        for name, overrides in {
            "first found": ["budget.solutions=1"],
            "least f": ["terms.decay_constant.weight=-1", budget],
            "largest g": [*COUPLING, budget],
        }.items():
            rows.append([h11, name, *errors(search(h11, *overrides).solutions[0])])
    print_header("h11", "class", "tip's norm", "log10 f", "log10 m, relative", "log10 g, relative")
    for row in rows:
        print_row(row)


def targets(sizes: list[int], seeds: int, agents: tuple[str, ...] = ("dqn", "anneal")) -> None:
    columns = (f"{a}: {what}" for a in agents for what in ("hits", "median evaluations", "worst"))
    print_header("h11", "random classes", "target", *columns)
    common = f"search=axions keep=1 budget.evaluations={EVALUATIONS}"
    for h11 in sizes or (23, 60, 100):
        problem = problem_at(h11)
        typical = problem.batch(regular_states(problem, 50)).value("decay_constant")
        for weight in 1, -1:
            extreme = f"{common} agent=anneal terms.decay_constant.weight={weight}"
            target = searching.run(extreme, problem.polytope, 1000).progress.best["decay_constant"]
            cells = [h11, f"{typical.mean():.2f} ± {typical.std():.2f}", f"{target:.3f}"]
            for agent in agents:
                overrides = f"{common} agent={agent} terms.decay_constant.target={target}"
                # The two constraints add 2 to the fitness.
                attempt = partial(searching.run, overrides, problem.polytope, enough=2 - TOLERANCE)
                ends = np.array([attempt(seed).curve[-1] for seed in range(seeds)])
                hits = (misses := 2 - ends[:, 2]) <= TOLERANCE
                median = np.median(np.where(hits, ends[:, 0], np.inf))
                cells += [f"{hits.sum()} of {seeds}", f"{median:,.0f}", f"{misses.max():.3f}"]
            print_row(cells)


def coupling(*_: object) -> None:
    seconds, results = timed(partial(search, 491, *COUPLING, f"budget.evaluations={EVALUATIONS}"))
    checking, failures = timed(lambda: list(Verification(results)))
    print_header("largest log10 g", "CPU seconds", "verified", "in CPU seconds")
    best = results.summary["best"]["photon_coupling"]
    print_row([f"{best:.2f}", f"{seconds:.0f}", failures or "yes", f"{checking:.0f}"])
    print_row(errors(results.solutions[0]))


def main() -> None:
    parts = {part.__name__: part for part in (speed, precision, targets, coupling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--h11", type=int, nargs="+", default=[])
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.h11, arguments.seeds)
        print()


if __name__ == "__main__":
    main()
