"""The solver's arrays. The package's docstring defines A, B, h, t, w and y."""

from typing import Any, NamedTuple

import numpy as np

from .compiling import part_of_caller

# Verdicts. SAME_CONE is IRREGULAR with the cone of the state that was last measured.
IRREGULAR, REGULAR, UNSURE, SAME_CONE = range(4)
# Why a row vanishes on the cone: it is in an obstruction, or seems to follow from those that are.
PROVED, IMPLIED = 1, 2
FREE = -1  # in the basis, in place of a row
POINT, COEFFICIENT = 0, 1  # the middle index of an array (rows, 2, 4) of circuits

_STATUS = np.dtype(
    [
        ("lower_end", np.int64),  # the steps of L come first in the factors, then those of U
        ("upper_end", np.int64),
        ("n_etas", np.int64),
        ("ceiling", np.float64),  # heights above this call for a cold start; zero before the first
        ("dimension", np.int64),  # of the cone of `measured`, or zero
        ("blocked", np.bool_),  # `obstruction` is proved for `circuits`
    ],
    align=True,
)


class Factors(NamedTuple):
    """The inverse of the basis: an LU factorisation, and an eta vector for each later pivot."""

    status: Any
    steps: np.ndarray  # (steps, 2): step k of L or U is v[i] -= multipliers[k] * v[j] for its i, j
    multipliers: np.ndarray
    diagonal: np.ndarray  # the reciprocals of the pivots
    etas: np.ndarray  # (etas, points): the form that left, in the basis after the pivot
    eta_positions: np.ndarray


class WarmStart(NamedTuple):
    """What the solver remembers of one environment. `Solver` stacks those of all in one."""

    factors: Factors
    circuits: np.ndarray  # (rows, 2, 4), of the last state
    coefficients: np.ndarray  # (rows, 4), the same as floats
    targets: np.ndarray  # t; zero for a row that is absent, or held at zero
    heights: np.ndarray  # h
    values: np.ndarray  # A h
    norms: np.ndarray  # the squared length of each row's weights w
    costs: np.ndarray  # about how far all rows move, squared, as each form does; infinite if held
    basis: np.ndarray  # the row at each position of B, or FREE
    forms: np.ndarray  # (points, 2, 4): B itself
    obstruction: np.ndarray  # y
    errors: np.ndarray  # bounds on the rounding of y; zero where it is exact
    measured: np.ndarray  # the circuits of the last state whose cone's dimension was found
    vanishing: np.ndarray  # the rows that vanish on that cone


class Scratch(NamedTuple):
    """One thread's working arrays. Nine run over the points, and the rest over the rows."""

    weights: np.ndarray  # w, of the row at hand
    merits: np.ndarray  # of each form as the one to leave the basis
    direction: np.ndarray  # in which the heights move
    probe: np.ndarray  # a second vector that is solved for along with `direction`
    proposal: np.ndarray  # floating point's guess at the next digits of w in a proof
    leading: np.ndarray  # the first 48 bits of w
    digits: np.ndarray  # integers: that guess, rounded
    residual: np.ndarray  # integers: what those digits leave of the row
    form: np.ndarray  # integers: a sum of rows
    shortfalls: np.ndarray  # the merit of each row as the one to enter the basis
    on_direction: np.ndarray  # A direction
    on_probe: np.ndarray  # A probe
    changed: np.ndarray  # integers: the rows in which two states differ


class Answers(NamedTuple):
    """A row for each state, which starts as zeros. What is not wanted has no columns."""

    verdicts: np.ndarray
    heights: np.ndarray  # integers that prove a state regular
    obstructions: np.ndarray
    held: np.ndarray  # PROVED or IMPLIED, for the rows that vanish on an irregular state's cone
    interior: np.ndarray  # float heights on which its other rows are positive


def new_warm_starts(n: int, n_rows: int, n_points: int) -> WarmStart:
    """The memory of `n` environments, stacked. Each will start cold."""
    n_steps, n_etas = 24 * n_points, min(12 + n_points // 4, 32)
    return WarmStart(
        Factors(
            status=np.zeros(n, _STATUS),
            steps=np.zeros((n, n_steps, 2), np.uint16),
            multipliers=np.zeros((n, n_steps)),
            diagonal=np.zeros((n, n_points)),
            etas=np.zeros((n, n_etas, n_points)),
            eta_positions=np.zeros((n, n_etas), np.uint16),
        ),
        circuits=np.zeros((n, n_rows, 2, 4), np.int16),
        coefficients=np.zeros((n, n_rows, 4)),
        targets=np.zeros((n, n_rows)),
        heights=np.zeros((n, n_points)),
        values=np.zeros((n, n_rows)),
        norms=np.zeros((n, n_rows)),
        costs=np.zeros((n, n_points)),
        basis=np.zeros((n, n_points), np.int32),
        forms=np.zeros((n, n_points, 2, 4), np.int16),
        obstruction=np.zeros((n, n_rows)),
        errors=np.zeros((n, n_rows)),
        measured=np.zeros((n, n_rows, 2, 4), np.int16),
        vanishing=np.zeros((n, n_rows), bool),
    )


def new_scratch(n_rows: int, n_points: int) -> Scratch:
    """Arrays of the right sizes, in the order of the fields."""
    by_point = [*np.empty((6, n_points)), *np.empty((3, n_points), np.int64)]
    return Scratch._make([*by_point, *np.empty((3, n_rows)), np.empty(n_rows, np.int64)])


@part_of_caller
def warm_start(stack: WarmStart, at: int) -> WarmStart:
    """One environment's part of the stack."""
    s, f = stack, stack.factors
    return WarmStart(
        Factors(
            f.status[at], f.steps[at], f.multipliers[at], f.diagonal[at], f.etas[at],
            f.eta_positions[at],
        ),
        s.circuits[at], s.coefficients[at], s.targets[at], s.heights[at], s.values[at],
        s.norms[at], s.costs[at], s.basis[at], s.forms[at], s.obstruction[at], s.errors[at],
        s.measured[at], s.vanishing[at],
    )  # fmt: skip
