"""A state's most promising moves. The learner sees only these.

So a transition takes the same room on every polytope, however many moves it has, and one replay
buffer serves a whole file of them.
"""

from typing import Any, NamedTuple

import numpy as np

from cyquest.agents.dqn.inputs import Inputs
from cyquest.agents.dqn.kernels import best_moves
from cyquest.agents.dqn.options import Options
from cyquest.agents.dqn.policy import Policy
from cyquest.core.batch import Batch
from cyquest.core.product import random_moves
from cyquest.search.search import Search


class Shortlists(NamedTuple):
    """For each state, `shortlist` moves in order of preference, then a random one to explore."""

    moves: np.ndarray
    mask: np.ndarray
    rows: np.ndarray
    """(states, places, columns): the moves' inputs."""
    codes: np.ndarray
    """The one-hot states; no columns unless the network reads them."""

    def select(self, states: Any) -> "Shortlists":
        return Shortlists(*(array[states] for array in self))

    def at(self, states: np.ndarray, places: np.ndarray) -> "Shortlists":
        """Lists of the one chosen move."""
        chosen = states[:, None], places[:, None]
        return Shortlists(
            self.moves[chosen], self.mask[chosen], self.rows[chosen], self.codes[states]
        )


class Transitions(NamedTuple):
    chosen: Shortlists
    rewards: np.ndarray
    following: Shortlists
    """The lists of the states reached; nothing is allowed where the episode terminated."""


class Ranker:
    """Makes the shortlists of one search."""

    def __init__(self, search: Search, options: Options, policy: Policy) -> None:
        self.policy = policy
        self._search = search
        self._options = options
        self.inputs = Inputs(search.problem, policy.columns)

    def blank(self, n: int) -> Shortlists:
        shape = n, self._options.shortlist + 1
        slots = len(self._search.space.sizes) if self.policy.states else 0
        return Shortlists(
            np.zeros(shape, np.int64),
            np.zeros(shape, bool),
            np.zeros((*shape, len(self.policy.columns)), np.float32),
            np.zeros((n, slots), np.int16),
        )

    def rank(
        self, batch: Batch, scores: np.ndarray, mask: np.ndarray, scale: float
    ) -> tuple[Shortlists, np.ndarray]:
        """The shortlists of a batch, and the listed moves' values."""
        options, rng, n = self._options, self._search.rng, len(batch)
        rows = self.inputs.rows(batch, scores, scale)
        codes = (
            self.inputs.codes(batch.states) if self.policy.states else np.empty((n, 0), np.int16)
        )
        values = self.policy.values(rows, codes, mask)
        if options.temperature:
            # With Gumbel noise, the order is that of Boltzmann draws without replacement.
            noise = rng.standard_exponential(values.shape, np.float32) + np.float32(1e-20)
            # Where a requirement fails few moves help, and noise would hide them among the rest.
            heat = options.temperature * ~np.isnan(scores).any(1, keepdims=True)
            values -= heat.astype(np.float32) * np.log(noise)
        best = best_moves(values, rng.random(n), options.shortlist)
        moves = np.column_stack([best, random_moves(mask, rng)])
        listed = np.arange(n)[:, None], moves
        return Shortlists(moves, moves >= 0, rows[listed], codes), values[listed]
