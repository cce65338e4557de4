"""Builds a stock algorithm on a search's `VecEnv`, and lets it learn until the budget is spent."""

import inspect
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import set_random_seed

from cyquest.core.parameters import unknown, validated
from cyquest.envs.vector import SearchVecEnv
from cyquest.errors import FatalError, UserError, one_line
from cyquest.search.search import Checkpoint, Search

_TIMESTEPS = 100_000
_MOST_BUFFER_BYTES = 2**30
_SET_BY_CYQUEST = ("seed", "device", "tensorboard_log", "_init_setup_model")


def train(
    search: Search,
    algorithm: str,
    n_envs: int,
    total_timesteps: int | None,
    kwargs: Mapping[str, Any] | None,
    **common: Any,
) -> None:
    """The agent `sb3`. Every state that the algorithm visits is scored, and so may be kept."""
    given = {name: value for name, value in common.items() if value is not None}
    planned = total_timesteps or search.budget.evaluations or _TIMESTEPS
    with _seeded(seed := int(search.rng.integers(2**32))):
        with search.timing("setup"):
            model = _model(algorithm, SearchVecEnv(search, n_envs), given, kwargs or {})
            model.action_space.seed(seed)
            model.set_logger(Logger(None, []))
            if search.saved:
                _restore(model, search.saved)
        search.save_with(lambda: _checkpoint(model))
        _supervise(model, search)
        while True:
            left = planned - model.num_timesteps
            model.learn(left if left > 0 else planned, reset_num_timesteps=False)


def _model(
    name: str, env: SearchVecEnv, given: dict[str, Any], others: Mapping[str, Any]
) -> BaseAlgorithm:
    try:
        algorithm = _algorithm(name)
        arguments = _arguments(algorithm, given, others)
    except UserError as error:
        raise FatalError(error) from None
    accepted = inspect.signature(algorithm).parameters
    if "buffer_size" in accepted:
        # A transition has two observations, and a large polytope makes them long.
        fitting = _MOST_BUFFER_BYTES // (2 * env.observation_space.sample().nbytes)
        arguments.setdefault("buffer_size", min(accepted["buffer_size"].default, fitting))
    policy = next(alias for alias in algorithm.policy_aliases if alias.startswith("Mlp"))
    try:
        return algorithm(policy, env, device="cpu", **arguments)
    except (AssertionError, TypeError, ValueError) as error:
        raise FatalError(f"{name} refuses this search or its settings: {one_line(error)}") from None


def _algorithm(name: str) -> Any:
    packages = ["stable_baselines3", *(["sb3_contrib"] if find_spec("sb3_contrib") else [])]
    known: dict[str, Any] = {}
    for package in map(import_module, packages):
        classes = {key: value for key, value in vars(package).items() if inspect.isclass(value)}
        known |= {key: value for key, value in classes.items() if issubclass(value, BaseAlgorithm)}
        if name in known:
            return known[name]
    if name.upper() in known:
        raise UserError(f"there is no algorithm '{name}'; did you mean '{name.upper()}'?")
    hint = "" if len(packages) > 1 else " (MaskablePPO needs cyquest's extra 'sb3-contrib')"
    raise UserError(f"{unknown('algorithm', name, known)}{hint}")


def _arguments(algorithm: Any, given: dict[str, Any], others: Mapping[str, Any]) -> dict[str, Any]:
    for name in given:
        if name not in inspect.signature(algorithm).parameters:
            raise UserError(f"{algorithm.__name__} has no {name}; leave out agent.{name}")
    for name in others:
        if name in _SET_BY_CYQUEST or name in given:
            raise UserError(f"agent.kwargs.{name} is refused: it is set already")
    # The class's own annotations turn 1e4 into an integer, and a list into a tuple.
    cast = validated(algorithm.__init__, others, "agent.kwargs.")
    arguments = given | {name: cast[name] for name in others}
    if activation := (policy := arguments.get("policy_kwargs") or {}).get("activation_fn"):
        if activation not in (known := torch.nn.modules.activation.__all__):
            raise unknown("activation function", str(activation), known)
        arguments["policy_kwargs"] = {**policy, "activation_fn": getattr(torch.nn, activation)}
    return arguments


def _supervise(model: Any, search: Search) -> None:
    """Count the updates as training, and hand control to the run after each gradient step."""
    if not hasattr(model, "train"):
        return
    update = model.train

    def timed(*args: Any, **kwargs: Any) -> None:
        with search.timing("train"):
            update(*args, **kwargs)

    model.train = timed
    model.policy.optimizer.register_step_post_hook(lambda *_: search.tick())


def _checkpoint(model: Any) -> Checkpoint:
    """The weights and the optimiser's moments as arrays, since SB3's own `save` pickles."""
    arrays = {f"policy.{name}": tensor for name, tensor in model.policy.state_dict().items()}
    if optimizer := getattr(model.policy, "optimizer", None):
        for number, state in optimizer.state_dict()["state"].items():
            arrays |= {f"optimizer.{number}.{name}": tensor for name, tensor in state.items()}
    return {"timesteps": model.num_timesteps} | {k: v.numpy().copy() for k, v in arrays.items()}


def _restore(model: Any, saved: Checkpoint) -> None:
    weights, moments = {}, dict[int, dict[str, torch.Tensor]]()
    for key, array in saved.items():
        part, _, name = key.partition(".")
        if part == "policy":
            weights[name] = torch.tensor(array)
        elif part == "optimizer":
            number, _, name = name.partition(".")
            moments.setdefault(int(number), {})[name] = torch.tensor(array)
    model.policy.load_state_dict(weights)
    if optimizer := getattr(model.policy, "optimizer", None):
        optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
    model.num_timesteps = saved["timesteps"]


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """SB3 draws from the global generators, which belong to the caller, as torch's threads do."""
    python, numpy, threads = random.getstate(), np.random.get_state(), torch.get_num_threads()
    try:
        with torch.random.fork_rng(devices=[]):
            set_random_seed(seed)
            torch.set_num_threads(1)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        torch.set_num_threads(threads)
