"""A threefold's topology and Kähler cone, checked for what every Calabi-Yau threefold satisfies."""

from collections.abc import Mapping
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np

from cyquest import UserError
from cyquest_plugins.threefold import extremal_rays

from .configuration import topology_of
from .symmetry import automorphisms

MAX_H11 = 16
MAX_RAYS = 500
MAX_ENTRY = 10**6

_NUMBERS = ("intersection_numbers", "second_chern_class", "kahler_rays")
KEYS = ("configuration", *_NUMBERS)


class Topology:
    """One entry of a `geometry.file`.

    Attributes:
        kappa, c2, rays, walls: In the entry's own basis of divisors.
        euler_number: None if the entry neither has a configuration nor states it.
        data: The entry's numbers, as plain JSON.

    Examples:
        >>> bicubic = Topology({"configuration": [[2, 3], [2, 3]]})
        >>> bicubic.c2.tolist(), bicubic.euler_number, len(bicubic.symmetries)
        ([36, 36], -162, 2)
    """

    def __init__(self, entry: Mapping[str, Any]) -> None:
        given = {key: _integers(key, entry[key]) for key in KEYS if entry.get(key) is not None}
        self.name = None if entry.get("name") is None else str(entry["name"])
        self.data = {key: array.tolist() for key, array in given.items()}
        self.euler_number: int | None = None
        if "configuration" in given:
            self._from_configuration(given)
        elif missing := [key for key in _NUMBERS if key not in given]:
            raise UserError(
                f"a threefold needs `configuration`, or else `{'`, `'.join(_NUMBERS)}`; this one "
                f"has no `{missing[0]}`"
            )
        self.c2 = given["second_chern_class"]
        if self.c2.ndim != 1:
            raise UserError("`second_chern_class` must be a list with c2.D for each basis element")
        self.h11 = _within_limit(len(self.c2))
        self.kappa = _tensor(given["intersection_numbers"], self.h11)
        self.rays, self.walls = _cone(given["kahler_rays"], self.h11)
        self._check_geometry()
        self._check_stated(entry)

    def __str__(self) -> str:
        kind = "complete intersection" if "configuration" in self.data else "threefold"
        euler = "" if self.euler_number is None else f", Euler number {self.euler_number}"
        return f"{self.name or kind}, {self.h11} divisor classes{euler}"

    @cached_property
    def symmetries(self) -> list[np.ndarray]:
        """The lattice maps that keep kappa, c2 and the cone, as matrices that act on rows."""
        return automorphisms(self.kappa, self.c2, self.rays)

    def describe(self) -> dict[str, Any]:
        """Plain JSON, which is a valid entry itself."""
        return {"name": self.name, "h11": self.h11, "euler_number": self.euler_number, **self.data}

    def _from_configuration(self, given: dict[str, np.ndarray]) -> None:
        if given["configuration"].ndim != 2:
            raise UserError(
                "`configuration` must be a matrix, with a row for each projective space"
            )
        h11 = _within_limit(len(given["configuration"]))
        kappa, c2, self.euler_number = topology_of(given["configuration"])
        given.setdefault("kahler_rays", np.eye(h11, dtype=np.int64))
        if "intersection_numbers" in given:
            given["intersection_numbers"] = _tensor(given["intersection_numbers"], h11)
        for key, right in ("intersection_numbers", kappa), ("second_chern_class", c2):
            if not np.array_equal(given.setdefault(key, _integers(key, right)), right):
                raise UserError(f"`{key}` is not that of the configuration")

    def _check_geometry(self) -> None:
        cubes, mixed = np.einsum("iii->i", self.kappa), np.einsum("iij->ij", self.kappa)
        if ((2 * cubes + self.c2) % 12).any() or ((mixed + mixed.T) % 2).any():
            raise UserError(
                "these numbers give some line bundle an index that is no integer; "
                "`second_chern_class` is c2.D for each element D of an integral basis"
            )
        rays = self.rays.astype(float)
        forms = np.tensordot(rays, self.kappa, 1)
        if (rays @ self.c2).min() < 0 or min((rays @ form @ rays.T).min() for form in forms) < 0:
            raise UserError("`kahler_rays` are not nef: kappa or c2 is negative on them")
        eigenvalues = np.linalg.eigvalsh(forms.sum(axis=0))
        if not (eigenvalues[-1] > 0 and (eigenvalues[:-1] < -1e-12 * eigenvalues[-1]).all()):
            raise UserError(
                "the divisors are not independent, or the cone is no Kähler cone: inside it, kappa "
                "does not have the signature of the Hodge index theorem"
            )

    def _check_stated(self, entry: Mapping[str, Any]) -> None:
        names = "h11", "h21", "euler_number"
        stated = {key: _integers(key, entry[key]) for key in names if entry.get(key) is not None}
        if wrong := [key for key, value in stated.items() if value.ndim]:
            raise UserError(f"`{wrong[0]}` must be one integer")
        if stated.get("h11", self.h11) != self.h11:
            raise UserError(
                f"it states h11 = {stated['h11']} and has {self.h11} divisor classes; give a "
                "favorable configuration, or the numbers in a full basis"
            )
        claims = {int(stated["euler_number"])} if "euler_number" in stated else set()
        claims |= {2 * (self.h11 - int(stated["h21"]))} if "h21" in stated else set()
        claims |= set() if self.euler_number is None else {self.euler_number}
        if len(claims) > 1:
            raise UserError(f"its numbers give different Euler numbers: {sorted(claims)}")
        self.euler_number = claims.pop() if claims else None


def _within_limit(h11: int) -> int:
    if not 1 <= h11 <= MAX_H11:
        raise UserError(f"a threefold may have 1 to {MAX_H11} divisor classes, and this has {h11}")
    return h11


def _integers(key: str, value: Any) -> np.ndarray:
    """Numbers may be written as 2, 2.0 or "2"."""
    try:
        numbers = np.array(value, float)
    except (TypeError, ValueError, OverflowError):
        raise UserError(f"`{key}` must hold only numbers, in rows of equal length") from None
    if not (numbers.size and (np.abs(numbers) <= MAX_ENTRY).all() and (numbers % 1 == 0).all()):
        raise UserError(f"`{key}` must hold integers, of size at most {MAX_ENTRY:,}")
    return numbers.astype(np.int64)


def _tensor(given: np.ndarray, h11: int) -> np.ndarray:
    """From the whole tensor, or from rows (i, j, k, value)."""
    if given.shape == (h11,) * 3:
        if any((given != given.transpose(order)).any() for order in permutations(range(3))):
            raise UserError("`intersection_numbers` is not symmetric")
        return given
    if given.shape[1:] != (4,) or not 0 <= given[:, :3].min() <= given[:, :3].max() < h11:
        raise UserError(
            f"`intersection_numbers` must be a {h11} × {h11} × {h11} array, or rows "
            f"[i, j, k, value] with indices from 0 to {h11 - 1}"
        )
    kappa = np.zeros((h11,) * 3, np.int64)
    for order in permutations(given.T[:3]):
        kappa[order] = given[:, 3]
    if any((kappa[order] != given[:, 3]).any() for order in permutations(given.T[:3])):
        raise UserError("`intersection_numbers` gives one triple two values")
    return kappa


def _cone(given: np.ndarray, h11: int) -> tuple[np.ndarray, np.ndarray]:
    """The primitive extremal rays, and the walls."""
    if given.shape[1:] != (h11,) or len(given) > MAX_RAYS:
        raise UserError(f"`kahler_rays` must be at most {MAX_RAYS} rows of {h11} integers")
    if np.linalg.matrix_rank(given) < h11:
        raise UserError(f"`kahler_rays` do not span {h11} dimensions")
    walls = extremal_rays(given[given.any(axis=1)])
    if not len(walls) or np.linalg.matrix_rank(walls) < h11:
        raise UserError("`kahler_rays` generate a cone that holds a whole line")
    return extremal_rays(walls), walls
