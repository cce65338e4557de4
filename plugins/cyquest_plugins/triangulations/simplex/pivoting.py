"""The search for heights or an obstruction, in floating point. Nothing here is trusted."""

import numpy as np

from .compiling import kernel, small
from .factors import argmax, evaluate_rows, in_basis, in_heights, largest
from .memory import COEFFICIENT, FREE, POINT, Factors, Scratch, WarmStart

FITS, FULL = -1, -2  # from `pivot`, in place of a row
NOISE = 1e-8  # relative size below which a weight counts as zero


@kernel
def start_cold(start: WarmStart) -> None:
    """Take the heights themselves as the basis, all zero and free."""
    status = start.factors.status
    status.lower_end = status.upper_end = status.n_etas = 0
    for j in range(len(start.basis)):
        start.basis[j], start.heights[j], start.factors.diagonal[j] = FREE, 0.0, 1.0
        start.costs[j] = 1.0
        for k in range(4):
            start.forms[j, POINT, k], start.forms[j, COEFFICIENT, k] = j, k == 0
    for row in range(len(start.values)):
        start.values[row], start.norms[row] = 0.0, 0.375 * start.targets[row] ** 2 + 1.0


@kernel
def load(start: WarmStart, circuits: np.ndarray, present: np.ndarray, changed: np.ndarray) -> None:
    """Take the `changed` rows of a new state. The old ones stay in the basis as free forms."""
    for row in changed:
        size = value = 0.0
        for k in range(4):
            point, coefficient = circuits[row, POINT, k], circuits[row, COEFFICIENT, k]
            start.circuits[row, POINT, k], start.circuits[row, COEFFICIENT, k] = point, coefficient
            start.coefficients[row, k] = coefficient
            size += abs(coefficient)
            value += coefficient * start.heights[point]
        start.targets[row], start.values[row], start.norms[row] = size * present[row], value, -1.0
    for j in range(len(start.basis)):
        if start.basis[j] != FREE and start.norms[np.uint32(start.basis[j])] < 0.0:
            start.basis[j] = FREE
    for row in changed:
        start.norms[row] = 1.0  # the true norm would cost a solve, and a guess does as well


@small
def _is_short(value: float, target: float) -> bool:
    return (2.0 * value < target) & (target > 0.0)


@kernel
def weigh(factors: Factors, circuits: np.ndarray, row: int, weights: np.ndarray) -> float:
    """Find a row's weights w on the basis, without the noise, and return their squared length."""
    for j in range(len(weights)):
        weights[j] = 0.0
    for k in range(4):
        weights[circuits[row, POINT, k]] += circuits[row, COEFFICIENT, k]
    in_basis(factors, weights)
    noise, norm = NOISE * largest(weights), 0.0
    for j in range(len(weights)):
        weights[j] = weights[j] if abs(weights[j]) > noise else 0.0
        norm += weights[j] * weights[j]
    return norm


@kernel
def pivot(start: WarmStart, scratch: Scratch, shake: bool) -> int:
    """Pivot until the heights fit (FITS), the etas run out (FULL), or some row cannot be raised.

    That row is returned, with its w in `scratch.weights`. The row to enter is chosen by steepest
    edge (Forrest and Goldfarb, Math. Programming 57 (1992) 341). The form to leave is the one that
    disturbs the other rows least, by Devex estimates (Harris, Math. Programming 5 (1973) 1), which
    keeps the heights low. `shake` upsets that choice, so as to get out of a cycle.
    """
    factors, targets, values, norms = start.factors, start.targets, start.values, start.norms
    basis, costs, etas, status = start.basis, start.costs, factors.etas, factors.status
    weights, merits, shortfalls = scratch.weights, scratch.merits, scratch.shortfalls
    direction, probe = scratch.direction, scratch.probe
    on_direction, on_probe = scratch.on_direction, scratch.on_probe
    while True:
        for row in range(len(values)):
            gap = targets[row] - values[row]
            shortfalls[row] = (
                gap * gap / norms[row] if _is_short(values[row], targets[row]) else 0.0
            )
        row, eta = argmax(shortfalls), status.n_etas
        if row < 0:
            return FITS
        if eta == len(etas):
            return FULL
        norm = weigh(factors, start.circuits, row, weights)
        for j in range(len(basis)):  # free forms go first, either way; rows may only rise
            merits[j] = (
                1e3 * weights[j] if basis[j] == FREE else max(weights[j], 0.0)
            ) ** 2 / costs[j]
        if shake:
            for j in range(len(basis)):
                merits[j] *= 1 + ((j + row) * (j + 7 * eta) * 2654435761 >> 13 & 15)
        position = argmax(merits)
        if position < 0:
            return row

        inverse = 1.0 / weights[position]
        for j in range(len(basis)):
            direction[j], probe[j] = 0.0, weights[j]
            etas[eta, j] = -weights[j] * inverse
        direction[position] = etas[eta, position] = inverse
        in_heights(factors, direction, probe)
        evaluate_rows(start.circuits, start.coefficients, direction, probe, on_direction, on_probe)
        step, cost = targets[row] - values[row], 0.0
        for other in range(len(values)):
            change = on_direction[other]
            values[other] += step * change
            update = change * (change * (norm + 1.0) - 2.0 * on_probe[other])
            norms[other] = max(norms[other] + update, change * change + 1e-2)
            cost += change * change
        for j in range(len(basis)):
            start.heights[j] += step * direction[j]
            costs[j] = max(0.97 * costs[j], weights[j] * weights[j] * cost, 1e-2)
        for k in range(4):
            start.forms[position, POINT, k] = start.circuits[row, POINT, k]
            start.forms[position, COEFFICIENT, k] = start.circuits[row, COEFFICIENT, k]
        basis[position], costs[position], norms[row] = row, cost, 1.0
        factors.eta_positions[eta] = position
        status.n_etas += 1


@kernel
def move_held(start: WarmStart, scratch: Scratch, held: np.ndarray) -> None:
    """Bring the held rows of the basis to their targets, and leave the other forms as they are.

    `scratch.on_probe` gets the rows' values on pseudo-random heights where the held forms vanish.
    So it is zero on the rows that those imply.
    """
    direction, probe = scratch.direction, scratch.probe
    for j in range(len(direction)):
        row = start.basis[j]
        moves = row != FREE and held[row] != 0
        direction[j] = start.targets[row] - start.values[row] if moves else 0.0
        probe[j] = 0.0 if moves else 1.0 + (j * j * 2654435761 + 40503 * j) % 1000003 / 1000003
    in_heights(start.factors, direction, probe)
    for j in range(len(direction)):
        start.heights[j] += direction[j]
    evaluate_rows(
        start.circuits, start.coefficients, start.heights, probe, start.values, scratch.on_probe
    )


@kernel
def release(start: WarmStart, held: np.ndarray) -> None:
    """Give the held rows their targets back, and let them move again."""
    for row in range(len(held)):
        if held[row]:
            for k in range(4):
                start.targets[row] += abs(start.coefficients[row, k])
    for j in range(len(start.costs)):
        start.costs[j] = start.costs[j] if start.costs[j] < np.inf else 1.0
