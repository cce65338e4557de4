"""Compiled tests of whether a triangulation class projects onto a fan of the base.

The base has one or two dimensions. A line is treated as the first axis of a plane, so a point's
image is always a pair. Where the fibre is reflexive no triangle's image surrounds the origin,
so only edges matter: one whose ends have opposite images fits no fan, and one that sweeps over a
ray keeps that ray out of the fan.
"""

import math

import numpy as np
from numba import njit

from .kernels import Bools, Ints, inlined

# An edge on the polytope's own edges can never be flipped away, so it counts for many.
RIGID_WEIGHT = 100


@inlined
def _below(angles: np.ndarray, count: int, angle: float) -> int:
    below = 0
    for k in range(count):
        below += angles[k] < angle
    return below


@inlined
def _turn(rays: Ints, i: int, j: int) -> int:
    return rays[i, 0] * rays[j, 1] - rays[i, 1] * rays[j, 0]


@njit(cache=True, nogil=True)
def project(points: Ints, forms: Ints) -> tuple[Ints, Ints]:
    """The primitive rays of the points' images, anticlockwise, and each point's (-1 for none)."""
    n, count = len(points), 0
    rays, ray_of = np.empty((n, 2), np.int64), np.empty(n, np.int64)
    angles, ray_angles = np.empty(n), np.empty(n)
    for p in range(n):
        x = y = 0
        for c in range(points.shape[1]):
            x += forms[0, c] * points[p, c]
            y += forms[1, c] * points[p, c] if len(forms) > 1 else 0
        angles[p], divisor = np.inf, math.gcd(x, y)
        if divisor:
            # Primitive vectors this short differ in angle by far more than rounding.
            x, y = x // divisor, y // divisor
            angles[p] = math.atan2(y, x)
            place = _below(ray_angles, count, angles[p])
            if place == count or ray_angles[place] != angles[p]:
                for k in range(count, place, -1):
                    rays[k, 0], rays[k, 1] = rays[k - 1, 0], rays[k - 1, 1]
                    ray_angles[k] = ray_angles[k - 1]
                rays[place, 0], rays[place, 1], ray_angles[place] = x, y, angles[p]
                count += 1
    for p in range(n):
        ray_of[p] = _below(ray_angles, count, angles[p]) if angles[p] < np.inf else -1
    return rays[:count], ray_of


@njit(cache=True, nogil=True)
def crossings(rays: Ints, ray_of: Ints, triangles: Ints, rigid: Bools) -> tuple[Ints, int]:
    """How many sides of triangles sweep over each ray, and how many join opposite rays."""
    counts = np.zeros(len(rays), np.int64)
    opposed = 0
    for t in range(len(triangles)):
        for side in range(3):
            a, b = triangles[t, side], triangles[t, side - 1]
            i, j = ray_of[a], ray_of[b]
            if i < 0 or j < 0 or i == j:
                continue
            weight = RIGID_WEIGHT if rigid[a, b] else 1
            turn = _turn(rays, i, j)
            if turn == 0:
                opposed += weight
                continue
            if turn < 0:
                i, j = j, i
            for ray in range(i + 1, j if j > i else j + len(rays)):
                counts[ray % len(rays)] += weight
    return counts, opposed


@njit(cache=True, nogil=True)
def free_rays(rays: Ints, ray_of: Ints, triangles: np.ndarray) -> Bools:
    """For each state, the rays that none of its triangles sweeps over."""
    free = np.empty((len(triangles), len(rays)), np.bool_)
    rigid = np.zeros((len(ray_of), len(ray_of)), np.bool_)
    for s in range(len(triangles)):
        counts, _ = crossings(rays, ray_of, triangles[s], rigid)
        for ray in range(len(rays)):
            free[s, ray] = counts[ray] == 0
    return free


@njit(cache=True, nogil=True)
def _easiest_rays(rays: Ints, counts: Ints) -> Bools:
    """The least crossed ray in the half-plane after each ray. Together they span the base."""
    wanted = np.zeros(len(rays), np.bool_)
    for i in range(len(rays)):
        best = j = (i + 1) % len(rays)
        while _turn(rays, i, j) > 0:
            if counts[j] < counts[best]:
                best = j
            j = (j + 1) % len(rays)
        wanted[best] = True
    return wanted


@njit(cache=True, nogil=True)
def conflicts(
    points: Ints, ranks: Ints, equations: Ints, triangles: Ints, rigid: Bools, pairs: Ints
) -> tuple[Ints, Ints]:
    """For each state, the conflicts with the easiest base fan: none exactly when it is compatible.

    Also gives the conflicts that an edge between each of the state's `pairs` of points would have.
    """
    totals = np.zeros(len(ranks), np.int64)
    of_pairs = np.zeros((len(ranks), pairs.shape[1]), np.int64)
    for s in range(len(ranks)):
        if points.shape[1] - ranks[s] > 2:
            totals[s] = RIGID_WEIGHT
            continue
        rays, ray_of = project(points, equations[s, ranks[s] :])
        counts, totals[s] = crossings(rays, ray_of, triangles[s], rigid)
        wanted = _easiest_rays(rays, counts)
        for ray in range(len(rays)):
            totals[s] += wanted[ray] * counts[ray]
        for k in range(pairs.shape[1]):
            i, j = ray_of[pairs[s, k, 0]], ray_of[pairs[s, k, 1]]
            if i < 0 or j < 0 or i == j:
                continue
            if _turn(rays, i, j) == 0:
                of_pairs[s, k] = 1
                continue
            if _turn(rays, i, j) < 0:
                i, j = j, i
            for ray in range(i + 1, j if j > i else j + len(rays)):
                of_pairs[s, k] += wanted[ray % len(rays)]
    return totals, of_pairs
