"""What the report's figures share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

_MOST_LABELS = 12


def plain(text: str) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


def panels(n: int) -> tuple[Figure, list[Axes]]:
    columns = min(n, 3)
    rows = -(-n // columns)
    figure = Figure(figsize=(max(6.4, 3.6 * columns), 3.6 * rows), layout="constrained")
    each = [figure.add_subplot(rows, columns, i + 1) for i in range(n)]
    for axes in each:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, each


def with_legend(figure: Figure) -> Figure:
    lines = {
        label: line
        for axes in figure.axes
        for line, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if 0 < len(lines) <= _MOST_LABELS:
        figure.legend(lines.values(), lines, loc="upper center", bbox_to_anchor=(0.5, 0))
    return figure
