"""One job of a sweep, and what it does on a signal under each launcher."""

import json
import math
import multiprocessing
import signal
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from cyquest.errors import UserError
from cyquest.execution.folder import RunFolder
from cyquest.execution.interrupts import Interrupts
from cyquest.execution.resuming import resumed_settings
from cyquest.execution.runner import execute
from cyquest.files import to_json
from cyquest.garbage import collecting
from cyquest.overrides.settling import settings_of
from cyquest.search.settings import Settings


@collecting()
def run_job(config: DictConfig, quiet: bool = False) -> float:
    """One job, often in another process. An optimising sweeper maximises what it returns."""
    hydra = HydraConfig.get()
    pool = _pool_interrupts() if uses_joblib(hydra) else None
    if pool and pool.received:
        return math.nan
    under_submitit = hydra.runtime.choices["hydra/launcher"].startswith("submitit")
    # A launcher may start its workers anywhere.
    with chdir(hydra.runtime.cwd):
        settings = settings_of(config)
        while True:
            summary, received = _start_or_resume(settings, Path(hydra.runtime.output_dir), quiet)
            if received:
                # On SIGUSR2, submitit's handler queues the job again.
                signal.raise_signal(received)
            # SLURM sends SIGTERM first, and then either SIGUSR2 or SIGKILL. The job has saved its
            # work for the one, and must stay alive for the other.
            if not (under_submitit and received == signal.SIGTERM):
                break
    if received and not pool:
        sys.exit(128 + received)
    for name in settings.composition.objectives:
        active = settings.composition.terms[name]
        if active.weight:
            # Not the fitness, which any larger weight would raise.
            if (best := summary["best"].get(name)) is None:
                return -math.inf
            score = best if active.target is None else -abs(best - active.target)
            return score * math.copysign(1, active.weight)
    return summary["found"]


def _start_or_resume(settings: Settings, path: Path, quiet: bool) -> Any:
    folder = RunFolder(path)
    # The sweep began with no runs, so one that is here should be this job's own, queued again.
    if resume := folder.exists:
        if folder.config != json.loads(to_json(settings.config)):
            raise UserError(
                f"{path} holds another job; put ${{hydra.job.num}} in hydra.sweep.subdir"
            )
        settings = resumed_settings(folder.config, [])
    return execute(settings, path, resume, quiet, in_sweep=True)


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
def stopping_workers() -> Iterator[None]:
    """Around a sweep under joblib: a signal to this process stops the workers cleanly."""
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


def uses_joblib(hydra: Any) -> bool:
    return bool(hydra.runtime.choices["hydra/launcher"] == "joblib")
