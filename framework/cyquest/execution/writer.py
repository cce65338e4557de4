"""Takes a folder for a run, and writes the files that describe the whole of it."""

import platform
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import entry_points, version
from typing import Any

from cyquest.errors import FatalError
from cyquest.execution.folder import PLAN, TABLES, RunFolder
from cyquest.execution.lock import FolderLock
from cyquest.execution.migrations import FORMAT
from cyquest.files import atomically, to_json, to_yaml

_LIBRARIES = ("cytools", "hydra-core", "numba", "numpy", "stable-baselines3", "torch")


class Writer:
    """Nothing is made or changed before `open`, so a run that is refused leaves no trace.

    Args:
        marks: What run.json says of the input and the plugins, for `resume` to compare.
        summary: Gives the summary as it stands.
    """

    def __init__(
        self,
        folder: RunFolder,
        config: Mapping[str, Any],
        marks: Mapping[str, Any],
        summary: Callable[[], Any],
        resume: bool,
    ) -> None:
        self._folder = folder
        self._config = config
        self._marks = marks
        self._summary = summary
        self._resume = resume
        self._lock = FolderLock(folder.path)
        self.is_open = False

    def __enter__(self) -> "Writer":
        if self._resume:
            with self._writing():
                self._lock.acquire()
        else:
            self._check_unused()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def open(self) -> None:
        """Make the folder that of a run under way, if that has not been done."""
        if self.is_open:
            return
        path = self._folder.path
        with self._writing():
            if not self._lock.held:
                path.mkdir(parents=True, exist_ok=True)
                self._lock.acquire()
                self._check_unused()
            for table in TABLES:
                (path / table).mkdir(exist_ok=True)
            for place in ("", "checkpoints", *TABLES):
                for leftover in (path / place).glob(".*.tmp"):
                    leftover.unlink()
        self._write("config.yaml", to_yaml(self._config))
        # Readers trust a final summary, so it must stop being one before it is outgrown.
        self.write_summary()
        earlier: dict[str, Any] = (
            self._folder.manifest if self._resume else {"versions": _versions()}
        )
        if (first := earlier.get("format", FORMAT)) < FORMAT:
            earlier["first_format"] = first
        # Last, since this file is what makes the folder a run.
        self._write("run.json", to_json({**earlier, "format": FORMAT, **self._marks}, indent=2))
        self.is_open = True

    def write_summary(self) -> None:
        self._write("summary.json", to_json(self._summary(), indent=2))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise FatalError(f"cannot write {self._folder.path}: {error.strerror}") from None

    def _check_unused(self) -> None:
        path = self._folder.path
        if self._folder.exists or (path / PLAN).exists():
            held = "already holds a run" if self._folder.exists else "holds a sweep"
            self._lock.release()
            raise FatalError(f"{path} {held}; choose another folder, or resume it")
        # With a lock file, the first two are the remains of a run that died before it began.
        names = () if (path / ".lock").exists() else ("config.yaml", "summary.json", *TABLES)
        for name in (*names, "checkpoint.npz", "checkpoints"):
            if (path / name).exists():
                raise FatalError(f"{path} already has a '{name}'; choose another folder")
        if any(map(self._folder.parts, TABLES)):
            raise FatalError(f"{path} holds a run that has lost its run.json; choose another")

    def _write(self, name: str, text: str) -> None:
        with atomically(self._folder.path / name) as file:
            file.write(text.encode())


def _versions() -> dict[str, str]:
    plugins = {e.dist.name: e.dist.version for e in entry_points(group="cyquest") if e.dist}
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"python": platform.python_version(), **plugins, **libraries}
