"""Complete lists against known numbers."""

import gzip
import json
from collections import Counter

import numpy as np
import pytest

import cyquest
from cyquest_plugins.polytopes import Polytope, import_cytools, named


def listed(polytope, encoding="auto", prune=True):
    """Every listed state, as one batch."""
    problem = cyquest.make_problem(f"spaces.triangulation.encoding={encoding}")
    return relisted(problem, polytope, prune)


def relisted(problem, polytope, prune=True):
    problem = cyquest.Problem(problem.composition, polytope)
    chunks = problem.spaces["triangulation"].enumerate(None, problem.terms if prune else {})
    states = np.concatenate(list(chunks))
    return problem.batch(states, np.zeros(len(states), int))


def distinct(batch, up_to_symmetry=False):
    hashes = batch.problem.hashes(batch.select(batch["regular"]), up_to_symmetry)
    return len(np.unique(hashes, axis=0))


@pytest.mark.parametrize("encoding", ["faces", "flips"])
@pytest.mark.parametrize(
    ("name", "dimensions"),
    [("delta1", {11: 158, 8: 24, 7: 36, 6: 38}), ("delta2", {17: 480, 12: 10, 11: 6, 10: 2, 9: 2})],
)
def test_cone_dimensions_of_the_papers_examples(name, dimensions, encoding):
    batch = listed(named(name), encoding, prune=False)
    assert Counter(batch["cone_dimension"].tolist()) == dimensions
    assert distinct(batch) == dimensions[max(dimensions)]


def test_h23():
    batch = listed(named("h23"))
    assert batch.problem.spaces["triangulation"].count == 331_776
    assert batch["regular"].sum() == 331_192


@pytest.mark.parametrize("encoding", ["faces", "flips"])
def test_the_ladder(ladder, encoding):
    problem = cyquest.make_problem(f"spaces.triangulation.encoding={encoding}")
    rows = [row for row in ladder if "classes" in row]
    found = [distinct(relisted(problem, Polytope(row["vertices"]))) for row in rows]
    assert found == [row["classes"] for row in rows]


def test_a_sample_of_the_catalogue_with_and_without_symmetry(data):
    problem = cyquest.make_problem()
    with gzip.open(data / "ks_h11_1_to_5.jsonl.gz", "rt") as lines:
        rows = [json.loads(line) for line in lines][::16]
    for row in rows:
        batch = relisted(problem, Polytope(row["vertices"]))
        assert distinct(batch) == row["classes"]
        assert distinct(batch, True) == row["classes_up_to_symmetry"]


@pytest.mark.parametrize(("name", "classes"), [("delta1", 158), ("delta2", 480)])
def test_basis_and_vertex_order_change_no_count(name, classes, rng):
    vertices, orbits = named(name).vertices, distinct(listed(named(name)), True)
    for encoding in ("faces", "flips"):
        for _ in range(12):
            i, j = rng.choice(vertices.shape[1], 2, replace=False)
            vertices = rng.permutation(vertices)
            vertices[:, i] += rng.integers(-2, 3) * vertices[:, j]
        batch = listed(Polytope(vertices), encoding)
        assert (distinct(batch), distinct(batch, True)) == (classes, orbits)


def test_both_encodings_have_the_same_keys():
    batches = [listed(named("delta2"), encoding) for encoding in ("faces", "flips")]
    faces, flips = ({*map(bytes, batch.problem.hashes(batch))} for batch in batches)
    assert faces == flips


@pytest.mark.parametrize("encoding", ["faces", "flips"])
@pytest.mark.parametrize(
    "vertices",
    [
        [[1, 0, 0], [0, 1, 0], [-1, -1, 3], [-1, -1, -3]],
        [[1, 0, 1], [0, 1, 1], [-1, 1, 1], [-1, 0, 1], [0, -1, 1], [1, -1, 1], [0, 0, -1]],
        [[2, -1, 1], [-1, 2, 1], [-1, -1, 1], [0, 0, -1]],
    ],
)
def test_facets_without_their_interior_points_match_cytools(vertices, encoding):
    polytope = Polytope(vertices)
    assert len(polytope.points) < len(polytope.all_points)
    frsts = import_cytools().Polytope(vertices).all_triangulations(as_list=True)
    expected = {frozenset(map(tuple, t.simplices()[:, 1:].tolist())) for t in frsts}
    batch = listed(polytope, encoding)
    found = [frozenset(map(tuple, t)) for t in batch["triangles"][batch["regular"]].tolist()]
    assert len(found) == len(expected)
    assert set(found) == expected
