"""What the bundles plugin registers."""

import cyquest

from . import quantities, spectrum, terms
from .space import BundleSpace


@cyquest.hookimpl
def cyquest_spaces() -> dict[str, type[cyquest.Space]]:
    return {"bundle": BundleSpace}


@cyquest.hookimpl
def cyquest_quantities() -> dict[str, cyquest.Quantity]:
    return cyquest.members(quantities, cyquest.Quantity) | cyquest.members(
        spectrum, cyquest.Quantity
    )


@cyquest.hookimpl
def cyquest_terms() -> dict[str, cyquest.Term]:
    return cyquest.members(terms, cyquest.Term) | cyquest.members(spectrum, cyquest.Term)
