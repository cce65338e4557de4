"""The metric on the Kähler moduli, computed so that thin cones lose no digits."""

import numpy as np

from .intersections import Volumes


def kahler_metric(volumes: Volumes, points: np.ndarray, charges: np.ndarray) -> np.ndarray:
    """The metric of one state in the toric basis: the inverse of G = 4 (tau tau - V A).

    The eigenvalues of G spread over many orders of magnitude. On the smallest divisors that form a
    basis, G is nonetheless well conditioned once its diagonal is scaled to 1. So it is factorised
    there, and the factor is carried to the toric basis by the integer `charges`.
    """
    from scipy.linalg import solve_triangular

    contracted = np.diag(volumes.diagonal)
    a, b = volumes.curves.T
    contracted[a, b] = contracted[b, a] = volumes.pairs
    inverse = 4 * (np.outer(volumes.divisors, volumes.divisors) - volumes.total * contracted)
    kept = _smallest_basis(points, inverse.diagonal())
    lengths = np.sqrt(inverse[kept, kept])
    lower = np.linalg.cholesky(inverse[np.ix_(kept, kept)] / np.outer(lengths, lengths))
    factor = solve_triangular(lower, (charges[:, kept] / lengths).T, lower=True)
    metric = factor.T @ factor
    # The smallest eigenvalue can be below the rounding of the entries, and must stay positive.
    metric[np.diag_indices(len(kept))] *= 1 + 8 * len(kept) * np.finfo(float).eps
    return metric


def _smallest_basis(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """All points but the origin and four independent ones, which are as large as possible."""
    dropped: list[int] = []
    for point in np.argsort(-sizes):
        if np.linalg.matrix_rank(points[[*dropped, point]]) > len(dropped):
            dropped.append(point)
        if len(dropped) == 4:
            break
    return np.delete(np.arange(len(points)), [0, *dropped])
