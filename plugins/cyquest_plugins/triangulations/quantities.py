"""What is derived from a triangulation of the 2-faces."""

import math

import numpy as np
from pydantic import NonNegativeFloat

import cyquest

from . import exact
from .lifting import Lifter, finish, finished
from .solver import Certificate, Solver
from .space import TriangulationSpace
from .verify import verify_circuits, verify_points, verify_regular, verify_triangulation

SPACE = "triangulation"


def space_of(batch: cyquest.Batch) -> TriangulationSpace:
    return batch.problem.spaces[SPACE]


def _solver(problem: cyquest.Problem) -> Solver:
    complex_ = problem.spaces[SPACE].complex
    return Solver(complex_.n_edges, complex_.n_points)


def _lifter(problem: cyquest.Problem) -> Lifter:
    return Lifter(problem.polytope)


@cyquest.quantity(reads=(), verify=verify_points)
def points(state: cyquest.State) -> np.ndarray:
    """The lattice points: the origin first, none interior to a facet."""
    return state.problem.polytope.points


def _degrees(batch: cyquest.Batch) -> np.ndarray:
    """The number of triangles at each point."""
    n, n_points = len(batch), space_of(batch).complex.n_points
    corners = batch[triangles] + n_points * np.arange(n)[:, None, None]
    return np.bincount(corners.ravel(), minlength=n * n_points).reshape(n, n_points)


def _degree_changes(batch: cyquest.Batch, mask: np.ndarray) -> np.ndarray:
    space = space_of(batch)
    return space.of_flips(batch, mask, space.flips_at_points(batch, np.ones(space.complex.n_edges)))


_DEGREES = cyquest.Response(_degrees, grid=(2, 50, 1), space=SPACE, estimate=_degree_changes)


@cyquest.quantity(batched=True, reads=SPACE, verify=verify_triangulation, responses=[_DEGREES])
def triangles(batch: cyquest.Batch) -> np.ndarray:
    """The triangles of the 2-faces, as indices into `points`."""
    return space_of(batch).encoding.triangles(batch[SPACE])


@cyquest.quantity(batched=True, reads=SPACE, verify=verify_circuits)
def circuits(batch: cyquest.Batch) -> np.ndarray:
    """The regularity row of each interior edge: its four points, and their coefficients."""
    return space_of(batch).encoding.circuits(batch[SPACE], batch.in_threads)


@cyquest.quantity(batched=True, reads=SPACE)
def certificate(batch: cyquest.Batch, seconds: NonNegativeFloat = exact.SECONDS) -> Certificate:
    """The verdict on regularity, with heights for the 2-faces or an obstruction.

    A state that floating point cannot settle gets `seconds` of rational arithmetic. If that is not
    enough, it has neither proof.
    """
    limit = exact.Limit(seconds, batch.problem.deadline)
    solver = batch.workspace(_solver)
    return solver.certify(batch[circuits], batch.lanes, batch.in_threads, limit=limit)


@cyquest.quantity(batched=True, reads=SPACE, verify=verify_regular)
def regular(batch: cyquest.Batch) -> np.ndarray:
    """Whether some heights are known to give all the 2-face triangulations at once."""
    return batch[certificate].regular


@cyquest.quantity(batched=True, reads=SPACE, verify=verify_regular)
def obstruction(batch: cyquest.Batch) -> np.ndarray:
    """Weights >= 0 under which the `circuits` sum to zero; all zero on a regular state."""
    return batch[certificate].obstruction


@cyquest.quantity(
    batched=True,
    reads=SPACE,
    requires="regularity",
    finish=finish,
    finished=finished,
    verify=verify_triangulation,
)
def heights(batch: cyquest.Batch) -> np.ndarray:
    """Integer heights of an FRST in the class."""
    lifter, found = batch.workspace(_lifter), batch[certificate].heights
    lifted = lifter.lift(found)
    if space_of(batch).complex.n_edges and len(too_long := np.flatnonzero(~found.any(axis=1))):
        lifted, limit = lifted.astype(object), exact.Limit(math.inf, batch.problem.deadline)
        for row in too_long:
            rows = exact.dense(batch[circuits][row], found.shape[1])
            _, proof = exact.decide(rows, np.zeros(len(rows), bool), limit)
            lifted[row] = lifter.noisy(proof.tolist(), 0)
    return lifted


@cyquest.quantity(batched=True, reads=SPACE, verify=verify_regular)
def cone_dimension(batch: cyquest.Batch, seconds: NonNegativeFloat = exact.SECONDS) -> np.ndarray:
    """The dimension of the cone of heights on which no row is negative.

    It is -1 on a state that is not settled in time; `seconds` is as for `certificate`.
    """
    solver, is_regular = batch.workspace(_solver), batch[regular]
    dimensions = np.where(is_regular, solver.n_points, -1)
    if len(others := (~is_regular).nonzero()[0]):
        part, limit = batch.select(others), exact.Limit(seconds, batch.problem.deadline)
        (irregular,) = part[certificate].obstruction.any(axis=1).nonzero()
        part = part.subset(irregular)
        dimensions[others[irregular]] = solver.cone_dimensions(
            part[circuits], part.lanes, part.in_threads, limit
        )
    return dimensions
