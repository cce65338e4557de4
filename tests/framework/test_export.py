"""Tables, exports and reports of recorded quantities."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest

import cyquest
from cyquest.execution import tables
from cyquest.results import solutions as reading
from cyquest.results.report import values
from cyquest.results.text import nested_lists

LIST = ["search=toy", "agent=exhaustive"]


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.uint32, np.int64])
def test_integers_are_written_as_json_writes_them(dtype):
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    for shape in [(7,), (5, 1), (4, 9), (3, 1, 1), (3, 4, 2), (2, 3, 1, 2)]:
        array = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        array >>= rng.integers(limits.bits, size=shape).astype(dtype)
        array.flat[:2] = limits.min, limits.max
        expected = [json.dumps(row.tolist(), separators=(",", ":")).encode() for row in array]
        assert nested_lists(array, b"[]") == expected


def test_every_format_holds_the_finished_solutions(cli, monkeypatch):
    results = cyquest.run("polytope=h23", "agent=exhaustive", "budget.solutions=150")
    results = cyquest.resume(results.path, "budget.solutions=300")
    one_by_one = results.solutions.converted(
        np.arange(300), lambda block: map(block.finish, block.unfinished())
    )
    expected = list(one_by_one)
    monkeypatch.setattr(reading, "_FETCHED_BYTES", 100_000)
    assert list(results.solutions) == expected
    assert list(map(json.loads, cli("export", results.path).out.splitlines())) == expected
    rows = csv.DictReader(io.StringIO(cli("export", results.path, "--format", "csv").out))
    for row, solution in zip(rows, expected, strict=True):
        assert (row["h11"], row["h21"]) == ("23", "7")
        assert all(json.loads(row[k]) == solution[k] for k in solution.keys() - {"values"})
    text = cli("export", results.path, "--format", "mathematica").out
    for old, new in [("{", "["), ("}", "]"), ("<|", "{"), ("|>", "}"), (" ->", ":")]:
        text = text.replace(old, new)
    assert json.loads(text) == expected


def test_rows_that_need_finishing_keep_their_places(add, cli):
    def finish(record):
        record["last"] += 10 * (record["last"] % 2)

    last = cyquest.quantity(batched=True, finish=finish, finished=lambda c: c["last"] % 2 == 0)
    add(quantities={"last": last(lambda batch: batch["digits"][:, -1])})
    results = cyquest.run(LIST, "record=[last]", "+terms=staircase")
    exported = list(map(json.loads, cli("export", results.path).out.splitlines()))
    assert exported == list(results.solutions)
    assert {(s["digits"][-1], s["last"]) for s in exported} == {*enumerate([0, 11, 2, 13, 4])}


def test_a_limit_reads_only_the_parts_that_it_needs(toy, cli, monkeypatch):
    path = cyquest.run(LIST, "budget.solutions=9").path
    cyquest.resume(path, "budget.solutions=20")
    read, whole = tables.read_table, []

    def counted(part, *names):
        if part.parent.name == "solutions" and not names:
            whole.append(part.name)
        return read(part, *names)

    monkeypatch.setattr(tables, "read_table", counted)
    assert len(cli("export", path, "--limit", 9).out.splitlines()) == 9
    assert whole == ["part-000000.parquet"]


@pytest.mark.parametrize("reads", ["digits", ()])
def test_a_recorded_quantity_may_have_any_name(add, cli, digit_rows, reads):
    taken = ["polytope", "fitness", "draws", "values"]
    free = ["state", "key0", "evaluation", "run", "part", "staircase", "json"]
    add(quantities={name: cyquest.quantity(reads=reads)(lambda state: 77) for name in taken + free})
    record = f"record=[{','.join(taken + free)}]"
    path = cyquest.run(LIST, "+terms=staircase", record, "budget.solutions=9").path
    results = cyquest.resume(path, "budget.solutions=null")
    assert len(results.solutions) == len(digit_rows())
    first = json.loads(cli("export", path, "--limit", 1).out)
    assert first == results.solutions[0]
    assert {first[name] for name in [*free, *(f"quantities.{name}" for name in taken)]} == {77}
    assert (first["polytope"], first["draws"], first["values"]["digit_sum"]) == (0, 1, 1)
    assert (results.table == 77).all().sum() == len(taken + free)
    assert results.table.staircase[0] == first["values"]["staircase"]
    assert cli("export", path, "--format", "csv").out.splitlines()[1].count(",77") == 11
    assert cli("verify", path).code == 0


def test_a_term_may_have_a_columns_name(add):
    add(terms={"polytope": cyquest.objective(lambda state: 5.0)})
    table = cyquest.run(LIST, "+terms=polytope").table
    assert (set(table["polytope"]), set(table["values.polytope"])) == ({0}, {5})


def test_many_polytopes_carry_their_hodge_numbers(add, cli):
    size = cyquest.quantity(lambda state: len(state["triangles"]))
    add(quantities={"h11": size, "label": cyquest.quantity(lambda state: "text")})
    Path("ks.txt").write_text("5 1 1 1 1 1\n18 1 1 1 6 9\n24 1 1 2 8 12\n")
    results = cyquest.run("polytope.file=ks.txt", "agent=exhaustive", "record=[h11,label,heights]")
    expected = [(1, 101), (2, 272), (3, 243)]
    assert list(zip(results.table.h11, results.table.h21, strict=True)) == expected
    rows = list(csv.DictReader(io.StringIO(cli("export", results.path, "--format", "csv").out)))
    assert [(int(row["h11"]), int(row["h21"])) for row in rows] == expected
    sizes = [len(solution.triangles) for solution in results.solutions]
    assert [int(row["quantities.h11"]) for row in rows] == sizes
    assert results.table["quantities.h11"].tolist() == sizes

    ((caption, figure),) = values.figures(results)
    assert [axes.get_ylabel() for axes in figure.axes] == ["heights", "h11"]
    assert figure.axes[1].lines[0].get_xydata().tolist() == [[*p] for p in enumerate(sizes, 1)]
    assert cli("report", results.path).code == 0
    assert caption in re.findall("<figcaption>(.*?)<", (results.path / "report.html").read_text())
