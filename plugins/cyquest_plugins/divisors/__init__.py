"""The topology of a threefold's prime toric divisors, and the generators of its Mori cap."""

from .mori import MoriCap
from .quantities import divisor_hodge_numbers, divisor_topology, mori_rays
from .terms import del_pezzos, diagonal_del_pezzos, k3_divisors, mori_generators, rigid_divisors
from .topology import PrimeDivisors, Topology

__all__ = [
    "MoriCap",
    "PrimeDivisors",
    "Topology",
    "del_pezzos",
    "diagonal_del_pezzos",
    "divisor_hodge_numbers",
    "divisor_topology",
    "k3_divisors",
    "mori_generators",
    "mori_rays",
    "rigid_divisors",
]
