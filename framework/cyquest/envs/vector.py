"""A search as a Stable-Baselines3 `VecEnv` that steps all of its environments in one batch."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from cyquest.envs.single import HasEpisodes, Interface
from cyquest.search.episodes import Episodes, check_lanes
from cyquest.search.search import Search


class BatchedVecEnv(VecEnv):
    """A `VecEnv` with no single environments inside: they all share this object's attributes."""

    render_mode = None

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method that gives one row for each environment."""
        rows = getattr(self, method_name)(*args, **kwargs)
        return [rows[index] for index in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


class SearchVecEnv(HasEpisodes, BatchedVecEnv):
    """`n_envs` copies of `SearchEnv`. An environment's info is empty until its episode ends.

    Examples:
        >>> import cyquest
        >>> len(cyquest.make_vec_env("search=fermat", n_envs=8).reset())
        8
    """

    def __init__(self, search: Search, n_envs: int) -> None:
        check_lanes(n_envs)
        self.search = search
        self._interface = interface = Interface(search.space)
        super().__init__(n_envs, interface.observation_space, interface.action_space)

    def reset(self) -> np.ndarray:
        if self._seeds[0] is not None:
            self.search.starts.reseed(np.random.default_rng(self._seeds[0]))
        self._reset_seeds()
        self._episodes = Episodes(self.search, self.num_envs)
        return self._interface.observations(self.episodes)

    def step_wait(self) -> VecEnvStepReturn:
        episodes, observe = self.episodes, self._interface.observations
        # A start that is itself an end is reported now, and `step` replaces it.
        idle, last = episodes.over, observe(episodes)
        solved, terminal = episodes.solved, episodes.terminal
        step = episodes.step(self._interface.moves(self._actions, self.num_envs))
        ended = step.terminated | step.truncated
        last[ended] = observe(episodes)[ended]
        solved = np.where(idle, solved, episodes.solved)
        terminal = np.where(idle, terminal, episodes.terminal)
        if ended.any():
            episodes.restart(np.flatnonzero(ended))
        dones = idle | ended
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for lane in np.flatnonzero(dones):
            infos[lane] = {
                "terminal_observation": last[lane],
                "TimeLimit.truncated": not terminal[lane],
                "is_success": bool(solved[lane]),
            }
        return observe(episodes), step.reward.astype(np.float32), dones, infos

    def action_masks(self) -> np.ndarray:
        """The allowed actions: (environments, actions)."""
        return self._interface.masks(self.episodes)
