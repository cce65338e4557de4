"""The Python interface. It takes the same overrides as the command line."""

from __future__ import annotations

import json
import os
import signal
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cyquest.core.problem import Problem
from cyquest.errors import UserError
from cyquest.execution.launch import launch
from cyquest.execution.resuming import resume_each
from cyquest.garbage import importing
from cyquest.overrides import Composer, compose
from cyquest.results.results import Results, load
from cyquest.search.search import Search

if TYPE_CHECKING:
    import gymnasium
    from stable_baselines3.common.vec_env import VecEnv

Overrides = str | Iterable[str]


def run(*overrides: Overrides, polytope: Any = None, quiet: bool = False) -> Results:
    """Run a search, as `cyquest run` does, and return what `load` gives for its folder.

    Args:
        overrides: Strings such as "search=volume", or lists of them.
        polytope: A CYTools `Polytope`, or rows of vertices, in place of the search's default.
        quiet: Print nothing.
    """
    composer = Composer()
    config = composer.load(_flat(overrides, polytope))
    _pass_on(launch(composer, config, composer.settle(config), quiet)[1])
    return load(config.hydra.runtime.output_dir)


def resume(path: str | os.PathLike[str], *overrides: Overrides, quiet: bool = False) -> Results:
    """Go on with a run, or with each run of a sweep. Only `budget.*` and `threads` may change."""
    for _, received in resume_each(Path(path).expanduser(), _flat(overrides), quiet):
        _pass_on(received)
    return load(path)


def make_problem(*overrides: Overrides, polytope: Any = None) -> Problem:
    """The search set up on one polytope, to score batches of states directly."""
    return _search(overrides, polytope).problem


def make_env(*overrides: Overrides, polytope: Any = None) -> gymnasium.Env[Any, Any]:
    """The search as one Gymnasium environment."""
    from cyquest.envs.single import SearchEnv

    return SearchEnv(_search(overrides, polytope))


@importing()
def make_vec_env(*overrides: Overrides, n_envs: int = 64, polytope: Any = None) -> VecEnv:
    """The search as a Stable-Baselines3 `VecEnv` that steps all of its environments at once."""
    from cyquest.envs.vector import SearchVecEnv

    return SearchVecEnv(_search(overrides, polytope), n_envs)


@importing()
def _search(overrides: Iterable[Overrides], polytope: Any) -> Search:
    settings, _ = compose(_flat(overrides, polytope))
    source = settings.polytopes()
    index, load_polytope = next(source)
    if next(source, None):
        raise UserError("there are several polytopes; choose one with polytope.index")
    return Search(settings.problem(load_polytope()), settings, index)


def _flat(overrides: Iterable[Overrides], polytope: Any = None) -> list[str]:
    flat = [text for item in overrides for text in ([item] if isinstance(item, str) else item)]
    if polytope is not None:
        vertices = getattr(polytope, "vertices", polytope)
        rows = np.asarray(vertices() if callable(vertices) else vertices, object).tolist()
        flat.append(f"polytope.vertices={json.dumps(rows, default=np.generic.item)}")
    return flat


def _pass_on(received: int | None) -> None:
    """The results are safe now, so a signal may do to the caller what it would have done."""
    if received:
        signal.raise_signal(received)
