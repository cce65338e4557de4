"""The distinct threefolds with h11 up to 5, and the CPU time that it takes to tell them apart."""

import tempfile
import time

import cyquest


def main() -> None:
    rows = []
    for h11 in range(1, 6):
        with tempfile.TemporaryDirectory() as folder:
            results = cyquest.run(
                f"polytope=ks{h11}", "agent=exhaustive", f"hydra.run.dir={folder}"
            )
            start = time.process_time()
            summary = results.analysis("distinct").summary
            seconds, counts = time.process_time() - start, summary["simply_connected"]
        rows.append(
            f"| ks{h11} | {summary['solutions']:,} | {counts['proved_distinct']:,} "
            f"| {counts['at_most']:,} | {seconds:.1f} |"
        )
    print("| Polytopes | Classes | Proved distinct | At most | Seconds |", *rows, sep="\n")


if __name__ == "__main__":
    main()
