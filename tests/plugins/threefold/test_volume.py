"""The tip, the objective `volume` and its verifier."""

import copy
import math

import daqp
import numpy as np
import pytest

import cyquest
from cyquest.cli import main
from cyquest.testing import check_term
from cyquest_plugins.polytopes import Polytope, named
from cyquest_plugins.threefold import kahler_volumes
from cyquest_plugins.threefold.reference import Reference
from cyquest_plugins.threefold.solver import TipSolver
from cyquest_plugins.threefold.verify import verify_tip, verify_volume


def feature(problem, batch, name):
    column = problem.feature_names("triangulation").index(name)
    return problem.features(batch, "triangulation")[..., column]


def gains_of(problem, batch):
    """The estimated change of log10(volume) with each move of one state."""
    mask, gains = problem.space.mask(batch.states), np.zeros(problem.space.n_moves)
    gains[mask[0]] = kahler_volumes.responses[0].estimate(batch, mask)[:, 0]
    return gains


def neighbours(problem, batch):
    moves = np.flatnonzero(problem.space.mask(batch.states)[0])
    return moves, problem.batch(problem.space.move(batch.states.repeat(len(moves), 0), moves))


def climb(problem, batch):
    """Follow the estimated gains uphill; yields every neighbour tried."""
    while True:
        gains = gains_of(problem, batch)
        moves = np.flatnonzero(problem.space.mask(batch.states)[0])
        for move in moves[np.argsort(-gains[moves])][:60]:
            tried = problem.batch(problem.space.move(batch.states, np.array([move])))
            yield tried
            if tried.value("volume")[0] > batch.value("volume")[0]:
                batch = tried
                break
        else:
            return


@pytest.fixture
def solution(record_of):
    def export(batch):
        record = record_of(next(iter(batch)), "basis", "tip")
        return record | {"values": {"volume": batch.value("volume")[0]}}

    return export


@pytest.mark.parametrize("h11", [8, 15, 25, 40, 60])
def test_warm_tips_equal_a_library_solver(ladder, problem_on, regular_batch, h11):
    problem, rng = problem_on(ladder(h11)[-1]), np.random.default_rng(h11)
    batch = regular_batch(problem, 3)
    for step in range(60):
        moved = problem.space.move(
            batch.states, cyquest.random_moves(problem.space.mask(batch.states), rng)
        )
        states = np.where(problem.batch(moved)["regular"][:, None], moved, batch.states)
        # Now and then a lane gets another's state, which is far from its own.
        batch = problem.batch(states, np.roll(np.arange(3), step // 25))
        tips, volumes = batch["tip"], batch.value("volume")
        if step % 12 == 1:
            state = list(batch)[step % 3]
            walls = state["kahler_walls"].astype(float)
            bounds = np.full(len(walls), 1e30), np.ones(len(walls))
            tip, _, status, _ = daqp.solve(np.eye(h11), np.zeros(h11), walls, *bounds)
            assert status == 1
            assert np.allclose(tips[step % 3], tip, atol=1e-6 * np.linalg.norm(tip))
            volume = state["intersection_numbers"] @ tip @ tip @ tip / 6
            assert volumes[step % 3] == pytest.approx(math.log10(volume), abs=1e-6)


def test_the_quintic_which_has_no_edge_walls(problem_on):
    problem = problem_on(Polytope([[-1, -1, -1, -1], *np.eye(4, dtype=int).tolist()]))
    batch = problem.batch(problem.space.sample(1, np.random.default_rng(0)))
    assert batch["tip"][0] == pytest.approx([1])
    assert batch.value("volume")[0] == pytest.approx(math.log10(5 / 6))


def test_every_class_of_h23():
    problem = cyquest.make_problem("search=volume")
    outer = next(iter(problem.batch(problem.space.sample(1, np.random.default_rng(0)))))
    chunks = problem.spaces["triangulation"].enumerate(outer, problem.terms)
    volumes = np.concatenate(
        [problem.batch(chunk, np.zeros(len(chunk), int)).value("volume") for chunk in chunks]
    )
    volumes = volumes[~np.isnan(volumes)]
    assert len(volumes) == 331_192
    assert np.unique(volumes.round(7))[-3:] == pytest.approx([5.13951, 5.14048, 5.142], abs=2e-5)
    assert (volumes.min(), np.median(volumes)) == pytest.approx((2.5901, 3.5616), abs=1e-4)


def test_threads_change_nothing(ladder, problem_on, regular_batch):
    results = []
    for threads in 1, 3:
        problem = problem_on(ladder(40)[0], threads=threads)
        batch = problem.batch(regular_batch(problem, 12).states, np.arange(12) % 5)
        results.append((batch["tip"], problem.features(batch, "triangulation", [kahler_volumes])))
    for one, three in zip(*results, strict=True):
        assert np.array_equal(one, three)


def climbs(problem, rng):
    """Climb from several random states, each repaired until it is regular."""
    for states in problem.space.sample(6, rng)[:, None]:
        while not (batch := problem.batch(states))["regular"][0]:
            gains = feature(problem, batch, "regularity.gain") + rng.random(problem.space.n_moves)
            moves = np.where(problem.space.mask(states), gains, -9).argmax(axis=1)
            states = problem.space.move(states, moves)
        yield from climb(problem, batch)


def test_thin_cones_stay_exact_up_to_the_limit(problem_on, solution):
    problem, batch = problem_on(named("h491")), None
    for tried in climbs(problem, np.random.default_rng(0)):
        verdict = problem.judge(tried)[0]
        if verdict == cyquest.UNDECIDED and batch and np.linalg.norm(batch["tip"]) > 1e10:
            break
        batch = tried if verdict == 1 else batch
    assert verdict == cyquest.UNDECIDED
    assert np.isnan(tried.value("volume")[0])
    record = solution(batch)
    verify_tip(record)
    verify_volume(record)


def test_volume_keeps_the_contract_of_a_term():
    check_term("volume", "search=triangulations", "polytope=h23")


def test_the_bulk_search_finds_cytools_walls(problem_on, regular_batch, solution):
    batch = regular_batch(problem_on(named("h23")), 1)
    geometry, heights = Reference(solution(batch)).geometry, batch["tip_heights"][0]
    for bound in 1.001, 1e9:
        expected = geometry.walls[geometry.walls @ heights < bound]
        found = list(geometry.walls_below(heights, bound))
        assert np.array_equal(np.unique(found, axis=0), np.unique(expected, axis=0))


@pytest.mark.parametrize("h11", [15, 60])
def test_the_verifier_finds_each_fault(ladder, problem_on, regular_batch, solution, h11):
    batch = regular_batch(problem_on(ladder(h11)[-1]), 1)
    good = solution(batch)
    verify_tip(good)
    verify_volume(good)

    # Another vertex of the stretched cone: on as many walls as the tip, but longer.
    walls = batch["kahler_walls"][0].astype(float)
    bounds = np.full(len(walls), 1e30), np.ones(len(walls))
    pull = np.linalg.norm(good["tip"]) * np.random.default_rng(0).normal(size=h11)
    other = daqp.solve(np.eye(h11), pull, walls, *bounds, primal_tol=1e-9)[0]
    for change, message in [
        ({"tip": np.multiply(good["tip"], 0.999)}, "outside"),
        ({"tip": np.multiply(good["tip"], 1.001)}, "on no wall"),
        ({"tip": other}, "not the shortest"),
        ({"basis": good["basis"][::-1]}, "default basis"),
    ]:
        with pytest.raises(cyquest.InvalidSolution, match=message):
            verify_tip(good | change)
    wrong = copy.deepcopy(good)
    wrong["values"]["volume"] += 1e-5
    with pytest.raises(cyquest.InvalidSolution, match="volume at the Kähler point"):
        verify_volume(wrong)


def test_a_negative_weight_minimises():
    settings = "search=volume", "agent=random_walk", "budget.evaluations=300", "keep=2"
    high, low = (
        cyquest.run(*settings, f"terms.volume.weight={weight}", quiet=True) for weight in (1, -1)
    )
    assert low.summary["best"]["volume"] < 3.3 < 4 < high.summary["best"]["volume"]
    assert {"basis", "tip"} <= set(low.solutions[0])
    assert main(["verify", str(low.path)]) == 0


def test_volume_is_refused_up_to_symmetry():
    with pytest.raises(cyquest.UserError, match="invariant"):
        cyquest.run("search=volume", "up_to_symmetry=true", quiet=True)


def test_classes_whose_tip_is_out_of_reach_are_kept_apart(monkeypatch):
    solve = TipSolver.solve

    def limited(*arguments):
        tips = solve(*arguments)
        return np.where(np.linalg.norm(tips, axis=1, keepdims=True) < 40, tips, np.nan)

    monkeypatch.setattr(TipSolver, "solve", limited)
    overrides = "search=volume", "agent=random_walk", "budget.evaluations=500"
    results = cyquest.run(*overrides, "record=[kahler_metric]", quiet=True)
    assert len(results.solutions) and len(results.undecided)
    assert all(np.linalg.norm(solution.tip) < 40 for solution in results.solutions)
    assert "ran into the limit" in results.summary["caveats"][0]
    state = results.undecided[0]
    assert (state.tip, state.kahler_metric, state["values"]["volume"]) == (None, None, None)
    assert state.to_cytools().is_fine()
    for form in ("jsonl", "csv", "mathematica"):
        assert main(["export", str(results.path), "--undecided", "--format", form]) == 0


def test_a_term_that_only_reads_volumes_is_told_of_the_limit(monkeypatch):
    @cyquest.objective(reads="divisor_volumes")
    def largest(state):
        return state["divisor_volumes"].max()

    solve = TipSolver.solve

    def limited(*arguments):
        tips = solve(*arguments) * 1e10
        return np.where(np.linalg.norm(tips, axis=1, keepdims=True) < 4e11, tips, np.nan)

    monkeypatch.setattr(TipSolver, "solve", limited)
    overrides = "polytope=h23", "agent=random_walk", "budget.evaluations=500"
    results = cyquest.run(*overrides, terms=[largest], quiet=True)
    assert "ran into the limit" in results.summary["caveats"][0]
