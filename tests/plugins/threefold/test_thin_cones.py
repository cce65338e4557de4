"""The extreme classes that searches reach, against rational arithmetic."""

import json
from fractions import Fraction

import numpy as np
import pytest

import cyquest
from cyquest.cli import main
from cyquest.core.deadline import OutOfTime
from cyquest_plugins.polytopes import Polytope
from cyquest_plugins.threefold import extremal_rays, verify
from cyquest_plugins.threefold.reference import Reference


@pytest.fixture(scope="module", params=[100, 150, 200, 491])
def winner(request, data, problem_on):
    """The batch of the best solution of `search=volume`, whose tip has a norm of 1e9 to 1e12."""
    records = map(json.loads, (data / "thin_cones.jsonl").read_text().splitlines())
    (record,) = (r for r in records if r["h11"] == request.param)
    return problem_on(Polytope(record["vertices"])).batch([record["state"]])


def test_volumes_are_right_to_the_last_digits(winner, record_of):
    (state,) = winner
    record = record_of(state, "tip", "curve_volumes", "kahler_metric")
    exact = Reference(record).exact
    assert np.linalg.norm(state["tip"]) > 1e9
    assert np.allclose(state["divisor_volumes"], np.array(exact.divisors[1:], float), 1e-7, 0)
    assert Fraction(state["kahler_volumes"].total) / exact.total == pytest.approx(1, abs=1e-13)
    verify.verify_curve_volumes(record)
    verify.verify_metric(record)
    assert np.linalg.eigvalsh(state["kahler_metric"]).min() > 0


def test_the_error_bound_covers_the_solvers_history(winner):
    problem, rng = winner.problem, np.random.default_rng(0)
    cold = winner["kahler_volumes"]
    for move in rng.choice(np.flatnonzero(problem.space.mask(winner.states)), 8):
        problem.batch(problem.space.move(winner.states, np.array([move]))).value("volume")
        warm = problem.batch(winner.states)["kahler_volumes"]
        assert (np.abs(warm.divisors - cold.divisors) <= warm.errors + cold.errors).all()
    assert (cold.errors <= 0.01 * cold.divisors).all()


def test_the_least_volume_is_found(winner, record_of):
    (state,) = winner
    verify.verify_least_volume(record_of(state, "least_volume"))


def test_the_summary_says_when_the_limit_was_reached(winner):
    near = np.linalg.norm(winner["tip"]) > 1e10
    assert ("ran into the limit" in "".join(winner.problem.caveats(winner))) == near


def test_recorded_volumes_on_h491_are_positive_and_verify():
    overrides = "polytope=h491", "agent=best_first", "budget.solutions=1"
    results = cyquest.run(*overrides, "record=[divisor_volumes]", quiet=True)
    assert min(results.solutions[0].divisor_volumes) > 0.49
    assert main(["verify", str(results.path)]) == 0


def test_rays_give_up_when_the_run_is_over():
    # These walls are near a cyclic polytope, so the cone has a vast number of rays.
    angles = np.outer(np.linspace(0, 2 * np.pi, 60, endpoint=False), np.arange(1, 8))
    walls = np.column_stack([np.ones(60), np.cos(angles), np.sin(angles)])
    walls = np.rint(3 * walls).astype(int)
    with pytest.raises(OutOfTime):
        extremal_rays(walls, cyquest.Deadline(lambda: True))
