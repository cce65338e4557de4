"""The states that have been scored, by their marks."""

import numpy as np

from cyquest.core.hashes import HashSet, grown

_MOST = 1 << 20


class Seen:
    """Each state has a number, which indexes the arrays.

    Attributes:
        signals, solved: What its evaluation gave.
        episodes: The last episode that stood on it, counted from 1.
    """

    def __init__(self, n_signals: int) -> None:
        self._marks = HashSet()
        self.signals = np.zeros((1, n_signals))
        self.solved, self.episodes = np.zeros(1, bool), np.zeros(1, np.int64)

    def add(self, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The states' numbers, and which of them are new."""
        if len(self._marks) > _MOST:
            self._marks = HashSet()
            self.episodes[:] = 0
        numbers, new = self._marks.add(_as_hashes(marks))
        if (size := len(self._marks)) > len(self.solved):
            arrays = self.signals, self.solved, self.episodes
            self.signals, self.solved, self.episodes = (grown(array, size) for array in arrays)
        return numbers, new

    def find(self, marks: np.ndarray) -> np.ndarray:
        """The states' numbers, or -1."""
        return self._marks.find(_as_hashes(marks))


def _as_hashes(marks: np.ndarray) -> np.ndarray:
    return marks.repeat(2).reshape(-1, 2)
