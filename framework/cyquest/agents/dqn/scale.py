"""Brings rewards to the size that a network learns well, whatever the terms' units."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cyquest.core.problem import Problem

_LIMIT = 8.0  # on scaled rewards, so that a penalty does not drown all else
_ENOUGH = 2048


class RewardScale:
    """`factor` turns fitness into the units of the Q-values.

    Unless it is given, the first changes of fitness settle it, so that their mean size is 1.
    """

    def __init__(self, problem: Problem, given: float | None, saved: Mapping[str, Any]) -> None:
        self._weights = np.array([problem.terms[n].weight for n in problem.composition.weighted])
        self._unit = float(np.abs(self._weights).max(initial=0)) or 1.0
        self.factor: float = saved.get("scale", (given or 1.0) / self._unit)
        self._samples: int = saved.get("scale_samples", 0 if given is None else _ENOUGH)

    def checkpoint(self) -> dict[str, float]:
        return {"scale": self.factor, "scale_samples": self._samples}

    def __call__(self, rewards: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Scale the rewards of moves, given the terms' scores on either side of them."""
        if self._samples < _ENOUGH:
            sizes = np.abs((after - before) @ self._weights)
            # This leaves out rounding errors, and the NaN of a term that is not defined.
            if len(sizes := sizes[sizes > 1e-9 * self._unit]):
                total = self._samples / self.factor + float(sizes.sum())
                self._samples += len(sizes)
                self.factor = self._samples / total
        return np.minimum(np.maximum(rewards * self.factor, -_LIMIT), _LIMIT)
