"""The checks on which every verdict rests. They are exact, whatever floating point proposes."""

import numpy as np

from .compiling import kernel, small
from .factors import in_basis, largest
from .memory import COEFFICIENT, FREE, POINT, PROVED, Scratch, WarmStart

UNRELATED, EQUAL = -1, -2  # from `flipped_row`, in place of a row


@kernel
def prove_heights(start: WarmStart, heights: np.ndarray) -> bool:
    """Round the heights, and check in integers that each row is at least half its target."""
    if not largest(start.heights) < 2.0**42:  # so that no product overflows
        return False
    for j in range(len(heights)):
        # Doubling leaves room for the rounding, which moves a row by half its target at most.
        heights[j] = np.rint(2.01 * start.heights[j])
    circuits, fits = start.circuits, True
    for row in range(len(circuits)):
        value = 0
        for k in range(4):
            value += circuits[row, COEFFICIENT, k] * heights[np.uint16(circuits[row, POINT, k])]
        fits &= (2 * value >= start.targets[row]) | (start.targets[row] == 0.0)
    return fits


@kernel
def _denominator(weights: np.ndarray) -> float:
    """The least integer that seems to make all weights whole, by continued fractions; or zero."""
    error, scale = 1e-12 * max(largest(weights), 1.0), 1.0
    for weight in weights:
        x = weight * scale
        rest, q, before = x - np.floor(x), 1.0, 0.0
        while abs(x * q - np.rint(x * q)) > error * scale * q:
            whole = np.floor(1.0 / rest)
            rest, q, before = 1.0 / rest - whole, whole * q + before, q
            if not error * scale * q < 1e-3:
                return 0.0
        scale *= q
    return scale


@kernel
def _subtract(
    circuits: np.ndarray, basis: np.ndarray, digits: np.ndarray, residual: np.ndarray
) -> int:
    """Take `digits` times the rows of the basis from `residual`; return the largest entry left."""
    for j in range(len(digits)):
        if digits[j]:
            row = np.uint32(basis[j])
            for k in range(4):
                point = np.uint16(circuits[row, POINT, k])
                residual[point] -= digits[j] * circuits[row, COEFFICIENT, k]
    left = 0
    for j in range(len(residual)):
        left = max(left, abs(residual[j]))
    return left


@small
def _set_to_row(residual: np.ndarray, circuits: np.ndarray, row: int, multiple: int) -> None:
    for j in range(len(residual)):
        residual[j] = 0
    for k in range(4):
        residual[circuits[row, POINT, k]] += multiple * circuits[row, COEFFICIENT, k]


@small
def _bits(circuits: np.ndarray, row: int) -> float:
    """log2 of a row's Euclidean length."""
    square = 0.0
    for k in range(4):
        square += np.float64(circuits[row, COEFFICIENT, k]) ** 2
    return 0.5 * np.log2(square)


@kernel
def prove_relation(start: WarmStart, scratch: Scratch, row: int) -> tuple[float, float]:
    """Prove that m A_row = w B, for a w with the signs of `scratch.weights` and no free form.

    Returns m, which is zero on failure, and a bound on the error of the w left in `weights`. If the
    weights have a small denominator, that is m, and w is whole and exact.

    Otherwise m is 1, and w is expanded 24 bits at a time: floating point proposes the next digits,
    and the residual is kept in integers (Wan, J. Symbolic Comput. 41 (2006) 621). The distance of
    an integer vector from the span of some others is zero, or at least 1/H, where H is Hadamard's
    bound, the product of their lengths. So a residual that stays small for log2 H bits proves that
    an exact w exists, and by Cramer's rule it is closer than the first 48 bits can tell.
    """
    circuits, basis, weights = start.circuits, start.basis, scratch.weights
    digits, residual = scratch.digits, scratch.residual
    proposal, leading = scratch.proposal, scratch.leading
    if not largest(weights) < 2.0**20:
        return 0.0, 0.0
    multiple = _denominator(weights)
    whole = multiple > 0.0
    for j in range(len(basis)):
        if weights[j] and basis[j] == FREE:
            return 0.0, 0.0
        digits[j] = np.rint(multiple * weights[j])
        whole &= (digits[j] == 0) == (weights[j] == 0.0)
    _set_to_row(residual, circuits, row, int(multiple))
    if whole and _subtract(circuits, basis, digits, residual) == 0:
        for j in range(len(basis)):
            weights[j] = digits[j]
        return multiple, 0.0

    _set_to_row(residual, circuits, row, 1)
    bits = 48 + 32 + _bits(circuits, row)  # the leading digits, the residual's length, and log2 H
    for j in range(len(basis)):
        leading[j] = 0.0
        if weights[j]:
            bits += _bits(circuits, basis[j])
    for step in range(int(bits / 24) + 1):
        for j in range(len(basis)):
            residual[j] <<= 24
            proposal[j] = residual[j]
        in_basis(start.factors, proposal)
        bounded, bound = True, 2.0**36 if step else 2.0**45
        for j in range(len(basis)):
            digit = np.rint(proposal[j]) if weights[j] else 0.0
            bounded &= abs(digit) < bound
            digits[j] = digit
        if not bounded or _subtract(circuits, basis, digits, residual) >= 2**24:
            return 0.0, 0.0
        if step < 2:
            for j in range(len(basis)):
                leading[j] = leading[j] * 2.0**24 + digits[j]
                if step and not leading[j]:  # that weight was noise
                    weights[j] = 0.0
    for j in range(len(basis)):
        if weights[j] and leading[j] * np.sign(weights[j]) < 2.0**13:  # more than all later digits
            return 0.0, 0.0
        weights[j] = leading[j] / 2.0**48
    return 1.0, 2.0**-35


@kernel
def forces_zero(basis: np.ndarray, weights: np.ndarray, held: np.ndarray, most: float) -> bool:
    """Whether the weights in a relation are at most `most`, but for rows PROVED to vanish.

    With `most` = 0 it is an obstruction. With minus infinity, its row follows from the held ones.
    """
    for j in range(len(basis)):
        if weights[j] and weights[j] > most and not (len(held) and held[basis[j]] == PROVED):
            return False
    return True


@kernel
def differences(
    old: np.ndarray, new: np.ndarray, targets: np.ndarray, present: np.ndarray, changed: np.ndarray
) -> int:
    """Count the rows in which two states or their presence differ, and list them in `changed`."""
    old_words, new_words, count = old.view(np.int64), new.view(np.int64), 0  # four entries a word
    for row in range(len(new)):
        changed[count] = row
        count += (
            (old_words[row, POINT, 0] != new_words[row, POINT, 0])
            | (old_words[row, COEFFICIENT, 0] != new_words[row, COEFFICIENT, 0])
            | (present[row] != (targets[row] > 0.0))
        )
    return count


@small
def _add_row(form: np.ndarray, circuits: np.ndarray, row: int, multiple: int) -> None:
    for k in range(4):
        form[circuits[row, POINT, k]] += multiple * circuits[row, COEFFICIENT, k]


@kernel
def flipped_row(old: np.ndarray, new: np.ndarray, changed: np.ndarray, form: np.ndarray) -> int:
    """The row e if the states are a flip apart, and otherwise EQUAL or UNRELATED.

    This is the identity that is checked: A'_e = -A_e, and A'_s = A_s + A_e for the other rows that
    changed, which are the sides of the quadrilateral.
    """
    if not 0 < len(changed) <= 5:
        return UNRELATED if len(changed) else EQUAL
    flipped = changed[0]
    for row in changed:
        if old[row, POINT, 0] != new[row, POINT, 0]:
            flipped = row
    for row in changed:
        _set_to_row(form, new, row, 1)
        _add_row(form, old, row, -1)
        _add_row(form, old, flipped, 2 if row == flipped else -1)
        left = 0
        for j in range(len(form)):
            left |= form[j]
        if left:
            return UNRELATED
    return flipped


@kernel
def carry_obstruction(
    start: WarmStart,
    circuits: np.ndarray,
    present: np.ndarray,
    changed: np.ndarray,
    form: np.ndarray,
) -> bool:
    """Prove the last state's obstruction y for the new `circuits`, if that can be done.

    It stands if none of its rows changed. After a flip of row e, the identity of `flipped_row`
    gives y' A' = y A, where y' is y except that y'_e is the sum of the sides' weights less y_e.
    """
    weights, errors = start.obstruction, start.errors
    total = error = 0.0
    all_present = True
    for row in changed:
        total += weights[row]
        error += errors[row]
        all_present &= present[row]
    if not total:
        return True
    flipped = flipped_row(start.circuits, circuits, changed, form)
    if flipped < 0 or not all_present or total > 2.0**40:
        return False
    weight = total - 2.0 * weights[flipped]
    if error:
        error += total * 2.0**-50  # for the rounding of this very sum
    if weight < 2.0**10 * error or error > 2.0**-26:
        return False
    weights[flipped], errors[flipped] = weight, error
    return True
