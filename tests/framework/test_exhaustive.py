"""A list that is cut and resumed is the same list, and is not replayed."""

import itertools
import json
import random

import numpy as np
import pytest

import cyquest
from cyquest.agents import exhaustive
from cyquest.core.spaces import listing
from cyquest.overrides import compose
from cyquest.registry import registry
from cyquest.search.archive import Archive
from cyquest.search.budget import Progress
from cyquest.search.driver import Driver
from cyquest.search.search import RunMemory
from cyquest.search.settings import Settings

PRODUCT = "+spaces=dial spaces.dial.length=2 spaces.dial.base=3 spaces.digits.length=3"


class Sliced:
    """One search in slices, with nothing but JSON and the archive's rows carried between them."""

    def __init__(self, overrides):
        self.config = compose(["search=toy", "agent=exhaustive", *overrides.split()])[0].config
        self.progress, self.rows = Progress(), []

    def run(self, pauses=None, **budget):
        """Until the budget is spent, or the agent has given way `pauses` times."""
        config = {**self.config, "budget": {**self.config["budget"], **budget}}
        settings = Settings(config, registry())
        progress = self.progress = Progress(**json.loads(json.dumps(vars(self.progress))))
        problem, draws = settings.problem(None), progress.draws
        archive = Archive(problem, progress, self._store, None, False)
        if known := len(self.rows):
            archive.add(problem.batch(self.rows), np.zeros(known, int), None)
            del self.rows[known:]
        progress.draws, count = draws, 0
        driver = Driver(problem, settings, 0, progress, archive, {}, RunMemory())
        steps = driver.steps(settings.agent.run)
        for count, _ in enumerate(steps, 1):
            if count == pauses:
                steps.close()
        return count

    def _store(self, table, columns):
        self.rows += columns["state"].tolist()


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(listing, "_CHUNK", 7)
    monkeypatch.setattr(exhaustive, "_OUTER_ROWS", 3)


@pytest.fixture
def spaces(toy, add):
    """`plain` has no positions, `patchy` has them for some chunks, and `odd` ties two spaces."""

    class Plain(toy.Digits):
        records = ()

        def enumerate(self, outer, terms):
            return super().enumerate(outer, terms)

    class Patchy(toy.Digits):
        records = ()

        def enumerate_from(self, outer, terms, position):
            for chunk, after in super().enumerate_from(outer, terms, position):
                yield chunk[:2], None
                yield chunk[2:], after if sum(after) % 2 else None

    @cyquest.constraint(batched=True)
    def odd(batch):
        return batch.states[:, -2:].sum(axis=1) % 2

    @cyquest.constraint(batched=True, reads="digits")
    def late(batch):
        return batch["digits"][:, 0] == 4

    add(spaces={"plain": Plain, "patchy": Patchy}, terms={"odd": odd, "late": late})


CASES = [
    "spaces.digits.length=4",
    f"{PRODUCT} +terms=odd",
    f"{PRODUCT} +terms=[odd,late]",
    "spaces.digits.length=2 +spaces=[plain,patchy] spaces.plain.length=2 spaces.plain.base=3 "
    "spaces.patchy.length=2 spaces.patchy.base=3 +terms=odd",
    "spaces.digits.length=2 +spaces=[patchy,plain] spaces.plain.length=1 spaces.plain.base=9 "
    "spaces.patchy.length=2 spaces.patchy.base=3 +terms=odd",
]


@pytest.mark.parametrize("overrides", CASES)
@pytest.mark.usefixtures("spaces")
def test_cuts_anywhere_give_the_same_list(overrides):
    whole, sliced, rng = Sliced(overrides), Sliced(overrides), random.Random(0)
    whole.run()
    problem = Settings(whole.config, registry()).problem(None)
    every = problem.batch(list(itertools.product(*map(range, problem.space.sizes))))
    assert whole.rows == every.states[problem.judge(every) == 1].tolist()

    for _ in range(1000):
        if sliced.progress.complete:
            break
        if rng.random() < 0.5:
            sliced.run(evaluations=sliced.progress.evaluations + rng.randint(1, 9))
        else:
            sliced.run(pauses=rng.randint(1, 12))
    assert sliced.progress.complete and sliced.rows == whole.rows
    for counter in ("evaluations", "steps", "draws"):
        assert getattr(sliced.progress, counter) == getattr(whole.progress, counter)


@pytest.mark.parametrize("overrides", CASES[:2])
@pytest.mark.usefixtures("spaces")
def test_a_cut_at_each_solution(overrides):
    whole, sliced = Sliced(overrides), Sliced(overrides)
    whole.run()
    for count in range(1, len(whole.rows) + 2):
        sliced.run(solutions=count)
    assert sliced.progress.complete and sliced.rows == whole.rows
    assert sliced.progress.draws == len(whole.rows)


@pytest.mark.usefixtures("toy")
def test_slices_get_through_a_long_stretch_of_pruning(add):
    """Only the very last row passes, and nothing is pruned before the last slot."""

    def prune(state, partial):
        return (partial.shape[1] < 4) | (partial == 4).all(axis=1)

    add(terms={"last": cyquest.constraint(lambda state: 1, prune=prune)})
    overrides = "+terms=last terms.digit_sum.target=16"
    pauses, sliced = Sliced(overrides).run(), Sliced(overrides)
    assert pauses > 100
    for _ in range(11):
        sliced.run(pauses=pauses // 10)
    assert sliced.progress.complete and sliced.rows == [[4, 4, 4, 4]]


@pytest.mark.parametrize("reordered", [False, True])
@pytest.mark.usefixtures("spaces")
def test_a_run_with_no_bookmark_loses_nothing(reordered):
    whole, sliced = Sliced(CASES[1]), Sliced(CASES[1])
    whole.run()
    sliced.run(evaluations=100)
    sliced.progress.position = None
    if reordered:
        sliced.rows = whole.rows[-len(sliced.rows) :]
    for _ in range(200):
        if not sliced.progress.complete:
            sliced.run(pauses=4)
    assert sliced.progress.complete and sorted(sliced.rows) == whole.rows
    if not reordered:
        assert sliced.progress.evaluations == whole.progress.evaluations
        assert sliced.progress.draws == len(whole.rows)


def test_depth_first_goes_on_from_every_position():
    def children(path):
        return random.Random(str(path)).randint(not path, 4 - len(path)), lambda i: (*path, i)

    visits = list(cyquest.depth_first((), children))
    assert len(visits) > 5 and [node for node, _ in visits] == sorted({n for n, _ in visits})
    for number, (_, position) in enumerate(visits, 1):
        assert list(cyquest.depth_first((), children, position)) == visits[number:]
