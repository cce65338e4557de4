"""Extremal rays of a cone, in exact arithmetic."""

import math

import numpy as np

from cyquest import Deadline
from cyquest_plugins.polytopes import import_ppl

# The double description method can take hours, and PPL cannot be interrupted. With this few rays a
# step takes a moment; with more, the work moves to a process that can be stopped.
_FEW_RAYS = 400


def extremal_rays(walls: np.ndarray, deadline: Deadline | None = None) -> np.ndarray:
    """The primitive rays of the pointed cone `walls @ t >= 0`, in lexicographic order.

    With a problem's `deadline`, it gives up when the run is over.

    Examples:
        >>> extremal_rays(np.array([[1, 0], [-1, 2], [0, 1]])).tolist()
        [[0, 1], [2, 1]]
    """
    rays = double_description(walls, _FEW_RAYS if deadline else math.inf)
    if rays is None and deadline:
        rays = deadline.call(lambda: double_description(walls, math.inf))
    return np.array(rays, np.int64)


def double_description(walls: np.ndarray, max_rays: float) -> list[list[int]] | None:
    """Cut by a few walls at a time. None if a cone on the way has more than `max_rays` rays.

    Most walls are sums of others, and so lie farther from any interior point. Taken by distance
    they cut nothing off, and the cones on the way keep few rays.
    """
    from scipy.optimize import nnls

    ppl = import_ppl()
    # The point of the walls' convex hull that is nearest to zero lies inside the cone.
    lifted = np.vstack([walls.T, np.ones(len(walls))])
    inside = nnls(lifted, np.eye(len(lifted))[-1], maxiter=100 * len(walls))[0] @ walls
    cone = ppl.C_Polyhedron(walls.shape[1])
    walls = walls[np.argsort(walls @ inside, kind="stable")]
    count = walls.shape[1]
    while True:
        for wall in walls[:count].tolist():
            cone.add_constraint(ppl.Linear_Expression(wall, 0) >= 0)
        generators = [g for g in cone.minimized_generators() if not g.is_point()]
        rays = np.array(sorted(g.coefficients() for g in generators if g.is_ray()), np.int64)
        lines = np.array([g.coefficients() for g in generators if g.is_line()], np.int64)
        directions = np.concatenate([rays.ravel(), lines.ravel(), -lines.ravel()])
        walls = walls[(walls @ directions.reshape(-1, walls.shape[1]).T < 0).any(axis=1)]
        if not len(walls):
            return rays.tolist()
        if len(rays) > max_rays:
            return None
        count = 4
