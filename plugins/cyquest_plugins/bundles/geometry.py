"""One class's intersection data, rewritten in the basis in which charges are counted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import cyquest

# Keeps every product in the kernels far inside int64, and the slope test exact in float64.
MAX_ENTRY = 10**6
MAX_RAYS = 500


@dataclass(frozen=True, eq=False)
class Geometry:
    """All arrays are int64, and in the charge basis."""

    basis: np.ndarray
    """Its elements as rows, over the polytope's divisor basis."""
    kappa: np.ndarray
    entries: np.ndarray
    """The rows (i, j, l, kappa_ijl) where kappa is not zero."""
    c2: np.ndarray
    rays: np.ndarray
    walls: np.ndarray
    curves: np.ndarray
    """The distinct primitive kappa(., R_r, R_s). A slope is a positive combination of k.curves."""

    @classmethod
    def of(
        cls, kappa: np.ndarray, c2: np.ndarray, rays: np.ndarray, walls: np.ndarray
    ) -> "Geometry":
        """From the same data in the divisor basis."""
        h11 = len(c2)
        if len(rays) > MAX_RAYS:
            raise cyquest.Unsuitable(
                f"bundles need a Kähler cone of at most {MAX_RAYS} rays, and this has {len(rays)}"
            )
        # In this order, a divisor basis that already generates K stays as it is.
        rays = rays[np.lexsort(-rays.T[::-1])]
        basis, inverse = _charge_basis(kappa, rays)
        rays = rays @ inverse
        kappa = _on_rays(kappa, basis) @ basis.T
        pairs = _on_rays(kappa, rays).reshape(-1, h11)
        if max(np.abs(pairs).max(), np.abs(kappa).max()) > MAX_ENTRY:
            raise cyquest.Unsuitable(
                f"bundles need intersection numbers up to {MAX_ENTRY:,} on the Kähler cone's rays"
            )
        pairs = pairs[pairs.any(axis=1)]
        curves = np.unique(pairs // np.gcd.reduce(pairs, axis=1, keepdims=True), axis=0)
        entries = np.column_stack([*kappa.nonzero(), kappa[kappa != 0]])
        arrays = basis, kappa, entries, basis @ c2, rays, walls @ basis.T, curves
        return cls(*(np.ascontiguousarray(array, np.int64) for array in arrays))


def _charge_basis(kappa: np.ndarray, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """K's generators if they are a lattice basis, else a reduced basis; and its inverse.

    The anomaly bounds the summands' lengths in the Kähler metric. A box of charges in a basis that
    is short in that metric holds far more solutions than one in a basis of toric divisors.
    """
    from flint import fmpz_mat

    basis: Any = fmpz_mat(rays.tolist())
    if basis.nrows() != basis.ncols() or abs(basis.det()) != 1:
        t = rays.sum(axis=0).astype(object)
        form = kappa.astype(object) @ t
        volumes = form @ t
        # Positive definite, by the Hodge index theorem.
        metric: Any = fmpz_mat((2 * np.outer(volumes, volumes) - (volumes @ t) * form).tolist())
        basis = metric.lll(transform=True, rep="gram", gram="exact")[1]
    inverse = basis.inv().numer_denom()[0]
    return np.array(basis.tolist(), np.int64), np.array(inverse.tolist(), np.int64)


def _on_rays(kappa: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """kappa(R_r, R_s, .)"""
    return rays @ np.tensordot(rays, kappa, 1)


def _read_only(array: np.ndarray) -> np.ndarray:
    """Like a batch's own arrays, so that kernels compile only once."""
    array.setflags(write=False)
    return array


def per_class(
    batch: cyquest.Batch, kernel: Callable[..., np.ndarray], *quantities: str
) -> np.ndarray:
    """`kernel(geometry, *quantities)` on the rows of each class in turn, in the batch's order."""
    geometries = batch["bundle_geometry"]
    arrays = [batch[name] for name in quantities]
    if geometries.tolist().count(geometries[0]) == len(geometries):
        return kernel(geometries[0], *arrays)
    waiting = np.arange(len(batch))
    out = None
    while len(waiting):
        geometry = geometries[waiting[0]]
        same = geometries[waiting] == geometry
        rows, waiting = waiting[same], waiting[~same]
        values = kernel(geometry, *(_read_only(array.take(rows, axis=0)) for array in arrays))
        if out is None:
            out = np.empty((len(batch), *values.shape[1:]), values.dtype)
        out[rows] = values
    assert out is not None
    return out
