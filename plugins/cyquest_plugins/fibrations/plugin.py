"""What the fibrations plugin registers."""

from collections.abc import Callable
from typing import Any

import cyquest

from . import figures, quantities, terms
from .space import SubspaceSpace


@cyquest.hookimpl
def cyquest_spaces() -> dict[str, type[cyquest.Space]]:
    return {"subspace": SubspaceSpace}


@cyquest.hookimpl
def cyquest_quantities() -> dict[str, cyquest.Quantity]:
    return cyquest.members(quantities, cyquest.Quantity)


@cyquest.hookimpl
def cyquest_terms() -> dict[str, cyquest.Term]:
    return cyquest.members(terms, cyquest.Term)


@cyquest.hookimpl
def cyquest_figures() -> dict[str, Callable[[cyquest.Results], Any]]:
    return {"fibre_map": figures.fibre_map, "fibration": figures.fibration}
