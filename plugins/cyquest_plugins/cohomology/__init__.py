"""The cohomology of line bundles on a Calabi-Yau hypersurface in a toric fourfold."""

from .function import line_bundle_cohomology
from .hypersurface import Hypersurface

__all__ = ["Hypersurface", "line_bundle_cohomology"]
