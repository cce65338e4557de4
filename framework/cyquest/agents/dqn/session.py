"""One polytope's search by `dqn`: where its network comes from, and where it goes afterwards.

Nothing here needs torch, so a short search with a trained policy never loads it.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from cyquest.agents.dqn import walk
from cyquest.agents.dqn.climbing.climb import Climb
from cyquest.agents.dqn.climbing.inputs import COLUMNS
from cyquest.agents.dqn.climbing.values import saved_values
from cyquest.agents.dqn.inputs import columns_of, count_codes, lacks_features
from cyquest.agents.dqn.options import AUTO, Options
from cyquest.agents.dqn.policy import Policy, new_layers, read_policy, shipped
from cyquest.agents.dqn.shortlists import Shortlists, Transitions
from cyquest.core.batch import Batch
from cyquest.core.composition import Composition
from cyquest.errors import FatalError
from cyquest.files import atomically
from cyquest.search.search import Search

_STATE_LAYERS = (64, 64)
_GAMMA_TO_CLIMB, _GAMMA_TO_WALK = 0.3, 0.8
_RATE_IF_TRAINED, _RATE_IF_NEW = 2e-4, 2e-3


class Explorer(Protocol):
    """Offers each of its lanes a shortlist of moves, and makes those that are chosen."""

    offered: Shortlists
    finished: int

    def wait_for_choice(self) -> None: ...

    def blank(self, policy: Policy) -> Shortlists: ...

    def begin(self, policy: Policy) -> None: ...

    def step(self, places: np.ndarray) -> Transitions: ...

    def values(self, batch: Batch) -> np.ndarray: ...

    def checkpoint(self) -> dict[str, Any]: ...


class Session:
    """An explorer, and the network that steers it.

    Args:
        inherited: The move network that the last polytope left.
        saved: A checkpoint to go on from, in place of the search's.

    Attributes:
        options: With all that depends on the search filled in.
        climbing: Whether the explorer is a `Climb`, and not a `Walk`.
        saved: The checkpoint that `weights` came from, or nothing.
        trained: Whether the network has nothing to learn from scratch.
        transitions: The moves made so far, which set ε and the pace of learning.
    """

    def __init__(
        self,
        search: Search,
        options: Options,
        inherited: Policy | None = None,
        saved: Mapping[str, Any] | None = None,
    ) -> None:
        self.search = search
        saved = saved or search.saved
        self.climbing = climbs(search.problem.composition, options.move_layers)
        carried = carries_over(search.problem.composition, **vars(options))
        first = _first_policy(options, self.climbing, search.resumed)
        self.options = options = replace(
            options,
            gamma=_given(options.gamma, usual_gamma(self.climbing)),
            learning_rate=options.learning_rate or (_RATE_IF_TRAINED if first else _RATE_IF_NEW),
        )
        self.explorer: Explorer = (Climb if self.climbing else walk.Walk)(search, options, saved)
        self._columns = COLUMNS if self.climbing else columns_of(search.problem)
        if carried and not self._state_layers():
            # The network belongs to the run. One that reads the state belongs to its polytope.
            saved = {} if inherited else search.resumed or saved
        if carried and not inherited and self._suits(search.resumed):
            inherited = Policy.of_checkpoint(search.resumed)
        self.saved = saved if saved and set(self._columns) <= set(saved["columns"]) else {}
        start = inherited or first
        self.weights = Policy.of_checkpoint(saved) if self.saved else self._weights(start)
        self.trained = bool(first and not self.weights.states)
        explored = options.exploration_steps if start and not self.weights.states else 0
        self.transitions: int = self.saved.get("transitions", explored)

    @property
    def training(self) -> bool:
        episodes = self.options.train_episodes
        in_time = episodes is None or self.explorer.finished < episodes
        return in_time and self.options.replay_ratio > 0

    @property
    def epsilon(self) -> float:
        options = self.options
        spent = min(self.transitions / options.exploration_steps, 1) if self.training else 1
        return options.epsilon_start + spent * (options.epsilon_end - options.epsilon_start)

    def choose(self) -> np.ndarray:
        """Each lane's place in its shortlist: the best, or with the chance ε the random one."""
        mask = self.explorer.offered.mask
        explore = self.search.rng.random(len(mask)) < self.epsilon
        return np.where(explore & mask[:, -1], mask.shape[1] - 1, mask.argmax(1))

    def step(self, places: np.ndarray) -> Transitions:
        made = self.explorer.step(places)
        self.transitions += len(made.rewards)
        return made

    def checkpoint(self) -> dict[str, Any]:
        """Arrays and plain numbers. What a learner saved stays, until a learner replaces it."""
        learner = {k: v for k, v in self.saved.items() if k.startswith(("target.", "adam.", "upd"))}
        state = {"columns": self.weights.columns, **self.weights.arrays(), **learner}
        counts = {"transitions": self.transitions, "epsilon": self.epsilon}
        return state | counts | self.explorer.checkpoint()

    def save_policy(self) -> None:
        if self.options.save:
            with atomically(Path(self.options.save)) as file:
                file.write(self.weights.to_json().encode())

    def _suits(self, saved: Mapping[str, Any]) -> bool:
        return bool(saved.get("columns")) and is_for_climbing(saved["columns"]) == self.climbing

    def _weights(self, policy: Policy | None) -> Policy:
        problem, rng = self.search.problem, self.search.rng
        columns, weights = self._columns, Policy()
        if policy:
            weights = policy.with_columns(columns)
            if self.climbing:
                weights = weights.in_order(columns)
        elif layers := self.options.move_layers:
            weights = Policy(columns, new_layers([len(columns), *layers, 1], len(columns), rng))
        if layers := self._state_layers():
            widths = [count_codes(problem), *layers, problem.space.n_moves]
            weights.states = new_layers(widths, len(problem.space.sizes), rng)
        return weights

    def _state_layers(self) -> tuple[int, ...]:
        if self.climbing:
            return ()
        if self.options.state_layers is not None:
            return self.options.state_layers
        needed = lacks_features(self.search.problem) or not self.options.move_layers
        return _STATE_LAYERS if needed else ()


def climbs(composition: Composition, move_layers: tuple[int, ...]) -> bool:
    """Whether there is an objective, or a window, to climb. The paper's agent only ever walks."""
    windows = composition.terms.keys() - set(composition.named)
    return bool(move_layers and (composition.optimised or windows))


def usual_gamma(climbing: bool) -> float:
    return _GAMMA_TO_CLIMB if climbing else _GAMMA_TO_WALK


def is_for_climbing(columns: list[str]) -> bool:
    return COLUMNS[0] in columns


def carries_over(
    composition: Composition, policy: str | None, save: str | None, move_layers: Any, **_: Any
) -> bool:
    """Whether one network goes from polytope to polytope: if it is untrained, or is to be saved."""
    untrained = policy is None or (policy == AUTO and not climbs(composition, move_layers))
    return bool(move_layers and (save or untrained))


def _given(value: float | None, default: float) -> float:
    return default if value is None else value


def _first_policy(options: Options, climbing: bool, resumed: Mapping[str, Any]) -> Policy | None:
    name = options.policy
    if not options.move_layers:
        if name not in (None, AUTO) or options.save or options.state_layers == ():
            raise FatalError(
                "agent.move_layers=[] needs agent.state_layers, and has no policy to load or "
                "save; set agent.policy=null"
            )
        return None
    # A search's own policy is for finding solutions, and the user may have added an objective.
    if climbing and (name == AUTO or name in shipped()):
        name = "objectives"
    if name is None or name == AUTO:
        return None
    try:
        return _read_for(name, climbing)
    except FatalError:
        if not resumed.get("columns"):
            raise
    # A resumed run goes on though its file has gone, or is one that 0.2 wrote for an objective.
    if is_for_climbing(resumed["columns"]) == climbing:
        return Policy.of_checkpoint(resumed)
    return read_policy("objectives")


def _read_for(name: str, climbing: bool) -> Policy:
    policy = read_policy(name)
    if is_for_climbing(policy.columns) != climbing:
        has, lacks = ("has", "without") if climbing else ("lacks", "with")
        raise FatalError(
            f"this search {has} an objective, and agent.policy={name} was trained {lacks} one"
            f"{', or by cyquest 0.2' * climbing}; leave agent.policy out, or train it again"
        )
    return policy


def q_values(checkpoint: Mapping[str, Any]) -> Callable[[Batch], np.ndarray]:
    """A checkpoint's Q-values (states, moves); minus infinity where a move is not allowed."""
    policy = Policy.of_checkpoint(checkpoint)
    if is_for_climbing(policy.columns):
        return partial(saved_values, checkpoint, policy)
    return partial(walk.q_values, policy, checkpoint["scale"])
