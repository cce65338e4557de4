"""Thins out the generators of a cone. The slope tests cost as much as there are generators."""

from collections.abc import Callable

import numpy as np
from numba import njit

_TOLERANCE = 1e-9
_AT_ONCE = 2048


def generators(vectors: np.ndarray, inside: np.ndarray, check: Callable[[], None]) -> np.ndarray:
    """Some of the integer `vectors` that generate the same cone, and few more than it needs.

    `inside` is positive on every vector. A sum comes after its parts in that order, so a vector is
    dropped if those kept before it generate it. `check` is called between steps.
    """
    vectors = vectors[np.argsort(vectors @ inside, kind="stable")]
    kept, count = np.empty(vectors.shape[::-1]), 0
    for first in range(0, len(vectors), _AT_ONCE):
        check()
        count = _keep_new(vectors[first : first + _AT_ONCE], kept, count)
    return kept[:, :count].T.astype(np.int64)


@njit(cache=True, nogil=True, error_model="numpy")
def _keep_new(vectors: np.ndarray, kept: np.ndarray, count: int) -> int:
    """Append to the `count` columns of `kept` each vector that is not proved to be in their cone.

    The dual simplex method minimises sum(x) over x >= 0 with kept @ x = vector. It starts from a
    basis of unit vectors, which must all leave. Its answer is checked in integers.
    """
    h = len(kept)
    inverse, weights, basic = np.empty((h, h)), np.empty(h), np.empty(h, np.int64)
    costs, slopes, column = np.empty(kept.shape[1]), np.empty(kept.shape[1]), np.empty(h)
    for vector in vectors:
        inverse[:], basic[:], costs[:count] = 0.0, -1, 1.0
        for i in range(h):
            inverse[i, i], weights[i] = 1.0, vector[i]
        determinant, generated = 1.0, False
        for _ in range(5 * h):
            row, worst = -1, _TOLERANCE
            for i in range(h):
                if (violation := abs(weights[i]) if basic[i] < 0 else -weights[i]) > worst:
                    row, worst = i, violation
            if row < 0:
                generated = _adds_up(vector, kept, basic, weights, abs(determinant))
                break
            slopes[:count] = 0.0
            for i in range(h):
                factor = inverse[row, i] * np.sign(weights[row])
                for j in range(count if factor else 0):
                    slopes[j] += factor * kept[i, j]
            entering, step = -1, 1e100
            for j in range(count):
                if (slopes[j] > _TOLERANCE) & (costs[j] < step * slopes[j]):
                    entering, step = j, costs[j] / slopes[j]
            if entering < 0:
                break
            for j in range(count):
                costs[j] -= step * slopes[j]
            for i in range(h):
                column[i] = 0.0
                for j in range(h):
                    column[i] += inverse[i, j] * kept[j, entering]
            determinant *= column[row]
            basic[row] = entering
            weights[row] /= column[row]
            for j in range(h):
                inverse[row, j] /= column[row]
            for i in range(h):
                if i != row and column[i]:
                    weights[i] -= column[i] * weights[row]
                    for j in range(h):
                        inverse[i, j] -= column[i] * inverse[row, j]
        if not generated:
            for i in range(h):
                kept[i, count] = vector[i]
            count += 1
    return count


@njit(cache=True, nogil=True)
def _adds_up(
    vector: np.ndarray, kept: np.ndarray, basic: np.ndarray, weights: np.ndarray, scale: float
) -> bool:
    """The exact check. By Cramer's rule, the weights times the determinant are integers."""
    for i in range(len(vector)):
        total = np.int64(0)
        for j in range(len(vector)):
            weight = np.rint(weights[j] * scale) if basic[j] >= 0 else 0.0
            if not (weight >= 0 and 0.5 < scale < 2.0**36 and weight < 2.0**36):
                return False
            if weight:
                total += np.int64(weight) * np.int64(kept[i, basic[j]])
        if total != np.int64(np.rint(scale)) * vector[i]:
            return False
    return True
