"""The `bundle` space: the charges of five line bundles."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import permutations
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

import cyquest
from cyquest_plugins.threefold import Threefold

from . import features, kernels
from .geometry import per_class
from .listing import Rules, list_bundles

MAX_CHARGE = 50
MAX_H11 = 16


class BundleSpace(cyquest.Space):
    """A sum of five line bundles. Slot `a * h11 + i` holds charge i of summand a, plus max_charge.

    Args:
        max_charge: The bound on every charge, in the class's own charge basis.
        moves: `entry` raises or lowers one charge. `transfer` passes one unit of charge between two
            summands, and its states all have c1 = 0. `auto` is `transfer` if the search has `gut`.
    """

    needs = ("triangulation",)
    records = ("bundle_basis", "bundle", "indices")
    fair = True
    feature_names = ("growth", "leaves_twin", "joins_twin")

    def __init__(
        self,
        problem: cyquest.Problem,
        max_charge: Annotated[int, Field(ge=1, le=MAX_CHARGE)] = 4,
        moves: Literal["auto", "transfer", "entry"] = "auto",
    ) -> None:
        if moves == "transfer" and "gut" not in problem.terms:
            raise cyquest.UserError(
                "spaces.bundle.moves=transfer keeps c1 = 0, so it needs the term 'gut'"
            )
        self.threefold = Threefold(problem.polytope)
        self.h11 = h11 = self.threefold.h11
        if h11 > MAX_H11:
            raise cyquest.Unsuitable(f"bundles are searched up to h11 = {MAX_H11}, not at {h11}")
        self.max_charge = max_charge
        self.free = moves == "entry" or "gut" not in problem.terms
        self.sizes = np.full(5 * h11, 2 * max_charge + 1)
        if self.free:
            ends = [pair for a in range(5) for pair in [(a, -1), (-1, a)]]
        else:
            ends = list(permutations(range(5), 2))
        self.steps = np.array([(up, down, i) for up, down in ends for i in range(h11)])
        self.n_moves = len(self.steps)
        # The slots that each move raises and lowers; one past the end stands for none.
        summands = self.steps[:, :2].T
        self._up, self._down = np.where(summands < 0, 5 * h11, summands * h11 + self.steps[:, 2])
        unit = np.eye(5 * h11 + 1, 5 * h11, dtype=np.int32)
        self._shifts = unit[self._up] - unit[self._down]

    def charges(self, states: np.ndarray) -> np.ndarray:
        """The states as charges (n, 5, h11)."""
        return np.subtract(states, self.max_charge, dtype=np.int64).reshape(-1, 5, self.h11)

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
        columns = np.empty((0, 5), np.int64)
        while len(columns) < wanted:
            drawn = rng.integers(-bound, bound + 1, (2 * wanted + 8, 5))
            drawn[:, 4] -= drawn.sum(axis=1)
            columns = np.concatenate([columns, drawn[np.abs(drawn[:, 4]) <= bound]])
        return self.states(columns[:wanted].reshape(n, self.h11, 5).transpose(0, 2, 1))

    @property
    def count(self) -> float:
        if self.free:
            return super().count
        ways = np.polynomial.polynomial.polypow(np.ones(2 * self.max_charge + 1), 5)
        return float(ways[5 * self.max_charge]) ** self.h11

    @property
    def blocks(self) -> Sequence[np.ndarray]:
        # c1 = 0 ties together the five summands' charges along one divisor, and nothing else.
        return super().blocks if self.free else list(np.arange(5 * self.h11).reshape(5, -1).T)

    def key(self, batch: cyquest.Batch, states: np.ndarray, symmetry: Any = None) -> np.ndarray:
        charges = self.charges(states)
        # An irregular state has no charge basis, and its charges are taken as they stand.
        rows, divisors = batch.where_defined(
            lambda part: per_class(part, lambda geometry, k: k @ geometry.basis, "charges")
        )
        if len(rows):
            charges[rows] = divisors
        if symmetry is not None:
            basis, classes = self.threefold.basis, self.threefold.charges
            charges = charges @ (basis @ classes[:, symmetry.permutation[: basis.shape[1]]].T)
        return kernels.in_order(charges).reshape(states.shape)

    def multiplicity(self, states: np.ndarray) -> np.ndarray:
        charges = self.charges(states)
        equal = (charges[:, :, None] == charges[:, None]).all(axis=3)
        return math.factorial(5) / np.tril(equal).sum(axis=2).prod(axis=1)

    def features(self, batch: cyquest.Batch) -> np.ndarray:
        return features.shape(batch["charges"], self.steps, self.max_charge)

    def enumerate(
        self, outer: cyquest.State, terms: Mapping[str, cyquest.ActiveTerm]
    ) -> Iterator[np.ndarray]:
        prunes = [partial(self._prune, outer, term.prune) for term in terms.values() if term.prune]
        for charges in list_bundles(
            outer["bundle_geometry"], self.max_charge, _rules(terms), prunes
        ):
            yield self.states(charges)

    def effort(self, terms: Mapping[str, cyquest.ActiveTerm]) -> float:
        rules, lines = _rules(terms), float(2 * self.max_charge + 1) ** self.h11
        free_summands = 5 - rules.gut
        # The spectrum leaves so few pairs that finding them is most of the work.
        if rules.families:
            return lines ** (free_summands - 2) / 100
        return lines**free_summands / 1000

    def _prune(
        self, outer: cyquest.State, prune: Callable[..., np.ndarray], charges: np.ndarray
    ) -> np.ndarray:
        return prune(outer, self.states(charges))


def _rules(terms: Mapping[str, cyquest.ActiveTerm]) -> Rules:
    return Rules(
        gut="gut" in terms,
        structure_group="structure_group" in terms,
        anomaly="anomaly" in terms,
        slope="slope" in terms,
        stability="stability" in terms,
        families=3 * terms["spectrum"].params["group_order"] if "spectrum" in terms else 0,
    )
