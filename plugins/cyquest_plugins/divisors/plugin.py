"""What the divisors plugin registers."""

import cyquest
import cyquest_plugins.divisors as exported


@cyquest.hookimpl
def cyquest_quantities() -> dict[str, cyquest.Quantity]:
    return cyquest.members(exported, cyquest.Quantity)


@cyquest.hookimpl
def cyquest_terms() -> dict[str, cyquest.Term]:
    return cyquest.members(exported, cyquest.Term)
