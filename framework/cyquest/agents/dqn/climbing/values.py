"""The Q-values of any states, for `predict` and for a finished run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cyquest.agents.dqn.climbing.candidates import PLACES, Appraiser, Candidates, Positions
from cyquest.agents.dqn.climbing.inputs import LANE, rows_of
from cyquest.agents.dqn.climbing.kernels import marks_of
from cyquest.agents.dqn.climbing.seen import Seen
from cyquest.agents.dqn.climbing.signals import Signals
from cyquest.agents.dqn.policy import Policy
from cyquest.core.batch import Batch


def saved_values(saved: Mapping[str, Any], policy: Policy, batch: Batch) -> np.ndarray:
    """(states, moves), as a lane would see each state on its arrival, with the bar at 0."""
    problem: Any = batch.problem
    evaluation, states, n = problem.evaluate(batch), np.array(batch.states), len(batch)
    signals = Signals(problem, saved)
    appraiser = Appraiser(problem, signals, Seen(len(signals.names)), 0, saved)
    own, solved = signals.of(batch, evaluation.scores), evaluation.solved.astype(np.int64)
    scales = np.tile(saved["scales"], (n, 1))
    at = Positions(states, marks_of(states), own, signals.levels(own), solved, scales, np.ones(n))
    mask = problem.space.mask(states)
    values = np.full(mask.shape, -np.inf, np.float32)
    if mask.any():
        entries = appraiser.forecast.entries(batch)
        listed = appraiser.appraise(batch, entries, at, mask, np.zeros(mask.shape))[0]
        # Each move takes the first place of a lane of its own.
        shape = len(listed.moves), PLACES
        wide = Candidates(*(np.broadcast_to(a[:, None], shape + a.shape[1:]) for a in listed))
        lanes = np.zeros((shape[0], len(LANE)))
        lanes[:, LANE.index("solved")] = solved[mask.nonzero()[0]]
        rows = rows_of(wide, wide.gains, saved["luck"], lanes, np.ones(2))[:, :1]
        values[mask] = policy.values(rows, rows[:, 0, :0], np.ones((shape[0], 1), bool))[:, 0]
    return values
