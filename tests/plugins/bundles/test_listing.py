from itertools import combinations_with_replacement

import numpy as np
import pytest

import cyquest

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
        ("search=standard_models", {1: 0, 2: 18, 3: 56, 4: 100, 5: 108, 7: 108}),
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
            "search=standard_models",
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
    results = cyquest.run("search=standard_models", "agent=exhaustive", quiet=True)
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
    search = bench("search=standard_models", "spaces.bundle.max_charge=2", *removals)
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
