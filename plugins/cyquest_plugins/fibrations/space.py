"""The `subspace` space: lattice points whose span cuts a section out of the polytope."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np

import cyquest
from cyquest_plugins import triangulations
from cyquest_plugins.polytopes import Symmetry

from . import kernels
from .kernels import Ints
from .sections import Chunks, Position, Sections

# Listing this many subspaces takes well under a second.
_QUICK = 10**6
_MOST_TUPLES, _HITS = 20_000, 64


class ReflexiveOnly:
    """The `rule` of a term that only reflexive sections satisfy."""


class FullRankOnly:
    """The `rule` of a term that only independent points satisfy."""


class SubspaceSpace(cyquest.Space):
    """Linear subspaces, each spanned by boundary points of the polytope.

    Slot 0 picks one of `dims`. The next that many slots index the spanning points among
    `sections.generators`, and any further slots lie idle until the dimension grows.

    Args:
        dim: The fibre's dimension. By default it is part of the state, and runs from 2 to one
            less than the polytope's.
        moves: `replace` sets one slot to any value. `cyclic` only steps it to the next value.
    """

    records = (triangulations.points, "subspace")
    draws_ahead = True

    def __init__(
        self,
        problem: cyquest.Problem,
        dim: int | None = None,
        moves: Literal["replace", "cyclic"] = "replace",
    ) -> None:
        self.sections = sections = Sections(problem.polytope)
        self.dims = np.arange(2, problem.polytope.dim) if dim is None else np.array([dim])
        sections.check_dim(self.dims[0])
        self.sizes = np.array([len(self.dims), *[sections.counts[self.dims[0]]] * self.dims[-1]])
        self.reversible = moves == "replace"
        self.n_moves = sum(n if self.reversible else 1 for n in self.sizes.tolist() if n > 1)
        self._listed: dict[int, list[tuple[Ints, Position]]] = {}

    # A complete list needs none of these, and a file may hold very many polytopes.
    @cached_property
    def move_slots(self) -> Ints:
        """The slot that each move sets."""
        slots = np.flatnonzero(self.sizes > 1)
        return slots.repeat(self.sizes[slots]) if self.reversible else slots

    @cached_property
    def _values(self) -> Ints:
        return np.arange(self.n_moves) - self.move_slots.searchsorted(self.move_slots)

    @cached_property
    def _members(self) -> Callable[..., Ints]:
        return cache(self._members_of)

    @cached_property
    def _counted(self) -> Callable[..., int | None]:
        return cache(self._count)

    def dim(self, states: np.ndarray) -> Ints:
        """The dimension that each state aims at, and has if its points are independent."""
        return self.dims[states[..., 0]]

    def chosen(self, states: np.ndarray) -> Ints:
        """Each state's spanning points, as indices into the generators, with -1 for idle slots."""
        if len(self.dims) == 1:
            return states[..., 1:].astype(np.int64, order="C")
        active = np.arange(self.dims[-1]) < self.dim(states)[..., None]
        return np.where(active, states[..., 1:], np.int64(-1))

    def mask(self, states: np.ndarray) -> np.ndarray:
        active = self.move_slots <= self.dim(states)[:, None]
        return active & (self.targets(states) != states[:, self.move_slots])

    def move(self, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
        rows, moved = np.arange(len(states)), states.copy()
        moved[rows, self.move_slots[moves]] = self.targets(states)[rows, moves]
        return moved

    def targets(self, states: np.ndarray) -> Ints:
        """The value that each move gives its slot."""
        if self.reversible:
            return np.broadcast_to(self._values, (len(states), self.n_moves))
        return (states[:, self.move_slots] + 1) % self.sizes[self.move_slots]

    def key(
        self, batch: cyquest.Batch, states: np.ndarray, symmetry: Symmetry | None = None
    ) -> np.ndarray:
        chosen, labels = self.chosen(states), self.sections.labels
        if symmetry is not None:
            images = labels.argsort()[symmetry.permutation[labels] - 1]
            chosen = np.where(chosen < 0, chosen, images[chosen])
        return kernels.first_bases(self.sections.generators, chosen)

    def state_of(self, source: Any) -> np.ndarray | None:
        """The slots of an exported record; None if it has no `subspace`."""
        if not isinstance(source, Mapping) or (points := source.get("subspace")) is None:
            return None
        if len(points) not in self.dims:
            raise cyquest.UserError(
                f"the fibre has dimension {len(points)}, which spaces.subspace.dim leaves out"
            )
        known = self.sections.polytope.all_points[self.sections.labels].tolist()
        if not all(point in known for point in np.asarray(points).tolist()):
            raise cyquest.UserError("the subspace is not spanned by this polytope's points")
        chosen = np.array([[known.index(point) for point in np.asarray(points).tolist()]])
        if (chosen >= self.sizes[1]).any():  # from a search that allowed lower dimensions
            chosen = kernels.first_bases(self.sections.generators, chosen)
            chosen = chosen[:, chosen[0] >= 0]
        if (chosen >= self.sizes[1]).any():
            raise cyquest.UserError("the subspace is no fibre of this polytope")
        return self._states(chosen, len(points))[0]

    def _states(self, bases: Ints, dim: int) -> np.ndarray:
        states = np.empty((len(bases), len(self.sizes)), np.int32)
        states[:, 0] = dim - self.dims[0]
        # Repeating the last point keeps the span and fills the slots.
        states[:, 1:], states[:, 1 : 1 + bases.shape[1]] = bases[:, -1:], bases
        return states

    def has_image(self, batch: cyquest.Batch, states: np.ndarray, symmetry: Any) -> np.ndarray:
        return np.ones(len(states), bool)

    def multiplicity(self, states: np.ndarray) -> np.ndarray:
        bases = kernels.first_bases(self.sections.generators, self.chosen(states))
        counts = np.empty(len(states))
        for row, (basis, dim) in enumerate(zip(bases.tolist(), self.dim(states), strict=True)):
            subspace = tuple(basis), int(dim)
            counts[row] = self._counted(*subspace) or self._estimate(*subspace, states[row])
        return counts * float(self.sizes[1]) ** (self.dims[-1] - self.dim(states))

    def _members_of(self, basis: tuple[int, ...]) -> Ints:
        members = self.sections.members(np.array(basis))
        return members[members < self.sizes[1]]

    def _spanning(self, basis: tuple[int, ...], tuples: Ints) -> Ints:
        """The rows of `tuples`, indices into the subspace's members, that span all of it."""
        ranks, _ = kernels.spans(self.sections.generators, self._members(basis)[tuples])
        return np.flatnonzero(ranks == sum(index >= 0 for index in basis))

    def _count(self, basis: tuple[int, ...], dim: int) -> int | None:
        """How many tuples of `dim` points span the same subspace as `basis`, if they are few."""
        n = len(self._members(basis))
        if n**dim > _MOST_TUPLES:
            return None
        return len(self._spanning(basis, np.indices([n] * dim).reshape(dim, -1).T.copy()))

    def _estimate(self, basis: tuple[int, ...], dim: int, state: np.ndarray) -> float:
        """The same number, from how many random tuples it takes until `_HITS` of them span.

        Its reciprocal is unbiased. Each state has a seed of its own, so the errors cancel over the
        many states of one subspace.
        """
        n, rng = len(self._members(basis)), np.random.default_rng(state.tolist())
        tried, wanted = 0, _HITS
        while True:
            size = tried + 2 * _HITS
            hits = self._spanning(basis, rng.integers(n, size=(size, dim)))
            if len(hits) >= wanted:
                return float(n) ** dim * _HITS / (tried + hits[wanted - 1] + 1)
            tried, wanted = tried + size, wanted - len(hits)

    def enumerate_from(
        self, outer: cyquest.State, terms: Mapping[str, cyquest.ActiveTerm], position: Any
    ) -> Iterator[tuple[np.ndarray, Any]]:
        rules = _rules(terms)
        stages = [
            (dim, rank)
            for dim in self.dims.tolist()
            for rank in ([dim] if FullRankOnly in rules else range(1, dim + 1))
        ]
        first, place = position or (0, None)
        for stage, (dim, rank) in enumerate(stages[first:], first):
            if ReflexiveOnly in rules:
                chunks = self._reflexive(rank, place)
            else:
                chunks = self.sections.subspaces(np.arange(self.sizes[1]), rank, place)
            for bases, after in chunks:
                yield self._states(bases[(bases < self.sizes[1]).all(axis=1)], dim), [stage, after]
            place = None

    def _reflexive(self, dim: int, position: Position | None = None) -> Chunks:
        """The fibres, worked out once however many states of other spaces they are paired with."""
        if position is None and dim in self._listed:
            yield from self._listed[dim]
            return
        found = []
        for bases, after in self.sections.reflexive(dim, position):
            found += [(bases, after)] * bool(len(bases))
            yield bases, after
        if position is None:
            self._listed[dim] = found

    def effort(self, terms: Mapping[str, cyquest.ActiveTerm]) -> float:
        dims = self.dims.tolist()
        if ReflexiveOnly not in _rules(terms):
            return sum(math.comb(self.sizes[1], dim) for dim in dims)
        tried = sum(math.comb(len(self.sections.candidates(dim)), dim) for dim in dims)
        if tried > _QUICK:
            return tried
        return sum(len(bases) for dim in dims for bases, _ in self._reflexive(dim))


def _rules(terms: Mapping[str, cyquest.ActiveTerm]) -> set[type]:
    return {type(term.rule) for term in terms.values()}
