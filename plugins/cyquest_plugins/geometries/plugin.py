"""Registers the reader of the `geometry` settings, and the quantities that it provides."""

from collections.abc import Mapping
from typing import Any

import cyquest

from . import quantities
from .reader import select


def _without_a_polytope(config: Mapping[str, Any]) -> dict[str, Any]:
    """The search with no triangulation, and with the threefold's data from the file."""
    given = {
        name: {"provider": f"given_{name}", **config["quantities"].get(name, {})}
        for name in quantities.REPLACED
    }
    return {
        "spaces": {k: v for k, v in config["spaces"].items() if k != "triangulation"},
        "terms": {k: v for k, v in config["terms"].items() if k != "regularity"},
        "quantities": {**config["quantities"], **given},
    }


@cyquest.hookimpl
def cyquest_geometries() -> dict[str, cyquest.GeometrySource]:
    advice = "it suits search=three_families and search=bundles, which use no cohomology"
    return {"geometry": cyquest.GeometrySource(select, _without_a_polytope, advice)}


@cyquest.hookimpl
def cyquest_quantities() -> dict[str, cyquest.Quantity]:
    return cyquest.members(quantities, cyquest.Quantity)
