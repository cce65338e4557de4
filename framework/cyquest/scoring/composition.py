"""The spaces and terms of a search, checked against each other before any polytope is read."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import Annotated, Any

from pydantic import Field

from cyquest.contract.parameters import validated
from cyquest.contract.quantities import Names, names
from cyquest.contract.registry import registry
from cyquest.contract.terms import ActiveTerm
from cyquest.errors import UserError


class Composition:
    """Validated settings of the spaces and terms, with all that they require filled in."""

    def __init__(
        self,
        spaces: Mapping[str, Mapping[str, Any]],
        terms: Mapping[str, Mapping[str, Any]],
        record: Sequence[str] = (),
    ) -> None:
        if not spaces:
            raise UserError("the search has no space; add one with +spaces=NAME")
        self.classes = {name: registry().get("space", name) for name in spaces}
        needs = {name: space.needs for name, space in self.classes.items()}
        for name, needed in needs.items():
            self._need(needed, f"space '{name}'")
        self.spaces = {
            name: validated(self.classes[name], spaces[name], f"spaces.{name}.")
            for name in TopologicalSorter(needs).static_order()
        }
        self.uses_polytope = any(space.uses_polytope for space in self.classes.values())

        self.terms: dict[str, ActiveTerm] = {}
        for name, given in terms.items():
            self.terms[name] = _activate(name, given)
        for required in [
            *(name for space in self.classes.values() for name in space.requires),
            *(name for term in terms for name in self.requires(term)),
        ]:
            self._require(required)
        self.reads = {
            name: self.spaces_read(active.term.reads, f"term '{name}'").union(
                *(self.spaces_read(self.terms[r].term.reads, "") for r in self.requires(name))
            )
            for name, active in self.terms.items()
        }

        self.weighted = [name for name, active in self.terms.items() if active.weight]
        self.objectives = [name for name, a in self.terms.items() if not a.term.is_constraint]
        self.has_objective = any(name in self.weighted for name in self.objectives)
        # Weight 0 marks the costly exact checks, so those come last.
        constraints = [name for name in self.terms if name not in self.objectives]
        self.constraints = sorted(constraints, key=lambda name: not self.terms[name].weight)

        recorded = [name for space in self.spaces for name in self.classes[space].records]
        recorded += [name for a in self.terms.values() for name in names(a.term.records)]
        self.records = list(dict.fromkeys([*recorded, *record]))
        for name in self.records:
            self.spaces_read(registry().get("quantity", name).reads, f"quantity '{name}'")

    def requires(self, term: str) -> tuple[str, ...]:
        return names(registry().get("term", term).requires)

    def spaces_read(self, reads: Names | None, label: str) -> frozenset[str]:
        """The spaces behind `reads`, which may name quantities too."""
        if reads is None:
            return frozenset(self.spaces)
        spaces: set[str] = set()
        for name in names(reads):
            if name in registry().providers("space"):
                self._need([name], label)
                spaces.add(name)
            else:
                spaces |= self.spaces_read(registry().get("quantity", name).reads, label)
        return frozenset(spaces)

    def check_invariant(self) -> None:
        for name, active in self.terms.items():
            if not active.term.invariant:
                raise UserError(
                    f"up_to_symmetry is refused: term '{name}' is not declared invariant under "
                    "the polytope's automorphisms"
                )

    def _need(self, spaces: Iterable[str], label: str) -> None:
        for name in spaces:
            if name not in self.classes:
                raise UserError(f"{label} needs the space '{name}'; add it with +spaces={name}")

    def _require(self, name: str) -> None:
        if name not in self.terms:
            self.terms[name] = _activate(name, {"weight": 0.0})
            for required in self.requires(name):
                self._require(required)


def _common(weight: float = 1.0, penalty: Annotated[float, Field(ge=0)] = 1.0) -> None:
    """The settings that every term has."""


def _activate(name: str, given: Mapping[str, Any]) -> ActiveTerm:
    term, own, prefix = registry().get("term", name), dict(given), f"terms.{name}."
    common = {key: own.pop(key, getattr(term, key)) for key in ("weight", "penalty")}
    params = validated(term.function, own, prefix, also=common)
    return ActiveTerm(term, params=params, **validated(_common, common, prefix))
