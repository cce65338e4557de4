"""What both methods share: the source of states, the sample's weights, and what is said of it."""

import math
from decimal import Decimal
from typing import Any

import numpy as np

from cyquest.agents.uniform.known import Known
from cyquest.agents.uniform.sources import Source
from cyquest.core.batch import Batch
from cyquest.core.spaces.sampling import Estimate, Saved
from cyquest.search.search import Search

NO_DRAW = "no solution was drawn"
MOST_ERROR = 0.2
"""Splitting is trusted once its weights give the share of solutions to this relative error."""


class Tally(Saved):
    """Sums over uniform draws, each of which leads to a weight of solutions, mostly zero.

    The weights are uncorrelated, and their mean is the number of solutions for each state. What
    one draw leads to is its *family*.
    """

    def __init__(self) -> None:
        self.states = self.hits = 0
        self.log_sum = self.log_squares = 0.0

    def add(self, states: int, log_weights: np.ndarray) -> None:
        """Count some draws, given the logarithms of the weights that are not zero."""
        if len(log_weights):
            before = (self.log_sum, self.log_squares) if self.hits else (-math.inf, -math.inf)
            self.log_sum = float(np.logaddexp.reduce(log_weights, initial=before[0]))
            self.log_squares = float(np.logaddexp.reduce(2 * log_weights, initial=before[1]))
        self.states += states
        self.hits += len(log_weights)

    @property
    def families(self) -> float:
        """Kish's effective number of the weights."""
        return math.exp(2 * self.log_sum - self.log_squares) if self.hits else 0.0

    def mean(self, correlation: float) -> Estimate:
        # With one more miss than was seen, a sample that had none does not claim to be exact.
        variance = max(1 / self.families - 1 / (self.states + 1), 0.0) * correlation
        return Estimate(self.log_sum - math.log(self.states), math.sqrt(variance))


class Sample(Saved):
    """A search's draws and its count.

    Attributes:
        direct, pilot, split: The tallies of rejection, of building the ladder, and of splitting.
        missed: The uniform states from which a descent built no ladder to a solution.
        repeats: The ordered pairs of draws that are of one family.
        unfair: The draws that were not made uniformly.
    """

    def __init__(self, search: Search, walks: int = 64) -> None:
        self._search = search
        self._status: str | None = None
        self._unknown_orbits: str | None = None
        spaces = search.problem.spaces.values()
        self._required = list(dict.fromkeys(name for space in spaces for name in space.requires))
        self.source = Source(search, walks)
        self.direct, self.pilot, self.split = Tally(), Tally(), Tally()
        self.known = Known(len(search.space.sizes))
        self.method = "rejection"
        self.repeats = self.missed = 0
        self.unfair = 0 if search.progress.notes.get("uniform") else search.progress.draws
        self.splitting_notes: dict[str, Any] = {}

    def tune(self) -> None:
        for status in self.source.tune():
            self.show(status)
        self._status = None

    def show(self, status: str | None) -> None:
        """Say what is going on while nothing is drawn, and hand control to the run."""
        self._status = status
        self.report()
        self._search.tick()

    @property
    def constrained(self) -> bool:
        """Whether a solution needs more than what its spaces require."""
        return bool(set(self._search.problem.composition.constraints) - set(self._required))

    def admissible(self, batch: Batch) -> np.ndarray:
        """Which states meet what their spaces require."""
        return self._search.problem.judge(batch, self._required) == 1

    def copies(self, batch: Batch) -> np.ndarray:
        """How many states count as the same solution as each of these."""
        if not len(batch):
            return np.ones(0)
        problem = self._search.problem
        counts = np.array(problem.space.multiplicity(batch.states), float)
        if not self._search.settings.up_to_symmetry:
            return counts
        inside = np.ones((len(problem.polytope.symmetries), len(batch)), bool)
        for name, space in problem.spaces.items():
            seen = problem.seen_by(name, batch)
            try:
                inside &= [
                    space.has_image(seen, batch[name], g) for g in problem.polytope.symmetries
                ]
            except NotImplementedError:
                self._unknown_orbits = f"space '{name}' does not say whether it holds whole orbits"
        # Each member of an orbit is the image under equally many symmetries.
        return counts * problem.orbit_sizes(batch) * inside.mean(axis=0)

    def record(self, batch: Batch, families: np.ndarray) -> None:
        """Record draws, given the families that they come from."""
        sizes = np.bincount(families)
        self.repeats += int(sizes @ (sizes - 1))
        self._search.record(batch)

    def refine(self) -> None:
        """Keep the error of the number of states below that of the share that are solutions."""
        if self._tally.hits:
            self.source.refine((self.share * self.source.kept).error / 2)

    @property
    def size(self) -> Estimate | None:
        """The number of the states that the source draws from, if it is known."""
        size = self.source.size
        return size and size * self.source.kept

    @property
    def solutions(self) -> Estimate | None:
        """The number of solutions, if any were met and the number of states is known."""
        if (size := self.size) is None or not self._tally.hits:
            return None
        count = size * self._tally.mean(self.source.correlation)
        if not self.split.states:
            return count
        known = self.known.count(size * Estimate(-math.log(self.split.states)))
        # A count below the number that were met is the worse one, whatever its error.
        if known and (known.error < count.error or count.log < math.log(len(self.known.states))):
            return known
        return count

    @property
    def share(self) -> Estimate:
        """The solutions for each of the source's states, once any were met."""
        share, size, count = self._tally.mean(self.source.correlation), self.size, self.solutions
        if size and count and count.error < share.error:
            return Estimate(count.log - size.log, count.error)
        return share

    def report(self) -> None:
        draws, doubt = self._search.progress.draws, self._doubt
        effective = draws**2 / max(draws + self.repeats, 1) / self.source.correlation
        notes = {
            "method": self.method,
            "uniform": not doubt,
            **({"why_not_uniform": doubt} if doubt else {}),
            **self._count(),
            "draws": draws,
            "effective_sample_size": round(effective),
            "acceptance": self.direct.hits / max(self.direct.states, 1),
            **self.source.notes,
            **self.splitting_notes,
            **({"status": self._status} if self._status else {}),
        }
        caveat = f"A sample is not known to be uniform: {doubt}." if doubt and draws else None
        self._search.report(notes, caveat)

    @property
    def _tally(self) -> Tally:
        return next((tally for tally in (self.split, self.pilot) if tally.hits), self.direct)

    @property
    def _doubt(self) -> str | None:
        draws = self._search.progress.draws
        if not draws:
            return NO_DRAW
        if self.unfair > draws / 100:
            return "over 1% of the draws were made before the sampler was tuned"
        if self.method == "chains" and (not self.split.hits or self.share.error > MOST_ERROR):
            return "too few chains have reached a solution independently"
        return self._unknown_orbits or self.source.doubt

    def _count(self) -> dict[str, Any]:
        if (size := self.size) is None:
            return {}
        if (count := self.solutions) is None:
            # What one solution among the states tried would have stood for.
            tried = max(self.direct.states + self.missed, 1)
            one = size.log - math.log(tried)
            return {"estimated_solutions": 0.0, "standard_error": _number(one)}
        return {
            "estimated_solutions": _number(count.log),
            "standard_error": _number(count.log + math.log(max(count.error, 1e-16))),
            "log10_solutions": count.log / math.log(10),
            "log10_error": count.error / math.log(10),
        }


def _number(log: float) -> float | int | str:
    """exp(log) for JSON: a float, an integer past 1e308, and text past Python's 4,300 digits."""
    if log < 709:
        return math.exp(log)
    text = f"{Decimal(log).exp():.9e}"
    return int(Decimal(text)) if log < 9000 else text
