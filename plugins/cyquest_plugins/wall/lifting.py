"""Lists every isomorphism of two forms, by Hensel's lemma.

An integer isomorphism is also one modulo a prime p, and those can be listed. Where the equations
have a Jacobian of full rank modulo p, each has at most one p-adic lift. If every lift either fails
or turns out to be a rational matrix, then no integer isomorphism has been missed.
"""

from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
from flint import fmpz_mat, nmod_mat

from .forms import Forms, isomorphisms_modulo

_PRIMES = (5, 7, 11, 13, 17, 19, 23)
_DIGITS = 20


class _Unsettled(Exception):
    """A lift is not unique, or is not seen to be rational."""


def all_isomorphisms(source: Forms, target: Forms, vectors: int) -> list[np.ndarray] | None:
    """Every unimodular matrix with `source.in_basis(matrix) == target`; None if that is not known.

    The forms have equal contents. A prime is tried if it gives at most so many vectors.
    """
    source, target = source.primitive(), target.primitive()
    for prime in (p for p in _PRIMES if p ** len(source.c2) <= vectors):
        if (residues := isomorphisms_modulo(source, target, prime)) is None:
            continue
        try:
            lifts = [_rational_lift(source, target, matrix, prime) for matrix in residues]
        except _Unsettled:
            continue
        whole = (m.astype(np.int64) for m in lifts if m is not None and not (m % 1).any())
        return [matrix for matrix in whole if abs(fmpz_mat(matrix.tolist()).det()) == 1]
    return None


def _rational_lift(source: Forms, target: Forms, start: np.ndarray, p: int) -> np.ndarray | None:
    """The one p-adic isomorphism that is `start` modulo p, or None if there is none."""
    matrix, n = start.astype(object), len(start)
    # Modulo p, the residuals of matrix + p * step are linear in the step.
    steps = np.eye(n * n, dtype=object).reshape(-1, n, n)
    base = _residuals(source, target, matrix)
    slopes = np.array([(_residuals(source, target, matrix + p * s) - base) // p % p for s in steps])
    echelon, rank = nmod_mat(slopes.tolist(), p).rref()
    if rank < n * n:
        raise _Unsettled
    independent = (_integers(echelon) != 0).argmax(axis=1)
    solver = _integers(nmod_mat(slopes[:, independent].tolist(), p).inv())
    modulus = p
    while modulus < 10**_DIGITS:
        residuals = _residuals(source, target, matrix)
        if (residuals % modulus).any():
            return None
        matrix -= modulus * (residuals[independent] // modulus @ solver % p).reshape(n, n)
        modulus *= p
    fractions = np.frompyfunc(lambda entry: _reconstructed(entry, modulus), 1, 1)(matrix)
    congruent = all(
        (entry - own).numerator % p == 0
        for entry, own in zip(fractions.flat, matrix.flat, strict=True)
    )
    if not congruent or _residuals(source, target, fractions).any():
        raise _Unsettled
    return fractions


def _residuals(source: Forms, target: Forms, matrix: np.ndarray) -> np.ndarray:
    """The equations of an isomorphism, in exact arithmetic."""
    image = Forms(*(form.astype(object) for form in source)).in_basis(matrix)
    entries = tuple(zip(*combinations_with_replacement(range(len(matrix)), 3), strict=True))
    return np.concatenate([(image.kappa - target.kappa)[entries], image.c2 - target.c2])


def _reconstructed(residue: int, modulus: int) -> Fraction:
    """The fraction with a small numerator and denominator that has this residue, if one has."""
    near = Fraction(residue, modulus).limit_denominator(10 ** (_DIGITS // 2 - 1))
    return Fraction(residue * near.denominator - near.numerator * modulus, near.denominator)


def _integers(matrix: nmod_mat) -> np.ndarray:
    return np.array([[int(entry) for entry in row] for row in matrix.tolist()], object)
