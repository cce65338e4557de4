"""Pareto fronts. Points are rows of gains, in which more is better; NaN is worst of all."""

import numpy as np
from numba import njit


class Front:
    """The points so far that no other dominates. Equal points are all on it."""

    def __init__(self, objectives: int) -> None:
        self._points = np.empty((0, objectives))
        self._copies = np.empty(0, np.int64)

    def __len__(self) -> int:
        return int(self._copies.sum())

    def admits(self, gains: np.ndarray) -> np.ndarray:
        """Which of some new points would be on the front."""
        points = _ordered(gains)
        admitted = ~_dominated(points, self._points)
        if np.count_nonzero(admitted) > 1:
            admitted[admitted] = nondominated(points[admitted])
        return admitted

    def add(self, gains: np.ndarray) -> bool:
        """Take in new points, and say whether the front has moved."""
        new = _ordered(gains)[self.admits(gains)]
        if not len(new):
            return False
        stay = ~_dominated(self._points, new)
        points, places = np.unique(
            np.vstack([self._points[stay], new]), axis=0, return_inverse=True
        )
        copies = np.bincount(places, np.concatenate([self._copies[stay], np.ones(len(new))]))
        self._points, self._copies = points, copies.astype(np.int64)
        return bool(len(points) > np.count_nonzero(stay))


def nondominated(gains: np.ndarray) -> np.ndarray:
    """Which points no other is at least as good as in every column, and better than in one."""
    points, places = np.unique(_ordered(gains), axis=0, return_inverse=True)
    return _sweep(points)[places]


def _ordered(gains: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.where(gains == gains, gains, -np.inf), np.float64)


@njit(cache=True, nogil=True)
def _dominated(points: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    dominated = np.zeros(len(points), np.bool_)
    for row in range(len(points)):
        for rival in range(len(rivals)):
            better = worse = False
            for column in range(points.shape[1]):
                better |= rivals[rival, column] > points[row, column]
                worse |= rivals[rival, column] < points[row, column]
            if better and not worse:
                dominated[row] = True
                break
    return dominated


@njit(cache=True, nogil=True)
def _sweep(points: np.ndarray) -> np.ndarray:
    """The front of points in lexicographic order, in which only a later one can dominate."""
    on_front, front, size = np.zeros(len(points), np.bool_), np.empty_like(points), 0
    for row in range(len(points) - 1, -1, -1):
        if not _dominated(points[row : row + 1], front[:size])[0]:
            on_front[row] = True
            for column in range(points.shape[1]):
                front[size, column] = points[row, column]
            size += 1
    return on_front
