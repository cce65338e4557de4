"""Going on with a run, or with the jobs of a sweep."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from cyquest.errors import UserError
from cyquest.execution.folder import RunFolder, find_runs, runs_below, unstarted
from cyquest.execution.plan import planned
from cyquest.execution.runner import execute
from cyquest.overrides import budget_of, hydra_errors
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
    for place, config in planned(path):
        if not RunFolder(place).exists:
            yield execute(resumed_settings(config, overrides), place, False, quiet)


def resumed_settings(config: Mapping[str, Any], overrides: list[str]) -> Settings:
    for override in overrides:
        if not override.startswith(("budget.", "threads=")) or "=" not in override:
            raise UserError(f"a resumed run can change only budget.* and threads, not {override}")
    with hydra_errors():
        changes: Any = OmegaConf.to_container(OmegaConf.from_dotlist(overrides))
    budget = budget_of(changes.get("budget", {}), config["budget"])
    return Settings({**config, **changes, "budget": budget}, registry())
