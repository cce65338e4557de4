"""Tabular Q-learning, for searches small enough that states come up again."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cyquest.contract.agents import agent
from cyquest.contract.parameters import Share
from cyquest.errors import Unsuitable
from cyquest.scoring.batch import Batch
from cyquest.scoring.digests import DigestSet, digest, grown
from cyquest.scoring.problem import Problem
from cyquest.scoring.product import ProductSpace, random_moves
from cyquest.search.episodes import Episodes, Lanes
from cyquest.search.search import Search

MAX_ENTRIES = 2**24
"""The most numbers that the table holds, which keeps its checkpoint quick to write."""


class Table:
    """Q-values by state and move, with a row of zeros for each state when it is first met."""

    def __init__(self, space: ProductSpace, saved: Mapping[str, Any]) -> None:
        self.capacity = MAX_ENTRIES // (len(space.sizes) + space.n_moves + 1)
        self.values = np.zeros((0, space.n_moves))
        self._states = np.zeros((0, len(space.sizes)), np.int32)
        self._digests = DigestSet()
        if saved:
            self.rows(saved["states"])
            self.values[: len(self)] = saved["values"]

    def __len__(self) -> int:
        return len(self._digests)

    def rows(self, states: np.ndarray) -> np.ndarray:
        """Each state's row of `values`, which may be a new array afterwards."""
        rows, new = self._digests.add(digest(states))
        if new.any():
            self.values, self._states = (grown(a, len(self)) for a in (self.values, self._states))
            self._states[rows] = states
        return rows

    def checkpoint(self) -> dict[str, np.ndarray]:
        return {"states": self._states[: len(self)], "values": self.values[: len(self)]}


def _q_values(problem: Problem, checkpoint: Mapping[str, Any]) -> Callable[[Batch], np.ndarray]:
    table = Table(problem.space, checkpoint)

    def q_values(batch: Batch) -> np.ndarray:
        rows = table.rows(batch.states)
        return table.values[rows]

    return q_values


@agent(q_values=_q_values)
def q_table(
    search: Search,
    greedy: Share = 0.9,
    alpha: Share = 0.001,
    gamma: Share = 0.9,
    n_envs: Lanes = 1,
) -> None:
    """Tabular Q-learning with the Fermat paper's settings, for small searches.

    Args:
        greedy: The probability of making the best known move, and not a random one.
        alpha: The step towards the Bellman target.
        gamma: The discount.
        n_envs: Episodes that run side by side and share the table.
    """
    table = Table(search.space, search.saved)
    search.checkpoint = table.checkpoint
    episodes = Episodes(search, n_envs)
    rows = table.rows(episodes.batch.states)
    while len(table) < table.capacity:
        values = np.where(episodes.mask, table.values[rows], -np.inf)
        best = values == values.max(axis=1, keepdims=True, initial=-np.inf)
        explores = search.rng.random((n_envs, 1)) >= greedy
        moves = random_moves(episodes.mask & (best | explores), search.rng)
        step = episodes.step(moves)

        before, rows = rows, table.rows(episodes.batch.states)
        ahead = table.values[rows].max(axis=1, where=episodes.mask, initial=-np.inf)
        targets = step.reward + gamma * np.where(step.terminated | np.isinf(ahead), 0.0, ahead)
        entries = before[step.moved], moves[step.moved]
        table.values[entries] += alpha * (targets[step.moved] - table.values[entries])
    raise Unsuitable(f"the Q-table is full at {len(table):,} states; choose another agent")
