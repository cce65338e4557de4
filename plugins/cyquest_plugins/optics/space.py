"""The `path` space: a whole-number height at each interface."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

import cyquest

from .refraction import Slabs

MAX_SLABS = 100
# Indices and widths lie between the inverse of this and this, and heights within it.
MAX_SIZE = 10**6
# Steps of one unit suffice while this many of them lead from any path to any other.
_UNIT_REACH = 150
_ALL_RUNS = 16


class PathSpace(cyquest.Space):
    """Paths of light through slabs. A move shifts one crossing up or down by one unit.

    On a grid too large to cross that way, a move shifts a run of crossings by a power of four.
    The heights run from the lowest to the highest of the end points and the start, since the
    quickest path never leaves the range of its ends.

    Args:
        indices: The slabs' refractive indices, from left to right.
        widths: One width for all slabs, or one for each.
        ends: The heights of the two end points.
        start: The heights that every episode starts from; `level` for those of the first end
            point, or null for random ones.
    """

    uses_polytope = False
    records = ("path", "slabs", "snell")

    def __init__(
        self,
        problem: cyquest.Problem,
        indices: Sequence[float] = (1.0, 1.3, 1.6),
        widths: float | Sequence[float] = 50.0,
        ends: tuple[float, float] = (0.0, 50.0),
        start: Sequence[int] | Literal["level"] | None = None,
    ) -> None:
        self.slabs = _checked_slabs(indices, widths, ends)
        interfaces = len(indices) - 1
        named = [round(ends[0])] * interfaces if isinstance(start, str) else start
        if named is not None and len(named) != interfaces:
            raise cyquest.UserError(
                f"spaces.path.start has {len(named)} heights; "
                f"{len(indices)} slabs have {interfaces} interfaces"
            )
        heights = [*ends, *(named or ())]
        if max(map(abs, heights)) > MAX_SIZE:
            raise cyquest.UserError(f"spaces.path.ends and start must lie within ±{MAX_SIZE:,}")
        self.lowest, self.highest = math.floor(min(heights)), math.ceil(max(heights))
        self.sizes = np.full(interfaces, self.highest - self.lowest + 1)
        self.runs, self.shifts = _moves(interfaces, self.highest - self.lowest)
        self.n_moves = len(self.shifts)
        self._start = None if named is None else np.array(named, np.int32) - self.lowest

    @property
    def start(self) -> np.ndarray | None:
        return self._start

    def heights(self, states: np.ndarray) -> np.ndarray:
        return states + self.lowest

    def mask(self, states: np.ndarray) -> np.ndarray:
        # `reduceat` also reduces what lies between one run and the next; that is dropped.
        padded, bounds = np.hstack([states, states[:, :1]]), self.runs.ravel()
        lowest = np.minimum.reduceat(padded, bounds, axis=1)[:, ::2] + self.shifts
        highest = np.maximum.reduceat(padded, bounds, axis=1)[:, ::2] + self.shifts
        return (lowest >= 0) & (highest <= self.highest - self.lowest)

    def move(self, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
        slots, runs = np.arange(len(self.sizes)), self.runs[moves]
        return states + self.shifts[moves, None] * ((runs[:, :1] <= slots) & (slots < runs[:, 1:]))

    def key(self, batch: cyquest.Batch, states: np.ndarray, symmetry: None = None) -> np.ndarray:
        return self.heights(states)

    def state_of(self, source: Any) -> np.ndarray | None:
        """The slots of an exported record; None if it has no `path`."""
        if not isinstance(source, Mapping) or (path := source.get("path")) is None:
            return None
        slots = np.array(path) - self.lowest
        fits = slots.shape == self.sizes.shape and not (slots % 1).any()
        if not (fits and ((slots >= 0) & (slots < self.sizes)).all()):
            raise cyquest.UserError(
                f"a path needs {len(self.sizes)} whole heights from {self.lowest} to "
                f"{self.highest}, and this one is {path}"
            )
        return slots.astype(np.int32)

    @cached_property
    def longest_time(self) -> float:
        """The time of the slowest path. The time is convex, so it keeps to the extreme heights."""
        extremes = [self.lowest, self.highest]
        stops = [self.slabs.ends[:1], *[extremes] * len(self.sizes), self.slabs.ends[1:]]
        times = np.zeros(1)
        for k, (index, width) in enumerate(zip(self.slabs.indices, self.slabs.widths, strict=True)):
            legs = index * np.hypot(width, np.subtract.outer(stops[k + 1], stops[k]))
            times = (times + legs).max(axis=1)
        return float(times[0])

    def remark(self) -> str:
        heights = ", ".join(f"{height:.3f}" for height in self.slabs.snell_path)
        return f"Snell's law gives the heights [{heights}] and the time {self.slabs.snell_time:.6f}"


def _moves(interfaces: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """For each move, the slabs between which it shifts every crossing, and by how much."""
    lengths, strides = [1], [1]
    if interfaces * height > _UNIT_REACH:
        # The time is discretely convex: only the quickest path gains from no shift of a run.
        lengths = [n for n in range(1, interfaces + 1) if n <= _ALL_RUNS or n.bit_count() == 1]
        strides = [4**power for power in range(MAX_SIZE.bit_length()) if 4**power <= height]
    rows = [
        (first, first + length, sign * stride)
        for length in lengths
        for first in range(interfaces + 1 - length)
        for stride in strides
        for sign in (1, -1)
    ]
    table = np.array(rows, np.int32).reshape(-1, 3)
    return table[:, :2].copy(), table[:, 2]


def _checked_slabs(
    indices: Sequence[float], widths: float | Sequence[float], ends: tuple[float, float]
) -> Slabs:
    if not 1 <= len(indices) <= MAX_SLABS:
        raise cyquest.UserError(f"spaces.path.indices must list 1 to {MAX_SLABS:,} slabs")
    if np.shape(widths) not in [(), (len(indices),)]:
        raise cyquest.UserError(
            f"spaces.path.widths has {np.size(widths)} entries for {len(indices)} slabs"
        )
    slabs = Slabs(np.array(indices, float), np.full(len(indices), widths, float), ends)
    for name, values in [("indices", slabs.indices), ("widths", slabs.widths)]:
        if values.min() < 1 / MAX_SIZE or values.max() > MAX_SIZE:
            raise cyquest.UserError(
                f"spaces.path.{name} must be positive, from {1 / MAX_SIZE:g} to {MAX_SIZE:g}"
            )
    return slabs
