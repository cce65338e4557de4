"""Where uniform states come from: each space's exact draws, its own sampler, or random walks."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from cyquest.agents.uniform.diagnostics import MIN_DRAWS, Census, Mixing
from cyquest.core.hashes import hash_rows
from cyquest.core.spaces import Space
from cyquest.core.spaces.sampling import Estimate, Sampler
from cyquest.errors import Unsuitable
from cyquest.search.search import Search

MOST_STEPS_A_SLOT = 1024


class Source(Sampler):
    """The samplers of a search's spaces, side by side."""

    def __init__(self, search: Search, walks: int) -> None:
        self._parts = {
            name: _sampler(name, space, walks, search.rng)
            for name, space in search.space.spaces.items()
        }
        # As attributes they are saved.
        vars(self).update({f"space.{name}": part for name, part in self._parts.items()})

    def tune(self) -> Iterator[str]:
        for part in self._parts.values():
            yield from part.tune()

    def draw(self, n: int) -> np.ndarray:
        drawn = []
        for part in self._parts.values():
            drawn.append(part.draw(n))
            n = len(drawn[-1])
        n = min(map(len, drawn))
        return np.hstack([states[:n] for states in drawn])

    @property
    def size(self) -> Estimate | None:
        total = Estimate(0.0)
        for part in self._parts.values():
            if (size := part.size) is None:
                return None
            total *= size
        return total

    def refine(self, error: float) -> None:
        for part in self._parts.values():
            part.refine(error)

    @property
    def kept(self) -> Estimate:
        return math.prod((part.kept for part in self._parts.values()), start=Estimate(0.0))

    @property
    def correlation(self) -> float:
        return max(part.correlation for part in self._parts.values())

    @property
    def doubt(self) -> str | None:
        return next((doubt for part in self._parts.values() if (doubt := part.doubt)), None)

    @property
    def notes(self) -> dict[str, Any]:
        return {name: note for part in self._parts.values() for name, note in part.notes.items()}


def _sampler(name: str, space: Space, walks: int, rng: np.random.Generator) -> Sampler:
    if space.fair or space.count == 1:
        return Exact(space, rng)
    return space.sampler(rng) or Walks(name, space, walks, rng)


class Exact(Sampler):
    """A `fair` space's own draws."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._space, self._rng = space, rng

    def draw(self, n: int) -> np.ndarray:
        return (
            self._space.sample(n, self._rng) if n else np.empty((0, len(self._space.sizes)), "i4")
        )

    @property
    def size(self) -> Estimate:
        space = self._space
        # A product of many sizes can be past the range of a float.
        logs = map(math.log, space.sizes.tolist() if space.free else [space.count])
        return Estimate(sum(logs))


class Walks(Sampler):
    """Symmetric walks over all states, which settle on the uniform distribution.

    Their draws are put so far apart that they are close to independent.
    """

    def __init__(self, name: str, space: Space, n: int, rng: np.random.Generator) -> None:
        self._name, self._space, self._n, self._rng = name, space, n, rng
        slots = np.arange(len(space.sizes))
        loose = np.setdiff1d(slots, np.concatenate([slots[:0], *space.blocks]))
        self._blocks = [block for block in (*space.blocks, loose) if len(block)]
        self.states = space.sample(n, rng)
        self.steps_a_slot, self.tuned = 2.0, False
        self.mixing = Mixing(n, len(slots))
        self.census = Census(n, len(self._blocks))

    def tune(self) -> Iterator[str]:
        # Independent draws seldom show more correlation than this, even in their worst slot.
        noise = 1 + 4.5 / math.sqrt(self._n)
        while not self.tuned:
            yield from self._restart(8)
            mixed = self.mixing.correlation < noise
            # After a pass this squares whatever correlation was too small to see.
            self.steps_a_slot *= 2
            if mixed or self.steps_a_slot >= MOST_STEPS_A_SLOT:
                yield from self._restart(MIN_DRAWS)
                self.tuned = True

    def draw(self, n: int) -> np.ndarray:
        rounds = [self._next() for _ in range(min(max(1, n // self._n), 16))]
        for states in rounds:
            if not self.census.full:
                keys = [hash_rows(states[:, block])[:, 0] for block in self._blocks]
                self.census.add(np.column_stack(keys))
        return np.concatenate(rounds)

    @property
    def size(self) -> Estimate | None:
        return self.census.count(self.correlation)

    @property
    def correlation(self) -> float:
        return self.mixing.correlation

    @property
    def doubt(self) -> str | None:
        return self.mixing.doubt

    @property
    def notes(self) -> dict[str, Any]:
        return {"r_hat": self.mixing.r_hat}

    def _restart(self, length: int) -> Iterator[str]:
        self.mixing = Mixing(*self.states.shape)
        for _ in range(length):
            self._next()
            yield f"tuning the walks: {self.steps_a_slot:g} steps a slot"

    def _next(self) -> np.ndarray:
        steps = self.steps_a_slot * len(self._space.sizes)
        self.states = wandered(self._name, self._space, self.states, steps, self._rng)
        self.mixing.add(self.states, hash_rows(self.states))
        return self.states


def wandered(
    name: str, space: Space, states: np.ndarray, steps: float, rng: np.random.Generator
) -> np.ndarray:
    """A space's states after a symmetric walk of about `steps`."""
    # A fixed number of moves could trap a chain in one parity.
    length = 1 + int(rng.poisson(steps - 1))
    try:
        return space.wander(states, length, rng)
    except NotImplementedError:
        raise Unsuitable(
            f"space '{name}' has neither uniform draws nor reversible moves, so it cannot be "
            "sampled fairly; choose another agent"
        ) from None
