"""Sets of states, held as 128-bit hashes: about 30 bytes a state, whatever its size."""

import sys

import numpy as np

from cyquest.core.kernels import find_hashes, hash_int64_rows, number_hashes


def hash_rows(rows: np.ndarray) -> np.ndarray:
    """Two uint64 for each row of integers."""
    return hash_int64_rows(np.array(rows, np.int64, order="C"))


class HashSet:
    """Numbers distinct hashes 0, 1, 2, ... in the order in which they first come."""

    def __init__(self) -> None:
        self._size = 0
        self._known = np.empty((0, 2), np.uint64)
        self._table = np.full(1, -1, np.int32)

    def __len__(self) -> int:
        return self._size

    @property
    def hashes(self) -> np.ndarray:
        return self._known[: self._size]

    def add(self, hashes: np.ndarray, limit: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each hash's number, and whether it is new.

        Both arrays end early at the first hash that would take the set past `limit`.
        """
        if self._size + len(hashes) > len(self._known):
            self._grow(self._size + len(hashes))
        limit = sys.maxsize if limit is None else limit
        numbers, new = number_hashes(self._table, self._known, self._size, hashes, limit)
        self._size += int(np.count_nonzero(new))
        return numbers, new

    def find(self, hashes: np.ndarray) -> np.ndarray:
        """Each hash's number, or -1."""
        return find_hashes(self._table, self._known, hashes)

    def truncate(self, size: int) -> None:
        """Forget all but the first `size`."""
        self._size = int(size)
        self._grow(len(self._known))

    def _grow(self, needed: int) -> None:
        capacity = 1 << (needed - 1).bit_length()
        old = self.hashes
        self._known = np.empty((capacity, 2), np.uint64)
        self._table = np.full(2 * capacity, -1, np.int32)
        number_hashes(self._table, self._known, 0, old, sys.maxsize)


def grown(array: np.ndarray, length: int) -> np.ndarray:
    """`array` with room for `length` rows; new rows are zero."""
    if length <= len(array):
        return array
    larger = np.zeros((max(length, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
