"""Scores the user's own states with a search's terms, with no search."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from cyquest.arguments import Overrides, Terms, settings_for
from cyquest.core.batch import Batch
from cyquest.core.composition import Composition
from cyquest.core.problem import Problem
from cyquest.core.quantities import Quantity
from cyquest.core.terms import UNDECIDED
from cyquest.errors import UserError
from cyquest.garbage import collecting, importing
from cyquest.results.starts import given_states
from cyquest.search.given import MISSING, GivenStates
from cyquest.search.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

_BATCH = 256
Row = dict[str, Any]


def evaluate(
    triangulations: Any, *overrides: Overrides, terms: Terms = (), **values: Sequence[Any]
) -> pd.DataFrame:
    """A table of the terms and recorded quantities of your own triangulations.

    Args:
        triangulations: CYTools triangulations or threefolds, of one polytope or of many. Solutions,
            `Results`, a run's folder and an exported file work too, for any search.
        overrides: As for `run`. They choose the terms, and `record=[...]` adds quantities.
        terms: Your own terms, as for `run`.
        values: For a quantity such as `kahler_parameters`, your own value for each triangulation.

    Returns:
        A row for each triangulation, in the order given. The columns are `polytope` (an index), its
        Hodge numbers, `solution` (whether every constraint holds; missing if that is undecided),
        `fitness`, each term's raw value, and each recorded quantity. A term is NaN and a quantity
        None where it is not defined.

    Examples:
        >>> import cyquest
        >>> from cytools import Polytope
        >>> quintic = Polytope([[1,0,0,0], [0,1,0,0], [0,0,1,0], [0,0,0,1], [-1,-1,-1,-1]])
        >>> table = cyquest.evaluate([quintic.triangulate()], "search=volume")
        >>> print(f"{10 ** table.volume[0]:.4f}")  # 5/6
        0.8333
    """
    with importing():
        import pandas as pd

        states = given_states(triangulations, "triangulations")
        settings = settings_for(overrides, terms, starts=states)
        supplied = _Supplied(settings, values, len(states.sources))
        composition = supplied.composition()
    rows: dict[int, Row] = {}
    with threadpool_limits(1), collecting():
        for index, load in settings.polytopes():
            if not len(positions := states.positions(polytope := load())):
                continue
            try:
                if positions[0] in rows:
                    raise UserError("it fits several polytopes; choose one")
                problem = Problem(composition, polytope, settings.threads)
            except UserError as error:
                raise type(error)(f"{states.place(positions[0])}: {error}") from None
            about = polytope.describe() if polytope is not None else {}
            label = {"polytope": index} | {h: about[h] for h in ("h11", "h21") if h in about}
            for done, batch in _batches(problem, states, positions, supplied):
                for position, row in zip(done, _rows(problem, batch), strict=True):
                    rows[position] = label | row
    if left := set(range(len(states.sources))) - set(rows):
        raise UserError(f"{states.place(min(left))}: it is not on the polytope that is chosen")
    # Where no state is a solution, whatever reads a given value may be undefined throughout.
    if any(row["solution"] for row in rows.values()):
        supplied.check_read()
    return pd.DataFrame([rows[at] for at in sorted(rows)]).astype({"solution": "boolean"})


class _Supplied:
    """The plugins, and a provider named `given` for each quantity whose values the user gives."""

    def __init__(self, settings: Settings, values: Mapping[str, Any], count: int) -> None:
        self._settings, self._plugins = settings, settings.plugins
        self.providers = self._plugins.providers
        self._unread = set(values)
        self._given = {
            f"given {name}": self._provider(name, v, count) for name, v in values.items()
        }
        self.positions: dict[bytes, int] = {}
        """For each state of the current batch, its position among those given."""

    def __bool__(self) -> bool:
        return bool(self._given)

    def composition(self) -> Composition:
        config = self._settings.config
        quantities = dict(config["quantities"])
        for provider in self._given:
            name = provider.removeprefix("given ")
            quantities[name] = {**quantities.get(name, {}), "provider": provider}
        return Composition(self, config["spaces"], config["terms"], quantities, config["record"])

    def check_read(self) -> None:
        """Refuse values that changed nothing, lest the table pass for one that used them."""
        for name in self._unread:
            recorded = self._settings.composition.records
            close = difflib.get_close_matches(name, set(recorded) - {name}, 2, 0.5)
            hint = f"; did you mean {' or '.join(close)}?" if close else ""
            raise UserError(f"{name}= is given, but no term or recorded quantity reads it{hint}")

    def get(self, kind: str, name: str, asker: object = None) -> Any:
        return self._given.get(name) or self._plugins.get(kind, name, asker)

    def name_of(self, registered: Any) -> str:
        return "given" if registered in self._given.values() else self._plugins.name_of(registered)

    def _provider(self, name: str, values: Any, count: int) -> Quantity:
        try:
            arrays = [np.asarray(value) for value in values]
        except (TypeError, ValueError):
            arrays = []
        if len(arrays) != count or not all(array.dtype.kind in "biuf" for array in arrays):
            self._plugins.get("quantity", name)
            raise UserError(f"{name}= needs numbers for each of the {count:,} states, in a list")

        def given(batch: Batch) -> np.ndarray:
            self._unread.discard(name)
            rows = [arrays[self.positions[state.tobytes()]] for state in batch.states]
            if len({row.shape for row in rows}) > 1:
                raise UserError(f"{name}= has values of different lengths on one polytope")
            return np.stack(rows)

        return Quantity(given, batched=True)


def _batches(
    problem: Problem, states: GivenStates, positions: Sequence[int], supplied: _Supplied
) -> Iterator[tuple[list[int], Batch]]:
    """Batches of the states, each with the positions of its rows."""
    for first in range(0, len(positions), _BATCH):
        some = np.array(positions[first : first + _BATCH])
        slots = states.rows(problem, some.tolist())
        for name, own in problem.space.slots.items():
            if len(lacking := some[(slots[:, own] == MISSING).any(axis=1)]):
                raise UserError(f"{states.place(lacking[0])}: it has no {name}, which is needed")
        # Caches go by state, so the same state with another given value needs a later turn.
        turns = _earlier_copies(slots) if supplied else np.zeros(len(slots), int)
        for turn in range(turns.max() + 1):
            chosen, done = slots[turns == turn], some[turns == turn].tolist()
            if supplied:
                supplied.positions = dict(zip(map(bytes, chosen), done, strict=True))
                problem.forget()
            # A lane for each thread, so that each solve starts warm from the one before.
            lanes = np.arange(len(chosen)) * problem.threads // len(chosen)
            yield done, problem.batch(chosen, lanes)


def _earlier_copies(slots: np.ndarray) -> np.ndarray:
    seen, copies = Counter[bytes](), []
    for state in map(bytes, slots):
        copies.append(seen[state])
        seen[state] += 1
    return np.array(copies)


def _rows(problem: Problem, batch: Batch) -> Iterator[Row]:
    composition = problem.composition
    fitness, _, verdicts = problem.evaluate(batch)
    solved = [None if verdict == UNDECIDED else bool(verdict) for verdict in verdicts]
    scored = {"solution": solved, "fitness": fitness.tolist()}
    scored |= {name: batch.value(name).tolist() for name in composition.named}
    recorded = {name: _column(problem, batch, q) for name, q in composition.records.items()}
    taken = {*scored, "polytope", "h11", "h21"}
    for row in range(len(batch)):
        record = _finished({name: column[row] for name, column in recorded.items()}, composition)
        yield {name: column[row] for name, column in scored.items()} | {
            f"quantities.{name}" if name in taken else name: value for name, value in record.items()
        }


def _column(problem: Problem, batch: Batch, quantity: Quantity) -> list[Any]:
    """A quantity for each state; None where it is not defined."""
    if not problem.quantity(quantity).spaces:
        return [problem.constant(quantity)] * len(batch)
    column: list[Any] = [None] * len(batch)
    defined, values = batch.where_defined(lambda part: part.quantity(quantity))
    if hasattr(values, "_fields"):
        values = [values._make(arrays) for arrays in zip(*values, strict=True)]
    for place, row in enumerate(defined):
        column[row] = values[place]
    return column


def _finished(record: Row, composition: Composition) -> Row:
    """The record as `export` would complete it, which works on plain lists."""
    finishes = [q.finish for n, q in composition.records.items() if record[n] is not None]
    if not any(finishes):
        return record
    plain = {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in record.items()}
    before = dict(plain)
    for finish in filter(None, finishes):
        finish(plain)
    return {name: record[name] if v is before.get(name) else v for name, v in plain.items()}
