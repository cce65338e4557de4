"""An objective's `min` and `max`, as a constraint of its own."""

import numpy as np

from cyquest.core.batch import Batch
from cyquest.core.terms import ActiveTerm, Term


def window_of(name: str, objective: ActiveTerm) -> ActiveTerm | None:
    """The constraint that the objective's value lies in its window, if it has one.

    It scores 1 inside. Outside it scores -ln(1 + distance / scale), which goes on falling however
    far off a state is, without letting the term's units swamp the fitness.
    """
    ends = [end for end in (objective.min, objective.max) if end is not None]
    if not ends:
        return None
    low, high = objective.window
    scale = ends[-1] - ends[0] or max(abs(ends[0]), 1) / 10

    def window(batch: Batch) -> np.ndarray:
        values = batch.value(name)
        distances = np.maximum(low - values, values - high)
        scores = np.where(distances <= 0, 1.0, -np.log1p(np.abs(distances) / scale))
        return np.ma.masked_invalid(scores) if np.isnan(scores).any() else scores

    term = Term(window, True, objective.penalty, batched=True, invariant=objective.term.invariant)
    return ActiveTerm(term, weight=1.0, penalty=objective.penalty)
