"""Polytopes that are not favorable, whose toric divisors fall into components."""

import gzip
import json
from collections import Counter
from itertools import permutations

import numpy as np
import pytest

import cyquest
from cyquest.cli import main
from cyquest_plugins.polytopes import Polytope, named
from cyquest_plugins.threefold.reference import Reference


@pytest.fixture(scope="module")
def states(data, problem_on, regular_batch):
    with gzip.open(data / "ks_h11_1_to_5.jsonl.gz") as file:
        small = [json.loads(line) for line in file]
    small = [r for r in small if not r["favorable"]][::8]
    ladder = map(json.loads, (data / "ladder.jsonl").read_text().splitlines())
    larger = {r["h11"]: r for r in ladder if not r["favorable"] and r["h11"] <= 60}
    polytopes = [named("delta2"), *(Polytope(r["vertices"]) for r in [*small, *larger.values()])]
    assert len(polytopes) > 15
    return [next(iter(regular_batch(problem_on(polytope), 1))) for polytope in polytopes]


def dense(state):
    tensor = np.zeros((len(state["component_points"]),) * 3, np.int64)
    for *triple, number in state["component_intersections"]:
        for order in permutations(triple):
            tensor[order] = number
    return tensor


def test_components_sum_to_cytools_numbers(states, record_of):
    for state in states:
        cy, points = Reference(record_of(state)).geometry.cy, state["component_points"]
        assert len(points) == cy.polytope().h11(lattice="N") + 4 > len(state["points"]) - 1
        sums, tensor = Counter(), dense(state)
        for triple in np.argwhere(tensor):
            sums[tuple(points[triple].tolist())] += tensor[tuple(triple)]
        assert {key: n for key, n in sums.items() if key == tuple(sorted(key))} == {
            key: n for key, n in cy.intersection_numbers().items() if key[0]
        }
        chern = np.bincount(points, state["component_chern_numbers"])
        assert np.array_equal(chern[1:], cy.second_chern_class()[1:])
        toric = cy.intersection_numbers(in_basis=True, format="dense")
        assert np.array_equal(state["intersection_numbers"], toric)


def test_each_component_obeys_noethers_formula(states):
    for state in states:
        genus = np.ones(len(state["points"]), int)
        for dimension, sign in (0, 1), (1, -1):
            for face in state.problem.polytope.to_cytools().faces(dimension):
                labels = face.labels_int if dimension else face.labels
                genus[list(labels)] += sign * len(face.dual_face().interior_points())
        cubes = np.einsum("iii->i", dense(state))
        noether = 2 * cubes + state["component_chern_numbers"]
        assert np.array_equal(noether, 12 * genus[state["component_points"]])


def test_the_integral_basis_gives_every_component(states):
    for state in states:
        threefold, h11 = state["threefold"], state.problem.polytope.h11
        (kappa, c2), q = threefold.wall_data(state["triangles"]), threefold.component_charges
        assert np.array_equal(
            np.einsum("ijk,ia,jb,kc", kappa, q, q, q, optimize=True), dense(state)
        )
        assert np.array_equal(c2 @ q, state["component_chern_numbers"])
        assert np.linalg.matrix_rank(kappa.reshape(h11, -1)) == h11


def test_volumes_of_components(states):
    for state in states:
        points, batch = state["component_points"], state.problem.batch([state["triangulation"]])
        form = batch["kahler_form"][0, points]
        volumes = state["threefold"].on_components(batch["kahler_volumes"])
        matrix = dense(state) @ form
        assert np.allclose(volumes.matrix[0], matrix)
        assert np.allclose(volumes.divisors[0], matrix @ form / 2)
        assert np.allclose(state["component_volumes"], matrix @ form / 2)
        assert np.allclose(np.bincount(points, volumes.divisors[0])[1:], state["divisor_volumes"])
        # The Hodge index theorem, on all of H^2.
        signs = np.sign(np.linalg.eigvalsh(matrix / np.abs(matrix).max()).round(11))
        assert Counter(signs.tolist()) == {1: 1, 0: 4, -1: len(points) - 5}


def test_a_search_runs_and_verifies():
    record = "record=[divisor_volumes,component_volumes,component_intersections,kahler_metric]"
    overrides = "search=volume", "agent=exhaustive", "polytope=delta2", "keep=2", record
    results = cyquest.run(*overrides, quiet=True)
    assert results.summary["complete"]
    assert main(["verify", str(results.path)]) == 0
