"""Simulated annealing, with temperatures that follow the scale of the fitness."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from cyquest.agents.landscape import Landscape
from cyquest.core.agents import agent
from cyquest.core.product import random_moves
from cyquest.search.episodes import Lanes
from cyquest.search.search import Search

ACCEPTANCE = 0.05
# How fast a seeker's log temperature follows its acceptance.
_GAIN = 0.2
_STALL_A_MOVE = 40
# A round is frozen after this many proposals in vain for each allowed move.
_FROZEN_A_MOVE = 10
# The typical change of fitness is a mean over about this many proposals.
_MEMORY = 200


@agent
def anneal(
    search: Search,
    n_envs: Lanes | None = None,
    acceptance: Annotated[float, Field(gt=0, lt=1)] = ACCEPTANCE,
    temperature: PositiveFloat = 0.4,
) -> None:
    """Simulated annealing with restarts.

    Args:
        n_envs: The chains that look for solutions; by default as many as suit the state's size.
        acceptance: The share of worsening moves that those chains take.
        temperature: With an objective, that at the start of a round, in typical changes of fitness.
    """
    landscape = Landscape(search)
    seekers = Seekers(landscape, n_envs or landscape.lanes(1), acceptance)
    while not landscape.optimising:
        seekers.step()
    # Half of the rounds reheat the best solution, as does the first after a resume.
    best = landscape.best
    while True:
        starts = seekers.step() if best is None else best
        if len(starts):
            length = _cool(landscape, starts, temperature)
            too_late = (search.affordable() or length) < length / 2
            best = landscape.best if too_late or search.rng.random() < 0.5 else None


class Seekers:
    """Metropolis chains in search of solutions.

    Each keeps its own temperature where it takes the share `acceptance` of the moves that lose
    rank, so it cools on a slope and warms in a trap. It tries no move twice from one state until
    it has tried all. It restarts when it stalls, or has met more known solutions than new ones.
    """

    def __init__(self, landscape: Landscape, n: int, acceptance: float = ACCEPTANCE) -> None:
        self._landscape, self._acceptance = landscape, acceptance
        self._lanes = np.arange(n)
        self._states = np.zeros((n, len(landscape.space.sizes)), np.int32)
        self._untried = np.zeros((n, landscape.space.n_moves), bool)
        self._over = np.ones(n, bool)
        self._ranks, self._best, self._temperatures = np.zeros((3, n))
        self._idle, self._changes, self._credit = np.zeros((3, n), np.int64)

    def step(self) -> np.ndarray:
        """Score one state in each chain, and return the solutions among them."""
        landscape, over = self._landscape, self._over
        space, rng = landscape.space, landscape.rng
        moves = np.where(over, -1, random_moves(self._untried, rng))
        self._untried[self._lanes, moves] = False
        states = space.move(self._states, moves)
        if over.any():
            states[over] = landscape.starts(int(over.sum()))
            self._best[over], self._changes[over], self._credit[over] = -np.inf, 0, 0
        ranks = landscape.ranks(states, self._lanes, ~over)
        solved = landscape.solved

        losses = np.where(over, 0, self._ranks - ranks)
        # Leaving a solution is a loss off any scale, and says nothing about the temperature.
        graded = (losses > 0) & (self._credit == 0)
        unset = graded & (self._temperatures == 0)
        self._temperatures[unset] = losses[unset] / 4
        taken = losses <= self._temperatures * rng.exponential(size=len(over))
        self._temperatures *= np.exp(_GAIN * graded * (self._acceptance - taken))
        self._states[taken], self._ranks[taken] = states[taken], ranks[taken]
        spent = ~taken & ~self._untried.any(1)
        rows = np.flatnonzero(taken | spent)
        self._untried[rows] = space.mask(self._states[rows])

        self._changes += losses != 0
        self._idle = np.where((ranks > self._best) | landscape.novel, 0, self._idle + 1)
        self._best = np.maximum(self._best, ranks)
        self._credit += 2 * landscape.novel - solved
        # Where no move changes the rank, a new draw is as good a guess as any.
        stall = np.minimum(_STALL_A_MOVE * space.n_moves, 1 + 20 * self._changes)
        stuck = ((moves < 0) & ~over) | (spent & (self._credit > 0))
        done = solved & ((self._credit <= 0) | landscape.optimising)
        self._over = (self._idle >= stall) | stuck | done
        return states[solved]


def _cool(landscape: Landscape, starts: np.ndarray, heat: float) -> float:
    """One round from the best of some solutions, never leaving the solutions. Returns its cost."""
    search, rng = landscape.search, landscape.rng
    ranks = landscape.ranks(starts, np.zeros(len(starts), np.int64), step=False)
    state, rank = starts[[ranks.argmax()]], ranks.max()
    moves = max(int(landscape.space.mask(state).sum()), 16)
    length = _round_length(search, moves)
    spent = idle = scale = seen = 0.0
    while spent < length and idle < _FROZEN_A_MOVE * moves:
        width, before = landscape.width(), search.progress.evaluations
        # Solutions may lie several changes apart.
        states = landscape.variation.vary(
            state.repeat(width, 0), (idle / (_FROZEN_A_MOVE * moves)) ** 0.5
        )
        ranks = landscape.ranks(states, np.zeros(width, np.int64))
        # Remembered states are free, but they take time.
        spent += max(search.progress.evaluations - before, width / 4)
        idle += width
        rows = np.flatnonzero(landscape.solved & (states != state).any(1))
        if not len(rows):
            continue
        gains = ranks[rows] - rank
        seen = min(seen + len(rows), _MEMORY)
        scale += (np.abs(gains).mean() - scale) * len(rows) / seen
        # The last tenth is a plain climb.
        temperature = heat * scale * max(1 - spent / (0.9 * length), 0) ** 1.5
        # Each proposal takes the Metropolis test, and the one that passes best is taken.
        margins = gains + temperature * rng.exponential(size=len(rows))
        if margins.max() >= 0:
            row = rows[margins.argmax()]
            idle = idle if ranks[row] == rank else 0
            state, rank = states[[row]], ranks[row]
    return spent


def _round_length(search: Search, moves: int) -> float:
    """Small spaces gain most from many rounds, and large ones from one that takes the budget."""
    length = moves**3 / 16
    if left := search.affordable():
        return left / max(1, round(left / length))
    # The clock must not steer the search, so with no count to plan for the rounds double.
    return min(length, max(100 * moves, search.progress.evaluations))
