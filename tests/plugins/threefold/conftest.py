import json
from functools import cache

import numpy as np
import pytest

import cyquest
from cyquest_plugins.polytopes import Polytope
from cyquest_plugins.triangulations.lifting import finish


@pytest.fixture(scope="session")
def ladder(data):
    """The favorable test polytopes of one h11."""
    records = [json.loads(line) for line in (data / "ladder.jsonl").read_text().splitlines()]
    return lambda h11: [
        Polytope(r["vertices"]) for r in records if r["favorable"] and r["h11"] == h11
    ]


@pytest.fixture(scope="session")
def problem_on():
    """`search=volume` on a polytope."""

    @cache
    def composition(*overrides):
        return cyquest.make_problem("search=volume", *overrides).composition

    def build(polytope, *overrides, threads=1):
        return cyquest.Problem(composition(*overrides), polytope, threads)

    return build


@pytest.fixture(scope="session")
def regular_batch():
    def draw(problem, n, seed=0):
        batch = problem.batch(problem.space.sample(4 * n + 8, np.random.default_rng(seed)))
        return problem.batch(batch.states[batch["regular"]][:n])

    return draw


@pytest.fixture(scope="session")
def record_of():
    """A state as it would be exported, with some quantities."""

    def export(state, *more):
        record = {name: state[name].tolist() for name in ("points", "triangles", "heights", *more)}
        finish(record)
        return record

    return export
