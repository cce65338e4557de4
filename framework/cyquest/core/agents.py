"""Agents search any composed environment, and know no geometry."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, overload

Run = Callable[..., None]


@dataclass(frozen=True)
class Agent:
    """A function `run(search, **params)`, called once for each polytope.

    It feeds states to `search`, which keeps the solutions and ends the call, by an exception, when
    the budget is spent. Keyword parameters become `agent.*`.

    Attributes:
        budgeted: It takes the search's default budget. One that ends by itself need not.
        samples: Its solutions are a sample, so all are kept, even with an objective.
        q_values: `q_values(problem, checkpoint, **params)` rebuilds what it has learnt, as a
            function from a `Batch` to an array (states, moves).
        sequential: `sequential(composition, **params)` says whether what it learns on one polytope
            changes its search of the next. A run then takes them in turn, whatever its `threads`.
        defaults: `defaults(composition, **params)` gives the values, by name, of parameters that
            are None and depend on the search. `--cfg`, interpolations and config.yaml see them.

    Examples:
        >>> cyquest.Agent(lambda search: search.exhausted(), budgeted=False).samples
        False
    """

    run: Run
    budgeted: bool = True
    samples: bool = False
    q_values: Callable[..., Any] | None = None
    sequential: Callable[..., bool] | None = None
    defaults: Callable[..., dict[str, Any]] | None = None


@overload
def agent(run: Run, /) -> Agent: ...
@overload
def agent(
    *,
    budgeted: bool = ...,
    samples: bool = ...,
    q_values: Callable[..., Any] = ...,
    sequential: Callable[..., bool] = ...,
    defaults: Callable[..., dict[str, Any]] = ...,
) -> Callable[[Run], Agent]: ...
def agent(run: Run | None = None, /, **options: Any) -> Any:
    """Make an `Agent` of a function.

    Examples:
        >>> @cyquest.agent
        ... def redraw(search, batch_size: int = 256):
        ...     while True:
        ...         states = search.space.sample(batch_size, search.rng)
        ...         search.judge(search.problem.batch(states))
    """
    return Agent(run, **options) if run else lambda later: Agent(later, **options)
