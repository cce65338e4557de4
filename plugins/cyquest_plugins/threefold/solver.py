"""The tip of the stretched Kähler cone, for batches of classes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import kernels, sensitivity
from .kernels import WIDTH, Lane
from .walls import Walls

Threads = Callable[[Callable[[np.ndarray], Any], np.ndarray], None]

_MEMORY = 2**29


def _in_turn(function: Callable[[np.ndarray], Any], lanes: np.ndarray) -> None:
    function(np.arange(len(lanes)))


class TipSolver:
    """Finds the heights of least norm at which every wall of K is at least 1.

    The heights vanish outside `basis_points`, where they are the tip's coordinates. Each lane
    starts from the active set of the last class that it solved. Lanes past 512 MB are shared.
    """

    def __init__(self, cone: Walls, basis_points: np.ndarray, n_lanes: int = 1) -> None:
        n_points, h11 = len(cone.points), len(basis_points)
        self.n_lanes = n = min(n_lanes, _MEMORY // (16 * h11 * n_points))
        self.cone = cone
        self.in_basis = np.zeros(n_points, np.int32)
        self.in_basis[basis_points] = 1
        self.lanes = Lane(
            size=np.zeros((n, 16), np.int64),  # padded, so that threads share no cache line
            walls=np.zeros((n, h11, WIDTH), np.int32),
            frame=np.zeros((n, h11, n_points)),
            triangular=np.zeros((n, h11, h11)),
            multipliers=np.zeros((n, h11)),
            whole=np.zeros((n, n_points)),
            fraction=np.zeros((n, n_points)),
            spare=np.zeros((n, 3, n_points)),
        )

    def solve(
        self,
        triangles: np.ndarray,
        circuits: np.ndarray,
        lanes: np.ndarray,
        in_threads: Threads = _in_turn,
    ) -> np.ndarray:
        """(classes, points): the heights at each tip; NaN if it has none of norm below 1e12."""
        lanes = lanes % self.n_lanes
        tips = np.empty((len(lanes), len(self.in_basis)))
        in_threads(self._finder(lanes, _own(triangles), _own(circuits), tips), lanes)
        return tips

    def active_set(self, lane: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """A lane's active walls, `frame`, `triangular` and heights at the last tip it found."""
        own = Lane._make(array[lane % self.n_lanes] for array in self.lanes)
        return own.walls[: own.size[0]], own.frame, own.triangular, own.whole + own.fraction

    def estimate_flips(
        self,
        triangles: np.ndarray,
        circuits: np.ndarray,
        gradients: np.ndarray,
        lanes: np.ndarray,
        in_threads: Threads,
    ) -> np.ndarray:
        """(classes, edges, estimates) from `sensitivity`, given the gradients of ln(volume)."""
        lanes, circuits = lanes % self.n_lanes, _own(circuits)
        estimates = np.zeros((*circuits.shape[:2], sensitivity.N_ESTIMATES), np.float32)
        find = self._finder(lanes, _own(triangles), circuits, np.empty(gradients.shape))
        arguments = self.lanes, lanes, circuits, gradients, estimates

        def estimate(rows: np.ndarray) -> None:
            while len(rows):  # a lane holds one class at a time
                first = np.unique(lanes[rows], return_index=True)[1]
                find(rows[first])
                sensitivity.estimate_flips(*arguments, rows[first])
                rows = np.delete(rows, first)

        in_threads(estimate, lanes)
        return estimates

    def _finder(self, *arrays: np.ndarray) -> Callable[[np.ndarray], None]:
        return partial(kernels.find_tips, self.cone.sides, self.in_basis, self.lanes, *arrays)


def _own(array: np.ndarray) -> np.ndarray:
    """A writable copy, so that numba compiles one signature."""
    return np.array(array, np.int16, order="C")
