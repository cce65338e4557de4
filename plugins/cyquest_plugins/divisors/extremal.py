"""The extremal rays among the generators of a pointed cone, each answer with an exact proof."""

from functools import partial

import numpy as np

from cyquest import Deadline

from .floating import FloatingCone
from .simplex import EXTREMAL, OPEN, Generators, settle

# A few pivots discard most generators, which makes the longer tests of the rest cheap.
_PIVOTS = (12, 100)
_SMALL = 40  # above this dimension, the longer tests are quicker in floating point
_BETWEEN_CHECKS = 256  # generators tested between two looks at the clock


def extremal(generators: Generators, dimension: int, deadline: Deadline) -> np.ndarray:
    """Which generators are extremal. Of several on one ray, one is.

    It is quickest where neighbouring generators share coordinates.
    """
    count = len(generators.places)
    verdicts = np.full(count, OPEN, np.int8)
    # Long generators are seldom extremal, so they are tested first and used last.
    costs = np.abs(generators.coefficients).sum(axis=1) * (10 + np.arange(count) * np.sqrt(2) % 1)
    longest_first = np.argsort(-costs)
    for pivots in _PIVOTS[: 1 + (dimension <= _SMALL)]:
        tested = longest_first[verdicts[longest_first] == OPEN]
        for start in range(0, len(tested), _BETWEEN_CHECKS):
            deadline.check()
            some = tested[start : start + _BETWEEN_CHECKS]
            settle(generators, dimension, costs, some, pivots, verdicts)
    if verdicts.max() == OPEN:
        left = np.flatnonzero(verdicts)
        cone = FloatingCone(
            Generators(*(part[left] for part in generators)), dimension, costs[left]
        )
        for row in np.flatnonzero(verdicts[left] == OPEN).tolist():
            deadline.check()
            if (verdict := cone.verdict(row)) == OPEN:
                verdict = deadline.call(partial(cone.exact_verdict, row))
            verdicts[left[row]] = verdict
            cone.close(row, verdict)
    return verdicts == EXTREMAL
