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
    """`execute` each run at `path` again, and then the jobs of its sweep that never started."""
    missing = unstarted(path)
    for folder in runs_below(path) if missing else find_runs(path):
        config = _with_inputs_in(path, folder.config)
        yield execute(resumed_settings(config, overrides), folder.path, True, quiet)
    if not missing:
        return
    for place, config in planned(path):
        if not RunFolder(place).exists:
            config = _with_inputs_in(path, config)
            yield execute(resumed_settings(config, overrides), place, False, quiet)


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
