"""summary.json: the polytopes' counters, added up."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from cyquest.search.budget import Progress

_COUNTS = ("solutions", "found", "front", "undecided", "evaluations", "steps")
_PHASES = ("setup", "train", "search")


@dataclass
class Tally:
    """The totals over some polytopes, which do not depend on the order of their adding.

    It does not grow with the number of polytopes, but for those that fail.

    Attributes:
        sums: Of the counters and the seconds. Under a key (kind, text), how many polytopes have
            that reason for stopping, caveat or scope.
        failed: Failures by index; None undoes an earlier one.
        best: The highest fitness, minus the index of its polytope, and the objectives' values.
    """

    sums: Counter[Any] = field(default_factory=Counter)
    failed: dict[int, Any] = field(default_factory=dict)
    best: tuple[float, int, dict[str, Any]] | None = None
    notes: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, index: int, progress: Progress) -> "Tally":
        sums: dict[Any, Any] = {name: getattr(progress, name) for name in _COUNTS}
        sums |= progress.seconds | {"polytopes": 1, "complete": int(progress.complete)}
        sums |= {("stop", progress.stopped_by): 1, ("scope", progress.scope): 1}
        sums |= {("caveat", text): 1 for said in progress.caveats.values() for text in said}
        fitness = progress.best_fitness
        best = None if fitness is None else (fitness, -index, progress.best)
        failed = {index: progress.failure} if progress.failure else {}
        return cls(Counter(sums), failed, best, progress.notes)

    @classmethod
    def of_rows(cls, rows: Iterable[tuple[int, dict[str, Any]]]) -> "Tally":
        """Of the polytopes' stored progress."""
        total = cls()
        for index, values in rows:
            total.add(cls.of(index, Progress(**values)))
        return total

    @property
    def searching(self) -> float:
        return self.sums["train"] + self.sums["search"]

    def add(self, other: "Tally", instead_of: "Tally | None" = None) -> None:
        if instead_of:
            self.sums.subtract(instead_of.sums)
            self.failed |= dict.fromkeys(instead_of.failed)
        self.sums.update(other.sums)
        self.failed |= other.failed
        self.notes = other.notes
        if other.best and (not self.best or other.best[:2] > self.best[:2]):
            self.best = other.best

    def summary(self) -> dict[str, Any]:
        sums = self.sums
        fitness, place, values = self.best or (None, None, {})
        return {
            **{name: sums[name] for name in _COUNTS},
            "seconds": {phase: float(sums[phase]) for phase in _PHASES},
            "stopped_by": _main_reason(self._said("stop")),
            "complete": sums["complete"] == sums["polytopes"],
            "scope": "; ".join(self._said("scope")) or None,
            "best": values,
            "best_fitness": fitness,
            "best_polytope": place and -place,
            "polytopes": sums["polytopes"],
            "failed": [failure for _, failure in sorted(self.failed.items()) if failure],
            # An agent's notes are about one polytope; each polytope's stay with its progress.
            "notes": self.notes if sums["polytopes"] == 1 else {},
            "caveats": self._said("caveat"),
        }

    def _said(self, kind: str) -> list[str]:
        """The texts of one kind, the most common first."""
        # A copy, since the thread that writes may ask while the search adds.
        keys = (key for key, count in [*self.sums.items()] if count and isinstance(key, tuple))
        said = [key for key in keys if key[0] == kind and key[1]]
        return [text for _, text in sorted(said, key=lambda key: (-self.sums[key], key))]


def is_final(summary: dict[str, Any]) -> bool:
    """Whether it counts every row. An interrupted run may not have caught up with a killed one."""
    return summary["stopped_by"] not in (None, "interrupted")


def merged(summaries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Several runs' summaries as one. Solutions and polytopes that they share count each time."""

    def distinct(key: str) -> list[Any]:
        return list(dict.fromkeys(each[key] for each in summaries if each[key]))

    fitted = [each for each in summaries if each["best_fitness"] is not None]
    best = max(fitted, key=lambda each: each["best_fitness"], default=summaries[0])
    return {
        **best,
        **{name: sum(each[name] for each in summaries) for name in (*_COUNTS, "polytopes")},
        "seconds": {phase: sum(each["seconds"][phase] for each in summaries) for phase in _PHASES},
        "stopped_by": _main_reason(distinct("stopped_by")),
        "complete": all(each["complete"] for each in summaries),
        "scope": "; ".join(distinct("scope")) or None,
        "failed": [failure for each in summaries for failure in each["failed"]],
        "notes": best["notes"] if len(summaries) == 1 else {},
        "caveats": list(dict.fromkeys(c for each in summaries for c in each["caveats"])),
    }


def _main_reason(reasons: list[str]) -> str | None:
    """A limit that cut one search short says more than the others' running out."""
    return min(reasons, key="exhausted".__eq__, default=None)
