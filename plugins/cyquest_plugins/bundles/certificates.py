"""Decides stability by the cheapest proof that works."""

import numpy as np

from cyquest import UNDECIDED

from . import stability
from .geometry import Geometry
from .multipliers import proved_unstable

# The cells that K is split into, and the multipliers' degree. Either proof can be much the cheaper.
EFFORTS = ((40, 1), (300, 2))
# A cell costs as the square of the number of rays. This bounds one bundle's time by about a second.
_MOST_WORK = 3_000_000


def certify(geometry: Geometry, span: np.ndarray) -> np.ndarray:
    """The verdict on the bundles whose summands span the rows of `span`, then a stable point."""
    found = np.zeros(1 + span.shape[1], np.int64)
    cone = geometry.kappa, geometry.rays, geometry.walls
    for cells, degree in EFFORTS:
        cells = min(cells, _MOST_WORK // len(geometry.rays) ** 2)
        found[0] = stability.decide(span, *cone, cells, found[1:])
        if found[0] == UNDECIDED and proved_unstable(geometry, span, degree):
            found[0] = stability.UNSTABLE
        if found[0] != UNDECIDED:
            break
    if found[0] != stability.STABLE:
        found[1:] = 0
    return found
