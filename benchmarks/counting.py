"""Counts against known answers, and the number of classes of h491 by two methods.

Name some of these on the command line to run only those. The CPU minutes are in brackets.

    polygons (2)    The triangulations of polygons whose numbers are known exactly.
    coverage (10)   How often the 95% interval holds the truth, where that can be listed.
    h491 (5)        A default run of `uniform`: its rate, and its count.
    staged (2)      The same count with none of that run's samplers.
    mixing (0.1)    Walks from opposite extremes; it draws docs/images/h491-mixing.png.
"""

import math
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import cyquest
from common import print_header, print_row, timed
from cyquest import Estimate
from cyquest_plugins.polytopes import named
from cyquest_plugins.triangulations import FaceComplex, Solver
from cyquest_plugins.triangulations.polygon import Polygon, polygon
from cyquest_plugins.triangulations.sampler import FaceSampler
from cyquest_plugins.triangulations.sweeps import Sweeper

SEEDS = range(20)
LN10 = math.log(10)
# The exact number of fine triangulations of h491's 2-faces (arXiv:2602.16909), to the digits used.
FINE_H491 = Estimate(296.08 * LN10, 0.003 * LN10)
H11_31 = [
    [-1, -1, -1, 0], [-1, -1, -1, 1], [-1, -1, 1, -1], [-1, -1, 1, 0], [-1, 1, -1, 0],
    [-1, 1, 3, -2], [0, 2, -1, 0], [1, -1, -1, 0], [1, -1, -1, 2], [2, 0, -1, 0],
]  # fmt: skip
FIGURE = Path(__file__).parents[1] / "docs" / "images" / "h491-mixing.png"


def polygons() -> None:
    print_header("polygon", "count", "log10 truth", "log10 estimate", "error", "off by", "seconds")
    square = polygon(tuple(np.ndindex(5, 5)))
    for name, faces, fine, regular in [
        ("triangle 7 by 3", FaceComplex.alone(_triangle(7, 3)), 19_611, 19_594),
        ("square 4 by 4", FaceComplex.alone(square), 736_983_568, 735_430_548),
        ("triangle 84 by 3", FaceComplex.alone(_triangle(84, 3)), 7.6134e65, None),
        ("triangle 84 by 7", FaceComplex.alone(_triangle(84, 7)), 1.96e180, None),
        ("all 2-faces of h491", _h491(), math.exp(FINE_H491.log), None),
    ]:
        sampler = FaceSampler(faces, np.random.default_rng(0), _spread)
        seconds, size = timed(partial(_counted, sampler, 0.01 if regular else 0.06))
        _print_count(name, "fine", fine, size, seconds)
        if len(faces.polygons) == 1:
            more, share = timed(partial(_regular_share, sampler, faces, 4000 if regular else 500))
            _print_count(name, "regular", regular, size * share, seconds + more)


def _counted(sampler: FaceSampler, error: float) -> Estimate:
    list(sampler.tune())
    while (size := sampler.size) is None or size.error > error:
        sampler.count(16)
    return size


def _regular_share(sampler: FaceSampler, faces: FaceComplex, n: int) -> Estimate:
    solver, tried, regular = Solver(faces.n_edges, faces.n_points), 0, 0
    while tried < n:
        edges = sampler.draw(n)
        tried += len(edges)
        regular += int(solver.certify(faces.circuits(edges)).regular.sum())
    return sampler.kept * Estimate(math.log(regular / tried), math.sqrt(1 / regular - 1 / tried))


def _print_count(
    name: str, kind: str, truth: float | None, count: Estimate, seconds: float
) -> None:
    known = f"{math.log10(truth):.3f}" if truth else "unknown"
    off = f"{(count.log - math.log(truth)) / count.error:+.1f} errors" if truth else ""
    figures = f"{count.log / LN10:.3f}", f"{count.error / LN10:.3f}"
    print_row([name, kind, known, *figures, off, f"{seconds:.1f}"])


def coverage() -> None:
    print(f"Of {len(SEEDS)} seeds, those whose estimate is within 1.96 errors of the truth.\n")
    columns = "evaluations", "covered", "mean estimate", "median error", "largest error", "seconds"
    print_header("case", "truth", *columns)
    _cover("h11 = 31", _classes(H11_31), 2000, polytope=H11_31)

    listed = cyquest.run("search=volume", "agent=exhaustive", "keep=34", quiet=True)
    edge = np.sort(listed.table["volume"])[:2].mean()
    _cover(f"h23, volume above {edge:.4f}", 33, 60_000, "search=volume", f"terms.volume.min={edge}")

    models = cyquest.run("search=three_families", "agent=exhaustive", quiet=True)
    _cover("delta3, three families", len(models.solutions), 8_000_000, "search=three_families")


def _classes(vertices: Any) -> int:
    """The number of classes in the complete list, which is too long to store."""
    problem = cyquest.make_problem(polytope=vertices)
    space = problem.spaces["triangulation"]
    outer = next(iter(problem.batch(np.zeros((1, len(space.sizes)), int))))
    chunks = (chunk for chunk in space.enumerate(outer, problem.terms) if len(chunk))
    batches = (problem.batch(chunk, np.zeros(len(chunk), int)) for chunk in chunks)
    return sum(int((problem.judge(batch) == 1).sum()) for batch in batches)


def _cover(case: str, truth: int, evaluations: int, *overrides: str, **options: Any) -> None:
    def count(seed: int) -> tuple[float, float]:
        own = "agent=uniform", f"budget.evaluations={evaluations}", f"seed={seed}"
        notes = cyquest.run(*overrides, *own, quiet=True, **options).summary["notes"]
        print(case, seed, notes, file=sys.stderr)
        return notes["estimated_solutions"], notes["standard_error"]

    seconds, counts = timed(lambda: [count(seed) for seed in SEEDS])
    estimates, errors = np.transpose(counts)
    covered = np.count_nonzero(np.abs(estimates - truth) <= 1.96 * errors)
    shares = (f"{error / truth:.1%}" for error in (np.median(errors), errors.max()))
    figures = f"{estimates.mean():,.1f}", *shares, f"{seconds / len(SEEDS):.1f}"
    print_row([case, f"{truth:,}", f"{evaluations:,}", covered, *figures])


def h491() -> None:
    run = partial(cyquest.run, "polytope=h491", "agent=uniform", quiet=True)
    run("budget.solutions=1", "seed=1")  # loads the compiled code
    seconds, results = timed(partial(run, "budget.solutions=420"))
    print(f"{seconds:.0f} CPU seconds on one thread, set-up and tuning included\n")
    print_header("note", "value")
    for row in results.summary["notes"].items():
        print_row(row)


def staged(replicates: int = 8) -> None:
    """The exact count of fine triangulations, times the regular share as a product of ratios.

    The states come from walks of single random flips, and every verdict is the full solver's. The
    three large faces join one at a time, and then the small ones, each time with partners drawn
    from those that were regular so far. Such a product is unbiased, and replicates give its error.
    """
    faces = _h491()
    order = sorted(range(len(faces.polygons)), key=lambda face: -len(faces.polygons[face].shape))
    groups = [*([face] for face in order[:3]), order[3:]]
    seconds, ratios = timed(lambda: [_ratios(faces, groups, seed) for seed in range(replicates)])
    names = ["largest face", "second face", "third face", "small faces"]
    names += [f"{name} fits" for name in ("second", "third", "the rest")]
    print_header("stage", "share that is regular")
    for name, values in zip(names, np.transpose(ratios), strict=True):
        print_row([name, f"{values.mean():.3f} ± {values.std(ddof=1) / replicates**0.5:.3f}"])
    shares = np.prod(ratios, axis=1)
    share = Estimate(math.log(shares.mean()), shares.std(ddof=1) / shares.mean() / replicates**0.5)
    print(f"\nOne state in {Estimate(-share.log, share.error)} is regular.")
    print(f"h491 has {FINE_H491 * share} classes. This took {seconds:.0f} CPU seconds.")


def _ratios(faces: FaceComplex, groups: Sequence[list[int]], seed: int) -> list[float]:
    rng, solver = np.random.default_rng(seed), Solver(faces.n_edges, faces.n_points)
    pools, ratios = [], []
    for group in groups:
        polygons = [faces.polygons[face] for face in group]
        n_corners = sum(len(face.shape) for face in polygons)
        own = FaceComplex(polygons, np.arange(n_corners), n_corners)
        proposals = np.tile([len(face.start) for face in polygons], (12, 1))
        # Half of the replicates start at each extreme.
        walks = np.tile(_extreme(own, (-1) ** seed * 1000), (12, 1))
        walks, drawn = own.walk(walks, 8000 * proposals, rng), []
        for _ in range(30 if group is groups[0] else 10):
            walks = own.walk(walks, rng.poisson(400 * proposals), rng)
            drawn.append(walks)
        edges = np.concatenate(drawn)
        regular = Solver(own.n_edges, n_corners).certify(own.circuits(edges)).regular
        pools.append(edges[regular])
        ratios.append(float(regular.mean()))
    states, present = faces.start[None], np.zeros(faces.n_edges, bool)
    for group, pool, n in zip(groups, pools, (400, 400, 250, 100), strict=True):
        rows = np.r_[tuple(faces.rows[face] for face in group)]
        states = states[rng.permutation(max(n, len(states)))[:n] % len(states)]
        states[:, rows], present[rows] = pool[rng.permutation(n * len(pool))[:n] % len(pool)], True
        if group is not groups[0]:
            regular = solver.certify(faces.circuits(states), present=present).regular
            states = states[regular]
            ratios.append(float(regular.mean()))
    print(seed, ratios, file=sys.stderr)
    return ratios


def mixing(walks: int = 64) -> None:
    from matplotlib import pyplot

    faces, rng = _h491(), np.random.default_rng(0)
    sweeper = Sweeper([max(faces.polygons, key=lambda face: len(face.shape))])
    times = np.unique(np.geomspace(1, 4000, 40).astype(int))
    figure, axes = pyplot.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    print_header("start", "first length", "last length", "first lean", "last lean")
    for name, lean in [("leaning up", 1000), ("leaning down", -1000), ("shortest edges", 0)]:
        quads = np.tile(sweeper.quads(_extreme(sweeper.corners, lean)), (walks, 1, 1))
        history = []
        for sweeps in np.diff([0, 0, *times]):
            sweeper.sweep(quads, sweeps, rng, _spread(walks))
            ends = sweeper.xy[sweeper.ends(quads)]
            x, y = np.moveaxis(ends[:, :, 1] - ends[:, :, 0], 2, 0)
            history.append([np.hypot(x, y).mean(axis=1), (np.sign(x) * y).mean(axis=1)])
        means, errors = np.mean(history, axis=2), np.std(history, axis=2) / math.sqrt(walks - 1)
        cells = [name]
        for axis, values, error in zip(axes, means.T, errors[-1], strict=True):
            axis.plot(times, values[1:], label=name)
            cells += [f"{values[0]:.2f}", f"{values[-1]:.2f} ± {error:.2f}"]
        print_row(cells)
    for axis, label in zip(axes, ["mean length of an edge", "mean lean of an edge"], strict=True):
        axis.set(xscale="log", xlabel="sweeps", ylabel=label)
    axes[0].legend(title="start")
    figure.savefig(FIGURE, dpi=90)


def _extreme(faces: FaceComplex, lean: float) -> np.ndarray:
    """The Delaunay triangulation, as a batch of one, in a metric sheared by `lean`."""
    xy = np.concatenate([face.shape for face in faces.polygons])
    x, y = np.diff(xy[faces.segment_ends], axis=1)[:, 0].T
    lengths = (y - (lean + 0.123) * x) ** 2 + x**2
    return np.array([[lengths[first : first + n].argmin() for first, n in faces.tables.rows]])


def _h491() -> FaceComplex:
    polytope = named("h491")
    return FaceComplex.of(polytope.reduced_points, polytope.two_faces)


def _triangle(long: int, short: int) -> Polygon:
    points = np.ndindex(short + 1, long + 1)
    return polygon(tuple((x, y) for x, y in points if x * long + y * short <= long * short))


def _spread(n: int) -> Callable[[Callable[[np.ndarray], Any]], None]:
    return lambda function: function(np.arange(n))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (polygons, coverage, h491, staged, mixing)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in sys.argv[1:] or parts:
            parts[name]()
            print()
