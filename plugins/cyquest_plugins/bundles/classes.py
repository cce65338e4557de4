"""The geometry of each row of a batch, in the forms in which the kernels take it."""

from collections.abc import Callable
from typing import Any

import numpy as np

import cyquest
from cyquest import Batch, State
from cyquest_plugins.threefold import quantities as threefold

from .geometry import Geometry
from .stack import Stack, Stacker

_ROWS_A_THREAD = 128
_TOPOLOGY = (
    threefold.intersection_numbers,
    threefold.second_chern_class,
    threefold.kahler_rays,
    threefold.kahler_walls,
)


@cyquest.quantity(reads=_TOPOLOGY)
def bundle_geometry(state: State) -> Geometry:
    """Intersection numbers, c2 and the Kähler cone, in the basis of the bundle's charges."""
    kappa, c2, rays, walls = (state[quantity] for quantity in _TOPOLOGY)
    return Geometry.of(kappa, c2, rays, walls, state.problem.deadline.check)


def geometries_of(batch: Batch) -> np.ndarray:
    """Each row's geometry, also where the threefold is fixed and the quantity is a constant."""
    found = batch[bundle_geometry]
    return np.full(len(batch), found) if isinstance(found, Geometry) else found


def groups_of(labels: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """`rows`, split by their labels."""
    return [rows[labels[rows] == label] for label in set(labels[rows].tolist())]


def stack_of(batch: Batch) -> Stack:
    return batch.workspace(Stacker).stack(geometries_of(batch))


def by_row(batch: Batch, number: Callable[[Geometry], int]) -> np.ndarray:
    """A number of each row's geometry."""
    classes, geometries = stack_of(batch).classes, geometries_of(batch)
    _, firsts, inverse = np.unique(classes, return_index=True, return_inverse=True)
    return np.array([number(geometry) for geometry in geometries[firsts]], np.int64)[inverse]


def share(batch: Batch, work: Callable[[np.ndarray], None]) -> None:
    """Call `work` on runs of rows, in threads if they are long enough to pay for waking one."""
    batch.problem.in_threads(work, np.arange(len(batch)) // _ROWS_A_THREAD)


def in_threads(
    batch: Batch, kernel: Callable[..., np.ndarray], arrays: list[np.ndarray], *settings: Any
) -> np.ndarray:
    """`kernel(*arrays, stack, *settings)`, with a run of the rows on each thread."""
    stack, parts = stack_of(batch), {}

    def work(rows: np.ndarray) -> None:
        run = slice(rows[0], rows[-1] + 1) if len(rows) else slice(0, 0)
        own = Stack(stack.classes[run], *stack[1:])
        parts[run.start] = kernel(*(array[run] for array in arrays), own, *settings)

    share(batch, work)
    return parts[0] if len(parts) == 1 else np.concatenate([parts[at] for at in sorted(parts)])
