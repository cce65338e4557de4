"""The framework's own agents and rewards, registered like anyone else's."""

from cyquest.agents.anneal import anneal
from cyquest.agents.best_first import best_first
from cyquest.agents.dqn import dqn
from cyquest.agents.exhaustive import exhaustive
from cyquest.agents.genetic import genetic
from cyquest.agents.list_or_dqn import list_or_dqn
from cyquest.agents.q_table import q_table
from cyquest.agents.random_walk import random_walk
from cyquest.agents.sb3 import sb3
from cyquest.agents.uniform import uniform
from cyquest.core.agents import Agent
from cyquest.core.quantities import Function
from cyquest.hookspecs import hookimpl
from cyquest.search.given import GivenStates
from cyquest.search.rewards import best_so_far, difference


@hookimpl
def cyquest_agents() -> dict[str, Agent]:
    return {
        "dqn": dqn,
        "sb3": sb3,
        "q_table": q_table,
        "random_walk": random_walk,
        "uniform": uniform,
        "anneal": anneal,
        "genetic": genetic,
        "best_first": best_first,
        "exhaustive": exhaustive,
        "list_or_dqn": list_or_dqn,
    }


@hookimpl
def cyquest_polytopes() -> dict[str, Function]:
    return {"starts": _read_starts}


def _read_starts(path: str) -> GivenStates:
    # Only a search with starts pays for importing what reads runs.
    from cyquest.results.starts import given_states

    return given_states(path)


@hookimpl
def cyquest_rewards() -> dict[str, Function]:
    return {"difference": difference, "best_so_far": best_so_far}
