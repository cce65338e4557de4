"""The intersection form and c2 of a threefold, up to a change of basis in GL(h11, Z)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpz, fmpz_mat

from . import kernels

# Prime powers, in the order in which they are worth trying.
_MODULI = (2, 3, 4, 5, 7, 8, 9, 11, 13, 16, 17, 19, 23, 25, 27, 29, 31, 32, 49, 64, 81)
_EFFORT, _LARGEST_SIDE, _MOST_LISTED = 3_000_000, 201, 250
_ROUNDS, _STEPS, _MOST_SKEW = 3, 60, 1e3


class Forms(NamedTuple):
    """kappa and c2 in one basis of H^2(X, Z)."""

    kappa: np.ndarray
    c2: np.ndarray

    def in_basis(self, rows: np.ndarray) -> "Forms":
        """The forms in the basis whose elements are `rows`."""
        return Forms(np.ascontiguousarray(_pulled_back(self.kappa, rows)), rows @ self.c2)

    def key(self) -> bytes:
        return self.kappa.tobytes() + self.c2.tobytes()

    def contents(self) -> tuple[int, int]:
        return int(np.gcd.reduce(self.kappa, axis=None)), int(np.gcd.reduce(self.c2))

    def primitive(self) -> "Forms":
        """Without their common factors, which would hide them modulo those primes."""
        of_kappa, of_c2 = self.contents()
        return Forms(self.kappa // (of_kappa or 1), self.c2 // (of_c2 or 1))


def invariants(forms: Forms, vectors: int) -> tuple[object, ...]:
    """What equivalent forms share, from each modulus with at most so many vectors."""
    bare, moduli = forms.primitive(), [*_moduli(len(forms.c2), vectors)] or [2]
    counts = [kernels.value_counts(*bare, q) for q in moduli[2:]]
    counts += [kernels.rank_counts(*bare, q) for q in moduli[:2]]
    return forms.contents(), *(hash(table.tobytes()) for table in counts)


def isomorphism(source: Forms, target: Forms, vectors: int) -> np.ndarray | None:
    """A unimodular matrix with `source.in_basis(matrix) == target`, if its rows are in a box of
    about so many vectors."""
    n = len(source.c2)
    side = min(2 * max(1, int((vectors ** (1 / n) - 1) / 2)) + 1, _LARGEST_SIDE)
    found = np.empty((1, n, n), np.int64)
    count = kernels.find_isomorphisms(*source, *target, side, 0, 2, _EFFORT, found)
    return found[0] if count == 1 else None


def isomorphisms_modulo(source: Forms, target: Forms, prime: int) -> np.ndarray | None:
    """All that have determinant 1 or -1 modulo a prime, or None if they are too many to list."""
    found = np.empty((_MOST_LISTED, *source.kappa.shape[1:]), np.int64)
    count = kernels.find_isomorphisms(*source, *target, prime, prime, prime, _EFFORT, found)
    return found[:count] if 0 <= count < len(found) else None


def obstruction(source: Forms, target: Forms, vectors: int) -> int | None:
    """A modulus under which no matrix of determinant ±1 relates two forms of equal contents."""
    n = len(source.c2)
    pair, found = (*source.primitive(), *target.primitive()), np.empty((1, n, n), np.int64)
    for q in _moduli(n, vectors):
        prime = int(fmpz(q).factor()[0][0])
        if kernels.find_isomorphisms(*pair, q, q, prime, _EFFORT, found) == 0:
            return q
    return None


def inverse(matrix: np.ndarray) -> np.ndarray:
    rows = fmpz_mat(matrix.tolist()).inv().tolist()
    return np.array([[int(entry) for entry in row] for row in rows], np.int64)


def reducing_bases(all_forms: Sequence[Forms]) -> np.ndarray:
    """For each of some forms of one h11, a basis that is nearly canonical.

    Among Euclidean metrics of determinant 1, a stable tensor has its least norm in just one (Kempf
    and Ness, 1979). Bases that are LLL-reduced for that metric differ by small matrices, whatever
    basis the forms came in. An unstable tensor has no such metric, and the descent is cut short.
    """
    kappas, c2s = (np.array(arrays) for arrays in zip(*all_forms, strict=True))
    bases = np.tile(np.eye(c2s.shape[1], dtype=np.int64), (len(c2s), 1, 1))
    for _ in range(_ROUNDS):
        frames = _frames(_pulled_back(kappas, bases), np.einsum("sij,sj->si", bases, c2s))
        lattices = np.rint(np.linalg.inv(frames) * 2**20).astype(np.int64)
        changes = [fmpz_mat(rows).lll(True)[1].tolist() for rows in lattices.tolist()]
        bases = np.array(changes, np.int64) @ bases
    return bases


def _frames(kappas: np.ndarray, c2s: np.ndarray) -> np.ndarray:
    """Rows that are orthonormal in the metric of least norm, by descent along the moment map."""
    count, n = c2s.shape
    frames = np.tile(np.eye(n), (count, 1, 1))
    # c2 is about ten times kappa, and neither should drown the other.
    cubics, linears = kappas.astype(float), c2s[:, :, None] / 10
    for _ in range(_STEPS):
        cubic, linear = _pulled_back(cubics, frames).reshape(count, n, -1), frames @ linears
        moment = 3 * cubic @ cubic.mT + linear @ linear.mT
        moment *= n / np.trace(moment, axis1=1, axis2=2)[:, None, None]
        stepped = np.linalg.solve(3 * np.eye(n) + moment, frames)
        stepped /= np.abs(np.linalg.det(stepped))[:, None, None] ** (1 / n)
        tame = np.abs(stepped).max(axis=(1, 2)) < _MOST_SKEW
        frames[tame] = stepped[tame]
    return frames


def _pulled_back(kappa: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """kappa(row_i, row_j, row_k), for one form or a stack of them."""
    for _ in range(3):
        flat = kappa.reshape(*kappa.shape[:-2], -1)
        kappa = np.moveaxis((rows @ flat).reshape(kappa.shape), -3, -1)
    return kappa


def _moduli(n: int, vectors: int) -> Iterator[int]:
    return (q for q in _MODULI if q**n <= vectors)
