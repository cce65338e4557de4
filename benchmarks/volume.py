"""The volume at the tip against CYTools and DAQP, the least volume, and two threads.

    python benchmarks/volume.py [--h11 23 100]

cyquest gets bare states through the batch API, and its time includes the regularity check. "Warm"
is a walk by random flips that undoes the irregular ones, "cold" is independent random states.
CYTools gets ready-made FRSTs of one or two of those classes, and takes the tip both of K and of the
FRST's toric cone, which is quicker but gives another volume. From h11 = 25 on it solves only a
linear program, so the error is taken against DAQP on all of CYTools' walls. For its own time DAQP
gets a head start: only the edge walls and those that bind at the answer, with the active set of the
last state. A batch has 64 states, or 4 above h11 = 100.
"""

import argparse
import math
import time
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import daqp
import numpy as np

import cyquest
from common import ladder, print_header, print_row, timed
from cyquest_plugins.polytopes import Polytope, named
from cyquest_plugins.triangulations.lifting import finish
from cyquest_plugins.triangulations.verify import to_cytools
from peers import tip_volume, toric_volume, volume_at
from regularity import regular_starts

COMPOSITION = cyquest.make_problem("search=volume").composition
LEAST = cyquest.make_problem(
    "search=volume", "quantities.kahler_parameters.provider=least_volume"
).composition
PEERS_UP_TO = 100


@cache
def polytope_at(h11: int) -> Polytope:
    """The named polytope, or else the favorable test polytope with the most triangulations."""
    if h11 in (23, 491):
        return named(f"h{h11}")
    polytopes = [Polytope(record["vertices"]) for record in ladder(h11) if record["favorable"]]
    return max(
        polytopes, key=lambda p: cyquest.Problem(COMPOSITION, p).spaces["triangulation"].count
    )


def problem_at(h11: int) -> cyquest.Problem:
    return cyquest.Problem(COMPOSITION, polytope_at(h11))


def regular_states(problem: cyquest.Problem, n: int) -> np.ndarray:
    return regular_starts(problem, n, np.random.default_rng(0))


def frst_of(state: cyquest.State) -> Any:
    return to_cytools(record_of(state))


def record_of(state: cyquest.State) -> dict[str, Any]:
    record = {name: state[name].tolist() for name in ("points", "triangles", "heights")}
    finish(record)
    return record


def walk(problem: cyquest.Problem, states: np.ndarray, steps: int) -> Iterator[np.ndarray]:
    rng, space = np.random.default_rng(0), problem.space
    for _ in range(steps):
        yield states
        moved = space.move(states, cyquest.random_moves(space.mask(states), rng))
        states = np.where(problem.batch(moved)["regular"][:, None], moved, states)


def evaluate(problem: cyquest.Problem, steps: list[np.ndarray]) -> None:
    for states in steps:
        assert problem.evaluate(problem.batch(states)).solved.all()


def least_norm(walls: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """DAQP's tip and active set, from a guess at the latter."""
    n, bounds = walls.shape[1], (np.full(len(walls), 1e30), np.ones(len(walls)))
    flags = 3 * active.astype(np.int32)  # active, at the lower bound
    tip, _, status, info = daqp.solve(np.eye(n), np.zeros(n), walls, *bounds, flags, sing_tol=1e-15)
    assert status == 1
    return tip, info["lam"] != 0


def cytools(problem: cyquest.Problem, states: np.ndarray) -> tuple[float, float, float]:
    """Seconds a state on K and on the toric cone, and our largest error in log10."""
    batch, polytope = problem.batch(states), problem.polytope.to_cytools()
    on_k, toric, errors = [], [], []
    for state, ours in zip(batch, batch.value("volume"), strict=True):
        heights = np.array(record_of(state)["heights"], float)
        frsts = [polytope.triangulate(heights=heights) for _ in range(4)]
        toric += [timed(partial(toric_volume, frst))[0] for frst in frsts[1:]]
        took, (_, cap) = timed(partial(tip_volume, frsts[0]))
        walls = np.array(cap.rays(), float)
        on_k.append(took)
        volume = volume_at(frsts[0], least_norm(walls, np.zeros(len(walls)))[0])
        errors.append(abs(math.log10(volume) - ours))
    return min(on_k), min(toric), max(errors)


def library(problem: cyquest.Problem, states: np.ndarray) -> float:
    """DAQP's seconds a state along one lane's walk, for the tip alone."""
    seconds, last = [], set()
    for state in problem.batch(states, np.zeros(len(states), int)):
        threefold = state["threefold"]
        rows = threefold.cone.over_heights(state["triangles"])
        kept = (rows[:, [0]].toarray()[:, 0] == 0) | (rows @ state["tip_heights"] < 1 + 1e-6)
        walls = rows[kept][:, threefold.basis_points].toarray().astype(float)
        guess = np.array([wall.tobytes() in last for wall in walls])
        took, (tip, active) = timed(partial(least_norm, walls, guess))
        assert np.allclose(tip, state["tip"], atol=1e-4 * np.linalg.norm(tip))
        last = {wall.tobytes() for wall in walls[active]}
        seconds.append(took)
    return float(np.mean(seconds[1:]))


def speeds(h11: int) -> list[Any]:
    lanes, length = (64, 60) if h11 <= PEERS_UP_TO else (4, 24)
    problem = problem_at(h11)
    steps = list(walk(problem, regular_states(problem, lanes), length))
    evaluate(problem_at(h11), [steps[0][:1]])  # loads the kernels
    problem = problem_at(h11)
    problem.constant("threefold")
    cold = timed(partial(evaluate, problem, steps[:1]))[0] / lanes
    warm = timed(partial(evaluate, problem, steps[1:]))[0] / lanes / (length - 1)
    cells = [h11, f"{warm * 1e6:,.0f} µs", f"{cold * 1e6:,.0f} µs"]
    if h11 > PEERS_UP_TO:
        return [*cells, *[""] * 7]
    on_k, toric, error = cytools(problem, steps[-1][: 2 if h11 <= 60 else 1])
    solver = library(problem, np.array([states[0] for states in steps[:20]]))
    cells += [f"{on_k:.2f} s", f"{on_k / cold:,.0f}×"]
    cells += [f"{toric * 1e3:.0f} ms", f"{toric / warm:,.0f}×", f"{toric / cold:,.0f}×"]
    return [*cells, f"{error:.0e}", f"{solver * 1e6:,.0f} µs"]


def least_volume(h11: int) -> list[Any]:
    """The time of `least_volume`, and how far below the tip's its log10 volume lies on average."""
    problem = cyquest.Problem(LEAST, polytope_at(h11))
    states = regular_states(problem, 32 if h11 <= PEERS_UP_TO else 4)
    problem.batch(states[:1]).value("volume")  # loads the kernels
    seconds, _ = timed(lambda: problem.batch(states)["least_volume"])
    drop = problem_at(h11).batch(states).value("volume") - problem.batch(states).value("volume")
    return [h11, f"{seconds / len(states) * 1e3:.1f} ms", f"{drop.mean():.2f}"]


def two_threads(h11: int) -> list[Any]:
    """The median wall-clock time of a state on warm walks, for the tip and the volumes alone."""
    problem = problem_at(h11)
    steps = list(walk(problem, regular_states(problem, 64 if h11 <= PEERS_UP_TO else 8), 40))
    times = []
    for threads in 1, 2:
        problem, seconds = cyquest.Problem(COMPOSITION, polytope_at(h11), threads), []
        for batch in map(problem.batch, steps):
            batch.holds("regularity")
            start = time.perf_counter()
            batch.value("volume")
            seconds.append(time.perf_counter() - start)
        times.append(np.median(seconds) / len(steps[0]))
    return [h11, *(f"{each * 1e6:,.0f} µs" for each in times), f"{times[0] / times[1]:.2f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--h11", type=int, nargs="+", default=[23, 60, 100, 491])
    sizes = parser.parse_args().h11
    ours = "h11", "warm", "cold"
    peers = "CYTools on K", "over cold", "CYTools, toric cone", "over warm", "over cold"
    print_header(*ours, *peers, "error in log10", "DAQP, warm")
    for h11 in sizes:
        print_row(speeds(h11))
    print()
    print_header("h11", "least volume", "below the tip's")
    for h11 in sizes:
        print_row(least_volume(h11))
    print()
    print_header("h11", "one thread", "two threads", "gain")
    for h11 in sizes:
        print_row(two_threads(h11))


if __name__ == "__main__":
    main()
