"""What the network is told: a row of named columns for each move, and the state in one-hot form.

SPACE:move            1 for the moves of this space
SPACE:PROVIDER.NAME   a feature
score:TERM            a constraint's score; an objective's lag behind the best seen
"""

from collections.abc import Sequence

import numpy as np

from cyquest.core.batch import Batch
from cyquest.core.problem import Problem

MOST_CODES = 1 << 14
"""The widest one-hot state. Past it, several values of slots share a place."""

_LIMIT = 10.0
_UNDEFINED = -3.0


def columns_of(problem: Problem) -> list[str]:
    """The names by which weights pass between polytopes, and between searches."""
    moving = [space for space in problem.spaces if space not in problem.space.pinned]
    features = [name for space in moving for name in _features(problem, space)]
    return features + [f"{space}:move" for space in moving] + _scores(problem)


def lacks_features(problem: Problem) -> bool:
    """Whether a weighted term gives no hint of what a move does to it."""
    features = [name for space in problem.spaces for name in problem.feature_names(space)]
    terms = [problem.terms[name].term for name in problem.composition.weighted]
    return not features or any(
        not term.features and not any(q.features for q in problem.composition.quantities_read(term))
        for term in terms
    )


def count_codes(problem: Problem) -> int:
    return min(int(problem.space.sizes.sum()), MOST_CODES)


class Inputs:
    """Lays one problem's features out in a network's `columns`; those that it lacks stay zero."""

    def __init__(self, problem: Problem, columns: Sequence[str]) -> None:
        self._problem = problem
        self._places = {name: place for place, name in enumerate(columns)}
        self._spaces = {
            name: self._find(_features(problem, name))
            for name, space in problem.spaces.items()
            if space.n_moves and columns and name not in problem.space.pinned
        }
        self._scores = self._find(_scores(problem))
        terms = [problem.terms[name] for name in problem.composition.weighted]
        self._weights = np.array([term.weight for term in terms])
        self._objective = np.array([not term.term.is_constraint for term in terms], bool)
        self._best = np.full(len(terms), -np.inf)
        self._offsets = np.cumsum(problem.space.sizes) - problem.space.sizes

    def rows(self, batch: Batch, scores: np.ndarray, scale: float) -> np.ndarray:
        """(states, moves, columns). `scale` turns fitness into the units of the Q-values."""
        problem = self._problem
        rows = np.zeros((len(batch), problem.space.n_moves, len(self._places)), np.float32)
        for name, places in self._spaces.items():
            own = problem.space.moves[name]
            rows[:, own, self._places[f"{name}:move"]] = 1
            if places:
                features = problem.features(batch, name)
                # One wild feature must not wreck the network.
                if not np.abs(features).max() <= _LIMIT:
                    features = np.nan_to_num(features).clip(-_LIMIT, _LIMIT)
                rows[:, own, places] = features
        if self._scores:
            rows[:, :, self._scores] = self._levels(scores, scale)[:, None]
        return rows

    def codes(self, states: np.ndarray) -> np.ndarray:
        """The places of the ones in the one-hot states."""
        return ((states + self._offsets) % MOST_CODES).astype(np.int16)

    def _levels(self, scores: np.ndarray, scale: float) -> np.ndarray:
        if self._objective.any():
            # An objective's own size says nothing that would carry over to another polytope.
            weighted = scores * self._weights
            self._best = np.fmax(self._best, np.fmax.reduce(weighted))
            scores = np.where(self._objective, np.tanh((weighted - self._best) * scale / 8), scores)
        return np.where(np.isnan(scores), _UNDEFINED, np.maximum(scores, _UNDEFINED))

    def _find(self, columns: list[str]) -> slice | list[int]:
        """Where the columns are, if the network has them all. A slice is faster to fill."""
        if not columns or not all(name in self._places for name in columns):
            return []
        places = [self._places[name] for name in columns]
        run = range(places[0], places[0] + len(places))
        return slice(run.start, run.stop) if places == list(run) else places


def _features(problem: Problem, space: str) -> list[str]:
    return [f"{space}:{name}" for name in problem.feature_names(space)]


def _scores(problem: Problem) -> list[str]:
    return [f"score:{term}" for term in problem.composition.weighted]
