"""The Hodge numbers and the kinds of the prime toric divisors (arXiv:1712.04946)."""

from typing import NamedTuple

import numpy as np
from numba import njit

from cyquest_plugins.polytopes import Polytope
from cyquest_plugins.threefold import Threefold


class Topology(NamedTuple):
    """One prime divisor of each of `points[1:]`, with a leading axis over the states.

    Examples:
        >>> import cyquest
        >>> problem = cyquest.make_problem("search=triangulations", "polytope=tetraquadric")
        >>> batch = problem.batch(problem.space.sample(1, np.random.default_rng(0)))
        >>> int(batch["divisor_topology"].k3.sum())
        8
    """

    hodge_numbers: np.ndarray
    """(h00, h01, h02, h11)."""
    rigid: np.ndarray
    del_pezzo: np.ndarray
    """It passes the necessary test for dP_n, with n = h11 - 1."""
    diagonal: np.ndarray
    """It is a del Pezzo, and every divisor restricts to a multiple of its canonical class."""
    k3: np.ndarray


class PrimeDivisors:
    """Gives the `Topology` of the prime toric divisors on the classes of a 4D polytope.

    Examples:
        >>> quintic = Polytope([[1,0,0,0], [0,1,0,0], [0,0,1,0], [0,0,0,1], [-1,-1,-1,-1]])
        >>> threefold = Threefold(quintic)
        >>> triples = threefold.all_triples([quintic.two_faces])
        >>> PrimeDivisors(quintic, threefold).topology(triples).hodge_numbers[0, 0]
        array([ 1,  0,  4, 45])
    """

    def __init__(self, polytope: Polytope, threefold: Threefold) -> None:
        self._multiplicities = threefold.multiplicities
        incidence = polytope.incidence.astype(np.int64)
        n_facets = incidence.sum(axis=1)
        face_sizes = (incidence @ incidence.T == n_facets).sum(axis=0)
        # A dual point is inside the face dual to p's if it is -1 on p's face, and nowhere else.
        touches = polytope.dual().all_points @ polytope.points.T == -1
        inside = (touches & (touches.sum(axis=1, keepdims=True) == face_sizes)).sum(axis=0)
        is_vertex = face_sizes == 1
        self._h01, self._h02 = inside * (~is_vertex & (n_facets > 2)), inside * is_vertex

    def topology(self, triples: np.ndarray) -> Topology:
        """From the `triple_intersections` of some classes."""
        shape = (len(triples), len(self._h01) - 1)
        out = Topology(np.empty((*shape, 4), np.int64), *np.empty((4, *shape), bool))
        _classify(triples, self._multiplicities, self._h01, self._h02, out)
        return out


@njit(cache=True, nogil=True, error_model="numpy")
def _classify(
    triples: np.ndarray, multiplicities: np.ndarray, h01: np.ndarray, h02: np.ndarray, out: Topology
) -> None:
    """Write the topology of every state.

    By Noether's formula the Euler number is 12 (1 - h01 + h02) - D³, which gives h11. On a surface
    with D³ > 0, the Hodge index theorem makes D_i a multiple of D exactly if D³ (D.D_i²) equals
    (D².D_i)². So the diagonal test needs no triple of distinct divisors.
    """
    n_points = len(multiplicities)
    cubes = np.empty(n_points, np.int64)
    for state in range(len(triples)):
        table = triples[state]
        for p in range(1, n_points):
            cubes[p] = cube = table[p - n_points, 3] // multiplicities[p]
            h11 = 10 - 8 * h01[p] + 10 * h02[p] - cube
            for k, number in enumerate((1, h01[p], h02[p], h11)):
                out.hodge_numbers[state, p - 1, k] = number
            out.rigid[state, p - 1] = rigid = not (h01[p] or h02[p])
            out.del_pezzo[state, p - 1] = out.diagonal[state, p - 1] = rigid and cube > 0
            out.k3[state, p - 1] = not h01[p] and h02[p] == 1 and h11 == 20
        # Before the cubes come the rows (a, a, b) and (b, b, a) of each curve.
        row = len(table) - n_points - 1
        while table[row, 0] == table[row, 1]:
            for own, other in (row, row + 1), (row + 1, row):
                p, q = table[own, 1], table[own, 2]
                ppq, pqq = table[own, 3], table[other, 3]
                n_sheets = max(multiplicities[p], multiplicities[q])
                out.k3[state, p - 1] &= ppq == 0
                out.del_pezzo[state, p - 1] &= ppq <= 0
                out.diagonal[state, p - 1] &= ppq <= 0 and n_sheets * cubes[p] * pqq == ppq * ppq
            row -= 2
