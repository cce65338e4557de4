"""Spaces: the parts of a state."""

from cyquest.core.spaces.listing import Listing
from cyquest.core.spaces.proposals import Proposals
from cyquest.core.spaces.sampling import FairSampling


class Space(Proposals, Listing, FairSampling):
    """One part of the state. `BaseSpace` has what every space needs.

    The three optional jobs have defaults that suit a space in which every row is a state:
    `Proposals` serves local search, `Listing` serves `exhaustive`, and `FairSampling` `uniform`.

    Examples:
        >>> class Bits(cyquest.Space):
        ...     def __init__(self, problem, n: int = 8):
        ...         self.sizes, self.n_moves = np.full(n, 2), n
        ...     def mask(self, states):
        ...         return np.ones(states.shape, bool)
        ...     def move(self, states, moves):
        ...         return states ^ np.eye(self.n_moves, dtype=np.int32)[moves]
        >>> Bits(None).count
        256.0
    """
