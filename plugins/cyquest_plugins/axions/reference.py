"""The axions of an exported solution, from CYTools' intersection numbers in 300-bit arithmetic."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from cyquest_plugins.threefold.reference import Record, Reference

BITS = 300


class ExactAxions:
    """The recipe of docs/axions.md, step by step, with nothing of the fast kernels.

    `settings` are those of `quantities.axions`. Divisors are numbered by component.

    Attributes:
        tau, errors: The volumes before the dilation, and how far rounding may have moved them.
        dilation_squared: The factor on those volumes.
    """

    def __init__(self, record: Record, settings: Mapping[str, Any]) -> None:
        reference = Reference(record)
        self._geometry, self._exact = reference.geometry, reference.exact
        self._settings, self._form = settings, reference.kahler_form
        self.points = self._geometry.component_points
        self.qcd, self.qed = (
            self.points.index(record[name]) if record.get(name) else None
            for name in ("qcd_divisor", "qed_divisor")
        )
        sensitivity = [0.0] * len(self._form)
        for (a, b), pair in self._exact.pairs.items():
            for one, other in {(a, b), (b, a)}:
                sensitivity[one] += abs(pair * self._form[other])
        self.tau, self.errors = [], []
        for point in self.points:
            count = self.points.count(point)
            self.tau.append(self._exact.divisors[point] / count)
            self.errors.append(2.0**-51 * sensitivity[point] / count + 1e-9 * self.tau[-1])
        self.dilation_squared = Fraction(1)
        if self.qcd is not None and settings["qcd_volume"] is not None:
            self.dilation_squared = Fraction(settings["qcd_volume"]) / self.tau[self.qcd]

    @cached_property
    def spectrum(self) -> dict[str, list[float]]:
        """The recorded quantities, by name."""
        return self._spectrum(np.ones(len(self.tau)))

    @cached_property
    def unresolved_couplings(self) -> np.ndarray:
        """log10 of how far each coupling moves when the volumes change in their twelfth digit.

        It passes the coupling itself only where a mixing vanishes identically.
        """
        factors = 1 + 1e-12 * np.random.default_rng(0).normal(size=len(self.tau))
        name = "axion_photon_couplings"
        low, high = np.sort([self.spectrum[name], self._spectrum(factors)[name]], axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            return high + np.log10(1 - 10 ** np.fmin(low - high, 0))

    def _spectrum(self, factors: np.ndarray) -> dict[str, list[float]]:
        from flint import arb, ctx

        with ctx.workprec(BITS):
            scales = self._scales()
            kept, dropped = self._split(sorted(range(len(scales)), key=lambda a: -scales[a]))
            q, inverse = _cholesky(self._metric(kept, factors))
            planck, alpha = arb("2.4e18"), 1 / arb("137.036")
            f = [planck / (2 * arb.pi() * pivot) for pivot in q.diagonal()]
            m = [scales[a].sqrt() * planck**2 / f[b] * 10**9 for b, a in enumerate(kept)]
            charges = {a: _real(n) for a, n in enumerate(self._charges(kept, dropped)) if n}
            g = []
            for b, own in enumerate(kept):
                mixing = sum(
                    n * q[a, b] / q[b, b]
                    if b <= a
                    else n * scales[own] / scales[kept[a]] * q[b, b] * inverse[b, a]
                    for a, n in charges.items()
                )
                g.append(alpha * abs(mixing) / (2 * arb.pi() * f[b]))
            return {
                "axion_divisors": [self.points[a] for a in kept],
                "axion_decay_constants": _log10(f),
                "axion_masses": _log10(m),
                "axion_photon_couplings": _log10(g),
            }

    def _scales(self) -> list[Any]:
        """Λ⁴ in Planck units. Tied instantons get the scale of the strongest."""
        from flint import arb

        squared, gs = _real(self.dilation_squared), arb(self._settings["gs"])
        factor = 8 * arb.pi() * gs**4 / 128 * arb(self._settings["W0"])
        factor /= _real(self._exact.total) ** 2 * squared**3
        volumes = (squared * _real(tau) for tau in self.tau)
        scales = [(factor * tau * (-2 * arb.pi() * tau).exp()).mid() for tau in volumes]
        floor, lifted = ((arb("0.0755") / arb("2.4e18")) ** 4).mid(), None
        if self.qcd is not None and scales[self.qcd] < floor:
            scales[self.qcd], lifted = floor, self.qcd
        for a, b in pairwise(sorted(range(len(scales)), key=lambda a: -scales[a])):
            close = abs(self.tau[a] - self.tau[b]) <= self.errors[a] + self.errors[b]
            if close and lifted not in (a, b):
                scales[b] = scales[a]
        return scales

    def _split(self, order: list[int]) -> tuple[list[int], list[int]]:
        """The divisors that give the axions, and the four weakest with independent points."""
        from flint import fmpz_mat

        dropped: list[int] = []
        for a in reversed(order):
            if fmpz_mat(self._vectors([*dropped, a])).rank() > len(dropped):
                dropped.append(a)
        return [a for a in order if a not in dropped], dropped

    def _charges(self, kept: list[int], dropped: list[int]) -> list[Any]:
        """The divisor of electromagnetism, in terms of those kept."""
        from flint import fmpq_mat

        if self.qed not in dropped:
            return [Fraction(a == self.qed) for a in kept]
        relations = fmpq_mat(self._vectors(kept)) * fmpq_mat(self._vectors(dropped)).inv()
        return [-row[dropped.index(self.qed)] for row in relations.tolist()]

    def _metric(self, kept: list[int], factors: np.ndarray) -> np.ndarray:
        """G on the divisors that are kept, after the dilation, with `factors` on their volumes."""
        first = {point: self.points.index(point) for point in set(self.points)}
        counts = {point: self.points.count(point) for point in first}
        rows = {a: row for row, a in enumerate(kept)}
        tau = {a: self.tau[a] * Fraction(factors[a]) for a in kept}
        column = np.array([_real(each) for each in tau.values()])
        matrix = np.outer(column, column)
        for points, pair in self._exact.pairs.items():
            sheets = max(counts[point] for point in points) if all(points) else 0
            for sheet in range(sheets):
                a, b = (first[point] + sheet % counts[point] for point in points)
                if a in rows and b in rows:
                    entry = tau[a] * tau[b] - self._exact.total * pair / sheets
                    matrix[rows[a], rows[b]] = matrix[rows[b], rows[a]] = _real(entry)
        return matrix * _real(2 * self.dilation_squared**2)

    def _vectors(self, divisors: list[int]) -> list[list[int]]:
        return [self._geometry.points[self.points[a]].tolist() for a in divisors]


def _cholesky(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The factor and its inverse, by halves, so that FLINT's matrix products do the work."""
    if len(matrix) == 1:
        root = matrix[0, 0].sqrt().mid()
        return np.array([[root]]), np.array([[(1 / root).mid()]])
    half = len(matrix) // 2
    upper, upper_inverse = _cholesky(matrix[:half, :half])
    side = _product(matrix[half:, :half], upper_inverse.T)
    lower, lower_inverse = _cholesky(matrix[half:, half:] - _product(side, side.T))
    corner = -_product(lower_inverse, _product(side, upper_inverse))
    blank = np.zeros(side.T.shape, object)
    return (
        np.block([[upper, blank], [side, lower]]),
        np.block([[upper_inverse, blank], [corner, lower_inverse]]),
    )


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    from flint import arb_mat

    return np.array((arb_mat(left.tolist()) * arb_mat(right.tolist())).mid().tolist())


def _real(fraction: Any) -> Any:
    from flint import arb

    return arb(fraction.numerator) / arb(fraction.denominator)


def _log10(values: Iterable[Any]) -> list[float]:
    return [-math.inf if x.mid() == 0 else float(x.mid().log()) / math.log(10) for x in values]
