"""Compiled kernels that read and flip triangulations given by their interior edges.

A *corner* is a point seen as a member of one 2-face. Every segment that can be an interior edge
has a number, and each face has one more, its *rim*, which stands for all of its boundary edges.
A triangulation holds one segment in each row, counted from that row's first, and the segments
ascend from row to row. A row's *quad* is the ends a < b of its edge, then the corners to its left
and right; the rims share one spare row. Unsigned indices spare numba its test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

# No reference counts, and so no allocation.
kernel = njit(cache=True, nogil=True, _nrt=False)  # type: ignore[call-overload]


class Tables(NamedTuple):
    """Everything that can occur in a triangulation of some 2-faces. All arrays are int32."""

    corners: np.ndarray  # (corners, 4): point, x, y, and where its line of `joins` starts
    joins: np.ndarray  # [corners[c, 3] + d] is the segment cd, or the rim if there is none
    segments: np.ndarray  # (segments, 4): both ends, and the range of the triangles it owns
    triangles: np.ndarray  # (triangles, 7): corners, opposite segments, 1 if clockwise
    rows: np.ndarray  # (rows, 2): first segment, and how many it may hold
    faces: np.ndarray  # (faces, 3): rim, and the range of its rows


@kernel
def _unfold(
    tables: Tables, edges: np.ndarray, row_of: np.ndarray, quads: np.ndarray, found: np.ndarray
) -> bool:
    """Fill `quads`, and all but the last of `found` with triangles; False if they do not fit.

    `row_of` is -1 for each segment but the rims, and is left so. A triangle is owned by its longest
    side, so each is met once, and an edge of the lattice owns at most two.
    """
    segments, triangles, rows, faces = tables.segments, tables.triangles, tables.rows, tables.faces
    for row in range(len(rows)):
        if not 0 <= edges[row] < rows[row, 1]:
            return False
    for row in range(len(rows)):
        row_of[np.uint32(rows[row, 0] + edges[row])] = row
    count, wanted = 0, len(found) - 1
    for face in range(len(faces)):
        segment = np.uint32(faces[face, 0])
        for row in range(np.uint32(faces[face, 1]), np.uint32(faces[face, 2] + 1)):
            for t in range(np.uint32(segments[segment, 2]), np.uint32(segments[segment, 3])):
                found[np.uint32(min(count, wanted))] = t
                count += (
                    row_of[np.uint32(triangles[t, 3])]
                    | row_of[np.uint32(triangles[t, 4])]
                    | row_of[np.uint32(triangles[t, 5])]
                ) >= 0
            if row < faces[face, 2]:
                segment = np.uint32(rows[row, 0] + edges[row])
                quads[row, 0] = quads[row, 2] = quads[row, 3] = segments[segment, 0]
                quads[row, 1] = segments[segment, 1]
    for i in range(count if count == wanted else 0):
        triangle = triangles[np.uint32(found[i])]
        for k in range(3):
            side = np.uint32(2 + (triangle[6] ^ (k & 1)))
            quads[np.uint32(row_of[np.uint32(triangle[3 + k])]), side] = triangle[k]
    for row in range(len(rows)):
        row_of[np.uint32(rows[row, 0] + edges[row])] = -1
    return count == wanted


@njit(inline="always")
def _across(corners: np.ndarray, joins: np.ndarray, quads: np.ndarray, row: int) -> int:
    """The segment between the two corners that face a row's edge."""
    return joins[np.uint32(corners[quads[row, 2], 3] + quads[row, 3])]


@njit(inline="always")
def _flip(
    corners: np.ndarray, joins: np.ndarray, row_of: np.ndarray, quads: np.ndarray, row: int
) -> None:
    a, b, c, d = quads[row, 0], quads[row, 1], quads[row, 2], quads[row, 3]
    for end, old, apex, new in ((a, b, c, d), (a, b, d, c), (b, a, c, d), (b, a, d, c)):
        side = np.uint32(row_of[np.uint32(joins[np.uint32(corners[end, 3] + apex)])])
        quads[side, np.uint32(2 + (quads[side, 3] == old))] = new
    quads[row, 0], quads[row, 1] = min(c, d), max(c, d)
    quads[row, 2], quads[row, 3] = (a, b) if d < c else (b, a)


@kernel
def _follow(
    tables: Tables, edges: np.ndarray, homes: np.ndarray, known: np.ndarray, quads: np.ndarray
) -> bool:
    """Bring the triangulation `known` and its `quads` to `edges`, if a few flips will do it."""
    left = 0
    for row in range(len(edges)):
        left += known[row] != edges[row]
    if 16 * left > len(edges) + 16:
        return False
    for _ in range(2):
        for row in range(len(edges)):
            if not left:
                return True
            if known[row] != edges[row] and 0 <= edges[row] < tables.rows[row, 1]:
                new = _across(tables.corners, tables.joins, quads, row) - tables.rows[row, 0]
                if new == edges[row]:
                    _flip(tables.corners, tables.joins, homes, quads, row)
                    known[row], left = new, left - 1
    return not left


@kernel
def read(
    tables: Tables,
    edges: np.ndarray,
    memory: tuple[np.ndarray, ...],
    states: np.ndarray,
    triangles: np.ndarray,
    circuits: np.ndarray,
    flipped: np.ndarray,
) -> bool:
    """Fill the outputs that are not empty, for `states`; False for what is no triangulation.

    `flipped` gets what each row would hold after its flip, or -1 if it cannot be flipped.
    The memory keeps the last batch, as the next is mostly a flip away from it. That needs `homes`,
    the one row where each segment can be, and is not used if they are empty.
    """
    corners, joins, rows = tables.corners, tables.joins, tables.rows
    row_of, found, homes, all_known, all_quads = memory
    for i in states:
        known, quads = all_known[i % len(all_known)], all_quads[i % len(all_known)]
        usable = len(homes) and not len(triangles) and known[len(rows)]
        if not (usable and _follow(tables, edges[i], homes, known, quads)):
            known[len(rows)] = _unfold(tables, edges[i], row_of, quads, found)
            if not known[len(rows)]:
                return False
            for row in range(len(rows)):
                known[row] = edges[i, row]
        if len(triangles):
            for t in range(triangles.shape[1]):
                for k in range(3):
                    corner = np.uint32(tables.triangles[np.uint32(found[t]), k])
                    triangles[i, t, k] = corners[corner, 0]
        if len(circuits):
            for row in range(len(rows)):
                a, b, c, d = quads[row, 0], quads[row, 1], quads[row, 2], quads[row, 3]
                points = corners[a, 0], corners[b, 0], corners[c, 0], corners[d, 0]
                x, y = corners[a, 1], corners[a, 2]
                bx, by = corners[b, 1] - x, corners[b, 2] - y
                cx, cy = corners[c, 1] - x, corners[c, 2] - y
                dx, dy = corners[d, 1] - x, corners[d, 2] - y
                of_b, of_c, of_d = cx * dy - cy * dx, dx * by - dy * bx, bx * cy - by * cx
                coefficients = -of_b - of_c - of_d, of_b, of_c, of_d
                for k in range(4):
                    circuits[i, row, 0, k], circuits[i, row, 1, k] = points[k], coefficients[k]
        if len(flipped):
            for row in range(len(rows)):
                new = _across(corners, joins, quads, row) - rows[row, 0]
                flipped[i, row] = new if np.uint32(new) < np.uint32(rows[row, 1]) else -1
    return True


@kernel
def splice(table: np.ndarray, spans: np.ndarray, picks: np.ndarray, out: np.ndarray) -> bool:
    """Row i of `out` is row 0 of `table`, but row `picks[i, k]` of it within span k.

    A span is its first column, its end, and the number of picks; False if a pick is not below that.
    """
    for i in range(len(out)):
        before, target = out[i - 1] if i else table[0], out[i]
        for j in range(len(target)):
            target[j] = before[j]
        for k in range(len(spans)):
            if not 0 <= picks[i, k] < spans[k, 2]:
                return False
            if not i or picks[i, k] != picks[i - 1, k]:
                source = table[picks[i, k]]
                for j in range(np.uint64(spans[k, 0]), np.uint64(spans[k, 1])):
                    target[j] = source[j]
    return True


@kernel
def walk(
    tables: Tables,
    edges: np.ndarray,
    memory: tuple[np.ndarray, ...],
    states: np.ndarray,
    proposals: np.ndarray,
    seeds: np.ndarray,
) -> bool:
    """Propose `proposals[i, face]` random flips in each face of `states`; False as for `read`."""
    corners, joins, rows, faces = tables.corners, tables.joins, tables.rows, tables.faces
    row_of, found, _, _, all_quads = memory
    quads = all_quads[0]
    for i in states:
        own, seed = edges[i], seeds[i]
        if not _unfold(tables, own, row_of, quads, found):
            return False
        for row in range(len(rows)):
            row_of[rows[row, 0] + own[row]] = row
        for face in range(len(faces)):
            start, span = np.uint64(faces[face, 1]), np.uint64(faces[face, 2] - faces[face, 1])
            for _ in range(proposals[i, face]):
                seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                at = start + (((seed >> np.uint64(32)) * span) >> np.uint64(32))
                new, first = _across(corners, joins, quads, at), rows[at, 0]
                if np.uint32(new - first) < np.uint32(rows[at, 1]):
                    row_of[np.uint32(first + own[at])], row_of[np.uint32(new)] = -1, at
                    own[at] = new - first
                    _flip(corners, joins, row_of, quads, at)
        for row in range(len(rows)):
            row_of[rows[row, 0] + own[row]] = -1
    return True
