"""Rewards, from the fitness after a move, before it, and at its best so far in the episode."""

import numpy as np


def difference(fitness: np.ndarray, previous: np.ndarray, best: np.ndarray) -> np.ndarray:
    """The change in fitness."""
    return fitness - previous


def best_so_far(fitness: np.ndarray, previous: np.ndarray, best: np.ndarray) -> np.ndarray:
    """The fitness less the best of the episode so far."""
    return fitness - best
