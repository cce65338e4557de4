"""Whole processes against their peers, on jobs that take the peer just over ten seconds.

The peer goes first, and what it gets done sets the job. Both sides run on one thread, and are timed
by the CPU. Part of wide.py.
"""

import gzip
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import bundles
import cyquest
import regularity
import volume
from cases import FOLDERS, cases, cli, cli_run
from common import DATA, Process, print_header, print_row, python
from cyquest_plugins.polytopes import named
from unseen import override, unseen

PEERS = Path(__file__).with_name("peers.py")
# A run that is this slow has lost by any measure.
CUTOFF = "budget.seconds=20"


def peer(job: str, *inputs: Any) -> tuple[int, float]:
    """How many items the peer does, and its seconds."""
    file = next(FOLDERS)
    file.write_text(json.dumps(inputs, default=np.ndarray.tolist))
    process = python(PEERS, job, file)
    return int(process.output.split()[-1]), process.cpu


def states_for(job: str, problem: cyquest.Problem) -> list[Any]:
    if job == "regularity":
        states = problem.space.sample(20, np.random.default_rng(0))
        return regularity.matrices(problem.batch(states))
    if job in ("volume", "axions", "divisors"):
        batch = problem.batch(volume.regular_states(problem, 100))
        return [problem.polytope.vertices, *(volume.record_of(state)["heights"] for state in batch)]
    return bundles.numpy_inputs(bundles.of_one_class(problem))


def summary_of(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "summary.json").read_text())


def with_export(process: Process, folder: Path) -> float:
    return process.cpu + cli("export", folder).cpu


def scoring(agents: Sequence[str]) -> None:
    """Each agent gets as many evaluations as the peer scored states. Its time includes `export`."""
    print_header("Search, h11", "States", "Peer, s", *(f"`{agent}`" for agent in agents))
    for name, overrides, job in cases():
        if job:
            count, seconds = peer(job, *states_for(job, cyquest.make_problem(overrides)))
            cells = [name, f"{count:,}", f"{seconds:.1f}"]
            for agent in agents:
                if (agent, job) == ("exhaustive", "bundle_terms"):
                    cells.append("–")  # it prunes, and scores next to nothing
                    continue
                limit = f"budget.evaluations={count}"
                process, folder = cli_run(*overrides, f"agent={agent}", limit, CUTOFF)
                cut = summary_of(folder)["stopped_by"] == "seconds"
                cells.append(f"{'< ' * cut}{seconds / with_export(process, folder):.1f}")
            print_row(cells)


def _goals() -> Iterator[tuple[str, str, float, list[str], str]]:
    """A job, its peer and the peer's seconds, its overrides, and the agent that suits it."""
    for polytope, job, agent in [
        (unseen(20), "ntfe_frts", "exhaustive"),
        (unseen(50), "random_triangulations_fast", "uniform"),
        (unseen(150), "random_triangulations_fast", "anneal"),
        (named("h491"), "random_triangulations_fast", "anneal"),
    ]:
        count, seconds = peer(job, polytope.vertices)
        overrides = [override(polytope), f"budget.solutions={count}"]
        yield f"{count:,} triangulations at h11 = {polytope.h11}", job, seconds, overrides, agent
    with gzip.open(DATA / "ks_h11_1_to_5.jsonl.gz") as lines:
        small = [record["vertices"] for record in map(json.loads, lines) if record["favorable"]]
    np.random.default_rng(0).shuffle(small)
    for what, job, call, overrides in [
        ("classes", "all_classes", "ntfe_frts", []),
        ("volumes", "all_volumes", "tip_of_stretched_cone", ["search=volume"]),
        (
            "2D fibres",
            "all_fibres",
            "find_2d_reflexive_subpolytopes",
            ["search=fibres", "spaces.subspace.dim=2"],
        ),
    ]:
        (count, seconds), file = peer(job, *small), next(FOLDERS)
        file.write_text("".join(json.dumps(vertices) + "\n" for vertices in small[:count]))
        name = f"All {what} of {count:,} polytopes with h11 ≤ 5"
        yield name, call, seconds, [*overrides, f"polytope.file={file}"], "exhaustive"


def goals(_: Sequence[str]) -> None:
    """Speed-ups of whole processes, `export` included."""
    print_header("Job", "Peer", "Peer, s", "Default agent", "Another agent", "Its speed-up")
    for name, job, seconds, overrides, agent in _goals():
        process, folder = cli_run(*overrides, f"agent={agent}")
        default, other = cli_run(*overrides)
        assert summary_of(other)["solutions"] == summary_of(folder)["solutions"]
        first, second = (
            f"{seconds / with_export(*run):.1f}" for run in [(default, other), (process, folder)]
        )
        print_row([name, f"`{job}`", f"{seconds:.1f}", first, f"`{agent}`", second])
