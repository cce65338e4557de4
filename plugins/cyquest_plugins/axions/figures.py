"""The picture of a run's axions, for `cyquest report`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

import cyquest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SOLUTIONS = 300
_PANELS = {
    "axion_decay_constants": r"$\log_{10}(f\,/\,\mathrm{GeV})$",
    "axion_photon_couplings": r"$\log_{10}(g_{a\gamma\gamma} \cdot \mathrm{GeV})$",
}
# Logarithms run to minus billions, but far below the Hubble scale all masses are alike.
_EDGE = -50


def axion_spectra(results: cyquest.Results) -> Figure | None:
    """The axions of up to 300 solutions. A logarithm below -50 is drawn at -50."""
    count = len(results.solutions)
    if not count or "axion_masses" not in results.solutions[0]:
        return None
    panels = {name: label for name, label in _PANELS.items() if name in results.solutions[0]}
    every = results.solutions[:: math.ceil(count / _SOLUTIONS)]
    if not (panels and (shown := [each for each in every if each["axion_masses"]])):
        return None
    from matplotlib.figure import Figure

    def column(name: str) -> np.ndarray:
        return np.fmax(np.concatenate([np.array(each[name], float) for each in shown]), _EDGE)

    masses, sizes = column("axion_masses"), [len(each["axion_masses"]) for each in shown]
    several = len(set(sizes)) > 1
    figure = Figure(figsize=(4.8 * len(panels), 3.8), layout="constrained")
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (name, label) in zip(row, panels.items(), strict=True):
        values = column(name)
        style = {"c": np.repeat(sizes, sizes), "norm": "log"} if several else {"alpha": 0.4}
        dots = axes.scatter(masses, values, s=7, linewidths=0, **style)
        if results.summary["best"] and not several:
            best = masses[: sizes[0]], values[: sizes[0]]
            axes.plot(*best, "o", color="tab:red", markersize=3.5, label="best solution")
            axes.legend()
        axes.set(xlabel=r"$\log_{10}(m\,/\,\mathrm{eV})$", ylabel=label)
    if several:
        figure.colorbar(dots, ax=row, label="$h^{1,1}$", format="%d")
    return figure
