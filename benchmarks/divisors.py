"""The topology of the prime divisors and the rays of the Mori cap, against CYTools.

    python benchmarks/divisors.py [--h11 23 100]

cyquest gets bare random states through the batch API. CYTools gets some of the same classes with
their FRSTs ready made. For the topology it only computes the intersection numbers and c2, from
which the rest would follow. For the rays it runs `mori_cone_cap` and `extremal_rays` on one thread,
by the quicker of its two methods, and the rays must be the same.
"""

import argparse
from functools import partial
from typing import Any

import numpy as np

import cyquest
from common import ladder, print_header, print_row, timed
from cyquest_plugins.polytopes import Polytope, import_cytools
from volume import frst_of, polytope_at, regular_states

COMPOSITION = cyquest.make_problem("search=triangulations").composition
RAYS_UP_TO, METHODS = 30, ("lp", "nnls")


def peer_topology(frst: Any) -> None:
    cy = frst.get_cy()
    cy.intersection_numbers()
    cy.second_chern_class()


def peer_rays(frst: Any, method: str) -> np.ndarray:
    return frst.get_cy().mori_cone_cap(in_basis=True).extremal_rays(method=method)


def fresh_frst(state: cyquest.State) -> Any:
    frst = frst_of(state)
    frst.polytope().glsm_basis(points=frst.labels)  # once a polytope, so not timed
    return frst


def compared(ours: float, theirs: float | None) -> list[str]:
    own = f"{ours * 1e6:,.1f} µs" if ours < 1e-3 else f"{ours * 1e3:,.1f} ms"
    return [own, f"{theirs * 1e3:,.0f} ms", f"{theirs / ours:,.0f}×"] if theirs else [own, "", ""]


def measure(h11: int, with_rays: bool) -> list[Any]:
    # Of the test polytopes with h11 = 30, this has the fewest walls, and so suits CYTools best.
    polytope = Polytope(ladder(30)[-1]["vertices"]) if h11 == 30 else polytope_at(h11)
    problem = cyquest.Problem(COMPOSITION, polytope)
    states = regular_states(problem, 256 if h11 <= 100 else 4)
    problem.batch(states[:1])["divisor_topology"]  # loads the kernels
    ours = min(timed(lambda: problem.batch(states)["divisor_topology"])[0] for _ in range(3))
    some = list(problem.batch(np.unique(states, axis=0)[: 7 if h11 <= RAYS_UP_TO else 1]))
    theirs = np.median([timed(partial(peer_topology, fresh_frst(state)))[0] for state in some])
    cells = [h11, *compared(ours / len(states), theirs)]
    if not with_rays:
        return [*cells, "", "", "", ""]

    some[0]["regular"]  # of them all, so not timed
    own = [timed(partial(state.__getitem__, "mori_rays")) for state in some]
    peer_times = []
    for state, (_, rays) in zip(some[: 3 if h11 <= 15 else 1], own, strict=False):
        if h11 <= RAYS_UP_TO:
            runs = [timed(partial(peer_rays, fresh_frst(state), method)) for method in METHODS]
            peer_times.append(min(seconds for seconds, _ in runs))
            in_basis = rays[:, problem.polytope.divisor_basis]
            assert all(sorted(found.tolist()) == sorted(in_basis.tolist()) for _, found in runs)
    peer = np.median(peer_times) if peer_times else None
    return [*cells, len(own[0][1]), *compared(np.median([seconds for seconds, _ in own]), peer)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--h11", type=int, nargs="+", default=[8, 15, 23, 30, 60, 100, 200, 491])
    parser.add_argument("--rays-up-to", type=int, default=491, help="h491 takes minutes")
    arguments = parser.parse_args()
    import_cytools().config.n_threads = 1
    measure(8, True)  # loads the kernels and the libraries
    print_header("h11", "topology", "CYTools", "ratio", "Mori rays", "time", "CYTools", "ratio")
    for h11 in arguments.h11:
        print_row(measure(h11, h11 <= arguments.rays_up_to))


if __name__ == "__main__":
    main()
