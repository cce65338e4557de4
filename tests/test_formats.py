"""Folders written by released versions open whole, and resume."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import cyquest
from cyquest.cli import main

RELEASED = sorted(
    path.parent for path in (Path(__file__).parent / "data").glob("format*/*/run.json")
)


@pytest.mark.parametrize("released", RELEASED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_released_folder_opens_and_resumes(released, capsys):
    shutil.copytree(released, "run")
    before = cyquest.load("run")
    expected = list(map(json.loads, released.with_suffix(".jsonl").read_text().splitlines()))
    assert main(["export", "run"]) == 0
    output = capsys.readouterr()
    assert not output.err
    for solutions in before.solutions, map(json.loads, output.out.splitlines()):
        for solution, fields in zip(solutions, expected, strict=True):
            assert {name: solution[name] for name in fields} == fields
    assert before.table["fitness"].tolist() == [fields["fitness"] for fields in expected]
    assert sum(p.evaluations for p in before.progress.values()) == before.summary["evaluations"]
    if size := before.summary["front"]:
        assert len(before.front) == size
    elif before.config["keep"]:
        assert before.front[0] == before.solutions[0]

    # A key that had changed would let a known solution in a second time.
    for row in before.solutions.stored(np.arange(len(before.solutions))):
        problem = before.problem(row["polytope"])
        assert problem.hashes(problem.batch([row["state"]])).tolist() == [
            [row["key0"], row["key1"]]
        ]

    spent, shared = before.summary["evaluations"], before.config["budget"].get("total_evaluations")
    after = cyquest.resume("run", f"budget.{'total_' * bool(shared)}evaluations={spent + 300}")
    assert after.summary["evaluations"] > spent
    assert main(["verify", "run", "--limit", "20"]) == 0
