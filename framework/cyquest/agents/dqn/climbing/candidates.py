"""A state's most hopeful moves, with the gain and the risk that are forecast for each.

A *gain* is a change of the objectives' part of the fitness, in units of the lane's typical change.
From a state that is no solution it is a change of the constraints' part instead.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cyquest.agents.dqn.climbing.forecast import Entries, Evidence, Forecast
from cyquest.agents.dqn.climbing.kernels import best_of_blocks, differences
from cyquest.agents.dqn.climbing.regression import Regression
from cyquest.agents.dqn.climbing.seen import Seen
from cyquest.agents.dqn.climbing.signals import Signals
from cyquest.agents.dqn.kernels import best_moves
from cyquest.core.batch import Batch
from cyquest.core.problem import Problem

MOVES = 24
"""The single moves that are candidates."""
TOGETHER, CROSS, REDRAW, PLACES = range(MOVES, MOVES + 4)
"""Larger moves: the best move of each block at once, blocks of another lane, and a new block."""
LIMIT = 6.0
"""The largest size of a gain, and the gain of reaching a solution."""
_OPTIMISM = 0.3  # standard errors
# A move joins `TOGETHER` if it gains this many standard errors. Their sum is discounted.
_SURE, _ADDITIVE = 0.3, 0.8


class Positions(NamedTuple):
    """Where some lanes stand."""

    states: np.ndarray
    marks: np.ndarray
    signals: np.ndarray
    levels: np.ndarray
    """(lanes, 2): the constraints' part of the fitness, and the objectives'."""
    solved: np.ndarray
    """1 or 0, which is also the column of `levels` and `scales` that gains are taken from."""
    scales: np.ndarray
    since: np.ndarray
    """No move leads to a state on which this episode, or a later one, has stood."""

    def select(self, lanes: Any) -> "Positions":
        return Positions(*(array[lanes] for array in self))

    def gains(self, rows: np.ndarray, levels: np.ndarray, solved: Any) -> np.ndarray:
        """Of going from the positions `rows` to states of these `levels`, `solved` or not."""
        parts = self.solved[rows]
        rises = np.where(parts, levels[:, 1], levels[:, 0]) - self.levels[rows, parts]
        gains = np.minimum(np.maximum(rises / self.scales[rows, parts], -LIMIT), LIMIT)
        gains[solved & (parts == 0)] = LIMIT
        return gains


class Candidates(NamedTuple):
    """Each array has a row for each lane, and then one for each of its `PLACES`."""

    moves: np.ndarray
    """The space's move, or -1 for a larger one."""
    open: np.ndarray
    states: np.ndarray
    """Where it leads. `CROSS` and `REDRAW` are drawn only once they are chosen."""
    keys: np.ndarray
    gains: np.ndarray
    doubts: np.ndarray
    """The standard error of the gain, which is 0 if the state has been scored."""
    chances: np.ndarray
    """That it leads to a solution."""
    bonuses: np.ndarray
    """Added to the gain, both as forecast and as found: the noise that makes a walk less greedy."""
    hints: np.ndarray
    features: np.ndarray


def hopes(gains: Any, doubts: Any, chances: Any, solved: Any) -> np.ndarray:
    """An optimistic gain, by which an unknown move is worth trying before a known poor one."""
    risks = np.where(solved, 0.5 * np.log(chances + 1e-3), 3 * chances)
    return gains + _OPTIMISM * doubts + risks


class Appraiser:
    """Makes the candidates, and learns from what they then do."""

    def __init__(
        self, problem: Problem, signals: Signals, seen: Seen, n_lanes: int, saved: Mapping[str, Any]
    ) -> None:
        """It takes up the weights in the checkpoint `saved`, if they are for the same inputs."""
        self._space, self._signals, self._seen = problem.space, signals, seen
        self.forecast = Forecast(problem, signals.names, n_lanes)
        # From the features and four more inputs to the size of the error, and to the chance.
        self._width = self.forecast.n_features + 4
        self._risks = Regression(0.3 * np.eye(self._width), 2, 2, noise=1, drift=1e-4, limit=3)
        self._risks.weights[:, 0, -1] = self._risks.weights[1, 1, -1] = 1
        if np.shape(saved.get("fit.blend", 0)) == self.forecast.arrays()["blend"].shape:
            self.forecast.restore({key.removeprefix("fit."): saved[key] for key in saved})
            self._risks.weights[:] = saved["fit.risks"]

    def checkpoint(self) -> dict[str, np.ndarray]:
        arrays = self.forecast.arrays() | {"risks": self._risks.weights}
        return {f"fit.{name}": array for name, array in arrays.items()}

    def blank(self, n: int) -> Candidates:
        shape, hints = (n, PLACES), (len(self._signals.names), self.forecast.n_hints)
        return Candidates(
            np.full(shape, -1),
            np.zeros(shape, bool),
            np.zeros((*shape, len(self._space.sizes)), np.int32),
            np.zeros(shape, np.uint64),
            np.zeros(shape),
            np.zeros(shape),
            np.zeros(shape),
            np.zeros(shape),
            np.zeros((*shape, *hints), np.float32),
            np.zeros((*shape, self._width), np.float32),
        )

    def appraise(
        self, batch: Batch, entries: Entries, at: Positions, mask: np.ndarray, bonuses: np.ndarray
    ) -> tuple[Candidates, np.ndarray, np.ndarray]:
        """A candidate for each move in `mask`, in one list; their signals; and their blocks."""
        signals, seen, (owners, moves) = self._signals, self._seen, mask.nonzero()
        states = self._space.neighbours(at.states, mask)
        keys, blocks = differences(at.states, states, owners, self._space.block_numbers)
        parts = at.solved[owners]
        evidence = self.forecast.evidence(batch, entries, mask, states, keys)
        after = signals.changed(at.signals[owners], self.forecast.changes(evidence, parts))
        numbers = seen.find(at.marks[owners] + keys)
        (known,) = (numbers >= 0).nonzero()
        numbers, solved = numbers[known], np.zeros(len(keys), bool)
        after[known], solved[known] = seen.signals[numbers], seen.solved[numbers]
        levels = signals.levels(after)
        gains = at.gains(owners, levels, solved)

        features = np.ones((len(keys), self._width), np.float32)
        slack = (levels[:, 0] - at.levels[owners, 0]) / at.scales[owners, 0]
        features[:, :-4], features[:, -4] = evidence.features, np.abs(gains) / 3
        features[:, -3], features[:, -2] = slack < -1e-6, np.tanh(slack)
        errors, chances = self._risks.predict(features, parts).T
        # The mean size of a normal error is 0.8 of its standard deviation.
        doubts = np.maximum(errors, 0.05) / 0.8
        chances = np.minimum(np.maximum(chances, 0.02 * parts), 1)
        doubts[known], chances[known] = 0, solved[known]
        opened = np.ones(len(keys), bool)
        opened[known] = (seen.episodes[numbers] < at.since[owners[known]]) & (
            solved[known] >= parts[known]
        )
        fields = moves, opened, states, keys, gains, doubts, chances, bonuses[mask]
        return Candidates(*fields, evidence.hints, features), after, blocks

    def shortlist(
        self,
        batch: Batch,
        entries: Entries,
        at: Positions,
        mask: np.ndarray,
        bonuses: np.ndarray,
        uniforms: np.ndarray,
    ) -> Candidates:
        """The `PLACES` candidates of each state. `uniforms` break ties."""
        every, signals, blocks = self.appraise(batch, entries, at, mask, bonuses)
        lanes, parts = np.arange(len(mask)), at.solved[mask.nonzero()[0]]
        values = np.full(mask.shape, -np.inf, np.float32)
        hoped = hopes(every.gains + every.bonuses, every.doubts, every.chances, parts)
        values[mask] = np.where(every.open, hoped, -np.inf)
        moves = best_moves(values, uniforms, PLACES)
        moves[:, MOVES:] = -1
        rows = (mask.cumsum().reshape(mask.shape) - 1)[lanes[:, None], moves]
        listed = Candidates(*(array.take(rows, axis=0) for array in every))
        listed.moves[:], listed.open[:] = moves, moves >= 0
        listed.open[:, CROSS:] = True
        listed.gains[:, MOVES:] = listed.bonuses[:, MOVES:] = listed.features[:, MOVES:] = 0
        listed.doubts[:, MOVES:] = listed.chances[:, MOVES:] = 1

        sure = (listed.gains - _SURE * listed.doubts) * listed.open
        picked = best_of_blocks(sure, blocks[rows])
        if (several := picked.sum(1) > 1).any():
            together = slice(None), TOGETHER
            listed.open[together] = several
            steps = listed.states - at.states[:, None]
            listed.states[together] = at.states + np.einsum("lp,lps->ls", picked, steps)
            changes = self._signals.change(at.signals[mask.nonzero()[0]], signals)[rows]
            total = np.where(picked[..., None], changes, 0).sum(1)
            levels = self._signals.levels(self._signals.changed(at.signals, total))
            listed.gains[together] = _ADDITIVE * at.gains(lanes, levels, False)
            listed.doubts[together] = np.sqrt((picked * listed.doubts**2).sum(1)) + 0.1
            listed.chances[together] = np.where(picked, listed.chances, 1).prod(1)
        return listed

    def learn(
        self,
        candidates: Candidates,
        where: tuple[np.ndarray, np.ndarray],
        parts: np.ndarray,
        changes: np.ndarray,
        gains: np.ndarray,
        solved: np.ndarray,
    ) -> None:
        """Some single moves, from states that were solutions or not (`parts`), did this."""
        features, errors = candidates.features[where], np.abs(gains - candidates.gains[where])
        evidence = Evidence(candidates.hints[where], features[:, :-4])
        self.forecast.learn_moves(evidence, candidates.keys[where], changes, parts, solved)
        outcomes = np.empty((len(gains), 2))
        outcomes[:, 0] = np.where(solved >= parts, errors, np.nan)
        outcomes[:, 1] = solved
        self._risks.learn(features, outcomes, parts)
