"""Polytopes that nothing was tuned on, made afresh from a seed."""

import contextlib
from functools import cache

import numpy as np

import cyquest
from common import ladder
from cyquest_plugins.polytopes import Polytope

_STEPS = 60


@cache
def unseen(h11: int, seed: int = 0) -> Polytope:
    """A favorable polytope within 4% of this h11, from a random walk away from a test polytope."""
    rng = np.random.default_rng([h11, seed])
    starts = [r for size in range(h11 - 8, h11 + 5) for r in ladder(size)]
    known = {(record["h11"], record["h21"]) for record in starts}
    while True:
        polytope = Polytope(starts[rng.integers(len(starts))]["vertices"])
        for _ in range(_STEPS):
            # Taking a vertex from the dual makes the polytope larger.
            grow = rng.random() < 0.5
            proposal = whittled(polytope.dual(), rng).dual() if grow else whittled(polytope, rng)
            if abs(proposal.h11 - h11) <= 3 + h11 / 8:
                polytope = proposal
            new = (polytope.h11, polytope.h21) not in known
            if new and polytope.favorable and abs(polytope.h11 - h11) <= h11 // 25:
                return polytope


def override(polytope: Polytope) -> str:
    return f"polytope.vertices={polytope.vertices.tolist()}".replace(" ", "")


def whittled(polytope: Polytope, rng: np.random.Generator) -> Polytope:
    """Without one of its vertices, if that leaves it reflexive."""
    points = polytope.all_points
    for vertex in rng.permutation(polytope.vertices):
        with contextlib.suppress(cyquest.UserError):
            return Polytope(points[(points != vertex).any(axis=1)])
    return polytope
