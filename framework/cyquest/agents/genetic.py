"""A genetic algorithm whose genes are the spaces' blocks."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from cyquest.agents.landscape import Landscape
from cyquest.agents.populations import Populations
from cyquest.core.agents import agent
from cyquest.core.parameters import Share
from cyquest.search.episodes import Lanes
from cyquest.search.search import Search

# The share of crossed children that are mutated too.
_MUTATED = 0.6


@agent
def genetic(
    search: Search,
    n_envs: Lanes | None = None,
    population: Annotated[int, Field(ge=2, le=4096)] | None = None,
    crossover: Share | None = None,
    stall: PositiveFloat = 15.0,
) -> None:
    """A genetic algorithm on islands, with block crossover and restarts.

    Args:
        n_envs: The islands; by default one with an objective, else as many as suit the states.
        population: The parents on each island.
        crossover: The share of children that have two parents.
        stall: An island restarts after this many children in vain for each allowed move.
    """
    landscape = Landscape(search)
    if crossover is None:
        crossover = 0.8 if landscape.optimising else 0.25
    while True:
        _evolve(landscape, n_envs, population, crossover, stall)


def _evolve(
    landscape: Landscape, n_envs: int | None, population: int | None, crossover: float, stall: float
) -> None:
    """Until the batches should be twice as wide. The next populations start from the best state."""
    rng, width = landscape.rng, landscape.width()
    size = population or (2 * width if landscape.optimising else 24)
    brood = max(size // 2, 4)
    n = n_envs or (1 if landscape.optimising else landscape.lanes(brood))
    populations = Populations(landscape, n, size + brood, stall)
    lanes = np.arange(n)
    while population or not landscape.optimising or landscape.width() < 2 * width:
        populations.restart(size + brood)
        # Each parent is the better of two.
        places = rng.integers(size, size=(2, n, brood, 2)).min(3)
        members = populations.order()[lanes[:, None], places]
        mothers, fathers = populations.states[lanes[:, None], members].reshape(2, n * brood, -1)
        children = landscape.variation.cross(
            mothers, fathers, (rng.random((n * brood, 1)) < crossover) / 2
        )
        copies = (children == mothers).all(1) | (children == fathers).all(1)
        if len(mutants := np.flatnonzero(copies | (rng.random(n * brood) < _MUTATED))):
            mutate = (
                landscape.variation.step if landscape.best is None else landscape.variation.vary
            )
            children[mutants] = mutate(children[mutants])
        populations.offer(lanes, children.reshape(n, brood, -1))
