"""`dqn` on objectives that come with no features."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cyquest
from cyquest.agents.dqn.climbing import kernels
from cyquest.agents.dqn.climbing.regression import Regression

WIDE = "search=toy ~terms.digit_sum spaces.digits.length=30 spaces.digits.base=9 cache=100000"
SLOPES = np.random.default_rng(0).normal(size=30)
BEST = 8 * SLOPES.clip(0).sum()


def run(overrides):
    return cyquest.run(overrides.split(), quiet=True)


def best(overrides, term):
    return run(f"{overrides} +terms={term}").summary["best"][term]


@pytest.fixture
def calls(add):
    """Adds some terms, and lists the states on which `sloped` is called."""
    calls = []
    response = cyquest.Response(lambda batch: batch["digits"], grid=(0, 8, 1))

    @cyquest.quantity(batched=True, reads="digits", responses=[response])
    def shown(batch):
        return batch["digits"]

    @cyquest.quantity(reads="digits")
    def doubled(state):
        return 2 * state["shown"]

    def sloped(state):
        calls.append(state["digits"].tobytes())
        return state["doubled"] @ SLOPES / 2

    terms = {
        "sloped": sloped,
        "blind": lambda state: state["digits"] @ SLOPES,
        "steep": lambda state: np.exp(state["shown"] @ SLOPES / 2),
        "threes": lambda state: -np.abs(state["shown"] - 3).sum(),
        "holed": lambda state: cyquest.UNDEFINED if state["shown"][0] == 8 else sloped(state),
    }
    add(
        quantities={"shown": shown, "doubled": doubled},
        terms={name: cyquest.objective(function) for name, function in terms.items()},
    )
    return calls


def test_a_term_is_fitted_to_what_it_reads_through_another_quantity(calls):
    search = f"{WIDE} budget.evaluations=200"
    assert (ours := best(search, "sloped")) == pytest.approx(BEST, rel=0.005)
    # The same term gains less where it reads nothing that has a response.
    assert best(search, "blind") < ours
    for rival in "anneal", "genetic", "best_first":
        assert best(f"{WIDE} budget.evaluations=400 agent={rival}", "sloped") < ours


def test_a_sum_over_the_entries_is_learnt_sooner_than_its_slopes_could_be(calls):
    assert best(f"{WIDE} budget.evaluations=60", "threes") == 0


def test_a_term_that_spans_orders_of_magnitude_is_fitted_by_its_logarithm(calls):
    results = run(f"{WIDE} +terms=steep budget.evaluations=250")
    assert results.checkpoint(0)["logs"] == [0]
    assert 2 * np.log(results.summary["best"]["steep"]) == pytest.approx(BEST, rel=0.02)


def test_the_climb_goes_round_states_where_the_term_is_undefined(calls):
    assert SLOPES[0] > 0
    assert best(f"{WIDE} budget.evaluations=300", "holed") > 0.97 * BEST


@pytest.mark.parametrize("goal", ["weight=1", "target=30", "max=30"])
def test_the_term_is_called_once_for_each_evaluation_and_on_nothing_else(calls, goal):
    results = run(f"{WIDE} +terms=sloped terms.sloped.{goal} budget.evaluations=400")
    assert len(calls) == len(set(calls)) == results.summary["evaluations"] == 400
    if "30" in goal:
        assert results.summary["best"]["sloped"] == pytest.approx(30, abs=0.01)


def test_a_window_of_weight_zero_is_found(calls):
    window = f"terms.sloped.weight=0 terms.sloped.min={0.9 * BEST}"
    assert run(f"{WIDE} +terms=sloped {window} budget.evaluations=300").summary["solutions"] > 50


def test_the_size_of_the_weight_changes_nothing(calls):
    found = [
        best(f"{WIDE} terms.sloped.weight={weight} budget.evaluations=60", "sloped")
        for weight in (2.0**-30, 1, 2.0**30)
    ]
    assert found[0] == found[1] == found[2] < BEST


def test_a_resumed_run_goes_on_from_its_best_states_and_its_fit(calls):
    first = run(f"{WIDE} +terms=sloped budget.evaluations=80")
    reached, done = first.summary["best"]["sloped"], len(calls)
    problem = first.problem(0)
    states = problem.space.sample(50, np.random.default_rng(0))
    moved = problem.space.move(states, first.q_values(0)(problem.batch(states)).argmax(1))
    assert ((moved - states) @ SLOPES > 0).mean() > 0.9
    resumed = cyquest.resume(first.path, "budget.evaluations=120", quiet=True)
    assert resumed.summary["best"]["sloped"] > reached and len(calls) > done


def test_an_untrained_network_learns_to_choose(calls):
    search = f"{WIDE} +terms=sloped agent.policy=null agent.n_envs=8 agent.exploration_steps=300"
    run(f"{search} agent.replay_ratio=32 budget.evaluations=900 agent.save=learnt.json")
    run(f"{search} agent.replay_ratio=0 budget.evaluations=8 agent.save=untrained.json")
    frozen = f"{WIDE} agent.replay_ratio=0 budget.evaluations=60 agent.policy="
    learnt, untrained = (
        np.mean([best(f"{frozen}{name}.json seed={seed}", "threes") for seed in range(3)])
        for name in ("learnt", "untrained")
    )
    assert learnt > untrained + 3


@pytest.mark.parametrize("agent", ["dqn", "anneal", "genetic", "best_first"])
def test_a_polytope_whose_random_states_are_irregular_gives_solutions(agent):
    Path("weights.txt").write_text("18 1 1 1 6 9\n")
    search = f"search=volume polytope.file=weights.txt polytope.dual=false agent={agent}"
    for seed in range(4 if agent == "dqn" else 1):
        results = run(f"{search} seed={seed} budget.evaluations=60 budget.solutions=1")
        assert results.summary["solutions"] == 1


def test_a_policy_for_finding_solutions_is_refused_with_an_objective(calls):
    run("search=toy budget.evaluations=100 agent.save=mine.json")
    with pytest.raises(cyquest.UserError, match=r"has an objective.*trained without one"):
        run(f"{WIDE} +terms=sloped agent.policy=mine.json")


def test_a_run_resumes_though_its_policy_file_has_gone(calls):
    run(f"{WIDE} +terms=sloped budget.evaluations=10 agent.save=mine.json")
    results = run(f"{WIDE} +terms=sloped budget.evaluations=10 agent.policy=mine.json")
    Path("mine.json").unlink()
    resumed = cyquest.resume(results.path, "budget.evaluations=20", quiet=True)
    assert resumed.summary["evaluations"] == 20


def test_a_term_of_the_tip_alone_is_forecast(add):
    add(terms={"length": cyquest.objective(lambda state: np.log(np.linalg.norm(state["tip"])))})
    results = run("search=volume ~terms.volume +terms=length budget.evaluations=60")
    problem = results.problem(0)
    batch = problem.batch(problem.space.sample(30, np.random.default_rng(0)))
    batch = problem.batch(batch.states[batch["regular"]])
    moved = problem.batch(problem.space.move(batch.states, results.q_values(0)(batch).argmax(1)))
    assert (moved.value("length") > batch.value("length")).mean() > 0.85


def test_a_best_first_run_of_format_1_goes_on_from_its_best_solution(data):
    shutil.copytree(data / "format1" / "volume", "run")
    before = cyquest.load("run")
    leader = before.checkpoint(0)["leader"]
    after = cyquest.resume("run", "budget.evaluations=252", quiet=True)
    assert after.config["agent"]["policy"] == "auto" and "frontier" not in after.config["agent"]
    after = cyquest.resume("run", "budget.evaluations=300", quiet=True)
    problem = after.problem(0)
    volumes = problem.batch([leader, after.checkpoint(0)["anchors"][0]]).value("volume")
    assert volumes[1] >= volumes[0]


def test_a_short_search_does_not_load_torch():
    code = (
        "import sys, cyquest; cyquest.run('search=volume', 'budget.evaluations=50', quiet=True); "
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_without_drift_the_filter_is_ridge_regression():
    rng = np.random.default_rng(0)
    inputs, outputs = rng.normal(size=(40, 5)).astype(np.float32), rng.normal(size=(40, 2))
    groups, model = np.arange(40) % 2, Regression(np.eye(5), 2, 2, noise=3.0, drift=0.0)
    model.learn(inputs, outputs, groups)
    for group in 0, 1:
        x, y = inputs[groups == group], outputs[groups == group]
        expected = np.linalg.solve(x.T @ x + 3 * np.eye(5), x.T @ y)
        assert pytest.approx(expected, abs=1e-4) == model.weights[group].T


def test_the_counted_changes_are_those_of_a_sum_of_ramps():
    rng = np.random.default_rng(0)
    values, changes = (rng.normal(0, 3, (n, 12)).astype(np.float32) for n in (3, 20))
    owners = rng.integers(3, size=20)
    before, after = values[owners], values[owners] + changes

    def ramps(entries):
        return (2 * (entries[..., None] + 2) - np.arange(8)).clip(0, 1).sum(1)

    counted = kernels.count_changes(values, changes, owners, -2.0, 0.5, 8)
    assert counted == pytest.approx(ramps(after) - ramps(before), abs=1e-4)


def test_a_change_adds_its_key_to_the_mark():
    rng = np.random.default_rng(0)
    states, owners = rng.integers(5, size=(4, 6), dtype=np.int32), np.arange(40) % 4
    reached = np.where(rng.random((40, 6)) < 0.2, 7, states[owners]).astype(np.int32)
    blocks = np.array([1, 1, 1, 2, 2, 3])
    keys, changed = kernels.differences(states, reached, owners, blocks)
    assert (kernels.marks_of(states)[owners] + keys == kernels.marks_of(reached)).all()
    touched = [set(blocks[row]) for row in reached == 7]
    assert changed.tolist() == [own.pop() if len(own) == 1 else 0 for own in touched]
