"""The independent check of an exported path, from the record alone."""

import math
from itertools import pairwise
from typing import Any

import cyquest


def verify_slabs(record: dict[str, Any]) -> None:
    """Check that each slab has a positive index and width."""
    indices, widths = record["slabs"]["indices"], record["slabs"]["widths"]
    if len(indices) != len(widths) or not min(indices + widths) > 0:
        raise cyquest.InvalidSolution("the slabs do not each have a positive index and width")


def verify_path(record: dict[str, Any]) -> None:
    """Check that the path has a whole height at each interface."""
    if [*map(type, record["path"])] != [int] * (len(record["slabs"]["indices"]) - 1):
        raise cyquest.InvalidSolution("the path does not have one whole height for each interface")


def verify_time(record: dict[str, Any]) -> None:
    """Check the path's time."""
    time, _ = _trace(record["slabs"], record["path"])
    if not math.isclose(time, record["values"]["fermat_time"], rel_tol=1e-10):
        raise cyquest.InvalidSolution(
            f"the path takes the time {time}, not {record['values']['fermat_time']}"
        )


def verify_snell(record: dict[str, Any]) -> None:
    """Check that the continuous path obeys Snell's law, and takes the recorded time."""
    slabs, snell = record["slabs"], record["snell"]
    least, invariants = _trace(slabs, snell["path"])
    # Rounding a height by one part in 1e15 tilts a thin slab's segment by this much.
    reach = max(map(abs, slabs["ends"]))
    blur = 1e-12 * max(
        index * (1 + reach / width)
        for index, width in zip(slabs["indices"], slabs["widths"], strict=True)
    )
    if max(invariants) - min(invariants) > blur:
        raise cyquest.InvalidSolution("the path recorded as Snell's breaks Snell's law")
    if not math.isclose(least, snell["time"], rel_tol=1e-10):
        raise cyquest.InvalidSolution(f"Snell's path takes the time {least}, not {snell['time']}")


def _trace(slabs: dict[str, Any], path: list[float]) -> tuple[float, list[float]]:
    """A path's time, and index times sine in each slab."""
    if len(path) != len(slabs["indices"]) - 1:
        raise cyquest.InvalidSolution("the path does not have one height for each interface")
    time, invariants = 0.0, []
    legs = pairwise([slabs["ends"][0], *path, slabs["ends"][1]])
    for index, width, (left, right) in zip(slabs["indices"], slabs["widths"], legs, strict=True):
        length = math.dist((0, left), (width, right))
        time += index * length
        invariants.append(index * (right - left) / length)
    return time, invariants
