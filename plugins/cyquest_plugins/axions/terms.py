"""Objectives on one axion, and constraints on the divisors of the Standard Model."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

import cyquest
from cyquest import Batch, Unsuitable, UserError
from cyquest_plugins.threefold import bounded_tip, curves, kahler_volumes
from cyquest_plugins.triangulations import regularity

from . import verify
from .quantities import (
    axion_decay_constants,
    axion_divisors,
    axion_masses,
    axion_photon_couplings,
    axions,
    dilation,
    qcd_divisor,
    qed_divisor,
)

Axion = Literal["lightest", "heaviest", "qcd", "strongest"] | int

_SPECTRUM = (axion_divisors, axion_decay_constants, axion_masses, axion_photon_couplings)
# Masses and suppressed couplings fall like exp(-τ), so their logarithms are as large as volumes.
_AS_LARGE_AS_VOLUMES = 1e12


@cyquest.constraint(
    reads=(axions, kahler_volumes, qcd_divisor),
    requires=(regularity, bounded_tip),
    batched=True,
    records=dilation,
    verify=verify.verify_large_divisors,
)
def large_divisors(batch: Batch, least: Annotated[float, Field(ge=0)] = 1.0) -> np.ndarray:
    """With a QCD divisor, every prime divisor has volume `least` or more after the dilation."""
    qcd = batch[qcd_divisor]
    if not (least and qcd.any()):
        return np.ones(len(batch))
    shortfalls = np.log(least / batch[axions].least_volumes(batch[kahler_volumes], qcd))
    return 1 / (1 + np.maximum(shortfalls, 0))


@cyquest.constraint(
    reads=(curves, qcd_divisor, qed_divisor),
    batched=True,
    records=(qcd_divisor, qed_divisor),
    verify=verify.verify_hosts_meet,
)
def hosts_meet(batch: Batch) -> np.ndarray:
    """The divisors of QCD and electromagnetism are one, or meet in a curve that can hold quarks."""
    hosts = np.sort([_qcd_divisors(batch, "hosts_meet"), batch[qed_divisor]], axis=0).T
    return (hosts[:, 0] == hosts[:, 1]) | (batch[curves] == hosts[:, None]).all(axis=2).any(axis=1)


def _of_one_axion(name: str, penalty: float) -> Callable[[Callable[..., Any]], cyquest.Term]:
    return cyquest.objective(
        reads=(*_SPECTRUM, qcd_divisor),
        requires=(regularity, bounded_tip, large_divisors),
        batched=True,
        penalty=penalty,
        records=_SPECTRUM,
        verify=partial(verify.verify_term, name),
    )


@_of_one_axion("decay_constant", penalty=100)
def decay_constant(
    batch: Batch, axion: Axion = "lightest", near_mass: float | None = None
) -> np.ndarray:
    """log10 of one axion's decay constant in GeV."""
    return _chosen(batch, batch[axion_decay_constants], axion, near_mass)


@_of_one_axion("axion_mass", penalty=_AS_LARGE_AS_VOLUMES)
def axion_mass(
    batch: Batch, axion: Axion = "lightest", near_mass: float | None = None
) -> np.ndarray:
    """log10 of one axion's mass in eV."""
    return _chosen(batch, batch[axion_masses], axion, near_mass)


@_of_one_axion("photon_coupling", penalty=_AS_LARGE_AS_VOLUMES)
def photon_coupling(
    batch: Batch, axion: Axion = "strongest", near_mass: float | None = None
) -> np.ndarray:
    """log10 of one axion's coupling to two photons in 1/GeV; by default the largest."""
    return _chosen(batch, batch[axion_photon_couplings], axion, near_mass)


def _chosen(batch: Batch, values: np.ndarray, axion: Axion, near_mass: float | None) -> np.ndarray:
    """One of each state's values. There is none if the axion is missing, or does not couple."""
    h11 = values.shape[1]
    if near_mass is not None:
        chosen = values[np.arange(len(batch)), np.abs(batch[axion_masses] - near_mass).argmin(1)]
    elif axion == "strongest":
        chosen = values[np.arange(len(batch)), batch[axion_photon_couplings].argmax(axis=1)]
    elif axion == "qcd":
        # Of a point's several components, the one that hosts QCD has the largest Λ⁴.
        own = batch[axion_divisors] == _qcd_divisors(batch, "axion=qcd")[:, None]
        chosen = np.where(own.any(axis=1), values[np.arange(len(batch)), own.argmax(1)], np.nan)
    elif isinstance(axion, str):
        chosen = values[:, 0 if axion == "heaviest" else -1]
    elif -h11 <= axion < h11:
        chosen = values[:, axion]
    else:
        raise Unsuitable(f"there is no axion={axion}: here they are numbered 0 to {h11 - 1}")
    # The last digits depend on the warm start, and must not pass for an improvement.
    chosen = chosen.round(9)
    return chosen if np.isfinite(chosen).all() else np.ma.masked_invalid(chosen)


def _qcd_divisors(batch: Batch, asker: str) -> np.ndarray:
    if not (points := batch[qcd_divisor]).any():
        raise UserError(
            f"{asker} needs a QCD divisor; name one with quantities.axions.qcd=POINT, or search "
            "for one with +spaces=qcd"
        )
    return points
