from itertools import combinations_with_replacement

import numpy as np
import pytest

import cyquest
from cyquest_plugins.bundles import listing

TERMS = ["gut", "structure_group", "anomaly", "slope", "stability", "spectrum"]


def unordered(bundles):
    return {tuple(sorted(map(tuple, bundle))) for bundle in np.asarray(bundles).tolist()}


def orbits(problem, batch):
    return len(np.unique(problem.hashes(batch, up_to_symmetry=True), axis=0))


@pytest.mark.parametrize(
    ("overrides", "counts"),
    [
        ("search=bundles ~terms.structure_group", {1: 245, 2: 88_601}),
        ("search=bundles", {1: 0, 2: 28_974}),
        ("search=bundles polytope=tetraquadric", {1: 60, 2: 310_338}),
        ("search=three_families", {1: 0, 2: 18, 3: 56, 4: 100, 5: 108, 7: 108}),
    ],
)
def test_counts(bench, overrides, counts):
    for bound, count in counts.items():
        search = bench(*overrides.split(), f"spaces.bundle.max_charge={bound}")
        assert len(search.solutions()) == count


@pytest.mark.parametrize(
    ("order", "counts"),
    [
        (2, {1: (0, 0), 2: (120, 5), 3: (168, 7), 4: (240, 10), 7: (240, 10)}),
        (4, {1: (0, 0), 2: (192, 9), 3: (1068, 46), 4: (1248, 54), 5: (1344, 58), 7: (1344, 58)}),
    ],
)
def test_tetraquadric_up_to_symmetry(bench, known, order, counts):
    for bound, (count, n_orbits) in counts.items():
        search = bench(
            "search=three_families",
            "polytope=tetraquadric",
            f"terms.spectrum.group_order={order}",
            f"spaces.bundle.max_charge={bound}",
        )
        found = search.solutions()
        assert len(found) == count
        assert not count or orbits(search.problem, found) == n_orbits
        if (order, bound) == (2, 4):
            published = search.batch(known["tetraquadric_group_order_2_max_charge_4_orbits"])
            assert unordered(published["charges"]) <= unordered(found["charges"])
            assert orbits(search.problem, published) == 10


def test_delta3_models_are_the_known_ones(known):
    results = cyquest.run("search=three_families", "agent=exhaustive", quiet=True)
    assert results.summary["complete"]
    bundles = [solution.bundle for solution in results.solutions]
    assert unordered(bundles) == unordered(known["delta3_standard_models_max_charge_4"])
    first = results.solutions[0]
    assert first.points == known["delta3"]["points"]
    assert first.basis == np.eye(9)[known["delta3"]["basis_labels"]].tolist()


@pytest.mark.parametrize("without", [[], *[[name] for name in TERMS], TERMS[3:], TERMS[:5], TERMS])
def test_pruning_loses_nothing(bench, known, without):
    """Against brute force, on a few summands that a third party's `prune` picks out."""
    models = np.array(known["delta3_standard_models_max_charge_4"])
    lines = np.unique(models[np.abs(models).max(axis=(1, 2)) <= 2][:5].reshape(-1, 4), axis=0)
    lines = np.unique([*lines, *-lines[-4:], [0, 0, 0, 0], [1, 0, 0, 0], [-1, 0, 0, 0]], axis=0)

    def picked(state, partial):
        return (partial[:, None, -4:] - 2 == lines).all(axis=2).any(axis=1)

    removals = [f"~terms.{name}" for name in without]
    search = bench("search=three_families", "spaces.bundle.max_charge=2", *removals)
    term = cyquest.constraint(prune=picked)(lambda state: 1.0)
    search.problem.terms["picked"] = cyquest.ActiveTerm(term, 1.0, 1.0)
    everything = search.batch(list(combinations_with_replacement(lines, 5)))
    expected = everything["charges"][search.problem.judge(everything) == 1]
    found = search.solutions()["charges"]
    assert len(found) == len(expected) >= 5
    assert unordered(found) == unordered(expected)


def test_hopeless_lists_are_refused(six):
    with pytest.raises(cyquest.UserError, match="too many to list"):
        cyquest.run("search=bundles", "agent=exhaustive", polytope=six, quiet=True)


@pytest.mark.parametrize(("bound", "count"), [(2, 158), (3, 459)])
def test_rank_four_on_the_tetraquadric(bench, bound, count):
    overrides = ["polytope=tetraquadric", "terms.spectrum.group_order=2", "spaces.bundle.rank=4"]
    search = bench("search=three_families", *overrides, f"spaces.bundle.max_charge={bound}")
    assert orbits(search.problem, search.solutions()) == count


@pytest.mark.parametrize(("name", "rank"), [("bundles", 3), ("bundles", 4), ("three_families", 3)])
def test_lower_ranks_against_brute_force(bench, name, rank):
    bound = 5 - rank
    search = bench(
        f"search={name}", f"spaces.bundle.rank={rank}", f"spaces.bundle.max_charge={bound}"
    )
    lines = np.indices([2 * bound + 1] * 4).reshape(4, -1).T - bound
    heads = lines[np.array(list(combinations_with_replacement(range(len(lines)), rank - 1)))]
    k = np.concatenate([heads, -heads.sum(axis=1, keepdims=True)], axis=1)
    everything = search.batch(k[np.abs(k).max(axis=(1, 2)) <= bound])
    expected = unordered(everything["charges"][search.problem.judge(everything) == 1])
    found = search.solutions()["charges"]
    assert len(found) == len(expected) > 0
    assert unordered(found) == expected


@pytest.mark.parametrize("name", ["bundles", "three_families"])
def test_a_list_goes_on_from_each_of_its_positions(bench, monkeypatch, name):
    monkeypatch.setattr(listing, "_WORK", 1)
    search = bench(f"search={name}", "spaces.bundle.max_charge=2")
    state, terms = next(iter(search.random(1))), search.problem.terms
    chunks, positions = zip(*search.space.enumerate_from(state, terms, None), strict=True)
    places = [place for place, position in enumerate(positions) if position is not None]
    assert len(places) > 10
    for place in places[: -1 : len(places) // 5]:
        rest = [chunk for chunk, _ in search.space.enumerate_from(state, terms, positions[place])]
        assert np.array_equal(np.concatenate(rest), np.concatenate(chunks[place + 1 :]))
