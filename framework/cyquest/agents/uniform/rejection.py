"""Rejection: draw states uniformly, and keep the solutions."""

from contextlib import suppress

import numpy as np

from cyquest.agents.uniform.sample import Sample
from cyquest.core.deadline import OutOfTime
from cyquest.core.spaces.sampling import Saved
from cyquest.search.driver import Stop
from cyquest.search.search import Search

# Rejection is given up if states with this many slots in all hold fewer solutions than this.
_PILOT_SLOTS, _PILOT_HITS = 1 << 18, 5
_MOST_SLOTS_AT_ONCE = 1 << 17
_LANES = _SORTED_SLOTS = 16


class Rejection(Saved):
    """Each solution among the source's states is a draw, less often if it has many copies.

    Attributes:
        admissible: How many of the pilot's states met what their spaces require.
        fewest: The fewest copies that a solution has had.
    """

    def __init__(self, search: Search, sample: Sample) -> None:
        self._search, self._sample = search, sample
        self.admissible = 0
        self.fewest = 0.0

    def run(self, patient: bool) -> None:
        """Returns only if solutions prove too rare, and never if `patient`."""
        search, sample, reported = self._search, self._sample, 0
        pilot = min(max(_PILOT_SLOTS // max(len(search.space.sizes), 1), 256), 20_000)
        pilot = min(pilot, max((search.budget.evaluations or 10 * pilot) // 10, 256))
        patient |= not sample.constrained
        while sample.method == "rejection":
            self.step()
            if sample.direct.states > 1.2 * reported:
                sample.report()
                reported = sample.direct.states
            sample.refine()
            if not patient and self.admissible >= pilot and sample.direct.hits < _PILOT_HITS:
                return

    def step(self) -> None:
        """Judge one batch of states. Batches grow, so that a short run ends soon."""
        search, sample = self._search, self._sample
        largest = min(max(_MOST_SLOTS_AT_ONCE // max(len(search.space.sizes), 1), 64), 4096)
        states = sample.source.draw(min(max(16, sample.direct.states // 3), largest))
        if not len(states := states[: search.affordable()]):
            search.tick()
            return
        # Sorted, each state is closer to the one before it, which helps warm starts.
        order = np.lexsort([np.zeros(len(states)), *states[:, :_SORTED_SLOTS].T])
        batch = search.problem.batch(states[order], np.arange(len(order)) * _LANES // len(order))
        # `record` stops the search in its turn, once this batch's solutions are safe.
        before = search.progress.evaluations
        with suppress(Stop):
            search.judge(batch, record=False)
        if search.progress.evaluations - before < len(batch):
            raise OutOfTime  # the part of a sorted batch that was judged is no fair sample
        rows = np.flatnonzero(search.problem.judge(batch) == 1)
        if sample.direct.hits < _PILOT_HITS:
            self.admissible += int(sample.admissible(batch).sum())
        copies = sample.copies(batch.subset(rows))
        sample.direct.add(len(batch), -np.log(copies))
        # Only earlier batches set the scale, since one that depended on these would bias them.
        times = (max(self.fewest, 1) / copies + search.rng.random(len(rows))).astype(np.int64)
        if len(rows):
            self.fewest = float(copies.min(initial=self.fewest or np.inf))
        # In the order drawn, since a budget may cut the list short.
        rows = rows.repeat(times)
        rows = rows[order[rows].argsort()]
        sample.record(batch.select(rows), rows)
