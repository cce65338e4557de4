"""What a search has spent on one polytope, and what it may spend."""

from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import PositiveFloat, PositiveInt


@dataclass
class Progress:
    """The counters of one polytope's search. They are stored with the run as JSON."""

    solutions: int = 0
    """Distinct solutions kept; with an objective, fewer than `found`."""
    found: int = 0
    front: int = 0
    """The solutions on the Pareto front, with two objectives or more."""
    draws: int = 0
    """Solutions counted, repeats included."""
    undecided: int = 0
    evaluations: int = 0
    steps: int = 0
    idle: float = 0.0
    """Episodes since the last new solution or, with an objective, the last improvement."""
    seconds: dict[str, float] = field(
        default_factory=lambda: {"setup": 0.0, "train": 0.0, "search": 0.0}
    )
    stopped_by: str | None = None
    complete: bool = False
    scope: str | None = None
    """The bound that `complete` holds for, where the settings cut a space short."""
    best_fitness: float | None = None
    best: dict[str, float | None] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)
    traces: list[dict[str, Any]] = field(default_factory=list)
    """The objectives' raw values, step by step, in the first lane's episodes 1, 2, 4, 8, ..."""
    notes: dict[str, Any] = field(default_factory=dict)
    """What the agent wants the summary to say, such as an effective sample size."""
    caveats: dict[str, list[str]] = field(default_factory=dict)
    """What the terms say of the `best` solution, and of the `undecided` states."""
    position: Any = None
    """The agent's bookmark, such as how far a list has got."""
    budget: dict[str, Any] | None = None
    """The limits under which it last stopped."""
    failure: dict[str, Any] | None = None

    @property
    def searching(self) -> float:
        """The seconds that count towards the budget."""
        return self.seconds["train"] + self.seconds["search"]


@dataclass(frozen=True)
class Budget:
    """Limits for each polytope, and totals that all of them share.

    Set-up and compilation do not count as seconds. A run turns the totals into limits for each
    polytope, so an agent need not look at them.
    """

    seconds: PositiveFloat | None = None
    evaluations: PositiveInt | None = None
    solutions: PositiveInt | None = None
    patience: PositiveInt | None = None
    total_seconds: PositiveFloat | None = None
    total_evaluations: PositiveInt | None = None

    @property
    def totals(self) -> dict[str, float]:
        """The totals that are set, each by the name of its limit for one polytope."""
        totals = {"evaluations": self.total_evaluations, "seconds": self.total_seconds}
        return {name: total for name, total in totals.items() if total}

    @property
    def unlimited(self) -> bool:
        return self == Budget()

    def reached(self, progress: Progress) -> str | None:
        """The name of a limit that has been reached."""
        if self.solutions and progress.found >= self.solutions:
            return "solutions"
        if self.evaluations and progress.evaluations >= self.evaluations:
            return "evaluations"
        if self.patience and progress.idle >= self.patience:
            return "patience"
        return "seconds" if self.out_of_time(progress) else None

    def out_of_time(self, progress: Progress) -> bool:
        return self.seconds is not None and progress.searching >= self.seconds

    def adds_nothing(self, progress: Progress) -> bool:
        """Whether a search would stop at once under this budget, for the reason that it did."""
        if progress.stopped_by == "exhausted":
            # Unless it is complete that was a guess, and another budget asks for another try.
            return progress.complete or progress.budget == asdict(self)
        return progress.stopped_by is not None and progress.stopped_by == self.reached(progress)
