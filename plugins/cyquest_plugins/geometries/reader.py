"""From the `geometry` settings to the threefolds of a run."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

from cyquest import UserError

from .topology import KEYS, Topology

_SPACE = re.compile(r"[\s\ufeff]*")
_EXAMPLE = '{"configuration": [[2, 3], [2, 3]]}'


def select(
    file: str | None = None, data: dict[str, Any] | None = None, index: NonNegativeInt | None = None
) -> Iterator[tuple[int, Callable[[], Topology]]]:
    """The chosen threefolds, each as its index and a function that loads it.

    Args:
        file: JSON with one threefold, with a list of them, or with one on each line.
        data: One threefold, as a file would hold it.
        index: Take only this threefold, counting from 0.
    """
    if (file is None) == (data is None):
        raise UserError("give one of geometry.file and geometry.data")
    origin, entries = (file, _entries(file)) if file is not None else ("geometry.data", [data])
    if index is not None and index >= len(entries):
        last = len(entries) - 1
        raise UserError(f"geometry.index={index} is refused: the last in {origin} is {last}")
    for number, entry in enumerate(entries):
        if index in (None, number):
            place = f"{origin}, threefold {number}" if len(entries) > 1 else origin
            yield number, partial(_load, place, entry)


def _entries(file: str) -> list[Any]:
    decoder = json.JSONDecoder(object_pairs_hook=_object)
    entries: list[Any] = []
    try:
        text = Path(file).read_text("utf-8")
        at = _after_space(text, 0)
        while at < len(text):
            value, at = decoder.raw_decode(text, at)
            listed = isinstance(value, list) and all(isinstance(item, dict) for item in value)
            entries += value if listed else [value]
            at = _after_space(text, at)
    except OSError as error:
        raise UserError(f"{file}: {error.strerror}") from None
    except UnicodeError:
        raise UserError(f"{file}: the file is not UTF-8 text; save it as that") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file}: this is not JSON such as {_EXAMPLE}: {error}") from None
    if not entries:
        raise UserError(f"{file}: the file holds no threefold")
    return entries


def _after_space(text: str, at: int) -> int:
    match = _SPACE.match(text, at)
    return match.end() if match else at


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With `Kähler rays` and `kahlerRays` both spelled `kahler_rays`."""
    spellings = {key.replace("_", ""): key for key in (*KEYS, "name", "h11", "h21", "euler_number")}
    entry: dict[str, Any] = {}
    for written, value in pairs:
        letters = re.sub(r"[\W_]", "", written.lower().replace("ä", "a").replace("kae", "ka"))
        if entry.setdefault(spellings.get(letters, written), value) != value:
            raise ValueError(f"the key '{written}' is given twice")
    return entry


def _load(place: str, entry: Any) -> Topology:
    if not isinstance(entry, dict):
        raise UserError(f"{place}: a threefold is a JSON object, such as {_EXAMPLE}")
    try:
        return Topology(entry)
    except UserError as error:
        raise UserError(f"{place}: {error}") from None
