"""The extremal rays of the Mori cap, the cone that the walls of the Kähler cone K generate.

Nearly all walls are redundant, and two rules discard most of those unseen. Take the origin wall of
a triangle and the points p and q, on which multiples of p and q add up to a vector x in the span
of the triangle.

1. If x lies beyond an interior edge of the triangle, the wall is that of the triangle across the
   edge plus a multiple of the edge's own wall.
2. If the wall is a facet of K, then generic heights on it make the triangle and p a cell of their
   facet. So a corner that shares a 2-face with p must be joined to it. The same holds for q.
"""

from typing import Any

import numpy as np
from numba import njit

from cyquest_plugins.polytopes import Polytope

from .extremal import extremal
from .simplex import Generators


class MoriCap:
    """Finds the extremal rays of CYTools' `mori_cone_cap` for the classes of a 4D polytope.

    Example:
        >>> quintic = Polytope([[1,0,0,0], [0,1,0,0], [0,0,1,0], [0,0,0,1], [-1,-1,-1,-1]])
        >>> MoriCap(quintic).rays(np.array(quintic.two_faces), np.zeros((0, 2, 4), int))
        array([[-5,  1,  1,  1,  1,  1]])
    """

    def __init__(self, polytope: Polytope) -> None:
        self._points = np.array(polytope.reduced_points)
        self._incidence = np.array(polytope.incidence)
        self._depths = np.ascontiguousarray(polytope.normals @ polytope.points.T + 1)
        self._shared_facets = self._incidence.astype(np.int8) @ self._incidence.T

    def rays(self, triangles: np.ndarray, circuits: np.ndarray, deadline: Any = None) -> np.ndarray:
        """Primitive rows over the points, from a regular class's `triangles` and `circuits`.

        It gives up when a problem's `deadline` passes.
        """
        triangles, n_points = np.array(triangles, np.int64), len(self._points)
        edge_walls = np.pad(circuits.astype(np.int64), ((0, 0), (0, 0), (0, 1)))
        origin_walls = self._origin_walls(triangles)
        walls = np.concatenate([edge_walls, origin_walls])
        places, coefficients = np.ascontiguousarray(walls.transpose(1, 0, 2))
        kept = extremal(Generators(places, coefficients), n_points, deadline)
        rays = np.zeros((np.count_nonzero(kept), n_points), np.int64)
        np.add.at(rays, (np.arange(len(rays))[:, None], places[kept]), coefficients[kept])
        rays[:, 0] = -rays.sum(axis=1)
        return rays

    def _origin_walls(self, triangles: np.ndarray) -> np.ndarray:
        """(walls, 2, 5): the points and coefficients of those that pass both rules."""
        following, opposite = np.roll(triangles, 1, axis=1), np.roll(triangles, 2, axis=1)
        unjoined = self._shared_facets >= 2
        unjoined[triangles, following] = unjoined[following, triangles] = False
        interior = self._shared_facets[following, opposite] == 2
        facets = self._incidence[triangles].all(axis=1).nonzero()[1].reshape(-1, 2)
        spans = self._points[triangles].astype(float)
        duals = np.linalg.solve(spans @ spans.transpose(0, 2, 1), spans)
        return _candidates(self._points, self._depths, triangles, facets, duals, interior, unjoined)


@njit(cache=True, nogil=True, error_model="numpy")
def _candidates(
    points: np.ndarray,
    depths: np.ndarray,
    triangles: np.ndarray,
    facets: np.ndarray,
    duals: np.ndarray,
    interior: np.ndarray,
    unjoined: np.ndarray,
) -> np.ndarray:
    """The origin walls that pass both rules, without the origin's coefficient.

    `depths[f, p]` is the lattice distance of p from facet f. For each triangle, `facets` are the
    two that hold it, `duals` give a vector's coefficients on its corners, and `interior` says
    whether the edge opposite each corner is an interior one.
    """
    walls = [0][:0]
    apexes, counts = np.empty((2, len(points)), np.int64), np.zeros(2, np.int64)
    shares = np.empty((len(points), 3))
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for side in range(2):
            own, other = depths[facets[t, side]], depths[facets[t, 1 - side]]
            counts[side] = 0
            for p in range(len(points)):
                if own[p] or not other[p] or unjoined[a, p] or unjoined[b, p] or unjoined[c, p]:
                    continue
                apexes[side, counts[side]] = p
                counts[side] += 1
                for corner in range(3):
                    shares[p, corner] = 0.0
                    for axis in range(4):
                        shares[p, corner] += duals[t, corner, axis] * points[p, axis]
        for p in apexes[0, : counts[0]]:
            for q in apexes[1, : counts[1]]:
                of_p, of_q = depths[facets[t, 0], q], depths[facets[t, 1], p]
                common = np.gcd(of_p, of_q)
                of_p, of_q = of_p // common, of_q // common
                x = round(of_p * shares[p, 0] + of_q * shares[q, 0])
                y = round(of_p * shares[p, 1] + of_q * shares[q, 1])
                z = round(of_p * shares[p, 2] + of_q * shares[q, 2])
                if min(x * interior[t, 0], y * interior[t, 1], z * interior[t, 2]) >= 0:
                    for entry in (a, b, c, p, q, -x, -y, -z, of_p, of_q):
                        walls.append(entry)
    return np.array(walls).reshape(-1, 2, 5)
