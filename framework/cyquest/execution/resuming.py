"""Going on with a run, or with the jobs of a sweep."""

from collections.abc import Iterator, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from cyquest.errors import UserError
from cyquest.execution.folder import RunFolder, find_runs, read_plan, runs_below, unstarted
from cyquest.execution.runner import execute
from cyquest.overrides import budget_of, compose, hydra_errors
from cyquest.registry import registry
from cyquest.search.settings import Settings


def resume_each(
    path: Path, overrides: list[str], quiet: bool = False
) -> Iterator[tuple[dict[str, Any], int | None]]:
    """`execute` each run at `path` again, and then the jobs of its sweep that never started."""
    missing = unstarted(path)
    for folder in runs_below(path) if missing else find_runs(path):
        yield execute(resumed_settings(folder.config, overrides), folder.path, True, quiet)
    if not missing:
        return
    plan = read_plan(path)
    for number, job in enumerate(plan["jobs"]):
        # A relative path means what it meant when the sweep began.
        with chdir(plan["cwd"]):
            settings, hydra = compose([*job, f"hydra.job.num={number}"])
        folder = RunFolder(path / str(hydra.sweep.subdir))
        if not folder.exists:
            yield execute(resumed_settings(settings.config, overrides), folder.path, False, quiet)


def resumed_settings(config: Mapping[str, Any], overrides: list[str]) -> Settings:
    for override in overrides:
        if not override.startswith(("budget.", "threads=")) or "=" not in override:
            raise UserError(f"a resumed run can change only budget.* and threads, not {override}")
    with hydra_errors():
        changes: Any = OmegaConf.to_container(OmegaConf.from_dotlist(overrides))
    budget = budget_of(changes.get("budget", {}), config["budget"])
    return Settings({**config, **changes, "budget": budget}, registry())
