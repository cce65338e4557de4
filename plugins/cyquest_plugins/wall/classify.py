"""Sorts forms of one h11 into classes under GL(h11, Z), with a proof of each merge."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from .forms import Forms, invariants, inverse, isomorphism, obstruction, reducing_bases
from .lifting import all_isomorphisms

# Each test looks at the vectors of a box, and these are the most that the box may hold. Only forms
# that the cheap tests have neither merged nor told apart go on to the dearer ones.
_FOR_INVARIANTS, _FOR_MATRICES = (1100, 20_000, 600_000), (3200, 5_000_000)
_MODULO = 1_500_000
# Up to this h11, so few classes are compared in pairs sooner than their invariants are refined.
_SMALL_H11, _FEW = 6, 3
_CHUNK = 2048


@dataclass(eq=False)
class Equivalents:
    """Forms that are proved equivalent.

    Attributes:
        members: For each form's index, the matrix with `forms.in_basis(matrix)` equal to it.
        doubts: The other classes that could be neither merged with this one nor told from it.
    """

    forms: Forms
    members: dict[int, np.ndarray] = field(default_factory=dict)
    doubts: list["Equivalents"] = field(default_factory=list)


class Comparison(NamedTuple):
    """A matrix from one form to another, or else whether it is proved that there is none."""

    matrix: np.ndarray | None = None
    distinct: bool = False


def classify(all_forms: Sequence[Forms]) -> list[Equivalents]:
    """The classes of some forms of one h11."""
    coarse, *finer = _FOR_INVARIANTS
    buckets = [_merged(part, _quickly) for part in _split(_reduced(all_forms), coarse)]
    few = _FEW if len(all_forms[0].c2) <= _SMALL_H11 else 1
    for vectors in finer:
        buckets = [
            part
            for bucket in buckets
            for part in (_split(bucket, vectors) if len(bucket) > few else [bucket])
        ]
    return [each for bucket in buckets for each in _merged(bucket, _thoroughly)]


def proved_distinct(classes: Sequence[Equivalents]) -> int:
    """How many classes would be left if every doubt ended in a merge."""
    sets = DisjointSet(classes)
    for each in classes:
        for other in each.doubts:
            sets.merge(each, other)
    return int(sets.n_subsets)


def _reduced(all_forms: Sequence[Forms]) -> list[Equivalents]:
    classes: dict[bytes, Equivalents] = {}
    for first in range(0, len(all_forms), _CHUNK):
        for index, basis in enumerate(reducing_bases(all_forms[first : first + _CHUNK]), first):
            forms = all_forms[index].in_basis(basis)
            classes.setdefault(forms.key(), Equivalents(forms)).members[index] = inverse(basis)
    return list(classes.values())


def _split(bucket: list[Equivalents], vectors: int) -> list[list[Equivalents]]:
    if len(bucket) == 1:
        return [bucket]
    parts = defaultdict(list)
    for each in bucket:
        parts[invariants(each.forms, vectors)].append(each)
    return list(parts.values())


def _merged(
    bucket: list[Equivalents], compare: Callable[[Forms, Forms], Comparison]
) -> list[Equivalents]:
    """The classes that are left when each has joined an earlier one if it can, and their doubts."""
    kept: list[Equivalents] = []
    for each in bucket:
        each.doubts = []
        for earlier in kept:
            matrix, distinct = compare(earlier.forms, each.forms)
            if matrix is not None:
                earlier.members |= {index: own @ matrix for index, own in each.members.items()}
                break
            if not distinct:
                each.doubts.append(earlier)
        else:
            for earlier in each.doubts:
                earlier.doubts.append(each)
            kept.append(each)
    return kept


def _quickly(source: Forms, target: Forms) -> Comparison:
    return Comparison(isomorphism(source, target, _FOR_MATRICES[0]))


def _thoroughly(source: Forms, target: Forms) -> Comparison:
    if (matrices := all_isomorphisms(source, target, _MODULO)) is not None:
        return Comparison(matrices[0]) if matrices else Comparison(distinct=True)
    if (matrix := isomorphism(source, target, _FOR_MATRICES[1])) is not None:
        return Comparison(matrix)
    if (back := isomorphism(target, source, _FOR_MATRICES[1])) is not None:
        return Comparison(inverse(back))
    return Comparison(distinct=obstruction(source, target, _MODULO) is not None)
