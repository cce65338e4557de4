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
ATTEMPTS = 3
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
    """Set out[a, r (r + 1) / 2 + s] to forms[a](rays[r], rays[s]), for s <= r.

    Returns False if int64 might not hold that.
    """
    rank, h, _ = forms.shape
    largest, longest, columns = 0, 0, np.empty((h, len(rays)), np.int64)
    for value in forms.flat:
        largest = max(largest, abs(value))
    for r in range(len(rays)):
        length = 0
        for i in range(h):
            columns[i, r] = rays[r, i]
            length += abs(rays[r, i])
        longest = max(longest, length)
    if float(largest) * longest * longest >= INT64_ROOM:
        return False
    out[:] = 0
    for a in range(rank):
        for r in range(len(rays)):
            first = np.uint64(r * (r + 1) // 2)
            for j in range(h):
                half = 0
                for i in range(h):
                    half += rays[r, i] * forms[a, j, i]
                for s in range(np.uint64(r + 1 if half else 0)):
                    out[a, first + s] += half * columns[j, s]
    return True


@njit(cache=True, nogil=True)
def _one_signed(slopes: np.ndarray, v: np.ndarray) -> bool:
    """Whether v, once rounded, makes every entry of v.slopes >= 0 and one of them > 0. Exact."""
    rank, n = slopes.shape
    positive = False
    for j in range(n):
        total, size = 0, 0.0
        for a in range(rank):
            size += (abs(v[a]) + 1.0) * (abs(slopes[a, j]) + 1.0)
            if not size < INT64_ROOM:
                return False
            total += np.int64(np.rint(v[a])) * slopes[a, j]
        if total < 0:
            return False
        positive |= total > 0
    return positive


@njit(cache=True, nogil=True)
def _refuted(slopes: np.ndarray, weights: np.ndarray) -> bool:
    """Whether it is proved that no w >= 1 has slopes @ w = 0.

    Runs phase one of the simplex method, and leaves its last w in `weights`.
    """
    rank, n = slopes.shape
    table = np.zeros((rank + 1, n + rank + 1))
    basic = np.empty(rank, np.int64)
    sign = np.empty(rank)
    for a in range(rank):
        total = 0
        for j in range(n):
            total += slopes[a, j]
        sign[a] = -1.0 if total > 0 else 1.0
        for j in range(n):
            table[a, j] = sign[a] * slopes[a, j]
        table[a, -1] = abs(total)
        for j in range(n + rank + 1):
            table[rank, j] -= table[a, j]
        table[a, n + a] = 1.0
        basic[a] = n + a
    determinant = 1.0
    for _ in range(20 * rank + n):
        column, row, best, cost = 0, -1, np.inf, 0.0
        for j in range(n):
            if table[rank, j] < cost:
                column, cost = j, table[rank, j]
        if cost > -1e-9:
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
    for a in range(rank):
        if basic[a] < n:
            weights[basic[a]] += table[a, -1]
    if table[rank, -1] > -1e-9:
        return False
    # By Cramer's rule, the dual solution times the basis' determinant is an integer vector.
    for a in range(rank):
        sign[a] *= (table[rank, n + a] - 1.0) * determinant
    return _one_signed(slopes, sign)


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _newton(forms: np.ndarray, rays: np.ndarray, u: np.ndarray, point: np.ndarray) -> bool:
    """Gauss-Newton in log u, towards forms[a](t, t) = 0 at `point` t = u @ rays, with sum u = 1."""
    rank, (m, h) = len(forms), rays.shape
    columns, jacobian, step = np.empty((h, m)), np.empty((rank, m)), np.empty(m)
    table, longest = np.empty((rank, rank + 1)), np.inf
    for r in range(m):
        for i in range(h):
            columns[i, r] = rays[r, i]
    for _ in range(NEWTON_STEPS + 1):
        total = 0.0
        for r in range(m):
            total += u[r]
        for r in range(m):
            u[r] /= total
        for i in range(h):
            entry = 0.0
            for r in range(m):
                entry += columns[i, r] * u[r]
            point[i] = entry
        if longest < 1e-5:
            return True
        jacobian[:] = 0.0
        for a in range(rank):
            value = 0.0
            for i in range(h):
                half = 0.0
                for j in range(h):
                    half += forms[a, i, j] * point[j]
                value += half * point[i]
                for r in range(m):
                    jacobian[a, r] += half * columns[i, r]
            for r in range(m):
                jacobian[a, r] = 2.0 * (jacobian[a, r] - value) * u[r]
            table[a, rank] = value
            for b in range(a + 1):
                entry = 0.0
                for r in range(m):
                    entry += jacobian[a, r] * jacobian[b, r]
                table[a, b] = table[b, a] = entry
        if not _solve(table):
            return False
        longest, step[:] = 0.0, 0.0
        for a in range(rank):
            for r in range(m):
                step[r] -= jacobian[a, r] * table[a, rank]
        for r in range(m):
            longest = max(longest, abs(step[r]))
        for r in range(m):
            # The exponential, to an order that does no harm to the convergence.
            x = step[r] / max(longest, 1.0)
            u[r] *= (2.0 + x) / (2.0 - x)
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
    attempt: int,
    t: np.ndarray,
) -> bool:
    """Look for a stable point in the cone of some rays, and leave a certified one in t.

    Attempt 0 starts in the middle, and the others at scattered places.
    """
    m, h = rays.shape
    u, point = np.empty(m), np.empty(h)
    for r in range(m):
        u[r] = 1.0 / (0.02 + (attempt * (r + 1) * (r + 7) * 0.6180339887) % 1.0) ** 2
    if not _newton(forms, rays, u, point):
        return False
    longest, size = 0.0, 0.0
    for i in range(h):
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
            first_r, first_s = r * (r + 1) // 2, s * (s + 1) // 2
            excess = weights[first_r + s] ** 2 / (weights[first_r + r] * weights[first_s + s])
            merit = (1.0 - rs / np.sqrt(rr * ss)) * (1e3 if excess > 1.0 else 1.0)
            if merit > worst:
                first, second, worst = r, s, merit
    return first, second


@njit(cache=True, nogil=True)
def _by_cells(
    span: np.ndarray,
    forms: np.ndarray,
    rays: np.ndarray,
    walls: np.ndarray,
    most_cells: int,
    t: np.ndarray,
) -> int:
    """Split K until each cell is refuted, or one has a stable point.

    Each cell is the set of strictly positive combinations of its rays. Together they cover K's
    interior, and they are taken breadth first so that Newton's starts spread over all of it.
    """
    rank, h = span.shape
    cells = [rays.copy()]
    done = 0
    while done < len(cells):
        cell = cells[done]
        done += 1
        m = len(cell)
        slopes, weights = np.empty((rank, m * (m + 1) // 2), np.int64), np.empty(m * (m + 1) // 2)
        if done > most_cells or not _on_cell(forms, cell, slopes):
            return UNDECIDED
        if _refuted(slopes, weights):
            continue
        if _find_point(span, forms, cell, walls, np.int64(0), t):  # type: ignore[arg-type]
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


@njit(cache=True, nogil=True)
def decide(
    spans: np.ndarray,
    kappa: np.ndarray,
    rays: np.ndarray,
    walls: np.ndarray,
    curves: np.ndarray,
    most_cells: int,
) -> np.ndarray:
    """For charges in Hermite normal form: the verdict, followed by a stable point or by zeros.

    `curves` has the geometry's as columns. With no cells, only the quick tests are made.
    """
    n, most, h = spans.shape
    out, weights = np.zeros((n, 1 + h), np.int64), np.empty(curves.shape[1])
    for row in range(n):
        rank, t = 0, out[row, 1:]
        for a in range(most):
            for i in range(h):
                rank = a + 1 if spans[row, a, i] else rank
        if rank == 0:
            out[row, 0] = STABLE
            for r in range(len(rays)):
                for i in range(h):
                    t[i] += rays[r, i]
        if not 0 < rank < h:
            continue
        span, forms = spans[row, :rank], np.zeros((rank, h, h), np.int64)
        slopes = np.zeros((rank, curves.shape[1]), np.int64)
        for a in range(rank):
            for i in range(h):
                charge = span[a, i]
                for j in range(h if charge else 0):
                    for m in range(h):
                        forms[a, j, m] += charge * kappa[i, j, m]
                for p in range(curves.shape[1] if charge else 0):
                    slopes[a, p] += charge * curves[i, p]
        verdict = UNSTABLE if _refuted(slopes, weights) else UNDECIDED
        for attempt in range(ATTEMPTS):
            if verdict == UNDECIDED and _find_point(span, forms, rays, walls, attempt, t):
                verdict = STABLE
        if verdict == UNDECIDED and most_cells:
            verdict = _by_cells(span, forms, rays, walls, most_cells, t)
        out[row, 0] = verdict
        for i in range(h):
            t[i] *= verdict == STABLE
    return out
