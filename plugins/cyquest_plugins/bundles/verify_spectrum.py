"""Checks of an exported bundle's cohomology, by the plain route of `cohomology.verify`."""

import json
from functools import lru_cache
from itertools import combinations, permutations

import numpy as np

from cyquest import InvalidSolution
from cyquest_plugins.cohomology.verify import Reference
from cyquest_plugins.triangulations import checked_simplices

from .verify import Bundle, Record


class _Lines:
    """A record's summands as divisors over the rays, with their twists."""

    def __init__(self, record: Record) -> None:
        self._bundle = Bundle(record)
        names = "points", "triangles", "heights"
        self._reference = _reference(json.dumps({name: record[name] for name in names}))
        points, torsion = np.array(record["points"]), np.array(record["torsion_divisor"])
        weight = np.linalg.lstsq(points, torsion)[0]
        if not np.allclose(points @ weight, torsion):
            raise InvalidSolution("`torsion_divisor` is not of finite order")
        total = sum(record["twists"]) * weight
        if not np.allclose(total, np.rint(total)):
            raise InvalidSolution("the twists do not add up to zero")
        divisors = record["bundle"] @ np.array(record["basis"]) + np.outer(
            record["twists"], torsion
        )
        self._divisors = divisors[:, 1:] - divisors[:, :1]
        self.rank = len(divisors)

    def of(self, coefficients: np.ndarray) -> list[int]:
        """h0 to h3 of a combination of the summands."""
        h = self._reference.cohomology(tuple((coefficients @ self._divisors).tolist()))
        if h[0] - h[1] + h[2] - h[3] != self._bundle.index(coefficients @ self._bundle.k):
            raise InvalidSolution("the cohomology does not add up to the index")
        return h

    def summands(self) -> np.ndarray:
        return np.array([self.of(a) for a in np.eye(self.rank, dtype=int)])

    def pairs(self) -> np.ndarray:
        return np.array([self.of(a + b) for a, b in combinations(np.eye(self.rank, dtype=int), 2)])

    def singlets(self) -> int:
        return sum(self.of(a - b)[1] for a, b in permutations(np.eye(self.rank, dtype=int), 2))


@lru_cache(maxsize=16)
def _reference(text: str) -> Reference:
    record = json.loads(text)
    return Reference(record["points"][1:], checked_simplices(record)[:, 1:] - 1)


def _compare(record: Record, name: str, right: np.ndarray) -> None:
    recorded = np.array(record[name])
    if recorded.shape != right.shape or ((recorded != right) & (recorded != -1)).any():
        raise InvalidSolution(f"`{name}` is {right.tolist()}, not {record[name]}")


def cohomology(record: Record) -> None:
    _compare(record, "cohomology", _Lines(record).summands())


def pair_cohomology(record: Record) -> None:
    _compare(record, "pair_cohomology", _Lines(record).pairs())


def multiplets(record: Record) -> None:
    lines, recorded = _Lines(record), record["multiplets"]
    v, wedge = lines.summands().sum(axis=0).tolist(), lines.pairs().sum(axis=0).tolist()
    right: dict[str, int | None] = {
        5: {"10": v[1], "10-bar": v[2], "5-bar": wedge[1], "5": wedge[2]},
        4: {"16": v[1], "16-bar": v[2], "10": wedge[1]},
        3: {"27": v[1], "27-bar": v[2]},
    }[lines.rank]
    right["1"] = None if recorded["1"] is None else lines.singlets()
    if recorded != right:
        raise InvalidSolution(f"the multiplets are {right}, not {recorded}")


def no_antifamilies(record: Record) -> None:
    if count := _Lines(record).summands()[:, 2].sum():
        raise InvalidSolution(f"there are {count} antifamilies")


def higgs(record: Record, max_pairs: int | None) -> None:
    lines = _Lines(record)
    count = lines.pairs()[:, 2].sum()
    if lines.rank > 3 and not 1 <= count <= (max_pairs or count):
        raise InvalidSolution(f"there are {count} Higgs pairs")
