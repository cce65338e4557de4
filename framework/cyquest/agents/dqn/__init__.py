"""Deep Q-learning. This module is light: torch loads only when there is something to learn.

options     the settings
policy      the weights, their NumPy forward pass, and their file
shortlists  a state's most promising moves
walk        without an objective: episodes that follow the shortlists, from `inputs`
climbing    with an objective: local search on forecasts that are fitted to the terms
session     one polytope's explorer, its network and its checkpoint
network, replay, model   the learner, on Stable-Baselines3
running     a run, in which the learner takes over from the session
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cyquest.agents.dqn.options import Options
from cyquest.core.agents import Agent
from cyquest.core.batch import Batch
from cyquest.core.composition import Composition
from cyquest.core.problem import Problem
from cyquest.search.search import Search


def _run(search: Search, **options: Any) -> None:
    """Deep Q-learning with masks, and a network that scores each move from its features."""
    from cyquest.agents.dqn.running import run

    run(search, Options(**options))


def _q_values(problem: Problem, checkpoint: Mapping[str, Any]) -> Callable[[Batch], np.ndarray]:
    from cyquest.agents.dqn.session import q_values

    return q_values(checkpoint)


def _sequential(composition: Composition, policy: Any, save: Any, move_layers: Any) -> bool:
    from cyquest.agents.dqn.session import carries_over

    return carries_over(composition, policy, save, move_layers)


def _defaults(composition: Composition, move_layers: Any) -> dict[str, Any]:
    from cyquest.agents.dqn.session import climbs, usual_gamma

    return {"gamma": usual_gamma(climbs(composition, move_layers))}


_run.__signature__ = inspect.signature(Options)  # type: ignore[attr-defined]
dqn = Agent(_run, q_values=_q_values, sequential=_sequential, defaults=_defaults)
