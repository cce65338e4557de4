"""Volumes and the metric at the chosen Kähler point."""

import numpy as np

import cyquest
from cyquest import Batch, State
from cyquest_plugins.triangulations import regularity, triangles

from . import verify
from .intersections import Volumes
from .points import kahler_form
from .quantities import component_points, threefold


@cyquest.quantity(reads=(triangles, kahler_form), requires=regularity, batched=True)
def kahler_volumes(batch: Batch) -> Volumes:
    """Every volume at the Kähler point, as the arrays of `Volumes`."""
    return batch[threefold].volumes(batch[triangles], batch[kahler_form], batch.in_threads)


@cyquest.quantity(
    reads=kahler_volumes, requires=regularity, batched=True, verify=verify.verify_divisor_volumes
)
def divisor_volumes(batch: Batch) -> np.ndarray:
    """The volume of each toric divisor, summed over its components, for `points[1:]`."""
    return batch[kahler_volumes].divisors[:, 1:]


@cyquest.quantity(
    reads=kahler_volumes,
    requires=regularity,
    batched=True,
    records=component_points,
    verify=verify.verify_component_volumes,
)
def component_volumes(batch: Batch) -> np.ndarray:
    """The volume of each prime divisor, in the order of `component_points`."""
    return batch[threefold].shared_out(batch[kahler_volumes].divisors)


@cyquest.quantity(
    reads=kahler_volumes, requires=regularity, batched=True, verify=verify.verify_curve_volumes
)
def curve_volumes(batch: Batch) -> np.ndarray:
    """The volume of one component of each of the `curves`."""
    volumes = batch[kahler_volumes]
    return volumes.pairs / batch[threefold].curve_components(volumes.curves)


@cyquest.quantity(reads=kahler_volumes, requires=regularity, verify=verify.verify_metric)
def kahler_metric(state: State) -> np.ndarray:
    """The metric on the Kähler moduli in the basis, normalised as in CYTools."""
    return state[threefold].metric_of(state[kahler_volumes])
