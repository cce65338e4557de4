import json
from itertools import combinations

import numpy as np
import pytest

import cyquest
from cyquest_plugins.cohomology import Hypersurface, hypersurface, line_bundle_cohomology
from cyquest_plugins.cohomology.verify import Reference
from cyquest_plugins.polytopes import Polytope, named

QUINTIC = [*np.eye(4, dtype=int).tolist(), [-1] * 4], list(combinations(range(5), 4))


@pytest.fixture(scope="module")
def known(data):
    records = map(json.loads, (data / "cohomology.jsonl").read_text().splitlines())
    return {record["name"]: record for record in records}


@pytest.fixture(scope="module", params=["h6", "h8", 10])
def frst(request, known, data):
    """On polytopes that are no products; the last has a singular ambient space."""
    if request.param in known:
        return Polytope(known[request.param]["rays"]).to_cytools().triangulate()
    ladder = map(json.loads, (data / "ladder.jsonl").read_text().splitlines())
    (record,) = (each for each in ladder if (each["h11"], each["h21"]) == (10, 68))
    return Polytope(record["vertices"]).to_cytools().triangulate()


def short_divisors(frst, n):
    rng, shape = np.random.default_rng(0), (n, len(frst.points()) - 1)
    return rng.integers(-2, 3, shape) * (rng.random(shape) < 0.5)


def test_the_known_values_by_both_routes(known):
    for record in known.values():
        divisors, right = ([value[key] for value in record["values"]] for key in ("divisor", "h"))
        assert Hypersurface(record["rays"], record["cones"]).cohomology(divisors).tolist() == right
        reference = Reference(record["rays"], record["cones"])
        assert [reference.cohomology(tuple(divisor)) for divisor in divisors[:4]] == right[:4]


def test_the_index_theorem_and_serre_duality(frst):
    divisors, cy = short_divisors(frst, 150), frst.get_cy()
    h = line_bundle_cohomology(frst, divisors)
    kappa = cy.intersection_numbers(format="dense")[1:, 1:, 1:]
    cubes = np.einsum("ijk,ai,aj,ak->a", kappa, divisors, divisors, divisors, optimize=True)
    assert (12 * h @ [1, -1, 1, -1] == 2 * cubes + divisors @ cy.second_chern_class()[1:]).all()
    assert (line_bundle_cohomology(frst, -divisors) == h[:, ::-1]).all()
    assert (h[:, 1] * h[:, 2]).any()


def test_kodaira_vanishing(frst):
    cy = frst.get_cy()
    rays = cy.mori_cone_cap(in_basis=True).dual().rays()
    nef = rays[np.random.default_rng(0).integers(len(rays), size=(20, 2))].sum(axis=1)
    # Kawamata and Viehweg's form: it is enough to be nef and big.
    kappa = cy.intersection_numbers(in_basis=True, format="dense")
    big = nef[np.einsum("ijk,ai,aj,ak->a", kappa, nef, nef, nef) > 0]
    h = line_bundle_cohomology(cy, big)
    assert len(h) > 5
    assert h[:, 0].all() and not h[:, 1:].any()


def test_the_frsts_of_a_class_agree(known):
    by_class = {}
    polytope = Polytope(known["h6"]["rays"]).to_cytools()
    for frst in polytope.all_triangulations():
        by_class.setdefault(str(sorted(frst.simplices(on_faces_dim=2).tolist())), []).append(frst)
    divisors = short_divisors(frst, 100)
    answers = [
        {line_bundle_cohomology(frst, divisors).tobytes() for frst in frsts}
        for frsts in by_class.values()
    ]
    assert max(map(len, by_class.values())) > 1
    assert {len(each) for each in answers} == {1}
    assert len(set.union(*answers)) == len(by_class)


def test_the_two_routes_agree(frst):
    rays, cones = frst.points()[1:], frst.simplices(as_indices=True)[:, 1:] - 1
    divisors, reference = short_divisors(frst, 6), Reference(rays, cones)
    right = [reference.cohomology(tuple(divisor)) for divisor in divisors.tolist()]
    assert Hypersurface(rays, cones).cohomology(divisors).tolist() == right


def test_nothing_depends_on_coordinates_or_on_what_is_remembered(known, monkeypatch):
    rays, cones = np.array(known["h8"]["rays"]), known["h8"]["cones"]
    divisors = np.random.default_rng(0).integers(-2, 3, (100, len(rays)))
    right = Hypersurface(rays, cones).cohomology(divisors)
    monkeypatch.setattr(hypersurface, "_MOST_SLOTS", 16)
    skewed = Hypersurface(rays @ [[1, 9, 0, 0], [0, 1, 70, 0], [0, 0, 1, 5], [0, 0, 0, 1]], cones)
    assert (skewed.cohomology(divisors + rays @ [40_000, -7, 0, 123_456]) == right).all()


def test_a_maximal_rank_is_a_proof(known):
    found = Hypersurface(known["h6"]["rays"], known["h6"]["cones"]).with_proofs(
        np.array([value["divisor"] for value in known["h6"]["values"]])
    )
    assert 0 < found[:, 4].mean() < 1
    assert Hypersurface(*QUINTIC).with_proofs(np.eye(5, dtype=int))[:, 4].all()


def test_each_form_of_a_divisor():
    frst = named("tetraquadric").to_cytools().triangulate()
    charges = np.array([1, 1, 1, -3])
    divisor = charges @ frst.get_cy().divisor_basis(as_matrix=True)
    for form in charges, charges.astype(float), divisor, divisor[1:], divisor + 3:
        assert line_bundle_cohomology(frst, form).tolist() == [0, 16, 0, 0]
    assert line_bundle_cohomology(frst, np.zeros((0, 4), int)).shape == (0, 4)
    assert line_bundle_cohomology(frst, [0] * 4).tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("divisor", "cause"),
    [
        ([1, 2, 3], "4 charges"),
        ([0.5, 0, 0, 0], "integers"),
        ([[1, 0, 0, 0], [1]], "equal length"),
        ([10**7, 0, 0, 0], "at most"),
        ([30, 30, -30, -30], "too large"),
        ([9000, 9000, 9000, 9000], "too large"),
    ],
)
def test_bad_divisors_are_refused(divisor, cause):
    with pytest.raises(cyquest.UserError, match=cause):
        line_bundle_cohomology(named("tetraquadric").to_cytools().triangulate(), divisor)


def test_bad_fans_are_refused():
    rays, cones = QUINTIC
    with pytest.raises(cyquest.UserError, match="complete simplicial fan"):
        Hypersurface(rays, cones[1:])
    with pytest.raises(cyquest.UserError, match="every point"):
        Hypersurface([*rays[:4], [-1, -2, -2, -2]], cones)
    with pytest.raises(cyquest.UserError, match="triangulation"):
        line_bundle_cohomology(rays, [1])
