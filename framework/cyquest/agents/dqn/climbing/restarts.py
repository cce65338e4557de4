"""Where a lane goes on when it has stalled, and how greedily."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cyquest.agents.dqn.climbing.knobs import K
from cyquest.agents.landscape import Landscape


class Restarts:
    """Each lane keeps its best state, its *anchor*. An episode begins a few blocks away from one.

    Attributes:
        heats: The size of the noise in each lane's present episode, in typical gains.
    """

    def __init__(self, landscape: Landscape, n: int, saved: Mapping[str, Any]) -> None:
        self._landscape, self._rng = landscape, landscape.rng
        self._anchors = np.zeros((n, len(landscape.space.sizes)), np.int32)
        self._ranks = np.full(n, -np.inf)
        self._solved = np.zeros(n, bool)
        self._barren = np.zeros(n, np.int64)
        self.heats = np.zeros(n)
        self._scored = self._improved = 0
        self._resumed = list(saved.get("anchors", [saved["leader"]] if "leader" in saved else []))

    def checkpoint(self) -> dict[str, Any]:
        order = np.argsort(-self._ranks)[: np.count_nonzero(self._ranks > -np.inf)]
        return {"anchors": np.array([*self._anchors[order], *self._resumed], np.int32)}

    def note(self, states: np.ndarray, ranks: np.ndarray, solved: np.ndarray) -> None:
        """The first lanes have scored these states."""
        self._scored += len(ranks)
        if ranks.max() > self._ranks.max():
            self._improved = self._scored
        if len(rows := (ranks >= self._ranks[: len(ranks)]).nonzero()[0]):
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

    def start(self, lane: int) -> np.ndarray:
        """The first state of a lane's next episode."""
        landscape, rng, leader = self._landscape, self._rng, int(self._ranks.argmax())
        self.heats[lane] = K["heat"] * np.exp(K["ladder"] * rng.uniform(-1, 1))
        self._barren[lane] += 1
        if self._resumed:
            return self._resumed.pop(0)
        stale = K["stale"] * (1 - self._improved / max(self._scored, 1))
        if self._solved[lane] and self._barren[lane] <= K["fresh"] * stale:
            return self._kicked(self._anchors[[lane]])
        if self._solved[leader] and (lane == leader or rng.random() > stale):
            return self._kicked(self._anchors[[leader]])
        self._ranks[lane], self._solved[lane], self._barren[lane] = -np.inf, False, 0
        state = landscape.starts(1)
        if self._solved[leader] and rng.random() < K["warm"]:
            state = landscape.variation.cross(state, self._anchors[[leader]], 0.6)
        return state[0]

    def _kicked(self, anchor: np.ndarray) -> np.ndarray:
        rng = self._rng
        state = self.cross(anchor) if rng.random() < K["cross"] else anchor
        for _ in range(8):
            if np.count_nonzero(state != anchor) > 1 and rng.random() < K["kick"] * 0.7:
                break
            state = self._landscape.variation.mutate_block(state)
        return state[0]
