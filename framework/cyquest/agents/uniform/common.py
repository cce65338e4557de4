"""What both ways of sampling need."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cyquest.core.batch import Batch
from cyquest.errors import Unsuitable
from cyquest.search.search import Search

MOST_STEPS_A_SLOT = 1024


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


def copies(search: Search, batch: Batch) -> np.ndarray:
    """How many states count as the same solution as each of these."""
    counts = np.array(search.space.multiplicity(batch.states), float)
    return counts * search.problem.orbit_sizes(batch) if search.settings.up_to_symmetry else counts


def wandered(search: Search, states: np.ndarray, name: str, steps: float) -> np.ndarray:
    """The states after a symmetric walk of about `steps` in one space."""
    # A fixed number of moves could trap a chain in one parity.
    length = 1 + int(search.rng.poisson(steps - 1))
    space, moved = search.space, states.copy()
    try:
        part = space.spaces[name].wander(space.part(states, name), length, search.rng)
    except NotImplementedError:
        raise Unsuitable(
            f"space '{name}' has neither uniform draws nor reversible moves, so it cannot be "
            "sampled fairly; choose another agent"
        ) from None
    moved[:, space.slots[name]] = part
    return moved
