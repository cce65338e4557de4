"""`agent=sb3`: stock algorithms under a run's budgets."""

from pathlib import Path

import numpy as np
import pytest
import torch

import cyquest

TOY = ["search=toy", "agent=sb3"]
QUICK = {
    "DQN": ["agent.buffer_size=1e4", "agent.train_freq=[4,step]", "agent.learning_starts=20"],
    "PPO": ["agent.n_steps=16", "agent.n_epochs=1", "agent.kwargs.target_kl=0.5"],
    "MaskablePPO": ["agent.n_steps=16", "agent.n_epochs=1"],
    "A2C": ["agent.policy_kwargs={net_arch:[8],activation_fn:ReLU}"],
}


@pytest.mark.parametrize("algorithm", QUICK)
def test_an_algorithm_keeps_the_budget_and_resumes_without_a_pickle(toy, digit_rows, algorithm):
    given = [*TOY, f"agent.algorithm={algorithm}", "agent.n_envs=4", *QUICK[algorithm]]
    generators = np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    results = cyquest.run(given, "budget.evaluations=203")
    assert generators == (np.random.get_state()[1].tolist(), torch.get_rng_state().tolist())
    assert results.summary["evaluations"] == 203
    assert results.summary["seconds"]["train"] > 0
    assert set() < {tuple(solution.digits) for solution in results.solutions} <= digit_rows()
    assert cyquest.run(given, "budget.evaluations=203").table.equals(results.table)

    # The checkpoint is read with allow_pickle=False. One more step is too little for an update.
    before = results.checkpoint(0)
    after = cyquest.resume(results.path, "budget.evaluations=208").checkpoint(0)
    assert {key.partition(".")[0] for key in before} == {"timesteps", "policy", "optimizer"}
    assert all(np.array_equal(before[key], after[key]) for key in before if key != "timesteps")
    assert after["timesteps"] >= before["timesteps"] > 150


def test_training_finds_more_than_no_training(toy):
    given = [*TOY, "agent.algorithm=MaskablePPO", "agent.n_envs=32", "agent.n_steps=16"]
    given += ["agent.batch_size=256", "agent.n_epochs=4", "agent.gamma=0.8"]
    given += ["terms.digit_sum.target=1", "terms.digit_sum.weight=10", "budget.evaluations=8000"]
    idle, trained = (cyquest.run(given, f"agent.learning_rate={rate}") for rate in (1e-12, 1e-2))
    assert trained.table.draws.sum() > 5 * idle.table.draws.sum()


def test_a_long_update_does_not_outlast_the_budget(toy):
    endless = ["agent.n_steps=64", "agent.n_epochs=1000000", "budget.seconds=0.5"]
    assert cyquest.run(TOY, endless).summary["stopped_by"] == "seconds"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("agent.algorithm=ppo", "did you mean 'PPO'"),
        ("agent.algorithm=SAC", "SAC refuses"),
        ("agent.buffer_size=10", "PPO has no buffer_size"),
        ("agent.gama=0.9", "did you mean 'agent.gamma'"),
        ("agent.kwargs.target_k=1", "did you mean 'agent.kwargs.target_kl'"),
        ("agent.policy_kwargs.activation_fn=Relu", "no activation function"),
        ("agent.policy_kwargs.depth=3", "depth"),
    ],
)
def test_bad_settings_get_one_line(toy, cli, override, message):
    result = cli("run", *TOY, override)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert not Path("runs").exists()
