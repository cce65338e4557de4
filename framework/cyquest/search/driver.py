"""Drives an agent on one polytope. The loop belongs to the run, and not to the agent."""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import asdict

from greenlet import getcurrent, greenlet

from cyquest.core.deadline import Deadline, OutOfTime
from cyquest.core.problem import Problem
from cyquest.search.archive import Archive
from cyquest.search.budget import Progress
from cyquest.search.search import Checkpoint, RunMemory, Search, Supervision
from cyquest.search.settings import Settings
from cyquest.search.stopping import Stopping


class Stop(BaseException):
    """Ends an agent's run. It is not an `Exception`, so that no library code swallows it."""


class Driver:
    """Runs an agent as a coroutine, which gives way whenever it has had a batch scored.

    The coroutine is a greenlet, so that an agent can be a plain loop, or a library's `learn()`.
    """

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        index: int,
        progress: Progress,
        archive: Archive,
        saved: Checkpoint,
        memory: RunMemory,
        interrupted: Callable[[], object] = lambda: False,
    ) -> None:
        self._stopping = Stopping(settings, problem.space, progress, interrupted)
        run = Supervision(archive, self._stopping, _give_way, saved, memory)
        self.search = Search(problem, settings, index, progress, run)

    def steps(self, agent: Callable[[Search], object]) -> Generator[None, None, None]:
        """Run `agent(search)`, and yield between its batches. Closing this ends the agent."""
        search, stopping, progress = self.search, self._stopping, self.search.progress
        coroutine = greenlet(lambda *_: agent(search))
        search.problem.deadline = Deadline(self._out_of_time)
        try:
            with suppress(OutOfTime):
                while not (stopping.reason() or coroutine.dead):
                    coroutine.switch()
                    search.clock.update()
                    search.history.log_when_due()
                    yield
        finally:
            # An agent may hand in its last solutions as it unwinds, and so give way again.
            while coroutine:
                with suppress(Stop, OutOfTime):
                    coroutine.throw(Stop)
            search.problem.deadline = Deadline()
        search.clock.update()
        search.history.log()
        progress.stopped_by = stopping.reason() or "agent"
        progress.complete = stopping.covered and not progress.undecided
        progress.budget = asdict(stopping.budget)

    def _out_of_time(self) -> bool:
        self.search.clock.update()
        return self._stopping.out_of_time()


def _give_way() -> None:
    run = getcurrent().parent
    assert run is not None, "only the agent itself may call its search, and not another thread"
    run.switch()
