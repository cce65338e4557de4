"""States that the user gives, and how they become a problem's slots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cyquest.core.problem import Problem
from cyquest.errors import Unsuitable, UserError, one_line

MISSING = -1
"""In the slots of a space of which a source says nothing."""
_CHUNK = 64

Vertices = tuple[tuple[int, ...], ...]


def sorted_vertices(vertices: Any) -> Vertices:
    """What tells polytopes apart. None, for a state without a polytope, gives `()`."""
    return () if vertices is None else tuple(sorted(map(tuple, np.asarray(vertices).tolist())))


@dataclass(frozen=True)
class GivenStates:
    """The solutions of a run, the records of a file, or objects such as CYTools triangulations.

    Attributes:
        origin: Where they come from, for messages.
        sources: What `Space.state_of` takes. Each may be read from disk when it is asked for.
        by_polytope: The positions in `sources` of each polytope's states.
    """

    origin: str
    sources: Sequence[Any]
    by_polytope: Mapping[Vertices, Sequence[int]]

    def positions(self, polytope: Any) -> Sequence[int]:
        """Those of the states on a polytope or, failing any, of those that name no polytope."""
        vertices = polytope.describe().get("vertices") if polytope is not None else None
        return self.by_polytope.get(sorted_vertices(vertices), self.by_polytope.get((), ()))

    def rows(self, problem: Problem, positions: Sequence[int]) -> np.ndarray:
        """The slots of some sources, with `MISSING` for the spaces that they leave open."""
        rows = np.full((len(positions), len(problem.space.sizes)), MISSING, np.int32)
        for row, position in zip(rows, positions, strict=True):
            try:
                _fill(row, problem, self.sources[position])
            except (UserError, LookupError, TypeError, ValueError) as error:
                kind = "" if isinstance(error, UserError) else "it is malformed: "
                raise UserError(f"{self.place(position)}: {kind}{one_line(error)}") from None
        return rows

    def place(self, position: int) -> str:
        return f"{self.origin}, state {position + 1} of {len(self.sources)}"


class GivenRows:
    """The given states of one problem. A long list is converted only as far as it is used."""

    def __init__(self, states: GivenStates, problem: Problem) -> None:
        self._states, self._problem = states, problem
        self._positions = states.positions(problem.polytope)
        if not len(self._positions):
            raise Unsuitable(
                f"{states.origin} has no state on this polytope, in this lattice basis; with no "
                "polytope chosen, a search takes those of its starts"
            )
        self.n_chunks = -(-len(self._positions) // _CHUNK)
        self._converted: dict[int, np.ndarray] = {}
        self.chunk(0)  # so that a fault shows before the search begins

    def chunk(self, number: int) -> np.ndarray:
        if number not in self._converted:
            positions = self._positions[number * _CHUNK : (number + 1) * _CHUNK]
            self._converted[number] = self._states.rows(self._problem, positions)
        return self._converted[number]


def _fill(row: np.ndarray, problem: Problem, source: Any) -> None:
    known = False
    for name, space in problem.spaces.items():
        slots = space.state_of(source)
        if slots is None and isinstance(source, Mapping) and source.get(name) is not None:
            slots = _recorded_slots(problem, name, source[name])
        if slots is not None:
            row[problem.space.slots[name]], known = slots, True
    if not known:
        raise UserError(f"it describes no state of the space {' or '.join(problem.spaces)}")


def _recorded_slots(problem: Problem, name: str, value: Any) -> Any:
    """A space without a `state_of` may record its slots as they are, under its own name."""
    sizes = problem.spaces[name].sizes
    if np.shape(value) == sizes.shape and ((np.array(value) >= 0) & (value < sizes)).all():
        state = np.zeros((1, len(problem.space.sizes)))
        state[0, problem.space.slots[name]] = value
        if np.array_equal(problem.seen_by(name, problem.batch(state)).quantity(name)[0], value):
            return value
    raise UserError(f"its '{name}' is not the slots of that space, which has no `state_of` method")
