"""Objectives that count divisors of one kind, or generators of the Mori cap."""

from collections.abc import Callable
from functools import partial

import numpy as np

import cyquest
from cyquest import Batch, State
from cyquest_plugins.threefold import threefold
from cyquest_plugins.triangulations import regularity

from . import verify
from .quantities import divisor_hodge_numbers, divisor_topology, mori_rays

_ABOVE_ANY_COUNT = 10_000.0


def _count_of_divisors(function: Callable[[Batch], np.ndarray]) -> cyquest.Term:
    return cyquest.objective(
        reads=divisor_topology,
        requires=regularity,
        batched=True,
        invariant=True,
        penalty=_ABOVE_ANY_COUNT,
        records=divisor_hodge_numbers,
        verify=partial(verify.verify_count, function.__name__),
    )(function)


def _components(batch: Batch, marked: np.ndarray) -> np.ndarray:
    return marked @ batch[threefold].multiplicities[1:]


@_count_of_divisors
def rigid_divisors(batch: Batch) -> np.ndarray:
    """The number of prime toric divisors with h01 = h02 = 0, which the polytope alone decides."""
    return _components(batch, batch[divisor_topology].rigid)


@_count_of_divisors
def del_pezzos(batch: Batch) -> np.ndarray:
    """The number of prime toric divisors that pass the necessary test for a del Pezzo surface."""
    return _components(batch, batch[divisor_topology].del_pezzo)


@_count_of_divisors
def diagonal_del_pezzos(batch: Batch) -> np.ndarray:
    """The number of del Pezzo divisors that can shrink to a point by themselves."""
    return _components(batch, batch[divisor_topology].diagonal)


@_count_of_divisors
def k3_divisors(batch: Batch) -> np.ndarray:
    """The number of prime toric divisors that are K3 surfaces."""
    return _components(batch, batch[divisor_topology].k3)


@cyquest.objective(
    reads=mori_rays,
    invariant=True,
    penalty=_ABOVE_ANY_COUNT,
    records=mori_rays,
    verify=verify.verify_mori_generators,
)
def mori_generators(state: State) -> int:
    """The number of extremal rays of the Mori cap, which are the facets of the Kähler cone K."""
    return len(state[mori_rays])
