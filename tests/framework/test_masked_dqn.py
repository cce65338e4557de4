"""`MaskedDQN` as users of Stable-Baselines3 know a model."""

import csv
import zipfile
from pathlib import Path

import numpy as np
import pytest
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor

import cyquest

# A random row of twelve digits is about 42 moves from a sum of 6.
LONG = ["search=toy", "spaces.digits.length=12", "spaces.digits.base=9", "episode_length=80"]


def lengths(model, env):
    return np.mean(evaluate_policy(model, env, 8, return_episode_rewards=True, warn=False)[1])


def test_it_solves_a_search_only_once_it_has_learnt(toy):
    env = cyquest.make_vec_env(*LONG, "seed=0", n_envs=8)
    model = cyquest.MaskedDQN(env, n_envs=16)
    assert isinstance(model, DQN) and lengths(model, env) == 80
    assert lengths(model.learn(8000), env) < 55
    idle = cyquest.MaskedDQN(env, n_envs=16, replay_ratio=0)
    assert lengths(idle.learn(2000), env) == 80


@pytest.mark.filterwarnings("ignore:Training and eval env")
def test_callbacks_and_the_log(toy):
    model = cyquest.MaskedDQN(cyquest.make_env(*LONG, "seed=0"), n_envs=16)
    model.set_logger(configure("log", ["csv"]))
    watched = Monitor(cyquest.make_env(*LONG, "seed=1"))
    evaluation = EvalCallback(
        watched, n_eval_episodes=2, eval_freq=100, best_model_save_path="best", verbose=0
    )
    model.learn(3200, callback=[evaluation, CheckpointCallback(100, "saved")])
    assert model.num_timesteps == 3200 and evaluation.best_mean_reward > 0
    names = sorted(path.name for path in Path("saved").iterdir())
    assert names == ["rl_model_1600_steps.zip", "rl_model_3200_steps.zip"]
    assert cyquest.MaskedDQN.load("best/best_model", watched).num_timesteps in (1600, 3200)
    with Path("log/progress.csv").open() as file:
        losses = [float(row["train/loss"]) for row in csv.DictReader(file) if row["train/loss"]]
    assert len(losses) >= 2 and min(losses) > 0


@pytest.mark.parametrize("terms", [[], ["~terms.digit_sum", "+terms=total"]])
def test_a_saved_model_predicts_and_goes_on_as_before(add, terms):
    add(terms={"total": cyquest.objective(lambda state: state["digits"].sum())})
    env = cyquest.make_vec_env(*LONG, *terms, "seed=0", n_envs=20)
    model, observations = cyquest.MaskedDQN(env, gamma=0.5).learn(600), env.reset()
    model.save("model")
    assert b":serialized:" not in zipfile.ZipFile("model.zip").read("data")
    loaded = cyquest.MaskedDQN.load("model", env)
    actions = loaded.predict(observations, deterministic=True)[0]
    assert (actions == model.predict(observations, deterministic=True)[0]).all()
    for chosen in actions, loaded.predict(observations)[0]:
        assert env.action_masks()[np.arange(20), chosen].all()
    ours, theirs = (each.get_parameters()["policy"] for each in (model, loaded))
    assert ours.keys() == theirs.keys() and all(ours[key].equal(theirs[key]) for key in ours)
    assert loaded.gamma == 0.5
    assert loaded.learn(300, reset_num_timesteps=False).num_timesteps >= 900
    assert loaded.checkpoint()["updates"] > model.checkpoint()["updates"] > 0


def test_set_parameters_changes_what_it_predicts(toy):
    env = cyquest.make_vec_env(*LONG, "seed=0", n_envs=20)
    taught, new = cyquest.MaskedDQN(env).learn(1000), cyquest.MaskedDQN(env, seed=1)
    observations = env.reset()
    expected = taught.predict(observations, deterministic=True)[0]
    assert (new.predict(observations, deterministic=True)[0] != expected).any()
    new.set_parameters(taught.get_parameters())
    assert (new.predict(observations, deterministic=True)[0] == expected).all()


def test_another_environment_and_a_wrong_setting_are_refused(toy):
    import gymnasium

    with pytest.raises(cyquest.UserError, match="make_env"):
        cyquest.MaskedDQN(gymnasium.make("CartPole-v1"))
    with pytest.raises(cyquest.UserError, match="did you mean 'gamma'"):
        cyquest.MaskedDQN(cyquest.make_env("search=toy"), gama=0.5)
