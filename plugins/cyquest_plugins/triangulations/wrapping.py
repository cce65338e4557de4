"""A compiled proof that heights are generic: gift wrapping of each facet's lower hull."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def _wrap(points: np.ndarray, heights: np.ndarray) -> bool:
    """Walk over the simplices of one facet, and check that all other points lie above each.

    A simplex is held as its corners and the adjugate of their coordinates, in whole floats. The
    first has unit vectors of height zero for corners, marked -1, traded for points in turn.
    """
    dim, n = points.shape
    frames = np.empty((n, dim + 1, dim + 1))  # adjugate; corners last; determinant at the end
    frames[0] = 0.0
    weights, slacks, errors = np.empty((dim, n)), np.empty(n), np.empty(n)
    seen, last = {0}, points[dim - 1]
    for i in range(dim):
        frames[0, i, i], frames[0, i, dim] = 1.0, -1.0
    frames[0, dim, dim] = 1.0
    frame, size, missing = frames[0].copy(), 1, dim
    while size:
        size -= 1
        for i in range(dim + 1):
            for k in range(dim + 1):
                frame[i, k] = frames[size, i, k]
        volume = frame[dim, dim]
        for p in range(n):
            slacks[p] = errors[p] = volume * heights[p]
        for i in range(dim):
            height = heights[int(frame[i, dim])] if frame[i, dim] >= 0 else 0.0
            # In 3D the last coordinate counts for nothing.
            a, b, c, d = frame[i, 0], frame[i, 1], frame[i, 2], frame[i, 3] * (dim > 3)
            for p in range(n):
                weight = a * points[0, p] + b * points[1, p] + c * points[2, p] + d * last[p]
                weights[i, p] = weight
                slacks[p] -= weight * height
                errors[p] += abs(weight) * height
        if not missing:
            above = 0
            for p in range(n):
                above += slacks[p] > 1e-15 * errors[p]
            if above != n - dim:
                return False
        for i in range(missing - 1, missing) if missing else range(dim):
            for p in range(n):
                reach = abs(weights[i, p]) if missing else -weights[i, p]
                errors[p] = slacks[p] / reach if reach > 0.0 else np.inf
            best, ratio = -1, np.inf
            for p in range(n):
                best, ratio = (p if errors[p] < ratio else best), min(ratio, errors[p])
            if best < 0:
                continue
            if not missing:
                code = 1  # the corners in ascending order, 15 bits each
                for k in range(dim):
                    corner, rank = best if k == i else int(frame[k, dim]), 0
                    for m in range(dim):
                        rank += (best if m == i else frame[m, dim]) < corner
                    code += corner << 1 + 15 * rank
                if code in seen:
                    continue
                seen.add(code)
            if size == len(frames):
                frames = np.concatenate((frames, frames))
            sign = np.sign(weights[i, best])
            for k in range(dim):
                for m in range(dim):
                    swapped = frame[k, m] * weights[i, best] - frame[i, m] * weights[k, best]
                    frames[size, k, m] = sign * (frame[i, m] if k == i else swapped / volume)
                frames[size, k, dim] = best if k == i else frame[k, dim]
            frames[size, dim, dim] = abs(weights[i, best])
            size += 1
        missing = max(missing - 1, 0)
    return True


@njit(cache=True, nogil=True)
def is_generic(points: np.ndarray, heights: np.ndarray, starts: np.ndarray) -> bool:
    """`points` (dim, n) and `heights` >= 0 are those of each facet in turn, from its start.

    False also where rounding leaves any doubt.
    """
    for facet in range(len(starts) - 1):
        low, high = starts[facet], starts[facet + 1]
        if high - low > len(points) and not _wrap(points[:, low:high].copy(), heights[low:high]):
            return False
    return True
