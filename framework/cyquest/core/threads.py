"""Shares work among `threads` threads, of which the caller's is one.

A task waits in a queue until a worker takes it. Whoever needs its result before then does it
itself, so small tasks never wait for a thread to wake, and tasks may start tasks of their own.
"""

import os
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
_Task = tuple[Future[Any], Callable[[], Any]]

_POLL = 0.0005  # seconds between looks at the queue, for a thread that waits


def in_threads(threads: int, function: Callable[[np.ndarray], Any], lanes: np.ndarray) -> None:
    """Call `function(rows)` on each thread, with its own lanes' rows in order."""
    if threads == 1 or len(lanes) <= 1:
        function(np.arange(len(lanes)))
        return
    # Neighbouring lanes share cache lines, so each thread takes a run of them.
    listed = lanes.tolist()
    first, span = min(listed), max(listed) - min(listed) + 1
    used = min(threads, span)
    owners = (lanes - first) * used // span
    own, *others = ((owners == thread).nonzero()[0] for thread in range(used))
    team = _team(threads, os.getpid())
    tasks = [team.submit(partial(function, rows)) for rows in others if len(rows)]
    try:
        function(own)
    finally:
        for task in tasks:
            team.take_back(task)
        errors = [future.exception() for future, _ in tasks]  # waits for all, whichever fails
    for error in filter(None, errors):
        raise error


def ahead(threads: int, function: Callable[[], T]) -> Callable[[], T]:
    """Start `function()` on a spare thread. Returns a function that gives its result."""
    team = _team(threads, os.getpid())
    task = team.submit(function)

    def result() -> T:
        team.take_back(task)
        while not task[0].done():
            team.work()
            wait([task[0]], _POLL)
        return task[0].result()

    return result


class _Team:
    def __init__(self, workers: int) -> None:
        self._pool = ThreadPoolExecutor(workers)
        self._queue: OrderedDict[Future[Any], Callable[[], Any]] = OrderedDict()

    def submit(self, function: Callable[[], Any]) -> _Task:
        task: _Task = Future(), function
        self._queue[task[0]] = function
        self._pool.submit(self.work)
        return task

    def work(self) -> None:
        """Do the tasks that nobody has taken."""
        with suppress(KeyError):
            while True:
                _do(*self._queue.popitem(last=False))

    def take_back(self, task: _Task) -> None:
        """Do a task here and now, unless it has been taken."""
        # One call in C, so no other thread can come between the search and the removal.
        if self._queue.pop(task[0], None) is not None:
            _do(*task)


def _do(future: Future[Any], function: Callable[[], Any]) -> None:
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)


@cache
def _team(threads: int, process: int) -> _Team:
    """A forked process has none of its parent's threads, and so needs a team of its own."""
    return _Team(threads - 1)
