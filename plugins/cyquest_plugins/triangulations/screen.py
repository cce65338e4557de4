"""A quick, exact proof that a triangulation is irregular, which finds nearly all such states.

Heights fold the surface along each interior edge e by some w_e, and they give the triangulation iff
every w_e > 0. The folds are in equilibrium (Maxwell, 1864). At a point inside a 2-face, the sum of
w_e times e's direction is zero. At a point inside an edge of the polytope, the sum of w_e times e's
lattice height above that edge is the same for each 2-face: the second difference s > 0 of the
heights along the edge.

If one term of an equation is alone in its sign, its unknown is a positive sum of the others, so it
can be eliminated with no loss. If all terms have one sign, there is no solution. Repeating the
first step mostly leads to the second where there is none. All arithmetic is in integers. Equations
that grow too large are dropped, which can lose a proof and never gives a false one.
"""

from collections.abc import Callable
from math import gcd

import numpy as np
from numba import njit

from .complex import FaceComplex, Spread
from .exact import Limit
from .polygon import Polygon
from .solver import Solver
from .sweeps import Sweeper

_SOLVED = 800  # edges; with fewer, too many of the states that are left are regular
_MOST_TERMS = 256
_LARGEST = 1 << 20  # coefficient; a sum of two products of three still fits in 64 bits


class Screen:
    """The equations of a complex. Each corner has one, with plane vectors for coefficients."""

    def __init__(self, complex_: FaceComplex, sweeper: Sweeper) -> None:
        self._complex, self._sweeper = complex_, sweeper
        faces, labels = complex_.polygons, complex_.tables.corners[:, 0]
        self._projections = np.concatenate([_projections(face) for face in faces])
        normals, second_rows = self._projections[:, 0], self._projections[:, 1]
        on_edge = normals.any(axis=1) & ~second_rows.any(axis=1)
        self._points = np.where(on_edge, labels, -1)

        # The row of each s, as a circuit: its point, and the two next to it on the edge.
        self._differences = np.zeros((self._points.max() + 1, 2, 4), np.int16)
        owners = np.repeat(np.arange(len(faces)), [len(face.shape) for face in faces])
        places = np.column_stack([owners, sweeper.xy])
        label_at = dict(zip(map(tuple, places.tolist()), labels.tolist(), strict=True))
        for corner in np.flatnonzero(on_edge):
            along = np.array([0, normals[corner, 1], -normals[corner, 0]])
            line = [label_at[*(places[corner] + step * along).tolist()] for step in (-1, 0, 1)]
            self._differences[labels[corner]] = [*line, 0], [1, -2, 1, 0]
        # Under half of the rows outlast the elimination.
        self._solver = Solver(len(sweeper.rows) // 2, complex_.n_points)

    def refutes(self, quads: np.ndarray, spread: Callable[[int], Spread]) -> np.ndarray:
        """Which of the sweeper's walks are proved irregular. `spread(n)` shares out n of them."""
        sweeper, n = self._sweeper, len(quads)
        given = sweeper.xy, self._projections, self._points, sweeper.ends(quads)
        refuted = np.zeros(n, bool)
        left = np.ones((n, len(sweeper.rows) + len(self._differences)), bool)
        spread(n)(lambda states: _refute(*given, states, refuted, left))
        if len(sweeper.rows) > _SOLVED and len(states := np.flatnonzero(~refuted)):
            # The rows that are left imply the others, and take half as long to solve.
            circuits = self._complex.circuits(sweeper.edges(quads[states]))[:, sweeper.rows]
            left[:, len(sweeper.rows) :] &= self._differences[:, 1].any(axis=1)
            shape = self._solver.n_rows, 2, 4
            cores = [
                np.resize(np.concatenate([own, self._differences])[left[state]], shape)
                for state, own in zip(states, circuits, strict=True)
            ]
            lanes = np.arange(len(states))
            proof = self._solver.certify(np.array(cores), lanes, spread(len(lanes)), limit=Limit(0))
            refuted[states] = proof.irregular
        return refuted


def _projections(face: Polygon) -> np.ndarray:
    """For each point of a polygon, the matrix that turns an edge's direction into its coefficient.

    It is the identity inside, the inward normal over a zero row on a side, and zero at a vertex.
    A hollow polygon has no equations.
    """
    xy = np.array(face.shape)
    matrices, sides = np.tile(np.eye(2, dtype=np.int64), (len(xy), 1, 1)), np.zeros(len(xy), int)
    at = first = int(np.lexsort(xy.T)[0])
    while True:  # gift wrapping, anticlockwise
        steps = xy - xy[at]
        areas = np.outer(steps[:, 0], steps[:, 1]) - np.outer(steps[:, 1], steps[:, 0])
        at = int(((areas >= 0).all(axis=1) * np.abs(steps).sum(axis=1)).argmax())
        on_side, (x, y) = areas[at] == 0, steps[at] // gcd(*steps[at])
        matrices[on_side] = [[-y, x], [0, 0]]
        sides += on_side
        if at == first:
            return matrices * (sides < 2)[:, None, None] * (not face.hollow)


@njit(cache=True, nogil=True, error_model="numpy")
def _refute(
    xy: np.ndarray,
    projections: np.ndarray,
    points: np.ndarray,
    ends: np.ndarray,
    states: np.ndarray,
    refuted: np.ndarray,
    left: np.ndarray,
) -> None:
    """Fill `refuted` for `states`, and clear the unknowns that are eliminated from `left`.

    The unknowns are the folds, then the s of each point. `points` is -1 for a corner that has none.
    """
    n, n_edges = len(xy), ends.shape[1]
    n_unknowns = n_edges + points.max() + 1
    terms = np.empty((n, _MOST_TERMS, 3), np.int32)  # each equation's unknowns, with their vectors
    sizes = np.zeros(n, np.int64)
    unseen = np.zeros(n, np.bool_)  # the equation has changed since it was last looked at
    # The equations that have held each unknown, as linked lists of (equation, next link).
    heads, links = np.empty(n_unknowns, np.int32), np.empty((64 * n_unknowns + 1, 2), np.int32)
    place = np.full(n_unknowns, -1, np.int32)  # of each unknown in the equation being rewritten
    pivot = np.empty((_MOST_TERMS, 2), np.int64)  # the unknowns of a positive sum, and weights
    for state in states:
        sizes[:], unseen[:], heads[:], used = 0, True, -1, 0
        for k in range(n + 2 * n_edges):
            if k < n:
                at, unknown, x, y = k, n_edges + points[k], -1 * (points[k] >= 0), 0
            else:
                unknown, end = (k - n) >> 1, (k - n) & 1
                at, other = ends[state, unknown, end], ends[state, unknown, 1 - end]
                dx, dy = xy[other, 0] - xy[at, 0], xy[other, 1] - xy[at, 1]
                x = projections[at, 0, 0] * dx + projections[at, 0, 1] * dy
                y = projections[at, 1, 0] * dx + projections[at, 1, 1] * dy
            if (x or y) and sizes[at] < _MOST_TERMS:
                size = sizes[at]
                terms[at, size, 0], terms[at, size, 1], terms[at, size, 2] = unknown, x, y
                links[used, 0], links[used, 1], heads[unknown] = at, heads[unknown], used
                sizes[at], used = size + 1, used + 1
        for at in range(n):
            sizes[at] *= sizes[at] < _MOST_TERMS

        # Short equations go first, which keeps the others short. The limit on their length rises
        # when a pass finds little, and the last passes go on until they find nothing.
        limit = 3
        while limit < 2 * _MOST_TERMS and not refuted[state]:
            eliminated = 0
            for at in range(n):
                while unseen[at] and sizes[at] <= limit:
                    unseen[at] = False
                    lone, scale, count = _lone_term(terms, at, sizes[at], pivot)
                    if lone < 0:
                        refuted[state] |= count > 0
                        break
                    link, eliminated, left[state, lone] = heads[lone], eliminated + 1, False
                    while link >= 0:
                        other, link = links[link, 0], links[link, 1]
                        unseen[other] = True
                        used = _substitute(
                            terms, sizes, other, lone, scale, pivot, count, place,
                            heads, links, used,
                        )  # fmt: skip
                if refuted[state]:
                    break
            if eliminated < 2 + n // 64:
                limit += 0 if eliminated and limit >= _MOST_TERMS else 1 + limit // 2


@njit(cache=True, nogil=True, inline="always")
def _lone_term(terms: np.ndarray, at: int, size: int, pivot: np.ndarray) -> tuple[int, int, int]:
    """Find a component of an equation that reads: scale * lone = a positive sum of `count` terms.

    The sum goes into `pivot`. `lone` is -1 if there is no such component, and `count` is then
    positive if one reads 0 = a positive sum. It is enough to try the components across each
    term's vector, or the one along them if they are all parallel.
    """
    for k in range(size):
        across_x, across_y = np.int64(terms[at, k, 2]), -np.int64(terms[at, k, 1])
        above = below = 0
        for attempt in range(2):
            for j in range(size):
                value = across_x * terms[at, j, 1] + across_y * terms[at, j, 2]
                above, below = above + (value > 0), below + (value < 0)
                if min(above, below) > 1:
                    break
            parallel = attempt == 1
            if above + below:
                break
            across_x, across_y = -across_y, across_x
        if min(above, below) == 0:
            return -1, 0, 1
        if min(above, below) == 1:
            sign, lone, scale, count, common = 1 if below == 1 else -1, -1, 0, 0, 0
            for j in range(size):
                value = sign * (across_x * terms[at, j, 1] + across_y * terms[at, j, 2])
                pivot[count, 0], pivot[count, 1] = terms[at, j, 0], value
                count += value > 0
                common = common if common == 1 else gcd(common, value)
                if value < 0:
                    lone, scale = terms[at, j, 0], -value
            if common > 1:
                for j in range(count):
                    pivot[j, 1] //= common
            return lone, scale // common, count
        if parallel:
            break
    return -1, 0, 0


@njit(cache=True, nogil=True, inline="always")
def _substitute(
    terms: np.ndarray,
    sizes: np.ndarray,
    at: int,
    lone: int,
    scale: int,
    pivot: np.ndarray,
    count: int,
    place: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
    used: int,
) -> int:
    """Multiply an equation by `scale`, and put the pivot's sum in place of `lone`.

    Returns how many links are then in use.
    """
    size, found = sizes[at], -1
    for j in range(size):
        found = j if terms[at, j, 0] == lone else found
    if found < 0:
        return used
    if size + count > _MOST_TERMS or used + count >= len(links):
        sizes[at] = 0
        return used
    lone_x, lone_y = terms[at, found, 1], terms[at, found, 2]
    for j in range(count):
        place[pivot[j, 0]] = j
    kept = largest = 0
    for j in range(size + count):
        if j < size:
            unknown, x, y = terms[at, j, 0], scale * terms[at, j, 1], scale * terms[at, j, 2]
        else:
            unknown, x, y = pivot[j - size, 0], 0, 0
        if place[unknown] >= 0:
            weight, place[unknown] = pivot[place[unknown], 1], -1
            x, y = x + weight * lone_x, y + weight * lone_y
            if j >= size:
                links[used, 0], links[used, 1], heads[unknown] = at, heads[unknown], used
                used += 1
        terms[at, kept, 0], terms[at, kept, 1], terms[at, kept, 2] = unknown, x, y
        kept += (j != found) & ((x | y) != 0)
        largest = max(largest, abs(x), abs(y))
    sizes[at] = kept if largest < _LARGEST else 0
    return used
