"""What a run prints: its heading, its progress (live, or as lines in a log), and its summary."""

import multiprocessing
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import Any

from cyquest.core.problem import Problem
from cyquest.execution.compilation import reporting_compilation
from cyquest.search.settings import Settings

_POLYTOPES_SHOWN = 20
_SMALL = 100_000  # states
_LIVE_INTERVAL, _LOG_INTERVAL = 0.2, 10.0
_STOPS = {
    "exhausted": "the agent had nothing new to try",
    "interrupted": "it was interrupted",
    "agent": "the agent finished",
}


class Display:
    def __init__(self, settings: Settings, processes: int, quiet: bool = False) -> None:
        self._settings = settings
        self._processes = processes
        self._contexts = ExitStack()
        self._quiet = quiet
        self._spinner: Any = None
        self._interval = _LOG_INTERVAL
        self._next = time.monotonic() + _LOG_INTERVAL
        self._begun = self._failures = 0
        self._polytope = ""
        self._remarks: list[str] = []

    def __enter__(self) -> "Display":
        # A launcher's workers share the terminal, and their live lines would overwrite each other.
        if sys.stdout.isatty() and not self._quiet and multiprocessing.parent_process() is None:
            from rich.live import Live
            from rich.spinner import Spinner

            self._spinner = Spinner("dots", "setting up")
            self._contexts.enter_context(Live(self._spinner, transient=True))
            self._interval, self._next = _LIVE_INTERVAL, 0.0
        if not self._quiet:
            self._contexts.enter_context(reporting_compilation(self._status, self._interval / 2))
        return self

    def __exit__(self, *_: object) -> None:
        self._contexts.close()

    def begin(self, index: int, problem: Problem) -> None:
        if not self._begun:
            self._heading()
            self._remarks = list(problem.space.describe())
            agent, space = self._settings.agent, problem.space
            if agent.budgeted and not agent.samples and space.fair and space.count <= _SMALL:
                self._print("Tip: agent=exhaustive lists a space this small sooner, with a proof.")
        self._begun += 1
        if problem.polytope is not None and not self._quiet:
            self._polytope = f"polytope {index}: {problem.polytope}"
            # The list would be mixed up under other processes, or by later rounds.
            in_order = self._processes == 1 and not self._settings.budget.totals
            if self._begun <= _POLYTOPES_SHOWN and in_order:
                self._print(self._polytope)

    def failure(self, failure: dict[str, Any]) -> None:
        self._failures += 1
        if self._failures <= _POLYTOPES_SHOWN and not self._quiet:
            outcome = "skipped" if failure["skipped"] else "failed"
            print(f"polytope {failure['index']} {outcome}: {failure['error']}", file=sys.stderr)

    def update(self, summary: Callable[[], dict[str, Any]]) -> None:
        if time.monotonic() < self._next or self._quiet:
            return
        now = summary()
        detail = self._polytope if self._begun > 1 else now["notes"].get("status")
        self._status(_counts(now) + (f"; {detail}" if detail else ""))
        self._next = time.monotonic() + self._interval

    def close(self, summary: dict[str, Any], path: Path) -> None:
        # An objective of weight 0 is only recorded, so without another no solution is the best.
        ranked = self._settings.composition.optimised
        self._print(_counts(summary if ranked else summary | {"best": {}}))
        if ranked and summary["polytopes"] > 1 and summary["best_polytope"] is not None:
            self._print(f"The best solution is on polytope {summary['best_polytope']}.")
        if summary["front"]:
            self._print(f"The Pareto front has {summary['front']:,}; export --front gives them.")
        if summary["complete"]:
            scope = f" for {summary['scope']}" if summary["scope"] else ""
            self._print(f"The search is complete{scope}: no solution was missed.")
        elif stop := summary["stopped_by"]:
            reason = _STOPS.get(stop, f"budget.{stop} was reached")
            self._print(f"Stopped because {reason}; not proved complete.")
        if summary["undecided"]:
            self._print(f"{summary['undecided']:,} undecided states are kept apart.")
        for caveat in summary["caveats"]:
            self._print(caveat)
        if summary["failed"]:
            self._print(f"{len(summary['failed']):,} polytopes failed or were skipped.")
        for name, note in summary["notes"].items():
            note = Decimal(note) if isinstance(note, int) and note > 1e300 else note
            self._print(f"{name}: {format(note, '.6g' * isinstance(note, float | Decimal))}")
        for remark in self._remarks if summary["polytopes"] == 1 else []:
            self._print(remark)
        self._print(f"Results are in {path}")
        commands = "resume" if summary["stopped_by"] == "interrupted" else "verify|export|report"
        self._print(f"Next: cyquest {commands} {shlex.quote(str(path))}")

    def _heading(self) -> None:
        config = self._settings.config
        limits = ", ".join(f"{k}={v:g}" for k, v in config["budget"].items() if v is not None)
        self._print(
            f"search={config['search']} agent={config['agent']['preset']} seed={config['seed']}; "
            f"budget: {limits or 'none'}"
            + (f"; {self._processes} polytopes at a time" if self._processes > 1 else "")
        )
        composition = self._settings.composition
        for name in composition.named:
            term = composition.terms[name]
            kind = "constraint" if term.term.is_constraint else "objective"
            goals = {"target": term.target, "min": term.min, "max": term.max}
            given = {key: value for key, value in goals.items() if value is not None} | term.params
            params = "".join(f" {key}={value}" for key, value in given.items())
            self._print(f"  {kind} {name}: weight={term.weight:g}{params}")

    def _status(self, line: str) -> None:
        """Show a line that the next one outdates."""
        if self._spinner:
            from rich.text import Text

            self._spinner.update(text=Text(line))
        else:
            self._print(line)

    def _print(self, line: str) -> None:
        if not self._quiet:
            print(line, flush=True)


def _counts(summary: dict[str, Any]) -> str:
    parts = [f"{summary['solutions']:,} solution{'' if summary['solutions'] == 1 else 's'}"]
    if summary["found"] > summary["solutions"]:
        parts[0] += f" kept of {summary['found']:,}"
    if summary["polytopes"] > 1:
        parts[0] += f" on {summary['polytopes']:,} polytopes"
    # With several objectives these are the values of one solution, not the best of each.
    if best := " with ".join(
        f"{name} {value:.9g}" for name, value in summary["best"].items() if value is not None
    ):
        parts.append(f"best {best}")
    parts.append(f"{summary['evaluations']:,} evaluations")
    parts.append(f"{sum(summary['seconds'].values()):.1f} s")
    return ", ".join(parts)
