"""The batched environment: many episodes of one search, side by side."""

from collections import deque
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from cyquest.core.batch import Batch
from cyquest.core.kernels import allowed_moves
from cyquest.core.problem import MAX_LANES
from cyquest.errors import UserError
from cyquest.search.search import Search

Lanes = Annotated[int, Field(ge=1, le=MAX_LANES)]
"""The type of an agent's `n_envs`."""

_TRACED_STEPS = 1000
_FOLLOWED = 0.9


def check_lanes(n: int) -> None:
    if not isinstance(n, int | np.integer) or not 1 <= n <= MAX_LANES:
        raise UserError(f"n_envs={n} is refused: it must be from 1 to {MAX_LANES}")


class Step(NamedTuple):
    moved: np.ndarray
    """The lanes that made a transition. The others began a new episode, and have no reward."""
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


class Episodes:
    """One episode in each lane.

    An episode is over at a solution, unless the search has an objective, or after
    `episode_length` steps. The next `step` ignores that lane's move and gives it a new start, so
    every step scores exactly one state a lane. A start can itself be a solution. With `onward`,
    a solution ends nothing, and a new one gives the episode its full length again and is
    where a later episode may start.

    Attributes:
        batch: The current states, with their cached quantities.
        mask: Their allowed moves.
        fitness, scores: As in `Evaluation`. They stay zero unless `rewarded`.
        solved, terminal: Whether the state is a solution, and whether that ends the episode.
        over, age: Whether the episode is over, and how many steps it has taken.

    Examples:
        >>> @cyquest.agent
        ... def wander(search):
        ...     episodes = cyquest.Episodes(search, 8)
        ...     while True:
        ...         episodes.step(cyquest.random_moves(episodes.mask, search.rng))
    """

    def __init__(self, search: Search, n: int, rewarded: bool = True, onward: bool = False) -> None:
        check_lanes(n)
        self.search = search
        self._rewarded, self._onward = rewarded, onward
        self._leads: deque[np.ndarray] = deque(maxlen=MAX_LANES)
        self._optimising = bool(search.problem.composition.optimised)
        self.fitness, self._best = np.zeros(n), np.zeros(n)
        self.scores = np.zeros((n, len(search.problem.composition.weighted)))
        self.solved, self.over = np.zeros(n, bool), np.zeros(n, bool)
        self.age = np.zeros(n, np.int64)
        self._tracer = Tracer(search)
        self.batch = search.problem.batch(search.starts.take(n))
        self._arrive(None, np.zeros(n, bool))

    def step(self, moves: np.ndarray) -> Step:
        """Make one move in each lane. One that is not allowed leaves the state as it is."""
        moves, last = np.asarray(moves), max(self.mask.shape[1], 1) - 1
        if (
            moves.shape != self.over.shape
            or moves.dtype.kind not in "iu"
            or max(moves.tolist()) > last
        ):
            raise UserError(f"each lane takes one move, an integer up to {last}; -1 is no move")
        moved, allowed = ~self.over, allowed_moves(self.mask, moves.astype(np.int64), self.over)
        states = self.search.space.move(self.batch.states, allowed)
        if ended := int(np.count_nonzero(self.over)):
            leads = self._take_leads(ended)
            states[self.over] = np.vstack([*leads, self.search.starts.take(ended - len(leads))])
        previous, best = self.fitness, self._best
        self.batch = self.batch.moved(states)
        self._arrive(None, moved)
        reward = np.array(self.search.settings.reward(self.fitness, previous, best), float)
        terminated, over = self.terminal, self.over
        if ended:
            # Beside a solution the next one comes soon, if at all.
            self.age[np.flatnonzero(~moved)[: len(leads)]] = (
                self.search.settings.episode_length * 4 // 5
            )
            reward[~moved], terminated, over = 0.0, moved & terminated, moved & over
        return Step(moved, reward, terminated, over ^ terminated)

    def restart(self, lanes: np.ndarray, states: np.ndarray | None = None) -> None:
        """Begin new episodes now in `lanes` (increasing indices), at `states` or at new starts."""
        every = self.batch.states.copy()
        every[lanes] = self.search.starts.take(len(lanes)) if states is None else states
        self.batch = self.batch.moved(every)
        self._arrive(lanes, np.zeros(len(lanes), bool))

    def _take_leads(self, n: int) -> list[np.ndarray]:
        """The latest new solutions, as starts for most of n episodes. Each serves once."""
        count = min(len(self._leads), self.search.rng.binomial(n, _FOLLOWED)) if self._leads else 0
        return [self._leads.pop() for _ in range(count)]

    def _arrive(self, lanes: np.ndarray | None, moved: np.ndarray) -> None:
        """Score the states of some lanes, or of all."""
        search, batch = self.search, self.batch if lanes is None else self.batch.subset(lanes)

        def updated(old: np.ndarray, new: np.ndarray) -> np.ndarray:
            """Always a fresh array, so that an agent may hold on to the last step's."""
            if batch is self.batch:
                return new
            merged = old.copy()
            merged[lanes] = new
            return merged

        # Only some lanes are scored when they restart, and then none has moved.
        if self._rewarded:
            fitness, scores, verdicts, _, novel = search.score(batch, step=moved)
            if self._onward and lanes is None:
                self.age = self.age * ~novel
                self._leads.extend(batch.states[novel])
            self.fitness, self.scores = updated(self.fitness, fitness), updated(self.scores, scores)
            best = fitness.copy()
            if lanes is None:
                np.maximum(best, self._best, out=best, where=moved)
            self._best = updated(self._best, best)
            self.solved = updated(self.solved, verdicts == 1)
        else:
            self.solved = updated(self.solved, search.judge(batch, step=moved))
        self.age = updated(self.age, (self.age + 1) * moved if lanes is None else moved * 0)
        self.mask = search.space.mask(self.batch.states)
        self.over = (self.age >= search.settings.episode_length) | ~np.logical_or.reduce(
            self.mask, 1
        )
        self.terminal = self.solved & (not (self._optimising or self._onward))
        self.over |= self.terminal
        if self._optimising and self._rewarded and (lanes is None or 0 in lanes[:1]):
            self._tracer.note(self.batch, begins=self.age[0] == 0)


class Tracer:
    """Keeps the objectives' values along the first lane's episodes 1, 2, 4, 8, ..., for figures."""

    def __init__(self, search: Search) -> None:
        self._traces, self._objectives = (
            search.progress.traces,
            search.problem.composition.objectives,
        )
        self._episode = max((trace["episode"] for trace in self._traces), default=0)
        self._age = 0

    def note(self, batch: Batch, begins: bool) -> None:
        """The first lane has come to the batch's first state."""
        traces, self._age = self._traces, 0 if begins else self._age + 1
        if begins:
            self._episode += 1
            if self._episode.bit_count() == 1:
                values: dict[str, list[float | None]] = {name: [] for name in self._objectives}
                traces.append({"episode": self._episode, "values": values})
        if traces and traces[-1]["episode"] == self._episode and self._age <= _TRACED_STEPS:
            for name, own in traces[-1]["values"].items():
                value = float(batch.head(1).value(name)[0])
                own.append(None if np.isnan(value) else value)
