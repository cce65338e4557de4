"""Volumes and the metric at the chosen Kähler point."""

import numpy as np

import cyquest
from cyquest import Batch, State
from cyquest_plugins.triangulations import circuits, regularity, triangles

from . import responses, sensitivity, verify
from .intersections import Volumes
from .points import TIP_RESPONSES, kahler_form, tip_heights, tip_solver
from .quantities import component_points, threefold, triple_intersections


@cyquest.quantity(reads=triangles, requires=regularity, batched=True)
def _flip_estimates(batch: Batch) -> np.ndarray:
    """They are made at the tip. At another Kähler point they are a rougher guide."""
    volumes, tips = batch[kahler_volumes], batch[tip_heights]
    if not np.array_equal(batch[kahler_form], tips):
        volumes = batch[threefold].volumes(batch[triangles], tips, batch.in_threads)
    solver = batch.workspace(tip_solver)
    return responses.estimates_at_tips(batch, solver, batch[triple_intersections], tips, volumes)


def _sizes(batch: Batch) -> np.ndarray:
    return np.log10(responses.sizes_of(batch[kahler_volumes], batch[kahler_form]))


def _size_changes(batch: Batch, mask: np.ndarray) -> np.ndarray:
    return responses.logs_of_moves(batch, mask, [own.sizes for own in batch[_flip_estimates]])


def _divisors(batch: Batch) -> np.ndarray:
    return np.log10(batch[kahler_volumes].divisors[:, 1:])


def _divisor_changes(batch: Batch, mask: np.ndarray) -> np.ndarray:
    return responses.logs_of_moves(batch, mask, [own.divisors for own in batch[_flip_estimates]])


def _curves(batch: Batch) -> np.ndarray:
    return np.log10(batch[curve_volumes])


def _curve_changes(batch: Batch, mask: np.ndarray) -> np.ndarray:
    triples, volumes = batch[triple_intersections], batch[kahler_volumes]
    ratios = [
        sensitivity.curve_ratios(
            triples[row],
            volumes.curves[row],
            volumes.pairs[row],
            own.shifts,
            own.flips.circuits,
            own.flips.lengths,
        )
        for row, own in enumerate(batch[_flip_estimates])
    ]
    return responses.logs_of_moves(batch, mask, ratios)


def _doubts(batch: Batch) -> np.ndarray:
    flippable = batch[circuits][:, :, 1, 0] == -1
    doubts = np.zeros((*flippable.shape, len(sensitivity.DOUBTS)), np.float32)
    doubts[flippable] = np.concatenate([own.doubts for own in batch[_flip_estimates]])
    return batch.problem.spaces[responses.SPACE].per_move(batch, doubts)


_SIZES = cyquest.Response(_sizes, space=responses.SPACE, estimate=_size_changes)
_DIVISORS = cyquest.Response(
    _divisors,
    grid=(-0.4, 8, 0.1),
    space=responses.SPACE,
    estimate=_divisor_changes,
)
TIP_RESPONSES.extend([_SIZES, _DIVISORS])
_CURVES = cyquest.Response(
    _curves,
    grid=(0, 4, 0.08),
    labelled=False,
    space=responses.SPACE,
    estimate=_curve_changes,
)


@cyquest.quantity(
    reads=(triangles, kahler_form),
    requires=regularity,
    batched=True,
    features=[cyquest.Features(responses.SPACE, sensitivity.DOUBTS, _doubts)],
    responses=[_SIZES, _DIVISORS],
)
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
    reads=kahler_volumes,
    requires=regularity,
    batched=True,
    responses=[_CURVES],
    verify=verify.verify_curve_volumes,
)
def curve_volumes(batch: Batch) -> np.ndarray:
    """The volume of one component of each of the `curves`."""
    volumes = batch[kahler_volumes]
    return volumes.pairs / batch[threefold].curve_components(volumes.curves)


@cyquest.quantity(reads=kahler_volumes, requires=regularity, verify=verify.verify_metric)
def kahler_metric(state: State) -> np.ndarray:
    """The metric on the Kähler moduli in the basis, normalised as in CYTools."""
    return state[threefold].metric_of(state[kahler_volumes])
