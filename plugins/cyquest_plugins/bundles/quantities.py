"""What is derived from a bundle, and recorded with it."""

from typing import Any

import numpy as np

import cyquest
from cyquest import Batch
from cyquest_plugins.threefold import quantities as threefold

from . import kernels, stability, verify
from .certificates import certify
from .classes import bundle_geometry, by_row, geometries_of, groups_of, share, stack_of

SPACE = "bundle"
_SMALL_BOX, _FEW_RAYS = 4_000_000, 40
# The recorded quantities that have components over the basis, and those that have them on it.
_VECTORS = ("bundle", "charges", "kahler_point")
_COVECTORS = ("summand_squares", "c2_difference")


def _all_charges(batch: Batch) -> np.ndarray:
    return batch[charges].reshape(len(batch), -1)


_CHARGES = cyquest.Response(_all_charges, grid=(-8, 8, 1))


@cyquest.quantity(batched=True, reads=SPACE, responses=[_CHARGES], verify=verify.charges)
def charges(batch: Batch) -> np.ndarray:
    """The bundle's charges, one row for each summand."""
    return batch.problem.spaces[SPACE].charges(batch[SPACE])


bundle = charges  # under the space's name, as a solution records it

ON_THREEFOLD = (bundle_geometry, charges)


def _one_basis(record: dict[str, Any]) -> None:
    """Give the record a single `basis`: the charge basis, unless other vectors have fixed one."""
    own = record.pop("bundle_basis")
    if record.setdefault("basis", own) == own:
        return
    change = np.linalg.lstsq(np.transpose(record["basis"]), np.transpose(own))[0].T
    for names, matrix in [(_VECTORS, change), (_COVECTORS, np.linalg.inv(change).T)]:
        for name in names:
            if record.get(name) is not None:
                record[name] = (record[name] @ np.rint(matrix).astype(np.int64)).tolist()


def _own_basis(columns: dict[str, Any]) -> np.ndarray:
    """Many records at once, unless they have another basis to be converted to."""
    done = np.full(len(columns["bundle"]), "basis" not in columns)
    columns.setdefault("basis", columns.pop("bundle_basis"))
    return done


@cyquest.quantity(
    batched=True,
    reads=(threefold.basis, bundle_geometry, charges),
    finish=_one_basis,
    finished=_own_basis,
)
def bundle_basis(batch: Batch) -> np.ndarray:
    """The basis of the charges, as divisor coefficients over the points; exported as `basis`."""
    stack = stack_of(batch)
    return (stack.basis @ batch[threefold.basis])[stack.classes]


@cyquest.quantity(batched=True, reads=ON_THREEFOLD, verify=verify.summand_squares)
def summand_squares(batch: Batch) -> np.ndarray:
    """kappa(., k_a, k_a) for each summand; c2(V) is minus half their sum."""
    return kernels.squares(batch[charges], stack_of(batch))


@cyquest.quantity(batched=True, reads=ON_THREEFOLD, verify=verify.c2_difference)
def c2_difference(batch: Batch) -> np.ndarray:
    """c2(TX) - c2(V) on each element of the basis: the class that five-branes must wrap."""
    stack, k = stack_of(batch), batch[charges]
    c1 = k.sum(axis=1, keepdims=True)
    c1.setflags(write=False)
    twice = batch[summand_squares].sum(axis=1) - kernels.squares(c1, stack)[:, 0]
    return stack.c2[stack.classes] + twice // 2


@cyquest.quantity(batched=True, reads=ON_THREEFOLD, verify=verify.pair_indices)
def pair_indices(batch: Batch) -> np.ndarray:
    """A matrix with ind(k_a) on the diagonal and ind(k_a + k_b) off it."""
    return kernels.indices(batch[charges], batch[summand_squares], stack_of(batch))


def _all_indices(batch: Batch) -> np.ndarray:
    return batch[indices]


_INDICES = cyquest.Response(_all_indices, grid=(-60, 60, 2))


@cyquest.quantity(batched=True, reads=ON_THREEFOLD, responses=[_INDICES], verify=verify.indices)
def indices(batch: Batch) -> np.ndarray:
    """The index of each summand."""
    return batch[pair_indices].diagonal(axis1=1, axis2=2).copy()


def _span_key(batch: Batch) -> np.ndarray:
    """Stability depends on the summands only through the lattice that they span."""
    spans = stability.hermite_forms(batch[charges]).reshape(len(batch), -1)
    return np.column_stack([by_row(batch, lambda geometry: geometry.fingerprint), spans])


@cyquest.quantity(reads=ON_THREEFOLD, key=_span_key)
def stability_certificate(
    batch: Batch, keys: np.ndarray, thorough: bool | None = None
) -> np.ndarray:
    """1 if stable, 0 if unstable and -1 if undecided, followed by the `kahler_point`.

    `thorough` adds the slow proofs, which mostly refute. By default they are tried in a box that
    is small enough to list, since a list is complete only if every bundle is decided, and on a
    cone with so few rays that they are likely to work.
    """
    space, geometries = batch.problem.spaces[SPACE], geometries_of(batch)
    spans = keys[:, 1:].reshape(len(keys), space.rank, space.h11)
    found = np.empty((len(keys), 1 + space.h11), np.int64)

    small = (2 * space.max_charge + 1) ** space.h11 <= _SMALL_BOX

    def work(own: np.ndarray) -> None:
        for rows in groups_of(keys[:, 0], own):
            geometry = geometries[rows[0]]
            slow = small and len(geometry.rays) <= _FEW_RAYS if thorough is None else thorough
            found[rows] = certify(geometry, spans[rows], slow, batch.problem.deadline.check)

    share(batch, work)
    return found


@cyquest.quantity(batched=True, reads=stability_certificate, verify=verify.kahler_point)
def kahler_point(batch: Batch) -> np.ndarray:
    """Integers t in K, provably next to a point where all slopes vanish; zeros if there is none."""
    return batch[stability_certificate][:, 1:].copy()
