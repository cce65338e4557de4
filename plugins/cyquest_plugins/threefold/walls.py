"""The walls of the Kähler cone K, as rows over the heights."""

from typing import Any

import numpy as np

from cyquest import Unsuitable, UserError
from cyquest_plugins.polytopes import Polytope
from cyquest_plugins.triangulations import FaceComplex

from . import kernels
from .intersections import NOT_FINE
from .kernels import COEFFICIENTS, FACE, WIDTH, Sides

MAX_WALLS = 4_000_000


class Walls:
    """K's walls on a 4D polytope, favorable or not. K is the dual of CYTools' `mori_cone_cap`.

    Examples:
        >>> quintic = Polytope([[1,0,0,0], [0,1,0,0], [0,0,1,0], [0,0,0,1], [-1,-1,-1,-1]])
        >>> Walls(quintic).over_heights(quintic.two_faces).toarray()
        array([[-5,  1,  1,  1,  1,  1]])
    """

    def __init__(self, polytope: Polytope) -> None:
        if polytope.dim != 4:
            raise Unsuitable(f"a threefold needs a 4D polytope, and this one is {polytope.dim}D")
        self.points = polytope.reduced_points
        self.point_facets = polytope.incidence @ (1 << np.arange(len(polytope.normals)))
        self.face_facets = np.array(
            [np.bitwise_and.reduce(self.point_facets[face]) for face in polytope.two_faces]
        )
        self._complex = FaceComplex.of(self.points, polytope.two_faces)
        self.n_triangles = self._complex.n_triangles
        self.sides = _sides(polytope, self._complex.triangle_face)

    def laid_out(self, triangles: Any) -> tuple[np.ndarray, np.ndarray]:
        """One class, from triangles in any order, as the quantities `triangles` and `circuits`."""
        try:
            edges = self._complex.from_triangles(triangles)
            ordered = self._complex.triangles(edges)[0]
        except (IndexError, ValueError, UserError):
            raise UserError(NOT_FINE) from None
        if sorted(ordered.tolist()) != sorted(np.sort(triangles).tolist()):
            raise UserError(NOT_FINE)
        return ordered, self._complex.circuits(edges)[0]

    def over_heights(self, triangles: Any) -> Any:
        """The distinct walls of one class: a SciPy CSR array with a column for each point."""
        from scipy.sparse import csr_array

        points, coefficients = self._distinct(*self.laid_out(triangles))
        rows, places = np.nonzero(coefficients)
        entries = coefficients[rows, places].astype(np.int64)
        return csr_array((entries, (rows, points[rows, places])), (len(points), len(self.points)))

    def _distinct(
        self, triangles: np.ndarray, circuits: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Six points and their coefficients for each wall, the edge walls first."""
        counts = np.diff(self.sides.first_point).reshape(-1, 2).prod(axis=1)
        count = counts[self._complex.triangle_face].sum()
        if count > MAX_WALLS:
            raise Unsuitable(
                f"the Kähler cone has {count:,} walls; at most {MAX_WALLS:,} are listed"
            )
        walls = np.empty((count, WIDTH), np.int32)
        kernels.origin_walls(self.sides, triangles, walls)
        edges = np.insert(circuits.reshape(-1, 8), [4, 8], 0, axis=1)
        walls = np.vstack([edges, walls[:, :FACE]])
        points, coefficients = walls[:, :COEFFICIENTS], walls[:, COEFFICIENTS:]
        # One integer for each entry, sorted, so that equal walls give equal bytes.
        n_points = len(self.points)
        codes = np.sort(np.where(coefficients, coefficients * np.int64(n_points) + points, 0))
        kept = np.sort(np.unique(codes.view("V40").ravel(), return_index=True)[1])
        points, coefficients = points[kept], coefficients[kept]
        origin = -coefficients.sum(axis=1)
        return np.column_stack([points, 0 * origin]), np.column_stack([coefficients, origin])


def _sides(polytope: Polytope, triangle_face: np.ndarray) -> Sides:
    points, incidence = polytope.reduced_points, polytope.incidence
    depths = -(polytope.points @ polytope.normals.T)  # 1 on a facet, 0 at the origin
    members, levels, shadows, planes = [], [], [], []
    for face, length in zip(polytope.two_faces, polytope.dual_edge_lengths, strict=True):
        first, second = np.flatnonzero(incidence[face].all(axis=0))
        level = np.abs(depths[:, first] - depths[:, second]) // length
        plane = points[:, _best_axes(points[face])]
        planes.append(plane)
        for facet, other in (first, second), (second, first):
            side = np.flatnonzero(incidence[:, facet] & ~incidence[:, other])
            members.append(side)
            levels.append(level[side])
            shadows.append(np.vstack([plane[side].T, depths[side, first], np.ones(len(side))]))
    return Sides(
        np.cumsum([0, *map(len, members)]),
        np.concatenate(members),
        np.concatenate(levels),
        np.ascontiguousarray(np.hstack(shadows) / np.concatenate(levels)),
        np.ascontiguousarray(planes),
        np.cumsum([0, *np.bincount(triangle_face)]),
    )


def _best_axes(face: np.ndarray) -> list[int]:
    """The two coordinates in which a 2-face looks largest."""
    spread = (face - face[0]).T @ (face - face[0])
    areas = np.outer(spread.diagonal(), spread.diagonal()) - spread**2
    return list(divmod(int(areas.argmax()), 4))
