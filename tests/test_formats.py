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
def test_a_released_folder_opens_and_resumes(released):
    shutil.copytree(released, "run")
    before = cyquest.load("run")
    expected = map(json.loads, released.with_suffix(".jsonl").read_text().splitlines())
    for solution, fields in zip(before.solutions, expected, strict=True):
        assert {name: solution[name] for name in fields} == fields

    # A key that had changed would let a known solution in a second time.
    for row in before.solutions.stored(np.arange(len(before.solutions))):
        problem = before.problem(row["polytope"])
        assert problem.hashes(problem.batch([row["state"]])).tolist() == [
            [row["key0"], row["key1"]]
        ]

    spent = before.summary["evaluations"]
    after = cyquest.resume("run", f"budget.evaluations={spent + 300}")
    assert after.summary["evaluations"] > spent
    assert main(["verify", "run", "--limit", "20"]) == 0
