"""A local minimum of the volume on the stretched Kähler cone."""

import numpy as np

from . import kernels
from .geometry import Threefold
from .kernels import COEFFICIENTS, FACE, MAX_NORM, Lane
from .solver import TipSolver, invariant_gauge


class LeastVolumeSolver:
    """Descends from vertex to vertex, by the method of Frank and Wolfe.

    The cube root of the volume is concave on the Kähler cone. So the vertex that minimises the
    volume's linear part, which is tau.h, has no more volume than the point before it. The descent
    starts from a tip that needs no basis, and anew for each class, so no history changes its end.
    """

    def __init__(self, threefold: Threefold) -> None:
        self.threefold = threefold
        self.gauge = invariant_gauge(threefold.cone)

    def solve(
        self, triangles: np.ndarray, circuits: np.ndarray, points: np.ndarray, rows: np.ndarray
    ) -> None:
        """Write the point of some classes, in the toric basis; NaN if rounding prevents it."""
        tips = TipSolver(self.threefold.cone, self.gauge)
        lane = tips.lane(0)
        for row in rows:
            own = np.array(triangles[row]), np.array(circuits[row])
            lane.size[0] = 0
            start = tips.solve(own[0][None], own[1][None], np.zeros(1, int))
            points[row] = np.nan if np.isnan(start).any() else self._descend(lane, *own)

    def _descend(self, lane: Lane, triangles: np.ndarray, circuits: np.ndarray) -> np.ndarray:
        threefold, charges = self.threefold, self.threefold.charges
        point = charges @ lane.whole + charges @ lane.fraction
        visited = np.empty((0, len(point)))
        while np.linalg.norm(point) < MAX_NORM:
            if (np.abs(visited - point).max(axis=1) < 1e-6 + 1e-14 * np.abs(point).max()).any():
                return point
            visited = np.vstack([visited, point])
            heights = (lane.whole + lane.fraction)[None]
            gradient = threefold.volumes(triangles[None], heights).divisors[0]
            # Along a level edge the volume still falls, so tilt the gradient to take such edges.
            walls = lane.walls[: lane.size[0]]
            inward = np.bincount(
                walls[:, :COEFFICIENTS].ravel(), walls[:, COEFFICIENTS:FACE].ravel(), len(gradient)
            )
            gradient -= 1e-10 * np.linalg.norm(gradient) / np.linalg.norm(inward) * inward
            if not kernels.minimise_linear(
                threefold.cone.sides, lane, triangles, circuits, gradient
            ):
                break
            point = charges @ lane.whole + charges @ lane.fraction
        return np.full(len(point), np.nan)
