"""What the optics plugin registers."""

from collections.abc import Callable
from typing import Any

import cyquest

from . import figures, quantities, terms
from .space import PathSpace


@cyquest.hookimpl
def cyquest_spaces() -> dict[str, type[cyquest.Space]]:
    return {"path": PathSpace}


@cyquest.hookimpl
def cyquest_quantities() -> dict[str, cyquest.Quantity]:
    return cyquest.members(quantities, cyquest.Quantity)


@cyquest.hookimpl
def cyquest_terms() -> dict[str, cyquest.Term]:
    return cyquest.members(terms, cyquest.Term)


@cyquest.hookimpl
def cyquest_figures() -> dict[str, Callable[[cyquest.Results], Any]]:
    return {"light_path": figures.light_path, "time_by_round": figures.time_by_round}
