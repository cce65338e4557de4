"""The same cohomology by plain linear algebra in FLINT, with none of the compiled code.

It takes no short cut through components or duality, and has a prime and a polynomial of its own.
"""

import random
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from cyquest_plugins.polytopes import import_cytools

_PRIME = 2**61 - 1

Weight = tuple[int, ...]
Rays = frozenset[int]


class Reference:
    """The hypersurface of a fan, given as for `Hypersurface`."""

    def __init__(self, rays: Any, cones: Any) -> None:
        from flint import fmpz_mat

        # In a basis of short vectors, so that boxes of weights are small.
        self.rays = np.array(fmpz_mat(np.transpose(rays).tolist()).lll().tolist(), np.int64).T
        self.cones = np.sort(cones)
        # The simplices by their number of rays. The empty one makes the cohomology reduced.
        self.simplices = [
            sorted({face for cone in self.cones.tolist() for face in combinations(cone, size)})
            for size in range(6)
        ]
        self.boundaries = [np.zeros((1, 0), np.int64), *map(self._boundary, range(1, 6))]
        monomials, rng = import_cytools().Polytope(self.rays).dual().points(), random.Random(1)
        self.polynomial = [(m, rng.randrange(1, _PRIME)) for m in np.array(monomials)]
        self._bases = cache(self._find_bases)
        self._betti = cache(self._find_betti)
        self.cohomology = cache(self._cohomology)

    def _cohomology(self, divisor: tuple[int, ...]) -> list[int]:
        """h^0 to h^3, from the long exact sequence of 0 -> O(D - X) -> O(D) -> O_X(D) -> 0."""
        below, above = self._weights(np.array(divisor) - 1), self._weights(np.array(divisor))
        maps = [self._map(below, above, q) for q in range(5)]
        ranks = [matrix.rank() for matrix in maps]
        return [maps[q].ncols() - ranks[q] + maps[q + 1].nrows() - ranks[q + 1] for q in range(4)]

    def _weights(self, a: np.ndarray) -> dict[Weight, Rays]:
        """Each weight that has some cohomology, with the rays on which it is negative."""
        corners = np.linalg.solve(self.rays[self.cones], -a[self.cones, None])[..., 0]
        low, high = np.rint([corners.min(axis=0), corners.max(axis=0)]).astype(int)
        found: dict[Weight, Rays] = {}
        for first in range(low[0], high[0] + 1):
            box = np.indices([1, *(high - low + 1)[1:]]).reshape(4, -1).T + np.r_[first, low[1:]]
            signs = box @ self.rays.T + a < 0
            codes = signs @ (1 << np.arange(len(a)))
            for code, example in zip(*np.unique(codes, return_index=True), strict=True):
                negative = frozenset(np.flatnonzero(signs[example]).tolist())
                if any(self._betti(negative)):
                    found |= dict.fromkeys(map(tuple, box[codes == code].tolist()), negative)
        return found

    def _map(self, below: dict[Weight, Rays], above: dict[Weight, Rays], q: int) -> Any:
        """Multiplication by the polynomial on H^q, with a row for each class of D - X."""
        from flint import nmod_mat

        first_column, n_columns = {}, 0
        for weight, negative in above.items():
            if number := self._betti(negative)[q]:
                first_column[weight], n_columns = n_columns, n_columns + number
        cocycles = [
            (weight, cocycle)
            for weight, negative in below.items()
            if self._betti(negative)[q]
            for cocycle in self._bases(negative, q)[0]
        ]
        matrix = nmod_mat(len(cocycles), n_columns, _PRIME)
        monomials = np.array([monomial for monomial, _ in self.polynomial])
        for row, (weight, cocycle) in enumerate(cocycles if n_columns else []):
            images = map(tuple, (monomials + weight).tolist())
            for image, (_, coefficient) in zip(images, self.polynomial, strict=True):
                if image in first_column:
                    values = self._bases(above[image], q)[1] @ cocycle
                    for column, value in enumerate(values.tolist(), first_column[image]):
                        matrix[row, column] = coefficient * value % _PRIME
        return matrix

    def _boundary(self, size: int) -> np.ndarray:
        """A row for each simplex of this size, over those of one ray fewer."""
        columns = {face: column for column, face in enumerate(self.simplices[size - 1])}
        matrix = np.zeros((len(self.simplices[size]), len(columns)), np.int64)
        for row, simplex in enumerate(self.simplices[size]):
            for i in range(size):
                matrix[row, columns[simplex[:i] + simplex[i + 1 :]]] = (-1) ** i
        return matrix

    def _subcomplex(self, rays: Rays) -> tuple[list[list[int]], list[np.ndarray]]:
        """Its simplices of each size, and their boundaries."""
        kept = [[i for i, s in enumerate(each) if rays.issuperset(s)] for each in self.simplices]
        pairs = zip(self.boundaries, kept, [[], *kept[:-1]], strict=True)
        return kept, [boundary[rows][:, columns] for boundary, rows, columns in pairs]

    def _find_betti(self, rays: Rays) -> list[int]:
        kept, boundaries = self._subcomplex(rays)
        ranks = [_exact(boundary).rank() for boundary in boundaries]
        return [len(kept[q]) - ranks[q] - ranks[q + 1] for q in range(5)]

    def _find_bases(self, rays: Rays, q: int) -> tuple[np.ndarray, np.ndarray]:
        """Cocycles and cycles that are bases of the (co)homology, over all simplices of q rays."""
        kept, boundaries = self._subcomplex(rays)
        cocycles, cycles = _kernel(boundaries[q + 1]), _kernel(boundaries[q].T)
        pairing = cocycles @ cycles.T
        bases = np.zeros((2, self._betti(rays)[q], len(self.simplices[q])), np.int64)
        bases[:, :, kept[q]] = cocycles[_pivots(pairing.T)], cycles[_pivots(pairing)]
        return bases[0], bases[1]


def _exact(matrix: np.ndarray) -> Any:
    from flint import fmpz_mat

    return fmpz_mat(len(matrix), matrix.shape[1], matrix.ravel().tolist())


def _kernel(matrix: np.ndarray) -> np.ndarray:
    """A basis of the null space, as rows."""
    vectors, nullity = _exact(matrix).nullspace()
    return np.array(vectors.tolist(), np.int64).T[:nullity]


def _pivots(matrix: np.ndarray) -> list[int]:
    """Columns that are a basis of all."""
    reduced, _, rank = _exact(matrix).rref()
    return [next(j for j, x in enumerate(row) if x) for row in reduced.tolist()[:rank]]
