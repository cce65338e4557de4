"""Reads a run, or merges the runs of a sweep."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cyquest.core.parameters import bound
from cyquest.execution import summary
from cyquest.execution.folder import RunFolder, find_runs, unstarted
from cyquest.registry import registry
from cyquest.results.index import Index, identity
from cyquest.results.solutions import Solutions
from cyquest.search.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

    from cyquest.core.batch import Batch
    from cyquest.core.problem import Problem
    from cyquest.hookspecs import Analysis
    from cyquest.search.budget import Progress


class Results:
    """The solutions of one run or several. With an objective, the best come first.

    Attributes:
        solutions: A sequence of `Solution`, read from disk as needed.
        undecided: The same for the states that a constraint could not decide.
        config: The settings. Of a sweep these are the first run's, as are `polytopes`, `progress`
            and the results of the methods that take a polytope's index.

    Examples:
        >>> results = cyquest.run("polytope=ks2", "agent=exhaustive", quiet=True)
        >>> results.summary["solutions"], results.summary["complete"]
        (39, True)
        >>> results.polytopes[results.solutions[0].polytope]["h11"]
        2
    """

    def __init__(self, path: Path, folders: Sequence[RunFolder]) -> None:
        self.path = path
        self._folders = folders
        self.config = folders[0].config
        self._index = index = Index(folders, "solutions")
        undecided = Index(folders, "undecided")
        self.solutions = Solutions(index, lambda: index.kept)
        self.undecided = Solutions(undecided, lambda: undecided.kept)

    def __repr__(self) -> str:
        return f"<Results at {self.path}: {self.summary['solutions']:,} solutions>"

    @cached_property
    def front(self) -> Solutions:
        """The solutions for which no other is at least as good in each objective and better in one.

        The sign of an objective's weight says which way is better. The front is taken over all
        polytopes and all the runs of a sweep, and `keep` drops nothing from it.

        Examples:
            >>> search = "search=volume", "polytope=ks2", "agent=exhaustive"
            >>> results = cyquest.run(search, quiet=True)
            >>> results.front[0] == results.solutions[0]
            True
        """
        return Solutions(self._index, self._index.front.copy)

    @cached_property
    def runs(self) -> list[Results]:
        """The `Results` of each run by itself.

        Examples:
            >>> jobs = "search=fermat", "agent=anneal", "budget.evaluations=20", "seed=0,1"
            >>> [run.config["seed"] for run in cyquest.run(jobs, multirun=True, quiet=True).runs]
            [0, 1]
        """
        return [Results(folder.path, [folder]) for folder in self._folders]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """As in summary.json, added up over the runs."""
        parts, index = [folder.summary for folder in self._folders], self._index
        missing = unstarted(self.path)
        if len(parts) == 1 and summary.is_final(parts[0]) and not missing:
            return parts[0]
        # Runs overlap, and one that was killed has written more than its summary says.
        total = summary.merged(parts)
        total["solutions"], total["undecided"] = len(self.solutions), len(self.undecided)
        total["found"] = max(total["solutions"], *(part["found"] for part in parts))
        total["front"] = len(self.front) if len(index.signs) > 1 and index.has_front else 0
        if not index.same_weights:
            total |= {"best": self._best_of_each(), "best_fitness": None, "best_polytope": None}
        if missing:
            total["unstarted"], total["complete"] = missing, False
        if len(parts) > 1:
            total["runs"] = len(parts)
            total["polytopes"] = len({identity(h) for own in index.headers for h in own.values()})
        return total

    @property
    def table(self) -> pd.DataFrame:
        """A pandas table with a row for each of `solutions`, in their order.

        Examples:
            >>> table = cyquest.run("polytope=ks1", "agent=exhaustive", quiet=True).table
            >>> sorted(table["h21"])
            [21, 101, 103, 145, 149]
        """
        return self.solutions.table

    def _best_of_each(self) -> dict[str, float]:
        """The best value of each objective on which the runs agree."""
        index, best = self._index, {}
        for name, sign in index.signs.items() if index.has_front else ():
            gains = sign * index.scores(index.front, name)
            if sign and not np.isnan(gains).all():
                row = next(self.front.stored(np.nanargmax(gains, keepdims=True)))
                best[name] = row[f"values.{name}"]
        return best

    @cached_property
    def polytopes(self) -> dict[int, dict[str, Any]]:
        """For each polytope's index, its description: the vertices, Hodge numbers and so on."""
        return {i: header["description"] for i, header in self._folders[0].polytopes().items()}

    @cached_property
    def progress(self) -> dict[int, Progress]:
        """For each polytope's index, its counters and curves.

        Examples:
            >>> results = cyquest.run("polytope=ks1", "agent=exhaustive", quiet=True)
            >>> [progress.found for progress in results.progress.values()]
            [1, 1, 1, 1, 1]
        """
        return self._folders[0].progress()

    def analysis(self, name: str) -> Analysis:
        """What a plugin's analysis says of the solutions.

        Examples:
            >>> results = cyquest.run("polytope=ks2", "agent=exhaustive", quiet=True)
            >>> results.analysis("distinct").summary["simply_connected"]
            {'proved_distinct': 27, 'at_most': 27}
        """
        return registry().get("analysis", name)(self)

    def checkpoint(self, polytope: int) -> dict[str, Any]:
        """The agent's last state on this polytope, if that has been kept.

        Examples:
            >>> search = "search=fermat", "agent=anneal", "budget.evaluations=20"
            >>> "best" in cyquest.run(search, quiet=True).checkpoint(0)
            True
        """
        return self._folders[0].checkpoint(polytope)

    def q_values(self, polytope: int) -> Callable[[Batch], np.ndarray] | None:
        """The learnt value of each move in a batch of `problem(polytope)`, if the agent has one.

        Examples:
            >>> search = "search=fermat", "agent=q_table", "budget.evaluations=20"
            >>> results = cyquest.run(search, quiet=True)
            >>> problem = results.problem(0)
            >>> values = results.q_values(0)(problem.batch([results.solutions.state(0)]))
            >>> values.shape == (1, problem.space.n_moves)
            True
        """
        settings, checkpoint = self.settings(polytope), self.checkpoint(polytope)
        if not (settings.agent.q_values and checkpoint):
            return None
        rebuild = bound(settings.agent.q_values, settings.agent_params)
        return rebuild(self.problem(polytope), checkpoint)

    def settings(self, polytope: int) -> Settings:
        """The run's settings, narrowed to one polytope, and needing no input file."""
        vertices = self.polytopes[polytope].get("vertices")
        config = {**self.config, "polytope": {"vertices": vertices} if vertices else {}}
        if config.get("geometry"):
            config["geometry"] = {"data": self.polytopes[polytope]}
        return Settings(config | {"starts": None}, registry())

    def problem(self, polytope: int) -> Problem:
        """The search set up again on one polytope, to compute more about its states.

        Examples:
            >>> results = cyquest.run("polytope=delta2", "agent=exhaustive", quiet=True)
            >>> batch = results.problem(0).batch([results.solutions.state(0)])
            >>> batch["regular"].tolist()
            [True]
        """
        settings = self.settings(polytope)
        _, load_polytope = next(settings.polytopes())
        return settings.problem(load_polytope())


def load(path: str | os.PathLike[str]) -> Results:
    """Open a run's folder, or a sweep's, whose runs are merged without duplicates.

    Examples:
        >>> path = cyquest.run("polytope=delta1", "agent=exhaustive", quiet=True).path
        >>> len(cyquest.load(path).solutions)
        158
    """
    path = Path(path).expanduser().absolute()
    return Results(path, find_runs(path))
