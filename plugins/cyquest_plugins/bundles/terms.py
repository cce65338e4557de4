"""The conditions on a line bundle sum. Each score is 1 where it holds, and less the further off."""

from typing import Annotated

import numpy as np
from pydantic import Field

import cyquest
from cyquest import Batch

from . import features, kernels, verify
from .classes import by_row, geometries_of, groups_of, in_threads, stack_of
from .cliques import PAIRED_RANK
from .kernels import closeness
from .quantities import (
    ON_THREEFOLD,
    SPACE,
    charges,
    indices,
    kahler_point,
    pair_indices,
    stability_certificate,
    summand_squares,
)
from .rules import Rules, rules_of

GroupOrder = Annotated[int, Field(ge=1, le=10_000)]


def _ends(batch: Batch) -> np.ndarray:
    return batch.problem.spaces[SPACE].ends


def _gut_features(batch: Batch) -> np.ndarray:
    return features.gut(batch[charges], _ends(batch))


@cyquest.constraint(
    batched=True,
    reads=charges,
    invariant=True,
    rule=lambda: Rules(gut=True),
    features=[cyquest.Features(SPACE, ("c1",), _gut_features)],
    verify=verify.gut,
)
def gut(batch: Batch) -> np.ndarray:
    """c1(V) = 0."""
    return closeness(kernels.c1_size(batch[charges]), 1.0)


def _structure_features(batch: Batch) -> np.ndarray:
    return features.structure_group(batch[charges], _ends(batch))


@cyquest.constraint(
    batched=True,
    reads=charges,
    invariant=True,
    rule=lambda: Rules(structure_group=True),
    features=[cyquest.Features(SPACE, ("trivial",), _structure_features)],
    verify=verify.structure_group,
)
def structure_group(batch: Batch) -> np.ndarray:
    """No summand is trivial, and none is dual to another."""
    return closeness(kernels.trivial_parts(batch[charges]), 1.0)


def _anomaly_features(batch: Batch) -> np.ndarray:
    return in_threads(
        batch, features.anomaly, [batch[charges], batch[summand_squares]], _ends(batch)
    )


@cyquest.constraint(
    batched=True,
    reads=ON_THREEFOLD,
    invariant=True,
    rule=lambda: Rules(anomaly=True),
    features=[cyquest.Features(SPACE, ("deficit",), _anomaly_features)],
    verify=verify.anomaly,
)
def anomaly(batch: Batch) -> np.ndarray:
    """c2(TX) - c2(V) is not negative on any ray of the Kähler cone."""
    deficit = kernels.anomaly_deficit(batch[summand_squares], stack_of(batch))
    return closeness(deficit, features.ANOMALY_SCALE)


def _slope_features(batch: Batch) -> np.ndarray:
    return in_threads(batch, features.slope, [batch[charges]], _ends(batch))


def _slope_verdict(batch: Batch) -> np.ndarray:
    """The score looks only at the probes, and another curve may have the sign that they lack."""
    holds, geometries, k = batch.value("slope") == 1, geometries_of(batch), batch[charges]
    doubtful = np.flatnonzero(~holds & (by_row(batch, lambda g: len(g.curves) - len(g.probes)) > 0))
    vectors = kernels.combinations_of(k.shape[1])
    for rows in groups_of(stack_of(batch).classes, doubtful):
        holds[rows] = kernels.slopes_can_vanish(k[rows], geometries[rows[0]].curve_columns, vectors)
    return holds


@cyquest.constraint(
    batched=True,
    reads=ON_THREEFOLD,
    invariant=True,
    holds=_slope_verdict,
    rule=lambda: Rules(zero_slopes=True),
    features=[cyquest.Features(SPACE, ("summands", "pairs"), _slope_features)],
    verify=verify.slope,
)
def slope(batch: Batch) -> np.ndarray:
    """The share of small combinations of summands whose slope might vanish: weak stability."""
    max_charge = batch.problem.spaces[SPACE].max_charge
    return in_threads(batch, kernels.slope_share, [batch[charges]], max_charge)


def _stability_verdict(batch: Batch) -> np.ndarray:
    return batch[stability_certificate][:, 0]


def _stability_caveat(state: cyquest.State) -> str | None:
    if state[stability_certificate][0] != cyquest.UNDECIDED:
        return None
    return (
        "An undecided bundle has no stable point that was found, and most have none at all. "
        "quantities.stability_certificate.thorough=true always tries the slow proofs too."
    )


@cyquest.constraint(
    batched=True,
    reads=ON_THREEFOLD,
    weight=0.0,
    caveat=_stability_caveat,
    invariant=True,
    holds=_stability_verdict,
    rule=lambda: Rules(zero_slopes=True),
    records=kahler_point,
    verify=verify.stability,
)
def stability(batch: Batch) -> np.ndarray:
    """All slopes vanish at one point inside the Kähler cone, with an exact certificate."""
    return _stability_verdict(batch) == 1


def _spectrum_features(batch: Batch, group_order: int) -> np.ndarray:
    arrays = [batch[charges], batch[summand_squares], batch[pair_indices]]
    with_pairs = arrays[0].shape[1] == PAIRED_RANK
    return in_threads(batch, features.spectrum, arrays, _ends(batch), 3 * group_order, with_pairs)


@cyquest.constraint(
    batched=True,
    reads=ON_THREEFOLD,
    invariant=True,
    rule=lambda group_order: Rules(families=3 * group_order, group_order=group_order),
    features=[
        cyquest.Features(SPACE, ("defect", "total", "summands", "pairs"), _spectrum_features)
    ],
    verify=verify.spectrum,
)
def spectrum(batch: Batch, group_order: GroupOrder = 1) -> np.ndarray:
    """The indices allow three families and no antifamily, after dividing by the group."""
    ind = batch[pair_indices]
    defect = kernels.spectrum_defect(ind, 3 * group_order, ind.shape[1] == PAIRED_RANK)
    return closeness(defect, features.SPECTRUM_SCALE * group_order)


@cyquest.constraint(
    batched=True,
    reads=ON_THREEFOLD,
    weight=0.1,
    invariant=True,
    rule=lambda group_order: Rules(group_order=group_order or 0),
    verify=verify.equivariance,
)
def equivariance(batch: Batch, group_order: GroupOrder | None = None) -> np.ndarray:
    """The group's order, by default the spectrum's, divides each multiplicity times its index."""
    if not (order := group_order or rules_of(batch.problem.terms.values()).group_order):
        raise cyquest.UserError(
            "term 'equivariance' needs terms.equivariance.group_order, or the term 'spectrum'"
        )
    k = batch[charges]
    multiplicities = (k[:, :, None] == k[:, None]).all(axis=3).sum(axis=2)
    return (multiplicities * batch[indices] % order == 0).mean(axis=1)
