"""What is recorded with each path."""

from typing import Any

import numpy as np

import cyquest

from .verify import verify_path, verify_slabs, verify_snell


@cyquest.quantity(batched=True, reads="path", verify=verify_path)
def path(batch: cyquest.Batch) -> np.ndarray:
    """The heights at the interfaces."""
    return batch.problem.spaces["path"].heights(batch["path"])


@cyquest.quantity(reads=(), verify=verify_slabs)
def slabs(state: cyquest.State) -> dict[str, Any]:
    """The slabs' indices and widths, and the heights of the end points."""
    given = state.problem.spaces["path"].slabs
    return {
        "indices": given.indices.tolist(),
        "widths": given.widths.tolist(),
        "ends": [*given.ends],
    }


@cyquest.quantity(reads=(), verify=verify_snell)
def snell(state: cyquest.State) -> dict[str, Any]:
    """The continuous path that obeys Snell's law, and its time."""
    given = state.problem.spaces["path"].slabs
    return {"path": given.snell_path.tolist(), "time": given.snell_time}
