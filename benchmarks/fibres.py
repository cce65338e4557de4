"""All 2D fibres against CYTools, and how often the learners solve the papers' searches.

    python benchmarks/fibres.py [--seeds 20] [--processes]

Times are CPU milliseconds a polytope. Both sides' fibres are compared as sets of vertices.
"""

import argparse
import gzip
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import cyquest
from common import DATA, ladder, print_header, print_row, python, timed
from cyquest_plugins.fibrations import fibres
from cyquest_plugins.polytopes import Polytope, import_cytools, named

Vertices = list[list[int]]

CYTOOLS = """
import json, sys
from cytools import Polytope
polytopes = (Polytope(json.loads(line)) for line in open(sys.argv[1]))
print(sum(len(polytope.find_2d_reflexive_subpolytopes()) for polytope in polytopes))
"""
SECOND_CASE = ["spaces.path.indices=[3,1,2]", "spaces.path.start=[50,50]"]
# A fifth of the default budget; the same seed with the whole budget begins with the same moves.
SHORT = "budget.evaluations=6000"


def run(folder: Path, *overrides: Any) -> cyquest.Results:
    path = Path(tempfile.mkdtemp(dir=folder)) / "run"
    return cyquest.run(*overrides, f"hydra.run.dir={path}", quiet=True)


def as_sets(polygons: Any) -> set[frozenset[tuple[int, ...]]]:
    return {frozenset(map(tuple, np.asarray(vertices).tolist())) for vertices in polygons}


def compare(polytopes: list[Vertices]) -> tuple[int, np.ndarray]:
    """The number of fibres, and seconds for (CYTools, cyquest) by (set-up, search)."""

    def prepared(vertices: Vertices) -> Any:
        polytope = import_cytools().Polytope(vertices)
        polytope.points(), polytope.dual().vertices()
        return polytope

    seconds = np.zeros((2, 2))
    seconds[0, 0], theirs = timed(lambda: [prepared(vertices) for vertices in polytopes])
    seconds[0, 1], expected = timed(lambda: [p.find_2d_reflexive_subpolytopes() for p in theirs])
    seconds[1, 0], ours = timed(lambda: [Polytope(vertices) for vertices in polytopes])
    seconds[1, 1], found = timed(lambda: [fibres(polytope, 2) for polytope in ours])
    for own, other in zip(found, expected, strict=True):
        assert as_sets(own) == as_sets(polygon.vertices() for polygon in other)
    return sum(map(len, found)), seconds


def listing_table(folder: Path) -> None:
    with gzip.open(DATA / "ks_h11_1_to_5.jsonl.gz", "rt") as file:
        small = [json.loads(line)["vertices"] for line in file][::6]
    groups = {f"h11 <= 5, {len(small):,} polytopes": small}
    groups |= {f"h11 = {h}": [r["vertices"] for r in ladder(h)] for h in (10, 30, 100, 200)}
    groups["h491"] = [named("h491").vertices.tolist()]
    compare(small[:20])
    print_header(
        "Polytopes", "Fibres", "CYTools", "`fibres`", "Ratio", "CYTools, from vertices",
        "`fibres`, from vertices", "Ratio",
    )  # fmt: skip
    results = {name: compare(polytopes) for name, polytopes in groups.items()}
    for name, (count, seconds) in results.items():
        cells = [name, count]
        each = 1000 * seconds / len(groups[name])
        for theirs, ours in (each[:, 1], each.sum(axis=1)):
            cells += [f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}"]
        print_row(cells)


def process_table(folder: Path) -> None:
    """Whole processes on a file, by CPU time. cyquest has its default agent."""
    with gzip.open(DATA / "ks_h11_1_to_5.jsonl.gz", "rt") as file:
        polytopes = [json.loads(line)["vertices"] for line in file][::2]
    (source := folder / "file.jsonl").write_text("".join(f"{v}\n" for v in polytopes))
    theirs = python("-c", CYTOOLS, source)
    search = ["search=fibres", "spaces.subspace.dim=2", f"polytope.file={source}"]
    python("-m", "cyquest", "run", "search=fibres", f"hydra.run.dir={folder}/compiling")
    ours = python("-m", "cyquest", "run", *search, f"hydra.run.dir={folder}/run").cpu
    export = python("-m", "cyquest", "export", folder / "run")
    assert export.output.count("\n") == int(theirs.output)
    print_header("Polytopes", "CYTools, s", "`cyquest run`, s", "Ratio", "With `export`")
    ratios = (f"{theirs.cpu / seconds:.1f}" for seconds in (ours, ours + export.cpu))
    print_row([f"{len(polytopes):,}", f"{theirs.cpu:.1f}", f"{ours:.1f}", *ratios])


def learning_table(folder: Path, seeds: int) -> None:
    cases: list[tuple[str, str, list[str], Any]] = [
        ("8 fibres of delta5", "dqn", ["search=fibres"], 8),
        ("2 pairs of delta6", "dqn", ["search=fibrations"], 2),
    ]
    for agent in ("dqn", "q_table"):
        cases.append(("Fermat, (21, 37)", agent, ["search=fermat", SHORT], [21, 37]))
        cases.append(("Fermat, (8, 37)", agent, ["search=fermat", SHORT, *SECOND_CASE], [8, 37]))
    print_header("Goal", "Agent", "Seeds that reach it", "Median evaluations", "Most")
    for name, agent, overrides, goal in cases:
        needed = []
        for seed in range(seeds):
            results = run(folder, overrides, f"agent={agent}", f"seed={seed}")
            if len(results.solutions) == goal:
                needed.append(results.table.evaluation.max())
            elif results.summary["best"] and results.solutions[0].path == goal:
                needed.append(results.table.evaluation[0])
        spread = [f"{np.median(needed):,.0f}", f"{max(needed):,}"] if needed else ["", ""]
        print_row([name, f"`{agent}`", f"{len(needed)} of {seeds}", *spread])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--processes", action="store_true", help="only the first table")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        process_table(Path(scratch))
        if not arguments.processes:
            listing_table(Path(scratch))
            learning_table(Path(scratch), arguments.seeds)
