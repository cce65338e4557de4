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
from cyquest.results.solutions import Solutions, identity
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
        summary: As in summary.json, added up over the runs.
        table: A pandas table with a row for each solution.
        solutions: A sequence of `Solution`, read from disk as needed.
        undecided: The same for the states that a constraint could not decide.
        runs: The `Results` of each run by itself.
        config, polytopes, progress: The settings, and for each polytope index its description
            and its counters and curves. Of a sweep, these are the first run's.
    """

    def __init__(self, path: Path, folders: Sequence[RunFolder]) -> None:
        self.path = path
        self._folders = folders
        self.config = folders[0].config
        self.solutions = Solutions(folders, "solutions")
        self.undecided = Solutions(folders, "undecided")

    def __repr__(self) -> str:
        return f"<Results at {self.path}: {self.summary['solutions']:,} solutions>"

    @cached_property
    def runs(self) -> list[Results]:
        return [Results(folder.path, [folder]) for folder in self._folders]

    @cached_property
    def summary(self) -> dict[str, Any]:
        parts = [folder.summary for folder in self._folders]
        missing = unstarted(self.path)
        if len(parts) == 1 and parts[0]["stopped_by"] and not missing:
            return parts[0]
        # Runs overlap, and one that was killed has written more than its summary says.
        total = summary.combined(summary.empty(), parts)
        total["solutions"], total["undecided"] = len(self.solutions), len(self.undecided)
        total["found"] = max(total["solutions"], *(part["found"] for part in parts))
        if missing:
            total["unstarted"], total["complete"] = missing, False
        if len(parts) > 1:
            total["runs"] = len(parts)
            total["polytopes"] = len(
                {identity(header) for f in self._folders for header in f.polytopes().values()}
            )
        return total

    @cached_property
    def table(self) -> pd.DataFrame:
        import pandas as pd

        table = pd.DataFrame(self.solutions.columns())
        return table if len(self._folders) > 1 else table.drop(columns="run")

    @cached_property
    def polytopes(self) -> dict[int, dict[str, Any]]:
        return {i: header["description"] for i, header in self._folders[0].polytopes().items()}

    @cached_property
    def progress(self) -> dict[int, Progress]:
        return self._folders[0].progress()

    def analysis(self, name: str) -> Analysis:
        """What a plugin's analysis says of the solutions.

        Example:
            >>> results = cyquest.run("polytope=ks2", "agent=exhaustive")
            >>> results.analysis("distinct").summary["simply_connected"]
            {'proved_distinct': 27, 'at_most': 27}
        """
        return registry().get("analysis", name)(self)

    def checkpoint(self, polytope: int) -> dict[str, Any]:
        """The agent's last state, if it was on this polytope."""
        return self._folders[0].checkpoint(polytope)

    def q_values(self, polytope: int) -> Callable[[Batch], np.ndarray] | None:
        """The learnt value of each move in a batch of `problem(polytope)`, if the agent has one."""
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
        return Settings(config, registry())

    def problem(self, polytope: int) -> Problem:
        """The search set up again on one polytope, to compute more about its states."""
        settings = self.settings(polytope)
        _, load_polytope = next(settings.polytopes())
        return settings.problem(load_polytope())


def load(path: str | os.PathLike[str]) -> Results:
    """Open a run's folder, or a sweep's, whose runs are merged without duplicates."""
    path = Path(path).expanduser().absolute()
    return Results(path, find_runs(path))
