"""The picture of a solution's 2-faces, for `cyquest report`."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

import cyquest

from .lifting import lifter_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FACES, _SOLUTIONS = 6, 3


def two_faces(results: cyquest.Results) -> Figure | None:
    """The largest 2-faces of the first solutions, a row for each. Red edges are not in all."""
    if "triangulation" not in results.config["spaces"] or not len(results.solutions):
        return None
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure

    first = results.solutions[0]
    shown = [s for s in results.solutions[:_SOLUTIONS] if s.points == first.points]
    polytope = lifter_of(first).polytope
    faces = sorted(polytope.two_faces, key=len, reverse=True)[:_FACES]
    faces = [face for face in faces if len(face) > 3] or faces[:1]
    if len(faces[0]) > 60:
        faces = faces[:3]  # their triangles need the room
    edges = [{edge for t in s.triangles for edge in combinations(t, 2)} for s in shown]
    common = set.intersection(*edges)
    side = min(9 / len(faces), 3)
    figure = Figure(figsize=(side * len(faces), side * len(shown) + 0.3), layout="constrained")
    grid = figure.subplots(len(shown), len(faces), squeeze=False)
    for column, face in zip(grid.T, faces, strict=True):
        # Any affine image will do, and a round one keeps long faces readable.
        centred = polytope.reduced_points[face] - polytope.reduced_points[face].mean(axis=0)
        plane = np.linalg.svd(centred, full_matrices=False)[0][:, :2]
        place, width = dict(zip(face.tolist(), plane, strict=True)), min(1.2, 8 / len(face) ** 0.5)
        column[0].set_title(f"{len(face)} points", fontsize=9)
        for axes, own in zip(column, edges, strict=True):
            inside = sorted(edge for edge in own if edge[0] in place and edge[1] in place)
            colors = ["0.35" if edge in common else "tab:red" for edge in inside]
            lines = [np.array([place[a], place[b]]) for a, b in inside]
            axes.add_collection(LineCollection(lines, colors=colors, linewidths=width))
            axes.plot(*plane.T, "o", color="black", markersize=2.5 * width)
            axes.set(aspect="equal")
            axes.set_axis_off()
    return figure
