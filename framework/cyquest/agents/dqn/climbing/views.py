"""A `Response` as the inputs of linear models of the terms."""

from functools import partial

import numpy as np

from cyquest.agents.dqn.climbing.kernels import count_changes
from cyquest.agents.dqn.climbing.regression import Regression
from cyquest.core.batch import Batch, Unmet
from cyquest.core.computations import call
from cyquest.core.quantities import Response
from cyquest.errors import PluginError

# The share of a change that a view is expected not to explain, and how fast its weights may move.
_NOISE, _DRIFT = 0.2, 1e-3


class Views:
    """Fits the terms' changes to those of one response, seen in up to three ways.

    A term may be linear in the entries, in the sorted entries (a median, a gap), or in the sum of
    some function of each entry (a count, a spread). Each way has a model of its own.
    """

    def __init__(self, name: str, response: Response, n_terms: int) -> None:
        self._label, self._response, self._n_terms = f"a response of '{name}'", response, n_terms
        self.models: list[Regression] = []
        self.saved: list[np.ndarray] = []
        self.count = 1 + 2 * (response.labelled and response.grid is not None)

    def values(self, batch: Batch) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows of a batch on which the response is defined, and its entries there."""
        rows, values = batch.where_defined(partial(call, self._label, self._response.values))
        if not len(rows):
            return rows, None
        if np.ndim(values) != 2 or len(values) != len(rows):
            raise PluginError(f"{self._label} must have the shape (states, entries)")
        values = np.ascontiguousarray(values, np.float32)
        if not np.isfinite(values.sum()):
            finite = np.isfinite(values).all(1)
            rows, values = rows[finite], values[finite]
        return rows, values if len(rows) else None

    def changes(
        self, batch: Batch, values: np.ndarray, mask: np.ndarray, reached: np.ndarray
    ) -> np.ndarray:
        """How `values` would change with each move of `mask`; the moves lead to `reached`."""
        response, (owners, moves) = self._response, mask.nonzero()
        if response.estimate is None:
            rows, after = self.values(batch.problem.batch(reached, batch.lanes[owners]))
            changes = np.zeros((len(reached), values.shape[1]), np.float32)
            if after is not None:
                changes[rows] = after - values[owners[rows]]
            return changes
        own = batch.problem.space.moves[response.space]
        inside = (moves >= own.start) & (moves < own.stop)
        try:
            estimates = call(self._label, response.estimate, batch, mask[:, own])
        except Unmet:
            return np.zeros((len(moves), values.shape[1]), np.float32)
        if np.shape(estimates) != (np.count_nonzero(inside), values.shape[1]):
            raise PluginError(f"{self._label} must estimate a row of entries for each move")
        if not np.isfinite(estimates.sum()):
            estimates = np.nan_to_num(estimates, posinf=0, neginf=0)
        if len(estimates) == len(moves):
            return np.ascontiguousarray(estimates, np.float32)
        changes = np.zeros((len(moves), values.shape[1]), np.float32)
        changes[inside] = estimates
        return changes

    def predict(self, values: np.ndarray, changes: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """(changes, terms, views). Row i of `changes` applies to row `owners[i]` of `values`."""
        inputs = self._inputs(values, changes, owners)
        return np.stack([m.predict(x) for m, x in zip(self.models, inputs, strict=True)], 2)

    def learn(self, before: np.ndarray, after: np.ndarray, outcomes: np.ndarray) -> None:
        inputs = self._inputs(before, after - before, np.arange(len(before)))
        for model, rows in zip(self.models, inputs, strict=True):
            model.learn(rows, outcomes)

    def _inputs(
        self, values: np.ndarray, changes: np.ndarray, owners: np.ndarray
    ) -> list[np.ndarray]:
        labelled, grid = self._response.labelled, self._response.grid
        inputs = [changes] if labelled or not grid else []
        if grid:
            low, high, step = map(float, grid)
            cells = round((high - low) / step)
            inputs.append(count_changes(values, changes, owners, low, step, cells))
            if labelled:
                inputs.append(np.sort(values[owners] + changes) - np.sort(values)[owners])
        if not self.models:
            for view, rows in enumerate(inputs):
                prior = _smooth(rows.shape[1]) if view or not labelled else np.eye(rows.shape[1])
                self.models.append(
                    Regression(prior, self._n_terms, relative_noise=_NOISE, drift=_DRIFT)
                )
            for model, weights in zip(self.models, self.saved, strict=False):
                if weights.shape == model.weights.shape:
                    model.weights[:] = weights
        return inputs


def _smooth(n: int) -> np.ndarray:
    """A prior under which neighbouring cells, or ranks, have similar weights."""
    distances = np.abs(np.arange(n) - np.arange(n)[:, None])
    return np.eye(n) / 2 + np.exp(-distances * 6 / n)
