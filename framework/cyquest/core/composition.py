"""The spaces, terms and quantities of a search, checked before any polytope is read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import Annotated, Any, Protocol

from pydantic import Field

from cyquest.core.parameters import defaults, validated
from cyquest.core.quantities import Quantity, References, several
from cyquest.core.terms import ActiveTerm, Term
from cyquest.core.windows import window_of
from cyquest.errors import MissingSpace, UserError

Sections = Mapping[str, Mapping[str, Any]]

USER = "user"
"""Who asks for the names in a run's settings."""


class Plugins(Protocol):
    """What a composition needs of the registry."""

    def get(self, kind: str, name: str, asker: object = None) -> Any: ...

    def providers(self, kind: str) -> Mapping[str, Any]: ...

    def name_of(self, registered: Any) -> str: ...


class Composition:
    """Validated settings of the spaces, terms and quantities, with all that they require.

    Attributes:
        terms: The active terms. An objective's `min` and `max` add the constraint `NAME.window`.
        named: The terms but for those windows: the ones that have settings and stored values.
        weighted, objectives, constraints: Names of terms; the constraints in the order of checking.
        optimised: The objectives whose weight is not zero.
        reads, requires: For each term, the spaces that it depends on, and the constraints.
        records: The quantities that are stored with each solution, by name.
    """

    def __init__(
        self,
        plugins: Plugins,
        spaces: Sections,
        terms: Sections,
        quantities: Sections,
        record: Sequence[str] = (),
    ) -> None:
        self.plugins = plugins
        self._choose_spaces(spaces)
        self._choose_quantities(quantities)
        self.terms = {name: self._activate(name, given) for name, given in terms.items()}
        self.requires: dict[str, tuple[str, ...]] = {}
        self._require(name for space in self.classes.values() for name in space.requires)
        self._require(terms)
        self._choose_records(record)
        self.named = list(self.terms)
        self.reads = {name: self._spaces_of_term(name) for name in self.named}
        for name in self.named:
            if window := window_of(name, self.terms[name]):
                own = f"{name}.window"
                self.terms[own], self.reads[own] = window, self.reads[name]
                self.requires[own] = self.requires[name]

        self.weighted = [name for name, active in self.terms.items() if active.weight]
        self.objectives = [name for name, a in self.terms.items() if not a.term.is_constraint]
        self.optimised = [name for name in self.objectives if name in self.weighted]
        # Weight 0 marks the costly exact checks, so those come last.
        constraints = [name for name in self.terms if name not in self.objectives]
        self.constraints = sorted(constraints, key=lambda name: not self.terms[name].weight)

    def quantity(self, reference: str | Quantity, asker: object = None) -> Quantity:
        """The quantity that `asker`, a term, quantity or space, gets when it reads `reference`."""
        if not isinstance(reference, Quantity):
            reference = self.plugins.get("quantity", reference, asker)
        assert isinstance(reference, Quantity)
        provider = self._providers.get(reference, reference)
        # A provider may build on the quantity that it stands in for.
        return reference if provider is asker else provider

    def params(self, quantity: Quantity) -> dict[str, Any]:
        """A quantity's settings."""
        return self._params.get(quantity) or defaults(quantity.function)

    def name_of(self, reference: str | Term | Quantity) -> str:
        return reference if isinstance(reference, str) else self.plugins.name_of(reference)

    def quantities_read(self, reader: Term | Quantity) -> Iterator[Quantity]:
        """The quantities that `reader` names in its `reads`."""
        for reference in several(reader.reads or ()):
            if reference not in self.plugins.providers("space"):
                yield self.quantity(reference, reader)

    def spaces_read(self, reader: Term | Quantity, label: str) -> frozenset[str]:
        """The spaces behind the `reads` of a term or a quantity."""
        if reader.reads is None:
            return frozenset(self.spaces)
        spaces = [name for name in several(reader.reads) if name in self.plugins.providers("space")]
        self._need(spaces, label)
        behind = (self.spaces_read(quantity, label) for quantity in self.quantities_read(reader))
        return frozenset(spaces).union(*behind)

    def constraints_needed(self, reader: Term | Quantity) -> tuple[str, ...]:
        """What `reader` requires, and what the quantities that it declares require."""
        quantities = self._behind([reader])
        needed = (r for each in [*reversed(quantities), reader] for r in several(each.requires))
        return tuple(dict.fromkeys(map(self.name_of, needed)))

    def quantity_settings(self) -> dict[str, dict[str, Any]]:
        """The settings that were given, and those of every quantity that the search declares."""
        readers: list[Term | Quantity] = [active.term for active in self.terms.values()]
        readers += self.records.values()
        used = [*self.records.values(), *self._behind(readers), *self._params]
        settings = {self.name_of(each): dict(self.params(each)) for each in used}
        for replaced, provider in self._providers.items():
            settings[self.name_of(replaced)]["provider"] = self.name_of(provider)
        known = self.plugins.providers("quantity")
        return {name: values for name, values in settings.items() if values and name in known}

    def standby(self, name: str) -> tuple[ActiveTerm, frozenset[str], tuple[str, ...]]:
        """A constraint that the search lacks, with its spaces and requirements.

        A term that declares no `reads` may still read a quantity that requires it. The constraint
        then says where that quantity is defined, and has no say in what is a solution.
        """
        active = self._activate(name, {"weight": 0.0})
        spaces = self.spaces_read(active.term, f"term '{name}'")
        return active, spaces, tuple(n for n in self.constraints_needed(active.term) if n != name)

    def check_invariant(self) -> None:
        for name, active in self.terms.items():
            if not active.term.invariant:
                raise UserError(
                    f"up_to_symmetry is refused: term '{name}' is not declared invariant under "
                    "the polytope's automorphisms"
                )

    def _choose_spaces(self, spaces: Sections) -> None:
        if not spaces:
            raise UserError("the search has no space; add one with +spaces=NAME")
        self.classes = {name: self.plugins.get("space", name) for name in spaces}
        needs = {
            name: (*space.needs, *(other for other in space.follows if other in spaces))
            for name, space in self.classes.items()
        }
        for name, needed in needs.items():
            self._need(needed, f"space '{name}'")
        self.spaces = {
            name: validated(self.classes[name], spaces[name], f"spaces.{name}.")
            for name in TopologicalSorter(needs).static_order()
        }
        self.uses_polytope = any(space.uses_polytope for space in self.classes.values())

    def _choose_quantities(self, quantities: Sections) -> None:
        self._providers: dict[Quantity, Quantity] = {}
        self._params: dict[Quantity, dict[str, Any]] = {}
        for name, given in quantities.items():
            if not (own := dict(given)):
                continue
            quantity = self.plugins.get("quantity", name, USER)
            if provider := own.pop("provider", None):
                self._providers[quantity] = self.plugins.get("quantity", str(provider), USER)
            prefix = f"quantities.{name}."
            self._params[quantity] = validated(quantity.function, own, prefix, also=["provider"])

    def _choose_records(self, record: Sequence[str]) -> None:
        wanted: list[tuple[References, object]] = [
            *((self.classes[name].records, self.classes[name]) for name in self.spaces),
            *((active.term.records, active.term) for active in self.terms.values()),
            (record, USER),
        ]
        used = [
            self.quantity(r, asker) for references, asker in wanted for r in several(references)
        ]
        used += self._providers.values()
        used += self._behind([*used, *(active.term for active in self.terms.values())])
        wanted += [(quantity.records, quantity) for quantity in dict.fromkeys(used)]
        self.records: dict[str, Quantity] = {}
        for references, asker in wanted:
            for reference in several(references):
                name, quantity = self.name_of(reference), self.quantity(reference, asker)
                if self.records.setdefault(name, quantity) is not quantity:
                    raise UserError(
                        f"two different quantities are recorded as '{name}'; rename one"
                    )
                self.spaces_read(quantity, f"quantity '{name}'")

    def _behind(self, readers: Iterable[Term | Quantity]) -> list[Quantity]:
        """The quantities that some readers declare, and those that these do in turn."""
        read = [quantity for reader in readers for quantity in self.quantities_read(reader)]
        return list(dict.fromkeys([*read, *self._behind(read)])) if read else []

    def _spaces_of_term(self, name: str) -> frozenset[str]:
        own = self.spaces_read(self.terms[name].term, f"term '{name}'")
        return own.union(*map(self._spaces_of_term, self.requires[name]))

    def _need(self, spaces: Iterable[str], label: str) -> None:
        for name in spaces:
            if name not in self.classes:
                raise MissingSpace(label, name)

    def _require(self, names: Iterable[str]) -> None:
        """Add the terms that are absent at weight 0, and likewise all that they require."""
        for name in names:
            if name not in self.terms:
                self.terms[name] = self._activate(name, {"weight": 0.0})
            if name not in self.requires:
                needed = self.constraints_needed(self.terms[name].term)
                self.requires[name] = tuple(other for other in needed if other != name)
                self._require(self.requires[name])

    def _activate(self, name: str, given: Mapping[str, Any]) -> ActiveTerm:
        term, own, prefix = self.plugins.get("term", name), dict(given), f"terms.{name}."
        common = {key: own.pop(key, getattr(term, key, None)) for key in term.common_settings}
        params = validated(term.function, own, prefix, also=common)
        active = ActiveTerm(term, params=params, **validated(_common, common, prefix))
        if active.min is not None and active.max is not None and active.min > active.max:
            raise UserError(f"{prefix}min={active.min:g} is above {prefix}max={active.max:g}")
        return active


def _common(
    weight: float = 1.0,
    penalty: Annotated[float, Field(ge=0)] = 1.0,
    target: float | None = None,
    min: float | None = None,
    max: float | None = None,
) -> None:
    """The types of the settings that terms have in common."""
