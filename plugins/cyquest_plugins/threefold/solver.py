"""The tip of the stretched Kähler cone, for batches of classes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import kernels
from .kernels import WIDTH, Gauge, Lane
from .walls import Walls

Threads = Callable[[Callable[[np.ndarray], Any], np.ndarray], None]

_MEMORY = 2**29


def _in_turn(function: Callable[[np.ndarray], Any], lanes: np.ndarray) -> None:
    function(np.arange(len(lanes)))


def basis_gauge(cone: Walls, basis_points: np.ndarray) -> Gauge:
    """The heights that vanish outside a basis of divisors, where they are coordinates."""
    frame = np.eye(len(cone.points))[basis_points]
    return Gauge(frame, frame.sum(axis=0))


def invariant_gauge(cone: Walls) -> Gauge:
    """The heights that are orthogonal to all linear functions, whatever the lattice's basis."""
    relations = np.linalg.qr(cone.points[1:], mode="complete").Q[:, 4:].T
    frame = np.ascontiguousarray(np.insert(relations, 0, 0, axis=1))
    return Gauge(frame, np.sign(np.arange(len(cone.points), dtype=float)))


class TipSolver:
    """Finds the heights of least norm, within a gauge, at which every wall of K is at least 1.

    Each lane starts from the active set of the last class that it solved. Lanes past 512 MB are
    shared.
    """

    def __init__(self, cone: Walls, gauge: Gauge, n_lanes: int = 1) -> None:
        h11, n_points = gauge.frame.shape
        self.n_lanes = n = min(n_lanes, _MEMORY // (16 * h11 * n_points))
        self.cone, self.gauge = cone, gauge
        self.lanes = Lane(
            size=np.zeros((n, 16), np.int64),  # padded, so that threads share no cache line
            walls=np.zeros((n, h11, WIDTH), np.int32),
            frame=np.zeros((n, h11, n_points)),
            triangular=np.zeros((n, h11, h11)),
            multipliers=np.zeros((n, h11)),
            whole=np.zeros((n, n_points)),
            fraction=np.zeros((n, n_points)),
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
        tips = np.empty((len(lanes), len(self.cone.points)))
        arguments = self.lanes, lanes, _own(triangles), _own(circuits), tips
        in_threads(partial(kernels.find_tips, self.cone.sides, self.gauge, *arguments), lanes)
        return tips

    def lane(self, number: int) -> Lane:
        """One lane's arrays, as views."""
        return Lane._make(array[number % self.n_lanes] for array in self.lanes)

    def active_set(self, lane: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """A lane's active walls, `frame`, `triangular` and heights at the last tip it found."""
        own = self.lane(lane)
        return own.walls[: own.size[0]], own.frame, own.triangular, own.whole + own.fraction


def _own(array: np.ndarray) -> np.ndarray:
    """A writable copy, so that numba compiles one signature."""
    return np.array(array, np.int16, order="C")
