"""The independent check of an exported triangulation, by CYTools and exact arithmetic."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from cyquest import InvalidSolution, UserError
from cyquest_plugins.polytopes import import_cytools, import_ppl

Record = dict[str, Any]
Points = Sequence[Sequence[int]]


@lru_cache(maxsize=16)
def _polytope_of(points: tuple[tuple[int, ...], ...]) -> Any:
    if len({*map(len, points)}) != 1 or {type(x) for p in points for x in p} != {int}:
        raise InvalidSolution("the points are not lattice points")
    polytope = import_cytools().Polytope(points)
    if polytope.dim() != len(points[0]) or any(points[0]) or not polytope.is_reflexive():
        raise InvalidSolution("the points do not span a reflexive polytope around the first")
    if points != tuple(map(tuple, polytope.points_not_interior_to_facets().tolist())):
        raise InvalidSolution("the points are not those of their polytope, in CYTools' order")
    return polytope


class _Geometry:
    """What CYTools says of the polytope that some points span."""

    def __init__(self, points: tuple[tuple[int, ...], ...]) -> None:
        if {*map(len, points)} not in ({3}, {4}):
            raise InvalidSolution("the points are not lattice points in 3D or 4D")
        self.dim = len(points[0])
        polytope = _polytope_of(points)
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


def checked_simplices(record: Record) -> np.ndarray:
    """The simplices of the FRST that a record's heights give, each ascending from the origin.

    Raises `InvalidSolution` unless it is fine, star, the only one that the heights give, and has
    the record's triangles on its 2-faces.

    Examples:
        >>> import cyquest
        >>> solution = cyquest.run("polytope=delta1", "agent=exhaustive", quiet=True).solutions[0]
        >>> checked_simplices(solution).shape
        (16, 4)
    """
    geometry = _geometry(tuple(map(tuple, record["points"])))
    heights = record["heights"]
    if len(heights) != len(geometry.points) or any(type(h) is not int for h in heights):
        raise InvalidSolution("the heights are not one integer for each point")
    simplices = simplices_of(record["points"], heights)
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


def simplices_of(points: Points, heights: list[int]) -> np.ndarray:
    """The simplices of the lower hull of the lifted points, each ascending.

    CGAL finds them where doubles hold the heights, and PPL, which is slower, where they do not.

    Examples:
        >>> points = [[0, 0, 0], [-1, -1, -1], [0, 0, 1], [0, 1, 0], [1, 0, 0]]
        >>> len(simplices_of(points, [0, 1, 1, 1, 10**30]))
        4
    """
    geometry = _geometry(tuple(map(tuple, points)))
    if _fit_in_doubles(heights):
        found = geometry.configuration.triangulate_with_heights([float(h) for h in heights])
        return np.sort(np.array(found.simplices, np.int64), axis=1)
    ppl = import_ppl()
    lifted = np.column_stack([geometry.points.astype(object), np.array(list(heights), object)])
    hull = ppl.C_Polyhedron(geometry.dim + 1, "empty")
    for point in lifted.tolist():
        hull.add_generator(ppl.point(ppl.Linear_Expression(point, 0)))
    hull.add_generator(ppl.ray(ppl.Variable(geometry.dim)))
    cells = [
        np.flatnonzero(lifted @ [*map(int, c.coefficients())] == -int(c.inhomogeneous_term()))
        for c in hull.minimized_constraints()
        if c.coefficients()[-1]
    ]
    if any(len(cell) != geometry.dim + 1 for cell in cells):
        raise InvalidSolution("the heights are not generic: they give no single triangulation")
    return np.array(cells)


def to_cytools(record: Record) -> Any:
    """The solution's FRST as a CYTools triangulation, whose labels index the record's points.

    Examples:
        >>> import cyquest
        >>> solution = cyquest.run("agent=exhaustive", quiet=True).solutions[0]
        >>> to_cytools(solution).is_star()
        True
    """
    if not (heights := record.get("heights")):
        raise UserError("this solution has no triangulation")
    polytope = import_cytools().Polytope(record["points"])
    if max(map(abs, heights)) < 2**52:
        return polytope.triangulate(heights=heights)
    simplices = checked_simplices(record)
    frst = polytope.triangulate(simplices=simplices.tolist(), check_input_simplices=False)
    # CYTools would round such heights, or look for its own with a solver that cannot find them.
    lowest = min(heights)
    shifted = [height - lowest for height in heights]
    frst._heights = np.array(shifted, object if max(shifted) >> 63 else np.int64)
    frst._is_regular = frst._is_valid = True
    return frst


def _fit_in_doubles(heights: list[int]) -> bool:
    """An origin that is low enough may be rounded."""
    return max(map(abs, heights[1:])) < 2**53 and abs(heights[0]) < 2**90


def verify_triangulation(record: Record) -> None:
    """`checked_simplices`, which is done once for the several things that rest on it."""
    triangles = tuple(map(tuple, record["triangles"]))
    _check_once(tuple(map(tuple, record["points"])), triangles, *record["heights"])


@lru_cache(maxsize=1, typed=True)
def _check_once(points: Points, triangles: Points, *heights: int) -> None:
    checked_simplices({"points": points, "triangles": triangles, "heights": list(heights)})


def verify_points(record: Record) -> None:
    """Check the points against those of CYTools."""
    _polytope_of(tuple(map(tuple, record["points"])))


def verify_circuits(record: Record) -> None:
    """Check that there is one circuit for each interior edge, and that it is a convex fold."""
    geometry = _geometry(tuple(map(tuple, record["points"])))
    apexes = defaultdict(set)
    for triangle in record["triangles"]:
        face = geometry.in_two_face[triangle].all(axis=0).argmax()
        for apex in triangle:
            apexes[face, frozenset(triangle) - {apex}].add(apex)
    folds = Counter((edge, frozenset(both)) for (_, edge), both in apexes.items() if len(both) == 2)
    if folds != Counter((frozenset(p[:2]), frozenset(p[2:])) for p, _ in record["circuits"]):
        raise InvalidSolution("the circuits are not those of the triangles' interior edges")
    for corners, coefficients in record["circuits"]:
        if (coefficients @ geometry.points[corners]).any() or min(coefficients[2:]) <= 0:
            raise InvalidSolution("a circuit is not the relation among its four points")


def verify_regular(record: Record) -> None:
    """Check those of `regular`, `obstruction` and `cone_dimension` that are recorded."""
    verify_triangulation(record)
    n = len(record["points"])
    if not record.get("regular", True) or any(record.get("obstruction", ())):
        raise InvalidSolution("the triangulation is regular, but is recorded as irregular")
    if record.get("cone_dimension", n) != n:
        raise InvalidSolution(f"the cone has dimension {n}, not {record['cone_dimension']}")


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
