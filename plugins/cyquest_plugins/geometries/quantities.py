"""The providers that stand in for the quantities of a toric threefold."""

from typing import Any

import numpy as np

import cyquest
from cyquest import State

from .topology import Topology

REPLACED = ("basis", "intersection_numbers", "second_chern_class", "kahler_rays", "kahler_walls")


def _topology(state: State) -> Topology:
    if not isinstance(state.problem.polytope, Topology):
        raise cyquest.UserError("this quantity comes from geometry.file, which is not set")
    return state.problem.polytope


@cyquest.quantity(reads=())
def geometry(state: State) -> dict[str, Any]:
    """With `geometry.file`: the threefold, with the keys that such a file has."""
    return _topology(state).data


@cyquest.quantity(reads=(), records=geometry)
def given_basis(state: State) -> np.ndarray:
    """With `geometry.file`: the file's own basis of divisors, as the unit matrix."""
    return np.eye(_topology(state).h11, dtype=np.int64)


@cyquest.quantity(reads=())
def given_intersection_numbers(state: State) -> np.ndarray:
    """With `geometry.file`: the symmetric tensor kappa."""
    return _topology(state).kappa


@cyquest.quantity(reads=())
def given_second_chern_class(state: State) -> np.ndarray:
    """With `geometry.file`: c2.D for each basis element D."""
    return _topology(state).c2


@cyquest.quantity(reads=())
def given_kahler_rays(state: State) -> np.ndarray:
    """With `geometry.file`: the primitive extremal rays of the Kähler cone."""
    return _topology(state).rays


@cyquest.quantity(reads=())
def given_kahler_walls(state: State) -> np.ndarray:
    """With `geometry.file`: the walls of the Kähler cone."""
    return _topology(state).walls
