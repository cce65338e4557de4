"""One polytope's run of `dqn`: where its network comes from, and where it goes afterwards."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cyquest.agents.dqn.frontier import Frontier
from cyquest.agents.dqn.inputs import Inputs, columns_of, count_codes, has_context, lacks_features
from cyquest.agents.dqn.options import Options
from cyquest.agents.dqn.policy import Policy, new_layers, read_policy
from cyquest.agents.dqn.scale import RewardScale
from cyquest.agents.dqn.shortlists import Ranker
from cyquest.agents.dqn.walk import Walk
from cyquest.core.batch import Batch
from cyquest.core.problem import Problem
from cyquest.errors import FatalError
from cyquest.files import atomically
from cyquest.garbage import importing
from cyquest.search.search import Search

if TYPE_CHECKING:
    from cyquest.agents.dqn.model import MaskedDQN

_STATE_LAYERS = (64, 64)
_MOST_INPUTS = 1 << 24  # numbers that describe all the moves of all the lanes


@dataclass
class _Learnt:
    """What passes from one polytope of a run to the next."""

    policy: Policy | None
    model: MaskedDQN | None = None


class Session:
    def __init__(self, search: Search, options: Options) -> None:
        self._search = search
        self._options = options
        self._scale = RewardScale(search, options.reward_scale)
        self._learnt = search.across_polytopes(_Learnt, lambda: _Learnt(self._first_policy()))
        policy = self._learnt.policy
        context = options.context or (policy is not None and has_context(policy.columns))
        self._columns = columns_of(search.problem, context)

    def run(self) -> None:
        search, options = self._search, self._options
        kind, n = Frontier if options.frontier else Walk, self._n_envs()
        explorer = kind(search, options, n, self._scale)
        if not options.save:
            explorer.wait_for_choice()
        with search.timing("setup"), importing():
            model = self._model()
            # Now as well as at the end, so that a bad path costs no training.
            self._save(model.weights)
        search.save_with(lambda: model.state() | explorer.checkpoint() | self._scale.checkpoint())
        try:
            explorer.begin(Ranker(search, options, model.weights, n))
            model.search(search, explorer)
        finally:
            self._save(model.weights)

    def _first_policy(self) -> Policy | None:
        options = self._options
        if not options.move_layers:
            if options.policy or options.save or options.state_layers == ():
                raise FatalError(
                    "agent.move_layers=[] needs agent.state_layers, and has no policy to load or "
                    "save; set agent.policy=null"
                )
            return None
        if resumed := self._search.resumed:
            return Policy.of_checkpoint(resumed)
        return read_policy(options.policy) if options.policy else None

    def _model(self) -> MaskedDQN:
        """The last polytope's model if it suits this one, or else a new one."""
        from cyquest.agents.dqn.model import MaskedDQN

        search, options, learnt = self._search, self._options, self._learnt
        # A network that reads the state belongs to its polytope, and any other to the run.
        own = bool(self._state_layers())
        if model := learnt.model:
            known = set(self._columns) <= set(model.weights.columns)
            if known and not own and not model.weights.states:
                return model
        saved = search.saved if own else {} if model else search.resumed
        weights = self._weights()
        if saved and set(weights.columns) <= set(saved["columns"]):
            weights = Policy.of_checkpoint(saved)
        else:
            saved = {}
        model = MaskedDQN(options, weights, Ranker(search, options, weights, 0).blank(1))
        if saved:
            model.restore(saved)
        elif learnt.policy and not own:
            model.transitions = options.exploration_steps
        learnt.model, learnt.policy = model, weights if weights.moves else None
        return model

    def _weights(self) -> Policy:
        problem, rng = self._search.problem, self._search.rng
        columns, weights = self._columns, Policy()
        if self._learnt.policy:
            weights = self._learnt.policy.with_columns(columns)
        elif layers := self._options.move_layers:
            weights = Policy(columns, new_layers([len(columns), *layers, 1], len(columns), rng))
        if layers := self._state_layers():
            widths = [count_codes(problem), *layers, problem.space.n_moves]
            weights.states = new_layers(widths, len(problem.space.sizes), rng)
        return weights

    def _state_layers(self) -> tuple[int, ...]:
        if self._options.state_layers is not None:
            return self._options.state_layers
        needed = lacks_features(self._search.problem) or not self._options.move_layers
        return _STATE_LAYERS if needed else ()

    def _n_envs(self) -> int:
        """Many lanes spread Python's overhead; where a step is costly, few finish sooner."""
        problem, options = self._search.problem, self._options
        wanted = min(64, max(4, 8192 // len(problem.space.sizes)))
        if options.frontier:
            # A frontier goes on gaining for a long time, so a small budget is best split in few.
            limit = self._search.budget.evaluations
            wanted = min(wanted, 16, max(2, limit // (7 * problem.space.n_moves)) if limit else 8)
        wanted = options.n_envs or wanted
        inputs = problem.space.n_moves * len(self._columns)
        return max(1, min(wanted, _MOST_INPUTS // inputs))

    def _save(self, policy: Policy) -> None:
        if self._options.save:
            with atomically(Path(self._options.save)) as file:
                file.write(policy.to_json().encode())


def q_values(problem: Problem, checkpoint: Mapping[str, Any], batch: Batch) -> np.ndarray:
    """A checkpoint's Q-values (states, moves); minus infinity where a move is not allowed."""
    policy = Policy.of_checkpoint(checkpoint)
    inputs, mask = Inputs(problem, policy.columns, 0), problem.space.mask(batch.states)
    rows = inputs.rows(batch, problem.fitness(batch)[1], mask, checkpoint["scale"])
    return policy.values(rows, inputs.codes(batch.states), mask)
