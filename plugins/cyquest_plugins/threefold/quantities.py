"""What is derived from a class's threefold."""

from functools import partial

import numpy as np

import cyquest
from cyquest import Batch, State

from . import intersections
from .threefold import Threefold
from .tip import tip_solver


@cyquest.quantity(reads=())
def threefold(state: State) -> Threefold:
    """The polytope's `Threefold`, whose methods take a class's triangles."""
    return Threefold(state.problem.polytope)


@cyquest.quantity(reads=())
def basis(state: State) -> np.ndarray:
    """CYTools' default basis of divisors: a row of coefficients over `points` for each."""
    return state["threefold"].basis


@cyquest.quantity(reads="triangles")
def intersection_numbers(state: State) -> np.ndarray:
    """The symmetric tensor kappa, in the basis."""
    return state["threefold"].intersection_numbers(state["triangles"])


@cyquest.quantity(reads="triangles")
def second_chern_class(state: State) -> np.ndarray:
    """c2.D for each basis element D."""
    return state["threefold"].second_chern_class(state["triangles"])


@cyquest.quantity(reads="triangles")
def kahler_walls(state: State) -> np.ndarray:
    """The walls of the Kähler cone K in the basis, redundant ones included."""
    return state["threefold"].walls(state["triangles"])


@cyquest.quantity(reads="triangles", requires="regularity")
def kahler_rays(state: State) -> np.ndarray:
    """The primitive extremal rays of K, in the basis."""
    return state["threefold"].rays(state["triangles"])


@cyquest.quantity(reads="triangles")
def triple_intersections(state: State) -> np.ndarray:
    """Rows (a, b, c, D_a.D_b.D_c) over `points`, at any h11; the triples left out vanish."""
    return state["threefold"].triples(state["triangles"])


@cyquest.quantity(reads="triangles")
def curves(state: State) -> np.ndarray:
    """The pairs of points whose divisors meet in a curve: the edges of the triangles."""
    return state["threefold"].curves(state["triangles"])


@cyquest.quantity(reads="triangles", requires="regularity", batched=True)
def raw_tip_heights(batch: Batch) -> np.ndarray:
    """`tip_heights`, with NaN where `bounded_tip` does not hold."""
    solver, in_threads = batch.workspace(tip_solver), batch.problem.in_threads
    return solver.solve(batch["triangles"], batch["circuits"], batch.lanes, in_threads)


@cyquest.quantity(reads="triangles", requires="regularity", batched=True)
def tip_heights(batch: Batch) -> np.ndarray:
    """The Kähler form at the tip as coefficients over `points`; zero outside the basis."""
    heights = batch["raw_tip_heights"]
    if np.isnan(heights[:, 0]).any():  # so rare that a search need not have the term until then
        batch.require(["bounded_tip"])
    return heights


@cyquest.quantity(reads="triangles", requires="regularity", batched=True)
def tip(batch: Batch) -> np.ndarray:
    """The shortest t, in the basis, at which every wall of K is at least 1."""
    return batch["tip_heights"].take(batch["threefold"].basis_points, axis=1)


@cyquest.quantity(reads="triangles", requires="regularity", batched=True)
def divisor_volumes(batch: Batch) -> np.ndarray:
    """The volume at the tip of each prime toric divisor, in the order of `points[1:]`."""
    triangles, heights = np.array(batch["triangles"]), np.array(batch["tip_heights"])
    volumes = np.zeros(heights.shape)
    skeleton = batch["threefold"].skeleton
    batch.in_threads(partial(intersections.divisor_volumes, skeleton, triangles, heights, volumes))
    return volumes[:, 1:]


@cyquest.quantity(reads="triangles", requires="regularity")
def curve_volumes(state: State) -> np.ndarray:
    """The volume at the tip of one component of each of the `curves`."""
    return state["threefold"].curve_volumes(state["triangles"], state["tip"])


@cyquest.quantity(reads="triangles", requires="regularity")
def kahler_metric(state: State) -> np.ndarray:
    """The metric on the Kähler moduli at the tip, normalised as in CYTools."""
    return state["threefold"].kahler_metric(state["triangles"], state["tip"])
