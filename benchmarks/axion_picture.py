"""Draws docs/images/axions.png: fair samples of the test polytopes, and what DQN finds on some.

    python benchmarks/axion_picture.py

The runs are kept in the folder axion_picture, and are used again if they are there.
"""

from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from PIL import Image

import cyquest
from common import DATA

FOLDER, PICTURE = Path("axion_picture"), DATA.parents[1] / "docs" / "images" / "axions.png"
LARGEST_H11, DRAWS, EVALUATIONS = 200, 40, 1000
SEARCHED = (35, 53, 64, 71)  # lines of the file, with h11 = 30, 60, 100 and 150
RED = "#d62728"


def results_of(name: str, *overrides: str) -> cyquest.Results:
    if (FOLDER / name).exists():
        return cyquest.load(FOLDER / name)
    common = f"polytope.file={DATA / 'ladder.jsonl'}", f"hydra.run.dir={FOLDER / name}"
    return cyquest.run("search=axions", *common, *overrides, quiet=True)


def main() -> None:
    fair = results_of("fair", "agent=uniform", f"budget.evaluations={DRAWS}")
    table = fair.table[fair.table.h11 <= LARGEST_H11]
    figure = Figure(figsize=(10, 3.9), layout="constrained")
    decays, couplings = figure.subplots(1, 2)
    dots = {"norm": LogNorm(8, LARGEST_H11), "cmap": "viridis", "linewidths": 0}

    spread = np.random.default_rng(0).uniform(-1.6, 1.6, len(table))
    decays.scatter(table.h11 + spread, table.decay_constant, 9, table.h11, **dots)
    for index in SEARCHED:
        budget = f"polytope.index={index}", f"budget.evaluations={EVALUATIONS}", "keep=1"
        ends = [
            results_of(f"{index}_{sign}", f"terms.decay_constant.weight={sign}", *budget).table
            for sign in (1, -1)
        ]
        line = [end.h11[0] for end in ends], [end.decay_constant[0] for end in ends]
        (reach,) = decays.plot(*line, ":D", color=RED, linewidth=1, markersize=5)
    labels = [
        "fair samples",
        f"DQN's extremes on one\npolytope ({EVALUATIONS:,} evaluations)",
    ]
    decays.legend([decays.collections[0], reach], labels, frameon=False, loc="lower left")
    decays.set(xlabel="$h^{1,1}$", ylabel=r"$\log_{10}(f\,/\,\mathrm{GeV})$")
    decays.set_title("Decay constant of the lightest axion")

    for position in table.sort_values("h11", ascending=False).index[::2]:
        each = fair.solutions[position]
        sizes = [len(each.axion_masses)] * len(each.axion_masses)
        shown = couplings.scatter(each.axion_masses, each.axion_photon_couplings, 5, sizes, **dots)
    couplings.set(xlim=(-55, 29), ylim=(-38, -7), xlabel=r"$\log_{10}(m\,/\,\mathrm{eV})$")
    couplings.set_ylabel(r"$\log_{10}(g_{a\gamma\gamma} \cdot \mathrm{GeV})$")
    couplings.set_title("Photon couplings in the fair samples")
    figure.colorbar(shown, label="$h^{1,1}$", ticks=[10, 20, 50, 100, 200], format="%d")
    for axes in decays, couplings:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PICTURE, dpi=130)
    Image.open(PICTURE).convert("RGB").quantize(96, dither=0).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
