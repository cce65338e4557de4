"""Fair samples and counts: by rejection or, where solutions are rare, by splitting."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from cyquest.agents.uniform.rejection import Rejection
from cyquest.agents.uniform.sample import NO_DRAW, Sample
from cyquest.agents.uniform.splitting import Splitting
from cyquest.core.agents import agent
from cyquest.core.problem import MAX_LANES
from cyquest.search.search import Search


@agent(samples=True)
def uniform(
    search: Search,
    method: Literal["auto", "rejection", "chains"] = "auto",
    chains: Annotated[int, Field(ge=8, le=MAX_LANES)] = 64,
    max_burn_in: PositiveInt = 64,
) -> None:
    """Draws solutions uniformly, estimates their number, and says whether to trust the sample."""
    if not search.space.n_moves:
        _only_state(search)
    sample = Sample(search, chains)
    rejection, splitting = Rejection(search, sample), Splitting(search, sample, chains, max_burn_in)
    parts = {"sample.": sample, "rejection.": rejection, "splitting.": splitting}
    for prefix, part in parts.items():
        part.restore(search.saved, prefix)
    search.save_with(
        lambda: {k: v for at, part in parts.items() for k, v in part.state(at).items()}
    )
    try:
        sample.tune()
        if method != "chains":
            rejection.run(patient=method == "rejection")
        splitting.run()
    finally:
        sample.report()


def _only_state(search: Search) -> None:
    """Judge the one state of a space with no moves, and end the search."""
    try:
        search.judge(search.problem.batch(search.space.sample(1, search.rng)))
    finally:
        found, draws = search.progress.found, search.progress.draws
        count = {"estimated_solutions": float(found), "standard_error": 0.0}
        count |= {"log10_solutions": 0.0, "log10_error": 0.0} if found else {}
        verdict = {"uniform": True} if found else {"uniform": False, "why_not_uniform": NO_DRAW}
        notes = {"draws": draws, "effective_sample_size": draws}
        search.report({"method": "rejection", **verdict, **count, **notes})
    search.exhausted()
