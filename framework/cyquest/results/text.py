"""Integer arrays as nested lists in text, which is nearly all that `export` writes."""

import numpy as np
from numba import njit

_COMMA, _MINUS, _ZERO, _NEWLINE = b",-0\n"


def nested_lists(array: np.ndarray, brackets: bytes) -> list[bytes]:
    """Each row of a non-empty array, as in b"[[1,2],[3,4]]" for the `brackets` b"[]"."""
    rows = np.ascontiguousarray(array, np.int64).reshape(len(array), -1)
    # After each entry, as many lists end as there are axes that it is the last along.
    ends = np.zeros(rows.shape[1], np.int64)
    for length in np.cumprod(array.shape[:0:-1]):
        ends[length - 1 :: length] += 1
    digits = max(len(str(array.min())), len(str(array.max())))
    text = np.empty(len(rows) * (rows.shape[1] * (digits + 1) + 2 * ends.sum()), np.uint8)
    return text[: _write(rows, ends, brackets[0], brackets[1], text) - 1].tobytes().split(b"\n")


@njit(cache=True, nogil=True)
def _write(rows: np.ndarray, ends: np.ndarray, left: int, right: int, text: np.ndarray) -> int:
    """Fill `text` with a line for each row, and return its length."""
    # Unsigned places spare numba its test for a negative index.
    one, ten, at = np.uint64(1), np.uint64(10), np.uint64(0)
    for row in range(len(rows)):
        beginning = ends[-1]
        for column in range(len(ends)):
            for _ in range(beginning):
                text[at] = left
                at += one
            value = rows[row, column]
            if value < 0:
                text[at] = _MINUS
                at += one
            size = np.uint64(abs(value))
            if size < 100:
                # Without a branch on the number of digits, which could not be predicted.
                text[at] = _ZERO + size // ten
                at += np.uint64(size >= ten)
                text[at] = _ZERO + size % ten
                at += one
            else:
                rest = size
                while rest:
                    rest //= ten
                    at += one
                place = at
                while size:
                    place -= one
                    text[place] = _ZERO + size % ten
                    size //= ten
            beginning = ends[column]
            for _ in range(beginning):
                text[at] = right
                at += one
            text[at] = _COMMA
            at += one
        text[at - one] = _NEWLINE
    return int(at)
