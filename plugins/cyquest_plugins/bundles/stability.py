"""Poly-stability of a line bundle sum: is there a t inside K where every slope vanishes?

Floating point only proposes. A sum is stable when Kantorovich's theorem proves a zero next to an
integer point t, and unstable when integer combinations of its summands have a slope of one sign on
each cell of a subdivision of K.
"""

import numpy as np
from numba import njit

from cyquest import UNDECIDED

UNSTABLE, STABLE = 0, 1

NEWTON_STEPS = 25
# Bounds the relative error of a float64 dot product of up to six terms, conversions included.
ROUNDING = 2.0**-48
INT64_ROOM = 2.0**62


@njit(cache=True, nogil=True)
def hermite_forms(charges: np.ndarray) -> np.ndarray:
    """The Hermite normal form of each bundle's charges, by Euclid's algorithm on each column."""
    out = charges.copy()
    _, n, h = out.shape
    for rows in out:
        rank = 0
        for column in range(h):
            if rank == n:
                break
            for a in range(rank + 1, n):
                while rows[a, column] != 0:
                    quotient = rows[rank, column] // rows[a, column]
                    for i in range(column, h):
                        rest = rows[rank, i] - quotient * rows[a, i]
                        rows[rank, i], rows[a, i] = rows[a, i], rest
            sign = np.sign(rows[rank, column])
            if sign:
                for i in range(column, h):
                    rows[rank, i] *= sign
                for a in range(rank):
                    quotient = rows[a, column] // rows[rank, column]
                    for i in range(column, h):
                        rows[a, i] -= quotient * rows[rank, i]
                rank += 1
    return out


@njit(cache=True, nogil=True)
def _pivot(table: np.ndarray, row: int, column: int) -> None:
    scale = 1.0 / table[row, column]
    for j in range(table.shape[1]):
        table[row, j] *= scale
    for a in range(table.shape[0]):
        factor = table[a, column]
        if a != row and factor != 0.0:
            for j in range(table.shape[1]):
                table[a, j] -= factor * table[row, j]


@njit(cache=True, nogil=True)
def _solve(table: np.ndarray) -> bool:
    """Turn [A | B] into [1 | A^-1 B], for a definite A."""
    for a in range(table.shape[0]):
        if not abs(table[a, a]) > 1e-200:
            return False
        _pivot(table, a, a)
    return True


@njit(cache=True, nogil=True)
def _on_cell(forms: np.ndarray, rays: np.ndarray, out: np.ndarray) -> bool:
    """Set out[a, r, s] to forms[a](rays[r], rays[s]); False if int64 might not hold that."""
    rank, h, _ = forms.shape
    largest, longest = 0, 0
    for value in forms.flat:
        largest = max(largest, abs(value))
    for r in range(len(rays)):
        length = 0
        for i in range(h):
            length += abs(rays[r, i])
        longest = max(longest, length)
    if float(largest) * longest * longest >= INT64_ROOM:
        return False
    out[:] = 0
    for a in range(rank):
        for r in range(len(rays)):
            for j in range(h):
                half = 0
                for i in range(h):
                    half += rays[r, i] * forms[a, i, j]
                for s in range(len(rays)):
                    out[a, r, s] += half * rays[s, j]
    return True


@njit(cache=True, nogil=True)
def _one_signed(slopes: np.ndarray, v: np.ndarray) -> bool:
    """Whether v, once rounded, makes every entry of v.slopes >= 0 and one of them > 0. Exact."""
    rank, m, _ = slopes.shape
    positive = False
    for r in range(m):
        for s in range(r + 1):
            total, size = 0, 0.0
            for a in range(rank):
                size += (abs(v[a]) + 1.0) * (abs(slopes[a, r, s]) + 1.0)
                if not size < INT64_ROOM:
                    return False
                total += np.int64(np.rint(v[a])) * slopes[a, r, s]
            if total < 0:
                return False
            positive |= total > 0
    return positive


@njit(cache=True, nogil=True)
def _refuted(slopes: np.ndarray, weights: np.ndarray) -> bool:
    """Whether it is proved that no w >= 1 has sum_rs w[r, s] slopes[a, r, s] = 0 for all a.

    Runs phase one of the simplex method, and leaves its last w in `weights`.
    """
    rank, m, _ = slopes.shape
    n = m * (m + 1) // 2
    table = np.zeros((rank + 1, n + rank + 1))
    basic = np.empty(rank, np.int64)
    sign = np.empty(rank)
    for a in range(rank):
        total = 0.0
        for r in range(m):
            for s in range(r + 1):
                total += slopes[a, r, s]
        sign[a] = -1.0 if total > 0 else 1.0
        for r in range(m):
            for s in range(r + 1):
                table[a, r * (r + 1) // 2 + s] = sign[a] * slopes[a, r, s]
        table[a, -1] = abs(total)
        for j in range(n + rank + 1):
            table[rank, j] -= table[a, j]
        table[a, n + a] = 1.0
        basic[a] = n + a
    determinant = 1.0
    for _ in range(20 * rank + n):
        column, row, best = 0, -1, np.inf
        for j in range(n):
            if table[rank, j] < table[rank, column]:
                column = j
        if table[rank, column] > -1e-9:
            break
        for a in range(rank):
            if table[a, column] > 1e-9 and table[a, -1] < best * table[a, column]:
                row, best = a, table[a, -1] / table[a, column]
        if row < 0:
            break
        determinant *= table[row, column]
        _pivot(table, row, column)
        basic[row] = column
    weights[:] = 1.0
    for r in range(m):
        for a in range(rank):
            s = basic[a] - r * (r + 1) // 2
            if 0 <= s <= r:
                weights[r, s] += table[a, -1]
    if table[rank, -1] > -1e-9:
        return False
    # By Cramer's rule, the dual solution times the basis' determinant is an integer vector.
    for a in range(rank):
        sign[a] *= (table[rank, n + a] - 1.0) * determinant
    return _one_signed(slopes, sign)


@njit(cache=True, nogil=True)
def _newton(slopes: np.ndarray, u: np.ndarray) -> bool:
    """Gauss-Newton in log u, towards slopes[a](u, u) = 0 with u > 0 and sum u = 1."""
    rank, m, _ = slopes.shape
    jacobian = np.empty((rank, m))
    table = np.empty((rank, rank + 1))
    step = np.empty(m)
    for _ in range(NEWTON_STEPS):
        for a in range(rank):
            value = 0.0
            for r in range(m):
                half = 0.0
                for s in range(m):
                    half += slopes[a, r, s] * u[s]
                jacobian[a, r] = 2.0 * half * u[r]
                value += half * u[r]
            for r in range(m):
                jacobian[a, r] -= 2.0 * value * u[r]
            table[a, rank] = value
        for a in range(rank):
            for b in range(rank):
                table[a, b] = 0.0
                for r in range(m):
                    table[a, b] += jacobian[a, r] * jacobian[b, r]
        if not _solve(table):
            return False
        longest, total = 0.0, 0.0
        for r in range(m):
            step[r] = 0.0
            for a in range(rank):
                step[r] -= jacobian[a, r] * table[a, rank]
            longest = max(longest, abs(step[r]))
        for r in range(m):
            u[r] *= np.exp(step[r] / max(longest, 1.0))
            total += u[r]
        for r in range(m):
            u[r] /= total
        if longest < 1e-5:
            return True
    return False


@njit(cache=True, nogil=True)
def _certified(span: np.ndarray, forms: np.ndarray, walls: np.ndarray, t: np.ndarray) -> bool:
    """Kantorovich's test: the slopes have a common zero t + x.span, and it is inside every wall.

    F, J and the second derivatives are exact integers. J^-1 is known only as an approximate Y, so
    each |J^-1 x| is bounded above by |Y x| / (1 - |1 - Y J|), with room for every rounding error.
    """
    rank, h = span.shape
    # Columns: J, then F, then the second derivatives.
    exact = np.zeros((rank, rank + 1 + rank * rank), np.int64)
    for a in range(rank):
        for i in range(h):
            for j in range(h):
                exact[a, rank] += forms[a, i, j] * t[i] * t[j]
                for b in range(rank):
                    exact[a, b] += 2 * forms[a, i, j] * span[b, i] * t[j]
                    for c in range(rank):
                        exact[a, rank + 1 + b * rank + c] += (
                            forms[a, i, j] * span[b, i] * span[c, j]
                        )
    table = np.zeros((rank, 2 * rank))
    for a in range(rank):
        table[a, rank + a] = 1.0
        for b in range(rank):
            table[a, b] = exact[a, b]
    if not _solve(table):
        return False
    defect, eta, lipschitz = 0.0, 0.0, 0.0
    for a in range(rank):
        row_defect, row_lipschitz = 0.0, 0.0
        for j in range(exact.shape[1]):
            value = -1.0 if j == a else 0.0
            size = abs(value)
            for b in range(rank):
                value += table[a, rank + b] * exact[b, j]
                size += abs(table[a, rank + b] * exact[b, j])
            bound = abs(value) + ROUNDING * size
            if not np.isfinite(bound):
                return False
            if j < rank:
                row_defect += bound
            elif j == rank:
                eta = max(eta, bound)
            else:
                row_lipschitz += 2.0 * bound
        defect, lipschitz = max(defect, row_defect), max(lipschitz, row_lipschitz)
    if defect > 0.25:
        return False
    # 3/2 covers 1 / (1 - defect) and the rounding in the few operations that remain.
    eta, lipschitz = 1.5 * eta, 1.5 * lipschitz
    if 2.0 * lipschitz * eta > 1.0:
        return False
    for w in range(len(walls)):
        distance, reach = 0, 0
        for i in range(h):
            distance += walls[w, i] * t[i]
        for a in range(rank):
            along = 0
            for i in range(h):
                along += walls[w, i] * span[a, i]
            reach += abs(along)
        if not distance > 2.0 * eta * reach:
            return False
    return True


@njit(cache=True, nogil=True)
def _find_point(
    span: np.ndarray,
    forms: np.ndarray,
    rays: np.ndarray,
    walls: np.ndarray,
    slopes: np.ndarray,
    t: np.ndarray,
) -> bool:
    """Look for a stable point from the middle of a cell, and leave a certified one in t."""
    m, h = rays.shape
    u = np.full(m, 1.0 / m)
    if not _newton(slopes, u):
        return False
    point = np.zeros(h)
    longest, size = 0.0, 0.0
    for i in range(h):
        for r in range(m):
            point[i] += u[r] * rays[r, i]
        longest = max(longest, abs(point[i]))
    for value in forms.flat:
        size += abs(value)
    # The largest power of ten at which no sum in _certified can overflow.
    scale = 10.0 ** np.floor(np.log10(np.sqrt(INT64_ROOM / (4.0 * size))))
    for value in span.flat:
        if abs(value) > scale:
            return False
    if not longest > 0.0:
        return False
    for i in range(h):
        t[i] = np.int64(np.rint(point[i] * scale / longest))
    return _certified(span, forms, walls, t)


@njit(cache=True, nogil=True)
def _worst_edge(rays: np.ndarray, weights: np.ndarray) -> tuple[int, int]:
    """The pair of rays to split: far apart, and with a weight that no w[r, s] = u[r] u[s] has."""
    m, h = rays.shape
    first, second, worst = 1, 0, -1.0
    for r in range(m):
        for s in range(r):
            rr, rs, ss = 0.0, 0.0, 0.0
            for i in range(h):
                rr += float(rays[r, i]) * rays[r, i]
                rs += float(rays[r, i]) * rays[s, i]
                ss += float(rays[s, i]) * rays[s, i]
            excess = weights[r, s] ** 2 / (weights[r, r] * weights[s, s])
            merit = (1.0 - rs / np.sqrt(rr * ss)) * (1e3 if excess > 1.0 else 1.0)
            if merit > worst:
                first, second, worst = r, s, merit
    return first, second


@njit(cache=True, nogil=True)
def decide(
    k: np.ndarray,
    kappa: np.ndarray,
    rays: np.ndarray,
    walls: np.ndarray,
    most_cells: int,
    t: np.ndarray,
) -> int:
    """The verdict on charges k in Hermite normal form. A stable point is left in t."""
    rank, h = k.shape
    while rank and not k[rank - 1].any():
        rank -= 1
    span = k[:rank]
    if rank >= h:
        return UNSTABLE
    if rank == 0:
        t[:] = 0
        for r in range(len(rays)):
            for i in range(h):
                t[i] += rays[r, i]
        return STABLE
    forms = np.zeros((rank, h, h), np.int64)
    for a in range(rank):
        for i in range(h):
            for j in range(h):
                for n in range(h):
                    forms[a, j, n] += span[a, i] * kappa[i, j, n]
    # Each cell is the set of strictly positive combinations of its rays. Together they cover K's
    # interior, and they are taken breadth first so that Newton's starts spread over all of it.
    cells = [rays.copy()]
    done = 0
    while done < len(cells):
        cell = cells[done]
        done += 1
        m = len(cell)
        slopes = np.empty((rank, m, m), np.int64)
        weights = np.empty((m, m))
        if done > most_cells or not _on_cell(forms, cell, slopes):
            return UNDECIDED
        if _refuted(slopes, weights):
            continue
        if _find_point(span, forms, cell, walls, slopes, t):
            return STABLE
        if m == 1:
            return UNDECIDED
        # The coefficient of ray r is above that of ray s, below it, or equal to it.
        r, s = _worst_edge(cell, weights)
        above, below = cell.copy(), cell.copy()
        for i in range(h):
            above[s, i] = below[r, i] = cell[r, i] + cell[s, i]
        equal = above.copy()
        for i in range(h):
            equal[r, i] = above[m - 1, i]
        cells.append(above)
        cells.append(below)
        cells.append(equal[: m - 1])
    return UNSTABLE
