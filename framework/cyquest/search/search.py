"""A search: what an agent is given. It scores states, counts them, and keeps the solutions."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from cyquest.contract.terms import UNDECIDED
from cyquest.scoring.batch import Batch
from cyquest.scoring.digests import DigestSet, digest, grown
from cyquest.scoring.problem import Evaluation, Problem
from cyquest.search.budget import Budget, Progress
from cyquest.search.clock import Clock
from cyquest.search.findings import Findings
from cyquest.search.settings import Settings
from cyquest.search.starts import Starts

# A search has nothing left to find after this many remembered states in a row or, if no limit could
# stop it, after this many known solutions; in both cases plus `_STALE_EACH` for each one known.
_STALE_STATES, _STALE_DRAWS, _STALE_EACH = 2000, 20_000, 20
# Waiting for more solutions takes far longer than meeting every state of a space this small.
_TINY = 256
_HISTORY_GROWTH = 1.1
# A point of the learning curves is the mean over at most this many of the latest batches.
_HISTORY_BATCHES = 1000


class Stop(BaseException):
    """Ends an agent's run. Not an `Exception`, so that no library code swallows it."""


class Search:
    """One polytope's search.

    Attributes:
        problem, space: The `Problem`, and its `ProductSpace`.
        rng: The source of all of the agent's randomness.
        progress: The counters. An agent may put plain JSON in `progress.notes`, for the summary.
        checkpoint: Set it to a function that returns the agent's state, as a dictionary of arrays
            and plain JSON. It is called from within `score`, `judge` and `tick`, and at the end.
        saved: That dictionary, when the search is resumed; otherwise empty.
        fresh, novel: Which states of the last batch cost an evaluation, and which were solutions
            that had not been found before.
        shared: A dictionary that lasts from one polytope of a run to the next. In a resumed run,
            `shared["resumed"]` is the last checkpoint, whichever polytope it was made on.
    """

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        index: int = 0,
        progress: Progress | None = None,
        findings: Findings | None = None,
        on_tick: Callable[[], None] = lambda: None,
    ) -> None:
        self.problem = problem
        self.space = problem.space
        self.settings = settings
        self.budget = settings.budget if findings else Budget()
        self.episode_length = settings.episode_length
        self.has_objective = problem.composition.has_objective
        self.progress = progress or Progress()
        self.checkpoint: Callable[[], Mapping[str, Any]] = dict
        self.saved: Mapping[str, Any] = {}
        self.shared: dict[str, Any] = {}
        self.fresh = self.novel = np.zeros(0, bool)
        # The count of evaluations keeps a resumed search from repeating itself.
        self._entropy = [settings.seed, index, self.progress.evaluations]
        self._findings = findings
        self._on_tick = on_tick
        self._clock = Clock(self.progress.seconds)
        self.timing = self._clock.timing
        self._memo = _Memo(len(problem.composition.weighted))
        self._recorded_all = findings is not None and not settings.agent.samples
        waits = self.budget.patience or self.budget.solutions
        tiny = waits and self.space.fair and self.space.count <= _TINY
        self._met = DigestSet() if tiny else None
        self._stale_draws = self._stale_states = 0
        self._scores: list[np.ndarray] = []
        self._next_history = 0.0

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng([*self._entropy, 0])

    @cached_property
    def starts(self) -> Starts:
        """The start states, which are the same for every agent with this seed."""
        return Starts(self.space, np.random.default_rng([*self._entropy, 1]))

    def score(self, batch: Batch, *, step: Any = False, record: bool = True) -> Evaluation:
        """Evaluate a batch within the budget, and keep its solutions.

        Args:
            step: True, or a mask, for the states that a move led to; they count as steps.
            record: False leaves the solutions to `record`, as a sampler's proposals need.
        """
        if self.settings.cache:
            if len(self._memo.digests) >= self.settings.cache:
                self._memo = _Memo(len(self.problem.composition.weighted))
            evaluation, fresh = self._memo.evaluate(self.problem, batch, self.affordable())
            self._stale_states = 0 if fresh.any() else self._stale_states + len(batch)
            batch = batch.subset(np.arange(len(fresh)))
        else:
            batch = self._within_budget(batch)
            evaluation, fresh = self.problem.evaluate(batch), np.ones(len(batch), bool)
        self._scores.append(evaluation.scores)
        del self._scores[:-_HISTORY_BATCHES]
        self._account(batch, evaluation.verdicts, fresh, step, record)
        return evaluation

    def judge(self, batch: Batch, *, step: Any = False, record: bool = True) -> np.ndarray:
        """Like `score`, but says only which states are solutions, which can cost far less."""
        if self.has_objective and record:
            # Solutions must be ranked anyway.
            return self.score(batch, step=step, record=record).solved
        batch = self._within_budget(batch)
        verdicts = self.problem.judge(batch)
        self._account(batch, verdicts, np.ones(len(batch), bool), step, record)
        return verdicts == 1

    def record(self, batch: Batch) -> None:
        """Count a draw of each state that is a solution, without counting an evaluation."""
        self._account(batch, self.problem.judge(batch), np.zeros(len(batch), bool), False, True)

    def exhausted(self) -> None:
        """Declare that every solution has been recorded."""
        self.progress.complete = not self.progress.undecided
        self.stop("exhausted")

    def stop(self, reason: str) -> None:
        self.progress.stopped_by = reason
        raise Stop

    def tick(self) -> None:
        """Look at the budget, and let the run show and save its state. Call it in long work."""
        self._clock.update()
        if self.progress.evaluations >= self._next_history:
            self.log_history()
        if reason := self.budget.reached(self.progress):
            self.stop(reason)
        if self._findings and self._is_stale():
            self.stop("exhausted")
        self._on_tick()

    def log_history(self) -> None:
        """Add a point to the discovery and learning curves."""
        self._clock.update()
        progress, weighted = self.progress, self.problem.composition.weighted
        scores = np.concatenate([np.empty((0, len(weighted))), *self._scores])
        sums, counts = np.nansum(scores, 0).tolist(), (scores == scores).sum(0).tolist()
        point = {
            "evaluations": progress.evaluations,
            "steps": progress.steps,
            "seconds": progress.seconds["train"] + progress.seconds["search"],
            "found": progress.found,
            "best_fitness": progress.best_fitness,
            "scores": {n: s / c for n, s, c in zip(weighted, sums, counts, strict=True) if c},
        }
        progress.history.append(point)
        self._scores.clear()
        self._next_history = progress.evaluations * _HISTORY_GROWTH + 1

    def affordable(self) -> int | None:
        """How many more evaluations the budget allows, if it limits them."""
        limit = self.budget.evaluations
        return None if limit is None else limit - self.progress.evaluations

    def _within_budget(self, batch: Batch) -> Batch:
        left = self.affordable()
        return batch if left is None or left >= len(batch) else batch.select(np.arange(left))

    def _is_stale(self) -> bool:
        if self._stale_states > _STALE_STATES + _STALE_EACH * len(self._memo.digests):
            return True
        budget = self.budget
        limited = budget.seconds or budget.evaluations or budget.patience
        endless = self.settings.agent.budgeted and not limited
        return endless and self._stale_draws > _STALE_DRAWS + _STALE_EACH * self.progress.found

    def _account(
        self, batch: Batch, verdicts: np.ndarray, fresh: np.ndarray, step: Any, record: bool
    ) -> None:
        progress, handled = self.progress, len(batch)
        before = progress.evaluations
        progress.evaluations += int(np.count_nonzero(fresh))
        progress.idle += handled / self.episode_length
        self.fresh, self.novel = fresh, np.zeros(handled, bool)
        if self._findings and np.count_nonzero(verdicts):
            numbers = before + fresh.cumsum()
            if len(rows := (verdicts == UNDECIDED).nonzero()[0]):
                self._findings.add_undecided(batch.select(rows), numbers[rows])
            if record and len(rows := (verdicts == 1).nonzero()[0]):
                limit = self.budget.solutions
                new, improved = self._findings.add(batch.subset(rows), numbers[rows], limit)
                if len(new) < len(rows):
                    handled = int(rows[len(new)])
                self.novel[rows[: len(new)]] = new
                progress.draws += len(new)
                self._note_novelty(new, improved)
        steps = handled * step if isinstance(step, bool) else np.count_nonzero(step[:handled])
        progress.steps += int(steps)
        self._recorded_all &= record
        if self._recorded_all and handled == len(batch) and self._has_met_all(batch):
            self.exhausted()
        self.tick()

    def _has_met_all(self, batch: Batch) -> bool:
        if self._met is not None:
            self._met.add(digest(batch.states))
        met = len(self._met or self._memo.digests)
        return met > 0 and self.space.fair and met == self.space.count

    def _note_novelty(self, new: np.ndarray, improved: bool) -> None:
        any_new = bool(new.any())
        repeats = int(new[::-1].argmax()) if any_new else len(new)
        self._stale_draws = repeats + (0 if any_new else self._stale_draws)
        if improved if self.has_objective else any_new:
            self.progress.idle = 0.0
        if not self.has_objective:
            # Reaching a known solution ends an episode.
            self.progress.idle += repeats


class _Memo:
    """Remembered evaluations, by the digest of the state."""

    def __init__(self, n_terms: int) -> None:
        self.digests = DigestSet()
        self._rows = Evaluation(np.zeros(0), np.zeros((0, n_terms)), np.zeros(0, np.int8))

    def evaluate(
        self, problem: Problem, batch: Batch, affordable: int | None
    ) -> tuple[Evaluation, np.ndarray]:
        """The batch's evaluation, as far as it is affordable, and which states were new."""
        limit = None if affordable is None else len(self.digests) + affordable
        numbers, fresh = self.digests.add(digest(batch.states), limit)
        if len(rows := np.flatnonzero(fresh)):
            self._rows = Evaluation(*(grown(array, len(self.digests)) for array in self._rows))
            for array, values in zip(self._rows, problem.evaluate(batch.subset(rows)), strict=True):
                array[numbers[rows]] = values
        return Evaluation(*(array[numbers] for array in self._rows)), fresh
