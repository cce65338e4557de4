"""The axions of a threefold: masses, decay constants and couplings to photons."""

from .model import AxionModel, Spectrum
from .quantities import (
    axion_decay_constants,
    axion_divisors,
    axion_masses,
    axion_photon_couplings,
    axion_spectrum,
    axions,
    dilation,
    glsm_charges,
    qcd_divisor,
    qed_divisor,
)
from .terms import axion_mass, decay_constant, hosts_meet, large_divisors, photon_coupling

__all__ = [
    "AxionModel",
    "Spectrum",
    "axion_decay_constants",
    "axion_divisors",
    "axion_mass",
    "axion_masses",
    "axion_photon_couplings",
    "axion_spectrum",
    "axions",
    "decay_constant",
    "dilation",
    "glsm_charges",
    "hosts_meet",
    "large_divisors",
    "photon_coupling",
    "qcd_divisor",
    "qed_divisor",
]
