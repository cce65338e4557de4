"""The constraints on a subspace, and the one that ties a triangulation class to it."""

import numpy as np

import cyquest
from cyquest_plugins.triangulations import circuits, triangles

from . import fans
from .kernels import Bools, Ints
from .quantities import fibre, projection, span
from .space import FullRankOnly, ReflexiveOnly
from .verify import verify_compatibility, verify_rank, verify_reflexivity


@cyquest.constraint(
    batched=True,
    reads=span,
    invariant=True,
    records=fibre,
    rule=ReflexiveOnly,
    verify=verify_reflexivity,
)
def reflexivity(batch: cyquest.Batch) -> np.ndarray:
    """1 if the section is a lattice polytope, and so reflexive; otherwise -1."""
    space = batch.problem.spaces["subspace"]
    return 2 * space.sections.are_reflexive(space.chosen(batch["subspace"])) - 1


def _shortfall(batch: cyquest.Batch) -> Ints:
    return batch.problem.spaces["subspace"].dim(batch["subspace"]) - batch[span].rank


@cyquest.constraint(
    batched=True,
    reads=span,
    invariant=True,
    holds=lambda batch: _shortfall(batch) == 0,
    rule=FullRankOnly,
    verify=verify_rank,
)
def rank(batch: cyquest.Batch) -> np.ndarray:
    """Minus the square of the dimensions that the section falls short by; it holds at 0."""
    return -(_shortfall(batch) ** 2)


def _rigid_pairs(problem: cyquest.Problem) -> Bools:
    """Which pairs of points lie on one edge of the polytope."""
    polytope = problem.polytope
    if problem.spaces["subspace"].dims[0] < polytope.dim - 2:
        raise cyquest.UserError(
            "compatibility needs a base of dimension 1 or 2: "
            f"set spaces.subspace.dim to {polytope.dim - 2} or {polytope.dim - 1}"
        )
    # In 3D and 4D, two facets meet in a 2-face at most, and dim - 1 of them in an edge.
    incidence = polytope.incidence.astype(np.int64)
    return incidence @ incidence.T >= polytope.dim - 1


def _conflicts(batch: cyquest.Batch, pairs: Ints) -> tuple[Ints, Ints]:
    rigid, points = batch.workspace(_rigid_pairs), batch.problem.spaces["subspace"].sections.points
    ranks, equations = batch[span]
    return fans.conflicts(points, ranks, equations, batch[triangles], rigid, pairs)


def _flip_features(batch: cyquest.Batch) -> np.ndarray:
    """The conflicts of the edges that a move removes, and of those that it adds."""
    corners = batch[circuits][:, :, 0]
    _, counts = _conflicts(batch, corners.reshape(len(batch), -1, 2).astype(np.int64))
    values = counts.reshape(len(batch), -1, 2).astype(np.float32)
    return np.arcsinh(batch.problem.spaces["triangulation"].per_move(batch, values))


@cyquest.constraint(
    batched=True,
    reads=("triangulation", "subspace"),
    requires=(reflexivity, rank),
    invariant=True,
    features=[cyquest.Features("triangulation", ("removes", "adds"), _flip_features)],
    records=projection,
    verify=verify_compatibility,
)
def compatibility(batch: cyquest.Batch) -> np.ndarray:
    """1 if an FRST of the class maps onto a fan of the base; less, the more edges conflict."""
    conflicts, _ = _conflicts(batch, np.empty((len(batch), 0, 2), np.int64))
    return 1 / (1 + np.log1p(conflicts))
