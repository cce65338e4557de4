"""Fair samples and counts: by rejection or, where solutions are rare, by splitting."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from cyquest.agents.uniform.rejection import Rejection
from cyquest.agents.uniform.sample import Sample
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
