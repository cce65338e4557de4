"""From a composed config to `Settings`: the defaults go in, and then interpolations resolve.

A plugin's defaults are those of its function, and a search may tune them. Neither is known until
the config is composed, so until then `${agent.gamma}` has nothing to refer to.
"""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from omegaconf import MISSING, DictConfig, OmegaConf, open_dict

from cyquest.errors import UserError
from cyquest.files import to_json
from cyquest.overrides.groups import BASE, CHOSEN, CONFIG_FOLDER
from cyquest.registry import registry
from cyquest.search.settings import SECTIONS, Settings

# What a search says of agents and budgets. Only the outcome is a setting.
_ADVICE = ("tuning", "default_budget")


def fill_defaults(config: DictConfig) -> Settings | None:
    """Give every unset setting of a whole config its default, in place.

    Returns the settings, unless some are interpolations, which `settings_of` then resolves.
    """
    given, choices = _given(config, resolve=False), config.hydra.runtime.choices
    for key in _base_keys():
        if key not in given:
            raise UserError(f"the setting '{key}' cannot be removed")
    for group in CHOSEN:
        _check_choice(group, given.get(group, {}), choices.get(group))
    preset = choices["agent"]
    tuning, default_budget = (given.pop(key) for key in _ADVICE)
    given["search"] = choices["search"]
    given["agent"] = {**tuning.get(preset, {}), **given["agent"], "preset": preset}
    budgeted = registry().get("agent", given["agent"]["name"]).budgeted
    given["budget"] = budget_of(given["budget"], default_budget if budgeted else {})

    variables = _variables(config, given)
    literal = _without_interpolations({k: v for k, v in given.items() if k not in variables})
    settings = Settings(literal, registry())
    with open_dict(config):
        _fill(config, given)
        _fill(config, json.loads(to_json(settings.config)))
        for key in _ADVICE:
            del config[key]
    return settings if literal == given else None


def settings_of(config: DictConfig) -> Settings:
    """The settings in a config that `fill_defaults` has completed."""
    given = _given(config, resolve=True)
    known = {*_base_keys(), *SECTIONS}
    return Settings({key: value for key, value in given.items() if key in known}, registry())


def unresolved(config: DictConfig, settings: Settings) -> dict[str, Any]:
    """The settings with their interpolations as they were written."""

    def restored(values: Any, written: Any) -> Any:
        if isinstance(values, dict) and isinstance(written, dict):
            return {key: restored(value, written.get(key)) for key, value in values.items()}
        return written if _interpolates(written) else values

    written = _given(config, resolve=False)
    return {**written, **restored(settings.config, written)}


def budget_of(given: Any, default: Mapping[str, Any]) -> dict[str, Any]:
    """Any limit given replaces all of the defaults; null alone lifts just one."""
    if not isinstance(given, Mapping):
        raise UserError(f"budget={given} is refused; set budget.seconds, for example")
    if any(limit is not None for limit in given.values()):
        return dict(given)
    return {**default, **given}


def _check_choice(group: str, value: Any, choice: str | None) -> None:
    """A plain value in a YAML file chooses no option of a group, though it looks as if it did."""
    if group == "agent" and isinstance(value, dict) and choice in registry().providers(group):
        named, stray = value.get("name"), value.get("name") != choice
    else:
        named, stray = value, not isinstance(value, dict) or (group == "search" and bool(value))
    if stray:
        raise UserError(
            f"choose the {group} with {group}={named}, or in a file with "
            f"'- override /{group}: {named}' in its defaults list"
        )


def _variables(config: DictConfig, given: Mapping[str, Any]) -> list[str]:
    """Top-level keys of the user's own. One that nothing refers to is a mistyped setting."""
    if not (own := [key for key in given if key not in (*_base_keys(), *SECTIONS)]):
        return []
    text = str(OmegaConf.to_container(config))
    return [key for key in own if any(f"${{{key}{end}" in text for end in "}.[")]


@cache
def _base_keys() -> list[str]:
    keys = OmegaConf.load(CONFIG_FOLDER / f"{BASE}.yaml")
    return [str(key) for key in keys if key not in ("defaults", "hydra")]


def _given(node: Any, resolve: bool) -> Any:
    """A config as plain containers, without Hydra's own part and what is unset."""
    if not isinstance(node, DictConfig):
        return OmegaConf.to_container(node, resolve=resolve) if OmegaConf.is_config(node) else node
    keys = [key for key in node if key != "hydra" and not OmegaConf.is_missing(node, key)]
    return {str(key): _given(value, resolve) for key, value in node.items_ex(resolve, keys)}


def _interpolates(value: Any) -> bool:
    return not isinstance(value, dict) and "${" in str(value)


def _without_interpolations(given: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_interpolations(value) if isinstance(value, dict) else value
        for key, value in given.items()
        if not _interpolates(value)
    }


def _fill(node: DictConfig, values: Mapping[str, Any]) -> None:
    present = dict(node.items_ex(resolve=False))
    for key, value in values.items():
        old = present.get(key, MISSING)
        if isinstance(old, DictConfig) and isinstance(value, dict):
            _fill(old, value)
        elif isinstance(old, str) and old == MISSING:
            node[key] = value
