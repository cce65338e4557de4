"""What the axions plugin registers."""

from collections.abc import Callable
from typing import Any

import cyquest
import cyquest_plugins.axions as exported

from . import figures
from .hosts import QcdSpace, QedSpace


@cyquest.hookimpl
def cyquest_spaces() -> dict[str, type[cyquest.Space]]:
    return {"qcd": QcdSpace, "qed": QedSpace}


@cyquest.hookimpl
def cyquest_quantities() -> dict[str, cyquest.Quantity]:
    return cyquest.members(exported, cyquest.Quantity)


@cyquest.hookimpl
def cyquest_terms() -> dict[str, cyquest.Term]:
    return cyquest.members(exported, cyquest.Term)


@cyquest.hookimpl
def cyquest_figures() -> dict[str, Callable[..., Any]]:
    return {"axion_spectra": figures.axion_spectra}
