"""Re-checks a run's folder, and its solutions with the terms' independent verifiers."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np

from cyquest.core.composition import Composition
from cyquest.core.computations import call
from cyquest.core.parameters import bound
from cyquest.core.problem import Problem
from cyquest.core.quantities import several
from cyquest.errors import DamagedFile, UserError, one_line
from cyquest.execution.changes import doubtful_terms, rescored
from cyquest.execution.folder import RunFolder
from cyquest.execution.losses import losses
from cyquest.execution.summary import Tally, is_final
from cyquest.files import to_json
from cyquest.registry import registry
from cyquest.results.blocks import Block
from cyquest.results.index import Index
from cyquest.results.plugins import Verifiers, composition_of
from cyquest.results.results import Results
from cyquest.results.solutions import Solutions
from cyquest.search.archive import column_of

Fault = tuple[int | np.integer, str, str]
"""A row of a block, the check that it fails, and how."""


@dataclass
class Verification:
    """Iterate over it for a message about each fault; then read the totals."""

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
                yield from (prefix + message for message in self._faults(run))
            except DamagedFile as error:
                yield str(error)

    def _faults(self, run: Results) -> Iterator[str]:
        folder = RunFolder(run.path)
        index, checks = Index([folder], "solutions"), _Checks(run, folder)
        self.verified_terms.update(checks.verifiers.terms)
        self.unverified_terms.update(run.config["terms"].keys() - checks.verifiers.terms.keys())
        yield from _faults_of_folder(folder, index)
        kept, overtaken = index.kept, index.overtaken
        for label, rows in ("solution", kept), ("overtaken solution of the front", overtaken):
            solutions = Solutions(index, rows.copy)
            positions = np.arange(len(solutions))[: self.limit]
            for position, fault in enumerate(solutions.converted(positions, checks.of)):
                self.checked += 1
                if fault:
                    yield f"{label} {position} fails {fault}"


def _faults_of_folder(folder: RunFolder, index: Index) -> Iterator[str]:
    summary = folder.summary
    if lost := list(losses(folder)):
        yield from lost
    elif repeated := index.repeated():
        yield f"{repeated} solutions are stored twice"
    elif is_final(summary):
        counted = Tally.of_rows(folder.latest("progress")).summary()
        counted["solutions"] = len(index.kept["row"])
        for name in ("solutions", "found", "undecided", "evaluations", "best_fitness"):
            if counted[name] != summary[name]:
                yield f"the summary has {name} = {summary[name]}, but the parts {counted[name]}"
                break
    for path in folder.path.glob("checkpoints/*.npz"):
        folder.checkpoint(int(path.stem))
    folder.checkpoint(None)


class _Checks:
    """All that is checked of one run's solutions."""

    def __init__(self, run: Results, folder: RunFolder) -> None:
        composition = composition_of(run.config)
        self.verifiers = Verifiers(composition)
        self._doubtful = doubtful_terms(folder, composition)
        self._has_all_terms = set(composition.named) >= set(run.config["terms"])
        self._up_to_symmetry = run.config["up_to_symmetry"]
        self._problem = lru_cache(8)(partial(_problem, run, composition))
        self._identifying = _identifying(composition)
        self._seen: set[bytes] = set()

    def of(self, block: Block) -> Iterator[str | None]:
        """For each row, the first check that it fails."""
        faults = {row: f"{check}: {how}" for row, check, how in [*self._bookkeeping(block)][::-1]}
        for row, solution in enumerate(block.unfinished()):
            checks, stage = list(self.verifiers.of(solution)), "its stored form"
            repeats = self._repeats(solution)
            try:
                block.finish(solution)
                for stage, check in checks:  # noqa: B007
                    check(solution)
            except Exception as error:
                # A damaged record can break a verifier in any way, and that too is a failure.
                kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
                yield f"{stage}: {kind}{one_line(error)}"
            else:
                yield faults.get(row) or repeats

    def _repeats(self, solution: dict) -> str | None:
        if not self._identifying:
            return None
        content = to_json([solution["polytope"], *map(solution.get, self._identifying)])
        known = (digest := hashlib.blake2b(content.encode(), digest_size=16).digest()) in self._seen
        self._seen.add(digest)
        return "its key: it equals an earlier solution with another key" if known else None

    def _bookkeeping(self, block: Block) -> Iterator[Fault]:
        """Whether keys and fitnesses follow from the states and values. This uses the search."""
        problem, columns = self._problem(block.polytope), block.columns
        try:
            batch = problem.batch(columns["state"])
        except UserError as error:
            yield 0, "its state, or one stored with it", one_line(error)
            return
        keys = np.column_stack([columns["key0"], columns["key1"]])
        for row in np.flatnonzero((problem.hashes(batch, self._up_to_symmetry) != keys).any(1)):
            yield row, "its key", "it is not the key of the stored state"
        scores = {name: _scores(problem, name, block) for name in problem.composition.named}
        # A window adds 1 to the fitness of every solution.
        fitness = np.full(len(block), float(len(problem.terms) - len(scores)))
        for name, own in scores.items():
            term = problem.terms[name]
            fitness += np.where(own == own, term.weight * own, -abs(term.weight) * term.penalty)
        derived = {"fitness": fitness} if self._has_all_terms else {}
        derived |= {f"scores.{name}": own for name, own in scores.items()}
        for name in filter(columns.__contains__, derived):
            stored, right = columns[name], derived[name]
            for row in np.flatnonzero(~np.isclose(stored, right, 1e-9, 1e-9, equal_nan=True)):
                yield (
                    row,
                    f"its {name}",
                    f"{stored[row]} is stored, but its values give {right[row]}",
                )
        yield from rescored(problem, self._doubtful, columns)


def _problem(run: Results, composition: Composition, polytope: int) -> Problem:
    """Like `run.problem`, but with no need of the run's agent."""
    if not composition.uses_polytope:
        return Problem(composition, None)
    if not (vertices := run.polytopes[polytope].get("vertices")):
        return run.problem(polytope)
    _, load = next(registry().get("reader", "polytope")(vertices=vertices))
    return Problem(composition, load())


def _scores(problem: Problem, name: str, block: Block) -> np.ndarray:
    """A term's scores, from its stored values."""
    active = problem.terms[name]
    scores = active.aimed(block.columns[f"values.{name}"])
    if active.term.score and active.target is None and (defined := scores == scores).any():
        score, states = bound(active.term.score, active.params), block.columns["state"][defined]
        scores[defined] = call(f"term '{name}'", score, scores[defined], problem.batch(states))
    return scores


def _identifying(composition: Composition) -> list[str]:
    """Fields that tell a polytope's solutions apart. A user's space may record too little."""
    spaces = composition.classes.values()
    if not all(map(registry().is_built_in, spaces)):
        return []
    names = [composition.name_of(each) for space in spaces for each in several(space.records)]
    quantities = {column_of(name): composition.records[name] for name in names}
    # What is finished on export, as heights are, is only one choice among many.
    return [name for name, each in quantities.items() if each.reads != () and not each.finish]
