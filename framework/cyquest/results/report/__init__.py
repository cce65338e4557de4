"""`cyquest report`: the figures of some runs, on one self-contained HTML page."""

import base64
import inspect
import io
from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from cyquest.errors import UserError, blame
from cyquest.execution.folder import RunFolder
from cyquest.files import atomically, to_yaml
from cyquest.registry import registry
from cyquest.results.index import Index
from cyquest.results.report import comparisons, values
from cyquest.results.results import Results, load


def write_report(paths: Sequence[Path], output: Path | None = None) -> Path:
    """Write the page for runs and sweeps, and return where it is."""
    output = output or paths[0] / "report.html"
    if output.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{output} would be an HTML page; give it a name that ends in .html")
    loaded = [load(path) for path in paths]
    runs = list({run.path.resolve(): run for results in loaded for run in results.runs}.values())
    merged = Results(paths[0], [RunFolder(run.path) for run in runs])
    varied = comparisons.varied_settings(runs)
    template = files(__name__).joinpath("page.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        totals=[(str(path), results.summary) for path, results in zip(paths, loaded, strict=True)],
        varied=list(varied[0]),
        runs=list(zip(runs, varied, strict=True)),
        objectives=list(dict.fromkeys(name for run in runs for name in run.summary["best"])),
        overall=[
            {"image": _image(figure), "caption": caption}
            for caption, figure in (*values.figures(merged), *comparisons.figures(runs))
        ],
        details=[
            {"run": run, "config": to_yaml(run.config), "figures": list(_plugin_figures(run))}
            for run in _best_of_each_search(runs)
        ],
    )
    with atomically(output) as file:
        file.write(page.encode())
    return output


def _best_of_each_search(runs: list[Results]) -> list[Results]:
    """For each search, the run with the first of its merged solutions, or with the most."""
    chosen = []
    for search in dict.fromkeys(run.config["search"] for run in runs):
        own = [run for run in runs if run.config["search"] == search]
        best = max(own, key=lambda run: run.summary["solutions"])
        if len(own) > 1 and best.summary["best"]:
            best = own[Index([RunFolder(run.path) for run in own], "solutions").kept["run"][0]]
        chosen.append(best)
    return chosen


def _plugin_figures(run: Results) -> Iterator[dict[str, Any]]:
    for name in registry().providers("figure"):
        try:
            draw: Callable[[Results], Figure | None] = registry().get("figure", name)
            if (figure := draw(run)) is not None:
                caption = (inspect.getdoc(draw) or name).partition("\n")[0]
                yield {"image": _image(figure), "caption": caption}
        except Exception as error:
            # One plugin's fault should not cost the user the other figures.
            yield {"caption": str(blame(f"figure '{name}'", error))}


def _image(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=150, bbox_inches="tight", metadata={"Software": None})
    return base64.b64encode(buffer.getvalue()).decode()
