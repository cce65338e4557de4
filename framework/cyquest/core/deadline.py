"""Keeps long work from holding a run past its budget or a signal."""

import ctypes
import json
import math
import os
import select
import signal
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

from cyquest.errors import one_line

T = TypeVar("T")

_POLL = 0.1
_SET_PARENT_DEATH_SIGNAL = 1
# A batch is scored in pieces that take about this many seconds, and of this many rows at first.
_PIECE, _FIRST_ROWS = 0.5, 16


class OutOfTime(BaseException):
    """The run is over, so the states being scored are left unscored.

    It is not an `Exception`, so that no library code swallows it.
    """


class Deadline:
    """`problem.deadline`. It never passes outside a run.

    Examples:
        >>> cyquest.make_problem().deadline.call(lambda: 6 * 7, seconds=60)
        42
    """

    def __init__(self, passed: Callable[[], bool] = lambda: False) -> None:
        self.passed = passed

    def check(self) -> None:
        """Give up if the run is over. Plugin code calls this between steps of long work."""
        if self.passed():
            raise OutOfTime

    def call(self, function: Callable[[], Any], seconds: float = math.inf) -> Any:
        """`function()`, for library code that cannot be interrupted. It must return plain JSON.

        It runs in a forked process, which takes some tens of milliseconds.

        Raises:
            TimeoutError: It took more than `seconds`.
        """
        reading, writing = os.pipe()
        if not (child := os.fork()):
            _answer(function, writing)
        os.close(writing)
        end = time.monotonic() + seconds
        try:
            with os.fdopen(reading) as pipe:
                while not select.select([pipe], [], [], _POLL)[0]:
                    self.check()
                    if time.monotonic() > end:
                        raise TimeoutError(f"no answer within {seconds:g} s")
                reply = json.loads(pipe.read() or '{"error": "the solver\'s process died"}')
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["value"]


def _answer(function: Callable[[], Any], descriptor: int) -> None:
    try:
        if sys.platform == "linux":  # so that a run which is killed leaves no solver behind
            ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        try:
            reply = json.dumps({"value": function()})
        except Exception as error:
            reply = json.dumps({"error": f"{type(error).__name__}: {one_line(error)}"})
        with os.fdopen(descriptor, "w") as pipe:
            pipe.write(reply)
    finally:
        os._exit(0)


class Pace:
    """Cuts one kind of work on rows into pieces, so that the deadline is looked at between them."""

    def __init__(self) -> None:
        self._rows = _FIRST_ROWS

    def pieces(self, work: Callable[[int, int], T], n: int, deadline: Deadline) -> list[T]:
        """`work(start, stop)` over `range(n)`, as far as time allows."""
        results: list[T] = []
        start = 0
        try:
            while True:
                began, stop = time.perf_counter(), min(n, start + self._rows)
                results.append(work(start, stop))
                self._rows = 1 + int(_PIECE * (stop - start) / (time.perf_counter() - began))
                if (start := stop) == n:
                    return results
                deadline.check()
        except OutOfTime:
            return results
