"""Groups the solutions of a run by the Wall data of their threefolds."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cyquest import Analysis, Results, UserError
from cyquest_plugins.polytopes import Polytope
from cyquest_plugins.threefold import Threefold

from .classify import Equivalents, classify, proved_distinct
from .forms import Forms, inverse

MAX_H11 = 12


class Kind(NamedTuple):
    """What two threefolds must share before their forms are compared."""

    h11: int
    h21: int
    fundamental_group_order: int


class Member(NamedTuple):
    forms: Forms
    record: dict[str, Any]


def distinct_threefolds(results: Results) -> Analysis:
    """One record for each group of solutions with equivalent Wall data, and their counts."""
    _refuse_unsuitable(results)
    by_kind: dict[Kind, list[Member]] = defaultdict(list)
    for kind, member in _members(results):
        by_kind[kind].append(member)
    records: list[dict[str, Any]] = []
    counts = {key: {"proved_distinct": 0, "at_most": 0} for key in (True, False)}
    for kind, members in sorted(by_kind.items(), key=lambda item: item[0]):
        classes = classify([member.forms for member in members])
        classes.sort(key=lambda each: min(each.members))
        numbers = {each: number for number, each in enumerate(classes, len(records))}
        records += [_record(kind, each, members, numbers) for each in classes]
        count = counts[kind.fundamental_group_order == 1]
        count["proved_distinct"] += proved_distinct(classes)
        count["at_most"] += len(classes)
    summary = {
        "solutions": len(results.solutions),
        "simply_connected": counts[True],
        "not_simply_connected": counts[False],
    }
    return Analysis(records, summary, _in_words(summary))


def _refuse_unsuitable(results: Results) -> None:
    for run in results.runs:
        for index, description in run.polytopes.items():
            if description.get("dimension") != 4:
                raise UserError(f"Wall data need 4D polytopes, and {run.path} has others")
            if description["h11"] > MAX_H11:
                raise UserError(
                    f"threefolds are told apart up to h11 = {MAX_H11}, "
                    f"and polytope {index} has h11 = {description['h11']}"
                )


def _members(results: Results) -> Iterator[tuple[Kind, Member]]:
    geometry = lru_cache(256)(_geometry)
    for position, solution in enumerate(results.solutions):
        if "triangles" not in solution:
            raise UserError(f"the solutions in {results.path} hold no triangulation")
        kind, threefold, basis = geometry(tuple(map(tuple, solution["points"])))
        record = {"solution": position, "polytope": solution["polytope"], **basis}
        yield kind, Member(Forms(*threefold.wall_data(solution["triangles"])), record)


def _geometry(points: tuple[tuple[int, ...], ...]) -> tuple[Kind, Threefold, dict[str, Any]]:
    polytope = Polytope(points)
    threefold = Threefold(polytope)
    kind = Kind(polytope.h11, polytope.h21, polytope.fundamental_group_order)
    basis = {
        "basis": threefold.component_points[threefold.integral_basis].tolist(),
        "sheets": threefold.component_sheets[threefold.integral_basis].tolist(),
    }
    return kind, threefold, basis


def _record(
    kind: Kind, group: Equivalents, members: list[Member], numbers: dict[Equivalents, int]
) -> dict[str, Any]:
    """The forms are given in the basis of the first member, whose matrix is the identity."""
    indices = sorted(group.members)
    forms, to_first = members[indices[0]].forms, inverse(group.members[indices[0]])
    return {
        "threefold": numbers[group],
        **kind._asdict(),
        "simply_connected": kind.fundamental_group_order == 1,
        "intersection_numbers": forms.kappa.tolist(),
        "second_chern_class": forms.c2.tolist(),
        "may_equal": sorted(numbers[other] for other in group.doubts),
        "members": [
            members[index].record | {"matrix": np.dot(group.members[index], to_first).tolist()}
            for index in indices
        ],
    }


def _in_words(summary: dict[str, Any]) -> str:
    def amount(count: dict[str, int]) -> str:
        return f"{count['proved_distinct']:,} proved distinct, at most {count['at_most']:,}"

    lines = [
        f"Solutions: {summary['solutions']:,}",
        f"Simply connected threefolds: {amount(summary['simply_connected'])}",
    ]
    if (others := summary["not_simply_connected"])["at_most"]:
        lines.append(f"Wall data of those that are not simply connected: {amount(others)}")
    return "\n".join(lines)
