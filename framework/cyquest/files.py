"""Values as JSON and YAML, and files that appear whole."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Number
from pathlib import Path
from typing import IO, Any

import numpy as np
import yaml

from cyquest.errors import FatalError


class Json(str):
    """Text that is JSON already."""


def to_json(value: Any, indent: int | None = None) -> str:
    if isinstance(value, Json):
        return value
    separators = None if indent else (",", ":")
    return json.dumps(value, default=_plain, indent=indent, separators=separators)


def to_yaml(value: Any) -> str:
    return yaml.safe_dump(json.loads(to_json(value)), sort_keys=False, default_flow_style=None)


def absolute(path: str) -> str:
    """A path that means the same to a run that is resumed from another folder."""
    return str(Path(path).expanduser().absolute())


@contextmanager
def atomically(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears at `path` whole or not at all."""
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with temporary.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise FatalError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        temporary.unlink(missing_ok=True)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Number | Path):
        return str(value)
    raise TypeError(f"a {type(value).__name__} is not numbers or text")
