"""A run, from top to bottom: its rounds, each polytope's search, and the saving between batches."""

import contextlib
import copy
import itertools
import multiprocessing
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from cyquest.agents.exhaustive import exhaustive
from cyquest.core.parameters import bound
from cyquest.core.problem import Problem
from cyquest.errors import FatalError, Unsuitable, UserError, one_line
from cyquest.execution import changes, fronts
from cyquest.execution.buffer import Buffer
from cyquest.execution.display import Display
from cyquest.execution.folder import RunFolder
from cyquest.execution.helpers import Helpers
from cyquest.execution.interrupts import Interrupts
from cyquest.execution.schedule import Round, Schedule
from cyquest.execution.stored import Stored
from cyquest.execution.summary import Tally
from cyquest.execution.tensorboard import TensorBoard
from cyquest.execution.writer import Writer
from cyquest.garbage import collecting_often, importing
from cyquest.search.archive import Archive, column_of, recorded
from cyquest.search.budget import Budget, Progress
from cyquest.search.clock import Clock
from cyquest.search.driver import Driver
from cyquest.search.search import RunMemory, Search
from cyquest.search.settings import Settings

# Checkpoints thin out as a run gets longer, so that days of search make few files.
_FIRST_INTERVAL, _LAST_INTERVAL = 4.0, 60.0
_REPORT_INTERVAL = 0.2


def execute(
    settings: Settings,
    path: Path,
    resume: bool = False,
    quiet: bool = False,
    in_sweep: bool = False,
) -> tuple[dict[str, Any], int | None]:
    """Run to the end, or to a signal. Returns the summary, and that signal's number.

    Args:
        resume: Go on from what the folder holds.
        in_sweep: A lone polytope that fails is noted as one of many would be, and raises no error.
    """
    return _Run(settings, RunFolder(path), resume, quiet, in_sweep).run()


class _Visit:
    """The polytope that is being searched."""

    def __init__(self, index: int, earlier: Progress | None) -> None:
        self.index = index
        self.progress = earlier or Progress()
        self.counted = Tally.of(index, earlier) if earlier else None
        self.search: Search | None = None
        self.archive: Archive | None = None


class _Run:
    """One process's part in a run. The main process forks its helpers from itself."""

    def __init__(
        self, settings: Settings, folder: RunFolder, resume: bool, quiet: bool, in_sweep: bool
    ) -> None:
        self._settings = settings
        self._folder = folder
        self._resume = resume
        self._marks = changes.marks(settings)
        at_least = sum(1 for _ in itertools.islice(settings.polytopes(), max(2, settings.threads)))
        self._several = at_least > 1
        self._goes_past_failures = self._several or in_sweep
        self._schedule = Schedule(settings, folder)
        self._helpers = Helpers(_processes(settings, at_least) - 1)
        self._writer = Writer(folder, settings.config, self._marks, self._summary, resume)
        self._buffer = Buffer(folder, self._writer.open, self._helpers.lock)
        self._display = Display(settings, self._helpers.count + 1, quiet)
        self._board = TensorBoard(folder.path) if settings.tensorboard else None
        self._interrupts = Interrupts()
        self._tally = Tally()
        self._memory = RunMemory()
        self._visit: _Visit | None = None
        self._last_state: tuple[int, Callable[[], Any]] = (0, dict)
        self._ending: dict[str, Any] = {"stopped_by": None, "complete": False}
        self._began = self._next_report = time.monotonic()
        self._next_save = self._began + _FIRST_INTERVAL

    def run(self) -> tuple[dict[str, Any], int | None]:
        folder = self._folder
        # Threads go to polytopes or lanes; a BLAS pool on top of them would only oversubscribe.
        with self._writer, threadpool_limits(1):
            if self._resume:
                changes.check_unchanged(folder, self._settings, self._marks)
                self._tally = Tally.of_rows(folder.latest("progress"))
                self._memory.resumed = folder.checkpoint(None)
            with self._interrupts:
                self._search_all()
                self._conclude()
        summary = self._summary()
        self._display.close(summary, folder.path)
        return summary, self._signal()

    def _search_all(self) -> None:
        helpers = self._helpers
        if helpers.count:
            self._writer.open()
        # The helpers come first, so that they are forked before any thread is started.
        with (
            helpers.running(self._help),
            self._display,
            self._saving(),
            collecting_often() as collect,
        ):
            for round_ in self._schedule:
                helpers.begin(round_)
                self._search_round(round_, collect)
                while helpers.busy:
                    self._report(wait_for=_REPORT_INTERVAL)
                    self._save_when_due()
                if self._stopping():
                    break

    def _help(self) -> None:
        """All that a helper does. Its tally holds what it has not yet reported."""
        self._tally, self._display = Tally(), Display(self._settings, 0, quiet=True)
        with self._saving(), collecting_often() as collect:
            for round_ in self._helpers.rounds():
                self._search_round(round_, collect)

    def _search_round(self, round_: Round, collect: Callable[[], None]) -> None:
        """Search this process's share of the round's polytopes."""
        stored, entries = Stored(self._folder), self._settings.polytopes()
        if round_:
            entries = itertools.islice((e for e in entries if e[0] in round_), len(round_))
        for index, load in self._helpers.claimed(entries):
            collect()
            budget = round_[index] if round_ else self._settings.budget
            self._take_up(index, load, budget, stored)
            if self._stopping():
                break
            self._between_batches()
        self._save()
        self._report()
        if self._board:
            self._board.close()

    def _take_up(self, index: int, load: Callable[[], Any], budget: Budget, stored: Stored) -> None:
        """Go on with a polytope from where the folder says that it stands."""
        visit = _Visit(index, stored.progress(index))
        if not budget.adds_nothing(visit.progress):
            self._visit = visit
            self._try(visit, load, budget, stored)
            self._log(visit)
            self._visit = None

    def _try(self, visit: _Visit, load: Callable[[], Any], budget: Budget, stored: Stored) -> None:
        """Search a polytope, and note why if it fails."""
        progress = visit.progress
        # After a kill it has no reason yet, and its counters must catch up with its rows.
        if progress.stopped_by and (limit := budget.reached(progress)):
            progress.stopped_by = limit
            return
        progress.stopped_by = progress.failure = None
        try:
            self._search(visit, load, budget, stored)
        except UserError as error:
            if isinstance(error, FatalError) or not self._goes_past_failures:
                raise
            skipped = isinstance(error, Unsuitable)
            progress.failure = {"index": visit.index, "error": one_line(error), "skipped": skipped}
            self._display.failure(progress.failure)

    def _search(
        self, visit: _Visit, load: Callable[[], Any], budget: Budget, stored: Stored
    ) -> None:
        """Set the search up on one polytope, and drive the agent until it must stop."""
        index, progress, settings = visit.index, visit.progress, copy.copy(self._settings)
        settings.budget = budget
        if self._helpers.count:
            settings.threads = 1
        with Clock(progress.seconds).timing("setup"), importing():
            problem = settings.problem(load())
            progress.scope = ", ".join(s.scope for s in problem.spaces.values() if s.scope) or None
            sink = partial(self._buffer.add, index)
            archive = Archive(problem, progress, sink, settings.keep, settings.up_to_symmetry)
            if header := stored.header(index):
                changes.check_same_polytope(index, header, problem.polytope)
                stored.restore(index, archive)
            else:
                self._buffer.add_json(index, "polytopes", _header(problem))
            self._display.begin(index, problem)
        saved = self._folder.checkpoint(index) if header else {}
        driver = Driver(
            problem, settings, index, progress, archive, saved, self._memory, self._stopping
        )
        visit.search, visit.archive = driver.search, archive
        if self._board:
            self._board.begin(progress)
        # A space with no moves has nothing for an agent to choose, though a sampler still counts.
        chooses = problem.space.n_moves or settings.agent.samples
        agent = partial(settings.agent.run, **settings.agent_params)
        steps = driver.steps(agent if chooses else exhaustive.run)
        with contextlib.closing(steps):
            for _ in steps:
                self._between_batches()

    def _between_batches(self) -> None:
        if time.monotonic() >= self._next_report:
            self._report()
        self._save_when_due()

    def _report(self, wait_for: float = 0.0) -> None:
        """Bring the main process's tally and display up to date."""
        helpers, self._next_report = self._helpers, time.monotonic() + _REPORT_INTERVAL
        if self._visit:
            self._count(self._visit)
        if helpers.in_helper:
            helpers.report(self._tally)
            self._tally = Tally()
            return
        self._stopping()
        for tally in helpers.reports(wait_for):
            self._tally.add(tally)
            for failure in filter(None, tally.failed.values()):
                self._display.failure(failure)
        if self._tally.searching >= (self._settings.budget.total_seconds or float("inf")):
            helpers.end_round()
        self._display.update(self._summary)

    def _count(self, visit: _Visit) -> None:
        now = Tally.of(visit.index, visit.progress)
        self._tally.add(now, instead_of=visit.counted)
        visit.counted = now

    def _save_when_due(self) -> None:
        if (now := time.monotonic()) >= self._next_save:
            self._save()
            wait = min(max(_FIRST_INTERVAL, (now - self._began) / 10), _LAST_INTERVAL)
            self._next_save = now + wait

    def _save(self) -> None:
        """Write the rows, then the agent's state, then the summary."""
        if self._visit:
            self._log(self._visit)
        if not self._helpers.in_helper and (state := self._last_state[1]()):
            self._buffer.add_checkpoint(self._last_state[0], state, own=False)
        self._buffer.flush()
        if not self._helpers.in_helper:
            self._writer.write_summary()

    def _log(self, visit: _Visit) -> None:
        """Hand a polytope's counters, and its agent's state, to the buffer."""
        index, progress = visit.index, visit.progress
        if visit.archive:
            visit.archive.log_draws()
        if visit.search and (state := visit.search.agent_state):
            self._last_state = index, state
            if self._several:
                # A search for solutions that has had its budget leaves little worth a file.
                unfinished = progress.stopped_by in (None, "interrupted") or self._schedule.size
                wanted = (unfinished or self._settings.keep) and not progress.complete
                self._buffer.add_checkpoint(index, state() if wanted else {}, own=True)
        if visit.search and self._board:
            self._board.add(index, progress)
        self._buffer.add_json(index, "progress", vars(progress))
        self._count(visit)

    @contextlib.contextmanager
    def _saving(self) -> Iterator[None]:
        """Within this context rows reach the disk, even those found just before an error."""
        with self._buffer:
            try:
                yield
            except BaseException:
                if self._writer.is_open or self._buffer.has_results:
                    # A full disk must not hide the first error.
                    with contextlib.suppress(UserError, OSError):
                        self._save()
                raise

    def _conclude(self) -> None:
        """Write the last summary, which says why the run stopped."""
        summary = self._tally.summary()
        complete = summary["complete"] and summary["polytopes"] >= self._schedule.size
        spent = not complete and self._schedule.spent(summary["evaluations"], self._tally.searching)
        # A shard may be empty, or all of its polytopes may fail; null would mean a crash.
        reason = spent or summary["stopped_by"] or "exhausted"
        if self._signal():
            reason, complete = "interrupted", False
        self._ending = {"stopped_by": reason, "complete": complete}
        if self._several and summary["front"]:
            self._ending["front"] = fronts.size(self._folder, self._settings.composition)
        self._writer.open()
        self._writer.write_summary()

    def _summary(self) -> dict[str, Any]:
        return self._tally.summary() | self._ending

    def _signal(self) -> int | None:
        return self._interrupts.received or self._helpers.signal

    def _stopping(self) -> bool:
        if self._interrupts.received:
            self._helpers.stop(self._interrupts.received)
        return self._helpers.stopping


def _processes(settings: Settings, polytopes: int) -> int:
    """How many processes share the polytopes. With one, `threads` go to the lanes of a batch."""
    sequential = settings.agent.sequential
    if sequential and bound(sequential, settings.agent_params)(settings.composition):
        return 1
    # A daemon, such as a worker of `multiprocessing.Pool`, may have no children.
    return (
        1 if multiprocessing.current_process().daemon else max(1, min(settings.threads, polytopes))
    )


def _header(problem: Problem) -> dict[str, Any]:
    """What is stored once for a polytope: what it is, and the recorded constants."""
    constants = {}
    for name, quantity in problem.composition.records.items():
        if not problem.quantity(quantity).spaces:
            recorded(name, value := problem.constant(quantity))
            constants[column_of(name)] = value
    description = problem.polytope.describe() if problem.polytope is not None else {}
    return {"description": description, "constants": constants}
