"""The space of 2-face triangulations."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

import cyquest

from . import classes, encodings, exact, features, given, listing
from .complex import FaceComplex, Spread
from .delaunay import stretched_delaunay
from .sampler import FaceSampler

_WALKS = 64
_QUICK_DRAW = 1 << 15  # edges


class TriangulationSpace(cyquest.Space):
    """A fine triangulation of every 2-face of a 3D or 4D polytope."""

    requires = ("regularity",)
    records = ("points", "triangles", "heights")
    feature_names = features.SHAPE_NAMES
    draws_ahead = True

    def __init__(
        self, problem: cyquest.Problem, encoding: Literal["auto", "faces", "flips"] = "auto"
    ) -> None:
        self.polytope = polytope = problem.polytope
        if polytope.dim > 4:
            raise cyquest.Unsuitable(
                f"triangulations need a 3D or 4D polytope, and this one is {polytope.dim}D"
            )
        self.complex = FaceComplex.of(polytope.reduced_points, polytope.two_faces)
        self.encoding = encodings.choose(encoding, self.complex)
        self.sizes, self.n_moves = self.encoding.sizes, self.encoding.n_moves
        self.free = self.encoding.free
        self._problem = problem

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        if isinstance(self.encoding, encodings.Faces):
            return super().sample(n, rng)
        if n * self.complex.n_edges > _QUICK_DRAW:
            return self.encoding.sample(n, rng, self._spread(n))
        # This may be a spare thread, which must not look at the run's clock.
        return self.encoding.sample(n, rng, partial(self._problem.in_threads, lanes=np.arange(n)))

    def mask(self, states: np.ndarray) -> np.ndarray:
        return self.encoding.mask(states)

    def move(self, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
        return self.encoding.move(states, moves)

    def neighbours(self, states: np.ndarray, mask: np.ndarray) -> np.ndarray:
        if self.free:
            return super().neighbours(states, mask)
        rows, moves = mask.nonzero()
        return self.complex.replace(states[rows], moves, self.complex.flipped(states)[mask])

    @cached_property
    def fair(self) -> bool:
        return self.free or all(listing.is_whole(face.shape) for face in self.complex.polygons)

    def wander(self, states: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
        if self.free:
            return super().wander(states, steps, rng)
        shares = np.bincount(self.complex.edge_face, minlength=len(self.complex.rows))
        proposals = rng.multinomial(steps, shares / max(shares.sum(), 1), len(states))
        return self.complex.walk(states, proposals * (shares > 0), rng, self._spread(len(states)))

    def _spread(self, n: int) -> Spread:
        """Shares `n` walks among the threads, a few at a time, since each can take a while."""

        def shifted(function: Callable[[np.ndarray], Any], first: int, rows: np.ndarray) -> None:
            function(first + rows)

        def spread(function: Callable[[np.ndarray], Any]) -> None:
            for first in range(0, n, _WALKS):
                self._problem.deadline.check()
                some = np.arange(first, min(first + _WALKS, n))
                self._problem.in_threads(partial(shifted, function, first), some)

        return spread

    def sampler(self, rng: np.random.Generator) -> FaceSampler:
        return FaceSampler(self.complex, rng, self._spread)

    def has_image(self, batch: cyquest.Batch, states: np.ndarray, symmetry: Any) -> np.ndarray:
        return np.ones(len(states), bool)

    def seeds(self, n: int, rng: np.random.Generator) -> np.ndarray:
        if self.free:
            return self.sample(n, rng)
        inputs = self.complex, self.polytope.two_faces, self.round_points
        return np.concatenate([stretched_delaunay(*inputs, rng) for _ in range(n)])

    @cached_property
    def count(self) -> float:
        if self.free:
            return super().count
        return math.prod(float(listing.estimate(face.shape)) for face in self.complex.polygons)

    @property
    def blocks(self) -> Sequence[np.ndarray]:
        return self.encoding.blocks

    def key(self, batch: cyquest.Batch, states: np.ndarray, symmetry: Any = None) -> np.ndarray:
        edges = self.encoding.edges(states)
        if symmetry is None:
            return edges
        return self.complex.from_ends(symmetry.permutation[self.complex.ends(edges)])

    def state_of(self, source: Any) -> np.ndarray | None:
        """The slots of a CYTools triangulation or a record; None if that has no triangulation."""
        if (edges := given.edges_of(source, self.polytope, self.complex)) is None:
            return None
        states = self.encoding.states(edges).astype(np.int32)
        if (self.encoding.edges(states) != edges).any():
            raise cyquest.UserError(
                "a 2-face is triangulated irregularly; use spaces.triangulation.encoding=flips"
            )
        return states[0]

    def enumerate_from(
        self, outer: cyquest.State, terms: Mapping[str, cyquest.ActiveTerm], position: Any
    ) -> Iterator[tuple[np.ndarray, Any]]:
        prune = any(isinstance(term.rule, classes.RegularOnly) for term in terms.values())
        # A partial state that resists floating point is kept, and its completions are judged.
        limit = exact.Limit(0, self._problem.deadline)
        return classes.candidates(self.encoding, prune, limit, position)

    def remark(self) -> str:
        return f"2-face triangulations are encoded as {self.encoding.name}"

    def features(self, batch: cyquest.Batch) -> np.ndarray:
        values = np.zeros((len(batch), self.complex.n_edges, len(self.feature_names)), np.float32)
        features.shapes(batch["circuits"], self.round_points, self._face_shares, values)
        return np.clip(self.per_move(batch, values), -1, 1) if self.free else values

    def per_move(self, batch: cyquest.Batch, values: np.ndarray) -> np.ndarray:
        """Turn (states, edges, F) values of the flips into (states, moves, F) values of the moves.

        A move that sets a face gets the sum over the flippable edges that it removes.
        """
        return self.encoding.per_move(batch["triangulation"], values)

    def of_flips(self, batch: cyquest.Batch, mask: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Turn a row for each possible flip of a batch into one for each move that `mask` picks."""
        flippable = batch["circuits"][:, :, 1, 0] == -1
        if not self.free:
            return values[mask[flippable]]
        spread = np.zeros((*flippable.shape, values.shape[1]), np.float32)
        spread[flippable] = values
        return self.per_move(batch, spread)[mask]

    def flips_at_points(self, batch: cyquest.Batch, weights: np.ndarray) -> np.ndarray:
        """(possible flips, points): each flip's circuit, times the weight of its edge."""
        states, edges = (batch["circuits"][:, :, 1, 0] == -1).nonzero()
        points, coefficients = batch["circuits"][states, edges].transpose(1, 0, 2)
        rows = np.zeros((len(edges), self.complex.n_points), np.float32)
        np.put_along_axis(rows, points, coefficients * weights[edges, None], axis=1)
        return rows

    @cached_property
    def round_points(self) -> np.ndarray:
        """The points in four coordinates that make the polytope round, within the unit ball."""
        points = self.polytope.reduced_points.astype(float)
        whitened = np.linalg.qr(points)[0]
        whitened /= np.linalg.norm(whitened, axis=1).max()
        return np.ascontiguousarray(np.pad(whitened, ((0, 0), (0, 4 - self.polytope.dim))))

    @cached_property
    def _face_shares(self) -> np.ndarray:
        faces = self.complex.edge_face
        return np.bincount(faces)[faces] / len(faces)
