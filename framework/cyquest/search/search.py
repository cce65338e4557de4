"""A search: all that an agent is given, and all that it may say."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cyquest.core.batch import Batch
from cyquest.core.deadline import Pace
from cyquest.core.problem import Evaluation, Problem
from cyquest.core.terms import UNDECIDED
from cyquest.search.archive import Archive
from cyquest.search.budget import Budget, Progress
from cyquest.search.cache import Cache
from cyquest.search.clock import Clock
from cyquest.search.given import GivenRows
from cyquest.search.history import History
from cyquest.search.settings import Settings
from cyquest.search.starts import Starts
from cyquest.search.stopping import Stopping

T = TypeVar("T")
Checkpoint = Mapping[str, Any]
"""An agent's state: arrays and plain JSON, by name."""


class Outcome(NamedTuple):
    """What `Search.score` says of each state: its `Evaluation`, and what was new.

    Examples:
        >>> def count_new(search, batch):
        ...     return search.score(batch).novel.sum()
    """

    fitness: np.ndarray
    scores: np.ndarray
    verdicts: np.ndarray
    fresh: np.ndarray
    """It cost an evaluation, as the cache did not have it."""
    novel: np.ndarray
    """It is a solution that had not been found before."""

    @property
    def solved(self) -> np.ndarray:
        return self.verdicts == 1


@dataclass
class RunMemory:
    """What an agent keeps from one polytope of a run to the next."""

    resumed: Checkpoint = field(default_factory=dict)
    objects: dict[object, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Supervision:
    """What a run adds to a search. An environment's search has none, and keeps nothing."""

    archive: Archive
    stopping: Stopping
    pause: Callable[[], object]
    """Hands control to the run, and returns if the search is to go on."""
    saved: Checkpoint
    memory: RunMemory


class Search:
    """One polytope's search, as its agent sees it. The agent calls methods, and sets nothing.

    `score`, `judge`, `record` and `tick` hand control to the run. If that ends the search, the call
    raises `Stop` and does not return, so an agent may loop for ever.

    Attributes:
        problem, space: The `Problem`, and its `ProductSpace`.
        budget, progress: The limits, and the counters so far.

    Examples:
        >>> @cyquest.agent
        ... def first_starts(search):
        ...     search.score(search.problem.batch(search.starts.take(100)))
    """

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        index: int = 0,
        progress: Progress | None = None,
        run: Supervision | None = None,
    ) -> None:
        self.problem = problem
        self.space = problem.space
        self.settings = settings
        self.budget = settings.budget if run else Budget()
        self.progress = progress or Progress()
        self.clock = Clock(self.progress.seconds)
        self.history = History(self.progress, problem.composition.weighted)
        self._run = run
        self._memory = run.memory if run else RunMemory()
        self._agent_state: Callable[[], Checkpoint] | None = None
        # The count of evaluations keeps a resumed search from repeating itself.
        self._entropy = [settings.seed, index, self.progress.evaluations]
        self._cache = Cache(settings.cache, len(problem.composition.weighted))
        self._scoring, self._judging = Pace(), Pace()
        self._given = GivenRows(settings.starts, problem) if settings.starts else None

    @cached_property
    def rng(self) -> np.random.Generator:
        """The source of all of the agent's randomness."""
        return np.random.default_rng([*self._entropy, 0])

    @cached_property
    def starts(self) -> Starts:
        """The start states, which are the same for every agent with this seed."""
        spreading = self._run is not None and not self.problem.composition.optimised
        rng = np.random.default_rng([*self._entropy, 1])
        return Starts(self.space, rng, self._given, spreading, self.problem.threads)

    def score(self, batch: Batch, *, step: Any = False, record: bool = True) -> Outcome:
        """Evaluate a batch within the budget, and keep its solutions.

        Args:
            step: True, or a mask, for the states that a move led to; they count as steps.
            record: False leaves the solutions to `record`, as a sampler's proposals need.
        """
        if self.settings.cache:
            evaluation, fresh = self._cache.evaluate(self._evaluate, batch, self.affordable())
            if self._run:
                self._run.stopping.note_cache(fresh, len(self._cache))
        else:
            evaluation = self._evaluate(batch.head(self.affordable()))
            fresh = np.ones(len(evaluation.fitness), bool)
        self.history.note(evaluation.scores)
        novel = self._account(batch, evaluation.verdicts, fresh, step, record)
        return Outcome(*evaluation, fresh, novel)

    def judge(self, batch: Batch, *, step: Any = False, record: bool = True) -> np.ndarray:
        """Like `score`, but says only which states are solutions, which can cost far less."""
        if record and self.problem.composition.optimised:
            # Solutions must be ranked anyway.
            return self.score(batch, step=step).solved
        verdicts = self._verdicts(batch.head(self.affordable()))
        self._account(batch, verdicts, np.ones(len(verdicts), bool), step, record)
        return verdicts == 1

    def record(self, batch: Batch) -> None:
        """Count a draw of each state that is a solution, without counting an evaluation."""
        verdicts = self._verdicts(batch)
        self._account(batch, verdicts, np.zeros(len(verdicts), bool), False, True)

    def tick(self) -> None:
        """Hand control to the run. Call it in long work that scores nothing."""
        if self._run:
            self._run.pause()

    def exhausted(self) -> None:
        """Declare that every solution has been recorded, which ends the search."""
        if self._run:
            self._run.stopping.covered = True
        self.tick()

    def affordable(self) -> int | None:
        """How many more evaluations the budget allows, if it limits them."""
        limit = self.budget.evaluations
        return None if limit is None else limit - self.progress.evaluations

    def remembers(self, states: np.ndarray) -> np.ndarray:
        """Which states the cache has, so that scoring them would tell nothing new."""
        return self._cache.holds(states)

    def has_found(self, batch: Batch) -> np.ndarray:
        """Which states are solutions that the run has recorded already."""
        return self._run.archive.holds(batch) if self._run else np.zeros(len(batch), bool)

    def timing(self, phase: str) -> AbstractContextManager[None]:
        """A context whose time counts as "train" or "setup", and not as "search"."""
        return self.clock.timing(phase)

    def report(self, notes: Mapping[str, Any], caveat: str | None = None) -> None:
        """Say what the summary's `notes` are to hold, as plain JSON.

        The note `status` is shown with the progress. A `caveat` is a sentence for the summary that,
        unlike the notes, is also given in a run over many polytopes.
        """
        self.progress.notes = dict(notes)
        self.progress.caveats["agent"] = [caveat] if caveat else []

    def bookmark(self, position: Any) -> None:
        """Store plain JSON with the counters; a resumed search finds it in `progress.position`."""
        self.progress.position = position

    def save_with(self, state: Callable[[], Checkpoint]) -> None:
        """Name the function that gives the agent's state. The run calls it when it has control."""
        self._agent_state = state

    @property
    def agent_state(self) -> Callable[[], Checkpoint] | None:
        return self._agent_state

    @property
    def saved(self) -> Checkpoint:
        """The agent's last state on this polytope, if the search is resumed; otherwise empty."""
        return self._run.saved if self._run else {}

    @property
    def resumed(self) -> Checkpoint:
        """The agent's last state in a resumed run, whichever polytope it was on."""
        return self._memory.resumed

    def across_polytopes(self, key: object, factory: Callable[[], T]) -> T:
        """The object `factory()`, made once for the whole run."""
        if key not in self._memory.objects:
            self._memory.objects[key] = factory()
        return self._memory.objects[key]

    def _evaluate(self, batch: Batch) -> Evaluation:
        """The evaluation of as many of the states as time allows."""
        pieces = self.problem.in_pieces(self.problem.evaluate, batch, self._scoring)
        if len(pieces) == 1:
            return pieces[0]
        empty = Evaluation.empty(len(self.problem.composition.weighted))
        return Evaluation(*map(np.concatenate, zip(empty, *pieces, strict=True)))

    def _verdicts(self, batch: Batch) -> np.ndarray:
        pieces = self.problem.in_pieces(self.problem.judge, batch, self._judging)
        return pieces[0] if len(pieces) == 1 else np.concatenate([np.zeros(0, np.int8), *pieces])

    def _account(
        self, batch: Batch, verdicts: np.ndarray, fresh: np.ndarray, step: Any, record: bool
    ) -> np.ndarray:
        """Count the states that have verdicts, archive them, and say which are new solutions."""
        progress, run, batch = self.progress, self._run, batch.head(len(verdicts))
        before, handled, novel = progress.evaluations, len(batch), np.zeros(len(batch), bool)
        progress.evaluations += int(np.count_nonzero(fresh))
        new, improved = None, False
        if run and np.count_nonzero(verdicts):
            numbers = before + fresh.cumsum()
            if len(rows := (verdicts == UNDECIDED).nonzero()[0]):
                done = run.archive.add_undecided(batch.select(rows), numbers[rows])
                handled = int(rows[done]) if done < len(rows) else handled
            if record and len(rows := (verdicts[:handled] == 1).nonzero()[0]):
                limit = self.budget.solutions
                new, improved = run.archive.add(batch.subset(rows), numbers[rows], limit)
                handled = int(rows[len(new)]) if len(new) < len(rows) else handled
                novel[rows[: len(new)]] = new
        steps = handled * step if isinstance(step, bool) else np.count_nonzero(step[:handled])
        progress.steps += int(steps)
        if run:
            run.stopping.note_states(batch, record and handled == len(batch))
            if new is not None:
                run.stopping.note_solutions(new, improved)
            run.pause()
        return novel
