"""The compiled loops of `listing`: single summands, pairs, and the search for cliques."""

from typing import NamedTuple

import numpy as np
from numba import njit

from .geometry import Geometry
from .rules import Rules

CHUNK = 1 << 12
_BLOCK = 16
PATIENCE = 20_000_000
"""Steps between two returns to the caller, who may have a budget."""

PAIRED_RANK = 5
"""The rank at which the pairs' indices are constrained. Below it, a pair is dual to others."""


class Summands(NamedTuple):
    charges: np.ndarray
    codes: np.ndarray
    """Linear in the charges, ascending, and zero on a bundle's sum only if that vanishes."""
    indices: np.ndarray
    columns: np.ndarray
    """The charges and then kappa(., k, k) as columns, in floats, which hold them exactly."""
    slopes: np.ndarray
    """On the geometry's curves, with zeros up to a whole block."""
    anomalies: np.ndarray
    """kappa(., k, k) on K's rays."""

    @classmethod
    def of(cls, geometry: Geometry, charges: np.ndarray, base: int) -> "Summands":
        k = charges.astype(float)
        squares = sum(k[:, [i]] * (k @ form) for i, form in enumerate(geometry.kappa.astype(float)))
        whole = np.asarray(squares).astype(np.int64)
        return cls(
            charges,
            charges @ base ** np.arange(charges.shape[1])[::-1],
            ((2 * whole + geometry.c2) * charges).sum(axis=1) // 12,
            np.ascontiguousarray(np.vstack([k.T, whole.T])),
            (k @ np.pad(geometry.curves, [(0, -len(geometry.curves) % _BLOCK), (0, 0)]).T).astype(
                np.int32
            ),
            whole @ geometry.rays.T,
        )


class Cursor(NamedTuple):
    """A depth-first search. At depth d it has chosen `lists[d, places[d] - 1]`."""

    lists: np.ndarray
    lengths: np.ndarray
    places: np.ndarray
    depth: np.ndarray

    @classmethod
    def blank(cls, rank: int, n: int) -> "Cursor":
        return cls(*(np.zeros(shape, np.int64) for shape in [(rank, n), rank, rank, 1]))

    def position(self) -> list[int]:
        return self.places[: self.depth[0] + 1].tolist()


@njit(cache=True, nogil=True)
def scan(
    kappa: np.ndarray,
    c2: np.ndarray,
    curves: np.ndarray,
    max_charge: int,
    rules: Rules,
    first: int,
    stop: int,
) -> tuple[np.ndarray, int]:
    """The admissible line bundles of the box from number `first` on, and the number reached.

    Along the last charge x, twelve times the index is a cubic polynomial.
    """
    h, width = len(c2), 2 * max_charge + 1
    out, count = np.empty((4 * CHUNK + width, h), np.int64), 0
    k, last = np.zeros(h, np.int64), h - 1
    # For the first d charges alone: kappa(., ., k), kappa(., k, k), and 12 ind(k).
    forms, squares = np.zeros((h, h, h), np.int64), np.zeros((h, h), np.int64)
    twelve = np.zeros(h, np.int64)
    rest, changed = first // width, 0
    for i in range(last - 1, -1, -1):
        rest, k[i] = rest // width, rest % width - max_charge
    while first < stop and count < 4 * CHUNK:
        for d in range(changed, last):
            x = k[d]
            twelve[d + 1] = twelve[d] + _growth(
                x, kappa[d, d, d], forms[d, d, d], squares[d, d], c2[d]
            )
            for i in range(d + 1, h):
                squares[d + 1, i] = squares[d, i] + x * (2 * forms[d, d, i] + x * kappa[d, d, i])
                for j in range(d + 1, h):
                    forms[d + 1, i, j] = forms[d, i, j] + x * kappa[d, i, j]
        cubic = kappa[last, last, last], forms[last, last, last], squares[last, last], c2[last]
        for x in range(-max_charge, max_charge + 1):
            if (
                rules.families
                and not -12 * rules.families <= twelve[last] + _growth(x, *cubic) <= 0
            ):
                continue
            k[last] = x
            positive, negative, trivial = False, False, True
            for p in range(len(curves)):
                slope = 0
                for i in range(h):
                    slope += curves[p, i] * k[i]
                positive, negative = positive or slope > 0, negative or slope < 0
                if positive and negative:
                    break
            for i in range(h):
                out[count, i] = k[i]
                trivial &= k[i] == 0
            one_signed = rules.zero_slopes and positive != negative
            count += not (one_signed or (rules.structure_group and trivial))
        first, changed = first + width, max(last - 1, 0)
        while changed and k[changed] == max_charge:
            k[changed] = -max_charge
            changed -= 1
        k[changed] += 1
    return out[:count], first


@njit(cache=True, nogil=True)
def _growth(x: int, eee: int, eek: int, ekk: int, c2: int) -> int:
    """12 (ind(k + x e) - ind(k)), from the intersection numbers of e and k."""
    return x * (c2 + 6 * ekk + x * (6 * eek + 2 * x * eee))


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _one_signed(slopes: np.ndarray, a: int, b: int, x: int, y: int) -> bool:
    """Whether x k_a + y k_b has slopes of just one sign. The first block mostly settles it."""
    least, most = 0, 0
    for block in range(slopes.shape[1] // _BLOCK):
        for p in range(_BLOCK):
            at = np.uint64(block * _BLOCK + p)
            value = x * slopes[a, at] + y * slopes[b, at]
            least, most = min(least, value), max(most, value)
        if least < 0 < most:
            return False
    return (least < 0) != (most > 0)


@njit(cache=True, nogil=True, fastmath=True)
def link(summands: Summands, rules: Rules, rank: int, rows: np.ndarray, linked: np.ndarray) -> None:
    """For each summand a of `rows`, set the bits of those from a on that can stand beside it."""
    _, codes, indices, columns, slopes, _ = summands
    h, by_index = len(columns) // 2, rules.families > 0 and rank == PAIRED_RANK
    cross = np.empty(512)
    for a in rows:
        for start in range(a, len(codes), len(cross)):
            size = min(len(cross), len(codes) - start)
            cross[:] = 0.0
            for i in range(2 * h if by_index else 0):
                factor, column = columns[(i + h) % (2 * h), a], columns[i, start:]
                for j in range(size if factor else 0):
                    cross[j] += factor * column[j]
            for j in range(size):
                b = np.uint64(start + j)
                twice = 2 * (indices[a] + indices[b]) + np.int64(cross[j])
                if by_index & ((twice > 0) | (twice < -2 * rules.families)):
                    continue
                if rules.structure_group and codes[a] + codes[b] == 0:
                    continue
                balanced = True
                for x, y in ((1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1)):
                    if rules.zero_slopes and _one_signed(slopes, a, b, x, y):
                        balanced = False
                        break
                linked[a, (start + j) >> 3] |= balanced << ((start + j) & 7)


@njit(cache=True, nogil=True)
def narrow(
    indices: np.ndarray, families: int, linked: np.ndarray, cursor: Cursor, depth: int
) -> None:
    """Make the list of the next depth: the options that go with the choice at this one."""
    lists, lengths, places, _ = cursor
    # No index is positive, so none can make up for a total that is too low.
    least = -families if families else -(2**62)
    for d in range(depth + 1):
        least -= indices[lists[d, places[d] - 1]]
    at, kept = places[depth] - 1, 0
    a = lists[depth, at]
    for j in range(at, lengths[depth] if least <= 0 else at):
        b = lists[depth, j]
        lists[depth + 1, kept] = b
        kept += (linked[a, b >> 3] >> (b & 7) & 1) & (indices[b] >= least)
    lengths[depth + 1] = kept


@njit(cache=True, nogil=True)
def search(
    summands: Summands,
    rules: Rules,
    allowed: np.ndarray,
    linked: np.ndarray,
    cursor: Cursor,
    found: np.ndarray,
) -> tuple[int, int]:
    """Go on with the depth-first search that `cursor` holds, for a while.

    Returns the number of rows written to `found`, and of steps taken.
    """
    _, codes, indices, _, _, anomalies = summands
    lists, lengths, places, depth = cursor.lists, cursor.lengths, cursor.places, cursor.depth[0]
    rank = len(lists)
    chosen = np.empty(rank, np.int64)
    count, steps = 0, 0
    while depth and count < CHUNK and steps < PATIENCE:
        code, index = 0, 0
        for d in range(depth):
            chosen[d] = lists[d, places[d] - 1]
            code += codes[chosen[d]]
            index += indices[chosen[d]]
        size = lengths[depth]
        if depth == rank - 1 - rules.gut:
            # With c1 = 0, the last two summands close in from the two ends of the list.
            last = size - 1
            for at in range(size):
                chosen[depth] = a = lists[depth, at]
                total = index + indices[a]
                if rules.gut:
                    while last >= at and code + codes[a] + codes[lists[depth, last]] > 0:
                        last -= 1
                    if last < at:
                        break
                    chosen[rank - 1] = b = lists[depth, last]
                    if code + codes[a] + codes[b] or not linked[a, b >> 3] >> (b & 7) & 1:
                        continue
                    total += indices[b]
                passes = not rules.families or total == -rules.families
                for r in range(len(allowed) if rules.anomaly and passes else 0):
                    margin = allowed[r]
                    for d in range(rank):
                        margin += anomalies[chosen[d], r]
                    passes &= margin >= 0
                if passes:
                    for d in range(rank):
                        found[count, d] = chosen[d]
                    count += 1
            steps += size
            depth -= 1
            continue
        at = places[depth]
        # Later summands have larger codes, so c1 = 0 can be out of reach already.
        if at == size or (rules.gut and code + (rank - depth) * codes[lists[depth, at]] > 0):
            depth -= 1
            continue
        places[depth] += 1
        narrow(indices, rules.families, linked, cursor, depth)
        steps += size - at
        if lengths[depth + 1]:
            depth += 1
            places[depth] = 0
    cursor.depth[0] = depth
    return count, steps
