"""The divisors that host QCD and electromagnetism, as parts of the searched state."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import cyquest


class HostSpace(cyquest.Space):
    """One divisor: the slot's value is its index into `points[1:]`. A move picks any other.

    Examples:
        >>> problem = cyquest.make_problem("search=axions", "+spaces=qcd")
        >>> problem.spaces["qcd"].n_moves
        27
    """

    recorded_as: str
    """The field of an exported record that names this divisor."""

    def __init__(self, problem: cyquest.Problem) -> None:
        self.n_moves = len(problem.polytope.points) - 1
        self.sizes = np.array([self.n_moves])

    def mask(self, states: np.ndarray) -> np.ndarray:
        return states != np.arange(self.n_moves)

    def move(self, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
        return moves[:, None].astype(np.int32)

    def key(self, batch: cyquest.Batch, states: np.ndarray, symmetry: Any = None) -> np.ndarray:
        return states if symmetry is None else symmetry.permutation[states + 1] - 1

    def state_of(self, source: Any) -> np.ndarray | None:
        point = source.get(self.recorded_as) if isinstance(source, Mapping) else None
        if not point:
            return None
        if point not in range(1, self.n_moves + 1):
            raise cyquest.UserError(
                f"{self.recorded_as} is {point!r}, and the divisors are 1 to {self.n_moves}"
            )
        return np.array([point - 1], np.int32)


class QcdSpace(HostSpace):
    recorded_as = "qcd_divisor"
    records = (recorded_as,)


class QedSpace(HostSpace):
    recorded_as = "qed_divisor"
    records = (recorded_as,)
