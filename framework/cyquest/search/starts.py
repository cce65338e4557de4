"""The stream of start states."""

import numpy as np

from cyquest.core.product import ProductSpace

_DECK = 4096
_MOST_SLOTS_AT_ONCE = 1 << 15


class Starts:
    """Start states, in an order that does not depend on how many an agent takes at a time."""

    def __init__(self, space: ProductSpace, rng: np.random.Generator) -> None:
        self._space = space
        named = any(part.start is not None for part in space.spaces.values())
        self._dealt = space.free and not named and 1 < space.count <= _DECK
        self.reseed(rng)

    def reseed(self, rng: np.random.Generator) -> None:
        """Begin the stream anew."""
        self._rng = rng
        self._ready = np.empty((0, len(self._space.sizes)), np.int32)
        self._chunk = 4

    def take(self, n: int) -> np.ndarray:
        while len(self._ready) < n:
            self._ready = np.concatenate([self._ready, self._more()])
        taken, self._ready = self._ready[:n], self._ready[n:]
        return taken

    def _more(self) -> np.ndarray:
        space = self._space
        if self._dealt:
            # Shuffled like a deck, so that chance hides no state of a small space for long.
            count = int(space.count)
            decks = np.tile(np.arange(count), (max(1, 256 // count), 1))
            numbers = self._rng.permuted(decks, axis=1).reshape(-1, 1)
            places = np.cumprod(space.sizes) // space.sizes
            return (numbers // places % space.sizes).astype(np.int32)
        self._chunk = max(4, min(2 * self._chunk, _MOST_SLOTS_AT_ONCE // (len(space.sizes) + 1)))
        return space.starts(self._chunk, self._rng)
