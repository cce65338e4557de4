"""Sums of line bundles on the threefold, for heterotic SU(5), SO(10) and E6 models."""

from .geometry import Geometry
from .quantities import bundle_geometry, charges, indices, pair_indices
from .rules import Rules
from .space import BundleSpace

__all__ = [
    "BundleSpace",
    "Geometry",
    "Rules",
    "bundle_geometry",
    "charges",
    "indices",
    "pair_indices",
]
