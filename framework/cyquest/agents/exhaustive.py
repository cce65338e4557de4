"""The complete list, space by space, with each constraint applied as early as it can be."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from cyquest.core.agents import agent
from cyquest.core.batch import Batch
from cyquest.core.problem import Problem
from cyquest.core.terms import ActiveTerm
from cyquest.errors import Unsuitable
from cyquest.search.search import Search

HOPELESS = 1e10
"""More states than this take days to list."""

# Neighbours in the list are alike, so a run of them shares a lane and its warm start.
_RUN, _LANES = 512, 8
# The rows of an outer space are judged this many at a time, just before they are needed.
_OUTER_ROWS = 64

Stage = tuple[str, dict[str, ActiveTerm]]
"""A space, with the constraints that can be checked once it is filled."""
Place = list[tuple[Any, int]]
"""For each stage, a position in its space's list, and how many of the rows from there are done."""


@agent(budgeted=False)
def exhaustive(search: Search) -> None:
    """Lists every solution, with pruning, and so proves that none is missing."""
    problem, progress = search.problem, search.progress
    if search.budget.unlimited and effort(problem) > HOPELESS:
        raise Unsuitable(
            "the states are too many to list; choose another agent, or set a budget "
            "to get the start of the list"
        )
    # A run of format 1 has no bookmark, and its list may have had another order. So as many states
    # as it took steps are looked at again, at no charge to the budget.
    place, steps, prepaid = progress.position or ([], progress.steps, progress.steps)
    if done := progress.steps - steps:  # of the batch after the bookmark
        place = _advanced(place, done)
    blank = problem.batch(np.zeros((1, len(problem.space.sizes)), np.int32))
    for batch, here in _listing(problem, blank, _stages(problem), place):
        search.bookmark([here, progress.steps, prepaid])
        if batch is None:
            search.tick()
            continue
        if prepaid:
            again = batch.head(prepaid)
            search.record(again.select(~search.has_found(again)))
            batch, prepaid = batch.select(np.arange(len(again), len(batch))), prepaid - len(again)
            search.bookmark([_advanced(here, len(again)), progress.steps, prepaid])
        search.judge(batch, step=True)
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


def _advanced(place: Place, rows: int) -> Place:
    position, done = place[-1]
    return [*place[:-1], (position, done + rows)]


def _listing(
    problem: Problem, outer: Batch, stages: list[Stage], place: Place
) -> Iterator[tuple[Batch | None, Place]]:
    """The batches from `place` on, each with the place at which it begins.

    While everything is being pruned it gives None, so that the run can look at its clock.
    """
    (name, terms), *later = stages
    (position, done), *inner = place or [(None, 0)]
    state = next(iter(problem.seen_by(name, outer)))
    listed = 0  # rows since `position`
    try:
        for chunk, after in problem.spaces[name].enumerate_from(state, terms, position):
            step = _OUTER_ROWS if later else max(len(chunk), 1)
            for first in range(max(0, done - listed), len(chunk), step):
                batch = _filled(problem, outer, name, chunk[first : first + step])
                if not later:
                    yield batch, [(position, listed + first)]
                    continue
                for row in np.flatnonzero(problem.judge(batch, list(terms))).tolist():
                    number = listed + first + row
                    chosen, begun = batch.select(np.array([row])), inner if number == done else []
                    for part, rest in _listing(problem, chosen, later, begun):
                        yield part, [(position, number), *rest]
                done, inner = listed + first + len(batch), []
                yield None, [(position, done)]
            listed += len(chunk)
            if after is not None:
                position, done, listed = after, max(0, done - listed), 0
            yield None, [(position, max(done, listed)), *inner]
    except NotImplementedError:
        raise Unsuitable(f"space '{name}' cannot list its states; choose another agent") from None


def _filled(problem: Problem, outer: Batch, space: str, chunk: np.ndarray) -> Batch:
    """Copies of the one state `outer`, each with a row of `chunk` in one space."""
    copies = outer.select(np.zeros(len(chunk), np.int64))
    states = copies.states.copy()
    states[:, problem.space.slots[space]] = chunk
    return copies.moved(states, np.arange(len(chunk)) // _RUN % _LANES)
