"""The framework's few compiled loops."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def pick_allowed(mask: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    picks = np.empty(len(mask), np.int64)
    for row in range(len(mask)):
        allowed = 0
        for move in range(mask.shape[1]):
            allowed += mask[row, move]
        rank = int(uniforms[row] * allowed)
        picks[row] = -1
        for move in range(mask.shape[1]):
            rank -= mask[row, move]
            if rank < 0:
                picks[row] = move
                break
    return picks


@njit(cache=True, nogil=True)
def _scramble(x: np.uint64) -> np.uint64:
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@njit(cache=True, nogil=True)
def hash_int64_rows(rows: np.ndarray) -> np.ndarray:
    """A 128-bit hash of each int64 row. Run folders store these: never change the formula."""
    hashes = np.empty((len(rows), 2), np.uint64)
    for row in range(len(rows)):
        high = low = np.uint64(0)
        # Sums of one pseudo-random number for each slot and value, which vectorise.
        for slot in range(rows.shape[1]):
            value, place = np.uint64(rows[row, slot]), np.uint64(slot + 1)
            high += _scramble(value + place * np.uint64(0x9E3779B97F4A7C15))
            low += _scramble(_scramble(value) + place * np.uint64(0xD1B54A32D192ED03))
        hashes[row, 0], hashes[row, 1] = high, low
    return hashes


@njit(cache=True, nogil=True)
def _cell(table: np.ndarray, known: np.ndarray, high: np.uint64, low: np.uint64) -> int:
    """Where a hash is in the table, or else would go, by linear probing."""
    last = len(table) - 1
    cell = np.int64(low & np.uint64(last))
    while table[cell] >= 0 and (known[table[cell], 0] != high or known[table[cell], 1] != low):
        cell = (cell + 1) & last
    return int(cell)


@njit(cache=True, nogil=True)
def find_hashes(table: np.ndarray, known: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    numbers = np.empty(len(hashes), np.int64)
    for row in range(len(hashes)):
        numbers[row] = table[_cell(table, known, hashes[row, 0], hashes[row, 1])]
    return numbers


@njit(cache=True, nogil=True)
def number_hashes(
    table: np.ndarray, known: np.ndarray, size: int, hashes: np.ndarray, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """Look hashes up, adding new ones until `size` would pass `limit`."""
    numbers = np.empty(len(hashes), np.int64)
    new = np.empty(len(hashes), np.bool_)
    for row in range(len(hashes)):
        high, low = hashes[row, 0], hashes[row, 1]
        cell = _cell(table, known, high, low)
        new[row] = table[cell] < 0
        if new[row]:
            if size >= limit:
                return numbers[:row], new[:row]
            table[cell], known[size, 0], known[size, 1] = size, high, low
            size += 1
        numbers[row] = table[cell]
    return numbers, new


@njit(cache=True, nogil=True)
def first_outside(states: np.ndarray, sizes: np.ndarray) -> tuple[int, int]:
    """The row and slot of the first entry that is not in `range(sizes[slot])`, or -1 twice."""
    for row in range(len(states)):
        outside = 0
        for slot in range(len(sizes)):
            outside |= int(np.uint32(states[row, slot]) >= np.uint32(sizes[slot]))
        for slot in range(len(sizes) if outside else 0):
            if not 0 <= states[row, slot] < sizes[slot]:
                return row, slot
    return -1, -1


@njit(cache=True, nogil=True)
def changed_spaces(
    before: np.ndarray, after: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, int, int]:
    """For each row, a bit for each space that differs; then the bits of any row, and of all."""
    changed, some, every = np.zeros(len(before), np.int64), 0, -1
    for row in range(len(before)):
        first = 0
        for space, end in enumerate(ends):
            difference = 0
            for slot in range(np.uint64(first), np.uint64(end)):
                difference |= before[row, slot] ^ after[row, slot]
            changed[row] |= (difference != 0) << space
            first = end
        some, every = some | changed[row], every & changed[row]
    return changed, some, every


@njit(cache=True, nogil=True)
def weighted_sums(scores: np.ndarray, weights: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Of (terms, states) scores, with a term's penalty where its score is NaN."""
    sums = np.zeros(scores.shape[1])
    for term in range(len(scores)):
        for row in range(len(sums)):
            score = scores[term, row]
            sums[row] += weights[term] * score if score == score else penalties[term]
    return sums


@njit(cache=True, nogil=True)
def allowed_moves(mask: np.ndarray, moves: np.ndarray, over: np.ndarray) -> np.ndarray:
    """`moves`, with -1 for those that are ruled out, and in the lanes that are `over`."""
    allowed = np.full(len(moves), -1)
    for row, move in enumerate(moves):
        if not over[row] and 0 <= move < mask.shape[1] and mask[row, move]:
            allowed[row] = move
    return allowed
