"""Stock algorithms of Stable-Baselines3. This module is light: torch loads when one runs."""

import inspect
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from cyquest.core.agents import Agent
from cyquest.core.parameters import Share
from cyquest.search.episodes import Lanes
from cyquest.search.search import Search


@dataclass(frozen=True)
class Options:
    """The settings `agent.*`. Those that are None keep the algorithm's own defaults.

    Attributes:
        algorithm: The name of a class of Stable-Baselines3 or sb3-contrib.
        total_timesteps: The length of the algorithm's schedules, by default `budget.evaluations`.
            The budget alone ends the search.
        kwargs: Arguments of the class that are not listed here.
    """

    algorithm: str = "PPO"
    n_envs: Lanes = 1
    total_timesteps: PositiveInt | None = None
    kwargs: dict[str, Any] | None = None

    learning_rate: PositiveFloat | None = None
    gamma: Share | None = None
    batch_size: PositiveInt | None = None
    max_grad_norm: PositiveFloat | None = None
    policy_kwargs: dict[str, Any] | None = None
    # PPO, MaskablePPO and A2C
    n_steps: PositiveInt | None = None
    n_epochs: PositiveInt | None = None
    gae_lambda: Share | None = None
    clip_range: PositiveFloat | None = None
    ent_coef: NonNegativeFloat | None = None
    vf_coef: NonNegativeFloat | None = None
    # DQN
    buffer_size: PositiveInt | None = None
    learning_starts: NonNegativeInt | None = None
    train_freq: PositiveInt | tuple[PositiveInt, Literal["step", "episode"]] | None = None
    gradient_steps: int | None = None
    target_update_interval: PositiveInt | None = None
    tau: Share | None = None
    exploration_fraction: Share | None = None
    exploration_initial_eps: Share | None = None
    exploration_final_eps: Share | None = None


def _run(search: Search, **options: Any) -> None:
    """A stock algorithm of Stable-Baselines3 or sb3-contrib, such as agent.algorithm=PPO."""
    with search.timing("setup"):
        from cyquest.agents.sb3.training import train

    train(search, **options)


_run.__signature__ = inspect.signature(Options)  # type: ignore[attr-defined]
sb3 = Agent(_run)
