"""The base of a fibration, and heights whose FRST maps onto its fan."""

from typing import Any

import numpy as np

from cyquest import UserError
from cyquest_plugins.triangulations import lifter_of
from cyquest_plugins.triangulations.lifting import NOISE_BITS

from . import fans
from .kernels import Ints


def projection_along(fibre: Ints, vertices: Ints) -> list[list[int]]:
    """A map onto the lattice of the base with the fibre's span as kernel, and short images."""
    from flint import fmpz_mat

    echelon, change = fmpz_mat(fibre.T.tolist()).hnf(True)
    forms = fmpz_mat(change.tolist()[echelon.rank() :])
    _, shortening = (forms * fmpz_mat(vertices.T.tolist())).lll(True)
    return [[int(entry) for entry in row] for row in (shortening * forms).tolist()]


def finish_fibration(record: dict[str, Any]) -> None:
    """Add the rays of the finest `base` that the class allows, and bend `heights` along it."""
    from triangulumancer import PointConfiguration

    lifter = lifter_of(record)
    images = (np.array(record["points"], object) @ np.array(record["projection"]).T).astype(
        np.int64
    )
    rays = _free_rays(images, np.array(record["triangles"]))
    pieces = images @ _convex_pieces(rays).T
    bend = pieces.max(axis=1)
    on_piece = pieces == bend[:, None]
    certificate = np.array([height >> NOISE_BITS for height in record["heights"]], object)
    configuration = PointConfiguration(lifter.polytope.reduced_points)
    # The bend is convex and linear on each triangle, so no multiple of it changes the class. A
    # large one cuts the facets along the walls of the base; the least keeps the heights small.
    multiple = 0
    while heights := lifter.frst_heights((certificate + multiple * bend.astype(object)).tolist()):
        simplices = configuration.triangulate_with_heights([float(h) for h in heights]).simplices
        if on_piece[np.array(simplices)].all(axis=1).any(axis=1).all():
            record["heights"], record["base"] = heights, rays.tolist()
            return
        multiple = 4 * multiple or 1
    raise UserError("a fibration needs heights beyond floating point, which CYTools cannot read")


def _free_rays(images: Ints, triangles: Ints) -> Ints:
    """The rays of the points' images that no triangle sweeps over, anticlockwise."""
    base_dim = images.shape[1]
    rays, ray_of = fans.project(images, np.eye(base_dim, dtype=np.int64))
    counts, _ = fans.crossings(rays, ray_of, triangles, np.zeros((len(images),) * 2, bool))
    return rays[counts == 0, :base_dim]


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
