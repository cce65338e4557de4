"""A Q-network's weights as NumPy arrays: the forward pass that acts, and the policy file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from cyquest.errors import FatalError, one_line

FORMAT = 1
_BLOCK = 1024  # rows whose activations fit the processor's cache

Layer = tuple[np.ndarray, np.ndarray]
"""Weights (inputs, outputs) and biases, in float32."""


@dataclass
class Policy:
    """Q(state, move) is the sum of two ReLU networks, either of which may be absent.

    Attributes:
        columns: The names of the inputs of `moves`.
        moves: Scores one move from its row of columns, and so suits any polytope.
        states: Maps the one-hot state to a value for every move, on one polytope.
    """

    columns: list[str] = field(default_factory=list)
    moves: list[Layer] = field(default_factory=list)
    states: list[Layer] = field(default_factory=list)

    def values(self, rows: np.ndarray, codes: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The Q-values (states, moves); minus infinity for a move that is not allowed."""
        values = np.full(mask.shape, -np.inf, np.float32)
        if self.moves:
            allowed = np.flatnonzero(mask)
            rows = rows.reshape(mask.size, -1)
            for first in range(0, len(allowed), _BLOCK):
                block = allowed[first : first + _BLOCK]
                outputs = _onward(rows.take(block, axis=0) @ self.moves[0][0], self.moves)
                values.reshape(-1)[block] = outputs[:, 0]
        else:
            values[mask] = 0
        if self.states:
            values += _onward(self.states[0][0][codes].sum(1), self.states)
        return values

    def with_columns(self, columns: Sequence[str]) -> "Policy":
        """The network `moves` alone, with weights of zero for those of `columns` that are new."""
        new = [name for name in columns if name not in self.columns]
        (weights, biases), *later = self.moves
        first = np.pad(weights, [(0, len(new)), (0, 0)]), biases
        return Policy(self.columns + new, [first, *later])

    def in_order(self, columns: Sequence[str]) -> "Policy":
        """The network `moves` on just these of its columns."""
        (weights, biases), *later = self.moves
        first = weights[[self.columns.index(name) for name in columns]], biases
        return Policy(list(columns), [first, *later])

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{part}.{depth}.{kind}": array
            for part, layers in [("moves", self.moves), ("states", self.states)]
            for depth, layer in enumerate(layers)
            for kind, array in zip(("weights", "biases"), layer, strict=True)
        }

    @classmethod
    def of_checkpoint(cls, saved: Mapping[str, Any]) -> "Policy":
        def layers(part: str) -> list[Layer]:
            depth = sum(name.startswith(f"{part}.") for name in saved) // 2
            return [
                (saved[f"{part}.{i}.weights"], saved[f"{part}.{i}.biases"]) for i in range(depth)
            ]

        return cls(list(saved["columns"]), layers("moves"), layers("states"))

    def to_json(self) -> str:
        """The part that suits any polytope, with the digits that give each float32 back."""
        layers = [
            {"weights": _shortest(weights), "biases": _shortest(biases)}
            for weights, biases in self.moves
        ]
        return json.dumps({"format": FORMAT, "columns": self.columns, "layers": layers}) + "\n"


def new_layers(widths: Sequence[int], fan_in: int, rng: np.random.Generator) -> list[Layer]:
    """Random hidden layers and a last one of zeros, so that at first no move is preferred."""
    layers = []
    for inputs, outputs in pairwise(widths):
        weights = rng.standard_normal((inputs, outputs), np.float32) / max(fan_in, 1) ** 0.5
        layers.append((weights, np.zeros(outputs, np.float32)))
        fan_in = outputs
    layers[-1][0][:] = 0
    return layers


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in Path(str(files("cyquest_conf"))).glob("policies/*.json")}


def read_policy(name: str) -> Policy:
    """A shipped policy by its name, or a file that `agent.save` wrote."""
    path = shipped().get(name) or Path(name)
    if not path.is_file():
        choices = ", ".join(sorted(shipped()))
        raise FatalError(f"agent.policy={name} is neither a file nor one of: {choices}")
    try:
        return _checked(json.loads(path.read_text("utf-8")))
    except (OSError, ValueError, KeyError, TypeError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else one_line(error)
        raise FatalError(f"{path} is not a policy that agent.save wrote: {reason}") from None


def _checked(document: Any) -> Policy:
    if document["format"] != FORMAT:
        raise ValueError(f"its format is {document['format']}, not {FORMAT}")
    columns = [str(name) for name in document["columns"]]
    layers, width = [], len(set(columns))
    for layer in document["layers"]:
        weights, biases = (np.array(layer[kind], np.float32) for kind in ("weights", "biases"))
        if biases.ndim != 1 or weights.shape != (width, len(biases)):
            raise ValueError("the shapes of its layers do not fit")
        if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise ValueError("a weight is not finite")
        layers.append((weights, biases))
        width = len(biases)
    if not layers or width != 1:
        raise ValueError("its last layer must give one value")
    return Policy(columns, layers)


def _onward(hidden: np.ndarray, layers: list[Layer]) -> np.ndarray:
    """The outputs, given the inputs times the first layer's weights."""
    hidden += layers[0][1]
    for weights, biases in layers[1:]:
        hidden = np.maximum(hidden, 0, out=hidden) @ weights
        hidden += biases
    return hidden


def _shortest(array: np.ndarray) -> Any:
    return array.astype(str).astype(float).tolist()
