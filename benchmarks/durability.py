"""Kills at random moments, and memory on very long runs.

python benchmarks/durability.py [kills] [solutions] [polytopes]
"""

import gzip
import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import cyquest
from common import DATA, print_header, print_row, python
from cyquest.execution import tables
from cyquest.execution.folder import RunFolder
from unseen import override, unseen


def kills(folder: Path, rounds: int = 20) -> None:
    run, rng, before = folder / "killed", random.Random(0), np.empty((0, 2), np.uint64)
    command = ["run", override(unseen(150)), "budget.seconds=9999", f"hydra.run.dir={run}"]
    lost = repeated = gains = 0
    for _ in range(rounds):
        process = subprocess.Popen(
            [sys.executable, "-m", "cyquest", *command], stdout=subprocess.DEVNULL
        )
        while not RunFolder(run).exists:
            time.sleep(0.1)
        time.sleep(rng.uniform(0.5, 10))
        assert process.poll() is None
        process.kill()
        process.wait()
        stored = tables.read_columns(RunFolder(run).parts("solutions"), ["key0", "key1"])
        keys = np.column_stack([stored["key0"], stored["key1"]])
        lost += len(set(map(bytes, before)) - set(map(bytes, keys)))
        repeated += len(keys) - len(np.unique(keys, axis=0))
        gains += len(keys) > len(before)
        assert cyquest.load(run).summary["solutions"] == len(keys)
        before, command = keys, ["resume", str(run)]
    python("-m", "cyquest", "verify", run, "--limit", 20)
    print_header(
        "Kills of `dqn` at h11 ≈ 150", "That added solutions", "Written", "Lost", "Repeated"
    )
    print_row([rounds, gains, f"{len(before):,}", lost, repeated])


def solutions(folder: Path) -> None:
    print_header("Solutions of one polytope, h11 ≈ 40", "Seconds", "Peak MB", "MB on disk")
    for count in (10**6, 10**7):
        run = folder / f"solutions{count}"
        overrides = override(unseen(40)), "agent=exhaustive", f"budget.solutions={count}"
        process = python("-m", "cyquest", "run", *overrides, f"hydra.run.dir={run}")
        assert cyquest.load(run).summary["solutions"] == count
        size = sum(path.stat().st_size for path in run.rglob("*.parquet")) / 2**20
        print_row([f"{count:,}", f"{process.wall:.0f}", f"{process.megabytes:.0f}", f"{size:,.0f}"])


def polytopes(folder: Path) -> None:
    with gzip.open(DATA / "ks_h11_1_to_5.jsonl.gz") as file:
        lines = [json.dumps(json.loads(line)["vertices"]) + "\n" for line in file]
    print_header("Polytopes in one file", "Seconds", "Peak MB")
    for count in (10**4, 10**5):
        source, run = folder / f"{count}.jsonl", folder / f"polytopes{count}"
        source.write_text("".join(itertools.islice(itertools.cycle(lines), count)))
        overrides = f"polytope.file={source}", "agent=exhaustive", f"hydra.run.dir={run}"
        process = python("-m", "cyquest", "run", *overrides)
        assert cyquest.load(run).summary["polytopes"] == count
        print_row([f"{count:,}", f"{process.wall:.0f}", f"{process.megabytes:.0f}"])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (kills, solutions, polytopes)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as temporary:
            parts[name](Path(temporary))
        print()
