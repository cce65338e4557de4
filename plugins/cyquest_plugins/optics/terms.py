"""The time that light takes."""

import numpy as np
from pydantic import PositiveFloat

import cyquest

from .quantities import path
from .verify import verify_time

# Unless a temperature is given, the score falls by this many powers of e from best to worst.
_E_FOLDS = 5


def _score(times: np.ndarray, batch: cyquest.Batch, temperature: float | None) -> np.ndarray:
    space = batch.problem.spaces["path"]
    least = space.slabs.snell_time
    if temperature is None:
        temperature = max(space.longest_time - least, 1e-12 * least) / _E_FOLDS
    return np.exp((least - times) / temperature)


def _refraction(batch: cyquest.Batch, weight: float) -> np.ndarray:
    """What the mismatch in Snell's law, between the two slabs that a move tilts, predicts of it."""
    space = batch.problem.spaces["path"]
    pulls, bends = space.slabs.derivatives(batch[path])
    left, right = space.runs.T
    linear = np.sign(weight) * (pulls[:, right] - pulls[:, left]) * space.shifts
    quadratic = np.sign(weight) * (bends[:, right] + bends[:, left]) * space.shifts**2.0 / 2
    gains = linear - quadratic
    unit = np.abs(gains.max(axis=1, keepdims=True, initial=-np.inf)) + 1e-300
    return np.stack([np.tanh(gains / unit), np.arcsinh(linear / np.abs(quadratic)) / 4], axis=-1)


@cyquest.objective(
    batched=True,
    reads="path",
    score=_score,
    features=[cyquest.Features("path", ("gain", "distance"), _refraction)],
    verify=verify_time,
)
def fermat_time(batch: cyquest.Batch, temperature: PositiveFloat | None = None) -> np.ndarray:
    """The light's time T. The score is exp((T of Snell's path - T) / temperature)."""
    return batch.problem.spaces["path"].slabs.time(batch[path])
