"""Fair samples: chi-squared tests, rates against CYTools' samplers, and mixing on h491.

The rates need `pip install --no-deps dualgnn`. Name some of `fairness`, `rates` and `mixing` on the
command line to run only those.
"""

import itertools
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, suppress
from functools import partial
from unittest import mock

import numpy as np
import torch
from scipy.stats import chisquare

import cyquest
from common import ladder, print_header, print_row, timed
from cyquest_plugins.polytopes import Polytope, named

SEEDS = range(10)
FAIR_SECONDS = 15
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
    print(
        "Independent samples a CPU second. Ours is the effective sample size of a whole run,\n"
        f"set-up and writing included, as the median of {len(SEEDS)} seeds. CYTools' samplers run\n"
        "once, and each of their draws counts as independent. The GNN first fills a pool for each\n"
        "2-face (1,000 by default, far fewer here), then combines the pools' members; its second\n"
        "row leaves out the filling. The h11 = 60 polytope has the smallest 2-faces of the six,\n"
        "which suits the GNN best.\n"
    )
    print_header("polytope", "sampler", "samples", "seconds", "samples a second", "uniform / this")
    torch.set_num_threads(1)
    sixty = min((Polytope(r["vertices"]) for r in ladder(60)), key=_largest_face)
    for name, polytope, budget, pool, wanted in [
        ("h23", named("h23"), 100_000, 50, 1000),
        ("h11 = 60", sixty, 6000, 2, 100),
    ]:
        run(polytope, "agent=uniform", "budget.evaluations=200")  # loads the compiled code
        own = []
        for seed in SEEDS:
            overrides = "agent=uniform", f"budget.evaluations={budget}", f"seed={seed}"
            seconds, results = timed(partial(run, polytope, *overrides))
            notes = results.summary["notes"]
            own.append((notes["effective_sample_size"] * notes["uniform"], seconds))
        ours = sorted(own, key=lambda pair: pair[0] / pair[1])[len(own) // 2]
        rows = {"uniform": ours}

        theirs = polytope.to_cytools()
        gnn = partial(theirs.random_triangulations_gnn, as_heights=True, as_generator=True, seed=0)
        filling, draws = timed(partial(gnn, wanted, N_face_triangs=pool))
        drawing, count = timed(partial(_count, draws))
        rows[f"random_triangulations_gnn, pools of {pool}"] = count, filling + drawing
        rows["random_triangulations_gnn, from full pools"] = count, drawing
        if polytope is sixty:
            # With the default step it finds no wall here, and gives up.
            fair = theirs.random_triangulations_fair(
                walk_step_size=0.05, progress_bar=False, seed=0
            )
            seconds, count = timed(partial(_count, fair, FAIR_SECONDS))
            rows["random_triangulations_fair"] = count, seconds
        for sampler, (count, seconds) in rows.items():
            rate = max(count, 1) / seconds
            below, above = ("", "") if count else ("< ", "> ")
            figures = f"{below}{rate:,.2f}", f"{above}{ours[0] / ours[1] / rate:,.0f}"
            print_row([name, sampler, f"{count:,}", f"{seconds:.2f}", *figures])


def mixing() -> None:
    print("Chains on the regular states of h491, one seed.\n")
    columns = ["burn_in", "thinning", "acceptance", "draws", "effective_sample_size", "r_hat"]
    print_header("chains", "evaluations", "seconds", *columns, "verdict")
    chains, budget = 8, 2500
    overrides = "agent=uniform", f"agent.chains={chains}", f"budget.evaluations={budget}"
    seconds, results = timed(partial(run, named("h491"), *overrides))
    notes = results.summary["notes"]
    figures = ("infinite" if notes[name] is None else f"{notes[name]:.4g}" for name in columns)
    verdict = notes.get("why_not_uniform", "uniform")
    print_row([chains, f"{budget:,}", f"{seconds:.0f}", *figures, verdict])


def _largest_face(polytope: Polytope) -> int:
    return max(map(len, polytope.two_faces))


def _count(items: Iterator[object], seconds: float = 0) -> int:
    """How many items come, within this much CPU time if it is given."""
    count = 0
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    with suppress(KeyboardInterrupt):
        for _ in items:
            count += 1
    signal.setitimer(signal.ITIMER_PROF, 0)
    return count


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fairness, rates, mixing)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in sys.argv[1:] or parts:
            parts[name]()
            print()
