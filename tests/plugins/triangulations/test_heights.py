"""Exported heights, and their independent check."""

import copy
import json

import numpy as np
import pytest

import cyquest
from cyquest_plugins.polytopes import Polytope
from cyquest_plugins.triangulations import lifter_of, lifting
from cyquest_plugins.triangulations.figures import two_faces
from cyquest_plugins.triangulations.lifting import NOISE_BITS, finish
from cyquest_plugins.triangulations.verify import checked_simplices, to_cytools

HOLLOW = [[2, -1, 1], [-1, 2, 1], [-1, -1, 1], [0, 0, -1]]


def solution(polytope, rng):
    """An unfinished record of a random state, repaired by the flips of highest gain."""
    problem = cyquest.make_problem(
        "spaces.triangulation.encoding=flips", polytope=polytope.vertices
    )
    gain = problem.feature_names("triangulation").index("regularity.gain")
    batch = problem.batch(problem.space.sample(1, rng))
    while not batch["regular"][0]:
        gains = problem.features(batch, "triangulation")[..., gain]
        gains = np.where(problem.space.mask(batch.states), gains + rng.random(gains.shape), -np.inf)
        moves = gains.argmax(axis=1)
        batch = problem.batch(problem.space.move(batch.states, moves))
    record = {name: batch[name][0].tolist() for name in ("triangles", "heights")}
    return record | {"points": batch["points"].tolist()}


@pytest.fixture
def record(rung, rng):
    return solution(rung("h23"), rng)


@pytest.mark.parametrize("which", ["delta1", HOLLOW, "delta2", 60, "h491"])
def test_cytools_reproduces_the_class_from_the_heights(rung, which, rng):
    polytope = Polytope(which) if which is HOLLOW else rung(which)
    record = solution(polytope, rng)
    finish(record)
    reference = polytope.to_cytools()
    assert lifter_of(record).volume >= reference.volume()
    frst = reference.triangulate(heights=record["heights"])
    assert frst.is_fine() and frst.is_star()
    simplices = frst.simplices().tolist()
    assert sorted(checked_simplices(record).tolist()) == simplices
    assert frst.simplices(on_faces_dim=2, as_np_array=False) == set(
        map(frozenset, record["triangles"])
    )
    if which != "h491":
        assert to_cytools(record).simplices().tolist() == simplices


def is_accepted(record):
    try:
        checked_simplices(record)
    except cyquest.InvalidSolution:
        return False
    return True


def test_ties_are_found_and_mended(rung, rng):
    verdicts = []
    for _ in range(6):
        record = solution(rung("h23"), rng)
        lifter, plain = lifter_of(record), np.array(record["heights"]) >> NOISE_BITS << NOISE_BITS
        for _ in range(8):
            record["heights"] = (plain + rng.integers(2, size=len(plain))).tolist()
            verdicts.append(lifter.is_generic(record["heights"]))
            assert verdicts[-1] == is_accepted(record)
            finish(record)
            assert is_accepted(record)
    assert 0 < sum(verdicts) < len(verdicts)


def test_heights_that_were_too_large_to_store_are_found_again(record):
    record["heights"] = [0] * len(record["heights"])
    finish(record)
    assert is_accepted(record)


def test_huge_valid_heights_pass(record):
    simplices = sorted(checked_simplices(record).tolist())
    heights, xs = record["heights"], [point[0] for point in record["points"]]
    for huge in (
        [h * 10**400 + 1 for h in heights],
        [h + 10**30 * (x + 7) for h, x in zip(heights, xs, strict=True)],
        [-(10**400), *heights[1:]],
        [h * 2**30 for h in heights],
    ):
        assert sorted(checked_simplices(record | {"heights": huge}).tolist()) == simplices
        assert to_cytools(record | {"heights": huge}).simplices().tolist() == simplices


def test_every_corruption_fails(record, rung, rng):
    other, n = solution(rung("h23"), rng), len(record["points"])
    points, triangles, heights = record["points"], record["triangles"], record["heights"]
    moved = copy.deepcopy(points)
    moved[-1][0] += 1
    corruptions = {
        "points": [moved, points[:-1], points[::-1], [*points[:-2], *points[:-3:-1]], [], [[0]]],
        "triangles": [
            other["triangles"],
            triangles[1:],
            [*triangles, triangles[0]],
            [[0, 1, n]],
            [],
        ],
        "heights": [
            other["heights"],
            [0] * n,
            heights[:-1],
            [-h for h in heights],
            [max(heights), *heights[1:]],
            [*heights[:-1], 100 * max(heights)],
            [h + 0.5 for h in heights],
        ],
    }
    assert is_accepted(record)
    for name, values in corruptions.items():
        assert not [value for value in values if is_accepted(record | {name: value})]


def test_a_run_converts_to_cytools():
    results = cyquest.run("agent=random_walk", "budget.solutions=2", quiet=True)
    assert all(solution.to_cytools().is_star() for solution in results.solutions)


def test_the_figure_draws_every_edge_of_a_face():
    figure = two_faces(cyquest.run("polytope=delta1", "agent=exhaustive", quiet=True))
    assert [len(axes.collections[0].get_segments()) for axes in figure.axes] == [9] * 12


@pytest.mark.parametrize("bits", [30, 40, 60])
def test_heights_of_any_size_are_finished(record, bits, monkeypatch):
    """As in a thin cone, whose smallest heights are large."""
    certificate = [height >> 16 << bits for height in record["heights"]]
    monkeypatch.setattr(lifting.Lifter, "certificates", lambda *_: iter([certificate]))
    record = record | {"heights": [0] * len(certificate)}
    lifting.finish(record)
    assert max(record["heights"]) >> bits
    frst = to_cytools(record)
    assert frst.is_fine()
    lowest = min(record["heights"])
    assert frst.heights().tolist() == [height - lowest for height in record["heights"]]
    if bits < 60:
        again = frst.polytope().triangulate(heights=record["heights"])
        assert again.simplices().tolist() == frst.simplices().tolist()
    else:
        with pytest.raises(cyquest.UserError, match="to_cytools"):
            frst.polytope().triangulate(heights=record["heights"])


@pytest.mark.parametrize("h11", [200, 491])
def test_the_heights_of_the_thinnest_cones_that_searches_reach(data, h11):
    rows = map(json.loads, (data / "thin_cones.jsonl").read_text().splitlines())
    row = next(row for row in rows if row["h11"] == h11)
    problem = cyquest.make_problem("spaces.triangulation.encoding=flips", polytope=row["vertices"])
    batch = problem.batch([row["state"]])
    record = {name: batch[name][0].tolist() for name in ("triangles", "heights")}
    record["points"] = batch["points"].tolist()
    finish(record)
    frst, heights = to_cytools(record), record["heights"]
    assert frst.heights().tolist() == [height - min(heights) for height in heights]
    assert frst.simplices().tolist() == sorted(checked_simplices(record).tolist())
    again = frst.polytope().triangulate(heights=heights, check_heights=False)
    assert again.simplices().tolist() == frst.simplices().tolist()


@pytest.mark.parametrize("exported", [0, 10**6])
def test_ties_are_found_in_bulk(rung, rng, exported):
    """By gift wrapping in a short export, and from the list of possible ties in a long one."""
    lifter = lifting.Lifter(rung("h23"))
    lifter._noise, lifter._checked = lifter._noise % 2, exported  # so that ties are common
    problem = cyquest.make_problem("polytope=h23")
    heights = lifter.lift(problem.batch(problem.space.sample(60, rng))["certificate"].heights)
    expected = [lifter.is_generic(row) for row in heights.tolist()]
    assert lifter.are_finished(heights).tolist() == expected
    assert 0 < sum(expected) < len(expected)
