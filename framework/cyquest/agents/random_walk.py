"""The baseline: allowed moves, uniformly at random."""

from cyquest.core.agents import agent
from cyquest.core.product import random_moves
from cyquest.search.episodes import Episodes, Lanes
from cyquest.search.search import Search


@agent
def random_walk(search: Search, n_envs: Lanes = 64) -> None:
    """Random moves from random starts; the paper's baseline."""
    episodes = Episodes(search, n_envs, rewarded=False)
    while True:
        episodes.step(random_moves(episodes.mask, search.rng))
