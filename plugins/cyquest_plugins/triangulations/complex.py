"""The 2-faces of a polytope, triangulated side by side."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cyquest import UserError

from . import flipping
from .flipping import Tables
from .polygon import Polygon, polygon, shape_of

_REMEMBERED = 1024  # triangulations of the last batch
_WORTH_THREADS = 40_000  # edges read, or flips proposed

Spread = Callable[[Callable[[np.ndarray], Any]], None]
"""Calls a function on index arrays that cover a batch, as `Batch.in_threads` does."""


class FaceComplex:
    """Fine triangulations of some 2-faces, each held as `edges`: an integer per interior edge.

    Row e says which segment through the e-th midpoint is an edge. Rows and triangles come face by
    face, and their numbers are the same in every triangulation. Use it from one thread at a time.
    """

    def __init__(self, polygons: Sequence[Polygon], labels: np.ndarray, n_points: int) -> None:
        """`labels` gives the point at each corner of each polygon in turn."""
        self.polygons = polygons
        self.n_points = n_points
        self.tables = _join([p.tables for p in polygons], labels)
        self.start = np.concatenate([p.start for p in polygons])
        self.sizes = self.tables.rows[:, 1]
        self.rows = [slice(low, high) for _, low, high in self.tables.faces.tolist()]
        self._hollow = [rows for rows, p in zip(self.rows, polygons, strict=True) if p.hollow]
        n_rows = self.tables.faces[:, 2] - self.tables.faces[:, 1]
        n_corners = np.array([len(p.shape) for p in polygons])
        n_rim = (3 * n_corners - 3 - n_rows) // 2  # Euler's formula
        faces = np.arange(len(polygons))
        self.edge_face = np.repeat(faces, n_rows)
        self.triangle_face = np.repeat(faces, (2 * n_rows + n_rim) // 3)
        self.n_edges, self.n_triangles = len(self.edge_face), len(self.triangle_face)
        self._memory: tuple[np.ndarray, ...] = ()

    @classmethod
    def of(cls, points: np.ndarray, two_faces: Sequence[np.ndarray]) -> "FaceComplex":
        """The complex of these faces, each given by indices into `points`."""
        coordinates = points.tolist()
        faces = [sorted(face.tolist()) for face in two_faces]
        polygons = [polygon(shape_of([coordinates[i] for i in face])) for face in faces]
        return cls(polygons, np.array([i for face in faces for i in face]), len(points))

    @classmethod
    def alone(cls, face: Polygon) -> "FaceComplex":
        """The complex of one polygon."""
        return cls([face], np.arange(len(face.shape)), len(face.shape))

    def triangles(self, edges: np.ndarray) -> np.ndarray:
        """(n, triangles, 3): the points of each triangle, ascending."""
        return self._read(edges, 0)

    def circuits(self, edges: np.ndarray, spread: Spread | None = None) -> np.ndarray:
        """(n, edges, 2, 4): the points a, b, c, d around each edge ab, and their coefficients."""
        return self._read(edges, 1, spread)

    def flipped(self, edges: np.ndarray) -> np.ndarray:
        """(n, edges): what each row would hold after its flip, or -1 if it cannot be flipped."""
        return self._read(edges, 2)

    def replace(self, edges: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """A copy of `edges` with one row of each triangulation set to a value from `flipped`."""
        edges = edges.astype(np.int32)
        edges[np.arange(len(edges)), rows] = values
        return self._sorted(edges)

    def sample(
        self,
        rng: np.random.Generator,
        n: int,
        skip: Sequence[int] = (),
        spread: Spread | None = None,
    ) -> np.ndarray:
        """The ends of `n` long walks by random flips, which tend to the uniform distribution.

        The faces in `skip` stay as they start.
        """
        proposals = self._proposals.copy()
        proposals[list(skip)] = 0
        # Where every proposal succeeds, a fixed number of them would fix the parity.
        extra = rng.integers(2, size=(n, len(self.rows))) * (proposals > 0)
        return self.walk(np.tile(self.start, (n, 1)), proposals + extra, rng, spread)

    def walk(
        self,
        edges: np.ndarray,
        proposals: np.ndarray,
        rng: np.random.Generator,
        spread: Spread | None = None,
    ) -> np.ndarray:
        """Where `proposals` (n, faces) lead, each to flip a random edge of its face if it can."""
        edges = np.array(edges, np.int32, order="C")
        seeds = rng.integers(2**64, size=len(edges), dtype=np.uint64)

        def walk(states: np.ndarray) -> None:
            self._run(flipping.walk, edges, self._new_memory(1), states, proposals, seeds)

        spread(walk) if spread and proposals.sum() > _WORTH_THREADS else walk(np.arange(len(edges)))
        return self._sorted(edges)

    def ends(self, edges: np.ndarray) -> np.ndarray:
        """(n, edges, 2): the points that each edge joins."""
        return self.segment_ends[edges + self.tables.rows[:, 0]]

    def from_ends(self, ends: np.ndarray) -> np.ndarray:
        """The inverse of `ends`, with the edges in any order."""
        segments = np.sort(self._segment_between[ends[..., 0], ends[..., 1]], axis=1)
        return segments - self.tables.rows[:, 0]

    def from_triangles(self, triangles: ArrayLike) -> np.ndarray:
        """The `edges`, as a batch of one, that these triangles or larger simplices have."""
        corners = np.asarray(triangles)
        segments = np.unique(self._segment_between[corners[:, :, None], corners[:, None]])
        if len(segments := segments[segments >= 0]) != self.n_edges:
            raise UserError("the simplices do not give a fine triangulation of every 2-face")
        return segments[None] - self.tables.rows[:, 0]

    @cached_property
    def segment_ends(self) -> np.ndarray:
        """(segments, 2): the points that each segment joins."""
        return self.tables.corners[self.tables.segments[:, :2], 0]

    @cached_property
    def _segment_between(self) -> np.ndarray:
        between = np.full((self.n_points, self.n_points), -1, np.int32)
        a, b = self.segment_ends.T
        between[a, b] = between[b, a] = np.where(a == b, -1, np.arange(len(a)))  # rims have a == b
        return between

    @cached_property
    def _proposals(self) -> np.ndarray:
        """Large faces mix slowly, so their edges get more proposals each. Rigid faces get none."""
        return np.array(
            [
                len(p.start) * max(200, 2 * len(p.shape)) * (p.tables.rows[:, 1] > 1).any()
                for p in self.polygons
            ]
        )

    def _sorted(self, edges: np.ndarray) -> np.ndarray:
        for rows in self._hollow:
            edges[:, rows].sort(axis=1)
        return edges

    def _read(self, edges: np.ndarray, wanted: int, spread: Spread | None = None) -> np.ndarray:
        n = [len(edges) * (wanted == k) for k in range(3)]
        outputs = (
            np.empty((n[0], self.n_triangles, 3), np.int16),
            np.empty((n[1], self.n_edges, 2, 4), np.int16),
            np.empty((n[2], self.n_edges), np.int32),
        )
        # A copy, since numba would compile again for a read-only or strided array.
        edges = np.array(edges, np.int32, order="C")
        self._reserve(len(edges))

        def read(states: np.ndarray) -> None:
            row_of, found, *shared = self._memory
            if len(states) < len(edges):  # each thread needs scratch of its own
                row_of, found = self._rows_of_segments[0].copy(), found.copy()
            self._run(flipping.read, edges, (row_of, found, *shared), states, *outputs)

        # In a larger batch states share their memory, which threads must not.
        apart = len(edges) <= _REMEMBERED and edges.size > _WORTH_THREADS
        spread(read) if spread and apart else read(np.arange(len(edges)))
        return outputs[wanted]

    def _reserve(self, n: int) -> None:
        size = min(max(n, 1), _REMEMBERED)
        if not self._memory or len(self._memory[-1]) < size:
            self._memory = self._new_memory(size)

    def _run(self, kernel: Callable[..., bool], edges: np.ndarray, *arguments: Any) -> None:
        if edges.shape[1] != self.n_edges or not kernel(self.tables, edges, *arguments):
            raise UserError("a state is not a triangulation of the polytope's 2-faces")

    @cached_property
    def _rows_of_segments(self) -> tuple[np.ndarray, np.ndarray]:
        """A blank `row_of`, and the `homes`, of the kernels."""
        row_of = np.full(len(self.tables.segments), -1, np.int32)
        row_of[self.tables.faces[:, 0]] = self.n_edges
        homes = row_of[: 0 if self._hollow else None].copy()
        if not self._hollow:
            homes[homes < 0] = np.repeat(np.arange(self.n_edges), self.sizes)
        return row_of, homes

    def _new_memory(self, size: int) -> tuple[np.ndarray, ...]:
        row_of, homes = self._rows_of_segments
        found = np.empty(self.n_triangles + 1, np.int32)
        known = np.zeros((size, self.n_edges + 1), np.int32)  # the last entry says if it is in use
        quads = np.zeros((size, self.n_edges + 1, 4), np.uint32)
        return row_of.copy(), found, homes, known, quads


def _join(parts: Sequence[Tables], labels: np.ndarray) -> Tables:
    """Stack the tables of several faces, and shift the indices in them to match."""
    by_table = list(zip(*parts, strict=True))
    joined = Tables(*(np.concatenate(arrays) for arrays in by_table))
    counts = np.array([[len(array) for array in arrays] for arrays in by_table], np.int32)
    corner, join, segment, triangle, row, _ = counts.cumsum(axis=1, dtype=np.int32) - counts
    joined.corners[:, 0] = labels
    joined.corners[:, 3] += (join - corner).repeat(counts[0])
    joined.joins[:] += segment.repeat(counts[1])
    joined.segments[:, :2] += corner.repeat(counts[2])[:, None]
    joined.segments[:, 2:] += triangle.repeat(counts[2])[:, None]
    joined.triangles[:, :3] += corner.repeat(counts[3])[:, None]
    joined.triangles[:, 3:6] += segment.repeat(counts[3])[:, None]
    joined.rows[:, 0] += segment.repeat(counts[4])
    joined.faces[:, 0] += segment
    joined.faces[:, 1:] += row[:, None]
    return joined
