"""A problem: a composition of spaces and terms, set up on one polytope."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cyquest.contract.parameters import bound
from cyquest.contract.quantities import Features, names
from cyquest.contract.registry import registry
from cyquest.contract.spaces import Space
from cyquest.errors import PluginError, UserError
from cyquest.scoring.batch import Batch
from cyquest.scoring.composition import Composition
from cyquest.scoring.digests import digest
from cyquest.scoring.kernels import weighted_sums
from cyquest.scoring.nodes import Node, call, frozen, quantity_node, term_nodes
from cyquest.scoring.product import ProductSpace
from cyquest.scoring.threads import in_threads

T = TypeVar("T")

MAX_LANES = 1024
"""The most workspaces that one problem keeps."""


class Evaluation(NamedTuple):
    fitness: np.ndarray
    scores: np.ndarray
    """(states, weighted terms); NaN where a term's requirement fails."""
    verdicts: np.ndarray
    """1 for a solution, 0 or `UNDECIDED` otherwise."""

    @property
    def solved(self) -> np.ndarray:
        return self.verdicts == 1


class Problem:
    """Scores batches of states. It keeps no results and has no budget: a `Search` adds those."""

    def __init__(self, composition: Composition, polytope: Any, threads: int = 1) -> None:
        self.composition = composition
        self.polytope = polytope
        self.threads = threads
        self.in_threads = partial(in_threads, threads)
        self.terms = composition.terms
        self._quantities: dict[str, Node] = {}
        self._terms: dict[str, dict[str, Node]] = {}
        self._kept: dict[Any, Any] = {}
        self.spaces: dict[str, Any] = {}
        for name, params in composition.spaces.items():
            build = bound(composition.classes[name], params)
            self.spaces[name] = call(f"space '{name}'", build, self)
        self.space = ProductSpace(self.spaces)
        weighted = [self.terms[name] for name in composition.weighted]
        self._weights = np.array([term.weight for term in weighted], float)
        self._penalties = np.array([-abs(t.weight) * t.penalty for t in weighted], float)

    def batch(self, states: np.ndarray, lanes: np.ndarray | None = None) -> Batch:
        """A batch of whole states. By default each row has a lane of its own, as far as they go."""
        if np.ndim(states) != 2 or np.shape(states)[1] != len(self.space.sizes):
            raise UserError(f"states must be rows of {len(self.space.sizes)} integers")
        lanes = np.arange(len(states)) if lanes is None else np.asarray(lanes)
        return Batch.of(self, states, lanes % MAX_LANES)

    def evaluate(self, batch: Batch) -> Evaluation:
        """The weighted terms' scores, the fitness, and the verdicts."""
        return Evaluation(*self.fitness(batch), self.judge(batch))

    def fitness(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The fitness, and the scores that it is made of."""
        scores = np.empty((len(self._weights), len(batch)))
        for row, name in enumerate(self.composition.weighted):
            scores[row] = batch.score(name)
        return weighted_sums(scores, self._weights, self._penalties), scores.T

    def judge(self, batch: Batch, constraints: list[str] | None = None) -> np.ndarray:
        """The verdicts alone. Each constraint sees only the states that passed those before."""
        verdicts, rows = np.zeros(len(batch), np.int8), np.arange(len(batch))
        standing: Any = 1
        for name in self.composition.constraints if constraints is None else constraints:
            if not len(rows) or not (count := np.count_nonzero(holds := batch.holds(name))):
                return verdicts
            standing = standing | holds  # UNDECIDED has every bit set, and so it stays
            if count < len(rows):
                (alive,) = holds.nonzero()
                rows, standing, batch = rows[alive], standing[alive], batch.select(alive)
        verdicts[rows] = standing
        return verdicts

    def digests(self, batch: Batch, up_to_symmetry: bool = False) -> np.ndarray:
        """What tells solutions apart: the digest of their key, or the least over an orbit."""
        if not up_to_symmetry:
            return self._digests(batch, None)
        images = np.stack([self._digests(batch, g) for g in self.polytope.symmetries])
        least = np.lexsort((images[..., 1], images[..., 0]), axis=0)[0]
        return images[least, np.arange(len(batch))]

    def orbit_sizes(self, batch: Batch) -> np.ndarray:
        """How many distinct keys the polytope's symmetries make of each state's."""
        images = np.stack([self._digests(batch, g) for g in self.polytope.symmetries])
        return len(images) / (images == images[0]).all(2).sum(0)

    def _digests(self, batch: Batch, symmetry: Any) -> np.ndarray:
        keys = []
        # By name, so that the order of the overrides does not change a digest.
        for name in sorted(self.spaces):
            try:
                keys.append(self.spaces[name].key(batch, batch[name], symmetry))
            except NotImplementedError:
                raise PluginError(f"space '{name}' cannot apply a symmetry to a state") from None
        return digest(keys[0] if len(keys) == 1 else np.hstack(keys))

    def feature_names(self, space: str) -> list[str]:
        """The columns of `features`, each as `provider.name`."""
        return [
            f"{provider}.{name}"
            for provider, features in self._features
            if features.space == space
            for name in features.names
        ]

    def features(self, batch: Batch, space: str) -> np.ndarray:
        """What spaces, terms and quantities say of a space's moves: (states, moves, columns)."""
        n_moves = self.spaces[space].n_moves
        columns = np.zeros((len(batch), n_moves, len(self.feature_names(space))), np.float32)
        first = 0
        for provider, features in self._features:
            if features.space != space or not features.names:
                continue
            label, width = f"the features of '{provider}'", len(features.names)
            rows, block = batch.where_defined(partial(call, label, features.function))
            if len(rows):
                if np.shape(block) != (len(rows), n_moves, width):
                    raise PluginError(f"{label} must have the shape (states, {n_moves}, {width})")
                where = rows if len(rows) < len(batch) else slice(None)
                columns[where, :, first : first + width] = block
            first += width
        return columns

    @cached_property
    def _features(self) -> list[tuple[str, Features]]:
        return list(self._find_features())

    def _find_features(self) -> Iterator[tuple[str, Features]]:
        space: Space
        for name, space in self.spaces.items():
            yield name, Features(name, space.feature_names, space.features)
        read: dict[str, None] = {}
        weighted = self.composition.weighted
        # Where a requirement fails, only its own features can show the way out.
        required = (name for term in weighted for name in self.composition.requires(term))
        for name in dict.fromkeys([*weighted, *required]):
            active = self.terms[name]
            read |= dict.fromkeys(names(active.term.reads or ()))
            for features in active.term.features:
                function = bound(features.function, {**active.params, "weight": active.weight})
                guarded = _guarded(function, self.composition.requires(name))
                yield name, Features(features.space, features.names, guarded)
        for name in read:
            if name not in self.spaces:
                yield from ((name, f) for f in registry().get("quantity", name).features)

    def quantity(self, name: str) -> Node:
        if name not in self._quantities:
            quantity = registry().get("quantity", name)
            spaces = self.composition.spaces_read(quantity.reads, f"quantity '{name}'")
            self._quantities[name] = quantity_node(name, quantity, spaces)
        return self._quantities[name]

    def term(self, name: str) -> dict[str, Node]:
        if name not in self._terms:
            if name not in self.terms:
                raise PluginError(f"the search needs the term '{name}'; add it with +terms={name}")
            spaces, requires = self.composition.reads[name], self.composition.requires(name)
            self._terms[name] = term_nodes(name, self.terms[name], spaces, requires)
        return self._terms[name]

    def constant(self, name: str) -> Any:
        """A quantity that reads no space."""
        if name not in self._kept:
            node = self.quantity(name)
            blank = self.batch(np.zeros((1, len(self.space.sizes)), np.int32))
            state = next(iter(blank.read_by(node)))
            function = registry().get("quantity", name).function
            self._kept[name] = frozen(call(node.label, function, state))
        return self._kept[name]

    def workspace(self, factory: Callable[["Problem"], T]) -> T:
        if factory not in self._kept:
            self._kept[factory] = factory(self)
        return self._kept[factory]


def _guarded(function: Callable[[Batch], T], requires: tuple[str, ...]) -> Callable[[Batch], T]:
    def guarded(batch: Batch) -> T:
        batch.require(requires)
        return function(batch)

    return guarded
