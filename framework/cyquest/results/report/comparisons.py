"""The figures that apply to any search: discovery, learning, and results against weights."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cyquest.results.report.drawing import panels, plain, with_legend
from cyquest.results.results import Results
from cyquest.search.budget import Budget


def figures(runs: Sequence[Results]) -> Iterator[tuple[str, Figure]]:
    """Each figure with its caption."""
    varied = varied_settings(runs)
    labels = [
        _label(settings, "seed") or run.config["agent"]["preset"]
        for run, settings in zip(runs, varied, strict=True)
    ]
    histories = [_history(run) for run in runs]

    def curves(axes: Axes, value: Any, name: str) -> None:
        colours = {label: f"C{i}" for i, label in enumerate(dict.fromkeys(labels))}
        for label, history in zip(labels, histories, strict=True):
            points = [(p["evaluations"], value(p)) for p in history if value(p) is not None]
            if points:
                marker = "o" if len(points) < 3 else None
                x, y = zip(*points, strict=True)
                axes.plot(x, y, color=colours[label], label=label, marker=marker, alpha=0.8)
        axes.set(xlabel="evaluations, training included", ylabel=plain(name))

    figure, (axes,) = panels(1)
    curves(axes, lambda point: point["found"], "distinct solutions")
    yield "Solutions found. Each line is a run.", with_legend(figure)

    if any(run.summary["best"] for run in runs):
        figure, (axes,) = panels(1)
        curves(axes, lambda point: point["best_fitness"], "best fitness")
        axes.set_xscale("log")
        yield "The best solution so far. Each line is a run.", with_legend(figure)

    terms = dict.fromkeys(t for history in histories for point in history for t in point["scores"])
    if terms:
        figure, each = panels(len(terms))
        for axes, term in zip(each, terms, strict=True):
            curves(axes, lambda point, term=term: point["scores"].get(term), term)
            axes.set_xscale("log")
        yield "Learning: each term's mean score on the states visited.", with_legend(figure)

    for key in varied[0]:
        if re.fullmatch(r"terms\..*\.weight", key):
            caption = f"Results against {key}: the mean over seeds, their range, and each run."
            yield caption, _against_weight(runs, varied, key)


def varied_settings(runs: Sequence[Results]) -> list[dict[str, Any]]:
    """For each run, the settings in which the runs differ."""
    configs = [dict(_flattened(run.config)) for run in runs]
    keys = dict.fromkeys(key for config in configs for key in config)

    def differs(key: str) -> bool:
        # An agent's or search's own settings follow from it, unless they vary within it too.
        owner = "agent.preset" if key.startswith("agent.") else "search"
        groups = defaultdict(set)
        for config in configs:
            group = config[owner] if key not in ("agent.preset", "search") else None
            groups[group].add(repr(config.get(key)))
        return any(len(values) > 1 for values in groups.values())

    shown = [key for key in keys if differs(key) and key not in ("threads", "keep")]
    return [{key.removesuffix(".preset"): config.get(key) for key in shown} for config in configs]


def _against_weight(runs: Sequence[Results], varied: list[dict[str, Any]], key: str) -> Figure:
    objectives = dict.fromkeys(name for run in runs for name in run.summary["best"])
    measures = {f"best {n}": [run.summary["best"].get(n) for run in runs] for n in objectives}
    measures["distinct solutions found"] = [run.summary["found"] for run in runs]
    figure, each = panels(len(measures))
    for axes, (name, values) in zip(each, measures.items(), strict=True):
        lines: dict[str, dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
        for settings, value in zip(varied, values, strict=True):
            if value is not None and settings[key] is not None:
                lines[_label(settings, "seed", key)][settings[key]].append(value)
        for label, by_weight in lines.items():
            weights = sorted(by_weight)
            low, mean, high = ([f(by_weight[w]) for w in weights] for f in (min, fmean, max))
            (line,) = axes.plot(weights, mean, marker="o", label=label or None)
            axes.fill_between(weights, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
            for weight, seeds in by_weight.items():
                axes.plot([weight] * len(seeds), seeds, ".", color=line.get_color(), alpha=0.5)
        axes.set(xlabel=plain(key), ylabel=plain(name))
    return with_legend(figure)


def _history(run: Results) -> list[dict[str, Any]]:
    """One polytope's curve, or that of many together."""
    histories = [progress.history for progress in run.progress.values() if progress.history]
    if len(histories) < 2:
        return histories[0] if histories else []
    shared = Budget(**run.config["budget"]).totals
    steps = [
        (point, point["evaluations"] - last["evaluations"], point["found"] - last["found"])
        for history in histories
        for points in [history if shared else history[-1:]]
        for last, point in itertools.pairwise([{"evaluations": 0, "found": 0}, *points])
    ]
    if shared:
        # Rounds take the polytopes to ever more evaluations, and not one after another.
        steps.sort(key=lambda step: step[0]["evaluations"])
    points, evaluations, found = zip(*steps, strict=True)
    best = np.fmax.accumulate(np.array([point["best_fitness"] for point in points], float))
    totals = zip(points, np.cumsum(evaluations), np.cumsum(found), best, strict=True)
    return [{**p, "evaluations": e, "found": f, "best_fitness": b} for p, e, f, b in totals]


def _flattened(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _label(settings: Mapping[str, Any], *without: str) -> str:
    shown = (f"{k}={v}" for k, v in settings.items() if k not in without and v is not None)
    return plain(" ".join(shown))[:90]
