"""Estimates of what each flip would do to a threefold's numbers, for the quantities' responses.

`dqn` fits any term that reads those quantities to them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cyquest import Batch
from cyquest_plugins.triangulations import circuits, triangles

from . import sensitivity
from .intersections import Volumes
from .solver import TipSolver

SPACE = "triangulation"


class Flips(NamedTuple):
    """The flips of one class: their circuits, and the lengths of the edges dual to their faces."""

    edges: np.ndarray
    circuits: np.ndarray
    lengths: np.ndarray


class Estimates(NamedTuple):
    """What `sensitivity` says of the flips of one class."""

    flips: Flips
    shifts: np.ndarray
    doubts: np.ndarray
    divisors: np.ndarray
    sizes: np.ndarray


def dual_lengths(batch: Batch) -> np.ndarray:
    """For each interior edge, the length of the edge dual to its 2-face."""
    faces = batch.problem.spaces[SPACE].complex.edge_face
    return batch.problem.polytope.dual_edge_lengths[faces].astype(float)


def flips_of(batch: Batch) -> Iterator[Flips]:
    lengths = dual_lengths(batch)
    for own in batch[circuits]:
        (edges,) = (own[:, 1, 0] == -1).nonzero()
        yield Flips(edges, own[edges], lengths[edges])


def of_moves(batch: Batch, mask: np.ndarray, changes: list[np.ndarray]) -> np.ndarray:
    """The rows for the moves in `mask`, from those for the flips of each class."""
    return batch.problem.spaces[SPACE].of_flips(batch, mask, np.concatenate(changes))


def logs_of_moves(batch: Batch, mask: np.ndarray, ratios: list[np.ndarray]) -> np.ndarray:
    """The same for the changes of log10, from each class's ratios (entries, flips)."""
    changes = np.log10(np.concatenate(ratios, axis=1)).T
    return batch.problem.spaces[SPACE].of_flips(batch, mask, changes)


def sizes_of(volumes: Volumes, heights: np.ndarray) -> np.ndarray:
    """(states, 3): the threefold's volume, c2.J, and the norm of the heights."""
    return np.array([volumes.total, volumes.pairs.sum(1), np.sqrt((heights**2).sum(1))]).T.copy()


def estimates_at_tips(
    batch: Batch, solver: TipSolver, triples: np.ndarray, tips: np.ndarray, volumes: Volumes
) -> np.ndarray:
    """The `Estimates` of each class, given its triple intersections, tip and volumes there."""
    flips, lanes, estimates = list(flips_of(batch)), batch.lanes, np.empty(len(batch), object)
    own_triangles, own_circuits, sizes = batch[triangles], batch[circuits], sizes_of(volumes, tips)

    def estimate(rows: np.ndarray) -> None:
        for row in rows.tolist():
            walls, frame, triangular, heights = solver.active_set(lanes[row])
            if not np.array_equal(heights, tips[row]):  # the lane has solved another class since
                solver.solve(own_triangles[[row]], own_circuits[[row]], lanes[[row]])
                walls, frame, triangular, heights = solver.active_set(lanes[row])
            own = flips[row]
            shifts, doubts = sensitivity.shift_tip(
                walls, frame, triangular, heights, own_circuits[row], own.edges
            )
            before = volumes.divisors[row], sizes[row]
            ratios = sensitivity.divisor_ratios(
                triples[row], heights, *before, shifts, own.circuits, own.lengths
            )
            estimates[row] = Estimates(own, shifts, doubts, *ratios)

    batch.problem.in_threads(estimate, lanes % solver.n_lanes)
    return estimates
