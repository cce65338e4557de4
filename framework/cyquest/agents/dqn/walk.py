"""Episodes that follow the shortlists."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cyquest.agents.dqn.inputs import Inputs, columns_of
from cyquest.agents.dqn.options import Options
from cyquest.agents.dqn.policy import Policy
from cyquest.agents.dqn.scale import RewardScale
from cyquest.agents.dqn.shortlists import Ranker, Shortlists, Transitions
from cyquest.agents.dqn.visits import Visits, marks_after, marks_of
from cyquest.core.batch import Batch
from cyquest.search.episodes import Episodes
from cyquest.search.search import Search

_CELLS_EACH = 4096
_MOST_INPUTS = 1 << 24  # numbers that describe all the moves of all the lanes


class Walk:
    """One episode in each lane.

    Attributes:
        offered: Each lane's shortlist; nothing is allowed where the episode is over.
        finished: The number of episodes that are over.
    """

    offered: Shortlists

    def __init__(self, search: Search, options: Options, saved: Mapping[str, Any]) -> None:
        self._search = search
        self._options = options
        self._scale = RewardScale(search.problem, options.reward_scale, saved)
        n = _count_lanes(search, options)
        self._episodes = Episodes(search, n, onward=options.onward)
        self._visits = Visits(n, _CELLS_EACH)
        self.finished: int = saved.get("episodes", 0)

    def checkpoint(self) -> dict[str, Any]:
        return {"episodes": self.finished} | self._scale.checkpoint()

    def wait_for_choice(self) -> None:
        """Go through the starts that are ends already, which needs no network."""
        episodes = self._episodes
        while episodes.over.all():
            self.finished += len(episodes.over)
            episodes.step(np.full(len(episodes.over), -1))

    def blank(self, policy: Policy) -> Shortlists:
        return Ranker(self._search, self._options, policy).blank(1)

    def begin(self, policy: Policy) -> None:
        self._ranker = Ranker(self._search, self._options, policy)
        self._offer()

    def values(self, batch: Batch) -> np.ndarray:
        """The Q-values (states, moves); minus infinity where a move is not allowed."""
        return q_values(self._ranker.policy, self._scale.factor, batch)

    def step(self, places: np.ndarray) -> Transitions:
        episodes = self._episodes
        lanes, before = np.flatnonzero(~episodes.over), episodes.scores
        chosen = self.offered.at(lanes, places[lanes])
        self.finished += len(places) - len(lanes)
        moves = np.where(episodes.over, -1, self.offered.moves[np.arange(len(places)), places])
        step = episodes.step(moves)
        rewards = self._scale(step.reward[lanes], before[lanes], episodes.scores[lanes])
        found = episodes.solved if self._options.onward else step.terminated
        rewards += self._options.bonus * found[lanes]
        self._offer()
        following = self.offered.select(lanes)
        if episodes.over.all():
            self.wait_for_choice()
            self._offer()
        return Transitions(chosen, rewards, following)

    def _offer(self) -> None:
        episodes, n = self._episodes, len(self._episodes.over)
        # A truncated episode still needs a list, for the value of its last state.
        wanted = episodes.mask.any(1) & ~episodes.terminal
        lanes = np.flatnonzero(wanted)
        if len(lanes) < n:
            self.offered = self._ranker.blank(n)
        if not len(lanes):
            return
        batch = episodes.batch.subset(lanes)
        lists, _ = self._ranker.rank(
            batch, episodes.scores[lanes], episodes.mask[lanes], self._scale.factor
        )
        if self._options.tabu:
            self._rule_out_returns(lists, batch.states, lanes)
        if len(lanes) == n:
            self.offered = lists
        else:
            for whole, part in zip(self.offered, lists, strict=True):
                whole[lanes] = part

    def _rule_out_returns(self, lists: Shortlists, states: np.ndarray, lanes: np.ndarray) -> None:
        self._visits.forget(lanes[self._episodes.age[lanes] == 0])
        self._visits.add(lanes, marks_of(states))
        reached = marks_after(self._search.space, states, lists.moves)
        lists.mask[self._visits.holds(lanes[:, None], reached)] = False
        # With no way out, the random move is made anyway.
        lists.mask[:, -1] |= ~lists.mask.any(1)


def q_values(policy: Policy, scale: float, batch: Batch) -> np.ndarray:
    problem: Any = batch.problem
    inputs = Inputs(problem, policy.columns)
    rows = inputs.rows(batch, problem.fitness(batch)[1], scale)
    return policy.values(rows, inputs.codes(batch.states), problem.space.mask(batch.states))


def _count_lanes(search: Search, options: Options) -> int:
    """Many lanes spread Python's overhead; where a step is costly, few finish sooner."""
    wanted = options.n_envs or min(64, max(4, 8192 // (len(search.space.sizes) or 1)))
    inputs = search.space.n_moves * len(columns_of(search.problem))
    return max(1, min(wanted, _MOST_INPUTS // (inputs or 1)))
