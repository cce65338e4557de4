"""Kernels for the stretched Kähler cone {h : W h >= 1}: its walls, its tip and its vertices.

**The walls.** The heights h are the coefficients of the Kähler form, J = sum_a h_a D_a. The matrix
W has the rows of CYTools' `mori_cone_cap`. There is an *edge wall* for each interior edge of a
2-face. There is an *origin wall* for each triangle and each pair of points p, q off its 2-face, one
in each of the face's two facets. These are too many to list, so `_scan` finds the violated ones.

**The tip** minimises |h|^2 / 2 subject to W h >= 1. It is the one feasible point at which
h = sum_j lambda_j w_j, over *active* walls with w_j.h = 1 and multipliers lambda_j >= 0. The dual
method of Goldfarb and Idnani (Math. Programming 27 (1983) 1) keeps that equation true, and makes
one violated wall after another hold. The active walls are kept as a QR factorisation, which plane
rotations update (Golub and Van Loan, Matrix Computations, 4th ed., section 6.5). A flip changes few
walls, so the factorisation is carried from one class to the next.

**Precision.** In a thin cone the heights reach 1e12 while the walls stay near 1. So each height is
kept as a whole number plus a fraction, on which the integer walls lose no digits.

These kernels call each other, so numba's cache needs them in one file.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numba import njit

_compile = partial(njit, cache=True, nogil=True, error_model="numpy")
allocating = _compile(_nrt=True, fastmath=False)
# The other kernels do without reference counts, which would dominate a pivot.
kernel = _compile(_nrt=False, fastmath=False)
inlined = _compile(_nrt=False, fastmath=False, forceinline=True)
vectorised = _compile(_nrt=False, fastmath=True)

# A wall is a row of int32: five points, their coefficients, and where it comes from. An edge wall
# has FACE = -1 and its edge in P. An origin wall's points are its triangle, then p and q, and P
# and Q say where those two stand in `Sides`. The origin's height is 0, so it is left out.
COEFFICIENTS, FACE, P, Q, WIDTH = 5, 10, 11, 12, 13

VIOLATED = 1e-7  # a wall this far below 1
MAX_NORM = 1e12  # the relative error of a tip grows with its norm
_WALLS_AT_A_TIME = 40  # from a cold start
_DROPS_BEFORE_REPAIR = 3  # from a warm start


class Sides(NamedTuple):
    """For each 2-face f, the points off it in its first facet (side 2f) and its second (2f + 1).

    `first_point` says where each side starts in the next three arrays.
    """

    first_point: np.ndarray
    points: np.ndarray
    levels: np.ndarray
    """The lattice distance from the span of the 2-face."""
    shadows: np.ndarray
    """Rows x, y, z and 1, over the level. x, y, z chart the span, with z = 1 on the face."""
    planes: np.ndarray
    """(faces, points, 2): every point's x and y."""
    first_triangle: np.ndarray


class Gauge(NamedTuple):
    """Heights that differ by a linear function are one class; a gauge picks one of them."""

    frame: np.ndarray
    """(h11, points): an orthonormal basis of the heights that it picks."""
    support: np.ndarray
    """1 at the points where those heights may be nonzero, and 0 elsewhere."""


class Lane(NamedTuple):
    """What the solver keeps from one class to the next: the active walls, and a point on them."""

    size: np.ndarray
    """Its first entry is the number of active walls."""
    walls: np.ndarray
    frame: np.ndarray
    """Q: the gauge's frame, turned so that its first `size` vectors span the active walls."""
    triangular: np.ndarray
    """R: within the gauge, active wall j is the sum over i <= j of R[i, j] frame[i]."""
    multipliers: np.ndarray
    whole: np.ndarray
    fraction: np.ndarray
    """The heights are `whole + fraction`."""


class Scratch(NamedTuple):
    """Arrays to work in. Nothing in them outlives one class."""

    pool: np.ndarray
    """The walls in view: all edge walls, and then the origin walls of the last `_scan`."""
    coordinates: np.ndarray
    """Of the wall that is entering, in the frame."""
    parts: np.ndarray
    """Of a vector, as a combination of the active walls."""
    step: np.ndarray
    """A change of the heights, in the frame."""
    vector: np.ndarray
    """A vector over the points."""
    lifts: np.ndarray
    """For each point of `Sides`, its height over its level."""
    places: np.ndarray
    """Indices into the active set."""


# Linear algebra on short vectors, where a call of BLAS would cost more than it saves.


@vectorised
def _dot(u: np.ndarray, v: np.ndarray) -> float:
    total = 0.0
    for i in range(len(u)):
        total += u[i] * v[i]
    return total


@vectorised
def _add_to(u: np.ndarray, factor: float, v: np.ndarray) -> None:
    for i in range(len(u)):
        u[i] += factor * v[i]


@inlined
def _copy(target: np.ndarray, source: np.ndarray) -> None:
    for i in range(len(target)):  # slice assignment compiles slowly, and allocates
        target[i] = source[i]


@vectorised
def _rotate(u: np.ndarray, v: np.ndarray, cosine: float, sine: float) -> None:
    for i in range(len(u)):
        u[i], v[i] = cosine * u[i] + sine * v[i], cosine * v[i] - sine * u[i]


@vectorised
def _solve(r: np.ndarray, size: int, x: np.ndarray) -> None:
    """Replace x by R^-1 x. Four rows share each pass over x."""
    for j in range((size - 1) // 4 * 4, -1, -4):
        stop = min(j + 4, size)
        if stop < size:
            r0, r1, r2, r3, sum0, sum1, sum2, sum3 = (
                r[j],
                r[j + 1],
                r[j + 2],
                r[j + 3],
                0.0,
                0.0,
                0.0,
                0.0,
            )
            for k in range(np.uint64(stop), np.uint64(size)):
                sum0, sum1 = sum0 + r0[k] * x[k], sum1 + r1[k] * x[k]
                sum2, sum3 = sum2 + r2[k] * x[k], sum3 + r3[k] * x[k]
            x[j], x[j + 1] = x[j] - sum0, x[j + 1] - sum1
            x[j + 2], x[j + 3] = x[j + 2] - sum2, x[j + 3] - sum3
        for row in range(stop - 1, j - 1, -1):
            x[row] /= r[row, row]
            for above in range(j, row):
                x[above] -= r[above, row] * x[row]


@vectorised
def _solve_transposed(r: np.ndarray, size: int, x: np.ndarray) -> None:
    """Replace x by R^-T x. Four rows share each pass over x."""
    for j in range(0, size, 4):
        stop = min(j + 4, size)
        for row in range(j, stop):
            x[row] /= r[row, row]
            for below in range(row + 1, stop):
                x[below] -= r[row, below] * x[row]
        if stop < size:
            r0, r1, r2, r3 = r[j], r[j + 1], r[j + 2], r[j + 3]
            x0, x1, x2, x3 = x[j], x[j + 1], x[j + 2], x[j + 3]
            for k in range(np.uint64(stop), np.uint64(size)):
                x[k] -= x0 * r0[k] + x1 * r1[k] + x2 * r2[k] + x3 * r3[k]


# The walls.


@inlined
def _value(walls: np.ndarray, row: int, heights: np.ndarray) -> float:
    total = 0.0
    for i in range(COEFFICIENTS):
        total += walls[row, COEFFICIENTS + i] * heights[np.uint32(walls[row, i])]
    return total


@inlined
def _gap(walls: np.ndarray, row: int, whole: np.ndarray, fraction: np.ndarray) -> float:
    """How far a wall is below 1 at the heights `whole + fraction`."""
    return (1 - _value(walls, row, whole)) - _value(walls, row, fraction)


@kernel
def _edge_walls(circuits: np.ndarray, pool: np.ndarray) -> None:
    """Put a class's edge walls, which are its regularity rows, at the head of the pool."""
    for edge in range(len(circuits)):
        for i in range(4):
            pool[edge, i] = circuits[edge, 0, i]
            pool[edge, COEFFICIENTS + i] = circuits[edge, 1, i]
        pool[edge, FACE], pool[edge, P] = -1, edge


@kernel
def _origin_wall(
    sides: Sides, face: int, triangle: np.ndarray, p: int, q: int, wall: np.ndarray
) -> None:
    """The primitive linear relation among p, q and the corners a, b, c of a triangle.

    The least multiples of p and q whose levels cancel add up to a vector (x, y, z) in the span of
    the 2-face. The triangle is unimodular, so that is an integer combination of its corners.
    """
    common = np.gcd(sides.levels[p], sides.levels[q])
    level = sides.levels[p] // common * sides.levels[q]
    x = round(level * (sides.shadows[0, p] + sides.shadows[0, q]))
    y = round(level * (sides.shadows[1, p] + sides.shadows[1, q]))
    z = round(level * (sides.shadows[2, p] + sides.shadows[2, q]))
    plane, a, b, c = sides.planes[face], triangle[0], triangle[1], triangle[2]
    x, y = x - z * plane[a, 0], y - z * plane[a, 1]
    bx, by = plane[b, 0] - plane[a, 0], plane[b, 1] - plane[a, 1]
    cx, cy = plane[c, 0] - plane[a, 0], plane[c, 1] - plane[a, 1]
    on_b = (x * cy - y * cx) // (bx * cy - by * cx)
    on_c = (y * bx - x * by) // (bx * cy - by * cx)
    wall[0], wall[1], wall[2], wall[3], wall[4] = a, b, c, sides.points[p], sides.points[q]
    wall[5], wall[6], wall[7] = on_b + on_c - z, -on_b, -on_c
    wall[8], wall[9] = sides.levels[q] // common, sides.levels[p] // common
    wall[FACE], wall[P], wall[Q] = face, p, q


@kernel
def origin_walls(sides: Sides, triangles: np.ndarray, walls: np.ndarray) -> None:
    """List them all."""
    count, first = 0, sides.first_point
    for face in range(len(sides.planes)):
        for t in range(sides.first_triangle[face], sides.first_triangle[face + 1]):
            for p in range(first[2 * face], first[2 * face + 1]):
                for q in range(first[2 * face + 1], first[2 * face + 2]):
                    _origin_wall(sides, face, triangles[t], p, q, walls[count])
                    count += 1


@inlined
def _excess(shadows: np.ndarray, lifts: np.ndarray, p: int, x: float, y: float, z: float) -> float:
    """A point's height above the linear function with coefficients x, y, z, over its level."""
    return lifts[p] - x * shadows[0, p] - y * shadows[1, p] - z * shadows[2, p]


@vectorised
def _least_excess(
    shadows: np.ndarray, lifts: np.ndarray, start: int, stop: int, x: float, y: float, z: float
) -> float:
    least = 1e300
    for p in range(np.uint64(start), np.uint64(stop)):
        least = min(least, _excess(shadows, lifts, p, x, y, z))
    return least


@kernel
def _scan(
    sides: Sides,
    triangles: np.ndarray,
    whole: np.ndarray,
    fraction: np.ndarray,
    lifts: np.ndarray,
    found: np.ndarray,
) -> int:
    """Put the most violated origin wall of each triangle in `found`, and count them.

    Above the linear function that equals the heights on the triangle, the wall of p and q is
    lcm(level p, level q) * (excess p + excess q). So the two sides are searched apart. That is done
    in plain floating point, with a margin, and `_gap` has the last word.
    """
    first, levels, planes, shadows = sides.first_point, sides.levels, sides.planes, sides.shadows
    margin = 1e-9 + 1e-13 * np.sqrt(_dot(whole, whole) + _dot(fraction, fraction))
    for p in range(len(levels)):
        point = np.uint64(sides.points[p])
        lifts[p] = (whole[point] + fraction[point]) * shadows[3, p]
    count, bound = 0, 1 - VIOLATED
    for face in range(len(planes)):
        start, middle, stop = first[2 * face], first[2 * face + 1], first[2 * face + 2]
        for t in range(sides.first_triangle[face], sides.first_triangle[face + 1]):
            a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
            ax, ay, ah = planes[face, a, 0], planes[face, a, 1], whole[a] + fraction[a]
            bx, by = planes[face, b, 0] - ax, planes[face, b, 1] - ay
            cx, cy = planes[face, c, 0] - ax, planes[face, c, 1] - ay
            bh, ch = whole[b] + fraction[b] - ah, whole[c] + fraction[c] - ah
            x = (bh * cy - ch * by) / (bx * cy - by * cx)
            y = (ch * bx - bh * cx) / (bx * cy - by * cx)
            z = ah - x * ax - y * ay
            least_q = _least_excess(shadows, lifts, middle, stop, x, y, z) - margin
            least = _least_excess(shadows, lifts, start, middle, x, y, z) + least_q
            if least >= bound:
                continue
            # Walls rank by their gap over the lcm, which exceeds -least on the lowest pair.
            worst, worst_p, worst_q = max(0.0, -least - 2 * margin), -1, -1
            for p in range(start, middle):
                excess_p = _excess(shadows, lifts, p, x, y, z)
                if (excess_p + least_q + worst) * levels[p] >= bound:
                    continue
                for q in range(middle, stop):
                    excess = excess_p + _excess(shadows, lifts, q, x, y, z) + worst - margin
                    if excess * max(levels[p], levels[q]) >= bound:
                        continue
                    level = np.lcm(levels[p], levels[q])
                    if excess * level < bound:
                        _origin_wall(sides, face, triangles[t], p, q, found[count])
                        gap = _gap(found, count, whole, fraction)
                        if gap > max(VIOLATED, worst * level):
                            worst, worst_p, worst_q = gap / level, p, q
            if worst_p >= 0:
                _origin_wall(sides, face, triangles[t], worst_p, worst_q, found[count])
                count += 1
    return count


@kernel
def _most_violated(pool: np.ndarray, count: int, whole: np.ndarray, fraction: np.ndarray) -> int:
    """The farthest of the violated walls among the first `count`, or -1."""
    worst, worst_row = 0.0, -1
    for row in range(count):
        gap = _gap(pool, row, whole, fraction)
        if gap > VIOLATED:
            square = 0.0
            for i in range(COEFFICIENTS, FACE):
                square += float(pool[row, i]) ** 2
            if gap * gap > worst * square:
                worst, worst_row = gap * gap / square, row
    return worst_row


# The active set and its factorisation.


@kernel
def _reset(lane: Lane, gauge: Gauge) -> None:
    lane.size[0] = 0
    lane.whole.fill(0.0)
    lane.fraction.fill(0.0)
    for j in range(len(gauge.frame)):
        _copy(lane.frame[j], gauge.frame[j])


@kernel
def _move(lane: Lane, step: np.ndarray, first: int, stop: int, scale: float) -> None:
    """Add scale * step[j] * frame[j] to the heights, for first <= j < stop."""
    for j in range(first, stop):
        _add_to(lane.fraction, scale * step[j], lane.frame[j])
    _carry(lane.whole, lane.fraction)


@inlined
def _carry(whole: np.ndarray, fraction: np.ndarray) -> None:
    for k in range(len(whole)):
        carry = np.rint(fraction[k])
        whole[k] += carry
        fraction[k] -= carry


@kernel
def _resolve(lane: Lane, pool: np.ndarray, row: int, coordinates: np.ndarray) -> float:
    """Find a wall's coordinates, turning the inactive vectors until it meets only frame[size].

    Returns that last coordinate, whose size is the wall's distance from the active walls' span.
    """
    frame, size = lane.frame, lane.size[0]
    for j in range(len(frame)):
        coordinates[j] = _value(pool, row, frame[j])
    coordinates[len(frame)] = 0.0
    for j in range(size + 1, len(frame)):
        if coordinates[j] != 0:
            length = np.sqrt(coordinates[size] ** 2 + coordinates[j] ** 2)
            if length > 1e-100:
                _rotate(frame[size], frame[j], coordinates[size] / length, coordinates[j] / length)
                coordinates[size] = length
    return coordinates[size]


@kernel
def _add(lane: Lane, wall: np.ndarray, coordinates: np.ndarray, multiplier: float) -> None:
    """Make active the wall that was last resolved: its coordinates are the new column of R."""
    size = lane.size[0]
    for j in range(size + 1):
        lane.triangular[j, size] = coordinates[j]
    _copy(lane.walls[size], wall)
    lane.multipliers[size], lane.size[0] = multiplier, size + 1


@kernel
def _drop(lane: Lane, place: int) -> None:
    """Take a wall's column out of R, and rotate R back to a triangle. The heights stay."""
    walls, frame, triangular = lane.walls, lane.frame, lane.triangular
    lane.size[0] = size = lane.size[0] - 1
    for j in range(size + 1):
        row = triangular[j, max(place, j - 1) : size + 1]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
    for j in range(place, size):
        for k in range(WIDTH):
            walls[j, k] = walls[j + 1, k]
        lane.multipliers[j] = lane.multipliers[j + 1]
        length = np.sqrt(triangular[j, j] ** 2 + triangular[j + 1, j] ** 2)
        cosine, sine = triangular[j, j] / length, triangular[j + 1, j] / length
        _rotate(triangular[j, j:size], triangular[j + 1, j:size], cosine, sine)
        _rotate(frame[j], frame[j + 1], cosine, sine)


@kernel
def _polish(lane: Lane, step: np.ndarray) -> bool:
    """Put the heights on the active walls, by iterative refinement: the step solves R^T s = gaps.

    False if the walls are too close to dependent for that.
    """
    size = lane.size[0]
    for _ in range(8):
        exact = True
        for j in range(size):
            step[j] = _gap(lane.walls, j, lane.whole, lane.fraction)
            exact &= abs(step[j]) < 1e-3 * VIOLATED
        if exact:
            return True
        _solve_transposed(lane.triangular, size, step)
        _move(lane, step, 0, size, 1.0)
    return False


# The dual method.


@kernel
def _enforce(lane: Lane, scratch: Scratch, row: int) -> bool:
    """Raise a violated wall's multiplier until the wall holds. False if the tip is out of reach.

    The wall is sum_j parts_j w_j + reach * frame[size]. Raising its multiplier by s thus lowers
    the others by s * parts, and moves the heights by s * reach * frame[size], which closes its gap
    by s * reach^2. An active wall whose multiplier reaches 0 on the way is dropped.
    """
    pool, coordinates, parts = scratch.pool, scratch.coordinates, scratch.parts
    multipliers, multiplier = lane.multipliers, 0.0
    while True:
        size, reach = lane.size[0], _resolve(lane, pool, row, coordinates)
        _copy(parts, coordinates)
        _solve(lane.triangular, size, parts)
        rise, blocking = np.inf, -1
        if abs(reach) > 1e-15:
            rise = max(_gap(pool, row, lane.whole, lane.fraction), 0.0) / reach**2
        for j in range(size):
            if multipliers[j] < rise * parts[j] and parts[j] > 1e-12:
                rise, blocking = multipliers[j] / parts[j], j
        if not rise < MAX_NORM**2:  # the multipliers add up to the squared norm, which only grows
            return False
        for j in range(size):
            multipliers[j] = max(0.0, multipliers[j] - rise * parts[j])
        multiplier += rise
        _move(lane, coordinates, size, min(size + 1, len(lane.frame)), rise)
        if blocking < 0:
            _add(lane, pool[row], coordinates, multiplier)
            return True
        _drop(lane, blocking)


@kernel
def _shorten(lane: Lane, support: np.ndarray, scratch: Scratch) -> float:
    """Check that h = sum_j lambda_j w_j, and take away what rounding left outside the walls' span.

    Returns that part's share of |h|, or infinity if the equation fails or |h| is past the limit.
    """
    walls, multipliers = lane.walls, lane.multipliers[: lane.size[0]]
    residual, step, weight = scratch.vector, scratch.step, np.sqrt(_dot(multipliers, multipliers))
    residual.fill(0.0)
    for leading in (True, False):  # the multipliers' leading bits add up with no rounding
        for j in range(len(multipliers)):
            head = (multipliers[j] + weight * 2.0**24) - weight * 2.0**24
            part = head if leading else multipliers[j] - head
            for i in range(COEFFICIENTS):
                residual[walls[j, i]] -= part * walls[j, COEFFICIENTS + i] * support[walls[j, i]]
    _add_to(residual, 1.0, lane.whole)
    _add_to(residual, 1.0, lane.fraction)
    length, share = 1 + np.sqrt(_dot(lane.whole, lane.whole)), 0.0
    if (
        length >= MAX_NORM
        or not np.sqrt(_dot(residual, residual)) < 1e-10 * length + 1e-13 * weight
    ):
        return np.inf
    for j in range(len(multipliers), len(lane.frame)):
        step[j] = -_dot(lane.frame[j], residual)
        share += abs(step[j]) / length
    _move(lane, step, len(multipliers), len(lane.frame), 1.0)
    return share


@kernel
def _find_tip(
    sides: Sides, gauge: Gauge, lane: Lane, scratch: Scratch, triangles: np.ndarray, n_edges: int
) -> bool:
    """Run the dual method from the lane's active set. False if it finds no tip.

    From a cold start the edge walls come into view a few at a time. They are in order along the
    2-faces, so most exchanges happen while the active set is still small.
    """
    pool, whole, fraction = scratch.pool, lane.whole, lane.fraction
    count = n_edges if lane.size[0] else 0
    for _ in range(1000 + 100 * len(lane.frame)):
        if not _polish(lane, scratch.step):
            break
        row = _most_violated(pool, count, whole, fraction)
        while row < 0 and count < n_edges:
            count = min(count + _WALLS_AT_A_TIME, n_edges)
            row = _most_violated(pool, count, whole, fraction)
        if row < 0:
            found = _scan(sides, triangles, whole, fraction, scratch.lifts, pool[n_edges:])
            count = n_edges + found
            row = _most_violated(pool, count, whole, fraction) if found else -1
        if row < 0:
            share = _shorten(lane, gauge.support, scratch)
            if share < 1e-13 or share == np.inf:
                return share < np.inf
        elif not _enforce(lane, scratch, row):
            break
    return False


# The warm start, from the active set of another class.


@kernel
def _successor(sides: Sides, triangles: np.ndarray, old: np.ndarray, new: np.ndarray) -> None:
    """The origin wall that takes an old one's place: the same p and q, on the nearest triangle."""
    face, best, least = old[FACE], -1, np.inf
    first, stop = sides.first_triangle[face], sides.first_triangle[face + 1]
    for t in range(first, stop):
        if triangles[t, 0] == old[0] and triangles[t, 1] == old[1] and triangles[t, 2] == old[2]:
            _copy(new, old)
            return
    for t in range(first, stop):
        _origin_wall(sides, face, triangles[t], old[P], old[Q], new)
        size = abs(new[5]) + abs(new[6]) + abs(new[7])
        if size < least:
            best, least = t, size
    _origin_wall(sides, face, triangles[best], old[P], old[Q], new)


@kernel
def _adopt(sides: Sides, lane: Lane, scratch: Scratch, triangles: np.ndarray, n_edges: int) -> bool:
    """Carry the active set over to a new class. False if most of its walls have changed.

    A wall that changed is replaced by its successor, which after a flip is often active.
    """
    walls, successors, count = lane.walls, scratch.pool[n_edges:], 0
    for j in range(lane.size[0] - 1, -1, -1):
        if walls[j, FACE] < 0:
            _copy(successors[count], scratch.pool[walls[j, P]])
        else:
            _successor(sides, triangles, walls[j], successors[count])
        changed = False
        for k in range(FACE):
            changed |= successors[count, k] != walls[j, k]
        if changed:
            scratch.places[count], count = j, count + 1
    if 2 * count >= lane.size[0]:
        return False
    for row in range(count):
        _drop(lane, scratch.places[row])
    for row in range(count):
        if abs(_resolve(lane, successors, row, scratch.coordinates)) > 1e-10:
            _add(lane, successors[row], scratch.coordinates, 0.0)
    return True


@kernel
def _first_met(
    lane: Lane, walls: np.ndarray, direction: np.ndarray, far: float, flat: float, tie: float
) -> tuple[int, float]:
    """The first wall met along `direction`, and after how many steps; or -1 and `far`.

    A wall that falls by less than `flat` a step is parallel. Each may be passed by `tie`, so that
    of walls that are met together, the steepest comes first.
    """
    first = -1
    for row in range(len(walls)):
        fall = -_value(walls, row, direction)
        if fall > flat:
            room = max(0.0, -_gap(walls, row, lane.whole, lane.fraction)) + tie
            if room < far * fall:
                first, far = row, room / fall
    return first, far


@kernel
def _descend(lane: Lane, scratch: Scratch, n_edges: int) -> bool:
    """Drop walls and shorten the heights until no multiplier is negative, as the dual method needs.

    At the shortest point on the active walls, R^T R lambda = 1. One drop can let the heights fall a
    hundredfold, and they would take long to build up again. So the first edge wall in their way
    stops them and becomes active, a bounded number of times.

    That can go round in circles while edge walls are violated. So after a few drops they are made
    to hold, by the dual method on the multipliers' sizes, which amounts to shifting the objective.
    """
    frame, multipliers, edges = lane.frame, lane.multipliers, scratch.pool[:n_edges]
    step, direction, stops = scratch.step, scratch.vector, 20 + len(frame) // 4
    drops = 0
    while _polish(lane, step):
        size = lane.size[0]
        direction.fill(0.0)
        for j in range(size, len(frame)):
            step[j] = -_dot(frame[j], lane.whole) - _dot(frame[j], lane.fraction)
            _add_to(direction, step[j], frame[j])
        length, row, share = np.sqrt(_dot(direction, direction)), -1, 1.0
        if stops and length > 0.01:
            row, share = _first_met(lane, edges, direction, 1.0, 1e-11 * length, 0.01)
        _move(lane, step, size, len(frame), share)
        if row >= 0:
            stops -= 1
            if abs(_resolve(lane, edges, row, scratch.coordinates)) > 1e-12:
                _add(lane, edges[row], scratch.coordinates, 0.0)
            continue
        multipliers.fill(1.0)
        _solve_transposed(lane.triangular, size, multipliers)
        _solve(lane.triangular, size, multipliers)
        lowest = _most_negative(multipliers[:size], -1e-9)
        if lowest < 0:
            return True
        drops += 1
        if drops != _DROPS_BEFORE_REPAIR:
            _drop(lane, lowest)
            continue
        for j in range(size):
            multipliers[j] = abs(multipliers[j])
        for _ in range(len(frame)):
            row = _most_violated(edges, n_edges, lane.whole, lane.fraction)
            if row < 0:
                break
            if not (_enforce(lane, scratch, row) and _polish(lane, step)):
                return False
    return False


@inlined
def _most_negative(values: np.ndarray, below: float) -> int:
    lowest = -1
    for j in range(len(values)):
        if values[j] < below:
            lowest, below = j, values[j]
    return lowest


@allocating
def _scratch(sides: Sides, n_edges: int, n_triangles: int, h11: int, n_points: int) -> Scratch:
    return Scratch(
        np.zeros((n_edges + max(n_triangles, h11), WIDTH), np.int32),
        np.zeros(h11 + 1),
        np.zeros(h11 + 1),
        np.zeros(h11 + 1),
        np.zeros(n_points),
        np.zeros(len(sides.points)),
        np.zeros(h11, np.int32),
    )


@allocating
def find_tips(
    sides: Sides,
    gauge: Gauge,
    lanes: Lane,
    numbers: np.ndarray,
    triangles: np.ndarray,
    circuits: np.ndarray,
    tips: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Solve `rows` of a batch in order, each in the lane of its number; NaN for no tip."""
    size, walls, frame, triangular, multipliers, whole, fraction = lanes
    (h11, n_points), n_edges = gauge.frame.shape, circuits.shape[1]
    scratch = _scratch(sides, n_edges, triangles.shape[1], h11, n_points)
    for row in rows:
        n, own = numbers[row], triangles[row]
        lane = Lane(
            size[n], walls[n], frame[n], triangular[n], multipliers[n], whole[n], fraction[n]
        )
        _edge_walls(circuits[row], scratch.pool)
        found = (
            _adopt(sides, lane, scratch, own, n_edges)
            and _descend(lane, scratch, n_edges)
            and _find_tip(sides, gauge, lane, scratch, own, n_edges)
        )
        if not found:
            _reset(lane, gauge)
            found = _find_tip(sides, gauge, lane, scratch, own, n_edges)
        if not found:
            size[n, 0] = 0
        for k in range(n_points):
            tips[row, k] = whole[n, k] + fraction[n, k] if found else np.nan


# Linear programs on the stretched cone, by the primal simplex method on the same factorisation.


@kernel
def _leaving(lane: Lane, scratch: Scratch, gradient: np.ndarray, oldest: bool) -> int:
    """At a vertex, an active wall that the objective pulls away from, or -1 at the minimum.

    With gradient = sum_j parts_j w_j, the edge that leaves wall j has slope parts_j / |R^-T e_j|.
    """
    size, parts, edge = len(lane.frame), scratch.parts[:-1], scratch.step
    for j in range(size):
        parts[j] = _dot(lane.frame[j], gradient)
    noise = 1e-12 * np.sqrt(_dot(parts, parts))
    _solve(lane.triangular, size, parts)
    for _ in range(size):
        place = _most_negative(parts, 0.0)
        if place < 0:
            break
        if oldest:
            place = 0
            while not parts[place] < 0:
                place += 1
        edge.fill(0.0)
        edge[place] = 1.0
        _solve_transposed(lane.triangular, size, edge)
        if parts[place] < -noise * np.sqrt(_dot(edge, edge)):
            return place
        parts[place] = 0.0
    return -1


@kernel
def _entering(
    sides: Sides,
    lane: Lane,
    scratch: Scratch,
    triangles: np.ndarray,
    n_edges: int,
    direction: np.ndarray,
    entering: np.ndarray,
) -> float:
    """Put the first wall along a unit `direction` in `entering[0]`, and return its distance.

    The origin walls that are violated where the step would end shorten it, until there are none.
    """
    pool, end, distance = scratch.pool, scratch.vector, 10 * MAX_NORM
    walls, scanned = pool[:n_edges], False
    while True:
        row, distance = _first_met(lane, walls, direction, distance, 1e-13, 1e-2 * VIOLATED)
        if row >= 0:
            _copy(entering[0], walls[row])
        elif scanned:
            return distance
        _copy(end, lane.fraction)
        _add_to(end, distance, direction)
        found = _scan(sides, triangles, lane.whole, end, scratch.lifts, pool[n_edges:])
        walls, scanned = pool[n_edges : n_edges + found], True


@allocating
def minimise_linear(
    sides: Sides, lane: Lane, triangles: np.ndarray, circuits: np.ndarray, gradient: np.ndarray
) -> bool:
    """Move a lane from a feasible point to a vertex of least gradient.h. False if rounding wins.

    The gradient must be positive on the cone, so that every edge downhill ends at a wall.
    """
    (h11, n_points), n_edges = lane.frame.shape, len(circuits)
    scratch = _scratch(sides, n_edges, len(triangles), h11, n_points)
    _edge_walls(circuits, scratch.pool)
    pool, direction, entering = scratch.pool, np.zeros(n_points), np.zeros((1, WIDTH), np.int32)
    stalled = 0  # pivots in a row at one vertex, where taking the oldest wall avoids cycles
    for _ in range(1000 + 100 * h11):
        if not _polish(lane, scratch.step):
            break
        if lane.size[0] == h11:
            place = _leaving(lane, scratch, gradient, stalled > 10)
            if place < 0:
                whole, fraction = lane.whole, lane.fraction
                found = _scan(sides, triangles, whole, fraction, scratch.lifts, pool[n_edges:])
                return _most_violated(pool, n_edges + found, whole, fraction) < 0
            _drop(lane, place)
        free = lane.frame[lane.size[0]]
        direction.fill(0.0)
        _add_to(direction, -1.0 if _dot(free, gradient) > 0 else 1.0, free)
        distance = _entering(sides, lane, scratch, triangles, n_edges, direction, entering)
        if distance > MAX_NORM:
            break
        stalled = stalled + 1 if distance < 1e-4 else 0
        _add_to(lane.fraction, distance, direction)
        _carry(lane.whole, lane.fraction)
        _resolve(lane, entering, 0, scratch.coordinates)
        _add(lane, entering[0], scratch.coordinates, 0.0)
    return False
