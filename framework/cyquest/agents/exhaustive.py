"""The complete list, space by space, with each constraint applied as early as it can be."""

import math
from collections.abc import Iterator

import numpy as np

from cyquest.contract.agents import agent
from cyquest.contract.terms import ActiveTerm
from cyquest.errors import Unsuitable
from cyquest.scoring.batch import Batch
from cyquest.scoring.problem import Problem
from cyquest.scoring.product import amount
from cyquest.search.search import Search

HOPELESS = 1e10
"""More states than this take days to list."""

# Neighbours in the list are alike, so a run of them shares a lane and its warm start.
_RUN, _LANES = 512, 8


@agent(budgeted=False)
def exhaustive(search: Search) -> None:
    """Lists every solution, with pruning, and so proves that none is missing."""
    problem = search.problem
    if search.budget.unlimited and (size := effort(problem)) > HOPELESS:
        raise Unsuitable(
            f"{amount(size)} states are too many to list; choose another agent, or set a budget "
            "to get the start of the list"
        )
    done = search.progress.steps  # before a resume
    blank = problem.batch(np.zeros((1, len(problem.space.sizes)), np.int32))
    for batch in _listing(problem, blank, _stages(problem)):
        if done < len(batch):
            search.judge(batch.select(np.arange(done, len(batch))) if done else batch, step=True)
        else:
            search.tick()
        done = max(0, done - len(batch))
    search.exhausted()


def effort(problem: Problem) -> float:
    """About how many states the list visits."""
    return math.prod(problem.spaces[name].effort(terms) for name, terms in _stages(problem))


def _stages(problem: Problem) -> list[tuple[str, dict[str, ActiveTerm]]]:
    """Each space, with the constraints that can be checked once it is filled."""
    composition, order = problem.composition, list(problem.spaces)
    stages: list[tuple[str, dict[str, ActiveTerm]]] = [(name, {}) for name in order]
    for name in composition.constraints:
        last = max(map(order.index, composition.reads[name]), default=0)
        stages[last][1][name] = problem.terms[name]
    return stages


def _listing(
    problem: Problem, outer: Batch, stages: list[tuple[str, dict[str, ActiveTerm]]]
) -> Iterator[Batch]:
    (name, terms), *later = stages
    try:
        for chunk in problem.spaces[name].enumerate(next(iter(outer)), terms):
            copies = outer.select(np.zeros(len(chunk), np.int64))
            states = copies.states.copy()
            states[:, problem.space.slots[name]] = chunk
            batch = copies.moved(states, np.arange(len(chunk)) // _RUN % _LANES)
            if not later:
                yield batch
                continue
            # An empty batch lets the search look at its clock while everything is being pruned.
            yield batch.select(np.empty(0, np.int64))
            for row in np.flatnonzero(problem.judge(batch, list(terms))):
                yield from _listing(problem, batch.select(np.array([row])), later)
    except NotImplementedError:
        raise Unsuitable(f"space '{name}' cannot list its states; choose another agent") from None
