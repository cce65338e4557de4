"""The objective `volume`."""

import numpy as np

import cyquest
from cyquest import Batch
from cyquest_plugins.triangulations import regularity

from .points import bounded_tip
from .verify import verify_volume
from .volumes import kahler_volumes


@cyquest.objective(
    reads=kahler_volumes,
    requires=(regularity, bounded_tip),
    batched=True,
    verify=verify_volume,
)
def volume(batch: Batch) -> np.ndarray:
    """log10 of the threefold's volume at the Kähler point, by default the tip."""
    # The last digits depend on the warm start, and must not pass for an improvement.
    return np.log10(batch[kahler_volumes].total).round(9)
