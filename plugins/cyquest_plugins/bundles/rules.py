"""What a search's constraints let the bundle space assume."""

from collections.abc import Iterable
from typing import NamedTuple

import cyquest


class Rules(NamedTuple):
    """What holds on every solution. A constraint declares its part through `rule=`.

    Examples:
        A constraint of your own that implies c1(V) = 0 lets the list be pruned by that:

        >>> traceless = cyquest.constraint(rule=lambda: Rules(gut=True))(
        ...     lambda state: not state["charges"].sum(axis=0).any()
        ... )
    """

    gut: bool = False
    """c1(V) = 0."""
    structure_group: bool = False
    """No summand is trivial, and none is dual to another."""
    anomaly: bool = False
    """c2(TX) - c2(V) is not negative on any ray of the Kähler cone."""
    zero_slopes: bool = False
    """The slope of each summand, and of the sum and the difference of two, vanishes somewhere."""
    families: int = 0
    """If not 0, ind(V) is minus this, and no index of a summand, or at rank 5 of a pair, is > 0."""
    group_order: int = 0
    """If not 0, a group of this order is meant to act freely on the threefold."""
    no_antifamilies: bool = False
    """h2(V) = 0."""
    higgs: bool = False
    """h2(∧²V) > 0."""
    max_pairs: int = 0
    """If not 0, h2(∧²V) is at most this."""


def rules_of(terms: Iterable[cyquest.ActiveTerm]) -> Rules:
    """The rules of all of some constraints together."""
    given = [rule for term in terms if isinstance(rule := term.rule, Rules)]
    return Rules._make(map(max, zip(Rules(), *given, strict=True)))
