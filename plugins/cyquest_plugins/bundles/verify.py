"""Checks of an exported bundle, from CYTools' geometry and in exact arithmetic."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from itertools import combinations
from typing import Any

import numpy as np

from cyquest import InvalidSolution

from .reference import reference

Record = dict[str, Any]

# How far, relative to its size, the recorded Kähler point may be from a stable one.
TOLERANCE = Fraction(1, 1000)


class Bundle:
    """A record's charges and its threefold, as Python integers, which cannot overflow."""

    def __init__(self, record: Record) -> None:
        self.k = _charges(record)
        self.kappa, self.c2, self.rays, self.walls = reference(record)
        self.indices = [self.index(line) for line in self.k]
        if self.indices != list(record["indices"]):
            raise InvalidSolution("the recorded indices are not those of the summands")

    def index(self, line: np.ndarray) -> Fraction:
        return Fraction(self.square(line) @ line, 6) + Fraction(self.c2 @ line, 12)

    def square(self, line: np.ndarray) -> np.ndarray:
        return self.kappa @ line @ line

    def c2_difference(self) -> np.ndarray:
        twice = sum(map(self.square, self.k)) - self.square(self.k.sum(axis=0))
        return self.c2 + twice * Fraction(1, 2)


def _integers(record: Record, name: str, *shape: int) -> np.ndarray:
    values = np.array(record.get(name), object)
    shape = (*shape, len(record["basis"]))
    if values.shape != shape or not all(isinstance(value, int) for value in values.flat):
        raise InvalidSolution(f"`{name}` must be integers of shape {shape}")
    return values


def _charges(record: Record) -> np.ndarray:
    return _integers(record, "bundle", len(record["indices"]))


def compare(record: Record, name: str, right: Any) -> None:
    """Check that a recorded quantity has the right value."""
    if record[name] != np.array(right, object).tolist():
        raise InvalidSolution(f"the recorded `{name}` is wrong")


def charges(record: Record) -> None:
    k = _charges(record)
    if "charges" in record:
        compare(record, "charges", k)


def indices(record: Record) -> None:
    Bundle(record)


def pair_indices(record: Record) -> None:
    bundle = Bundle(record)
    right = np.array([[bundle.index(a + b) for a in bundle.k] for b in bundle.k])
    np.fill_diagonal(right, bundle.indices)
    compare(record, "pair_indices", right)


def summand_squares(record: Record) -> None:
    bundle = Bundle(record)
    compare(record, "summand_squares", list(map(bundle.square, bundle.k)))


def c2_difference(record: Record) -> None:
    compare(record, "c2_difference", Bundle(record).c2_difference())


def kahler_point(record: Record, terms: Mapping[str, Any]) -> None:
    # Where the search has the term, that has checked the point already.
    if "stability" not in terms and any(record["kahler_point"]):
        stability(record)


def gut(record: Record) -> None:
    c1 = _charges(record).sum(axis=0)
    if c1.any():
        raise InvalidSolution(f"c1(V) is {c1.tolist()}, not zero")


def structure_group(record: Record) -> None:
    k = _charges(record)
    if not all(any(line) for line in [*k, *(a + b for a, b in combinations(k, 2))]):
        raise InvalidSolution("a summand is trivial, or dual to another")


def anomaly(record: Record) -> None:
    bundle = Bundle(record)
    if min(bundle.rays @ (2 * bundle.c2 + sum(map(bundle.square, bundle.k)))) < 0:
        raise InvalidSolution("c2(V) exceeds c2(TX) on a ray of the Kähler cone")


def slope(record: Record) -> None:
    bundle = Bundle(record)
    rank, forms, rays = len(bundle.k), np.array([bundle.kappa @ k for k in bundle.k]), bundle.rays
    if 2 * rank * abs(forms).max() * abs(rays).sum(axis=1).max() ** 2 < 2**62:
        forms, rays = forms.astype(np.int64), rays.astype(np.int64)
    v = np.indices((5,) * rank).reshape(rank, -1).T - 2
    # A line bundle whose slope vanishes on the whole cone is trivial, and is exempt.
    signs = np.zeros((2, len(v)), bool)
    for ray in rays:
        slopes = v @ (forms @ ray @ rays.T)
        signs |= [(slopes > 0).any(axis=1), (slopes < 0).any(axis=1)]
        doubtful = ~signs.all(axis=0)
        v, signs = v[doubtful], signs[:, doubtful]
    if len(wrong := v[signs.any(axis=0)]):
        raise InvalidSolution(f"the summands times {wrong[0]} have no zero slope")


def stability(record: Record) -> None:
    """Kantorovich's theorem, for F_a(x) = kappa(W_a, t + x.W, t + x.W) with W a row basis of k."""
    from flint import fmpq, fmpq_mat, fmpz_mat

    bundle = Bundle(record)
    recorded, walls = _integers(record, "kahler_point"), bundle.walls
    if min(walls @ recorded) <= 0:
        raise InvalidSolution("the Kähler point is not inside the Kähler cone")
    span = np.array([row for row in fmpz_mat(bundle.k.tolist()).lll().tolist() if any(row)], object)
    if not len(span):
        return
    forms = np.array([bundle.kappa @ line for line in span])
    second = np.array([(span @ form @ span.T).ravel() for form in forms])
    reach = abs(walls @ span.T).sum(axis=1)
    allowed = fmpq(TOLERANCE.numerator, TOLERANCE.denominator) * max(abs(recorded))
    t = recorded
    # The bounds depend on the choice of W, so a Newton step or two may have to come first.
    for _ in range(3):
        gradients = forms @ t
        jacobian = fmpq_mat((2 * gradients @ span.T).tolist())
        if jacobian.det() == 0:
            break
        inverse = np.array(jacobian.inv().tolist(), object)
        step = inverse @ (gradients @ t)
        eta, lipschitz = max(abs(step)), 2 * max(abs(inverse @ second).sum(axis=1))
        error = max(abs(t - recorded) + 2 * eta * abs(span).sum(axis=0))
        if 2 * lipschitz * eta <= 1 and all(walls @ t > 2 * eta * reach) and error <= allowed:
            return
        t = t - step @ span
    raise InvalidSolution("the slopes have no certified common zero at the Kähler point")


def spectrum(record: Record, group_order: int) -> None:
    bundle, families = Bundle(record), 3 * group_order
    if sum(bundle.indices) != -families:
        raise InvalidSolution(f"ind(V) is {sum(bundle.indices)}, not {-families}")
    pairs = [bundle.index(a + b) for a, b in combinations(bundle.k, 2) if len(bundle.k) == 5]
    if not all(-families <= index <= 0 for index in bundle.indices + pairs):
        raise InvalidSolution(f"a summand or a pair has an index outside [{-families}, 0]")


def equivariance(record: Record, group_order: int | None) -> None:
    bundle = Bundle(record)
    # With none of its own the term takes the spectrum's, whose check ties it to ind(V).
    order = group_order or -sum(bundle.indices) / 3
    for line, multiplicity in Counter(map(tuple, bundle.k)).items():
        if not order or multiplicity * bundle.index(np.array(line, object)) % order:
            raise InvalidSolution(
                f"the index of the summands {list(line)} is no multiple of {order}"
            )
