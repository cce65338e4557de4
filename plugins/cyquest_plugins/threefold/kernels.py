"""Kernels for the Kähler cone K: its walls, and the tip of the stretched cone.

K has an *edge wall* for each interior edge of a 2-face. It has an *origin wall* for each triangle
and each pair of points p, q that lie off the triangle's 2-face, one in each of its two facets.

The tip minimises |t| where every wall is at least 1. The solver is the dual active-set method of
Goldfarb and Idnani, on a QR factorisation of the active walls that it carries from class to class.

In a thin cone the heights reach 1e12 while the walls stay near 1. So the heights are kept as whole
numbers and fractions, on which the integer walls are evaluated with no cancellation.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numba import njit

_compile = partial(njit, cache=True, nogil=True, error_model="numpy")
allocating = _compile(_nrt=True, fastmath=False)
# The other kernels do without reference counts, which would dominate a pivot.
kernel = _compile(_nrt=False, fastmath=False)
vectorised = _compile(_nrt=False, fastmath=True)

# A wall is a row of int32: five points, their coefficients, and where it comes from. An edge wall
# has FACE = -1 and its edge in P. An origin wall's points are its triangle, then p and q.
COEFFICIENTS, FACE, P, Q, WIDTH = 5, 10, 11, 12, 13

VIOLATED = 1e-7  # a wall this far below 1
MAX_NORM = 1e12  # the relative error of a tip grows with its norm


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


class Lane(NamedTuple):
    """The active walls, whose matrix is `triangular.T @ frame[:size]`, and a point on them all."""

    size: np.ndarray
    walls: np.ndarray
    frame: np.ndarray
    """An orthonormal basis of the heights that vanish outside the basis of divisors."""
    triangular: np.ndarray
    multipliers: np.ndarray
    whole: np.ndarray
    fraction: np.ndarray
    spare: np.ndarray
    """Three rows to work in."""


@kernel
def _origin_wall(
    sides: Sides, face: int, triangle: np.ndarray, p: int, q: int, wall: np.ndarray
) -> None:
    """The primitive circuit, less the origin: p and q add up to a vector in the triangle's span."""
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


# `sensitivity` compiles these two in. If they change, touch it, or numba's cache goes stale.
@vectorised
def dot(u: np.ndarray, v: np.ndarray) -> float:
    total = 0.0
    for i in range(len(u)):
        total += u[i] * v[i]
    return total


@vectorised
def add_to(u: np.ndarray, factor: float, v: np.ndarray) -> None:
    for i in range(len(u)):
        u[i] += factor * v[i]


@kernel
def _value(walls: np.ndarray, row: int, heights: np.ndarray) -> float:
    total = 0.0
    for i in range(COEFFICIENTS):
        total += walls[row, COEFFICIENTS + i] * heights[walls[row, i]]
    return total


@kernel
def _gap(lane: Lane, walls: np.ndarray, row: int) -> float:
    """How far a wall is below 1."""
    return (1 - _value(walls, row, lane.whole)) - _value(walls, row, lane.fraction)


@kernel
def _copy(target: np.ndarray, source: np.ndarray) -> None:
    for i in range(len(target)):  # slice assignment compiles slowly, and allocates
        target[i] = source[i]


@kernel
def _reset(lane: Lane, in_basis: np.ndarray) -> None:
    lane.size[0] = j = 0
    for point in range(len(in_basis)):
        lane.whole[point] = lane.fraction[point] = 0.0
        if in_basis[point]:
            lane.frame[j].fill(0.0)
            lane.frame[j, point], j = 1.0, j + 1


@kernel
def _step(lane: Lane, lengths: np.ndarray, first: int, stop: int, scale: float) -> None:
    """Move the heights along some vectors of the frame."""
    whole, fraction = lane.whole, lane.fraction
    for j in range(first, stop):
        add_to(fraction, scale * lengths[j], lane.frame[j])
    for k in range(len(whole)):
        carry = np.rint(fraction[k])
        whole[k] += carry
        fraction[k] -= carry


@vectorised
def _solve(triangular: np.ndarray, size: int, vector: np.ndarray) -> None:
    for j in range(size - 1, -1, -1):
        known = dot(triangular[j, j + 1 : size], vector[j + 1 : size])
        vector[j] = (vector[j] - known) / triangular[j, j]


@vectorised
def _solve_transposed(triangular: np.ndarray, size: int, vector: np.ndarray) -> None:
    for j in range(size):
        vector[j] /= triangular[j, j]
        add_to(vector[j + 1 : size], -vector[j], triangular[j, j + 1 : size])


@vectorised
def _rotate(u: np.ndarray, v: np.ndarray, cosine: float, sine: float) -> None:
    for i in range(len(u)):
        u[i], v[i] = cosine * u[i] + sine * v[i], cosine * v[i] - sine * u[i]


@kernel
def _drop(lane: Lane, place: int) -> None:
    """Take a wall out of the active set. The heights stay."""
    walls, frame, triangular = lane.walls, lane.frame, lane.triangular
    lane.size[0] = size = lane.size[0] - 1
    for j in range(size + 1):
        row = triangular[j, max(place, j - 1) : size + 1]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
    for j in range(place, size):
        _copy(walls[j], walls[j + 1])
        lane.multipliers[j] = lane.multipliers[j + 1]
        length = np.sqrt(triangular[j, j] ** 2 + triangular[j + 1, j] ** 2)
        cosine, sine = triangular[j, j] / length, triangular[j + 1, j] / length
        _rotate(triangular[j, j:size], triangular[j + 1, j:size], cosine, sine)
        _rotate(frame[j], frame[j + 1], cosine, sine)


@kernel
def _resolve(lane: Lane, pool: np.ndarray, row: int) -> float:
    """Put a wall's coordinates in `spare[0]`, and turn the frame so that one alone is inactive."""
    frame, coordinates, size = lane.frame, lane.spare[0], lane.size[0]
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
def _add(lane: Lane, pool: np.ndarray, row: int, multiplier: float) -> None:
    """Make the wall that was last resolved active."""
    size = lane.size[0]
    for j in range(size + 1):
        lane.triangular[j, size] = lane.spare[0, j]
    _copy(lane.walls[size], pool[row])
    lane.multipliers[size], lane.size[0] = multiplier, size + 1


@kernel
def _enforce(lane: Lane, pool: np.ndarray, row: int) -> bool:
    """Raise a violated wall's multiplier until it holds, dropping each wall whose own reaches 0."""
    multipliers, parts, multiplier = lane.multipliers, lane.spare[1], 0.0
    while True:
        size, reach = lane.size[0], _resolve(lane, pool, row)
        _copy(parts, lane.spare[0])
        _solve(lane.triangular, size, parts)
        step, blocking = np.inf, -1
        if abs(reach) > 1e-15:
            step = max(_gap(lane, pool, row), 0.0) / reach**2
        for j in range(size):
            if parts[j] > 1e-12 and multipliers[j] < step * parts[j]:
                step, blocking = multipliers[j] / parts[j], j
        if not step < MAX_NORM**2:  # the multipliers add up to the squared norm, which only grows
            return False
        for j in range(size):
            multipliers[j] = max(0.0, multipliers[j] - step * parts[j])
        multiplier += step
        _step(lane, lane.spare[0], size, min(size + 1, len(lane.frame)), step)
        if blocking < 0:
            _add(lane, pool, row, multiplier)
            return True
        _drop(lane, blocking)


@kernel
def _polish(lane: Lane) -> bool:
    """Put the heights on the active walls. False if these are too close to dependent for that."""
    size, gaps = lane.size[0], lane.spare[0]
    for _ in range(8):
        exact = True
        for j in range(size):
            gaps[j] = _gap(lane, lane.walls, j)
            exact &= abs(gaps[j]) < 1e-3 * VIOLATED
        if exact:
            return True
        _solve_transposed(lane.triangular, size, gaps)
        _step(lane, gaps, 0, size, 1.0)
    return False


@kernel
def _shorten(lane: Lane, in_basis: np.ndarray) -> float:
    """Take from the heights what rounding left outside the span of the active walls.

    Returns that part's share of their length. It is infinite if they are not the multipliers' sum
    of the walls, as the tip must be.
    """
    walls, multipliers = lane.walls, lane.multipliers[: lane.size[0]]
    rest, outside, weight = lane.spare[0], lane.spare[1], np.sqrt(dot(multipliers, multipliers))
    rest.fill(0.0)
    for leading in (True, False):  # the multipliers' leading bits add up with no rounding
        for j in range(len(multipliers)):
            head = (multipliers[j] + weight * 2.0**24) - weight * 2.0**24
            part = head if leading else multipliers[j] - head
            for i in range(COEFFICIENTS):
                rest[walls[j, i]] -= part * walls[j, COEFFICIENTS + i] * in_basis[walls[j, i]]
    add_to(rest, 1.0, lane.whole)
    add_to(rest, 1.0, lane.fraction)
    length, share = 1 + np.sqrt(dot(lane.whole, lane.whole)), 0.0
    if not (np.sqrt(dot(rest, rest)) < 1e-10 * length + 1e-13 * weight and length < MAX_NORM):
        return np.inf
    for j in range(len(multipliers), len(lane.frame)):
        outside[j] = dot(lane.frame[j], rest)
        share += abs(outside[j]) / length
    _step(lane, outside, len(multipliers), len(lane.frame), -1.0)
    return share


@vectorised
def _lowest(rows: np.ndarray, start: int, stop: int, x: float, y: float, z: float) -> float:
    """The least height over a linear function, per level, of the points on one side."""
    lowest = 1e300
    for p in range(np.uint64(start), np.uint64(stop)):
        lowest = min(lowest, rows[3, p] - x * rows[0, p] - y * rows[1, p] - z * rows[2, p])
    return lowest


@kernel
def _scan(
    sides: Sides, lane: Lane, triangles: np.ndarray, rows: np.ndarray, found: np.ndarray
) -> int:
    """Find the most violated origin wall of each triangle that has one.

    With u the heights less the linear function that equals them on the triangle, the wall is
    lcm(level p, level q) * (u_p / level p + u_q / level q). So the two sides are searched apart.
    """
    first, levels, planes, heights = sides.first_point, sides.levels, sides.planes, lane.spare[0]
    _copy(heights, lane.whole)
    add_to(heights, 1.0, lane.fraction)
    noise = 1e-9 + 1e-13 * np.sqrt(dot(heights, heights))
    for p in range(len(levels)):
        rows[3, p] = heights[sides.points[p]] * sides.shadows[3, p]
    count = 0
    for face in range(len(planes)):
        start, middle, stop = first[2 * face], first[2 * face + 1], first[2 * face + 2]
        for t in range(sides.first_triangle[face], sides.first_triangle[face + 1]):
            a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
            ax, ay = planes[face, a, 0], planes[face, a, 1]
            bx, by, bh = planes[face, b, 0] - ax, planes[face, b, 1] - ay, heights[b] - heights[a]
            cx, cy, ch = planes[face, c, 0] - ax, planes[face, c, 1] - ay, heights[c] - heights[a]
            x = (bh * cy - ch * by) / (bx * cy - by * cx)
            y = (ch * bx - bh * cx) / (bx * cy - by * cx)
            z = heights[a] - x * ax - y * ay
            lowest_q = _lowest(rows, middle, stop, x, y, z) - noise
            if _lowest(rows, start, middle, x, y, z) + lowest_q >= 1:
                continue
            worst, worst_p, worst_q = 0.0, -1, -1  # by the gap over the lcm
            for p in range(start, middle):
                over_p = rows[3, p] - x * rows[0, p] - y * rows[1, p] - z * rows[2, p]
                if (over_p + lowest_q + worst) * levels[p] >= 1:
                    continue
                for q in range(middle, stop):
                    over = over_p + rows[3, q] - x * rows[0, q] - y * rows[1, q] - z * rows[2, q]
                    over += worst - noise
                    if over * max(levels[p], levels[q]) >= 1:
                        continue
                    level = np.lcm(levels[p], levels[q])
                    if over * level < 1:
                        _origin_wall(sides, face, triangles[t], p, q, found[count])
                        gap = _gap(lane, found, count)
                        if gap > max(VIOLATED, worst * level):
                            worst, worst_p, worst_q = gap / level, p, q
            if worst_p >= 0:
                _origin_wall(sides, face, triangles[t], worst_p, worst_q, found[count])
                count += 1
    return count


@kernel
def _successor(sides: Sides, triangles: np.ndarray, old: np.ndarray, new: np.ndarray) -> None:
    """An origin wall's heir in another class: the same p and q, on the nearest triangle."""
    face, best, least = old[FACE], -1, np.inf
    first, stop = sides.first_triangle[face], sides.first_triangle[face + 1]
    for t in range(first, stop):
        if triangles[t, 0] == old[0] and triangles[t, 1] == old[1] and triangles[t, 2] == old[2]:
            first, stop = t, t + 1
            break
    for t in range(first, stop):
        _origin_wall(sides, face, triangles[t], old[P], old[Q], new)
        size = abs(new[5]) + abs(new[6]) + abs(new[7])
        if size < least:
            best, least = t, size
    if best != stop - 1:
        _origin_wall(sides, face, triangles[best], old[P], old[Q], new)


@kernel
def _adopt(
    sides: Sides, lane: Lane, triangles: np.ndarray, pool: np.ndarray, heirs: np.ndarray
) -> bool:
    """Carry an active set over to the class whose edge walls are in `pool`, unless most changed.

    A wall that changed is replaced by its heir: after a flip, that is often the new active set.
    """
    walls, places, count = lane.walls, lane.spare[1], 0
    for j in range(lane.size[0] - 1, -1, -1):
        if walls[j, FACE] < 0:
            _copy(heirs[count], pool[walls[j, P]])
        else:
            _successor(sides, triangles, walls[j], heirs[count])
        changed = False
        for k in range(FACE):
            changed |= heirs[count, k] != walls[j, k]
        if changed:
            places[count], count = j, count + 1
    if 2 * count >= lane.size[0]:
        return False
    for row in range(count):
        _drop(lane, int(places[row]))
    for row in range(count):
        if abs(_resolve(lane, heirs, row)) > 1e-10:
            _add(lane, heirs, row, 0.0)
    return True


@kernel
def _first_met(lane: Lane, pool: np.ndarray, direction: np.ndarray) -> tuple[int, float]:
    """The wall that stops a step along `direction`, or -1; and the share of it that is taken."""
    length = np.sqrt(dot(direction, direction))
    first, share = -1, 1.0
    for row in range(len(pool) if length > 0.01 else 0):
        fall = -_value(pool, row, direction)
        if fall > 1e-11 * length:
            room = max(0.0, -_gap(lane, pool, row)) + 0.01  # so a tie goes to the steepest
            if room < share * fall:
                first, share = row, room / fall
    return first, share


@kernel
def _descend(lane: Lane, pool: np.ndarray) -> bool:
    """Drop walls and shorten the heights until no multiplier is negative, as the dual method needs.

    One drop can let the heights fall a hundredfold, and they would take long to build up again.
    So the first wall in their way stops them and becomes active, a bounded number of times.
    """
    frame, multipliers = lane.frame, lane.multipliers
    outside, direction, stops = lane.spare[1], lane.spare[2], 2 * len(frame)
    while _polish(lane):
        size = lane.size[0]
        direction.fill(0.0)
        for j in range(size, len(frame)):
            outside[j] = -dot(frame[j], lane.whole) - dot(frame[j], lane.fraction)
            add_to(direction, outside[j], frame[j])
        row, share = _first_met(lane, pool[: len(pool) if stops else 0], direction)
        _step(lane, outside, size, len(frame), share)
        if row >= 0:
            stops -= 1
            if abs(_resolve(lane, pool, row)) > 1e-12:
                _add(lane, pool, row, 0.0)
            continue
        multipliers.fill(1.0)
        _solve_transposed(lane.triangular, size, multipliers)
        _solve(lane.triangular, size, multipliers)
        lowest, least = -1, -1e-9
        for j in range(size):
            if multipliers[j] < least:
                lowest, least = j, multipliers[j]
        if lowest < 0:
            return True
        _drop(lane, lowest)
    return False


@kernel
def _most_violated(lane: Lane, pool: np.ndarray, count: int) -> int:
    worst, worst_row = 0.0, -1
    for row in range(count):
        gap = _gap(lane, pool, row)
        if gap > VIOLATED:
            norm = 0.0
            for i in range(COEFFICIENTS, FACE):
                norm += float(pool[row, i]) ** 2
            if gap * gap > worst * norm:
                worst, worst_row = gap * gap / norm, row
    return worst_row


@allocating
def _find_tip(
    sides: Sides, in_basis: np.ndarray, lane: Lane, triangles: np.ndarray, circuits: np.ndarray
) -> bool:
    """Move a lane to the tip of one class. False if it finds none."""
    n_edges, h11 = len(circuits), len(lane.frame)
    pool = np.zeros((n_edges + max(len(triangles), h11), WIDTH), np.int32)
    for edge in range(n_edges):
        for i in range(4):
            pool[edge, i] = circuits[edge, 0, i]
            pool[edge, COEFFICIENTS + i] = circuits[edge, 1, i]
        pool[edge, FACE], pool[edge, P] = -1, edge
    if not (
        _adopt(sides, lane, triangles, pool, pool[n_edges:]) and _descend(lane, pool[:n_edges])
    ):
        _reset(lane, in_basis)
    rows, count = sides.shadows.copy(), n_edges
    for _ in range(1000 + 100 * h11):
        if not _polish(lane):
            break
        row = _most_violated(lane, pool, count)
        if row < 0:
            count = n_edges + _scan(sides, lane, triangles, rows, pool[n_edges:])
            row = _most_violated(lane, pool, count)
        if row < 0:
            share = _shorten(lane, in_basis)
            if share < 1e-13 or share == np.inf:
                return share < np.inf
        elif not _enforce(lane, pool, row):
            break
    return False


@allocating
def find_tips(
    sides: Sides,
    in_basis: np.ndarray,
    lanes: Lane,
    numbers: np.ndarray,
    triangles: np.ndarray,
    circuits: np.ndarray,
    tips: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Solve `rows` of a batch in order, each in the lane of its number; NaN for no tip."""
    size, walls, frame, upper, multipliers, whole, fraction, spare = lanes
    for row in rows:
        n = numbers[row]
        lane = Lane(
            size[n], walls[n], frame[n], upper[n], multipliers[n], whole[n], fraction[n], spare[n]
        )
        for _ in range(2 if size[n, 0] else 1):  # warm, then cold
            found = _find_tip(sides, in_basis, lane, triangles[row], circuits[row])
            if found:
                break
            size[n, 0] = 0
        for k in range(tips.shape[1]):
            tips[row, k] = whole[n, k] + fraction[n, k] if found else np.nan
