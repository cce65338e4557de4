"""Training speed: `dqn` against Stable-Baselines3's own DQN on one environment.

Both sides have the same network, batch size and replay ratio, start untrained, and learn at the
full ratio throughout. The stock DQN gets the same inputs, and explores without a mask.
"""

from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.dqn.policies import MultiInputPolicy, QNetwork

import cyquest
from common import print_header, print_row, timed
from cyquest.agents.dqn.inputs import Inputs, columns_of
from cyquest.agents.dqn.network import MASKED
from cyquest_plugins.polytopes import Polytope, named
from searching import polytopes, run, settings_of

OURS, THEIRS = 40_000, 4_000  # steps
SCRATCH = "agent.policy=null agent.train_steps=1e9 agent.train_episodes=null"


class MoveInputs(gymnasium.ObservationWrapper):
    """Shows the rows that `dqn` scores, and the mask."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        problem = env.search.problem
        columns, n_moves = columns_of(problem), problem.space.n_moves
        self._inputs = Inputs(problem, columns)
        rows = spaces.Box(-10, 10, (n_moves, len(columns)))
        self.observation_space = spaces.Dict(rows=rows, mask=spaces.MultiBinary(n_moves))

    def observation(self, _: Any) -> dict[str, np.ndarray]:
        episodes = self.env.episodes
        rows = self._inputs.rows(episodes.batch, episodes.scores, 1.0)
        return {"rows": rows[0], "mask": episodes.mask[0].astype(np.int8)}


class MoveScorer(QNetwork):
    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        width = self.observation_space["rows"].shape[1]
        self.q_net = torch.nn.Sequential(*create_mlp(width, 1, self.net_arch))

    def forward(self, obs: Any) -> torch.Tensor:
        values = self.q_net(obs["rows"]).squeeze(-1)
        return torch.where(obs["mask"] != 0, values, MASKED)


class MoveScorerPolicy(MultiInputPolicy):
    def make_q_net(self) -> QNetwork:
        return MoveScorer(**self._update_features_extractor(self.net_args))


def stock_rate(overrides: str, polytope: Polytope) -> float:
    options = settings_of(overrides).agent_params
    env = cyquest.make_env(overrides.split(), polytope=polytope)
    scores_moves = bool(options["move_layers"])
    model = DQN(
        MoveScorerPolicy if scores_moves else "MlpPolicy",
        MoveInputs(env) if scores_moves else env,
        buffer_size=2 * THEIRS,
        batch_size=options["batch_size"],
        train_freq=round(options["batch_size"] / options["replay_ratio"]),
        policy_kwargs={"net_arch": list(options["move_layers"] or options["state_layers"])},
        seed=0,
    )
    model.set_logger(Logger(None, []))
    model.learn(200)
    seconds, _ = timed(lambda: model.learn(THEIRS, reset_num_timesteps=False))
    return THEIRS / seconds


def our_rate(overrides: str, polytope: Polytope) -> float:
    """Only moves count as our steps. The stock DQN also counts a start that is a solution."""
    run(f"{overrides} budget.evaluations=2000", polytope, 1)
    outcome = run(f"{overrides} budget.evaluations={OURS}", polytope, 0)
    return outcome.progress.steps / outcome.seconds


if __name__ == "__main__":
    torch.set_num_threads(1)
    print_header("search", "polytope", "agent", "steps a second", "stock DQN", "ratio")
    for search, name, polytope, agent in [
        ("triangulations", "delta1", named("delta1"), "dqn"),
        ("triangulations", "delta1", named("delta1"), "dqn_paper"),
        ("triangulations", "h11 = 100", polytopes(100)[1], "dqn"),
        ("standard_models", "delta3", named("delta3"), "dqn"),
        ("standard_models", "delta3", named("delta3"), "dqn_paper"),
    ]:
        overrides = f"search={search} agent={agent} {SCRATCH}"
        if agent == "dqn":
            overrides += " agent.state_layers=[]"
        ours, theirs = our_rate(overrides, polytope), stock_rate(overrides, polytope)
        print_row([search, name, agent, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}×"])
