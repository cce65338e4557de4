"""`cyquest run -m`: Hydra's sweepers and launchers, with one run's folder for each job."""

import json
import math
import multiprocessing
import os
import shlex
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

import hydra
import joblib
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ValueType
from omegaconf import DictConfig
from submitit.core.utils import UncompletedJobError

from cyquest.errors import UserError
from cyquest.execution.folder import PLAN, RunFolder
from cyquest.execution.interrupts import Interrupts
from cyquest.execution.resuming import resumed_settings
from cyquest.execution.runner import execute
from cyquest.files import atomically
from cyquest.overrides import CONFIG_MODULE, compose, for_hydra, hydra_errors, quoted, settings_of


def sweep(overrides: list[str]) -> Path:
    """Run every job, and return the sweep's folder."""
    overrides = for_hydra(overrides)
    samples = [compose(sample) for sample in _samples(overrides)]
    config = samples[0][1]
    path = Path(config.sweep.dir).expanduser()
    if path.is_dir() and any(path.rglob("run.json")):
        raise UserError(f"{path} already holds runs; choose another folder, or resume them")
    threads = max(settings.threads for settings, _ in samples)
    defaults = _defaults(config.runtime.choices, threads)
    if config.runtime.choices["hydra/sweeper"] == "basic" and not config.sweeper.params:
        _write_plan(path, overrides)
        overrides = list(_with_first_options(overrides))
    # Hydra then raises errors, where it would print a traceback and exit.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    sys.argv = [
        "cyquest",
        "--multirun",
        *defaults,
        *overrides,
        f"hydra.sweep.dir={quoted(str(path.absolute()))}",
    ]
    try:
        with hydra_errors(), _stopping_workers() if _uses_joblib(config) else nullcontext():
            hydra.main(f"pkg://{CONFIG_MODULE}", "config", version_base="1.3")(job)()
    except UncompletedJobError as error:
        last = str(error).strip().rpartition("\n")[2]
        raise UserError(f"a job did not finish ({last}); its log is in {path}/.submitit") from None
    except KeyboardInterrupt:
        print(f"To finish the sweep: cyquest resume {shlex.quote(str(path))}")
        raise
    return path


def job(config: DictConfig) -> float:
    """One job, often in another process. An optimising sweeper maximises what it returns."""
    runtime = HydraConfig.get().runtime
    pool = _pool_interrupts() if _uses_joblib(HydraConfig.get()) else None
    if pool and pool.received:
        return math.nan
    # A launcher may start its workers anywhere.
    with chdir(runtime.cwd):
        folder = RunFolder(Path(runtime.output_dir))
        # The sweep began with no runs, so one that is here is this job's own, queued again.
        requeued = folder.exists
        settings = (
            resumed_settings(folder.config, [])
            if requeued
            else settings_of(config, runtime.choices)
        )
        summary, received = execute(settings, folder.path, resume=requeued)
    if received:
        # Under submitit, the handler that was there queues the job again.
        signal.raise_signal(received)
        if not pool:
            sys.exit(128 + received)
    for name in settings.composition.objectives:
        if weight := settings.composition.terms[name].weight:
            # Not the fitness, which any larger weight would raise.
            best = summary["best"].get(name)
            return -math.inf if best is None else best * math.copysign(1, weight)
    return summary["found"]


class _PoolInterrupts(Interrupts):
    """joblib kills all of its workers, unsaved, once one of them or their parent fails.

    So each only notes a signal: the running jobs save and return, and the others are skipped.
    """

    def _note(self, number: int, frame: FrameType | None) -> None:
        super()._note(number, frame)
        for worker in multiprocessing.active_children():
            # Not Ctrl-C, which the terminal has sent them too: a second one would act at once.
            worker.terminate()


@cache
def _pool_interrupts() -> Interrupts:
    """This process's. A worker never leaves the context, as it may be idle when a signal comes."""
    return _PoolInterrupts().__enter__()


@contextmanager
def _stopping_workers() -> Iterator[None]:
    interrupts = _pool_interrupts()
    try:
        yield
    finally:
        interrupts.__exit__()
        _pool_interrupts.cache_clear()
        # Not by the signal itself, which would leave the idle workers behind.
        if interrupts.received == signal.SIGINT:
            raise KeyboardInterrupt
        if interrupts.received:
            sys.exit(128 + interrupts.received)


def _uses_joblib(config: Any) -> bool:
    return bool(config.runtime.choices["hydra/launcher"] == "joblib")


def _write_plan(path: Path, overrides: list[str]) -> None:
    """List the jobs, since one that never starts leaves nothing else for `resume` to find."""
    (jobs,) = BasicSweeper.split_arguments(_parsed(overrides), None)
    path.mkdir(parents=True, exist_ok=True)
    with atomically(path / PLAN) as file:
        file.write(json.dumps({"cwd": str(Path.cwd()), "jobs": jobs}).encode())


def _with_first_options(overrides: list[str]) -> Iterator[str]:
    """Put each swept group's first option ahead of its sweep, which then replaces it in each job.

    Hydra begins by composing a config without the swept overrides. That config would have the
    default search or agent, and so refuse any setting of the swept ones.
    """
    for override in _parsed(overrides):
        if override.is_sweep_override() and "." not in override.key_or_group:
            yield _choices(override)[0]
        yield override.input_line


def _parsed(overrides: list[str]) -> list[Any]:
    return OverridesParser.create().parse_overrides(overrides)


def _defaults(choices: Mapping[str, str], threads: int) -> Iterator[str]:
    """Settings of the chosen launcher and sweeper, which the user's overrides replace."""
    if choices["hydra/launcher"] == "joblib":
        yield f"hydra.launcher.n_jobs={max(1, joblib.cpu_count() // threads)}"
    if choices["hydra/launcher"] == "submitit_slurm":
        yield f"hydra.launcher.cpus_per_task={threads}"
        # A job that times out is queued again, and resumes.
        yield "hydra.launcher.max_num_timeout=100"
    if choices["hydra/sweeper"] == "optuna":
        yield "hydra.sweeper.direction=maximize"


def _samples(overrides: list[str]) -> Iterator[list[str]]:
    """The first job's overrides, then each other swept value in turn, to be checked at once."""
    with hydra_errors():
        choices = [_choices(override) for override in _parsed(overrides)]
    first = [values[0] for values in choices]
    yield first
    for place, values in enumerate(choices):
        for value in values[1:]:
            yield [*first[:place], value, *first[place + 1 :]]


def _choices(override: Any) -> list[str]:
    if not override.is_sweep_override():
        return [override.input_line]
    key, sweep = override.get_key_element(), override.value()
    if override.value_type == ValueType.GLOB_CHOICE_SWEEP:
        raise UserError(f"{override.input_line}: list the values, as in {key}=a,b")
    values = (
        [sweep.start, sweep.end]
        if override.is_interval_sweep()
        else override.sweep_string_iterator()
    )
    choices = [f"{key}={value}" for value in values] or [override.input_line]
    # The ends of a range stand for all of it.
    return [choices[0], choices[-1]] if override.is_range_sweep() else choices
