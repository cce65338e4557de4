"""A search's state space: the product of its spaces, with their slots and moves side by side."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from cyquest.core.kernels import first_outside, pick_allowed
from cyquest.core.spaces import Space
from cyquest.errors import UserError


class ProductSpace:
    """The methods of `Space` on whole states. A move changes one space."""

    def __init__(self, spaces: Mapping[str, Space]) -> None:
        self.spaces = spaces
        self.slots = _ranges(spaces, (len(space.sizes) for space in spaces.values()))
        self.moves = _ranges(spaces, (space.n_moves for space in spaces.values()))
        self.sizes = np.concatenate([space.sizes for space in spaces.values()]).astype(np.int64)
        self.ends = np.array([slots.stop for slots in self.slots.values()])
        self._bits: dict[frozenset[str], int] = {}
        self.n_moves = sum(space.n_moves for space in spaces.values())
        self.pinned = {name for space in spaces.values() for name in space.pins}
        self.free = all(space.free for space in spaces.values())
        self.reversible = all(space.reversible for space in spaces.values())

    @cached_property
    def fair(self) -> bool:
        return all(space.fair or space.count == 1 for space in self.spaces.values())

    @cached_property
    def count(self) -> float:
        return math.prod(space.count for space in self.spaces.values())

    @property
    def blocks(self) -> list[np.ndarray]:
        return [
            np.asarray(block) + self.slots[name].start
            for name, space in self.spaces.items()
            for block in ([np.arange(len(space.sizes))] if name in self.pinned else space.blocks)
        ]

    @cached_property
    def block_numbers(self) -> np.ndarray:
        """Each slot's block, counted from 1; 0 for a slot that is in none."""
        numbers = np.zeros(len(self.sizes), np.int64)
        for number, block in enumerate(self.blocks, 1):
            numbers[block] = number
        return numbers

    def describe(self) -> Iterator[str]:
        """Lines on each space, for the closing summary and for `cyquest inspect`."""
        for name, space in self.spaces.items():
            count = f"{amount(space.count)} states, " if space.fair else ""
            yield f"space {name}: {count}{space.n_moves:,} moves"
            if remark := space.remark():
                yield f"  {remark}"

    def bits(self, names: frozenset[str]) -> int:
        """A bit for each of some spaces, by its place in `ends`."""
        if names not in self._bits:
            self._bits[names] = sum(1 << list(self.spaces).index(name) for name in names)
        return self._bits[names]

    def checked(self, states: Any) -> np.ndarray:
        """`states` as int32, if they are rows of whole numbers within `sizes`."""
        try:
            given = np.asarray(states)
        except ValueError:
            given = np.empty(0)
        if given.ndim != 2 or given.shape[1] != len(self.sizes) or given.dtype.kind not in "biuf":
            raise UserError(f"states must be rows of {len(self.sizes)} integers")
        if given.dtype != np.int32:
            whole = (given >= 0) & (given < 2**31) & (given == np.floor(given))
            rows = np.where(whole, given, -1).astype(np.int32)
        else:
            rows = given
        row, slot = first_outside(np.array(rows, order="C"), self.sizes)
        if row >= 0:
            raise UserError(
                f"slot {slot} of state {row} is {given[row, slot]}, and must be an integer from 0 "
                f"to {self.sizes[slot] - 1}"
            )
        return rows

    def part(self, states: np.ndarray, name: str) -> np.ndarray:
        """One space's slots, as a contiguous read-only array, so kernels compile only once."""
        part = np.ascontiguousarray(states[:, self.slots[name]], np.int32)
        part.setflags(write=False)
        return part

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return _joined([space.sample(n, rng) for space in self.spaces.values()], np.int32)

    def seeds(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return _joined([space.seeds(n, rng) for space in self.spaces.values()], np.int32)

    def starts(self, n: int, rng: np.random.Generator, drawn: int = 0) -> np.ndarray:
        """Like `sample`, but the spaces may name a start, or know better ones."""
        parts = [
            space.sample(n, rng) if space.start is None else np.tile(space.start, (n, 1))
            for space in self.spaces.values()
        ]
        states = _joined(parts, np.int32)
        for space in self.spaces.values():
            states = space.better_starts(states, drawn, rng)
        return states

    def mask(self, states: np.ndarray) -> np.ndarray:
        masks = [
            np.zeros((len(states), space.n_moves), bool)
            if name in self.pinned
            else space.mask(self.part(states, name))
            for name, space in self.spaces.items()
        ]
        return _joined(masks, np.bool_)

    def move(self, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """The states after one allowed move each; the move -1 leaves a state as it is."""
        moves = np.asarray(moves, np.int64)
        moved, listed = states.copy(), moves.tolist()
        least, most = (min(listed), max(listed)) if listed else (-1, -1)
        for name, space in self.spaces.items():
            own = self.moves[name]
            if own.start <= least and most < own.stop:
                moved[:, self.slots[name]] = space.move(self.part(states, name), moves - own.start)
            elif own.start <= most and least < own.stop:
                (rows,) = ((moves >= own.start) & (moves < own.stop)).nonzero()
                if len(rows):
                    part = self.part(states[rows], name)
                    moved[rows, self.slots[name]] = space.move(part, moves[rows] - own.start)
        return moved

    def neighbours(self, states: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The states that the moves in `mask` (states, moves) lead to, in row-major order."""
        if len(self.spaces) == 1:
            ((name, space),) = self.spaces.items()
            return space.neighbours(self.part(states, name), mask)
        rows, moves = mask.nonzero()
        reached = states[rows]
        for name, own in self.moves.items():
            if mask[:, own].any():
                parts = self.spaces[name].neighbours(self.part(states, name), mask[:, own])
                reached[(moves >= own.start) & (moves < own.stop), self.slots[name]] = parts
        return reached

    def multiplicity(self, states: np.ndarray) -> np.ndarray:
        counts = [s.multiplicity(self.part(states, name)) for name, s in self.spaces.items()]
        return np.prod(counts, axis=0)


def amount(count: float) -> str:
    """A number of states, in words that suit its size."""
    if count < 1e15:
        return f"{count:,.0f}"
    return f"{count:.2e}" if math.isfinite(count) else "over 1e+308"


def random_moves(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One allowed move for each row of `mask`, uniformly; -1 where there is none.

    Examples:
        >>> mask = np.array([[False, True], [False, False]])
        >>> cyquest.random_moves(mask, np.random.default_rng(0)).tolist()
        [1, -1]
    """
    return pick_allowed(mask, rng.random(len(mask)))


def _ranges(names: Iterable[str], lengths: Iterable[int]) -> dict[str, slice]:
    ranges, first = {}, 0
    for name, length in zip(names, lengths, strict=True):
        ranges[name] = slice(first, first + length)
        first += length
    return ranges


def _joined(parts: list[np.ndarray], dtype: type) -> np.ndarray:
    return np.ascontiguousarray(parts[0] if len(parts) == 1 else np.concatenate(parts, 1), dtype)
