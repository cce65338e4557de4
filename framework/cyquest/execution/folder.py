"""A run's folder: its layout, and how each file is read. `Writer` fills one.

run.json         the format, the versions of the software, and marks of the input and the plugins
config.yaml      the resolved settings
summary.json
checkpoint.npz   the agent's last state
checkpoints/N.npz   its state on polytope N of many, if that search can go on
TABLE/part-N.parquet, for each of `TABLES`

A sweep's folder holds its jobs' folders, and lists all of its jobs in sweep.json.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import yaml

from cyquest.errors import DamagedFile, UserError
from cyquest.execution import tables
from cyquest.execution.migrations import FORMAT, migrated
from cyquest.search.budget import Progress

PLAN = "sweep.json"

TABLES = ("polytopes", "solutions", "undecided", "draws", "progress")
"""In the order in which they are written: a row relies only on the tables before its own."""

_SETTINGS = ("search", "polytope", "spaces", "terms", "agent", "budget", "keep", "tensorboard")
_TOTALS = ("solutions", "seconds", "stopped_by", "complete", "best", "failed")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    @property
    def manifest(self) -> dict[str, Any]:
        manifest = _read(self.path / "run.json", json.loads, ["format"])
        if not isinstance(version := manifest["format"], int) or version > FORMAT:
            raise UserError(f"{self.path} has format {version}; upgrade cyquest to read it")
        return manifest

    @cached_property
    def config(self) -> dict[str, Any]:
        version = self.manifest["format"]
        # YAML that was cut still parses, but lacks the last of the settings.
        needed = _SETTINGS if version == 1 else (*_SETTINGS, "starts")
        return migrated(_read(self.path / "config.yaml", yaml.safe_load, needed), version)

    @property
    def summary(self) -> dict[str, Any]:
        newer: dict[str, Any] = {"front": 0, "scope": None, "best_polytope": None, "caveats": []}
        return newer | _read(self.path / "summary.json", json.loads, _TOTALS)

    def parts(self, table: str) -> list[Path]:
        return sorted((self.path / table).glob("part-*.parquet"), key=lambda p: (len(p.name), p))

    def part(self, table: str, number: int) -> Path:
        return self.path / table / f"part-{number:06d}.parquet"

    def polytopes(self) -> dict[int, dict[str, Any]]:
        """For each index, the polytope's `description` and the recorded `constants`."""
        return dict(sorted(self.latest("polytopes")))

    def progress(self) -> dict[int, Progress]:
        return {index: Progress(**values) for index, values in sorted(self.latest("progress"))}

    def latest(self, table: str) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each polytope's last row in "polytopes" or "progress", in no set order."""
        seen = set()
        for path in reversed(self.parts(table)):
            rows = tables.read_table(path, ["polytope", "json"]).to_pydict()
            for index, text in zip(rows["polytope"][::-1], rows["json"][::-1], strict=True):
                if index not in seen:
                    seen.add(index)
                    yield index, json.loads(text)

    def checkpoint_path(self, polytope: int | None) -> Path:
        return self.path / ("checkpoint.npz" if polytope is None else f"checkpoints/{polytope}.npz")

    def checkpoint(self, polytope: int | None) -> dict[str, Any]:
        """The agent's last state on this polytope, if it was saved; None stands for any."""
        paths = self.checkpoint_path(polytope), self.checkpoint_path(None)
        if not (path := next(filter(Path.exists, paths), None)):
            return {}
        try:
            with path.open("rb") as raw, np.load(raw, allow_pickle=False) as file:
                header = json.loads(file["json"].item())
                if polytope not in (None, header["polytope"]):
                    return {}
                arrays = {name: file[f"array_{i}"] for i, name in enumerate(header["arrays"])}
                return header["values"] | arrays
        except (EOFError, KeyError, ValueError, BadZipFile):
            raise DamagedFile(
                f"{path} is empty or damaged; delete it to go on without the agent's state"
            ) from None


def _read(path: Path, parse: Callable[[str], Any], keys: Sequence[str]) -> dict[str, Any]:
    """The mapping in a file, which must have these keys."""
    try:
        content = parse(path.read_text("utf-8"))
    except FileNotFoundError:
        raise DamagedFile(f"{path} is missing") from None
    except (ValueError, yaml.YAMLError):
        content = None
    if not isinstance(content, dict) or any(key not in content for key in keys):
        raise DamagedFile(f"{path} is empty, cut short or damaged")
    return content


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
    return _read(path / PLAN, json.loads, ["cwd", "jobs"])


def unstarted(path: Path) -> int:
    """How many of a sweep's jobs have no folder, as when they were cancelled in the queue."""
    if not (path / PLAN).is_file():
        return 0
    return max(0, len(read_plan(path)["jobs"]) - len(runs_below(path)))
