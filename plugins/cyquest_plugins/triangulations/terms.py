"""The constraint `regularity`."""

from typing import Literal

import numpy as np

import cyquest

from . import features
from .classes import RegularOnly
from .quantities import SPACE, certificate, circuits, cone_dimension, space_of
from .verify import verify_triangulation


def _pairs(problem: cyquest.Problem) -> np.ndarray:
    return np.zeros((len(problem.polytope.points),) * 2)


def _holds(batch: cyquest.Batch) -> np.ndarray:
    proof = batch[certificate]
    verdicts, (others,) = proof.regular.astype(np.int8), (~proof.regular).nonzero()
    if len(others):
        verdicts[others[~proof.obstruction[others].any(axis=1)]] = cyquest.UNDECIDED
    return verdicts


def _move_features(batch: cyquest.Batch) -> np.ndarray:
    space, proof = space_of(batch), batch[certificate]
    shape = len(batch), space.complex.n_edges, len(features.REGULARITY_NAMES)
    values = np.zeros(shape, np.float32)
    pairs = batch.workspace(_pairs)
    features.regularity(batch[circuits], proof.heights, proof.obstruction, pairs, values)
    return np.clip(space.per_move(batch, values), -1, 1) if space.free else values


@cyquest.constraint(
    batched=True,
    reads=SPACE,
    invariant=True,
    holds=_holds,
    features=[cyquest.Features(SPACE, features.REGULARITY_NAMES, _move_features)],
    rule=RegularOnly,
    verify=verify_triangulation,
)
def regularity(
    batch: cyquest.Batch, measure: Literal["auto", "dimension", "delaunay"] = "auto"
) -> np.ndarray:
    """1 if the 2-face triangulations come from one FRST, and less the further they are from it.

    `measure` grades the irregular states. `dimension` is dim C / N. `delaunay` is half the share of
    edges that are Delaunay edges, which costs no further solve. `auto` takes the first for the
    encoding `faces`, and the second for `flips`.
    """
    space = space_of(batch)
    if measure == "dimension" or (measure == "auto" and space.free):
        return batch[cone_dimension].clip(0) / space.complex.n_points
    scores, (irregular,) = np.ones(len(batch)), (~batch[certificate].regular).nonzero()
    if len(irregular):
        shares, heights = np.empty(len(irregular)), (space.round_points**2).sum(axis=1)
        features.convex_shares(batch.subset(irregular)[circuits], heights, shares)
        scores[irregular] = shares / 2
    return scores
