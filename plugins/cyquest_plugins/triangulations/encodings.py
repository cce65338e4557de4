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
        # A block starts at each face that can change; rigid faces go with a neighbour.
        starts = [rows.start for rows in complex_.rows if (self.sizes[rows] > 1).any()]
        self.blocks = np.split(np.arange(self.n_moves), starts[1:])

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
        if len(states) < 1024 + longest or not ((states >= 0) & (states < self.sizes)).all():
            return read(self._edges(states))
        table = read(self._edges(np.minimum(np.arange(longest)[:, None], self.sizes - 1)))
        out = np.empty((len(states), *table.shape[1:]), table.dtype)
        flat_table, flat = (a.reshape(len(a), -1).view(np.int16) for a in (table, out))
        spans = np.searchsorted(faces, self._faces[:, None] + [0, 1])
        spans *= flat.shape[1] // max(len(faces), 1)
        flipping.splice(flat_table, spans, np.array(states, np.int32, order="C"), flat)
        return out

    def _edges(self, states: np.ndarray) -> np.ndarray:
        edges = np.empty((len(states), self.complex.n_edges), np.int32)
        edges[:] = self.complex.start
        for slot, (rows, options) in enumerate(self._lists):
            edges[:, rows] = options.take(states[:, slot], axis=0)
        return edges

    def states(self, edges: np.ndarray) -> np.ndarray:
        """The inverse of `edges`, for regular faces."""
        states = np.empty((len(edges), len(self.sizes)), np.int32)
        for slot, (words, order) in enumerate(self._lookups):
            wanted = _words(edges[:, self._lists[slot][0]])
            states[:, slot] = order.take(np.searchsorted(words, wanted, sorter=order), mode="clip")
        return states

    @cached_property
    def _lookups(self) -> list[tuple[np.ndarray, np.ndarray]]:
        words = [_words(options) for _, options in self._lists]
        return [(word, np.argsort(word)) for word in words]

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


def _words(edges: np.ndarray) -> np.ndarray:
    """Each row as one item that can be sorted."""
    return np.ascontiguousarray(edges).view(f"S{4 * edges.shape[1]}")[:, 0]


def choose(name: str, complex_: FaceComplex) -> Faces | Flips:
    """`auto` takes `faces`, whose draws are exactly uniform, while it has few moves."""
    if name == "auto":
        shapes = [face.shape for face in complex_.polygons]
        small = max(map(len, shapes)) <= SMALL_FACE
        few = small and sum(n for shape in shapes if (n := len(choices(shape))) > 1) <= 128
        name = "faces" if few else "flips"
    return Faces(complex_) if name == "faces" else Flips(complex_)
