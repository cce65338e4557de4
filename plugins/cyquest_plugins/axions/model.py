"""The settings of the axion model, and the spectra that they give."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from cyquest import Unsuitable
from cyquest_plugins.threefold import Threefold, Volumes

from . import kernels

PLANCK_MASS = 2.4e18  # GeV
QCD_SCALE = 0.0755  # GeV: the fourth root of the topological susceptibility
ALPHA = 1 / 137.036
UNIFIED_VOLUME = 40.0
"""About the inverse gauge coupling at high energy, and so the volume of the divisor behind it."""


class Spectrum(NamedTuple):
    """All h11 axions of each state, in order of falling Λ⁴.

    Examples:
        >>> import cyquest
        >>> problem = cyquest.make_problem("search=axions", "polytope=tetraquadric")
        >>> batch = problem.batch(problem.space.sample(1, np.random.default_rng(0)))
        >>> batch["axion_spectrum"].decay_constants.round(2)
        array([[16.65, 16.66, 16.66, 16.66]])
    """

    divisors: np.ndarray
    """The index into `points` of the divisor whose instanton gives each axion its mass."""
    scales: np.ndarray
    """log10 of Λ in GeV."""
    decay_constants: np.ndarray
    """log10 of f in GeV."""
    masses: np.ndarray
    """log10 of m in eV."""
    photon_couplings: np.ndarray
    """log10 of g in 1/GeV."""


@dataclass(frozen=True)
class AxionModel:
    """The settings `quantities.axions.*`, on one polytope. Divisors are indices into `points`.

    Examples:
        >>> from cyquest_plugins.polytopes import named
        >>> polytope = named("tetraquadric")
        >>> threefold = Threefold(polytope)
        >>> volumes = threefold.volumes([polytope.two_faces], [np.ones(4) @ threefold.basis])
        >>> model, host = AxionModel(threefold), np.array([1])
        >>> model.spectrum(volumes, host, host).masses.round(1)
        array([[ -9.1, -26.9, -26.9, -26.9]])
    """

    threefold: Threefold
    W0: float = 1.0
    gs: float = 0.5
    qcd: int | None = None
    qed: int | None = None
    qcd_volume: float | None = UNIFIED_VOLUME

    def __post_init__(self) -> None:
        last = self.threefold.n_points - 1
        for name, point in ("qcd", self.qcd), ("qed", self.qed):
            if point is not None and not 1 <= point <= last:
                raise Unsuitable(
                    f"quantities.axions.{name}={point} names no divisor: it is an index into "
                    f"`points`, here from 1 to {last}"
                )

    def dilations(self, volumes: Volumes, qcd: np.ndarray) -> np.ndarray:
        """The factors on the Kähler forms that give their QCD divisors `qcd_volume`."""
        if self.qcd_volume is None or not qcd.any():
            return np.ones(len(qcd))
        own = volumes.divisors[np.arange(len(qcd)), qcd] / self.threefold.multiplicities[qcd]
        return np.sqrt(self.qcd_volume / own)

    def least_volumes(self, volumes: Volumes, qcd: np.ndarray) -> np.ndarray:
        """The smallest prime divisor's volume after the dilation, with its error in its favour."""
        largest = self.threefold.shared_out(volumes.divisors + volumes.errors)
        smallest = volumes._replace(divisors=volumes.divisors - volumes.errors)
        return largest.min(axis=1) * self.dilations(smallest, qcd) ** 2

    def nearest_to_unification(self, volumes: Volumes) -> np.ndarray:
        """The divisor whose volume is nearest to 40 in ratio; the first of those that tie."""
        each = volumes.divisors[:, 1:] / self.threefold.multiplicities[1:]
        misses = np.abs(np.log(each / UNIFIED_VOLUME))
        errors = volumes.errors[:, 1:] / volumes.divisors[:, 1:]
        return 1 + (misses - errors <= (misses + errors).min(axis=1, keepdims=True)).argmax(axis=1)

    def spectrum(
        self,
        volumes: Volumes,
        qcd: np.ndarray,
        qed: np.ndarray,
        spread: Callable[[Callable[[np.ndarray], Any]], None] | None = None,
    ) -> Spectrum:
        """The axions at some Kähler forms, each with its own hosts; `qcd` is 0 for none.

        `spread` is a batch's `in_threads`.
        """
        divisors, shape = self._divisors, (len(qcd), self.threefold.h11)
        models = kernels.Models(
            self.dilations(volumes, qcd),
            divisors.first[qcd],
            divisors.first[qed],
            math.log(8 * math.pi / 128) + 4 * math.log(self.gs) + math.log(self.W0),
            4 * math.log(QCD_SCALE / PLANCK_MASS),
        )
        factors = kernels.Factors(np.empty(shape, np.int64), *np.empty((3, *shape)))
        # Writable copies, so that numba compiles one signature.
        copies = Volumes._make(map(np.array, volumes))
        work = partial(kernels.factor_all, divisors, copies, models, factors)
        if spread:
            spread(work)
        else:
            work(np.arange(len(qcd)))

        scales = factors.log_scales / (4 * math.log(10)) + math.log10(PLANCK_MASS)
        decay_constants = np.log10(PLANCK_MASS / (2 * math.pi) / factors.pivots)
        couplings = factors.log_mixings / math.log(10) + math.log10(ALPHA / (2 * math.pi))
        return Spectrum(
            divisors.points[factors.divisors],
            scales,
            decay_constants,
            2 * scales - decay_constants + 9,
            couplings - decay_constants,
        )

    @cached_property
    def _divisors(self) -> kernels.Divisors:
        points, counts = self.threefold.component_points, self.threefold.multiplicities
        first = np.cumsum(counts) - counts
        first[0] = -1
        return kernels.Divisors(points, self.threefold.cone.points[points], counts, first)
