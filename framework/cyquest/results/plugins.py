"""The plugins behind a stored run: which quantities it recorded, and what checks its solutions."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from cyquest.core.composition import Composition
from cyquest.core.parameters import bound, defaults
from cyquest.core.quantities import Quantity
from cyquest.core.terms import ActiveTerm
from cyquest.errors import InvalidSolution, UserError
from cyquest.execution.folder import RunFolder
from cyquest.registry import registry
from cyquest.results.blocks import field_of
from cyquest.search.settings import PYTHON_TERMS

Record = dict[str, Any]
Check = Callable[[Record], object]


def composition_of(config: Mapping[str, Any]) -> Composition:
    """A run's spaces, terms and quantities. Its agent and its input files are not needed.

    Terms that were functions of another process are left out.
    """
    absent = set(config.get(PYTHON_TERMS, ())) - set(registry().providers("term"))
    terms = {name: given for name, given in config["terms"].items() if name not in absent}
    return Composition(registry(), config["spaces"], terms, config["quantities"], config["record"])


def recorded_quantities(folder: RunFolder) -> dict[str, Quantity]:
    """The quantity behind each recorded name, as far as the plugins that are loaded can tell."""
    plugins = registry()
    try:
        quantities = composition_of(folder.config).records
    except UserError:
        # A run can be read without the plugins that made it.
        chosen = folder.config["quantities"]
        loaded = plugins.providers("quantity")
        names = {name: chosen.get(name, {}).get("provider", name) for name in loaded}
        quantities = {name: plugins.get("quantity", n) for name, n in names.items() if n in loaded}
    # A built-in quantity must not stand in for an absent plugin's of the same name.
    foreign = folder.manifest.get("code", {})
    return {
        name: quantity
        for name, quantity in quantities.items()
        if not (plugins.is_built_in(quantity) and f"quantity '{name}'" in foreign)
    }


class Verifiers:
    """The independent checks of a run's terms, windows and recorded quantities.

    Attributes:
        terms, quantities: The checks, by the name of what they check.
    """

    def __init__(self, composition: Composition) -> None:
        active = {name: composition.terms[name] for name in composition.named}
        whole = {
            "terms": {name: term.settings for name, term in active.items()},
            "quantities": _default_settings() | composition.quantity_settings(),
        }
        self.terms: dict[str, Check] = {
            name: bound(term.term.verify, whole | term.settings)
            for name, term in active.items()
            if term.term.verify
        }
        self._windows: dict[str, Check] = {
            f"{name}.window": partial(_check_window, name, term)
            for name, term in active.items()
            if f"{name}.window" in composition.terms
        }
        self.quantities: dict[str, Check] = {}
        for name, quantity in composition.records.items():
            if quantity.verify:
                verify = bound(quantity.verify, whole | composition.params(quantity))
                own = composition.name_of(quantity)
                self.quantities[name] = partial(_check_quantity, verify, field_of(name), own)

    def of(self, unfinished: Record) -> Iterator[tuple[str, Check]]:
        """The checks that apply to a solution, each with its name."""
        yield from self.terms.items()
        yield from self._windows.items()
        for name, check in self.quantities.items():
            if unfinished.get(field_of(name)) is not None:
                yield name, check


def _default_settings() -> dict[str, dict[str, Any]]:
    """Of every quantity, since a term may read one that it does not declare."""
    providers = registry().providers("quantity")
    return {
        name: dict(defaults(next(iter(each.values())).function)) for name, each in providers.items()
    }


def _check_quantity(verify: Check, name: str, own_name: str, record: Record) -> None:
    # A provider's value is recorded under the name of the quantity that it stands in for.
    verify(record if own_name == name else type(record)({**record, own_name: record.get(name)}))


def _check_window(name: str, term: ActiveTerm, record: Record) -> None:
    value, (low, high) = record["values"][name], term.window
    if value is None or not low <= value <= high:
        raise InvalidSolution(f"its value {value} is not between {low:g} and {high:g}")
