"""Gives numba and Matplotlib a place for their caches where the usual ones are read-only."""

import atexit
import os
import sys
from contextlib import suppress
from pathlib import Path


def redirect_if_read_only() -> None:
    """Call it before any kernel is defined, since numba raises an error if it finds no place."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    if _writable(Path(home)):
        return
    folder = _private_folder()
    os.environ.setdefault("MPLCONFIGDIR", str(folder / "matplotlib"))
    if not _writable(Path(__file__).with_name("__pycache__")):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(folder / "numba"))
        if "numba" in sys.modules:
            sys.modules["numba"].config.reload_config()


def _writable(folder: Path) -> bool:
    """Whether files can be made in a folder, which may have to be made first."""
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return folder.is_absolute() and nearest.is_dir() and os.access(nearest, os.W_OK)


def _private_folder() -> Path:
    """A temporary folder that later processes find again, so that kernels compile only once."""
    import shutil
    import tempfile

    folder = Path(tempfile.gettempdir(), f"cyquest-cache-{os.getuid()}")
    with suppress(OSError):
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        # numba runs what it finds in its cache, so nobody else may be able to write there.
        if status.st_uid == os.getuid() and not status.st_mode & 0o022:
            return folder
    folder = Path(tempfile.mkdtemp(prefix="cyquest-cache-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
