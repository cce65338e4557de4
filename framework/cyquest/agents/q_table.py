"""Tabular Q-learning, for searches small enough that states come up again."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numba import njit

from cyquest.core.agents import agent
from cyquest.core.batch import Batch
from cyquest.core.hashes import HashSet, grown, hash_rows
from cyquest.core.parameters import Share
from cyquest.core.problem import Problem
from cyquest.core.product import ProductSpace, random_moves
from cyquest.errors import Unsuitable
from cyquest.search.episodes import Episodes, Lanes, Step
from cyquest.search.search import Search

MAX_ENTRIES = 2**24
"""The most numbers that the table holds, which keeps its checkpoint quick to write."""


class Table:
    """Q-values by state and move, with a row of zeros for each state when it is first met."""

    def __init__(self, space: ProductSpace, saved: Mapping[str, Any]) -> None:
        self.capacity = MAX_ENTRIES // (len(space.sizes) + space.n_moves + 1)
        self.values = np.zeros((0, space.n_moves))
        self._states = np.zeros((0, len(space.sizes)), np.int32)
        self._hashes = HashSet()
        if saved:
            self.rows(saved["states"])
            self.values[: len(self)] = saved["values"]

    def __len__(self) -> int:
        return len(self._hashes)

    def rows(self, states: np.ndarray) -> np.ndarray:
        """Each state's row of `values`, which may be a new array afterwards."""
        rows, new = self._hashes.add(hash_rows(states))
        if np.count_nonzero(new):
            self.values, self._states = (grown(a, len(self)) for a in (self.values, self._states))
            self._states[rows] = states
        return rows

    def checkpoint(self) -> dict[str, np.ndarray]:
        return {"states": self._states[: len(self)], "values": self.values[: len(self)]}


@njit(cache=True)
def _best(values: np.ndarray, mask: np.ndarray) -> float:
    best = -np.inf
    for move in range(len(mask)):
        best = max(best, values[move]) if mask[move] else best
    return best


@njit(cache=True)
def _choices(
    values: np.ndarray, rows: np.ndarray, mask: np.ndarray, explores: np.ndarray
) -> np.ndarray:
    """Each lane's moves of highest value, or all that are allowed where it explores."""
    choices = mask.copy()
    for lane, row in enumerate(rows):
        least = -np.inf if explores[lane] else _best(values[row], mask[lane])
        for move in range(mask.shape[1]):
            choices[lane, move] &= values[row, move] >= least
    return choices


@njit(cache=True)
def _learn(
    values: np.ndarray,
    before: np.ndarray,
    moves: np.ndarray,
    step: Step,
    after: np.ndarray,
    mask: np.ndarray,
    alpha: float,
    gamma: float,
) -> None:
    for lane, move in enumerate(moves):
        if step.moved[lane]:
            ahead = _best(values[after[lane]], mask[lane])
            ends = step.terminated[lane] or ahead == -np.inf
            target = step.reward[lane] + (0.0 if ends else gamma * ahead)
            values[before[lane], move] += alpha * (target - values[before[lane], move])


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
    search.save_with(table.checkpoint)
    episodes = Episodes(search, n_envs)
    rows = table.rows(episodes.batch.states)
    while len(table) < table.capacity:
        explores = search.rng.random(n_envs) >= greedy
        moves = random_moves(_choices(table.values, rows, episodes.mask, explores), search.rng)
        step = episodes.step(moves)
        before, rows = rows, table.rows(episodes.batch.states)
        _learn(table.values, before, moves, step, rows, episodes.mask, alpha, gamma)
    raise Unsuitable(f"the Q-table is full at {len(table):,} states; choose another agent")
