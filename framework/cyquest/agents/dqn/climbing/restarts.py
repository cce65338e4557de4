"""Where a lane goes on when it has stalled, and how greedily."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cyquest.agents.landscape import Landscape


class Style(NamedTuple):
    """How greedy an episode is. The first three are in typical gains."""

    heat: Any
    """The size of the noise on each move's gain."""
    tabu: Any
    """The penalty on a move that the lane has just made."""
    sinking: Any
    """How far the bar falls with each move that is turned down."""
    patience: Any
    """The episode ends after this many steps in vain for each allowed move, or `least_patience`."""
    least_patience: Any


_GREEDY, _ROAMING = Style(0.05, 0.05, 0.15, 0.2, 8), Style(0.1, 1.2, 2, 0.6, 30)
# The share of episodes that roam rises from 0 to this, while the states scored since the leader
# was found go from the first to the second multiple of the space's moves.
_SWEEPS, _MOST_ROAMING = (0.7, 3), 0.7
# A lane gives up its own anchor after at most this many episodes that did not improve it.
_BARREN = 2
# This share of new starts keep this share of the leader's blocks.
_WARM, _KEPT = 0.6, 0.6
# The chance that a kick begins with a cross, and that a block mutation is its last.
_CROSSED, _LAST = 0.3, 0.7
_MOST_MUTATIONS = 8
# This share of kicks are small: from two random moves up to this many.
_SMALL, _MOST_MOVES = 0.2, 6
_UNSCORED = np.finfo(float).min


class Restarts:
    """Each lane keeps its best state, its *anchor*, and the best of these is the *leader*.

    An episode begins with a *kick*, a change of a few blocks of an anchor. While the leader
    improves, the lanes kick it. The longer it has stood, the more they begin anew and work on
    anchors of their own, and the more episodes roam far downhill. Its *staleness* is the share of
    the search that has passed since it was found.

    Attributes:
        styles: That of each lane's present episode, as arrays.
    """

    def __init__(self, landscape: Landscape, n: int, saved: Mapping[str, Any]) -> None:
        self._landscape, self._rng = landscape, landscape.rng
        self._anchors = np.zeros((n, len(landscape.space.sizes)), np.int32)
        self._ranks = np.full(n, -np.inf)
        self._solved = np.zeros(n, bool)
        self._barren = np.zeros(n, np.int64)
        self._kicked_from = np.full(n, -1)
        self._scored = self._improved = 0
        self.styles = Style._make(np.full(n, float(value)) for value in _GREEDY)
        # A checkpoint of format 1 has the leader alone.
        self._resumed = list(saved.get("anchors", [saved["leader"]] if "leader" in saved else []))

    def checkpoint(self) -> dict[str, Any]:
        order = np.argsort(-self._ranks, kind="stable")[: np.count_nonzero(self._ranks > -np.inf)]
        anchors = [*self._anchors[order], *self._resumed][: len(self._ranks)]
        return {"anchors": np.array(anchors, np.int32)}

    def note(self, states: np.ndarray, ranks: np.ndarray, solved: np.ndarray) -> None:
        """The first lanes have scored these states."""
        self._scored += len(ranks)
        if len(rows := (ranks >= self._ranks[: len(ranks)]).nonzero()[0]):
            if ranks.max() > self._ranks.max():
                self._improved = self._scored
            self._barren[rows] *= ranks[rows] == self._ranks[rows]
            self._anchors[rows], self._ranks[rows] = states[rows], ranks[rows]
            self._solved[rows] = solved[rows]

    def cross(self, states: np.ndarray) -> np.ndarray:
        """Each state with one or more blocks, in which it differs, from a random anchor."""
        rng, blocks, n = self._rng, self._landscape.space.block_numbers, len(states)
        (anchored,) = (self._ranks > -np.inf).nonzero()
        donors = self._anchors[anchored[rng.integers(len(anchored), size=n)]]
        taken = rng.random((n, blocks.max() + 1)) < rng.random((n, 1)) ** 2 / 2
        taken[np.arange(n), blocks[((donors != states) * rng.random(states.shape)).argmax(1)]] = 1
        return np.where(taken[:, blocks], donors, states)

    def start(self, lane: int, failures: int) -> np.ndarray:
        """The first state of a lane's next episode, after this many that left a term undefined."""
        landscape, rng = self._landscape, self._rng
        idle = self._scored - self._improved
        staleness, sweeps = idle / max(self._scored, 1), idle / max(landscape.space.n_moves, 1)
        roams = rng.random() < np.interp(sweeps, _SWEEPS, (0, _MOST_ROAMING))
        for array, value in zip(self.styles, _ROAMING if roams else _GREEDY, strict=True):
            array[lane] = value
        if self._resumed:
            # It is an anchor at once, so that a checkpoint before its score cannot lose it.
            self._anchors[lane], self._ranks[lane] = self._resumed.pop(0), _UNSCORED
            return self._anchors[lane]
        if not failures:
            self._kicked_from[lane] = self._choose_anchor(lane, staleness)
        if (source := self._kicked_from[lane]) >= 0 and self._solved[source]:
            return self._kicked(
                self._anchors[[source]], small=failures >= 2 or rng.random() < _SMALL
            )[0]
        self._ranks[lane], self._solved[lane], self._barren[lane] = -np.inf, False, 0
        state = landscape.starts(1)
        if self._solved.any() and rng.random() < _WARM:
            state = landscape.variation.cross(state, self._anchors[[self._ranks.argmax()]], _KEPT)
        return state[0]

    def _choose_anchor(self, lane: int, staleness: float) -> int:
        """The lane whose anchor to kick, or -1 for a new start."""
        leader = int(self._ranks.argmax())
        self._barren[lane] += 1
        if self._solved[lane] and self._barren[lane] <= _BARREN * staleness:
            return lane
        if self._solved[leader] and (lane == leader or self._rng.random() > staleness):
            return leader
        return -1

    def _kicked(self, anchor: np.ndarray, small: bool) -> np.ndarray:
        variation, rng, state = self._landscape.variation, self._rng, anchor
        if small:
            for _ in range(rng.integers(2, _MOST_MOVES + 1)):
                state = variation.step(state)
            return state
        if rng.random() < _CROSSED:
            state = self.cross(anchor)
        for _ in range(_MOST_MUTATIONS):
            if np.count_nonzero(state != anchor) > 1 and rng.random() < _LAST:
                break
            state = variation.mutate_block(state)
        return state
