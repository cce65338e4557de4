"""Spaces: the parts of a state, each with its moves, random draw and canonical key."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from cyquest.contract.terms import ActiveTerm
    from cyquest.scoring.batch import Batch, State

_CHUNK = 4096


class Space(ABC):
    """One part of the state: a row of small integers, with slot `i` in `range(sizes[i])`.

    A subclass is built as `Space(problem, **params)`, where `problem.polytope` and the spaces in
    `needs` are ready. Keyword parameters become `spaces.NAME.*`. Methods take and return whole
    batches as int32 arrays (states, slots), and never write to their arguments. Only `mask` and
    `move` must be written; the other defaults suit a space in which every row is a state.
    """

    sizes: np.ndarray
    n_moves: int

    needs: tuple[str, ...] = ()
    """Spaces that the search must have too."""
    requires: tuple[str, ...] = ()
    """Constraints that no override can remove."""
    records: tuple[str, ...] = ()
    """Quantities to store with each solution. A quantity may have the space's own name: then
    it is what gets recorded, and `batch[name]` still gives the slots."""
    uses_polytope: bool = True
    feature_names: tuple[str, ...] = ()
    free: bool = True
    """Every row within `sizes` is a state, and `sample` is uniform over them."""
    reversible: bool = True
    """As many moves lead from a to b as from b to a, as a fair Markov chain needs."""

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
    def fair(self) -> bool:
        """`sample` is exactly uniform over the states, and `count` is exact."""
        return self.free

    def wander(self, states: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
        """The states after about `steps` random changes each, for the chains of a fair sample.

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

    def seeds(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Varied states for those chains to start from, best such that `requires` holds."""
        return self.sample(n, rng)

    @property
    def start(self) -> np.ndarray | None:
        """The state that every episode starts from, if the search names one."""
        return None

    @property
    def count(self) -> float:
        """The number of states; an estimate unless the space is `fair`. May be infinite."""
        return math.prod(map(float, self.sizes))

    @property
    def blocks(self) -> Sequence[np.ndarray]:
        """Groups of slots that may each be taken from a different state, as crossover does."""
        slots = np.arange(len(self.sizes))
        return list(slots[:, None]) if self.free else [slots]

    def key(self, batch: Batch, states: np.ndarray, symmetry: Any = None) -> np.ndarray:
        """Integer rows that are equal exactly when the states are the same solution.

        `states` is this space's part of `batch`. Given one of `polytope.symmetries`, return the
        keys of the images; a space that cannot raises `NotImplementedError`. Sweeps are merged by
        key, so it should not depend on the space's parameters.
        """
        if symmetry is not None:
            raise NotImplementedError
        return states

    def multiplicity(self, states: np.ndarray) -> np.ndarray:
        """How many states share each state's key, which a fair sample corrects for."""
        return np.ones(len(states))

    def features(self, batch: Batch) -> np.ndarray:
        """An array (states, moves, len(feature_names)); see `Features`."""
        return np.empty((len(batch), self.n_moves, 0), np.float32)

    def enumerate(self, outer: State, terms: Mapping[str, ActiveTerm]) -> Iterator[np.ndarray]:
        """Yield, in chunks and in a fixed order, a state for every key that may be a solution.

        `outer` holds the spaces before this one. `terms` are the constraints that this space
        completes; all are checked again afterwards, so pruning by them is optional.
        """
        if not self.free:
            raise NotImplementedError
        prunes = [term.prune for term in terms.values() if term.prune]

        def extend(partial: np.ndarray) -> Iterator[np.ndarray]:
            if partial.shape[1] == len(self.sizes):
                yield partial
                return
            values = np.arange(self.sizes[partial.shape[1]], dtype=np.int32)
            stride = max(1, _CHUNK // len(values))
            for first in range(0, len(partial), stride):
                heads = partial[first : first + stride]
                rows = np.column_stack([heads.repeat(len(values), 0), np.tile(values, len(heads))])
                for prune in prunes:
                    rows = rows[prune(outer, rows)]
                yield from extend(rows)

        yield from extend(np.empty((1, 0), np.int32))

    def effort(self, terms: Mapping[str, ActiveTerm]) -> float:
        """About how many states `enumerate` visits, so that a hopeless list is refused."""
        return self.count

    def remark(self) -> str:
        """A line for the closing summary and for `cyquest inspect`."""
        return ""
