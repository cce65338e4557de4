"""Says what numba is compiling, which on a search's first run takes tens of seconds."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

# Compilation that is over sooner than this, such as that of one small term, is not mentioned.
_PATIENCE = 1.0


class _Reporter(event.Listener):
    """numba sends this event only for code that is not in its cache."""

    def __init__(self, show: Callable[[str], object], interval: float) -> None:
        self._show = show
        self._interval = interval
        self._count = 0
        self._began = self._next = 0.0

    def on_start(self, compiling: Any) -> None:
        function, now = compiling.data["dispatcher"].py_func, time.monotonic()
        if (function.__module__ or "").startswith("numba."):
            return
        if not self._count:
            self._began, self._next = now, now + _PATIENCE
        self._count += 1
        if now >= self._next:
            self._show(
                f"Compiling, which is done once: kernel {self._count} ({function.__name__}), "
                f"{now - self._began:.0f} s so far"
            )
            self._next = now + self._interval

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def reporting_compilation(show: Callable[[str], object], interval: float) -> Iterator[None]:
    """Within this context, pass `show` a line at most every `interval` seconds of compilation."""
    with event.install_listener("numba:compile", _Reporter(show, interval)):
        yield
