"""The one place that decides which of a polytope's solutions are new, and which are kept."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cyquest.core.batch import Batch
from cyquest.core.deadline import Pace
from cyquest.core.hashes import HashSet, grown
from cyquest.core.problem import Problem
from cyquest.core.quantities import Quantity
from cyquest.errors import PluginError
from cyquest.files import Json, to_json
from cyquest.search.budget import Progress
from cyquest.search.pareto import Front

Columns = dict[str, np.ndarray]
Sink = Callable[[str, Columns], None]

OWN_COLUMNS = ("polytope", "key0", "key1", "evaluation", "fitness", "state", "draws", "values")
QUANTITY = "quantities."
"""The prefix of a recorded quantity whose name is taken."""


class Archive:
    """Passes new solutions to `sink`, and holds only their hashes.

    With `keep`, it passes on those that are among the fittest so far, or on the Pareto front.
    """

    def __init__(
        self,
        problem: Problem,
        progress: Progress,
        sink: Sink,
        keep: int | None,
        up_to_symmetry: bool,
    ) -> None:
        self._problem = problem
        self._progress = progress
        self._sink = sink
        self._keep = keep
        self._up_to_symmetry = up_to_symmetry
        self._seen = HashSet()
        self._undecided = HashSet()
        self._unlogged = np.zeros(0, np.int64)
        self._top = np.empty(0)
        composition = problem.composition
        self._signs = {name: np.sign(problem.terms[name].weight) for name in composition.optimised}
        self._front = Front(len(self._signs)) if len(self._signs) > 1 else None
        self._pace = Pace()

    @property
    def ranking_columns(self) -> list[str]:
        """The columns of the stored solutions that `restore` needs, besides the keys."""
        values = [f"values.{name}" for name in self._problem.composition.objectives]
        scores = [f"scores.{name}" for name in self._signs if self._front is not None]
        return ["fitness", "evaluation", *values, *scores]

    def restore(self, solutions: Columns, draws: Columns, undecided: Columns) -> None:
        """Take up what was written earlier, which may be ahead of the last counters."""
        self._seen.add(_hashes(solutions))
        self._seen.add(_hashes(draws))
        self._undecided.add(_hashes(undecided))
        progress, fitness = self._progress, solutions["fitness"]
        progress.found, progress.undecided = len(self._seen), len(self._undecided)
        progress.draws = len(fitness) + int(draws["draws"].sum())
        progress.solutions = min(len(fitness), self._keep or len(fitness))
        progress.evaluations = int(solutions["evaluation"].max(initial=progress.evaluations))
        self._rank(solutions)

    def add(
        self, batch: Batch, evaluations: np.ndarray, limit: int | None
    ) -> tuple[np.ndarray, bool]:
        """Count a draw of each solution, stopping short of more than `limit` distinct ones.

        Returns which of those counted are new, and whether the best fitness or the front improved.
        The count also stops at a solution whose records cannot be computed in time.
        """
        hashes = self._problem.hashes(batch, self._up_to_symmetry)
        numbers, new = self._seen.add(hashes, limit)
        (rows,) = new.nonzero()
        improved = False
        if len(rows):
            rows = rows[self._worth_keeping(batch.subset(rows))]
        if len(rows):
            stored = self._store("solutions", batch.subset(rows), hashes[rows], evaluations[rows])
            best = self._progress.best_fitness
            improved = any([self._rank(columns) for columns in stored])  # noqa: C419
            if self._signs and self._progress.best_fitness != best:
                fittest = np.concatenate([columns["fitness"] for columns in stored]).argmax()
                self._progress.caveats["best"] = self._problem.caveats(
                    batch.select(rows[[fittest]])
                )
            if (done := _length(stored)) < len(rows):
                self._seen.truncate(numbers[rows[done]])
                numbers, new, rows = numbers[: rows[done]], new[: rows[done]], rows[:done]
        # A stored row stands for its own first draw; the log holds all the others.
        self._unlogged = grown(self._unlogged, len(self._seen))
        np.add.at(self._unlogged, numbers, 1)
        self._unlogged[numbers[rows]] -= 1
        progress = self._progress
        progress.draws += len(new)
        progress.found = len(self._seen)
        progress.solutions = len(self._top) if self._keep else len(self._seen)
        return new, improved

    def add_undecided(self, batch: Batch, evaluations: np.ndarray) -> int:
        """Keep the states that are new. Returns how many were dealt with in time."""
        hashes = self._problem.hashes(batch, self._up_to_symmetry)
        numbers, new = self._undecided.add(hashes)
        handled = len(batch)
        if len(rows := np.flatnonzero(new)):
            stored = self._store("undecided", batch.subset(rows), hashes[rows], evaluations[rows])
            if (done := _length(stored)) < len(rows):
                self._undecided.truncate(numbers[handled := int(rows[done])])
            self._progress.undecided = len(self._undecided)
            if done and not self._progress.caveats.get("undecided"):
                self._progress.caveats["undecided"] = self._problem.caveats(batch.select(rows[:1]))
        return handled

    def holds(self, batch: Batch) -> np.ndarray:
        """Which states are solutions that have been counted."""
        return self._seen.find(self._problem.hashes(batch, self._up_to_symmetry)) >= 0

    def log_draws(self) -> None:
        numbers = np.flatnonzero(self._unlogged)
        if len(numbers):
            keys = _keys(self._seen.hashes[numbers])
            self._sink("draws", {**keys, "draws": self._unlogged[numbers]})
            self._unlogged[numbers] = 0

    def _worth_keeping(self, batch: Batch) -> np.ndarray:
        if not self._keep:
            return np.ones(len(batch), bool)
        fitness, kept = self._problem.fitness(batch)[0], np.zeros(len(batch), bool)
        if len(self._top) < self._keep or fitness.max() > self._top[0]:
            # On a tie the earlier solution stays, as it does when the run is loaded.
            best = np.argsort(-np.concatenate([self._top, fitness]), kind="stable")[: self._keep]
            kept[best[best >= len(self._top)] - len(self._top)] = True
        if self._front is not None:
            kept |= self._front.admits(self._gains(batch.score))
        return kept

    def _gains(self, scores: Callable[[str], np.ndarray]) -> np.ndarray:
        return np.column_stack([sign * scores(name) for name, sign in self._signs.items()])

    def _rank(self, columns: Columns) -> bool:
        """Take note of stored solutions, and say whether the best or the front improved."""
        fitness, progress, improved = columns["fitness"], self._progress, False
        if not len(fitness):
            return False
        if self._keep:
            self._top = np.sort(np.concatenate([self._top, fitness]))[-self._keep :]
        if self._front is not None:
            improved = self._front.add(self._gains(lambda name: columns[f"scores.{name}"]))
            progress.front = len(self._front)
        row = int(fitness.argmax())
        if progress.best_fitness is not None and fitness[row] <= progress.best_fitness:
            return improved
        objectives = self._problem.composition.objectives
        values = {name: float(columns[f"values.{name}"][row]) for name in objectives}
        progress.best_fitness = float(fitness[row])
        progress.best = {name: None if np.isnan(value) else value for name, value in values.items()}
        return True

    def _store(
        self, table: str, batch: Batch, hashes: np.ndarray, evaluations: np.ndarray
    ) -> list[Columns]:
        """Pass states on with their records, for as many of them as time allows."""
        stored, first = [], 0
        for piece in self._problem.in_pieces(self._columns, batch, self._pace):
            rows = slice(first, first := first + len(piece["fitness"]))
            stored.append({**_keys(hashes[rows]), "evaluation": evaluations[rows], **piece})
            self._sink(table, stored[-1])
        return stored

    def _columns(self, batch: Batch) -> Columns:
        problem = self._problem
        columns = {"fitness": problem.fitness(batch)[0]}
        columns |= {f"values.{name}": batch.value(name) for name in problem.composition.named}
        # Even at weight 0, since another job of a sweep may weight it, and fronts are merged.
        columns |= {f"scores.{name}": batch.score(name) for name in problem.composition.objectives}
        columns["state"] = batch.states
        for name, quantity in problem.composition.records.items():
            if problem.quantity(quantity).spaces:
                columns[column_of(name)] = _column(name, quantity, batch)
        return columns


def column_of(quantity: str) -> str:
    """The column in which a recorded quantity is stored."""
    taken = quantity in OWN_COLUMNS or quantity.startswith(("values.", "scores.", QUANTITY))
    return QUANTITY + quantity if taken else quantity


def _length(pieces: list[Columns]) -> int:
    return sum(len(piece["fitness"]) for piece in pieces)


def recorded(name: str, value: Any) -> Json:
    """A quantity as text. That is done at once, since a failure on writing would lose the rest."""
    try:
        return Json(to_json(value))
    except TypeError as error:
        raise PluginError(f"quantity '{name}' cannot be recorded: {error}") from None


def _column(name: str, quantity: Quantity, batch: Batch) -> np.ndarray:
    """A quantity's values; null where it is not defined, as on a state that is undecided."""
    rows, values = batch.where_defined(lambda part: part.quantity(quantity))
    if len(rows) and not isinstance(values, np.ndarray):
        raise PluginError(f"quantity '{name}' cannot be recorded: it is several arrays, not one")
    if len(rows) == len(batch) and values.dtype.kind in "biuf":
        return values
    column = np.full(len(batch), None, object)
    for place, row in enumerate(rows):
        column[row] = recorded(name, values[place])
    return column


def _keys(hashes: np.ndarray) -> Columns:
    return {"key0": hashes[:, 0], "key1": hashes[:, 1]}


def _hashes(columns: Columns) -> np.ndarray:
    return np.column_stack([columns["key0"], columns["key1"]]).astype(np.uint64)
