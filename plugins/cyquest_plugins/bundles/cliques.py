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
    """The charges, kappa(., k, k) and the index as columns, in floats that link them exactly."""
    slopes: np.ndarray
    """On the geometry's curves, with zeros up to a whole block."""
    anomalies: np.ndarray
    """kappa(., k, k) on K's rays."""
    signs: np.ndarray
    """Two bit masks of the first 64 curves: where the slope is positive, and where negative."""

    @classmethod
    def of(cls, geometry: Geometry, charges: np.ndarray, base: int) -> "Summands":
        k = charges.astype(float)
        squares = sum(k[:, [i]] * (k @ form) for i, form in enumerate(geometry.kappa.astype(float)))
        whole = np.asarray(squares).astype(np.int64)
        indices = ((2 * whole + geometry.c2) * charges).sum(axis=1) // 12
        largest = 4 * np.abs(k).sum(axis=1).max(initial=0) * np.abs(whole).max(initial=0)
        single = largest + 4 * np.abs(indices).max(initial=0) < 2**23
        padded = np.pad(geometry.curves, [(0, -len(geometry.curves) % _BLOCK), (0, 0)])
        slopes = (k @ padded.T).astype(np.int32)
        bits = np.uint64(1) << np.arange(min(len(padded), 64), dtype=np.uint64)
        return cls(
            charges,
            charges @ base ** np.arange(charges.shape[1])[::-1],
            indices,
            np.vstack([k.T, whole.T, indices]).astype(np.float32 if single else float, order="C"),
            slopes,
            whole @ geometry.rays.T,
            np.column_stack([(sign * slopes[:, :64] > 0) @ bits for sign in (1, -1)]),
        )


class Pairs(NamedTuple):
    """A hash table of linked pairs d <= e, by their total code and index. It may have no slots."""

    heads: np.ndarray
    """Each slot's first pair, or -1."""
    nexts: np.ndarray
    members: np.ndarray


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


@njit(cache=True, nogil=True, inline="always")
def _balanced(slopes: np.ndarray, a: int, b: np.uint64) -> bool:
    """Whether k_a + k_b and k_a - k_b each have slopes of both signs, or none.

    The sign bits of the slopes, and of their negatives, are gathered in the bits of one number.
    """
    signs = np.uint32(0)
    for block in range(slopes.shape[1] // _BLOCK):
        for p in range(_BLOCK):
            x, y = (
                slopes[a, np.uint64(block * _BLOCK + p)],
                slopes[b, np.uint64(block * _BLOCK + p)],
            )
            plus, minus = np.int32(x + y), np.int32(x - y)
            signs |= np.uint32((plus > 0) | (plus < 0) << 1 | (minus > 0) << 2 | (minus < 0) << 3)
        if signs == 15:
            return True
    return signs == 0 or signs == 3 or signs == 12


@njit(cache=True, nogil=True, fastmath=True)
def link(summands: Summands, rules: Rules, rank: int, rows: np.ndarray, linked: np.ndarray) -> None:
    """For each summand a of `rows`, set the bits of those from a on that can stand beside it."""
    _, codes, indices, columns, slopes, _, signs = summands
    h, by_index = len(columns) // 2, rules.families > 0 and rank == PAIRED_RANK
    twice, passed = np.empty(1024, columns.dtype), np.empty(1024, np.uint64)
    # Every row takes a part of the columns in turn, while that is in the processor's cache.
    for part in range(0, len(codes), len(twice)):
        for a in rows:
            start = max(a, part)
            size = min(part + len(twice), len(codes)) - start
            # 2 ind(k_a + k_b) + families, whose size must not be above families.
            twice[:] = 2 * indices[a] + rules.families if by_index else 0
            for i in range(2 * h + 1 if by_index and size > 0 else 0):
                factor = columns[(i + h) % (2 * h), a] if i < 2 * h else columns.dtype.type(2)
                column = columns[i, start:]
                for j in range(size if factor else 0):
                    twice[j] += factor * column[j]
            count, bound = np.uint64(0), columns.dtype.type(rules.families)
            least = -rules.families - indices[a] if rules.families else -(2**62)
            later = indices[start:]
            for j in range(size):
                passed[count] = start + j
                count += np.uint64((abs(twice[j]) <= bound) & (later[j] >= least))
            # Mostly the signs alone show that the sum and the difference have both.
            up, down, doubtful = signs[a, 0], signs[a, 1], np.uint64(0)
            for place in range(count):
                b = passed[place]
                rise, fall = signs[b, 0], signs[b, 1]
                of_sum = min(up & ~fall | rise & ~down, down & ~rise | fall & ~up)
                of_difference = min(up & ~rise | fall & ~down, down & ~fall | rise & ~up)
                fits = min(of_sum, of_difference) > 0
                linked[a, b >> np.uint64(3)] |= np.uint8(fits) << np.uint8(b & np.uint64(7))
                passed[doubtful] = b
                doubtful += np.uint64(not fits)
            for b in passed[:doubtful]:
                fits = not (rules.structure_group and codes[a] + codes[b] == 0)
                fits &= not rules.zero_slopes or _balanced(slopes, a, b)
                linked[a, b >> np.uint64(3)] |= np.uint8(fits) << np.uint8(b & np.uint64(7))


@njit(cache=True, nogil=True)
def _slot(code: int, index: int, slots: int) -> np.uint64:
    mixed = np.uint64(code + (index << 50)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed >> np.uint64(36) & np.uint64(slots - 1)


@njit(cache=True, nogil=True)
def tabulate(
    summands: Summands, families: int, linked: np.ndarray, first: int, partners: np.ndarray
) -> Pairs:
    """The pairs that can end a clique of five with c1 = 0 that begins with `first`."""
    codes, indices, n = summands.codes, summands.indices, len(partners)
    members, count, lowest = np.empty((n * (n + 1) // 2 + 1, 2), np.int32), 0, n
    highest = n
    for at in range(n):
        d = partners[at]
        # They are the largest of four codes that add up to minus the first, and are not below it.
        while lowest > 0 and 2 * (codes[d] + codes[partners[lowest - 1]]) + codes[first] >= 0:
            lowest -= 1
        while highest > 0 and codes[d] + codes[partners[highest - 1]] + 3 * codes[first] > 0:
            highest -= 1
        row, least = linked[d], -families - indices[first] - indices[d] if families else -(2**62)
        for j in range(np.uint64(max(at, lowest)), np.uint64(highest)):
            e = np.uint64(partners[j])
            members[np.uint64(count), 0], members[np.uint64(count), 1] = d, e
            bit = np.int64(row[e >> np.uint64(3)]) >> np.int64(e & np.uint64(7)) & 1
            count += bit & (indices[e] >= least)
    slots = 1
    while slots < 2 * count:
        slots *= 2
    heads, nexts = np.empty(slots, np.int32), np.empty(count, np.int32)
    heads[:] = -1
    for pair in range(count):
        d, e = members[pair, 0], members[pair, 1]
        slot = _slot(codes[d] + codes[e], (indices[d] + indices[e]) * (families > 0), slots)
        nexts[pair], heads[slot] = heads[slot], pair
    return Pairs(heads, nexts, members)


@njit(cache=True, nogil=True)
def narrow(
    summands: Summands, rules: Rules, linked: np.ndarray, tabled: bool, cursor: Cursor, depth: int
) -> None:
    """Make the list of the next depth: the options that go with the choice at this one."""
    lists, lengths, places, _ = cursor
    codes, indices = summands.codes, summands.indices
    # No index is positive, so none can make up for a total that is too low.
    least, code = -rules.families if rules.families else -(2**62), 0
    for d in range(depth + 1):
        least -= indices[lists[d, places[d] - 1]]
        code -= codes[lists[d, places[d] - 1]]
    at, kept = places[depth] - 1, 0
    a = lists[depth, at]
    # With c1 = 0 the other codes add up to `code`. With a table, only their least is chosen.
    most = code // 3 if tabled else code - (len(lists) - depth - 2) * codes[a]
    most, row = most if rules.gut else 2**62, linked[a]
    for j in range(np.uint64(at), np.uint64(lengths[depth] if least <= 0 else at)):
        b = np.uint64(lists[depth, j])
        if codes[b] > most:
            break
        lists[depth + 1, np.uint64(kept)] = b
        bit = np.int64(row[b >> np.uint64(3)]) >> np.int64(b & np.uint64(7)) & 1
        kept += bit & (indices[b] >= least)
    lengths[depth + 1] = kept


@njit(cache=True, nogil=True)
def _accept(
    anomalies: np.ndarray, allowed: np.ndarray, chosen: np.ndarray, found: np.ndarray, count: int
) -> bool:
    """Write a clique to row `count` of `found`, and say whether it cancels the anomaly."""
    for d in range(len(chosen)):
        found[count, d] = chosen[d]
    for r in range(len(allowed)):
        margin = allowed[r]
        for d in range(len(chosen)):
            margin += anomalies[chosen[d], r]
        if margin < 0:
            return False
    return True


@njit(cache=True, nogil=True)
def search(
    summands: Summands,
    rules: Rules,
    allowed: np.ndarray,
    linked: np.ndarray,
    pairs: Pairs,
    cursor: Cursor,
    found: np.ndarray,
) -> tuple[int, int]:
    """Go on with the depth-first search that `cursor` holds, for a while.

    `allowed` is twice c2(TX) on each ray that is tested. Returns the number of rows written to
    `found`, and of steps taken.
    """
    _, codes, indices, _, _, anomalies, _ = summands
    lists, lengths, places, depth = cursor.lists, cursor.lengths, cursor.places, cursor.depth[0]
    heads, nexts, members = pairs
    rank, graded = len(lists), rules.families > 0
    chosen = np.empty(rank, np.int64)
    count, steps = 0, 0
    while depth and count < CHUNK and steps < PATIENCE:
        # What the other summands' codes and indices must add up to.
        code, index = 0, -rules.families
        for d in range(depth):
            chosen[d] = lists[d, places[d] - 1]
            code -= codes[chosen[d]]
            index -= indices[chosen[d]]
        size, at = lengths[depth], places[depth]
        if depth == rank - 1 - rules.gut:
            # With c1 = 0, the last two summands close in from the two ends of the list.
            last = size - 1
            for at in range(size):
                chosen[depth] = a = lists[depth, at]
                total = indices[a]
                if rules.gut:
                    while last >= at and codes[a] + codes[lists[depth, last]] > code:
                        last -= 1
                    if last < at:
                        break
                    chosen[rank - 1] = b = lists[depth, last]
                    if codes[a] + codes[b] != code or not linked[a, b >> 3] >> (b & 7) & 1:
                        continue
                    total += indices[b]
                if total == index or not graded:
                    count += _accept(anomalies, allowed, chosen, found, count)
            steps += size
            depth -= 1
        # Later summands have larger codes, so c1 = 0 can be out of reach already.
        elif at == size or (rules.gut and (rank - depth) * codes[lists[depth, at]] > code):
            depth -= 1
        elif depth == 2 and len(heads):
            b = chosen[1]
            while at < size and 3 * codes[lists[2, at]] <= code and count < CHUNK:
                chosen[2] = c = lists[2, at]
                pair = heads[_slot(code - codes[c], (index - indices[c]) * graded, len(heads))]
                # A chain has its pairs by falling d.
                while pair >= 0 and members[pair, 0] >= c:
                    chosen[3], chosen[4] = d, e = members[pair, 0], members[pair, 1]
                    with_d = (linked[b, d >> 3] & linked[c, d >> 3]) >> (d & 7)
                    if (
                        with_d & (linked[b, e >> 3] & linked[c, e >> 3]) >> (e & 7) & 1
                        and codes[c] + codes[d] + codes[e] == code
                        and (indices[c] + indices[d] + indices[e] == index or not graded)
                    ):
                        count += _accept(anomalies, allowed, chosen, found, count)
                    pair, steps = nexts[pair], steps + 4
                at, steps = at + 1, steps + 4
            places[2] = at
        else:
            places[depth] += 1
            narrow(summands, rules, linked, len(heads) > 0, cursor, depth)
            steps += size - at
            if lengths[depth + 1]:
                depth += 1
                places[depth] = 0
    cursor.depth[0] = depth
    return count, steps
