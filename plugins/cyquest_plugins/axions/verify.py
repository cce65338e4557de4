"""Independent checks of the axions of exported solutions."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from cyquest import InvalidSolution
from cyquest_plugins.threefold.reference import Record, Reference

from .reference import ExactAxions

Settings = Mapping[str, Mapping[str, Any]]

_QUANTITY_OF = {
    "decay_constant": "axion_decay_constants",
    "axion_mass": "axion_masses",
    "photon_coupling": "axion_photon_couplings",
}
_DECISIVE = ("points", "triangles", "kahler_parameters", "tip", "qcd_divisor", "qed_divisor")
_latest: dict[str, ExactAxions] = {}


def _exact(record: Record, quantities: Settings) -> ExactAxions:
    """The last one is kept, since each term and quantity of a solution asks for it."""
    key = repr([*map(record.get, _DECISIVE), quantities["axions"]])
    if key not in _latest:
        _latest.clear()
        _latest[key] = ExactAxions(record, quantities["axions"])
    return _latest[key]


def _agree(exact: ExactAxions, name: str, axion: int, value: float | None) -> bool:
    """A logarithm must be right to 1e-3; one that is as large as a volume, to that share."""
    right, value = exact.spectrum[name][axion], -math.inf if value is None else value
    coupling = name == "axion_photon_couplings"
    relative = name == "axion_masses" or (coupling and right < -100)
    if math.isclose(value, right, rel_tol=1e-3 * relative, abs_tol=1e-3):
        return True
    return coupling and max(value, right) <= exact.unresolved_couplings[axion]


def _verify_values(name: str, record: Record, quantities: Settings) -> None:
    values, exact = record[name], _exact(record, quantities)
    if len(values) != len(exact.spectrum[name]):
        raise InvalidSolution(f"there are {len(exact.spectrum[name])} axions, not {len(values)}")
    for axion, value in enumerate(values):
        if not _agree(exact, name, axion, value):
            raise InvalidSolution(
                f"axion {axion} has {exact.spectrum[name][axion]:.9g}, not {value}"
            )


verify_divisors = partial(_verify_values, "axion_divisors")
verify_decay_constants = partial(_verify_values, "axion_decay_constants")
verify_masses = partial(_verify_values, "axion_masses")
verify_photon_couplings = partial(_verify_values, "axion_photon_couplings")


def verify_term(
    term: str, record: Record, quantities: Settings, axion: str | int, near_mass: float | None
) -> None:
    """Check that a term has the value of the axion that its settings choose."""
    exact, name, value = _exact(record, quantities), _QUANTITY_OF[term], record["values"][term]
    spectrum = exact.spectrum
    if near_mass is not None:
        places = _least(np.abs(np.array(spectrum["axion_masses"]) - near_mass))
    elif axion == "strongest":
        places = _least(-np.array(spectrum["axion_photon_couplings"]))
    elif axion == "qcd":
        places = np.flatnonzero(np.equal(spectrum["axion_divisors"], record["qcd_divisor"]))[:1]
    else:
        places = np.array([{"heaviest": 0, "lightest": -1}.get(str(axion), axion)])
    if not len(places) and value is not None:
        raise InvalidSolution("there is no QCD axion")
    if len(places) and not any(_agree(exact, name, place, value) for place in places):
        raise InvalidSolution(f"its axion has {spectrum[name][places[0]]:.9g}, not {value}")


def _least(values: np.ndarray) -> np.ndarray:
    """The places of the least value, and of any that the tolerance cannot tell from it."""
    return np.flatnonzero(values <= values.min() + 2e-3)


def verify_qcd_divisor(record: Record, quantities: Settings) -> None:
    """Check that the QCD divisor exists, and is the one that was named."""
    _check_host(record, "qcd", quantities, lowest=0)


def verify_qed_divisor(record: Record, quantities: Settings) -> None:
    """The same for electromagnetism."""
    _check_host(record, "qed", quantities, lowest=1)


def _check_host(record: Record, name: str, quantities: Settings, lowest: int) -> None:
    point = record[f"{name}_divisor"]
    if not lowest <= point < len(record["points"]):
        raise InvalidSolution(f"there is no point {point}")
    if (named := quantities["axions"][name]) not in (None, point):
        raise InvalidSolution(f"the settings name point {named}, not {point}")


def verify_dilation(record: Record, quantities: Settings) -> None:
    """Check that the dilation gives the QCD divisor its volume."""
    right = math.sqrt(_exact(record, quantities).dilation_squared)
    if not math.isclose(record["dilation"], right, rel_tol=1e-9):
        raise InvalidSolution(f"the dilation is {right:.9g}, not {record['dilation']}")


def verify_large_divisors(record: Record, quantities: Settings, least: float) -> None:
    """Check every prime divisor's volume after the dilation, up to the Kähler point's error."""
    exact = _exact(record, quantities)
    if exact.qcd is None:
        return
    for point, tau, error in zip(exact.points, exact.tau, exact.errors, strict=True):
        slack = 2 * (error / tau + exact.errors[exact.qcd] / exact.tau[exact.qcd])
        if (volume := float(tau * exact.dilation_squared)) < least * (1 - slack):
            raise InvalidSolution(f"the divisor of point {point} has volume {volume:.7g}")


def verify_hosts_meet(record: Record) -> None:
    """Check that the two hosts are one divisor, or have a nonzero intersection with a third."""
    hosts = {record["qcd_divisor"], record["qed_divisor"]}
    if not any(hosts.issubset(t) for t in Reference(record).geometry.intersection_numbers):
        raise InvalidSolution(f"the divisors of the points {sorted(hosts)} are disjoint")


def verify_charges(record: Record) -> None:
    """Check that the rows are linear relations among the points, and a basis of all of them."""
    geometry, charges = Reference(record).geometry, np.array(record["glsm_charges"])
    vectors = geometry.points[geometry.component_points]
    if charges.shape != (len(vectors) - 4, len(vectors)) or (charges @ vectors).any():
        raise InvalidSolution("the rows are not h11 linear relations among the points")
    units = charges[:, np.abs(charges).sum(axis=0) == 1]
    if not (units == 1).any(axis=1).all():
        raise InvalidSolution("the columns do not hold a basis of divisors")
