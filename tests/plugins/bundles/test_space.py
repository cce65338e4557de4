from collections import Counter

import numpy as np
import pytest

import cyquest
from cyquest.testing import check_space, check_term


@pytest.mark.parametrize(("moves", "n_moves", "changed"), [("transfer", 80, 2), ("entry", 40, 1)])
def test_moves_stay_inside_and_can_be_undone(bench, moves, n_moves, changed):
    space = bench(
        "search=bundles", f"spaces.bundle.moves={moves}", "spaces.bundle.max_charge=1"
    ).space
    assert space.n_moves == n_moves
    states = space.sample(20, np.random.default_rng(0))
    rows, allowed = np.nonzero(space.mask(states))
    after = space.move(states[rows], allowed)
    assert np.abs(space.charges(after)).max() == 1
    assert (np.abs(after - states[rows]).sum(axis=1) == changed).all()
    assert space.charges(after).sum(axis=1).any() == (moves == "entry")
    again, back = np.nonzero(space.mask(after))
    returns = (space.move(after[again], back) == states[rows][again]).all(axis=1)
    assert (np.bincount(again[returns]) == 1).all()


def test_transfer_needs_gut(bench):
    assert bench("search=bundles", "~terms.gut").space.free
    with pytest.raises(cyquest.UserError, match="needs the term 'gut'"):
        bench("search=bundles", "~terms.gut", "spaces.bundle.moves=transfer")


def test_samples_are_uniform_and_cross_over(bench):
    space = bench("search=bundles", "spaces.bundle.max_charge=1").space
    states = space.sample(5100, np.random.default_rng(0))
    counts = Counter(map(tuple, states[:, space.blocks[2]].tolist()))
    assert len(counts) ** 4 == space.count == 51**4
    assert sum((count - 100) ** 2 / 100 for count in counts.values()) < 90
    states[:, space.blocks[1]] = states[::-1, space.blocks[1]]
    assert not space.charges(states).sum(axis=1).any()


def test_key_and_multiplicity_ignore_the_order_of_summands(bench, known):
    search = bench("search=bundles")
    models = np.array(known["delta3_standard_models_max_charge_4"])
    hashes = search.problem.hashes(search.batch(models))
    assert len(np.unique(hashes, axis=0)) == 100
    assert (search.problem.hashes(search.batch(models[:, [3, 0, 4, 2, 1]])) == hashes).all()
    assert search.space.multiplicity(search.space.states(models[:3])).tolist() == [60, 60, 20]


def test_symmetries_act_on_class_and_bundle_together(bench):
    vertices = [*np.eye(4, dtype=int).tolist(), [-1, -1, -1, 0], [-1, -1, 0, -1], [-1, 0, -1, -1]]
    search = bench("search=bundles", "spaces.bundle.max_charge=2", polytope=vertices)
    problem, batch = search.problem, search.random(40)
    batch = batch.select(batch.holds("regularity") == 1)
    triangulations = problem.spaces["triangulation"]
    classes = problem.batch(np.array(search.classes()))
    names = triangulations.key(classes, classes["triangulation"]).tolist()
    assert len(problem.polytope.symmetries) == len(classes) == 6
    for symmetry in problem.polytope.symmetries:
        images = triangulations.key(batch, batch["triangulation"], symmetry).tolist()
        keys = search.space.key(batch, batch["bundle"], symmetry).reshape(-1, 5, 3)
        for image, k, indices in zip(images, keys, batch["indices"], strict=True):
            kappa = classes["intersection_numbers"][names.index(image)]
            c2 = classes["second_chern_class"][names.index(image)]
            twelve = 2 * np.einsum("ijk,ai,aj,ak->a", kappa, k, k, k) + k @ c2
            assert sorted(twelve) == sorted(12 * indices)


@pytest.mark.parametrize("moves", ["transfer", "entry"])
def test_features_foretell_the_change_of_score(bench, six, moves):
    overrides = [f"spaces.bundle.moves={moves}", "spaces.bundle.max_charge=1"]
    search = bench("search=three_families", *overrides, polytope=six)
    problem, batch = search.problem, search.random(1500)
    chosen = cyquest.random_moves(search.space.mask(batch["bundle"]), np.random.default_rng(0))
    features = problem.features(batch, "bundle")[np.arange(len(batch)), chosen]
    assert np.abs(features).max() < 10
    columns = dict(zip(problem.feature_names("bundle"), features.T, strict=True))
    first = problem.space.moves["bundle"].start
    after = batch.moved(problem.space.move(batch.states, first + chosen))
    expected = ["spectrum.defect", "anomaly.deficit", "slope.pairs", "structure_group.trivial"]
    for name in expected + ["gut.c1"] * (moves == "entry"):
        term = name.split(".")[0]
        assert np.corrcoef(columns[name], batch.score(term) - after.score(term))[0, 1] > 0.3


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("polytope=delta2", "not favorable"),
        ("polytope=h23", "up to h11"),
        ("spaces.bundle.max_charge=0", "max_charge"),
        ("terms.spectrum.group_order=0", "group_order"),
        ("terms.spectrum.group_order=6", "divides the Euler number, which is -64"),
        ("spaces.bundle.rank=6", "rank"),
    ],
)
def test_refusals(bench, override, cause):
    with pytest.raises(cyquest.UserError, match=cause):
        bench("search=three_families", override)


def test_the_plugin_contract(six):
    overrides = ["search=three_families", "agent=exhaustive", "spaces.bundle.max_charge=1"]
    overrides.append(f"polytope.vertices={six}")
    check_space("bundle", *overrides)
    for term in ("gut", "structure_group", "anomaly", "slope", "spectrum", "stability"):
        check_term(term, *overrides)


def test_an_image_is_in_the_box_when_the_list_has_it(bench):
    vertices = [*np.eye(4, dtype=int).tolist(), [-1, -1, -1, 0], [1, -1, 0, -1], [-1, 0, 0, 0]]
    overrides = ["spaces.bundle.max_charge=1", "spaces.bundle.rank=3", "~terms.stability"]
    search = bench("search=bundles", "~terms.slope", *overrides, polytope=vertices)
    problem = search.problem
    batch = problem.batch(np.concatenate([search.candidates(c).states for c in search.classes()]))

    def keys(symmetry):
        parts = [space.key(batch, batch[name], symmetry) for name, space in problem.spaces.items()]
        return list(map(bytes, np.hstack(parts)))

    listed, inside = set(keys(None)), []
    for symmetry in problem.polytope.symmetries:
        inside.append(search.space.has_image(batch, batch["bundle"], symmetry))
        assert inside[-1].tolist() == [key in listed for key in keys(symmetry)]
    assert 0 < np.mean(inside) < 1


def test_wandering_is_symmetric(bench):
    space = bench("search=bundles", "spaces.bundle.max_charge=1", "spaces.bundle.rank=3").space
    rng = np.random.default_rng(0)
    after = space.wander(space.sample(7000, rng), 20, rng)
    counts = Counter(map(tuple, after[:, space.blocks[0]].tolist()))
    assert len(counts) == 7
    assert sum((count - 1000) ** 2 / 1000 for count in counts.values()) < 25


def test_starts_are_short_at_first_and_share_regular_classes(bench, six):
    search, rng = bench("search=three_families", polytope=six), np.random.default_rng(0)
    space = search.problem.space
    early, late = (search.problem.batch(space.starts(640, rng, drawn)) for drawn in (0, 10**5))
    sizes = [np.abs(batch["charges"]).mean() for batch in (early, late, search.random(640))]
    assert 1.5 * sizes[0] < sizes[1] < sizes[2]
    assert early.holds("gut").all() and early.holds("regularity").all()
    assert len(np.unique(early["triangulation"][:64], axis=0)) == 1
    assert len(np.unique(early["triangulation"], axis=0)) > 1
    assert not space.mask(early.states)[:, space.moves["triangulation"]].any()
    for override in "spaces.bundle.moves=transfer", "+terms=volume":
        space = bench("search=three_families", override, polytope=six).problem.space
        assert space.mask(early.states)[:, space.moves["triangulation"]].any()
