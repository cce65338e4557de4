"""Remembered evaluations, so that a second visit to a state is free."""

from collections.abc import Callable

import numpy as np

from cyquest.core.batch import Batch
from cyquest.core.hashes import HashSet, grown, hash_rows
from cyquest.core.problem import Evaluation


class Cache:
    """Holds up to about `capacity` states, by their hashes, and then starts afresh."""

    def __init__(self, capacity: int, n_terms: int) -> None:
        self._capacity = capacity
        self._hashes = HashSet()
        self._rows = Evaluation.empty(n_terms)

    def __len__(self) -> int:
        return len(self._hashes)

    def holds(self, states: np.ndarray) -> np.ndarray:
        return self._hashes.find(hash_rows(states)) >= 0

    def evaluate(
        self, evaluate: Callable[[Batch], Evaluation], batch: Batch, affordable: int | None
    ) -> tuple[Evaluation, np.ndarray]:
        """The batch's evaluation, as far as the budget allows, and which states were new."""
        if len(self) >= self._capacity:
            self._hashes = HashSet()
        limit = None if affordable is None else len(self) + affordable
        numbers, fresh = self._hashes.add(hash_rows(batch.states), limit)
        if len(rows := np.flatnonzero(fresh)):
            evaluation = evaluate(batch.subset(rows))
            if (done := len(evaluation.fitness)) < len(rows):
                self._hashes.truncate(numbers[rows[done]])
                numbers, fresh, rows = numbers[: rows[done]], fresh[: rows[done]], rows[:done]
            self._rows = Evaluation(*(grown(array, len(self)) for array in self._rows))
            for array, values in zip(self._rows, evaluation, strict=True):
                array[numbers[rows]] = values
        return Evaluation(*(array[numbers] for array in self._rows)), fresh
