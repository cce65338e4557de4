"""The config groups: cyquest's own YAML files, and the names that plugins register."""

from importlib.resources import files
from pathlib import Path

from hydra.core.config_store import ConfigStore

from cyquest.registry import registry

CONFIG_MODULE = "cyquest_conf"
CONFIG_FOLDER = Path(str(files(CONFIG_MODULE)))
BASE = "config"
"""The primary config, on which a user's own builds."""

CHOSEN = ("polytope", "reward", "search", "agent")
"""The groups of which a run has one option."""
ADDED = {"terms": "term", "spaces": "space"}
"""The groups of which it has several, with the kinds that the registry knows them by."""


def store_options() -> None:
    """Offer every registered name as a Hydra option.

    The options hold no values, so that adding a term that is already there resets nothing.
    """
    store, plugins = ConfigStore.instance(), registry()
    for group, kind in ADDED.items():
        for name in plugins.providers(kind):
            store.store(group=group, name=name, package=f"{group}.{name}", node={})
    for group in ("agent", "reward"):
        for name in plugins.providers(group):
            store.store(group=group, name=name, node={"name": name})
    for name in plugins.providers("agent"):
        store.store(group="default_agent", name=name, package="_global_", node={})
    for name, providers in plugins.providers("search").items():
        if len(providers) == 1:
            node = dict(plugins.get("search", name))
            store.store(group="search", name=name, package="_global_", node=node)


def offered() -> str:
    """A text that changes whenever what `store_options` stores does."""
    plugins = registry()
    names = [list(plugins.providers(kind)) for kind in (*ADDED.values(), "agent", "reward")]
    return repr([names, plugins.providers("search")])


def config_files(group: str) -> dict[str, str]:
    """The options of a group that are YAML files, each with its first line of comment."""
    options = {}
    for path in sorted((CONFIG_FOLDER / group).glob("*.yaml")):
        lines = path.read_text("utf-8").splitlines()
        comments = (line[2:] for line in lines if line[:2] == "# " and "@package" not in line)
        options[path.stem] = next(comments, "")
    return options
