"""Exact lattice geometry on arrays of points: bases, facets, lattice points and faces."""

import math
import sys
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cyquest import UserError

from . import kernels
from .kernels import Ints

DIMENSIONS = range(3, 6)
MAX_COORDINATE = 10**6
MAX_DUAL_COORDINATE = 10**12
MAX_POINTS = 10_000
# Coordinates up to this are harmless, so they are not worth importing flint for.
_SHORT = 20


def as_points(given: Any) -> Ints:
    """A matrix of integers within the limits, or a CYTools polytope, with one point a row."""
    if "cytools" in sys.modules and isinstance(given, sys.modules["cytools"].Polytope):
        given = given.vertices()
    table = np.array(given, dtype=object)
    if table.ndim != 2 or not table.size:
        raise UserError("the vertices are not a list of points that all have the same length")
    # A polytope has more vertices than dimensions.
    table = table.T if table.shape[0] < table.shape[1] else table
    count, dim = table.shape
    if dim not in DIMENSIONS:
        raise UserError(f"these are {count} points in {dim}D; the dimension must be 3, 4 or 5")
    if count > MAX_POINTS:
        raise UserError(f"{count:,} points are given; the limit is {MAX_POINTS:,}")
    for entry in table.flat:
        if type(entry) is not int and not _is_whole(entry):
            raise UserError(f"the coordinate {entry!r:.40} is not an integer")
        if abs(entry) > MAX_COORDINATE:
            raise UserError(f"the coordinate {entry!s:.40} is past the limit of {MAX_COORDINATE:,}")
    return table.astype(np.int64)


def _is_whole(entry: object) -> bool:
    return isinstance(entry, Real) and type(entry) is not bool and float(entry).is_integer()


def sort_rows(points: Ints) -> Ints:
    """The rows in lexicographic order."""
    return points[np.lexsort(points.T[::-1])]


def reducing_basis(points: Ints) -> tuple[Ints, Ints]:
    """A unimodular U that makes `points @ U` small, and its inverse."""
    if np.abs(points).max() <= _SHORT:
        identity = np.eye(points.shape[1], dtype=np.int64)
        return identity, identity
    from flint import fmpz_mat

    change: Any = fmpz_mat(points.T.tolist()).lll(True)[1].transpose()
    both = np.array([change.tolist(), change.inv().numer_denom()[0].tolist()], dtype=object)
    if np.abs(both).max() > MAX_DUAL_COORDINATE:
        raise UserError(
            f"the basis is too skewed: undoing it takes entries over {MAX_DUAL_COORDINATE:,}"
        )
    forward, back = both.astype(np.int64)
    return forward, back


def index_of_span(points: Ints) -> int:
    """The index in the whole lattice of the sublattice that the points generate."""
    from flint import fmpz_mat

    form = fmpz_mat(points.tolist()).hnf()
    return math.prod(int(form[i, i]) for i in range(points.shape[1]))


def reflexive_normals(points: Ints, basis: Ints, inverse: Ints) -> Ints:
    """The dual vertices of the hull of `points @ basis`, or an error that says why it has none."""
    dim = points.shape[1]
    status, facets = kernels.hull(sort_rows(points @ basis), dim)
    if status == kernels.FLAT:
        raise UserError(f"the {len(points)} points do not span {dim} dimensions")
    if status == kernels.TOO_LARGE:
        raise UserError(
            "the polytope is not reflexive: its volume or its number of vertices is too large"
        )
    distances, normals = facets[:, 0], facets[:, 1:]
    if (distances == 1).all():
        return normals
    shift = np.rint(np.linalg.lstsq(normals, 1 - distances, rcond=None)[0]).astype(np.int64)
    if (normals @ shift + distances == 1).all():
        centre = tuple((shift @ inverse).tolist())
        raise UserError(
            f"the polytope is shifted: its interior point is {centre}, not the origin; "
            "subtract that from every point"
        )
    if distances.min() <= 0:
        cause = "the origin is not in its interior"
    else:
        cause = f"a facet is at lattice distance {distances.max()} from the origin"
    raise UserError(f"the hull of these {len(points)} points in {dim}D is not reflexive: {cause}")


def dual_vertices(points: Ints) -> Ints:
    """The vertices of the dual of the reflexive hull of `points`."""
    basis, inverse = reducing_basis(points)
    return reflexive_normals(points, basis, inverse) @ basis.T


def lattice_points(vertices: Ints) -> Ints:
    """Every lattice point of a reflexive polytope that is given in a reduced basis."""
    # With the longest direction last, the shadows hold few points that lift to nothing.
    axes = np.abs(vertices).max(axis=0).argsort()
    ordered = sort_rows(vertices[:, axes])
    points = np.empty((1, 0), np.int64)
    for dim in range(1, len(axes) + 1):
        status, facets = kernels.hull(ordered, dim)
        if status != kernels.OK:
            raise UserError("the polytope has too many vertices or facets")
        points = kernels.lift(points, facets)
    return points[:, axes.argsort()]


def bit_sets(rows: NDArray[np.bool_]) -> list[int]:
    """Each row as an integer, with bit k set where its entry k is true."""
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(rows, 1, "little")]


def subfaces(faces: set[int], facets: list[int]) -> set[int]:
    """The faces one dimension below `faces`. Each face is the bit set of its points."""
    found: set[int] = set()
    for face in faces:
        largest: list[int] = []
        for cut in sorted({face & facet for facet in facets} - {face}, reverse=True):
            # A set's integer exceeds those of its subsets, so they come after it.
            for other in largest:
                if cut & other == cut:
                    break
            else:
                largest.append(cut)
        found.update(largest)
    return found
