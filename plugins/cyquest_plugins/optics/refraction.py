"""Parallel slabs between two points, and the light's time and path through them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Slabs:
    """Slabs from left to right. A path is its heights at the interfaces, along the last axis.

    Attributes:
        indices: Each slab's refractive index.
        widths: Each slab's width.
        ends: The heights at which the light enters the first slab and leaves the last.
    """

    indices: np.ndarray
    widths: np.ndarray
    ends: tuple[float, float]

    def rises(self, paths: ArrayLike) -> np.ndarray:
        """How far each path climbs in each slab."""
        paths = np.asarray(paths)
        rises = np.empty((*paths.shape[:-1], len(self.indices)))
        rises[..., :-1], rises[..., -1] = paths, self.ends[1]
        rises[..., 1:] -= paths
        rises[..., 0] -= self.ends[0]
        return rises

    def time(self, paths: ArrayLike) -> np.ndarray:
        """The sum of index times length, with the speed of light in vacuum equal to 1."""
        return (np.hypot(self.widths, self.rises(paths)) * self.indices).sum(axis=-1)

    def derivatives(self, paths: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The time's first and second derivatives by each rise. The first is index times sine."""
        rises = self.rises(paths)
        lengths = np.hypot(self.widths, rises)
        return self.indices * rises / lengths, self.indices * self.widths**2 / lengths**3

    @cached_property
    def snell_path(self) -> np.ndarray:
        """The quickest of all paths, on which index times sine is the same in every slab."""
        ratios = (self.indices / self.indices.min()) ** 2
        climb = self.ends[1] - self.ends[0]
        # The unknown is the slope in the fastest slab: its sine would round to 1 near grazing.
        low, high = 0.0, abs(climb) / self.widths[ratios.argmin()]
        while True:
            slope = (low + high) / 2
            rises = self.widths * slope / np.sqrt(ratios + (ratios - 1) * slope**2)
            if slope in (low, high):
                return self.ends[0] + np.sign(climb) * rises.cumsum()[:-1]
            low, high = (slope, high) if rises.sum() < abs(climb) else (low, slope)

    @cached_property
    def snell_time(self) -> float:
        return float(self.time(self.snell_path))
