"""CYTools and PPL, without their side effects on the rest of the process."""

import atexit
import ctypes
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

_IMPORTING = threading.RLock()
# cysignals, which PPL imports, takes these over, and a run could no longer stop cleanly.
_TAKEN = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM)
_SIGACTION_BYTES = 512  # more than any platform's struct sigaction


def import_ppl() -> ModuleType:
    """Import the Parma Polyhedra Library in any thread, keeping the process's signal handlers.

    Examples:
        >>> import_ppl().C_Polyhedron(2).space_dimension()
        2
    """
    with _IMPORTING:
        if "ppl" not in sys.modules:
            with _keep_signal_handlers():
                import_module("ppl")
    return import_module("ppl")


def import_cytools() -> ModuleType:
    """Import CYTools in any thread, with no web request and without its cache of pickles.

    Examples:
        >>> import_cytools().Polytope([[1, 0], [0, 1], [-1, -1]]).is_reflexive()
        True
    """
    with _IMPORTING:
        if "cytools" not in sys.modules:
            from unittest.mock import patch

            import_ppl()
            # CYTools makes its cache folder, unpickles a file there, and rewrites it on exit. So
            # it is shown a folder that exists and has no such file.
            no_cache = patch("platformdirs.user_cache_dir", return_value=str(Path(__file__).parent))
            with keep_global_seed(), no_cache, patch.dict(os.environ, CYTOOLS_NO_UPDATE_CHECK="1"):
                import_module("cytools")
            atexit.unregister(sys.modules["cytools.ntfe.ntfe"]._save_cache)
    return import_module("cytools")


@contextmanager
def keep_global_seed() -> Iterator[None]:
    """Restore NumPy's global generator, which some CYTools functions reseed.

    Examples:
        >>> np.random.seed(1)
        >>> with keep_global_seed():
        ...     np.random.seed(2)
        >>> np.random.random() == np.random.RandomState(1).random()
        True
    """
    state = np.random.get_state()
    try:
        yield
    finally:
        np.random.set_state(state)


@contextmanager
def _keep_signal_handlers() -> Iterator[None]:
    """cysignals sets a handler from Python, which only the main thread may, and others from C."""
    sigaction, set_handler, own = ctypes.CDLL(None).sigaction, signal.signal, threading.get_ident()
    saved = {number: ctypes.create_string_buffer(_SIGACTION_BYTES) for number in _TAKEN}
    for number, action in saved.items():
        sigaction(number, None, action)

    def ignored_here(number: int, handler: Any) -> Any:
        mine = threading.get_ident() == own
        return signal.getsignal(number) if mine else set_handler(number, handler)

    signal.signal = ignored_here  # type: ignore[assignment]
    try:
        yield
    finally:
        signal.signal = set_handler
        for number, action in saved.items():
            sigaction(number, action, None)
