"""The discovery and learning curves, as TensorBoard events."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cyquest.errors import UserError
from cyquest.search.budget import Progress


class TensorBoard:
    def __init__(self, folder: Path) -> None:
        if not find_spec("tensorboard"):
            raise UserError("tensorboard=true needs the package: pip install tensorboard")
        self._folder = folder / "tensorboard"
        self._writer: Any = None
        self._written = 0

    def begin(self, progress: Progress) -> None:
        """Turn to a polytope, whose history so far has been written."""
        self._written = len(progress.history)

    def add(self, polytope: int, progress: Progress) -> None:
        """Write the points of the polytope's history that are new since the last call."""
        from tensorboard.summary import Writer

        self._writer = self._writer or Writer(str(self._folder))
        for point in progress.history[self._written :]:
            scalars = {"found": point["found"], "best_fitness": point["best_fitness"]}
            scalars |= {f"scores/{name}": score for name, score in point["scores"].items()}
            for name, value in scalars.items():
                if value is not None:
                    self._writer.add_scalar(f"{polytope}/{name}", value, point["evaluations"])
        self._written = len(progress.history)

    def close(self) -> None:
        """Finish the file. A later `add` begins another."""
        if self._writer:
            self._writer.close()
        self._writer = None
