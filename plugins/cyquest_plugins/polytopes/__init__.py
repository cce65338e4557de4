"""Reflexive polytopes: their geometry, the embedded ones, and readers for users' files."""

from .bridge import import_cytools, import_ppl, keep_global_seed
from .catalogue import named
from .polytope import Polytope
from .source import select
from .symmetry import Symmetry

__all__ = [
    "Polytope",
    "Symmetry",
    "import_cytools",
    "import_ppl",
    "keep_global_seed",
    "named",
    "select",
]
