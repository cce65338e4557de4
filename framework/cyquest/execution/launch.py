"""One run from its composed config, as Hydra would launch it."""

from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.utils import run_job
from hydra.types import HydraContext
from omegaconf import DictConfig

from cyquest.execution.runner import execute
from cyquest.overrides import Composer
from cyquest.search.settings import Settings


def launch(
    composer: Composer, config: DictConfig, settings: Settings, quiet: bool = False
) -> tuple[dict[str, Any], int | None]:
    """`execute` the run in `hydra.run.dir`, between Hydra's callbacks."""
    hydra, path = config.hydra, Path(config.hydra.run.dir)
    own_logging = hydra.runtime.choices["hydra/job_logging"] != "none" or hydra.verbose
    wanted = hydra.callbacks, hydra.job.chdir, hydra.job.env_set, hydra.output_subdir, own_logging
    if not any(wanted):
        # Hydra's job changes the state of the whole process, which threads could not share.
        return execute(settings, path, quiet=quiet)
    path, outcomes, errors = path.absolute(), [], []

    def task(_: DictConfig) -> dict[str, Any]:
        try:
            outcomes.append(execute(settings, path, quiet=quiet))
        except Exception as error:
            errors.append(error)
            raise
        return outcomes[0][0]

    with composer.resolving(config):
        callbacks = Callbacks(config)
        callbacks.on_run_start(config=config, config_name=composer.config_name)
    context = HydraContext(composer.loader, callbacks)
    returned = run_job(task, config, "hydra.run.dir", None, context)
    with composer.resolving(config):
        callbacks.on_run_end(config=config, config_name=composer.config_name, job_return=returned)
    if errors:
        raise errors[0]
    return outcomes[0]
