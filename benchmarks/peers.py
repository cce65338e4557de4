"""The jobs as they are done without cyquest, by CYTools or plain NumPy.

    python benchmarks/peers.py JOB INPUTS.json

As a process, it works for ten CPU seconds, and prints how many items it has done. That is the
shortest job that counts as long, and so the one in which cyquest's start-up weighs most.
"""

import json
import sys
import time
from collections.abc import Iterator
from itertools import cycle, product, repeat
from pathlib import Path
from typing import Any

import numpy as np

SECONDS = 10
# Up to sign, which is all that the slope test needs.
COMBINATIONS = np.array(list(product(range(-2, 3), repeat=5)), np.float32)[: 5**5 // 2]
PAIRS = np.triu_indices(5, 1)


def numpy_terms(
    k: np.ndarray, kappa: np.ndarray, c2: np.ndarray, rays: np.ndarray, curves: np.ndarray
) -> np.ndarray:
    """Four verdicts and the slope share for each of many bundles, in floats so that BLAS works."""
    lines = np.concatenate([k, k[:, PAIRS[0]] + k[:, PAIRS[1]]], axis=1)
    forms = (lines @ kappa.reshape(len(c2), -1)).reshape(*lines.shape, -1)
    squares = (forms @ lines[..., None])[..., 0]
    indices = (2 * (squares * lines).sum(axis=2) + lines @ c2) / 12
    shares = []
    for slopes in (k @ curves).astype(np.float32):
        y = slopes.T @ COMBINATIONS.T
        positive, negative = y.max(axis=0) > 0, y.min(axis=0) < 0
        shares.append(np.count_nonzero(positive & negative) / np.count_nonzero(positive | negative))
    verdicts = [
        ~k.sum(axis=1).any(axis=1),
        lines.any(axis=2).all(axis=1),
        ((c2 + squares[:, :5].sum(axis=1) / 2) @ rays.T >= 0).all(axis=1),
        (indices[:, :5].sum(axis=1) == -3) & ((indices >= -3) & (indices <= 0)).all(axis=1),
    ]
    return np.column_stack([*verdicts, shares])


def tip_volume(frst: Any) -> tuple[Any, Any]:
    """The volume at the tip of K, as cyquest defines it."""
    cy = frst.get_cy()
    cap = cy.mori_cone_cap(in_basis=True)
    volume_at(frst, cap.dual().tip_of_stretched_cone(1))
    return cy, cap


def toric_volume(frst: Any) -> float:
    """The volume at the tip of one FRST's toric cone: another number, which most users take."""
    return volume_at(frst, frst.get_cy().toric_kahler_cone().tip_of_stretched_cone(1))


def volume_at(frst: Any, t: np.ndarray) -> float:
    """By the fan's intersection numbers, which are quicker than `compute_cy_volume`."""
    numbers = frst.fan().intersection_numbers(pushed_down=True, in_basis=True, copy=False)
    triples = np.array(list(numbers))
    orders = np.array([1, 3, 6])[np.count_nonzero(np.diff(triples), axis=1)]
    return (orders * t[triples].prod(axis=1)) @ list(numbers.values()) / 6


def inverse_metric(frst: Any) -> np.ndarray:
    """At the tip of one FRST's toric cone. An axion spectrum would need more still."""
    t = frst.get_cy().toric_kahler_cone().tip_of_stretched_cone(1)
    numbers = frst.fan().intersection_numbers(pushed_down=True, in_basis=True, copy=False)
    triples, values = np.array(list(numbers)), np.array(list(numbers.values()))
    shares = values / np.array([6, 2, 1])[np.count_nonzero(np.diff(triples), axis=1)]
    half = np.zeros((len(t), len(t)))
    for i, j, k in (0, 1, 2), (1, 2, 0), (2, 0, 1):
        np.add.at(half, (triples[:, i], triples[:, j]), shares * t[triples[:, k]])
    tau = (half + half.T) @ t / 2
    return 4 * (np.outer(tau, tau) - tau @ t / 3 * (half + half.T))


def _polytope(vertices: Any) -> Any:
    from cytools import Polytope

    return Polytope(vertices)


# Each of these scores states that it is handed ready made, over and over.


def regularity(*matrices: Any) -> Iterator[Any]:
    from cytools import Cone

    return (Cone(hyperplanes=rows).is_solid() for rows in cycle(map(np.array, matrices)))


def _frsts(vertices: Any, *heights: Any) -> Iterator[Any]:
    polytope = _polytope(vertices)
    return (polytope.triangulate(heights=np.array(h, float)) for h in cycle(heights))


def volume(*inputs: Any) -> Iterator[Any]:
    return map(toric_volume, _frsts(*inputs))


def axions(*inputs: Any) -> Iterator[Any]:
    return map(inverse_metric, _frsts(*inputs))


def divisors(*inputs: Any) -> Iterator[Any]:
    """Only the intersection numbers, from which the divisors' topology would follow."""
    return (frst.fan().intersection_numbers(pushed_down=True) for frst in _frsts(*inputs))


def bundle_terms(*inputs: Any) -> Iterator[Any]:
    charges, *data = map(np.array, inputs)
    return (row for _ in repeat(None) for row in numpy_terms(charges, *data))


# Each of these finds solutions of one polytope.


def ntfe_frts(vertices: Any) -> Iterator[Any]:
    return _polytope(vertices).ntfe_frts(heights_only=True, as_generator=True)


def random_triangulations_fast(vertices: Any) -> Iterator[Any]:
    return _polytope(vertices).random_triangulations_fast(progress_bar=False, seed=0)


# Each of these goes through a file of polytopes.


def all_classes(*polytopes: Any) -> Iterator[Any]:
    return (p.ntfe_frts(heights_only=True) for p in map(_polytope, polytopes))


def all_volumes(*polytopes: Any) -> Iterator[Any]:
    return ([*map(tip_volume, p.ntfe_frts(make_star=True))] for p in map(_polytope, polytopes))


def all_fibres(*polytopes: Any) -> Iterator[Any]:
    return (p.find_2d_reflexive_subpolytopes() for p in map(_polytope, polytopes))


if __name__ == "__main__":
    items = globals()[sys.argv[1]](*json.loads(Path(sys.argv[2]).read_text()))
    print(next(n for n, _ in enumerate(items, 1) if time.process_time() > SECONDS))
