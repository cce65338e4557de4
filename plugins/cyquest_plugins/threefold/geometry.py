"""The topological data of the Calabi-Yau threefold, class by class."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from cyquest import Deadline, Unsuitable, UserError
from cyquest_plugins.polytopes import Polytope

from . import intersections
from .intersections import NOT_FINE, Skeleton, Volumes
from .metric import kahler_metric
from .rays import extremal_rays
from .solver import TipSolver, basis_gauge
from .walls import Walls

MAX_DENSE_H11 = 100
MAX_RAYS_H11 = 20

Spread = Callable[[Callable[[np.ndarray], Any]], None]


class ComponentVolumes(NamedTuple):
    """`Volumes` on the h11 + 4 prime divisors, with a leading axis over the states.

    Examples:
        >>> quintic = Polytope([[1,0,0,0], [0,1,0,0], [0,0,1,0], [0,0,0,1], [-1,-1,-1,-1]])
        >>> threefold = Threefold(quintic)
        >>> volumes = threefold.volumes([quintic.two_faces], [[0, 1, 0, 0, 0, 0]])
        >>> threefold.on_components(volumes).divisors
        array([[2.5, 2.5, 2.5, 2.5, 2.5]])
    """

    total: np.ndarray
    divisors: np.ndarray
    errors: np.ndarray
    matrix: np.ndarray
    """(components, components): J.D_i.D_j."""


class Threefold:
    """The hypersurfaces of a 4D polytope, in CYTools' default basis of toric divisors.

    The methods take one class as `triangles`: the triangles of all 2-faces, in any order, as
    indices into the polytope's `points`.

    If the polytope is not favorable, a point inside a 2-face whose dual edge has length l gives l
    disjoint prime divisors, its *components*, one on each *sheet* of the face. The toric divisors,
    which are the sums of their components, then span only a part of H^2.

    Attributes:
        basis: A row of divisor coefficients over `points` for each element of the toric basis.
        basis_points: The same as indices, since each element is the divisor of one point.
        charges: The divisor of point a is the sum of `charges[i, a] * basis[i]`, up to torsion.
            That of the origin is the canonical class.
        multiplicities: The number of components of each point's divisor; 0 for the origin.
        component_points, component_sheets: The point and the sheet of each of the h11 + 4 prime
            divisors, in that order. A point with one component has sheet 0.
        integral_basis: The indices of h11 components that generate H^2 up to torsion.

    Examples:
        >>> quintic = Polytope([[1,0,0,0], [0,1,0,0], [0,0,1,0], [0,0,0,1], [-1,-1,-1,-1]])
        >>> Threefold(quintic).second_chern_class(quintic.two_faces)
        array([50])
    """

    def __init__(self, polytope: Polytope) -> None:
        self.cone = Walls(polytope)
        self.h11, self.favorable = polytope.h11, polytope.favorable
        self.n_points = len(polytope.points)
        self.basis_points = polytope.divisor_basis
        self.charges = _charges(polytope.reduced_points, self.basis_points)
        # Euler's formula on the boundary, a 3-sphere with one cell for each facet.
        n_edges = self.n_points - 1 + self.cone.n_triangles - len(polytope.normals)
        self.skeleton = Skeleton(
            np.array(polytope.reduced_points),
            self.cone.point_facets,
            self.cone.face_facets,
            np.array(polytope.dual_edge_lengths),
            n_edges,
        )
        self.multiplicities = self._sheets_over(self.cone.point_facets)
        self.multiplicities[0] = 0
        self._first_component = np.cumsum(self.multiplicities) - self.multiplicities
        self.component_points, self.component_sheets = _repeated(self.multiplicities)
        # The linear relations give the first component of each point outside the toric basis.
        in_basis = np.isin(self.component_points, self.basis_points)
        self.integral_basis = np.flatnonzero(in_basis | (self.component_sheets > 0))

    @cached_property
    def basis(self) -> np.ndarray:
        return np.eye(self.n_points, dtype=np.int64)[self.basis_points]

    @cached_property
    def component_charges(self) -> np.ndarray:
        """(h11, components): each prime divisor in the `integral_basis`; the GLSM charges."""
        charges = np.eye(self.h11 + 4, dtype=np.int64)[self.integral_basis]
        kept = self.component_points[self.integral_basis]
        toric = np.zeros((self.n_points, self.n_points), np.int64)
        toric[self.basis_points] = self.charges
        for component in np.setdiff1d(np.arange(self.h11 + 4), self.integral_basis):
            point = self.component_points[component]
            charges[:, component] = toric[kept, point] - (kept == point)
        return charges

    def triples(self, triangles: Any) -> np.ndarray:
        """Rows (a, b, c, D_a.D_b.D_c) over the points; the triples left out vanish."""
        return self.all_triples([triangles])[0]

    def all_triples(self, triangles: Any, spread: Spread | None = None) -> np.ndarray:
        """The `triples` of each of several classes. `spread` is a batch's `in_threads`."""
        triangles = self._checked(triangles)
        n_rows = self.cone.n_triangles + 2 * self.skeleton.n_edges + self.n_points - 1
        tables = np.empty((len(triangles), n_rows, 4), np.int64)
        work = partial(intersections.all_triples, self.skeleton, triangles, tables)
        _run(work, len(triangles), spread)
        return tables

    def component_triples(self, triangles: Any) -> np.ndarray:
        """Rows (i, j, k, D_i.D_j.D_k) over the components; the triples left out vanish.

        Components on different sheets are disjoint, and each sheet has an equal share.
        """
        table = self.triples(triangles)
        counts = self.multiplicities[table[:, :3]]
        n_sheets = counts.max(axis=1)
        rows, sheets = _repeated(n_sheets)
        components = self._first_component[table[rows, :3]] + sheets[:, None] * (counts[rows] > 1)
        return np.column_stack([components, (table[:, 3] // n_sheets)[rows]])

    def intersection_numbers(self, triangles: Any) -> np.ndarray:
        """The symmetric tensor kappa, in the toric basis."""
        return self._dense(self.triples(triangles), self.basis_points, self.n_points)

    def second_chern_class(self, triangles: Any) -> np.ndarray:
        """c2.D for each element D of the toric basis."""
        chern = intersections.second_chern_class(self.all_triples([triangles]), self.n_points)
        return chern[0, self.basis_points]

    def wall_data(self, triangles: Any) -> tuple[np.ndarray, np.ndarray]:
        """kappa and c2 on all of H^2, in the `integral_basis`, as Wall's theorem needs them."""
        kappa = self._dense(self.component_triples(triangles), self.integral_basis, self.h11 + 4)
        chern = self.component_chern_numbers(self.all_triples([triangles]))
        return kappa, chern[0, self.integral_basis]

    def component_chern_numbers(self, tables: np.ndarray) -> np.ndarray:
        """(classes, components): c2.D of each prime divisor, from `all_triples`."""
        chern = intersections.second_chern_class(np.array(tables), self.n_points)
        return chern[:, self.component_points] // self.multiplicities[self.component_points]

    def walls(self, triangles: Any) -> np.ndarray:
        """K is where `walls @ t >= 0`. The rows are distinct and primitive; many are redundant."""
        self._refuse_above(MAX_DENSE_H11, "dense walls of the Kähler cone")
        return self.cone.over_heights(triangles)[:, self.basis_points].toarray()

    def rays(self, triangles: Any, deadline: Deadline | None = None) -> np.ndarray:
        """K's extremal rays in the basis: primitive rows, in lexicographic order.

        With a problem's `deadline`, it gives up when the run is over.
        """
        self._refuse_above(MAX_RAYS_H11, "the rays of the Kähler cone")
        return extremal_rays(self.walls(triangles), deadline)

    def tip(self, triangles: Any) -> np.ndarray:
        """The shortest t at which every wall is at least 1; NaN if none is below 1e12."""
        triangles, circuits = self.cone.laid_out(triangles)
        solver = TipSolver(self.cone, basis_gauge(self.cone, self.basis_points))
        heights = solver.solve(triangles[None], circuits[None], np.zeros(1, int))
        return heights[0, self.basis_points]

    def volumes(self, triangles: Any, heights: Any, spread: Spread | None = None) -> Volumes:
        """The volumes of several classes, each at its row of coefficients over the points.

        The origin's coefficient must be 0. Every curve must have a positive volume.
        """
        triangles, heights = self._checked(triangles), np.array(heights, float, order="C")
        n, n_edges = len(triangles), self.skeleton.n_edges
        if heights.shape != (n, self.n_points) or np.count_nonzero(heights[:, 0]):
            raise UserError(
                f"a Kähler form needs a coefficient for each of the {self.n_points} points, "
                "with 0 for the origin"
            )
        volumes = Volumes(
            total=np.empty(n),
            divisors=np.zeros(heights.shape),
            errors=np.zeros(heights.shape),
            curves=np.empty((n, n_edges, 2), np.int32),
            pairs=np.empty((n, n_edges)),
            diagonal=np.zeros(heights.shape),
        )
        _run(partial(intersections.measure, self.skeleton, triangles, heights, volumes), n, spread)
        if np.count_nonzero(volumes.pairs > 0) < volumes.pairs.size:
            a, b = volumes.curves.reshape(-1, 2)[volumes.pairs.argmin()]
            raise UserError(
                "the Kähler point is outside the Kähler cone: the curve in which the divisors of "
                f"points {a} and {b} meet has volume {volumes.pairs.min():.3g}"
            )
        return volumes

    def kahler_forms(self, rows: np.ndarray) -> np.ndarray:
        """Kähler points as coefficients over the points that vanish outside the toric basis.

        Each row has coordinates in that basis, or a coefficient for every point.
        """
        sizes = len(self.basis_points), self.n_points
        if rows.ndim != 2 or rows.shape[1] not in sizes or not np.isfinite(rows).all():
            raise UserError(
                f"a Kähler point needs {sizes[0]} finite coordinates in the basis of divisors, "
                f"or a coefficient for each of the {sizes[1]} points"
            )
        heights = np.zeros((len(rows), self.n_points))
        heights[:, self.basis_points] = rows if rows.shape[1] == sizes[0] else rows @ self.charges.T
        return heights

    def shared_out(self, values: np.ndarray) -> np.ndarray:
        """(states, components): each point's value, divided equally among its components."""
        return values[:, self.component_points] / self.multiplicities[self.component_points]

    def on_components(self, volumes: Volumes) -> ComponentVolumes:
        """The `volumes` of the prime divisors, which are the components of the toric ones."""
        curves, pairs, size = volumes.curves, volumes.pairs, len(self.component_points)
        states, ends, values = np.arange(len(pairs))[:, None], self._first_component[curves], pairs
        if not self.favorable:
            counts = self.multiplicities[curves].reshape(-1, 2)
            n_sheets = counts.max(axis=1)
            rows, sheets = _repeated(n_sheets)
            states, values = rows // pairs.shape[1], (pairs.ravel() / n_sheets)[rows]
            ends = ends.reshape(-1, 2)[rows] + sheets[:, None] * (counts[rows] > 1)
        matrix, i, j = np.zeros((len(pairs), size, size)), ends[..., 0], ends[..., 1]
        matrix[states, i, j] = matrix[states, j, i] = values
        matrix[:, np.arange(size), np.arange(size)] = self.shared_out(volumes.diagonal)
        divisors, errors = self.shared_out(volumes.divisors), self.shared_out(volumes.errors)
        return ComponentVolumes(volumes.total, divisors, errors, matrix)

    def curves(self, triangles: Any) -> np.ndarray:
        """The pairs of points whose divisors meet in a curve."""
        return self.curves_in(self.triples(triangles))

    def curves_in(self, tables: np.ndarray) -> np.ndarray:
        """The `curves` in one table of `triples`, or in each of several."""
        first = self.cone.n_triangles
        return tables[..., first : first + 2 * self.skeleton.n_edges : 2, 1:3]

    def curve_components(self, curves: np.ndarray) -> np.ndarray:
        """The number of components of each curve: inside a 2-face, the dual edge's length."""
        facets = self.cone.point_facets
        return self._sheets_over(facets[curves[..., 0]] & facets[curves[..., 1]])

    def curve_volumes(self, triangles: Any, t: np.ndarray) -> np.ndarray:
        """The volume at `t` of one component of each of the `curves`."""
        volumes = self.volumes([triangles], [t @ self.basis])
        return volumes.pairs[0] / self.curve_components(volumes.curves[0])

    def kahler_metric(self, triangles: Any, t: np.ndarray) -> np.ndarray:
        """The metric on the moduli at `t`: the inverse of 4 (tau tau - volume kappa.t)."""
        volumes = self.volumes([triangles], [t @ self.basis])
        return self.metric_of(Volumes._make(array[0] for array in volumes))

    def metric_of(self, volumes: Volumes) -> np.ndarray:
        """`kahler_metric`, from one state's row of `volumes`."""
        return kahler_metric(volumes, self.skeleton.points, self.charges)

    def _sheets_over(self, facets: np.ndarray) -> np.ndarray:
        """The dual edge's length for each set of facets that meet in a 2-face, and otherwise 1."""
        order = np.argsort(self.cone.face_facets)
        places = np.searchsorted(self.cone.face_facets, facets, sorter=order)
        faces = order.take(places, mode="clip")
        inside = self.cone.face_facets[faces] == facets
        return np.where(inside, self.skeleton.dual_lengths[faces], 1)

    def _checked(self, triangles: Any) -> np.ndarray:
        triangles = np.array(triangles, np.int16, order="C")
        if triangles.shape[1:] != (self.cone.n_triangles, 3):
            raise UserError(NOT_FINE)
        return triangles

    def _dense(self, table: np.ndarray, basis: np.ndarray, n_divisors: int) -> np.ndarray:
        self._refuse_above(MAX_DENSE_H11, "dense intersection numbers")
        columns = np.full(n_divisors, -1)
        columns[basis] = np.arange(len(basis))
        return intersections.dense(table, columns, len(basis))

    def _refuse_above(self, limit: int, what: str) -> None:
        if self.h11 > limit:
            raise Unsuitable(f"{what} are given up to h11 = {limit}, and here h11 = {self.h11}")


def _run(work: Callable[[np.ndarray], Any], n: int, spread: Spread | None) -> None:
    if spread:
        spread(work)
    else:
        work(np.arange(n))


def _repeated(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each index as often as its count, and which of its copies each entry is."""
    indices = np.repeat(np.arange(len(counts)), counts)
    return indices, np.arange(len(indices)) - (np.cumsum(counts) - counts)[indices]


def _charges(points: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The linear relations that are 1 on one basis point and 0 on the others."""
    lifted = np.column_stack([points, np.ones(len(points), np.int64)])
    rest = np.setdiff1d(np.arange(len(points)), basis)
    charges = np.zeros((len(basis), len(points)), np.int64)
    charges[np.arange(len(basis)), basis] = 1
    charges[:, rest] = -np.rint(lifted[basis] @ np.linalg.pinv(lifted[rest]))
    if rest[0] != 0 or (charges @ lifted).any():
        raise Unsuitable("CYTools finds no integral basis of prime toric divisors on this polytope")
    return charges
