from itertools import combinations, product

import numpy as np
import pytest

import cyquest
from cyquest_plugins.bundles import Geometry, kernels, multipliers, stability, verify
from cyquest_plugins.bundles import geometry as geometry_module
from cyquest_plugins.bundles.stack import Stack

EXAMPLE_2 = [[1, 0, -1, 0], [-2, 1, 0, -1], [-1, -1, 3, 1], [1, 0, -1, 0], [1, 0, -1, 0]]


def test_delta3_geometry_and_the_papers_example(bench, known):
    search = bench("search=bundles")
    batch = search.batch([EXAMPLE_2])
    geometry = batch["bundle_geometry"][0]
    entries = [(i, j, m) for i, j, m in np.argwhere(geometry.kappa) if i <= j <= m]
    sorted_entries = {f"{i}{j}{m}": geometry.kappa[i, j, m] for i, j, m in entries}
    assert sorted_entries == known["delta3"]["kappa_0based"]
    assert geometry.c2.tolist() == known["delta3"]["c2"]
    assert search.problem.judge(batch).tolist() == [1]
    assert (-batch["summand_squares"][0].sum(axis=0) / 2).tolist() == [2, 9, 2, 11]
    assert batch["indices"].sum() == 0
    for t in ([1, 1, 2, 6], batch["kahler_point"][0] / batch["kahler_point"][0].max()):
        assert min(t) > 0
        assert np.abs(EXAMPLE_2 @ (geometry.kappa @ t @ t)).max() < 1e-5


def test_weak_test_passes_an_unstable_bundle(bench, known):
    example = known["delta3_passes_weak_test_but_unstable"]
    batch = bench("search=bundles").batch([example["k_rows_are_summands"]])
    assert (batch.holds("slope")[0], batch.holds("stability")[0]) == (1, 0)


def test_bundles_that_pass_the_linear_programme_are_refuted(bench, known):
    for example in known["passes_lp_but_unstable"]:
        search = bench(
            "search=bundles", "spaces.bundle.max_charge=20", polytope=example["vertices"]
        )
        faces = {face for simplex in example["simplices"] for face in combinations(simplex, 3)}
        blanks = [search.problem.batch(state[None]) for state in search.classes()]
        (blank,) = (b for b in blanks if set(map(tuple, b["triangles"][0].tolist())) <= faces)
        divisors = blank["threefold"].charges[:, example["basis"]].T
        change = divisors @ np.linalg.inv(blank["bundle_geometry"][0].basis)
        charges = np.rint(example["k_rows_are_summands"] @ change).astype(int)
        batch = search.batch([charges], blank.states[0])
        assert (batch.holds("slope")[0], batch.holds("stability")[0]) == (1, 0)


@pytest.mark.parametrize("bound", [1, 3])
def test_terms_equal_their_formulas(bench, six, bound, monkeypatch):
    monkeypatch.setattr(geometry_module, "MAX_PROBES", 1000)
    overrides = ["spaces.bundle.moves=entry", f"spaces.bundle.max_charge={bound}"]
    search = bench("search=three_families", *overrides, polytope=six)
    states = search.random(120).states.copy()
    k = search.space.charges(states[:, search.problem.space.slots["bundle"]])
    k[::2, 4] = np.clip(-k[::2, :4].sum(axis=1), -bound, bound)
    k[::3, 1], k[::5, 2], k[::7, 4], k[0] = k[::3, 0], -k[::5, 3], 0, 0
    states[:, search.problem.space.slots["bundle"]] = search.space.states(k)
    batch = search.problem.batch(states)
    v = np.array(list(product(range(-2, 3), repeat=5)))
    for row, state in enumerate(batch):
        # From the threefold's own quantities, in the divisor basis.
        kappa, c2 = state["intersection_numbers"], state["second_chern_class"]
        rays, lines = state["kahler_rays"], k[row] @ state["bundle_geometry"].basis
        sums = lines[:, None] + lines * (1 - np.eye(5, dtype=int))[:, :, None]
        twelve = 2 * np.einsum("ijk,abi,abj,abk->ab", kappa, sums, sums, sums) + sums @ c2
        assert (12 * state["pair_indices"] == twelve).all()
        assert batch.holds("gut")[row] == (not lines.sum(axis=0).any())
        assert batch.holds("structure_group")[row] == sums.any(axis=2).all()
        residue = c2 + np.einsum("ijk,aj,ak->i", kappa, lines, lines) / 2
        assert batch.holds("anomaly")[row] == (rays @ residue >= 0).all()
        y = v @ (rays @ np.tensordot(lines, kappa, 1) @ rays.T).reshape(5, -1).astype(float)
        both = ((y.max(axis=1) > 0) & (y.min(axis=1) < 0))[(v @ lines).any(axis=1)]
        assert batch.value("slope")[row] == pytest.approx(both.mean() if len(both) else 1.0)


def test_the_slope_share_is_exact_for_large_entries():
    rng = np.random.default_rng(0)
    v = np.array(list(product(range(-2, 3), repeat=5)))
    for size in (10**3, 10**7):
        # Nearly parallel summands, so that many combinations almost cancel.
        k = rng.integers(-3, 4, (30, 5, 1)) * size + rng.integers(-1, 2, (30, 5, 3))
        y = v @ k
        both = (y.max(axis=2) > 0) & (y.min(axis=2) < 0)
        expected = both.sum(axis=1) / y.any(axis=2).sum(axis=1)
        stack = Stack.of([Geometry(*[np.eye(3, dtype=np.int64)] * 6)], len(k))
        assert kernels.slope_share(k, stack, 4 * size) == pytest.approx(expected)


def test_scores_fall_with_the_distance_from_a_solution(bench, known):
    search = bench("search=three_families", "spaces.bundle.moves=entry")
    batch = search.batch(known["delta3_standard_models_max_charge_4"] * 4)
    rng, means = np.random.default_rng(0), []
    for steps in (0, 1, 4, 30):
        for _ in range(steps):
            moves = cyquest.random_moves(search.problem.space.mask(batch.states), rng)
            batch = batch.moved(search.problem.space.move(batch.states, moves))
        means.append([batch.score(name).mean() for name in ("gut", "anomaly", "slope", "spectrum")])
    assert means[0] == [1, 1, 1, 1]
    assert (np.diff(means, axis=0) < 0).all()


def test_equivariance(bench):
    overrides = ["search=three_families", "polytope=tetraquadric", "terms.spectrum.group_order=4"]
    models = bench(*overrides).solutions()
    expected = [
        all(k.count(line) * index % 4 == 0 for line, index in zip(k, indices, strict=True))
        for k, indices in zip(models["charges"].tolist(), models["indices"], strict=True)
    ]
    assert 0 < len(bench(*overrides, "+terms=equivariance").solutions()) == sum(expected) < 1248
    with pytest.raises(cyquest.UserError, match="group_order"):
        cyquest.run("search=bundles", "agent=random_walk", "+terms=equivariance", quiet=True)


def test_the_two_proofs_of_instability_never_meet_a_stable_bundle(bench, six):
    search = bench("search=three_families", "spaces.bundle.max_charge=1", polytope=six)
    batch = search.candidates(search.classes()[0])
    geometry, k = batch["bundle_geometry"][0], batch["charges"].copy()
    cone = geometry.kappa, geometry.rays, geometry.walls, geometry.curve_columns
    verdicts = stability.decide(stability.hermite_forms(k), *cone, 300)[:, 0]
    assert (batch.holds("slope")[verdicts == 1] == 1).all()

    def refuted(bundle):
        return any(multipliers.proved_unstable(geometry, bundle, degree) for degree in (1, 2))

    assert not any(map(refuted, k[verdicts == 1][::10]))
    left = k[verdicts == cyquest.UNDECIDED][:20]
    assert sum(map(refuted, left)) >= 0.8 * len(left) > 0


def test_undecided_bundles_are_kept_apart(six, monkeypatch):
    monkeypatch.setattr(multipliers, "MAX_MATRIX", 0)
    overrides = ["search=three_families", "agent=exhaustive", "spaces.bundle.max_charge=1"]
    results = cyquest.run(overrides, polytope=six, quiet=True)
    assert results.summary["undecided"] > 0
    assert not results.summary["complete"]
    with pytest.raises(cyquest.InvalidSolution):
        verify.stability(results.undecided[0])


def test_the_slope_verdict_does_not_depend_on_the_probes(bench, six, monkeypatch):
    overrides = ["search=three_families", "spaces.bundle.max_charge=1"]
    monkeypatch.setattr(geometry_module, "MAX_PROBES", 1000)
    search = bench(*overrides, polytope=six)
    exact = search.candidates(search.classes()[0])
    right = exact.value("slope") == 1
    monkeypatch.setattr(geometry_module, "MAX_PROBES", 8)
    probed = bench(*overrides, polytope=six).problem.batch(exact.states)
    assert (probed.holds("slope") == right).all()
    assert 0 < right.mean() < 1
    assert (probed.value("slope")[right] < 1).any()
