"""What a record says of its polytope: Hodge numbers and counts of points. They pick the lattice."""

import re
from collections.abc import Mapping
from typing import Any

from ..polytope import Polytope

Stated = dict[str, int]
"""Numbers by name. Those of M and N are of the threefold's two polytopes, and the other counts are
of the polytope as it is written."""

_HODGE = {"h11": "h11", "h21": "h21", "h12": "h21", "h31": "h31", "h13": "h31"}
_FIELDS = _HODGE | {
    "picardrank": "picard_rank",
    "pointcount": "points",
    "dualpointcount": "dual points",
    "vertexcount": "vertices",
    "facetcount": "facets",
}
_GAP = r"""[\s,;"']+"""
_H = r"(?<![a-z])h[\^_{(]*\d,?\d[})]*"
_PALP = re.compile(
    rf"(?<![a-z])(?:(?P<lattice>[MN]):\s*(?P<points>\d+){_GAP}(?P<vertices>\d+)"
    r"|H:\s*(?P<hodge>\d+(?:[,;]\s*\d+){1,2})|Pic:\s*(?P<picard>\d+))",
    re.IGNORECASE,
)
# "h11 = 2", "h^{1,1}: 2", "(h11, h21) = (2, 272)" and "Hodge numbers (2, 272)".
_PROSE = re.compile(
    rf"(?P<names>{_H}(?:\s*,\s*{_H})+|hodge(?: numbers)?)\)?\s*[=:]?\s*\(?"
    r"(?P<values>\d+(?:\s*,\s*\d+){1,2})\)?"
    rf"""|(?P<name>{_H})["']?\s*(?:=|:|->)\s*(?P<value>\d+)""",
    re.IGNORECASE,
)


def palp_notes_at(line: str) -> int | None:
    """Where PALP's fields `M:`, `N:` and `H:` begin, if the line has any."""
    match = _PALP.search(line)
    return match and match.start()


def without_statements(line: str) -> str:
    return _PROSE.sub(" ", line[: palp_notes_at(line)])


def in_text(text: str) -> Stated:
    """What a header, a title or a comment states. Of two values for one name, the later holds."""
    stated: Stated = {}
    for match in _PROSE.finditer(text):
        names = re.findall(_H, match["names"] or match["name"], re.IGNORECASE) or [
            "h11",
            "h21",
            "h31",
        ]
        values = re.findall(r"\d+", match["values"] or match["value"])
        stated |= in_fields(dict(zip(names, values, strict=False)))
    for match in _PALP.finditer(text):
        if lattice := match["lattice"]:
            stated |= {
                f"{lattice.upper()} {what}": int(match[what]) for what in ("points", "vertices")
            }
        elif match["hodge"]:
            values = re.findall(r"\d+", match["hodge"])
            stated |= dict(zip(("h11", "h21", "h31"), map(int, values), strict=False))
        else:
            stated["picard_rank"] = int(match["picard"])
    return stated


def field_name(name: str) -> str | None:
    """The number that a column or a JSON field of this name states, if any."""
    return _FIELDS.get(re.sub(r"[\W_]", "", name).lower())


def in_fields(fields: Mapping[str, Any]) -> Stated:
    """What the named cells of a row state. Empty ones state nothing."""
    return {
        known: int(float(value))
        for name, value in fields.items()
        if (known := field_name(name)) and re.fullmatch(r"\s*\d{1,15}(\.0*)?\s*", str(value))
    }


def contradiction(stated: Stated, polytope: Polytope, dualised: bool) -> str | None:
    """The first stated number that is false of a polytope to be triangulated, in words."""
    written, other = ("M", "N") if dualised else ("N", "M")
    counts = {
        "points": f"{written} points",
        "vertices": f"{written} vertices",
        "facets": f"{other} vertices",
        "dual points": f"{other} points",
    }
    for name, value in stated.items():
        if value not in (true := _values(polytope, counts.get(name, name))):
            return f"{name} = {true[0]}, not {value}" if true else f"no {name}"
    return None


def _values(polytope: Polytope, name: str) -> tuple[int, ...]:
    match name:
        case "N points":
            return (len(polytope.all_points),)
        case "M points":
            return (polytope.dual_point_count,)
        case "N vertices":
            return (len(polytope.vertices),)
        case "M vertices":
            return (len(polytope.normals),)
        case "h11" | "picard_rank":
            # Tables of K3 surfaces list the Picard rank under both names.
            return polytope.picard_rank, polytope.h11
        case "h21":
            return (polytope.h21,)
    return (polytope.hodge_numbers[name],) if name in polytope.hodge_numbers else ()
