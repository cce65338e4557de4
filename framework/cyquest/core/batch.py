"""What terms and quantities see: a `Batch` of states, or one `State`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from cyquest.core.deadline import Deadline
from cyquest.core.hashes import HashSet, hash_rows
from cyquest.core.kernels import changed_spaces
from cyquest.core.quantities import Quantity
from cyquest.core.terms import ActiveTerm, Term
from cyquest.errors import PluginError, UserError

T = TypeVar("T")


class Unmet(Exception):
    """Something was read on a state where a constraint that it requires fails."""

    def __init__(self, constraint: str) -> None:
        super().__init__(f"it is defined only where '{constraint}' holds")
        self.constraint = constraint


@dataclass(frozen=True, eq=False)
class Computation:
    """Anything that a batch caches: a quantity, or a term's value, score or verdict."""

    label: str
    owner: object
    """The term, quantity or space whose code it runs."""
    spaces: frozenset[str]
    compute: Callable[[Batch], Any]
    requires: tuple[str, ...] = ()
    batched: bool = True
    recent: dict[bytes, Any] = field(default_factory=dict)
    """The values that it remembers from one batch to the next, by state."""


class Context(Protocol):
    """A `Problem`, as a batch and the plugin code that reads one see it."""

    polytope: Any
    spaces: dict[str, Any]
    space: Any
    terms: dict[str, ActiveTerm]
    deadline: Deadline

    def batch(self, states: np.ndarray, lanes: np.ndarray | None = None) -> Batch: ...

    def quantity(self, reference: str | Quantity, asker: object = None) -> Computation: ...

    def term(self, reference: str | Term) -> dict[str, Computation]: ...

    def constant(self, reference: str | Quantity, asker: object = None) -> Any: ...

    def workspace(self, factory: Callable[[Any], T]) -> T: ...

    def in_threads(self, function: Callable[[np.ndarray], Any], lanes: np.ndarray) -> None: ...


@dataclass(slots=True)
class _Table:
    """States, and all that is known of them. Views of a batch share it."""

    states: np.ndarray
    lanes: np.ndarray
    columns: dict[Computation, tuple[Any, np.ndarray | None]] = field(default_factory=dict)
    """Each computation's values, and the rows that have one; None for all, which spares a test."""
    parts: dict[str, np.ndarray] = field(default_factory=dict)
    met: set[str] = field(default_factory=set)
    """Constraints known to hold on every row."""


class Batch:
    """Several states, with a cache of everything derived from them. Nothing in it is writable.

    `batch[name]` is a space's slots or a quantity, with one row for each state.

    Examples:
        >>> problem = cyquest.make_problem("polytope=delta2")
        >>> batch = problem.batch(problem.space.sample(4, np.random.default_rng(0)))
        >>> batch["regular"].shape, batch.holds("regularity").shape
        ((4,), (4,))
    """

    __slots__ = ("_reader", "_rows", "_table", "problem")

    def __init__(
        self,
        problem: Context,
        table: _Table,
        rows: np.ndarray | None = None,
        reader: Computation | None = None,
    ) -> None:
        self.problem = problem
        self._table = table
        self._rows = rows
        self._reader = reader

    @classmethod
    def of(cls, problem: Context, states: np.ndarray, lanes: np.ndarray) -> Batch:
        return cls(problem, _Table(_own(states, np.int32), _own(lanes, np.int64)))

    def __len__(self) -> int:
        return len(self._table.states if self._rows is None else self._rows)

    def __iter__(self) -> Iterator[State]:
        return (State(self, row) for row in self._indices().tolist())

    def __getitem__(self, name: str | Quantity) -> Any:
        if isinstance(name, str) and name in self.problem.spaces:
            self._allow_space(name)
            table = self._table
            if name not in table.parts:
                table.parts[name] = self.problem.space.part(table.states, name)
            return _taken(table.parts[name], self._rows)
        return self.quantity(name)

    @property
    def states(self) -> np.ndarray:
        """Whole states, one int32 row each."""
        return _taken(self._table.states, self._rows)

    @property
    def lanes(self) -> np.ndarray:
        """The workspace that each state should use, from 0 and below `MAX_LANES`.

        A lane's next state is usually one move from its last, but it can be any state. Rows that
        share a lane follow each other, and are best solved in order.
        """
        return _taken(self._table.lanes, self._rows)

    def quantity(self, name: str | Quantity) -> Any:
        """`batch[name]`, even where a space has the same name."""
        computation = self._computation(name)
        if not computation.spaces:
            return self.problem.constant(name, self._asker)
        self.require(computation.requires)
        return self._fetch(computation)

    def value(self, term: str | Term) -> np.ndarray:
        """A term's raw values; NaN where it is not defined."""
        return self._fetch(self.problem.term(term)["value"])

    def score(self, term: str | Term) -> np.ndarray:
        return self._fetch(self.problem.term(term)["score"])

    def holds(self, constraint: str | Term) -> np.ndarray:
        """1 where it holds, 0 where it fails, or `UNDECIDED`."""
        return self._fetch(self.problem.term(constraint)["holds"])

    def workspace(self, factory: Callable[[Any], T]) -> T:
        """The mutable object `factory(problem)`, made once for the problem; for warm starts."""
        return self.problem.workspace(factory)

    def in_threads(self, function: Callable[[np.ndarray], Any]) -> None:
        """Call `function(rows)` on `threads` threads, each with its own lanes' rows, in order."""
        self.problem.in_threads(function, self.lanes)

    def groups(self, *spaces: str) -> Iterator[tuple[np.ndarray, State]]:
        """The rows that agree on `spaces`, group by group, each with its first state."""
        parts = self[spaces[0]] if len(spaces) == 1 else np.hstack([self[s] for s in spaces])
        indices = self._indices()
        if len(parts) == 1 or (len(parts) and every(parts == parts[0])):
            yield np.arange(len(parts)), State(self, indices[0])
        elif len(parts):
            numbers, _ = HashSet().add(hash_rows(parts))
            order = np.argsort(numbers, kind="stable")
            for rows in np.split(order, np.cumsum(np.bincount(numbers))[:-1]):
                yield rows, State(self, indices[rows[0]])

    def select(self, rows: np.ndarray) -> Batch:
        """Some rows, by index or by mask. What is computed on them is cached here too."""
        return Batch(self.problem, self._table, self._indices()[rows], self._reader)

    def subset(self, rows: np.ndarray) -> Batch:
        """`select` for increasing indices, which spares all copying when none is left out."""
        return self if len(rows) == len(self) else self.select(rows)

    def head(self, n: int | None) -> Batch:
        """The first `n` rows; None stands for all."""
        return self if n is None or n >= len(self) else self.select(np.arange(n))

    def moved(self, states: np.ndarray, lanes: np.ndarray | None = None) -> Batch:
        """A new batch, row for row, that keeps whatever reads only the spaces that stayed."""
        if not (isinstance(states, np.ndarray) and states.dtype == np.int32):
            states = self.problem.space.checked(states)
        batch = Batch.of(self.problem, states, self.lanes if lanes is None else lanes)
        old, new, space = self._table, batch._table, self.problem.space
        if len(batch) != len(self) or batch.states.shape[1:] != old.states.shape[1:]:
            raise UserError(f"states must be {len(self)} rows of {len(space.sizes)} integers")
        changed, somewhere, everywhere = changed_spaces(self.states, new.states, space.ends)
        for computation, (values, known) in old.columns.items():
            if (bits := space.bits(computation.spaces)) & everywhere:
                continue
            known = None if known is None else _taken(known, self._rows)
            if bits & somewhere:
                same = changed & bits == 0
                known = same if known is None else known & same
            new.columns[computation] = (_taken(values, self._rows), known)
        for name in old.met:
            if not space.bits(self.problem.term(name)["holds"].spaces) & somewhere:
                new.met.add(name)
        return batch

    def read_by(self, computation: Computation) -> Batch:
        """The same rows, offering only the spaces that `computation` declares."""
        return Batch(self.problem, self._table, self._rows, computation)

    def require(self, constraints: Iterable[str]) -> None:
        for constraint in constraints:
            if constraint not in self._table.met:
                if not every(self.holds(constraint) == 1):
                    raise Unmet(constraint)
                if self._rows is None:
                    self._table.met.add(constraint)

    def where_defined(self, function: Callable[[Batch], Any]) -> tuple[np.ndarray, Any]:
        """The rows on which all that `function` reads is defined, and its result on them."""
        rows, part = np.arange(len(self)), self
        while len(rows):
            try:
                return rows, function(part)
            except Unmet as unmet:
                met = part.holds(unmet.constraint) == 1
                if met.all():
                    raise
                rows, part = rows[met], part.select(met)
        return rows, None

    def _indices(self) -> np.ndarray:
        return np.arange(len(self)) if self._rows is None else self._rows

    @property
    def _asker(self) -> object:
        return self._reader and self._reader.owner

    def _computation(self, name: str | Quantity) -> Computation:
        try:
            return self.problem.quantity(name, self._asker)
        except UserError as error:
            if self._reader is None:
                raise
            raise PluginError(f"{self._reader.label}: {error}") from None

    def _allow(self, spaces: frozenset[str], label: str) -> None:
        # An undeclared dependency would leave stale values in the cache.
        if self._reader and not spaces <= self._reader.spaces:
            raise PluginError(f"{self._reader.label} uses {label}, which its `reads` leaves out")

    def _allow_space(self, name: str) -> None:
        if self._reader and name not in self._reader.spaces:
            self._allow(frozenset([name]), f"space '{name}'")

    def _fetch(self, computation: Computation) -> Any:
        self._allow(computation.spaces, computation.label)
        table = self._table
        if (column := table.columns.get(computation)) is None:
            self._fill(computation, self._rows)
        elif column[1] is not None and not every(known := _taken(column[1], self._rows)):
            self._fill(computation, self._indices()[~known])
        return _taken(table.columns[computation][0], self._rows)

    def _fill(self, computation: Computation, rows: np.ndarray | None) -> None:
        table, n = self._table, len(self._table.states)
        values = computation.compute(Batch(self.problem, table, rows, computation))
        if rows is None:
            table.columns[computation] = (frozen(values), None)
            return
        old, before = table.columns.get(computation, (None, None))
        known = np.zeros(n, bool) if before is None else before.copy()
        known[rows] = True
        table.columns[computation] = (
            _merged(old, values, rows, n),
            None if every(known) else known,
        )


class State:
    """One state. `state[name]` is a space's slots or a quantity.

    Examples:
        >>> problem = cyquest.make_problem("polytope=delta2")
        >>> batch = problem.batch(problem.space.sample(4, np.random.default_rng(0)))
        >>> state = next(iter(batch))
        >>> state["points"][0].tolist(), state["triangles"].shape[1]
        ([0, 0, 0, 0], 3)
    """

    __slots__ = ("_batch", "_row")

    def __init__(self, batch: Batch, row: int) -> None:
        self._batch = batch
        self._row = row

    @property
    def problem(self) -> Context:
        return self._batch.problem

    def workspace(self, factory: Callable[[Any], T]) -> T:
        return self._batch.workspace(factory)

    def __getitem__(self, name: str | Quantity) -> Any:
        batch, row = self._batch, self._row
        problem, table = batch.problem, batch._table
        if isinstance(name, str) and name in problem.spaces:
            batch._allow_space(name)
            return table.states[row, problem.space.slots[name]]
        computation = batch._computation(name)
        if not computation.spaces:
            return problem.constant(name, batch._asker)
        batch._allow(computation.spaces, computation.label)
        column = table.columns.get(computation)
        if column is None or not (column[1] is None or column[1][row]):
            alone = Batch(problem, table, np.array([row]), batch._reader)
            alone.require(computation.requires)
            if computation.batched:
                # The other states will most likely want it too, and together they cost far less.
                batch.where_defined(lambda part: part[name])
            alone[name]
        values = table.columns[computation][0]
        if isinstance(values, np.ndarray):
            return values[row]
        return values._make(array[row] for array in values)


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
    elif is_dataclass(value):
        frozen([getattr(value, each.name) for each in fields(value)])
    return value


def _own(array: np.ndarray, dtype: type) -> np.ndarray:
    owned: np.ndarray = np.array(array, dtype, order="C")
    owned.setflags(write=False)
    return owned


def _taken(values: Any, rows: np.ndarray | None) -> Any:
    if rows is None:
        return values
    if isinstance(values, np.ndarray):
        taken = values.take(rows, axis=0)
        taken.setflags(write=False)
        return taken
    return values._make(_taken(array, rows) for array in values)


def _merged(old: Any, new: Any, rows: np.ndarray, n: int) -> Any:
    """A fresh column: earlier batches and readers may still hold the old one."""
    if not isinstance(new, np.ndarray):
        olds = old or [None] * len(new)
        return new._make(_merged(*pair, rows, n) for pair in zip(olds, new, strict=True))
    if old is None:
        merged = np.zeros((n, *new.shape[1:]), new.dtype)
    else:
        merged = old.astype(np.result_type(old, new))
    merged[rows] = new
    return frozen(merged)
