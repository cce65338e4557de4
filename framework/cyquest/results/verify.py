"""Re-checks stored solutions with the terms' independent verifiers."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from cyquest.errors import DamagedFile, UserError, one_line
from cyquest.results.plugins import Verifiers, composition_of
from cyquest.results.results import Results


@dataclass
class Verification:
    """Iterate over it for a message about each solution that fails; then read the totals."""

    results: Results
    limit: int | None = None
    checked: int = 0
    verified_terms: set[str] = field(default_factory=set)
    unverified_terms: set[str] = field(default_factory=set)

    def __iter__(self) -> Iterator[str]:
        runs = self.results.runs
        # Run by run, since the same state can be a solution under one's settings and not another's.
        for run in runs:
            prefix = f"{run.path.name}: " if len(runs) > 1 else ""
            try:
                yield from (prefix + message for message in self._failures(run))
            except DamagedFile as error:
                yield str(error)

    def _failures(self, run: Results) -> Iterator[str]:
        checks = Verifiers(composition_of(run.config))
        self.verified_terms.update(checks.terms)
        self.unverified_terms.update(checks.unverified)

        solutions = run.solutions
        if len(solutions) != (expected := run.summary["solutions"]):
            yield f"{len(solutions)} solutions are stored, but the summary has {expected}"
        if repeated := solutions.repeated():
            yield f"{repeated} solutions are stored twice"
        positions = np.arange(len(solutions))[: self.limit]
        for position, stored in enumerate(solutions.stored(positions)):
            self.checked += 1
            stage = "its stored form"
            try:
                solution = solutions.finished(stored)
                for stage, check in checks.of(stored):  # noqa: B007
                    check(solution)
            except Exception as error:
                # A damaged record can break a verifier in any way, and that too is a failure.
                kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
                yield f"solution {position} fails {stage}: {kind}{one_line(error)}"
