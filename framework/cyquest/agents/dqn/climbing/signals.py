"""The number that is forecast for each weighted term, and the gain that these add up to."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cyquest.core.batch import Batch
from cyquest.core.problem import Problem
from cyquest.core.windows import distances_outside

# A signal of one sign is forecast by its log if its largest size is this many lower quartiles.
_WIDE = 30
_SAMPLES = 1024


class Signals:
    """A term's signal is its score, or its raw value where a target or a window bends the score.

    Attributes:
        names: The term behind each signal. For a window, that is its objective.
    """

    def __init__(self, problem: Problem, saved: Mapping[str, Any]) -> None:
        weighted = problem.composition.weighted
        self.names = [name.removesuffix(".window") for name in weighted]
        self._terms = [problem.terms[name] for name in self.names]
        self._windows = [name.endswith(".window") for name in weighted]
        self._raw = [
            column
            for column, active in enumerate(self._terms)
            if (active.target, active.min, active.max) != (None, None, None)
        ]
        terms = [problem.terms[name] for name in weighted]
        weights = np.array([active.weight for active in terms])
        self._constraint = np.array([active.term.is_constraint for active in terms])
        self._undefined = np.array([-np.sign(t.weight) * t.penalty for t in terms])
        self._weights = np.column_stack([weights * self._constraint, weights * ~self._constraint])
        self._highest = np.where(self._constraint, 1, np.inf)
        self._first: list[np.ndarray] = []
        self._logs: set[int] = set(saved.get("logs", []))

    def checkpoint(self) -> dict[str, Any]:
        return {"logs": sorted(self._logs)}

    def of(self, batch: Batch, scores: np.ndarray) -> np.ndarray:
        """(states, signals) of a batch that has just been scored."""
        signals = scores.copy()
        for column in self._raw:
            signals[:, column] = batch.value(self.names[column])
        return signals

    def levels(self, signals: np.ndarray) -> np.ndarray:
        """(states, 2): the constraints' part of the fitness, and the objectives'."""
        scores = signals.copy()
        for column in self._raw:
            active, values = self._terms[column], signals[:, column]
            if self._windows[column]:
                distances = distances_outside(active, values)
                scores[:, column] = np.where(distances == 0, 1, -distances)
            else:
                scores[:, column] = active.aimed(values)
        scores = np.where(scores == scores, np.minimum(scores, self._highest), self._undefined)
        return scores @ self._weights

    def change(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The change as it is forecast: a difference, or the logarithm of a ratio."""
        changes = after - before
        for column in self._logs:
            with np.errstate(all="ignore"):
                ratios = after[:, column] / before[:, column]
                changes[:, column] = np.log(ratios.clip(1e-6, 1e6))
        return changes

    def changed(self, before: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """The inverse of `change`."""
        after = before + changes
        for column in self._logs:
            after[:, column] = before[:, column] * np.exp(changes[:, column].clip(-14, 14))
        return after

    def widened(self, signals: np.ndarray) -> bool:
        """Note the first signals of a search. True if one is from now on forecast by its log."""
        if len(self._first) >= _SAMPLES:
            return False
        before, known = len(self._first), len(self._logs)
        self._first += list(signals)
        if before >= 8 and len(self._first).bit_length() > before.bit_length():
            for column in np.flatnonzero(~self._constraint).tolist():
                values = np.array(self._first)[:, column]
                if _is_wide(values[values == values]):
                    self._logs.add(column)
        return len(self._logs) > known


def _is_wide(values: np.ndarray) -> bool:
    if not len(values) or values.min() <= 0 <= values.max():
        return False
    return bool(np.abs(values).max() > _WIDE * np.quantile(np.abs(values), 0.25))
