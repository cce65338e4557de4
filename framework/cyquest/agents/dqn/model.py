"""Stable-Baselines3's DQN, with masks, ε for each environment, and a replay ratio."""

import json
import zipfile
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.save_util import load_from_zip_file, open_path, save_to_zip_file
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback
from stable_baselines3.common.utils import polyak_update
from stable_baselines3.common.vec_env import VecEnv
from torch.nn import functional
from torch.optim.adam import adam

from cyquest.agents.dqn.network import MovePolicy
from cyquest.agents.dqn.options import Options
from cyquest.agents.dqn.policy import Policy
from cyquest.agents.dqn.replay import ShortlistBuffer
from cyquest.agents.dqn.session import Session
from cyquest.agents.dqn.shortlists import Transitions
from cyquest.core.parameters import validated
from cyquest.core.product import random_moves
from cyquest.envs.single import Interface
from cyquest.envs.vector import BatchedVecEnv
from cyquest.errors import UserError
from cyquest.search.search import Search

_LOSSES = {"huber": functional.smooth_l1_loss, "mse": functional.mse_loss}
_LOG_STEPS = 25  # of all lanes, for each unit of `log_interval`
_FIRST_SAMPLES = 32  # transitions, before which nothing is learnt
_ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0.0,
    "amsgrad": False,
    "maximize": False,
}


class ShortlistEnv(BatchedVecEnv):
    """A session as a `VecEnv`: it shows shortlists, and an action is a place in one.

    Not every lane makes a transition at every step, so they are kept in `transitions`.
    """

    transitions: Transitions

    def __init__(self, session: Session) -> None:
        self.session, example = session, session.explorer.blank(session.weights)
        boxes: dict[str, spaces.Space[Any]] = {
            name: spaces.Box(0, 1, array.shape[1:], bool)
            if array.dtype == bool
            else spaces.Box(-np.inf, np.inf, array.shape[1:], array.dtype.type)
            for name, array in example._asdict().items()
        }
        lanes = len(session.explorer.offered.moves)
        super().__init__(lanes, spaces.Dict(boxes), spaces.Discrete(example.moves.shape[1]))

    def reset(self) -> dict[str, np.ndarray]:
        return self.session.explorer.offered._asdict()

    def step_wait(self) -> Any:
        self.num_envs = len(self._actions)
        self.transitions = self.session.step(self._actions)
        return self.session.explorer.offered._asdict(), self.transitions.rewards, (), []


class MaskedDQN(DQN):
    """`agent=dqn` as a Stable-Baselines3 model.

    It learns on the search of its environment, in lanes of its own and with no budget. `predict`
    takes that search's observations, and gives allowed actions.

    Args:
        env: What `cyquest.make_env` or `cyquest.make_vec_env` gives, wrapped or not.
        seed: By default the search's.
        verbose, tensorboard_log: As for any Stable-Baselines3 model.
        **options: The settings `agent.*` of `dqn`.

    Examples:
        >>> import cyquest
        >>> env = cyquest.make_env("polytope=delta1")
        >>> model = cyquest.MaskedDQN(env).learn(200)
        >>> action, _ = model.predict(env.reset(seed=0)[0], deterministic=True)
        >>> bool(env.action_masks()[action])
        True
    """

    env: ShortlistEnv
    policy: MovePolicy
    replay_buffer: ShortlistBuffer  # type: ignore[assignment]

    def __init__(
        self,
        env: GymEnv | Session,
        *,
        seed: int | None = None,
        verbose: int = 0,
        tensorboard_log: str | None = None,
        predecessor: "MaskedDQN | None" = None,
        **options: Any,
    ) -> None:
        self.session = session = env if isinstance(env, Session) else _begun(env, seed, options)
        self.weights, given = session.weights, session.options
        assert given.learning_rate and given.gamma is not None
        super().__init__(
            MovePolicy,
            ShortlistEnv(session),
            learning_rate=given.learning_rate,
            buffer_size=given.buffer_size,
            learning_starts=0,
            batch_size=given.batch_size,
            gamma=given.gamma,
            train_freq=1,
            gradient_steps=0,
            replay_buffer_class=ShortlistBuffer,  # type: ignore[arg-type]
            policy_kwargs={"weights": self.weights},
            verbose=verbose,
            tensorboard_log=tensorboard_log,
            device="cpu",
        )
        if not (verbose or tensorboard_log):
            self.set_logger(Logger(None, []))
        self._parameters: list[torch.Tensor] = list(self.policy.q_net.parameters())
        self._moments = {
            "step": [torch.zeros(()) for _ in self._parameters],
            "exp_avg": [torch.zeros_like(tensor) for tensor in self._parameters],
            "exp_avg_sq": [torch.zeros_like(tensor) for tensor in self._parameters],
        }
        self._owed, self._steps, self._log_steps = 0.0, 0, 0
        saved = session.saved
        if predecessor and _alike(predecessor.weights, self.weights):
            saved, self.replay_buffer = predecessor.checkpoint(), predecessor.replay_buffer
            session.transitions = predecessor.session.transitions
        if "updates" in saved:
            self._restore(saved)
        self.replay_buffer.rng = session.search.rng

    def learn(  # type: ignore[override]
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int | None = 4,
        **others: Any,
    ) -> Self:
        """Search and learn. The log is written every 25 `log_interval` steps, and at the end."""
        self._log_steps = _LOG_STEPS * (log_interval or 0)
        threads = torch.get_num_threads()
        # On a network this small, more threads only get in each other's way.
        torch.set_num_threads(1)
        try:
            super().learn(total_timesteps, callback, **others)
        finally:
            torch.set_num_threads(threads)
        self._write_log()
        return self

    def predict(  # type: ignore[override]
        self,
        observation: np.ndarray,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, Any]:
        """The allowed move of the highest Q-value or, unless `deterministic`, any by chance ε."""
        search = self.session.search
        states = Interface(search.space).states(np.atleast_2d(observation))
        values = self.session.explorer.values(search.problem.batch(states))
        actions = values.argmax(1) if values.size else np.zeros(len(states), np.int64)
        if not deterministic:
            others = random_moves(values > -np.inf, search.rng).clip(0)
            actions = np.where(
                search.rng.random(len(states)) < self.session.epsilon, others, actions
            )
        return actions.reshape(np.shape(observation)[:-1]), state

    def save(self, path: Any, exclude: Any = None, include: Any = None) -> None:
        """Write Stable-Baselines3's zip file, with tensors and JSON and no pickled object."""
        state = self.session.checkpoint() | self.checkpoint()
        arrays = {k: torch.tensor(v) for k, v in state.items() if isinstance(v, np.ndarray)}
        data = {
            "options": asdict(self.session.options),
            "state": {key: value for key, value in state.items() if key not in arrays},
            "num_timesteps": self.num_timesteps,
        }
        save_to_zip_file(path, data, self.get_parameters(), arrays)

    @classmethod
    def load(cls, path: Any, env: GymEnv | None = None, **options: Any) -> Self:  # type: ignore[override]
        """The model that `save` wrote, on the search of `env`. No pickled object is loaded."""
        if env is None:
            raise UserError("MaskedDQN.load needs the environment: load(path, env)")
        with open_path(path, "r", suffix="zip") as file:
            data = json.loads(zipfile.ZipFile(file).read("data"))
            arrays = load_from_zip_file(file, load_data=False, device="cpu")[2] or {}
        saved = data["state"] | {name: tensor.numpy() for name, tensor in arrays.items()}
        common = {key: options.pop(key) for key in ("verbose", "tensorboard_log") if key in options}
        options.pop("device", None)
        session = _begun(env, options.pop("seed", None), data["options"] | options, saved)
        model = cls(session, **common)
        model.num_timesteps = data["num_timesteps"]
        return model

    def remember(self, transitions: Transitions) -> None:
        """Put transitions in the replay buffer, and owe the gradient steps that go with them."""
        options = self.session.options
        if new := len(transitions.rewards):
            self.replay_buffer.add(transitions)
            # Past `train_steps` there is less and less left to learn, and acting gets the time.
            pace = min(1.0, options.train_steps / self.session.transitions)
            self._owed += new * pace * options.replay_ratio / self.batch_size

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        options = self.session.options
        online, target = self.policy.q_net, self.policy.q_net_target
        with self.session.search.timing("train"):
            for _ in range(gradient_steps):
                sample = self.replay_buffer.sample(batch_size)
                values = online.unmasked(sample.observations)[:, 0]
                with torch.no_grad():
                    following = (
                        target(sample.next_observations).amax(1).masked_fill_(sample.dones, 0)
                    )
                    goals = sample.rewards.add(following, alpha=self.gamma)
                    if options.centre:
                        # On a harder polytope all values are too high. Lowering just those of the
                        # moves that get made would leave the useless ones on top.
                        goals -= (goals - values).clamp_(-1, 1).mean()
                    goals = values.lerp(goals, options.alpha)
                self._descend(loss := _LOSSES[options.loss](values, goals))
                self._n_updates += 1
                if self._n_updates % options.target_every == 0:
                    polyak_update(online.parameters(), target.parameters(), self.tau)
                self.session.search.tick()
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record_mean("train/loss", loss.item())

    def checkpoint(self) -> dict[str, Any]:
        """The target network and the optimiser. The replay buffer is left out."""
        state = {f"target.{k}": v for k, v in self.policy.target_weights.arrays().items()}
        moments = {key: tensor.numpy() for key, tensor in self._named_moments()}
        return state | moments | {"updates": self._n_updates}

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy"], []

    def _restore(self, saved: Any) -> None:
        for name, array in self.policy.target_weights.arrays().items():
            array[:] = saved[f"target.{name}"]
        self._n_updates = saved["updates"]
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
                lr=self.lr_schedule(1),
                **_ADAM,
            )

    def _sample_action(self, *_: Any, **__: Any) -> tuple[np.ndarray, np.ndarray]:
        places = self.session.choose()
        return places, places

    def _store_transition(self, *_: Any, **__: Any) -> None:
        if self.session.training:
            self.remember(self.env.transitions)

    def _on_step(self) -> None:
        self.exploration_rate, self.n_envs = self.session.epsilon, self.env.num_envs
        buffer = self.replay_buffer
        ready = buffer.full or buffer.size() >= min(self.batch_size, _FIRST_SAMPLES)
        self.gradient_steps = int(self._owed) if ready else 0
        self._owed -= self.gradient_steps
        self._steps += 1
        if self._log_steps and self._steps % self._log_steps == 0:
            self._write_log()

    def _write_log(self) -> None:
        self._episode_num = self.session.explorer.finished
        self.logger.record("rollout/exploration_rate", self.exploration_rate)
        self.dump_logs()


def _alike(first: Policy, second: Policy) -> bool:
    """Whether one network's transitions can train the other."""
    return first.columns == second.columns and not (first.states or second.states)


def _begun(env: GymEnv, seed: int | None, options: dict[str, Any], saved: Any = None) -> Session:
    """A session on a search like the environment's, which is left alone."""
    try:
        given = (
            env.get_attr("search")[0] if isinstance(env, VecEnv) else env.get_wrapper_attr("search")
        )
    except AttributeError:
        raise UserError(
            "MaskedDQN needs an environment of cyquest.make_env or make_vec_env"
        ) from None
    settings = given.settings
    search = Search(settings.problem(given.problem.polytope), settings)
    if seed is not None:
        search.rng = np.random.default_rng([seed, 0])
        search.starts.reseed(np.random.default_rng([seed, 1]))
    own = settings.agent_params if settings.config["agent"]["name"] == "dqn" else {}
    session = Session(search, Options(**validated(Options, own | options, "")), saved=saved)
    session.explorer.begin(session.weights)
    return session
