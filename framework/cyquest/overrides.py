"""Hydra composition: from overrides to `Settings`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from omegaconf import MISSING, DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from cyquest.core.parameters import defaults, unknown
from cyquest.errors import UserError, one_line
from cyquest.garbage import importing
from cyquest.registry import registry
from cyquest.search.settings import Settings

CONFIG_MODULE = "cyquest_conf"
_CHOICES = {"terms": "term", "spaces": "space"}
_FREE_TEXT = ("polytope.file", "polytope.vertices", "hydra.run.dir", "hydra.sweep.dir")


@importing()
def compose(overrides: Sequence[str]) -> tuple[Settings, DictConfig]:
    """The validated settings, and Hydra's own config."""
    store_schemas()
    # The caller may be a Hydra application too.
    theirs = GlobalHydra.instance().hydra, HydraConfig.instance().cfg
    GlobalHydra.instance().clear()
    try:
        with hydra_errors(), hydra.initialize_config_module(CONFIG_MODULE, version_base="1.3"):
            config = hydra.compose("config", for_hydra(overrides), return_hydra_config=True)
            HydraConfig.instance().set_config(config)
            OmegaConf.set_readonly(config.hydra, False)
            for mode in ("run", "sweep"):
                config.hydra[mode].dir = str(config.hydra[mode].dir)
            return settings_of(config, config.hydra.runtime.choices), config.hydra
    finally:
        GlobalHydra.instance().hydra, HydraConfig.instance().cfg = theirs


def settings_of(config: DictConfig, choices: Mapping[str, str]) -> Settings:
    """Settle what the config leaves unset: the search's tuning of the agent, and its budget."""
    plain = _given(config)
    for key in OmegaConf.load(str(files(CONFIG_MODULE) / "config.yaml")):
        if key not in plain and key not in ("defaults", "hydra"):
            raise UserError(f"the setting '{key!s}' cannot be removed")
    plain["search"] = choices["search"]
    preset = choices["agent"]
    tuning = plain.pop("tuning").get(preset, {})
    plain["agent"] = {**tuning, **plain["agent"], "preset": preset}
    default = plain.pop("default_budget")
    budgeted = registry().get("agent", plain["agent"]["name"]).budgeted
    plain["budget"] = budget_of(plain["budget"], default if budgeted else {})
    return Settings(plain, registry())


def budget_of(given: Any, default: Mapping[str, Any]) -> dict[str, Any]:
    """Any limit given replaces all of the defaults; null alone lifts just one."""
    if not isinstance(given, Mapping):
        raise UserError(f"budget={given} is refused; set budget.seconds, for example")
    if any(limit is not None for limit in given.values()):
        return dict(given)
    return {**default, **given}


def for_hydra(overrides: Sequence[str]) -> list[str]:
    """Rewrite what users reasonably type and Hydra would refuse."""
    merged = [_parsable(override) for override in overrides]
    # Hydra takes each group only once, so `+terms=a +terms=b` becomes `+terms=[a,b]`.
    for group in _CHOICES:
        pattern = re.compile(rf"\+{group}=(?:(\w+)|\[([\w, ]+)\])")
        found = [match for override in merged if (match := pattern.fullmatch(override))]
        if len(found) > 1:
            merged = [override for override in merged if not pattern.fullmatch(override)]
            merged.append(f"+{group}=[{','.join(m[1] or m[2] for m in found)}]")
    return merged


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _parsable(override: str) -> str:
    """Hydra's grammar has no room for a bare `~`, bracket or accent, or Mathematica's lists."""
    try:
        OverridesParser.create().parse_overrides([override])
    except HydraException as error:
        key, equals, value = override.partition("=")
        if not equals:
            raise UserError(
                f"'{override}' is no override; write KEY=VALUE, with no space"
            ) from None
        if key in _FREE_TEXT:
            return f"{key}={quoted(value)}"
        raise UserError(f"cannot read '{override}': {_reworded(error)}") from None
    return override


def store_schemas() -> None:
    """Offer every registered name as a Hydra option.

    Values are left unset, so that adding a term that is already there resets nothing.
    """
    store, plugins = ConfigStore.instance(), registry()

    def unset(kind: str, function: Any) -> Iterator[tuple[str, dict[str, Any]]]:
        for name, providers in plugins.providers(kind).items():
            keys = (key for value in providers.values() for key in defaults(function(value)))
            yield name, dict.fromkeys(keys, MISSING)

    for name, node in unset("term", lambda term: term.function):
        terms = plugins.providers("term")[name].values()
        node = {key: MISSING for term in terms for key in term.common_settings} | node
        store.store(group="terms", name=name, package=f"terms.{name}", node=node)
    for name, node in unset("space", lambda space: space):
        store.store(group="spaces", name=name, package=f"spaces.{name}", node=node)
    for name, node in unset("agent", lambda agent: agent.run):
        store.store(group="agent", name=name, node={"name": name, **node})
    for name, node in unset("reward", lambda reward: reward):
        store.store(group="reward", name=name, node={"name": name, **node})
    quantities = unset("quantity", lambda quantity: quantity.function)
    settings = {name: {"provider": MISSING, **node} for name, node in quantities}
    store.store(name="quantity_settings", package="quantities", node=settings)
    reader = dict(unset("reader", lambda reader: reader)).get("polytope", {})
    store.store(name="polytope_settings", package="polytope", node=reader)
    for name, providers in plugins.providers("search").items():
        if len(providers) == 1:
            node = dict(plugins.get("search", name))
            store.store(group="search", name=name, package="_global_", node=node)


def config_files(group: str) -> dict[str, str]:
    """The options of a group that are YAML files, each with its first line of comment."""
    options = {}
    for path in sorted(Path(str(files(CONFIG_MODULE) / group)).glob("*.yaml")):
        comments = re.findall(r"^# (?!@package)(.*)", path.read_text("utf-8"), re.MULTILINE)
        options[path.stem] = comments[0] if comments else ""
    return options


@contextmanager
def hydra_errors() -> Iterator[None]:
    """Hydra's messages span many lines, and speak of its internals."""
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise _reworded(error) from None


def _reworded(error: Exception) -> UserError:
    message = str(error)
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        file = error.missing_cfg_file.removeprefix("polytope/")
        if file != error.missing_cfg_file and Path(file).expanduser().is_file():
            return UserError(f"{file} is a file; give it as polytope.file={file}")
        if error.missing_cfg_file == "hydra/sweeper/optuna":
            return UserError("hydra/sweeper=optuna needs cyquest's extra 'optuna' to be installed")
        names = registry().providers(_CHOICES[group]) if group in _CHOICES else []
        return unknown(_CHOICES.get(group, group), name, error.options or names)
    if match := re.match(r"Could not (?:override|delete) '(terms|spaces)['=]", message):
        return UserError(f"add with +{match[1]}=NAME, and remove with ~{match[1]}.NAME")
    if match := re.match(r"Could not delete from config. '(.+?)'", message):
        return UserError(f"cannot remove '{match[1]}', which is not in this search")
    if match := re.match(r"Multiple values for (\w+)\.|(\w+) appears more than once", message):
        group = match[1] or match[2]
        return UserError(f"a run has one {group}; choose it with {group}=NAME, without a +")
    if match := re.match(r"Could not override '(.+?)'", message):
        path, cause = match[1].split("."), error.__cause__
        if path[0] in _CHOICES and getattr(cause, "full_key", "") == ".".join(path[:2]):
            registry().get(_CHOICES[path[0]], path[1])
            return UserError(f"'{path[1]}' is not in this search; add it with +{path[0]}={path[1]}")
        parent = getattr(cause, "parent_node", None)
        prefix = str(getattr(cause, "full_key", "")).rpartition(".")[0]
        known = list(parent.keys()) if isinstance(parent, DictConfig) else []
        if not prefix:
            known.append("search")  # a group, which leaves no key of its own
        return unknown(
            "setting", match[1], [f"{prefix}.{k!s}".lstrip(".") for k in known if k != "hydra"]
        )
    if message.startswith("Ambiguous value"):
        return UserError(f"{message.splitlines()[0]}: add -m to sweep, or quote the value")
    return UserError(one_line(message.split("\nSee https")[0].split("\n    full_key")[0]))


def _given(node: Any) -> Any:
    """A config as plain containers, without what is unset."""
    if isinstance(node, DictConfig):
        keys = [key for key in node if key != "hydra" and not OmegaConf.is_missing(node, key)]
        return {str(key): _given(node[key]) for key in keys}
    return OmegaConf.to_container(node, resolve=True) if OmegaConf.is_config(node) else node
