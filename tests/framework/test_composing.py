"""Targets, windows, undefined terms, and the settings, providers and keys of quantities."""

import json
import time

import numpy as np
import pytest

import cyquest
from cyquest import UserError
from cyquest.search.pareto import Front, nondominated

TOY = ["search=toy", "agent=exhaustive"]


def staircase(row):
    return float(np.dot(row, 5.0 ** np.arange(4))) / 100


def rows_of(results):
    return [tuple(solution["digits"]) for solution in results.solutions]


def test_a_target_ranks_by_distance_and_keeps_the_raw_value(toy, digit_rows):
    results = cyquest.run(*TOY, "+terms=staircase", "terms.staircase.target=2.004", "keep=3")
    nearest = sorted(digit_rows(), key=lambda row: abs(staircase(row) - 2.004))[:3]
    assert rows_of(results) == nearest
    assert results.summary["best"] == {"staircase": staircase(nearest[0])}
    assert results.solutions[0]["values"] == {"digit_sum": 1, "staircase": staircase(nearest[0])}


@pytest.mark.parametrize("weight", [1, 0, -1])
def test_a_window_includes_its_ends_at_any_weight(toy, digit_rows, weight):
    values = sorted(map(staircase, digit_rows()))
    window = [f"terms.staircase.{k}={v}" for k, v in [("min", values[9]), ("max", values[20])]]
    results = cyquest.run(*TOY, "+terms=staircase", *window, f"terms.staircase.weight={weight}")
    assert sorted(map(staircase, rows_of(results))) == values[9:21]
    assert results.summary["complete"]


def test_target_and_min_agree_with_the_complete_list_of_volumes(data):
    ladder = map(json.loads, (data / "ladder.jsonl").read_text().splitlines())
    small = next(r for r in ladder if 100 < (r.get("classes") or 0) < 5000)
    search = [
        "search=volume",
        f"polytope.vertices={small['vertices']}",
        "agent=exhaustive",
        "keep=null",
    ]
    volumes = np.sort(cyquest.run(*search).table["volume"])
    middle = float(volumes[len(volumes) // 2]) - 1e-6
    assert volumes[0] < middle
    above = cyquest.run(*search, f"terms.volume.min={middle}").table["volume"]
    assert np.allclose(np.sort(above), volumes[volumes >= middle])
    best = cyquest.run(*search, f"terms.volume.target={middle}").summary["best"]["volume"]
    assert best == pytest.approx(volumes[np.abs(volumes - middle).argmin()])


def test_a_window_guides_the_search_at_weight_zero(add):
    add(terms={"total": cyquest.objective(lambda state: state["digits"].sum())})
    rare = ["~terms.digit_sum", "+terms=total", "spaces.digits.length=20", "terms.total.min=78"]
    limits = ["terms.total.weight=0", "budget.solutions=1", "budget.evaluations=20000"]
    (row,) = rows_of(cyquest.run("search=toy", "agent=anneal", *rare, *limits))
    assert sum(row) >= 78


def test_an_objective_gains_nothing_outside_its_window(add):
    add(terms={"total": cyquest.objective(lambda state: 1e6 * state["digits"].sum())})
    problem = cyquest.make_problem(
        "search=toy", "~terms.digit_sum", "+terms=total", "terms.total.max=4e6"
    )
    fitness = problem.evaluate(problem.batch([[4, k, 0, 0] for k in range(3)])).fitness
    assert fitness[0] > fitness[1] > fitness[2]


def test_a_terms_own_parameter_wins_and_an_empty_window_is_refused(add):
    add(terms={"own": cyquest.objective(lambda state, target=0.0: target)})
    assert cyquest.run(*TOY, "+terms=own", "terms.own.target=7").summary["best"] == {"own": 7}
    with pytest.raises(UserError, match=r"min=2 is above terms\.own\.max=1"):
        cyquest.run(*TOY, "+terms=own", "terms.own.min=2", "terms.own.max=1")


@pytest.mark.parametrize("batched", [False, True])
def test_an_undefined_term_gets_its_penalty(add, digit_rows, batched):
    def one(state):
        return 1 / state["digits"][0] if state["digits"][0] else cyquest.UNDEFINED

    def many(batch):
        return 1 / np.ma.masked_equal(batch["digits"][:, 0], 0)

    add(terms={"inverse": cyquest.objective(batched=batched)(many if batched else one)})
    search = [*TOY, "+terms=inverse", "terms.inverse.penalty=9", "terms.inverse.weight=2"]
    solutions = cyquest.run(*search).solutions
    assert len(solutions) == len(digit_rows())
    for solution in solutions:
        first = solution["digits"][0]
        assert solution["values"]["inverse"] == (1 / first if first else None)
        assert solution["fitness"] == pytest.approx(1 + (2 / first if first else -18))
    inside = cyquest.run(*search, "terms.inverse.max=5")
    assert set(rows_of(inside)) == {row for row in digit_rows() if row[0]}


def test_quantities_have_settings_and_providers(add):
    @cyquest.quantity(batched=True, reads="digits")
    def size(batch, power: int = 1):
        return (batch["digits"] ** power).sum(1)

    @cyquest.quantity(batched=True, reads=size)
    def doubled(batch):
        return 2 * batch[size]

    big = cyquest.objective(batched=True, reads=size)(lambda batch: batch[size])
    add(quantities={"size": size, "doubled": doubled}, terms={"big": big})
    search = [*TOY, "+terms=big", "record=[size]", "quantities.size.power=2"]
    assert cyquest.run(*search).summary["best"] == {"big": 20}
    results = cyquest.run(*search, "quantities.size.provider=doubled")
    assert (results.summary["best"], results.solutions[0]["size"]) == ({"big": 40}, 40)
    assert results.config["quantities"] == {"size": {"power": 2, "provider": "doubled"}}
    for override, cause in [("power=x", "integer"), ("provider=no", "no quantity 'no'")]:
        with pytest.raises(UserError, match=cause):
            cyquest.run(*TOY, f"quantities.size.{override}")


def test_a_quantity_with_a_key_computes_each_key_once(add):
    asked = []

    @cyquest.quantity(reads="digits", key=lambda batch: batch["digits"][:, :, None])
    def cubes(batch, keys):
        assert (batch["digits"] == keys).any(1).all()
        asked.extend(keys[:, 0].tolist())
        return keys[:, 0] ** 3

    add(quantities={"cubes": cubes})
    for solution in cyquest.run(*TOY, "record=[cubes]").solutions:
        assert solution["cubes"] == [digit**3 for digit in solution["digits"]]
    assert sorted(asked) == [0, 1, 2, 3, 4]


def test_a_term_gets_the_constraints_of_what_it_reads(add, toy):
    share = cyquest.quantity(reads="digits", requires=toy.digit_sum)(lambda s: s["digits"] / 6)
    add(terms={"first": cyquest.objective(reads=share)(lambda state: state[share][0])})
    results = cyquest.run(*TOY, "~terms.digit_sum", "+terms=first")
    assert results.config["terms"]["digit_sum"]["weight"] == 0
    assert results.summary["best"] == {"first": 4 / 6}


def test_a_users_quantity_may_have_a_built_in_name(add):
    mine = cyquest.objective(lambda state: state["circuits"])
    add(quantities={"circuits": cyquest.quantity(lambda state: 7)}, terms={"mine": mine})
    results = cyquest.run("agent=exhaustive", "+terms=mine", "record=[circuits]", "keep=null")
    assert results.summary["solutions"] == 480
    assert (results.summary["best"], results.solutions[0]["circuits"]) == ({"mine": 7}, 7)


def test_plugin_files_import_each_other(shell, tmp_path):
    (tmp_path / "plugins").mkdir()
    hook = "import cyquest\n@cyquest.hookimpl\ndef cyquest_{}(): return {{'{}': it}}\n"
    (tmp_path / "plugins/my_term.py").write_text(
        "import my_quantity\n"
        + hook.format("terms", "mine")
        + "it = cyquest.objective(lambda state: state[my_quantity.it])"
    )
    (tmp_path / "plugins/my_quantity.py").write_text(
        hook.format("quantities", "level") + "it = cyquest.quantity(lambda state, value=1: value)"
    )
    shell.env["CYQUEST_PLUGINS"] = "plugins/my_term.py:plugins/my_quantity.py"
    done = shell("run", "agent=exhaustive", "+terms=mine", "quantities.level.value=42")
    assert "best mine 42" in done.out, done.err


@pytest.mark.parametrize(
    "states",
    [[[1.9, 2.7, 0, 0]], [[5, 0, 0, 0]], [[-1, 0, 0, 0]], [[2**32, 0, 0, 0]], [[np.nan] * 4]],
)
def test_a_state_is_never_rounded_or_wrapped(toy, states):
    problem = cyquest.make_problem("search=toy")
    assert problem.batch([[1.0, 2, 0, 4]]).states.tolist() == [[1, 2, 0, 4]]
    with pytest.raises(UserError, match="must be an integer from 0 to 4"):
        problem.batch(states)


@pytest.mark.parametrize("slow", ["+terms=slow", "record=[slow]"])
def test_slow_work_is_cut_at_the_budget_and_resumed_without_loss(add, digit_rows, slow):
    pause = [0.05]
    work = cyquest.quantity(lambda state: time.sleep(pause[0]) or 1)
    add(quantities={"slow": work}, terms={"slow": cyquest.constraint(lambda state: state[work])})
    first = cyquest.run(*TOY, slow, "budget.seconds=0.3")
    assert first.summary["stopped_by"] == "seconds"
    assert first.summary["solutions"] < len(digit_rows())
    pause[0] = 0
    whole = cyquest.resume(first.path, "budget.seconds=null")
    assert sorted(rows_of(whole)) == sorted(digit_rows())
    assert whole.summary["complete"]


def test_a_library_call_that_hangs_ends_with_the_budget(add):
    def hang(state):
        assert state.problem.deadline.call(lambda: [1, 2]) == [1, 2]
        return state.problem.deadline.call(lambda: time.sleep(3600))

    add(terms={"hang": cyquest.constraint(hang)})
    summary = cyquest.run(*TOY, "+terms=hang", "budget.seconds=0.3").summary
    assert (summary["stopped_by"], summary["complete"]) == ("seconds", False)


@pytest.mark.parametrize("columns", [2, 3])
def test_fronts_equal_brute_force(columns):
    rng = np.random.default_rng(columns)
    for _ in range(20):
        points = rng.integers(6, size=(60, columns)).astype(float)
        beaten = ((points[:, None] <= points).all(2) & (points[:, None] < points).any(2)).any(1)
        assert (nondominated(points) == ~beaten).all()
        front = Front(columns)
        for part in np.split(points, 6):
            front.add(part)
        assert len(front) == (~beaten).sum()
