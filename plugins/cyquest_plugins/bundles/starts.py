"""Where searches for bundles begin."""

from itertools import islice

import numpy as np

import cyquest
from cyquest_plugins.threefold import kahler_walls
from cyquest_plugins.threefold.rays import double_description
from cyquest_plugins.triangulations import regularity

from . import kernels
from .geometry import MAX_RAYS

# Setting a class up costs as much as many searches on it, so this many starts in a row share one.
_STARTS_A_CLASS = 64
_DRAWS_A_CLASS = 8
# Up to here cones stay far below the limit, and counting their rays beforehand does not pay.
_SMALL_H11 = 9


def short_bundles(
    n: int, rank: int, h11: int, max_charge: int, drawn: int, rng: np.random.Generator
) -> np.ndarray:
    """Charges (n, rank, h11) with c1 = 0, from random transfers that begin at zero.

    The anomaly bounds the summands' lengths, so solutions are densest among short charges. These
    last the longer the larger h11 is, and the walks get longer as `drawn` starts use them up.
    """
    reach = min(2 + drawn / 2**h11, rank * max_charge**2)
    lengths = (1.5 * h11 * reach ** rng.random(n)).astype(int)
    shape = n, lengths.max(initial=0)
    raised, divisors = rng.integers(rank, size=shape), rng.integers(h11, size=shape)
    # Past its length, a walk passes charge from a summand to itself.
    others = rng.integers(1, rank, size=shape) * (np.arange(shape[1]) < lengths[:, None])
    slots = np.full((n, rank * h11), max_charge, np.int32)
    up, down = raised * h11 + divisors, (raised + others) % rank * h11 + divisors
    kernels.walk(slots, up, down, 2 * max_charge)
    return slots.reshape(n, rank, h11) - max_charge


def regular_classes(problem: cyquest.Problem, n: int, rng: np.random.Generator) -> np.ndarray:
    """n whole states, in runs that share a class.

    It is regular, with a Kähler cone that is within the limit, if any such can be drawn.
    """
    wanted = -(-n // _STARTS_A_CLASS)
    # Uniform draws reach every class, and where few of them are regular the seeds fill in.
    drawn = _DRAWS_A_CLASS * wanted
    batch = problem.batch(
        np.vstack([problem.space.sample(drawn, rng), problem.space.seeds(drawn, rng)])
    )
    regular = batch.select(batch.holds(regularity) == 1)
    rows = list(islice((row for row, state in enumerate(regular) if _has_few_rays(state)), wanted))
    chosen = regular.states[rows] if rows else batch.states
    return chosen[np.arange(n) // _STARTS_A_CLASS % len(chosen)]


def _has_few_rays(state: cyquest.State) -> bool:
    if state.problem.polytope.h11 <= _SMALL_H11:
        return True
    state.problem.deadline.check()
    rays = double_description(state[kahler_walls], 2 * MAX_RAYS)
    return rays is not None and len(rays) <= MAX_RAYS
