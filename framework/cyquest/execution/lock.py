"""Keeps a second process from writing to a run's folder."""

import errno
import fcntl
import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

from cyquest.errors import FatalError

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL)
# The owner of a marker touches it this often. After the longer time it counts as dead.
_HEARTBEAT, _STALE = 10.0, 120.0


class FolderLock:
    """An `flock` on the file .lock, which the system lifts when its process dies.

    Some cluster file systems have no `flock`. There the file .owner names the host and the process.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._marker = folder / ".owner"
        self._descriptor: int | None = None
        self._released: threading.Event | None = None

    @property
    def held(self) -> bool:
        return self._descriptor is not None

    def acquire(self) -> None:
        descriptor = os.open(self._folder / ".lock", os.O_RDWR | os.O_CREAT, 0o666)
        try:
            self._lock(descriptor)
        except BaseException:
            os.close(descriptor)
            raise
        self._descriptor = descriptor

    def release(self) -> None:
        if self._released:
            self._released.set()
            self._marker.unlink(missing_ok=True)
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = self._released = None

    def _lock(self, descriptor: int) -> None:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES):
                raise FatalError(f"another process is writing to {self._folder}") from None
            if error.errno not in _NO_FLOCK:
                raise
            self._mark()

    def _mark(self) -> None:
        with suppress(FileNotFoundError):
            if self._is_stale():
                self._marker.unlink()
        try:
            with self._marker.open("x") as file:
                file.write(f"{os.getpid()} on {socket.gethostname()}")
        except FileExistsError:
            raise FatalError(
                f"another process ({self._marker.read_text()}) is writing to {self._folder}; if it "
                f"has died, delete {self._marker} or wait {_STALE / 60:g} minutes"
            ) from None
        self._released = threading.Event()
        threading.Thread(target=self._beat, args=[self._released], daemon=True).start()

    def _is_stale(self) -> bool:
        process, _, host = self._marker.read_text().partition(" on ")
        if host == socket.gethostname() and process.isdecimal() and not _is_alive(int(process)):
            return True
        return time.time() - self._marker.stat().st_mtime > _STALE

    def _beat(self, released: threading.Event) -> None:
        while not released.wait(_HEARTBEAT):
            with suppress(OSError):
                os.utime(self._marker)


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
