"""The states that have been scored, by their marks."""

import numpy as np

from cyquest.core.hashes import HashSet, grown

_MOST = 1 << 20


class Seen:
    """Each state has a number, which indexes the arrays.

    Attributes:
        signals, solved: What its evaluation gave.
        visited: A lane has stood on it. No move leads back there, so the search keeps widening.
    """

    def __init__(self, n_signals: int) -> None:
        self._marks = HashSet()
        self.signals = np.zeros((1, n_signals))
        self.solved, self.visited = np.zeros((2, 1), bool)

    def add(self, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The states' numbers, and which of them are new."""
        if len(self._marks) > _MOST:
            self._marks = HashSet()
            self.visited[:] = False
        numbers, new = self._marks.add(_as_hashes(marks))
        if (size := len(self._marks)) > len(self.solved):
            arrays = self.signals, self.solved, self.visited
            self.signals, self.solved, self.visited = (grown(array, size) for array in arrays)
        return numbers, new

    def find(self, marks: np.ndarray) -> np.ndarray:
        """The states' numbers, or -1."""
        return self._marks.find(_as_hashes(marks))


def _as_hashes(marks: np.ndarray) -> np.ndarray:
    return marks.repeat(2).reshape(-1, 2)
