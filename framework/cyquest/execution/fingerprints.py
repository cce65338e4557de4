"""Fingerprints of a user's terms, quantities and spaces, which tell when one has been edited.

A fingerprint covers the compiled code, and the functions, classes and data of the user's own that
it names. So comments, and edits elsewhere in the same file, do not change it.
"""

import dataclasses
import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from cyquest.core.composition import USER, Composition
from cyquest.core.quantities import Quantity
from cyquest.core.terms import Term
from cyquest.registry import registry

INTERPRETER = sys.implementation.cache_tag
"""Fingerprints can be compared only between equal interpreters."""

# The fields of a term or a quantity that have a say in the solutions and their stored values.
_DECISIVE = ("function", "batched", "reads", "requires", "score", "holds", "prune", "rule", "key")
_PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic)

# Lists, dictionaries and arrays may be caches, so each counts as it was when first seen.
_first_seen: dict[int, tuple[Any, list[Any]]] = {}


def fingerprints(composition: Composition) -> dict[str, str]:
    """For all of a search's code that is not cyquest's own, by labels such as "term 'mine'"."""
    members: dict[str, Any] = {
        **{f"space '{name}'": space for name, space in composition.classes.items()},
        **{f"term '{name}'": composition.terms[name].term for name in composition.named},
        **{f"quantity '{name}'": quantity for name, quantity in composition.records.items()},
    }
    for name, settings in composition.quantity_settings().items():
        if "provider" in settings:
            members[f"quantity '{name}'"] = composition.quantity(name, USER)
    return {
        label: _digest(_Reading(member).of(member))
        for label, member in members.items()
        if not registry().is_built_in(member)
    }


class _Reading:
    """Spells out a term's, quantity's or space's code and data as a stream of plain values."""

    def __init__(self, member: Any) -> None:
        self._member = member
        self._homes = {_home(member)} - {""}
        self._visited: dict[int, Any] = {}

    def of(self, value: Any) -> Iterator[Any]:
        if isinstance(value, _PLAIN):
            yield value
        elif isinstance(value, tuple):
            yield len(value)
            for item in value:
                yield from self.of(item)
        elif id(value) not in self._visited and not registry().is_built_in(value):
            self._visited[id(value)] = value
            yield from self._of_object(value)

    def _of_object(self, value: Any) -> Iterator[Any]:
        if isinstance(value, np.ndarray | list | dict | set | frozenset):
            if id(value) not in _first_seen:
                _first_seen[id(value)] = value, _contents(value)
            yield from self.of(tuple(_first_seen[id(value)][1]))
        elif isinstance(value, Term | Quantity):
            self._homes |= {_home(getattr(value.function, "func", value.function))} - {""}
            yield getattr(value, "is_constraint", None)
            yield from self.of(tuple(getattr(value, name, None) for name in _DECISIVE))
        elif isinstance(value, partial):
            yield from self.of((value.func, value.args, tuple(value.keywords.items())))
        elif isinstance(value, property):
            yield from self.of(value.fget)
        elif isinstance(value, FunctionType) and self._is_own(value):
            yield from self._of_function(value)
        elif isinstance(value, type) and self._is_own(value):
            names = [n for n in vars(value) if n in ("__init__", "__call__") or n[:2] != "__"]
            yield from self.of((*value.__bases__, *(vars(value)[name] for name in names)))
        elif not isinstance(value, type | ModuleType):
            yield from self._of_instance(value)

    def _of_instance(self, value: Any) -> Iterator[Any]:
        # A method, or a function under numba's or functools' decorators.
        for name in ("__func__", "py_func", "__wrapped__", "func"):
            if inspect.getattr_static(value, name, None) is not None:
                yield from self.of(getattr(value, name, None))
        if self._is_own(type(value)):
            yield from self.of(type(value))
            if dataclasses.is_dataclass(value) and value.__dataclass_params__.frozen:  # type: ignore[union-attr]
                yield from self.of(tuple(getattr(value, f.name) for f in dataclasses.fields(value)))

    def _of_function(self, function: FunctionType) -> Iterator[Any]:
        scope = dict(function.__globals__)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            with suppress(ValueError):  # not assigned yet
                scope[name] = cell.cell_contents
        steps = list(_instructions(function.__code__))
        # A name that the function sets is its working memory.
        for step in steps:
            if step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
                scope.pop(step.argval, None)
        last = None
        for step in steps:
            yield step.opname
            if isinstance(last, ModuleType) and self._is_own(last) and "LOAD" in step.opname:
                last = vars(last).get(step.argval) if isinstance(step.argval, str) else None
            elif step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                last = scope.get(step.argval)
            elif step.opname == "LOAD_CONST":
                last = self._quantity_named(step.argval)
            else:
                last = None
            yield from self.of((step.argval, last))
        if not isinstance(self._member, Term | Quantity) or function is not self._member.function:
            # The member's own defaults are settings, which config.yaml has.
            keywords = tuple((function.__kwdefaults__ or {}).items())
            yield from self.of((function.__defaults__, keywords))

    def _quantity_named(self, name: Any) -> tuple[Quantity, ...] | None:
        """The user's quantities that `state[name]` may mean."""
        providers = registry().providers("quantity").get(name) if isinstance(name, str) else None
        own = (each for each in (providers or {}).values() if not registry().is_built_in(each))
        return tuple(own) or None

    def _is_own(self, code: Any) -> bool:
        """Whether a function, class or module is the user's, and not a library's."""
        return _home(code) in self._homes


def _home(code: Any) -> str:
    """The folder from which some code is imported or, if it is installed, its package."""
    name = code.__name__ if isinstance(code, ModuleType) else getattr(code, "__module__", None)
    package = (name or "").partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None)
    if package in sys.stdlib_module_names or package in ("cyquest", "cyquest_plugins"):
        return ""
    if file is None:  # a notebook, say
        return str(Path.cwd())
    folder = Path(file).parents[Path(file).stem == "__init__"]
    return package if folder.name in ("site-packages", "dist-packages") else str(folder)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for instruction in dis.get_instructions(code):
        # Comments and line breaks can leave these behind.
        if instruction.opname not in ("NOP", "EXTENDED_ARG"):
            yield instruction
        if isinstance(instruction.argval, CodeType):
            yield from _instructions(instruction.argval)


def _contents(container: Any) -> list[Any]:
    if isinstance(container, np.ndarray):
        if container.dtype == object:
            return list(container.flat)
        return [container.shape, hashlib.sha256(np.asarray(container).tobytes()).digest()]
    if isinstance(container, set | frozenset):
        return sorted(repr(item) for item in container if isinstance(item, (*_PLAIN, tuple)))
    return list(container.items() if isinstance(container, dict) else container)


def _digest(values: Iterator[Any]) -> str:
    digest = hashlib.sha256()
    for value in values:
        digest.update(value if isinstance(value, bytes) else repr(value).encode())
    return digest.hexdigest()[:16]
