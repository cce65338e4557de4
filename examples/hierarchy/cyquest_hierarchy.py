"""Axion masses fall exponentially with divisor volumes, so this ratio sets their range."""

import numpy as np

import cyquest
from cyquest_plugins.threefold import bounded_tip, component_volumes


@cyquest.objective(reads=component_volumes, requires=bounded_tip)
def hierarchy(state: cyquest.State, small: int = 1) -> float:
    """log10 of the largest prime divisor's volume over the mean of the `small` smallest."""
    volumes = np.sort(state[component_volumes])
    return np.log10(volumes[-1] / volumes[:small].mean())


@cyquest.hookimpl
def cyquest_terms() -> dict[str, cyquest.Term]:
    return {"hierarchy": hierarchy}
