"""What each move will do to the terms, fitted to the states that have been scored."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cyquest.agents.dqn.climbing.regression import Regression
from cyquest.agents.dqn.climbing.views import Views
from cyquest.core.batch import Batch
from cyquest.core.problem import Problem
from cyquest.core.quantities import Quantity

_CELLS = 1 << 16
_LIMIT = 10.0

Entries = list[np.ndarray | None]
"""Each response's values on some states: NaN on those where it is undefined, or None on all."""


class Evidence(NamedTuple):
    """What is known of some moves before they are made. Each array has a row for each move."""

    hints: np.ndarray
    """(moves, signals, hints): guesses at each signal's change."""
    features: np.ndarray
    """What holds for all signals: whether the change is new, how it ended, and the `Features`."""


class Forecast:
    """Blends, for each signal, three kinds of evidence on a move.

    They are the views of the responses that the terms have been seen to read, what the same change
    did when it was last made from any state, and the move's features. The blend is itself a linear
    model, fitted to what the moves then did, so it also learns how far to trust each estimate.
    """

    def __init__(self, problem: Problem, terms: list[str], n_lanes: int) -> None:
        self._problem, n = problem, len(terms)
        self.quantities = quantities_read(problem, terms)
        responses = {
            r: problem.composition.name_of(q) for q in self.quantities for r in q.responses
        }
        self._views = [
            Views(name, response, n)
            for response, name in responses.items()
            if response.space in (None, *problem.spaces)
        ]
        self._held: Entries = [None] * len(self._views)
        self._n_lanes = n_lanes
        self._n_views = sum(views.count for views in self._views)
        widths = [len(problem.feature_names(name, self.quantities)) for name in problem.spaces]
        # The features: new, failed, each response's size of change, then for each space a 1 on its
        # own moves and its `Features`.
        self._firsts = np.cumsum([2 + len(self._views), *(width + 1 for width in widths)])
        # The hints: each view's forecast, what the change last did, and what was foreseen then.
        self.n_hints, self.n_features = self._n_views + 2, int(self._firsts[-1])
        prior = np.diag([0.3] * self.n_hints + [0.1] * self.n_features)
        self._blend = Regression(
            prior, 1, 2 * n, noise=0.5, relative_noise=0.1, drift=1e-4, limit=4.0
        )
        self._blend.weights[..., : self._n_views] = 0.7 / max(self._n_views, 1)
        self._blend.weights[..., self._n_views] = 0.5
        self._units, self._unit_counts = np.ones(n), np.zeros(n)
        # By the key of a change: what it did, what the views foresaw, and whether it failed.
        self._keys = np.zeros(_CELLS, np.uint64)
        self._last = np.zeros((_CELLS, n, 2), np.float32)
        self._failed = np.zeros(_CELLS, np.float32)

    def arrays(self) -> dict[str, np.ndarray]:
        """The fitted weights, which a checkpoint keeps."""
        arrays: dict[str, np.ndarray] = {"blend": self._blend.weights, "units": self._units}
        for number, views in enumerate(self._views):
            arrays |= {f"view.{number}.{i}": m.weights for i, m in enumerate(views.models)}
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._blend.weights[:], self._units[:] = arrays["blend"], arrays["units"]
        self._unit_counts[:] = 16
        for number, views in enumerate(self._views):
            views.saved = [
                arrays[key] for key in sorted(arrays) if key.startswith(f"view.{number}.")
            ]

    def entries(self, batch: Batch) -> Entries:
        found: Entries = []
        for views in self._views:
            rows, values = views.values(batch)
            if values is not None and len(rows) < len(batch):
                whole = np.full((len(batch), values.shape[1]), np.nan, np.float32)
                whole[rows] = values
                values = whole
            found.append(values)
        return found

    def evidence(
        self,
        batch: Batch,
        entries: Entries,
        mask: np.ndarray,
        reached: np.ndarray,
        keys: np.ndarray,
    ) -> Evidence:
        """On the moves in `mask`, which lead to `reached` by the changes `keys`."""
        problem, (owners, moves) = self._problem, mask.nonzero()
        hints = np.zeros((len(keys), len(self._units), self.n_hints), np.float32)
        features = np.zeros((len(keys), self.n_features), np.float32)
        first = 0
        for number, (views, own) in enumerate(zip(self._views, entries, strict=True)):
            columns = slice(first, first := first + views.count)
            if own is None:
                continue
            rows, part, defined = slice(None), batch, own[:, 0] == own[:, 0]
            part_mask, part_owners = mask, owners
            if not defined.all():
                rows, part, own = defined[owners], batch.select(defined), own[defined]
                part_mask = mask[defined]
                part_owners = part_mask.nonzero()[0]
            if len(part_owners):
                changes = views.changes(part, own, part_mask, reached[rows])
                hints[rows, :, columns] = views.predict(own, changes, part_owners)
                sizes = np.sqrt(np.einsum("re,re->r", changes, changes))
                features[rows, 2 + number] = np.tanh(sizes / (2 * sizes.mean() + 1e-9))
        cells = keys % _CELLS
        seen = self._keys[cells] == keys
        hints[:, :, -2:] = self._last[cells] * seen[:, None, None]
        features[:, 0], features[:, 1] = ~seen, self._failed[cells] * seen
        for (name, span), first in zip(problem.space.moves.items(), self._firsts, strict=False):
            if mask[:, span].any():
                rows = (moves >= span.start) & (moves < span.stop)
                block = problem.features(batch, name, self.quantities)[mask[:, span]]
                features[rows, first] = 1
                features[rows, first + 1 : first + 1 + block.shape[1]] = block
        # One wild number must not wreck the models.
        if not np.abs(features).max(initial=0) <= _LIMIT:
            features = np.nan_to_num(features).clip(-_LIMIT, _LIMIT)
        if not np.isfinite(hints.sum()):
            hints = np.nan_to_num(hints, posinf=0, neginf=0)
        return Evidence(hints, features)

    def changes(self, evidence: Evidence, solved: np.ndarray) -> np.ndarray:
        """(moves, signals): the forecast, for moves from states that are `solved` or not."""
        n, weights = self.n_hints, self._blend.weights.reshape(2, len(self._units), -1)

        def blended(own: np.ndarray) -> np.ndarray:
            hinted = np.einsum("msh,sh->ms", evidence.hints, own[:, :n])
            return hinted + evidence.features @ own[:, n:].T * self._units

        if solved.all():
            return blended(weights[1])
        return np.where(solved[:, None], blended(weights[1]), blended(weights[0]))

    def hold(self, lanes: np.ndarray, entries: Entries) -> None:
        """These lanes now stand on states with these entries."""
        for number, (held, values) in enumerate(zip(self._held, entries, strict=True)):
            if held is None and values is not None:
                held = np.full((self._n_lanes, values.shape[1]), np.nan, np.float32)
                self._held[number] = held
            if held is not None:
                held[lanes] = np.nan if values is None else values

    def learn_responses(self, lanes: np.ndarray, entries: Entries, changes: np.ndarray) -> None:
        """The signals changed like this between the lanes' states and those with `entries`."""
        for views, held, after in zip(self._views, self._held, entries, strict=True):
            if held is not None and after is not None:
                before = held[lanes]
                rows = np.isfinite((after - before).sum(1))
                views.learn(before[rows], after[rows], changes[rows])

    def learn_moves(
        self,
        evidence: Evidence,
        keys: np.ndarray,
        changes: np.ndarray,
        before: np.ndarray,
        after: np.ndarray,
    ) -> None:
        """Some moves made these `changes`. `before` and `after` say which states are solutions."""
        n, sizes = len(self._units), np.abs(changes)
        moved = sizes > 1e-9 * self._units * (self._unit_counts > 0)
        counts = moved.sum(0)
        limits = np.where(self._unit_counts > 8, 8 * self._units, np.inf)
        totals = np.where(moved, np.minimum(sizes, limits), 0).sum(0)
        self._unit_counts = np.minimum(self._unit_counts + counts, 256)
        self._units += (totals - counts * self._units) / np.maximum(self._unit_counts, 1)

        inputs = np.empty((len(keys), n, self.n_hints + self.n_features), np.float32)
        inputs[..., : self.n_hints] = (evidence.hints / self._units[:, None]).clip(-100, 100)
        inputs[..., self.n_hints :] = evidence.features[:, None]
        groups, defined = n * before[:, None] + np.arange(n), changes == changes
        self._blend.learn(inputs[defined], (changes / self._units)[defined, None], groups[defined])

        weights = self._blend.weights[groups, 0, : self._n_views]
        foreseen = (evidence.hints[..., : self._n_views] * weights).sum(2)
        last = np.stack([changes, foreseen], 2)
        last[~defined] = 0
        # The reverse change would have undone it.
        for own, sign, failures in (keys, 1, after == 0), (-keys, -1, before == 0):
            cells = own % _CELLS
            self._keys[cells], self._last[cells], self._failed[cells] = own, sign * last, failures


def quantities_read(problem: Problem, terms: list[str]) -> list[Quantity]:
    return list(dict.fromkeys(q for term in terms for q in problem.quantities_used(term)))


def rows_in(entries: Entries, rows: np.ndarray) -> Entries:
    return [None if values is None else values[rows] for values in entries]
