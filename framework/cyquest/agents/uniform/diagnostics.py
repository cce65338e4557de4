"""What a set of Markov chains tells about itself: whether it has mixed, and how much it covers."""

import math

import numpy as np

from cyquest.core.hashes import grown
from cyquest.core.spaces.sampling import Estimate, Saved

MIN_DRAWS = 24
"""From each chain, before any verdict."""
MAX_R_HAT = 1.05
MAX_CORRELATION = 3.0

_MOST_KEYS = 1 << 20
_MIN_MEETINGS = 10


class Mixing(Saved):
    """Running sums over draws that come one from each chain at a time.

    It watches every slot, and the bytes of a hash, which tell sets of states apart even where
    all slots average the same. Each figure is that of the worst of them. Each chain is cut in two,
    so that a drift which all of them share counts as disagreement.
    """

    def __init__(self, chains: int, slots: int) -> None:
        self.length = 0
        # Each chain's sums: now, and when the length was each of the last two powers of 2.
        self.sums = np.zeros((3, chains, slots + 8))
        self.squares = np.zeros(slots + 8)
        self.changes = np.zeros(chains, np.int64)
        self.last = np.zeros(chains, np.uint64)

    def add(self, states: np.ndarray, hashes: np.ndarray) -> None:
        keys = hashes[:, 0].copy()
        watched = np.hstack([states, keys.view(np.uint8).reshape(-1, 8)], dtype=float)
        self.sums[0] += watched
        self.squares += np.einsum("ij,ij->j", watched, watched)
        if self.length:
            self.changes += keys != self.last
        self.last = keys
        self.length += 1
        if self.length.bit_count() == 1:
            self.sums[1:] = self.sums[:2].copy()

    @property
    def correlation(self) -> float:
        """How many draws are worth one independent draw, from how far the chains' means scatter."""
        length, chains = self.length, len(self.changes)
        if length < 4:
            return float(max(length, 1))
        power = 1 << (length.bit_length() - 1)
        back = 1 if 2 * length >= 3 * power else 2
        cut, early = power // back, self.sums[back]
        mean = self.sums[0].sum(0) / (chains * length)
        variance = self.squares / (chains * length) - mean**2
        halves = [(early, cut), (self.sums[0] - early, length - cut)]
        between = np.vstack([(sums - n * mean) ** 2 / n for sums, n in halves]).sum(0)
        between /= 2 * chains - 1
        varied = variance > 1e-13 * mean**2
        if not varied.any():
            return float(length)
        return float(np.clip((between[varied] / variance[varied]).max(), 1, length))

    @property
    def r_hat(self) -> float | None:
        """Gelman and Rubin's ratio of the whole spread to that within half chains, if finite."""
        half, correlation = self.length / 2, self.correlation
        return math.sqrt((half - 1) / (half - correlation)) if correlation < half else None

    @property
    def doubt(self) -> str | None:
        """Why the chains cannot be called mixed."""
        if self.length < MIN_DRAWS:
            return "there are too few draws to tell whether the chains have mixed"
        if frozen := np.count_nonzero(self.changes <= np.median(self.changes) / 10):
            return f"{frozen} of {len(self.changes)} chains hardly move"
        if self.correlation > MAX_CORRELATION or (self.r_hat or math.inf) > MAX_R_HAT:
            return "the chains disagree: they are too slow, or cannot reach each other"
        return None


class Census(Saved):
    """Counts by coincidence: two uniform draws from N things are equal with probability 1/N.

    Each thing is made of independent parts, which are counted apart since they repeat far sooner.
    """

    def __init__(self, chains: int, parts: int) -> None:
        self.length = 0
        self.keys = np.zeros((0, chains, parts), np.uint64)

    @property
    def full(self) -> bool:
        return self.keys[: self.length].size >= _MOST_KEYS

    def add(self, keys: np.ndarray) -> None:
        """One draw from each chain, as (chains, parts) hashes."""
        self.keys = grown(self.keys, self.length + 1)
        self.keys[self.length] = keys
        self.length += 1

    def count(self, correlation: float) -> Estimate | None:
        """The number of things, if the chains have met often enough."""
        keys = self.keys[: self.length]
        chains = np.arange(keys.shape[1], dtype=np.uint64)
        pairs = self.length**2 * len(chains) * (len(chains) - 1) / 2
        count = Estimate(0.0)
        for part in keys.transpose(2, 0, 1):
            # A chain that meets itself may just have stayed put.
            meetings = _equal_pairs(part) - _equal_pairs(part + chains)
            if meetings < _MIN_MEETINGS:
                return None
            count *= Estimate(math.log(pairs / meetings), correlation / math.sqrt(meetings))
        return count


def _equal_pairs(keys: np.ndarray) -> int:
    _, counts = np.unique(keys, return_counts=True)
    return int(counts @ (counts - 1)) // 2
