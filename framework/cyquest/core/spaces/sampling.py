"""What a fair sample needs to know of a space."""

import numpy as np

from cyquest.core.spaces.base import BaseSpace


class FairSampling(BaseSpace):
    @property
    def fair(self) -> bool:
        """`sample` is exactly uniform over the states, and `count` is exact."""
        return self.free

    def seeds(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Varied states for Markov chains to start from, best such that `requires` holds."""
        return self.sample(n, rng)

    def multiplicity(self, states: np.ndarray) -> np.ndarray:
        """How many states share each state's key, which a fair sample corrects for."""
        return np.ones(len(states))
