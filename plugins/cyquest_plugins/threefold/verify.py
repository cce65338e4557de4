"""Independent checks of exported solutions, against `Reference` and none of the fast kernels."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from cyquest import InvalidSolution
from cyquest_plugins.polytopes import Polytope

from .geometry import Threefold
from .reference import Geometry, Record, Reference, exact_volumes

TOLERANCE = 1e-6


def verify_basis(record: Record) -> None:
    """Check that `basis` is CYTools' default."""
    reference = Reference(record)
    if not np.array_equal(reference.basis, reference.geometry.basis_rows):
        raise InvalidSolution("the basis is not CYTools' default basis of divisors")


def verify_intersection_numbers(record: Record) -> None:
    _same(record, "intersection_numbers", _in_default_basis(record).intersection_numbers)


def verify_second_chern_class(record: Record) -> None:
    _same(record, "second_chern_class", _in_default_basis(record).second_chern_class)


def verify_walls(record: Record) -> None:
    _same_rows(record, "kahler_walls", _in_default_basis(record).walls.tolist())


def verify_rays(record: Record) -> None:
    _same_rows(record, "kahler_rays", _in_default_basis(record).rays.tolist())


def verify_triples(record: Record) -> None:
    numbers = Reference(record).geometry.intersection_numbers
    _same_table(record, "triple_intersections", {k: n for k, n in numbers.items() if k[0]})


def verify_curves(record: Record) -> None:
    edges = {edge for t in record["triangles"] for edge in combinations(sorted(t), 2)}
    _same_rows(record, "curves", edges)


def verify_components(record: Record) -> None:
    _same(record, "component_points", Reference(record).geometry.component_points)


def verify_component_intersections(record: Record) -> None:
    _same_table(record, "component_intersections", Reference(record).geometry.component_numbers)


def verify_component_chern_numbers(record: Record) -> None:
    geometry = Reference(record).geometry
    points, chern = geometry.component_points, geometry.cy.second_chern_class()
    _same(record, "component_chern_numbers", chern[points] / np.bincount(points)[points])


def verify_tip(record: Record) -> None:
    """Check that `tip` is the least-norm point of the stretched cone, in the default basis."""
    verify_basis(record)
    _check_tip(Reference(record).geometry, tuple(record["tip"]))


def verify_default_point(record: Record) -> None:
    """Check that `kahler_parameters` is the tip."""
    _check_tip(Reference(record).geometry, tuple(record["kahler_parameters"]))


def verify_tip_heights(record: Record) -> None:
    """Check `tip_heights` and `raw_tip_heights`, whichever are recorded."""
    geometry = Reference(record).geometry
    for heights in filter(None, map(record.get, ("tip_heights", "raw_tip_heights"))):
        if np.delete(heights, geometry.default_basis).any():
            raise InvalidSolution("the tip's heights do not vanish outside the basis")
        _check_tip(geometry, tuple(np.take(heights, geometry.default_basis).tolist()))


def verify_least_volume(record: Record) -> None:
    """Check that the volume's gradient at `least_volume` is a positive sum of the walls there."""
    _check_least_volume(Reference(record).geometry, tuple(record["least_volume"]))


def verify_kahler_form(record: Record) -> None:
    """Check that `kahler_form` and `kahler_parameters` are the same class."""
    reference = Reference(record)
    charges = reference.geometry.cy.glsm_charge_matrix()
    recorded, point = charges @ record["kahler_form"], charges @ reference.kahler_form
    if not np.linalg.norm(recorded - point) <= 1e-12 * np.linalg.norm(point):
        raise InvalidSolution("`kahler_form` is not the class of `kahler_parameters`")


def verify_volume(record: Record) -> None:
    """Check the volume at the Kähler point, which has a check of its own."""
    volume, recorded = Reference(record).exact.total, record["values"]["volume"]
    if not (volume > 0 and abs(math.log10(volume) - recorded) < TOLERANCE):
        raise InvalidSolution(
            f"the volume at the Kähler point is {float(volume):.7g}, not 10^{recorded:.6f}"
        )


def verify_divisor_volumes(record: Record) -> None:
    _close(record, "divisor_volumes", _with_point(record).exact.divisors[1:])


def verify_component_volumes(record: Record) -> None:
    reference = Reference(record)
    points, divisors = reference.geometry.component_points, reference.exact.divisors
    _close(record, "component_volumes", [divisors[p] / points.count(p) for p in points])


def verify_curve_volumes(record: Record) -> None:
    reference = _with_point(record)
    # The curves come in the order in which the triangles first show them.
    sides = (side for a, b, c in record["triangles"] for side in ((a, b), (b, c), (c, a)))
    curves = list(dict.fromkeys((min(side), max(side)) for side in sides))
    counts, pairs = reference.geometry.curve_components(curves), reference.exact.pairs
    _close(record, "curve_volumes", [pairs[c] / n for c, n in zip(curves, counts, strict=True)])


def verify_metric(record: Record) -> None:
    """Check the metric, (t t / 2V - 1 / A) / 4V, on two random vectors.

    Their entries are scaled by the diagonal, so that an error shows in the smallest entries too.
    """
    from flint import fmpq, fmpq_mat

    reference = _with_point(record)
    geometry, exact, metric = reference.geometry, reference.exact, np.array(record["kahler_metric"])
    basis = geometry.default_basis.tolist()
    if metric.shape != (len(basis),) * 2 or not (metric.diagonal() > 0).all():
        raise InvalidSolution("`kahler_metric` is not a positive matrix of the basis' size")

    def rational(rows: Iterable[Iterable[Any]]) -> Any:
        return fmpq_mat([[fmpq(*x.as_integer_ratio()) for x in row] for row in rows])

    scales = np.sqrt(metric.diagonal())[:, None]
    probes = np.random.default_rng(0).normal(size=(len(basis), 2)) / scales
    a = rational([exact.pairs.get((min(i, j), max(i, j)), 0) for j in basis] for i in basis)
    t = rational([x] for x in (geometry.cy.glsm_charge_matrix() @ reference.kahler_form).tolist())
    volume, vectors = fmpq(*exact.total.as_integer_ratio()), rational(probes.tolist())
    images = (t * (t.transpose() * vectors) / (2 * volume) - a.solve(vectors)) / (4 * volume)
    expected = np.array([[int(x.p) / int(x.q) for x in row] for row in images.tolist()])
    if not (error := np.abs((metric @ probes - expected) / scales).max()) < TOLERANCE:
        raise InvalidSolution(f"`kahler_metric` is off by {error:.1g} of its diagonal's scale")


@lru_cache(maxsize=1)
def _check_tip(geometry: Geometry, tip: tuple[float, ...]) -> None:
    # The true tip is no farther away than the tip is from the cone of the walls that it lies on.
    if not _in_cone(np.array(tip), _active_walls(geometry, np.array(tip), "the tip")):
        raise InvalidSolution("the tip is not the shortest vector of the stretched cone")


@lru_cache(maxsize=1)
def _check_least_volume(geometry: Geometry, point: tuple[float, ...]) -> None:
    walls = _active_walls(geometry, np.array(point), "the point of least volume")
    divisors = exact_volumes(geometry, tuple((point @ geometry.basis_rows).tolist())).divisors
    if not _in_cone(np.array(divisors, float)[geometry.default_basis], walls):
        raise InvalidSolution("the volume has no local minimum at the point of least volume")


def _active_walls(geometry: Geometry, point: np.ndarray, name: str) -> np.ndarray:
    """The walls that equal 1 at a point on the boundary of the stretched cone, in the basis."""
    heights = point @ geometry.basis_rows
    tolerance = TOLERANCE + 1e-14 * np.linalg.norm(point)  # for the rounding of the coordinates
    walls = geometry.walls_at(heights, 1 + tolerance)
    if not len(walls):
        raise InvalidSolution(f"{name} lies on no wall of the stretched cone")
    if (least := (walls @ heights).min()) < 1 - tolerance:
        raise InvalidSolution(f"{name} is outside the stretched cone: a wall is {least:.7g} there")
    return np.unique(walls[:, geometry.default_basis], axis=0)


def _in_cone(vector: np.ndarray, rays: np.ndarray) -> bool:
    from scipy.optimize import nnls

    multipliers, distance = nnls(rays.T, vector / np.linalg.norm(vector), maxiter=100 * len(rays))
    return bool(distance <= 1e-8 + 1e-15 * np.linalg.norm(multipliers))


def _in_default_basis(record: Record) -> Reference:
    """Another plugin may have exported a `basis` of its own, which these quantities ignore."""
    return Reference({name: record[name] for name in ("points", "triangles", "heights")})


def _with_point(record: Record) -> Reference:
    """A folder of format 1 may have volumes without their tip, which is then found and proved."""
    if not (record.get("kahler_parameters") or record.get("tip")):
        geometry = Reference(record).geometry
        tip = Threefold(Polytope(record["points"])).tip(record["triangles"]).tolist()
        _check_tip(geometry, tuple(tip))
        record = {**record, "basis": geometry.basis_rows, "tip": tip}
    return Reference(record)


def _same(record: Record, name: str, expected: Any) -> None:
    if not np.array_equal(record[name], expected):
        raise InvalidSolution(f"CYTools gives other values for `{name}`")


def _same_rows(record: Record, name: str, expected: Iterable[Iterable[int]]) -> None:
    if sorted(map(tuple, record[name])) != sorted(map(tuple, expected)):
        raise InvalidSolution(f"CYTools gives other rows for `{name}`")


def _same_table(record: Record, name: str, expected: dict[tuple[int, ...], int]) -> None:
    rows = [(*sorted(row[:3]), row[3]) for row in record[name] if row[3]]
    _same_rows({name: rows}, name, [(*triple, n) for triple, n in expected.items() if n])


def _close(record: Record, name: str, expected: list[Fraction]) -> None:
    if len(record[name]) != len(expected):
        raise InvalidSolution(f"`{name}` has {len(record[name])} entries, not {len(expected)}")
    for index, (value, exact) in enumerate(zip(record[name], map(float, expected), strict=True)):
        if not abs(value - exact) < TOLERANCE * exact:
            raise InvalidSolution(f"entry {index} of `{name}` is {exact:.7g}, not {value:.7g}")
