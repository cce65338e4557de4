"""Hydra's ways to look at a config: `--cfg`, `--info` and shell completion."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hydra._internal.hydra import Hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf, open_dict

from cyquest.core.parameters import defaults
from cyquest.errors import UserError
from cyquest.files import to_yaml
from cyquest.overrides.composer import Composer
from cyquest.overrides.errors import hydra_errors
from cyquest.overrides.settling import fill_defaults, unresolved
from cyquest.overrides.syntax import alternatives, parsed
from cyquest.registry import registry


def config_text(
    composer: Composer, config: DictConfig, part: str, package: str | None, resolve: bool
) -> str:
    """The YAML of the `part` "job", "hydra" or "all", or of one `package` in it."""
    shown: Any = {}
    # A launcher numbers the jobs, and `hydra.sweep.subdir` refers to that.
    config.hydra.job.num = config.hydra.job.id = 0
    written = OmegaConf.to_container(config.hydra, enum_to_str=True)
    settings = composer.settle(config)
    if part != "job":
        with composer.resolving(config):
            own = OmegaConf.to_container(config.hydra, resolve=resolve, enum_to_str=True)
        shown["hydra"] = own if resolve else written
        del shown["hydra"]["help"], shown["hydra"]["hydra_help"]
    if part != "hydra":
        shown |= settings.config if resolve else unresolved(config, settings)
    if package in (None, "_global_"):
        return to_yaml(shown)
    for key in str(package).split("."):
        if not isinstance(shown, dict) or key not in shown:
            raise UserError(f"--package {package} is not in the config")
        shown = shown[key]
    if isinstance(shown, dict):
        return f"# @package {package}\n{to_yaml(shown)}"
    return to_yaml(shown).removesuffix("...\n")


def print_info(composer: Composer, overrides: Sequence[str], topic: str) -> None:
    """What Hydra says of its plugins, its search path or the defaults list."""
    first = [next(alternatives(override)) for override in parsed(overrides, composer.loader)]
    # Hydra prints through the root logger, and makes the config the current one.
    root, current = logging.getLogger(), HydraConfig.instance()
    before = root.level, list(root.handlers), current.cfg
    try:
        Hydra("cyquest", composer.loader).show_info(topic, composer.config_name, first)
    finally:
        level, root.handlers, current.cfg = before
        root.setLevel(level)


def print_completion_script(composer: Composer, request: Sequence[str]) -> None:
    """Answer `install=SHELL` or `uninstall=SHELL`."""
    with hydra_errors(ValueError):
        Hydra("cyquest", composer.loader).shell_completion(composer.config_name, list(request))


def print_completions(composer: Composer, request: Sequence[str], typed: str) -> None:
    """Answer `query=SHELL` for the overrides typed so far. A mistake in them gives no answer."""
    os.environ["COMP_LINE"] = f"cyquest {typed}"
    with suppress(UserError), hydra_errors(ValueError):
        hydra = Hydra("cyquest", _WithDefaults(composer))  # type: ignore[arg-type]
        hydra.shell_completion(composer.config_name, list(request))


class _WithDefaults:
    """What Hydra's completion asks of a loader, with every setting that the plugins offer."""

    def __init__(self, composer: Composer) -> None:
        self._composer = composer
        self.get_group_options = composer.loader.get_group_options

    def load_configuration(self, overrides: list[str], **_: Any) -> DictConfig:
        config = self._composer.load(overrides, multirun=True)
        fill_defaults(config)
        with open_dict(config):
            del config["search"]
            for name, providers in registry().providers("quantity").items():
                keys = [key for each in providers.values() for key in defaults(each.function)]
                offered = dict.fromkeys(["provider", *keys], "")
                config.quantities[name] = {**offered, **config.quantities.get(name, {})}
        return config
