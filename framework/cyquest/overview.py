"""`cyquest list` and `cyquest inspect`."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cyquest.agents.exhaustive import effort
from cyquest.core.problem import Problem
from cyquest.errors import UserError
from cyquest.files import absolute
from cyquest.overrides import compose, config_files
from cyquest.registry import registry

_KINDS = {
    "search": "searches",
    "term": "terms",
    "space": "spaces",
    "quantity": "quantities",
    "agent": "agents",
    "reward": "rewards",
}
# A list of this many states takes about a minute.
_QUICKLY_LISTED = 1e7
_DRAWS = 32


def listing() -> Iterator[str]:
    """Everything that can be named in an override, with who provides it."""
    for kind, heading in _KINDS.items():
        rows = [(name, "cyquest:conf", text) for name, text in config_files(kind).items()]
        for name, providers in registry().providers(kind).items():
            rows += [(name, provider, _summary(value)) for provider, value in providers.items()]
        yield heading
        yield from (f"  {name:<22} {by:<23} {text}".rstrip() for name, by, text in sorted(rows))
    yield "polytopes"
    yield f"  {' '.join(config_files('polytope'))}"


def inspection(source: str, overrides: list[str]) -> Iterator[str | UserError]:
    """What each polytope of a name or a file is, and which agent suits it, or why it is bad."""
    if Path(source).exists() or source not in config_files("polytope"):
        settings, _ = compose(overrides)
        settings.polytope |= {"file": absolute(source)}
    else:
        settings, _ = compose([f"polytope={source}", *overrides])
    if not settings.composition.uses_polytope:
        raise UserError(f"search={settings.config['search']} has no polytope to inspect")
    for index, load in settings.polytopes():
        try:
            polytope = load()
        except UserError as error:
            yield error
            continue
        yield f"polytope {index}: {polytope}"
        for name, value in polytope.describe().items():
            if isinstance(value, dict):
                value = ", ".join(f"{count} with {size}" for size, count in value.items())
            if value is not None:
                yield f"  {name.replace('_', ' ')}: {value}"
        yield f"  automorphisms: {len(polytope.symmetries)}"
        try:
            yield from (f"  {line}" for line in _search_lines(settings.problem(polytope)))
        except UserError as error:
            yield f"  search={settings.config['search']} does not apply: {error}"
            yield "  add search=NAME to inspect it for another search"


def _search_lines(problem: Problem) -> Iterator[str]:
    yield from problem.space.describe()
    if effort(problem) <= _QUICKLY_LISTED:
        yield "agent: exhaustive, as the space is small enough to list"
        return
    states = problem.space.sample(_DRAWS, np.random.default_rng(0))
    solved = np.count_nonzero(problem.judge(problem.batch(states)) == 1)
    yield f"solutions among {_DRAWS} random states: {solved}"
    if solved > 1 and not problem.composition.optimised:
        yield "agent: uniform, as random states are often solutions; dqn to maximise an objective"
    else:
        yield "agent: dqn"


def _summary(value: Any) -> str:
    """The first line of the docstring of whatever was registered."""
    if isinstance(value, dict):
        return ""
    function = getattr(value, "function", None) or getattr(value, "run", value)
    return (inspect.getdoc(function) or "").partition("\n")[0]
