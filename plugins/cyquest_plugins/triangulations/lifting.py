"""From heights that fit the 2-faces to heights that give a whole FRST, and that CYTools can read.

CYTools hands heights to CGAL as doubles, and keeps them as doubles less the lowest. So it is exact
while all of them, the origin's included, lie within 2**53 of each other.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from cyquest import UserError
from cyquest_plugins.polytopes import Polytope

from . import exact, wrapping
from .complex import FaceComplex
from .solver import Solver

NOISE_BITS = 16
FLOAT_BITS = 53
_SEEDS = range(1, 17)
# Looking through this many simplices for possible ties takes as long as checking one record, and as
# beginning on one facet.
_SIMPLICES_A_RECORD, _SIMPLICES_A_FACET = 10, 100


class LongHeights(list[int]):
    """Exact heights that no doubles can stand for. NumPy, and so CYTools, is told why."""

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        if dtype is None or np.dtype(dtype) != object:
            raise UserError(
                "this class has too thin a cone for heights in floating point, which is all that "
                "CYTools reads; use solution.to_cytools(), which builds it from exact simplices"
            )
        return np.array(list(self), object)


class Lifter:
    """Makes heights generic and star, on one polytope.

    Generic: heights are scaled and get noise, which cuts the cells inside facets into simplices.
    Star: no circuit has a volume above the polytope's, so it is enough that the origin lies below
    the other points by that volume times their range. `least_depth` often needs ten bits fewer.

    Examples:
        >>> from cyquest_plugins.polytopes import named
        >>> lifter = Lifter(named("tetraquadric"))
        >>> lifter.is_generic(lifter.frst_heights([0] * 9))
        True
    """

    def __init__(self, polytope: Polytope) -> None:
        self.polytope = polytope
        self.volume = _volume_bound(polytope)
        self._noise = _noise(len(polytope.points), 0)
        self._checked = 0

    def lift(self, certificates: np.ndarray) -> np.ndarray:
        """Star heights for a batch of certificates, generic but for rare ties that `finish` mends.

        Large ones get less noise, so that all fit in 64 bits, and all but the origin's in 53.
        """
        heights = certificates - certificates[:, 1:].min(axis=1, keepdims=True)
        ranges = heights[:, 1:].max(axis=1, keepdims=True) + 1
        lost = np.frexp(ranges * float(max(self.volume, 512)))[1] + NOISE_BITS - 62
        lost = lost.clip(0) if (lost > 0).any() else 0
        heights <<= NOISE_BITS - lost
        heights += self._noise >> lost
        heights[:, :1] = -(ranges << NOISE_BITS - lost) * self.volume
        return heights

    def unlift(self, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The certificates behind rows from `lift`, and the rows for which they are right."""
        return heights >> NOISE_BITS, ~((heights ^ self._noise)[:, 1:] & 2**NOISE_BITS - 1).any(1)

    def noisy(self, certificate: Sequence[int], seed: int, bits: int = NOISE_BITS) -> list[int]:
        """Star heights in the same class, with random last `bits`."""
        low, noise = min(certificate[1:]), _noise(len(certificate), seed, bits).tolist()
        lifted = [(h - low << bits) + e for h, e in zip(certificate, noise, strict=True)]
        lifted[0] = -self.volume * (max(lifted[1:]) + 1)
        return lifted

    def is_generic(self, heights: Sequence[int]) -> bool:
        """Whether the heights fit in doubles, and cut every facet into simplices with no tie."""
        return self.least_depth(heights) is not None

    def least_depth(self, heights: Sequence[int]) -> int | None:
        """How far below zero the origin must lie to make a star; None unless `is_generic`.

        Let f be the linear function of a simplex in a facet, and d(q) the lattice distance of a
        point q from that facet. The depth must exceed f(q) / d(q) wherever d(q) > 0. By convexity,
        that is at most the largest such ratio on a vertex, plus the largest height.
        """
        if min(heights[1:]) < 0 or (top := max(heights[1:])) >> FLOAT_BITS:
            return None
        (ratio,) = self._steepness(np.array([[0, *heights[1:]]], float), self._probes)
        return None if ratio == wrapping.TIE else math.ceil(1.01 * (ratio + top)) + 1

    def _steepness(self, heights: np.ndarray, probes: np.ndarray) -> np.ndarray:
        members, points, starts = self._facets
        ratios = np.zeros(len(heights))
        wrapping.steepness(points, heights.take(members, axis=1), starts, probes, ratios)
        return ratios

    def readable(self, heights: Sequence[int]) -> list[int] | None:
        """Generic star heights with the origin no lower than it need be, if their size matters."""
        if (depth := self.least_depth(heights)) is None:
            return None
        small = not _spread(heights) >> FLOAT_BITS
        return [heights[0] if small else max(heights[0], -depth), *heights[1:]]

    def frst_heights(self, certificate: Sequence[int]) -> list[int]:
        """Generic star heights in the class of `certificate`, as short as they can be made.

        Each row must be at least half its size on `certificate`, as in a `Certificate`.
        """
        spare = FLOAT_BITS - (max(certificate[1:]) - min(certificate[1:])).bit_length()
        # With this much noise a tie is all but impossible, and `verify` would find it.
        best: list[int] = LongHeights(self.noisy(certificate, 0, 62))
        bits = min(spare, NOISE_BITS)
        while bits >= 0:
            attempts = (self.readable(self.noisy(certificate, seed, bits)) for seed in _SEEDS)
            if not (heights := next(filter(None, attempts), None)):
                break
            best = heights
            if (excess := _spread(best).bit_length() - FLOAT_BITS) <= 0:
                break
            bits -= excess
        return best

    def certificates(self, record: Mapping[str, Any]) -> Iterator[list[int]]:
        """Heights that fit a record's triangles, ever smaller and more costly to find."""
        heights = record["heights"]
        if [h % 2**NOISE_BITS for h in heights[1:]] == self._noise[1:].tolist():
            yield [h >> NOISE_BITS for h in heights]
        complex_ = self._complex
        circuits = complex_.circuits(complex_.from_triangles(record["triangles"]))
        solver = Solver(complex_.n_edges, complex_.n_points)
        (own,) = solver.certify(circuits, limit=exact.Limit(seconds=0)).heights
        if known := own.any() or not complex_.n_edges:
            yield own.tolist()
        rows, limit = exact.dense(circuits[0], complex_.n_points), 0 if known else math.inf
        with suppress(TimeoutError):
            regular, lowest = exact.decide(rows, np.zeros(len(rows), bool), exact.Limit(limit))
            if not regular:
                raise UserError("no heights give these triangles")
            yield lowest.tolist()

    def are_finished(self, heights: np.ndarray) -> np.ndarray:
        """Which rows from `lift` are generic, and short enough for CYTools."""
        short = (heights[:, 0] < 0) & (heights.max(axis=1) - heights[:, 0] < 2**FLOAT_BITS)
        short &= heights[:, 1:].min(axis=1) >= 0
        doubtful = short.copy()
        self._checked += len(heights)
        sizes = self.polytope.incidence.sum(axis=0).tolist()
        simplices = sum(math.comb(size, self.polytope.dim) for size in sizes)
        if simplices + _SIMPLICES_A_FACET * len(sizes) < _SIMPLICES_A_RECORD * self._checked:
            doubtful &= ~(self.unlift(heights)[1] & (heights @ self._possible_ties.T).all(axis=1))
        if doubtful.any():
            no_probes = np.empty((len(sizes), 0, self.polytope.dim))
            short[doubtful] = self._steepness(heights[doubtful] * 1.0, no_probes) != wrapping.TIE
        return short

    @cached_property
    def _possible_ties(self) -> np.ndarray:
        """The linear relations within facets that the noise of `lift` fails to break.

        A tie is a relation that the heights satisfy, and so satisfy modulo 2**NOISE_BITS, where
        they equal the noise. That leaves one relation in 65,536 to be tried on each solution.
        """
        dim, noise = self.polytope.dim, self._noise
        found = [np.empty((0, len(noise)), np.int64)]
        for members in map(np.flatnonzero, self.polytope.incidence.T):
            points = self.polytope.reduced_points[members].astype(float)
            every = np.fromiter(combinations(range(len(members)), dim), (np.intp, dim))
            for corners in np.array_split(every, len(every) // 4096 + 1):
                volumes = np.rint(np.linalg.det(points[corners]))
                corners, volumes = corners[volumes != 0], volumes[volumes != 0]
                adjugates = np.rint(np.linalg.inv(points[corners]) * volumes[:, None, None])
                gradients = np.einsum("sij,sj->si", adjugates, noise[members[corners]])
                slacks = np.outer(volumes, noise[members]) - gradients @ points.T
                np.put_along_axis(slacks, corners, 1, axis=1)
                simplex, point = np.nonzero(slacks.astype(np.int64) & 2**NOISE_BITS - 1 == 0)
                relations = np.zeros((len(point), len(noise)), np.int64)
                weights = np.einsum("si,sij->sj", points[point], adjugates[simplex])
                np.put_along_axis(relations, members[corners[simplex]], -weights, axis=1)
                relations[np.arange(len(point)), members[point]] = volumes[simplex]
                leading = relations[np.arange(len(point)), (relations != 0).argmax(axis=1)]
                found.append(
                    relations // (np.gcd.reduce(relations, axis=1) * np.sign(leading))[:, None]
                )
        return np.unique(np.concatenate(found), axis=0)

    @cached_property
    def _facets(self) -> tuple[np.ndarray, ...]:
        """The facets' points in turn, their coordinates, and where each facet starts."""
        facets, members = np.nonzero(self.polytope.incidence.T)
        points = self.polytope.reduced_points[members].T.astype(float, order="C")
        return members, points, np.searchsorted(facets, np.arange(facets[-1] + 2))

    @cached_property
    def _probes(self) -> np.ndarray:
        """For each facet, v / d(v) for each vertex v."""
        polytope = self.polytope
        vertices = (polytope.points[:, None] == polytope.vertices).all(axis=2).any(axis=1)
        distances = (polytope.normals @ polytope.points[vertices].T + 1)[..., None]
        probes = polytope.reduced_points[vertices] * (distances > 0) / distances.clip(1)
        return np.ascontiguousarray(probes)

    @cached_property
    def _complex(self) -> FaceComplex:
        return FaceComplex.of(self.polytope.reduced_points, self.polytope.two_faces)


def finish(record: dict[str, Any]) -> None:
    """Confirm that a record's heights are generic and short, and mend them if not."""
    lifter = lifter_of(record)
    # Format 1 holds zeros in place of heights beyond 64 bits.
    best = lifter.readable(record["heights"]) if record["heights"][0] else None
    certificates = lifter.certificates(record)
    while (not best or _spread(best) >> FLOAT_BITS) and (certificate := next(certificates, None)):
        best = min(filter(None, [best, lifter.frst_heights(certificate)]), key=_spread)
    record["heights"] = best


def finished(columns: Mapping[str, Any]) -> np.ndarray:
    """Which of many records of one polytope `finish` would leave as they are."""
    heights = np.asarray(columns["heights"])
    if heights.dtype != np.int64:
        return np.zeros(len(heights), bool)
    return lifter_of(columns).are_finished(heights)


def lifter_of(record: Mapping[str, Any]) -> Lifter:
    """The lifter of an exported record's polytope, which is its attribute `polytope`.

    Examples:
        >>> lifter_of({"points": [[0, 0, 0], [-1, -1, -1], [0, 0, 1], [0, 1, 0], [1, 0, 0]]}).volume
        4
    """
    return _lifter(tuple(map(tuple, record["points"])))


@lru_cache(maxsize=16)
def _lifter(points: tuple[tuple[int, ...], ...]) -> Lifter:
    return Lifter(Polytope(points))


def _spread(heights: Sequence[int]) -> int:
    return max(heights) - min(heights)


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
