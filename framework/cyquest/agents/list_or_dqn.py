"""The complete list where that is quick, and `dqn` elsewhere."""

import inspect
from dataclasses import replace
from typing import Any

from cyquest.agents.dqn import dqn
from cyquest.agents.exhaustive import effort, exhaustive
from cyquest.core.composition import Composition
from cyquest.core.parameters import bound, defaults
from cyquest.search.search import Search

QUICK = 1e7
"""States that a list gets through in seconds."""


def _run(search: Search, **options: Any) -> None:
    """Lists one space if that takes seconds; otherwise, or with starts or agent.*, is dqn."""
    problem = search.problem
    is_tuned = search.across_polytopes(_is_tuned, lambda: _is_tuned(problem.composition, options))
    if is_tuned or search.settings.starts or len(problem.spaces) > 1 or effort(problem) > QUICK:
        dqn.run(search, **options)
    else:
        exhaustive.run(search)


def _is_tuned(composition: Composition, options: dict[str, Any]) -> bool:
    assert dqn.defaults
    usual = dict(defaults(dqn.run))
    return options != usual | bound(dqn.defaults, usual)(composition)


def _sequential(composition: Composition, policy: Any, save: Any) -> bool:
    return policy != "auto" or bool(save)


_run.__signature__ = inspect.signature(dqn.run)  # type: ignore[attr-defined]
list_or_dqn = replace(dqn, run=_run, sequential=_sequential)
