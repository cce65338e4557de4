import json

import numpy as np
import pytest
from scipy.optimize import linprog

import cyquest
from cyquest.cli import main
from cyquest.testing import check_term
from cyquest_plugins.fibrations import fibres, figures, heights
from cyquest_plugins.fibrations.verify import verify_compatibility
from cyquest_plugins.polytopes import Polytope, named
from cyquest_plugins.threefold import Walls

LONELY_FIBRE = [
    [-1, 0, -1, 0],
    [-1, 1, 0, -1],
    [0, -1, 1, 0],
    [0, 0, 0, 1],
    [0, 0, 1, 0],
    [1, 0, 0, 0],
    [1, 1, 0, 1],
]


def run(*overrides, **options):
    return cyquest.run("search=fibrations", *overrides, quiet=True, **options)


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    "agent", [["agent=exhaustive"], ["agent=dqn", "budget.solutions=2", "budget.evaluations=20000"]]
)
def test_delta6_has_two_pairs_in_different_classes(agent):
    results = run(agent)
    first, second = results.solutions
    assert first.triangles != second.triangles
    assert len(first.base) >= 3
    assert main(["verify", str(results.path)]) == 0
    assert figures.fibration(results) is not None


def test_delta4_has_one_pair():
    assert len(run("agent=exhaustive", "polytope=delta4").solutions) == 1


def test_a_fibre_need_not_have_a_compatible_class():
    def is_lonely(fibre):
        return not np.array(fibre)[:, [1, 3]].any()

    assert any(map(is_lonely, fibres(Polytope(LONELY_FIBRE))))
    results = run("agent=exhaustive", polytope=LONELY_FIBRE)
    assert not any(is_lonely(solution.fibre) for solution in results.solutions)


def test_pairs_of_forty_polytopes_are_counted_and_verified(data):
    file = data / "fibrations.jsonl"
    results = run("agent=exhaustive", f"polytope.file={file}")
    found = [(s.polytope, len(s.subspace)) for s in results.solutions]
    for index, record in enumerate(records(file)):
        for dim in (2, 3):
            assert found.count((index, dim)) == record[f"compatible_pairs_{dim}"]
    assert main(["verify", str(results.path)]) == 0


def test_verdicts_match_a_linear_program_on_the_kahler_walls(data):
    """A fibration is a class in K's closure that vanishes exactly on the fibre."""
    rng, verdicts = np.random.default_rng(0), []
    for record in records(data / "ladder.jsonl")[1:36:2]:
        problem = cyquest.make_problem("search=fibrations", polytope=record["vertices"])
        polytope, space = problem.polytope, problem.spaces["subspace"]
        for chunk in filter(len, space.enumerate(None, problem.terms)):
            states = problem.space.sample(3 * len(chunk), rng)
            states[:, problem.space.slots["subspace"]] = chunk.repeat(3, axis=0)
            batch = problem.batch(states)
            batch = batch.select(batch.holds("regularity") == 1)
            for state, holds in zip(batch, batch.holds("compatibility"), strict=True):
                outside = (polytope.points @ np.array(state["projection"]).T).any(axis=1)
                walls = Walls(polytope).over_heights(state["triangles"])
                bounds = [(1, None) if out else (0, 0) for out in outside]
                solved = linprog(0 * outside, -walls, np.zeros(walls.shape[0]), bounds=bounds)
                assert (solved.status == 0) == holds
                verdicts.append(holds)
    assert 10 <= sum(verdicts) <= len(verdicts) - 10


@pytest.mark.parametrize("name", ["delta1", "delta2", "h23"])
def test_3d_non_favorable_and_skewed_polytopes_verify(name):
    vertices = named(name).vertices
    shear = np.eye(vertices.shape[1], dtype=int) + 30 * np.eye(vertices.shape[1], k=1, dtype=int)
    budget = ["budget.solutions=15", "budget.evaluations=100000"]
    results = run("agent=random_walk", budget, polytope=vertices @ shear @ shear.T)
    assert len(results.solutions) == 15
    assert main(["verify", str(results.path)]) == 0


def test_verify_catches_a_wrong_fibration():
    first, second = run("agent=exhaustive").solutions
    verify_compatibility(first)
    for change, cause in [
        ({name: second[name] for name in ("heights", "triangles")}, "maps into no cone"),
        ({"projection": second.projection}, "not along the fibre"),
        ({"base": first.base[:-2]}, "once around"),
        ({"base": first.base * 2}, "once around"),
    ]:
        with pytest.raises(cyquest.InvalidSolution, match=cause):
            verify_compatibility(first | change)


def test_a_base_of_three_dimensions_is_refused():
    with pytest.raises(cyquest.UserError, match="base of dimension 1 or 2"):
        run("agent=exhaustive", "polytope=tetraquadric", "spaces.subspace.dim=1")


@pytest.mark.parametrize("encoding", ["faces", "flips"])
def test_the_term_keeps_the_frameworks_contracts(encoding):
    check_term("compatibility", "search=fibrations", f"spaces.triangulation.encoding={encoding}")


def test_the_learner_fibres_a_large_polytope(data):
    vertices = next(r["vertices"] for r in records(data / "ladder.jsonl")[64:] if r["h11"] == 100)
    results = run("budget.solutions=5", "budget.evaluations=20000", polytope=vertices)
    assert len(results.solutions) == 5
    assert main(["verify", str(results.path)]) == 0


def test_standard_models_on_an_elliptic_class_by_overrides_alone():
    search = ["search=three_families", "agent=exhaustive", "spaces.bundle.max_charge=2"]
    fibred = [
        "+spaces=subspace",
        "spaces.subspace.dim=2",
        "+terms=[reflexivity,rank,compatibility]",
    ]
    results = cyquest.run(search, fibred, quiet=True)
    pairs = run("agent=exhaustive", "polytope=delta3", "spaces.subspace.dim=2").solutions
    assert len(results.solutions) == 18 * len(pairs) > 0
    assert main(["verify", str(results.path)]) == 0


def test_heights_are_bent_in_bulk_and_one_by_one_and_when_they_are_long():
    results = run("agent=exhaustive", "polytope=h23", "budget.solutions=300")
    stored = list(results.solutions.stored(np.arange(300)))
    for solution, row in list(zip(results.solutions, stored, strict=True))[::200]:
        record = solution | {"heights": row["heights"]}
        del record["base"]
        heights.finish(record)
        assert record | {"heights": solution.heights} == solution
        verify_compatibility(solution)
        verify_compatibility(record)
        # Such heights are too long for the multiple of the bend that is sure to do.
        record["heights"] = [height * 2**45 + 1 for height in row["heights"]]
        heights.finish(record)
        verify_compatibility(record)
        assert record["base"] == solution.base
