"""summary.json: the polytopes' counters, added up."""

import copy
from collections.abc import Iterable
from typing import Any

from cyquest.search.budget import Progress

_COUNTS = ("solutions", "found", "front", "undecided", "evaluations", "steps")


def empty() -> dict[str, Any]:
    return {
        **dict.fromkeys(_COUNTS, 0),
        "seconds": Progress().seconds,
        "stopped_by": None,
        "complete": True,
        "best": {},
        "best_fitness": None,
        "polytopes": 0,
        "failed": [],
        "notes": {},
        "caveats": [],
    }


def of(progress: Progress) -> dict[str, Any]:
    return {
        **vars(progress),
        "polytopes": 1,
        "failed": [progress.failure] * bool(progress.failure),
        "caveats": [sentence for said in progress.caveats.values() for sentence in said],
    }


def add(total: dict[str, Any], part: dict[str, Any]) -> None:
    for name in (*_COUNTS, "polytopes", "failed"):
        total[name] += part.get(name, 0)
    for phase, seconds in part["seconds"].items():
        total["seconds"][phase] += seconds
    total["complete"] &= part["complete"]
    total["caveats"] = list(dict.fromkeys([*total["caveats"], *part.get("caveats", [])]))
    # A limit that cut one polytope short says more than the others' running out.
    if part["stopped_by"] and total["stopped_by"] in (None, "exhausted"):
        total["stopped_by"] = part["stopped_by"]
    fitness, best = part["best_fitness"], total["best_fitness"]
    if fitness is not None and (best is None or fitness > best):
        total["best_fitness"], total["best"] = fitness, part["best"]
    # An agent's notes are about one polytope; each polytope's stay with its progress.
    total["notes"] = part["notes"] if total["polytopes"] == 1 else {}


def combined(total: dict[str, Any], parts: Iterable[dict[str, Any]]) -> dict[str, Any]:
    total = copy.deepcopy(total)
    for part in parts:
        add(total, part)
    return total
