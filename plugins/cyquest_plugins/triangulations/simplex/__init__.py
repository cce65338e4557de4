"""The regularity solver: a sparse simplex method in floating point, and proofs in integers.

The problem
    A state has a row A_r for each interior edge: a linear form in the heights h with four terms.
    It is regular if A h > 0 for some h. By scaling, that is A h >= t, where the *target* t_r is the
    sum of the sizes of the row's coefficients. By Farkas' lemma, no such h exists exactly when
    y A = 0 for some y >= 0 other than zero. That y is the *obstruction*.

The method
    This is the dual simplex method with no objective. The *basis* B is as many linear forms as
    there are points, and its values B h serve as coordinates. A form of the basis is either a row,
    which must not fall, or *free*: a single height, or a row of an earlier state. So any state can
    start from the basis of any other. A pivot takes a row that is short of its target, and writes
    it as A_r = w B. If some form j is free with w_j != 0, or is a row with w_j > 0, then moving
    that form alone raises row r to its target, and r takes its place. Otherwise A_r - w B = 0 is an
    obstruction.

The modules
    memory      The arrays that are kept between states, and the scratch arrays.
    factors     Linear algebra: solving with B.
    pivoting    The search, which only proposes. An error there cannot change a verdict.
    proofs      Checks of a proposal against the rows, in integer arithmetic.
    driver      `solve`, which goes from one to the other.
    dimension   The exact dimension of an irregular state's cone.

Indices are cast to unsigned types in inner loops, which spares numba its test for negative ones.
"""

from .dimension import dimensions
from .driver import solve
from .memory import (
    IRREGULAR,
    PROVED,
    REGULAR,
    SAME_CONE,
    UNSURE,
    Answers,
    Scratch,
    new_scratch,
    new_warm_starts,
)

__all__ = [
    "IRREGULAR",
    "PROVED",
    "REGULAR",
    "SAME_CONE",
    "UNSURE",
    "Answers",
    "Scratch",
    "dimensions",
    "new_scratch",
    "new_warm_starts",
    "solve",
]
