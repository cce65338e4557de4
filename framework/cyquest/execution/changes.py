"""Refuses to resume a run whose folder, input or plugins are no longer what they were."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from cyquest.core.composition import Composition
from cyquest.core.problem import Problem
from cyquest.errors import FatalError, UserError, one_line
from cyquest.execution import tables
from cyquest.execution.fingerprints import INTERPRETER, fingerprints
from cyquest.execution.folder import RunFolder
from cyquest.execution.losses import losses
from cyquest.files import to_json
from cyquest.search.settings import Settings

# Where no fingerprint vouches for a term, stored solutions are scored again for this long.
_RESCORING_SECONDS, _RESCORED_AT_ONCE = 10.0, 64
# Solvers that start warm do not repeat their last digits.
_TOLERANCE = 1e-4


def marks(settings: Settings) -> dict[str, Any]:
    """What run.json keeps of the input file and of the user's code."""
    stamp = None
    if (name := settings.polytope.get("file")) and Path(name).is_file():
        status = Path(name).stat()
        stamp = [status.st_size, status.st_mtime_ns, version("cyquest")]
    return {"input": stamp, "interpreter": INTERPRETER, "code": fingerprints(settings.composition)}


def check_unchanged(folder: RunFolder, settings: Settings, now: Mapping[str, Any]) -> None:
    """Raise an error that names the cause, unless the run can go on. `now` is from `marks`."""
    for loss in losses(folder):
        raise FatalError(f"{loss}, so the run cannot go on; restore the folder, or start a new run")
    then = folder.manifest
    if not now["input"] or now["input"] != then.get("input"):
        _check_polytopes(folder, settings)
    if then.get("interpreter") == INTERPRETER:
        for label, fingerprint in then["code"].items():
            if now["code"].get(label) != fingerprint:
                raise FatalError(
                    f"{label} has been edited since the run began; undo that, or start a new run "
                    f"(if its values are the same, delete its line in {folder.path / 'run.json'})"
                )
    elif names := doubtful_terms(folder, settings.composition):
        _check_scores(folder, settings, names)


def doubtful_terms(folder: RunFolder, composition: Composition) -> list[str]:
    """The user's terms that are not known to be as they were when the run was made."""
    then, now = folder.manifest, fingerprints(composition)
    known = then["code"] if then.get("interpreter") == INTERPRETER else {}
    labels = {name: f"term '{name}'" for name in composition.named}
    return [
        name for name, label in labels.items() if label in now and now[label] != known.get(label)
    ]


def rescored(
    problem: Problem, names: Sequence[str], columns: Mapping[str, Any]
) -> Iterator[tuple[int, str, str]]:
    """Stored solutions on which a term now gives another answer: the row, the term, and how."""
    batch = problem.batch(columns["state"])
    for name in names:
        stored, values = columns[f"values.{name}"], batch.value(name)
        same = _close(values, stored)
        if not same.all():
            # A term that draws random numbers does not even agree with itself.
            same |= ~_close(values, problem.batch(batch.states).value(name))
        holds = batch.holds(name) == 1 if problem.terms[name].term.is_constraint else same
        for row in np.flatnonzero(~(same & holds)).tolist():
            now = f"its value is now {values[row]:.6g}, not {stored[row]:.6g}"
            yield row, name, "it no longer holds" if same[row] else now


def check_same_polytope(index: int, header: Mapping[str, Any], polytope: Any) -> None:
    if _identity(header["description"]) != _identity(
        {} if polytope is None else polytope.describe()
    ):
        raise _changed_input(f"polytope {index} is not the one that the run began with")


def _close(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    return np.isclose(these, those, rtol=_TOLERANCE, atol=1e-9, equal_nan=True)


def _identity(description: Mapping[str, Any]) -> Any:
    plain = json.loads(to_json(description))
    return plain.get("vertices") or plain | {"name": None}


def _changed_input(how: str) -> FatalError:
    return FatalError(
        f"the input has changed: {how}; restore it (new polytopes may go at the end), "
        "or start a new run"
    )


def _check_polytopes(folder: RunFolder, settings: Settings) -> None:
    begun = {i: {"description": h["description"]} for i, h in folder.latest("polytopes")}
    source = settings.polytopes()
    while begun and (entry := next(source, None)):
        index, load = entry
        if header := begun.pop(index, None):
            try:
                polytope = load()
            except UserError as error:
                raise _changed_input(f"polytope {index} now fails ({one_line(error)})") from None
            check_same_polytope(index, header, polytope)
    if begun:
        raise _changed_input(f"polytope {min(begun)} is gone")


def _check_scores(folder: RunFolder, settings: Settings, names: list[str]) -> None:
    end = time.monotonic() + _RESCORING_SECONDS
    for path in folder.parts("solutions"):
        table = tables.read_table(path, ["polytope", "state", *(f"values.{n}" for n in names)])
        owners = tables.cells(tables.arrays(table)["polytope"])
        for index, load in settings.polytopes():
            if not len(rows := np.flatnonzero(owners == index)):
                continue
            problem = settings.problem(load())
            for some in np.array_split(rows, len(rows) // _RESCORED_AT_ONCE + 1):
                arrays = tables.arrays(tables.take(table, some))
                columns = {name: tables.cells(array) for name, array in arrays.items()}
                for _, name, how in rescored(problem, names, columns):
                    raise FatalError(
                        f"term '{name}' has changed since the run began: on a stored solution "
                        f"{how}; undo that, or start a new run"
                    )
                if time.monotonic() > end:
                    return
