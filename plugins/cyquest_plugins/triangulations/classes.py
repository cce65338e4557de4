"""The complete list of the classes: a depth-first search that sets one 2-face at a time."""

import math
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from cyquest import depth_first

from .encodings import Faces, Flips
from .exact import Limit
from .listing import ReverseSearch, choices
from .polygon import Shape
from .solver import Solver

_QUICK_FACE = 12  # points; its triangulations are listed in tens of milliseconds
_WORTH_TESTING = 32  # whole states that a partial one must stand for
_WORTH_ORDERING = 256  # triangulations of a face, at most
_ENTRIES = 1 << 18  # rows of all the states in one chunk


class RegularOnly:
    """The `rule` of a term that no irregular state satisfies."""


class _Node(NamedTuple):
    """States in which the first `depth` faces are chosen.

    Where the next face has too long a list to keep, `options` are some of its triangulations.
    """

    states: np.ndarray
    depth: int
    options: np.ndarray | None = None


def candidates(
    encoding: Faces | Flips, prune: bool, limit: Limit, position: list[int] | None = None
) -> Iterator[tuple[np.ndarray, list[int]]]:
    """Chunks that hold every regular state once, each with the position after it.

    `prune` drops irregular partial states. Whole states are not tested here, as the caller needs
    their certificates anyway.
    """
    complex_ = encoding.complex
    shapes = [face.shape for face in complex_.polygons]
    kept = [encoding.free or len(shape) <= _QUICK_FACE for shape in shapes]
    sizes = [len(choices(s)) if keep else math.inf for s, keep in zip(shapes, kept, strict=True)]
    # Faces whose lists are not kept come first, where they are walked least often. Of the rest the
    # largest comes last, which leaves the fewest partial states to test.
    faces = sorted(
        (face for face, size in enumerate(sizes) if size > 1),
        key=lambda face: sizes[face] if kept[face] else -len(shapes[face]),
    )
    trees = {face: ReverseSearch(shapes[face]) for face in faces if not kept[face]}
    solver_at = cache(lambda depth: Solver(complex_.n_edges, complex_.n_points))
    longest = max(1, min(_ENTRIES // max(complex_.n_edges, 1), 8192))

    def completions(depth: int) -> float:
        return math.prod(float(sizes[face]) for face in faces[depth:])

    def node(states: np.ndarray, depth: int) -> _Node:
        if prune and depth > 1 and completions(depth) >= _WORTH_TESTING:
            present = ~np.isin(complex_.edge_face, faces[depth:])
            proof = solver_at(depth).certify(encoding.circuits(states), None, None, present, limit)
            states = states[~proof.irregular]
        is_walked = depth < len(faces) and faces[depth] in trees
        return _Node(states, depth, trees[faces[depth]].root if is_walked else None)

    def children(parent: _Node) -> tuple[int, Callable[[int], _Node]]:
        limit.deadline.check()
        states, depth, walked = parent
        if depth == len(faces) or not len(states):
            return 0, lambda _: parent
        face, n_branches = faces[depth], 0
        if walked is None:
            order = _tour(shapes[face])
            options = order[:, None] if encoding.free else choices(shapes[face])[order]
        else:
            options = trees[face].regular(walked, limit)
            n_branches, branch = trees[face].children(walked)
        # Chunks of partial states are short, since a resumed list makes one of each depth again.
        chunk = max(int(longest / completions(depth + 1)), longest // 16, 1)
        total = len(states) * len(options)
        n_chunks = -(-total // chunk)

        def child(number: int) -> _Node:
            if number >= n_chunks:
                return _Node(states, depth, branch(number - n_chunks))
            wanted = np.arange(number * chunk, min((number + 1) * chunk, total))
            head, option = np.divmod(wanted, len(options))
            # There and back, so that neighbours differ in one face and warm starts stay warm.
            option = np.where(head & 1, len(options) - 1 - option, option)
            longer = states.take(head, axis=0)
            longer[:, encoding.slots(face)] = options.take(option, axis=0)
            return node(longer, depth + 1)

        return n_chunks + n_branches, child

    root = node(encoding.start[None], 0)
    for (states, depth, _), after in depth_first(root, children, position):
        yield states if depth == len(faces) else states[:0], after


@lru_cache(maxsize=1024)
def _tour(shape: Shape) -> np.ndarray:
    """An order of a face's triangulations in which most steps are one flip, which saves pivots."""
    options = choices(shape)
    if not 2 < len(options) <= _WORTH_ORDERING:
        return np.arange(len(options))
    distances = (options[:, None] != options).sum(axis=2).astype(float)
    # Warnsdorff's rule: of the nearest, go to the one with the fewest ways on.
    order = [int((distances == 1).sum(axis=1).argmin())]
    for _ in range(len(options) - 1):
        distances[:, order[-1]] = np.inf
        order.append(int((distances[order[-1]] + (distances == 1).mean(axis=1)).argmin()))
    return np.array(order)
