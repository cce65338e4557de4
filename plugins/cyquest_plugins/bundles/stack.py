"""The geometries of several classes in shared arrays, so that one kernel call serves a batch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .geometry import Geometry

_MOST_KEPT = 256


class Stack(NamedTuple):
    """Row `row` of a batch is on the class `c = classes[row]`.

    That class has `kappa[c]`, and the rays `rays[ray_ends[c] : ray_ends[c + 1]]`. Its probes are
    likewise some of the columns of `curves`.
    """

    classes: np.ndarray
    basis: np.ndarray
    kappa: np.ndarray
    c2: np.ndarray
    rays: np.ndarray
    ray_ends: np.ndarray
    curves: np.ndarray
    curve_ends: np.ndarray
    largest_slope: int
    """A bound on k.curves for charges of size 1."""

    @classmethod
    def of(cls, geometries: Sequence[Geometry], rows: int = 0) -> "Stack":
        """With `rows` rows on the first of the geometries."""
        curves = np.concatenate([g.probes for g in geometries])
        return cls(
            np.zeros(rows, np.int64),
            np.stack([g.basis for g in geometries]),
            np.stack([g.kappa for g in geometries]),
            np.stack([g.c2 for g in geometries]),
            np.concatenate([g.rays for g in geometries]),
            np.cumsum([0, *(len(g.rays) for g in geometries)]),
            curves.T.astype(np.int32, order="C"),
            np.cumsum([0, *(len(g.probes) for g in geometries)]),
            int(np.abs(curves).sum(axis=1).max()),
        )


class Stacker:
    """A workspace that holds the stack of the classes that a search has met lately."""

    _stack: Stack

    def __init__(self, problem: object) -> None:
        self._places: dict[Geometry, int] = {}
        self._last: tuple[np.ndarray, Stack] | None = None

    def stack(self, geometries: np.ndarray) -> Stack:
        """A stack with one row for each of `geometries`, which must never change."""
        # A batch gives the same array to each term, and hands it on while its classes stay.
        if self._last is None or self._last[0] is not geometries:
            self._last = geometries, self._rows(geometries.tolist())
        return self._last[1]

    def _rows(self, geometries: list[Geometry]) -> Stack:
        distinct = dict.fromkeys(geometries)
        if not distinct.keys() <= self._places.keys():
            members = list(distinct | self._places)[: max(len(distinct), _MOST_KEPT)]
            self._places = {geometry: place for place, geometry in enumerate(members)}
            self._stack = Stack.of(members)
        if len(distinct) == 1:
            classes = np.full(len(geometries), self._places[geometries[0]])
        else:
            classes = np.array([self._places[geometry] for geometry in geometries])
        return Stack(classes, *self._stack[1:])
