"""Independent checks of exported fibres and fibrations, with CYTools and exact arithmetic."""

from functools import lru_cache
from typing import Any

import numpy as np

from cyquest import InvalidSolution
from cyquest_plugins.polytopes import import_cytools
from cyquest_plugins.triangulations import checked_simplices

Record = dict[str, Any]
Rows = tuple[tuple[int, ...], ...]


def verify_subspace(record: Record) -> None:
    """Check that the spanning points are lattice points on the polytope's boundary."""
    basis, inequalities = _reduced(_frozen(record["points"]))
    if any(type(entry) is not int for point in record["subspace"] for entry in point):
        raise InvalidSolution("a point that spans the subspace is no lattice point")
    if _slacks(np.array(record["subspace"], object) @ basis, inequalities).min(axis=1).any():
        raise InvalidSolution("a point that spans the subspace is not on the polytope's boundary")


def verify_projection(record: Record) -> None:
    """Check that the projection has the fibre's span as its kernel, and is onto a lattice."""
    from flint import fmpz_mat

    projection = np.array(record["projection"], object)
    kills_fibre = not (np.array(record["fibre"], object) @ projection.T).any()
    if not kills_fibre or len(projection) + _rank(record["fibre"]) != projection.shape[1]:
        raise InvalidSolution("the projection is not along the fibre")
    if fmpz_mat(record["projection"]).snf()[len(projection) - 1, len(projection) - 1] != 1:
        raise InvalidSolution("the projection is not onto the whole lattice of the base")


def verify_rank(record: Record) -> None:
    """Check that the spanning points are independent."""
    if _rank(record["subspace"]) != len(record["subspace"]):
        raise InvalidSolution("the points that span the subspace are dependent")


def verify_reflexivity(record: Record) -> None:
    """Check that `fibre` lists the vertices of the polytope's section by the subspace."""
    if any(type(entry) is not int for vertex in record["fibre"] for entry in vertex):
        raise InvalidSolution("the fibre has a vertex that is no lattice point")
    _check_section(*(_frozen(record[name]) for name in ("points", "subspace", "fibre")))


@lru_cache(maxsize=256)  # many solutions share a fibre
def _check_section(points: Rows, subspace: Rows, vertices: Rows) -> None:
    basis, inequalities = _reduced(points)
    fibre, dim = (np.array(vertices, object) @ basis).tolist(), _rank(subspace)
    hull = import_cytools().Polytope(fibre)
    if not hull.dim() == dim == _rank(vertices + subspace):
        raise InvalidSolution("the fibre does not span the subspace")
    if len(hull.vertices()) != len(fibre):
        raise InvalidSolution("the fibre lists a point that is not one of its vertices")
    if (_slacks(fibre, inequalities) < 0).any():
        raise InvalidSolution("the fibre reaches outside the polytope")
    # The hull is the whole section when each of its facets lies in a facet of the polytope.
    facets = [[end] for end in fibre] if dim == 1 else [f.vertices() for f in hull.facets()]
    if not all((_slacks(facet, inequalities) == 0).all(axis=0).any() for facet in facets):
        raise InvalidSolution("the section is larger than the fibre, so it is not reflexive")


def verify_compatibility(record: Record) -> None:
    """Check that the heights give an FRST whose every cone maps into a cone of the base."""
    verify_projection(record)
    cones = _base_cones(record["base"])
    images = np.array(record["points"], object) @ np.array(record["projection"], object).T
    inside = np.array([(images @ walls.T >= 0).all(axis=1) for walls in cones], bool)
    if not inside[:, checked_simplices(record)].all(axis=2).any(axis=0).all():
        raise InvalidSolution("a cone of the triangulation maps into no cone of the base")


def _base_cones(rays: list[list[int]]) -> list[np.ndarray]:
    """The inequalities of each maximal cone of the complete fan with these rays."""
    if sorted(rays) == [[-1], [1]]:
        return [np.array([ray], object) for ray in rays]
    pairs = list(zip(rays, rays[1:] + rays[:1], strict=True))
    convex = all(len(u) == 2 and u[0] * v[1] > u[1] * v[0] for u, v in pairs)
    if not convex or sum(u[1] < 0 <= v[1] for u, v in pairs) != 1:
        raise InvalidSolution("the rays of the base do not go once around the origin")
    return [np.array([[-u[1], u[0]], [v[1], -v[0]]], object) for u, v in pairs]


@lru_cache(maxsize=1)
def _reduced(points: Rows) -> tuple[np.ndarray, np.ndarray]:
    """A lattice basis in which CYTools does not overflow, and the hull's inequalities in it."""
    from flint import fmpz_mat

    _, change = fmpz_mat(points).transpose().lll(True)
    basis = np.array([[int(entry) for entry in row] for row in change.tolist()], object).T
    polytope = import_cytools().Polytope((np.array(points, object) @ basis).tolist())
    if not polytope.is_reflexive():
        raise InvalidSolution("the points do not span a reflexive polytope")
    return basis, polytope.inequalities().astype(object)


def _slacks(points: Any, inequalities: np.ndarray) -> np.ndarray:
    return np.array(points).astype(object) @ inequalities[:, :-1].T + inequalities[:, -1]


def _frozen(rows: list[list[int]]) -> Rows:
    return tuple(map(tuple, rows))


def _rank(rows: Rows | list[list[int]]) -> int:
    from flint import fmpz_mat

    return fmpz_mat(rows).rank()
