"""What the Python interface takes, turned into what the command line takes."""

import copy
import itertools
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from omegaconf import DictConfig

from cyquest.core.terms import Term, objective
from cyquest.errors import UserError
from cyquest.execution.resuming import INPUTS
from cyquest.files import atomically, to_json
from cyquest.hookspecs import hookimpl
from cyquest.overrides import Composer
from cyquest.overrides.groups import offered, store_options
from cyquest.overrides.syntax import from_dictionary, quoted
from cyquest.registry import FROM_PYTHON, registry
from cyquest.results.results import Results
from cyquest.results.starts import as_record, sources_in
from cyquest.search.given import GivenStates
from cyquest.search.settings import Settings

Overrides = str | Mapping[str, Any] | Iterable[str | Mapping[str, Any]]
TermLike = Term | Callable[..., Any]
Terms = TermLike | Iterable[TermLike] | Mapping[str, TermLike]


def settings_for(
    overrides: Iterable[Any], terms: Terms, polytope: Any = None, starts: GivenStates | None = None
) -> Settings:
    """The settings for a job that has no folder, such as an environment.

    Without a seed among the overrides it gets a random one, so that copies of it differ.
    """
    if (inputs := Inputs(polytope)).files:
        raise UserError("polytope= holds several polytopes, and one is needed here")
    lines = (*added_terms(terms), *flattened(overrides), *inputs.overrides())
    reads_files = any("hydra.searchpath" in line for line in lines)
    composer, config = (_composed.__wrapped__ if reads_files else _composed)(lines, offered())
    with composer.active():
        config = copy.deepcopy(config)
        if not any(line.lstrip("+").startswith("seed=") for line in lines):
            config.seed = secrets.randbits(63)
        if starts:
            composer.loader.drop_default_polytope(config)
        settings = composer.settle(config)
    if starts:
        settings.starts = starts
    return settings


@lru_cache(32)
def _composed(lines: tuple[str, ...], offered: str) -> tuple[Composer, DictConfig]:
    """Hydra takes a tenth of a second, which would be most of a call to `evaluate`."""
    composer = Composer()
    return composer, composer.load_run(lines)


def flattened(overrides: Iterable[Any]) -> list[str]:
    """Strings, dictionaries and lists of them, as strings."""
    flat: list[str] = []
    for item in overrides:
        if isinstance(item, str):
            flat.append(item)
        elif isinstance(item, Mapping):
            flat += from_dictionary(item)
        elif isinstance(item, Iterable):
            flat += flattened(item)
        else:
            raise UserError(
                f"an override is a string or a dictionary, not a {type(item).__name__}; terms, "
                "polytopes and starts go in terms=, polytope= and starts="
            )
    return flat


def added_terms(terms: Terms) -> list[str]:
    """Register terms that no hook returns, and give the overrides that add them to a search.

    A plain function is an objective. A later term of the same name replaces an earlier one.
    """
    plugins, new = registry(), {}
    named = _by_name(terms)
    for name, given in named.items():
        others = dict(plugins.providers("term").get(name, {}))
        others.pop(FROM_PYTHON, None)
        if not others:
            new[name] = given if isinstance(given, Term) else objective(given)
        elif given not in others.values():
            raise UserError(f"{next(iter(others))} has a term '{name}' already; rename yours")
    if new:
        plugins.register(SimpleNamespace(cyquest_terms=hookimpl(lambda: new)), FROM_PYTHON)
        store_options()
    return [f"+terms={name}" for name in named]


def _by_name(terms: Terms) -> dict[str, TermLike]:
    if isinstance(terms, Mapping):
        pairs = list(terms.items())
    else:
        several = isinstance(terms, Iterable) and not isinstance(terms, str)
        listed: list[Any] = list(terms) if several else [terms]  # type: ignore[arg-type]
        pairs = [(getattr(getattr(t, "function", t), "__name__", ""), t) for t in listed]
    named: dict[str, TermLike] = {}
    for name, term in pairs:
        if not (isinstance(term, Term) or callable(term)):
            raise UserError(
                f"terms= takes functions, not {term!r:.40}; add others by '+terms=NAME'"
            )
        usable = isinstance(name, str) and name.isascii() and name.isidentifier()
        if not usable or named.setdefault(name, term) is not term:
            raise UserError("each term needs a plain name of its own, as in terms={'mine': f}")
    return named


class Inputs:
    """The `polytope` and `starts` arguments. A run stores them in its folder, so it can resume.

    Attributes:
        files: The lines of the files to store, by the setting that is to name each.
    """

    def __init__(self, polytope: Any = None, starts: Any = None) -> None:
        self._settings: dict[str, str] = {}
        self.files: dict[str, list[str]] = {}
        if isinstance(polytope, os.PathLike):
            self._settings["polytope.file"] = quoted(os.fspath(polytope))
        elif isinstance(polytope, str) and polytope.isidentifier():
            self._settings["polytope"] = polytope
        elif polytope is not None:
            matrices = _matrices(polytope)
            if len(matrices) == 1:
                self._settings["polytope.vertices"] = matrices[0]
            else:
                self.files["polytope.file"] = [f'{{"vertices":{rows}}}' for rows in matrices]
        starts = starts.path if isinstance(starts, Results) else starts
        if isinstance(starts, str | os.PathLike):
            self._settings["starts"] = quoted(os.fspath(starts))
        elif starts is not None:
            self.files["starts"] = [to_json(as_record(s)) for s in sources_in(starts, "starts")]
            if not self.files["starts"]:
                raise UserError("starts holds no state")

    def overrides(self, folder: str = "") -> list[str]:
        """`folder` is where the files will be, and may be an interpolation."""
        files = {key: quoted(f"{folder}/{INPUTS[key]}") for key in self.files}
        return [f"{key}={value}" for key, value in (self._settings | files).items()]

    @contextmanager
    def stored(self, folder: Path) -> Iterator[None]:
        """A context in which `folder` has the files. They go again if no run began there."""
        paths = [folder / INPUTS[key] for key in self.files]
        if paths and (any(map(Path.exists, paths)) or any(folder.rglob("run.json"))):
            raise UserError(f"{folder} already holds a run; choose another folder, or resume it")
        try:
            for path, lines in zip(paths, self.files.values(), strict=True):
                with suppress(OSError):  # `atomically` words the error
                    path.parent.mkdir(parents=True, exist_ok=True)
                with atomically(path) as file:
                    file.writelines(f"{line}\n".encode() for line in lines)
            yield
        except UserError:
            if paths and not any(folder.rglob("run.json")):
                for path in paths:
                    path.unlink(missing_ok=True)
                with suppress(OSError):
                    paths[0].parent.rmdir()
                    folder.rmdir()
            raise


def _matrices(polytope: Any) -> list[str]:
    """One polytope or an iterable of them, as the JSON of each one's vertices."""
    many: Iterable[Any] = [polytope]
    if isinstance(polytope, Iterable) and not isinstance(polytope, str):
        items = iter(polytope)
        if not (first := list(itertools.islice(items, 1))):
            raise UserError("polytope= holds no polytope")
        is_point = not hasattr(first[0], "vertices") and np.asarray(first[0], object).ndim < 2
        many = [[*first, *items]] if is_point else itertools.chain(first, items)
    return [_matrix(each) for each in many]


def _matrix(polytope: Any) -> str:
    vertices = getattr(polytope, "vertices", polytope)
    try:
        return to_json(np.asarray(vertices() if callable(vertices) else vertices, object).tolist())
    except TypeError as error:
        raise UserError(f"polytope= takes CYTools polytopes or vertices, and {error}") from None
