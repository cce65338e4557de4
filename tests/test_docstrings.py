"""Every public name is in the API reference with an example, and every example runs."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

import cyquest
from cyquest.registry import registry

ROOT = Path(__file__).parents[1]
REFERENCE = re.findall(r"^::: (\S+)", (ROOT / "docs" / "api.md").read_text(), re.MULTILINE)
MODULES = [
    ".".join(path.relative_to(ROOT / folder).with_suffix("").parts).removesuffix(".__init__")
    for folder in ("framework", "plugins")
    for path in sorted((ROOT / folder).rglob("*.py"))
    if ">>> " in path.read_text()
]


def test_the_reference_has_every_public_function_and_class():
    public = {name for name in cyquest.__all__ if callable(getattr(cyquest, name))} - {"hookimpl"}
    assert {f"cyquest.{name}" for name in public} - set(REFERENCE) == set()


def test_every_entry_of_the_reference_has_an_example():
    assert [name for name in REFERENCE if ">>> " not in pkgutil.resolve_name(name).__doc__] == []


@pytest.mark.parametrize("name", MODULES)
def test_examples_run(name):
    names = {"cyquest": cyquest, "np": np}
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, tried = doctest.testmod(
        importlib.import_module(name), extraglobs=names, optionflags=flags
    )
    # An example may have registered a plugin.
    registry.cache_clear()
    assert tried and not failed
