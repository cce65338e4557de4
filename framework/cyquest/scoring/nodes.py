"""Nodes: quantities, term values and verdicts as one kind of thing that a batch can cache.

This is the one place that calls the code of terms and quantities, and checks what it returns.
"""

from __future__ import annotations

import dataclasses
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from cyquest.contract.parameters import bound
from cyquest.contract.quantities import Function, Quantity
from cyquest.contract.terms import UNDECIDED, ActiveTerm
from cyquest.errors import PluginError, UserError, blame

if TYPE_CHECKING:
    from cyquest.scoring.batch import Batch, State

_REMEMBERED, _REMEMBERED_BYTES = 256, 2**28


class Unmet(Exception):
    """Something was read on a state where a constraint that it requires fails."""

    def __init__(self, constraint: str) -> None:
        super().__init__(f"it is defined only where '{constraint}' holds")
        self.constraint = constraint


@dataclasses.dataclass(frozen=True, eq=False)
class Node:
    label: str
    spaces: frozenset[str]
    compute: Callable[[Batch], Any]
    requires: tuple[str, ...] = ()
    batched: bool = True


def call(label: str, function: Function, *args: Any) -> Any:
    """Run plugin code; whatever it raises comes out as an error that names it."""
    try:
        return function(*args)
    except (Unmet, UserError, MemoryError):
        raise
    except Exception as error:
        raise blame(label, error) from error


def every(flags: np.ndarray) -> bool:
    """`flags.all()`, at a quarter of the cost on the small arrays of a single step."""
    return bool(np.count_nonzero(flags) == flags.size)


def frozen(value: Any) -> Any:
    """`value` with its arrays made read-only, so that no reader can spoil the cache."""
    if isinstance(value, np.ndarray):
        value.setflags(write=False)
    elif isinstance(value, tuple | list):
        for item in value:
            frozen(item)
    elif isinstance(value, dict):
        frozen(list(value.values()))
    elif dataclasses.is_dataclass(value):
        frozen([getattr(value, field.name) for field in dataclasses.fields(value)])
    return value


def quantity_node(name: str, quantity: Quantity, spaces: frozenset[str]) -> Node:
    label = f"quantity '{name}'"
    recent: OrderedDict[bytes, Any] = OrderedDict()

    def all_at_once(batch: Batch) -> Any:
        value = call(label, quantity.function, batch)
        for array in value if hasattr(value, "_fields") else [value]:
            if not isinstance(array, np.ndarray) or array.shape[:1] != (len(batch),):
                raise PluginError(f"{label} must return arrays with one row for each state")
        return value

    def one_by_one(batch: Batch) -> np.ndarray:
        values = np.empty(len(batch), object)
        for rows, state in batch.groups(*spaces):
            key = b"".join(state[space].tobytes() for space in spaces)
            if key not in recent:
                recent[key] = frozen(call(label, quantity.function, state))
            recent.move_to_end(key)
            values[rows] = boxed(recent[key])
            size = getattr(recent[key], "nbytes", 0)
            if len(recent) > _REMEMBERED or (len(recent) - 1) * size > _REMEMBERED_BYTES:
                recent.popitem(last=False)
        return values

    compute = all_at_once if quantity.batched else one_by_one
    return Node(label, spaces, compute, quantity.requires, quantity.batched)


def boxed(value: Any) -> np.ndarray:
    """An object array that holds `value` whole, even if it is a sequence."""
    box = np.empty(1, object)
    box[0] = value
    return box


def term_nodes(
    name: str, active: ActiveTerm, spaces: frozenset[str], requires: tuple[str, ...]
) -> dict[str, Node]:
    """The nodes for a term's `value`, `score` and `holds`."""
    term, label = active.term, f"term '{name}'"

    def where_defined(function: Function, batched: bool, missing: float) -> Function:
        def checked(batch: Batch) -> np.ndarray:
            batch.require(requires)
            if batched:
                return _numbers(label, call(label, function, batch), len(batch))
            return _each(label, function, batch, missing)

        def compute(batch: Batch) -> np.ndarray:
            try:
                return checked(batch)
            except Unmet as unmet:
                (met,) = (batch.holds(unmet.constraint) == 1).nonzero()
                if len(met) == len(batch):
                    raise
            numbers = np.full(len(batch), missing)
            if len(met):
                numbers[met] = compute(batch.select(met))
            return numbers

        return compute

    value = where_defined(bound(term.function, active.params), term.batched, np.nan)
    nodes = {"value": Node(label, spaces, value)}
    nodes["score"] = nodes["value"]
    if term.score:
        transform = bound(term.score, active.params)

        def score(batch: Batch) -> np.ndarray:
            scores = batch.value(name).copy()
            (rows,) = (scores == scores).nonzero()
            if len(rows):
                result = call(label, transform, scores[rows], batch.subset(rows))
                scores[rows] = _numbers(label, result, len(rows))
            return scores

        nodes["score"] = Node(label, spaces, score)

    if term.holds:
        test = where_defined(bound(term.holds, active.params), term.batched, 0.0)

        def holds(batch: Batch) -> np.ndarray:
            numbers = test(batch)
            verdicts = np.sign(numbers).astype(np.int8)
            if not every(verdicts == numbers):
                raise PluginError(f"{label}: `holds` must give true, false or {UNDECIDED=}")
            return verdicts
    else:

        def holds(batch: Batch) -> np.ndarray:
            return (batch.score(name) >= 1).view(np.int8)

    nodes["holds"] = Node(label, spaces, holds)
    return nodes


def _each(label: str, function: Callable[[State], Any], batch: Batch, missing: float) -> np.ndarray:
    """A plain function on each state; `missing` where something that it reads is not defined."""
    rows, results = [], []
    for row, state in enumerate(batch):
        try:
            result = call(label, function, state)
        except Unmet:
            continue
        if not isinstance(result, float | int | np.generic) and np.ndim(result):
            raise PluginError(f"{label} returned shape {np.shape(result)}, not one number")
        rows.append(row)
        results.append(result)
    numbers = np.full(len(batch), missing)
    numbers[rows] = _numbers(label, results, len(rows))
    return numbers


def _numbers(label: str, result: Any, n: int) -> np.ndarray:
    try:
        numbers = np.array(result, np.float64)
    except (TypeError, ValueError):
        raise PluginError(f"{label} returned something that is not a number") from None
    if numbers.shape != (n,):
        raise PluginError(f"{label} returned shape {numbers.shape} for a batch of {n} states")
    if not every(np.isfinite(numbers)):
        raise PluginError(f"{label} returned NaN, None or infinity")
    return numbers
