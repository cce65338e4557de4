"""`cyquest list` and `cyquest inspect`."""

import inspect
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cyquest.agents.exhaustive import effort
from cyquest.agents.uniform.rejection import Rejection
from cyquest.agents.uniform.sample import Sample
from cyquest.errors import UserError
from cyquest.files import absolute
from cyquest.overrides import compose, config_files
from cyquest.registry import registry
from cyquest.search.search import Search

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
_OFTEN = 0.05
# A quick count ends at this many solutions, states or seconds.
_ENOUGH_SOLUTIONS, _ENOUGH_STATES, _ENOUGH_SECONDS = 100, 4000, 3.0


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
            search = Search(settings.problem(polytope), settings, index)
            yield from (f"  {line}" for line in _search_lines(search))
        except UserError as error:
            yield f"  search={settings.config['search']} does not apply: {error}"
            yield "  add search=NAME to inspect it for another search"


def _search_lines(search: Search) -> Iterator[str]:
    problem = search.problem
    yield from problem.space.describe()
    listable = effort(problem) <= _QUICKLY_LISTED
    share = 0.0
    if not (listable and problem.space.fair):
        sample = _quick_sample(search)
        share = sample.direct.hits / max(sample.direct.states, 1) * math.exp(sample.source.kept.log)
        if not problem.space.fair and (size := sample.source.size):
            yield f"states: {size}"
        # With fewer, the error of the logarithm would be too small on the low side.
        if sample.direct.hits >= 3 and (solutions := sample.solutions):
            yield f"solutions: {solutions}"
        else:
            yield "solutions: too rare for a quick estimate; agent=uniform counts them"
    if listable:
        yield "agent: exhaustive, as the space is small enough to list"
    elif share > _OFTEN and not problem.composition.optimised:
        yield "agent: uniform, as random states are often solutions; dqn to maximise an objective"
    else:
        yield "agent: dqn to find solutions; uniform for a fair sample and a closer count"


def _quick_sample(search: Search) -> Sample:
    """The start of a run of `uniform`."""
    sample = Sample(search)
    sample.tune()
    rejection, tally = Rejection(search, sample), sample.direct
    search.clock.update()
    end = search.progress.searching + _ENOUGH_SECONDS
    while tally.hits < _ENOUGH_SOLUTIONS and tally.states < _ENOUGH_STATES:
        rejection.step()
        search.clock.update()
        if search.progress.searching > end:
            break
    return sample


def _summary(value: Any) -> str:
    """The first line of the docstring of whatever was registered."""
    if isinstance(value, dict):
        return ""
    function = getattr(value, "function", None) or getattr(value, "run", value)
    return (inspect.getdoc(function) or "").partition("\n")[0]
