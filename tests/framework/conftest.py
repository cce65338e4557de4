import importlib.util
import itertools
from pathlib import Path
from types import SimpleNamespace

import pytest

import cyquest
from cyquest.cli import main
from cyquest.registry import registry


@pytest.fixture
def toy():
    """Registers toy.py, and so `search=toy`, for one test."""
    spec = importlib.util.spec_from_file_location("toy", Path(__file__).with_name("toy.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    cyquest.register(module)
    yield module
    registry.cache_clear()


@pytest.fixture
def add(toy):
    """`add(terms={...}, quantities={...})` registers more, beside the toy plugin."""

    def add(**kinds):
        hooks = {f"cyquest_{kind}": _hook(entries) for kind, entries in kinds.items()}
        cyquest.register(SimpleNamespace(__name__="extra", **hooks))

    return add


def _hook(entries):
    return cyquest.hookimpl(lambda: entries)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns its exit code, output and errors."""

    def cli(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        return SimpleNamespace(code=code, out=output.out, err=output.err)

    return cli


@pytest.fixture
def toy_shell(shell):
    shell.install("toy", Path(__file__).with_name("toy.py").read_text())
    return shell


@pytest.fixture
def digit_rows():
    """Brute force: the rows of digits with a given sum."""

    def rows(length=4, base=5, target=6):
        return {row for row in itertools.product(range(base), repeat=length) if sum(row) == target}

    return rows
