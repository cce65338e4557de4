"""The compiled loops of forecasting."""

import numpy as np
from numba import njit

kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


@kernel
def kalman(
    weights: np.ndarray,
    covariances: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    groups: np.ndarray,
    noise: float,
    relative_noise: float,
    drift: float,
    limit: float,
) -> None:
    """Kalman's filter for y = w.x + error, where w takes a random walk: recursive least squares.

    Each row of `inputs` and `outputs` updates its group's `weights` (outputs, inputs) and its
    covariance P. With k = P x / (x.P x + noise + relative_noise x.x), w grows by k times the error,
    cut at `limit`, and P loses k (P x). An output of NaN teaches nothing.
    """
    n = inputs.shape[1]
    spread = np.empty(n)  # P x
    for row in range(len(inputs)):
        x, w, covariance = inputs[row], weights[groups[row]], covariances[groups[row]]
        spread[:] = 0.0
        square = variance = 0.0
        for i in range(n):
            if x[i]:
                square += x[i] * x[i]
                for j in range(n):
                    spread[j] += x[i] * covariance[i, j]
        if square < 1e-12:
            continue
        for i in range(n):
            variance += x[i] * spread[i]
        variance = max(variance, 0.0) + noise + relative_noise * square
        for output in range(len(w)):
            error = outputs[row, output]
            if error == error:
                for i in range(n):
                    error -= w[output, i] * x[i]
                error = min(max(error, -limit), limit) / variance
                for i in range(n):
                    w[output, i] += error * spread[i]
        for i in range(n):
            gain = spread[i] / variance
            for j in range(n):
                covariance[i, j] -= gain * spread[j]
            covariance[i, i] += drift * max(1 - covariance[i, i], 0.0)


@kernel
def count_changes(
    values: np.ndarray, changes: np.ndarray, owners: np.ndarray, low: float, step: float, n: int
) -> np.ndarray:
    """How far the entries move through each of `n` cells of a grid, for each row of `changes`.

    The sum of g(entry) then changes by this row times the slopes of g in the cells.
    """
    crossings, scale, top = np.zeros((len(changes), n), np.float32), 1 / step, n - 1e-6
    arrivals = np.zeros(n, np.float32)  # the entries that come to each cell, less those that leave
    for row in range(len(changes)):
        own, out = values[owners[row]], crossings[row]
        for i in range(len(own)):
            if changes[row, i]:
                start = min(max((own[i] - low) * scale, 0.0), top)
                end = min(max((own[i] + changes[row, i] - low) * scale, 0.0), top)
                first, last = np.uint32(start), np.uint32(end)
                out[first] -= start - first
                out[last] += end - last
                arrivals[first] -= 1
                arrivals[last] += 1
        above = 0.0
        for cell in range(n - 1, -1, -1):
            out[cell] += above
            above, arrivals[cell] = above + arrivals[cell], 0
    return crossings


@njit(inline="always")
def _mixed(slot: int, value: int) -> np.uint64:
    """The finaliser of SplitMix64."""
    word = (np.uint64(slot) << np.uint64(32) | np.uint64(value)) + np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


@kernel
def marks_of(states: np.ndarray) -> np.ndarray:
    """Zobrist's hash: a sum over the slots, so that a change adds the same to any state's mark."""
    marks = np.zeros(len(states), np.uint64)
    for row in range(len(states)):
        for slot in range(states.shape[1]):
            marks[row] += _mixed(slot, states[row, slot])
    return marks


@kernel
def differences(
    states: np.ndarray, reached: np.ndarray, owners: np.ndarray, blocks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What each of `reached` adds to its owner's mark, and the one block that it changes, or 0."""
    keys, changed = np.zeros(len(reached), np.uint64), np.zeros(len(reached), np.int64)
    for row in range(len(reached)):
        old, new, block = states[owners[row]], reached[row], -1
        for slot in range(len(old)):
            if old[slot] != new[slot]:
                keys[row] += _mixed(slot, new[slot]) - _mixed(slot, old[slot])
                block = blocks[slot] if block in (-1, blocks[slot]) else 0
        changed[row] = max(block, 0)
    return keys, changed


@kernel
def best_of_blocks(gains: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Picks, in each row, the move of the largest positive gain in each block."""
    picked = (gains > 0) & (blocks > 0)
    for row in range(len(gains)):
        for i in range(gains.shape[1]):
            for j in range(i):
                if picked[row, i] and picked[row, j] and blocks[row, i] == blocks[row, j]:
                    picked[row, i if gains[row, i] <= gains[row, j] else j] = False
    return picked
