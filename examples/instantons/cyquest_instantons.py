"""Effective divisors D with χ(O_D) = 1, as a rigid divisor that carries an instanton must have."""

from typing import Any

import numpy as np

import cyquest
from cyquest_plugins.threefold import basis, intersection_numbers, second_chern_class


class Divisor(cyquest.Space):
    """A non-negative combination of the basis divisors. A move adds or removes one of them."""

    needs = ("triangulation",)
    records = (basis, "divisor")

    def __init__(self, problem: cyquest.Problem, max_coefficient: int = 2) -> None:
        self.sizes = np.full(len(problem.polytope.divisor_basis), max_coefficient + 1)
        self.n_moves = 2 * len(self.sizes)

    def mask(self, states: np.ndarray) -> np.ndarray:
        return np.hstack([states + 1 < self.sizes, states > 0])

    def move(self, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
        removes, slot = np.divmod(moves, len(self.sizes))
        moved = states.copy()
        moved[np.arange(len(states)), slot] += 1 - 2 * removes
        return moved


@cyquest.quantity(batched=True, reads="divisor")
def divisor(batch: cyquest.Batch) -> np.ndarray:
    """The divisor's coefficients in the basis."""
    return batch["divisor"]


@cyquest.constraint(reads=("triangulation", "divisor"), requires="regularity")
def arithmetic_genus(state: cyquest.State, genus: int = 1) -> float:
    """χ(O_D) = D³/6 + c2·D/12 equals `genus`. The score falls off with the distance from it."""
    d = state["divisor"].astype(np.int64)
    chi = (2 * state[intersection_numbers] @ d @ d @ d + state[second_chern_class] @ d) // 12
    return 1 / (1 + abs(chi - genus))


@cyquest.hookimpl
def cyquest_spaces() -> dict[str, type[cyquest.Space]]:
    return {"divisor": Divisor}


@cyquest.hookimpl
def cyquest_quantities() -> dict[str, cyquest.Quantity]:
    return {"divisor": divisor}


@cyquest.hookimpl
def cyquest_terms() -> dict[str, cyquest.Term]:
    return {"arithmetic_genus": arithmetic_genus}


@cyquest.hookimpl
def cyquest_searches() -> dict[str, dict[str, Any]]:
    parts = ["/spaces/triangulation", "/spaces/divisor", "/terms/arithmetic_genus"]
    return {
        "instantons": {
            "defaults": [*parts, {"override /polytope": "delta3"}],
            "episode_length": 50,
            "default_budget": {"seconds": 30, "patience": 1000},
        }
    }
