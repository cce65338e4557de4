"""A sweep's list of jobs, since one that never starts leaves nothing else for `resume` to find."""

import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, open_dict
from omegaconf.errors import InterpolationToMissingValueError

from cyquest.errors import UserError
from cyquest.execution.folder import PLAN, read_plan
from cyquest.files import atomically, to_json
from cyquest.overrides import Composer, compose
from cyquest.overrides.settling import settings_of
from cyquest.overrides.syntax import adds_member, alternatives
from cyquest.search.settings import Settings

MOST_JOBS = 100_000


class Job(NamedTuple):
    overrides: list[str]
    settings: Settings
    subdir: str | None
    """None where only the launcher can know it, as it may name `hydra.job.id`."""


def combinations(overrides: Sequence[Override]) -> list[list[str]]:
    """Each job's overrides. Of two for one key the later wins, but every `+terms` counts."""
    swept = {o.input_line if adds_member(o) else o.get_key_element(): o for o in overrides}
    for override in swept.values():
        if override.is_interval_sweep():
            raise UserError(f"{override.input_line} needs hydra/sweeper=optuna")
    values = [list(itertools.islice(alternatives(o), MOST_JOBS + 1)) for o in swept.values()]
    jobs = list(map(list, itertools.islice(itertools.product(*values), MOST_JOBS + 1)))
    if len(jobs) > MOST_JOBS:
        raise UserError(f"a sweep may have at most {MOST_JOBS:,} jobs")
    return jobs


def checked(composer: Composer, sweep: DictConfig, overrides: list[str], number: int) -> Job:
    """Compose and validate one job of a sweep, as its worker will."""
    with composer.active():
        config = composer.loader.load_sweep_config(sweep, overrides)
        with composer.resolving(config), open_dict(config):
            config.hydra.job.num = number
            try:
                subdir = str(config.hydra.sweep.subdir)
            except InterpolationToMissingValueError:
                subdir = None
            config.hydra.job.id = number
            config.hydra.runtime.output_dir = str(Path(sweep.hydra.sweep.dir, subdir or ""))
            return Job(overrides, settings_of(config), subdir)


def check_folders(path: Path, jobs: Sequence[Job]) -> None:
    """Refuse a `hydra.sweep.subdir` that does not give each job a folder of its own."""
    root, taken = path.resolve(), dict[Path, Job]()
    advice = "put ${hydra.job.num} or every swept setting in hydra.sweep.subdir"
    for job in (job for job in jobs if job.subdir is not None):
        folder = (root / str(job.subdir)).resolve()
        if root not in folder.parents:
            raise UserError(f"hydra.sweep.subdir gives '{job.subdir}', which is not inside {path}")
        if (other := taken.setdefault(folder, job)) is not job:
            differing = [
                (a, b) for a, b in zip(other.overrides, job.overrides, strict=True) if a != b
            ]
            which = "the jobs with {} and {}".format(*differing[0]) if differing else "two jobs"
            raise UserError(f"{which} would share the folder '{job.subdir}'; {advice}")
    for folder, job in taken.items():
        if any(parent in taken for parent in folder.parents):
            raise UserError(f"the folder '{job.subdir}' would lie inside another job's; {advice}")


def write_plan(path: Path, jobs: Sequence[Job]) -> None:
    plan = {
        "cwd": str(Path.cwd()),
        "jobs": [job.overrides for job in jobs],
        # Whole settings, so that `resume` needs none of the user's config files.
        "runs": [{"subdir": job.subdir, "config": job.settings.config} for job in jobs],
    }
    path.mkdir(parents=True, exist_ok=True)
    with atomically(path / PLAN) as file:
        file.write(to_json(plan).encode())


def planned(path: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The folder and the settings of each job of the sweep at `path`."""
    plan = read_plan(path)
    for run in plan.get("runs") or _runs_of_format_1(plan):
        if run["subdir"] is None:
            raise UserError(f"the launcher names the folders in {path}; resume them one by one")
        yield path / run["subdir"], run["config"]


def _runs_of_format_1(plan: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for number, job in enumerate(plan["jobs"]):
        job = [line.replace("search=standard_models", "search=three_families") for line in job]
        # A relative path means what it meant when the sweep began.
        with chdir(plan["cwd"]):
            settings, hydra = compose([*job, f"hydra.job.num={number}"])
        yield {"subdir": str(hydra.sweep.subdir), "config": json.loads(to_json(settings.config))}
