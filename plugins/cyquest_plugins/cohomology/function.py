"""Cohomology on the threefold of a CYTools triangulation, or of a solution."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from cyquest import UserError
from cyquest_plugins.triangulations import checked_simplices

from .hypersurface import Hypersurface, integers

Rows = tuple[tuple[int, ...], ...]


def line_bundle_cohomology(threefold: Any, divisors: Any) -> np.ndarray:
    """h^0 to h^3 of a line bundle, or of each of many, on a generic Calabi-Yau hypersurface.

    Args:
        threefold: A CYTools `Triangulation` or `CalabiYau`, or a solution that has a triangulation.
        divisors: One divisor, or an array of them, which is much faster than a call for each. Its
            length says what it is: coefficients over the triangulated points, with the origin or
            without it, or charges in the threefold's basis of divisors.

    Examples:
        >>> from cyquest_plugins.polytopes import named
        >>> frst = named("tetraquadric").to_cytools().triangulate()
        >>> line_bundle_cohomology(frst, [[1, 1, 1, 1], [1, 1, 1, -3]])
        array([[16,  0,  0,  0],
               [ 0, 16,  0,  0]])
    """
    given = integers(divisors, "a divisor's coefficients")
    points, simplices = _triangulation(threefold)
    hypersurface = _hypersurface(_rows(points[1:]), _rows(np.sort(simplices)[:, 1:] - 1))
    length = given.shape[-1] if given.ndim else 0
    if length == len(points) - 1:
        return hypersurface.cohomology(given)
    if length != len(points):
        basis = _basis(threefold, len(points))
        if length != len(basis):
            raise UserError(
                f"a divisor has {len(basis)} charges here, or {len(points) - 1} coefficients over "
                f"the points, or {len(points)} with the origin; this one has {length} entries"
            )
        given = given @ basis
    # As in CYTools, the origin's divisor is the canonical one.
    return hypersurface.cohomology(given[..., 1:] - given[..., :1])


def _triangulation(threefold: Any) -> tuple[np.ndarray, np.ndarray]:
    """The points, the origin first, and the simplices as indices into them."""
    if isinstance(threefold, Mapping) and "heights" in threefold:
        return np.array(threefold["points"]), checked_simplices(dict(threefold))
    frst = threefold.triangulation() if hasattr(threefold, "triangulation") else threefold
    if not hasattr(frst, "is_star"):
        raise UserError("cohomology needs a CYTools triangulation, or a solution that has one")
    if not frst.is_star():
        raise UserError("cohomology needs a star triangulation")
    return frst.points(), frst.simplices(as_indices=True)


def _basis(threefold: Any, n_points: int) -> np.ndarray:
    """Its elements as rows of coefficients over the points."""
    if isinstance(threefold, Mapping):
        if "basis" in threefold:
            return np.array(threefold["basis"])
        threefold = threefold.to_cytools()  # type: ignore[attr-defined]
    cy = threefold.get_cy() if hasattr(threefold, "get_cy") else threefold
    return np.asarray(cy.divisor_basis(as_matrix=True))[:, :n_points]


def _rows(matrix: np.ndarray) -> Rows:
    return tuple(map(tuple, matrix.tolist()))


_hypersurface = lru_cache(maxsize=16)(Hypersurface)
