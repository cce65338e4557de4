"""From heights that fit the 2-faces to heights that give a whole FRST."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from cyquest_plugins.polytopes import Polytope

from . import exact
from .complex import FaceComplex
from .solver import Solver

NOISE_BITS = 16


class Lifter:
    """Makes heights generic and star, on one polytope.

    Generic: heights are scaled and get noise, which cuts the cells inside facets into simplices.
    Star: no circuit has a volume above the polytope's, so it is enough that the origin lies below
    the other points by that volume times their range.
    """

    def __init__(self, polytope: Polytope) -> None:
        self.polytope = polytope
        self.volume = _volume_bound(polytope)
        self._noise = _noise(len(polytope.points), 0)
        self._facets: tuple[np.ndarray, ...] = ()

    def lift(self, heights: np.ndarray) -> np.ndarray:
        """Star heights for a batch of certificates, generic but for rare ties that `finish` mends.

        Where they would not fit in 64 bits, they are zeros.
        """
        heights = heights - heights[:, 1:].min(axis=1, keepdims=True)
        ranges = heights[:, 1:].max(axis=1) + 1
        fits = ranges < (1 << 62 - NOISE_BITS) // self.volume
        heights <<= NOISE_BITS
        heights += self._noise
        heights[:, 0] = -(ranges << NOISE_BITS) * self.volume
        heights[~fits] = 0
        return heights

    def is_generic(self, heights: Sequence[int]) -> bool:
        """Whether the heights surely cut every facet into simplices, with no tie."""
        from .wrapping import is_generic

        if not self._facets:
            facets, members = np.nonzero(self.polytope.incidence.T)
            points = self.polytope.reduced_points[members].T.astype(float, order="C")
            self._facets = members, points, np.searchsorted(facets, np.arange(facets[-1] + 2))
        members, points, starts = self._facets
        return is_generic(points, np.array(heights, float)[members], starts)

    def frst_heights(self, heights: Sequence[int]) -> list[int] | None:
        """Generic star heights in the class of `heights`, in Python integers.

        Each row must be at least half its size on `heights`, as in a `Certificate`. None means that
        they are too large for floating point to tell the simplices apart.
        """
        # Only as much noise as a float holds, so that CYTools reads the very same heights.
        lost = max(0, (max(heights[1:]) - min(heights[1:])).bit_length() + NOISE_BITS - 53)
        attempts = ([h >> lost << lost for h in self.noisy(heights, seed)] for seed in range(1, 17))
        return next(filter(self.is_generic, attempts), None) if lost < NOISE_BITS else None

    def noisy(self, heights: Sequence[int], seed: int, bits: int = NOISE_BITS) -> list[int]:
        """Star heights in the same class, with random last `bits`."""
        low, noise = min(heights[1:]), _noise(len(heights), seed, bits).tolist()
        lifted = [(h - low << bits) + e for h, e in zip(heights, noise, strict=True)]
        lifted[0] = -self.volume * (max(lifted[1:]) + 1)
        return lifted


def finish(record: dict[str, Any]) -> None:
    """Confirm that a record's heights are generic, and mend them if not."""
    lifter, heights = lifter_of(record), record["heights"]
    if heights[0] and lifter.is_generic(heights):
        return
    for certificate in _certificates(lifter.polytope, record):
        if mended := lifter.frst_heights(certificate):
            record["heights"] = mended
            return
    # The cone is too thin for floating point to rule a tie out. This much noise all but does.
    record["heights"] = lifter.noisy(certificate, 0, 62)


def lifter_of(record: dict[str, Any]) -> Lifter:
    """The lifter of an exported record's polytope, which is its attribute `polytope`."""
    return _lifter(tuple(map(tuple, record["points"])))


@lru_cache(maxsize=16)
def _lifter(points: tuple[tuple[int, ...], ...]) -> Lifter:
    return Lifter(Polytope(points))


def _certificates(polytope: Polytope, record: dict[str, Any]) -> Iterator[list[int]]:
    """Heights that fit a record's triangles, ever smaller and more costly to find."""
    if record["heights"][0]:
        yield [height >> NOISE_BITS for height in record["heights"]]
    complex_ = FaceComplex.of(polytope.reduced_points, polytope.two_faces)
    circuits = complex_.circuits(complex_.from_triangles(record["triangles"]))
    (own,) = Solver(complex_.n_edges, complex_.n_points).certify(circuits).heights
    if own.any():
        yield own.tolist()
    rows = exact.dense(circuits[0], complex_.n_points)
    with suppress(ArithmeticError):
        yield exact.decide(rows, np.zeros(len(rows), bool), surely=not own.any())[1].tolist()


@lru_cache(maxsize=256)
def _noise(n: int, seed: int, bits: int = NOISE_BITS) -> np.ndarray:
    return np.random.default_rng(seed).integers(1 << bits, size=n)


def _volume_bound(polytope: Polytope) -> int:
    """At least the normalised volume: each facet is cut into pyramids over its 2-faces."""
    faces = polytope.two_faces
    if polytope.dim == 3:
        return 2 * len(polytope.all_points) - 6
    sizes = np.array([len(face) for face in faces])
    inside = np.logical_and.reduceat(
        polytope.incidence[np.concatenate(faces)], sizes.cumsum() - sizes
    )
    first, second = np.nonzero(inside)[1].reshape(-1, 2).T
    apexes = polytope.points[polytope.incidence.argmax(axis=0)]
    # distances[f, g]: of the apex of facet f from facet g, a multiple of that from their 2-face.
    distances = apexes @ polytope.normals.T + 1
    return int((2 * sizes - 5) @ (distances[first, second] + distances[second, first]))
