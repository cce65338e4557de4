"""Best-first search: always try the moves of the best state that has untried ones."""

import numpy as np
from pydantic import PositiveFloat

from cyquest.agents.landscape import Landscape
from cyquest.agents.populations import Populations
from cyquest.core.agents import agent
from cyquest.search.episodes import Lanes
from cyquest.search.search import Search

_FRONTIER, _STARTS, _WIDTH = 64, 8, 8
# Once there is a solution to improve, this share of its expansions try variations instead of moves.
_VARIED = 0.8


@agent
def best_first(
    search: Search, n_envs: Lanes | None = None, stall: PositiveFloat | None = None
) -> None:
    """Best-first search with a bounded frontier and restarts.

    Args:
        n_envs: The frontiers; by default one with an objective, else as many as suit the states.
        stall: A frontier restarts after this many states in vain for each allowed move.
    """
    landscape, space, rng = Landscape(search), search.space, search.rng
    n = n_envs or (1 if landscape.optimising else landscape.lanes(_WIDTH))
    populations = Populations(landscape, n, _FRONTIER, stall or (10 if landscape.optimising else 4))
    untried = np.zeros((n, _FRONTIER, space.n_moves), bool)
    lanes = np.arange(n)
    while True:
        populations.restart(_STARTS)
        nodes = populations.order()[:, 0]
        parents = populations.states[lanes, nodes]
        width = landscape.width() if landscape.optimising else _WIDTH
        if landscape.best is not None and rng.random() < _VARIED:
            populations.offer(
                lanes, landscape.variation.vary(parents.repeat(width, 0)).reshape(n, width, -1)
            )
            continue
        if (fresh := populations.fresh[lanes, nodes]).any():
            untried[lanes[fresh], nodes[fresh]] = space.mask(parents[fresh])
            populations.fresh[lanes, nodes] = False
        # Only a few moves at a time: if one leads to a better state, the rest can wait.
        remaining, width = untried[lanes, nodes], min(width, space.n_moves)
        lots = np.where(remaining, rng.random(remaining.shape), 2)
        moves = lots.argpartition(width - 1, axis=1)[:, :width]
        untried[lanes[:, None], nodes[:, None], moves] = False
        closed = remaining.sum(1) <= width
        populations.ranks[lanes[closed], nodes[closed]] = -np.inf
        allowed = np.where(remaining[lanes[:, None], moves], moves, -1)
        children = space.move(parents.repeat(width, 0), allowed.ravel())
        populations.offer(lanes, children.reshape(n, width, -1))
