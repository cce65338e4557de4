"""One class's intersection data, rewritten in the basis in which charges are counted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np

import cyquest

from .cones import generators

# Keeps every product in the kernels far inside int64, and the slope test exact in float64.
MAX_ENTRY = 10**6
MAX_RAYS = 500
MAX_H11 = 16
MAX_PROBES = 64
_QUICKLY_THINNED = 1000


@dataclass(frozen=True, eq=False)
class Geometry:
    """All arrays are int64, and in the charge basis."""

    basis: np.ndarray
    """Its elements as rows, over the polytope's divisor basis."""
    kappa: np.ndarray
    c2: np.ndarray
    rays: np.ndarray
    walls: np.ndarray
    curves: np.ndarray
    """They generate the cone of the kappa(., R_r, R_s). A slope is a positive sum of k.curves."""

    @classmethod
    def of(
        cls,
        kappa: np.ndarray,
        c2: np.ndarray,
        rays: np.ndarray,
        walls: np.ndarray,
        check: Callable[[], None] = lambda: None,
    ) -> "Geometry":
        """From the same data in the divisor basis. `check` is called between long steps."""
        if len(rays) > MAX_RAYS:
            raise cyquest.Unsuitable(
                f"bundles need a Kähler cone of at most {MAX_RAYS} rays, and this has {len(rays)}"
            )
        rays = _in_order(rays)
        basis, inverse = _charge_basis(kappa, rays)
        rays = rays @ inverse
        kappa = _on_rays(kappa, basis) @ basis.T
        pairs = _on_rays(kappa, rays)[np.triu_indices(len(rays))]
        if max(np.abs(pairs).max(), np.abs(kappa).max()) > MAX_ENTRY:
            raise cyquest.Unsuitable(
                f"bundles need intersection numbers up to {MAX_ENTRY:,} on the Kähler cone's rays"
            )
        pairs = pairs[pairs.any(axis=1)]
        pairs //= np.gcd.reduce(pairs, axis=1, keepdims=True)
        curves = pairs[np.unique(pairs.view(f"V{8 * len(c2)}").ravel(), return_index=True)[1]]
        if len(curves) <= _QUICKLY_THINNED:
            curves = generators(curves, rays.sum(axis=0), check)
        arrays = basis, kappa, basis @ c2, rays, walls @ basis.T, curves
        return cls(*(np.ascontiguousarray(array, np.int64) for array in arrays))

    @cached_property
    def curve_columns(self) -> np.ndarray:
        return np.array(self.curves.T, order="C")

    @cached_property
    def probes(self) -> np.ndarray:
        """The curves that guide a search: all if they are few, else the most telling ones.

        Those are where the slopes of short line bundles are most often least or largest.
        """
        if len(self.curves) <= MAX_PROBES:
            return self.curves
        lines = np.random.default_rng(0).binomial(4, 0.5, (8 * MAX_PROBES, len(self.c2))) - 2
        units = self.curve_columns / (self.curves @ self.rays.sum(axis=0))
        votes = np.zeros(len(self.curves), np.int64)
        for some in np.split(lines.astype(np.float32), 8):
            slopes = some @ units.astype(np.float32)
            np.add.at(votes, np.r_[slopes.argmin(axis=1), slopes.argmax(axis=1)], 1)
        return self.curves[np.argsort(-votes, kind="stable")[:MAX_PROBES]]

    def image(self, symmetry: np.ndarray) -> np.ndarray:
        """The matrix that takes charges to those of their image, in the image's charge basis.

        `symmetry` acts on rows of coefficients over the divisor basis.
        """
        moved = self.basis @ symmetry
        back = np.rint(np.linalg.inv(moved)).astype(np.int64)
        kappa = _on_rays(self.kappa, back) @ back.T
        return moved @ _charge_basis(kappa, _in_order(self.rays @ moved))[1]

    @cached_property
    def fingerprint(self) -> int:
        """A hash of all that stability depends on, which classes may share."""
        return _hash(self.kappa, self.rays, self.walls)

    @cached_property
    def identity(self) -> int:
        """A hash that tells a polytope's classes apart, since kappa fixes the triangles."""
        return _hash(self.kappa, self.basis)


def _hash(*arrays: np.ndarray) -> int:
    data = b"".join(repr(array.shape).encode() + array.tobytes() for array in arrays)
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def _in_order(rays: np.ndarray) -> np.ndarray:
    """In this order, a divisor basis that already generates K stays as it is."""
    return rays[np.lexsort(-rays.T[::-1])]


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
