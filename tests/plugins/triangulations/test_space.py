"""Moves, draws, lists and features."""

from collections import Counter
from itertools import islice
from math import comb

import numpy as np
import pytest
from scipy.stats import chisquare

import cyquest
from cyquest.testing import check_space, check_term
from cyquest_plugins.polytopes import named
from cyquest_plugins.triangulations import FaceComplex, listing
from cyquest_plugins.triangulations.polygon import polygon

FLIPS = "spaces.triangulation.encoding=flips"
HEXAGON = ((1, 0), (0, 1), (-1, 1), (-1, 0), (0, -1), (1, -1))


def grid(width, height):
    return tuple((x, y) for x in range(width + 1) for y in range(height + 1))


@pytest.mark.parametrize("encoding", ["faces", "flips"])
def test_the_frameworks_own_checks(encoding):
    overrides = "polytope=delta1", f"spaces.triangulation.encoding={encoding}"
    check_space("triangulation", *overrides)
    check_term("regularity", *overrides)


@pytest.mark.parametrize(
    ("shape", "count"),
    # Four of the 46,456 fine triangulations of the 3 x 3 square are irregular.
    [(grid(1, 5), comb(10, 5)), (grid(2, 2), 64), (grid(3, 3), 46_452), (HEXAGON, 14)],
)
def test_regular_triangulations_of_polygons(shape, count):
    options = listing.choices(shape)
    assert len(options) == len(np.unique(options, axis=0)) == count
    assert count / 10 < listing.estimate(shape) < count * 10


@pytest.mark.parametrize("shape", [grid(1, 1), grid(2, 2), HEXAGON])
def test_random_states_are_uniform(shape, rng):
    counts = Counter(map(bytes, FaceComplex.alone(polygon(shape)).sample(rng, 3000)))
    assert set(counts) == set(map(bytes, listing.choices(shape)))
    assert chisquare(list(counts.values())).pvalue > 1e-3


def test_a_flip_swaps_one_diagonal_and_circuits_are_relations(rung, rng):
    polytope = rung(60)
    problem = cyquest.make_problem(FLIPS, polytope=polytope.vertices)
    space = problem.spaces["triangulation"]
    before = problem.batch(space.sample(50, rng))
    circuits = before["circuits"]
    assert not np.einsum(
        "nek,nekx->nex", circuits[:, :, 1], polytope.points[circuits[:, :, 0]]
    ).any()
    assert (circuits[:, :, 1, 2:] == 1).all()
    assert (space.mask(before.states) == (circuits[:, :, 1, 0] == -1)).all()
    moves = cyquest.random_moves(space.mask(before.states), rng)
    after = problem.batch(space.move(before.states, moves))
    for i, move in enumerate(moves):
        old, new = ({*map(frozenset, batch["triangles"][i].tolist())} for batch in (before, after))
        a, b, c, d = circuits[i, move, 0].tolist()
        assert old - new == {frozenset((a, b, c)), frozenset((a, b, d))}
        assert new - old == {frozenset((a, c, d)), frozenset((b, c, d))}
    assert (space.move(after.states, moves) == before.states).all()
    for face, triangle in zip(space.complex.triangle_face, after["triangles"][0], strict=True):
        assert np.isin(triangle, polytope.two_faces[face]).all()


def test_only_a_flip_that_breaks_the_obstruction_can_repair(rung, rng):
    problem = cyquest.make_problem(FLIPS, polytope=rung(100).vertices)
    space = problem.spaces["triangulation"]
    batch = problem.batch(space.sample(24, rng))
    features = problem.features(batch, "triangulation")
    assert np.abs(features).max() <= 1
    breaks = features[..., problem.feature_names("triangulation").index("regularity.breaks")]
    state, move = np.nonzero(space.mask(batch.states) & ~batch["regular"][:, None])
    repaired = problem.batch(space.move(batch.states[state], move), state)["regular"]
    assert repaired.any()
    assert breaks[state, move][repaired].all()
    assert breaks[state, move].mean() < 0.2


def test_a_face_move_of_one_flip_has_that_flips_values(rng):
    problem = cyquest.make_problem("polytope=delta2")
    space = problem.spaces["triangulation"]
    batch = problem.batch(space.sample(20, rng))
    values = rng.random((20, space.complex.n_edges, 2), np.float32)
    sums = space.per_move(batch, values)
    state, move = np.nonzero(space.mask(batch.states))
    moved = space.move(batch.states[state], move)
    changed = space.encoding.edges(moved) != space.encoding.edges(batch.states[state])
    one = changed.sum(axis=1) == 1
    assert one.any()
    assert np.allclose(sums[state, move][one], values[state, changed.argmax(axis=1)][one])


def test_scores_are_one_exactly_on_regular_states(rng):
    for measure in ("dimension", "delaunay"):
        problem = cyquest.make_problem("polytope=delta1", f"terms.regularity.measure={measure}")
        batch = problem.batch(problem.space.sample(100, rng))
        scores = batch.score("regularity")
        assert ((scores == 1) == batch["regular"]).all()
        assert len(set(scores)) > 2


def test_threads_change_nothing(rung):
    problems = [cyquest.make_problem(f"threads={n}", polytope=rung(100).vertices) for n in (1, 3)]
    states, again = (problem.space.sample(150, np.random.default_rng(0)) for problem in problems)
    assert (states == again).all()
    one, many = (problem.batch(states, np.arange(150) % 7) for problem in problems)
    for first, second in zip(one["certificate"], many["certificate"], strict=True):
        assert (first == second).all()
    assert (one["cone_dimension"] == many["cone_dimension"]).all()


def test_starts_that_are_drawn_ahead_are_the_same(rung):
    def first_solutions(threads):
        overrides = "agent=random_walk", "budget.solutions=500", f"threads={threads}"
        results = cyquest.run(overrides, polytope=rung(60).vertices, quiet=True)
        return [row["state"] for row in results.solutions.stored(np.arange(500))]

    assert first_solutions(1) == first_solutions(2)


def test_a_hopeless_list_is_seen_as_such_and_still_starts(rung):
    problem = cyquest.make_problem(polytope=rung(100).vertices)
    space = problem.spaces["triangulation"]
    assert space.encoding.name == "flips"
    assert space.count > 1e20
    states = np.concatenate(list(islice(filter(len, space.enumerate(None, problem.terms)), 3)))
    assert len(np.unique(states, axis=0)) == len(states) > 100


@pytest.mark.parametrize("encoding", ["faces", "flips"])
@pytest.mark.parametrize("agent", ["random_walk", "exhaustive"])
def test_a_single_class_is_simply_given(agent, encoding, ladder):
    rigid = next(row["vertices"] for row in ladder if row.get("classes") == 1)
    for vertices in (rigid, named("tetraquadric").vertices):
        overrides = f"agent={agent}", f"spaces.triangulation.encoding={encoding}"
        assert cyquest.run(overrides, polytope=vertices, quiet=True).summary["solutions"] == 1


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["polytope=h491", "spaces.triangulation.encoding=faces"], "one of 344"),
        (["spaces.triangulation.encoding=edges"], "'auto', 'faces' or 'flips'"),
        (["polytope=delta5"], "5D"),
    ],
)
def test_refusals(overrides, message):
    with pytest.raises(cyquest.UserError, match=message):
        cyquest.make_problem(overrides)


def test_reading_depends_on_no_earlier_batch(complex_of, rng):
    walked, fresh = complex_of(60), complex_of(60)
    edges = walked.sample(rng, 5)
    for steps in rng.integers(4, size=60):
        walked.circuits(edges)
        for _ in range(steps):
            flipped = fresh.flipped(edges)
            rows = cyquest.random_moves(flipped >= 0, rng)
            edges = fresh.replace(edges, rows, flipped[np.arange(5), rows])
        fresh.triangles(edges)  # this one always reads from scratch
        assert (walked.circuits(edges) == fresh.circuits(edges)).all()


def test_large_batches_of_faces_read_like_small_ones(rng):
    problem = cyquest.make_problem("polytope=h23")
    states = problem.space.sample(2000, rng)
    for name in ("triangles", "circuits"):
        assert (problem.batch(states)[name][-300:] == problem.batch(states[-300:])[name]).all()


def test_rows_that_are_no_triangulation_are_refused(rung, rng):
    problem = cyquest.make_problem(polytope=rung(60).vertices)
    space = problem.spaces["triangulation"]
    state = space.sample(1, rng)
    for bad in (rng.integers(space.sizes)[None], state + 10**6, state * 0 - 1):
        with pytest.raises(cyquest.UserError, match="not a triangulation"):
            space.mask(bad)
        assert space.mask(state).any()
    with pytest.raises(cyquest.UserError, match="cannot be flipped"):
        space.move(state, space.mask(state).argmin(axis=1))


def test_seeds_are_regular_and_distinct_on_the_largest_polytope(rng):
    problem = cyquest.make_problem("polytope=h491")
    seeds = problem.spaces["triangulation"].seeds(8, rng)
    assert problem.batch(seeds)["regular"].all()
    assert len(np.unique(seeds, axis=0)) == 8


def test_flips_are_counted_exactly_only_where_every_triangulation_is_listed(rung, monkeypatch):
    assert cyquest.make_problem("polytope=delta1", FLIPS).space.fair
    assert not cyquest.make_problem(FLIPS, polytope=rung(100).vertices).space.fair
    monkeypatch.setattr(listing, "SMALL_FACE", 16)
    assert listing.is_whole.__wrapped__(grid(2, 3))
    assert not listing.is_whole.__wrapped__(grid(3, 3))


def test_the_default_agent_proves_the_lists_of_a_catalogue():
    results = cyquest.run("polytope=ks3", FLIPS, quiet=True)
    assert (results.summary["solutions"], results.summary["complete"]) == (306, True)


@pytest.mark.parametrize("encoding", ["faces", "flips"])
@pytest.mark.parametrize("facet_points", [False, True])
def test_the_state_of_a_cytools_triangulation_and_of_a_record(encoding, facet_points, rng):
    problem = cyquest.make_problem("polytope=h23", f"spaces.triangulation.encoding={encoding}")
    space, reference = problem.spaces["triangulation"], problem.polytope.to_cytools()
    points = reference.points() if facet_points else problem.polytope.points
    heights = (points**2).sum(axis=1) + rng.random(len(points)) / 10
    frst = reference.triangulate(
        heights=heights, make_star=True, include_points_interior_to_facets=facet_points
    )
    state = space.state_of(frst)
    triangles = problem.batch(state[None])["triangles"][0]
    assert {*map(frozenset, triangles.tolist())} == frst.simplices(2, as_np_array=False)
    order = rng.permutation(len(problem.polytope.points))
    record = {"points": problem.polytope.points[order], "triangles": order.argsort()[triangles]}
    assert (space.state_of(record) == state).all()
    typed = {"points": points[::-1].tolist(), "heights": heights[::-1].tolist()}
    assert (space.state_of(typed) == state).all()
    assert space.state_of({"path": [1]}) is None
    for bad, cause in [
        ({"heights": [1, 2]}, "one number for each"),
        ({"heights": [0] * len(points)}, "fine triangulation|flat across"),
        ({"simplices": [[0, 1, 99]]}, "must index"),
        ({"simplices": [[0, 1, 2], [1, 2]]}, "equally long"),
        ({"points": None}, "equally long"),
    ]:
        with pytest.raises(cyquest.UserError, match=cause):
            space.state_of(typed | bad)
    with pytest.raises(cyquest.UserError, match="fine triangulation"):
        space.state_of(record | {"triangles": record["triangles"][:5]})
    with pytest.raises(cyquest.UserError, match="this polytope's points"):
        space.state_of(named("delta2").to_cytools().triangulate())
