"""Stored rows of one polytope, and the solutions that they stand for."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pydantic_core import from_json

from cyquest.core.quantities import Quantity
from cyquest.files import to_json
from cyquest.registry import registry
from cyquest.search.archive import QUANTITY, Columns, column_of

_INTERNAL = ("key0", "key1", "evaluation", "state")

Fields = dict[str, Any]
"""Of several solutions: an array has a row for each, and any other value is shared by all."""


class Solution(dict[str, Any]):
    """An exported solution. Its fields are attributes too, and `to_cytools()` converts it.

    Examples:
        >>> solution = cyquest.run("polytope=delta2", "agent=exhaustive", quiet=True).solutions[0]
        >>> solution.heights == solution["heights"], solution["values"]
        (True, {'regularity': 1.0})
        >>> solution.to_cytools().is_fine()
        True
    """

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        if name.startswith("to_") and name[3:] in registry().providers("converter"):
            return partial(registry().get("converter", name[3:]), self)
        raise AttributeError(f"this solution has no '{name}'; it has {', '.join(self)}")


@dataclass(frozen=True)
class Block:
    """Some rows of one run and one polytope.

    Attributes:
        header: The polytope's `description` and `constants`.
        columns: As they are stored, and `draws`. What is not numbers is an array of objects.
        quantities: The quantity behind each recorded name.
        bulk: Whether the quantities' `finished` may stand in for their `finish`.
    """

    polytope: int
    header: Mapping[str, Any]
    columns: Columns
    quantities: Mapping[str, Quantity]
    bulk: bool = True

    def __len__(self) -> int:
        return len(self.columns["draws"])

    def stored(self) -> Iterator[dict[str, Any]]:
        """The rows as they are on disk, with the polytope's constants."""
        return _rows(self._stored, len(self))

    def unfinished(self, rows: Any = slice(None)) -> Iterator[Solution]:
        """The solutions before `finish`."""
        fields = selected(self._fields(), rows)
        return map(Solution, _rows(fields, len(fields["draws"])))

    def finish(self, solution: Solution) -> Solution:
        """Let the recorded quantities complete one of the `unfinished`."""
        for name in list(solution):
            defined = name in self.quantities and solution.get(name) is not None
            if defined and (finish := self.quantities[name].finish):
                finish(solution)
        return solution

    def in_bulk(self) -> tuple[np.ndarray, Fields]:
        """Which rows need no `finish` of their own, and their fields."""
        fields, done = self._fields(), np.ones(len(self), bool)
        for name in list(fields):
            if (quantity := self.quantities.get(name)) and quantity.finish and done.any():
                done &= quantity.finished(fields) if quantity.finished and self.bulk else False
        return done, fields if done.all() else selected(fields, done)

    def solutions(self) -> Iterator[Solution]:
        done, fields = self.in_bulk()
        ready = map(Solution, _rows(fields, int(done.sum())))
        others = map(self.finish, self.unfinished(~done))
        return (next(ready if flag else others) for flag in done.tolist())

    @property
    def _stored(self) -> Fields:
        return {"polytope": self.polytope, **self.header["constants"], **self.columns}

    def _fields(self) -> Fields:
        fields, values = {}, {}
        for name, value in self._stored.items():
            if name.startswith("values."):
                values[name.removeprefix("values.")] = _with_nulls(value)
            elif name not in _INTERNAL and not name.startswith("scores."):
                own = name.removeprefix(QUANTITY)
                fields[own if own in _INTERNAL else name] = value
        return fields | {"values": values}


def field_of(quantity: str) -> str:
    """The name under which a recorded quantity is exported."""
    return quantity if quantity in _INTERNAL else column_of(quantity)


def hodge_numbers(header: Mapping[str, Any]) -> dict[str, int]:
    """The entries such as "h11" in a polytope's description."""
    return {k: v for k, v in header["description"].items() if re.fullmatch(r"h\d\d", k)}


def selected(fields: Fields, rows: Any) -> Fields:
    def part(name: str, value: Any) -> Any:
        if name == "values":
            return {term: column[rows] for term, column in value.items()}
        return value[rows] if isinstance(value, np.ndarray) else value

    return {name: part(name, value) for name, value in fields.items()}


def _with_nulls(numbers: np.ndarray) -> np.ndarray:
    undefined = np.isnan(numbers)
    return np.where(undefined, np.array(None), numbers) if undefined.any() else numbers


def _rows(fields: Fields, n: int) -> Iterator[dict[str, Any]]:
    """Plain lists and numbers, a row at a time: all at once would swamp the garbage collector."""
    if not (n and fields):
        return ({} for _ in range(n))
    columns = [
        _rows(value, n) if name == "values" and isinstance(value, dict) else _cells(value, n)
        for name, value in fields.items()
    ]
    return (dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True))


def _cells(value: Any, n: int) -> Iterator[Any]:
    if isinstance(value, np.ndarray):
        return iter(value.tolist()) if value.ndim == 1 else (row.tolist() for row in value)
    if isinstance(value, list | dict):
        # Through text, since each solution must have lists of its own.
        return map(from_json, itertools.repeat(to_json(value), n))
    return itertools.repeat(value, n)
