"""Hydra's override grammar: what users type, dictionaries, and the values of a sweep."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from cyquest.errors import UserError
from cyquest.overrides.groups import ADDED, CHOSEN
from cyquest.search.settings import PYTHON_TERMS

_PATHS = ("polytope.file", "geometry.file", "starts", "hydra.run.dir", "hydra.sweep.dir")
_FREE_TEXT = (*_PATHS, "polytope.vertices")


def parsed(overrides: Iterable[str], loader: ConfigLoader | None = None) -> list[Override]:
    """The overrides as Hydra reads them. `loader` lists the options for a `glob()`."""
    parser = OverridesParser.create(loader)
    return [_parsed(parser, text) for text in overrides]


def _parsed(parser: OverridesParser, text: str) -> Override:
    try:
        return parser.parse_overrides([text])[0]
    except HydraException as error:
        key, equals, value = text.partition("=")
        if not equals:
            raise UserError(f"'{text}' is no override; write KEY=VALUE, with no space") from None
        if key not in _FREE_TEXT:
            raise UserError(f"cannot read '{text}': {str(error).splitlines()[0]}") from None
    # Hydra's grammar has no room for a bare `~`, bracket or accent, or Mathematica's lists.
    return parser.parse_overrides([f"{key}={quoted(value)}"])[0]


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def alternatives(override: Override) -> Iterator[str]:
    """An override for each value of a sweep, or for the two ends of an interval."""
    if not override.is_sweep_override():
        return iter([str(override.input_line)])
    sweep: Any = override.value()
    ends = override.is_interval_sweep()
    values = iter([sweep.start, sweep.end] if ends else override.sweep_string_iterator())
    if (first := next(values, None)) is None:
        raise UserError(f"{override.input_line} sweeps over no value")
    return (f"{override.get_key_element()}={value}" for value in itertools.chain([first], values))


def adds_member(override: Override) -> bool:
    """Whether it has the form `+terms=NAME` or `+spaces=NAME`."""
    return override.key_or_group in ADDED and override.is_add()


def from_dictionary(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """The overrides that a nested dictionary, or one with dotted keys, stands for.

    As in a YAML file, giving a term or a space a setting adds it to the search.
    """
    for name, value in settings.items():
        key = f"{prefix}{name}"
        if key.startswith("~"):
            yield key
        elif key == PYTHON_TERMS:
            continue  # a run's config has it as a note, and `Settings` writes it anew
        elif key in ADDED and not isinstance(value, Mapping):
            yield f"+{key}={_written(value)}"
        elif isinstance(value, Mapping):
            if key.rpartition(".")[0] in ADDED:
                yield "+{}={}".format(*key.split("."))
            if key in ("agent", "reward") and "name" in value:
                value = dict(value)
                name = value.pop("name")
                yield f"{key}={_written(value.pop('preset', name))}"
            yield from from_dictionary(value, f"{key}.")
        else:
            section, *path = key.split(".")
            if section in ADDED and len(path) > 1:
                yield f"+{section}={path[0]}"
            if key in CHOSEN and not isinstance(value, str):
                raise UserError(f"'{key}' must be a name, or a dictionary of settings")
            # Hydra's own settings that take a dictionary have no keys yet.
            new = key.startswith(("hydra.callbacks.", "hydra.job.env_set."))
            yield f"{'++' * new}{key}={_written(value, key)}"


def _written(value: Any, key: str = "") -> str:
    """A value in Hydra's grammar."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None:
        return "null"
    if isinstance(value, bool | int | float):
        return str(value)
    if isinstance(value, str | os.PathLike):
        text = os.fspath(value)
        return text if text.isascii() and _is_word(text) else quoted(text)
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{k}:{_written(v, key)}" for k, v in value.items()) + "}"
    if isinstance(value, Sequence):
        return "[" + ",".join(_written(item, key) for item in value) + "]"
    raise UserError(
        f"{key or 'a setting'} must be numbers or text, not a {type(value).__name__}; objects go "
        "in the arguments polytope=, starts= and terms="
    )


def _is_word(text: str) -> bool:
    return text.isidentifier() and text.lower() not in ("null", "true", "false", "inf", "nan")
