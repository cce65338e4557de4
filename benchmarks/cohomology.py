"""Line bundle cohomology against pyCICY and cohomCalg, in CPU time.

    pip install pyCICY==0.5.2; apt-get install cohomcalg
    python benchmarks/cohomology.py

cyquest computes 1,000 random line bundles, with nothing remembered and the set-up of the fan in
its time. A peer computes as many of them as it can in a few seconds, and its set-up is free.
"""

import contextlib
import io
import json
import resource
import subprocess
import tempfile
import time
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from common import DATA, print_header, print_row, timed
from cyquest_plugins.cohomology import Hypersurface
from cyquest_plugins.polytopes import Polytope

COUNT = 1000
PEER_SECONDS = 3
AXES = np.eye(4, dtype=int)


def product_of(*polygons: list[list[int]]) -> tuple[np.ndarray, list[list[int]]]:
    """The fan of a product of two surfaces, each given by its rays in cyclic order."""
    first, second = map(np.array, polygons)
    m, n = len(first), len(second)
    cones = [[i, (i + 1) % m, m + j, m + (j + 1) % n] for i in range(m) for j in range(n)]
    return np.vstack([first @ AXES[:2], second @ AXES[2:]]), cones


def ours(rays: Any, cones: Any, divisors: np.ndarray) -> tuple[float, np.ndarray]:
    Hypersurface(rays, cones).cohomology(divisors[:1])  # compiles
    seconds, h = timed(lambda: Hypersurface(rays, cones).cohomology(divisors))
    return seconds / len(divisors), h


def report(name: str, peer: str, count: int, fast: float, slow: float, agreeing: str) -> None:
    times = f"{fast * 1e6:.1f}", f"{slow * 1e6:,.0f}"
    print_row([name, peer, count, *times, f"{slow / fast:,.0f}×", agreeing])


def pycicy() -> Any:
    """pyCICY's module, with what NumPy and SymPy have dropped since it was written."""
    import sympy
    from pyCICY import pyCICY

    def array(rows: Any, *args: Any, **kwargs: Any) -> np.ndarray:
        try:
            return np.array(rows, *args, **kwargs)
        except ValueError:
            return np.array(rows, object)

    old = {"int": int, "float": float, "product": np.prod, "array": array}
    pyCICY.np, sympy.numbers = (
        SimpleNamespace(**vars(np) | {"random": np.random} | old),
        sympy.core.numbers,
    )
    return pyCICY


def against_pycicy(name: str, configuration: Any, fan: Any, classes: Any, bound: int) -> None:
    """With no zero charge, since pyCICY is both slower and not reliable where there is one."""
    rng, shape = np.random.default_rng(0), (COUNT, len(configuration))
    charges = rng.integers(1, bound + 1, shape) * rng.choice([-1, 1], shape)
    with contextlib.redirect_stdout(io.StringIO()):
        threefold, answers, began = pycicy().CICY(configuration), [], time.process_time()
        while time.process_time() < began + PEER_SECONDS and len(answers) < COUNT:
            answers.append(threefold.line_co(charges[len(answers)].tolist()))
    slow = (time.process_time() - began) / len(answers)
    fast, h = ours(*fan, charges @ classes)
    same = (np.rint(np.array(answers, float)) == h[: len(answers)]).all(axis=1).sum()
    report(name, "pyCICY", len(answers), fast, slow, str(same))


def against_cohomcalg(name: str, rays: Any, cones: Any) -> None:
    """It gets D and D - X in one call, with its monomial file ready. It computes no map."""
    polytope = Polytope(rays).to_cytools()
    points = polytope.points().tolist()
    glsm = polytope.glsm_charge_matrix()[:, [points.index(ray) for ray in rays]]
    divisors = np.random.default_rng(0).integers(-1, 2, (COUNT, len(rays)))
    faces = {face for cone in cones for k in range(5) for face in combinations(sorted(cone), k)}
    ideal = [
        "*".join(f"u{i}" for i in subset)
        for k in range(2, 6)
        for subset in combinations(range(len(rays)), k)
        if subset not in faces and faces.issuperset(combinations(subset, k - 1))
    ]
    head = [f"vertex u{i} | GLSM: {tuple(charge)};" for i, charge in enumerate(glsm.T.tolist())]
    head += [f"srideal [{', '.join(ideal)}];", 'monomialfile "monomials.dat";']
    with tempfile.TemporaryDirectory() as folder:

        def seconds_for(count: int) -> float:
            lines = np.vstack([divisors[:count], divisors[:count] - 1]) @ glsm.T
            requests = [f"ambientcohom O{tuple(line)};" for line in lines.tolist()]
            Path(folder, "job.in").write_text("\n".join(head + requests))
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            command = ["cohomcalg", "--integrated", "job.in"]
            printed = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
            assert "{True" in printed, printed
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

        seconds_for(1)
        once = seconds_for(1)
        count = int(np.clip(PEER_SECONDS / once, 10, 200))
        slow = (seconds_for(count + 1) - once) / count
    fast, _ = ours(rays, cones, divisors)
    report(name, "cohomCalg", count, fast, slow, "–")


def main() -> None:
    print_header("Threefold", "Peer", "Line bundles", "cyquest, µs", "Peer, µs", "Ratio", "Equal")
    square, unit = [[1, 0], [0, 1], [-1, 0], [0, -1]], np.eye(9, dtype=int)
    against_pycicy(
        "tetraquadric", [[1, 2]] * 4, product_of(square, square), unit[[0, 1, 4, 5], :8], 4
    )
    # dP6 is the plane blown up in three points, each by an equation with a P1.
    hexagon, plane = (
        [[1, 0], [1, 1], [0, 1], [-1, 0], [-1, -1], [0, -1]],
        [[1, 0], [0, 1], [-1, -1]],
    )
    blown_up = [[1, 1, 0, 0, 1], [1, 0, 1, 0, 1], [1, 0, 0, 1, 1], [2, 1, 1, 1, 0], [2, 0, 0, 0, 3]]
    classes = [unit[rays].sum(axis=0) for rays in ([0, 1], [1, 2], [2, 3], [0, 1, 2], [6])]
    against_pycicy("dP6 × P²", blown_up, product_of(hexagon, plane), np.array(classes), 2)
    for record in map(json.loads, (DATA / "cohomology.jsonl").read_text().splitlines()):
        if record["name"] in ("h6", "h8"):
            against_cohomcalg(f"h11 = {record['name'][1]}", record["rays"], record["cones"])


if __name__ == "__main__":
    main()
