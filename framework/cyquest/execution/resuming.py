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

INPUTS = {"polytope.file": "inputs/polytopes.jsonl", "starts": "inputs/starts.jsonl"}
"""Where in its folder a run keeps the objects that it was given in Python, by setting."""


def resume_each(
    path: Path, overrides: list[str], quiet: bool = False
) -> Iterator[tuple[dict[str, Any], int | None]]:
    """`execute` each run at `path` again, and then the jobs of its sweep that never started.

    A job that is refused does not hold up the others. Its error is raised after them.
    """
    in_sweep, refusals = not RunFolder(path).exists, []
    for folder, planned_config in _jobs(path):
        try:
            config = _with_inputs_in(path, planned_config or folder.config)
            settings = resumed_settings(config, overrides)
            yield execute(settings, folder.path, not planned_config, quiet, in_sweep)
        except UserError as error:
            if not in_sweep:
                raise
            refusals.append(f"job {folder.path.relative_to(path)}: {error}")
    if refusals:
        others = f" ({len(refusals):,} jobs were refused in all)" * (len(refusals) > 1)
        raise UserError(refusals[0] + others)


def _jobs(path: Path) -> Iterator[tuple[RunFolder, dict[str, Any] | None]]:
    """Each run's folder, and the planned config if it has not started."""
    missing = unstarted(path)
    for folder in runs_below(path) if missing else find_runs(path):
        yield folder, None
    for place, config in planned(path) if missing else ():
        if not RunFolder(place).exists:
            yield RunFolder(place), config


def _with_inputs_in(path: Path, config: Mapping[str, Any]) -> dict[str, Any]:
    """The folder may have moved, and its inputs with it."""
    moved = {**config, "polytope": dict(config["polytope"])}
    for setting, name in INPUTS.items():
        section, _, key = setting.rpartition(".")
        holder = moved[section] if section else moved
        if str(holder.get(key)).endswith(name) and (path / name).is_file():
            holder[key] = str(path / name)
    return moved


def resumed_settings(config: Mapping[str, Any], overrides: list[str]) -> Settings:
    for override in overrides:
        if not override.startswith(("budget.", "threads=")) or "=" not in override:
            raise UserError(f"a resumed run can change only budget.* and threads, not {override}")
    with hydra_errors():
        changes: Any = OmegaConf.to_container(OmegaConf.from_dotlist(overrides))
    budget = budget_of(changes.get("budget", {}), config["budget"])
    return Settings({**config, **changes, "budget": budget}, registry())
