"""Terms: the weighted scores that make up the fitness."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack, overload

import numpy as np

from cyquest.core.parameters import bound, defaults
from cyquest.core.quantities import Features, Function, References

UNDECIDED = -1
"""What `holds` returns, in place of 1 or 0, when it can prove neither."""

UNDEFINED = np.ma.masked
"""What a term returns on a state where it has no value. A batched term returns a masked array."""


class TermOptions(TypedDict, total=False):
    """The options of `@constraint` and `@objective`; `Term` describes them."""

    batched: bool
    reads: References
    requires: References
    weight: float
    penalty: float
    invariant: bool
    score: Function
    holds: Function
    prune: Function
    rule: Function
    features: Sequence[Features]
    records: References
    caveat: Function
    verify: Function


@dataclass(frozen=True, eq=False)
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
            weight 0 if absent, as do those that the quantities in `reads` require. Where the term
            is not defined, the fitness gets `-abs(weight) * penalty`.
        weight: The default weight.
        penalty: The default penalty; it should exceed any score that the term can give.
        invariant: No automorphism of the polytope changes the value. `up_to_symmetry` needs it.
        score: `score(values, batch)` turns raw values into the scores that are weighted.
        holds: A constraint's exact test: true, false or `UNDECIDED`. By default, a score of 1.
        prune: `prune(state, partial)` says which rows of `partial`, the first slots of the space
            being listed, may still lead to a solution. `state` has the spaces listed before it.
        rule: `rule()` gives an object that a space with a listing of its own knows how to prune by.
        records: Quantities to store with each solution.
        caveat: `caveat(state)` gives a sentence for the run's summary, or None. It is asked of the
            best solution and of undecided states, and can say that the search ran into a limit.
        verify: `verify(record)` re-checks an exported solution by independent means, and raises
            `InvalidSolution` if it fails.

    Examples:
        >>> term = cyquest.objective(lambda state: state["volume"], weight=-1)
        >>> isinstance(term, cyquest.Term), term.weight
        (True, -1)
    """

    function: Function
    is_constraint: bool
    penalty: float
    batched: bool = False
    reads: References = None
    requires: References = ()
    weight: float = 1.0
    invariant: bool = False
    score: Function | None = None
    holds: Function | None = None
    prune: Function | None = None
    rule: Function | None = None
    features: Sequence[Features] = ()
    records: References = ()
    caveat: Function | None = None
    verify: Function | None = None

    @property
    def common_settings(self) -> list[str]:
        """The settings beside its function's parameters, which win where names are equal."""
        goals = [] if self.is_constraint else ["target", "min", "max"]
        return ["weight", "penalty", *(key for key in goals if key not in defaults(self.function))]


@dataclass(frozen=True)
class ActiveTerm:
    """A term as one search uses it.

    Examples:
        >>> problem = cyquest.make_problem("search=volume", "terms.volume.min=4")
        >>> problem.terms["volume"].window
        (4.0, inf)
    """

    term: Term
    weight: float
    penalty: float
    params: dict[str, Any] = field(default_factory=dict)
    target: float | None = None
    min: float | None = None
    max: float | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.term.common_settings} | self.params

    @property
    def window(self) -> tuple[float, float]:
        """The least and the largest value that a solution may have."""
        return -np.inf if self.min is None else self.min, np.inf if self.max is None else self.max

    def aimed(self, values: np.ndarray) -> np.ndarray:
        """The scores that the window and the target make of raw values."""
        # Past its window an objective must not gain, or it would pull the search outside.
        values = values.clip(*self.window)
        return values if self.target is None else -np.abs(values - self.target)

    @property
    def rule(self) -> Any:
        """What the term's `rule` gives for its parameters, or None."""
        return self.term.rule and bound(self.term.rule, self.params)()

    @property
    def prune(self) -> Function | None:
        """The term's `prune`, with its parameters filled in."""
        return self.term.prune and bound(self.term.prune, self.params)


@overload
def constraint(function: Function, /) -> Term: ...
@overload
def constraint(**options: Unpack[TermOptions]) -> Callable[[Function], Term]: ...
def constraint(function: Function | None = None, /, **options: Any) -> Any:
    """Make a term that every solution must satisfy. Its score is at most 1.

    Examples:
        >>> @cyquest.constraint
        ... def no_hub(state, most: int = 9):
        ...     return min(1, most / np.bincount(state["triangles"].ravel()).max())
        >>> no_hub.is_constraint
        True
    """
    return _term(function, {"is_constraint": True, "penalty": 1.0, **options})


@overload
def objective(function: Function, /) -> Term: ...
@overload
def objective(**options: Unpack[TermOptions]) -> Callable[[Function], Term]: ...
def objective(function: Function | None = None, /, **options: Any) -> Any:
    """Make a term that is only maximised; a negative weight minimises it.

    Examples:
        >>> @cyquest.objective(batched=True, reads="divisor_volumes")
        ... def largest_divisor(batch):
        ...     return np.log10(batch["divisor_volumes"].max(axis=1))
        >>> largest_divisor.common_settings
        ['weight', 'penalty', 'target', 'min', 'max']
    """
    return _term(function, {"is_constraint": False, "penalty": 100.0, **options})


def _term(function: Function | None, options: dict[str, Any]) -> Any:
    return Term(function, **options) if function else lambda later: Term(later, **options)
