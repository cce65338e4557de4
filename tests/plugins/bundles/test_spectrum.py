import copy
import re
from itertools import product

import numpy as np
import pytest

import cyquest
from cyquest.cli import main
from cyquest_plugins.bundles import lines, verify_spectrum
from cyquest_plugins.cohomology import line_bundle_cohomology


@pytest.fixture(scope="module")
def delta3(tmp_path_factory):
    folder = f"hydra.run.dir={tmp_path_factory.mktemp('models') / 'run'}"
    return cyquest.run("search=standard_models", "agent=exhaustive", folder, quiet=True)


@pytest.mark.parametrize(("order", "counts"), [(2, [10, 10, 8, 5]), (4, [58, 53, 46, 31])])
def test_the_tetraquadrics_catalogue(bench, order, counts):
    overrides = ["polytope=tetraquadric", "spaces.bundle.max_charge=7", "+terms=equivariance"]
    overrides += [f"terms.spectrum.group_order={order}", "search=standard_models"]
    search = bench(*overrides)
    problem, batch, found = search.problem, search.candidates(), []
    indices = ["anomaly", "spectrum", "slope", "stability"]
    for terms in indices, ["no_antifamilies"], ["higgs"]:
        batch = batch.select(problem.judge(batch, terms) == 1)
        found.append(len(np.unique(problem.hashes(batch, up_to_symmetry=True), axis=0)))
    few = bench(*overrides, f"terms.higgs.max_pairs={2 * order}")
    batch = few.problem.batch(batch.states)
    batch = batch.select(few.problem.judge(batch) == 1)
    assert [*found, len(np.unique(problem.hashes(batch, True), axis=0))] == counts


def test_delta3_needs_its_twists(delta3, known):
    assert delta3.summary["complete"]
    assert len(delta3.solutions) == 70
    assert main(["verify", str(delta3.path)]) == 0
    choices = np.array([each for each in product(range(2), repeat=5) if sum(each) % 2 == 0])
    first, second = lines.pairs_of(5)
    with_every_twist = 0
    for model in delta3.solutions:
        plain = np.array(model.bundle) @ model.basis
        divisors = plain + choices[:, :, None] * model.torsion_divisor
        summands = line_bundle_cohomology(model, divisors)
        pairs = line_bundle_cohomology(model, divisors[:, first] + divisors[:, second])
        passes = ~summands[..., 2].any(axis=1) & pairs[..., 2].any(axis=1)
        assert model.twists == choices[passes.argmax()].tolist()
        with_every_twist += passes.all()
        assert model.multiplets["10"] == model.multiplets["5-bar"] - model.multiplets["5"] == 3
        assert min(model.c2_difference) >= 0
    assert with_every_twist == 68


def test_counts_at_h11_6(bench, six):
    """The known counts leave out four stable bundles, on which stability was undecided."""
    left_out = [
        "11123123212332212332241102322221",
        "11122223123123241102312331312331",
        "11023124141103312331312331322221",
        "10130321213222213222213222341123",
    ]
    search = bench("search=standard_models", "spaces.bundle.max_charge=2", polytope=six)
    problem = search.problem

    def counts(batch):
        for terms in ["slope", "stability"], ["no_antifamilies"], ["higgs"]:
            batch = batch.select(problem.judge(batch, terms) == 1)
            yield len(batch)

    total = np.sum([list(counts(search.candidates(state))) for state in search.classes()], axis=0)
    total -= list(counts(problem.batch([list(map(int, state)) for state in left_out])))
    assert total.tolist() == [6677, 4153, 3507]


@pytest.mark.parametrize(("rank", "names"), [(3, "27 27-bar 1"), (4, "16 16-bar 10 1")])
def test_lower_ranks(rank, names):
    overrides = ["search=standard_models", "polytope=tetraquadric", "terms.spectrum.group_order=2"]
    overrides += [f"spaces.bundle.rank={rank}", "spaces.bundle.max_charge=2", "up_to_symmetry=true"]
    results = cyquest.run(overrides, "agent=exhaustive", quiet=True)
    assert main(["verify", str(results.path), "--limit", "10"]) == 0
    multiplets = results.solutions[0].multiplets
    assert list(multiplets) == names.split()
    assert list(multiplets.values())[:2] == [6, 0]


def test_the_verifiers_can_fail(delta3, known):
    model = dict(delta3.solutions[0])
    for check, name, damage in [
        (verify_spectrum.cohomology, "cohomology", lambda h: [[0, 9, 9, 0], *h[1:]]),
        (verify_spectrum.cohomology, "twists", lambda twists: [twists[0] + 1, *twists[1:]]),
        (verify_spectrum.cohomology, "torsion_divisor", lambda d: [*d[:-1], d[-1] + 1]),
        (verify_spectrum.pair_cohomology, "pair_cohomology", lambda h: [*h[1:], [0, 9, 9, 0]]),
        (verify_spectrum.multiplets, "multiplets", lambda n: n | {"1": n["1"] + 1}),
    ]:
        check(model)
        with pytest.raises(cyquest.InvalidSolution):
            check({**model, name: damage(copy.deepcopy(model[name]))})
    passing, failures = {str(sorted(s.bundle)) for s in delta3.solutions}, 0
    indices_only = cyquest.run("search=three_families", "agent=exhaustive", quiet=True)
    for solution in indices_only.solutions:
        if str(sorted(solution.bundle)) not in passing:
            with pytest.raises(cyquest.InvalidSolution, match=r"antifamilies|0 Higgs"):
                verify_spectrum.no_antifamilies(model | solution)
                verify_spectrum.higgs(model | solution, None)
            failures += 1
    assert failures == 30


def test_a_line_bundle_past_the_limit_is_undecided(monkeypatch):
    monkeypatch.setattr(lines, "_MOST_WORK", 1)
    overrides = ["search=standard_models", "spaces.bundle.max_charge=2"]
    summary = cyquest.run(overrides, "agent=exhaustive", quiet=True).summary
    assert (summary["solutions"], summary["undecided"], summary["complete"]) == (0, 18, False)


def test_each_line_bundle_is_computed_once(bench, known, monkeypatch):
    search, asked = bench("search=standard_models"), []
    plain = lines.Hypersurface.with_proofs

    def counted(self, divisors, *limits):
        asked.extend(map(tuple, divisors))
        return plain(self, divisors, *limits)

    monkeypatch.setattr(lines.Hypersurface, "with_proofs", counted)
    models = np.array(known["delta3_standard_models_max_charge_4"])
    for charges in models, models[:, ::-1]:
        search.problem.judge(search.batch(charges))
    assert len(asked) == len(set(asked)) > 100


def test_inspect_names_a_fundamental_group(capsys):
    for name, has_one in ("delta3", True), ("tetraquadric", False):
        assert main(["inspect", name]) == 0
        assert ("fundamental group: Z2" in capsys.readouterr().out) == has_one


def test_a_complete_search_names_its_box(capsys):
    cyquest.run("search=three_families", "agent=exhaustive", "spaces.bundle.max_charge=2")
    printed = "".join(capsys.readouterr())
    assert re.search(r"complete.*max_charge=2", printed)
