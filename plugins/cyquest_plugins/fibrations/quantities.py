"""What is derived from a subspace, and recorded with it."""

from typing import NamedTuple

import numpy as np

import cyquest

from . import features, kernels
from .heights import finish, finish_many, projection_along
from .verify import verify_projection, verify_reflexivity, verify_subspace


class Span(NamedTuple):
    rank: np.ndarray
    equations: np.ndarray
    """A square matrix whose rows from `rank` on vanish on the span, in the reduced basis."""


def _hints(batch: cyquest.Batch) -> np.ndarray:
    space, states = batch.problem.spaces["subspace"], batch["subspace"]
    return features.of_moves(
        space.sections.pairing,
        space.sections.face_dims,
        batch.problem.polytope.dim,
        space.chosen(states),
        space.move_slots - 1,
        np.array(space.targets(states), order="C"),
    )


@cyquest.quantity(
    batched=True, reads="subspace", features=[cyquest.Features("subspace", features.NAMES, _hints)]
)
def span(batch: cyquest.Batch) -> Span:
    """The subspace's dimension and equations."""
    space = batch.problem.spaces["subspace"]
    return Span(*kernels.spans(space.sections.generators, space.chosen(batch["subspace"])))


@cyquest.quantity(reads="subspace", verify=verify_subspace)
def subspace(state: cyquest.State) -> np.ndarray:
    """The coordinates of the points that span the subspace."""
    space = state.problem.spaces["subspace"]
    chosen = space.chosen(state["subspace"])
    return state.problem.polytope.all_points[space.sections.labels[chosen[chosen >= 0]]]


@cyquest.quantity(reads="subspace", requires="reflexivity", verify=verify_reflexivity)
def fibre(state: cyquest.State) -> np.ndarray:
    """The coordinates of the section's vertices."""
    space = state.problem.spaces["subspace"]
    return space.sections.vertices(space.chosen(state["subspace"]))


@cyquest.quantity(
    reads=fibre,
    requires="reflexivity",
    records=fibre,
    finish=finish,
    finished=finish_many,
    verify=verify_projection,
)
def projection(state: cyquest.State) -> list[list[int]]:
    """The matrix of the map along the subspace onto the lattice of the base."""
    return projection_along(state[fibre], state.problem.polytope.vertices)
