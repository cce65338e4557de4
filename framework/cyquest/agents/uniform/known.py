"""Where solutions are few, most are met again and again, and only the rest must be estimated."""

import math

import numpy as np

from cyquest.core.hashes import HashSet
from cyquest.core.spaces.sampling import Estimate, Saved

_MOST_SLOTS = 1 << 19


class Known(Saved):
    """The distinct solutions that splitting has met, until they are too many to keep.

    Any one family gives an unbiased count: the solutions that the other families met, plus its own
    weight on the rest. The mean of these over the families is the number met, plus the weights of
    the solutions that only one family met. That is Good and Turing's estimate, with weights.

    Attributes:
        meetings: How many families met each solution.
        log_weights: Each solution's weight in the first descent that met it.
    """

    def __init__(self, slots: int) -> None:
        self.full = False
        self.hashes = np.zeros((0, 2), np.uint64)
        self.states = np.zeros((0, slots), np.int32)
        self.meetings = np.zeros(0, np.int64)
        self.log_weights = np.zeros(0)

    def add(
        self, states: np.ndarray, hashes: np.ndarray, families: np.ndarray, log_weights: np.ndarray
    ) -> np.ndarray:
        """Take in the solutions of one descent, and say which of them were not known before it."""
        known, seen = len(self.hashes), HashSet()
        seen.add(self.hashes)
        numbers, first = seen.add(hashes)
        self.full |= len(seen) * max(states.shape[1], 16) > _MOST_SLOTS
        if not self.full:
            new, added = numbers >= known, len(seen) - known
            sums = np.full(added, -np.inf)
            np.logaddexp.at(sums, numbers[new] - known, log_weights[new])
            pairs = np.unique(families * len(seen) + numbers)
            meetings = np.bincount(pairs % max(len(seen), 1), minlength=len(seen))
            self.meetings = np.pad(self.meetings, (0, added)) + meetings
            self.hashes = np.concatenate([self.hashes, hashes[first]])
            self.states = np.concatenate([self.states, states[first]])
            self.log_weights = np.concatenate([self.log_weights, sums])
        return numbers >= known

    def count(self, unit: Estimate) -> Estimate | None:
        """The number of solutions, given how many a weight of 1 stands for."""
        once = self.meetings == 1
        logs = self.log_weights[once] + unit.log
        if self.full or not len(self.hashes) or logs.max(initial=0) > 50:
            return None
        weights = np.exp(logs)
        unmet = weights.sum()
        variance = unmet + weights @ weights + (unmet * unit.error) ** 2
        # The weights of hard solutions are mostly too low and seldom far too high. So allow that
        # half as many are unmet as were met once, and never claim that none is.
        variance += (once.sum() / 2) ** 2 + len(once) / self.meetings.sum()
        count = len(once) + unmet
        return Estimate(math.log(count), math.sqrt(variance) / count)
