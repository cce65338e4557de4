"""Splits wall time into set-up, training and search."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class _Compilation(event.Listener):
    """Adds up the time in which some thread is compiling, or loading compiled code."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._depth = 0
        self._since = 0.0
        self._lock = threading.Lock()

    def on_start(self, _: event.Event) -> None:
        with self._lock:
            if not self._depth:
                self._since = time.perf_counter()
            self._depth += 1

    def on_end(self, _: event.Event) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self.seconds += time.perf_counter() - self._since


_compilation = _Compilation()
event.register("numba:compiler_lock", _compilation)


class Clock:
    """Adds elapsed time to `seconds[phase]`. Compilation is set-up, whenever it happens."""

    def __init__(self, seconds: dict[str, float], phase: str = "search") -> None:
        self._seconds = seconds
        self._phase = phase
        self._last = time.perf_counter()
        self._compiled = _compilation.seconds

    def update(self) -> None:
        now, compiled = time.perf_counter(), _compilation.seconds
        compiling = min(compiled - self._compiled, now - self._last)
        self._seconds["setup"] += compiling
        self._seconds[self._phase] += now - self._last - compiling
        self._last, self._compiled = now, compiled

    @contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        self.update()
        outer, self._phase = self._phase, phase
        try:
            yield
        finally:
            self.update()
            self._phase = outer
