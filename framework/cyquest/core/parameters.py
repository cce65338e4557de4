"""Keyword parameters as config schemas: one rule for terms, spaces, rewards and agents."""

import difflib
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from types import SimpleNamespace
from typing import Annotated, Any, get_type_hints

import pydantic

from cyquest.errors import UserError

Share = Annotated[float, pydantic.Field(ge=0, le=1)]

_CONFIG = pydantic.ConfigDict(
    allow_inf_nan=False, coerce_numbers_to_str=True, arbitrary_types_allowed=True
)


@cache
def defaults(function: Callable[..., Any]) -> dict[str, Any]:
    """The parameters that have a default, which are the ones that a user may set."""
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def validated(
    function: Callable[..., Any], given: Mapping[str, Any], prefix: str, also: Iterable[str] = ()
) -> dict[str, Any]:
    """Every parameter of `function`: the given ones cast to their annotations, else defaults.

    `also` are settings handled elsewhere, which a mistyped name may have meant.
    """
    values = dict(defaults(function))
    parameters = inspect.signature(function).parameters
    for name, value in given.items():
        if name not in values:
            raise unknown("setting", prefix + name, [prefix + known for known in [*values, *also]])
        hint = _resolved(parameters[name].annotation, function.__module__)
        try:
            values[name] = pydantic.TypeAdapter(hint, config=_CONFIG).validate_python(value)
        except pydantic.ValidationError as error:
            reason = error.errors()[0]["msg"].replace("Input should", "it must", 1)
            raise UserError(f"{prefix}{name}={value} is refused: {reason}") from None
    return values


def bound(function: Callable[..., Any], values: Mapping[str, Any]) -> Callable[..., Any]:
    """`function` with those of `values` that it names already filled in."""
    names = _names(function)
    return partial(function, **{name: value for name, value in values.items() if name in names})


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    known = sorted(known)
    if close := difflib.get_close_matches(name, known, n=1):
        return UserError(f"there is no {kind} '{name}'; did you mean '{close[0]}'?")
    return UserError(f"there is no {kind} '{name}'; choose from: {', '.join(known) or 'none'}")


@cache
def _names(function: Callable[..., Any]) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)


def _resolved(annotation: Any, module: str) -> Any:
    if annotation is inspect.Parameter.empty:
        return Any
    # One annotation at a time: the others may name types imported only for type checking.
    holder: Any = SimpleNamespace(__annotations__={"value": annotation})
    namespace = getattr(sys.modules.get(module), "__dict__", {})
    return get_type_hints(holder, namespace, include_extras=True)["value"]
