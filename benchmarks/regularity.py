"""The regularity verdict and dim C, against CYTools and warm-started HiGHS.

    python benchmarks/regularity.py [--h11 15 100] [--lanes 64] [--steps 200]
    python benchmarks/regularity.py --audit 1000000

Each lane walks by random flips. cyquest gets the bare states, one step of all lanes at a time, and
returns certificates. The peers get a sample of the same states with their matrices ready made.
CYTools is timed twice: by `Cone.is_solid`, whose default backend is its quickest, and by the
private linear program inside `ntfe_frts`, which has no objective and is quicker still.
`--audit` instead checks every certificate of long walks, by plain integer arithmetic.
"""

import argparse
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice

import highspy
import numpy as np
from scipy.sparse import csr_array

import cyquest
from common import ladder, print_header, print_row, timed
from cyquest_plugins.polytopes import Polytope, import_cytools, named
from cyquest_plugins.triangulations import exact

COMPOSITION = cyquest.make_problem("spaces.triangulation.encoding=flips").composition


def problem_at(h11: int) -> cyquest.Problem:
    """On the test polytope of this h11 that has the most triangulations."""
    polytopes = [named("h491")] if h11 == 491 else [Polytope(r["vertices"]) for r in ladder(h11)]
    problems = [cyquest.Problem(COMPOSITION, polytope) for polytope in polytopes]
    return max(problems, key=lambda problem: problem.spaces["triangulation"].count)


def regular_starts(problem: cyquest.Problem, lanes: int, rng: np.random.Generator) -> np.ndarray:
    """Random states, repaired by flips that break their obstructions."""
    gain = problem.feature_names("triangulation").index("regularity.gain")
    states, left = problem.space.sample(lanes, rng), np.arange(lanes)
    while len(left):
        batch = problem.batch(states[left], left)
        gains = problem.features(batch, "triangulation")[..., gain]
        gains = np.where(problem.space.mask(batch.states), gains + rng.random(gains.shape), -np.inf)
        moves = gains.argmax(axis=1)[~batch["regular"]]
        left = left[~batch["regular"]]
        states[left] = problem.space.move(states[left], moves)
    return states


def walk(problem: cyquest.Problem, lanes: int, undo: bool) -> Iterator[cyquest.Batch]:
    rng, space = np.random.default_rng(0), problem.space
    states = regular_starts(problem, lanes, rng) if undo else space.sample(lanes, rng)
    while True:
        batch = problem.batch(space.move(states, cyquest.random_moves(space.mask(states), rng)))
        yield batch
        states = np.where(batch["regular"][:, None], batch.states, states) if undo else batch.states


def ours(problem: cyquest.Problem, steps: list[np.ndarray], quantity: str) -> float:
    """Seconds a state, on a solver that has seen only the first step."""
    fresh = cyquest.Problem(COMPOSITION, problem.polytope)
    fresh.batch(steps[0])[quantity]
    start = time.process_time()
    for states in steps[1:]:
        fresh.batch(states)[quantity]
    return (time.process_time() - start) / (len(steps) - 1) / len(steps[0])


def matrices(batch: cyquest.Batch) -> list[np.ndarray]:
    return [exact.dense(circuits, len(batch["points"])) for circuits in batch["circuits"]]


def with_cytools(batch: cyquest.Batch) -> float:
    cones = [import_cytools().Cone(hyperplanes=rows) for rows in matrices(batch)]
    import_cytools().Cone(hyperplanes=[[1, 0]]).is_solid()  # loads its solver
    seconds, verdicts = timed(lambda: [cone.is_solid() for cone in cones])
    assert verdicts == batch["regular"].tolist()
    return seconds / len(batch)


def with_cytools_private(batch: cyquest.Batch) -> float:
    program, cones = import_cytools().ntfe.ntfe._IncrementalLP, np.array(matrices(batch), float)
    seconds, verdicts = timed(lambda: [program(rows.shape[1]).push(rows) for rows in cones])
    assert verdicts == batch["regular"].tolist()
    return seconds / len(batch)


def with_highs(batch: cyquest.Batch) -> float:
    """One model along one lane's walk, changed only where the rows change."""
    first, *later = matrices(batch)
    (m, n), sparse, model = first.shape, csr_array(first.astype(float)), highspy.Highs()
    model.silent()
    model.setOptionValue("threads", 1)
    model.addVars(n, np.full(n, -np.inf), np.full(n, np.inf))
    bounds = np.ones(m), np.full(m, np.inf)
    model.addRows(m, *bounds, sparse.nnz, sparse.indptr[:-1], sparse.indices, sparse.data)
    model.run()

    def step(changes: list[tuple[int, int, float]]) -> None:
        for change in changes:
            model.changeCoeff(*change)
        model.run()

    seconds = 0.0
    for old, new in zip([first, *later], later, strict=False):
        changes = [(i, j, float(new[i, j])) for i, j in np.argwhere(old != new).tolist()]
        seconds += timed(partial(step, changes))[0]
    return seconds / len(later)


def compare(sizes: list[int], lanes: int, n_steps: int) -> None:
    print_header(
        *("h11", "walk", "regular", "verdict µs", "× `is_solid`", "× private LP", "× HiGHS"),
        *("dim C µs", "× `is_solid`"),
    )
    for h11 in sizes:
        problem = problem_at(h11)
        for undo in (True, False):
            batches = islice(walk(problem, lanes, undo), n_steps if h11 < 300 else n_steps // 4)
            steps, regular = zip(*((b.states, b["regular"]) for b in batches), strict=True)
            everything = np.concatenate(steps)
            sample = np.random.default_rng(0).choice(everything, 40 if h11 < 300 else 12)
            peer = with_cytools(problem.batch(sample))
            private = with_cytools_private(problem.batch(sample))
            highs = with_highs(problem.batch(everything[::lanes], np.zeros(len(steps), int)))
            verdict = ours(problem, list(steps), "certificate")
            few = len(steps) if undo or h11 < 300 else 10
            dimension = ours(problem, list(steps[:few]), "cone_dimension")
            print_row(
                [
                    *(h11, "undoing" if undo else "free", f"{np.mean(regular):.0%}"),
                    f"{verdict * 1e6:.1f}",
                    *(f"{seconds / verdict:.0f}" for seconds in (peer, private, highs)),
                    *(f"{dimension * 1e6:,.1f}", f"{peer / dimension:.0f}"),
                ]
            )


def count_unproved(batch: cyquest.Batch) -> int:
    """How many of a batch's certificates fail."""
    points, (regular, heights, weights) = batch["points"], batch["certificate"]
    corners, coefficients = batch["circuits"][:, :, 0], batch["circuits"][:, :, 1].astype(np.int64)
    lanes = np.arange(len(batch))[:, None, None]
    proved = regular & ((heights[lanes, corners] * coefficients).sum(axis=2) > 0).all(axis=1)
    small = ~regular & (weights % 1 == 0).all(axis=1) & (weights < 2**40).all(axis=1)
    sums = np.zeros(heights.shape, np.int64)
    np.add.at(sums, (lanes, corners), weights.astype(np.int64)[..., None] * coefficients)
    proved |= small & ~sums.any(axis=1) & (weights >= 0).all(axis=1) & weights.any(axis=1)
    for i in np.flatnonzero(~regular & ~small):
        used = weights[i] != 0
        rows = exact.dense(batch["circuits"][i][used], len(points))
        whole = exact.whole_weights(rows, weights[i][used])
        proved[i] = (whole > 0).all() and not exact.product(rows.T, whole).any()
    return int((~proved).sum())


def audit(sizes: list[int], total: int) -> None:
    print_header("h11", "walk", "steps", "irregular", "wrong or unproved")
    # Large obstructions are slow to check, so large h11 gets fewer steps, most of all when free.
    shares = {
        (h, undo): 1 / h / (1 if undo or h < 300 else 20) for h in sizes for undo in (True, False)
    }
    lanes = 16  # few, so that each has time to drift
    for (h11, undo), share in shares.items():
        steps, irregular, wrong = int(total * share / sum(shares.values()) / lanes) + 1, 0, 0
        for batch in islice(walk(problem_at(h11), lanes, undo), steps):
            irregular += int((~batch["regular"]).sum())
            wrong += count_unproved(batch)
        print_row([h11, "undoing" if undo else "free", f"{steps * lanes:,}", irregular, wrong])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--h11", type=int, nargs="+", default=[15, 30, 60, 100, 150, 200, 491])
    parser.add_argument("--lanes", type=int, default=64)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--audit", type=int, metavar="STEPS")
    arguments = parser.parse_args()
    if arguments.audit:
        audit(arguments.h11, arguments.audit)
    else:
        compare(arguments.h11, arguments.lanes, arguments.steps)
