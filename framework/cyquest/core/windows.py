"""An objective's `min` and `max`, as a constraint of its own."""

import numpy as np

from cyquest.core.batch import Batch
from cyquest.core.terms import ActiveTerm, Term


def distances_outside(objective: ActiveTerm, values: np.ndarray) -> np.ndarray:
    """ln(1 + distance / scale) from the window, and 0 inside it.

    It goes on growing however far off a state is, without letting the term's units swamp the rest.
    """
    ends = [end for end in (objective.min, objective.max) if end is not None]
    low, high = objective.window
    scale = ends[-1] - ends[0] or max(abs(ends[0]), 1) / 10
    return np.log1p(np.maximum(np.maximum(low - values, values - high), 0) / scale)


def window_of(name: str, objective: ActiveTerm) -> ActiveTerm | None:
    """The constraint that the objective's value lies in its window, if it has one.

    It scores 1 inside, and minus `distances_outside` elsewhere.
    """
    if objective.min is None and objective.max is None:
        return None

    def window(batch: Batch) -> np.ndarray:
        distances = distances_outside(objective, batch.value(name))
        scores = np.where(distances == 0, 1.0, -distances)
        return np.ma.masked_invalid(scores) if np.isnan(scores).any() else scores

    term = Term(window, True, objective.penalty, batched=True, invariant=objective.term.invariant)
    return ActiveTerm(term, weight=1.0, penalty=objective.penalty)
