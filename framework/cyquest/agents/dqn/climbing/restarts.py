"""Where a lane goes on when it has stalled, and how greedily."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cyquest.agents.landscape import Landscape

# Each episode draws its heat log-uniformly from this range.
_HEATS = np.log([0.025, 0.2])
# A lane gives up its own anchor after at most this many episodes that did not improve it.
_BARREN = 4
# This share of new starts keep this share of the leader's blocks.
_WARM, _KEPT = 0.4, 0.6
# The chance that a kick begins with a cross, and that a block mutation is its last.
_CROSSED, _LAST = 0.3, 0.7
_MOST_MUTATIONS, _SMALL_KICK = 8, 3
_UNSCORED = np.finfo(float).min


class Restarts:
    """Each lane keeps its best state, its *anchor*, and the best of these is the *leader*.

    An episode begins with a *kick*, a change of a few blocks of an anchor. While the leader
    improves, the lanes kick it. The longer it has stood, the more they begin anew and work on
    anchors of their own.

    Attributes:
        heats: The size of the noise in each lane's present episode, in typical gains.
    """

    def __init__(self, landscape: Landscape, n: int, saved: Mapping[str, Any]) -> None:
        self._landscape, self._rng = landscape, landscape.rng
        self._anchors = np.zeros((n, len(landscape.space.sizes)), np.int32)
        self._ranks = np.full(n, -np.inf)
        self._solved = np.zeros(n, bool)
        self._barren = np.zeros(n, np.int64)
        self._kicked_from = np.full(n, -1)
        self._scored = self._improved = 0
        self.heats = np.zeros(n)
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
        self.heats[lane] = np.exp(rng.uniform(*_HEATS))
        if self._resumed:
            # It is an anchor at once, so that a checkpoint before its score cannot lose it.
            self._anchors[lane], self._ranks[lane] = self._resumed.pop(0), _UNSCORED
            return self._anchors[lane]
        if not failures:
            self._kicked_from[lane] = self._choose_anchor(lane)
        if (source := self._kicked_from[lane]) >= 0 and self._solved[source]:
            return self._kicked(self._anchors[[source]], small=failures >= 2)[0]
        self._ranks[lane], self._solved[lane], self._barren[lane] = -np.inf, False, 0
        state = landscape.starts(1)
        if self._solved.any() and rng.random() < _WARM:
            state = landscape.variation.cross(state, self._anchors[[self._ranks.argmax()]], _KEPT)
        return state[0]

    def _choose_anchor(self, lane: int) -> int:
        """The lane whose anchor to kick, or -1 for a new start."""
        leader, staleness = int(self._ranks.argmax()), 1 - self._improved / max(self._scored, 1)
        self._barren[lane] += 1
        if self._solved[lane] and self._barren[lane] <= _BARREN * staleness:
            return lane
        if self._solved[leader] and (lane == leader or self._rng.random() > staleness):
            return leader
        return -1

    def _kicked(self, anchor: np.ndarray, small: bool) -> np.ndarray:
        variation, rng, state = self._landscape.variation, self._rng, anchor
        if small:
            for _ in range(_SMALL_KICK):
                state = variation.step(state)
            return state
        if rng.random() < _CROSSED:
            state = self.cross(anchor)
        for _ in range(_MOST_MUTATIONS):
            if np.count_nonzero(state != anchor) > 1 and rng.random() < _LAST:
                break
            state = variation.mutate_block(state)
        return state
