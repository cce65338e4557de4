"""What every space has: slots, moves, a random draw and a canonical key."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from cyquest.core.batch import Batch


class BaseSpace(ABC):
    """A row of small integers, with slot `i` in `range(sizes[i])`.

    A subclass is built as `Space(problem, **params)`, where `problem.polytope` and the spaces in
    `needs` are ready. Keyword parameters become `spaces.NAME.*`. Methods take and return whole
    batches as int32 arrays (states, slots), and never write to their arguments. Only `mask` and
    `move` must be written.
    """

    sizes: np.ndarray
    n_moves: int

    needs: tuple[str, ...] = ()
    """Spaces that the search must have too."""
    follows: tuple[str, ...] = ()
    """Spaces that come before this one, as those in `needs` do, if the search has them."""
    requires: tuple[str, ...] = ()
    """Constraints that no override can remove."""
    records: tuple[Any, ...] = ()
    """Quantities to store with each solution. A quantity may have the space's own name: then
    it is what gets recorded, and `batch[name]` still gives the slots."""
    uses_polytope: bool = True
    feature_names: tuple[str, ...] = ()
    scope: str = ""
    """The bound that a complete search holds for, where the settings cut the space short."""
    draws_ahead: bool = False
    """`sample` shares no scratch with the other methods, so a spare thread may draw the starts."""
    free: bool = True
    """Every row within `sizes` is a state, and `sample` is uniform over them."""

    @abstractmethod
    def mask(self, states: np.ndarray) -> np.ndarray:
        """Booleans (states, moves): the moves that are allowed, and change the state."""

    @abstractmethod
    def move(self, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """The new states after one allowed move each."""

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Independent random states."""
        return rng.integers(self.sizes, size=(n, len(self.sizes)), dtype=np.int32)

    @property
    def start(self) -> np.ndarray | None:
        """The state that every episode starts from, if the search names one."""
        return None

    @property
    def count(self) -> float:
        """The number of states; an estimate unless the space is `fair`. May be infinite."""
        return math.prod(map(float, self.sizes))

    def key(self, batch: Batch, states: np.ndarray, symmetry: Any = None) -> np.ndarray:
        """Integer rows that are equal exactly when the states are the same solution.

        `states` is this space's part of `batch`. Given one of `polytope.symmetries`, return the
        keys of the images; a space that cannot raises `NotImplementedError`. Sweeps are merged by
        key, so it should not depend on the space's parameters.
        """
        if symmetry is not None:
            raise NotImplementedError
        return states

    def state_of(self, source: Any) -> np.ndarray | None:
        """The slots of an exported record, or of an object such as a CYTools triangulation.

        None if `source` says nothing of this space, and a `UserError` if it does not fit. `starts`
        and `cyquest.evaluate` need this, unless the space records its slots under its own name.
        """
        return None

    def features(self, batch: Batch) -> np.ndarray:
        """An array (states, moves, len(feature_names)); see `Features`."""
        return np.empty((len(batch), self.n_moves, 0), np.float32)

    def remark(self) -> str:
        """A line for the closing summary and for `cyquest inspect`."""
        return ""
