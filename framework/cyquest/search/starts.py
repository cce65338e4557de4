"""The stream of start states."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cyquest.core.product import ProductSpace, random_moves
from cyquest.core.threads import ahead
from cyquest.search.given import MISSING, GivenRows

_DECK = 4096
_MOST_SLOTS_AT_ONCE = 1 << 15
_WALKERS = 64


class Starts:
    """Start states, in an order that does not depend on how many an agent takes at a time.

    Args:
        given: The user's own starts. They come in their order, again and again, and a space of
            which they say nothing gets a fresh draw each time.
        spreading: After their first turn, the given starts walk away at random. A search without
            an objective needs that, since an episode that begins at a solution is already over.

    Attributes:
        given: Whether the user has chosen the starts.
    """

    def __init__(
        self,
        space: ProductSpace,
        rng: np.random.Generator,
        given: GivenRows | None = None,
        spreading: bool = False,
        threads: int = 1,
    ) -> None:
        self._space = space
        self._rows = given
        self._spreading = spreading
        self._threads = threads if all(part.draws_ahead for part in space.spaces.values()) else 1
        self.given = given is not None
        named = any(part.start is not None for part in space.spaces.values())
        self._small = space.free and not named and 1 < space.count <= _DECK
        self.reseed(rng)

    def reseed(self, rng: np.random.Generator) -> None:
        """Begin the stream anew."""
        self._rng = rng
        self._ready = self._walkers = np.empty((0, len(self._space.sizes)), np.int32)
        self._chunk = 4
        self._given_chunks = self._drawn = 0
        self._next: Callable[[], np.ndarray] | None = None

    def take(self, n: int) -> np.ndarray:
        while len(self._ready) < n:
            self._ready = np.concatenate([self._ready, self._more()])
        taken, self._ready = self._ready[:n], self._ready[n:]
        return taken

    def _more(self) -> np.ndarray:
        space = self._space
        if self._rows is not None:
            rows = self._chosen(self._rows)
            if (missing := rows == MISSING).any():
                return np.where(missing, space.starts(len(rows), self._rng), rows)
            return rows
        if self._small:
            return self._dealt()
        before = self._chunk
        states = (self._next or self._draw())()
        # Once the chunks have stopped growing, the search is long enough to need the next one too.
        if self._threads > 1 and self._chunk == before:
            self._next = ahead(self._threads, self._draw())
        return states

    def _draw(self) -> Callable[[], np.ndarray]:
        """A function that draws the next chunk."""
        most = _MOST_SLOTS_AT_ONCE // (len(self._space.sizes) + 1)
        self._chunk = max(4, min(2 * self._chunk, most))
        self._drawn += self._chunk
        return partial(self._space.starts, self._chunk, self._rng, self._drawn - self._chunk)

    def _chosen(self, given: GivenRows) -> np.ndarray:
        if self._given_chunks < given.n_chunks:
            self._given_chunks += 1
            return given.chunk(self._given_chunks - 1)
        if not len(self._walkers):
            rows = np.concatenate([given.chunk(number) for number in range(given.n_chunks)])
            self._walkers = np.tile(rows, (max(1, _WALKERS // len(rows)), 1))
        if self._spreading and (self._walkers != MISSING).all():
            moves = random_moves(self._space.mask(self._walkers), self._rng)
            self._walkers = self._space.move(self._walkers, moves)
        return self._walkers

    def _dealt(self) -> np.ndarray:
        """Shuffled like a deck, so that chance hides no state of a small space for long."""
        sizes, count = self._space.sizes, int(self._space.count)
        decks = np.tile(np.arange(count), (max(1, 256 // count), 1))
        numbers = self._rng.permuted(decks, axis=1).reshape(-1, 1)
        return (numbers // (np.cumprod(sizes) // sizes) % sizes).astype(np.int32)
