"""Intersection numbers, c2 and the Kähler cone, against CYTools."""

import gzip
import json

import numpy as np
import pytest

import cyquest
from cyquest_plugins.polytopes import Polytope, named
from cyquest_plugins.threefold import Threefold, Walls
from cyquest_plugins.threefold.reference import Reference
from cyquest_plugins.triangulations.verify import to_cytools

# Their points span sublattices of index 5, 3 and 2.
QUOTIENTS = [
    [[-2, -3, -4, -5], [0, 0, 1, 0], [0, 1, 0, 0], [1, 0, 0, 0], [1, 2, 3, 5]],
    [[-4, -5, -2, -3], [0, 0, 1, 0], [0, 1, 0, 0], [1, 0, 0, 0], [1, 2, 1, 3]],
    [[-5, -2, -3, -2], [0, 1, 0, 0], [0, 1, 2, 0], [1, 0, 0, 0], [1, 0, 1, 2]],
]


def rows(matrix):
    return sorted(np.asarray(matrix).tolist())


@pytest.fixture
def compare(problem_on, regular_batch, record_of):
    def check(polytope, n):
        batch = regular_batch(problem_on(polytope), n)
        assert len(batch) == n
        for state in batch:
            cy = to_cytools(record_of(state)).get_cy()
            assert state["basis"].argmax(axis=1).tolist() == cy.divisor_basis().tolist()
            assert np.array_equal(state["threefold"].charges, cy.glsm_charge_matrix())
            dense = cy.intersection_numbers(in_basis=True, format="dense")
            assert np.array_equal(state["intersection_numbers"], dense)
            assert np.array_equal(state["second_chern_class"], cy.second_chern_class(in_basis=True))
            triples = state["triple_intersections"].tolist()
            assert {tuple(sorted(row[:3])): row[3] for row in triples if row[3]} == {
                key: number for key, number in cy.intersection_numbers().items() if key[0]
            }
            cap = cy.mori_cone_cap(in_basis=True, format="sparse").toarray()
            assert rows(state["kahler_walls"]) == rows(cap)

    return check


def test_140_small_classes_equal_cytools(data, compare):
    with gzip.open(data / "ks_h11_1_to_5.jsonl.gz") as file:
        records = [json.loads(line) for line in file]
    rng = np.random.default_rng(0)
    for h11 in 2, 3, 4, 5:
        pool = rng.permutation([r for r in records if r["h11"] == h11])[:50]
        polytopes = [p for p in (Polytope(r["vertices"]) for r in pool) if p.favorable][:35]
        assert len(polytopes) == 35
        for polytope in polytopes:
            compare(polytope, 1)


@pytest.mark.parametrize(
    ("h11", "count"),
    [(8, 12), (10, 12), (15, 12), (20, 9), (25, 6), (30, 4), (40, 2), (50, 1), (60, 2)],
)
def test_60_larger_classes_equal_cytools(ladder, compare, h11, count):
    polytopes = ladder(h11)[::-1]
    for polytope, share in zip(
        polytopes, np.array_split(range(count), len(polytopes)), strict=True
    ):
        if len(share):
            compare(polytope, len(share))


@pytest.mark.parametrize("vertices", QUOTIENTS)
def test_points_that_do_not_span_the_lattice(compare, vertices):
    compare(Polytope(vertices), 1)


def test_a_skewed_lattice_basis(ladder, compare):
    shear = np.array([[1, 7, 0, 3], [0, 1, 9, 0], [0, 0, 1, 11], [0, 0, 0, 1]])
    compare(Polytope(ladder(8)[-1].vertices @ shear @ shear.T), 1)


@pytest.mark.parametrize("h11", [8, 10])
def test_rays_equal_cytools(ladder, problem_on, regular_batch, record_of, h11):
    for polytope in ladder(h11)[-2:]:
        (state,) = regular_batch(problem_on(polytope), 1)
        assert state["kahler_rays"].tolist() == rows(Reference(record_of(state, "basis")).rays)


def test_the_reference_follows_a_change_of_basis(problem_on, regular_batch, record_of):
    (state,) = regular_batch(problem_on(named("delta3")), 1)
    change = np.array([[1, 2, 0, 0], [0, 1, 0, -1], [0, 0, 1, 3], [0, 0, 0, 1]])
    # Adding a linear function to a divisor leaves its class as it is.
    basis = change @ state["basis"] + state["points"][:, 0]
    reference = Reference(record_of(state) | {"basis": basis.tolist()})
    kappa = np.einsum("ai,bj,ck,ijk", change, change, change, state["intersection_numbers"])
    assert np.array_equal(reference.intersection_numbers, kappa)
    assert np.array_equal(reference.second_chern_class, change @ state["second_chern_class"])
    assert rows(reference.rays @ change) == rows(state["kahler_rays"])


def test_quantities_at_the_tip_equal_cytools(ladder, problem_on, regular_batch, record_of):
    for polytope in named("h23"), ladder(10)[-1]:
        (state,) = regular_batch(problem_on(polytope), 1)
        cy, tip = to_cytools(record_of(state)).get_cy(), np.array(state["tip"])
        assert np.allclose(state["divisor_volumes"], cy.compute_divisor_volumes(tip))
        metric = cy.compute_kahler_metric(tip)
        assert np.allclose(state["kahler_metric"], metric, atol=1e-9 * np.abs(metric).max())

        a, b = state["curves"].T
        whole = (cy.intersection_numbers(format="dense") @ state["tip_heights"])[a, b]
        components = np.ones(len(a))
        for face in cy.polytope().faces(2):
            for i, edge in enumerate(zip(a, b, strict=True)):
                on_rim = any(set(edge) <= set(side.labels) for side in face.faces(1))
                if set(edge) <= set(face.labels) and not on_rim:
                    components[i] = len(face.dual_face().points()) - 1
        assert np.allclose(state["curve_volumes"] * components, whole)
        assert state["curve_volumes"].min() == pytest.approx(1)


def test_triangles_may_come_in_any_order(problem_on, regular_batch):
    (state,) = regular_batch(problem_on(named("h23")), 1)
    shuffled = np.random.default_rng(0).permutation(state["triangles"])[:, ::-1].tolist()
    threefold = Threefold(named("h23"))
    assert np.array_equal(threefold.intersection_numbers(shuffled), state["intersection_numbers"])
    assert rows(threefold.walls(shuffled)) == rows(state["kahler_walls"])
    assert np.allclose(threefold.tip(shuffled), state["tip"])


@pytest.mark.parametrize("method", ["intersection_numbers", "walls", "tip"])
def test_wrong_triangles_are_refused(problem_on, regular_batch, method):
    (state,) = regular_batch(problem_on(named("h23")), 1)
    good = state["triangles"].tolist()
    for bad in good[1:], [[1, 2, 999], *good[1:]], [[0, 1, 2], *good[1:]], [good[1], *good[1:]]:
        with pytest.raises(cyquest.UserError, match="fine triangulation"):
            getattr(state["threefold"], method)(bad)


def test_walls_need_no_favorability(record_of, regular_batch):
    problem = cyquest.make_problem("search=triangulations", "polytope=delta2")
    (state,) = regular_batch(problem, 1)
    walls = Walls(problem.polytope).over_heights(state["triangles"]).toarray()
    assert not (walls @ state["points"]).any()
    assert not walls.sum(axis=1).any()
    assert (walls @ record_of(state)["heights"] > 0).all()
    edges = {tuple(np.bincount(*circuit, walls.shape[1])) for circuit in state["circuits"]}
    assert set(map(tuple, walls[walls[:, 0] == 0])) == edges


@pytest.mark.parametrize(("name", "cause"), [("delta1", "3D"), ("delta5", "5D")])
def test_unsuitable_polytopes_are_refused(name, cause):
    with pytest.raises(cyquest.Unsuitable, match=cause):
        Threefold(named(name))


def test_a_basis_that_is_not_integral_is_refused():
    polytope = Polytope([[-9, -6, -1, -1], *np.eye(4, dtype=int).tolist()])
    # The other four points span a sublattice of index 3.
    polytope.divisor_basis = np.flatnonzero((polytope.points[:, [0, 2]] == 1).any(axis=1))
    with pytest.raises(cyquest.Unsuitable, match="integral basis"):
        Threefold(polytope)


def test_sizes_past_the_limits_are_refused(ladder, problem_on, regular_batch):
    (state,) = regular_batch(problem_on(ladder(150)[0]), 1)
    for name in "intersection_numbers", "kahler_walls", "kahler_rays":
        with pytest.raises(cyquest.Unsuitable, match="up to h11"):
            state[name]
    assert len(state["second_chern_class"]) == 150
