"""Keeps Python's cycle collector away from imports, and sends it after a search."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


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
