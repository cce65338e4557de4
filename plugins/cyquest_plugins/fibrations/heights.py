"""The base of a fibration, and heights whose FRST maps onto its fan.

The *bend* is a convex function on the base that is linear on each cone of its fan, and nowhere
else. It is linear on every triangle of a compatible class, so adding a multiple of it to the
heights keeps the class. A large multiple cuts the facets along the walls of the base.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

import numpy as np

from cyquest import UserError
from cyquest_plugins.triangulations import Lifter, lifter_of, simplices_of

from . import fans
from .kernels import Ints


def projection_along(fibre: Ints, vertices: Ints) -> list[list[int]]:
    """A map onto the lattice of the base with the fibre's span as kernel, and short images."""
    from flint import fmpz_mat

    echelon, change = fmpz_mat(fibre.T.tolist()).hnf(True)
    forms = fmpz_mat(change.tolist()[echelon.rank() :])
    _, shortening = (forms * fmpz_mat(vertices.T.tolist())).lll(True)
    return [[int(entry) for entry in row] for row in (shortening * forms).tolist()]


def finish_many(columns: MutableMapping[str, Any]) -> np.ndarray:
    """Add `base` and bend `heights`, and say for which records that has worked.

    No circuit has a volume above the polytope's. So that volume times the range of the heights is
    surely a large enough multiple, though it may make them too long for CYTools.
    """
    if not _is_fibred(columns):
        return np.ones(len(columns["projection"]), bool)
    lifter, heights = lifter_of(columns), np.asarray(columns["heights"])
    if heights.dtype != np.int64:
        return np.zeros(len(heights), bool)
    certificates, done = lifter.unlift(heights)
    columns["base"], bends = np.empty(len(heights), object), np.zeros_like(heights)
    for rows, rays, pieces in _bases(columns):
        bends[rows] = pieces.max(axis=1)
        for row in rows.tolist():
            columns["base"][row] = rays.tolist()
    multiples = (certificates[:, 1:].max(axis=1) + 1.0) * lifter.volume
    done &= multiples * (np.abs(bends).max(axis=1) + 1) < 2**32
    certificates += (multiples * done).astype(np.int64)[:, None] * bends
    columns["heights"] = lifter.lift(certificates)
    done[done] = lifter.are_finished(columns["heights"][done])
    return done


def finish(record: dict[str, Any]) -> None:
    """Add the rays of the finest `base` that the class allows, and bend `heights` along it."""
    if not _is_fibred(record):
        return
    columns = record | {name: [record[name]] for name in ("projection", "triangles")}
    ((_, rays, pieces),) = _bases(columns)
    record["heights"] = _least_bent(lifter_of(record), record, pieces)
    record["base"] = rays.tolist()


def _is_fibred(record: Mapping[str, Any]) -> bool:
    """A projection can also be recorded without the term `compatibility`."""
    return "compatibility" in record["values"] and record["heights"] is not None


def _least_bent(lifter: Lifter, record: dict[str, Any], pieces: Ints) -> list[int]:
    """Heights with about the least multiple of the bend that makes every simplex fit the base."""
    certificate = np.array(next(lifter.certificates(record)), object)
    bend, multiple = pieces.max(axis=1), 0
    while multiple <= 4 * lifter.volume * (np.ptp(certificate) + 1):
        heights = lifter.frst_heights((certificate + multiple * bend.astype(object)).tolist())
        simplices = simplices_of(record["points"], heights)
        if (pieces == bend[:, None])[simplices].all(axis=1).any(axis=1).all():
            return heights
        multiple = 4 * multiple or 1
    raise UserError("the triangulation is not compatible with the fibre")


def _bases(columns: Mapping[str, Any]) -> Iterator[tuple[Ints, Ints, Ints]]:
    """The records that share a base, its rays, and the bend's linear pieces on each point.

    The rays are those of the points' images that no triangle sweeps over, anticlockwise.
    """
    alike = defaultdict(list)
    for row, projection in enumerate(columns["projection"]):
        alike[tuple(map(tuple, projection))].append(row)
    for projection, rows in alike.items():
        images = (np.array(columns["points"], object) @ np.array(projection).T).astype(np.int64)
        rays, ray_of = fans.project(images, np.eye(len(projection), dtype=np.int64))
        free = fans.free_rays(rays, ray_of, np.asarray(columns["triangles"], np.int16)[rows])
        _, first, kinds = np.unique(free.view(f"V{len(rays)}"), True, True)
        for kind, row in enumerate(first):
            base = rays[free[row], : len(projection)]
            yield np.array(rows)[kinds.ravel() == kind], base, images @ _convex_pieces(base).T


def _convex_pieces(rays: Ints) -> Ints:
    """Linear forms whose maximum bends along each of the rays of a complete fan, and only there."""
    if rays.shape[1] == 1:
        return np.array([[0], [1]])
    # The form changes by weight * normal across each ray, and must come back to where it began.
    # So the weighted rays must add up to zero, and one cone's two rays can see to that.
    following, rest = np.roll(rays, -1, axis=0), -rays.sum(axis=0)
    first, second = _cross(rest, following), _cross(rays, rest)
    cone = np.flatnonzero((first >= 0) & (second >= 0))[0]
    weights = np.full(len(rays), _cross(rays[cone], following[cone]))
    weights[cone] += first[cone]
    weights[(cone + 1) % len(rays)] += second[cone]
    return (weights[:, None] * rays[:, ::-1] * [-1, 1]).cumsum(axis=0)


def _cross(u: Ints, v: Ints) -> Ints:
    return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]
