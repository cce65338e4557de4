"""Complete intersections in products of projective spaces (Hübsch, Calabi-Yau Manifolds, ch. 2)."""

from collections import Counter
from itertools import permutations

import numpy as np

from cyquest import UserError

MAX_EQUATIONS = 30


def topology_of(configuration: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """kappa and c2 on the hyperplane classes J_r, and the Euler number.

    Row r holds the dimension n_r of a projective space, and then the equations' degrees in it.
    """
    _check(configuration)
    dimensions, degrees = configuration[:, 0], configuration[:, 1:]
    # The product of the equations' classes, each monomial by the powers that it lacks of J_r^n_r.
    monomials = Counter({tuple(dimensions.tolist()): 1})
    for equation in degrees.T.tolist():
        before, monomials = monomials, Counter()
        for lacks, coefficient in before.items():
            for r, degree in enumerate(equation):
                if degree and lacks[r]:
                    monomials[*lacks[:r], lacks[r] - 1, *lacks[r + 1 :]] += degree * coefficient
    kappa = np.zeros((len(dimensions),) * 3, object)
    for lacks, coefficient in monomials.items():
        for order in permutations(np.repeat(range(len(lacks)), lacks)):
            kappa[order] = coefficient
    # As c1 = 0, -2 c2 and 3 c3 are the sums of the squares and of the cubes of the Chern roots.
    roots = np.vstack([np.eye(len(dimensions), dtype=int), degrees.T]).astype(object)
    counts = np.array([*(dimensions + 1).tolist(), *[-1] * degrees.shape[1]], object)
    squares = np.array([kappa @ root @ root for root in roots])
    return kappa, -(counts @ squares) // 2, counts @ (squares * roots).sum(axis=1) // 3


def _check(configuration: np.ndarray) -> None:
    dimensions, degrees = configuration[:, 0], configuration[:, 1:]
    form = "each row of `configuration` is a projective space's dimension, and then its degrees"
    if not 1 <= degrees.shape[1] <= MAX_EQUATIONS:
        raise UserError(f"{form} in 1 to {MAX_EQUATIONS} equations")
    if dimensions.min() < 1 or degrees.min() < 0 or not degrees.any(axis=0).all():
        raise UserError(
            f"{form}; no degree is negative, and no equation is constant. Give a generalised "
            "complete intersection by its `intersection_numbers`"
        )
    if len(wrong := np.flatnonzero(degrees.sum(axis=1) != dimensions + 1)):
        raise UserError(
            f"{form}, which add up to one more; those of {configuration[wrong[0]].tolist()} do not"
        )
    if (dimension := dimensions.sum() - degrees.shape[1]) != 3:
        raise UserError(f"the configuration has dimension {dimension}, and a threefold has 3")
