"""What the triangulations plugin registers."""

from collections.abc import Callable
from typing import Any

import cyquest

from . import figures, quantities, terms
from .space import TriangulationSpace
from .verify import to_cytools


@cyquest.hookimpl
def cyquest_spaces() -> dict[str, type[cyquest.Space]]:
    return {"triangulation": TriangulationSpace}


@cyquest.hookimpl
def cyquest_quantities() -> dict[str, cyquest.Quantity]:
    return cyquest.members(quantities, cyquest.Quantity)


@cyquest.hookimpl
def cyquest_terms() -> dict[str, cyquest.Term]:
    return cyquest.members(terms, cyquest.Term)


@cyquest.hookimpl
def cyquest_converters() -> dict[str, Callable[..., Any]]:
    return {"cytools": to_cytools}


@cyquest.hookimpl
def cyquest_figures() -> dict[str, Callable[..., Any]]:
    return {"two_faces": figures.two_faces}
