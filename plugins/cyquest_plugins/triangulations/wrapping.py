"""A compiled proof that heights are generic: gift wrapping of each facet's lower hull.

The method is that of Chand and Kapur, J. ACM 17 (1970) 78. A facet's points are taken as vectors,
so a simplex is a basis, and the heights of its corners extend to a linear function. The heights are
generic if every other point of the facet lies strictly above each such function. Across each wall,
the next simplex takes the point that the function meets first as it is tilted about that wall.
"""

import numpy as np
from numba import njit

TIE = -1.0


@njit(nogil=True, error_model="numpy", no_cpython_wrapper=True)  # type: ignore[call-overload]
def _wrap(points: np.ndarray, heights: np.ndarray, probes: np.ndarray) -> float:
    """The largest value on `probes` of the simplices' linear functions, or `TIE`.

    A simplex is held as a frame: the adjugate of its corners' coordinates in whole floats, then a
    column of the corners, and the determinant in the last entry. The first has unit vectors of
    height zero for corners, marked -1, which are traded for points in turn.
    """
    dim, n = points.shape
    frames = np.empty((n, dim + 1, dim + 1))
    frames[0] = 0.0
    # All three are multiplied by the determinant, which makes them whole numbers.
    weights, slacks, bounds = np.empty((dim, n)), np.empty(n), np.empty(n)
    ratios, lifts, gradient = np.empty(n), np.empty(dim), np.empty(dim)
    seen, last, largest = {0}, points[dim - 1], 0.0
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
            slacks[p] = bounds[p] = volume * heights[p]
        for i in range(dim):
            lifts[i] = height = heights[int(frame[i, dim])] if frame[i, dim] >= 0 else 0.0
            # In 3D the last coordinate counts for nothing.
            a, b, c, d = frame[i, 0], frame[i, 1], frame[i, 2], frame[i, 3] * (dim > 3)
            for p in range(n):
                weight = a * points[0, p] + b * points[1, p] + c * points[2, p] + d * last[p]
                weights[i, p] = weight
                slacks[p] -= weight * height
                bounds[p] += abs(weight) * height
        above = 0
        for p in range(n):
            # Past 53 bits, floats round. Integers may wrap around, but are exact if the sum fits.
            if bounds[p] >= 2.0**53 and abs(slacks[p]) < 2.0**62:
                exact = np.int64(volume) * np.int64(heights[p])
                for i in range(dim):
                    exact -= np.int64(weights[i, p]) * np.int64(lifts[i])
                slacks[p] = exact
            above += slacks[p] > 0.0
        if not missing:
            if above != n - dim:
                return TIE
            for k in range(dim):
                gradient[k] = 0.0
                for i in range(dim):
                    gradient[k] += lifts[i] * frame[i, k] / volume
            for probe in range(len(probes)):
                value = 0.0
                for k in range(dim):
                    value += gradient[k] * probes[probe, k]
                largest = max(largest, value)
        for i in range(missing - 1, missing) if missing else range(dim):
            for p in range(n):
                reach = abs(weights[i, p]) if missing else -weights[i, p]
                ratios[p] = slacks[p] / reach if reach > 0.0 else np.inf
            best, ratio = -1, np.inf
            for p in range(n):
                best, ratio = (p if ratios[p] < ratio else best), min(ratio, ratios[p])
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
    return largest


@njit(cache=True, nogil=True)
def steepness(
    points: np.ndarray, heights: np.ndarray, starts: np.ndarray, probes: np.ndarray, out: np.ndarray
) -> None:
    """For each row of `heights`, the largest value of a simplex's linear function on `probes`.

    `points` (dim, n) and the rows are those of each facet in turn, from its start, and each facet
    has its own probes. The heights are whole floats from 0 to 2**53. `out` starts as zeros, and
    gets `TIE` where the heights are not generic.
    """
    for facet in range(len(starts) - 1):
        low, high = starts[facet], starts[facet + 1]
        if high - low == len(points) and not probes.shape[1]:  # a simplex has no tie
            continue
        own = points[:, low:high].copy()
        for row in range(len(heights)):
            if out[row] != TIE:
                value = _wrap(own, heights[row, low:high], probes[facet])
                out[row] = TIE if value == TIE else max(out[row], value)
