"""Best-first search, ordered by the Q-values."""

from typing import Any

import numpy as np

from cyquest.agents.dqn.options import Options
from cyquest.agents.dqn.scale import RewardScale
from cyquest.agents.dqn.shortlists import Ranker, Shortlists, Transitions
from cyquest.agents.dqn.visits import Visits, marks_after, marks_of
from cyquest.agents.variation import Variation
from cyquest.search.search import Outcome, Search

_CELLS = 1 << 20
_MOST_NUMBERS = 1 << 26
# This share of restarts go to the best solution so far, and this many block mutations away from it.
_RETURNS, _MUTATIONS = 0.5, 2
# A remembered state counts as this many steps in vain, or lanes keep climbing the same hills.
_KNOWN = 16


class Frontier:
    """Each lane holds states that it has scored, and makes the most promising move of any of them.

    A move's priority is its state's fitness plus its Q-value, plus `drift` for each step that
    came before the state. So a lane takes small losses, and turns back from large ones.

    Attributes:
        offered: For each lane, the shortlist of the state to go on from, in which only the chosen
            move and the random one are allowed. Nothing is allowed where the lane restarts.
        finished: The number of restarts.
    """

    offered: Shortlists

    def __init__(self, search: Search, options: Options, n: int, scale: RewardScale) -> None:
        self._search = search
        self._options = options
        self._scale = scale
        self._lanes = np.arange(n)
        self._variation = Variation(search.space, search.rng)
        self._visits = Visits(n, _CELLS // n)
        self._age, self._idle, self._best = np.zeros((3, n))
        self._leader: np.ndarray | None = search.saved.get("leader")
        self._leader_fitness: float = search.saved.get("leader_fitness", -np.inf)
        self.finished: int = search.saved.get("episodes", 0)

    def checkpoint(self) -> dict[str, Any]:
        leader = {"leader": self._leader, "leader_fitness": self._leader_fitness}
        return {"episodes": self.finished, **({} if self._leader is None else leader)}

    def wait_for_choice(self) -> None:
        """There is a choice to make at once."""

    def begin(self, ranker: Ranker) -> None:
        self._ranker = ranker
        search, options, n = self._search, self._options, len(self._lanes)
        slots, terms = len(search.space.sizes), len(search.problem.composition.weighted)
        each = slots + sum(array.size for array in ranker.blank(1))
        shape = n, max(1, min(options.frontier, _MOST_NUMBERS // (n * each)))
        lists = ranker.blank(shape[0] * shape[1])
        self._lists = Shortlists(*(array.reshape(*shape, *array.shape[1:]) for array in lists))
        self._states = np.zeros((*shape, slots), np.int32)
        self._fitness, self._scores = np.zeros(shape), np.zeros((*shape, terms))
        self._marks = np.zeros((*shape, options.shortlist, 2), np.uint32)
        self._priorities = np.full((*shape, options.shortlist), -np.inf)
        self._choose()

    def step(self, places: np.ndarray) -> Transitions:
        search, lanes = self._search, self._lanes
        moving = self.offered.mask.any(1)
        moves = np.where(moving, self.offered.moves[lanes, places], -1)
        states = search.space.move(self._states[lanes, self._origins], moves)
        if not moving.all():
            states[~moving] = self._restart(lanes[~moving])
        batch = search.problem.batch(states)
        evaluation = search.score(batch, step=moving)

        moved = lanes[moving]
        chosen, origins = self.offered.at(moved, places[moved]), (moved, self._origins[moved])
        fitness, scores = evaluation.fitness[moved], evaluation.scores[moved]
        rewards = search.settings.reward(fitness, self._fitness[origins], self._best[moved])
        rewards = self._scale(rewards, self._scores[origins], scores)
        ended = evaluation.solved & (not search.problem.composition.optimised)
        rewards += self._options.bonus * ended[moved]

        mask = search.space.mask(states) & ~ended[:, None]
        self._ranker.inputs.note(moves)
        lists, values = self._ranker.rank(batch, evaluation.scores, mask, self._scale.factor)
        self._hold(states, evaluation, lists, values)
        self._note_progress(states, evaluation)
        self._priorities[self._idle >= self._options.stall * mask.sum(1)] = -np.inf
        self._choose()
        return Transitions(chosen, rewards, lists.select(moved))

    def _restart(self, lanes: np.ndarray) -> np.ndarray:
        self.finished += len(lanes)
        self._visits.forget(lanes)
        self._age[lanes], self._best[lanes] = 0, -np.inf
        states = self._search.starts.take(len(lanes)).copy()
        if self._leader is not None:
            for row in np.flatnonzero(self._search.rng.random(len(lanes)) < _RETURNS):
                states[row] = self._leader
                for _ in range(_MUTATIONS):
                    states[[row]] = self._variation.mutate_block(states[[row]])
        return states

    def _note_progress(self, states: np.ndarray, evaluation: Outcome) -> None:
        self._age += 1
        self._idle += np.where(evaluation.fresh, 1, _KNOWN)
        self._idle *= evaluation.fitness <= self._best
        self._best = np.maximum(self._best, evaluation.fitness)
        fitness = np.where(evaluation.solved, evaluation.fitness, -np.inf)
        if self._search.problem.composition.optimised and fitness.max() > self._leader_fitness:
            self._leader, self._leader_fitness = states[fitness.argmax()], float(fitness.max())

    def _hold(
        self, states: np.ndarray, evaluation: Outcome, lists: Shortlists, values: np.ndarray
    ) -> None:
        """Put each lane's new state in the place of its least promising one."""
        lanes = self._lanes
        self._visits.add(lanes, marks_of(states))
        marks = marks_after(self._search.space, states, lists.moves)
        lists.mask[self._visits.holds(lanes[:, None], marks)] = False
        levels = evaluation.fitness * self._scale.factor + self._options.drift * self._age
        where = lanes, self._priorities.max(2).argmin(1)
        self._priorities[where] = np.where(lists.mask, values + levels[:, None], -np.inf)[:, :-1]
        self._states[where], self._marks[where] = states, marks[:, :-1]
        self._fitness[where], self._scores[where] = evaluation.fitness, evaluation.scores
        for held, new in zip(self._lists, lists, strict=True):
            held[where] = new

    def _choose(self) -> None:
        lanes, priorities = self._lanes, self._priorities
        while True:
            best = priorities.reshape(len(lanes), -1).argmax(1)
            origins, places = np.divmod(best, priorities.shape[2])
            alive = priorities[lanes, origins, places] > -np.inf
            # The state that a move leads to may have been reached by another way since.
            known = alive & self._visits.holds(lanes, self._marks[lanes, origins, places])
            if not known.any():
                break
            priorities[lanes[known], origins[known], places[known]] = -np.inf
        priorities[lanes, origins, places] = -np.inf
        self._origins, self.offered = origins, self._lists.select((lanes, origins))
        self.offered.mask[:, :-1] = False
        self.offered.mask[lanes, places] = True
        self.offered.mask[~alive] = False
