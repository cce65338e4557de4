"""A shortcut past the simplex method, for long runs of states whose cones are wide.

Go round the rows, and whenever one is too low, move the heights along that row until it is well
above its target. This is the relaxation method of Agmon, Canad. J. Math. 6 (1954) 382. It works in
integers, so a whole round with no move is itself the proof that the state is regular. It can never
show that a state is irregular, and it is slow on a thin cone, so it gives up after a few rounds.
"""

import numpy as np
from numba import njit

ROUNDS = 20
OVERSHOOT = 16  # times a row's target
MAX_HEIGHT = 2**30
# A lane earns credit by a success and loses it by a failure. One in debt sits states out, and each
# of those pays back 1.
SUCCESS, FAILURE, MAX_CREDIT = 16, 256, 2048


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]
def relax(
    states: np.ndarray,
    lanes: np.ndarray,
    circuits: np.ndarray,
    last_fits: np.ndarray,
    credits: np.ndarray,
    heights: np.ndarray,
    solved: np.ndarray,
) -> None:
    """Try each state from the last heights that fitted in its lane. Failures leave zeros."""
    n_rows = circuits.shape[1]
    for i in states:
        lane, own, h, last_fit = lanes[i], circuits[i], heights[i], last_fits[lanes[i]]
        if credits[lane] < 0:
            credits[lane] += 1
            continue
        for j in range(len(h)):
            h[j] = last_fit[j]
        row, in_a_row = np.uint64(0), 0
        for _ in range(ROUNDS * n_rows):
            value = target = 0
            for k in range(4):
                value += own[row, 1, k] * h[np.uint16(own[row, 0, k])]
                target += abs(own[row, 1, k])
            in_a_row += 1
            if 2 * value < target:
                square = 0
                for k in range(4):
                    square += own[row, 1, k] * own[row, 1, k]
                step = int((OVERSHOOT * target - value) / square) + 1
                for k in range(4):
                    h[np.uint16(own[row, 0, k])] += step * own[row, 1, k]
                in_a_row = 0
            elif in_a_row == n_rows:
                break
            row = row + np.uint64(1) if row + np.uint64(1) < np.uint64(n_rows) else np.uint64(0)
        highest = 0
        for j in range(len(h)):
            highest = max(highest, abs(h[j]))
        solved[i] = in_a_row == n_rows and highest < MAX_HEIGHT
        credits[lane] = min(credits[lane] + (SUCCESS if solved[i] else -FAILURE), MAX_CREDIT)
        if solved[i]:
            for j in range(len(h)):
                last_fit[j] = h[j]
        else:
            for j in range(len(h)):
                h[j] = 0
