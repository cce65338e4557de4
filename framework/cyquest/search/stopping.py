"""The one place that decides when a polytope's search ends."""

import math
from collections.abc import Callable

import numpy as np

from cyquest.core.batch import Batch
from cyquest.core.hashes import HashSet, hash_rows
from cyquest.core.product import ProductSpace
from cyquest.search.budget import Progress
from cyquest.search.settings import Settings

# A search has nothing left to find after this many remembered states in a row or, if no limit could
# stop it, after this many known solutions; in both cases plus `_STALE_EACH` for each one known.
_STALE_STATES, _STALE_DRAWS, _STALE_EACH = 2000, 20_000, 20
# Waiting for more solutions takes far longer than meeting every state of a space this small.
_TINY = 256


class Stopping:
    """A search tells it what happens, and the run asks it for a `reason` to stop.

    Attributes:
        covered: Every state that could be a solution has been judged.
    """

    def __init__(
        self,
        settings: Settings,
        space: ProductSpace,
        progress: Progress,
        interrupted: Callable[[], object],
    ) -> None:
        self.budget = budget = settings.budget
        self.covered = False
        self._space = space
        self._progress = progress
        self._interrupted = interrupted
        # A sampler may judge very many states for one draw, so only its repeats try its patience.
        bounded = settings.agent.samples and (budget.seconds or budget.evaluations)
        self._episode_length = math.inf if bounded else settings.episode_length
        self._optimising = bool(settings.composition.optimised)
        limited = budget.seconds or budget.evaluations or budget.patience
        self._endless = settings.agent.budgeted and not limited
        # A sampler goes on drawing, and so can never cover its space.
        self._can_cover = not settings.agent.samples
        tiny = (budget.patience or budget.solutions) and space.fair and space.count <= _TINY
        self._met = HashSet() if tiny else None
        self._remembered = self._stale_states = self._stale_draws = 0

    def reason(self) -> str | None:
        """Why the search must end now, if it must."""
        if self.covered:
            return "exhausted"
        if limit := self.budget.reached(self._progress):
            return limit
        if self._is_stale():
            return "exhausted"
        return "interrupted" if self._interrupted() else None

    def out_of_time(self) -> bool:
        """The reasons that cannot wait for the end of a batch."""
        return bool(self._interrupted()) or self.budget.out_of_time(self._progress)

    def note_cache(self, fresh: np.ndarray, remembered: int) -> None:
        """Which states of a batch the cache did not have, and how many it has now."""
        self._remembered = remembered
        self._stale_states = 0 if fresh.any() else self._stale_states + len(fresh)

    def note_states(self, batch: Batch, recorded: bool) -> None:
        """States were judged; `recorded` if all solutions among them went to the archive."""
        self._progress.idle += len(batch) / self._episode_length
        self._can_cover &= recorded
        if self._can_cover:
            if self._met is not None:
                self._met.add(hash_rows(batch.states))
            met = len(self._met or ()) or self._remembered
            self.covered = met > 0 and self._space.fair and met == self._space.count

    def note_solutions(self, new: np.ndarray, improved: bool) -> None:
        """Which solutions of a batch were new, and whether the best or the front improved."""
        any_new = bool(new.any())
        repeats = int(new[::-1].argmax()) if any_new else len(new)
        self._stale_draws = repeats + (0 if any_new else self._stale_draws)
        if improved if self._optimising else any_new:
            self._progress.idle = 0.0
        if not self._optimising:
            # Reaching a known solution ends an episode.
            self._progress.idle += repeats

    def _is_stale(self) -> bool:
        if self._stale_states > _STALE_STATES + _STALE_EACH * self._remembered:
            return True
        enough = _STALE_DRAWS + _STALE_EACH * self._progress.found
        return self._endless and self._stale_draws > enough
