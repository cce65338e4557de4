"""Keeps Python's cycle collector away from imports, and sends it after a search."""

import gc
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Between searches, at most this share of the time goes to collections.
_SHARE = 0.03


@contextmanager
def importing() -> Iterator[None]:
    """Around set-up that may import torch, numba or CYTools, which it makes a third faster."""
    usual, modules = gc.get_threshold(), len(sys.modules)
    gc.set_threshold(usual[0] and 1_000_000)
    try:
        yield
    finally:
        if len(sys.modules) > modules and not gc.get_freeze_count():
            # This makes the new objects old without a look at any of them.
            gc.freeze()
            gc.unfreeze()
        gc.set_threshold(*usual)


@contextmanager
def collecting() -> Iterator[None]:
    """Around a search, whose cycles hold large workspaces, which are freed when it ends.

    A full collection takes a tenth of a second once torch is loaded, so older objects are spared.
    """
    if spared := not gc.get_freeze_count():
        gc.collect(1)
        gc.freeze()
    try:
        yield
    finally:
        gc.collect()
        if spared:
            gc.unfreeze()


@contextmanager
def collecting_often() -> Iterator[Callable[[], None]]:
    """Around many searches. It gives a function to call between them, which frees the last ones.

    Left to itself, Python looks at objects as old as a search's only after hundreds of searches.
    """
    thaw, modules, due = not gc.get_freeze_count(), len(sys.modules), 0.0

    def collect() -> None:
        nonlocal thaw, modules, due
        if (began := time.thread_time()) >= due:
            gc.collect()
            due = began + (time.thread_time() - began) / _SHARE
            if len(sys.modules) > modules:
                # What was imported stays, and need not be looked at again.
                # The last search is frozen with it, until the end.
                gc.freeze()
                thaw, modules, due = True, len(sys.modules), 0.0

    # Inside `collecting`, this would freeze the run itself, and so keep its last search.
    if thaw:
        gc.freeze()
    try:
        yield collect
    finally:
        if thaw:
            gc.unfreeze()
