import json

import numpy as np
import pytest

import cyquest


class Bench:
    """A search on one polytope, with ways to put given charges on a class and to list solutions."""

    def __init__(self, *overrides, polytope=None):
        self.problem = cyquest.make_problem("agent=exhaustive", *overrides, polytope=polytope)
        self.space = self.problem.spaces["bundle"]

    def batch(self, charges, like=None):
        if like is None:
            like = self.problem.space.sample(1, np.random.default_rng(0))[0]
        states = np.tile(like, (len(charges), 1))
        states[:, self.problem.space.slots["bundle"]] = self.space.states(np.array(charges))
        return self.problem.batch(states)

    def random(self, n, seed=0):
        return self.problem.batch(self.problem.space.sample(n, np.random.default_rng(seed)))

    def classes(self):
        """One state of each regular class."""
        batch = self.random(200)
        batch = batch.select(batch.holds("regularity") == 1)
        return [batch.states[rows[0]] for rows, _ in batch.groups("triangulation")]

    def candidates(self, like=None):
        blank = self.batch(np.zeros((1, self.space.rank, self.space.h11), int), like)
        chunks = list(self.space.enumerate(next(iter(blank)), self.problem.terms))
        return self.batch(self.space.charges(np.concatenate(chunks)), like)

    def solutions(self, like=None):
        batch = self.candidates(like)
        verdicts = self.problem.judge(batch)
        assert cyquest.UNDECIDED not in verdicts
        return batch.select(verdicts == 1)


@pytest.fixture(scope="session")
def bench():
    return Bench


@pytest.fixture(scope="session")
def known(data):
    return json.loads((data / "bundles.json").read_text())


@pytest.fixture(scope="session")
def six():
    """h11 = 6, with several classes and Kähler cones that are not simplicial."""
    axes = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [-1, 0, 0, 0], [0, -1, 0, 0]]
    return [*axes, [1, 1, -1, 1], [0, 0, -1, -1], [-1, -1, 0, -1], [-1, 0, 0, -1]]
