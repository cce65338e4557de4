"""Quantities and terms as computations that a batch can cache.

This is the one place that calls their code, and checks what it returns.
"""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np

from cyquest.core.batch import Batch, Computation, State, Unmet, every, frozen
from cyquest.core.hashes import HashSet, grown, hash_rows
from cyquest.core.parameters import bound
from cyquest.core.quantities import Function, Quantity
from cyquest.core.terms import UNDECIDED, UNDEFINED, ActiveTerm
from cyquest.errors import PluginError, UserError, blame

_REMEMBERED, _REMEMBERED_BYTES = 256, 2**28


def call(label: str, function: Function, *args: Any) -> Any:
    """Run plugin code; whatever it raises comes out as an error that names it."""
    try:
        return function(*args)
    except (Unmet, UserError, MemoryError):
        raise
    except Exception as error:
        raise blame(label, error) from error


class KeyedValues:
    """The values of a function with a cache key of its own."""

    def __init__(self) -> None:
        self._hashes = HashSet()
        self._values: np.ndarray | None = None

    def get(self, keys: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A value for each key. `compute(rows)` gives those of the keys that are new."""
        if self._values is not None and self._values.nbytes + 32 * len(self._hashes) > (
            _REMEMBERED_BYTES
        ):
            self._hashes, self._values = HashSet(), None
        known = len(self._hashes)
        numbers, new = self._hashes.add(hash_rows(keys))
        if len(rows := np.flatnonzero(new)) or self._values is None:
            try:
                values = compute(rows)
            except BaseException:
                self._hashes.truncate(known)
                raise
            old = values[:0] if self._values is None else self._values
            self._values = grown(
                old.astype(np.result_type(old, values), copy=False), known + len(rows)
            )
            self._values[known : known + len(rows)] = values
        return self._values[numbers]


def quantity_computation(
    name: str,
    quantity: Quantity,
    params: dict[str, Any],
    spaces: frozenset[str],
    requires: tuple[str, ...],
    keyed: KeyedValues,
) -> Computation:
    label, function = f"quantity '{name}'", bound(quantity.function, params)
    recent: OrderedDict[bytes, Any] = OrderedDict()

    def all_at_once(batch: Batch) -> Any:
        value = call(label, function, batch)
        for array in value if hasattr(value, "_fields") else [value]:
            if not isinstance(array, np.ndarray) or array.shape[:1] != (len(batch),):
                raise PluginError(f"{label} must return arrays with one row for each state")
        return value

    def one_by_one(batch: Batch) -> np.ndarray:
        values = np.empty(len(batch), object)
        for rows, state in batch.groups(*spaces):
            key = b"".join(state[space].tobytes() for space in spaces)
            if key not in recent:
                recent[key] = frozen(call(label, function, state))
            recent.move_to_end(key)
            values[rows] = boxed(recent[key])
            size = getattr(recent[key], "nbytes", 0)
            if len(recent) > _REMEMBERED or (len(recent) - 1) * size > _REMEMBERED_BYTES:
                recent.popitem(last=False)
        return values

    def by_key(batch: Batch) -> np.ndarray:
        keys = np.asarray(call(label, key_of, batch))
        if keys.ndim not in (2, 3) or len(keys) != len(batch) or keys.dtype.kind not in "biu":
            raise PluginError(f"{label}: `key` must give integers, with one row for each state")
        items = keys.shape[1] if keys.ndim == 3 else 1
        flat = keys.reshape(len(keys) * items, keys.shape[-1])

        def compute(rows: np.ndarray) -> np.ndarray:
            values = call(label, function, batch.select(rows // items), flat[rows])
            if not isinstance(values, np.ndarray) or values.shape[:1] != (len(rows),):
                raise PluginError(f"{label} must return an array with one row for each key")
            return values

        values = keyed.get(flat, compute)
        return values.reshape(*keys.shape[:-1], *values.shape[1:])

    if quantity.key:
        key_of = bound(quantity.key, params)
        return Computation(label, quantity, spaces, by_key, requires)
    compute = all_at_once if quantity.batched else one_by_one
    return Computation(label, quantity, spaces, compute, requires, quantity.batched, recent)


def boxed(value: Any) -> np.ndarray:
    """An object array that holds `value` whole, even if it is a sequence."""
    box = np.empty(1, object)
    box[0] = value
    return box


def term_computations(
    name: str, active: ActiveTerm, spaces: frozenset[str], requires: tuple[str, ...]
) -> dict[str, Computation]:
    """The computations for a term's `value`, `score` and `holds`."""
    term, label = active.term, f"term '{name}'"
    doubted: set[str] = set()  # requirements that have been undecided on some state

    def note_unmet(batch: Batch, constraint: str) -> None:
        if term.is_constraint and np.count_nonzero(batch.holds(constraint) == UNDECIDED):
            doubted.add(constraint)

    def where_defined(function: Function, batched: bool, missing: float) -> Function:
        def checked(batch: Batch) -> np.ndarray:
            batch.require(requires)
            if batched:
                return _numbers(label, call(label, function, batch), len(batch), missing)
            return _each(label, function, batch, missing, note_unmet)

        def compute(batch: Batch) -> np.ndarray:
            try:
                return checked(batch)
            except Unmet as unmet:
                (met,) = (batch.holds(unmet.constraint) == 1).nonzero()
                if len(met) == len(batch):
                    raise
                note_unmet(batch, unmet.constraint)
            numbers = np.full(len(batch), missing)
            if len(met):
                numbers[met] = compute(batch.select(met))
            return numbers

        return compute

    value = where_defined(bound(term.function, active.params), term.batched, np.nan)
    computations = {"value": Computation(label, term, spaces, value)}
    computations["score"] = computations["value"]
    if term.score or active.target is not None or active.window != (-np.inf, np.inf):
        transform = term.score and active.target is None and bound(term.score, active.params)

        def score(batch: Batch) -> np.ndarray:
            scores = active.aimed(batch.value(name))
            if transform and len(rows := (scores == scores).nonzero()[0]):
                result = call(label, transform, scores[rows], batch.subset(rows))
                scores[rows] = _numbers(label, result, len(rows), np.nan)
            return scores

        computations["score"] = Computation(label, term, spaces, score)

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

    def verdict(batch: Batch) -> np.ndarray:
        verdicts = holds(batch)
        # A constraint that could not be tested has not been shown to fail.
        for constraint in doubted:
            verdicts[(verdicts == 0) & (batch.holds(constraint) == UNDECIDED)] = UNDECIDED
        return verdicts

    computations["holds"] = Computation(label, term, spaces, verdict)
    return computations


def _each(
    label: str,
    function: Callable[[State], Any],
    batch: Batch,
    missing: float,
    note_unmet: Callable[[Batch, str], None],
) -> np.ndarray:
    """A plain function on each state; `missing` where something that it reads is not defined."""
    rows, results = [], []
    for row, state in enumerate(batch):
        try:
            result = call(label, function, state)
        except Unmet as unmet:
            note_unmet(batch.select(np.array([row])), unmet.constraint)
            continue
        if result is UNDEFINED:
            continue
        if not isinstance(result, float | int | np.generic) and np.ndim(result):
            raise PluginError(f"{label} returned shape {np.shape(result)}, not one number")
        rows.append(row)
        results.append(result)
    numbers = np.full(len(batch), missing)
    numbers[rows] = _numbers(label, results, len(rows), missing)
    return numbers


def _numbers(label: str, result: Any, n: int, missing: float) -> np.ndarray:
    if result is UNDEFINED:
        return np.full(n, missing)
    if isinstance(result, np.ma.MaskedArray):
        numbers = _numbers(label, result.filled(0), n, missing)
        numbers[np.ma.getmaskarray(result)] = missing
        return numbers
    try:
        numbers = np.array(result, np.float64)
    except (TypeError, ValueError):
        raise PluginError(f"{label} returned something that is not a number") from None
    if numbers.shape != (n,):
        raise PluginError(f"{label} returned shape {numbers.shape} for a batch of {n} states")
    if not every(np.isfinite(numbers)):
        raise PluginError(
            f"{label} returned NaN, None or infinity; where it has no value, it should "
            "return cyquest.UNDEFINED"
        )
    return numbers
