"""Quantities: data derived from a state. Lazy, cached by the parts they read, read-only."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, overload

Function = Callable[..., Any]
Names = str | Sequence[str]


def names(value: Names) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


@dataclass(frozen=True)
class Features:
    """Numbers that describe each move of one space, for agents that learn.

    `function(batch)` returns an array (states, the space's moves, len(names)) with entries of
    order one. It may name parameters of its term, and `weight`. It must not score neighbours
    exactly, as no budget would count that. Where a required constraint fails, all are zero.
    """

    space: str
    names: tuple[str, ...]
    function: Function


@dataclass(frozen=True)
class Quantity:
    """What `@quantity` returns."""

    function: Function
    batched: bool
    reads: tuple[str, ...] | None
    requires: tuple[str, ...]
    features: tuple[Features, ...]
    finish: Callable[[dict[str, Any]], None] | None


@overload
def quantity(function: Function, /) -> Quantity: ...
@overload
def quantity(
    *,
    batched: bool = ...,
    reads: Names | None = ...,
    requires: Names = ...,
    features: Sequence[Features] = ...,
    finish: Callable[[dict[str, Any]], None] | None = ...,
) -> Callable[[Function], Quantity]: ...
def quantity(
    function: Function | None = None,
    /,
    *,
    batched: bool = False,
    reads: Names | None = None,
    requires: Names = (),
    features: Sequence[Features] = (),
    finish: Callable[[dict[str, Any]], None] | None = None,
) -> Any:
    """Make a quantity of a function, to be read as `state[name]` or `batch[name]`.

    Args:
        batched: The function takes a `Batch` and returns a new array with one row for each state,
            or a named tuple of such arrays. Otherwise it takes a `State` and returns anything;
            recent results are remembered, and a batch gives them as an object array.
        reads: The spaces, or quantities, that it depends on; by default every space. Reading
            another space is an error. With `()` it is a constant of the polytope: it takes a
            `State`, is computed once, and a batch gives that one value.
        requires: Constraints that must hold for it to be defined. A term that reads it where
            they fail gets its penalty.
        features: Given to learners when an active term names this quantity in `reads`.
        finish: Completes an exported record in place, if this quantity is recorded. It runs on
            export, on plain lists and numbers, with no search at hand.
    """

    def decorate(function: Function) -> Quantity:
        read = None if reads is None else names(reads)
        return Quantity(function, batched, read, names(requires), tuple(features), finish)

    return decorate(function) if function else decorate
