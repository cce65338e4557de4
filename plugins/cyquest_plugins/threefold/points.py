"""The Kähler points at which volumes are taken."""

from functools import partial
from typing import Any

import numpy as np

import cyquest
from cyquest import Batch, State, UserError
from cyquest_plugins.triangulations import circuits, regular, regularity, triangles

from . import verify
from .kernels import MAX_NORM
from .minimum import LeastVolumeSolver
from .quantities import basis, threefold
from .solver import TipSolver, basis_gauge

# One flip can make a tip a hundred times as long.
_NEAR_THE_LIMIT = MAX_NORM / 100


def tip_solver(problem: cyquest.Problem) -> TipSolver:
    """The workspace of a search."""
    geometry = problem.constant(threefold)
    gauge = basis_gauge(geometry.cone, geometry.basis_points)
    return TipSolver(geometry.cone, gauge, cyquest.MAX_LANES)


def _least_volume_solver(problem: cyquest.Problem) -> LeastVolumeSolver:
    return LeastVolumeSolver(problem.constant(threefold))


@cyquest.quantity(
    reads=triangles, requires=regularity, batched=True, verify=verify.verify_tip_heights
)
def raw_tip_heights(batch: Batch) -> np.ndarray:
    """`tip_heights`, with NaN where `bounded_tip` does not hold."""
    solver, in_threads = batch.workspace(tip_solver), batch.problem.in_threads
    return solver.solve(batch[triangles], batch[circuits], batch.lanes, in_threads)


TIP_RESPONSES: list[cyquest.Response] = []
"""A term of the tip alone is fitted to the volumes there. The module `volumes` fills this in."""


@cyquest.quantity(
    reads=triangles,
    requires=regularity,
    batched=True,
    responses=TIP_RESPONSES,
    verify=verify.verify_tip_heights,
)
def tip_heights(batch: Batch) -> np.ndarray:
    """The Kähler form at the tip as coefficients over `points`; zero outside the basis."""
    heights = batch[raw_tip_heights]
    if np.count_nonzero(heights[:, 0]):  # NaN is so rare that a search need not have the term
        batch.require(["bounded_tip"])
    return heights


@cyquest.quantity(
    reads=tip_heights, requires=regularity, batched=True, records=basis, verify=verify.verify_tip
)
def tip(batch: Batch) -> np.ndarray:
    """The shortest t, in the basis, at which every wall of K is at least 1."""
    return batch[tip_heights].take(batch[threefold].basis_points, axis=1)


def _is_bounded(batch: Batch) -> np.ndarray:
    # A class past the limit may well be the best one, so a search that meets one is not complete.
    return np.where(np.isnan(batch[raw_tip_heights][:, 0]), cyquest.UNDECIDED, 1)


def _limit_reached(state: State) -> str | None:
    norm = np.linalg.norm(state[raw_tip_heights]) if state[regular] else 0
    if np.isnan(norm):
        return (
            "The search ran into the limit of 1e12 on the tip's norm. Classes beyond it are "
            "undecided, and may be better than any solution."
        )
    if norm > _NEAR_THE_LIMIT:
        return (
            f"The best solution's tip has norm {norm:.1e}, so the search ran into the limit of "
            "1e12. Its values reflect that limit, and are no optimum of the polytope."
        )
    return None


@cyquest.constraint(
    reads=triangles,
    requires=regularity,
    batched=True,
    holds=_is_bounded,
    records=(basis, tip),
    caveat=_limit_reached,
    verify=verify.verify_tip,
)
def bounded_tip(batch: Batch) -> np.ndarray:
    """The tip's norm is below 1e12, up to which floating point can find it."""
    return _is_bounded(batch) == 1


@cyquest.quantity(reads=triangles, requires=regularity, batched=True)
def _raw_least_volume(batch: Batch) -> np.ndarray:
    solver = batch.workspace(_least_volume_solver)
    points = np.empty((len(batch), len(solver.gauge.frame)))
    batch.in_threads(partial(solver.solve, batch[triangles], batch[circuits], points))
    return points


def _is_found(batch: Batch) -> np.ndarray:
    return np.where(np.isnan(batch[_raw_least_volume][:, 0]), cyquest.UNDECIDED, 1)


@cyquest.constraint(
    reads=triangles,
    requires=regularity,
    batched=True,
    holds=_is_found,
    records="least_volume",
    verify=verify.verify_least_volume,
)
def least_volume_found(batch: Batch) -> np.ndarray:
    """Floating point can find `least_volume`, which it may not in the very thinnest cones."""
    return _is_found(batch) == 1


@cyquest.quantity(
    reads=triangles,
    requires=(regularity, least_volume_found),
    batched=True,
    verify=verify.verify_least_volume,
)
def least_volume(batch: Batch) -> np.ndarray:
    """A t, in the basis, at which the volume has a local minimum on the stretched cone."""
    return batch[_raw_least_volume]


@cyquest.quantity(reads=tip, requires=regularity, batched=True, verify=verify.verify_default_point)
def kahler_parameters(batch: Batch) -> np.ndarray:
    """The t at which volumes are taken: the tip, unless another quantity is its `provider`."""
    return batch[tip]


def _source(problem: Any) -> cyquest.Quantity:
    """The quantity that gives `kahler_parameters` in this search."""
    provider = problem.composition.quantity(kahler_parameters)
    return problem.composition.quantity(tip) if provider is kahler_parameters else provider


@cyquest.quantity(reads=())
def kahler_point_kind(state: State) -> str:
    """Which point `kahler_parameters` is: "tip", or the name of its provider."""
    problem: Any = state.problem
    return problem.composition.name_of(_source(problem))


@cyquest.quantity(
    reads=kahler_parameters,
    requires=regularity,
    batched=True,
    records=(basis, kahler_parameters, kahler_point_kind),
    verify=verify.verify_kahler_form,
)
def kahler_form(batch: Batch) -> np.ndarray:
    """`kahler_parameters` as coefficients over `points`; zero outside the basis."""
    if _source(batch.problem) is tip:
        return batch[tip_heights]
    try:
        rows = np.array(list(batch[kahler_parameters]), float)
    except (TypeError, ValueError):
        raise UserError("a Kähler point must be a list of numbers") from None
    return batch[threefold].kahler_forms(rows)
