"""What a learner is told about each move, from how single summands and pairs respond to it.

Move `pair * h11 + i` raises charge i of the summand `ends[pair, 0]` by one, and lowers that of
`ends[pair, 1]`; -1 stands for no summand. Most kernels first fill `change[side, a, b, i]`: what
becomes of the defect of the pair (a, b), or of summand a itself if b = a, when charge i of a alone
rises (side 0) or falls (side 1). Arrays over summands have a last row of zeros, which -1 selects.
"""

from typing import Any

import numpy as np
from numba import njit

from .stack import Stack

# Distances at which the graded scores begin to flatten.
ANOMALY_SCALE = 8.0
SPECTRUM_SCALE = 4.0

# The summands, their sums and their differences fit this many SIMD lanes.
_LINES = 32

_compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_compiled
def _gather(change: np.ndarray, ends: np.ndarray, singles: np.ndarray, pairs: np.ndarray) -> None:
    """Each move's change to the defects of its own summands, and to those of their pairs."""
    _, n_rows, _, h = change.shape
    rank = n_rows - 1
    # The spare column holds the sum over the other summands for a while.
    for side in range(2):
        for a in range(rank):
            for b in range(rank):
                for i in range(h if a != b else 0):
                    change[side, a, rank, i] += change[side, a, b, i]
    for pair in range(len(ends)):
        up, down = np.uint64(ends[pair, 0] % n_rows), np.uint64(ends[pair, 1] % n_rows)
        # A transfer leaves the sum of its two summands as it is.
        both = np.float32(ends[pair, 0] >= 0 and ends[pair, 1] >= 0)
        for i in range(h):
            move = np.uint64(pair * h + i)
            singles[move] = change[0, up, up, i] + change[1, down, down, i]
            pairs[move] = change[0, up, rank, i] + change[1, down, rank, i]
            pairs[move] -= both * (change[0, up, down, i] + change[1, down, up, i])


@_compiled
def _relative(change: Any, size: Any) -> Any:
    """Close to log((size + change) / size), and within [-2, 2]."""
    change = max(change, -size)
    return (change + change) / (size + size + change)


@_compiled
def _forms(k: np.ndarray, kappa: np.ndarray, forms: np.ndarray) -> None:
    """Set forms[j, a * h11 + i] to kappa(e_j, e_i, k_a)."""
    rank, h = k.shape
    forms[:] = 0.0
    for a in range(rank):
        for m in range(h):
            for j in range(h if k[a, m] else 0):
                for i in range(h):
                    forms[j, np.uint64(a * h + i)] += k[a, m] * kappa[m, j, i]


@_compiled
def shape(charges: np.ndarray, ends: np.ndarray, max_charge: int) -> np.ndarray:
    """Whether charges grow, and whether the summands that change leave or join equal ones."""
    n, rank, h = charges.shape
    out = np.empty((n, len(ends) * h, 3), np.float32)
    twins = np.zeros(rank + 1, np.float32)
    joins, growth = np.zeros((2, rank + 1, h), np.float32), np.zeros((2, rank + 1, h), np.float32)
    for row in range(n):
        k = charges[row]
        twins[:], joins[:] = 0.0, 0.0
        for a in range(rank):
            for i in range(h):
                growth[0, a, i] = (0.5 + k[a, i]) / max_charge
                growth[1, a, i] = (0.5 - k[a, i]) / max_charge
            for b in range(rank):
                distance = 0
                for i in range(h):
                    distance += abs(k[a, i] - k[b, i])
                twins[a] += 0.5 * (distance == 0 and a != b)
                for i in range(h if distance == 1 else 0):
                    joins[0, a, i] += 0.5 * (k[a, i] < k[b, i])
                    joins[1, a, i] += 0.5 * (k[a, i] > k[b, i])
        for pair in range(len(ends)):
            up, down = ends[pair, 0], ends[pair, 1]
            for i in range(h):
                move = np.uint64(pair * h + i)
                out[row, move, 0] = growth[0, up, i] + growth[1, down, i]
                out[row, move, 1] = twins[up] + twins[down]
                out[row, move, 2] = joins[0, up, i] + joins[1, down, i]
    return out


@_compiled
def gut(charges: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The change of |c1|."""
    n, rank, h = charges.shape
    out = np.zeros((n, len(ends) * h, 1), np.float32)
    for pair in range(len(ends)):
        shift = int(ends[pair, 0] >= 0) - int(ends[pair, 1] >= 0)
        for row in range(n if shift else 0):
            for i in range(h):
                c1 = 0
                for a in range(rank):
                    c1 += charges[row, a, i]
                out[row, pair * h + i, 0] = abs(c1 + shift) - abs(c1)
    return out


@_compiled
def structure_group(charges: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Whether a changed summand becomes trivial or dual to another, or stops being so."""
    n, rank, h = charges.shape
    out = np.empty((n, len(ends) * h, 1), np.float32)
    change = np.empty((2, rank + 1, rank + 1, h), np.float32)
    singles, pairs = np.empty(out.shape[1], np.float32), np.empty(out.shape[1], np.float32)
    for row in range(n):
        change[:] = 0.0
        for a in range(rank):
            for b in range(rank):
                other, distance = int(a != b), 0
                for i in range(h):
                    distance += abs(charges[row, a, i] + other * charges[row, b, i])
                for i in range(h if distance < 2 else 0):
                    total = charges[row, a, i] + other * charges[row, b, i]
                    change[0, a, b, i] = int(total == -1) - int(distance == 0)
                    change[1, a, b, i] = int(total == 1) - int(distance == 0)
        _gather(change, ends, singles, pairs)
        for move in range(len(singles)):
            out[row, move, 0] = singles[move] + pairs[move]
    return out


@_compiled
def anomaly(charges: np.ndarray, squares: np.ndarray, stack: Stack, ends: np.ndarray) -> np.ndarray:
    """The change of the deficit, relative to its size.

    On the ray R, the margin of k +- e changes by kappa(R, e, e) / 2 +- kappa(R, e, k).
    """
    n, rank, h = charges.shape
    out = np.empty((n, len(ends) * h, 1), np.float32)
    known, m, zero = -1, 0, np.float32(0.0)
    rays, margins = np.empty((0, 0), np.float32), np.empty(0, np.float32)
    on_rays, linear = np.empty((0, 0, 0), np.float32), np.empty((0, 0, 0), np.float32)
    for row in range(n):
        c = stack.classes[row]
        if c != known:
            known, first = c, stack.ray_ends[c]
            m = (stack.ray_ends[c + 1] - first + 15) & -16
            rays, on_rays = np.zeros((h, m), np.float32), np.zeros((h, h, m), np.float32)
            linear, margins = np.zeros((rank + 1, h, m), np.float32), np.empty(m, np.float32)
            for j in range(h):
                for r in range(stack.ray_ends[c + 1] - first):
                    rays[j, r] = stack.rays[first + r, j]
                for a in range(h):
                    for i in range(h):
                        entry = np.float32(stack.kappa[c, j, a, i])
                        for r in range(m if entry else 0):
                            on_rays[a, i, r] += entry * rays[j, r]
        margins[:], linear[:] = 0.0, 0.0
        for j in range(h):
            residue = np.float32(stack.c2[c, j])
            for a in range(rank):
                residue += np.float32(0.5 * squares[row, a, j])
                charge = np.float32(charges[row, a, j])
                for i in range(h if charge else 0):
                    for r in range(m):
                        linear[a, i, r] += charge * on_rays[j, i, r]
            for r in range(m):
                margins[r] += residue * rays[j, r]
        deficit = zero
        for r in range(m):
            deficit -= min(margins[r], zero)
        for pair in range(len(ends)):
            up, down = np.uint64(ends[pair, 0] % (rank + 1)), np.uint64(ends[pair, 1] % (rank + 1))
            share = np.float32(0.5 * (int(up < rank) + int(down < rank)))
            for i in range(h):
                after = zero
                for r in range(m):
                    growth = share * on_rays[i, i, r] + linear[up, i, r] - linear[down, i, r]
                    after -= min(margins[r] + growth, zero)
                out[row, pair * h + i, 0] = _relative(after - deficit, deficit + ANOMALY_SCALE)
    return out


@_compiled
def _lean(least: np.float32, most: np.float32) -> np.float32:
    """0 if slopes from `least` to `most` can cancel; else from 1/2 to 1, the further they are."""
    one = np.float32(1.0)
    one_signed = (least >= 0) != (most <= 0)
    return np.float32(one_signed) * (one - one / (one + one + min(abs(least), abs(most))))


@_compiled
def slope(charges: np.ndarray, stack: Stack, ends: np.ndarray) -> np.ndarray:
    """Whether the slope of a changed summand can vanish, alone and beside each other summand."""
    n, rank, h = charges.shape
    out = np.empty((n, len(ends) * h, 2), np.float32)
    change = np.empty((2, rank + 1, rank + 1, h), np.float32)
    singles, pairs = np.empty(out.shape[1], np.float32), np.empty(out.shape[1], np.float32)
    # Line a * rank + b is k_a + k_b for b < a, k_a for b = a, and k_a - k_b for b > a.
    lines, slopes = np.zeros((h, _LINES), np.float32), np.empty(_LINES, np.float32)
    # The range of a line's slopes on the curves: with e_i added, with it taken away, and as it is.
    least, most = (
        np.empty((2 * h + 1, _LINES), np.float32),
        np.empty((2 * h + 1, _LINES), np.float32),
    )
    steps = np.zeros(2 * h + 1, np.float32)
    for row in range(n):
        for a in range(rank):
            for b in range(rank):
                for i in range(h):
                    lines[i, a * rank + b] = (
                        charges[row, a, i] + np.sign(a - b) * charges[row, b, i]
                    )
        least[:], most[:] = 1e30, -1e30
        c = stack.classes[row]
        for p in range(stack.curve_ends[c], stack.curve_ends[c + 1]):
            slopes[:] = 0.0
            for i in range(h):
                entry = np.float32(stack.curves[i, p])
                steps[i], steps[h + i] = entry, -entry
                for line in range(lines.shape[1] if entry else 0):
                    slopes[line] += entry * lines[i, line]
            for place in range(len(steps)):
                step = steps[place]
                for line in range(len(slopes)):
                    least[place, line] = min(least[place, line], slopes[line] + step)
                    most[place, line] = max(most[place, line], slopes[line] + step)
        leans = least
        for place in range(len(steps)):
            for line in range(len(slopes)):
                leans[place, line] = _lean(least[place, line], most[place, line])
        change[:] = 0.0
        for a in range(rank):
            for b in range(rank):
                line = a * rank + b
                for side in range(2):
                    for i in range(h):
                        growth = leans[side * h + i, line] - leans[2 * h, line]
                        change[side, a, b, i] += growth
                        if a != b:
                            change[side if b < a else 1 - side, b, a, i] += growth
        _gather(change, ends, singles, pairs)
        for move in range(len(singles)):
            out[row, move, 0], out[row, move, 1] = singles[move], np.float32(0.5) * pairs[move]
    return out


@_compiled
def _excess(index: float, families: int) -> float:
    return max(index, -families - index, 0.0)


@_compiled
def spectrum(
    charges: np.ndarray,
    squares: np.ndarray,
    indices: np.ndarray,
    stack: Stack,
    ends: np.ndarray,
    families: int,
    with_pairs: bool,
) -> np.ndarray:
    """The changes to the defect: in all, of the total index, of the summands, and of the pairs.

    ind(k +- e) - ind(k) = kappa(e, e, k) / 2 +- (kappa(e, k, k) / 2 + ind(e)).
    """
    n, rank, h = charges.shape
    out = np.empty((n, len(ends) * h, 4), np.float32)
    change = np.empty((2, rank + 1, rank + 1, h), np.float32)
    singles, pairs = np.empty(out.shape[1], np.float32), np.empty(out.shape[1], np.float32)
    net, shift = np.empty(out.shape[1], np.float32), np.zeros((2, rank + 1, h), np.float32)
    forms, odd = np.empty((h, rank * h), np.float32), np.empty(h)
    for row in range(n):
        k, c = charges[row], stack.classes[row]
        _forms(k, stack.kappa[c], forms)
        total, excess, change[:] = float(families), 0.0, 0.0
        for a in range(rank):
            total += indices[row, a, a]
            for b in range(0 if with_pairs else a, a + 1):
                index, other = indices[row, a, b], 1.0 * (a != b)
                before = _excess(index, families)
                excess += before
                for i in range(h):
                    odd[i] = 0.5 * (squares[row, a, i] + other * squares[row, b, i])
                    odd[i] += (2 * stack.kappa[c, i, i, i] + stack.c2[c, i]) // 12
                for j in range(h if a != b else 0):
                    for i in range(h if k[b, j] else 0):
                        odd[i] += k[b, j] * forms[j, np.uint64(a * h + i)]
                for i in range(h):
                    even = 0.5 * (forms[i, a * h + i] + other * forms[i, b * h + i])
                    rise, fall = even + odd[i], even - odd[i]
                    change[0, a, b, i] = change[0, b, a, i] = (
                        _excess(index + rise, families) - before
                    )
                    change[1, a, b, i] = change[1, b, a, i] = (
                        _excess(index + fall, families) - before
                    )
                    if a == b:
                        shift[0, a, i], shift[1, a, i] = rise, fall
        _gather(change, ends, singles, pairs)
        for pair in range(len(ends)):
            up, down = ends[pair, 0], ends[pair, 1]
            for i in range(h):
                after = total + shift[0, up, i] + shift[1, down, i]
                net[np.uint64(pair * h + i)] = abs(after) - abs(total)
        size = np.float32(abs(total) + excess + SPECTRUM_SCALE * families / 3)
        for move in range(len(net)):
            out[row, move, 0] = _relative(net[move] + singles[move] + pairs[move], size)
            out[row, move, 1] = _relative(net[move], size)
            out[row, move, 2] = _relative(singles[move], size)
            out[row, move, 3] = _relative(pairs[move], size)
    return out
