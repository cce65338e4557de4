"""Random changes to states, from one move to a new draw of a block."""

from typing import Any

import numpy as np

from cyquest.core.product import ProductSpace, random_moves

# A block mutation walks for between this many steps and its square for each slot, log-uniformly.
_WALK = 8
# The chances that a variation is a plain move, and that another follows it, at least and at most.
_PLAIN, _AGAIN, _BOLDEST = 0.2, 0.2, 0.75


class Variation:
    def __init__(self, space: ProductSpace, rng: np.random.Generator) -> None:
        self.space, self.rng = space, rng
        self._wandering = [
            name for name, s in self.space.spaces.items() if s.n_moves and (s.free or s.reversible)
        ]

    def step(self, states: np.ndarray) -> np.ndarray:
        """Each state after one random move."""
        return self.space.move(states, random_moves(self.space.mask(states), self.rng))

    def mutate_block(self, states: np.ndarray) -> np.ndarray:
        """Each state with one block changed, by anything from one move to a new draw."""
        if not self._wandering:
            return self.step(self.step(states))
        name = self._wandering[self.rng.integers(len(self._wandering))]
        part, slots = self.space.part(states, name), self.space.slots[name]
        steps = _WALK * (1 + _WALK * part.shape[1]) ** self.rng.random()
        far = self.space.spaces[name].wander(part, int(steps), self.rng)
        changed = ((far != part) * self.rng.random(part.shape)).argmax(1)
        blocks, mutated = self.space.block_numbers[slots], states.copy()
        mutated[:, slots] = np.where(blocks == blocks[changed, None], far, part)
        return mutated

    def vary(self, states: np.ndarray, boldness: float = 0.0) -> np.ndarray:
        """A move or a block mutation, or several: the more as `boldness` goes from 0 to 1."""
        while True:
            states = self.step(states) if self.rng.random() < _PLAIN else self.mutate_block(states)
            if self.rng.random() > _AGAIN + (_BOLDEST - _AGAIN) * boldness:
                return states

    def cross(self, states: np.ndarray, donors: np.ndarray, chance: Any) -> np.ndarray:
        """The states with each block taken from `donors` by this chance, which may be a column."""
        blocks = self.space.block_numbers
        taken = self.rng.random((len(states), blocks.max() + 1)) < chance
        return np.where(taken[:, blocks], donors, states)
