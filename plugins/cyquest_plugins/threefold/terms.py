"""The objective `volume`, and the constraint under which it is defined."""

import numpy as np

import cyquest
from cyquest import Batch

from . import features
from .verify import verify_tip, verify_volume


def _is_bounded(batch: Batch) -> np.ndarray:
    # A class past the limit may well be the best one, so a search that meets one is not complete.
    return np.where(np.isnan(batch["raw_tip_heights"][:, 0]), cyquest.UNDECIDED, 1)


@cyquest.constraint(
    reads="triangles",
    requires="regularity",
    batched=True,
    holds=_is_bounded,
    records=("basis", "tip"),
    verify=verify_tip,
)
def bounded_tip(batch: Batch) -> np.ndarray:
    """The tip's norm is below 1e12, up to which floating point can find it."""
    return _is_bounded(batch) == 1


@cyquest.objective(
    reads="triangles",
    requires=("regularity", "bounded_tip"),
    batched=True,
    features=[cyquest.Features("triangulation", features.NAMES, features.volume_features)],
    verify=verify_volume,
)
def volume(batch: Batch) -> np.ndarray:
    """log10 of the threefold's volume at the tip of the stretched Kähler cone."""
    volumes = np.einsum("na,na->n", batch["tip_heights"][:, 1:], batch["divisor_volumes"]) / 3
    # The last digits depend on the warm start, and must not pass for an improvement.
    return np.log10(volumes).round(9)
