"""Keeps Python's cycle collector away from imports."""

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
