"""The threefold of an exported bundle, for the verifiers: in Python integers."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cyquest import InvalidSolution
from cyquest_plugins.geometries.verify import numbers_of
from cyquest_plugins.threefold.reference import Reference

_FIELDS = ("geometry", "points", "triangles", "heights", "basis")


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
    if "geometry" in record:
        return _of_geometry(record["geometry"], record["basis"])
    toric, h11 = Reference(record), len(record["points"]) - 5
    if len(record["basis"]) != h11 or np.linalg.matrix_rank(toric.walls) != h11:
        raise InvalidSolution("`basis` is not a basis of the divisor classes")
    arrays = toric.intersection_numbers, toric.second_chern_class, toric.rays, toric.walls
    return ExactThreefold(*(np.asarray(array).astype(object) for array in arrays))


def _of_geometry(geometry: dict[str, Any], rows: list[list[int]]) -> ExactThreefold:
    from flint import fmpz_mat

    kappa, c2, rays, walls = (array.astype(object) for array in numbers_of(geometry))
    basis = np.array(rows, object)
    if basis.shape != kappa.shape[1:] or abs(fmpz_mat(rows).det()) != 1:
        raise InvalidSolution("`basis` is not a basis of the divisor classes")
    inverse = np.array([[int(x.p) for x in row] for row in fmpz_mat(rows).inv().tolist()], object)
    kappa = basis @ np.tensordot(basis, kappa, 1) @ basis.T
    return ExactThreefold(kappa, basis @ c2, rays @ inverse, walls @ basis.T)
