import json
from pathlib import Path

import numpy as np
import pytest

import cyquest
from cyquest.cli import main
from cyquest_plugins.geometries import Topology
from cyquest_plugins.geometries.reader import select
from cyquest_plugins.geometries.verify import numbers_of

CICY_7447 = {"configuration": [[1, 1, 1]] * 5}
CICY_6770 = {"configuration": [[1, 1, 1]] * 3 + [[1, 2, 0], [1, 0, 2]]}
BICUBIC = {
    "intersection_numbers": [[0, 0, 1, 3], [0, 1, 1, 3]],
    "second_chern_class": [36, 36],
    "kahler_rays": [[1, 0], [0, 1]],
}


def saved(entry):
    Path("threefold.json").write_text(entry if isinstance(entry, str) else json.dumps(entry))
    return "geometry.file=threefold.json"


def run(entry, *overrides):
    return cyquest.run("search=three_families", saved(entry), *overrides, quiet=True)


def loaded(entry):
    saved(entry)
    return [load() for _, load in select("threefold.json")]


@pytest.mark.parametrize(
    ("entry", "order", "bound", "count"),
    [(CICY_7447, 2, 4, 93), (CICY_7447, 4, 3, 377), (CICY_6770, 2, 3, 306)],
)
def test_the_published_catalogue(entry, order, bound, count):
    overrides = [f"terms.spectrum.group_order={order}", f"spaces.bundle.max_charge={bound}"]
    results = run(entry, *overrides, "agent=exhaustive", "up_to_symmetry=true")
    assert (len(results.solutions), results.summary["complete"]) == (count, True)
    assert main(["verify", str(results.path), "--limit", "10"]) == 0


@pytest.mark.parametrize(
    ("configuration", "euler_number", "c2", "symmetries"),
    [
        ([[4, 5]], -200, [50], 1),
        ([[7, 2, 2, 2, 2]], -128, [64], 1),
        ([[3, 3, 0, 1], [3, 0, 3, 1]], -18, [36, 36], 2),
        (CICY_7447["configuration"], -80, [24] * 5, 120),
        (CICY_6770["configuration"], -64, [24] * 5, 12),
    ],
)
def test_known_complete_intersections(configuration, euler_number, c2, symmetries):
    threefold = Topology({"configuration": configuration})
    assert (threefold.euler_number, threefold.c2.tolist()) == (euler_number, c2)
    assert len(threefold.symmetries) == symmetries
    kappa, second_route, *_ = numbers_of(threefold.data)
    assert (kappa == threefold.kappa).all() and second_route.tolist() == c2


def test_a_toric_threefold_in_a_skewed_basis_has_the_same_models():
    problem = cyquest.make_problem("search=three_families")
    state = next(iter(problem.batch(problem.space.sample(1, np.random.default_rng(0)))))
    change = np.array([[1, 2, 0, 0], [0, 1, 0, -3], [0, 0, 0, 1], [0, 1, 1, 0]])
    kappa = np.einsum("ijk,ai,bj,ck", state["intersection_numbers"], change, change, change)
    rays = np.rint(state["kahler_rays"] @ np.linalg.inv(change))
    entry = {
        "intersection_numbers": kappa.tolist(),
        "second_chern_class": (change @ state["second_chern_class"]).tolist(),
        "kahler_rays": [*rays.tolist(), rays.sum(axis=0).tolist()],
    }
    results = run(entry, "agent=exhaustive")
    assert len(results.solutions) == 100
    assert main(["verify", str(results.path), "--limit", "10"]) == 0
    toric = cyquest.run("search=three_families", "agent=exhaustive", quiet=True)
    ours = {
        str(sorted((np.array(s.bundle) @ s.basis @ change).tolist())) for s in results.solutions
    }
    assert ours == {str(sorted(s.bundle)) for s in toric.solutions}
    Path("threefold.json").unlink()
    again = results.problem(0)
    assert again.judge(again.batch([results.solutions.state(0)])).tolist() == [1]


@pytest.mark.parametrize("agent", ["dqn", "anneal", "genetic", "best_first"])
def test_each_agent_searches_and_resumes(agent):
    overrides = [f"agent={agent}", "terms.spectrum.group_order=2", "+terms=equivariance"]
    results = run(CICY_7447, *overrides, "budget.solutions=1", "budget.evaluations=2000000")
    assert len(cyquest.resume(results.path, "budget.solutions=2").solutions) == 2
    assert main(["verify", str(results.path)]) == 0


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(BICUBIC),
        "\ufeff" + json.dumps([BICUBIC], indent=2).replace("\n", "\r\n"),
        json.dumps(BICUBIC).replace("kahler_rays", "Kähler rays").replace("36,", '"36.0",'),
        json.dumps({"Configuration": [[2, 3], [2, 3]], "h11": 2, "h21": 83, "note": "x"}),
        json.dumps(BICUBIC | {"configuration": [[2, 3], [2, 3]]}),
    ],
)
def test_each_way_to_write_one_threefold(text):
    for threefold in (*loaded(text), *loaded(f"{text}\n\n{text}\n")):
        assert threefold.kappa.tolist() == [[[0, 3], [3, 3]], [[3, 3], [3, 0]]]
        assert threefold.c2.tolist() == [36, 36]
        assert threefold.rays.tolist() == [[0, 1], [1, 0]]
    assert len(loaded(f"{text}\n{text}")) == 2


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("", "holds no threefold"),
        ("{{2, 3}, {2, 3}}", "not JSON"),
        ('{"configuration": [[4, 5]], "configuration": [[5, 3, 3]]}', "given twice"),
        ([[2, 3], [2, 3]], "JSON object"),
        ({"vertices": []}, "needs `configuration`"),
        ({"configuration": [[3], [3]]}, "dimension, and then its degrees"),
        ({"configuration": [[1, 1]] * 5}, "add up to one more"),
        ({"configuration": [[3, 4]]}, "dimension 2"),
        ({"configuration": [[2, 3], [2]]}, "equal length"),
        ({"configuration": [[4, 5.5]]}, "integers"),
        ({"configuration": [[4, 5]], "h11": 2}, "favorable"),
        ({"configuration": [[4, 5]], "h21": 1}, "Euler numbers"),
        ({"configuration": [[1, 1, 1, 0], [1, 1, 1, 0], [4, 0, 0, 5]]}, "not independent"),
        (BICUBIC | {"configuration": [[1, 2], [3, 4]]}, "not that of the configuration"),
        (BICUBIC | {"intersection_numbers": [[1, 1, 2, 3], [1, 2, 2, 3]]}, "from 0 to 1"),
        (BICUBIC | {"intersection_numbers": [[0, 0, 1, 3], [0, 1, 0, 2]]}, "two values"),
        (BICUBIC | {"intersection_numbers": [[[0, 3], [0, 3]], [[0, 0], [0, 0]]]}, "symmetric"),
        (BICUBIC | {"second_chern_class": [36, 35]}, "no integer"),
        (BICUBIC | {"kahler_rays": [[1, 0], [-1, 1]]}, "not nef"),
        (BICUBIC | {"kahler_rays": [[1, 1]]}, "do not span"),
        (BICUBIC | {"kahler_rays": [[1, 0], [0, 1], [-1, 0]]}, "whole line"),
        (BICUBIC | {"kahler_rays": [[1, 0], [0, 1], [-1, -1]]}, "whole line"),
    ],
)
def test_bad_files_are_refused(entry, cause):
    with pytest.raises(cyquest.UserError, match=cause):
        loaded(entry)


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("search=standard_models", "needs a polytope.*search=three_families"),
        ("search=volume", "needs a polytope"),
        ("+terms=volume", "needs a polytope"),
        ("polytope.index=0", "geometry.file replaces it"),
        ("geometry.index=1", "the last in"),
        ("terms.spectrum.group_order=3", "Euler number, which is -80"),
    ],
)
def test_bad_settings_are_refused(override, cause):
    search = [] if override.startswith("search") else ["search=three_families"]
    with pytest.raises(cyquest.UserError, match=cause):
        cyquest.run(*search, saved(CICY_7447), override, quiet=True)
