"""Chern classes, indices and the weak slope test, on (n, 5, h11) charges of one class."""

import numpy as np
from numba import njit

# Every (v_1, ..., v_4) in {-2, ..., 2}^4, as columns. Column 624 - j is minus column j.
# The padding lets the inner loop run on whole SIMD vectors.
_PADDED = 640
_COMBINATIONS = np.pad(np.indices((5,) * 4).reshape(4, 625) - 2.0, [(0, 0), (0, _PADDED - 625)])
# Below this size of k.curves, the roundings of float32 add up to less than 1/4.
_SMALL = 2**15
_SINGLE = _COMBINATIONS.astype(np.float32)


@njit(cache=True, nogil=True)
def closeness(distances: np.ndarray, scale: float) -> np.ndarray:
    """1 at no distance. It falls only as a logarithm, so it still has a slope at a random start."""
    out = np.empty(len(distances))
    for row in range(len(out)):
        out[row] = 1.0 / (1.0 + 0.25 * np.log1p(distances[row] / scale))
    return out


@njit(cache=True, nogil=True)
def squares(charges: np.ndarray, entries: np.ndarray) -> np.ndarray:
    """kappa(., k, k) of each summand."""
    out = np.zeros(charges.shape, np.int64)
    for e in range(len(entries)):
        i, j, m, value = entries[e, 0], entries[e, 1], entries[e, 2], entries[e, 3]
        if j <= m:
            value *= 1 + (j < m)
            for row in range(len(charges)):
                for a in range(charges.shape[1]):
                    out[row, a, i] += value * charges[row, a, j] * charges[row, a, m]
    return out


@njit(cache=True, nogil=True)
def indices(charges: np.ndarray, squares: np.ndarray, c2: np.ndarray) -> np.ndarray:
    """For each bundle, a symmetric matrix: ind(k_a) on the diagonal, ind(k_a + k_b) off it."""
    n, rank, h = charges.shape
    out = np.empty((n, rank, rank), np.int64)
    for row in range(n):
        for a in range(rank):
            total = 0
            for i in range(h):
                total += (2 * squares[row, a, i] + c2[i]) * charges[row, a, i]
            out[row, a, a] = total // 12
            for b in range(a):
                cross = 0
                for i in range(h):
                    cross += squares[row, a, i] * charges[row, b, i]
                    cross += squares[row, b, i] * charges[row, a, i]
                out[row, a, b] = out[row, b, a] = out[row, a, a] + out[row, b, b] + cross // 2
    return out


@njit(cache=True, nogil=True)
def spectrum_defect(indices: np.ndarray, families: int) -> np.ndarray:
    """How far the total is from -families, plus how far each index is from [-families, 0]."""
    out = np.empty(len(indices), np.int64)
    for row in range(len(indices)):
        total, excess = families, 0
        for a in range(5):
            total += indices[row, a, a]
            for b in range(a + 1):
                excess += max(indices[row, a, b], -families - indices[row, a, b], 0)
        out[row] = abs(total) + excess
    return out


@njit(cache=True, nogil=True)
def anomaly_deficit(squares: np.ndarray, c2: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """The sum over K's rays of what c2(V) exceeds c2(TX) by."""
    n, _, h = squares.shape
    out = np.zeros(n)
    residue = np.empty(h, np.int64)
    for row in range(n):
        for i in range(h):
            residue[i] = 2 * c2[i]
            for a in range(5):
                residue[i] += squares[row, a, i]
        for r in range(len(rays)):
            margin = 0
            for i in range(h):
                margin += rays[r, i] * residue[i]
            out[row] += 0.5 * max(-margin, 0)
    return out


@njit(cache=True, nogil=True)
def c1_size(charges: np.ndarray) -> np.ndarray:
    """The 1-norm of c1(V)."""
    out = np.zeros(len(charges), np.int64)
    for row in range(len(charges)):
        for i in range(charges.shape[2]):
            total = 0
            for a in range(5):
                total += charges[row, a, i]
            out[row] += abs(total)
    return out


@njit(cache=True, nogil=True)
def trivial_parts(charges: np.ndarray) -> np.ndarray:
    """How many of the k_a and the k_a + k_b vanish."""
    out = np.zeros(len(charges), np.int64)
    for row in range(len(charges)):
        for a in range(5):
            for b in range(a + 1):
                bits = 0
                for i in range(charges.shape[2]):
                    bits |= charges[row, a, i] + charges[row, b, i]
                out[row] += bits == 0
    return out


def slope_share(charges: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """The share of v in {-2, ..., 2}^5, with v.k != 0, for which v.k.curves has both signs."""
    small = _largest_slope(charges, curves) < _SMALL
    return _slope_share(charges, curves, _SINGLE if small else _COMBINATIONS)


@njit(cache=True, nogil=True)
def _largest_slope(charges: np.ndarray, curves: np.ndarray) -> int:
    """A bound on the size of k.curves."""
    largest = longest = 0
    for charge in charges.flat:
        largest = max(largest, abs(charge))
    for curve in curves:
        length = 0
        for entry in curve:
            length += abs(entry)
        longest = max(longest, length)
    return largest * longest


@njit(cache=True, nogil=True, fastmath=True)
def _slope_share(charges: np.ndarray, whole_curves: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Given v_1 to v_4, the v_5 that leave no entry negative form an interval.

    So 625 intervals stand for all 3,125 vectors. An integer is >= 0 when it is > -1/2, and that
    margin makes floating point exact here.
    """
    n, _, h = charges.shape
    out = np.empty(n)
    # For each column of v, the interval is -bounds[0] < v_5 < bounds[1].
    bounds = np.empty((2, _PADDED), v.dtype)
    y, k = np.empty((6, len(whole_curves)), v.dtype), np.empty(1, v.dtype)
    curves = np.empty((h, len(whole_curves)), v.dtype)
    for p in range(len(whole_curves)):
        for i in range(h):
            curves[i, p] = whole_curves[p, i]
    for row in range(n):
        bounds[:] = 2.5
        y[:] = 0.0
        for a in range(5):
            for i in range(h):
                k[0] = charges[row, a, i]
                charge = k[0]
                for p in range(curves.shape[1]):
                    y[a, p] += charge * curves[i, p]
        for p in range(curves.shape[1]):
            y[5, p] = 0.5 / max(abs(y[4, p]), 0.125)
        for p in range(curves.shape[1]):
            bound, half = bounds[1 if y[4, p] < 0 else 0], y[5, p]
            scale = half + half
            y0, y1, y2, y3 = y[0, p] * scale, y[1, p] * scale, y[2, p] * scale, y[3, p] * scale
            for j in range(_PADDED):
                x = half + v[0, j] * y0 + v[1, j] * y1 + v[2, j] * y2 + v[3, j] * y3
                bound[j] = x if x < bound[j] else bound[j]
        one_signed, zero = 0.0, 0.0
        for j in range(625):
            bounds[0, j], bounds[1, j] = np.floor(bounds[0, j]), np.floor(bounds[1, j])
            width = bounds[0, j] + bounds[1, j] + 1.0
            one_signed += width if width > 0.0 else 0.0
        # v.k = 0 when neither v nor -v has a negative entry. With v = 0 alone, nothing is to do.
        if one_signed == 1.0:
            out[row] = 1.0
            continue
        for j in range(625):
            below, above = bounds[1, 624 - j], bounds[0, 624 - j]
            below = below if below < bounds[0, j] else bounds[0, j]
            above = above if above < bounds[1, j] else bounds[1, j]
            width = below + above + 1.0
            zero += width if width > 0.0 else 0.0
        out[row] = 1.0 - 2.0 * (one_signed - zero) / max(3125.0 - zero, 1.0)
    return out


@njit(cache=True, nogil=True)
def in_order(charges: np.ndarray) -> np.ndarray:
    """Each bundle with its summands in lexicographic order."""
    n, _, h = charges.shape
    out = np.empty(charges.shape, np.int64)
    for row in range(n):
        for a in range(5):
            place = 0
            for b in range(5):
                i = 0
                while i < h and charges[row, a, i] == charges[row, b, i]:
                    i += 1
                place += b < a if i == h else charges[row, b, i] < charges[row, a, i]
            for i in range(h):
                out[row, place, i] = charges[row, a, i]
    return out


@njit(cache=True, nogil=True)
def within_bounds(slots: np.ndarray, up: np.ndarray, down: np.ndarray, most: int) -> np.ndarray:
    """Whether each move keeps the slots `up` and `down` from 0 to `most`; past the end is none."""
    n, width = slots.shape
    out = np.empty((n, len(up)), np.bool_)
    can_rise, can_fall = np.ones(width + 1, np.bool_), np.ones(width + 1, np.bool_)
    for row in range(n):
        for slot in range(width):
            can_rise[slot], can_fall[slot] = slots[row, slot] < most, slots[row, slot] > 0
        for move in range(len(up)):
            out[row, move] = can_rise[np.uint64(up[move])] & can_fall[np.uint64(down[move])]
    return out
