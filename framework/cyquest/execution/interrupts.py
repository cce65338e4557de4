"""Turns Ctrl-C and a scheduler's signals into a clean stop."""

import signal
import threading
from types import FrameType
from typing import Any

# SLURM jobs under submitit get SIGUSR2 shortly before their time limit.
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2)


class Interrupts:
    """Within this context a signal is only noted in `received`. A second Ctrl-C acts at once."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> "Interrupts":
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                # None stands for a handler set from C, which could not be put back.
                self._previous[number] = signal.signal(number, self._note) or signal.SIG_DFL
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _note(self, number: int, _: FrameType | None) -> None:
        if number == self.received == signal.SIGINT:
            raise KeyboardInterrupt
        if self.received != signal.SIGUSR2:
            self.received = number
