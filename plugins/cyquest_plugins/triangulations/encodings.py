"""Two ways to write the 2-face triangulations as a state, each with its own moves."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from cyquest import UserError

from . import flipping
from .complex import FaceComplex, Spread
from .listing import MAX_LISTED_POINTS, SMALL_FACE, choices


class Flips:
    """A slot for each interior edge. Move i flips edge i."""

    name = "flips"
    free = False

    def __init__(self, complex_: FaceComplex) -> None:
        self.complex = complex_
        self.sizes = complex_.sizes
        self.n_moves = complex_.n_edges
        self.start = complex_.start
        # A block starts at each face that can change; rigid faces go with a neighbour.
        starts = [rows.start for rows in complex_.rows if (self.sizes[rows] > 1).any()]
        self.blocks = np.split(np.arange(self.n_moves), starts[1:])

    def slots(self, face: int) -> slice:
        return self.complex.rows[face]

    def edges(self, states: np.ndarray) -> np.ndarray:
        return states

    def states(self, edges: np.ndarray) -> np.ndarray:
        return edges

    def triangles(self, states: np.ndarray) -> np.ndarray:
        return self.complex.triangles(states)

    def circuits(self, states: np.ndarray, spread: Spread | None = None) -> np.ndarray:
        return self.complex.circuits(states, spread)

    def sample(self, n: int, rng: np.random.Generator, spread: Spread) -> np.ndarray:
        # A draw from a list is what a walk tends to, and costs far less.
        edges = self.complex.sample(rng, n, list(self._lists), spread)
        for face, options in self._lists.items():
            edges[:, self.complex.rows[face]] = options[rng.integers(len(options), size=n)]
        return edges

    @cached_property
    def _lists(self) -> dict[int, np.ndarray]:
        shapes = enumerate(face.shape for face in self.complex.polygons)
        lists = {face: choices(shape) for face, shape in shapes if len(shape) <= SMALL_FACE}
        return {face: options for face, options in lists.items() if len(options) > 1}

    def mask(self, states: np.ndarray) -> np.ndarray:
        return self.complex.flipped(states) >= 0

    def move(self, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
        values = self.complex.flipped(states)[np.arange(len(states)), moves]
        if (values < 0).any():
            raise UserError("that edge cannot be flipped; see the space's mask")
        return self.complex.replace(states, moves, values)

    def per_move(self, states: np.ndarray, values: np.ndarray) -> np.ndarray:
        return values


class Faces:
    """A slot for each 2-face with several regular triangulations. A move sets one slot."""

    name = "faces"
    free = True

    def __init__(self, complex_: FaceComplex) -> None:
        largest = max(len(face.shape) for face in complex_.polygons)
        if largest > MAX_LISTED_POINTS:
            raise UserError(
                f"the encoding 'faces' lists 2-faces of up to {MAX_LISTED_POINTS} points, and this "
                f"polytope has one of {largest}; use spaces.triangulation.encoding=flips"
            )
        self.complex = complex_
        lists = [choices(face.shape) for face in complex_.polygons]
        self._faces = np.flatnonzero([len(options) > 1 for options in lists])
        self._lists = [(complex_.rows[face], lists[face]) for face in self._faces]
        self.sizes = np.array([len(options) for _, options in self._lists], np.int32)
        self.n_moves = int(self.sizes.sum())
        self.blocks = list(np.arange(len(self.sizes))[:, None])
        self._firsts = self.sizes.cumsum() - self.sizes
        self._slot = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self._choice = np.arange(self.n_moves) - self._firsts[self._slot]
        self.start = np.zeros(len(self.sizes), np.int32)
        self._tables: dict[Callable[..., np.ndarray], np.ndarray] = {}

    def slots(self, face: int) -> slice:
        slot = int(self._faces.searchsorted(face))
        return slice(slot, slot + 1)

    def edges(self, states: np.ndarray) -> np.ndarray:
        return self._by_face(states, np.asarray, self.complex.edge_face)

    def triangles(self, states: np.ndarray) -> np.ndarray:
        return self._by_face(states, self.complex.triangles, self.complex.triangle_face)

    def circuits(self, states: np.ndarray, spread: Spread | None = None) -> np.ndarray:
        """Faces are small, so threads would gain nothing."""
        return self._by_face(states, self.complex.circuits, self.complex.edge_face)

    def _by_face(
        self, states: np.ndarray, read: Callable[[np.ndarray], np.ndarray], faces: np.ndarray
    ) -> np.ndarray:
        """`read(edges)`, whose rows belong to `faces`. A large batch reads each choice once."""
        longest = self.sizes.max(initial=1)
        if len(states) < 64 + longest:
            return read(self._edges(states))
        if (table := self._tables.get(read)) is None:
            every = np.minimum(np.arange(longest)[:, None], self.sizes - 1)
            table = self._tables[read] = read(self._edges(every))
        out = np.empty((len(states), *table.shape[1:]), table.dtype)
        flat_table, flat = (a.reshape(len(a), -1).view(np.int16) for a in (table, out))
        spans = np.searchsorted(faces, self._faces[:, None] + [0, 1])
        spans = np.column_stack([spans * (flat.shape[1] // max(len(faces), 1)), self.sizes])
        if not flipping.splice(flat_table, spans, np.array(states, np.int32, order="C"), flat):
            raise UserError("a state is not a triangulation of the polytope's 2-faces")
        return out

    def _edges(self, states: np.ndarray) -> np.ndarray:
        edges = np.empty((len(states), self.complex.n_edges), np.int32)
        edges[:] = self.complex.start
        for slot, (rows, options) in enumerate(self._lists):
            edges[:, rows] = options.take(states[:, slot], axis=0)
        return edges

    def states(self, edges: np.ndarray) -> np.ndarray:
        """The inverse of `edges`, for regular faces and a few states."""
        states = np.empty((len(edges), len(self.sizes)), np.int32)
        for slot, (rows, options) in enumerate(self._lists):
            states[:, slot] = (edges[:, None, rows] == options).all(axis=2).argmax(axis=1)
        return states

    def mask(self, states: np.ndarray) -> np.ndarray:
        return states.take(self._slot, axis=1) != self._choice

    def move(self, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
        states = states.copy()
        states[np.arange(len(states)), self._slot[moves]] = self._choice[moves]
        return states

    def per_move(self, states: np.ndarray, values: np.ndarray) -> np.ndarray:
        edges = self.edges(states)
        flippable = self.complex.flipped(edges) >= 0
        sums = np.empty((len(states), self.n_moves, values.shape[2]), np.float32)
        for first, (rows, options) in zip(self._firsts, self._lists, strict=True):
            removed = (edges[:, None, rows] != options) & flippable[:, None, rows]
            sums[:, first : first + len(options)] = removed.astype(np.float32) @ values[:, rows]
        return sums


def choose(name: str, complex_: FaceComplex) -> Faces | Flips:
    """`auto` takes `faces`, whose draws are exactly uniform, while it has few moves."""
    if name == "auto":
        shapes = [face.shape for face in complex_.polygons]
        small = max(map(len, shapes)) <= SMALL_FACE
        few = small and sum(n for shape in shapes if (n := len(choices(shape))) > 1) <= 128
        name = "faces" if few else "flips"
    return Faces(complex_) if name == "faces" else Flips(complex_)
