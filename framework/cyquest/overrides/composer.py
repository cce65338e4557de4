"""Hydra, set up on cyquest's configs and the user's."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import setup_globals
from hydra.errors import ConfigCompositionException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from cyquest.errors import UserError
from cyquest.garbage import importing
from cyquest.overrides.errors import check_form, check_removals, hydra_errors
from cyquest.overrides.groups import ADDED, BASE, CONFIG_MODULE, store_options
from cyquest.overrides.primary import Place, check_not_hidden, locate
from cyquest.overrides.settling import fill_defaults, settings_of
from cyquest.overrides.syntax import adds_member, alternatives, parsed
from cyquest.registry import registry
from cyquest.search.settings import Settings

# Hydra keeps its parser's and its store's state for the whole process.
_LOCK = threading.RLock()
_PLUGIN_SECTIONS = ("polytope", "geometry", "quantities", "reward", "agent")
_USERS_FOLDERS = ("command-line", "hydra.searchpath")
_NAMING_A_POLYTOPE = ("polytope=", "polytope.name=")


def compose(
    overrides: Sequence[str], config_dir: Place = None, config_name: Place = None
) -> tuple[Settings, DictConfig]:
    """The validated settings of one run, and Hydra's own config."""
    composer = Composer(config_dir, config_name)
    with composer.active():
        config = composer.load_run(overrides)
        return composer.settle(config), config.hydra


class Composer:
    """Composes configs as `@hydra.main` would, and leaves a caller's own Hydra application alone.

    Args:
        config_dir: A folder with more options for the groups, and groups of its own.
        config_name: A primary config in that folder or, without one, its path.
    """

    def __init__(self, config_dir: Place = None, config_name: Place = None) -> None:
        self._places = config_dir, config_name
        with _LOCK, importing(), hydra_errors(UnicodeError):
            version.setbase("1.3")
            setup_globals()
            store_options()
            self.folder, self.config_name = locate(*self._places)
            path = create_config_search_path(f"pkg://{CONFIG_MODULE}")
            if self.folder:
                path.prepend("command-line", f"file://{self.folder}", SearchPathQuery("schema"))
            self.loader = _Loader(path)

    @contextmanager
    def active(self) -> Iterator[None]:
        """A context in which no other thread composes."""
        with _LOCK, importing(), hydra_errors():
            yield

    def load(
        self,
        overrides: Sequence[str],
        multirun: bool = False,
        hydra_defaults: Mapping[str, Any] | None = None,
    ) -> DictConfig:
        """The config, without defaults. For a sweep, it has the first of each list of values.

        Args:
            hydra_defaults: Values for Hydra's own settings, which the user's replace.
        """
        with self.active(), hydra_errors(ValueError):
            given = parsed(overrides, self.loader)
            for override in given:
                check_form(override)
                if override.get_key_element() == "+experiment":
                    for line in alternatives(override):
                        self._check_experiment(line.partition("=")[2])
            # `locate` stores the user's primary config, and another thread may have done so since.
            locate(*self._places)
            node = {"hydra": dict(hydra_defaults or {})}
            ConfigStore.instance().store(name="hydra_defaults", node=node)
            lines = [next(alternatives(override)) for override in given]
            try:
                config = self.loader.load_configuration(self.config_name, lines, RunMode.RUN)
            except ConfigCompositionException:
                if removals := [override for override in given if override.is_delete()]:
                    rest = [line for line in lines if not line.startswith("~")]
                    check_removals(removals, self.load(rest))
                raise
            if self.folder:
                check_not_hidden(self.folder, config.hydra.runtime.choices)
            config.hydra.mode = RunMode.MULTIRUN if multirun else config.hydra.mode or RunMode.RUN
            swept = [override.input_line for override in given if override.is_sweep_override()]
            if swept and config.hydra.mode == RunMode.RUN:
                raise UserError(f"{swept[0]} has several values: add -m to sweep, or quote them")
            config.hydra.overrides.task = [o.input_line for o in given if not o.is_hydra_override()]
            return config

    def load_run(self, overrides: Sequence[str]) -> DictConfig:
        """`load`, where a sweep would make no sense."""
        config = self.load(overrides)
        if config.hydra.mode == RunMode.MULTIRUN:
            raise UserError("these settings describe a sweep, and one run is needed here")
        return config

    def settle(self, config: DictConfig) -> Settings:
        """Fill the defaults into one run's config, fix its folder, and validate it."""
        with self.active():
            settings = fill_defaults(config)
            with self.resolving(config):
                config.hydra.run.dir = str(Path(str(config.hydra.run.dir)).expanduser())
                config.hydra.runtime.output_dir = str(Path(config.hydra.run.dir).absolute())
                return settings or settings_of(config)

    @contextmanager
    def resolving(self, config: DictConfig) -> Iterator[None]:
        """A context in which `${hydra:KEY}` refers to this config."""
        with self.active():
            current = HydraConfig.instance()
            theirs, current.cfg = current.cfg, config  # type: ignore[assignment]
            try:
                yield
            finally:
                current.cfg = theirs

    def _check_experiment(self, name: str) -> None:
        if self.folder and not (self.folder / "experiment").is_dir():
            raise UserError(f"there is no folder {self.folder / 'experiment'}")
        if not self.folder and not self.loader.get_group_options("experiment"):
            raise UserError(
                "an experiment is a file FOLDER/experiment/NAME.yaml; add --config-dir FOLDER"
            )
        found = self.loader.repository.load_config(f"experiment/{name}")
        if found and not found.header.get("package"):
            raise UserError(f"experiment/{name}.yaml must begin with the line # @package _global_")


def _has_no_polytope(spaces: Any) -> bool:
    known = registry().providers("space")
    names = [name for name in spaces if name in known] if isinstance(spaces, Mapping) else []
    return bool(names) and not any(registry().get("space", name).uses_polytope for name in names)


class _Loader(ConfigLoaderImpl):
    """Hydra's loader, for a config whose keys and defaults come from plugins."""

    def load_configuration(self, *args: Any, **kwargs: Any) -> DictConfig:
        config = super().load_configuration(*args, **kwargs)
        given = dict(config.items_ex(resolve=False))
        if given.get("starts") is not None or _has_no_polytope(given.get("spaces")):
            self.drop_default_polytope(config)
        return config

    def drop_default_polytope(self, config: DictConfig) -> None:
        """Unless the user has named a polytope, leave the choice to the starts, if any."""
        lines: Any = OmegaConf.to_container(config.hydra.overrides.task)
        if any(line.startswith(_NAMING_A_POLYTOPE) for line in lines):
            return
        providers = [source.provider for source in config.hydra.runtime.config_sources]
        if any(provider.startswith(_USERS_FOLDERS) for provider in providers):
            # A file of the user's has named one if the search alone would give another.
            choices = config.hydra.runtime.choices
            groups = "search", "hydra/launcher", "hydra/sweeper"  # for `hydra_defaults`
            alone = [f"{group}={choices[group]}" for group in groups]
            usual = super().load_configuration(BASE, alone, RunMode.RUN)
            if config.polytope.get("name") != usual.polytope.get("name"):
                return
        config.polytope.name = None

    def load_sweep_config(
        self, master_config: DictConfig, sweep_overrides: list[str]
    ) -> DictConfig:
        """A job's config, with its defaults, so that `hydra.sweep.subdir` may refer to them."""
        # A launcher may start its workers anywhere.
        with chdir(master_config.hydra.runtime.cwd):
            config = super().load_sweep_config(master_config, sweep_overrides)
            fill_defaults(config)
        return config

    def _parse_overrides_and_create_caching_repo(self, *args: Any, **kwargs: Any) -> Any:
        overrides, repository = super()._parse_overrides_and_create_caching_repo(*args, **kwargs)
        for override in overrides:
            # Hydra takes one option of a group only once, and any number of lists of them.
            if adds_member(override) and isinstance(value := override.value(), str):
                override._value = [value]
        return overrides, repository

    def _compose_config_from_defaults_list(self, *args: Any, **kwargs: Any) -> DictConfig:
        config = super()._compose_config_from_defaults_list(*args, **kwargs)
        # These take any key without a `+`. `Settings` checks it against the plugin's parameters.
        sections = [value for _, value in config.items_ex(False, _PLUGIN_SECTIONS)]
        for _, members in config.items_ex(False, list(ADDED)):
            if isinstance(members, DictConfig):
                sections += [value for _, value in members.items_ex(resolve=False)]
        for section in sections:
            if isinstance(section, DictConfig):
                OmegaConf.set_struct(section, False)
        return config
