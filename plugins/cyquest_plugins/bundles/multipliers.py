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
    # Agents come back to a near miss many times.
    return _proved_unstable(geometry, tuple(sorted(set(map(tuple, charges.tolist())))), degree)


@lru_cache(maxsize=4096)
def _proved_unstable(
    geometry: Geometry, summands: tuple[tuple[int, ...], ...], degree: int
) -> bool:
    from flint import fmpz_mat

    reduced = np.array(fmpz_mat(summands).lll().tolist(), np.int64)
    rays = geometry.rays.astype(float)
    slopes = rays @ np.tensordot(reduced[reduced.any(axis=1)], geometry.kappa, 1) @ rays.T
    matrix = _coefficients(slopes, rays, degree)
    return matrix is not None and _has_positive_combination(matrix)


def _coefficients(slopes: np.ndarray, rays: np.ndarray, degree: int) -> np.ndarray | None:
    """A row for each slope times a monomial in t, a column for each monomial in u; None if large.

    Each column is scaled by a positive number of its own, and holds exact integers.
    """
    n_rays, h11 = rays.shape
    monomials = np.array(list(combinations_with_replacement(range(h11), degree)))
    if len(slopes) * len(monomials) * math.comb(n_rays + degree + 1, degree + 2) > MAX_MATRIX:
        return None
    if math.factorial(degree + 2) * np.abs(slopes).max() * np.abs(rays).max() ** degree > 2**50:
        return None
    columns = np.array(list(combinations_with_replacement(range(n_rays), degree + 2))).T
    matrix = np.zeros((len(slopes), len(monomials), columns.shape[1]))
    for r, s, *rest in permutations(columns):
        factor = rays.T[monomials[:, :, None], np.array(rest)].prod(axis=1)
        matrix += slopes[:, None, r, s] * factor
    return matrix.reshape(-1, columns.shape[1])


def _has_positive_combination(matrix: np.ndarray) -> bool:
    """Whether some v is found with v @ matrix >= 0 and not zero, in exact arithmetic."""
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
    whole = matrix.astype(np.int64).T
    terms = whole @ exact.kernel_point(whole[guess @ unit < 1e-7], guess)
    return bool((terms.min() < 0) != (terms.max() > 0))
