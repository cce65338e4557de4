"""A run whose input, plugins or folder have changed makes no false claim."""

import errno
import fcntl
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cyquest
from cyquest.execution.folder import TABLES

LIST = ["search=toy", "agent=exhaustive"]
WEIGHTS = ["5 1 1 1 1 1\n", "18 1 1 1 6 9\n", "8 1 1 2 2 2\n"]
PLUGIN = """
import numpy as np
import cyquest

LIMIT = 2
FACTORS = np.array([1, 1, 0, 0])

def total(digits):
    return digits @ FACTORS

@cyquest.quantity
def load(state):
    return total(state["digits"])

@cyquest.constraint
def light(state):
    "Not too much in front."
    return state["load"] <= LIMIT

@cyquest.hookimpl
def cyquest_terms():
    return {"light": light}

@cyquest.hookimpl
def cyquest_quantities():
    return {"load": load}
"""


def refused(result, *words):
    assert (result.code, result.err.count("\n")) == (2, 1), result.err
    assert all(word in result.err for word in words), result.err


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def plugin(toy, monkeypatch):
    def load(source):
        module = ModuleType("mine")
        monkeypatch.setitem(sys.modules, "mine", module)
        exec(source, vars(module))
        cyquest.register(module)

    return load


@pytest.fixture
def in_three_parts(toy):
    def run(*overrides):
        cyquest.run("search=toy", overrides, "budget.evaluations=60", "hydra.run.dir=run")
        cyquest.resume("run", "budget.evaluations=120")
        return cyquest.resume("run", "budget.evaluations=170")

    return run


def rewrite(part, change):
    table = pq.read_table(part)
    rows = table.to_pylist()
    change(rows)
    pq.write_table(pa.Table.from_pylist(rows, table.schema), part)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([2, 0, 1], "polytope 0 is not the one"),
        ([0, 2], "polytope 1 is not the one"),
        ([0], "polytope 1 is gone"),
    ],
)
def test_a_changed_input_file_is_refused(cli, lines, cause):
    Path("ks.txt").write_text("".join(WEIGHTS[:2]))
    cyquest.run("polytope.file=ks.txt", "agent=exhaustive", "hydra.run.dir=run")
    before = contents("run")
    Path("ks.txt").write_text("".join(WEIGHTS[line] for line in lines))
    refused(cli("resume", "run", "budget.seconds=9"), "the input has changed", cause)
    assert contents("run") == before

    Path("ks.txt").write_text("# polytopes may be added at the end\n" + "".join(WEIGHTS))
    results = cyquest.resume("run")
    assert (results.table.h21.tolist(), results.summary["complete"]) == ([101, 272, 86], True)


@pytest.mark.parametrize(
    ("old", "new"),
    [("<= LIMIT", "< LIMIT"), ("= 2", "= 3"), ("1, 1, 0", "1, 2, 0"), ("@ FACT", "@ -FACT")],
)
def test_an_edited_term_is_refused(plugin, cli, old, new):
    plugin(PLUGIN)
    cyquest.run(LIST, "+terms=light", "budget.solutions=12", "hydra.run.dir=run")
    plugin(PLUGIN.replace(old, new))
    refused(cli("resume", "run", "budget.solutions=null"), "term 'light' has been edited")
    stricter = new in ("< LIMIT", "1, 2, 0")
    assert cli("verify", "run").code == stricter


def test_edits_that_leave_a_term_alone_are_not_refused(plugin, digit_rows):
    plugin(PLUGIN)
    cyquest.run(LIST, "+terms=light", "budget.solutions=12", "hydra.run.dir=run")
    reworded = PLUGIN.replace("in front.", "at first.").replace("def total", "# sum\n\ndef total")
    plugin(reworded + "\nOTHER = 5\ndef unused(): return OTHER")
    results = cyquest.resume("run", "budget.solutions=null")
    assert len(results.solutions) == sum(row[0] + row[1] <= 2 for row in digit_rows())


def test_without_fingerprints_the_stored_solutions_show_an_edit(plugin, cli):
    plugin(PLUGIN)
    cyquest.run(LIST, "+terms=light", "budget.solutions=12", "hydra.run.dir=run")
    Path("run/run.json").write_text('{"format": 1}')
    plugin(PLUGIN.replace("= 2", "= 0"))
    refused(cli("resume", "run", "budget.solutions=null"), "term 'light' has changed")
    plugin(PLUGIN)
    assert cyquest.resume("run", "budget.solutions=null").summary["complete"]


@pytest.mark.parametrize("objective", [[], ["+terms=staircase", "keep=2"]])
def test_any_lost_part_is_noticed(in_three_parts, cli, objective):
    in_three_parts("agent=random_walk", "agent.n_envs=8", *objective)
    assert cli("verify", "run").code == 0
    parts = sorted(Path("run").glob("*/part-*"))
    assert {part.parent.name for part in parts} == set(TABLES) - {"undecided"}
    for part in parts:
        shutil.copytree("run", "copy")
        Path("copy", *part.parts[1:]).unlink()
        assert cli("verify", "copy").code == 1, part
        # Counters that are lost from the end are only as a kill would have left them.
        if part != sorted(Path("run/progress").iterdir())[-1]:
            refused(cli("resume", "copy", "budget.evaluations=999"), "cannot go on")
            assert "warning" in cli("export", "copy").err
        shutil.rmtree("copy")


def test_lost_counters_lose_no_solution(in_three_parts, digit_rows, cli):
    in_three_parts("agent=exhaustive")
    shutil.rmtree("run/progress")
    results = cyquest.resume("run", "budget.seconds=99")
    assert sorted(tuple(s.digits) for s in results.solutions) == sorted(digit_rows())
    assert cli("verify", "run").code == 0


@pytest.mark.parametrize(
    ("copied", "message"),
    [(["state", "triangles", "heights"], "its key"), (["triangles", "heights"], "equals an")],
)
def test_verify_notices_equal_rows_under_different_keys(cli, copied, message):
    cyquest.run("polytope=delta1", "agent=exhaustive", "budget.solutions=3", "hydra.run.dir=run")
    (part,) = Path("run/solutions").iterdir()
    rewrite(part, lambda rows: rows[2].update({name: rows[0][name] for name in copied}))
    result = cli("verify", "run")
    assert (result.code, result.err.count("\n"), message in result.err) == (1, 1, True)


@pytest.mark.parametrize("search", [[*LIST, "+terms=staircase"], ["search=fermat", "agent=anneal"]])
def test_verify_notices_a_changed_fitness(toy, cli, search):
    cyquest.run(search, "budget.solutions=9", "hydra.run.dir=run")
    assert cli("verify", "run").code == 0
    (part,) = Path("run/solutions").iterdir()
    rewrite(part, lambda rows: rows[4].update(fitness=rows[4]["fitness"] - 1e-5))
    result = cli("verify", "run")
    assert (result.code, "fails its fitness" in result.err) == (1, True)


@pytest.mark.parametrize("name", ["summary.json", "run.json", "config.yaml", "checkpoint.npz"])
@pytest.mark.parametrize("share", [0, 0.5, 0.9])
def test_an_empty_or_cut_file_gets_one_line(toy, cli, name, share):
    cyquest.run("search=toy", "agent=q_table", "budget.evaluations=50", "hydra.run.dir=run")
    file = Path("run", name)
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    result = cli("verify", "run")
    assert result.code in (1, 2) and result.err.count("\n") == 1 and name in result.err
    if name != "checkpoint.npz":
        refused(cli("export", "run"), name)
    if name == "summary.json":
        assert cli("resume", "run").code == cli("verify", "run").code == 0
    else:
        refused(cli("resume", "run", "budget.evaluations=99"), name)


def test_a_larger_budget_goes_on_after_a_guess_that_nothing_is_left(toy):
    first = cyquest.run("search=toy", "agent=random_walk", "budget.solutions=999").summary
    assert (first["stopped_by"], first["complete"]) == ("exhausted", False)
    (path,) = Path("runs").iterdir()
    assert cyquest.resume(path).summary["evaluations"] == first["evaluations"]
    more = first["evaluations"] + 500
    assert cyquest.resume(path, f"budget.evaluations={more}").summary["evaluations"] == more


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_flock(toy, cli, monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)
    assert cli("run", *LIST, "budget.solutions=5", "hydra.run.dir=run").code == 0
    marker = Path("run/.owner")
    assert not marker.exists()
    for owner in f"{os.getpid()} on {socket.gethostname()}", "7 on another-node":
        marker.write_text(owner)
        refused(cli("resume", "run"), owner, f"delete {marker}")

    os.utime(marker, (0, 0))
    assert cli("resume", "run", "budget.solutions=6").code == 0
    with subprocess.Popen(["true"]) as dead:
        marker.write_text(f"{dead.pid} on {socket.gethostname()}")
    assert cli("resume", "run", "budget.solutions=7").code == 0
    assert json.loads(Path("run/summary.json").read_text())["solutions"] == 7
