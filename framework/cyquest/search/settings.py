"""A run's settings: a composed config, validated whole before any work starts."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cached_property
from typing import Any

from pydantic import NonNegativeInt, PositiveInt

from cyquest.core.agents import Agent
from cyquest.core.composition import Composition
from cyquest.core.parameters import bound, validated
from cyquest.core.problem import Problem
from cyquest.errors import MissingSpace, UserError
from cyquest.files import absolute
from cyquest.registry import FROM_PYTHON, Registry
from cyquest.search.budget import Budget
from cyquest.search.given import GivenStates

SECTIONS = (
    "search",
    "polytope",
    "geometry",
    "spaces",
    "terms",
    "quantities",
    "reward",
    "agent",
    "budget",
)
PYTHON_TERMS = "python_terms"
"""In a run's config, the terms that it was given as functions, which no other process has."""


def _general(
    seed: NonNegativeInt = 0,
    threads: PositiveInt = 1,
    keep: PositiveInt | None = None,
    up_to_symmetry: bool = False,
    episode_length: PositiveInt = 1,
    cache: NonNegativeInt = 0,
    record: tuple[str, ...] = (),
    tensorboard: bool = False,
    starts: str | None = None,
) -> None:
    """The types of the top-level settings. Their defaults are in config.yaml."""


class Settings:
    """Built from a plain config; `config` is the same with every default filled in."""

    def __init__(self, config: Mapping[str, Any], plugins: Registry) -> None:
        self.plugins = plugins
        _check_python_terms(config, plugins)
        plain = {k: v for k, v in config.items() if k not in (*SECTIONS, PYTHON_TERMS)}
        general = validated(_general, plain, "")
        self.seed: int = general["seed"]
        self.threads: int = general["threads"]
        self.up_to_symmetry: bool = general["up_to_symmetry"]
        self.episode_length: int = general["episode_length"]
        self.cache: int = general["cache"]
        self.tensorboard: bool = general["tensorboard"]
        self.budget = Budget(**validated(Budget, config["budget"], "budget."))

        self.geometry = self._geometry(config.get("geometry", {}))
        self.composition = composition = self._composition(config, general["record"])
        if self.up_to_symmetry:
            composition.check_invariant()

        given = dict(config["reward"])
        reward = plugins.get("reward", reward_name := given.pop("name"))
        reward_params = validated(reward, given, "reward.")
        self.reward = bound(reward, reward_params)

        given = dict(config["agent"])
        names = {"name": given.pop("name"), "preset": given.pop("preset")}
        self.agent: Agent = plugins.get("agent", names["name"])
        self.agent_params = validated(self.agent.run, given, "agent.")
        if self.agent.defaults:
            usual = bound(self.agent.defaults, self.agent_params)(composition)
            self.agent_params |= {k: v for k, v in usual.items() if self.agent_params[k] is None}
        if general["starts"] is not None:
            general["starts"] = absolute(general["starts"])
            if self.agent.samples or not self.agent.budgeted:
                raise UserError(
                    f"agent={names['preset']} covers the whole space, and takes no starts"
                )
        keeps_best = composition.optimised and not self.agent.samples
        self.keep: int | None = general["keep"] if keeps_best else None

        self.polytope = self._polytope(config["polytope"])
        self.config: dict[str, Any] = {
            "search": config["search"],
            "polytope": self.polytope,
            "geometry": self.geometry,
            "spaces": composition.spaces,
            "terms": {name: composition.terms[name].settings for name in composition.named},
            "quantities": composition.quantity_settings(),
            "reward": {"name": reward_name, **reward_params},
            "agent": {**names, **self.agent_params},
            "budget": asdict(self.budget),
            **general,
            "keep": self.keep,
        }
        known = plugins.providers("term")
        if own := [name for name in composition.named if FROM_PYTHON in known[name]]:
            self.config[PYTHON_TERMS] = own

    @cached_property
    def starts(self) -> GivenStates | None:
        """The states to begin from, if the user gives any."""
        path = self.config["starts"]
        return path and self.plugins.get("reader", "starts")(path)

    def polytopes(self) -> Iterator[tuple[int, Any]]:
        """Each polytope's index and a function that loads it."""
        starts, chosen = self.starts, dict(self.polytope)
        if not self.composition.uses_polytope:
            return iter([(0, lambda: None)])
        if self.geometry:
            return iter(self.plugins.get("geometry", "geometry").read(**self.geometry))
        if starts and all(chosen[key] is None for key in ("name", "file", "vertices")):
            chosen["vertices"] = [list(map(list, each)) for each in starts.by_polytope if each]
            if not chosen["vertices"]:
                raise UserError(f"{starts.origin} has no `points`; choose its polytope")
        return iter(self.plugins.get("reader", "polytope")(**chosen))

    def problem(self, polytope: Any) -> Problem:
        return Problem(self.composition, polytope, self.threads)

    def _geometry(self, given: Any) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            raise UserError(f"geometry={given} is refused; give it as geometry.file={given}")
        if all(value is None for value in given.values()):
            return {}
        values = validated(self.plugins.get("geometry", "geometry").read, given, "geometry.")
        return values | {"file": values["file"] and absolute(values["file"])}

    def _composition(self, config: Mapping[str, Any], record: tuple[str, ...]) -> Composition:
        sections = {name: _members(config, name) for name in ("spaces", "terms", "quantities")}
        if not self.geometry:
            return Composition(self.plugins, **sections, record=record)
        source = self.plugins.get("geometry", "geometry")
        adapted = source.adapt(sections)
        if not adapted["spaces"]:
            raise UserError(f"this search needs a polytope, and not geometry.file; {source.advice}")
        try:
            return Composition(self.plugins, **adapted, record=record)
        except MissingSpace as missing:
            raise UserError(
                f"{missing.reader} needs a polytope, and not geometry.file; {source.advice}"
            ) from None

    def _polytope(self, given: Mapping[str, Any]) -> dict[str, Any]:
        if self.geometry:
            if other := [
                key for key, value in given.items() if key != "name" and value is not None
            ]:
                raise UserError(f"polytope.{other[0]} is refused: geometry.file replaces it")
            return {}
        if self.composition.uses_polytope:
            values = validated(self.plugins.get("reader", "polytope"), given, "polytope.")
            if values["file"] is not None:
                values["file"] = absolute(values["file"])
            return values
        if any(value is not None for value in given.values()) or self.up_to_symmetry:
            raise UserError("this search has no polytope, so it takes no polytope or symmetry")
        return {}


def _check_python_terms(config: Mapping[str, Any], plugins: Registry) -> None:
    for name in config.get(PYTHON_TERMS, ()):
        if name not in plugins.providers("term"):
            raise UserError(
                f"the term '{name}' was a function given to cyquest.run; give it again, as in "
                f"cyquest.resume(RUN, terms=[{name}]), or register it in a plugin"
            )


def _members(config: Mapping[str, Any], section: str) -> dict[str, Any]:
    members = config.get(section, {})
    if not isinstance(members, Mapping):
        raise UserError(f"{section}={members} is refused; add one with +{section}=NAME")
    for name, values in members.items():
        if not isinstance(values, Mapping):
            raise UserError(f"{section}.{name}={values} is refused; set {section}.{name}.KEY=VALUE")
    return dict(members)
