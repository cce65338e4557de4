"""Which polytopes are searched, in which round, and with what budget.

A budget for the whole file is shared by successive halving (Karnin, Koren and Somekh, ICML 2013).
Every round spends the same part of it. The first looks at all polytopes, and each later one goes on
with the best third of the last. The plan follows from the folder alone, so it can be resumed.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from cyquest.errors import UserError
from cyquest.execution.folder import RunFolder
from cyquest.search.budget import Budget, Progress
from cyquest.search.settings import Settings

Round = dict[int, Budget] | None
"""The budget of each polytope that takes part. None stands for all, under the run's own."""

_REDUCTION = 3
_FINALISTS = 2
# A rest of `total_seconds` below this share is not worth another round.
_NEGLIGIBLE = 0.01


class _Standing(NamedTuple):
    """What the plan needs to know of a polytope."""

    promise: tuple[float, ...] = ()
    spent: dict[str, float] = {"evaluations": 0, "seconds": 0.0}  # noqa: RUF012
    finished: bool = False
    failed: bool = False


class Schedule:
    """Iterate over it for the rounds. Each must be on disk before the next is asked for.

    Attributes:
        size: The number of polytopes, if they share a budget; otherwise 0.
    """

    def __init__(self, settings: Settings, folder: RunFolder) -> None:
        self._folder = folder
        self._budget = settings.budget
        self._totals = settings.budget.totals
        self._optimising = bool(settings.composition.optimised)
        self._weights = {name: term.weight for name, term in settings.composition.terms.items()}
        self._indices = [index for index, _ in settings.polytopes()] if self._totals else []
        self.size = len(self._indices)
        if self._totals.get("evaluations", math.inf) < self.size:
            raise UserError(
                f"budget.total_evaluations={self._budget.total_evaluations} is refused: it is "
                f"less than one for each of the {self.size:,} polytopes"
            )

    def __iter__(self) -> Iterator[Round]:
        return filter(None, self._shared()) if self._totals else iter([None])

    def spent(self, evaluations: float, seconds: float) -> str | None:
        """The name of a total that these amounts use up."""
        used = {"evaluations": evaluations, "seconds": seconds * (1 + _NEGLIGIBLE)}
        return next((f"total_{k}" for k, total in self._totals.items() if used[k] >= total), None)

    def _shared(self) -> Iterator[dict[int, Budget]]:
        sizes = [self.size] if self.size else []
        while sizes and sizes[-1] > _FINALISTS + 1:
            sizes.append(math.ceil(sizes[-1] / _REDUCTION))
        levels = dict.fromkeys(self._totals, 0.0)
        for number, size in enumerate(sizes):
            standings = self._standings()
            if number == 0:
                # A polytope that failed in an earlier process gets another try.
                field = [i for i, each in standings.items() if each.failed or not each.finished]
            else:
                # One that finished in this very round keeps its place, should the run be resumed.
                field = [
                    index
                    for index, each in standings.items()
                    if not each.finished or all(each.spent[k] > v for k, v in levels.items())
                ][:size]
                field = [index for index in field if not standings[index].finished]
            for name, total in self._totals.items():
                levels[name] += total / (len(sizes) * size)
            levels = {k: math.ceil(v) if k == "evaluations" else v for k, v in levels.items()}
            yield self._allotted(standings, dict.fromkeys(field, levels))
        # Polytopes that finish early leave some over. It goes to the best, and then to ever more.
        for doublings in range(self.size.bit_length() + 2):
            standings = self._standings()
            field = [i for i, each in standings.items() if not each.finished]
            field, left = field[: _FINALISTS << doublings], self._left(standings)
            aims = {
                index: {k: standings[index].spent[k] + v / len(field) for k, v in left.items()}
                for index in field
            }
            if not (budgets := self._allotted(standings, aims)):
                return
            yield budgets

    def _allotted(
        self, standings: dict[int, _Standing], aims: dict[int, dict[str, float]]
    ) -> dict[int, Budget]:
        """Budgets that take polytopes to their aims, the first first, as far as the totals go."""
        left, budgets = self._left(standings), {}
        if left.get("seconds", math.inf) < _NEGLIGIBLE * self._totals.get("seconds", 0):
            return {}
        for index, aim in aims.items():
            spent = standings[index].spent
            limits: dict = {
                name: min(level, spent[name] + left[name], getattr(self._budget, name) or math.inf)
                for name, level in aim.items()
            }
            if "evaluations" in limits:
                limits["evaluations"] = math.ceil(limits["evaluations"])
            if all(limit > spent[name] for name, limit in limits.items()):
                left = {name: left[name] - limits[name] + spent[name] for name in left}
                budgets[index] = replace(self._budget, **limits)
        return budgets

    def _left(self, standings: dict[int, _Standing]) -> dict[str, float]:
        return {
            name: total - sum(each.spent[name] for each in standings.values())
            for name, total in self._totals.items()
        }

    def _standings(self) -> dict[int, _Standing]:
        """By index, the most promising first. Of equals, the earlier in the file."""
        known = {i: self._standing(Progress(**row)) for i, row in self._folder.latest("progress")}
        standings = [(index, known.get(index, _Standing())) for index in self._indices]
        return dict(sorted(standings, key=lambda pair: pair[1].promise, reverse=True))

    def _standing(self, progress: Progress) -> _Standing:
        fitness = progress.best_fitness if self._optimising else progress.found
        # Where nothing has been found yet, the scores show how near the search has come.
        scores = progress.history[-1]["scores"] if progress.history else {}
        near = sum(self._weights.get(name, 0) * score for name, score in scores.items())
        same = progress.budget and Budget(**progress.budget).totals == self._totals
        ran_out = same and progress.stopped_by in ("exhausted", "agent")
        failed = bool(progress.failure)
        return _Standing(
            (-math.inf if fitness is None else fitness, near),
            {"evaluations": progress.evaluations, "seconds": progress.searching},
            bool(progress.complete or ran_out or failed or self._budget.reached(progress)),
            failed,
        )
