"""The number of fine triangulations of some polygons, by thermodynamic integration.

Give a triangulation the weight f ** E, where E is its number of flips from one ground state. The
sum Z(f) of the weights is 1 at f = 0 and the number wanted at f = 1, and d ln Z / d ln f is the
mean of E. A *cycle* takes one walk slowly from f = 0 to 1 and back, and integrates its energy. The
walk lags, so the way up errs low and the way down errs high, by the same amount to first order.
"""

import math
from functools import cache

import numpy as np

from .complex import Spread
from .polygon import Shape
from .sweeps import Sweeper

_POWER = 3  # of the schedule; 2 leaves twice the lag on h491, and 4 gains little


def cycle_length(sweeper: Sweeper) -> int:
    """The sweeps of one way of a cycle: some hundreds of times those in which a walk forgets."""
    return 1000 + 20 * len(sweeper.rows)


def cycles(sweeper: Sweeper, n: int, rng: np.random.Generator, spread: Spread) -> np.ndarray:
    """(n, 2): independent estimates of ln Z(1), from the way up and from the way down."""
    length = cycle_length(sweeper)
    time = (np.arange(length) + 0.5) / length
    # It lingers near f = 1, where long edges make the walk slow.
    fugacities = 1 - (1 - time**2) ** _POWER
    steps = 2 * _POWER * time * (1 - time**2) ** (_POWER - 1) / fugacities / length  # of ln f
    energies = sweeper.energies(n, np.concatenate([fugacities, fugacities[::-1]]), rng, spread)
    return np.column_stack([energies[:, :length] @ steps, energies[:, length:] @ steps[::-1]])


def count_hollow(shape: Shape) -> int:
    """The exact number of triangulations of points that are all on the rim of a convex polygon."""
    centre = np.mean(shape, axis=0)
    rim = sorted(shape, key=lambda point: math.atan2(*(point - centre)))

    @cache
    def ways(first: int, last: int) -> int:
        """Those of the points from `first` to `last`, by the apex over the side that joins them."""
        (ax, ay), (bx, by) = rim[first], rim[last]
        return int(last == first + 1) + sum(
            ways(first, apex) * ways(apex, last)
            for apex in range(first + 1, last)
            if (bx - ax) * (rim[apex][1] - ay) != (by - ay) * (rim[apex][0] - ax)
        )

    return ways(0, len(rim) - 1)
