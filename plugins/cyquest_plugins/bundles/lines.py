"""The cohomology of the line bundles that a bundle is made of, cached for each line bundle.

Where the threefold has a fundamental group, charges fix a line bundle only up to a multiple of the
`torsion_divisor`, its twist. Each quantity here holds every twist.
"""

from itertools import combinations, product

import numpy as np

import cyquest
from cyquest import Batch, State
from cyquest_plugins.cohomology import Hypersurface
from cyquest_plugins.threefold import quantities as threefold
from cyquest_plugins.triangulations import heights

from .classes import by_row, geometries_of, groups_of, share
from .quantities import ON_THREEFOLD, charges

# A line bundle that needs more than this is undecided. It keeps each below about two seconds.
_MOST_WORK = 2**24


@cyquest.quantity(reads=heights)
def hypersurface(state: State) -> Hypersurface:
    """The class's threefold, in the toric variety of one of its FRSTs."""
    from triangulumancer import PointConfiguration

    points = state.problem.polytope.reduced_points
    frst = PointConfiguration(points).triangulate_with_heights(state[heights].astype(float))
    return Hypersurface(points[1:], np.sort(frst.simplices)[:, 1:] - 1)


@cyquest.quantity(reads=())
def torsion_divisor(state: State) -> np.ndarray:
    """A divisor over `points` that generates the torsion classes; zero if there are none."""
    polytope = state.problem.polytope
    # The order is 1, 2, 3 or 5, and that multiple of the divisor is a principal one.
    order = polytope.fundamental_group_order
    principal = np.array(list(product(range(order), repeat=4))) @ polytope.reduced_points.T
    return principal[(principal % order == 0).all(axis=1)][min(order - 1, 1)] // order


def pairs_of(rank: int) -> tuple[np.ndarray, np.ndarray]:
    """The summands a < b of each pair, in lexicographic order."""
    first, second = np.transpose(list(combinations(range(rank), 2)))
    return first, second


def _keys(batch: Batch, lines: np.ndarray) -> np.ndarray:
    keys = np.empty((*lines.shape[:2], 1 + lines.shape[2]), np.int64)
    keys[:, :, 0] = by_row(batch, lambda geometry: geometry.identity)[:, None]
    keys[:, :, 1:] = lines
    return keys


def _pair_keys(batch: Batch, sign: int) -> np.ndarray:
    k = batch[charges]
    first, second = pairs_of(k.shape[1])
    return _keys(batch, k[:, first] + sign * k[:, second])


def _line_cohomology(batch: Batch, keys: np.ndarray) -> np.ndarray:
    """(line bundles, twists, 5), in the form of `Hypersurface.with_proofs`."""
    order, basis = batch.problem.polytope.fundamental_group_order, batch[threefold.basis]
    twists = np.arange(order)[:, None] * batch[torsion_divisor]
    geometries, hypersurfaces = geometries_of(batch), batch[hypersurface]
    found = np.empty((len(keys), order, 5), np.int32)

    def work(own: np.ndarray) -> None:
        for rows in groups_of(keys[:, 0], own):
            divisors = (keys[rows, 1:] @ geometries[rows[0]].basis @ basis)[:, None] + twists
            over_rays = (divisors[..., 1:] - divisors[..., :1]).reshape(len(rows) * order, -1)
            found[rows] = (
                hypersurfaces[rows[0]]
                .with_proofs(over_rays, _MOST_WORK, batch.problem.deadline.check)
                .reshape(-1, order, 5)
            )

    share(batch, work)
    return found


READS = (*ON_THREEFOLD, hypersurface, threefold.basis, torsion_divisor)

# They have one function, and so share one cache.
summands = cyquest.Quantity(_line_cohomology, reads=READS, key=lambda b: _keys(b, b[charges]))
sums = cyquest.Quantity(_line_cohomology, reads=READS, key=lambda b: _pair_keys(b, 1))
differences = cyquest.Quantity(_line_cohomology, reads=READS, key=lambda b: _pair_keys(b, -1))
