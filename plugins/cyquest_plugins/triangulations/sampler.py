"""Fair draws, and the number, of the triangulations of 2-faces that are too large to list."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import cyquest

from . import counting
from .complex import FaceComplex, Spread
from .screen import Screen
from .sweeps import Sweeper

_WALKS, _LAGS = 64, 8  # a stage of tuning looks at each walk this often
_FIRST_LAG, _MOST_LAG = 8, 1 << 14  # sweeps
_WATCHED = 10  # points; smaller faces forget within the first lag
_SCREENED = 400  # edges; with fewer the solver is about as quick as the screen
_FIRST_CYCLES = 8
# Work is counted in visits of an edge, at some 2 ns each.
_PIECE = 1 << 26
_JUDGING = 600  # visits of each edge that cost about as much as judging one state


class FaceSampler(cyquest.Sampler):
    """Independent walks by `Sweeper`, whose states are drawn several relaxation times apart.

    Attributes:
        relaxation: The sweeps in which the slowest correlation falls by e; 0 until it is measured.
        tried, passed: The states that reached the screen, and those that it let through.
        overlap: The sum of the correlations between passed states of one walk.
        cycles, mean, scatter: The number, mean and summed squared deviation of the values of ln Z.
    """

    def __init__(
        self, complex_: FaceComplex, rng: np.random.Generator, spread: Callable[[int], Spread]
    ) -> None:
        """`spread(n)` shares `n` walks among the threads."""
        self._complex, self._rng, self._spread = complex_, rng, spread
        self._sweeper = sweeper = Sweeper(complex_.polygons)
        self._screen = Screen(complex_, sweeper) if len(sweeper.rows) > _SCREENED else None
        self._solid = [i for i, face in enumerate(complex_.polygons) if not face.hollow]
        hollow = (face.shape for face in complex_.polygons if face.hollow)
        self._log_hollow = sum(math.log(counting.count_hollow(shape)) for shape in hollow)
        self._n_edges = max(len(sweeper.rows), 1)
        self._cycle_work = 2 * counting.cycle_length(sweeper) * self._n_edges
        self._walks = np.tile(sweeper.ground, (_WALKS, 1, 1))
        self._memories = np.zeros(_WALKS)  # each walk's correlation with its passed states
        self.mixed = False
        self.relaxation = self.overlap = self.mean = self.scatter = 0.0
        self.tried = self.passed = self.cycles = self.work = 0

    def tune(self) -> Iterator[str]:
        while self.cycles < _FIRST_CYCLES:
            self.count(max(_FIRST_CYCLES // 2, min(_PIECE // 8 // self._cycle_work, 64)))
            yield f"counting the states: {self.size}"
        lag = _FIRST_LAG
        while True:
            history = [self._sweeper.ends(self._walks)]
            for _ in range(_LAGS):
                self._sweep(lag)
                history.append(self._sweeper.ends(self._walks))
                if lag * _WALKS * self._n_edges > _PIECE // 16:
                    yield f"tuning the walks: {lag} sweeps apart"
            correlation = slowest_correlation(self._sweeper, np.array(history))
            if correlation < 0.5 or lag >= _MOST_LAG:
                break
            lag *= 2
        self.mixed = correlation < 0.5
        self.relaxation = lag / -math.log(min(max(correlation, 1 / math.e), 0.5))
        self._sweep(math.ceil(8 * self.relaxation))

    def draw(self, n: int) -> np.ndarray:
        sweeper, end = self._sweeper, self.work + _PIECE
        quads: list[np.ndarray] = []
        while not quads or (sum(map(len, quads)) < n and self.work < end):
            self._sweep(thinning := self._thinning)
            passes = np.ones(_WALKS, bool)
            if self._screen:
                passes = ~self._screen.refutes(self._walks, self._spread)
            quads.append(self._walks[passes])
            self._memories *= math.exp(-thinning / self.relaxation)
            self.overlap += float(self._memories[passes].sum())
            self._memories += passes
            self.tried, self.passed = self.tried + _WALKS, self.passed + len(quads[-1])
            self.work += self._n_edges * _WALKS * (thinning + _JUDGING)
        edges = sweeper.edges(np.concatenate(quads)[:n]).astype(np.int32)
        if len(self._solid) < len(self._complex.polygons):
            hollow = np.setdiff1d(np.arange(self._complex.n_edges), sweeper.rows)
            edges[:, hollow] = self._complex.sample(self._rng, len(edges), self._solid)[:, hollow]
        return edges

    @property
    def size(self) -> cyquest.Estimate | None:
        if not self.cycles:
            return None
        # The variance of Student's distribution, as the scatter of a few cycles is itself unsure.
        variance = self.scatter / (self.cycles - 3) / self.cycles
        return cyquest.Estimate(self._log_hollow + self.mean, math.sqrt(variance))

    def refine(self, error: float) -> None:
        affordable = self.work // 6 // self._cycle_work + _FIRST_CYCLES - self.cycles
        if affordable >= 2 and (size := self.size) and size.error > error:
            self.count(min(affordable, max(2, _PIECE // self._cycle_work)))

    @property
    def kept(self) -> cyquest.Estimate:
        if self.passed == self.tried:
            return cyquest.Estimate(0.0)
        passed = max(self.passed, 1)
        variance = self.correlation * (1 / passed - 1 / self.tried)
        return cyquest.Estimate(math.log(passed / self.tried), math.sqrt(variance))

    @property
    def correlation(self) -> float:
        return 1 + 2 * self.overlap / max(self.passed, 1)

    @property
    def doubt(self) -> str | None:
        return None if self.mixed else "the walks on the 2-faces have not mixed"

    @property
    def notes(self) -> dict[str, Any]:
        notes = {"relaxation_time": self.relaxation, "thinning": self._thinning}
        return notes | ({"screened_out": self.tried - self.passed} if self._screen else {})

    @property
    def _thinning(self) -> int:
        """The sweeps between draws. The fewer states pass, the less their neighbours matter."""
        share = (self.passed + 1) / (self.tried + 1)
        return math.ceil(self.relaxation * min(max(50 * share, 0.5), 5))

    def _sweep(self, n: int) -> None:
        self._sweeper.sweep(self._walks, n, self._rng, self._spread(_WALKS))

    def count(self, n: int) -> None:
        """Improve `size` by `n` more cycles."""
        for value in counting.cycles(self._sweeper, n, self._rng, self._spread(n)).mean(1).tolist():
            self.cycles += 1
            step = value - self.mean
            self.mean += step / self.cycles
            self.scatter += step * (value - self.mean)


def slowest_correlation(sweeper: Sweeper, history: np.ndarray) -> float:
    """The largest correlation from one look at the walks to the next, of any smooth feature.

    What walks forget last is how long the edges are, and which way they lean, in each part of a
    face. So the features are sums of those over a face, weighted by polynomials in the position,
    and the slowest combination is an eigenvector (time-lagged independent component analysis).
    All are measured from their mean over all walks, so walks that disagree count as correlated.

    Args:
        sweeper: The walks' polygons.
        history: (looks, walks, edges, 2), from `sweeper.ends`.
    """
    corners, slowest, first = sweeper.corners, 0.0, 0
    points = np.zeros(len(sweeper.xy), np.complex64)
    for number, face in enumerate(corners.polygons):
        own = slice(first, first := first + len(face.shape))
        rows = np.flatnonzero(corners.edge_face[sweeper.rows] == number)
        if len(face.shape) <= _WATCHED or not (corners.sizes[sweeper.rows[rows]] > 1).any():
            continue
        # In these coordinates the face is round.
        points[own] = np.linalg.qr(sweeper.xy[own] - sweeper.xy[own].mean(axis=0))[0] @ [1, 1j]
        ends = points.take(history[:, :, rows[0] : rows[-1] + 1])
        middles, edges = ends[0, 0].sum(axis=1), ends[..., 1] - ends[..., 0]
        powers = [middles.real**i * middles.imag**j for i in range(3) for j in range(3 - i)]
        lengths, weights = np.abs(edges), np.column_stack(powers)
        leanings = (edges * edges / lengths) @ weights
        features = np.concatenate([leanings.real, leanings.imag, lengths @ weights], 2, dtype=float)
        features -= features.mean(axis=(0, 1))
        features /= features.std(axis=(0, 1)) + 1e-5
        now, later = (part.reshape(-1, features.shape[2]) for part in (features[:-1], features[1:]))
        spread = now.T @ now + later.T @ later + 1e-3 * len(now) * np.eye(now.shape[1])
        values = np.linalg.eigvals(np.linalg.solve(spread, now.T @ later + later.T @ now))
        slowest = max(slowest, float(np.abs(values).max()))
    return slowest
