"""A search as one Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from cyquest.core.product import ProductSpace
from cyquest.errors import UserError
from cyquest.search.episodes import Episodes
from cyquest.search.search import Search

WIDEST_ONE_HOT = 1 << 14
"""Stable-Baselines3 spells a `MultiDiscrete` out in one-hot form, which is hopeless past this."""


class Interface:
    """How a search's states and moves look to Gymnasium, which allows no empty space."""

    def __init__(self, space: ProductSpace) -> None:
        self._n_moves, self._n_slots = space.n_moves, len(space.sizes)
        self._sizes = space.sizes if len(space.sizes) else np.ones(1, np.int64)
        self._one_hot = self._sizes.sum() <= WIDEST_ONE_HOT
        self.action_space = spaces.Discrete(max(1, space.n_moves))
        self.observation_space: spaces.Space[np.ndarray] = (
            spaces.MultiDiscrete(self._sizes)
            if self._one_hot
            else spaces.Box(0, 1, self._sizes.shape, np.float32)
        )

    def observations(self, episodes: Episodes) -> np.ndarray:
        states = episodes.batch.states
        if not states.shape[1]:
            return np.zeros((len(states), 1), np.int64)
        if self._one_hot:
            return states.astype(np.int64)
        return (states / self._sizes).astype(np.float32)

    def states(self, observations: np.ndarray) -> np.ndarray:
        """The inverse of `observations`."""
        slots = observations if self._one_hot else np.rint(observations * self._sizes)
        return slots[:, : self._n_slots]

    def masks(self, episodes: Episodes) -> np.ndarray:
        """Where no move is allowed every action ends the episode, so all are offered."""
        if not self._n_moves:
            return np.ones((len(episodes.mask), 1), bool)
        if not np.count_nonzero(episodes.over):
            return episodes.mask.copy()
        return episodes.mask | ~episodes.mask.any(1, keepdims=True)

    def moves(self, actions: Any, n: int) -> np.ndarray:
        moves = np.asarray(actions).reshape(-1)
        last = max(1, self._n_moves) - 1
        listed = moves.tolist()
        if len(moves) != n or moves.dtype.kind not in "iu" or min(listed) < 0 or max(listed) > last:
            raise UserError(f"each environment takes one action, an integer from 0 to {last}")
        return moves


class HasEpisodes:
    _episodes: Episodes | None = None

    @property
    def episodes(self) -> Episodes:
        """Those under way; `episodes.batch` has the states' quantities."""
        if self._episodes is None:
            raise gymnasium.error.ResetNeeded("call reset() first")
        return self._episodes


class SearchEnv(HasEpisodes, gymnasium.Env[np.ndarray, Any]):
    """One episode at a time of any composed search.

    Action space:
        `Discrete`: the spaces' moves side by side. One that `action_masks()` rules out leaves
        the state as it is.

    Observation space:
        `MultiDiscrete`: the state's slots. Where their sizes add up to more than `WIDEST_ONE_HOT`,
        a `Box` of each slot divided by its size.

    Rewards:
        The search's `reward`, from its weighted terms.

    Starting state:
        Random, unless the search names one. It may be a solution already.

    Episode end:
        Terminated at a solution, unless the search has an objective; truncated after
        `episode_length` steps, or where no move is allowed. A start that is itself an end gives
        one step, with no move and no reward.

    Information:
        `fitness`, and `is_success`: whether the state is a solution.

    Examples:
        >>> import cyquest
        >>> env = cyquest.make_env("search=fermat")
        >>> observation, info = env.reset(seed=0)
        >>> env.observation_space.contains(observation)
        True
    """

    def __init__(self, search: Search) -> None:
        self.search = search
        self._interface = Interface(search.space)
        self.action_space = self._interface.action_space
        self.observation_space = self._interface.observation_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.search.starts.reseed(self.np_random)
        self._episodes = Episodes(self.search, 1)
        return self._interface.observations(self.episodes)[0], self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        episodes, moves = self.episodes, self._interface.moves(action, 1)
        reward = 0.0 if episodes.over[0] else float(episodes.step(moves).reward[0])
        terminated = bool(episodes.terminal[0])
        truncated = bool(episodes.over[0]) and not terminated
        observation = self._interface.observations(episodes)[0]
        return observation, reward, terminated, truncated, self._info()

    def action_masks(self) -> np.ndarray:
        """The allowed actions, under the name that sb3-contrib's `MaskablePPO` looks for."""
        return self._interface.masks(self.episodes)[0]

    def _info(self) -> dict[str, Any]:
        episodes = self.episodes
        return {"fitness": float(episodes.fitness[0]), "is_success": bool(episodes.solved[0])}
