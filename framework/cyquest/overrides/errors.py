"""Hydra's errors as one line each, from what they hold and not from how they are worded."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from cyquest.core.parameters import unknown
from cyquest.errors import UserError, one_line
from cyquest.overrides.groups import ADDED, CHOSEN
from cyquest.registry import registry

_ERRORS = (HydraException, OmegaConfBaseException, yaml.YAMLError)


@contextmanager
def hydra_errors(*others: type[Exception]) -> Iterator[None]:
    """Turn the errors of Hydra, OmegaConf and YAML, and `others`, into a `UserError`."""
    caught: tuple[type[Exception], ...] = (*_ERRORS, *others)
    try:
        yield
    except caught as error:
        raise _explained(error) from None


def check_form(override: Override) -> None:
    """Refuse an override that treats a group as the other kind of group."""
    group = override.key_or_group
    if override.is_sweep_override() and override.is_hydra_override():
        raise UserError(f"{override.input_line}: Hydra cannot sweep over its own settings")
    if isinstance(override.value(), dict):
        return
    if group in ADDED and not override.is_add():
        raise UserError(f"add with +{group}=NAME, and remove with ~{group}.NAME")
    if group in CHOSEN and override.get_key_element() != group:
        raise UserError(f"a run has one {group}; choose it with {group}=NAME, without a + or ~")


def check_removals(removals: Sequence[Override], config: DictConfig) -> None:
    """Refuse the removal of something that `config` does not have."""
    for override in removals:
        if OmegaConf.select(config, override.key_or_group) is None:
            raise UserError(f"cannot remove '{override.key_or_group}', which is not in this search")


def _explained(error: BaseException) -> UserError:
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        return _no_option(error.missing_cfg_file, error.options or [])
    cause = error.__cause__
    if isinstance(cause, ConfigAttributeError | ConfigKeyError) and cause.full_key:
        return _no_setting(cause.full_key, cause.parent_node)
    if isinstance(cause, OmegaConfBaseException):
        error = cause
    if isinstance(error, OmegaConfBaseException):
        # The other lines describe OmegaConf's own objects.
        reason = str(error).partition("\n")[0]
        return UserError(f"{error.full_key}: {reason}" if error.full_key else reason)
    return UserError(one_line(error))


def _no_option(path: str, options: Sequence[str]) -> UserError:
    group, _, name = path.rpartition("/")
    file = path.removeprefix("polytope/")
    if file != path and Path(file).expanduser().is_file():
        return UserError(f"{file} is a file; give it as polytope.file={file}")
    if path == "hydra/sweeper/optuna":
        return UserError("hydra/sweeper=optuna needs cyquest's extra 'optuna' to be installed")
    if group in ADDED:
        try:
            registry().get(ADDED[group], name)
        except UserError as error:
            return error
    if options:
        return unknown(group, name, options)
    return UserError(f"there is no config '{path}', in cyquest or in the folder of --config-dir")


def _no_setting(key: str, parent: object) -> UserError:
    section, _, name = key.rpartition(".")
    if section in ADDED:
        registry().get(ADDED[section], name)
        return UserError(f"'{name}' is not in this search; add it with +{section}={name}")
    known = [str(k) for k in parent if k != "hydra"] if isinstance(parent, DictConfig) else []
    if not section:
        known.append("search")  # a group, which leaves no key of its own
    return unknown("setting", key, [f"{section}.{k}".lstrip(".") for k in known])
