"""Loads the plugins, and keeps who provides each name."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from cyquest import hookspecs
from cyquest.core.composition import USER
from cyquest.core.parameters import unknown
from cyquest.core.quantities import Quantity
from cyquest.core.spaces import Space
from cyquest.core.terms import Term
from cyquest.errors import UserError, one_line
from cyquest.files import absolute

FROM_PYTHON = "the argument terms="
"""The provider of terms that no hook returns. They give way to any plugin's."""

_HOW_TO_LOAD = "(a plugin must be installed, or named in CYQUEST_PLUGINS)"
_BUILT_IN = "cyquest:"
_HOOKS = {
    "search": "cyquest_searches",
    "term": "cyquest_terms",
    "space": "cyquest_spaces",
    "quantity": "cyquest_quantities",
    "reward": "cyquest_rewards",
    "agent": "cyquest_agents",
    "reader": "cyquest_polytopes",
    "geometry": "cyquest_geometries",
    "converter": "cyquest_converters",
    "figure": "cyquest_figures",
    "analysis": "cyquest_analyses",
}


class Registry:
    """Everything that plugins registered. A faulty plugin is noted, and spoils nothing else."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager("cyquest")
        self._manager.add_hookspecs(hookspecs)
        self._entries: dict[str, dict[str, dict[str, Any]]] = {k: defaultdict(dict) for k in _HOOKS}
        self._origins: dict[int, tuple[str, str]] = {}
        self._ever_registered: list[Any] = []  # keeps the ids in `_origins` from being reused
        self.broken: list[str] = []

    def load_all(self) -> None:
        """Load the installed plugins, and the Python files that CYQUEST_PLUGINS names."""
        # pluggy's own loader drops a repeated entry point name, and stops at the first fault.
        loaders: dict[str, Callable[[], object]] = {
            f"{entry.dist.name if entry.dist else entry.module}:{entry.name}": entry.load
            for entry in entry_points(group="cyquest")
        }
        named = os.environ.get("CYQUEST_PLUGINS", "").split(os.pathsep)
        if files := [absolute(name) for name in named if name]:
            # A sweep's workers inherit this, and may start in another folder.
            os.environ["CYQUEST_PLUGINS"] = os.pathsep.join(files)
            # The files may import each other, and their neighbours.
            sys.path += {str(Path(file).parent) for file in files} - set(sys.path)
            loaders |= {file: partial(_module_in, file) for file in files}
        for provider, load in loaders.items():
            try:
                self.register(load(), provider)
            except (Exception, SystemExit) as error:
                reason = f"{type(error).__name__}: {one_line(error)}"
                self.broken.append(f"plugin {provider} is broken ({reason})")

    def register(self, plugin: object, provider: str) -> None:
        """Add all that `plugin` provides, or nothing. It replaces an earlier `provider`."""
        self._manager.register(plugin, provider)
        try:
            self._manager.check_pending()
            provided = [
                (kind, name, _checked(kind, name, value))
                for kind, hook in _HOOKS.items()
                for result in getattr(self._manager.hook, hook)()
                for name, value in result.items()
            ]
        finally:
            # Alone in the manager, a plugin is the only possible source of a result or a fault.
            self._manager.unregister(plugin)
        for kind, name, value in provided:
            self._entries[kind][name].pop(FROM_PYTHON, None)
            self._entries[kind][name][provider] = value
            # An object that is registered under two names goes by the first.
            if self._origins.get(id(value), (name, ""))[1] != provider:
                self._origins[id(value)] = name, provider
            self._ever_registered.append(value)

    def get(self, kind: str, name: str, asker: object = None) -> Any:
        """What is registered under a name.

        A plugin's quantity may have the name of a built-in one. It is then the one that the user's
        settings and other plugins mean, while cyquest's own plugins go on reading theirs.

        Args:
            asker: The term, quantity or space's class that uses the name, or `USER`.
        """
        providers = self._entries[kind].get(name)
        if not providers:
            raise UserError(f"{unknown(kind, name, self._entries[kind])} {_HOW_TO_LOAD}")
        if kind == "quantity" and len(providers) > 1:
            _, own = self._origins.get(id(asker), ("", "" if asker is USER else _BUILT_IN))
            if own in providers:
                return providers[own]
            built_in = own.startswith(_BUILT_IN)
            side = {by: q for by, q in providers.items() if by.startswith(_BUILT_IN) == built_in}
            providers = side or providers
        if len(providers) > 1:
            raise UserError(_clash(kind, name, providers))
        return next(iter(providers.values()))

    def name_of(self, registered: Term | Quantity) -> str:
        """The name of a term or a quantity. One that no hook returns goes by its function's."""
        origin = self._origins.get(id(registered))
        return origin[0] if origin else registered.function.__name__

    def is_built_in(self, registered: object) -> bool:
        """Whether one of cyquest's own plugins registered this term, quantity or space."""
        return self._origins.get(id(registered), ("", ""))[1].startswith(_BUILT_IN)

    def providers(self, kind: str) -> dict[str, dict[str, Any]]:
        """For each name, what each provider registered under it."""
        return self._entries[kind]

    def faults(self) -> list[str]:
        return self.broken + [
            _clash(kind, name, providers)
            for kind, entries in self._entries.items()
            for name, providers in entries.items()
            if sum(kind != "quantity" or not by.startswith(_BUILT_IN) for by in providers) > 1
        ]


@cache
def registry() -> Registry:
    """The registry of this process, loaded on first use."""
    loaded = Registry()
    loaded.load_all()
    return loaded


def register(plugin: object) -> None:
    """Add a module or object with hook implementations without installing it, as in a notebook.

    Examples:
        >>> class Notebook:
        ...     @cyquest.hookimpl
        ...     def cyquest_terms(self):
        ...         return {"first_height": cyquest.objective(lambda state: state["heights"][1])}
        >>> cyquest.register(Notebook())
        >>> "first_height" in cyquest.make_problem("+terms=first_height").terms
        True
    """
    registry().register(plugin, getattr(plugin, "__name__", type(plugin).__name__))


def _module_in(file: str) -> ModuleType:
    """The module in a file: the one that `import` gives, unless its name is taken."""
    name = Path(file).stem
    found = find_spec(name) if name.isidentifier() and name != "__main__" else None
    if found and found.origin and Path(found.origin).resolve() == Path(file).resolve():
        return import_module(name)
    module = ModuleType(f"cyquest_file_{name}")
    module.__file__ = file
    sys.modules[module.__name__] = module
    SourceFileLoader(module.__name__, file).exec_module(module)
    return module


def _checked(kind: str, name: str, value: Any) -> Any:
    if kind == "term" and not isinstance(value, Term):
        raise UserError(f"term '{name}' lacks @cyquest.constraint or @cyquest.objective")
    if kind == "quantity" and not isinstance(value, Quantity):
        raise UserError(f"quantity '{name}' lacks @cyquest.quantity")
    if kind == "space" and not (isinstance(value, type) and issubclass(value, Space)):
        raise UserError(f"space '{name}' is not a subclass of cyquest.Space")
    return value


def _clash(kind: str, name: str, providers: dict[str, Any]) -> str:
    return f"{kind} '{name}' is provided by {' and '.join(providers)}; uninstall or rename one"
