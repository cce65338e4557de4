"""The figures of the solutions' own numbers: the Pareto front, and each recorded quantity."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cyquest.results.blocks import Block, hodge_numbers
from cyquest.results.report.drawing import panels, plain, with_legend
from cyquest.results.results import Results
from cyquest.search.archive import column_of

# More points than these would make a figure slow, and no clearer.
_MOST_SOLUTIONS, _MOST_POINTS = 5_000, 50_000
_MOST_PAIRS = 6
# Numbers that span more than this factor get a logarithmic axis.
_WIDE = 1e3


def figures(results: Results) -> Iterator[tuple[str, Figure]]:
    """Each figure with its caption."""
    if not len(results.solutions):
        return
    if results.summary["front"]:
        yield f"The Pareto front of {len(results.front):,} solutions.", _front(results)
    if samples := _samples(results):
        varies = len({h11 for h11s, _ in samples.values() for h11 in h11s if h11 == h11}) > 1
        figure, axes = panels(len(samples))
        for own, (name, (h11s, numbers)) in zip(axes, samples.items(), strict=True):
            (_against_h11 if varies else _histogram)(own, plain(name), h11s, numbers)
        caption = f"The objectives and recorded quantities{', against h11' * varies}."
        if len(results.solutions) > _MOST_SOLUTIONS:
            caption += f" Of {_MOST_SOLUTIONS:,} evenly spaced solutions."
        yield f"{caption} An array counts with all of its entries.", with_legend(figure)


def _front(results: Results) -> Figure:
    weighted = (
        name
        for run in results.runs
        for name in run.summary["best"]
        if run.config["terms"][name]["weight"]
    )
    pairs = list(itertools.combinations(dict.fromkeys(weighted), 2))[:_MOST_PAIRS]
    others, front = results.table.iloc[_spaced(len(results.table))], results.front.table
    figure, axes = panels(len(pairs))
    for own, names in zip(axes, pairs, strict=True):
        x, y = (f"values.{name}" if f"values.{name}" in front else name for name in names)
        own.plot(others[x], others[y], ".", color="0.75", label="other solutions")
        own.plot(front[x], front[y], "o", color="C3", markersize=4, label="Pareto front")
        own.set(xlabel=plain(names[0]), ylabel=plain(names[1]))
    return with_legend(figure)


def _samples(results: Results) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each objective and recorded quantity that is numeric: h11, and its finite numbers.

    An array of integers counts only if `record` names it; the rest are labels, as `triangles` is.
    """
    wanted = {f"values.{name}": name for run in results.runs for name in run.summary["best"]}
    asked = {column_of(name) for run in results.runs for name in run.config["record"]}
    found: dict[str, list[np.ndarray]] = {}

    def collect(block: Block) -> range:
        h11 = hodge_numbers(block.header).get("h11", np.nan)
        cells = {name: [value] for name, value in block.header["constants"].items()}
        recorded = {column_of(name): name for name in block.quantities}
        for column, rows in (cells | block.columns).items():
            if column in wanted or column in asked or (column in recorded and _measures(rows[0])):
                name = wanted.get(column) or recorded.get(column, column)
                if column not in wanted and name in wanted.values():
                    name += " (quantity)"
                numbers = _numbers(rows)
                numbers = numbers[np.isfinite(numbers)]
                numbers = numbers[_spaced(len(numbers), share * len(block))]
                found.setdefault(name, []).append(np.stack([np.full(len(numbers), h11), numbers]))
        return range(len(block))

    positions = _spaced(len(results.solutions))
    share = max(1000, 20 * _MOST_POINTS // len(positions))
    for _ in results.solutions.converted(positions, collect):
        pass
    joined = {name: np.hstack(pieces) for name, pieces in found.items()}
    named = {*wanted.values(), *(name for run in results.runs for name in run.config["record"])}
    return {
        name: (h11s, numbers)
        for name, (h11s, numbers) in joined.items()
        if len(numbers) and (name in named or np.ptp(numbers))
    }


def _measures(cell: Any) -> bool:
    """Whether a cell is one number, or an array of real numbers."""
    if isinstance(cell, int | float | np.generic):
        return True
    while isinstance(cell, list | np.ndarray) and len(cell):
        cell = cell[0]
    return isinstance(cell, float | np.floating)


def _numbers(cells: Any) -> np.ndarray:
    """All the numbers in nested lists, dictionaries or arrays."""
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return cells.astype(float).ravel()
    if isinstance(cells, dict | list | np.ndarray):
        items = cells.values() if isinstance(cells, dict) else cells
        try:
            return np.array(list(items), float).ravel()
        except (TypeError, ValueError, OverflowError):
            return np.concatenate([np.empty(0), *map(_numbers, items)])
    return np.array([cells] if isinstance(cells, int | float) and abs(cells) < 1e300 else [], float)


def _spaced(n: int, most: int = _MOST_SOLUTIONS) -> np.ndarray:
    return np.linspace(0, n - 1, min(n, most)).round().astype(np.int64)


def _scale(numbers: np.ndarray) -> dict[str, Any]:
    """The arguments of `set_xscale` under which a few huge numbers do not hide the rest."""
    sizes = np.abs(numbers[numbers != 0])
    if 0 < _WIDE * numbers.min() < numbers.max():
        return {"value": "log"}
    if len(sizes) and sizes.max() > _WIDE * (small := np.quantile(sizes, 0.25)):
        return {"value": "symlog", "linthresh": 10 ** np.ceil(np.log10(small))}
    return {"value": "linear"}


def _against_h11(axes: Axes, name: str, h11s: np.ndarray, numbers: np.ndarray) -> None:
    axes.set_yscale(**_scale(numbers))
    shown = _spaced(len(numbers), _MOST_POINTS)
    axes.plot(h11s[shown], numbers[shown], ".", markersize=3, alpha=0.3)
    places = np.unique(h11s[h11s == h11s])
    medians = [np.median(numbers[h11s == place]) for place in places]
    axes.plot(places, medians, color="C1", linewidth=1, label="median")
    axes.set(xlabel="$h^{1,1}$", ylabel=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _histogram(axes: Axes, name: str, _: np.ndarray, numbers: np.ndarray) -> None:
    low, high = numbers.min(), numbers.max()
    axes.set_xscale(**_scale(numbers))
    if high - low < 60 and abs(high) < 1e9 and (numbers == numbers.round()).all():
        bins = np.arange(low - 0.5, high + 1)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    else:
        margin = 1e-6 * max(abs(low), abs(high))
        scale = axes.xaxis.get_transform()
        left, right = scale.transform(np.array([low - margin * (low <= 0), high + margin]))
        bins = scale.inverted().transform(np.linspace(left, right, 41))
    axes.hist(numbers.clip(bins[0], bins[-1]), bins.tolist())
    axes.set(xlabel=name, ylabel="count")
