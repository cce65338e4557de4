"""The independent check of an exported triangulation, by CYTools and exact arithmetic."""

from fractions import Fraction
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from cyquest import InvalidSolution, UserError
from cyquest_plugins.polytopes import import_cytools


class _Geometry:
    """What CYTools says of the polytope that some points span."""

    def __init__(self, points: tuple[tuple[int, ...], ...]) -> None:
        if {*map(len, points)} not in ({3}, {4}) or {type(x) for p in points for x in p} != {int}:
            raise InvalidSolution("the points are not lattice points in 3D or 4D")
        self.dim = len(points[0])
        polytope = import_cytools().Polytope(points)
        if polytope.dim() != self.dim or any(points[0]) or not polytope.is_reflexive():
            raise InvalidSolution("the points do not span a reflexive polytope around the first")
        if points != tuple(map(tuple, polytope.points_not_interior_to_facets().tolist())):
            raise InvalidSolution("the points are not those of their polytope, in CYTools' order")
        # Determinants are taken in floating point, so in a basis where the points are small.
        self.points = np.array(polytope.points(optimal=True)[: len(points)])
        self.points -= self.points[0]
        self.volume = int(polytope.volume())
        self.in_two_face = np.zeros((len(points), len(polytope.faces(2))), bool)
        for column, face in enumerate(polytope.faces(2)):
            self.in_two_face[[p for p in face.labels if p < len(points)], column] = True

        import triangulumancer  # CYTools' own binding of CGAL

        self.configuration = triangulumancer.PointConfiguration(self.points)


_geometry = lru_cache(maxsize=16)(_Geometry)


def checked_simplices(record: dict[str, Any]) -> np.ndarray:
    """The simplices of the FRST that a record's heights give, each ascending from the origin.

    Raises `InvalidSolution` unless it is fine, star, the only one that the heights give, and has
    the record's triangles on its 2-faces.
    """
    geometry = _geometry(tuple(map(tuple, record["points"])))
    heights = record["heights"]
    if len(heights) != len(geometry.points) or any(type(h) is not int for h in heights):
        raise InvalidSolution("the heights are not one integer for each point")
    found = geometry.configuration.triangulate_with_heights(_as_floats(geometry, heights))
    simplices = np.sort(np.array(found.simplices, np.int64), axis=1)
    if simplices[:, 0].any():
        raise InvalidSolution("the heights do not give a star triangulation")
    if not np.bincount(simplices.ravel(), minlength=len(heights)).all():
        raise InvalidSolution("the heights do not give a fine triangulation")
    _check_convex(geometry, simplices[:, 1:], heights)

    triples = simplices[:, list(combinations(range(1, geometry.dim + 1), 3))].reshape(-1, 3)
    triples = triples[np.any(geometry.in_two_face[triples].all(axis=1), axis=1)]
    if sorted(set(map(tuple, triples.tolist()))) != sorted(
        map(tuple, map(sorted, record["triangles"]))
    ):
        raise InvalidSolution("the heights give other triangles on the 2-faces")
    return simplices


def to_cytools(record: dict[str, Any]) -> Any:
    """The solution's FRST as a CYTools triangulation, whose labels index the record's points."""
    if "heights" not in record:
        raise UserError("this solution has no triangulation")
    geometry = _geometry(tuple(map(tuple, record["points"])))
    polytope = import_cytools().Polytope(record["points"])
    return polytope.triangulate(heights=_as_floats(geometry, record["heights"]))


def _as_floats(geometry: _Geometry, heights: list[int]) -> list[float]:
    """Floats for CGAL. Large heights lose an affine function and a factor, to no effect."""
    if max(map(abs, heights)) < 2**90 and all(float(h) == h for h in heights[1:]):
        return [float(h) for h in heights]
    rest: list[Any] = [Fraction(h) for h in heights]
    functions = [[Fraction(x) for x in f] for f in (*geometry.points.T.tolist(), [1] * len(rest))]
    while functions:
        function = functions.pop()
        at = next(p for p in range(1, len(rest)) if function[p])
        *functions, rest = (
            [x - other[at] / function[at] * y for x, y in zip(other, function, strict=True)]
            for other in (*functions, rest)
        )
    top = max(map(abs, rest[1:])) or 1
    # An origin this low is star already, and one this high is not.
    rest[0] = max(min(rest[0], 2 * top), -(2 * geometry.volume + 1) * top)
    return [float(round(h / top * 2**48)) for h in rest]


def _check_convex(geometry: _Geometry, cones: np.ndarray, heights: list[int]) -> None:
    """Check exactly that the cones form a complete fan, on which the heights bend at every wall."""
    dim, points = geometry.dim, geometry.points
    matrices = points[cones]
    volumes = np.rint(np.abs(np.linalg.det(matrices))).astype(np.int64)
    if not volumes.all() or volumes.sum() != geometry.volume:
        raise InvalidSolution("the simplices do not fill the polytope")
    walls = cones[:, list(combinations(range(dim), dim - 1))] @ len(points) ** np.arange(dim - 1)
    order = np.argsort(walls, axis=None)
    one, other = order[::2], order[1::2]
    if len(order) % 2 or (walls.flat[one] != walls.flat[other]).any():
        raise InvalidSolution("the simplices do not meet wall to wall")
    # The k-th wall of a cone leaves out its corner dim - 1 - k.
    cone, beyond = one // dim, cones[other // dim, dim - 1 - other % dim]
    targets = points[beyond] * volumes[cone, None]
    solved = targets[:, None] @ np.linalg.inv(matrices)[cone]
    weights = np.rint(solved).astype(np.int64)
    if ((weights @ matrices[cone])[:, 0] != targets).any():
        raise InvalidSolution("the simplices are too skewed to check")
    weights = weights[:, 0]
    largest = (
        max(map(abs, heights)) * 2 * (int(np.abs(weights).sum(axis=1).max()) + geometry.volume)
    )
    lifted = np.array(heights, np.int64 if largest < 2**63 else object)
    lifted = lifted - lifted[0]
    bends = lifted[beyond] * volumes[cone] - (lifted[cones[cone]] * weights).sum(axis=1)
    if (weights[np.arange(len(one)), dim - 1 - one % dim] >= 0).any() or (bends <= 0).any():
        raise InvalidSolution("the heights are not generic: they give no single triangulation")
