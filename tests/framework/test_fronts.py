"""Pareto fronts of runs and sweeps, against brute force."""

import json
from pathlib import Path

import numpy as np
import pytest

import cyquest

TWO = ["search=toy", "agent=exhaustive", "+terms=staircase", "+terms=spread", "keep=3"]


def staircase(row):
    return np.dot(row, [1, 5, 25, 125]) / 100


def spread(row):
    return float(np.dot(row, [7, 5, 2, 0]) - np.std(row))


def front_of(items, *gains):
    points = np.array([[gain(item) for gain in gains] for item in items])
    beaten = ((points[:, None] <= points).all(2) & (points[:, None] < points).any(2)).any(1)
    return [item for item, lost in zip(items, beaten, strict=True) if not lost]


def rows_of(solutions):
    return [tuple(solution["digits"]) for solution in solutions]


@pytest.fixture
def rows(add, digit_rows):
    add(terms={"spread": cyquest.objective(lambda state: spread(state["digits"]))})
    return sorted(digit_rows())


def test_the_front_of_a_listed_polytope_equals_brute_force(data, cli):
    def valence(state):
        return float((np.bincount(state["triangles"].ravel()) ** 3).sum())

    ladder = map(json.loads, (data / "ladder.jsonl").read_text().splitlines())
    small = next(record for record in ladder if record.get("classes") == 185)
    search = ["search=volume", f"polytope.vertices={small['vertices']}", "agent=exhaustive"]
    whole = list(cyquest.run(search, "keep=null", terms=[valence]).solutions)
    assert len(whole) == 185
    results = cyquest.run(search, "keep=3", "terms.valence.weight=-1", terms=[valence])
    expected = front_of(whole, lambda s: s["values"]["volume"], lambda s: -s["values"]["valence"])
    assert sorted(s.triangles for s in results.front) == sorted(s.triangles for s in expected)
    assert results.summary["front"] == len(expected) > len(results.solutions) == 3
    lines = cli("export", results.path, "--front").out.splitlines()
    assert list(map(json.loads, lines)) == list(results.front)


def test_the_front_follows_signs_and_targets_and_survives_a_resume(rows, cli):
    aims = ["terms.staircase.target=2", "terms.spread.weight=-1", "budget.solutions=30"]
    results = cyquest.resume(cyquest.run(TWO, aims).path, "budget.solutions=null")
    expected = front_of(rows, lambda row: -abs(staircase(row) - 2), lambda row: -spread(row))
    assert sorted(rows_of(results.front)) == expected
    assert results.summary["front"] == len(expected)
    assert results.front.table.fitness.is_monotonic_decreasing
    checked = len(set(expected + rows_of(results.solutions)))
    assert f"Verified {checked} solutions" in cli("verify", results.path).out


def test_a_weight_sweep_merges_into_one_front(rows, cli):
    sweep = cyquest.run(TWO, "terms.spread.weight=0,0.01,1,1000", multirun=True)
    expected = sorted(front_of(rows, staircase, spread), key=staircase, reverse=True)
    assert rows_of(sweep.front) == expected
    assert sweep.summary["front"] == len(expected)
    assert sweep.summary["best_fitness"] is None
    best = {"staircase": max(map(staircase, rows)), "spread": max(map(spread, rows))}
    assert sweep.summary["best"] == pytest.approx(best)
    # The order owes nothing to the size of a weight: the front comes first, from end to end.
    merged = rows_of(sweep.solutions)
    on_front = [row for row in expected if row in merged]
    assert merged[: len(on_front)] == on_front and len(set(merged)) == len(merged)
    assert cli("report", sweep.path).code == 0
    assert f"Pareto front of {len(expected)} " in Path(sweep.path, "report.html").read_text()


def test_runs_that_want_opposite_things_each_keep_their_best(rows):
    sweep = cyquest.run(TWO[:3], "keep=2", "terms.staircase.weight=-1,100", multirun=True)
    ranked = sorted(rows, key=staircase)
    assert rows_of(sweep.solutions) == [ranked[0], ranked[-1], ranked[1], ranked[-2]]
    assert rows_of(sweep.front) == [ranked[0], ranked[-1]]


def test_a_search_without_an_objective_has_no_front(toy, cli):
    result = cli("export", cyquest.run(TWO[:2]).path, "--front")
    assert (result.code, "objective" in result.err) == (2, True)
