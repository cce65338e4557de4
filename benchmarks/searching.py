"""Runs an agent as `cyquest run` does, but on a given polytope and without writing a folder."""

import time
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from common import ladder
from cyquest.overrides import compose
from cyquest.registry import registry
from cyquest.search.archive import Archive
from cyquest.search.budget import Progress
from cyquest.search.driver import Driver
from cyquest.search.search import RunMemory
from cyquest.search.settings import Settings
from cyquest_plugins.polytopes import Polytope


class Outcome(NamedTuple):
    progress: Progress
    seconds: float
    """CPU time, with the agent's training but without the polytope's set-up."""
    curve: np.ndarray
    """Rows of (evaluations, CPU seconds, best fitness), one at each improvement."""


def polytopes(h11: int, favorable: bool = False) -> list[Polytope]:
    return [Polytope(r["vertices"]) for r in ladder(h11) if r["favorable"] or not favorable]


def settings_of(overrides: str, seed: int = 0) -> Settings:
    return Settings({**_config(overrides), "seed": seed}, registry())


def run(
    overrides: str,
    polytope: Polytope,
    seed: int,
    seconds: float = np.inf,
    shared: RunMemory | None = None,
    enough: float = np.inf,
) -> Outcome:
    """Search until the budget, or `seconds` of CPU time, are spent, or the fitness is `enough`.

    Runs that are given the same `shared` are like the polytopes of one file.
    """
    settings, progress = settings_of(overrides, seed), Progress()
    problem = settings.problem(polytope)
    for name in problem.composition.records.values():
        if not problem.quantity(name).spaces:
            problem.constant(name)
    curve: list[tuple[float, float, float]] = []

    def store(table: str, columns: dict[str, Any]) -> None:
        if table == "solutions":
            for number, fitness in zip(columns["evaluation"], columns["fitness"], strict=True):
                if not curve or fitness > curve[-1][2]:
                    curve.append((number, time.process_time() - began, fitness))

    def out_of_time() -> bool:
        return seconds < np.inf and time.process_time() - began > seconds

    archive = Archive(problem, progress, store, settings.keep, settings.up_to_symmetry)
    driver = Driver(problem, settings, 0, progress, archive, {}, shared or RunMemory(), out_of_time)
    with threadpool_limits(1):
        began = time.process_time()
        for _ in driver.steps(partial(settings.agent.run, **settings.agent_params)):
            if curve and curve[-1][2] >= enough:
                break
        spent = time.process_time() - began
    return Outcome(progress, spent, np.array(curve).reshape(-1, 3))


@cache
def _config(overrides: str) -> dict[str, Any]:
    return compose(overrides.split())[0].config
