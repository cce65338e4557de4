"""The loop over states: load, pivot, prove, and try again more carefully if the proof fails."""

import numpy as np

from . import pivoting, proofs
from .compiling import entry_point, kernel, part_of_caller
from .factors import evaluate_rows, factorise, largest
from .memory import (
    IMPLIED,
    IRREGULAR,
    PROVED,
    REGULAR,
    SAME_CONE,
    UNSURE,
    Answers,
    Scratch,
    WarmStart,
    warm_start,
)
from .pivoting import FITS, FULL
from .proofs import EQUAL, UNRELATED


@entry_point
def solve(
    stack: WarmStart,
    scratch: Scratch,
    states: np.ndarray,
    lanes: np.ndarray,
    circuits: np.ndarray,
    present: np.ndarray,
    answers: Answers,
) -> None:
    """Decide the given states in order, each from its lane's warm start, on the `present` rows."""
    measuring = answers.held.shape[1] > 0
    for i in states:
        start, own = warm_start(stack, lanes[i]), circuits[i]
        status, form = start.factors.status, scratch.form
        count = proofs.differences(start.circuits, own, start.targets, present, scratch.changed)
        if count:
            changed = scratch.changed[:count]
            if status.blocked:
                status.blocked = proofs.carry_obstruction(start, own, present, changed, form)
            pivoting.load(start, own, present, changed)
        if 4 * count > len(own) + 40:  # too far from the last state for its basis to help
            status.ceiling = 0.0

        # The flip of a row that vanishes on the cone can only widen the cone. It leaves the cone as
        # it is if the new row vanishes too, so to prove that is the goal.
        goal = UNRELATED
        if measuring and status.dimension:
            count = proofs.differences(start.measured, own, start.targets, present, scratch.changed)
            goal = proofs.flipped_row(start.measured, own, scratch.changed[:count], form)
            if goal >= 0 and not start.vanishing[goal]:
                goal = UNRELATED

        if goal == EQUAL or (goal >= 0 and status.blocked and start.obstruction[goal]):
            verdict = SAME_CONE
        elif status.blocked and not measuring:
            verdict = IRREGULAR
        else:
            outputs = answers.heights[i], answers.held[i], answers.interior[i]
            verdict = _persist(start, scratch, outputs, goal)
        answers.verdicts[i] = verdict
        if verdict == IRREGULAR:
            for row in range(answers.obstructions.shape[1]):
                answers.obstructions[i, row] = start.obstruction[row]


@part_of_caller
def _persist(start: WarmStart, scratch: Scratch, outputs: tuple[np.ndarray, ...], goal: int) -> int:
    """`_decide` from the basis as it is, then from its new factors, and at last from scratch."""
    status, heights, values, held = start.factors.status, start.heights, start.values, outputs[1]
    cold = not largest(heights) < status.ceiling
    for attempt in range(3):
        if attempt:
            for row in range(len(held)):
                held[row] = 0
            cold = attempt == 2 or not factorise(
                start.factors, start.basis, start.forms, start.costs
            )
            evaluate_rows(start.circuits, start.coefficients, heights, heights, values, values)
        if cold:
            pivoting.start_cold(start)
        verdict = _decide(start, scratch, outputs, goal)
        if len(held) and verdict != REGULAR:
            pivoting.release(start, held)
            pivoting.move_held(start, scratch, held)
        if verdict != UNSURE:
            break
    if verdict == UNSURE:
        status.ceiling = 0.0
    elif cold:  # heights drift upwards from here, but a thin cone needs high ones anyway
        status.ceiling = min(max(64 * largest(heights), 2.0**28), 2.0**38)
    return verdict


@part_of_caller
def _decide(start: WarmStart, scratch: Scratch, outputs: tuple[np.ndarray, ...], goal: int) -> int:
    """The verdict on the loaded rows, with integer heights or the obstruction.

    If `held` is not empty, go on past each obstruction with its rows held at zero, until the rest
    fit. That ends early, with SAME_CONE, once the row `goal` is proved to vanish.
    """
    heights, held, interior = outputs
    factors, basis, weights = start.factors, start.basis, scratch.weights
    verdict, pivots = REGULAR, 0
    while True:
        row = pivoting.pivot(start, scratch, pivots > 2 * len(basis))
        if row == FITS:
            break
        if row == FULL:
            pivots += len(factors.etas)
            if pivots > 20 * len(basis) + 200:
                return UNSURE
            if not factorise(factors, basis, start.forms, start.costs):
                return UNSURE
            continue
        multiple, error = proofs.prove_relation(start, scratch, row)
        if not (multiple and proofs.forces_zero(basis, weights, held, 0.0)):
            return UNSURE
        if not len(held):
            _keep_obstruction(start, weights, row, multiple, error)
            return IRREGULAR
        verdict, pivots = IRREGULAR, 0
        _hold(start, weights, row, held)
        pivoting.move_held(start, scratch, held)
        for other in range(len(held)):
            if not held[other] and abs(scratch.on_probe[other]) < 1e-8:
                held[other], start.targets[other] = IMPLIED, 0.0
        if goal >= 0 and held[goal] == PROVED:
            return SAME_CONE
        if goal >= 0 and held[goal] == IMPLIED:
            pivoting.weigh(factors, start.circuits, goal, weights)
            multiple, _ = proofs.prove_relation(start, scratch, goal)
            if multiple and proofs.forces_zero(basis, weights, held, -np.inf):
                return SAME_CONE
    if verdict == REGULAR:
        return REGULAR if proofs.prove_heights(start, heights) else UNSURE
    for j in range(len(basis)):
        interior[j] = start.heights[j]
    return IRREGULAR


@kernel
def _keep_obstruction(
    start: WarmStart, weights: np.ndarray, row: int, multiple: float, error: float
) -> None:
    """Store the proved relation m A_row - w B = 0 as y."""
    for other in range(len(start.obstruction)):
        start.obstruction[other] = start.errors[other] = 0.0
    start.obstruction[row], start.errors[row], start.factors.status.blocked = multiple, error, True
    for j in range(len(weights)):
        if weights[j]:
            start.obstruction[start.basis[j]] -= weights[j]
            start.errors[start.basis[j]] = error and error - weights[j] * 2.0**-52


@kernel
def _hold(start: WarmStart, weights: np.ndarray, row: int, held: np.ndarray) -> None:
    """Mark the rows of a proved obstruction, and hold them at zero."""
    held[row], start.targets[row] = PROVED, 0.0
    for j in range(len(weights)):
        if weights[j]:
            held[start.basis[j]], start.targets[start.basis[j]] = PROVED, 0.0
            start.costs[j] = np.inf
