"""Stable-Baselines3's DQN, with masks, ε for each environment, and a replay ratio."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import polyak_update
from torch.nn import functional
from torch.optim.adam import adam

from cyquest.agents.dqn.network import MovePolicy
from cyquest.agents.dqn.options import Options
from cyquest.agents.dqn.policy import Policy
from cyquest.agents.dqn.replay import ShortlistBuffer
from cyquest.agents.dqn.shortlists import Shortlists, Transitions
from cyquest.envs.vector import BatchedVecEnv
from cyquest.search.search import Search

_LOSSES = {"huber": functional.smooth_l1_loss, "mse": functional.mse_loss}
_FOR_EVER = 1 << 62
_FIRST_SAMPLES = 32  # transitions, before which nothing is learnt
_ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0.0,
    "amsgrad": False,
    "maximize": False,
}


class Explorer(Protocol):
    offered: Shortlists
    finished: int

    def step(self, places: np.ndarray) -> Transitions: ...


class ShortlistEnv(BatchedVecEnv):
    """An explorer as a `VecEnv`: it shows shortlists, and an action is a place in one.

    Not every lane makes a transition at every step, so they are kept in `transitions`.
    """

    explorer: Explorer
    transitions: Transitions

    def __init__(self, example: Shortlists) -> None:
        boxes: dict[str, spaces.Space[Any]] = {
            name: spaces.Box(0, 1, array.shape[1:], bool)
            if array.dtype == bool
            else spaces.Box(-np.inf, np.inf, array.shape[1:], array.dtype.type)
            for name, array in example._asdict().items()
        }
        n, places = example.moves.shape
        super().__init__(n, spaces.Dict(boxes), spaces.Discrete(places))

    def reset(self) -> dict[str, np.ndarray]:
        return self.explorer.offered._asdict()

    def step_wait(self) -> Any:
        self.transitions = self.explorer.step(self._actions)
        return self.explorer.offered._asdict(), self.transitions.rewards, (), []


class MaskedDQN(DQN):
    """Learns `weights` in place. One model can search many polytopes in turn.

    Attributes:
        transitions: The moves made so far, which set ε and the pace of learning.
    """

    env: ShortlistEnv
    policy: MovePolicy
    replay_buffer: ShortlistBuffer  # type: ignore[assignment]

    def __init__(self, options: Options, weights: Policy, example: Shortlists) -> None:
        self.options = options
        self.weights = weights
        self.transitions = 0
        self._owed = 0.0
        super().__init__(
            MovePolicy,
            ShortlistEnv(example),
            learning_rate=options.learning_rate,
            buffer_size=options.buffer_size,
            learning_starts=0,
            batch_size=options.batch_size,
            gamma=options.gamma,
            train_freq=1,
            replay_buffer_class=ShortlistBuffer,  # type: ignore[arg-type]
            exploration_fraction=1.0,
            exploration_initial_eps=options.epsilon_start,
            exploration_final_eps=options.epsilon_end,
            policy_kwargs={"weights": weights},
            device="cpu",
        )
        self.set_logger(Logger(None, []))
        self._parameters: list[torch.Tensor] = list(self.policy.q_net.parameters())
        self._moments = {
            "step": [torch.zeros(()) for _ in self._parameters],
            "exp_avg": [torch.zeros_like(tensor) for tensor in self._parameters],
            "exp_avg_sq": [torch.zeros_like(tensor) for tensor in self._parameters],
        }

    def search(self, search: Search, explorer: Explorer) -> None:
        """Act and learn until `search` ends it."""
        self._search = search
        self.replay_buffer.rng = search.rng
        self.env.explorer = explorer
        self.n_envs = self.env.num_envs = len(explorer.offered.moves)
        self._update_current_progress_remaining(0, 0)
        self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            self.learn(_FOR_EVER, log_interval=None)  # type: ignore[arg-type]
        finally:
            torch.set_num_threads(threads)

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        options = self.options
        online, target = self.policy.q_net, self.policy.q_net_target
        with self._search.timing("train"):
            for _ in range(gradient_steps):
                sample = self.replay_buffer.sample(batch_size)
                values = online.unmasked(sample.observations)[:, 0]
                with torch.no_grad():
                    following = (
                        target(sample.next_observations).amax(1).masked_fill_(sample.dones, 0)
                    )
                    if options.frontier:
                        # Best-first search is never forced to go on from a state.
                        following.clamp_(min=0)
                    goals = sample.rewards.add(following, alpha=self.gamma)
                    if options.centre:
                        # On a harder polytope all values are too high. Lowering just those of the
                        # moves that get made would leave the useless ones on top.
                        goals -= (goals - values).clamp_(-1, 1).mean()
                    goals = values.lerp(goals, options.alpha)
                self._descend(_LOSSES[options.loss](values, goals))
                self._n_updates += 1
                if self._n_updates % options.target_every == 0:
                    polyak_update(online.parameters(), target.parameters(), self.tau)
                self._search.tick()

    def state(self) -> dict[str, Any]:
        """Arrays and plain numbers. The replay buffer is left out."""
        state: dict[str, Any] = {"columns": self.weights.columns, **self.weights.arrays()}
        state |= {f"target.{k}": v for k, v in self.policy.target_weights.arrays().items()}
        state |= {"transitions": self.transitions, "updates": self._n_updates}
        state["epsilon"] = self.exploration_rate
        return state | {key: tensor.numpy() for key, tensor in self._named_moments()}

    def restore(self, saved: Mapping[str, Any]) -> None:
        """Take up all of `state()` but the weights, with which the model was made."""
        for name, array in self.policy.target_weights.arrays().items():
            array[:] = saved[f"target.{name}"]
        self.transitions, self._n_updates = saved["transitions"], saved["updates"]
        for key, tensor in self._named_moments():
            tensor.copy_(torch.as_tensor(saved[key]))

    def _named_moments(self) -> Iterator[tuple[str, torch.Tensor]]:
        for kind, tensors in self._moments.items():
            for name, tensor in zip(self.weights.arrays(), tensors, strict=True):
                yield f"adam.{kind}.{name}", tensor

    def _descend(self, loss: torch.Tensor) -> None:
        """One step of Adam, by torch's function: its class would cost a second of imports."""
        gradients, moments = list(torch.autograd.grad(loss, self._parameters)), self._moments
        with torch.no_grad():
            adam(
                self._parameters,
                gradients,
                moments["exp_avg"],
                moments["exp_avg_sq"],
                [],
                moments["step"],
                fused=True,
                lr=self.options.learning_rate,
                **_ADAM,
            )

    def _sample_action(self, *_: Any, **__: Any) -> tuple[np.ndarray, np.ndarray]:
        mask = self.env.explorer.offered.mask
        explore = self._search.rng.random(len(mask)) < self.exploration_rate
        places = np.where(explore & mask[:, -1], mask.shape[1] - 1, mask.argmax(1))
        return places, places

    def _store_transition(self, *_: Any, **__: Any) -> None:
        new = len(self.env.transitions.rewards)
        self.transitions += new
        if new and self._is_training():
            self.replay_buffer.add(self.env.transitions)
            # Past `train_steps` there is less and less left to learn, and acting gets the time.
            pace = min(1.0, self.options.train_steps / self.transitions)
            self._owed += new * pace * self.options.replay_ratio / self.batch_size

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        spent = self.transitions / self.options.exploration_steps if self._is_training() else 1.0
        self._current_progress_remaining = max(0.0, 1.0 - spent)

    def _on_step(self) -> None:
        self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)
        buffer = self.replay_buffer
        ready = buffer.full or buffer.size() >= min(self.batch_size, _FIRST_SAMPLES)
        self.gradient_steps = int(self._owed) if ready else 0
        self._owed -= self.gradient_steps

    def _is_training(self) -> bool:
        episodes = self.options.train_episodes
        in_time = episodes is None or self.env.explorer.finished < episodes
        return in_time and self.options.replay_ratio > 0
