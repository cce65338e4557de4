"""The conditions on a line bundle sum. Each score is 1 where it holds, and less the further off."""

from typing import Annotated

import numpy as np
from pydantic import Field

import cyquest

from . import features, kernels, verify
from .geometry import per_class
from .kernels import closeness
from .quantities import BOTH

GroupOrder = Annotated[int, Field(ge=1, le=10_000)]


def _steps(batch: cyquest.Batch) -> np.ndarray:
    return batch.problem.spaces["bundle"].steps


def _gut_features(batch: cyquest.Batch) -> np.ndarray:
    return features.gut(batch["charges"], _steps(batch))


@cyquest.constraint(
    batched=True,
    reads="bundle",
    invariant=True,
    features=[cyquest.Features("bundle", ("c1",), _gut_features)],
    verify=verify.gut,
)
def gut(batch: cyquest.Batch) -> np.ndarray:
    """c1(V) = 0."""
    return closeness(kernels.c1_size(batch["charges"]), 1.0)


def _structure_features(batch: cyquest.Batch) -> np.ndarray:
    return features.structure_group(batch["charges"], _steps(batch))


@cyquest.constraint(
    batched=True,
    reads="bundle",
    invariant=True,
    features=[cyquest.Features("bundle", ("trivial",), _structure_features)],
    verify=verify.structure_group,
)
def structure_group(batch: cyquest.Batch) -> np.ndarray:
    """No summand is trivial, and none is dual to another."""
    return closeness(kernels.trivial_parts(batch["charges"]), 1.0)


def _anomaly_features(batch: cyquest.Batch) -> np.ndarray:
    steps = _steps(batch)
    return per_class(
        batch,
        lambda g, k, squares: features.anomaly(k, squares, steps, g.entries, g.c2, g.rays),
        "charges",
        "summand_squares",
    )


@cyquest.constraint(
    batched=True,
    reads=BOTH,
    requires="regularity",
    invariant=True,
    features=[cyquest.Features("bundle", ("deficit",), _anomaly_features)],
    verify=verify.anomaly,
)
def anomaly(batch: cyquest.Batch) -> np.ndarray:
    """c2(TX) - c2(V) is not negative on any ray of the Kähler cone."""
    deficit = per_class(
        batch, lambda g, squares: kernels.anomaly_deficit(squares, g.c2, g.rays), "summand_squares"
    )
    return closeness(deficit, features.ANOMALY_SCALE)


def _slope_features(batch: cyquest.Batch) -> np.ndarray:
    steps = _steps(batch)
    return per_class(batch, lambda g, k: features.slope(k, steps, g.curves), "charges")


@cyquest.constraint(
    batched=True,
    reads=BOTH,
    requires="regularity",
    invariant=True,
    features=[cyquest.Features("bundle", ("summands", "pairs"), _slope_features)],
    verify=verify.slope,
)
def slope(batch: cyquest.Batch) -> np.ndarray:
    """The share of small combinations of summands whose slope might vanish: weak stability."""
    return per_class(batch, lambda g, k: kernels.slope_share(k, g.curves), "charges")


def _stability_verdict(batch: cyquest.Batch) -> np.ndarray:
    return batch["stability_certificate"][:, 0]


@cyquest.constraint(
    batched=True,
    reads=BOTH,
    requires="regularity",
    weight=0.0,
    invariant=True,
    holds=_stability_verdict,
    records="kahler_point",
    verify=verify.stability,
)
def stability(batch: cyquest.Batch) -> np.ndarray:
    """All five slopes vanish at one point inside the Kähler cone, with an exact certificate."""
    return _stability_verdict(batch) == 1


def _spectrum_features(batch: cyquest.Batch, group_order: int) -> np.ndarray:
    steps, families = _steps(batch), 3 * group_order
    return per_class(
        batch,
        lambda g, k, squares, ind: features.spectrum(
            k, squares, ind, steps, g.kappa, g.c2, families
        ),
        "charges",
        "summand_squares",
        "pair_indices",
    )


@cyquest.constraint(
    batched=True,
    reads=BOTH,
    requires="regularity",
    invariant=True,
    features=[
        cyquest.Features("bundle", ("defect", "total", "summands", "pairs"), _spectrum_features)
    ],
    verify=verify.spectrum,
)
def spectrum(batch: cyquest.Batch, group_order: GroupOrder = 1) -> np.ndarray:
    """The indices allow three families and no antifamily, after dividing by the group."""
    defect = kernels.spectrum_defect(batch["pair_indices"], 3 * group_order)
    return closeness(defect, features.SPECTRUM_SCALE * group_order)


@cyquest.constraint(
    batched=True,
    reads=BOTH,
    requires="regularity",
    weight=0.1,
    invariant=True,
    verify=verify.equivariance,
)
def equivariance(batch: cyquest.Batch, group_order: GroupOrder | None = None) -> np.ndarray:
    """The group's order, by default the spectrum's, divides each multiplicity times its index."""
    if group_order is None:
        if "spectrum" not in batch.problem.terms:
            raise cyquest.UserError(
                "term 'equivariance' needs terms.equivariance.group_order, or the term 'spectrum'"
            )
        group_order = batch.problem.terms["spectrum"].params["group_order"]
    charges = batch["charges"]
    multiplicities = (charges[:, :, None] == charges[:, None]).all(axis=3).sum(axis=2)
    return (multiplicities * batch["indices"] % group_order == 0).mean(axis=1)
