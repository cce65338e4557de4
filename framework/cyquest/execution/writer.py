"""Writes a run's folder so that it opens after a crash at any moment."""

import platform
import threading
from collections.abc import Callable, Mapping
from importlib.metadata import entry_points, version
from typing import Any

import filelock
import numpy as np

from cyquest.core.computations import boxed
from cyquest.errors import FatalError
from cyquest.execution import tables
from cyquest.execution.folder import TABLES, RunFolder
from cyquest.execution.migrations import FORMAT
from cyquest.files import Json, atomically, to_json, to_yaml
from cyquest.search.archive import Columns

_INTERVAL = 4.0
_MOST_BYTES = 32 << 20
_LIBRARIES = ("cytools", "hydra-core", "numba", "numpy", "stable-baselines3", "torch")


class Writer:
    """Buffers rows, and writes them every few seconds even if the search is stuck in a slow term.

    The folder is made on the first write, so a run that is refused leaves nothing behind.
    """

    def __init__(
        self, folder: RunFolder, config: Mapping[str, Any], summary: Callable[[], Any], resume: bool
    ) -> None:
        self.folder = folder
        self._config = config
        self._summary = summary
        self._resume = self._summary_is_final = resume
        self._pending: dict[str, list[Columns]] = {table: [] for table in TABLES}
        self._bytes = 0
        self._parts: dict[str, int] = {}
        self._owner = filelock.FileLock(folder.path / ".lock", timeout=0, thread_local=False)
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._failure: FatalError | None = None
        self._thread = threading.Thread(target=self._flush_regularly, daemon=True)

    def __enter__(self) -> "Writer":
        if self._resume:
            self.open()
        else:
            self._check_unused()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join()
        self._owner.release()

    @property
    def has_results(self) -> bool:
        return self._owner.is_locked or any(self._pending[table] for table in TABLES[1:])

    def add(self, polytope: int, table: str, columns: Columns) -> None:
        if self._failure:
            raise self._failure
        n = len(next(iter(columns.values())))
        with self._lock:
            self._pending[table].append({"polytope": np.full(n, polytope), **columns})
            # A chunk of a few rows still costs its arrays' headers.
            self._bytes += sum(array.nbytes + 256 for array in columns.values())
            if self._bytes > _MOST_BYTES:
                self.flush()

    def add_json(self, polytope: int, table: str, value: Any) -> None:
        self.add(polytope, table, {"json": boxed(Json(to_json(value)))})

    def flush(self) -> None:
        with self._lock:
            self.open()
            if self._summary_is_final and self._pending["solutions"]:
                # Readers trust a final summary, so it must stop being one before it is outgrown.
                unfinished = self.folder.summary | {"stopped_by": None, "complete": False}
                self._write("summary.json", to_json(unfinished, indent=2))
                self._summary_is_final = False
            for table, chunks in self._pending.items():
                if chunks:
                    path = self.folder.path / table / f"part-{self._parts[table]:06d}.parquet"
                    with atomically(path) as file:
                        tables.write(file, chunks)
                    self._parts[table] += 1
                    chunks.clear()
            self._bytes = 0

    def save(self, polytope: int, agent: Mapping[str, Any]) -> None:
        """Write everything: the rows, then the agent's state, then the summary."""
        self.flush()
        if agent:
            arrays = {k: v for k, v in agent.items() if isinstance(v, np.ndarray)}
            values = {k: v for k, v in agent.items() if k not in arrays}
            header = to_json({"polytope": polytope, "arrays": list(arrays), "values": values})
            numbered: dict[str, Any] = {f"array_{i}": a for i, a in enumerate(arrays.values())}
            with atomically(self.folder.path / "checkpoint.npz") as file:
                np.savez(file, json=header, **numbered)
        self._write("summary.json", to_json(self._summary(), indent=2))

    def open(self) -> None:
        """Take the folder for this process, and make it a run's if it is not one yet."""
        if self._owner.is_locked:
            return
        path = self.folder.path
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._owner.acquire()
            if not self._resume:
                self._check_unused()
            for table in TABLES:
                (path / table).mkdir(exist_ok=True)
                last = self.folder.parts(table)[-1:]
                self._parts[table] = int(last[0].stem.removeprefix("part-")) + 1 if last else 0
            for leftover in [*path.glob(".*.tmp"), *path.glob("*/.part-*.tmp")]:
                leftover.unlink()
            self._write("config.yaml", to_yaml(self._config))
            if not self._resume:
                self._write("summary.json", to_json(self._summary(), indent=2))
                # Last, since this file is what makes the folder a run.
                self._write("run.json", to_json({"format": FORMAT, "versions": _versions()}, 2))
            elif (manifest := self.folder.manifest)["format"] < FORMAT:
                raised = {"format": FORMAT, "first_format": manifest["format"]}
                self._write("run.json", to_json(manifest | raised, 2))
        except filelock.Timeout:
            raise FatalError(f"another process is writing to {path}") from None
        except BaseException as error:
            self._owner.release()
            if isinstance(error, OSError):
                raise FatalError(f"cannot write {path}: {error.strerror}") from None
            raise

    def _check_unused(self) -> None:
        path = self.folder.path
        if self.folder.exists:
            raise FatalError(f"{path} already holds a run; choose another folder, or resume it")
        # With a lock file they are the remains of a run that died before it began.
        if not (path / ".lock").exists():
            for name in ("config.yaml", "summary.json", "checkpoint.npz", *TABLES):
                if (path / name).exists():
                    raise FatalError(f"{path} already has a '{name}'; choose another folder")

    def _write(self, name: str, text: str) -> None:
        with atomically(self.folder.path / name) as file:
            file.write(text.encode())

    def _flush_regularly(self) -> None:
        while not self._closed.wait(_INTERVAL):
            try:
                if any(self._pending[table] for table in TABLES[1:]):
                    self.flush()
            except FatalError as error:
                self._failure = error
                return


def _versions() -> dict[str, str]:
    plugins = {e.dist.name: e.dist.version for e in entry_points(group="cyquest") if e.dist}
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"python": platform.python_version(), **plugins, **libraries}
