"""Solutions as text: JSON Lines, CSV, or a Mathematica list of associations."""

import csv
import itertools
import json
import re
from collections.abc import Iterable
from typing import IO, Any

from pydantic_core import to_json

from cyquest.results.results import Results
from cyquest.results.solutions import Solution

_ONLY_INTEGERS = re.compile(r"[-\d,\[\]]*")


def export(results: Results, file: IO[str], form: str, limit: int | None, undecided: bool) -> None:
    table = "undecided" if undecided else "solutions"
    solutions = itertools.islice(getattr(results, table), limit)
    if form == "csv":
        firsts = (first for run in results.runs for first in getattr(run, table)[:1])
        fields = dict.fromkeys(name for first in firsts for name in _flattened(first))
        _write_csv(solutions, file, list(fields))
    elif form == "mathematica":
        _write_mathematica(solutions, file)
    else:
        _write_jsonl(solutions, file)


def _write_jsonl(solutions: Iterable[Solution], file: IO[str]) -> None:
    file.writelines(_json(dict(solution)) + "\n" for solution in solutions)


def _write_csv(solutions: Iterable[Solution], file: IO[str], fields: list[str]) -> None:
    """A column for each field and for each term's value. Arrays are JSON within their cell."""
    writer = csv.DictWriter(file, fields, lineterminator="\n")
    writer.writerow({name: _cell(name) for name in fields})
    for solution in solutions:
        writer.writerow({name: _cell(value) for name, value in _flattened(solution).items()})


def _write_mathematica(solutions: Iterable[Solution], file: IO[str]) -> None:
    separators = itertools.chain(["\n"], itertools.repeat(",\n"))
    file.write("{")
    file.writelines(next(separators) + _mathematica(solution) for solution in solutions)
    file.write("\n}\n")


def _flattened(solution: Solution) -> dict[str, Any]:
    fields = {name: value for name, value in solution.items() if name != "values"}
    return fields | {f"values.{name}": value for name, value in solution["values"].items()}


def _json(value: Any) -> str:
    """Several times as fast as the standard library on long lists of integers."""
    return to_json(value).decode()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        # A spreadsheet would run such text as a formula.
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
    return _json(value) if isinstance(value, list | dict) else value


def _mathematica(value: Any) -> str:
    if type(value) is int:
        return str(value)
    if isinstance(value, dict):
        rules = (f"{_mathematica(key)} -> {_mathematica(item)}" for key, item in value.items())
        return f"<|{', '.join(rules)}|>"
    if isinstance(value, list):
        if _ONLY_INTEGERS.fullmatch(text := _json(value)):
            return text.replace("[", "{").replace("]", "}")
        return f"{{{','.join(map(_mathematica, value))}}}"
    if isinstance(value, float):
        special = {"nan": "Indeterminate", "inf": "Infinity", "-inf": "-Infinity"}
        mantissa, _, exponent = repr(value).partition("e")
        if exponent:
            return f"{mantissa if '.' in mantissa else mantissa + '.'}*^{int(exponent)}"
        return special.get(mantissa, mantissa)
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return "Null" if value is None else str(value)
