"""Triangulations of the 2-faces of a reflexive polytope, and their regularity."""

from .complex import FaceComplex
from .lifting import Lifter, lifter_of
from .quantities import (
    certificate,
    circuits,
    cone_dimension,
    heights,
    obstruction,
    points,
    regular,
    triangles,
)
from .solver import Certificate, Solver
from .space import TriangulationSpace
from .terms import regularity
from .verify import checked_simplices, simplices_of, to_cytools

__all__ = [
    "Certificate",
    "FaceComplex",
    "Lifter",
    "Solver",
    "TriangulationSpace",
    "certificate",
    "checked_simplices",
    "circuits",
    "cone_dimension",
    "heights",
    "lifter_of",
    "obstruction",
    "points",
    "regular",
    "regularity",
    "simplices_of",
    "to_cytools",
    "triangles",
]
