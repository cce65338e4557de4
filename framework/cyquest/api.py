"""The Python interface. It takes the same overrides as the command line."""

from __future__ import annotations

import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra.types import RunMode

from cyquest.arguments import Inputs, Overrides, Terms, added_terms, flattened, settings_for
from cyquest.core.problem import Problem
from cyquest.errors import UserError
from cyquest.execution.launch import launch
from cyquest.execution.resuming import resume_each
from cyquest.garbage import collecting, importing
from cyquest.overrides import Composer
from cyquest.overrides.primary import Place
from cyquest.results.results import Results, load
from cyquest.results.starts import given_states
from cyquest.search.search import Search
from cyquest.search.settings import Settings

if TYPE_CHECKING:
    from cyquest.envs.single import SearchEnv
    from cyquest.envs.vector import SearchVecEnv


@collecting()
def run(
    *overrides: Overrides,
    polytope: Any = None,
    starts: Any = None,
    terms: Terms = (),
    multirun: bool = False,
    config_dir: Place = None,
    config_name: Place = None,
    quiet: bool = False,
) -> Results:
    """Run a search, as `cyquest run` does, and return what `load` gives for its folder.

    Args:
        overrides: Strings such as "search=volume", dictionaries of settings, or lists of either.
        polytope: A CYTools `Polytope` or rows of vertices, or any iterable of them. A name or a
            `Path` works too.
        starts: The states to begin from: CYTools triangulations, solutions, `Results`, or the path
            of a run or of an exported file. Unless a polytope is chosen, theirs is searched.
        terms: Your own terms, which need no hook: a list of them, or a dictionary from names. A
            plain function of a state is an objective.
        multirun: Sweep over listed values, as `-m` does.
        config_dir, config_name: As `--config-dir` and `--config-name`.
        quiet: Print nothing.

    Examples:
        >>> import cyquest
        >>> def flatness(state):
        ...     return -state["path"].std()
        >>> settings = {"search": "fermat", "agent": "anneal", "budget": {"evaluations": 200}}
        >>> results = cyquest.run(settings, "terms.flatness.weight=9", terms=[flatness], quiet=True)
        >>> results.summary["evaluations"], "flatness" in results.table
        (200, True)
    """
    inputs = Inputs(polytope, starts)
    composer = Composer(config_dir, config_name)
    with composer.active():
        lines = [*added_terms(terms), *flattened(overrides)]
        stored = inputs.overrides("${hydra:runtime.output_dir}")
        config = composer.load([*lines, *stored], multirun)
        settings = composer.settle(config) if config.hydra.mode == RunMode.RUN else None
    if settings is None:
        from cyquest.execution.sweep import sweep

        lines += inputs.overrides("${hydra:sweep.dir}")
        return load(sweep(composer, lines, quiet, inputs.stored))
    path = Path(config.hydra.runtime.output_dir)
    with inputs.stored(path):
        _, received = launch(composer, config, settings, quiet)
    _pass_on(received)
    return load(path)


@collecting()
def resume(
    path: str | os.PathLike[str], *overrides: Overrides, terms: Terms = (), quiet: bool = False
) -> Results:
    """Go on with a run, or with each run of a sweep. Only `budget.*` and `threads` may change.

    Args:
        terms: The `terms` that `run` was given, if that was in another process.

    Examples:
        >>> import cyquest
        >>> run = cyquest.run("search=fermat", "agent=anneal", "budget.evaluations=50", quiet=True)
        >>> cyquest.resume(run.path, "budget.evaluations=80", quiet=True).summary["evaluations"]
        80
    """
    added_terms(terms)
    for _, received in resume_each(Path(path).expanduser(), flattened(overrides), quiet):
        _pass_on(received)
    return load(path)


def make_problem(*overrides: Overrides, polytope: Any = None, terms: Terms = ()) -> Problem:
    """The search set up on one polytope, to score batches of states directly.

    Examples:
        >>> import cyquest, numpy as np
        >>> problem = cyquest.make_problem("polytope=delta2")
        >>> batch = problem.batch(problem.space.sample(5, np.random.default_rng(0)))
        >>> batch["regular"].shape
        (5,)
    """
    return _problem(settings_for(overrides, terms, polytope))[1]


def make_env(
    *overrides: Overrides, polytope: Any = None, starts: Any = None, terms: Terms = ()
) -> SearchEnv:
    """The search as one Gymnasium environment. The arguments are those of `run`.

    Its starts are unpredictable, unless the overrides or `reset` give a seed.

    Examples:
        >>> import cyquest
        >>> env = cyquest.make_env("search=fermat")
        >>> observation, info = env.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = env.step(env.action_masks().argmax())
        >>> sorted(info)
        ['fitness', 'is_success']
    """
    from cyquest.envs.single import SearchEnv

    return SearchEnv(_search(overrides, polytope, starts, terms))


def registered_env(overrides: Overrides = (), **arguments: Any) -> SearchEnv:
    """`make_env` as `gymnasium.make` calls it, with keywords only."""
    if mode := arguments.pop("render_mode", None):
        # SB3's make_vec_env asks for one, and on this error asks again without.
        raise TypeError(f"a search cannot be rendered, as {mode} or otherwise")
    return make_env(overrides, **arguments)


@importing()
def make_vec_env(
    *overrides: Overrides,
    n_envs: int = 64,
    polytope: Any = None,
    starts: Any = None,
    terms: Terms = (),
) -> SearchVecEnv:
    """The search as a Stable-Baselines3 `VecEnv` that steps all of its environments at once.

    Examples:
        >>> import cyquest
        >>> envs = cyquest.make_vec_env("search=fermat", n_envs=8)
        >>> observations = envs.reset()
        >>> observations, rewards, dones, infos = envs.step(envs.action_masks().argmax(axis=1))
        >>> rewards.shape
        (8,)
    """
    from cyquest.envs.vector import SearchVecEnv

    return SearchVecEnv(_search(overrides, polytope, starts, terms), n_envs)


def _search(overrides: Any, polytope: Any, starts: Any, terms: Terms) -> Search:
    given = None if starts is None else given_states(starts)
    settings = settings_for(overrides, terms, polytope, given)
    index, problem = _problem(settings)
    return Search(problem, settings, index)


@importing()
def _problem(settings: Settings) -> tuple[int, Problem]:
    source = settings.polytopes()
    if not (first := next(source, None)):
        raise UserError("the shard holds no polytope")
    if next(source, None):
        raise UserError("there are several polytopes; choose one with polytope.index")
    index, load_polytope = first
    return index, settings.problem(load_polytope())


def _pass_on(received: int | None) -> None:
    """The results are safe now, so a signal may do to the caller what it would have done."""
    if received:
        signal.raise_signal(received)
