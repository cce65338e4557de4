"""Budgets, seeds, and what a run keeps."""

import contextlib
import csv
import gc
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cyquest

WALK = ["search=toy", "agent=random_walk"]
LIST = ["search=toy", "agent=exhaustive"]


def found(results):
    return [tuple(solution.digits) for solution in results.solutions]


@pytest.mark.parametrize("overrides", [WALK, LIST])
def test_every_solution_is_found_once(toy, digit_rows, overrides):
    results = cyquest.run(overrides)
    assert sorted(found(results)) == sorted(digit_rows())
    assert results.summary["solutions"] == len(results.table) == len(digit_rows())
    assert results.summary["complete"] == (overrides is LIST)


@pytest.mark.parametrize("overrides", [WALK, LIST, [*WALK, "cache=1000"], [*WALK, "cache=20"]])
@pytest.mark.parametrize("limit", [1, 63, 130])
def test_the_evaluation_budget_is_met_exactly(add, overrides, limit):
    calls = []
    add(terms={"counter": cyquest.objective(lambda state: calls.append(1) or 0)})
    summary = cyquest.run(overrides, "+terms=counter", f"budget.evaluations={limit}").summary
    assert (summary["evaluations"], summary["stopped_by"]) == (limit, "evaluations")
    assert len(calls) <= limit
    assert not summary["complete"]


def test_the_solution_budget_is_met_exactly(toy):
    results = cyquest.run(WALK, "budget.solutions=5")
    assert (len(results.solutions), results.summary["stopped_by"]) == (5, "solutions")


def test_a_budget_that_can_never_be_reached_still_ends(toy, digit_rows):
    small = ["spaces.digits.length=2", "agent.n_envs=1024"]
    for overrides in (
        ["budget.solutions=999"],
        ["cache=100", "budget.evaluations=999", "+terms=staircase"],
    ):
        summary = cyquest.run(WALK, small, overrides).summary
        assert (summary["stopped_by"], summary["solutions"]) == ("exhausted", len(digit_rows(2)))


def test_a_hopeless_list_is_refused_unless_there_is_a_budget(toy):
    with pytest.raises(cyquest.UserError, match="too many to list"):
        cyquest.run(LIST, "spaces.digits.length=40")
    assert not list(Path().iterdir())
    assert len(cyquest.run(LIST, "spaces.digits.length=40", "budget.solutions=3").solutions) == 3


def test_a_product_of_spaces_is_listed_whole(toy, digit_rows):
    results = cyquest.run(LIST, "+spaces=dial", "spaces.dial.length=1", "spaces.dial.base=3")
    pairs = sorted((tuple(s.digits), s.dial[0]) for s in results.solutions)
    assert pairs == sorted((row, dial) for row in digit_rows() for dial in range(3))


def test_the_seed_fixes_the_result(toy):
    first, again, other = (
        list(cyquest.run(WALK, "budget.evaluations=900", f"seed={seed}").solutions)
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_draws_count_every_visit(add):
    visits = []
    spy = cyquest.constraint(weight=0, holds=lambda s: not visits.append(tuple(s["digits"])))
    add(terms={"spy": spy(lambda state: 1)})
    results = cyquest.run(WALK, "+terms=spy", "budget.evaluations=3000")
    assert {tuple(s.digits): s.draws for s in results.solutions} == {
        row: visits.count(row) for row in visits
    }


@pytest.mark.parametrize("weight", [1, -1])
@pytest.mark.parametrize("overrides", [WALK, LIST])
def test_an_objective_keeps_the_best_first(toy, digit_rows, overrides, weight):
    objective = ["+terms=staircase", f"terms.staircase.weight={weight}", "keep=4"]
    results = cyquest.run(overrides, objective)
    best = sorted(digit_rows(), key=lambda row: row[::-1], reverse=weight > 0)[:4]
    assert found(results) == best
    assert results.summary["best"] == {"staircase": np.dot(best[0], [1, 5, 25, 125]) / 100}
    assert (results.summary["solutions"], results.summary["found"]) == (4, len(digit_rows()))
    assert results.table.staircase[0] == results.summary["best"]["staircase"]


def test_a_run_never_overwrites_other_results(toy):
    first = cyquest.run(LIST, "hydra.run.dir=mine")
    with pytest.raises(cyquest.UserError, match="already holds a run"):
        cyquest.run(WALK, "hydra.run.dir=mine", "terms.digit_sum.target=1")
    assert found(cyquest.load("mine")) == found(first)
    Path("config.yaml").write_text("precious")
    with pytest.raises(cyquest.UserError, match=r"config\.yaml"):
        cyquest.run(LIST, "hydra.run.dir=.")
    assert Path("config.yaml").read_text() == "precious"


def test_recorded_quantities_of_any_kind_come_back_unchanged(add):
    values = {
        "huge": [2**70, -1],
        "ragged": [[1], [2, 3]],
        "text": '=HYPERLINK("x")',
        "tiny": 1.5e-20,
    }
    quantities = {name: cyquest.quantity(lambda state, v=v: v) for name, v in values.items()}
    quantities["odd"] = cyquest.quantity(batched=True)(lambda batch: batch["digits"] % 2 == 1)
    add(quantities=quantities)
    solution = cyquest.run(LIST, f"record=[{','.join(quantities)}]").solutions[-1]
    assert {name: solution[name] for name in values} == values
    assert solution.odd == [digit % 2 == 1 for digit in solution.digits]


def test_the_export_formats_agree(add, cli):
    extra = {"text": lambda state: '=1+"1"', "tiny": lambda state: 1e-20}
    add(quantities={name: cyquest.quantity(function) for name, function in extra.items()})
    path = cyquest.run(LIST, "record=[text,tiny]").path
    lines = [json.loads(line) for line in cli("export", path, "--limit", 2).out.splitlines()]
    assert [line["digits"] for line in lines] == [[0, 0, 2, 4], [0, 0, 3, 3]]
    rows = list(csv.DictReader(io.StringIO(cli("export", path, "--format", "csv").out)))
    assert json.loads(rows[1]["digits"]) == [0, 0, 3, 3]
    assert (rows[1]["values.digit_sum"], rows[1]["text"]) == ("1.0", '\'=1+"1"')
    assert cli("export", path, "--format", "mathematica", "--limit", 1).out == (
        '{\n<|"polytope" -> 0, "fitness" -> 1.0, "digits" -> {0,0,2,4}, "text" -> "=1+\\"1\\"", '
        '"tiny" -> 1.*^-20, "draws" -> 1, "values" -> <|"digit_sum" -> 1.0|>|>\n}\n'
    )


@pytest.mark.parametrize("damage", ["digits", "lost", "repeated", "cut"])
def test_verify_notices_damage(toy, cli, damage):
    path = cyquest.run(LIST).path
    assert cli("verify", path).code == 0
    (part,) = (path / "solutions").iterdir()
    table = pq.read_table(part)
    if damage == "digits":
        rows = table.to_pylist()
        rows[5]["digits"][0] += 1
        table = pa.Table.from_pylist(rows, table.schema)
    elif damage == "lost":
        table = table.slice(1)
    else:
        table = pa.concat_tables([table.slice(1), table.slice(1, 1)])
    pq.write_table(table, part)
    if damage == "cut":
        part.write_bytes(part.read_bytes()[:100])
    result = cli("verify", path)
    assert result.code == 1
    assert result.err.count("\n") == 1


def test_a_folder_of_a_later_format_is_refused(toy):
    path = cyquest.run(LIST).path
    (path / "run.json").write_text('{"format": 99}')
    with pytest.raises(cyquest.UserError, match="upgrade"):
        cyquest.load(path)


def test_tensorboard_gets_the_curves(toy):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    results = cyquest.run(WALK, "tensorboard=true")
    events = EventAccumulator(str(results.path / "tensorboard")).Reload()
    assert make_ndarray(events.Tensors("0/found")[-1].tensor_proto) == results.summary["solutions"]


def test_a_search_that_has_scored_every_state_is_complete(toy, digit_rows):
    summary = cyquest.run(WALK, "+terms=staircase", "cache=1000", "budget.seconds=99").summary
    assert (summary["complete"], summary["evaluations"]) == (True, 5**4)
    assert summary["found"] == len(digit_rows())


def test_a_terminal_gets_the_live_display(toy_shell):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "cyquest", "run", "search=toy", "agent=random_walk"]
    env = toy_shell.env | {"TERM": "xterm"}
    with subprocess.Popen([*command, "budget.seconds=1"], stdout=theirs, env=env) as process:
        os.close(theirs)
        screen = b""
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            while text := os.read(ours, 4096):
                screen += text
    os.close(ours)
    assert process.returncode == 0
    assert screen.count(b" evaluations, ") > 1
    assert b"Results are in" in screen


@pytest.mark.parametrize("options", [{}, {"reads": ()}])
def test_a_quantity_that_is_not_data_cannot_be_recorded(add, options):
    add(quantities={"thing": cyquest.quantity(**options)(lambda state: object())})
    with pytest.raises(cyquest.PluginError, match="quantity 'thing' cannot be recorded"):
        cyquest.run(LIST, "record=[thing]")


@pytest.mark.parametrize("agent", ["random_walk", "dqn", "anneal"])
def test_patience_is_not_waited_out_once_a_tiny_space_is_used_up(toy, digit_rows, agent):
    tiny = ["search=toy", "spaces.digits.length=3", f"agent={agent}"]
    results = cyquest.run(tiny)
    assert (results.summary["complete"], results.summary["stopped_by"]) == (True, "exhausted")
    assert set(found(results)) == digit_rows(3)
    # Whoever asks for evaluations may be training, and gets them.
    assert cyquest.run(tiny, "budget.evaluations=3000").summary["evaluations"] == 3000


def test_a_sample_of_a_tiny_space_goes_on_to_its_budget(toy):
    summary = cyquest.run("search=toy", "spaces.digits.length=3", "agent=uniform").summary
    assert summary["stopped_by"] == "patience"


def test_solutions_share_no_list(add):
    add(quantities={"fixed": cyquest.quantity(reads=())(lambda state: [[1, 2**70]])})
    solutions = cyquest.run(LIST, "record=[fixed]").solutions
    solutions[0].fixed[0].clear()
    assert solutions[0].fixed == solutions[1].fixed == [[1, 2**70]]


def test_the_callers_garbage_collector_is_left_as_it_was(toy):
    before = gc.get_threshold(), gc.get_freeze_count(), gc.isenabled()
    cyquest.run(LIST)
    with pytest.raises(cyquest.UserError):
        cyquest.run(LIST, "nonsense=1")
    assert (gc.get_threshold(), gc.get_freeze_count(), gc.isenabled()) == before


def test_compilation_shows_its_progress(add, cli, monkeypatch):
    from numba import njit

    monkeypatch.setattr("cyquest.execution.compilation._PATIENCE", 0)
    cyquest.run(LIST)

    @njit
    def doubled(number):
        return 2 * number

    add(terms={"twice": cyquest.objective(lambda state: doubled(state["digits"][0]))})
    assert "Compiling, which is done once: kernel 1 (" in cli("run", *LIST, "+terms=twice").out
    assert "Compiling" not in cli("run", *LIST, "+terms=twice").out
