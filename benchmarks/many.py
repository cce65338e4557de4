"""Runs over a file of polytopes that nothing was tuned on, and the export of many solutions.

python benchmarks/many.py [shared] [threads] [export] [--agent NAME] [--seeds N] [--each N]
"""

import argparse
import itertools
import json
import tempfile
from pathlib import Path

import numpy as np

import cyquest
from common import ladder, print_header, print_row, python
from cyquest_plugins.polytopes import Polytope
from unseen import override, unseen, whittled

POLYTOPES = 200
# The values of h11 in a file, and the weight of `volume`.
FILES = {
    "largest volume, h11 from 20 to 50": (range(20, 51), 1),
    "least volume, h11 from 36 to 44": (range(36, 45), -1),
}


def write_polytopes(path: Path, h11s: range, count: int) -> str:
    """A file of different polytopes from random walks, as the override that names it."""
    rng, polytopes = np.random.default_rng(h11s.start), {}
    starts = itertools.cycle(record["vertices"] for h11 in h11s for record in ladder(h11))
    while len(polytopes) < count:
        polytope = Polytope(next(starts))
        for step in range(1, 61):
            # Taking a vertex from the dual makes the polytope larger.
            grow = rng.random() < 0.5
            proposal = whittled(polytope.dual(), rng).dual() if grow else whittled(polytope, rng)
            polytope = proposal if proposal.h11 in h11s else polytope
            if step % 10 == 0 and len(polytopes) < count:
                description = polytope.describe()
                vertices = description.pop("vertices")
                polytopes.setdefault(json.dumps(description), vertices)
    path.write_text("".join(json.dumps(vertices) + "\n" for vertices in polytopes.values()))
    return f"polytope.file={path}"


def shared(folder: Path, arguments: argparse.Namespace) -> None:
    total, runs = POLYTOPES * arguments.each, itertools.count()
    budgets = {
        f"Equal split of {total:,}": f"budget.evaluations={arguments.each}",
        f"Shared {total // 5:,}": f"budget.total_evaluations={total // 5}",
    }
    print_header("Best log10 volume", "Seed", *budgets)
    for name, (h11s, weight) in FILES.items():
        file = write_polytopes(folder / "polytopes.jsonl", h11s, POLYTOPES)
        search = ["search=volume", f"terms.volume.weight={weight}", f"agent={arguments.agent}"]
        for seed in range(arguments.seeds):
            results = (
                cyquest.run(search, file, budget, f"seed={seed}", place, quiet=True)
                for budget in budgets.values()
                for place in [f"hydra.run.dir={folder}/{next(runs)}"]
            )
            print_row([name, seed, *(f"{r.summary['best']['volume']:.3f}" for r in results)])


def threads(folder: Path, arguments: argparse.Namespace) -> None:
    file = write_polytopes(folder / "polytopes.jsonl", range(20, 51), 40)
    jobs = {
        f"`volume` with `{arguments.agent}`, 40 polytopes, 300 evaluations each": [
            *("search=volume", f"agent={arguments.agent}", file, "budget.evaluations=300")
        ],
        "All volumes of the 1,197 polytopes with h11 = 4": [
            *("search=volume", "agent=exhaustive", "polytope=ks4")
        ],
    }
    print_header("Whole process", "One thread, s", "`threads=2`, s", "Speed-up", "Same export")
    for number, (name, job) in enumerate(jobs.items()):
        paths = [folder / f"{number}-{count}" for count in (1, 2)]
        one, two = (
            python("-m", "cyquest", "run", *job, f"threads={count}", f"hydra.run.dir={path}").wall
            for count, path in enumerate(paths, 1)
        )
        first, second = (list(cyquest.load(path).solutions) for path in paths)
        print_row([name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", first == second])


def export(folder: Path, _: argparse.Namespace) -> None:
    listed = ["agent=exhaustive", "keep=null", "budget.solutions=100000"]
    jobs = {
        "100,000 classes, h11 = 30": [override(unseen(30))],
        "100,000 volumes, h11 = 23": ["search=volume"],
    }
    forms = {"JSON Lines": [], "CSV": ["--format", "csv"], "`--limit 1`": ["--limit", 1]}
    print_header("`export`, whole process", "MB written", *(f"{form}, s (MB)" for form in forms))
    for number, (name, job) in enumerate(jobs.items()):
        path = cyquest.run(job, listed, f"hydra.run.dir={folder}/{number}", quiet=True).path
        done = [python("-m", "cyquest", "export", path, *form) for form in forms.values()]
        size = len(done[0].output) / 2**20
        print_row([name, f"{size:.0f}", *(f"{p.wall:.2f} ({p.megabytes:.0f})" for p in done)])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shared, threads, export)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--agent", default="dqn")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--each", type=int, default=100, help="evaluations in the equal split")
    arguments = parser.parse_args()
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as temporary:
            parts[part](Path(temporary), arguments)
        print()
