"""Small sets of good states, one in each lane, which restart when they stop improving."""

import numpy as np

from cyquest.agents.landscape import Landscape

# With an objective, this share of restarts keep this share of the best solution's blocks.
_WARM, _KEPT = 0.5, 0.7


class Populations:
    """Each lane's best states since its last restart. No state enters twice in that time.

    Attributes:
        states, ranks: (lanes, size, ...). An empty place has the rank -inf.
        fresh: Set where a state arrives, for the agent to clear.
    """

    def __init__(self, landscape: Landscape, n: int, size: int, stall: float) -> None:
        """`stall` is how many states a population may be offered in vain, for each allowed move."""
        self._landscape, self._stall = landscape, stall
        self.states = np.zeros((n, size, len(landscape.space.sizes)), np.int32)
        self.ranks = np.full((n, size), -np.inf)
        self.fresh = np.zeros((n, size), bool)
        self._arrivals = np.zeros((n, size), np.int64)
        self._lives = np.arange(n)
        self._best, self._idle, self._limits = np.zeros((3, n))
        self._clock = 0

    def order(self) -> np.ndarray:
        """Each lane's places, best first. Ties go to the newest, so plateaus are crossed."""
        return np.lexsort((-self._arrivals, -self.ranks))

    def restart(self, count: int) -> None:
        """Give `count` new states to each population that is empty or has stalled."""
        landscape = self._landscape
        lanes = np.flatnonzero((self._idle >= self._limits) | (self.ranks.max(1) == -np.inf))
        if not len(lanes):
            return
        resumed = not self._clock and landscape.best is not None
        self._lives[lanes] += len(self._lives)
        self.ranks[lanes] = self._best[lanes] = -np.inf
        seeded, states = landscape.seeding, landscape.starts(len(lanes) * count)
        if resumed:
            states[:1] = landscape.best
        elif landscape.best is not None and landscape.rng.random() < _WARM:
            mixed = landscape.variation.cross(states, landscape.best, _KEPT)
            states = np.where((mixed == landscape.best).all(1, keepdims=True), states, mixed)
        moves = landscape.space.mask(states[::count]).sum(1)
        self._limits[lanes] = self._stall * np.maximum(moves, count)
        states = states.reshape(len(lanes), count, -1)
        self.states[lanes] = states[:, :1]
        self.offer(lanes, states, step=False)
        if landscape.seeding and not seeded:
            self._limits[lanes] = 0  # seeds are a better start than any repair of these

    def offer(self, lanes: np.ndarray, states: np.ndarray, step: bool = True) -> None:
        """Score states (lanes, count, slots), and put them in place of each lane's worst."""
        landscape, count = self._landscape, states.shape[1]
        flat, owners = states.reshape(len(lanes) * count, -1), lanes.repeat(count)
        ranks, novel = np.full(len(flat), -np.inf), np.zeros(len(flat), bool)
        if len(rows := np.flatnonzero(landscape.unvisited(flat, self._lives[owners]))):
            ranks[rows] = landscape.ranks(flat[rows], owners[rows], step)
            if not landscape.optimising:
                # Near a new solution there may be more; near a known one they were looked for.
                novel[rows] = landscape.novel
                ranks[rows[landscape.solved & ~novel[rows]]] = -np.inf
        else:
            # In a space that is used up, the budget must still run out.
            landscape.ranks(flat, owners, step)
        offered = ranks.reshape(-1, count)
        places = lanes[:, None], self.order()[lanes, -count:]
        self._clock += 1
        self.states[places], self.ranks[places] = states, offered
        self.fresh[places], self._arrivals[places] = True, self._clock
        better = (offered.max(1) > self._best[lanes]) | novel.reshape(-1, count).any(1)
        self._idle[lanes] = np.where(better, 0, self._idle[lanes] + count)
        self._best[lanes] = np.maximum(self._best[lanes], offered.max(1))
