"""What is derived from a triangulation of the 2-faces."""

import numpy as np

import cyquest

from .lifting import Lifter, finish
from .solver import Certificate, Solver
from .space import TriangulationSpace

SPACE = "triangulation"


def space_of(batch: cyquest.Batch) -> TriangulationSpace:
    return batch.problem.spaces[SPACE]


def _solver(problem: cyquest.Problem) -> Solver:
    complex_ = problem.spaces[SPACE].complex
    return Solver(complex_.n_edges, complex_.n_points)


def _lifter(problem: cyquest.Problem) -> Lifter:
    return Lifter(problem.polytope)


@cyquest.quantity(reads=())
def points(state: cyquest.State) -> np.ndarray:
    """The lattice points: the origin first, none interior to a facet."""
    return state.problem.polytope.points


@cyquest.quantity(batched=True, reads=SPACE)
def triangles(batch: cyquest.Batch) -> np.ndarray:
    """The triangles of the 2-faces, as indices into `points`."""
    return space_of(batch).encoding.triangles(batch[SPACE])


@cyquest.quantity(batched=True, reads=SPACE)
def circuits(batch: cyquest.Batch) -> np.ndarray:
    """The regularity row of each interior edge: its four points, and their coefficients."""
    return space_of(batch).encoding.circuits(batch[SPACE], batch.in_threads)


@cyquest.quantity(batched=True, reads=SPACE)
def certificate(batch: cyquest.Batch) -> Certificate:
    """The verdict on regularity, with heights for the 2-faces or an obstruction."""
    return batch.workspace(_solver).certify(batch["circuits"], batch.lanes, batch.in_threads)


@cyquest.quantity(batched=True, reads=SPACE)
def regular(batch: cyquest.Batch) -> np.ndarray:
    """Whether some heights give all the 2-face triangulations at once."""
    return batch["certificate"].regular


@cyquest.quantity(batched=True, reads=SPACE)
def obstruction(batch: cyquest.Batch) -> np.ndarray:
    """Weights >= 0 under which the `circuits` sum to zero; all zero on a regular state."""
    return batch["certificate"].obstruction


@cyquest.quantity(batched=True, reads=SPACE, requires="regularity", finish=finish)
def heights(batch: cyquest.Batch) -> np.ndarray:
    """Integer heights of an FRST in the class."""
    return batch.workspace(_lifter).lift(batch["certificate"].heights)


@cyquest.quantity(batched=True, reads=SPACE)
def cone_dimension(batch: cyquest.Batch) -> np.ndarray:
    """The dimension of the cone of heights on which no row is negative."""
    solver = batch.workspace(_solver)
    dimensions = np.full(len(batch), solver.n_points)
    if (irregular := ~batch["certificate"].regular).any():
        part = batch.select(irregular)
        dimensions[irregular] = solver.cone_dimensions(
            part["circuits"], part.lanes, part.in_threads
        )
    return dimensions
