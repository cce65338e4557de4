"""The threefold of an exported solution, from CYTools and rational arithmetic alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from cyquest import InvalidSolution
from cyquest_plugins.polytopes import import_cytools, keep_global_seed
from cyquest_plugins.triangulations import to_cytools

from .rays import extremal_rays

Record = Mapping[str, Any]
Rows = tuple[tuple[int, ...], ...]

# CYTools lists the walls one by one in Python; past this h11 they are searched in bulk instead.
LISTED_H11 = 25
# Past this h11 CYTools can take hours over the rays, so PPL gets CYTools' walls in a better order.
CYTOOLS_RAYS_H11 = 11


class Exact(NamedTuple):
    """The volumes of a Kähler form J, in rational arithmetic."""

    total: Fraction
    divisors: list[Fraction]
    """D_a.J.J / 2 for each point."""
    pairs: dict[tuple[int, int], Fraction]
    """J.D_a.D_b for the points a <= b; those left out vanish."""


class Reference:
    """CYTools' account of the threefold of an exported record.

    Tensors and cones are in the record's `basis`, or in CYTools' default if it has none.
    """

    def __init__(self, record: Record) -> None:
        points, triangles = _rows(record["points"]), _rows(record["triangles"])
        self.geometry = _geometry(points, triangles, tuple(record["heights"]))
        self.basis = np.array(record.get("basis", self.geometry.basis_rows), np.int64)
        self._record = record

    @cached_property
    def kahler_form(self) -> np.ndarray:
        """The record's Kähler point, as coefficients over the points."""
        point = np.array(self._record.get("kahler_parameters") or self._record["tip"], float)
        return point if len(point) == len(self.geometry.points) else point @ self.basis

    @cached_property
    def exact(self) -> Exact:
        """The volumes at the record's Kähler point."""
        return exact_volumes(self.geometry, tuple(self.kahler_form.tolist()))

    @property
    def intersection_numbers(self) -> np.ndarray:
        tensor = np.zeros((self.basis.shape[1],) * 3, np.int64)
        for triple, number in self.geometry.intersection_numbers.items():
            for order in permutations(triple):
                tensor[order] = number
        for _ in range(3):
            tensor = np.tensordot(tensor, self.basis, axes=(0, 1))
        return tensor

    @property
    def second_chern_class(self) -> np.ndarray:
        return self.basis @ self.geometry.cy.second_chern_class()

    @property
    def walls(self) -> np.ndarray:
        return self.geometry.walls @ self.basis.T

    @property
    def rays(self) -> np.ndarray:
        return np.array(_rays(_rows(self.walls)))


class Geometry:
    """What does not depend on the basis. It is kept, since many solutions share a class."""

    def __init__(self, points: Rows, triangles: Rows, heights: tuple[int, ...]) -> None:
        frst = to_cytools({"points": points, "triangles": triangles, "heights": list(heights)})
        self.points, self.polytope = np.array(points), frst.polytope()
        self.triangles = sorted(map(sorted, triangles))
        if sorted(map(sorted, frst.simplices(on_faces_dim=2).tolist())) != self.triangles:
            raise InvalidSolution("CYTools finds other triangles on the 2-faces")
        with keep_global_seed(), _any_polytope():
            self.cy = frst.get_cy()
            self.default_basis = self.cy.divisor_basis()
        self.basis_rows = np.eye(len(points), dtype=np.int64)[self.default_basis]

    @cached_property
    def intersection_numbers(self) -> dict[tuple[int, ...], int]:
        return self.cy.intersection_numbers()

    @cached_property
    def walls(self) -> np.ndarray:
        return self.cy.mori_cone_cap(format="sparse").toarray()

    @cached_property
    def component_points(self) -> list[int]:
        """Each point but the origin, once for each component of its divisor."""
        counts = dict.fromkeys(range(1, len(self.points)), 1)
        for face in self.polytope.faces(2):
            counts |= dict.fromkeys(face.labels_int, _dual_length(face))
        return [point for point, count in counts.items() for _ in range(count)]

    @cached_property
    def component_numbers(self) -> dict[tuple[int, ...], int]:
        """The nonzero intersection numbers of the components, by ascending triples."""
        components = defaultdict(list)
        for component, point in enumerate(self.component_points):
            components[point].append(component)
        numbers = {}
        for triple, number in self.intersection_numbers.items():
            sheets = max(len(components[point]) for point in triple) if triple[0] else 0
            for sheet in range(sheets):
                each = (components[point][sheet % len(components[point])] for point in triple)
                numbers[tuple(each)] = int(number) // sheets
        return numbers

    def curve_components(self, curves: Iterable[Iterable[int]]) -> list[int]:
        """Inside a 2-face a curve falls into as many lines as the dual edge is long."""
        rims = [set(edge.labels) for edge in self.polytope.faces(1)]
        faces = [(set(face.labels), _dual_length(face)) for face in self.polytope.faces(2)]
        return [
            1
            if any(rim.issuperset(curve) for rim in rims)
            else next(length for face, length in faces if face.issuperset(curve))
            for curve in curves
        ]

    def walls_at(self, heights: np.ndarray, bound: float) -> np.ndarray:
        """The rows of `mori_cone_cap` that are below `bound` at `heights`."""
        if len(self.default_basis) <= LISTED_H11:
            return self.walls[self.walls @ heights < bound]
        return np.array(list(self.walls_below(heights, bound)))

    def walls_below(self, heights: np.ndarray, bound: float) -> Iterator[np.ndarray]:
        """The rows of `mori_cone_cap` that are below `bound` at `heights`, without listing all."""
        facets = {
            frozenset(facet.labels_bdry): normal
            for facet in self.polytope.facets()
            for normal in facet.dual_face().vertices()
        }
        for face in self.polytope.faces(2):
            inside = set(face.labels)
            triangles = [t for t in self.triangles if inside.issuperset(t)]
            opposite: dict[frozenset[int], int] = {}
            for triangle in triangles:
                for corner in triangle:
                    other = opposite.setdefault(frozenset(triangle) - {corner}, corner)
                    if other != corner:
                        wall = self.circuit({other: 1}, triangle)
                        if wall @ heights < bound:
                            yield wall
            first, second = (facet for facet in facets if inside <= facet)
            p, q = np.array(sorted(first - inside)), np.array(sorted(second - inside))
            # The least multiples of p and q that add up to a vector in the face's span.
            tilt = np.abs(self.points @ (facets[first] - facets[second]))
            common = np.gcd.outer(tilt[p], tilt[q])
            of_p, of_q = tilt[q] // common, tilt[p, None] // common
            for triangle in triangles:
                linear = np.linalg.lstsq(self.points[triangle], heights[triangle])[0]
                over = heights - self.points @ linear
                near = of_p * over[p, None] + of_q * over[q] < bound + 0.5
                for i, j in np.argwhere(near):
                    wall = self.circuit({p[i]: of_p[i, j], q[j]: of_q[i, j]}, triangle)
                    if wall @ heights < bound:
                        yield wall

    def circuit(self, start: dict[int, int], triangle: list[int]) -> np.ndarray:
        """Complete some coefficients to an affine relation, on the triangle and the origin."""
        wall = np.zeros(len(self.points), np.int64)
        wall[list(start)] = list(start.values())
        wall[triangle] = np.rint(np.linalg.lstsq(self.points[triangle].T, -wall @ self.points)[0])
        wall[0] = -wall.sum()
        if (wall @ self.points).any():
            raise InvalidSolution(f"the triangle {triangle} is not unimodular")
        return wall


@lru_cache(maxsize=1)
def exact_volumes(geometry: Geometry, form: tuple[float, ...]) -> Exact:
    """The volumes of a Kähler form, given by its coefficients over the points."""
    # A double is a whole number over a power of two, and whole numbers are quicker than fractions.
    scale = max(x.as_integer_ratio()[1] for x in form)
    h = [int(Fraction(x) * scale) for x in form]
    pairs: dict[tuple[int, int], int] = defaultdict(int)
    for (a, b, c), number in geometry.intersection_numbers.items():
        for first, second, third in {(a, b, c), (a, c, b), (b, c, a)}:
            pairs[int(first), int(second)] += int(number) * h[third]
    squares = [0] * len(h)
    for (a, b), pair in pairs.items():
        for first, second in {(a, b), (b, a)}:
            squares[first] += pair * h[second]
    return Exact(
        Fraction(sum(x * square for x, square in zip(h, squares, strict=True)), 6 * scale**3),
        [Fraction(square, 2 * scale**2) for square in squares],
        {points: Fraction(pair, scale) for points, pair in pairs.items()},
    )


@contextmanager
def _any_polytope() -> Iterator[None]:
    """Let CYTools build a threefold that is not favorable. Its public switch cannot be undone."""
    config = import_cytools().config
    before, config._exp_features_enabled = config._exp_features_enabled, True
    try:
        yield
    finally:
        config._exp_features_enabled = before


def _dual_length(face: Any) -> int:
    return len(face.dual_face().points()) - 1


def _rows(matrix: Any) -> Rows:
    return tuple(map(tuple, np.asarray(matrix).tolist()))


_geometry = lru_cache(maxsize=32)(Geometry)


@lru_cache(maxsize=32)
def _rays(walls: Rows) -> np.ndarray:
    if len(walls[0]) > CYTOOLS_RAYS_H11:
        return extremal_rays(np.array(walls))
    cytools = import_cytools()
    return cytools.Cone(hyperplanes=cytools.Cone(walls).extremal_rays()).rays()
