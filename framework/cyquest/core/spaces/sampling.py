"""What a fair sample and a count need to know of a space."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cyquest.core.batch import Batch
from cyquest.core.spaces.base import BaseSpace


@dataclass(frozen=True)
class Estimate:
    """A positive number of any size: its natural logarithm, and the standard error of that.

    A product takes its factors to be independent.

    Examples:
        >>> print(Estimate(math.log(2000), 0.03) * Estimate(math.log(0.5), 0.04))
        1,000 ± 50
        >>> print(Estimate(1000, 0.1))
        10^(434.29 ± 0.04)
    """

    log: float
    error: float = 0.0

    def __mul__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.log + other.log, math.hypot(self.error, other.error))

    def __str__(self) -> str:
        if self.log < math.log(1e9):
            value = math.exp(self.log)
            error = math.ceil(value * self.error)
            digits = min(2 - len(str(error)), 0)
            return f"{round(value, digits):,.0f} ± {round(error, digits):,}"
        power, spread = self.log / math.log(10), max(self.error / math.log(10), 0.001)
        digits = 2 if spread >= 0.02 else 3
        return f"10^({power:.{digits}f} ± {spread:.{digits}f})"


class Saved:
    """An object that resumes: its public attributes are arrays, plain JSON, or `Saved` again."""

    def state(self, prefix: str = "") -> dict[str, Any]:
        state: dict[str, Any] = {}
        for name, value in self._public().items():
            key = prefix + name
            state |= value.state(f"{key}.") if isinstance(value, Saved) else {key: value}
        return state

    def restore(self, saved: Mapping[str, Any], prefix: str = "") -> None:
        for name, value in self._public().items():
            if isinstance(value, Saved):
                value.restore(saved, f"{prefix}{name}.")
            else:
                setattr(self, name, saved.get(prefix + name, value))

    def _public(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


class Sampler(Saved, ABC):
    """Draws the states of one space with equal probability, and estimates their number.

    It may leave out states that are sure to fail the space's `requires`. No call should take much
    over a second. Its public attributes, which must be arrays or plain JSON, are restored when a
    run resumes.

    Examples:
        >>> class Die(Sampler):
        ...     size = Estimate(math.log(6))
        ...     def draw(self, n):
        ...         return np.random.default_rng().integers(6, size=(n, 1), dtype=np.int32)
        >>> Die().draw(3).shape
        (3, 1)
    """

    def tune(self) -> Iterator[str]:
        """Get ready to draw, and yield a line of progress after each step."""
        return iter(())

    @abstractmethod
    def draw(self, n: int) -> np.ndarray:
        """About `n` states; fewer, or even none, if they are slow to come."""

    @property
    @abstractmethod
    def size(self) -> Estimate | None:
        """The number of the space's states, if it is known by now."""

    def refine(self, error: float) -> None:
        """Spend some work, in proportion to that on draws, if `size` has a larger error."""

    @property
    def kept(self) -> Estimate:
        """The share of the states that `draw` does not leave out."""
        return Estimate(0.0)

    @property
    def correlation(self) -> float:
        """How many draws are worth one independent draw."""
        return 1.0

    @property
    def doubt(self) -> str | None:
        """Why the draws may not be uniform."""
        return None

    @property
    def notes(self) -> dict[str, Any]:
        """Diagnostics for the run's summary."""
        return {}


class FairSampling(BaseSpace):
    @property
    def fair(self) -> bool:
        """`sample` is exactly uniform over the states, and `count` is exact."""
        return self.free

    def sampler(self, rng: np.random.Generator) -> Sampler | None:
        """The own `Sampler` of a space that is not `fair`. Without one, `wander` is used."""
        return None

    def seeds(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Varied states for Markov chains to start from, best such that `requires` holds."""
        return self.sample(n, rng)

    def multiplicity(self, states: np.ndarray) -> np.ndarray:
        """How many states share each state's key, which a fair sample corrects for."""
        return np.ones(len(states))

    def has_image(self, batch: Batch, states: np.ndarray, symmetry: Any) -> np.ndarray:
        """Whether each state's image under a symmetry is in the space too; see `key`.

        A bound on the states can cut an orbit. A space that does not say cannot be sampled fairly
        with `up_to_symmetry`.
        """
        raise NotImplementedError
