"""A fast Markov chain on the fine triangulations of lattice polygons.

A flip keeps an edge's midpoint, and the midpoints fall into three *colours* by the parities of
their doubled coordinates. A unimodular triangle has one edge of each colour, so edges of one colour
share no triangle and flip independently. A *sweep* takes the colours in turn, and flips each
flippable edge with a fixed probability. A flip is its own inverse, so any such probability keeps
the uniform distribution. One near 1 lets a change travel on, where 1/2 would make it diffuse.

A lattice point is held as one *number* that is linear in its coordinates, so a midpoint is the sum
of its edge's ends. An edge's *quad* is its lower end, then the points to its left and right.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy import uint64

from .complex import FaceComplex, Spread
from .polygon import Polygon

_FLIP_CHANCE = 0.9


class _Grid(NamedTuple):
    midpoints: np.ndarray  # of every edge
    by_colour: np.ndarray  # the midpoints at which the edge can change, colour by colour
    colours: np.ndarray  # where each colour starts among those, and where the last one ends
    heights: np.ndarray  # by number; strictly convex, and their triangulation is the ground state


class Sweeper:
    """Walks on the triangulations of some polygons, each walk held as an array of quads.

    Hollow polygons are left as they start.

    Attributes:
        corners: The polygons side by side, with no point shared, so that a label is a corner.
        xy: Each corner's coordinates in its polygon.
        rows: The rows of `corners` that have a quad.
    """

    def __init__(self, polygons: Sequence[Polygon]) -> None:
        shapes = [np.array(polygon.shape) for polygon in polygons]
        self.xy = xy = np.concatenate(shapes)
        self.corners = corners = FaceComplex(polygons, np.arange(len(xy)), len(xy))
        self.rows = np.flatnonzero(~np.array([p.hollow for p in polygons])[corners.edge_face])
        parts, first = [], 0
        for shape in shapes:
            x, y = (shape - shape.min(axis=0)).T
            parts.append(first + x * (2 * y.max() + 1) + y)
            first = parts[-1].max() + 1
        self._numbers = np.concatenate(parts)
        self.corner_of = np.zeros(first, np.int32)
        self.corner_of[self._numbers] = np.arange(len(xy))
        heights = np.zeros(first)
        heights[self._numbers] = np.concatenate([polygon.heights for polygon in polygons])

        ends = corners.ends(corners.start)[self.rows]
        self.midpoints = self._numbers[ends].sum(axis=1).astype(np.uint32)
        colour = np.where(corners.sizes[self.rows] > 1, xy[ends].sum(axis=1) % 2 @ [1, 2], 0)
        order = np.argsort(colour, kind="stable")
        starts = np.searchsorted(colour[order], [1, 2, 3, 4])
        self._grid = _Grid(self.midpoints, self.midpoints[order], starts, heights)
        self.ground = self.quads(corners.start[None])[0]

    def quads(self, edges: np.ndarray) -> np.ndarray:
        """(n, edges, 3): the walks that stand at these triangulations."""
        a, b, c, d = np.moveaxis(self.corners.circuits(edges)[:, self.rows, 0], 2, 0)
        a, b = np.where(self._numbers[a] < self._numbers[b], [a, b], [b, a])
        u, v = self.xy[b] - self.xy[a], self.xy[c] - self.xy[a]
        c, d = np.where(u[..., 0] * v[..., 1] > u[..., 1] * v[..., 0], [c, d], [d, c])
        return np.ascontiguousarray(self._numbers[np.stack([a, c, d], axis=2)], np.uint32)

    def ends(self, quads: np.ndarray) -> np.ndarray:
        """(n, edges, 2): the corners that each edge joins."""
        lower = quads[..., 0]
        return self.corner_of.take(np.stack([lower, self.midpoints - lower], axis=-1))

    def edges(self, quads: np.ndarray) -> np.ndarray:
        """The inverse of `quads`."""
        ends = np.tile(self.corners.ends(self.corners.start), (len(quads), 1, 1))
        ends[:, self.rows] = self.ends(quads)
        return self.corners.from_ends(ends)

    def sweep(self, quads: np.ndarray, n: int, rng: np.random.Generator, spread: Spread) -> None:
        """Make `n` sweeps of each walk, in place."""
        self._run(quads, np.ones(n), False, rng, spread)

    def energies(
        self, n: int, fugacities: np.ndarray, rng: np.random.Generator, spread: Spread
    ) -> np.ndarray:
        """(n, sweeps): the energies of `n` walks from the ground state, after each sweep.

        The energy E is the number of flips from the ground state. A sweep at the fugacity f keeps
        the distribution f ** E.
        """
        return self._run(np.tile(self.ground, (n, 1, 1)), fugacities, True, rng, spread)

    def _run(
        self,
        quads: np.ndarray,
        fugacities: np.ndarray,
        tilted: bool,
        rng: np.random.Generator,
        spread: Spread,
    ) -> np.ndarray:
        seeds = rng.integers(2**64, size=len(quads), dtype=np.uint64)
        energies = np.zeros((len(quads), len(fugacities) * tilted), np.int32)
        spread(lambda walks: _sweep(self._grid, quads, walks, seeds, fugacities, energies))
        return energies


@njit(cache=True, nogil=True)
def _sweep(
    grid: _Grid,
    quads: np.ndarray,
    walks: np.ndarray,
    seeds: np.ndarray,
    fugacities: np.ndarray,
    energies: np.ndarray,
) -> None:
    """Sweep each of `walks` once for each fugacity; these are all 1 if `energies` has no columns.

    A flip that makes its edge concave on the grid's heights raises the energy by one, and is made
    less often by the fugacity, which is Metropolis' rule. Each colour goes in three passes with no
    branch: find the flippable edges, choose among them, flip. Unsigned indices spare a sign test.
    """
    midpoints, by_colour, colours, heights = grid
    lower = np.zeros(2 * len(heights), np.uint32)  # by midpoint: the edge's lower end
    left = np.zeros((2 * len(heights), 2), np.uint32)  # what is left of it going up, and going down
    chosen = np.zeros(len(midpoints) + 1, np.uint32)
    tilted = energies.shape[1] > 0
    for walk in walks:
        for row, m in enumerate(midpoints):
            lower[m] = quads[walk, row, 0]
            left[m, 0], left[m, 1] = quads[walk, row, 1], quads[walk, row, 2]
        seed, energy = seeds[walk], 0
        for turn, fugacity in enumerate(fugacities):
            falls = uint64(_FLIP_CHANCE * 2.0**32)
            rises = uint64(_FLIP_CHANCE * 2.0**32 * fugacity)
            for colour in range(3):
                flippable = taken = uint64(0)
                for i in range(uint64(colours[colour]), uint64(colours[colour + 1])):
                    chosen[flippable] = m = by_colour[i]
                    flippable += uint64(left[m, 0] + left[m, 1] == m)
                for i in range(flippable):
                    seed = seed * uint64(6364136223846793005) + uint64(1442695040888963407)
                    chosen[taken] = m = chosen[i]
                    if tilted:
                        ends = heights[lower[m]] + heights[uint64(m - lower[m])]
                        rising = ends < heights[left[m, 0]] + heights[left[m, 1]]
                        take = seed >> uint64(32) < (rises if rising else falls)
                        energy += take * (2 * rising - 1)
                    else:
                        take = seed >> uint64(32) < falls
                    taken += uint64(take)
                for i in range(taken):
                    m = chosen[i]
                    a, c, d = lower[m], left[m, 0], left[m, 1]
                    b = np.uint32(m - a)
                    left[a + c, uint64(a < c)] = left[c + b, uint64(c < b)] = d
                    left[b + d, uint64(b < d)] = left[d + a, uint64(d < a)] = c
                    lower[m], left[m, uint64(c > d)], left[m, uint64(c < d)] = min(c, d), b, a
            if tilted:
                energies[walk, turn] = energy
        for row, m in enumerate(midpoints):
            quads[walk, row, 0] = lower[m]
            quads[walk, row, 1], quads[walk, row, 2] = left[m, 0], left[m, 1]
