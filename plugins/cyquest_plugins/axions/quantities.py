"""The axions of a class, and the divisors that host QCD and electromagnetism."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

import cyquest
from cyquest import Batch, State, UserError
from cyquest_plugins.threefold import component_points, kahler_volumes, threefold

from . import verify
from .model import UNIFIED_VOLUME, AxionModel, Spectrum

Positive = Annotated[float, Field(gt=0)]


@cyquest.quantity(reads=())
def axions(
    state: State,
    W0: Positive = 1.0,
    gs: Positive = 0.5,
    qcd: int | None = None,
    qed: int | None = None,
    qcd_volume: Annotated[float, Field(gt=0, le=1e6)] | None = UNIFIED_VOLUME,
) -> AxionModel:
    """The settings that all axion quantities share, as an `AxionModel`."""
    for name, point in ("qcd", qcd), ("qed", qed):
        if point is not None and name in state.problem.spaces:
            raise UserError(
                f"quantities.axions.{name} names a divisor and +spaces={name} searches for one; "
                "give only one of them"
            )
    return AxionModel(state[threefold], W0, gs, qcd, qed, qcd_volume)


@cyquest.quantity(reads=(), records=component_points, verify=verify.verify_charges)
def glsm_charges(state: State) -> np.ndarray:
    """(h11, h11 + 4): the class of each prime divisor, in an integral basis of such divisors."""
    return state[threefold].component_charges


def _host(batch: Batch, name: str) -> np.ndarray | None:
    """The divisor that is searched for, or else the one that is named."""
    point = getattr(batch[axions], name)
    if name in batch.problem.spaces:
        return batch[name][:, 0].astype(np.int64) + 1
    return None if point is None else np.full(len(batch), point)


# The hosts may or may not be parts of the state, so these two depend on every space.
@cyquest.quantity(batched=True, verify=verify.verify_qcd_divisor)
def qcd_divisor(batch: Batch) -> np.ndarray:
    """The index into `points` of the divisor that hosts QCD; 0 if there is none."""
    points = _host(batch, "qcd")
    return np.zeros(len(batch), np.int64) if points is None else points


@cyquest.quantity(batched=True, verify=verify.verify_qed_divisor)
def qed_divisor(batch: Batch) -> np.ndarray:
    """The same for electromagnetism. By default QCD's, or else the one of volume nearest 40."""
    if (points := _host(batch, "qed")) is not None:
        return points
    if (points := batch[qcd_divisor]).any():
        return points
    return batch[axions].nearest_to_unification(batch[kahler_volumes])


@cyquest.quantity(
    reads=(axions, kahler_volumes, qcd_divisor),
    batched=True,
    records=qcd_divisor,
    verify=verify.verify_dilation,
)
def dilation(batch: Batch) -> np.ndarray:
    """The factor on the Kähler form that gives the QCD divisor `qcd_volume`; 1 without one."""
    return batch[axions].dilations(batch[kahler_volumes], batch[qcd_divisor])


@cyquest.quantity(
    reads=(axions, kahler_volumes, qcd_divisor, qed_divisor),
    batched=True,
    records=(qcd_divisor, qed_divisor, dilation, glsm_charges),
)
def axion_spectrum(batch: Batch) -> Spectrum:
    """All that is known of the axions, as the arrays of `Spectrum`."""
    hosts = batch[qcd_divisor], batch[qed_divisor]
    return batch[axions].spectrum(batch[kahler_volumes], *hosts, batch.in_threads)


@cyquest.quantity(reads=axion_spectrum, batched=True, verify=verify.verify_divisors)
def axion_divisors(batch: Batch) -> np.ndarray:
    """For each axion, the index into `points` of the divisor whose instanton gives its mass."""
    return batch[axion_spectrum].divisors


@cyquest.quantity(reads=axion_spectrum, batched=True, verify=verify.verify_decay_constants)
def axion_decay_constants(batch: Batch) -> np.ndarray:
    """log10 of each axion's decay constant in GeV, in order of falling Λ⁴."""
    return batch[axion_spectrum].decay_constants


@cyquest.quantity(reads=axion_spectrum, batched=True, verify=verify.verify_masses)
def axion_masses(batch: Batch) -> np.ndarray:
    """log10 of each axion's mass in eV, in order of falling Λ⁴."""
    return batch[axion_spectrum].masses


def _null_where_uncoupled(record: dict[str, Any]) -> None:
    """JSON has no minus infinity."""
    values = record["axion_photon_couplings"]
    record["axion_photon_couplings"] = [None if value == -np.inf else value for value in values]


@cyquest.quantity(
    reads=axion_spectrum,
    batched=True,
    finish=_null_where_uncoupled,
    finished=lambda columns: np.isfinite(columns["axion_photon_couplings"]).all(axis=1),
    verify=verify.verify_photon_couplings,
)
def axion_photon_couplings(batch: Batch) -> np.ndarray:
    """log10 of each axion's coupling to two photons in 1/GeV, in order of falling Λ⁴."""
    return batch[axion_spectrum].photon_couplings
