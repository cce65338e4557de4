"""The topological data of the Calabi-Yau threefold, class by class."""

from functools import cached_property
from typing import Any

import numpy as np

from cyquest import Unsuitable, UserError
from cyquest_plugins.polytopes import Polytope

from . import intersections
from .intersections import NOT_FINE, Skeleton
from .rays import extremal_rays
from .tip import TipSolver
from .walls import Walls

MAX_DENSE_H11 = 100
MAX_RAYS_H11 = 20


class Threefold:
    """The hypersurfaces of a favorable 4D polytope, in CYTools' default basis of divisors.

    The methods take one class as `triangles`: the triangles of all 2-faces, in any order, as
    indices into the polytope's `points`.

    Attributes:
        basis: A row of divisor coefficients over `points` for each basis element.
        basis_points: The same as indices, since each element is a prime toric divisor.
        charges: The divisor of point a is the sum of `charges[i, a] * basis[i]`, up to torsion.
            That of the origin is the canonical class.

    Example:
        >>> quintic = Polytope([[1,0,0,0], [0,1,0,0], [0,0,1,0], [0,0,0,1], [-1,-1,-1,-1]])
        >>> Threefold(quintic).second_chern_class(quintic.two_faces)
        array([50])
    """

    def __init__(self, polytope: Polytope) -> None:
        self.cone = Walls(polytope)
        if not polytope.favorable:
            raise Unsuitable(
                f"the polytope is not favorable: the toric divisors span {len(polytope.points) - 5}"
                f" of its h11 = {polytope.h11} classes, and this search needs them all"
            )
        self.h11 = polytope.h11
        self.n_points = len(polytope.points)
        self.basis_points = polytope.divisor_basis
        self.charges = _charges(polytope.reduced_points, self.basis_points)
        self._columns = np.full(self.n_points, -1)
        self._columns[self.basis_points] = np.arange(self.h11)
        # Euler's formula on the boundary, a 3-sphere with one cell for each facet.
        n_edges = self.n_points - 1 + self.cone.n_triangles - len(polytope.normals)
        self.skeleton = Skeleton(
            np.array(polytope.reduced_points),
            self.cone.point_facets,
            self.cone.face_facets,
            np.array(polytope.dual_edge_lengths),
            n_edges,
        )

    @cached_property
    def basis(self) -> np.ndarray:
        return np.eye(self.n_points, dtype=np.int64)[self.basis_points]

    def triples(self, triangles: Any) -> np.ndarray:
        """Rows (a, b, c, D_a.D_b.D_c) over the points; the triples left out vanish."""
        triangles = np.array(triangles, np.int16, order="C")
        if triangles.shape != (self.cone.n_triangles, 3):
            raise UserError(NOT_FINE)
        return intersections.triples(self.skeleton, triangles)

    def intersection_numbers(self, triangles: Any) -> np.ndarray:
        """The symmetric tensor kappa, in the basis."""
        self._refuse_above(MAX_DENSE_H11, "dense intersection numbers")
        return intersections.dense(self.triples(triangles), self._columns, self.h11)

    def second_chern_class(self, triangles: Any) -> np.ndarray:
        """c2.D for each basis element D."""
        chern = intersections.second_chern_class(self.triples(triangles), self.n_points)
        return chern[self.basis_points]

    def walls(self, triangles: Any) -> np.ndarray:
        """K is where `walls @ t >= 0`. The rows are distinct and primitive; many are redundant."""
        self._refuse_above(MAX_DENSE_H11, "dense walls of the Kähler cone")
        return self.cone.over_heights(triangles)[:, self.basis_points].toarray()

    def rays(self, triangles: Any) -> np.ndarray:
        """K's extremal rays in the basis: primitive rows, in lexicographic order."""
        self._refuse_above(MAX_RAYS_H11, "the rays of the Kähler cone")
        return extremal_rays(self.walls(triangles))

    def tip(self, triangles: Any) -> np.ndarray:
        """The shortest t at which every wall is at least 1; NaN if none is below 1e12."""
        triangles, circuits = self.cone.laid_out(triangles)
        solver = TipSolver(self.cone, self.basis_points)
        heights = solver.solve(triangles[None], circuits[None], np.zeros(1, int))
        return heights[0, self.basis_points]

    def curves(self, triangles: Any) -> np.ndarray:
        """The pairs of points whose divisors meet in a curve."""
        first = self.cone.n_triangles
        return self.triples(triangles)[first : first + 2 * self.skeleton.n_edges : 2, 1:3]

    def curve_volumes(self, triangles: Any, t: np.ndarray) -> np.ndarray:
        """The volume at `t` of one component of each of the `curves`."""
        a, b = self.curves(triangles).T
        # Inside a 2-face the curve falls into as many lines as the dual edge is long.
        facets = self.cone.point_facets[a] & self.cone.point_facets[b]
        components = (facets[:, None] == self.cone.face_facets) @ self.skeleton.dual_lengths
        return self._contracted(triangles, t)[a, b] / np.maximum(components, 1)

    def kahler_metric(self, triangles: Any, t: np.ndarray) -> np.ndarray:
        """The metric on the moduli at `t`: the inverse of 4 (tau tau - volume kappa.t)."""
        matrix = self._contracted(triangles, t)[np.ix_(self.basis_points, self.basis_points)]
        volume = t @ matrix @ t / 6
        # The inverse in closed form, since tau = matrix @ t / 2.
        return (np.outer(t, t) / (2 * volume) - np.linalg.inv(matrix)) / (4 * volume)

    def _contracted(self, triangles: Any, t: np.ndarray) -> np.ndarray:
        heights = np.zeros(self.n_points)
        heights[self.basis_points] = t
        return intersections.contract(self.triples(triangles), heights)

    def _refuse_above(self, limit: int, what: str) -> None:
        if self.h11 > limit:
            raise Unsuitable(f"{what} are given up to h11 = {limit}, and here h11 = {self.h11}")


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
