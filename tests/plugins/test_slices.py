"""A complete list that is cut into slices goes on from where it stood."""

import json

import numpy as np
import pytest

import cyquest

FLIPS = "spaces.triangulation.encoding=flips"
BIG_FACE = [[-1, -1, -1, -1], [4, -1, -1, -1], [-1, 4, -1, -1], [-1, -1, 4, -1], [-1, -1, -1, 4]]


def listed(results):
    return [row["state"] for row in results.solutions.stored(np.arange(len(results.solutions)))]


@pytest.mark.parametrize(
    "overrides",
    [
        ["polytope=delta1", FLIPS],
        ["search=fibres", "polytope=delta6", "~terms.reflexivity", "~terms.rank"],
        ["search=fibrations", "polytope=delta1"],
        ["search=fermat", "keep=20"],
    ],
)
def test_slices_give_the_same_list(overrides):
    whole = cyquest.run(overrides, "agent=exhaustive", quiet=True)
    step = whole.summary["evaluations"] // 4 + 1
    sliced = cyquest.run(overrides, "agent=exhaustive", f"budget.evaluations={step}", quiet=True)
    for count in range(2, 5):
        assert not sliced.summary["complete"]
        sliced = cyquest.resume(sliced.path, f"budget.evaluations={count * step + 1}", quiet=True)
    assert sliced.summary["complete"]
    assert listed(sliced) == listed(whole)


@pytest.mark.parametrize(
    ("space", "overrides", "chunks"),
    [
        ("triangulation", ["polytope=h23"], 40),
        ("triangulation", [f"polytope.vertices={BIG_FACE}"], 30),
        ("subspace", ["search=fibres", "polytope=h491"], 12),
    ],
)
def test_a_list_goes_on_from_a_position_without_a_replay(space, overrides, chunks):
    problem = cyquest.make_problem(overrides)
    terms = {} if space == "subspace" else problem.terms
    listing = problem.spaces[space].enumerate_from
    whole = [next(each) for each in [listing(None, terms, None)] * chunks]
    position = json.loads(json.dumps(whole[-4][1]))
    rest = [next(each) for each in [listing(None, terms, position)] * 3]
    assert sum(len(rows) for rows, _ in rest) > 0
    for (rows, after), (expected, then) in zip(rest, whole[-3:], strict=True):
        assert np.array_equal(rows, expected) and after == then
