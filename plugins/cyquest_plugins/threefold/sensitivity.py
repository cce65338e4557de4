"""Kernels that estimate what a flip would do to the tip, from the present tip's active set alone.

To the old walls, a flip is a change of bounds: the flipped wall goes to -1, and the four walls
around it must reach 2. The factorisation gives the linear response. If the heights get shorter
as the flipped wall goes further, it does. A bounded number of exchanges of the dual simplex method
then mend the worst walls that are broken. In these the norm stays linearised at the present tip,
and the inactive origin walls are left out, so the result is not the neighbour's tip.

A flip flops ell curves C, where ell is the length of the edge dual to its 2-face. With c_a = D_a.C,
the coefficients of its circuit, kappa_abc falls by ell c_a c_b c_c.
"""

from functools import partial

import numpy as np
from numba import njit

from .kernels import COEFFICIENTS, FACE, WIDTH, P

_compile = partial(njit, cache=True, nogil=True, error_model="numpy", fastmath=True)
allocating = _compile(_nrt=True)
# The other kernels do without reference counts, which would dominate an exchange.
vectorised = _compile(_nrt=False)

EXCHANGES = 20
# The log of how far the worst wall stays broken, and whether one could not be mended.
DOUBTS = ("broken", "blocked")
_PINNED = 1e200
# A wall that is broken by less than this, over its norm, is not worth an exchange.
_TOLERANCE = 0.03
# No estimate takes a volume below this share of what it is.
_LEAST_SHARE = 0.03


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


@allocating
def _directions(frame: np.ndarray, triangular: np.ndarray, size: int) -> np.ndarray:
    """The shortest step that raises one active wall by 1, for each; then those that move none."""
    directions, direction = frame.copy(), np.empty(frame.shape[1])
    for j in range(size - 1, -1, -1):
        direction.fill(0.0)
        for k in range(j + 1, size):
            add_to(direction, triangular[j, k], directions[k])
        for k in range(len(direction)):
            directions[j, k] = (frame[j, k] - direction[k]) / triangular[j, j]
    return directions


@vectorised
def _respond(walls: np.ndarray, direction: np.ndarray, values: np.ndarray) -> None:
    for w in range(len(walls)):
        total = 0.0
        for i in range(COEFFICIENTS):
            total += walls[w, COEFFICIENTS + i] * direction[np.uint32(walls[w, i])]
        values[w] = total


@vectorised
def _most_broken(excess: np.ndarray, weights: np.ndarray) -> tuple[int, float]:
    worst, least = -1, -_TOLERANCE
    for w in range(len(weights)):
        if excess[w] * weights[w] < least:
            worst, least = w, excess[w] * weights[w]
    return worst, -least


@vectorised
def _exchange(
    table: np.ndarray,
    n_active: int,
    wall: int,
    gap: float,
    costs: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Find the cheapest direction that moves `wall` by `gap`, and put it last in `columns`.

    The table is not rewritten: each earlier exchange has taken its column, times its row, from it.
    Returns the active wall that gives way, `n_active` if none has to, or -1 if none can.
    """
    done = len(rows) - 1
    column, row = columns[done], rows[done]
    for j in range(len(row)):
        row[j] = table[j, wall]
    for earlier in range(done):
        add_to(row, -columns[earlier, wall], rows[earlier])
    place, price = -1, 1e100
    sign = 1.0 if gap > 0 else -1.0
    for j in range(n_active):
        if sign * row[j] > 1e-7 and costs[j] < price * sign * row[j]:
            place, price = j, costs[j] / (sign * row[j])
    first, stop = place, place + 1
    freedom = dot(row[n_active:], row[n_active:])
    if freedom > 1e-12 and abs(gap) < price * freedom:
        place, first, stop = n_active, n_active, len(row)
    elif place < 0:
        return -1
    column.fill(0.0)
    norm = dot(row[first:stop], row[first:stop])
    for j in range(first, stop):
        add_to(column, row[j] / norm, table[j])
    for earlier in range(done):
        add_to(column, -dot(row[first:stop], rows[earlier, first:stop]) / norm, columns[earlier])
    if place < n_active:
        row[place] -= 1
    add_to(costs, -column[-1], row)
    return place


@vectorised
def _raise_bounds(
    walls: np.ndarray, edge: int, edge_at: np.ndarray, n_edges: int, rises: np.ndarray
) -> None:
    """How far each wall's bound rises when `edge` is flipped, for each unit that it is below 0."""
    rises.fill(0.0)
    rises[edge] = -1.0
    a, b = walls[edge, 0], walls[edge, 1]
    for end in (a, b):
        for opposite in (walls[edge, 2], walls[edge, 3]):
            if edge_at[end, opposite] >= 0:
                rises[edge_at[end, opposite]] = 1.0
    for w in range(n_edges, len(walls)):
        ends, largest = 0, -_PINNED
        for i in range(3):
            if walls[w, i] == a or walls[w, i] == b:
                ends, largest = ends + 1, max(largest, walls[w, COEFFICIENTS + i])
        if ends == 2:  # an origin wall on one of the two triangles that go
            rises[w] = largest


@vectorised
def _release(excess: np.ndarray, along: np.ndarray, heights: np.ndarray) -> None:
    """Let the flipped wall go on past -1, while that shortens the heights and breaks no wall.

    `along` is the response to one more unit. A flip that ends a thin cone gains nearly all here.
    """
    count = len(excess) - len(heights) - 1
    direction = along[count:-1]
    slope = along[-1] + dot(direction, excess[count:-1])
    if slope < 0:
        step = -slope / dot(direction, direction)
        for w in range(count):
            if along[w] < -1e-7:
                step = min(step, max(excess[w], 0.0) / -along[w])
        add_to(excess, step, along)


@allocating
def shift_tip(
    active: np.ndarray,
    frame: np.ndarray,
    triangular: np.ndarray,
    heights: np.ndarray,
    circuits: np.ndarray,
    edges: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """How the tip's heights move (points, flips) when each of `edges` is flipped, and `DOUBTS`."""
    n_edges, n_active, n_points = len(circuits), len(active), len(heights)
    directions = _directions(frame, triangular, n_active)
    walls = np.zeros((n_edges + n_active, WIDTH), np.int32)
    places = np.full(len(walls), -1)  # in the active set
    edge_at = np.full((n_points, n_points), -1, np.int16)
    for edge in range(n_edges):
        for i in range(4):
            walls[edge, i] = circuits[edge, 0, i]
            walls[edge, COEFFICIENTS + i] = circuits[edge, 1, i]
        edge_at[walls[edge, 0], walls[edge, 1]] = edge_at[walls[edge, 1], walls[edge, 0]] = edge
    count = n_edges
    for j in range(n_active):
        if active[j, FACE] < 0:
            places[active[j, P]] = j
        else:
            for i in range(FACE):
                walls[count, i] = active[j, i]
            places[count], count = j, count + 1
    walls = walls[:count]

    # What each direction does to each wall, then to each height, and last to half the squared norm.
    width = count + n_points + 1
    table = np.zeros((len(directions), width))
    multipliers, slacks, weights = np.empty(len(table)), np.zeros(width), np.zeros(count)
    for j in range(len(table)):
        _respond(walls, directions[j], table[j])
        add_to(table[j, count:-1], 1.0, directions[j])
        table[j, -1] = multipliers[j] = dot(heights, directions[j])
    _respond(walls, heights, slacks)
    for w in range(count):
        slacks[w] -= 1
        for i in range(COEFFICIENTS, FACE):
            weights[w] += float(walls[w, i]) ** 2
        weights[w] = 1 / np.sqrt(weights[w])

    shifts, doubts = np.empty((n_points, len(edges))), np.zeros((len(edges), 2), np.float32)
    columns, rows = np.empty((EXCHANGES, width)), np.empty((EXCHANGES, len(table)))
    rises, costs = np.empty(count), np.empty(len(table))
    excess, along = np.empty(width), np.empty(width)
    for flip, edge in enumerate(edges):
        _raise_bounds(walls, edge, edge_at, n_edges, rises)
        costs.fill(0.0)
        add_to(costs, 1.0, multipliers)
        along.fill(0.0)
        for w in range(count):
            if rises[w] != 0:
                along[w] -= rises[w]
                if places[w] >= 0:
                    add_to(along, rises[w], table[places[w]])
        # The flipped wall's bound falls by 2, from 1 to -1.
        excess.fill(0.0)
        add_to(excess, 1.0, slacks)
        add_to(excess, 1.0, along)
        excess[edge] += 1
        if places[edge] >= 0:
            add_to(excess, -1.0, table[places[edge]])
            _release(excess, along, heights)
            costs[places[edge]] = _PINNED
        for done in range(EXCHANGES):
            pinning = done == 0 and places[edge] < 0
            wall = edge if pinning else _most_broken(excess, weights)[0]
            if wall < 0:
                break
            gap = -excess[wall]
            place = _exchange(table, n_active, wall, gap, costs, columns, rows[: done + 1])
            if place < 0:
                doubts[flip, 1] = 1.0
                break
            if pinning and place < n_active:
                costs[place] = _PINNED
            add_to(excess, gap, columns[done])
        doubts[flip, 0] = min(np.log1p(_most_broken(excess, weights)[1]) / 3, 1.0)
        for a in range(n_points):
            shifts[a, flip] = excess[count + a]
    return shifts, doubts


@vectorised
def _ratio(old: float, change: float, least: float) -> float:
    """A volume's growth. A poor estimate must not take it below what any class has."""
    return max(old + change, _LEAST_SHARE * old, min(least, old)) / old


@vectorised
def _add_product(
    out: np.ndarray, share: float, h: np.ndarray, shifts: np.ndarray, b: int, c: int
) -> None:
    """Add `share` times the change of h_b h_c."""
    along_b, along_c, h_b, h_c = shifts[b], shifts[c], h[b], h[c]
    for flip in range(len(out)):
        out[flip] += share * (h_b * along_c[flip] + along_b[flip] * (h_c + along_c[flip]))


@allocating
def divisor_ratios(
    triples: np.ndarray,
    heights: np.ndarray,
    volumes: np.ndarray,
    sizes: np.ndarray,
    shifts: np.ndarray,
    circuits: np.ndarray,
    lengths: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """By what factors (entries, flips) the divisors' `volumes` grow, and the `sizes`.

    The sizes are the threefold's volume, c2.J and the norm of the heights. `circuits` and `lengths`
    have a row for each flip. The flopped curves end up with volume 1, so J.C = -1.
    """
    n_points, n_flips = shifts.shape
    changes, chern = np.zeros((n_points, n_flips)), np.zeros(n_points)
    for row in range(len(triples)):
        a, b, c, number = triples[row, 0], triples[row, 1], triples[row, 2], triples[row, 3]
        if number and a == c:
            _add_product(changes[a], number / 2, heights, shifts, a, a)
        elif number and a == b:
            _add_product(changes[a], number / 1, heights, shifts, a, c)
            _add_product(changes[c], number / 2, heights, shifts, a, a)
            chern[a] += number
        elif number:
            for _ in range(3):
                _add_product(changes[a], number / 1, heights, shifts, b, c)
                chern[a] += number
                a, b, c = b, c, a
    growths = np.zeros((3, n_flips))  # of 3 V = h.tau, of c2.J, and of the squared norm
    for flip in range(n_flips):
        growths[1, flip] = -2 * lengths[flip]
        for i in range(4):
            changes[circuits[flip, 0, i], flip] -= lengths[flip] * circuits[flip, 1, i] / 2
    divisors = np.empty((n_points - 1, n_flips), np.float32)
    for a in range(1, n_points):
        for flip in range(n_flips):
            change, shift = changes[a, flip], shifts[a, flip]
            divisors[a - 1, flip] = _ratio(volumes[a], change, 0.5)
            growths[0, flip] += heights[a] * change + shift * (volumes[a] + change)
            growths[1, flip] += chern[a] * shift
            growths[2, flip] += shift * (2 * heights[a] + shift)
    ratios = np.empty((3, n_flips), np.float32)
    for flip in range(n_flips):
        ratios[0, flip] = _ratio(sizes[0], growths[0, flip] / 3, 0.0)
        ratios[1, flip] = _ratio(sizes[1], growths[1, flip], 0.0)
        ratios[2, flip] = np.sqrt(_ratio(sizes[2] ** 2, growths[2, flip], 0.0))
    return divisors, ratios


@allocating
def _curve_numbers(curves: np.ndarray, n_points: int) -> np.ndarray:
    numbers = np.zeros((n_points, n_points), np.int32)
    for curve in range(len(curves)):
        a, b = curves[curve, 0], curves[curve, 1]
        numbers[a, b] = numbers[b, a] = curve
    return numbers


@allocating
def curve_ratios(
    triples: np.ndarray,
    curves: np.ndarray,
    volumes: np.ndarray,
    shifts: np.ndarray,
    circuits: np.ndarray,
    lengths: np.ndarray,
) -> np.ndarray:
    """By what factors (curves, flips) the `volumes` grow. A new curve takes the old one's place."""
    n_points, n_flips = shifts.shape
    numbers = _curve_numbers(curves, n_points)
    changes = np.zeros((len(curves), n_flips))
    for row in range(len(triples)):
        a, b, c = triples[row, 0], triples[row, 1], triples[row, 2]
        # A triangle's row adds to its three edges, and the row (a, a, b) to the edge ab alone.
        for _ in range(0 if a == c else 1 if a == b else 3):
            add_to(changes[numbers[b, c]], float(triples[row, 3]), shifts[a])
            a, b, c = b, c, a
    for flip in range(n_flips):
        corners = circuits[flip, 0]
        for end in range(2):
            for apex in range(2, 4):
                changes[numbers[corners[end], corners[apex]], flip] -= lengths[flip]
        flopped = numbers[corners[0], corners[1]]
        changes[flopped, flip] = lengths[flip] - volumes[flopped]
    ratios = np.empty(changes.shape, np.float32)
    for curve in range(len(curves)):
        for flip in range(n_flips):
            ratios[curve, flip] = _ratio(volumes[curve], changes[curve, flip], 1.0)
    return ratios


@allocating
def normal_degree_changes(
    curves: np.ndarray, n_points: int, circuits: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """The changes (flips, 2 curves) of D_a.D_a.D_b and D_b.D_b.D_a, which are exact."""
    numbers = _curve_numbers(curves, n_points)
    changes = np.zeros((len(circuits), 2 * len(curves)), np.float32)
    for flip in range(len(circuits)):
        for end in circuits[flip, 0, :2]:
            for apex in circuits[flip, 0, 2:]:
                first = 2 * numbers[end, apex]
                changes[flip, first + (end > apex)] = -lengths[flip]
                changes[flip, first + (end < apex)] = lengths[flip]
    return changes
