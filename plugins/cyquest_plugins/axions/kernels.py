"""The axion spectrum in the hierarchical approximation (arXiv:2309.13145 and 2412.12012).

Each prime divisor has an instanton of scale Λ⁴ ∝ τ exp(-2πτ) / V². The h11 strongest whose charges
are independent give the axions, in order of falling Λ⁴. On their divisors the inverse Kähler metric
is G_ab = 2 (τ_a τ_b - V A_ab), with A_ab = J.D_a.D_b, and all else follows from its Cholesky factor
q. Scales and couplings are held as natural logarithms, since most would underflow.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from cyquest_plugins.threefold import Volumes

kernel = njit(cache=True, nogil=True, error_model="numpy")

_RESOLUTION = 1e-13


class Divisors(NamedTuple):
    """The h11 + 4 prime divisors of a polytope's threefolds."""

    points: np.ndarray
    """The point that each belongs to."""
    vectors: np.ndarray
    """That point's coordinates."""
    multiplicities: np.ndarray
    """For each point, the number of its prime divisors, which are one on each sheet."""
    first: np.ndarray
    """For each point, its prime divisor on the first sheet."""


class Models(NamedTuple):
    """What each state adds to its volumes."""

    dilations: np.ndarray
    qcd: np.ndarray
    """The prime divisor that hosts QCD, or -1."""
    qed: np.ndarray
    log_prefactor: float
    """ln(Λ⁴ V² exp(2πτ) / τ)."""
    log_qcd_scale: float


class Factors(NamedTuple):
    """The spectra without their units, with a leading axis over the states."""

    divisors: np.ndarray
    """The prime divisor of each axion's instanton."""
    log_scales: np.ndarray
    """ln Λ⁴."""
    pivots: np.ndarray
    """q_aa."""
    log_mixings: np.ndarray
    """ln |Σ_a n_a Θ_ab|, where Σ_a n_a D_a hosts electromagnetism."""


@kernel
def factor_all(
    divisors: Divisors, volumes: Volumes, models: Models, out: Factors, states: np.ndarray
) -> None:
    """Write the spectra of some states of a batch."""
    n_divisors, h11 = len(divisors.points), out.divisors.shape[1]
    tau, errors, scales = np.empty(n_divisors), np.empty(n_divisors), np.empty(n_divisors)
    # One more row holds the divisor of electromagnetism.
    matrix, rows = np.empty((h11 + 1, h11 + 1)), np.empty(n_divisors, np.int64)
    for state in states:
        dilation, qcd, qed = models.dilations[state], models.qcd[state], models.qed[state]
        log_factor = models.log_prefactor - 2 * np.log(volumes.total[state] * dilation**3)
        for a in range(n_divisors):
            point = divisors.points[a]
            share = dilation**2 / divisors.multiplicities[point]
            tau[a] = share * volumes.divisors[state, point]
            errors[a] = share * volumes.errors[state, point]
            scales[a] = log_factor + np.log(tau[a]) - 2 * np.pi * tau[a]
        if qcd >= 0 and scales[qcd] < models.log_qcd_scale:
            scales[qcd], errors[qcd] = models.log_qcd_scale, -np.inf  # tied with no other
        kept = out.divisors[state]
        charges = _keep(divisors.vectors, _by_falling_scale(scales, tau, errors), qed, kept)
        for a in range(n_divisors):
            rows[a] = h11 if a == qed else -1
        for b in range(h11):
            rows[kept[b]], out.log_scales[state, b] = b, scales[kept[b]]
        _fill_metric(divisors, volumes, state, dilation, tau, rows, matrix)
        _cholesky(matrix, max(h11, rows[qed] + 1))
        for b in range(h11):
            out.pivots[state, b] = matrix[b, b]
        _mix(matrix, rows[qed], charges, out.log_scales[state], out.log_mixings[state])


@kernel
def _by_falling_scale(scales: np.ndarray, tau: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The order of the instantons. Neighbours whose volumes agree within their errors are tied.

    Tied ones are given one scale and are ordered by index, so that rounding never decides.
    """
    order = np.arange(len(scales))
    _sort(order, scales)
    for k in range(1, len(order)):
        a, b = order[k - 1], order[k]
        if abs(tau[a] - tau[b]) <= errors[a] + errors[b]:
            scales[b] = scales[a]
    _sort(order, scales)
    return order


@kernel
def _sort(order: np.ndarray, scales: np.ndarray) -> None:
    """By falling scale, then by index. Insertion is quick to compile, and costs little here."""
    for k in range(1, len(order)):
        a, place = order[k], k
        while place and (-scales[order[place - 1]], order[place - 1]) > (-scales[a], a):
            order[place] = order[place - 1]
            place -= 1
        order[place] = a


@kernel
def _keep(vectors: np.ndarray, order: np.ndarray, qed: int, kept: np.ndarray) -> np.ndarray:
    """Drop the four weakest with independent points. Returns the n_a of `qed` on those `kept`.

    The rows of `duals` go through fraction-free elimination, after which the k-th vanishes on the
    points of all the dropped divisors but the k-th. It is then a linear relation that gives that
    divisor in terms of the kept ones.
    """
    duals, dropped = np.zeros((4, 4), np.int64), np.full(4, -1)
    for k in range(4):
        duals[k, k] = 1
    pivot, place = 1, len(kept)
    for position in range(len(order) - 1, -1, -1):
        a, k = order[position], 0
        while k < 4 and (dropped[k] >= 0 or not _pairing(duals, k, vectors, a)):
            k += 1
        if k == 4:
            place -= 1
            kept[place] = a
            continue
        dropped[k], previous, pivot = a, pivot, _pairing(duals, k, vectors, a)
        for other in range(4):
            excess = _pairing(duals, other, vectors, a)
            for axis in range(4 * (other != k)):
                duals[other, axis] = (
                    pivot * duals[other, axis] - excess * duals[k, axis]
                ) // previous
    charges = np.zeros(len(kept))
    for b in range(len(kept)):
        charges[b] = kept[b] == qed
        for k in range(4):
            if dropped[k] == qed:
                charges[b] = -_pairing(duals, k, vectors, kept[b]) / pivot
    return charges


@kernel
def _pairing(duals: np.ndarray, k: int, vectors: np.ndarray, a: int) -> int:
    total = 0
    for axis in range(4):
        total += duals[k, axis] * vectors[a, axis]
    return total


@kernel
def _fill_metric(
    divisors: Divisors,
    volumes: Volumes,
    state: int,
    dilation: float,
    tau: np.ndarray,
    rows: np.ndarray,
    matrix: np.ndarray,
) -> None:
    """Write G below the diagonal and on it, for the prime divisors that have `rows`."""
    ordered = np.zeros(len(matrix))
    for a in range(len(rows)):
        if rows[a] >= 0:
            ordered[rows[a]] = tau[a]
    for i in range(len(matrix)):
        for j in range(i + 1):
            matrix[i, j] = 2 * ordered[i] * ordered[j]
    counts, weight = divisors.multiplicities, 2 * volumes.total[state] * dilation**4
    for a in range(len(rows)):
        if rows[a] >= 0:
            point = divisors.points[a]
            matrix[rows[a], rows[a]] -= weight * volumes.diagonal[state, point] / counts[point]
    for curve in range(volumes.curves.shape[1]):
        p, q = volumes.curves[state, curve, 0], volumes.curves[state, curve, 1]
        n_sheets = max(counts[p], counts[q])
        for sheet in range(n_sheets):
            i = rows[divisors.first[p] + sheet * (counts[p] > 1)]
            j = rows[divisors.first[q] + sheet * (counts[q] > 1)]
            if min(i, j) >= 0:
                i, j, pair = max(i, j), min(i, j), volumes.pairs[state, curve] / n_sheets
                matrix[i, j] = _difference(matrix[i, j], weight * pair)


@njit(inline="always")
def _difference(x: float, y: float) -> float:
    """x - y, or 0 if only rounding is left of it.

    Where the volume factorises, some mixings vanish identically. Rounding left in their place would
    pass for a coupling, and would hide the true one, which is exponentially small.
    """
    return x - y if abs(x - y) > _RESOLUTION * abs(y) else 0.0


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _cholesky(matrix: np.ndarray, n_rows: int) -> None:
    """Replace the first rows of G by those of q. The last row of all gets no diagonal entry."""
    for i in range(n_rows):
        row = matrix[i]
        for j in range(min(i + 1, len(matrix) - 1)):
            above, known = matrix[j], 0.0
            for k in range(j):
                known += row[k] * above[k]
            row[j] = np.sqrt(row[j] - known) if i == j else _difference(row[j], known) / above[j]


@kernel
def _mix(
    q: np.ndarray, own_row: int, charges: np.ndarray, log_scales: np.ndarray, out: np.ndarray
) -> None:
    """Write ln |Σ_a n_a Θ_ab| for each b.

    The terms with a >= b add up to q's row of the divisor Σ n_a D_a, over q_bb. The others are
    q_bb Λ_b⁴ (q⁻¹)_ba n_a / Λ_a⁴, which is a forward substitution. Its unknowns, `solved`, are held
    in units of 1 / Λ_a⁴ for the latest charged a, whose logarithm is `-unit`.
    """
    solved, unit, last = np.zeros(len(charges)), np.inf, np.flatnonzero(charges)[-1]
    for b in range(len(charges)):
        kinetic = q[own_row, b] / q[b, b] if b <= last else 0.0
        inherited = 0.0
        for c in range(b):
            inherited = _difference(inherited, q[b, c] * solved[c])
        suppression = np.exp(log_scales[b] - unit)
        if kinetic:
            out[b] = np.log(abs(_difference(kinetic, -suppression * inherited)))
        else:
            out[b] = log_scales[b] - unit + np.log(abs(inherited))
        if charges[b]:
            for c in range(b):
                solved[c] *= suppression
            inherited, unit = suppression * inherited, log_scales[b]
        solved[b] = (charges[b] + inherited) / q[b, b]
