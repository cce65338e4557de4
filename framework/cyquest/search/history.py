"""The discovery and learning curves."""

from collections import deque

import numpy as np

from cyquest.search.budget import Progress

_GROWTH = 1.1
# A point of the learning curves is the mean over at most this many of the latest batches.
_BATCHES = 1000


class History:
    """Adds a point to `progress.history` whenever the evaluations have grown by a tenth."""

    def __init__(self, progress: Progress, terms: list[str]) -> None:
        self._progress = progress
        self._terms = terms
        self._scores: deque[np.ndarray] = deque(maxlen=_BATCHES)
        self._next = 0.0

    def note(self, scores: np.ndarray) -> None:
        self._scores.append(scores)

    def log_when_due(self) -> None:
        if self._progress.evaluations >= self._next:
            self.log()

    def log(self) -> None:
        progress, terms = self._progress, self._terms
        scores = np.concatenate([np.empty((0, len(terms))), *self._scores])
        sums, counts = np.nansum(scores, 0).tolist(), (scores == scores).sum(0).tolist()
        point = {
            "evaluations": progress.evaluations,
            "steps": progress.steps,
            "seconds": progress.searching,
            "found": progress.found,
            "best_fitness": progress.best_fitness,
            "scores": {n: s / c for n, s, c in zip(terms, sums, counts, strict=True) if c},
        }
        progress.history.append(point)
        self._scores.clear()
        self._next = progress.evaluations * _GROWTH + 1
