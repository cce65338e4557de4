"""The largest relative errors of the volumes and the metric, against rational arithmetic.

    python benchmarks/precision.py [--classes 100]

The classes are random ones of h491, and the winners of `search=volume` in tests/data. The exact
values are taken at the tip as it is recorded, with the integer intersection numbers that
`threefold.py` compares with CYTools'. "Bound" is the largest relative error that `kahler_volumes`
allows for the tip itself. The last column is the metric's least eigenvalue over its largest.
"""

import argparse
import json
from collections import defaultdict
from fractions import Fraction
from typing import Any

import numpy as np

import cyquest
from common import DATA, print_header, print_row
from cyquest_plugins.polytopes import Polytope
from volume import COMPOSITION, problem_at, regular_states


def errors(state: cyquest.State) -> list[float]:
    h, volumes = [Fraction(x) for x in state["tip_heights"].tolist()], state["kahler_volumes"]
    pairs: dict[tuple[int, int], Fraction] = defaultdict(Fraction)
    for *triple, number in state["triple_intersections"].tolist():
        a, b, c = sorted(triple)
        for first, second, third in {(a, b, c), (a, c, b), (b, c, a)}:
            pairs[first, second] += number * h[third]
    divisors = [Fraction(0)] * len(h)
    for (a, b), pair in pairs.items():
        for first, second in {(a, b), (b, a)}:
            divisors[first] += pair * h[second] / 2
    curves = [pairs[a, b] for a, b in volumes.curves.tolist()]
    eigenvalues = np.linalg.eigvalsh(state["kahler_metric"])
    return [
        np.linalg.norm(state["tip"]),
        np.abs(state["divisor_volumes"] / np.array(divisors[1:], float) - 1).max(),
        np.abs(volumes.pairs / np.array(curves, float) - 1).max(),
        (volumes.errors[1:] / state["divisor_volumes"]).max(),
        eigenvalues[0] / eigenvalues[-1],
    ]


def row(label: str, batch: cyquest.Batch) -> list[Any]:
    table = np.array([errors(state) for state in batch])
    return [label, *(f"{x:.0e}" for x in [*table.max(axis=0)[:-1], table[:, -1].min()])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", type=int, default=100)
    n = parser.parse_args().classes
    print_header("classes", "tip's norm", "divisors", "curves", "bound", "least eigenvalue")
    for line in (DATA / "thin_cones.jsonl").read_text().splitlines():
        record = json.loads(line)
        problem = cyquest.Problem(COMPOSITION, Polytope(record["vertices"]))
        print_row(row(f"winner at h11 = {record['h11']}", problem.batch([record["state"]])))
    problem = problem_at(491)
    batch = problem.batch(regular_states(problem, n), np.zeros(n, int))
    batch = batch.select(batch.holds("bounded_tip") == 1)
    print_row(row(f"{len(batch)} of h491", batch))


if __name__ == "__main__":
    main()
