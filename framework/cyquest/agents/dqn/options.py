"""The settings `agent.*` of `dqn`. docs/dqn.md describes each."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from cyquest.agents.dqn.policy import shipped
from cyquest.core.parameters import Share
from cyquest.files import absolute
from cyquest.search.episodes import Lanes

AUTO = "auto"
"""The policy that stands for `objectives` in a search with an objective, and else for none."""

Layers = Annotated[tuple[Annotated[int, Field(ge=1, le=1024)], ...], Field(max_length=8)]


def _policy(name: str) -> str:
    return name if name == AUTO or name in shipped() else absolute(name)


@dataclass(frozen=True)
class Options:
    # Transfer
    policy: Annotated[str, AfterValidator(_policy)] | None = AUTO
    save: Annotated[str, AfterValidator(absolute)] | None = None
    # The network
    move_layers: Layers = (32, 32)
    state_layers: Layers | None = None
    # Acting
    n_envs: Lanes | None = None
    shortlist: Annotated[int, Field(ge=1, le=256)] = 6
    tabu: bool = True
    onward: bool = False
    temperature: NonNegativeFloat = 0.0
    epsilon_start: Share = 1.0
    epsilon_end: Share = 0.05
    exploration_steps: PositiveInt = 2000
    # Rewards
    gamma: Share | None = None
    reward_scale: PositiveFloat | None = None
    bonus: NonNegativeFloat = 2.0
    # Learning
    learning_rate: PositiveFloat | None = None
    alpha: Annotated[float, Field(gt=0, le=1)] = 1.0
    centre: bool = False
    loss: Literal["huber", "mse"] = "huber"
    batch_size: Annotated[int, Field(ge=1, le=4096)] = 128
    replay_ratio: Annotated[float, Field(ge=0, le=4096)] = 4.0
    buffer_size: PositiveInt = 50_000
    target_every: PositiveInt = 50
    train_steps: PositiveInt = 50_000
    train_episodes: NonNegativeInt | None = None
