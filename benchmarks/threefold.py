"""Intersection numbers and c2 of a new class, and the walls of its Kähler cone, against CYTools.

    python benchmarks/threefold.py [--h11 23 100]

cyquest gets bare random states through the batch API. CYTools gets a sample of the same classes
with their FRSTs ready made. Both give the sparse intersection numbers, and the results must agree.
CYTools takes its quickest path, `intersection_numbers(pushed_down=True)` of the fan, and skips c2.
"""

import argparse
from functools import partial
from typing import Any

import numpy as np

import cyquest
from common import print_header, print_row, timed
from volume import frst_of, problem_at, regular_states

WALLS_UP_TO = 60


def topology(batch: cyquest.Batch) -> tuple[np.ndarray, np.ndarray]:
    return batch["triple_intersections"], batch["component_chern_numbers"]


def peer_topology(frst: Any) -> dict[tuple[int, ...], float]:
    return frst.fan().intersection_numbers(pushed_down=True, copy=False)


def measure(h11: int) -> list[Any]:
    problem = problem_at(h11)
    states = np.unique(regular_states(problem, 100 if h11 <= 100 else 6), axis=0)
    topology(problem.batch(states[:2]))  # loads the kernels
    batch = problem.batch(states[2:])
    ours = timed(partial(topology, batch))[0] / len(batch)

    theirs, our_walls, their_walls = [], [], []
    for state in list(batch)[: 5 if h11 <= 30 else 2]:
        frst = frst_of(state)
        frst.polytope().glsm_basis(points=frst.labels)  # once a polytope, so not timed
        seconds, numbers = timed(partial(peer_topology, frst))
        theirs.append(seconds)
        triples = state["triple_intersections"].tolist()
        found = {tuple(sorted(row[:3])): row[3] for row in triples if row[3]}
        assert found == {key: round(number) for key, number in numbers.items() if round(number)}
        if h11 <= WALLS_UP_TO:
            cy = frst.get_cy()
            seconds, cap = timed(partial(cy.mori_cone_cap, in_basis=True, format="sparse"))
            their_walls.append(seconds)
            seconds, walls = timed(partial(state["threefold"].walls, state["triangles"]))
            our_walls.append(seconds)
            assert sorted(walls.tolist()) == sorted(cap.toarray().tolist())

    peer = np.median(theirs)
    cells = [h11, f"{ours * 1e6:,.0f} µs", f"{peer * 1e3:,.1f} ms", f"{peer / ours:,.0f}×"]
    if not our_walls:
        return [*cells, "", "", ""]
    ours, peer = min(our_walls), min(their_walls)
    return [*cells, f"{ours * 1e3:.2f} ms", f"{peer * 1e3:,.0f} ms", f"{peer / ours:,.0f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--h11", type=int, nargs="+", default=[8, 15, 23, 60, 100, 491])
    sizes = parser.parse_args().h11
    print_header("h11", "κ and c2", "CYTools", "ratio", "walls of K", "mori_cone_cap", "ratio")
    for h11 in sizes:
        print_row(measure(h11))


if __name__ == "__main__":
    main()
