"""One polytope's solutions: which are new, which are kept, and how often each was drawn."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cyquest.errors import PluginError
from cyquest.files import Json, to_json
from cyquest.scoring.batch import Batch
from cyquest.scoring.digests import DigestSet, grown
from cyquest.scoring.problem import Problem
from cyquest.search.budget import Progress

Columns = dict[str, np.ndarray]
Sink = Callable[[str, Columns], None]


class Findings:
    """Passes new solutions to `sink`, and holds only their digests."""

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
        self._seen = DigestSet()
        self._undecided = DigestSet()
        self._unlogged = np.zeros(0, np.int64)
        self._top = np.empty(0)

    def restore(self, solutions: Columns, draws: Columns, undecided: Columns) -> None:
        """Take up what an earlier process wrote, which may be ahead of its last counters."""
        self._seen.add(_digests(solutions))
        self._seen.add(_digests(draws))
        self._undecided.add(_digests(undecided))
        progress, fitness = self._progress, solutions["fitness"]
        progress.found, progress.undecided = len(self._seen), len(self._undecided)
        progress.solutions = min(len(fitness), self._keep or len(fitness))
        progress.evaluations = int(solutions["evaluation"].max(initial=progress.evaluations))
        if self._keep:
            self._top = np.sort(fitness)[-self._keep :]
        self._note_best(solutions)

    def add(
        self, batch: Batch, evaluations: np.ndarray, limit: int | None
    ) -> tuple[np.ndarray, bool]:
        """Count a draw of each solution, stopping short of more than `limit` distinct ones.

        Returns which of those counted are new, and whether the best fitness rose.
        """
        digests = self._problem.digests(batch, self._up_to_symmetry)
        numbers, new = self._seen.add(digests, limit)
        (rows,) = new.nonzero()
        improved = False
        if len(rows):
            fitness, _ = self._problem.fitness(batch.subset(rows))
            kept = self._among_best(fitness)
            rows, fitness = rows[kept], fitness[kept]
        if len(rows):
            columns = self._columns(batch.subset(rows), digests[rows], evaluations[rows], fitness)
            self._sink("solutions", columns)
            improved = self._note_best(columns)
        # A stored row stands for its own first draw; the log holds all the others.
        self._unlogged = grown(self._unlogged, len(self._seen))
        np.add.at(self._unlogged, numbers, 1)
        self._unlogged[numbers[rows]] -= 1
        self._progress.found = len(self._seen)
        self._progress.solutions = len(self._top) if self._keep else len(self._seen)
        return new, improved

    def add_undecided(self, batch: Batch, evaluations: np.ndarray) -> None:
        digests = self._problem.digests(batch, self._up_to_symmetry)
        _, new = self._undecided.add(digests)
        if new.any():
            chosen = batch.select(new)
            fitness, _ = self._problem.fitness(chosen)
            self._sink("undecided", self._columns(chosen, digests[new], evaluations[new], fitness))
            self._progress.undecided = len(self._undecided)

    def log_draws(self) -> None:
        numbers = np.flatnonzero(self._unlogged)
        if len(numbers):
            keys = _keys(self._seen.digests[numbers])
            self._sink("draws", {**keys, "draws": self._unlogged[numbers]})
            self._unlogged[numbers] = 0

    def _among_best(self, fitness: np.ndarray) -> np.ndarray:
        if not self._keep:
            return np.arange(len(fitness))
        if len(self._top) == self._keep and fitness.max() <= self._top.min():
            return np.empty(0, np.int64)
        # On a tie the earlier solution stays, as it does when the run is loaded.
        pool = np.concatenate([self._top, fitness])
        best = np.sort(np.argsort(-pool, kind="stable")[: self._keep])
        fresh = best[best >= len(self._top)] - len(self._top)
        self._top = pool[best]
        return fresh

    def _note_best(self, columns: Columns) -> bool:
        fitness, progress = columns["fitness"], self._progress
        if not len(fitness):
            return False
        row = int(fitness.argmax())
        if progress.best_fitness is not None and fitness[row] <= progress.best_fitness:
            return False
        progress.best_fitness = float(fitness[row])
        objectives = self._problem.composition.objectives
        progress.best = {name: float(columns[f"values.{name}"][row]) for name in objectives}
        return True

    def _columns(
        self, batch: Batch, digests: np.ndarray, evaluations: np.ndarray, fitness: np.ndarray
    ) -> Columns:
        problem = self._problem
        columns = {**_keys(digests), "evaluation": evaluations, "fitness": fitness}
        columns |= {f"values.{name}": batch.value(name) for name in problem.terms}
        columns["state"] = batch.states
        for name in problem.composition.records:
            if problem.quantity(name).spaces:
                columns[name] = _column(name, batch)
        return columns


def recorded(name: str, value: Any) -> Json:
    """A quantity as text. That is done at once, since a failure on writing would lose the rest."""
    try:
        return Json(to_json(value))
    except TypeError as error:
        raise PluginError(f"quantity '{name}' cannot be recorded: {error}") from None


def _column(name: str, batch: Batch) -> np.ndarray:
    """A quantity's values; null where it is not defined, as on a state that is undecided."""
    rows, values = batch.where_defined(lambda part: part.quantity(name))
    if len(rows) and not isinstance(values, np.ndarray):
        raise PluginError(f"quantity '{name}' cannot be recorded: it is several arrays, not one")
    if len(rows) == len(batch) and values.dtype.kind in "biuf":
        return values
    column = np.full(len(batch), None, object)
    for place, row in enumerate(rows):
        column[row] = recorded(name, values[place])
    return column


def _keys(digests: np.ndarray) -> Columns:
    return {"key0": digests[:, 0], "key1": digests[:, 1]}


def _digests(columns: Columns) -> np.ndarray:
    return np.column_stack([columns["key0"], columns["key1"]]).astype(np.uint64)
