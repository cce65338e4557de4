"""What terms and quantities see: a `Batch` of states, or one `State`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from cyquest.errors import PluginError, UserError
from cyquest.scoring.digests import DigestSet, digest
from cyquest.scoring.kernels import changed_spaces
from cyquest.scoring.nodes import Node, Unmet, every, frozen

if TYPE_CHECKING:
    from cyquest.scoring.problem import Problem

T = TypeVar("T")


@dataclass(slots=True)
class _Table:
    """States, and all that is known of them. Views of a batch share it."""

    states: np.ndarray
    lanes: np.ndarray
    columns: dict[Node, tuple[Any, np.ndarray | None]] = field(default_factory=dict)
    """Each node's values, and the rows that have one; None for all, which spares a test."""
    parts: dict[str, np.ndarray] = field(default_factory=dict)
    met: set[str] = field(default_factory=set)
    """Constraints known to hold on every row."""


class Batch:
    """Several states, with a cache of everything derived from them. Nothing in it is writable.

    `batch[name]` is a space's slots or a quantity, with one row for each state.
    """

    __slots__ = ("_reader", "_rows", "_table", "problem")

    def __init__(
        self,
        problem: Problem,
        table: _Table,
        rows: np.ndarray | None = None,
        reader: Node | None = None,
    ) -> None:
        self.problem = problem
        self._table = table
        self._rows = rows
        self._reader = reader

    @classmethod
    def of(cls, problem: Problem, states: np.ndarray, lanes: np.ndarray) -> Batch:
        return cls(problem, _Table(_own(states, np.int32), _own(lanes, np.int64)))

    def __len__(self) -> int:
        return len(self._table.states if self._rows is None else self._rows)

    def __iter__(self) -> Iterator[State]:
        return (State(self, row) for row in self._indices().tolist())

    def __getitem__(self, name: str) -> Any:
        if name in self.problem.spaces:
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

    def quantity(self, name: str) -> Any:
        """`batch[name]`, even where a space has the same name."""
        node = self._node(name)
        if not node.spaces:
            return self.problem.constant(name)
        self.require(node.requires)
        return self._fetch(node)

    def value(self, term: str) -> np.ndarray:
        """A term's raw values; NaN where a constraint that it requires fails."""
        return self._fetch(self.problem.term(term)["value"])

    def score(self, term: str) -> np.ndarray:
        return self._fetch(self.problem.term(term)["score"])

    def holds(self, constraint: str) -> np.ndarray:
        """1 where it holds, 0 where it fails, or `UNDECIDED`."""
        return self._fetch(self.problem.term(constraint)["holds"])

    def workspace(self, factory: Callable[[Problem], T]) -> T:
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
            numbers, _ = DigestSet().add(digest(parts))
            order = np.argsort(numbers, kind="stable")
            for rows in np.split(order, np.cumsum(np.bincount(numbers))[:-1]):
                yield rows, State(self, indices[rows[0]])

    def select(self, rows: np.ndarray) -> Batch:
        """Some rows, by index or by mask. What is computed on them is cached here too."""
        return Batch(self.problem, self._table, self._indices()[rows], self._reader)

    def subset(self, rows: np.ndarray) -> Batch:
        """`select` for increasing indices, which spares all copying when none is left out."""
        return self if len(rows) == len(self) else self.select(rows)

    def moved(self, states: np.ndarray, lanes: np.ndarray | None = None) -> Batch:
        """A new batch, row for row, that keeps whatever reads only the spaces that stayed."""
        batch = Batch.of(self.problem, states, self.lanes if lanes is None else lanes)
        old, new, space = self._table, batch._table, self.problem.space
        if len(batch) != len(self) or batch.states.shape[1:] != old.states.shape[1:]:
            raise UserError(f"states must be {len(self)} rows of {len(space.sizes)} integers")
        changed, somewhere, everywhere = changed_spaces(self.states, new.states, space.ends)
        for node, (values, known) in old.columns.items():
            if (bits := space.bits(node.spaces)) & everywhere:
                continue
            known = None if known is None else _taken(known, self._rows)
            if bits & somewhere:
                same = changed & bits == 0
                known = same if known is None else known & same
            new.columns[node] = (_taken(values, self._rows), known)
        reads = self.problem.composition.reads
        new.met = {name for name in old.met if not space.bits(reads[name]) & somewhere}
        return batch

    def read_by(self, node: Node) -> Batch:
        """The same rows, offering only the spaces that `node` declares."""
        return Batch(self.problem, self._table, self._rows, node)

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

    def _node(self, name: str) -> Node:
        try:
            return self.problem.quantity(name)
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

    def _fetch(self, node: Node) -> Any:
        self._allow(node.spaces, node.label)
        table = self._table
        if (column := table.columns.get(node)) is None:
            self._fill(node, self._rows)
        elif column[1] is not None and not every(known := _taken(column[1], self._rows)):
            self._fill(node, self._indices()[~known])
        return _taken(table.columns[node][0], self._rows)

    def _fill(self, node: Node, rows: np.ndarray | None) -> None:
        table, n = self._table, len(self._table.states)
        values = node.compute(Batch(self.problem, table, rows, node))
        if rows is None:
            table.columns[node] = (frozen(values), None)
            return
        old, before = table.columns.get(node, (None, None))
        known = np.zeros(n, bool) if before is None else before.copy()
        known[rows] = True
        table.columns[node] = (_merged(old, values, rows, n), None if every(known) else known)


class State:
    """One state. `state[name]` is a space's slots or a quantity."""

    __slots__ = ("_batch", "_row")

    def __init__(self, batch: Batch, row: int) -> None:
        self._batch = batch
        self._row = row

    @property
    def problem(self) -> Problem:
        return self._batch.problem

    def workspace(self, factory: Callable[[Problem], T]) -> T:
        return self._batch.workspace(factory)

    def __getitem__(self, name: str) -> Any:
        batch, row = self._batch, self._row
        problem, table = batch.problem, batch._table
        if name in problem.spaces:
            batch._allow_space(name)
            return table.states[row, problem.space.slots[name]]
        node = batch._node(name)
        if not node.spaces:
            return problem.constant(name)
        batch._allow(node.spaces, node.label)
        column = table.columns.get(node)
        if column is None or not (column[1] is None or column[1][row]):
            alone = Batch(problem, table, np.array([row]), batch._reader)
            alone.require(node.requires)
            if node.batched:
                # The other states will most likely want it too, and together they cost far less.
                batch.where_defined(lambda part: part[name])
            alone[name]
        values = table.columns[node][0]
        if isinstance(values, np.ndarray):
            return values[row]
        return values._make(array[row] for array in values)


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
