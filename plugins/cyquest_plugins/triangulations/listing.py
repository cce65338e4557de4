"""Lists of the triangulations of one 2-face, and of the regular states of a whole complex."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from .complex import FaceComplex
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


def states(complex_: FaceComplex, prune: bool) -> Iterator[np.ndarray]:
    """Chunks of `edges` that hold every regular state once.

    The search is depth first, a face at a time, and `prune` drops irregular partial states.
    Whole states are not tested here, as the caller needs their certificates anyway.
    """
    sizes = [estimate(face.shape) for face in complex_.polygons]
    # A face with too long a list is walked once, outermost. Of the rest, the largest comes last,
    # which leaves the fewest partial states to test.
    faces = sorted(
        (face for face, size in enumerate(sizes) if size > 1),
        key=lambda f: (len(complex_.polygons[f].shape) <= MAX_LISTED_POINTS, sizes[f]),
    )
    solvers = [Solver(complex_.n_edges, complex_.n_points) for _ in faces]
    seen, tested, dropped = np.ones((3, len(faces)))
    chunk = max(1, min(_ENTRIES // max(complex_.n_edges, 1), 8192))

    def extend(partial: np.ndarray, depth: int) -> Iterator[np.ndarray]:
        if depth == len(faces):
            yield partial
            return
        # A test costs as much as one whole state, and is kept up only where it spares more.
        below = math.prod(float(sizes[face]) for face in faces[depth:])
        if prune and depth > 1 and tested[depth] < 1024 + dropped[depth] * below + seen[depth] / 64:
            present = ~np.isin(complex_.edge_face, faces[depth:])
            circuits = complex_.circuits(partial)
            regular = solvers[depth].certify(circuits, present=present).regular
            tested[depth] += len(partial)
            dropped[depth] += len(partial) - regular.sum()
            partial = partial[regular]
        seen[depth] += len(partial)
        shape = complex_.polygons[faces[depth]].shape
        lists = [choices(shape)] if len(shape) <= MAX_LISTED_POINTS else _stream(shape)
        for options in lists if len(partial) else ():
            total = len(partial) * len(options)
            for first in range(0, total, chunk):
                head, option = np.divmod(np.arange(first, min(first + chunk, total)), len(options))
                states = partial[head]
                # There and back, so that neighbours differ in one face and warm starts stay warm.
                option = np.where(head % 2, len(options) - 1 - option, option)
                states[:, complex_.rows[faces[depth]]] = options[option]
                yield from extend(states, depth + 1)

    return extend(complex_.start[None], 0)


def _stream(shape: Shape, regular: bool = True) -> Iterator[np.ndarray]:
    """A polygon's triangulations, or just the `regular` ones, in chunks, by reverse search.

    Flipping the first edge that is not convex on the polygon's own heights leads from anywhere to
    its `start`. These steps form a tree, which is walked from its root with no record of visits.
    """
    own = polygon(shape)
    yield own.start[None]
    if not (own.tables.rows[:, 1] > 1).any():
        return
    face = FaceComplex.alone(own)
    solver = Solver(face.n_edges, face.n_points)
    first = own.tables.rows[:, 0]
    chunk = max(1, _ENTRIES // face.n_edges**2)

    def folds(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        circuits = face.circuits(edges)
        return (
            circuits,
            face.flipped(edges),
            (own.heights[circuits[:, :, 0]] * circuits[:, :, 1]).sum(2) > 0,
        )

    stack = [own.start[None]]
    while stack:
        parents = stack.pop()
        _, flipped, convex = folds(parents)
        parent, row = np.nonzero(convex & (flipped >= 0))
        children = face.replace(parents[parent], row, flipped[parent, row])
        circuits, flipped, convex = folds(children)
        back = (~convex & (flipped >= 0)).argmax(axis=1)
        restored = flipped[np.arange(len(back)), back] + first[back]
        kept = restored == parents[parent, row] + first[row]
        children = children[kept]
        yield children[solver.certify(circuits[kept]).regular] if regular else children
        stack += [children[at : at + chunk] for at in range(0, len(children), chunk)]
