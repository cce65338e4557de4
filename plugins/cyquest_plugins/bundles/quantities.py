"""What is derived from a bundle, and recorded with it."""

from typing import Any

import numpy as np

import cyquest

from . import kernels, stability
from .geometry import Geometry, per_class
from .multipliers import proved_unstable

BOTH = ("triangulation", "bundle")
# The cells that K is split into, and the multipliers' degree. Either proof can be much the cheaper.
EFFORTS = ((40, 1), (300, 2))


@cyquest.quantity(reads="triangulation", requires="regularity")
def bundle_geometry(state: cyquest.State) -> Geometry:
    """Intersection numbers, c2 and the Kähler cone, in the basis of the bundle's charges."""
    return Geometry.of(
        state["intersection_numbers"],
        state["second_chern_class"],
        state["kahler_rays"],
        state["kahler_walls"],
    )


def _one_basis(record: dict[str, Any]) -> None:
    """Give the record a single `basis`: the charge basis, unless other vectors have fixed one."""
    own = record.pop("bundle_basis")
    basis = record.setdefault("basis", own)
    if basis != own:
        change = np.linalg.lstsq(np.transpose(basis), np.transpose(own))[0].T
        for name in {"bundle", "kahler_point"} & set(record):
            record[name] = (record[name] @ np.rint(change).astype(np.int64)).tolist()


@cyquest.quantity(batched=True, reads=BOTH, requires="regularity", finish=_one_basis)
def bundle_basis(batch: cyquest.Batch) -> np.ndarray:
    """The basis of the charges, as divisor coefficients over the points; exported as `basis`."""
    divisors = batch["basis"]
    return per_class(batch, lambda g, k: np.tile(g.basis @ divisors, (len(k), 1, 1)), "charges")


@cyquest.quantity(batched=True, reads="bundle")
def charges(batch: cyquest.Batch) -> np.ndarray:
    """The bundle's charges, one row for each of its five summands."""
    return batch.problem.spaces["bundle"].charges(batch["bundle"])


bundle = charges  # under the space's name, as a solution records it


@cyquest.quantity(batched=True, reads=BOTH, requires="regularity")
def summand_squares(batch: cyquest.Batch) -> np.ndarray:
    """kappa(., k_a, k_a) for each summand; c2(V) is minus half their sum."""
    return per_class(batch, lambda g, k: kernels.squares(k, g.entries), "charges")


@cyquest.quantity(batched=True, reads=BOTH, requires="regularity")
def pair_indices(batch: cyquest.Batch) -> np.ndarray:
    """A 5 x 5 matrix with ind(k_a) on the diagonal and ind(k_a + k_b) off it."""
    return per_class(
        batch, lambda g, k, squares: kernels.indices(k, squares, g.c2), "charges", "summand_squares"
    )


@cyquest.quantity(batched=True, reads=BOTH, requires="regularity")
def indices(batch: cyquest.Batch) -> np.ndarray:
    """The index of each summand."""
    return batch["pair_indices"].diagonal(axis1=1, axis2=2).copy()


def certify(geometry: Geometry, charges: np.ndarray) -> np.ndarray:
    found = np.zeros((len(charges), 1 + charges.shape[2]), np.int64)
    rows, cone = np.arange(len(charges)), (geometry.kappa, geometry.rays, geometry.walls)
    for cells, degree in EFFORTS:
        found[rows] = stability.decide(charges[rows], *cone, cells)
        for row in rows[found[rows, 0] == cyquest.UNDECIDED]:
            if proved_unstable(geometry, charges[row], degree):
                found[row, 0] = stability.UNSTABLE
        if not len(rows := rows[found[rows, 0] == cyquest.UNDECIDED]):
            break
    return found


@cyquest.quantity(batched=True, reads=BOTH, requires="regularity")
def stability_certificate(batch: cyquest.Batch) -> np.ndarray:
    """1 if stable, 0 if unstable and -1 if undecided, followed by the `kahler_point`."""
    return per_class(batch, certify, "charges")


@cyquest.quantity(batched=True, reads=BOTH, requires="regularity")
def kahler_point(batch: cyquest.Batch) -> np.ndarray:
    """Integers t in K, provably next to a point where all slopes vanish; zeros if there is none."""
    return batch["stability_certificate"][:, 1:].copy()
