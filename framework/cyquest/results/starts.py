"""Reads the states that a user gives: from a run, from a file, or from Python objects."""

import csv
import gzip
import io
import json
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from cyquest.errors import UserError, one_line
from cyquest.files import to_json
from cyquest.registry import registry
from cyquest.results.results import Results, load
from cyquest.search.given import GivenStates, Vertices, sorted_vertices

_FORMATS = "JSON Lines or CSV, as `cyquest export` writes them"
_COMMENT = re.compile(r"^(?:#|//)[^\r\n]*", re.MULTILINE)


def given_states(given: Any, origin: str = "starts") -> GivenStates:
    """The states in a run's or a sweep's folder, in a file, or in `sources_in(given)`."""
    if isinstance(given, Results):
        states = _of_run(given)
    elif not isinstance(given, str | os.PathLike):
        states = _grouped(origin, sources_in(given, origin))
    elif (path := Path(given).expanduser()).is_dir():
        states = _of_run(load(path))
    else:
        states = _grouped(str(path), _Records(path))
    if not len(states.sources):
        raise UserError(f"{states.origin} holds no state")
    return states


def sources_in(given: Any, origin: str) -> list[Any]:
    """One triangulation, threefold or solution, or an iterable of them, as a list of sources."""
    one = isinstance(given, Mapping) or not isinstance(given, Iterable)
    return [_source(item, origin) for item in ([given] if one else given)]


def as_record(source: Any) -> Mapping[str, Any]:
    """A source in the form that a file of starts has."""
    if isinstance(source, Mapping):
        return source
    return {"points": source.points(), "simplices": source.simplices(as_indices=True)}


def _source(item: Any, origin: str) -> Any:
    if isinstance(item, Mapping) or hasattr(item, "simplices"):
        return item
    if hasattr(item, "triangulation"):  # a CYTools CalabiYau or ToricVariety
        return item.triangulation()
    raise UserError(
        f"{origin} must be CYTools triangulations or solutions, and one is a {type(item).__name__}"
    )


def _of_run(results: Results) -> GivenStates:
    by_polytope: dict[Vertices, list[int]] = defaultdict(list)
    if len(results.solutions):
        table = results.table.assign(run=results.table.get("run", 0))
        for (run, index), positions in table.groupby(["run", "polytope"]).indices.items():
            vertices = results.runs[run].polytopes[index].get("vertices")
            by_polytope[sorted_vertices(vertices)] += positions.tolist()
    # In the order of the solutions, which puts the best first.
    ordered = {vertices: sorted(positions) for vertices, positions in by_polytope.items()}
    return GivenStates(str(results.path), results.solutions, ordered)


def _grouped(origin: str, sources: Sequence[Any]) -> GivenStates:
    by_polytope: dict[Vertices, list[int]] = {}
    states = GivenStates(origin, sources, by_polytope)
    for position, source in enumerate(sources):
        try:
            by_polytope.setdefault(_vertices_of(source), []).append(position)
        except UserError as error:
            raise UserError(f"{states.place(position)}: {error}") from None
    return states


def _vertices_of(source: Any) -> Vertices:
    if not isinstance(source, Mapping):
        return sorted_vertices(source.polytope().vertices())
    return () if source.get("points") is None else _hull(to_json(source["points"]))


@lru_cache(256)
def _hull(points: str) -> Vertices:
    _, load_polytope = next(registry().get("reader", "polytope")(vertices=json.loads(points)))
    return sorted_vertices(load_polytope().describe()["vertices"])


class _Records(Sequence[Any]):
    """A file's records. They are kept as text, which takes a tenth of the memory."""

    def __init__(self, path: Path) -> None:
        try:
            data = path.read_bytes()
            data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
            text = _COMMENT.sub("", data.decode(json.detect_encoding(data)))
            is_json = text.lstrip()[:1] in "[{"
            self._texts = list(_json_records(text) if is_json else _csv_records(text))
        except OSError as error:
            raise UserError(f"{path}: {error.strerror or error}") from None
        except (ValueError, EOFError, RecursionError, csv.Error, zlib.error) as error:
            raise UserError(f"{path} is not {_FORMATS}: {one_line(error)}") from None

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, position: Any) -> Any:
        return json.loads(self._texts[position])


def _json_records(text: str) -> Iterator[str]:
    """Objects one after another, or lists of them, however they are spread over lines."""
    decoder, start = json.JSONDecoder(), 0
    while start < len(text):
        # Files that were joined can have a byte order mark in the middle.
        if text[start].isspace() or text[start] == "\ufeff":
            start += 1
            continue
        value, end = decoder.raw_decode(text, start)
        if isinstance(value, dict):
            yield text[start:end]
        elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
            yield from map(json.dumps, value)
        else:
            line = text.count("\n", 0, start) + 1
            raise ValueError(
                f'line {line} has no object such as {{"points": ..., "simplices": ...}}'
            )
        start = end


def _csv_records(text: str) -> Iterator[str]:
    """The cells that hold arrays, since a state is made of those."""
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    head = [line for line in text.partition("[")[0].splitlines() if line.strip()] or [""]
    # Titles may stand above the header.
    header = next((line for line in head if "points" in line.lower()), head[0])
    delimiter = max(",;\t", key=header.count)
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    names = [name.strip() for name in next(csv.reader([header.lower()], rows.dialect))]
    begun = False
    for row in rows:
        cells = [cell.lstrip("\ufeff").strip() for cell in row]
        begun = begun or any("[" in cell for cell in cells)
        if not (begun and any(cells)) or [cell.lower() for cell in cells] == names:
            continue
        if len(cells) != len(names):
            raise ValueError(f"line {rows.line_num} has {len(cells)} cells, not {len(names)}")
        try:
            pairs = zip(names, cells, strict=True)
            yield json.dumps({name: json.loads(cell) for name, cell in pairs if cell[:1] == "["})
        except ValueError:
            raise ValueError(f"line {rows.line_num} has a list that is cut or damaged") from None
