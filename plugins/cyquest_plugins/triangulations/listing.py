"""Lists of the triangulations of one 2-face, and of the regular states of a whole complex."""

import math
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from cyquest import depth_first

from .complex import FaceComplex
from .exact import DEFAULT_LIMIT, Limit
from .polygon import Shape, polygon
from .solver import Solver

MAX_LISTED_POINTS = 17
"""The largest face whose triangulations are kept as a list; there can be some 100,000."""

SMALL_FACE = 10  # points; its triangulations are listed in milliseconds
_QUICK_FACE = 12  # points; they are listed in tens of milliseconds
_WORTH_TESTING = 32  # whole states that a partial one must stand for
_ENTRIES = 1 << 18  # rows of all the states in one chunk


@lru_cache(maxsize=4096)
def choices(shape: Shape) -> np.ndarray:
    """Every fine regular triangulation of a polygon, as `edges`."""
    listed = np.concatenate(list(_stream(shape)))
    listed.flags.writeable = False
    return listed


@lru_cache(maxsize=4096)
def is_whole(shape: Shape) -> bool:
    """Whether a polygon is small, and has no triangulation beyond its `choices`."""
    if len(shape) > SMALL_FACE:
        return False
    return sum(map(len, _stream(shape, regular=False))) == len(choices(shape))


@lru_cache(maxsize=4096)
def estimate(shape: Shape) -> float:
    """About how many triangulations a polygon has, found in milliseconds."""
    if len(shape) <= 12:
        return len(choices(shape))
    face = FaceComplex.alone(polygon(shape))
    flippable = (face.flipped(face.sample(np.random.default_rng(0), 4)) >= 0).sum(axis=1).mean()
    return float(2.0 ** min(1.5 * flippable, 1000))


class RegularOnly:
    """The `rule` of a term that no irregular state satisfies."""


class _Node(NamedTuple):
    """States in which the first `depth` faces are chosen.

    Where the next face has too long a list to keep, `options` are some of its triangulations.
    """

    edges: np.ndarray
    depth: int
    options: np.ndarray | None = None


def states(
    complex_: FaceComplex, prune: bool, limit: Limit, position: list[int] | None = None
) -> Iterator[tuple[np.ndarray, list[int]]]:
    """Chunks of `edges` that hold every regular state once, each with the position after it.

    The search is depth first, a face at a time, and `prune` drops irregular partial states.
    Whole states are not tested here, as the caller needs their certificates anyway.
    """
    shapes = [face.shape for face in complex_.polygons]
    sizes = [len(choices(shape)) if len(shape) <= _QUICK_FACE else math.inf for shape in shapes]
    # Faces whose lists are not kept come first, where they are walked least often. Of the rest the
    # largest comes last, which leaves the fewest partial states to test.
    faces = sorted(
        (face for face, size in enumerate(sizes) if size > 1),
        key=lambda f: -len(shapes[f]) if sizes[f] == math.inf else sizes[f],
    )
    trees = {face: _ReverseSearch(shapes[face]) for face in faces if sizes[face] == math.inf}
    solver_at = cache(lambda depth: Solver(complex_.n_edges, complex_.n_points))
    longest = max(1, min(_ENTRIES // max(complex_.n_edges, 1), 8192))

    def completions(depth: int) -> float:
        return math.prod(float(sizes[face]) for face in faces[depth:])

    def node(edges: np.ndarray, depth: int) -> _Node:
        if prune and depth > 1 and completions(depth) >= _WORTH_TESTING:
            present = ~np.isin(complex_.edge_face, faces[depth:])
            proof = solver_at(depth).certify(complex_.circuits(edges), None, None, present, limit)
            edges = edges[~proof.irregular]
        tree = trees.get(faces[depth]) if depth < len(faces) else None
        return _Node(edges, depth, tree and tree.root)

    def children(parent: _Node) -> tuple[int, Callable[[int], _Node]]:
        limit.deadline.check()
        edges, depth, walked = parent
        if depth == len(faces) or not len(edges):
            return 0, lambda _: parent
        face, n_branches = faces[depth], 0
        if walked is None:
            options = choices(shapes[face])
        else:
            options = trees[face].regular(walked, limit)
            n_branches, branch = trees[face].children(walked)
        # Chunks of partial states are short, since a resumed list makes one of each depth again.
        chunk = max(int(longest / completions(depth + 1)), longest // 16, 1)
        total = len(edges) * len(options)
        n_chunks = -(-total // chunk)

        def child(number: int) -> _Node:
            if number >= n_chunks:
                return _Node(edges, depth, branch(number - n_chunks))
            wanted = np.arange(number * chunk, min((number + 1) * chunk, total))
            head, option = np.divmod(wanted, len(options))
            # There and back, so that neighbours differ in one face and warm starts stay warm.
            option = np.where(head % 2, len(options) - 1 - option, option)
            longer = edges.take(head, axis=0)
            longer[:, complex_.rows[face]] = options.take(option, axis=0)
            return node(longer, depth + 1)

        return n_chunks + n_branches, child

    for (edges, depth, _), after in depth_first(node(complex_.start[None], 0), children, position):
        yield edges if depth == len(faces) else edges[:0], after


def _stream(shape: Shape, regular: bool = True) -> Iterator[np.ndarray]:
    """A polygon's triangulations, or just the `regular` ones, in chunks."""
    own = polygon(shape)
    if not (own.tables.rows[:, 1] > 1).any():
        return iter([own.start[None]])
    tree = _ReverseSearch(shape)
    chunks = (edges for edges, _ in depth_first(tree.root, tree.children))
    return map(tree.regular, chunks) if regular else chunks


class _ReverseSearch:
    """A polygon's triangulations as a tree, which can be walked with no record of visits.

    Flipping the first edge that is not convex on the polygon's own heights leads from anywhere to
    its `start`, and these steps form the tree (Avis and Fukuda, Discrete Appl. Math. 65 (1996) 21).
    A node here is a chunk of triangulations.
    """

    def __init__(self, shape: Shape) -> None:
        self._polygon = polygon(shape)
        self._face = face = FaceComplex.alone(self._polygon)
        self._solver = Solver(face.n_edges, face.n_points)
        self._chunk = max(1, _ENTRIES // face.n_edges**2)
        self.root = face.start[None]

    def regular(self, edges: np.ndarray, limit: Limit = DEFAULT_LIMIT) -> np.ndarray:
        return edges[~self._solver.certify(self._face.circuits(edges), limit=limit).irregular]

    def children(self, edges: np.ndarray) -> tuple[int, Callable[[int], np.ndarray]]:
        # The order fixes what the slots of the encoding `faces` mean in stored runs.
        starts = range(0, len(edges), self._chunk)[::-1]
        return len(starts), lambda i: self._flipped_away(edges[starts[i] : starts[i] + self._chunk])

    def _flipped_away(self, parents: np.ndarray) -> np.ndarray:
        """The triangulations whose step towards the root leads to one of `parents`."""
        flipped, convex = self._folds(parents)
        parent, row = np.nonzero(convex & (flipped >= 0))
        children = self._face.replace(parents[parent], row, flipped[parent, row])
        flipped, convex = self._folds(children)
        back, first = (~convex & (flipped >= 0)).argmax(axis=1), self._polygon.tables.rows[:, 0]
        restored = flipped[np.arange(len(back)), back] + first[back]
        return children[restored == parents[parent, row] + first[row]]

    def _folds(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each row would hold after its flip, and whether it is convex."""
        points, coefficients = np.moveaxis(self._face.circuits(edges), 2, 0)
        bends = (self._polygon.heights[points] * coefficients).sum(axis=2)
        return self._face.flipped(edges), bends > 0
