"""The processes that share a run's polytopes.

Most of a search's time is spent in Python, so more threads would wait for each other. The helpers
are forked, and so know every term that the main process does, even one defined in a notebook.
"""

import multiprocessing
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from types import SimpleNamespace
from typing import Any, TypeVar

from cyquest.errors import FatalError, UserError, one_line

T = TypeVar("T")

_FORK = multiprocessing.get_context("fork")
_FAILED = -1
_DONE = "done"


class Helpers:
    """`count` processes besides the main one, which works too. There may be none.

    The main process hands out rounds of work. In a round every process goes through the same list,
    and takes the next item that no other has `claimed`.

    Attributes:
        lock: It is shared by all of the processes.
        in_helper: This is a helper's copy of the object.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self.in_helper = False
        self.lock: AbstractContextManager[Any] = _FORK.Lock() if count else nullcontext()
        self._next, self._stop = (
            _FORK.RawValue("q", 0) if count else SimpleNamespace(value=0) for _ in range(2)
        )
        self._processes: dict[Connection, BaseProcess] = {}
        self._busy: set[Connection] = set()
        self._error: FatalError | None = None

    @contextmanager
    def running(self, work: Callable[[], None]) -> Iterator[None]:
        """Fork the helpers, each of which calls `work`. Leaving the context waits for their end."""
        try:
            for _ in range(self.count):
                ours, theirs = _FORK.Pipe()
                process = _FORK.Process(target=self._serve, args=(work, theirs), daemon=True)
                process.start()
                theirs.close()
                self._processes[ours] = process
            yield
        except KeyboardInterrupt:
            for helper in self._processes.values():
                helper.kill()
            raise
        except BaseException:
            self.stop()
            raise
        finally:
            while self._busy:
                list(self.reports(wait_for=1.0))
            for pipe, helper in self._processes.items():
                helper.kill()
                helper.join()
                pipe.close()
        if self._error:
            raise self._error

    def stop(self, signal: int = _FAILED) -> None:
        """Tell every process to save its work and end."""
        self._stop.value = self._stop.value or signal

    @property
    def stopping(self) -> bool:
        return bool(self._stop.value)

    @property
    def signal(self) -> int | None:
        """The signal that one of the processes got, if that is why they stop."""
        return max(self._stop.value, 0) or None

    @property
    def busy(self) -> bool:
        return bool(self._busy)

    def begin(self, round_: Any) -> None:
        self._next.value = 0
        for pipe in self._processes:
            with suppress(ConnectionError):  # `reports` will tell of its death
                pipe.send(round_)
            self._busy.add(pipe)

    def end_round(self) -> None:
        """Let no more items be claimed."""
        with self.lock:
            self._next.value = sys.maxsize

    def claimed(self, items: Iterable[T]) -> Iterator[T]:
        """This process's share of the round's items."""
        for number, item in enumerate(items):
            if self.stopping or self._next.value == sys.maxsize:
                return
            with self.lock:
                if mine := self._next.value == number:
                    self._next.value += 1
            if mine:
                yield item

    def reports(self, wait_for: float = 0.0) -> Iterator[Any]:
        """What the helpers have passed to `report`, for the main process."""
        while self._busy and (ready := wait(list(self._busy), wait_for)):
            wait_for = 0.0
            for pipe in self._busy.intersection(ready):
                try:
                    message = pipe.recv()
                except (EOFError, ConnectionError):
                    message = FatalError("one of the run's processes was killed; resume the run")
                if isinstance(message, FatalError):
                    self._error = self._error or message
                    self.stop()
                if isinstance(message, FatalError) or message == _DONE:
                    self._busy.remove(pipe)
                else:
                    yield message

    def rounds(self) -> Iterator[Any]:
        """For a helper, the rounds as they are handed out."""
        while True:
            yield self._pipe.recv()
            sys.stdout.flush()  # what a term printed; a helper is ended without warning
            self._pipe.send(_DONE)

    def report(self, message: Any) -> None:
        self._pipe.send(message)

    def _serve(self, work: Callable[[], None], pipe: Connection) -> None:
        self.in_helper, self._pipe = True, pipe
        threading.Thread(target=_end_with_parent, daemon=True).start()
        try:
            work()
        except (UserError, OSError) as error:
            pipe.send(FatalError(one_line(error)))
        except Exception as error:
            traceback.print_exc()
            pipe.send(FatalError(f"one of the run's processes raised {type(error).__name__}"))
        except KeyboardInterrupt:
            pass


def _end_with_parent() -> None:
    """A helper that outlived a kill would hold the folder's lock."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
