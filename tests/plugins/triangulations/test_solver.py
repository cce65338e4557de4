"""Certificates, checked here in Python integers, and the slow route behind them."""

import importlib
import sys
import time

import numpy as np
import pytest
from scipy.optimize import linprog

import cyquest
from cyquest_plugins.triangulations import Solver, exact, simplex


def free_walk(complex_, rng, steps):
    states = [complex_.sample(rng, 1)]
    for _ in range(steps):
        flipped = complex_.flipped(states[-1])[0]
        row = rng.choice(np.flatnonzero(flipped >= 0))
        states.append(complex_.replace(states[-1], row, flipped[row]))
    return complex_.circuits(np.concatenate(states))


def solver_for(complex_):
    return Solver(complex_.n_edges, complex_.n_points)


def assert_proved(circuits, certificate):
    for own, regular, heights, weights in zip(circuits, *certificate, strict=True):
        rows = exact.dense(own, len(heights))
        if regular:
            values = (heights.astype(object)[own[:, 0]] * own[:, 1]).sum(axis=1)
            assert (2 * values >= np.abs(rows).sum(axis=1)).all()
            assert not weights.any()
        else:
            whole = exact.whole_weights(rows, weights)
            used = np.flatnonzero(weights)
            assert len(used) and (whole[used] > 0).all()
            assert not (whole[used] @ rows[used]).any()
            assert np.allclose((whole / whole.max()).astype(float), weights / weights.max())


def dimension_by_one_program(rows):
    """The rows that can be positive reach 1 together; the others vanish on the cone."""
    m, n = rows.shape
    cost, bounds = np.append(np.zeros(n), -np.ones(m)), [(None, None)] * n + [(0, 1)] * m
    slacks = linprog(cost, np.hstack([-rows, np.eye(m)]), np.zeros(m), bounds=bounds).x[n:]
    return n - (np.linalg.matrix_rank(rows[slacks < 0.5]) if (slacks < 0.5).any() else 0)


@pytest.fixture
def no_slow_route(monkeypatch):
    monkeypatch.delattr(exact, "decide")


@pytest.mark.parametrize(
    ("size", "steps"), [("delta1", 300), ("delta2", 300), (100, 600), (200, 150)]
)
@pytest.mark.usefixtures("no_slow_route")
def test_certificates_along_a_walk_and_after_jumps(complex_of, size, steps, rng):
    complex_ = complex_of(size)
    jumps = complex_.circuits(complex_.sample(rng, 30))
    circuits = np.concatenate([free_walk(complex_, rng, steps), jumps])
    certificate = solver_for(complex_).certify(circuits)
    assert 0 < certificate.regular.sum() < len(circuits)
    assert_proved(circuits, certificate)


@pytest.mark.usefixtures("no_slow_route")
def test_obstructions_too_large_for_floats(complex_of, rng):
    complex_ = complex_of("h491")
    circuits = complex_.circuits(complex_.sample(rng, 6))
    certificate = solver_for(complex_).certify(circuits)
    assert (certificate.obstruction % 1).any()
    assert_proved(circuits, certificate)


@pytest.mark.parametrize("size", ["delta1", 100, 150])
@pytest.mark.usefixtures("no_slow_route")
def test_cone_dimension_against_a_linear_program(complex_of, size, rng):
    complex_ = complex_of(size)
    circuits = complex_.circuits(complex_.sample(rng, 12))
    solver = solver_for(complex_)
    expected = [dimension_by_one_program(exact.dense(c, complex_.n_points)) for c in circuits]
    assert min(expected) < complex_.n_points
    assert solver.cone_dimensions(circuits).tolist() == expected
    assert_proved(circuits, solver.certify(circuits))


@pytest.mark.parametrize(("size", "steps"), [(60, 300), (150, 300), ("h491", 12)])
@pytest.mark.usefixtures("no_slow_route")
def test_what_a_lane_carries_over_a_flip_equals_a_fresh_solve(complex_of, size, steps, rng):
    complex_ = complex_of(size)
    circuits, solver = free_walk(complex_, rng, steps), solver_for(complex_)
    proofs, dimensions = [], []
    for own in circuits[:, None]:
        proofs.append(solver.certify(own))
        dimensions += solver.cone_dimensions(own).tolist()
    assert min(dimensions) < complex_.n_points
    assert dimensions == [solver_for(complex_).cone_dimensions(own)[0] for own in circuits[:, None]]
    assert_proved(circuits, map(np.concatenate, zip(*proofs, strict=True)))


@pytest.mark.parametrize("size", ["delta1", 100])
def test_a_spoilt_warm_start_changes_no_verdict(complex_of, size, rng):
    complex_ = complex_of(size)
    circuits = free_walk(complex_, rng, 60)
    expected = solver_for(complex_).certify(circuits).regular
    solver = solver_for(complex_)
    for own, regular in zip(circuits[:, None], expected, strict=True):
        start, factors = solver._starts, solver._starts.factors
        floats = start.values, start.heights, start.norms, start.costs, *factors[2:5]
        array = floats[rng.integers(len(floats))]
        array *= 1 + rng.choice([1e-7, 1e-2, 1.0]) * rng.random(array.shape)
        certificate = solver.certify(own)
        assert certificate.regular[0] == regular
        assert_proved(own, certificate)


@pytest.mark.parametrize(
    ("size", "highs_fails"), [("delta1", False), ("delta1", True), (100, False)]
)
def test_the_slow_route_agrees(complex_of, size, highs_fails, rng, monkeypatch):
    complex_ = complex_of(size)
    circuits = complex_.circuits(complex_.sample(rng, 6))
    expected = solver_for(complex_).cone_dimensions(circuits)
    assert len(set(expected)) > 1

    def unsure(starts, scratch, states, lanes, circuits, present, answers):
        answers.verdicts[states] = simplex.UNSURE

    monkeypatch.setattr(simplex, "solve", unsure)
    if highs_fails:
        monkeypatch.setattr(
            exact, "_with_highs", lambda rows, _: (True, np.ones(rows.shape[1], object))
        )
    certificate = solver_for(complex_).certify(circuits)
    assert (certificate.regular == (expected == complex_.n_points)).all()
    assert_proved(circuits, certificate)
    assert (solver_for(complex_).cone_dimensions(circuits) == expected).all()


def test_heights_beyond_64_bits():
    """In a chain where each difference is over 30 times the last, floats fail."""
    n = 24
    chain = [[[i, i + 1, i + 2, (i + 3) % n], [30, -31, 1, 0]] for i in range(n - 2)]
    circuits = np.array([[*chain, [[0, 1, 2, 3], [-1, 1, 0, 0]]]], np.int16)
    certificate = Solver(n - 1, n).certify(circuits)
    assert certificate.regular[0]
    assert not certificate.heights.any()
    found, heights = exact.decide(exact.dense(circuits[0], n), np.zeros(n - 1, bool))
    assert found
    assert heights.max() - heights.min() > 30**22


@pytest.mark.parametrize("size", ["delta1", 100])
def test_a_failed_lane_is_retried_without_the_slow_route(complex_of, size, rng, monkeypatch):
    complex_ = complex_of(size)
    circuits = complex_.circuits(complex_.sample(rng, 12))
    expected, solve, calls = solver_for(complex_).certify(circuits).regular, simplex.solve, []

    def failing_at_first(starts, scratch, states, lanes, circuits, present, answers):
        solve(starts, scratch, states, lanes, circuits, present, answers)
        if not calls:
            answers.verdicts[states] = simplex.UNSURE
        calls.append(len(states))

    monkeypatch.setattr(simplex, "solve", failing_at_first)
    monkeypatch.delattr(exact, "decide")
    certificate = solver_for(complex_).certify(circuits)
    assert (certificate.regular == expected).all() and 0 < expected.sum() < 12
    assert_proved(circuits, certificate)


def test_a_state_that_is_not_settled_in_time_is_undecided(monkeypatch):
    def unsure(starts, scratch, states, lanes, circuits, present, answers):
        answers.verdicts[states] = simplex.UNSURE

    cyquest.make_problem("polytope=delta1")  # lists the faces' triangulations, once and for all
    monkeypatch.setattr(simplex, "solve", unsure)
    monkeypatch.setattr(exact, "_with_highs", lambda rows, _: (False, np.zeros(len(rows), object)))
    monkeypatch.setattr(exact, "_rational_simplex", lambda *_: time.sleep(600))
    overrides = "polytope=delta1", "agent=exhaustive"
    summary = cyquest.run(
        overrides, "quantities.certificate.seconds=0.01", "budget.evaluations=2",
        "terms.regularity.measure=delaunay", quiet=True,
    ).summary  # fmt: skip
    assert (summary["solutions"], summary["undecided"], summary["complete"]) == (0, 2, False)
    summary = cyquest.run(
        overrides, "quantities.certificate.seconds=3600", "budget.seconds=0.3", quiet=True
    ).summary
    assert (summary["solutions"], summary["stopped_by"]) == (0, "seconds")


def test_an_edit_to_a_callee_in_another_file_is_compiled_again(tmp_path, monkeypatch):
    header = "from cyquest_plugins.triangulations.simplex.compiling import entry_point, kernel\n"
    (tmp_path / "caller.py").write_text(
        f"{header}from callee import inner\n@entry_point\ndef outer(): return inner()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    answers, hits = [], []
    for number in (1, 1, 20):
        (tmp_path / "callee.py").write_text(f"{header}@kernel\ndef inner(): return {number}\n")
        outer = importlib.import_module("caller").outer
        answers.append(outer())
        hits.append(outer.stats.cache_hits.total())
        del sys.modules["caller"], sys.modules["callee"]
    assert (answers, hits[1]) == ([1, 1, 20], 1)
