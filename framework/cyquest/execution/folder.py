"""A run's folder: its layout, and how each file is read. `Writer` fills one.

run.json         the format version, and the versions of the software
config.yaml      the resolved settings
summary.json
checkpoint.npz   the agent's state
TABLE/part-N.parquet, for each of `TABLES`

A sweep's folder holds its jobs' folders, and lists all of its jobs in sweep.json.
"""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from cyquest.errors import UserError
from cyquest.execution import tables
from cyquest.execution.migrations import FORMAT, migrated
from cyquest.search.budget import Progress

PLAN = "sweep.json"

TABLES = ("polytopes", "solutions", "undecided", "draws", "progress")
"""In the order in which they are written: a row relies only on the tables before its own."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    @property
    def manifest(self) -> dict[str, Any]:
        return json.loads((self.path / "run.json").read_text("utf-8"))

    @cached_property
    def config(self) -> dict[str, Any]:
        version = self.manifest["format"]
        if version > FORMAT:
            raise UserError(f"{self.path} has format {version}; upgrade cyquest to read it")
        return migrated(yaml.safe_load((self.path / "config.yaml").read_text("utf-8")), version)

    @property
    def summary(self) -> dict[str, Any]:
        return json.loads((self.path / "summary.json").read_text("utf-8"))

    def parts(self, table: str) -> list[Path]:
        return sorted((self.path / table).glob("part-*.parquet"))

    def polytopes(self) -> dict[int, dict[str, Any]]:
        """For each index, the polytope's `description` and the recorded `constants`."""
        return {row["polytope"]: row["json"] for row in self._rows("polytopes")}

    def progress(self) -> dict[int, Progress]:
        return {row["polytope"]: Progress(**row["json"]) for row in self._rows("progress")}

    def checkpoint(self, polytope: int | None) -> dict[str, Any]:
        """The agent's state, if it was saved while on this polytope; None stands for any."""
        if not (self.path / "checkpoint.npz").exists():
            return {}
        with np.load(self.path / "checkpoint.npz", allow_pickle=False) as file:
            header = json.loads(file["json"].item())
            if polytope not in (None, header["polytope"]):
                return {}
            arrays = {name: file[f"array_{i}"] for i, name in enumerate(header["arrays"])}
            return header["values"] | arrays

    def _rows(self, table: str) -> Iterator[dict[str, Any]]:
        for path in self.parts(table):
            yield from tables.rows(tables.read_table(path))


def find_runs(path: Path) -> list[RunFolder]:
    """The run at `path`, or all of the runs of the sweep there."""
    if RunFolder(path).exists:
        return [RunFolder(path)]
    if not path.is_dir():
        raise UserError(f"{path} is not a folder")
    if not (found := runs_below(path)):
        raise UserError(f"{path} holds no cyquest run")
    return found


def runs_below(path: Path) -> list[RunFolder]:
    found = sorted((file.parent for file in path.rglob("run.json")), key=lambda p: (len(str(p)), p))
    return [RunFolder(folder) for folder in found]


def read_plan(path: Path) -> dict[str, Any]:
    """A sweep's working directory `cwd`, and in `jobs` the overrides of each."""
    return json.loads((path / PLAN).read_text("utf-8"))


def unstarted(path: Path) -> int:
    """How many of a sweep's jobs have no folder, as when they were cancelled in the queue."""
    if not (path / PLAN).is_file():
        return 0
    return max(0, len(read_plan(path)["jobs"]) - len(runs_below(path)))
