"""A problem: a composition of spaces and terms, set up on one polytope."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cyquest.core.batch import Batch, Computation, frozen
from cyquest.core.composition import Composition
from cyquest.core.computations import KeyedValues, call, quantity_computation, term_computations
from cyquest.core.deadline import Deadline, Pace
from cyquest.core.hashes import hash_rows
from cyquest.core.kernels import weighted_sums
from cyquest.core.parameters import bound
from cyquest.core.product import ProductSpace
from cyquest.core.quantities import Features, Quantity, several
from cyquest.core.spaces import Space
from cyquest.core.terms import Term
from cyquest.core.threads import in_threads
from cyquest.errors import PluginError, UserError

T = TypeVar("T")

MAX_LANES = 1024
"""The most workspaces that one problem keeps."""


class Evaluation(NamedTuple):
    """What `Problem.evaluate` says of each state of a batch.

    Examples:
        >>> problem = cyquest.make_problem("polytope=delta2")
        >>> batch = problem.batch(problem.space.sample(4, np.random.default_rng(0)))
        >>> bool((problem.evaluate(batch).solved == batch["regular"]).all())
        True
    """

    fitness: np.ndarray
    scores: np.ndarray
    """(states, weighted terms); NaN where a term is not defined."""
    verdicts: np.ndarray
    """1 for a solution, 0 or `UNDECIDED` otherwise."""

    @classmethod
    def empty(cls, n_terms: int) -> "Evaluation":
        return cls(np.zeros(0), np.zeros((0, n_terms)), np.zeros(0, np.int8))

    @property
    def solved(self) -> np.ndarray:
        return self.verdicts == 1


class Problem:
    """Scores batches of states. It keeps no results and has no budget: a `Search` adds those.

    Examples:
        >>> problem = cyquest.make_problem("polytope=delta2")
        >>> batch = problem.batch(problem.space.sample(4, np.random.default_rng(0)))
        >>> problem.evaluate(batch).fitness.shape
        (4,)
    """

    def __init__(self, composition: Composition, polytope: Any, threads: int = 1) -> None:
        self.composition = composition
        self.polytope = polytope
        self.threads = threads
        self.deadline = Deadline()
        self.terms = composition.terms
        self._quantities: dict[Quantity, Computation] = {}
        self._references: dict[tuple[object, object], Computation] = {}
        self._terms: dict[str | Term, dict[str, Computation]] = {}
        self._kept: dict[Any, Any] = {}
        self.spaces: dict[str, Any] = {}
        for name, params in composition.spaces.items():
            build = bound(composition.classes[name], params)
            self.spaces[name] = call(f"space '{name}'", build, self)
        self.space = ProductSpace(self.spaces)
        self._space_readers = {
            name: Computation(f"space '{name}'", type(space), frozenset(self.spaces), len)
            for name, space in self.spaces.items()
        }
        weighted = [self.terms[name] for name in composition.weighted]
        self._weights = np.array([term.weight for term in weighted], float)
        self._penalties = np.array([-abs(t.weight) * t.penalty for t in weighted], float)

    def batch(self, states: np.ndarray, lanes: np.ndarray | None = None) -> Batch:
        """A batch of whole states. By default each row has a lane of its own, as far as they go."""
        states = self.space.checked(states)
        lanes = np.arange(len(states)) if lanes is None else np.asarray(lanes)
        if lanes.shape != (len(states),) or (len(lanes) and lanes.dtype.kind not in "iu"):
            raise UserError("lanes must be integers, one for each state")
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

    def in_pieces(self, function: Callable[[Batch], T], batch: Batch, pace: Pace) -> list[T]:
        """`function` on runs of the batch's rows in turn, until the deadline passes."""
        if len(batch) == 1:
            return [function(batch)]

        def work(start: int, stop: int) -> T:
            whole = stop - start == len(batch)
            return function(batch if whole else batch.select(np.arange(start, stop)))

        return pace.pieces(work, len(batch), self.deadline)

    def in_threads(self, function: Callable[[np.ndarray], Any], lanes: np.ndarray) -> None:
        """Call `function(rows)` on each thread, with its own lanes' rows in order."""
        in_threads(self.threads, function, lanes)

    def seen_by(self, space: str, batch: Batch) -> Batch:
        """The batch for a space's own methods, in which names mean what its plugin means."""
        return batch.read_by(self._space_readers[space])

    def hashes(self, batch: Batch, up_to_symmetry: bool = False) -> np.ndarray:
        """What tells solutions apart: the hash of their key, or the least over an orbit."""
        if not up_to_symmetry:
            return self._hashes(batch, None)
        images = np.stack([self._hashes(batch, g) for g in self.polytope.symmetries])
        least = np.lexsort((images[..., 1], images[..., 0]), axis=0)[0]
        return images[least, np.arange(len(batch))]

    def orbit_sizes(self, batch: Batch) -> np.ndarray:
        """How many distinct keys the polytope's symmetries make of each state's."""
        images = np.stack([self._hashes(batch, g) for g in self.polytope.symmetries])
        return len(images) / (images == images[0]).all(2).sum(0)

    def _hashes(self, batch: Batch, symmetry: Any) -> np.ndarray:
        keys = []
        # By name, so that the order of the overrides does not change a hash.
        for name in sorted(self.spaces):
            try:
                keys.append(self.spaces[name].key(self.seen_by(name, batch), batch[name], symmetry))
            except NotImplementedError:
                raise PluginError(f"space '{name}' cannot apply a symmetry to a state") from None
        return hash_rows(keys[0] if len(keys) == 1 else np.hstack(keys))

    def quantities_used(self, term: str) -> list[Quantity]:
        """The quantities that a term has been seen to read so far, directly or through others."""
        readers: list[Any] = [self.terms[term].term]
        for reader in readers:
            read = (c.owner for (_, asker), c in self._references.items() if asker is reader)
            readers += [quantity for quantity in dict.fromkeys(read) if quantity not in readers]
        return readers[1:]

    def feature_names(self, space: str, also: Sequence[Quantity] = ()) -> list[str]:
        """The columns of `features`, each as `provider.name`."""
        return [
            f"{provider}.{name}"
            for provider, features in self._features_with(also)
            if features.space == space
            for name in features.names
        ]

    def features(self, batch: Batch, space: str, also: Sequence[Quantity] = ()) -> np.ndarray:
        """What spaces, terms and quantities say of a space's moves: (states, moves, columns).

        The quantities are those that the terms declare, and `also`.
        """
        n_moves = self.spaces[space].n_moves
        columns = np.zeros((len(batch), n_moves, len(self.feature_names(space, also))), np.float32)
        first = 0
        for provider, features in self._features_with(also):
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

    def _features_with(self, also: Sequence[Quantity]) -> list[tuple[str, Features]]:
        more = [(self.composition.name_of(q), each) for q in also for each in q.features]
        return self._features + [pair for pair in more if pair not in self._features]

    @cached_property
    def _features(self) -> list[tuple[str, Features]]:
        return list(self._find_features())

    def _find_features(self) -> Iterator[tuple[str, Features]]:
        composition = self.composition
        for name in self.spaces:
            names = self.spaces[name].feature_names
            yield name, Features(name, names, partial(self._space_features, name))
        read: dict[Quantity, None] = {}
        # Where a requirement fails, only its own features can show the way out.
        required = (name for term in composition.weighted for name in composition.requires[term])
        for name in dict.fromkeys([*composition.weighted, *required]):
            active = self.terms[name]
            read |= dict.fromkeys(composition.quantities_read(active.term))
            for features in active.term.features:
                function = bound(features.function, {**active.params, "weight": active.weight})
                guarded = _guarded(function, self.term(name)["value"], composition.requires[name])
                yield name, Features(features.space, features.names, guarded)
        for quantity in read:
            yield from ((composition.name_of(quantity), each) for each in quantity.features)

    def _space_features(self, name: str, batch: Batch) -> np.ndarray:
        space: Space = self.spaces[name]
        return space.features(self.seen_by(name, batch))

    def quantity(self, reference: str | Quantity, asker: object = None) -> Computation:
        """What `asker`, a term, a quantity or a space's class, gets when it reads `reference`."""
        if computation := self._references.get((reference, asker)):
            return computation
        composition = self.composition
        quantity = composition.quantity(reference, asker)
        if quantity not in self._quantities:
            name, params = composition.name_of(quantity), composition.params(quantity)
            spaces = composition.spaces_read(quantity, f"quantity '{name}'")
            requires = tuple(map(composition.name_of, several(quantity.requires)))
            keyed = self._kept.setdefault((quantity.function, repr(params)), KeyedValues())
            self._quantities[quantity] = quantity_computation(
                name, quantity, params, spaces, requires, keyed
            )
        return self._references.setdefault((reference, asker), self._quantities[quantity])

    def term(self, reference: str | Term) -> dict[str, Computation]:
        """The computations of a term's `value`, `score` and `holds`."""
        if reference not in self._terms:
            name = self.composition.name_of(reference)
            if name not in self._terms:
                self._terms[name] = self._computations(name)
            self._terms[reference] = self._terms[name]
        return self._terms[reference]

    def _computations(self, name: str) -> dict[str, Computation]:
        composition = self.composition
        if name in self.terms:
            reads, requires = composition.reads[name], composition.requires[name]
            return term_computations(name, self.terms[name], reads, requires)
        if not composition.plugins.get("term", name).is_constraint:
            raise PluginError(f"the search needs the term '{name}'; add it with +terms={name}")
        return term_computations(name, *composition.standby(name))

    def caveats(self, batch: Batch) -> list[str]:
        """What the terms want a summary to say about the batch's first state."""
        state = next(iter(batch))
        # A constraint that the search lacks has a say too, once a quantity has required it.
        required = (
            name for name in self._terms if isinstance(name, str) and name not in self.terms
        )
        terms = self.terms | {name: self.composition.standby(name)[0] for name in required}
        said = (
            call(f"term '{name}'", bound(active.term.caveat, active.params), state)
            for name, active in terms.items()
            if active.term.caveat
        )
        return [sentence for sentence in said if sentence]

    def constant(self, reference: str | Quantity, asker: object = None) -> Any:
        """A quantity that reads no space."""
        computation = self.quantity(reference, asker)
        if computation not in self._kept:
            quantity = self.composition.quantity(reference, asker)
            function = bound(quantity.function, self.composition.params(quantity))
            blank = self.batch(np.zeros((1, len(self.space.sizes)), np.int32))
            state = next(iter(blank.read_by(computation)))
            self._kept[computation] = frozen(call(computation.label, function, state))
        return self._kept[computation]

    def forget(self) -> None:
        """Drop the quantities' remembered values, when more than the state decides them."""
        for computation in self._quantities.values():
            computation.recent.clear()

    def workspace(self, factory: Callable[["Problem"], T]) -> T:
        if factory not in self._kept:
            self._kept[factory] = factory(self)
        return self._kept[factory]


def _guarded(
    function: Callable[[Batch], T], term: Computation, requires: tuple[str, ...]
) -> Callable[[Batch], T]:
    def guarded(batch: Batch) -> T:
        batch.require(requires)
        # A move's features may depend on spaces that the term itself does not read.
        return function(batch.read_by(replace(term, spaces=frozenset(batch.problem.spaces))))

    return guarded
