"""The states that each lane has been to, so that it does not go round in circles."""

import numpy as np

from cyquest.core.hashes import hash_rows
from cyquest.core.product import ProductSpace


class Visits:
    """A table of fixed size, which forgets a state when another takes its cell.

    States are given by their marks, pairs of 32-bit words.
    """

    def __init__(self, n: int, cells: int) -> None:
        self._cells = np.zeros((n, cells), np.uint32)
        # Each entry holds the number of its episode, so a new one need not clear the lane.
        self._episode = np.zeros(n, np.uint32)

    def forget(self, lanes: np.ndarray) -> None:
        self._episode[lanes] += 1

    def add(self, lanes: np.ndarray, marks: np.ndarray) -> None:
        cells = marks[..., 0] % self._cells.shape[1]
        self._cells[lanes, cells] = marks[..., 1] + self._episode[lanes]

    def holds(self, lanes: np.ndarray, marks: np.ndarray) -> np.ndarray:
        cells = marks[..., 0] % self._cells.shape[1]
        return self._cells[lanes, cells] == marks[..., 1] + self._episode[lanes]


def marks_of(states: np.ndarray) -> np.ndarray:
    return hash_rows(states).view(np.uint32)[:, :2]


def marks_after(space: ProductSpace, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The marks of the states that `moves` (states, places) lead to. None of them is scored."""
    reached = space.move(states.repeat(moves.shape[1], axis=0), moves.reshape(-1))
    return marks_of(reached).reshape(*moves.shape, 2)
