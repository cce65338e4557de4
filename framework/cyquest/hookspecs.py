"""The whole plugin contract. Hooks only register things; none runs during a search.

A plugin is a module with `@cyquest.hookimpl` functions, named in the entry point group `cyquest`.
Each hook returns a dictionary from names to what it registers.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple, Protocol, TypeVar

import pluggy

from cyquest.core.agents import Agent
from cyquest.core.quantities import Function, Quantity
from cyquest.core.spaces import Space
from cyquest.core.terms import Term

T = TypeVar("T")

hookspec = pluggy.HookspecMarker("cyquest")
hookimpl = pluggy.HookimplMarker("cyquest")


class PolytopeLike(Protocol):
    """All that the framework knows of a polytope. `str()` of it is a line with Hodge numbers."""

    @property
    def symmetries(self) -> Sequence[Any]:
        """Every automorphism, in the form that the spaces' `key` takes."""

    def describe(self) -> dict[str, Any]:
        """Plain JSON, quick to compute, stored with the run. `vertices` must rebuild it."""


class Analysis(NamedTuple):
    """What an analysis says of a whole run: records and a summary as plain JSON, and in words.

    Examples:
        >>> Analysis([{"h11": 2}], {"count": 1}, "There is one.").summary
        {'count': 1}
    """

    records: list[dict[str, Any]]
    summary: dict[str, Any]
    text: str


PolytopeSource = Callable[..., Iterator[tuple[int, Callable[[], PolytopeLike]]]]


class GeometrySource(NamedTuple):
    """A reader of geometries that are no polytopes, and what a search becomes on them.

    Attributes:
        read: Like the reader of `cyquest_polytopes`, with the parameters `file`, `data` and others.
            What a geometry's `describe()` gives must rebuild it as `data`.
        adapt: From a run's `spaces`, `terms` and `quantities` to those without a polytope.
        advice: Ends the refusal of a term that needs a space which `adapt` took away.

    Examples:
        >>> GeometrySource(lambda file=None, data=None: iter([]), dict, "use a polytope").advice
        'use a polytope'
    """

    read: PolytopeSource
    adapt: Callable[[Mapping[str, Any]], dict[str, Any]]
    advice: str


@hookspec
def cyquest_spaces() -> Mapping[str, type[Space]] | None:
    """Parts of the state, for `+spaces=NAME`."""


@hookspec
def cyquest_quantities() -> Mapping[str, Quantity] | None:
    """Data derived from a state, for `state[NAME]`."""


@hookspec
def cyquest_terms() -> Mapping[str, Term] | None:
    """Constraints and objectives, for `+terms=NAME`."""


@hookspec
def cyquest_rewards() -> Mapping[str, Function] | None:
    """Functions `(fitness, previous, best, **params)` of arrays, for `reward=NAME`."""


@hookspec
def cyquest_agents() -> Mapping[str, Agent] | None:
    """Agents, for `agent=NAME`."""


@hookspec
def cyquest_searches() -> Mapping[str, Mapping[str, Any]] | None:
    """Searches, for `search=NAME`, each with the keys that a search's YAML file has."""


@hookspec
def cyquest_polytopes() -> Mapping[str, PolytopeSource] | None:
    """The reader of the `polytope` settings, under the name "polytope".

    Its keyword parameters become `polytope.*`; they include `name`, `vertices`, and `file`, which
    arrives as an absolute path. It yields `(index, load)` lazily. A `UserError` from `load()`
    fails that polytope; one from the reader itself ends the run.
    """


@hookspec
def cyquest_geometries() -> Mapping[str, GeometrySource] | None:
    """The source of the `geometry` settings, under the name "geometry". They replace `polytope`."""


@hookspec
def cyquest_converters() -> Mapping[str, Function] | None:
    """Functions of an exported record, which a loaded solution offers as `to_NAME()`."""


@hookspec
def cyquest_figures() -> Mapping[str, Function] | None:
    """Functions for `cyquest report`, from a run's `Results` to a matplotlib `Figure`.

    One returns None where it does not apply. The first line of its docstring is the caption.
    """


@hookspec
def cyquest_analyses() -> Mapping[str, Callable[[Any], Analysis]] | None:
    """Functions of a run's `Results`, for `results.analysis(NAME)`; `cyquest distinct` is one."""


def members(module: ModuleType, kind: type[T]) -> dict[str, T]:
    """Every `Term`, or every `Quantity`, that a module holds, by name: what a hook returns.

    Examples:
        >>> from cyquest_plugins import triangulations
        >>> list(cyquest.members(triangulations, cyquest.Term))
        ['regularity']
    """
    return {name: value for name, value in vars(module).items() if isinstance(value, kind)}
