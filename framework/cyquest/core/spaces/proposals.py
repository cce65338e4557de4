"""A space's random changes, for local search and for Markov chains."""

from collections.abc import Sequence

import numpy as np

from cyquest.core.spaces.base import BaseSpace


class Proposals(BaseSpace):
    reversible: bool = True
    """As many moves lead from a to b as from b to a, as a fair Markov chain needs."""
    pins: tuple[str, ...] = ()
    """Spaces that no move changes, since this one loses its meaning then. Restarts vary them."""

    def better_starts(self, states: np.ndarray, drawn: int, rng: np.random.Generator) -> np.ndarray:
        """Whole states for searches to begin from, given uniform ones; `drawn` came before."""
        return states

    def neighbours(self, states: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The states that the moves in `mask` (states, moves) lead to, in row-major order."""
        rows, moves = mask.nonzero()
        return self.move(states[rows], moves)

    def wander(self, states: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
        """A symmetric proposal: the states after about `steps` random changes each.

        Going from a to b must be exactly as likely as going from b to a.
        """
        if self.free:
            redrawn = rng.random(states.shape) < steps / (steps + len(self.sizes))
            return np.where(redrawn, self.sample(len(states), rng), states)
        if not self.reversible:
            raise NotImplementedError
        states, rows = states.copy(), np.arange(len(states))
        for moves in rng.integers(self.n_moves, size=(steps, len(states))):
            allowed = self.mask(states)[rows, moves]
            states[allowed] = self.move(states[allowed], moves[allowed])
        return states

    @property
    def blocks(self) -> Sequence[np.ndarray]:
        """Groups of slots that may each be taken from a different state, as crossover does."""
        slots = np.arange(len(self.sizes))
        return list(slots[:, None]) if self.free else [slots]
