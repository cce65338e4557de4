"""Keeps Python's cycle collector out of the way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rare_collections() -> Iterator[None]:
    """At its usual pace the collector takes a third of the time of importing torch and CYTools."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 100_000) if usual[0] else 0)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
