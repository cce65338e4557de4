"""Fair samples: every solution equally likely, by rejection or by Markov chains."""

from typing import Annotated, Literal

from pydantic import Field

from cyquest.agents.uniform.chains import FIRST_STAGE, Chains
from cyquest.agents.uniform.rejection import Rejection
from cyquest.core.agents import agent
from cyquest.core.problem import MAX_LANES
from cyquest.search.search import Search


@agent(samples=True)
def uniform(
    search: Search,
    method: Literal["auto", "rejection", "chains"] = "auto",
    chains: Annotated[int, Field(ge=8, le=MAX_LANES)] = 64,
    max_burn_in: Annotated[int, Field(ge=FIRST_STAGE)] = 8192,
) -> None:
    """Draws solutions uniformly, and says whether the sample can be trusted."""
    if method != "chains" and search.saved.get("method") != "chains":
        Rejection(search, chains).run(patient=method == "rejection")
    Chains(search, chains).run(max_burn_in)
