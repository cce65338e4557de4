"""A run: one agent over each of its polytopes in turn, with everything written to a folder."""

import contextlib
import itertools
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from cyquest.agents.exhaustive import exhaustive
from cyquest.core.problem import Problem
from cyquest.errors import FatalError, Unsuitable, UserError, one_line
from cyquest.execution import summary, tables
from cyquest.execution.display import Display
from cyquest.execution.folder import PLAN, RunFolder
from cyquest.execution.interrupts import Interrupts
from cyquest.execution.writer import Writer
from cyquest.garbage import importing
from cyquest.search.archive import Archive, recorded
from cyquest.search.budget import Progress
from cyquest.search.clock import Clock
from cyquest.search.driver import Driver
from cyquest.search.search import RunMemory, Search
from cyquest.search.settings import Settings

# Checkpoints thin out as a run gets longer, so that days of search make few files.
_FIRST_INTERVAL, _LAST_INTERVAL = 4.0, 60.0


class Runner:
    """Call `run()` once. With `resume`, it goes on from what the folder holds."""

    def __init__(self, settings: Settings, path: Path, display: Display, resume: bool) -> None:
        self._settings = settings
        self._folder = RunFolder(path)
        self._display = display
        self._resume = resume
        self._writer = Writer(self._folder, settings.config, self._summary, resume)
        self.interrupts = Interrupts()
        self._total = summary.empty()
        self._earlier: dict[int, Progress] = {}
        self._headers: dict[int, dict[str, Any]] = {}
        self._memory = RunMemory()
        self._current: tuple[int, Search, Archive] | None = None
        self._agent_state: tuple[int, Callable[[], Any]] = (0, dict)
        self._finished = False
        self._began = time.monotonic()
        self._next_save = self._began + _FIRST_INTERVAL

    def run(self) -> dict[str, Any]:
        """Search every polytope, and return the summary."""
        # Threads go to the lanes; a BLAS pool on top of them would only oversubscribe.
        with self.interrupts, self._writer, threadpool_limits(1), self._display:
            if self._resume:
                self._earlier, self._headers = self._folder.progress(), self._folder.polytopes()
                self._memory.resumed = self._folder.checkpoint(None)
            try:
                self._each_polytope()
            except BaseException:
                # Keep what was found, without letting a full disk hide the first error.
                if self._writer.has_results:
                    with contextlib.suppress(UserError):
                        self._save()
                raise
            self._finished = True
            self._save()
        result = self._summary()
        self._display.close(result, self._folder.path)
        return result

    def _each_polytope(self) -> None:
        source = self._settings.polytopes()
        first = list(itertools.islice(source, 2))
        for index, load in itertools.chain(first, source):
            progress = self._earlier.get(index) or Progress()
            if self._settings.budget.adds_nothing(progress):
                pass
            elif reason := self._settings.budget.reached(progress):
                # It may have been interrupted or killed past a limit, or the limit may be new.
                if progress.stopped_by != reason:
                    progress.stopped_by = reason
                    self._log(index, progress)
            else:
                progress.stopped_by = progress.failure = None
                try:
                    self._search(index, load, progress)
                except UserError as error:
                    if len(first) == 1 or isinstance(error, FatalError):
                        raise
                    skipped = isinstance(error, Unsuitable)
                    progress.failure = {
                        "index": index,
                        "error": one_line(error),
                        "skipped": skipped,
                    }
                    self._display.failure(progress.failure)
                self._log(index, progress)
                self._current = None
            self._earlier.pop(index, None)
            summary.add(self._total, summary.of(progress))
            if self.interrupts.received:
                return
            self._save_when_due()

    def _search(self, index: int, load: Callable[[], Any], progress: Progress) -> None:
        settings = self._settings
        with Clock(progress.seconds).timing("setup"), importing():
            polytope = load()
            problem = settings.problem(polytope)
            self._display.begin(index, problem)
            sink = partial(self._writer.add, index)
            archive = Archive(problem, progress, sink, settings.keep, settings.up_to_symmetry)
            resumed = self._introduce(index, problem, archive)
        saved = self._folder.checkpoint(index) if resumed else {}
        driver = Driver(
            problem, settings, index, progress, archive, saved, self._memory, self._interrupted
        )
        self._current = index, driver.search, archive
        # A space with no moves has nothing for an agent to choose.
        agent = partial(settings.agent.run, **settings.agent_params)
        with contextlib.closing(
            driver.steps(agent if problem.space.n_moves else exhaustive.run)
        ) as steps:
            for _ in steps:
                self._save_when_due()

    def _introduce(self, index: int, problem: Problem, archive: Archive) -> bool:
        """Store a new polytope's header, or restore an old one's archive; true for the latter."""
        description = problem.polytope.describe() if problem.polytope is not None else {}
        header = self._headers.pop(index, None)
        if header is None:
            records = problem.composition.records
            constants = {
                name: problem.constant(quantity)
                for name, quantity in records.items()
                if not problem.quantity(quantity).spaces
            }
            for name, value in constants.items():
                recorded(name, value)
            header = {"description": description, "constants": constants}
            self._writer.add_json(index, "polytopes", header)
            return False
        if header["description"].get("vertices") != description.get("vertices"):
            raise FatalError(f"polytope {index} is not the one that this run began with")
        keys = ["key0", "key1"]
        archive.restore(
            *(
                tables.read_columns(self._folder.parts(table), names, index)
                for table, names in [
                    ("solutions", [*keys, *archive.ranking_columns]),
                    ("draws", keys),
                    ("undecided", keys),
                ]
            )
        )
        return True

    def _interrupted(self) -> bool:
        return self.interrupts.received is not None

    def _save_when_due(self) -> None:
        self._display.update(self._summary)
        now = time.monotonic()
        if now >= self._next_save:
            self._save()
            wait = min(max(_FIRST_INTERVAL, (now - self._began) / 10), _LAST_INTERVAL)
            self._next_save = now + wait

    def _save(self) -> None:
        if self._current:
            self._log(self._current[0], self._current[1].progress)
        index, state = self._agent_state
        self._writer.save(index, state())

    def _log(self, index: int, progress: Progress) -> None:
        if self._current:
            _, search, archive = self._current
            archive.log_draws()
            if search.agent_state:
                self._agent_state = index, search.agent_state
            self._display.curves(index, progress)
        self._writer.add_json(index, "progress", vars(progress))

    def _summary(self) -> dict[str, Any]:
        pending = dict(self._earlier)
        if current := self._current:
            pending[current[0]] = current[1].progress
        total = summary.combined(self._total, map(summary.of, pending.values()))
        if self.interrupts.received or not self._finished:
            total["stopped_by"] = "interrupted" if self._finished else None
            total["complete"] = False
        elif not total["stopped_by"]:
            # A shard may be empty, or all of its polytopes may fail; null would mean a crash.
            total["stopped_by"] = "exhausted"
        return total


def execute(
    settings: Settings, path: Path, resume: bool = False, quiet: bool = False
) -> tuple[dict[str, Any], int | None]:
    """Run to the end, or to a signal. Returns the summary, and that signal's number."""
    if (path / PLAN).exists():
        raise UserError(f"{path} holds a sweep; choose another folder, or resume it")
    runner = Runner(settings, path, Display(settings, path, quiet), resume)
    return runner.run(), runner.interrupts.received
