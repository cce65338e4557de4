"""Deep Q-learning. This module is light: torch loads only when there is a move to choose.

options     the settings
inputs      what the network is told about a state's moves
policy      the weights, their NumPy forward pass, and their file
shortlists  a state's most promising moves
walk        episodes, which follow the shortlists
frontier    best-first search, ordered by the Q-values
network, replay, model   the learner, on Stable-Baselines3
session     one polytope's run, its checkpoint, and what passes to the next
"""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from cyquest.agents.dqn.options import Options
from cyquest.core.agents import Agent
from cyquest.core.batch import Batch
from cyquest.core.problem import Problem
from cyquest.search.search import Search


def _run(search: Search, **options: Any) -> None:
    """Deep Q-learning with masks, and a network that scores each move from its features."""
    from cyquest.agents.dqn.session import Session

    Session(search, Options(**options)).run()


def _q_values(problem: Problem, checkpoint: Mapping[str, Any]) -> Callable[[Batch], np.ndarray]:
    from cyquest.agents.dqn.session import q_values

    return partial(q_values, problem, checkpoint)


_run.__signature__ = inspect.signature(Options)  # type: ignore[attr-defined]
dqn = Agent(_run, q_values=_q_values)
