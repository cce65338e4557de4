"""The solutions of some runs as one sequence, without duplicates, read from disk as needed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, overload

import numpy as np
from pydantic_core import from_json

from cyquest.core.hashes import HashSet, hash_rows
from cyquest.core.quantities import Quantity
from cyquest.execution import tables
from cyquest.execution.folder import RunFolder
from cyquest.files import to_json
from cyquest.registry import registry
from cyquest.results.plugins import recorded_quantities
from cyquest.search.archive import Columns

_RUN = ".run"
_INTERNAL = ("key0", "key1", "evaluation", "state", _RUN)
# Solutions are turned into lists a few at a time, but fetched from each part in bulk.
_CONVERTED, _FETCHED = 512, 65_536


class Solution(dict[str, Any]):
    """An exported solution. Its fields are attributes too, and `to_cytools()` converts it."""

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        if name.startswith("to_") and name[3:] in registry().providers("converter"):
            return partial(registry().get("converter", name[3:]), self)
        raise AttributeError(f"this solution has no '{name}'; it has {', '.join(self)}")


class Solutions(Sequence[Solution]):
    def __init__(self, folders: Sequence[RunFolder], table: str) -> None:
        self._folders = folders
        self._table = table
        self._read = lru_cache(2)(tables.read_table)
        self._constants = lru_cache(64)(self._constants_as_json)

    def __len__(self) -> int:
        return len(self._index["row"])

    def __iter__(self) -> Iterator[Solution]:
        return map(self.finished, self.stored(np.arange(len(self))))

    @overload
    def __getitem__(self, where: int) -> Solution: ...
    @overload
    def __getitem__(self, where: slice) -> list[Solution]: ...
    def __getitem__(self, where: int | slice) -> Any:
        positions = np.atleast_1d(range(len(self))[where]).astype(np.int64)
        solutions = [self.finished(stored) for stored in self.stored(positions)]
        return solutions if isinstance(where, slice) else solutions[0]

    def state(self, position: int) -> np.ndarray:
        """A solution's slots, for `Results.problem(...).batch`."""
        row = next(self.stored(np.array([position])))
        return np.array(row["state"], np.int32)

    def repeated(self) -> int:
        """How many rows have the key of an earlier one, which only damage can cause."""
        _, new = HashSet().add(_hashes(self._index["polytope"], self._index))
        return int(np.count_nonzero(~new))

    def columns(self) -> Columns:
        """The numbers that there is one of for each solution."""
        index = self._index
        columns = {name: index[name] for name in ("run", "polytope", "fitness", "draws")}
        for part, (run, path) in enumerate(self._parts):
            here = np.flatnonzero(index["part"] == part)
            terms = self._folders[run].config["terms"]
            names = {"evaluation": "evaluation"} | {name: f"values.{name}" for name in terms}
            stored = tables.read_columns([path], list(names.values()))
            for name, column in names.items():
                blank = np.zeros(len(self), np.int64) if name == "evaluation" else np.nan
                if name not in columns:
                    columns[name] = np.full(len(self), blank)
                columns[name][here] = stored[column][index["row"][here]]
        return columns

    def stored(self, positions: np.ndarray) -> Iterator[dict[str, Any]]:
        """Rows as they are on disk, with their polytope's constants and their draws."""
        index = self._index
        for first in range(0, len(positions), _FETCHED):
            wanted = positions[first : first + _FETCHED]
            parts, rows = index["part"][wanted], index["row"][wanted]
            streams = {
                part: _converted(self._read(self._parts[part][1]).take(rows[parts == part]))
                for part in np.unique(parts).tolist()
            }
            for part, draws in zip(parts.tolist(), index["draws"][wanted].tolist(), strict=True):
                run, row = self._parts[part][0], next(streams[part])
                # Through text, since each solution must have lists of its own.
                constants = from_json(self._constants(run, row["polytope"]))
                yield {"polytope": 0, **constants, **row, "draws": draws, _RUN: run}

    def finished(self, row: dict[str, Any]) -> Solution:
        """The exported form of a stored row."""
        solution, values = Solution(), {}
        for name, value in row.items():
            if name.startswith("values."):
                values[name.removeprefix("values.")] = value if value == value else None
            elif name not in _INTERNAL and not name.startswith("scores."):
                solution[name] = value
        solution["values"] = values
        quantities = self._quantities[row[_RUN]]
        for name in list(solution):
            defined = name in quantities and solution.get(name) is not None
            if defined and (finish := quantities[name].finish):
                finish(solution)
        return solution

    @cached_property
    def _quantities(self) -> list[dict[str, Quantity]]:
        return [recorded_quantities(folder) for folder in self._folders]

    def _constants_as_json(self, run: int, polytope: int) -> str:
        return to_json(self._headers[run][polytope]["constants"])

    @cached_property
    def _parts(self) -> list[tuple[int, Path]]:
        return [(run, p) for run, f in enumerate(self._folders) for p in f.parts(self._table)]

    @cached_property
    def _headers(self) -> list[dict[int, dict[str, Any]]]:
        # Headers are written first, so a live run has one for each part listed before now.
        _ = self._parts
        return [folder.polytopes() for folder in self._folders]

    @cached_property
    def _index(self) -> Columns:
        """Where each solution is, without duplicates and in the order in which they are given."""
        pieces = [self._index_of(run) for run in range(len(self._folders))]
        index = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        ranked = any(folder.config["keep"] or _ranked(folder) for folder in self._folders)
        # Before merging, so that of a solution's copies the fittest stays, as in the summary.
        order = np.argsort(-index["fitness"], kind="stable") if ranked else slice(None)
        index = {name: column[order] for name, column in index.items()}
        if len(pieces) > 1:
            known: dict[str, int] = {}
            places = np.concatenate(
                [
                    _mapped(
                        piece["polytope"],
                        {i: known.setdefault(identity(h), len(known)) for i, h in headers.items()},
                    )
                    for piece, headers in zip(pieces, self._headers, strict=True)
                ]
            )
            numbers, new = HashSet().add(_hashes(places[order], index))
            draws = np.bincount(numbers, index["draws"]).astype(np.int64)
            index = {name: column[new] for name, column in index.items()} | {"draws": draws}
        return index

    def _index_of(self, run: int) -> Columns:
        folder = self._folders[run]
        own = [part for part, (owner, _) in enumerate(self._parts) if owner == run]
        keys = ["polytope", "key0", "key1"]
        index = tables.read_columns([self._parts[part][1] for part in own], [*keys, "fitness"])
        n = len(index["part"])
        index["key0"], index["key1"] = (index[key].view(np.int64) for key in keys[1:])
        index["row"] = np.arange(n) - np.searchsorted(index["part"], index["part"])
        index["part"] += own[0] if own else 0
        index["run"], index["draws"] = np.full(n, run, np.int32), np.ones(n, np.int64)
        if self._table == "undecided":
            return index
        if n and (logs := folder.parts("draws")):
            log, seen = tables.read_columns(logs, [*keys, "draws"]), HashSet()
            own_numbers, _ = seen.add(_hashes(index["polytope"], index))
            numbers, _ = seen.add(_hashes(log["polytope"], log))
            extra = np.bincount(numbers, log["draws"], len(seen))
            index["draws"] += extra[own_numbers].astype(np.int64)
        if keep := folder.config["keep"]:
            # Solutions are never taken off the disk, so it also has those since overtaken.
            order = np.lexsort((-index["fitness"], index["polytope"]))
            polytopes = index["polytope"][order]
            best = np.sort(order[np.arange(n) - np.searchsorted(polytopes, polytopes) < keep])
            index = {name: column[best] for name, column in index.items()}
        return index


def _ranked(folder: RunFolder) -> bool:
    return bool(folder.summary["best"])


def _converted(table: Any) -> Iterator[dict[str, Any]]:
    for first in range(0, table.num_rows, _CONVERTED):
        yield from tables.rows(table.slice(first, _CONVERTED))


def identity(header: dict[str, Any]) -> str:
    """The same for two runs exactly when equal keys mean equal solutions."""
    return to_json([sorted(header["description"].get("vertices", [])), header["constants"]])


def _mapped(values: np.ndarray, mapping: dict[int, int]) -> np.ndarray:
    distinct, inverse = np.unique(values, return_inverse=True)
    return np.array([mapping[value] for value in distinct.tolist()], np.int64)[inverse]


def _hashes(places: np.ndarray, columns: Columns) -> np.ndarray:
    keys = (columns[key].view(np.int64) for key in ("key0", "key1"))
    return hash_rows(np.column_stack([places, *keys]))
