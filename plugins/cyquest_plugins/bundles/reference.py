"""The threefold of an exported bundle, for the verifiers: from CYTools, in Python integers."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cyquest import InvalidSolution
from cyquest_plugins.threefold.verify import Reference

_FIELDS = ("points", "triangles", "heights", "basis")


class ExactThreefold(NamedTuple):
    """In the record's `basis`."""

    kappa: np.ndarray
    c2: np.ndarray
    rays: np.ndarray
    walls: np.ndarray


def reference(record: dict[str, Any]) -> ExactThreefold:
    """It is kept, since many solutions share a threefold."""
    return _reference(json.dumps({name: record[name] for name in _FIELDS if name in record}))


@lru_cache(maxsize=64)
def _reference(text: str) -> ExactThreefold:
    record = json.loads(text)
    toric, h11 = Reference(record), len(record["points"]) - 5
    if len(record["basis"]) != h11 or np.linalg.matrix_rank(toric.walls) != h11:
        raise InvalidSolution("`basis` is not a basis of the divisor classes")
    arrays = toric.intersection_numbers, toric.second_chern_class, toric.rays, toric.walls
    return ExactThreefold(*(np.asarray(array).astype(object) for array in arrays))
