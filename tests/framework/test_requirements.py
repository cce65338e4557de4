"""Quantities that need a constraint which is absent or undecided, and the caveats of a run."""

import numpy as np
import pytest

import cyquest


def _small(batch):
    return np.where(batch["digits"][:, 0] < 4, 1, cyquest.UNDECIDED)


def _at_the_limit(state):
    return {3: "The best is at the limit.", 4: "Some are past the limit."}.get(state["digits"][0])


@pytest.fixture
def limited(add):
    """The quantity `first`, which is undecided where the first digit is 4."""
    small = cyquest.constraint(batched=True, holds=_small, caveat=_at_the_limit)
    first = cyquest.quantity(batched=True, requires="small", records="last")
    add(
        quantities={
            "first": first(lambda batch: batch["digits"][:, 0]),
            "last": cyquest.quantity(lambda state: state["digits"][-1]),
        },
        terms={
            "small": small(lambda batch: _small(batch) == 1),
            "lead": cyquest.objective(lambda state: state["first"]),
            "even": cyquest.constraint(lambda state: state["first"] % 2 == 0),
            "declared": cyquest.objective(reads="first")(lambda state: state["first"]),
        },
    )


STATES = [[2, 4, 0, 0], [3, 3, 0, 0], [4, 2, 0, 0]]


def test_a_term_is_undefined_where_an_absent_requirement_fails(limited):
    problem = cyquest.make_problem("search=toy", "+terms=lead")
    assert "small" not in problem.terms
    assert np.array_equal(problem.batch(STATES).value("lead"), [2, 3, np.nan], equal_nan=True)


@pytest.mark.parametrize("term", [["+terms=even"], ["+terms=declared", "terms.declared.max=2"]])
def test_a_constraint_that_cannot_be_tested_is_undecided(limited, term):
    problem = cyquest.make_problem("search=toy", *term)
    assert problem.judge(problem.batch(STATES)).tolist() == [1, 0, cyquest.UNDECIDED]


@pytest.mark.parametrize("use", ["+terms=declared", "record=[first]"])
def test_a_quantity_brings_its_records(limited, use):
    assert "last" in cyquest.make_problem("search=toy", use).composition.records


@pytest.mark.parametrize("weight", [1, -1])
def test_the_summary_has_the_caveats_of_the_best_and_the_undecided(limited, cli, weight):
    terms = "+terms=declared", f"terms.declared.weight={weight}"
    printed = cli("run", "search=toy", "agent=exhaustive", *terms, "hydra.run.dir=out").out
    expected = {"Some are past the limit.", *["The best is at the limit."] * (weight > 0)}
    assert set(cyquest.load("out").summary["caveats"]) == expected
    assert {line for line in printed.splitlines() if "the limit" in line} == expected
