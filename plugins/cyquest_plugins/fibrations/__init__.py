"""Toric fibrations: reflexive sections of a polytope, and triangulations that respect them."""

from .quantities import fibre, projection, span, subspace
from .sections import Sections, fibres
from .terms import compatibility, rank, reflexivity

__all__ = [
    "Sections",
    "compatibility",
    "fibre",
    "fibres",
    "projection",
    "rank",
    "reflexivity",
    "span",
    "subspace",
]
