"""Quantities: data derived from a state. Lazy, cached by the parts they read, read-only."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack, overload

Function = Callable[..., Any]

References = Any
"""One space, quantity or term, or a sequence of them. Each is a name, or the object itself."""


def several(references: References) -> tuple[Any, ...]:
    return tuple(references) if isinstance(references, list | tuple | set) else (references,)


@dataclass(frozen=True)
class Features:
    """Numbers that describe each move of one space, for agents that learn.

    `function(batch)` returns an array (states, the space's moves, len(names)) with entries of
    order one. It may name parameters of its term, and `weight`. It must not score neighbours
    exactly, as no budget would count that. Where a required constraint fails, all are zero.

    Examples:
        >>> def parity(batch):
        ...     moves = np.arange(batch.problem.spaces["path"].n_moves)
        ...     return np.broadcast_to(moves[:, None] % 2, (len(batch), len(moves), 1))
        >>> features = cyquest.Features("path", ("parity",), parity)
    """

    space: str
    names: tuple[str, ...]
    function: Function


@dataclass(frozen=True, eq=False)
class Response:
    """A row of numbers that sums a quantity up, and how it responds to moves.

    `dqn` watches which quantities a term reads, directly or through others, and fits the term's
    changes to those of their responses. So a term needs no features of its own.

    Attributes:
        values: `values(batch)` gives an array (states, entries). Terms should be roughly linear in
            the entries, in their ranks, or in a sum of some function of each; so take logarithms
            of what spans orders of magnitude.
        grid: The least and the largest entry to tell apart, and the step between them. Without
            it the entries are of different kinds, and are neither ranked nor counted.
        labelled: An entry means the same thing in every state, as a divisor's volume does.
        estimate: `estimate(batch, mask)` guesses how `values` would change, with a row for each
            move of `space` that `mask` (states, moves) picks, in the order of `np.nonzero`. It must
            not solve the neighbours. Without it, `values` is computed on every state that is
            considered, and so must be cheap and defined everywhere.

    Examples:
        >>> digits = Response(lambda batch: batch["digits"], grid=(0, 9, 1))
    """

    values: Function
    grid: tuple[float, float, float] | None = None
    labelled: bool = True
    space: str | None = None
    estimate: Function | None = None


class QuantityOptions(TypedDict, total=False):
    """The options of `@quantity`; `Quantity` describes them."""

    batched: bool
    reads: References
    requires: References
    key: Function
    features: Sequence[Features]
    responses: Sequence[Response]
    records: References
    finish: Function
    finished: Function
    verify: Function


@dataclass(frozen=True, eq=False)
class Quantity:
    """A function of a state, read as `state[name]`, or as `state[quantity]` by whoever imports it.

    The function's keyword parameters become `quantities.NAME.*`, and `key` and `verify` receive
    those that they name. `quantities.NAME.provider=OTHER` makes every reader get the quantity
    OTHER in its place.

    Attributes:
        batched: The function takes a `Batch` and returns a new array with one row for each state,
            or a named tuple of such arrays. Otherwise it takes a `State` and returns anything;
            recent results are remembered, and a batch gives them as an object array.
        reads: The spaces, or quantities, that it depends on; by default every space. Reading
            another space is an error. With `()` it is a constant of the polytope: it takes a
            `State`, is computed once, and a batch gives that one value.
        requires: Constraints that must hold for it to be defined. A term that reads it where
            they fail gets its penalty.
        key: A cache key of its own. `key(batch)` gives integers (states, width), or (states, items,
            width) for several values a state, which must fix the value. The function is then
            called as `function(batch, keys)` on the keys not met before, where row i of `batch`
            is a state that has `keys[i]`, and returns one row for each key. Quantities with the
            same function and settings share the cache.
        features: Given to learners when an active term names this quantity in `reads`.
        responses: What `dqn` learns a term from, if the term is seen to read this quantity.
        records: Quantities to store with each solution of a search that uses this one: as a
            provider, in `record`, or in the `reads` of a term.
        finish: `finish(record)` completes an exported record in place, if this quantity is
            recorded. It runs on export, on plain lists and numbers, with no search at hand.
        finished: `finished(columns)` says which of many records of one polytope need no `finish`,
            so that they are exported in bulk. `columns` has an array with a row for each record
            under each quantity's name, and the constants as plain lists. It may first put in new
            columns, which must be as right as what `finish` would give.
        verify: `verify(record)` re-checks the recorded value by independent means, and raises
            `InvalidSolution` if it fails. Like a term's, it may also name `terms` and `quantities`,
            which are those sections of the run's settings.

    Examples:
        >>> from cyquest_plugins.triangulations import points
        >>> isinstance(points, cyquest.Quantity), points.reads
        (True, ())
    """

    function: Function
    batched: bool = False
    reads: References = None
    requires: References = ()
    key: Function | None = None
    features: Sequence[Features] = ()
    responses: Sequence[Response] = ()
    records: References = ()
    finish: Function | None = None
    finished: Function | None = None
    verify: Function | None = None


@overload
def quantity(function: Function, /) -> Quantity: ...
@overload
def quantity(**options: Unpack[QuantityOptions]) -> Callable[[Function], Quantity]: ...
def quantity(function: Function | None = None, /, **options: Any) -> Any:
    """Make a `Quantity` of a function.

    Examples:
        >>> @cyquest.quantity(reads="triangles")
        ... def degrees(state):
        ...     return np.bincount(state["triangles"].ravel())
        >>> problem = cyquest.make_problem("polytope=delta2")
        >>> batch = problem.batch(problem.space.sample(4, np.random.default_rng(0)))
        >>> next(iter(batch))[degrees].sum() == batch["triangles"][0].size
        np.True_
    """
    return Quantity(function, **options) if function else lambda later: Quantity(later, **options)
