"""CYTools' default basis of divisors, without the second that importing CYTools takes."""

import math

import numpy as np

from .kernels import Ints


def default_basis(points: Ints) -> Ints | None:
    """The points whose divisors CYTools takes for a basis; None if its first rule finds none.

    The divisors obey one linear relation for each row of the matrix with the columns (1, p). In the
    Hermite normal form, the relations express the pivots' divisors by the others. Those are a basis
    over the integers if the pivots' product divides the index of the lattice that the points span.
    CYTools tries the shortest points as pivots first, and rotates the rest until that holds.

    Examples:
        >>> default_basis(np.array([[0, 0], [-1, -1], [0, 1], [1, 0]])).tolist()
        [2]
    """
    from flint import fmpz_mat

    count, rank = len(points), points.shape[1] + 1
    spanned = fmpz_mat(points.tolist()).hnf()
    index = math.prod(int(spanned[k, k]) for k in range(rank - 1))
    relations = np.vstack([np.ones(count, np.int64), points.T])
    # Ties fall as they do in CYTools only with the same sort, on floats.
    order = np.argsort(np.abs(points).sum(axis=1).astype(float))
    order[:rank].sort()
    pivots: list[int] = []
    for _ in range(rank * count + 1):
        settled = max(len(pivots), 1)
        order[settled:] = np.roll(order[settled:], -1)
        order[:rank].sort()
        form, pivots, product = fmpz_mat(relations[:, order].tolist()).hnf(), [], 1
        for row in range(rank):
            column = next(column for column in range(row, count) if form[row, column])
            if index % (product := product * int(form[row, column])):
                break
            pivots.append(column)
        else:
            return np.setdiff1d(np.arange(count), order[pivots])
    return None
