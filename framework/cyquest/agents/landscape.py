"""What the local searches share: one ranking of states, and fresh starts."""

from typing import Any

import numpy as np

from cyquest.agents.variation import Variation
from cyquest.core.batch import Batch
from cyquest.core.hashes import HashSet, hash_rows
from cyquest.core.problem import MAX_LANES
from cyquest.search.search import Outcome, Search

# Scales the ranks of non-solutions, so that they rank below any objective and keep their order.
_BELOW = 1e100
_MOST_VISITED = 1 << 20
_SLOTS_AT_ONCE = 8192
# After this many starts in a row that leave a term undefined, the spaces' seeds are the starts.
_PATIENCE = 4


class Landscape:
    """A search seen as one number to maximise, the rank.

    A solution's rank is its fitness. Any other state ranks below all solutions, by how far its
    weighted constraints fall short, so no scale of an objective or a penalty can mislead.

    Attributes:
        optimising: Whether the best solution is wanted, rather than many.
        batch, scores: The states last given to `ranks`, and their terms' scores.
        solved, novel: Which of them are solutions, and new ones.
        best: The best solution so far, as a batch of one, if the search has an objective.
    """

    batch: Batch
    scores: np.ndarray

    def __init__(self, search: Search, record: bool = True) -> None:
        """Without `record` it only looks for solutions, for a sampler to start from."""
        self.search, self.space, self.rng = search, search.space, search.rng
        self.variation = Variation(search.space, search.rng)
        self.optimising = bool(search.problem.composition.optimised) and record
        self.solved = self.novel = np.zeros(0, bool)
        self.best: np.ndarray | None = search.saved.get("best")
        self._best_rank = search.saved.get("best_merit", -np.inf)
        self._record = record
        composition = search.problem.composition
        terms = [composition.terms[name] for name in composition.weighted]
        self._constraints = np.flatnonzero([active.term.is_constraint for active in terms])
        self._weights = np.array([terms[i].weight for i in self._constraints])
        self._undefined = np.array([terms[i].penalty for i in self._constraints])
        self._named = any(space.start is not None for space in self.space.spaces.values())
        self._undefined_starts = 0
        self._rows = np.zeros(MAX_LANES, np.int64)
        self._visited = HashSet()
        if record:
            search.save_with(self._checkpoint)

    def _checkpoint(self) -> dict[str, Any]:
        return {} if self.best is None else {"best": self.best, "best_merit": self._best_rank}

    def lanes(self, each: int) -> int:
        """How many searches for solutions to run side by side, if each scores `each` at a time.

        Small states need a large batch to be fast. Large ones take long to repair, as do any under
        a small budget, and then it is better to finish a few searches than to begin many.
        """
        size = max(len(self.space.sizes), self.space.n_moves // 16)
        n = min(256, _SLOTS_AT_ONCE // size) // each
        if left := self.search.affordable():
            n = min(n, left // (100 * self.space.n_moves))
        return max(n, 4 // each, 1)

    def width(self) -> int:
        """How many variations of a solution to score at once: more is faster, fewer waste less."""
        planned = self.search.budget.evaluations or 4 * self.search.progress.evaluations
        return int(np.clip(planned**0.5 / 8, 4, 32))

    @property
    def seeding(self) -> bool:
        """Whether the next starts are the spaces' seeds, as random ones left a term undefined."""
        return self._undefined_starts >= _PATIENCE and not self.search.starts.given

    def starts(self, n: int) -> np.ndarray:
        """New states. A start that the search names is used once, since restarts need variety."""
        if not self._record or self.seeding:
            return self.space.seeds(n, self.rng)
        if self.search.starts.given or not self._named:
            return self.search.starts.take(n)
        states = self.space.sample(n, self.rng)
        if not self.search.progress.evaluations:
            states[0] = self.search.starts.take(1)[0]
        return states

    def ranks(self, states: np.ndarray, lanes: np.ndarray, step: Any = True) -> np.ndarray:
        """Score states within the budget."""
        if not len(self.solved) or len(self.space.spaces) == 1:
            batch = self.search.problem.batch(states, lanes)
        else:
            # Whatever reads only the spaces that a lane did not change is carried over.
            rows = self._rows[lanes].clip(max=len(self.batch) - 1)
            batch = self.batch.select(rows).moved(states, lanes)
        self.batch, self._rows[lanes] = batch, np.arange(len(lanes))
        evaluation = self.search.score(batch, step=step, record=self._record)
        self.solved, self.novel = evaluation.solved, evaluation.novel
        self.scores = evaluation.scores
        if self.optimising and step is not True:
            undefined = np.isnan(self.scores[~np.broadcast_to(step, len(states))]).any(1)
            self._undefined_starts = (self._undefined_starts + len(undefined)) * undefined.all()
        ranks = np.where(self.solved, evaluation.fitness, self._below(evaluation))
        if self.optimising and self.solved.any() and ranks.max() > self._best_rank:
            self.best, self._best_rank = states[[ranks.argmax()]], float(ranks.max())
        return ranks

    def _below(self, evaluation: Outcome) -> np.ndarray:
        scores, sizes = evaluation.scores[:, self._constraints], np.abs(self._weights)
        gaps = np.where(
            scores == scores, sizes - self._weights * scores, sizes * (1 + self._undefined)
        )
        return -_BELOW * (1 + gaps.sum(1) / (sizes.sum() or 1))

    def unvisited(self, states: np.ndarray, lives: np.ndarray) -> np.ndarray:
        """Which states are new to their life, a number that changes with each restart."""
        if len(self._visited) > _MOST_VISITED:
            self._visited = HashSet()
        return self._visited.add(hash_rows(states) + lives[:, None].astype(np.uint64))[1]
