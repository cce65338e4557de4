"""The `bundle` space: the charges of a sum of line bundles."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import permutations
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

import cyquest
from cyquest_plugins.geometries import Topology
from cyquest_plugins.threefold import basis, threefold

from . import features, kernels, quantities, starts
from .classes import bundle_geometry, geometries_of, stack_of
from .geometry import MAX_H11, Geometry
from .listing import list_bundles
from .rules import rules_of

MAX_CHARGE = 50


class BundleSpace(cyquest.Space):
    """A sum of line bundles. Slot `a * h11 + i` holds charge i of summand a, plus max_charge.

    Args:
        max_charge: The bound on every charge, in the class's own charge basis.
        moves: `entry` raises or lowers one charge. `transfer` passes one unit of charge between two
            summands, and its states all have c1 = 0. `auto` is `transfer` if the search has `gut`;
            it also starts from short charges, and changes the class only on a restart.
        rank: The number of summands: 5 for SU(5) models, 4 for SO(10), and 3 for E6.

    Examples:
        >>> space = cyquest.make_problem("search=bundles", "spaces.bundle.rank=4").spaces["bundle"]
        >>> space.charges(space.sample(10, np.random.default_rng(0))).shape
        (10, 4, 4)
    """

    follows = ("triangulation",)
    records = ("bundle_basis", "bundle", "indices")
    fair = True
    feature_names = ("growth", "leaves_twin", "joins_twin")

    def __init__(
        self,
        problem: cyquest.Problem,
        max_charge: Annotated[int, Field(ge=1, le=MAX_CHARGE)] = 4,
        moves: Literal["auto", "transfer", "entry"] = "auto",
        rank: Annotated[int, Field(ge=3, le=5)] = 5,
    ) -> None:
        gut = rules_of(problem.terms.values()).gut
        if moves == "transfer" and not gut:
            raise cyquest.UserError(
                "spaces.bundle.moves=transfer keeps c1 = 0, so it needs the term 'gut'"
            )
        _check_suitable(problem)
        self._problem = problem
        self.h11 = h11 = problem.polytope.h11
        self.max_charge, self.rank = max_charge, rank
        self.scope = f"charges from -{max_charge} to {max_charge} (max_charge={max_charge})"
        self.free = moves == "entry" or not gut
        self._guided = moves == "auto"
        self.pins = (
            ("triangulation",) if self._guided and _class_serves_only_bundles(problem) else ()
        )
        self.sizes = np.full(rank * h11, 2 * max_charge + 1)
        # The summand that each kind of move raises, and the one that it lowers; -1 for none.
        if self.free:
            self.ends = np.array([pair for a in range(rank) for pair in [(a, -1), (-1, a)]])
        else:
            self.ends = np.array(list(permutations(range(rank), 2)))
        self.n_moves = len(self.ends) * h11
        # The same for each move, as slots; one past the end stands for none.
        summands = self.ends.T[:, :, None]
        slots = np.where(summands < 0, rank * h11, summands * h11 + np.arange(h11))
        self._up, self._down = slots.reshape(2, -1)
        unit = np.eye(rank * h11 + 1, rank * h11, dtype=np.int32)
        self._shifts = unit[self._up] - unit[self._down]

    def charges(self, states: np.ndarray) -> np.ndarray:
        """The states as charges (n, rank, h11)."""
        return np.subtract(states, self.max_charge, dtype=np.int64).reshape(-1, self.rank, self.h11)

    def states(self, charges: np.ndarray) -> np.ndarray:
        """The slots that hold charges (n, summands, h11)."""
        slots = (charges + self.max_charge).astype(np.int32)
        return slots.reshape(len(charges), charges.shape[1] * self.h11)

    def mask(self, states: np.ndarray) -> np.ndarray:
        return kernels.within_bounds(states, self._up, self._down, 2 * self.max_charge)

    def move(self, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
        return states + self._shifts[moves]

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        if self.free:
            return super().sample(n, rng)
        bound, wanted = self.max_charge, n * self.h11
        columns = np.empty((0, self.rank), np.int64)
        while len(columns) < wanted:
            drawn = rng.integers(-bound, bound + 1, (2 * wanted + 8, self.rank))
            drawn[:, -1] -= drawn.sum(axis=1)
            columns = np.concatenate([columns, drawn[np.abs(drawn[:, -1]) <= bound]])
        return self.states(columns[:wanted].reshape(n, self.h11, self.rank).transpose(0, 2, 1))

    def better_starts(self, states: np.ndarray, drawn: int, rng: np.random.Generator) -> np.ndarray:
        if not self._guided:
            return states
        problem, better = self._problem, states.copy()
        charges = starts.short_bundles(
            len(states), self.rank, self.h11, self.max_charge, drawn, rng
        )
        better[:, problem.space.slots[quantities.SPACE]] = self.states(charges)
        if self.pins:
            slots = problem.space.slots["triangulation"]
            better[:, slots] = starts.regular_classes(problem, len(states), rng)[:, slots]
        return better

    def wander(self, states: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
        if self.free:
            return super().wander(states, steps, rng)
        states, shape = np.array(states, np.int32), (len(states), steps)
        # A short walk keeps to two summands, and so leaves most indices as they are.
        pairs = rng.integers(len(self.ends), size=(len(states), 1) if steps <= 4 else shape)
        h11 = self.h11
        back, divisors = np.divmod(rng.integers(2 * h11, size=shape), h11)
        up, down = self._up[pairs * h11 + divisors], self._down[pairs * h11 + divisors]
        up, down = np.where(back, down, up), np.where(back, up, down)
        kernels.walk(states, up, down, 2 * self.max_charge)
        return states

    @property
    def count(self) -> float:
        if self.free:
            return super().count
        ways = np.polynomial.polynomial.polypow(np.ones(2 * self.max_charge + 1), self.rank)
        return int(ways[self.rank * self.max_charge]) ** self.h11

    @property
    def blocks(self) -> Sequence[np.ndarray]:
        if self.free:
            return super().blocks
        # c1 = 0 ties together the summands' charges along one divisor, and nothing else.
        return list(np.arange(len(self.sizes)).reshape(self.rank, -1).T)

    def key(self, batch: cyquest.Batch, states: np.ndarray, symmetry: Any = None) -> np.ndarray:
        charges = self.charges(states)
        # An irregular state has no charge basis, and its charges are taken as they stand.
        rows, stack = batch.where_defined(stack_of)
        if len(rows):
            charges[rows] = kernels.in_divisor_basis(charges[rows], stack)
        if symmetry is not None:
            charges = charges @ _on_divisors(batch, symmetry)
        return kernels.in_order(charges).reshape(states.shape)

    def has_image(self, batch: cyquest.Batch, states: np.ndarray, symmetry: Any) -> np.ndarray:
        matrix = tuple(map(tuple, _on_divisors(batch, symmetry).tolist()))
        changes = np.array([_image(each, matrix) for each in geometries_of(batch)])
        return np.abs(self.charges(states) @ changes).max(axis=(1, 2)) <= self.max_charge

    def state_of(self, source: Any) -> np.ndarray | None:
        """The slots of an exported record's bundle; None if it has none."""
        if not isinstance(source, Mapping) or source.get("bundle") is None:
            return None
        problem, blank = self._problem, np.zeros((1, len(self._problem.space.sizes)), np.int32)
        if "triangulation" in problem.spaces:
            slots = problem.space.slots["triangulation"]
            blank[0, slots] = problem.spaces["triangulation"].state_of(source)
        state = next(iter(problem.batch(blank)))
        own = state[bundle_geometry].basis @ state[basis]
        divisors = np.array(source["bundle"]) @ source["basis"]
        if divisors.shape != (self.rank, own.shape[1]):
            raise cyquest.UserError(f"the bundle is not one of rank {self.rank} on this threefold")
        charges = np.rint(np.linalg.lstsq(own.T, divisors.T)[0].T).astype(np.int64)
        if (largest := np.abs(charges).max()) > self.max_charge:
            raise cyquest.UserError(f"the bundle needs spaces.bundle.max_charge={largest} or more")
        if not self.free and charges.sum(axis=0).any():
            raise cyquest.UserError("the bundle has c1 != 0, so it needs spaces.bundle.moves=entry")
        return self.states(charges[None])[0]

    def remark(self) -> str:
        source = self._problem.polytope
        if isinstance(source, Topology):
            return "the given divisors are taken to be all, and their cone to be the Kähler cone"
        if (order := source.fundamental_group_order) == 1:
            return ""
        return f"each line bundle has {order} twists, as the fundamental group is Z{order}"

    def multiplicity(self, states: np.ndarray) -> np.ndarray:
        charges = self.charges(states)
        equal = (charges[:, :, None] == charges[:, None]).all(axis=3)
        return math.factorial(self.rank) / np.tril(equal).sum(axis=2).prod(axis=1)

    def features(self, batch: cyquest.Batch) -> np.ndarray:
        return features.shape(batch[quantities.charges], self.ends, self.max_charge)

    def enumerate_from(
        self, outer: cyquest.State, terms: Mapping[str, cyquest.ActiveTerm], position: Any
    ) -> Iterator[tuple[np.ndarray, Any]]:
        geometry, rules = outer[bundle_geometry], rules_of(terms.values())
        prunes = [partial(self._prune, outer, term.prune) for term in terms.values() if term.prune]
        listed = list_bundles(
            geometry,
            self.rank,
            self.max_charge,
            rules,
            prunes,
            position,
            self._problem.deadline.check,
        )
        return ((self.states(charges), after) for charges, after in listed)

    def effort(self, terms: Mapping[str, cyquest.ActiveTerm]) -> float:
        rules, lines = rules_of(terms.values()), float(2 * self.max_charge + 1) ** self.h11
        # The spectrum leaves so few pairs that finding them is most of the work.
        if rules.families:
            return lines ** (3 - rules.gut) / 100
        return lines ** (self.rank - rules.gut) / 1000

    def _prune(
        self, outer: cyquest.State, prune: Callable[..., np.ndarray], charges: np.ndarray
    ) -> np.ndarray:
        return prune(outer, self.states(charges))


def _on_divisors(batch: cyquest.Batch, symmetry: Any) -> np.ndarray:
    """A symmetry as a matrix that acts on rows of coefficients over the divisor basis."""
    if isinstance(batch.problem.polytope, Topology):
        return symmetry
    toric = batch[threefold]
    return toric.basis @ toric.charges[:, symmetry.permutation[: toric.basis.shape[1]]].T


@lru_cache(maxsize=4096)
def _image(geometry: Geometry, symmetry: tuple[tuple[int, ...], ...]) -> np.ndarray:
    return geometry.image(np.array(symmetry))


def _class_serves_only_bundles(problem: cyquest.Problem) -> bool:
    """Whether any regular class will do. A flip then only scrambles the basis of the charges."""
    composition = problem.composition
    without_bundle = {name for name, read in composition.reads.items() if "bundle" not in read}
    return without_bundle == {"regularity"} and not composition.optimised


def _euler_number(source: Any) -> int | None:
    """That of the threefold, if it is known and bundles can be searched on it."""
    if isinstance(source, Topology):
        return source.euler_number
    if source.dim != 4:
        raise cyquest.Unsuitable(f"bundles need a 4D polytope, and this one is {source.dim}D")
    if not source.favorable:
        raise cyquest.Unsuitable(
            f"the polytope is not favorable: the toric divisors span {len(source.points) - 5} "
            f"of its h11 = {source.h11} classes, and bundles need them all"
        )
    if source.h11 > MAX_H11:
        raise cyquest.Unsuitable(f"bundles are searched up to h11 = {MAX_H11}, not at {source.h11}")
    return 2 * (source.h11 - source.h21)


def _check_suitable(problem: cyquest.Problem) -> None:
    euler = _euler_number(problem.polytope)
    for name, term in problem.terms.items():
        if (order := rules_of([term]).group_order) and euler and euler % order:
            raise cyquest.Unsuitable(
                f"terms.{name}.group_order={order} is refused: the order of a freely acting group "
                f"divides the Euler number, which is {euler} here"
            )
