"""Certified searches for Calabi-Yau geometries, composed from plugins.

The public names are listed in __init__.pyi. They load on first use, so that the command line
starts at once.
"""

import lazy_loader

from cyquest import caches

caches.redirect_if_read_only()
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
