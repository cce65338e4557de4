"""The extremal rays of the Mori cap, the cone that the walls of the Kähler cone K generate.

Nearly all walls are redundant, and two rules discard most of those unseen. Take the origin wall of
a triangle and the points p and q, on which multiples of p and q add up to a vector x in the span
of the triangle.

1. If x lies beyond an interior edge of the triangle, the wall is that of the triangle across the
   edge plus a multiple of the edge's own wall.
2. If the wall is a facet of K, then generic heights on it make the triangle and p a cell of their
   facet. So a corner that shares a 2-face with p must be joined to it. The same holds for q.
"""

import numpy as np
from numba import njit

from cyquest import Deadline
from cyquest_plugins.polytopes import Polytope

from .extremal import extremal
from .simplex import Generators, kernel


class MoriCap:
    """Finds the extremal rays of CYTools' `mori_cone_cap` for the classes of a 4D polytope.

    Examples:
        >>> quintic = Polytope([[1,0,0,0], [0,1,0,0], [0,0,1,0], [0,0,0,1], [-1,-1,-1,-1]])
        >>> MoriCap(quintic).rays(np.array(quintic.two_faces), np.zeros((0, 2, 4), int))
        array([[-5,  1,  1,  1,  1,  1]])
    """

    def __init__(self, polytope: Polytope) -> None:
        self._points = np.array(polytope.reduced_points)
        self._depths = np.ascontiguousarray(polytope.normals @ polytope.points.T + 1)
        self._shared_facets = polytope.incidence.astype(np.int8) @ polytope.incidence.T

    def rays(
        self, triangles: np.ndarray, circuits: np.ndarray, deadline: Deadline | None = None
    ) -> np.ndarray:
        """Primitive rows over the points, from a regular class's `triangles` and `circuits`.

        It gives up when a problem's `deadline` passes.
        """
        triangles, n_points = np.array(triangles, np.int64), len(self._points)
        origin_walls = _origin_walls(self._points, self._depths, self._shared_facets, triangles)
        places, coefficients = walls = np.zeros((2, len(circuits) + len(origin_walls), 5), np.int64)
        walls[:, : len(circuits), :4] = circuits.transpose(1, 0, 2)
        walls[:, len(circuits) :] = origin_walls.transpose(1, 0, 2)
        kept = extremal(Generators(places, coefficients), n_points, deadline or Deadline())
        rays = np.zeros((np.count_nonzero(kept), n_points), np.int64)
        rays[np.arange(len(rays))[:, None], places[kept]] = coefficients[kept]
        rays[:, 0] = -rays.sum(axis=1)
        return rays


@kernel
def _origin_walls(
    points: np.ndarray, depths: np.ndarray, shared_facets: np.ndarray, triangles: np.ndarray
) -> np.ndarray:
    """(walls, 2, 5): the points and coefficients of those that pass both rules, less the origin.

    `depths[f, p]` is the lattice distance of p from facet f, and `shared_facets[p, q]` counts the
    facets that hold both points. For each triangle, `facets` are the two that hold it, `apexes` the
    points of each that pass the second rule, and `shares` their coefficients on its corners.
    """
    joined = shared_facets < 2  # or else in no common 2-face, which the second rule leaves free
    for triangle in triangles:
        for a in triangle:
            for b in triangle:
                joined[a, b] = True
    walls = [0][:0]
    apexes, counts = np.empty((2, len(points)), np.int64), np.zeros(2, np.int64)
    shares = np.empty((len(points), 3))
    for triangle in triangles:
        a, b, c = triangle[0], triangle[1], triangle[2]
        facets = [f for f in range(len(depths)) if depths[f, a] + depths[f, b] + depths[f, c] == 0]
        duals = _dual_basis(points, triangle)
        for side in range(2):
            own, other = depths[facets[side]], depths[facets[1 - side]]
            counts[side] = 0
            for p in range(len(points)):
                if other[p] and not own[p] and joined[a, p] and joined[b, p] and joined[c, p]:
                    apexes[side, counts[side]] = p
                    counts[side] += 1
                    for corner in range(3):
                        shares[p, corner] = _dot(duals[corner], points[p])
        for p in apexes[0, : counts[0]]:
            for q in apexes[1, : counts[1]]:
                of_p, of_q = depths[facets[0], q], depths[facets[1], p]
                common = np.gcd(of_p, of_q)
                of_p, of_q = of_p // common, of_q // common
                x = round(of_p * shares[p, 0] + of_q * shares[q, 0])
                y = round(of_p * shares[p, 1] + of_q * shares[q, 1])
                z = round(of_p * shares[p, 2] + of_q * shares[q, 2])
                # An edge is interior if only the two facets hold it.
                if not (
                    (x < 0 and shared_facets[b, c] == 2)
                    or (y < 0 and shared_facets[a, c] == 2)
                    or (z < 0 and shared_facets[a, b] == 2)
                ):
                    for entry in (a, b, c, p, q, -x, -y, -z, of_p, of_q):
                        walls.append(entry)
    return np.array(walls).reshape(-1, 2, 5)


@kernel
def _dual_basis(points: np.ndarray, triangle: np.ndarray) -> np.ndarray:
    """Rows that give a vector's coefficients on the corners, by the Gram matrix's cofactors."""
    gram, duals = np.empty((5, 5)), np.zeros((3, 4))  # `gram` repeats, to spare cyclic indices
    for i in range(5):
        for j in range(5):
            gram[i, j] = _dot(points[triangle[i % 3]], points[triangle[j % 3]])
    for i in range(3):
        for j in range(3):
            minor = (
                gram[i + 1, j + 1] * gram[i + 2, j + 2] - gram[i + 1, j + 2] * gram[i + 2, j + 1]
            )
            for axis in range(4):
                duals[i, axis] += minor * points[triangle[j], axis]
    return duals / _dot(duals[0], points[triangle[0]])


@njit(inline="always")
def _dot(x: np.ndarray, y: np.ndarray) -> float:
    return x[0] * y[0] + x[1] * y[1] + x[2] * y[2] + x[3] * y[3]
