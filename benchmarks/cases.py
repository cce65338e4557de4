"""The searches, polytopes and agents that wide.py goes through, and how it starts a run."""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from common import Process, python
from unseen import override, unseen

AGENTS = (
    *("dqn", "dqn_paper", "q_table", "random_walk", "uniform"),
    *("anneal", "genetic", "best_first", "exhaustive"),
)
_SCRATCH = tempfile.TemporaryDirectory()
FOLDERS = (Path(_SCRATCH.name, str(number)) for number in itertools.count())


class Case(NamedTuple):
    name: str
    overrides: list[str]
    peer: str | None
    """The function of peers.py that scores its states."""


def cases() -> Iterator[Case]:
    for search, sizes, peer in [
        ("triangulations", (20, 150), "regularity"),
        ("volume", (20, 100), "volume"),
        ("axions", (20, 100), "axions"),
        ("triangulations +terms=[diagonal_del_pezzos,rigid_divisors]", (20, 100), "divisors"),
        ("bundles", (4, 7), "bundle_terms"),
        ("three_families", (4, 7), "bundle_terms"),
        ("standard_models", (4, 10), "bundle_terms"),
        ("fibres", (20, 150), None),
        ("fibrations", (20, 100), "regularity"),
    ]:
        for polytope in map(unseen, sizes):
            overrides = [*f"search={search}".split(), override(polytope)]
            name = "divisors" if peer == "divisors" else f"`{search}`"
            yield Case(f"{name}, {polytope.h11}", overrides, peer)
    for slabs in (4, 30):
        indices = np.random.default_rng(slabs).uniform(1, 2.5, slabs).round(2).tolist()
        overrides = ["search=fermat", f"spaces.path.indices={indices}"]
        yield Case(f"`fermat`, {slabs} slabs", overrides, None)


def cli(*arguments: object, **environment: str) -> Process:
    return python("-m", "cyquest", *arguments, **environment)


def cli_run(*overrides: str, **environment: str) -> tuple[Process, Path]:
    folder = next(FOLDERS)
    return cli("run", *overrides, f"hydra.run.dir={folder}", **environment), folder
