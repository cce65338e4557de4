"""Kernels that estimate what a flip would do to the tip, from the present tip's active set alone.

To the old walls, a flip is a change of bounds: the flipped wall goes to -1, and the four walls
around it must reach 2. The factorisation gives the linear response. A fixed few exchanges then mend
the worst walls that it breaks. The norm and the volume stay linearised at the present tip, and the
inactive origin walls are left out, so this never is the neighbour's tip or volume.
"""

import numpy as np

from .kernels import COEFFICIENTS, FACE, WIDTH, Lane, P, add_to, allocating, dot, vectorised

EXCHANGES = 4
# The relative change in volume after all, half and none of the exchanges, and that in the norm; the
# wall's multiplier and slack; how far the worst wall stays broken; whether one could not be mended.
VOLUME, EARLY, LINEAR, NORM, MULTIPLIER, SLACK, BROKEN, BLOCKED, FLIPS, N_ESTIMATES = range(10)
_PINNED = 1e200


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
    worst, least = -1, -1e-5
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
def _shift(
    walls: np.ndarray, edge: int, edge_at: np.ndarray, n_edges: int, shifts: np.ndarray
) -> None:
    """How far each wall's bound rises when `edge` is flipped and its wall goes to -1."""
    shifts.fill(0.0)
    shifts[edge] = -2.0
    a, b = walls[edge, 0], walls[edge, 1]
    for end in (a, b):
        for opposite in (walls[edge, 2], walls[edge, 3]):
            if edge_at[end, opposite] >= 0:
                shifts[edge_at[end, opposite]] = 1.0
    for w in range(n_edges, len(walls)):
        ends, largest = 0, -_PINNED
        for i in range(3):
            if walls[w, i] == a or walls[w, i] == b:
                ends, largest = ends + 1, max(largest, walls[w, COEFFICIENTS + i])
        if ends == 2:  # an origin wall on one of the two triangles that go
            shifts[w] = largest


@allocating
def _estimate(
    active: np.ndarray,
    directions: np.ndarray,
    heights: np.ndarray,
    gradient: np.ndarray,
    circuits: np.ndarray,
    estimates: np.ndarray,
) -> None:
    """Fill in a row for each edge that can be flipped. `gradient` is that of ln(volume)."""
    n_edges, n_active = len(circuits), len(active)
    walls = np.zeros((n_edges + n_active, WIDTH), np.int32)
    places = np.full(len(walls), -1)  # in the active set
    edge_at = np.full((len(heights), len(heights)), -1, np.int16)
    for edge in range(n_edges):
        for i in range(4):
            walls[edge, i], walls[edge, COEFFICIENTS + i] = (
                circuits[edge, 0, i],
                circuits[edge, 1, i],
            )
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

    # What each direction does to each wall, then to ln(volume) and to half the squared norm.
    table = np.empty((len(directions), count + 2))
    multipliers, values, weights = np.empty(len(table)), np.zeros(count + 2), np.zeros(count)
    for j in range(len(table)):
        _respond(walls, directions[j], table[j])
        table[j, -2] = dot(gradient, directions[j])
        table[j, -1] = multipliers[j] = dot(heights, directions[j])
    _respond(walls, heights, values)
    for w in range(count):
        values[w] -= 1
        for i in range(COEFFICIENTS, FACE):
            weights[w] += float(walls[w, i]) ** 2
        weights[w] = 1 / np.sqrt(weights[w])

    square = dot(heights, heights)
    columns, rows = np.empty((EXCHANGES, count + 2)), np.empty((EXCHANGES, len(table)))
    shifts, excess, costs = np.empty(count), np.empty(count + 2), np.empty(len(table))
    for edge in range(n_edges):
        if circuits[edge, 1, 0] != -1:
            continue
        estimate = estimates[edge]
        _shift(walls, edge, edge_at, n_edges, shifts)
        costs.fill(0.0)
        add_to(costs, 1.0, multipliers)
        excess.fill(0.0)
        add_to(excess, 1.0, values)
        for w in range(count):
            if shifts[w] != 0:
                excess[w] -= shifts[w]
                if places[w] >= 0:
                    add_to(excess, shifts[w], table[places[w]])
        estimate[SLACK], estimate[FLIPS] = values[edge], 1.0
        estimate[LINEAR] = estimate[EARLY] = excess[-2]
        if places[edge] >= 0:
            estimate[MULTIPLIER] = multipliers[places[edge]] / square
            costs[places[edge]] = _PINNED
        for done in range(EXCHANGES):
            pinning = done == 0 and places[edge] < 0
            wall = edge if pinning else _most_broken(excess, weights)[0]
            if wall < 0:
                break
            gap = -excess[wall]
            place = _exchange(table, n_active, wall, gap, costs, columns, rows[: done + 1])
            if place < 0:
                estimate[BLOCKED] = 1.0
                break
            if pinning and place < n_active:
                costs[place] = _PINNED
            add_to(excess, gap, columns[done])
            if done < EXCHANGES // 2:
                estimate[EARLY] = excess[-2]
        estimate[VOLUME], estimate[NORM] = excess[-2], excess[-1] / square
        estimate[BROKEN] = _most_broken(excess, weights)[1]


@allocating
def estimate_flips(
    lanes: Lane,
    numbers: np.ndarray,
    circuits: np.ndarray,
    gradients: np.ndarray,
    estimates: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Estimate the flips of `rows` of a batch, each of whose lanes must be at its tip."""
    for row in rows:
        n = numbers[row]
        size = lanes.size[n, 0]
        directions = _directions(lanes.frame[n], lanes.triangular[n], size)
        active, heights = lanes.walls[n, :size], lanes.whole[n] + lanes.fraction[n]
        _estimate(active, directions, heights, gradients[row], circuits[row], estimates[row])
