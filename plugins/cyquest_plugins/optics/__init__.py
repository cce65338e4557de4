"""Fermat's principle: the quickest path of light through parallel slabs."""

from .quantities import path, slabs, snell
from .refraction import Slabs
from .terms import fermat_time

__all__ = ["Slabs", "fermat_time", "path", "slabs", "snell"]
