"""The topology of a class's prime divisors, and the generators of its Mori cap."""

import numpy as np

import cyquest
from cyquest import Batch, Problem, State
from cyquest_plugins.threefold import threefold, triple_intersections
from cyquest_plugins.triangulations import circuits, regularity, triangles

from . import verify
from .mori import MoriCap
from .topology import PrimeDivisors, Topology


def _prime_divisors(problem: Problem) -> PrimeDivisors:
    return PrimeDivisors(problem.polytope, problem.constant(threefold))


def _mori_cap(problem: Problem) -> MoriCap:
    return MoriCap(problem.polytope)


@cyquest.quantity(reads=triple_intersections, batched=True)
def divisor_topology(batch: Batch) -> Topology:
    """The Hodge numbers and the kind of each divisor, as the arrays of `Topology`."""
    return batch.workspace(_prime_divisors).topology(batch[triple_intersections])


@cyquest.quantity(reads=divisor_topology, batched=True, verify=verify.verify_hodge_numbers)
def divisor_hodge_numbers(batch: Batch) -> np.ndarray:
    """(h00, h01, h02, h11) for each of `points[1:]`; of one component, where there are several."""
    return batch[divisor_topology].hodge_numbers


@cyquest.quantity(reads=(triangles, circuits), requires=regularity, verify=verify.verify_mori_rays)
def mori_rays(state: State) -> np.ndarray:
    """The primitive extremal rays of the Mori cap: curves, by their degrees on each of `points`."""
    cap = state.workspace(_mori_cap)
    return cap.rays(state[triangles], state[circuits], state.problem.deadline)
