"""Chern classes, indices and the weak slope test, on charges (n, rank, h11)."""

from functools import cache

import numpy as np
from numba import njit

from .stack import Stack

# The weak slope test tries every combination of the summands with coefficients up to this size.
COEFFICIENT = 2
# Below this size of k.curves, the roundings of float32 add up to less than 1/4.
_SMALL = 2**15
_SIMD_WIDTH = 32


@njit(cache=True, nogil=True)
def closeness(distances: np.ndarray, scale: float) -> np.ndarray:
    """1 at no distance. It falls only as a logarithm, so it still has a slope at a random start."""
    out = np.empty(len(distances))
    for row in range(len(out)):
        out[row] = 1.0 / (1.0 + 0.25 * np.log1p(distances[row] / scale))
    return out


@njit(cache=True, nogil=True)
def squares(charges: np.ndarray, stack: Stack) -> np.ndarray:
    """kappa(., k, k) of each summand."""
    n, rank, h = charges.shape
    out = np.zeros(charges.shape, np.int64)
    kappa, support = stack.kappa, np.empty(h, np.uint64)
    for row in range(n):
        c = np.uint64(stack.classes[row])
        for a in range(rank):
            count = 0
            for i in range(h):
                support[count] = i
                count += charges[row, a, i] != 0
            for first in range(count):
                for second in range(first + 1):
                    j, m = support[first], support[second]
                    weight = (1 + (second < first)) * charges[row, a, j] * charges[row, a, m]
                    for i in range(h):
                        out[row, a, i] += weight * kappa[c, j, m, i]
    return out


@njit(cache=True, nogil=True)
def indices(charges: np.ndarray, squares: np.ndarray, stack: Stack) -> np.ndarray:
    """For each bundle, a symmetric matrix: ind(k_a) on the diagonal, ind(k_a + k_b) off it."""
    n, rank, h = charges.shape
    out = np.empty((n, rank, rank), np.int64)
    for row in range(n):
        c = stack.classes[row]
        for a in range(rank):
            total = 0
            for i in range(h):
                total += (2 * squares[row, a, i] + stack.c2[c, i]) * charges[row, a, i]
            out[row, a, a] = total // 12
            for b in range(a):
                cross = 0
                for i in range(h):
                    cross += squares[row, a, i] * charges[row, b, i]
                    cross += squares[row, b, i] * charges[row, a, i]
                out[row, a, b] = out[row, b, a] = out[row, a, a] + out[row, b, b] + cross // 2
    return out


@njit(cache=True, nogil=True)
def spectrum_defect(indices: np.ndarray, families: int, with_pairs: bool) -> np.ndarray:
    """How far the total is from -families, plus how far each index is from [-families, 0]."""
    out = np.empty(len(indices), np.int64)
    for row in range(len(indices)):
        total, excess = families, 0
        for a in range(indices.shape[1]):
            total += indices[row, a, a]
            for b in range(0 if with_pairs else a, a + 1):
                excess += max(indices[row, a, b], -families - indices[row, a, b], 0)
        out[row] = abs(total) + excess
    return out


@njit(cache=True, nogil=True)
def anomaly_deficit(squares: np.ndarray, stack: Stack) -> np.ndarray:
    """The sum over K's rays of what c2(V) exceeds c2(TX) by."""
    n, rank, h = squares.shape
    out = np.zeros(n)
    residue = np.empty(h, np.int64)
    for row in range(n):
        c = stack.classes[row]
        for i in range(h):
            residue[i] = 2 * stack.c2[c, i]
            for a in range(rank):
                residue[i] += squares[row, a, i]
        for r in range(stack.ray_ends[c], stack.ray_ends[c + 1]):
            margin = 0
            for i in range(h):
                margin += stack.rays[r, i] * residue[i]
            out[row] += 0.5 * max(-margin, 0)
    return out


@njit(cache=True, nogil=True)
def c1_size(charges: np.ndarray) -> np.ndarray:
    """The 1-norm of c1(V)."""
    out = np.zeros(len(charges), np.int64)
    for row in range(len(charges)):
        for i in range(charges.shape[2]):
            total = 0
            for a in range(charges.shape[1]):
                total += charges[row, a, i]
            out[row] += abs(total)
    return out


@njit(cache=True, nogil=True)
def trivial_parts(charges: np.ndarray) -> np.ndarray:
    """How many of the k_a and the k_a + k_b vanish."""
    out = np.zeros(len(charges), np.int64)
    for row in range(len(charges)):
        for a in range(charges.shape[1]):
            for b in range(a + 1):
                bits = 0
                for i in range(charges.shape[2]):
                    bits |= charges[row, a, i] + charges[row, b, i]
                out[row] += bits == 0
    return out


@njit(cache=True, nogil=True)
def slopes_can_vanish(charges: np.ndarray, curves: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Whether, for each v of `vectors`, v.k.curves has both signs or none. Curves are columns."""
    n, rank, h = charges.shape
    out, line, slopes = np.ones(n, np.bool_), np.empty(h, np.int64), np.empty(32, np.int64)
    for row in range(n):
        for v in range(len(vectors)):
            for i in range(h):
                line[i] = 0
                for a in range(rank):
                    line[i] += vectors[v, a] * charges[row, a, i]
            least, most = 0, 0
            for start in range(0, curves.shape[1], len(slopes)):
                slopes[:], size = 0, np.uint64(min(len(slopes), curves.shape[1] - start))
                for i in range(h):
                    for p in range(size if line[i] else np.uint64(0)):
                        slopes[p] += line[i] * curves[i, np.uint64(start) + p]
                for p in range(len(slopes)):
                    least, most = min(least, slopes[p]), max(most, slopes[p])
                if least < 0 < most:
                    break
            if (least < 0) != (most > 0):
                out[row] = False
                break
    return out


@cache
def combinations_of(rank: int) -> np.ndarray:
    """The vectors of the weak slope test, up to sign and multiples, with the short ones first."""
    vectors = np.indices((2 * COEFFICIENT + 1,) * rank).reshape(rank, -1).T - COEFFICIENT
    vectors = vectors[: len(vectors) // 2]
    vectors = vectors[np.gcd.reduce(vectors, axis=1) == 1]
    return np.array(vectors[np.argsort(np.abs(vectors).sum(axis=1), kind="stable")], order="C")


def slope_share(charges: np.ndarray, stack: Stack, max_charge: int) -> np.ndarray:
    """The share of v in {-2, ..., 2}^rank, with v.k != 0, for which v.k.curves has both signs."""
    small = max_charge * stack.largest_slope < _SMALL
    return _slope_share(charges, stack, _heads(charges.shape[1], small))


@cache
def _heads(rank: int, single: bool) -> np.ndarray:
    """Every v without its last entry, as columns, of which the reversed order is the negative.

    Zeros fill it up to four rows, and to a length that lets the inner loop run on SIMD vectors.
    """
    shape = (2 * COEFFICIENT + 1,) * (rank - 1)
    heads = np.indices(shape).reshape(rank - 1, -1) - COEFFICIENT
    padded = np.pad(heads, [(0, 4 - len(heads)), (0, -heads.shape[1] % _SIMD_WIDTH)])
    return padded.astype(np.float32 if single else np.float64)


@njit(cache=True, nogil=True, fastmath=True)
def _slope_share(charges: np.ndarray, stack: Stack, heads: np.ndarray) -> np.ndarray:
    """Given the head of v, the last entries that leave no slope negative form an interval.

    So one interval stands for five vectors. An integer is >= 0 when it is > -1/2, and that margin
    makes floating point exact here.
    """
    n, rank, h = charges.shape
    choices = 2 * COEFFICIENT + 1
    n_heads, ends = choices ** (rank - 1), stack.curve_ends
    out = np.empty(n)
    # For each head, the interval is -bounds[0] < last entry < bounds[1].
    bounds = np.empty((2, heads.shape[1]), heads.dtype)
    longest = 0
    for c in range(len(ends) - 1):
        longest = max(longest, ends[c + 1] - ends[c])
    # The slopes on the curves: the head's summands come first, and the last one is in row 4.
    y, halves = np.zeros((5, longest), heads.dtype), np.empty(longest, heads.dtype)
    last = y[4]
    for row in range(n):
        start, stop = ends[stack.classes[row]], ends[stack.classes[row] + 1]
        for a in range(rank):
            slopes = y[a + (5 - rank) * (a == rank - 1)]
            slopes[: stop - start] = 0.0
            for i in range(h):
                charge, curves = charges[row, a, i], stack.curves[i, start:stop]
                for p in range(len(curves) if charge else 0):
                    slopes[p] += np.int32(charge * curves[p])
        for p in range(stop - start):
            halves[p] = 0.5 / max(abs(last[p]), 0.125)
        bounds[:] = COEFFICIENT + 0.5
        for p in range(stop - start):
            bound, half = bounds[np.int64(last[p] < 0)], halves[p]
            scale = half + half
            y0, y1, y2, y3 = y[0, p] * scale, y[1, p] * scale, y[2, p] * scale, y[3, p] * scale
            for j in range(heads.shape[1]):
                x = half + heads[0, j] * y0 + heads[1, j] * y1 + heads[2, j] * y2 + heads[3, j] * y3
                bound[j] = x if x < bound[j] else bound[j]
        one_signed, zero = 0.0, 0.0
        for j in range(n_heads):
            bounds[0, j], bounds[1, j] = np.floor(bounds[0, j]), np.floor(bounds[1, j])
            width = bounds[0, j] + bounds[1, j] + 1.0
            one_signed += width if width > 0.0 else 0.0
        # v.k = 0 when neither v nor -v has a negative entry. With v = 0 alone, nothing is to do.
        if one_signed == 1.0:
            out[row] = 1.0
            continue
        for j in range(n_heads):
            opposite = np.uint64(n_heads - 1 - j)
            below, above = bounds[1, opposite], bounds[0, opposite]
            below = below if below < bounds[0, j] else bounds[0, j]
            above = above if above < bounds[1, j] else bounds[1, j]
            width = below + above + 1.0
            zero += width if width > 0.0 else 0.0
        out[row] = 1.0 - 2.0 * (one_signed - zero) / max(choices * n_heads - zero, 1.0)
    return out


@njit(cache=True, nogil=True)
def in_divisor_basis(charges: np.ndarray, stack: Stack) -> np.ndarray:
    """The charges over the basis in which the threefold was given."""
    n, rank, h = charges.shape
    out = np.zeros(charges.shape, np.int64)
    for row in range(n):
        c = stack.classes[row]
        for a in range(rank):
            for i in range(h):
                for j in range(h if charges[row, a, i] else 0):
                    out[row, a, j] += charges[row, a, i] * stack.basis[c, i, j]
    return out


@njit(cache=True, nogil=True)
def in_order(charges: np.ndarray) -> np.ndarray:
    """Each bundle with its summands in lexicographic order."""
    n, rank, h = charges.shape
    out = np.empty(charges.shape, np.int64)
    for row in range(n):
        for a in range(rank):
            place = 0
            for b in range(rank):
                i = 0
                while i < h and charges[row, a, i] == charges[row, b, i]:
                    i += 1
                place += b < a if i == h else charges[row, b, i] < charges[row, a, i]
            for i in range(h):
                out[row, place, i] = charges[row, a, i]
    return out


@njit(cache=True, nogil=True)
def walk(slots: np.ndarray, up: np.ndarray, down: np.ndarray, most: int) -> None:
    """Pass a unit from slot `down[row, step]` to `up[row, step]`, where both stay within bounds."""
    for row in range(len(slots)):
        for step in range(up.shape[1]):
            i, j = up[row, step], down[row, step]
            allowed = (slots[row, i] < most) & (slots[row, j] > 0)
            slots[row, i] += allowed
            slots[row, j] -= allowed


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
