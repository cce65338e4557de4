"""The Pareto front of stored solutions."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from cyquest.core.composition import Composition
from cyquest.execution import tables
from cyquest.execution.folder import RunFolder
from cyquest.search.pareto import nondominated


def gains(parts: Sequence[Path], signs: Mapping[str, float]) -> np.ndarray:
    """(rows, objectives): the stored scores, signed so that more is better."""
    pieces = [np.empty((0, len(signs)))]
    for path in parts:
        names = tables.stored_names(path, [f"scores.{name}" for name in signs])
        scores = tables.read_columns([path], names)
        pieces.append(np.column_stack([scores[name] for name in names]) * list(signs.values()))
    return np.concatenate(pieces)


def size(folder: RunFolder, composition: Composition) -> int:
    """How many solutions are on the front over all of a run's polytopes."""
    signs = {name: np.sign(composition.terms[name].weight) for name in composition.optimised}
    return int(np.count_nonzero(nondominated(gains(folder.parts("solutions"), signs))))
