"""The topology of a class's threefold, and its Kähler cone."""

import numpy as np

import cyquest
from cyquest import Batch, State
from cyquest_plugins.triangulations import regularity, triangles

from . import responses, sensitivity, verify
from .geometry import Threefold


@cyquest.quantity(reads=())
def threefold(state: State) -> Threefold:
    """The polytope's `Threefold`, whose methods take a class's triangles."""
    return Threefold(state.problem.polytope)


@cyquest.quantity(reads=(), verify=verify.verify_basis)
def basis(state: State) -> np.ndarray:
    """CYTools' default basis of toric divisors: a row of coefficients over `points` for each."""
    return state[threefold].basis


def _cubes(batch: Batch) -> np.ndarray:
    return batch[triple_intersections][:, 1 - batch[threefold].n_points :, 3]


def _cube_changes(batch: Batch, mask: np.ndarray) -> np.ndarray:
    space = batch.problem.spaces[responses.SPACE]
    changes = space.flips_at_points(batch, -responses.dual_lengths(batch))
    return space.of_flips(batch, mask, changes[:, 1:])


def _normal_degrees(batch: Batch) -> np.ndarray:
    """D_a.D_a.D_b and D_b.D_b.D_a for each of the `curves`."""
    first = batch[triangles].shape[1]
    return batch[triple_intersections][:, first : 1 - batch[threefold].n_points, 3]


def _normal_degree_changes(batch: Batch, mask: np.ndarray) -> np.ndarray:
    n_points, pairs = batch[threefold].n_points, batch[curves].astype(np.int32)
    changes = [
        sensitivity.normal_degree_changes(own, n_points, flips.circuits, flips.lengths)
        for own, flips in zip(pairs, responses.flips_of(batch), strict=True)
    ]
    return responses.of_moves(batch, mask, changes)


_KAPPA = [
    cyquest.Response(_cubes, (-40, 16, 1), True, responses.SPACE, _cube_changes),
    cyquest.Response(_normal_degrees, (-16, 16, 1), False, responses.SPACE, _normal_degree_changes),
]


@cyquest.quantity(reads=triangles, responses=_KAPPA, verify=verify.verify_intersection_numbers)
def intersection_numbers(state: State) -> np.ndarray:
    """The symmetric tensor kappa, in the basis."""
    return state[threefold].intersection_numbers(state[triangles])


@cyquest.quantity(reads=triangles, verify=verify.verify_second_chern_class)
def second_chern_class(state: State) -> np.ndarray:
    """c2.D for each basis element D."""
    return state[threefold].second_chern_class(state[triangles])


@cyquest.quantity(reads=triangles, verify=verify.verify_walls)
def kahler_walls(state: State) -> np.ndarray:
    """The walls of the Kähler cone K in the basis, redundant ones included."""
    return state[threefold].walls(state[triangles])


@cyquest.quantity(reads=triangles, requires=regularity, verify=verify.verify_rays)
def kahler_rays(state: State) -> np.ndarray:
    """The primitive extremal rays of K, in the basis."""
    return state[threefold].rays(state[triangles], state.problem.deadline)


@cyquest.quantity(reads=triangles, batched=True, responses=_KAPPA, verify=verify.verify_triples)
def triple_intersections(batch: Batch) -> np.ndarray:
    """Rows (a, b, c, D_a.D_b.D_c) over `points`, at any h11; the triples left out vanish."""
    return batch[threefold].all_triples(batch[triangles], batch.in_threads)


@cyquest.quantity(reads=triple_intersections, batched=True, verify=verify.verify_curves)
def curves(batch: Batch) -> np.ndarray:
    """The pairs of points whose divisors meet in a curve: the edges of the triangles."""
    return batch[threefold].curves_in(batch[triple_intersections])


@cyquest.quantity(reads=(), verify=verify.verify_components)
def component_points(state: State) -> np.ndarray:
    """The point of each of the h11 + 4 prime divisors. On a favorable polytope, 1, 2, 3, ..."""
    return state[threefold].component_points


@cyquest.quantity(
    reads=triangles,
    responses=_KAPPA,
    records=component_points,
    verify=verify.verify_component_intersections,
)
def component_intersections(state: State) -> np.ndarray:
    """Rows (i, j, k, D_i.D_j.D_k) over the prime divisors; the triples left out vanish."""
    return state[threefold].component_triples(state[triangles])


@cyquest.quantity(
    reads=triple_intersections,
    batched=True,
    records=component_points,
    verify=verify.verify_component_chern_numbers,
)
def component_chern_numbers(batch: Batch) -> np.ndarray:
    """c2.D for each prime divisor D."""
    return batch[threefold].component_chern_numbers(batch[triple_intersections])
