"""Decides stability by the cheapest proof that works."""

from collections.abc import Callable

import numpy as np

from cyquest import UNDECIDED

from . import stability
from .geometry import Geometry
from .multipliers import proved_unstable

# The cells that K is split into, and the multipliers' degree. Either proof can be much the cheaper.
EFFORTS = ((40, 1), (300, 2))
# A cell costs as the square of the number of rays. This bounds one bundle's time by about a second.
_MOST_WORK = 3_000_000
_AT_ONCE = 1024


def certify(
    geometry: Geometry, spans: np.ndarray, thorough: bool, check: Callable[[], None]
) -> np.ndarray:
    """For the Hermite forms of some bundles: each one's verdict, and then a stable point.

    Only if `thorough` does it go on where the quick tests fail. `check` is called between steps.
    """
    cone = geometry.kappa, geometry.rays, geometry.walls, geometry.curve_columns
    found = np.empty((len(spans), 1 + spans.shape[2]), np.int64)
    for first in range(0, len(spans), _AT_ONCE):
        check()
        found[first : first + _AT_ONCE] = stability.decide(
            spans[first : first + _AT_ONCE], *cone, 0
        )
    for cells, degree in EFFORTS if thorough else ():
        cells = min(cells, _MOST_WORK // len(geometry.rays) ** 2)
        for row in np.flatnonzero(found[:, 0] == UNDECIDED).tolist():
            check()
            found[row] = stability.decide(spans[row : row + 1], *cone, cells)
            if found[row, 0] == UNDECIDED and proved_unstable(geometry, spans[row], degree):
                found[row, 0] = stability.UNSTABLE
    return found
