"""The polytopes that come with cyquest.

The catalogues hold every 4D reflexive polytope with h11 from 1 to 5, as classified by Maximilian
Kreuzer and Harald Skarke (hep-th/0002240): N-lattice vertices, not in the order of their server.
"""

import json
from functools import cache
from pathlib import Path

from cyquest import UserError

from .polytope import Polytope

_DATA = Path(__file__).parent / "data"
CATALOGUES = {f"ks{h11}": _DATA / f"ks{h11}.jsonl.gz" for h11 in range(1, 6)}


@cache
def named_vertices() -> dict[str, list[list[int]]]:
    """The vertices of each named polytope."""
    records = map(json.loads, (_DATA / "named.jsonl").read_text().splitlines())
    return {record["name"]: record["vertices"] for record in records}


def vertices_of(name: str) -> list[list[int]]:
    """The vertices of one named polytope."""
    if name not in named_vertices():
        raise UserError(f"no polytope is named {name!r}; choose from {', '.join(named_vertices())}")
    return named_vertices()[name]


def named(name: str) -> Polytope:
    """One of the named polytopes, such as `delta2`, `tetraquadric` or `h491`.

    Examples:
        >>> print(named("tetraquadric"))
        tetraquadric, 4D, h11 = 4, h21 = 68
    """
    return Polytope(vertices_of(name), name)
