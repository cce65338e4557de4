"""`cyquest run -m`: Hydra's sweepers and launchers, with one run's folder for each job."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import joblib
from hydra._internal.callbacks import Callbacks
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.core.utils import configure_log
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf
from submitit.core.utils import UncompletedJobError

from cyquest.core.quantities import several
from cyquest.errors import UserError
from cyquest.execution import plan
from cyquest.execution.jobs import run_job, stopping_workers, uses_joblib
from cyquest.overrides import Composer, hydra_errors
from cyquest.overrides.syntax import adds_member, alternatives, parsed, quoted
from cyquest.search.settings import PYTHON_TERMS


def sweep(
    composer: Composer,
    overrides: Sequence[str],
    quiet: bool = False,
    prepared: Callable[[Path], AbstractContextManager[Any]] = nullcontext,
) -> Path:
    """Check every job, run them all within `prepared(folder)`, and return that folder."""
    with composer.active():
        draft = composer.load(overrides, multirun=True)
        swept = _swept(composer, draft)
        listed = draft.hydra.runtime.choices["hydra/sweeper"] == "basic"
        each = plan.combinations(swept) if listed else list(_samples(swept))
        path = _folder(composer, draft, each[0])
        draft.hydra.sweep.dir = str(path.absolute())
        jobs = [plan.checked(composer, draft, job, number) for number, job in enumerate(each)]
        _check_reachable(draft, jobs)
        defaults = _defaults(draft, max(job.settings.threads for job in jobs))
        pinned = f"hydra.sweep.dir={quoted(str(path.absolute()))}"
        config = composer.load([*overrides, pinned], multirun=True, hydra_defaults=defaults)
        # So `${now:...}` is the same in every job.
        OmegaConf.copy_cache(draft, config)
    if listed:
        plan.check_folders(path, jobs)
        plan.write_plan(path, jobs)
        OmegaConf.save(config, path / "multirun.yaml")
    workers = stopping_workers() if uses_joblib(config.hydra) else nullcontext()
    try:
        with hydra_errors(), prepared(path), workers:
            if not quiet:
                configure_log(config.hydra.hydra_logging, config.hydra.verbose)
            callbacks = Callbacks(config)
            callbacks.on_multirun_start(config=config, config_name=composer.config_name)
            setup: dict[str, Any] = {
                "hydra_context": HydraContext(composer.loader, callbacks),
                "task_function": partial(run_job, quiet=quiet),
                "config": config,
            }
            if listed:
                _launch(Plugins.instance().instantiate_launcher(**setup), config, each)
            else:
                Plugins.instance().instantiate_sweeper(**setup).sweep(_merged(swept))
            callbacks.on_multirun_end(config=config, config_name=composer.config_name)
    except UncompletedJobError as error:
        last = str(error).strip().rpartition("\n")[2]
        raise UserError(f"a job did not finish ({last}); its log is in {path}/.submitit") from None
    except KeyboardInterrupt:
        print(f"To finish the sweep: cyquest resume {shlex.quote(str(path))}")
        raise
    return path


def _swept(composer: Composer, config: DictConfig) -> list[Override]:
    """The overrides that make the jobs: `hydra.sweeper.params`, and then the command line's."""
    with composer.resolving(config):
        params = config.hydra.sweeper.get("params") or {}
        lines = [f"{key}={'null' if values is None else values}" for key, values in params.items()]
    given: Any = OmegaConf.to_container(config.hydra.overrides.task)
    return parsed([*lines, *given], composer.loader)


def _check_reachable(config: DictConfig, jobs: Sequence[plan.Job]) -> None:
    names = [name for job in jobs for name in job.settings.config.get(PYTHON_TERMS, ())]
    if names and config.hydra.runtime.choices["hydra/launcher"] != "basic":
        raise UserError(
            f"a launcher's workers do not have the function '{names[0]}'; sweep without a "
            "launcher, or register the term in a file that CYQUEST_PLUGINS names"
        )


def _launch(launcher: Any, config: DictConfig, jobs: list[list[str]]) -> None:
    size = config.hydra.sweeper.max_batch_size
    size = size if size and size > 0 else len(jobs)
    for first in range(0, len(jobs), size):
        for returned in launcher.launch(jobs[first : first + size], initial_job_idx=first):
            _ = returned.return_value  # raises the job's error


def _folder(composer: Composer, sweep: DictConfig, first_job: list[str]) -> Path:
    config = composer.loader.load_sweep_config(sweep, first_job)
    with composer.resolving(config):
        path = Path(str(config.hydra.sweep.dir)).expanduser()
    OmegaConf.copy_cache(config, sweep)
    if path.is_dir() and any(path.rglob("run.json")):
        raise UserError(f"{path} already holds runs; choose another folder, or resume them")
    return path


def _defaults(config: DictConfig, threads: int) -> dict[str, Any]:
    """Settings of the chosen launcher and sweeper, which the user's replace."""
    launchers = {
        "joblib": {"n_jobs": max(1, joblib.cpu_count() // threads)},
        # A job that times out is queued again, and resumes.
        "submitit_slurm": {"cpus_per_task": threads, "max_num_timeout": 100},
    }
    sweepers = {"optuna": {"direction": "maximize"}}
    choices = config.hydra.runtime.choices
    return {
        "launcher": launchers.get(choices["hydra/launcher"], {}),
        "sweeper": sweepers.get(choices["hydra/sweeper"], {}),
    }


def _samples(overrides: Sequence[Override]) -> Iterator[list[str]]:
    """For a sweeper that chooses its own jobs: one job, then each other swept value in turn."""
    choices = [list(alternatives(override)) for override in overrides]
    first = [values[0] for values in choices]
    yield first
    for place, (override, values) in enumerate(zip(overrides, choices, strict=True)):
        # The ends of a range stand for all of it.
        for value in values[-1:] if override.is_range_sweep() else values[1:]:
            yield [*first[:place], value, *first[place + 1 :]]


def _merged(overrides: Sequence[Override]) -> list[str]:
    """With one `+terms=[a,b]` for `+terms=a +terms=b`, of which a sweeper would keep the last."""
    lines, added = [], dict[str, list[str]]()
    for override in overrides:
        if adds_member(override) and not override.is_sweep_override():
            names: Any = override.value()
            added.setdefault(override.key_or_group, []).extend(several(names))
        else:
            lines.append(str(override.input_line))
    return lines + [f"+{group}=[{','.join(names)}]" for group, names in added.items()]
