"""Divisors and Mori rays against right values, CYTools, and the definitions in full."""

import copy
import json
from functools import cache

import numpy as np
import pytest

import cyquest
from cyquest.core.deadline import OutOfTime
from cyquest.results.plugins import Verifiers, composition_of
from cyquest_plugins.divisors import MoriCap, extremal, floating, verify
from cyquest_plugins.polytopes import Polytope, import_cytools
from cyquest_plugins.threefold.reference import Reference
from cyquest_plugins.triangulations.lifting import finish

COUNTS = ("rigid_divisors", "del_pezzos", "diagonal_del_pezzos", "k3_divisors")
SEARCH = ("search=triangulations", f"+terms=[{','.join(COUNTS)},mori_generators]")


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@cache
def composition():
    return cyquest.make_problem(*SEARCH).composition


@pytest.fixture(scope="module")
def states(data):
    """A regular class of each test polytope with one h11."""

    def draw(h11):
        for record in lines(data / "ladder.jsonl"):
            if record["h11"] == h11:
                problem = cyquest.Problem(composition(), Polytope(record["vertices"]))
                batch = problem.batch(problem.space.sample(8, np.random.default_rng(0)))
                yield problem.batch(batch.states[batch["regular"]][:1])

    return cache(lambda h11: list(draw(h11)))


def record_of(batch, *more):
    state = next(iter(batch))
    record = {name: state[name].tolist() for name in ("points", "triangles", "heights", *more)}
    finish(record)
    return record


def test_right_values(data):
    examples = lines(data / "divisors.jsonl")
    classes = [{name: each[name] for name in ("points", "triangles")} for each in examples]
    terms = f"+terms=[{','.join(COUNTS)}]"
    table = cyquest.evaluate(classes, "search=triangulations", terms, "record=[divisor_topology]")
    for example, row in zip(examples, table.itertuples(), strict=True):
        right = {name: [d[name] for d in example["divisors"]] for name in example["divisors"][0]}
        assert np.asarray(row.divisor_hodge_numbers).tolist() == right["hodge"]
        hodge, rigid, del_pezzo, diagonal, k3 = map(np.array, row.divisor_topology)
        assert (hodge @ [2, -4, 2, 1]).tolist() == right["chi"]
        assert np.where(del_pezzo, hodge[:, 3] - 1, None).tolist() == right["del_pezzo"]
        for name, term, marks in zip(
            ("rigid", "diagonal", "k3"), COUNTS[:1] + COUNTS[2:], (rigid, diagonal, k3), strict=True
        ):
            assert marks.tolist() == right[name]
            assert getattr(row, term) == sum(right[name])


@pytest.mark.parametrize("h11", [8, 10, 20])
def test_components_are_counted_by_the_full_definitions(states, h11):
    assert not all(batch.problem.polytope.favorable for batch in states(h11))
    for batch in states(h11):
        surfaces = list(verify.surfaces(Reference(record_of(batch)).geometry))
        assert len(surfaces) == h11 + 4
        for point, hodge, _ in surfaces:
            assert batch["divisor_hodge_numbers"][0, point - 1].tolist() == hodge
        for term in COUNTS:
            assert batch.value(term)[0] == sum(kinds[term] for *_, kinds in surfaces)


@pytest.mark.parametrize("h11", [8, 10, 15])
def test_mori_rays_are_those_of_cytools(states, h11, monkeypatch):
    cytools = import_cytools()
    monkeypatch.setattr(cytools.config, "n_threads", 1)
    for batch in states(h11):
        walls = Reference(record_of(batch)).geometry.walls
        right = cytools.Cone(walls).extremal_rays(method="nnls")
        assert sorted(batch["mori_rays"][0].tolist()) == sorted(right.tolist())
        assert batch.value("mori_generators")[0] == len(right)


def test_every_solver_gives_the_same_rays(states, monkeypatch):
    batch = states(15)[2]

    def rays():
        cap = MoriCap(batch.problem.polytope)
        return sorted(cap.rays(batch["triangles"][0], batch["circuits"][0]).tolist())

    by_integers = rays()
    monkeypatch.setattr(extremal, "_PIVOTS", (0, 0))
    with monkeypatch.context() as patch:
        patch.delattr(floating.FloatingCone, "exact_verdict")
        assert rays() == by_integers
    monkeypatch.setattr(floating, "_ATTEMPTS", 0)
    monkeypatch.setattr(cyquest.Deadline, "call", lambda _, function: function())
    assert rays() == by_integers


def test_large_caps_verify_and_heed_the_deadline(states):
    batch = states(50)[1]
    record = record_of(batch, "mori_rays")
    verify.verify_mori_rays(record)
    with pytest.raises(cyquest.InvalidSolution, match="do not generate"):
        verify.verify_mori_rays(record | {"mori_rays": record["mori_rays"][1:]})
    arguments = batch["triangles"][0], batch["circuits"][0]
    answers = iter([False] * 10 + [True])
    with pytest.raises(OutOfTime):
        MoriCap(batch.problem.polytope).rays(*arguments, cyquest.Deadline(answers.__next__))


def test_changed_records_are_caught(states):
    polytope = states(10)[4].problem.polytope
    results = cyquest.run(*SEARCH, "agent=anneal", "budget.evaluations=20", polytope=polytope)
    best, verifiers = results.solutions[0], Verifiers(composition_of(results.config))

    def failures(**changes):
        solution, names = cyquest.Solution(copy.deepcopy(best), **changes), set()
        for name, check in verifiers.of(solution):
            try:
                check(solution)
            except cyquest.InvalidSolution:
                names.add(name)
        return names

    assert not failures()
    for term in *COUNTS, "mori_generators":
        assert failures(values=best["values"] | {term: best["values"][term] + 1}) == {term}
    assert failures(divisor_hodge_numbers=best.divisor_hodge_numbers[::-1]) == {
        "divisor_hodge_numbers"
    }
    walls = Reference(best).geometry.walls.tolist()
    redundant = next(wall for wall in walls if wall not in best.mori_rays)
    assert failures(mori_rays=[*best.mori_rays, redundant]) == {"mori_rays", "mori_generators"}
