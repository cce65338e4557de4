"""Fair samples: chi-squared tests against complete lists, and rates against the GNN sampler.

The rates need `pip install --no-deps dualgnn`. Name `fairness` or `rates` on the command line to
run only that. The network makes the rates take many minutes. `counting.py` has h491.
"""

import itertools
import sys
import tempfile
from contextlib import chdir
from functools import partial
from unittest import mock

import numpy as np
import torch
from scipy.stats import chisquare

import cyquest
from common import ladder, print_header, print_row, timed
from cyquest_plugins.polytopes import Polytope, named

SEEDS = range(10)
LISTED = 8  # points of the largest 2-face that is listed for the GNN sampler
MOSTLY_IRREGULAR = [
    [0, 1, 0, 1], [1, -1, 0, -2], [-1, -1, 1, 1], [-1, -1, 0, -1], [0, 0, -1, 0],
    [1, 0, 0, 0], [-1, -1, 0, 1], [0, 0, -1, 1], [1, -1, 0, 1], [1, 0, 0, 1],
]  # fmt: skip


def run(polytope: Polytope, *overrides: str) -> cyquest.Results:
    return cyquest.run(*overrides, polytope=polytope.vertices, quiet=True)


@mock.patch("cyquest_plugins.triangulations.listing.is_whole", lambda shape: False)
def fairness() -> None:
    """`flips` is made to walk, as it must on 2-faces too large to list."""
    print(f"Draws against the complete list, {len(SEEDS)} seeds. A seed passes at p > 0.01.\n")
    print_header(
        "polytope", "classes", "regular", "encoding", "agent", "draws", "passes", "median p"
    )
    cases = [("delta1", named("delta1"), 20_000), ("h11 = 12", Polytope(MOSTLY_IRREGULAR), 60_000)]
    for (name, polytope, budget), encoding in itertools.product(cases, ["faces", "flips"]):
        space = f"spaces.triangulation.encoding={encoding}"
        listed = run(polytope, "agent=exhaustive", space)
        classes = len(listed.solutions)
        share = f"{classes / listed.problem(0).space.count:.0%}"
        for agent in ["uniform", "random_walk"]:
            tests, totals = [], []
            for seed in SEEDS:
                limit = f"budget.evaluations={budget}"
                draws = run(polytope, f"agent={agent}", space, limit, f"seed={seed}").table["draws"]
                tests.append(chisquare(np.pad(draws, (0, classes - len(draws)))).pvalue)
                totals.append(draws.sum())
            passes = np.count_nonzero(np.array(tests) > 0.01)
            figures = f"{np.mean(totals):,.0f}", passes, f"{np.median(tests):.2g}"
            print_row([name, classes, share, encoding, agent, *figures])


def rates() -> None:
    """Independent classes a CPU second, with their heights.

    Ours is the effective sample size of a whole run, with set-up, tuning, counting and writing.
    The GNN sampler first fills a pool for each 2-face, and then combines the pools' members. By
    default a pool has 1,000, and takes a time in proportion. Here it has a few, and the small faces
    are listed, which is quicker. `with its pools` is the rate of 1,000 classes from pools of 1,000,
    scaled from those times. `from full pools` leaves out the network altogether, and counts each
    class as independent, though they share their faces. Of each h11's polytopes it is given the
    one with the smallest 2-faces.
    """
    print_header("h11", "uniform", "GNN with its pools", "ratio", "GNN from full pools", "ratio")
    torch.set_num_threads(1)
    _gnn(named("h23"), 2, 2, listed=0)  # loads the network
    for h11, budget, pool, wanted in [(100, 10_000, 4, 50), (200, 2000, 2, 10)]:
        polytope = min((Polytope(r["vertices"]) for r in ladder(h11)), key=_largest_face)
        run(polytope, "agent=uniform", "budget.solutions=1")  # loads the compiled code
        overrides = "agent=uniform", f"budget.evaluations={budget}"
        seconds, results = timed(partial(run, polytope, *overrides))
        notes = results.summary["notes"]
        ours = notes["effective_sample_size"] * notes["uniform"] / seconds
        filling, combining = _gnn(polytope, pool, wanted, listed=LISTED)
        cells = [
            (f"{1 / each:.3g}", f"{ours * each:,.0f}") for each in (filling + combining, combining)
        ]
        print_row([h11, f"{ours:,.0f}", *cells[0], *cells[1]])


def _gnn(polytope: Polytope, pool: int, wanted: int, listed: int) -> tuple[float, float]:
    """The CPU seconds for one member of every pool, and for one class from full pools."""
    theirs = polytope.to_cytools()
    options = {"max_npts": listed, "N_face_triangs": pool, "as_heights": True, "seed": 0}
    filling, classes = timed(
        partial(theirs.random_triangulations_gnn, wanted, as_generator=True, **options)
    )
    combining, count = timed(lambda: len(list(classes)))
    print(polytope, filling, combining, count, file=sys.stderr)
    return filling / pool, combining / max(count, 1)


def _largest_face(polytope: Polytope) -> int:
    return max(map(len, polytope.two_faces))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fairness, rates)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in sys.argv[1:] or parts:
            parts[name]()
            print()
