"""What a learner is told about each move's effect on the volume."""

import numpy as np

from cyquest import Batch

from .points import tip_solver
from .sensitivity import NORM

# The columns of `sensitivity`, each with the size below which it counts as zero. From there to a
# hundred times that, the scale is logarithmic.
_SMALL = {
    "gain": 0.02,
    "early_gain": 0.02,
    "linear_gain": 0.02,
    "stretch": 0.007,
    "multiplier": 0.007,
    "slack": 1.0,
    "broken": 1.0,
    "blocked": 0.01,
    "flips": 1.0,
}
NAMES = (*_SMALL, "direction")


def volume_features(batch: Batch, weight: float) -> np.ndarray:
    """(states, moves, NAMES). The gains and `stretch` take the weight's sign: more is better."""
    heights, divisors = batch["tip_heights"], batch["divisor_volumes"]
    gradients = np.zeros(heights.shape)
    gradients[:, 1:] = 3 * divisors / (heights[:, 1:] * divisors).sum(axis=1, keepdims=True)
    flips = batch.workspace(tip_solver).estimate_flips(
        batch["triangles"], batch["circuits"], gradients, batch.lanes, batch.problem.in_threads
    )
    moves = batch.problem.spaces["triangulation"].per_move(batch, flips)
    scales = 1 / np.array(list(_SMALL.values()), np.float32)
    scales[: NORM + 1] *= np.sign(weight)
    features = np.full((*moves.shape[:2], len(NAMES)), np.sign(weight), np.float32)
    features[..., :-1] = np.clip(np.arcsinh(moves * scales) / np.float32(np.arcsinh(100)), -1, 1)
    return features
