"""Shares a batch's lanes among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np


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
    futures = [_pool(threads).submit(function, rows) for rows in others if len(rows)]
    try:
        function(own)
    finally:
        for future in futures:
            future.result()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads - 1)
