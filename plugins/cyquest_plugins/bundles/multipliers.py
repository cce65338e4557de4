"""A slower and stronger proof of instability, for the bundles that splitting K leaves undecided.

It looks for polynomials v_a(t) such that sum_a v_a(t) slope_a(t), written in the coefficients u of
t = sum_r u_r R_r, has no negative term and a positive one. The slopes then have no common zero with
u > 0. Constant v_a give the linear programme of `stability`.
"""

import math
from functools import lru_cache
from itertools import combinations_with_replacement, permutations

import numpy as np

from cyquest_plugins.triangulations import exact

from .geometry import Geometry

MAX_MATRIX = 400_000


def proved_unstable(geometry: Geometry, charges: np.ndarray, degree: int) -> bool:
    """Whether multipliers of this degree are found."""
    from flint import fmpz_mat

    reduced = np.array(fmpz_mat(charges.tolist()).lll().tolist(), np.int64)
    rays = geometry.rays.astype(float)
    slopes = rays @ np.tensordot(reduced[reduced.any(axis=1)], geometry.kappa, 1) @ rays.T
    n_rays, h11 = rays.shape
    entries = math.comb(h11 + degree - 1, degree) * math.comb(n_rays + degree + 1, degree + 2)
    largest = math.factorial(degree + 2) * np.abs(slopes).max() * np.abs(rays).max() ** degree
    if len(slopes) * entries > MAX_MATRIX or largest > 2**50:
        return False
    # A row for each slope times a monomial in t, and a column for each monomial in u. Each column
    # is scaled by a positive number of its own, and holds exact integers.
    r, s, factors = _expansion(geometry, degree)
    matrix = np.einsum("apc,pmc->amc", slopes[:, r, s], factors)
    return _has_positive_combination(matrix.reshape(-1, matrix.shape[2]))


@lru_cache(maxsize=8)
def _expansion(geometry: Geometry, degree: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each way to split each monomial in u: the two rays that go to the slope, and what the
    others give to each monomial in t."""
    n_rays, h11 = geometry.rays.shape
    monomials = np.array(list(combinations_with_replacement(range(h11), degree)))
    columns = np.array(list(combinations_with_replacement(range(n_rays), degree + 2))).T
    # The slopes are symmetric, so half of the orders do.
    splits = columns[[order for order in permutations(range(degree + 2)) if order[0] < order[1]]]
    factors = [geometry.rays.T[monomials[:, :, None], split[2:]].prod(axis=1) for split in splits]
    return splits[:, 0], splits[:, 1], np.array(factors, float)


def _has_positive_combination(matrix: np.ndarray) -> bool:
    """Whether some v is found with v @ matrix >= 0 and not zero, with a proof."""
    from scipy.optimize import nnls

    matrix = matrix[:, matrix.any(axis=0)]
    unit = matrix / np.abs(matrix).max(axis=0)
    # The shortest unit @ w over w >= 1. If it is not zero, it is v.
    total = unit.sum(axis=1)
    try:
        weights, length = nnls(unit, -total)
    except RuntimeError:  # out of iterations
        return False
    if length < 1e-6:
        return False
    guess = (unit @ weights + total) / length
    # Rounding would spoil the terms that must vanish, so v is rebuilt inside their null space.
    tight = guess @ unit < 1e-7
    v = exact.kernel_point(matrix[:, tight].T.astype(np.int64), guess)
    # The other terms are far enough from zero for floating point, with its error bound, to tell.
    near, loose = (v / (np.abs(v).max() or 1)).astype(float), matrix[:, ~tight]
    return loose.size > 0 and bool((near @ loose > 1e-10 * (np.abs(near) @ np.abs(loose))).all())
