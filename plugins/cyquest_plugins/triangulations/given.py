"""A triangulation that the user gives: a CYTools object, an exported record, or one typed in."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from cyquest import UserError
from cyquest_plugins.polytopes import Polytope

from .complex import FaceComplex

_FIELDS = ("triangles", "simplices", "heights")


def edges_of(source: Any, polytope: Polytope, complex_: FaceComplex) -> np.ndarray | None:
    """Its `edges`, as a batch of one; None if it is a record with no triangulation.

    A record has `points`, and the first of `triangles`, `simplices` and `heights` that it has
    counts. Points are matched by their coordinates, so their labels and order do not matter.
    """
    if not isinstance(source, Mapping):
        source = {"points": source.points(), "simplices": source.simplices(as_indices=True)}
    if not (field := next((name for name in _FIELDS if source.get(name) is not None), None)):
        return None
    points, known = _table(source, "points").tolist(), polytope.all_points.tolist()
    label_of = {tuple(point): label for label, point in enumerate(known)}
    labels = np.array([label_of.get(tuple(point), -1) for point in points])
    if (labels < 0).any() or not {*range(complex_.n_points)} <= {*labels.tolist()}:
        raise UserError(
            "the triangulation does not have this polytope's points, in the same lattice basis"
        )
    if field == "heights":
        return _from_heights(source["heights"], labels, polytope, complex_)
    simplices = _table(source, field)
    if simplices.min() < 0 or simplices.max() >= len(points):
        raise UserError(f"'{field}' must index the points, from 0 to {len(points) - 1}")
    # Points interior to facets become the origin, which is on no 2-face either.
    edges = complex_.from_triangles(np.where(labels < complex_.n_points, labels, 0)[simplices])
    complex_.triangles(edges)  # refuses edges that cross
    return edges


def _table(source: Mapping[str, Any], field: str) -> np.ndarray:
    table = np.array(source.get(field), object)
    entries = table.ravel().tolist()
    whole = {*map(type, entries)} == {int} or all(
        isinstance(x, Real) and x % 1 == 0 for x in entries
    )
    if table.ndim != 2 or not table.size or not whole or np.abs(table).max() >= 2**63:
        raise UserError(f"a triangulation's '{field}' must be equally long rows of integers")
    return table.astype(np.int64)


def _from_heights(
    given: Any, labels: np.ndarray, polytope: Polytope, complex_: FaceComplex
) -> np.ndarray:
    from triangulumancer import PointConfiguration

    given = np.array(given, object)
    numbers = all(isinstance(x, Real) for x in given.flat)
    if given.shape != labels.shape or not numbers or not (np.abs(given) < 1e300).all():
        raise UserError("a triangulation's 'heights' must be one number for each point")
    heights = given[np.unique(labels, return_index=True)[1][: complex_.n_points]]
    configuration = PointConfiguration(polytope.reduced_points)
    lower_hull = configuration.triangulate_with_heights(heights.astype(float).tolist())
    edges = complex_.from_triangles(lower_hull.simplices)
    corners, coefficients = np.moveaxis(complex_.circuits(edges)[0], 1, 0)
    if not ((heights[corners] * coefficients).sum(axis=1) > 0).all():
        raise UserError("the heights are flat across an edge, so they give no single triangulation")
    return edges
