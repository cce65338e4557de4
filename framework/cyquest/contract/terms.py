"""Terms: the weighted scores that make up the fitness."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack, overload

from cyquest.contract.parameters import bound
from cyquest.contract.quantities import Features, Function, Names

UNDECIDED = -1
"""What `holds` returns, in place of 1 or 0, when it can prove neither."""


class TermOptions(TypedDict, total=False):
    """The options of `@constraint` and `@objective`; `Term` describes them."""

    batched: bool
    reads: Names | None
    requires: Names
    weight: float
    penalty: float
    invariant: bool
    score: Function
    holds: Function
    prune: Function
    features: Sequence[Features]
    records: Names
    verify: Function


@dataclass(frozen=True)
class Term:
    """A function that gives a state's raw value, and what the framework may assume about it.

    The function's keyword parameters become `terms.NAME.*`. Each callback below receives those
    that it names.

    Attributes:
        batched: The function and `holds` take a `Batch` and return one number for each state.
            Otherwise they take a `State` and return a number.
        reads: The spaces, or quantities, that it depends on; by default every space. A move in
            another space does not recompute it, and a search that lacks one is refused.
        requires: Constraints that must hold for the term to be defined. They join the search at
            weight 0 if absent. Where one fails, the fitness gets `-abs(weight) * penalty`.
        weight: The default weight.
        penalty: The default penalty; it should exceed any score that the term can give.
        invariant: No automorphism of the polytope changes the value. `up_to_symmetry` needs it.
        score: `score(values, batch)` turns raw values into the scores that are weighted.
        holds: A constraint's exact test: true, false or `UNDECIDED`. By default, a score of 1.
        prune: `prune(state, partial)` says which rows of `partial`, the first slots of the space
            being listed, may still lead to a solution. `state` has the spaces listed before it.
        records: Quantities to store with each solution.
        verify: `verify(record)` re-checks an exported solution by independent means, and raises
            `InvalidSolution` if it fails.
    """

    function: Function
    is_constraint: bool
    penalty: float
    batched: bool = False
    reads: Names | None = None
    requires: Names = ()
    weight: float = 1.0
    invariant: bool = False
    score: Function | None = None
    holds: Function | None = None
    prune: Function | None = None
    features: Sequence[Features] = ()
    records: Names = ()
    verify: Function | None = None


@dataclass(frozen=True)
class ActiveTerm:
    """A term as one search uses it."""

    term: Term
    weight: float
    penalty: float
    params: dict[str, Any] = field(default_factory=dict)

    @property
    def prune(self) -> Function | None:
        """The term's `prune`, with its parameters filled in."""
        return self.term.prune and bound(self.term.prune, self.params)


@overload
def constraint(function: Function, /) -> Term: ...
@overload
def constraint(**options: Unpack[TermOptions]) -> Callable[[Function], Term]: ...
def constraint(function: Function | None = None, /, **options: Any) -> Any:
    """Make a term that every solution must satisfy. Its score is at most 1."""
    return _term(function, {"is_constraint": True, "penalty": 1.0, **options})


@overload
def objective(function: Function, /) -> Term: ...
@overload
def objective(**options: Unpack[TermOptions]) -> Callable[[Function], Term]: ...
def objective(function: Function | None = None, /, **options: Any) -> Any:
    """Make a term that is only maximised; a negative weight minimises it."""
    return _term(function, {"is_constraint": False, "penalty": 100.0, **options})


def _term(function: Function | None, options: dict[str, Any]) -> Any:
    return Term(function, **options) if function else lambda later: Term(later, **options)
