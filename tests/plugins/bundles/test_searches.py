import copy
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import cyquest
from cyquest.cli import main
from cyquest_plugins.bundles import starts, verify

# h11 = 3, with a Kähler cone that the default divisors do not generate.
SMALL = [[-1, -1, -1, 0], [0, 0, -1, -1], [0, 0, 0, -1], *np.eye(4, dtype=int).tolist()]


def verified(*overrides, polytope=None):
    results = cyquest.run(overrides, polytope=polytope, quiet=True)
    assert len(results.solutions) > 0
    assert main(["verify", str(results.path)]) == 0
    return results


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = f"hydra.run.dir={tmp_path_factory.mktemp('model') / 'run'}"
    overrides = ["search=three_families", "agent=exhaustive", "+terms=equivariance"]
    return dict(verified(*overrides, "spaces.bundle.max_charge=2", folder).solutions[0])


def test_dqn_finds_a_bundle_on_delta3():
    verified("search=bundles", "budget.solutions=3", "budget.evaluations=200000")


def test_dqn_finds_standard_models():
    results = verified("search=three_families", "budget.solutions=5", "budget.evaluations=400000")
    assert results.summary["solutions"] == 5


def test_models_on_several_classes(six):
    overrides = ["search=three_families", "agent=exhaustive", "spaces.bundle.max_charge=1"]
    results = verified(*overrides, polytope=six)
    assert len({str(solution.triangles) for solution in results.solutions}) > 1


def test_models_on_an_elliptic_class():
    terms = "+terms=[reflexivity,rank,compatibility]"
    overrides = ["+spaces=subspace", "spaces.subspace.dim=2", terms, "spaces.bundle.max_charge=2"]
    results = verified("search=three_families", "agent=exhaustive", *overrides)
    assert len({str(solution.bundle) for solution in results.solutions}) == 18
    assert all(np.linalg.matrix_rank(solution.fibre) == 2 for solution in results.solutions)


def test_the_record_has_one_basis():
    overrides = ["search=bundles", "agent=exhaustive", "spaces.bundle.max_charge=2"]
    plain = verified(*overrides, polytope=SMALL).solutions
    with_volume = verified(*overrides, "+terms=volume", "keep=1000", polytope=SMALL).solutions
    assert plain[0].basis != with_volume[0].basis
    assert max(np.abs(solution.bundle).max() for solution in plain) == 2
    first, second = (
        sorted((np.array(s.bundle) @ s.basis).tolist() for s in solutions)
        for solutions in (plain, with_volume)
    )
    assert first == second


@pytest.mark.parametrize(
    ("check", "bundle"),
    [
        (verify.gut, [[1, 0, 0, 0]] * 5),
        (verify.structure_group, [[1, 0, -1, 0], [-1, 0, 1, 0], *[[1, 1, 1, 1]] * 3]),
        (verify.anomaly, [[4, 0, -4, 0]] * 5),
        (verify.slope, [[1, 0, 0, 0]] * 5),
        (verify.stability, [[-2, -1, 0, 2], [-1, 2, -2, -1], [0, 0, 2, -1], *[[1, 0, 1, -1]] * 2]),
        (lambda record: verify.spectrum(record, 1), [[1, 0, -1, 0]] * 5),
        (lambda record: verify.spectrum(record, 1), [[-4, 0, 0, 0], [1, 0, 0, 0], *[[0] * 4] * 3]),
        (lambda record: verify.equivariance(record, 2), [[1, 0, 0, 0]] * 5),
    ],
)
def test_each_verifier_can_fail(bench, model, check, bundle):
    indices = bench("search=bundles").batch([bundle])["indices"][0].tolist()
    with pytest.raises(cyquest.InvalidSolution) as error:
        check({**model, "bundle": bundle, "indices": indices})
    assert "recorded indices" not in str(error.value)


def test_a_damaged_record_fails(model):
    verify.stability(model)
    for name, damage in [
        ("kahler_point", lambda t: [t[0] + max(t) // 50, *t[1:]]),
        ("kahler_point", lambda t: [-x for x in t]),
        ("indices", lambda indices: [index + 1 for index in indices]),
        ("bundle", lambda k: k[:4]),
    ]:
        with pytest.raises(cyquest.InvalidSolution):
            verify.stability({**model, name: damage(copy.deepcopy(model[name]))})


def test_a_folder_of_format_1_keeps_asking_for_indices_only(data):
    shutil.copytree(data / "format1" / "standard_models", "run")
    results = cyquest.resume("run", "budget.solutions=8")
    assert results.config["search"] == "three_families"
    assert len(results.solutions) == 8
    assert not any("higgs" in s["values"] or "cohomology" in s for s in results.solutions)


def test_a_users_quantity_named_charges_changes_nothing(tmp_path):
    plugin = tmp_path / "mine.py"
    plugin.write_text(
        "import cyquest\n"
        "charges = cyquest.quantity(lambda state: 7)\n"
        "@cyquest.hookimpl\n"
        "def cyquest_quantities():\n"
        "    return {'charges': charges}\n"
    )
    code = (
        "import cyquest\n"
        "results = cyquest.run('search=bundles', 'agent=exhaustive', 'polytope=tetraquadric',"
        " 'spaces.bundle.max_charge=1', 'record=[charges]', quiet=True)\n"
        "print(len(results.solutions), results.solutions[0].charges)"
    )
    environment = os.environ | {"CYQUEST_PLUGINS": str(plugin)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.split() == ["60", "7"]


def test_a_run_starts_from_the_models_of_another(six):
    overrides = ["search=three_families", "spaces.bundle.max_charge=1"]
    listed = cyquest.run(overrides, "agent=exhaustive", polytope=six, quiet=True)
    problem = listed.problem(0)
    for position in range(0, len(listed.solutions), 7):
        slots = problem.spaces["bundle"].state_of(listed.solutions[position])
        assert (slots == listed.solutions.state(position)[problem.space.slots["bundle"]]).all()
    table = cyquest.evaluate(listed, "search=standard_models")
    assert 0 < (table["higgs"] == 1).sum() < len(table)
    with pytest.raises(cyquest.UserError, match="rank 4"):
        cyquest.evaluate(listed, "search=standard_models", "spaces.bundle.rank=4")


def test_a_list_in_slices_is_the_whole_list(six):
    overrides = ["search=three_families", "spaces.bundle.max_charge=1", "agent=exhaustive"]
    whole = cyquest.run(overrides, polytope=six, quiet=True)
    step = whole.summary["evaluations"] // 10 + 1
    sliced = cyquest.run(overrides, f"budget.evaluations={step}", polytope=six, quiet=True)
    for number in range(2, 11):
        sliced = cyquest.resume(sliced.path, f"budget.evaluations={number * step}")
    assert sliced.summary["evaluations"] == whole.summary["evaluations"]
    assert [s.bundle for s in sliced.solutions] == [s.bundle for s in whole.solutions]


def test_dqn_finds_models_with_their_spectrum_at_large_h11(data):
    records = map(json.loads, (data / "bundle_polytopes.jsonl").read_text().splitlines())
    (vertices,) = (record["vertices"] for record in records if record["h11"] == 10)
    overrides = ["search=standard_models", "budget.evaluations=10000"]
    learnt = cyquest.run(overrides, polytope=vertices, quiet=True)
    untrained = cyquest.run(overrides, "agent.replay_ratio=0", polytope=vertices, quiet=True)
    assert len(learnt.solutions) > 30 + 5 * len(untrained.solutions)
    assert main(["verify", str(learnt.path), "--limit", "1"]) == 0


def test_starts_avoid_classes_with_too_many_rays(data, monkeypatch):
    records = map(json.loads, (data / "bundle_polytopes.jsonl").read_text().splitlines())
    (vertices,) = (record["vertices"] for record in records if record["h11"] == 12)
    problem = cyquest.make_problem("search=bundles", polytope=vertices)

    def most_rays():
        states = problem.space.starts(256, np.random.default_rng(0))
        return max(map(len, problem.batch(states)["kahler_rays"]))

    assert most_rays() > 30
    monkeypatch.setattr(starts, "MAX_RAYS", 30)
    assert most_rays() <= 30
