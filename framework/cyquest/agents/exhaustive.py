"""The complete list, space by space, with each constraint applied as early as it can be."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from cyquest.core.agents import agent
from cyquest.core.batch import Batch
from cyquest.core.problem import Problem
from cyquest.core.product import amount
from cyquest.core.terms import ActiveTerm
from cyquest.errors import Unsuitable
from cyquest.search.search import Search

HOPELESS = 1e10
"""More states than this take days to list."""

# Neighbours in the list are alike, so a run of them shares a lane and its warm start.
_RUN, _LANES = 512, 8

Stage = tuple[str, dict[str, ActiveTerm]]
"""A space, with the constraints that can be checked once it is filled."""
Place = list[tuple[Any, int]]
"""For each stage, a position in its space's list, and how many of the rows from there are done."""


@agent(budgeted=False)
def exhaustive(search: Search) -> None:
    """Lists every solution, with pruning, and so proves that none is missing."""
    problem, progress = search.problem, search.progress
    if search.budget.unlimited and (size := effort(problem)) > HOPELESS:
        raise Unsuitable(
            f"{amount(size)} states are too many to list; choose another agent, or set a budget "
            "to get the start of the list"
        )
    # The last run may have stopped part of the way through the batch after its bookmark.
    place, steps = progress.position or ([], 0)
    done = progress.steps - steps
    blank = problem.batch(np.zeros((1, len(problem.space.sizes)), np.int32))
    for batch, before in _listing(problem, blank, _stages(problem), place):
        search.bookmark([before, progress.steps - done])
        if done < len(batch):
            search.judge(batch.select(np.arange(done, len(batch))) if done else batch, step=True)
        else:
            search.tick()
        done = max(0, done - len(batch))
    search.exhausted()


def effort(problem: Problem) -> float:
    """About how many states the list visits."""
    return math.prod(problem.spaces[name].effort(terms) for name, terms in _stages(problem))


def _stages(problem: Problem) -> list[Stage]:
    composition, order = problem.composition, list(problem.spaces)
    stages: list[Stage] = [(name, {}) for name in order]
    for name in composition.constraints:
        last = max(map(order.index, composition.reads[name]), default=0)
        stages[last][1][name] = problem.terms[name]
    return stages


def _listing(
    problem: Problem, outer: Batch, stages: list[Stage], place: Place
) -> Iterator[tuple[Batch, Place]]:
    """The batches from `place` on, each with the place at which it begins."""
    (name, terms), *later = stages
    (position, skipped), *inner = place or [(None, 0)]
    space, passed = problem.spaces[name], 0
    state = next(iter(problem.seen_by(name, outer)))
    try:
        for whole, after in space.enumerate_from(state, terms, position):
            first = min(len(whole), max(0, skipped - passed))
            batch = _filled(problem, outer, name, whole[first:])
            # An empty batch lets the run look at its clock while everything is being pruned.
            here = [(position, max(skipped, passed + first)), *inner]
            yield batch.head(0) if later else batch, here
            for row in np.flatnonzero(problem.judge(batch, list(terms))).tolist() if later else ():
                for part, rest in _listing(problem, batch.select(np.array([row])), later, inner):
                    yield part, [(position, passed + first + row), *rest]
                inner = []
            passed += len(whole)
            if after is not None:
                position, skipped, passed = after, max(0, skipped - passed), 0
    except NotImplementedError:
        raise Unsuitable(f"space '{name}' cannot list its states; choose another agent") from None


def _filled(problem: Problem, outer: Batch, space: str, chunk: np.ndarray) -> Batch:
    """Copies of the one state `outer`, each with a row of `chunk` in one space."""
    copies = outer.select(np.zeros(len(chunk), np.int64))
    states = copies.states.copy()
    states[:, problem.space.slots[space]] = chunk
    return copies.moved(states, np.arange(len(chunk)) // _RUN % _LANES)
