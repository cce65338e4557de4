"""Spaces: the parts of a state."""

from cyquest.core.spaces.listing import Listing
from cyquest.core.spaces.proposals import Proposals
from cyquest.core.spaces.sampling import FairSampling


class Space(Proposals, Listing, FairSampling):
    """One part of the state. `BaseSpace` has what every space needs.

    The three optional jobs have defaults that suit a space in which every row is a state:
    `Proposals` serves local search, `Listing` serves `exhaustive`, and `FairSampling` `uniform`.
    """
