"""Lists of the triangulations of one 2-face."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from cyquest import depth_first

from .complex import FaceComplex
from .exact import DEFAULT_LIMIT, Limit
from .polygon import Shape, polygon
from .solver import Solver

MAX_LISTED_POINTS = 17
"""The largest face whose triangulations are kept as a list; there can be some 100,000."""

SMALL_FACE = 10  # points; its triangulations are listed in milliseconds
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


def _stream(shape: Shape, regular: bool = True) -> Iterator[np.ndarray]:
    """A polygon's triangulations, or just the `regular` ones, in chunks."""
    own = polygon(shape)
    if not (own.tables.rows[:, 1] > 1).any():
        return iter([own.start[None]])
    tree = ReverseSearch(shape)
    chunks = (edges for edges, _ in depth_first(tree.root, tree.children))
    return map(tree.regular, chunks) if regular else chunks


class ReverseSearch:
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
