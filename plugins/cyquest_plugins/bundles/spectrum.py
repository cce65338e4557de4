"""A model's particle spectrum, and the constraints on it. A dimension of -1 is not known."""

from itertools import product

import numpy as np
from pydantic import PositiveInt

import cyquest
from cyquest import UNDECIDED, Batch

from . import lines, verify_spectrum
from .kernels import closeness
from .lines import READS, pairs_of, torsion_divisor
from .quantities import SPACE, c2_difference
from .rules import Rules, rules_of

# For each rank, the representations that h1(V), h2(V), h1(∧²V), h2(∧²V) and h1(V ⊗ V*) count.
# Below rank 5, some of these numbers are equal to others.
_MULTIPLETS = {
    5: ("10", "10-bar", "5-bar", "5", "1"),
    4: ("16", "16-bar", "10", None, "1"),
    3: ("27", "27-bar", None, None, "1"),
}


def _at_twists(batch: Batch, every: cyquest.Quantity, twists: np.ndarray) -> np.ndarray:
    """(states, ..., line bundles, 5) for `twists` of the shape (states, ..., summands)."""
    found = batch[every]
    if every is not lines.summands:
        first, second = pairs_of(twists.shape[-1])
        twists = twists[..., first] + (1 if every is lines.sums else -1) * twists[..., second]
    states = np.arange(len(found)).reshape(-1, *[1] * (twists.ndim - 1))
    return found[states, np.arange(found.shape[1]), twists % found.shape[2]]


def _total(dimensions: np.ndarray) -> np.ndarray:
    return np.where(dimensions.min(axis=-1) < 0, -1, dimensions.sum(axis=-1))


def _without_antifamilies(summands: np.ndarray) -> np.ndarray:
    h2 = summands[..., 2]
    return np.where(h2.max(axis=-1) > 0, 0, np.where(h2.min(axis=-1) < 0, UNDECIDED, 1))


def _with_higgs(pairs: np.ndarray, max_pairs: int | None) -> np.ndarray:
    count = _total(pairs[..., 2])
    # At rank 3 there are three pairs, and the Higgs fields are part of the families.
    if pairs.shape[-2] == 3:
        return np.ones_like(count)
    return np.where(count < 0, UNDECIDED, (count > 0) & (count <= (max_pairs or count)))


@cyquest.quantity(batched=True, reads=READS, records=torsion_divisor)
def twists(batch: Batch) -> np.ndarray:
    """The multiple of `torsion_divisor` in each summand: the first choice that passes the terms."""
    order, rank = batch.problem.polytope.fundamental_group_order, batch.problem.spaces[SPACE].rank
    if order == 1:
        return np.zeros((len(batch), rank), np.int64)
    choices = np.array(
        [each for each in product(range(order), repeat=rank) if not sum(each) % order]
    )
    tried = np.broadcast_to(choices, (len(batch), *choices.shape))
    rules, verdicts = rules_of(batch.problem.terms.values()), np.ones((2, *tried.shape[:2]), int)
    if rules.no_antifamilies:
        verdicts[0] = _without_antifamilies(_at_twists(batch, lines.summands, tried))
    if rules.higgs:
        verdicts[1] = _with_higgs(_at_twists(batch, lines.sums, tried), rules.max_pairs)
    # A choice that fails ranks below one that is only undecided.
    faults = 3 * (verdicts == 0) + (verdicts == UNDECIDED)
    return choices[faults.sum(axis=0).argmin(axis=1)]


@cyquest.quantity(batched=True, reads=twists, records=twists, verify=verify_spectrum.cohomology)
def cohomology(batch: Batch) -> np.ndarray:
    """h0 to h3 of each summand."""
    return _at_twists(batch, lines.summands, batch[twists])[..., :4]


@cyquest.quantity(
    batched=True, reads=twists, records=twists, verify=verify_spectrum.pair_cohomology
)
def pair_cohomology(batch: Batch) -> np.ndarray:
    """h0 to h3 of the product of each pair of summands, in the order (0, 1), (0, 2), ..."""
    return _at_twists(batch, lines.sums, batch[twists])[..., :4]


@cyquest.quantity(batched=True, reads=twists, records=twists, verify=verify_spectrum.multiplets)
def multiplets(batch: Batch) -> np.ndarray:
    """A dictionary with the number of each multiplet on the threefold, before any quotient."""
    # By Serre duality, h1 of a difference taken the other way round is its h2.
    singlets = _at_twists(batch, lines.differences, batch[twists])[..., 1:3].reshape(len(batch), -1)
    parts = [batch[each][..., q] for each in (cohomology, pair_cohomology) for q in (1, 2)]
    names = _MULTIPLETS[batch.problem.spaces[SPACE].rank]
    return np.array(
        [
            {name: n if n >= 0 else None for name, n in zip(names, row, strict=True) if name}
            for row in np.transpose([*map(_total, parts), _total(singlets)]).tolist()
        ]
    )


@cyquest.quantity(batched=True, reads=twists)
def spectrum_proved(batch: Batch) -> np.ndarray:
    """Whether each map had maximal rank. If not, the dimensions are all but surely exact."""
    every = lines.summands, lines.sums, lines.differences
    proved = np.hstack([_at_twists(batch, each, batch[twists])[..., 4] for each in every])
    return proved.min(axis=1) == 1


_RECORDS = cohomology, pair_cohomology, multiplets, spectrum_proved, c2_difference


@cyquest.constraint(
    batched=True,
    reads=cohomology,
    weight=0.0,
    invariant=True,
    holds=lambda batch: _without_antifamilies(batch[cohomology]),
    rule=lambda: Rules(no_antifamilies=True),
    records=_RECORDS,
    verify=verify_spectrum.no_antifamilies,
)
def no_antifamilies(batch: Batch) -> np.ndarray:
    """h2(V) = 0."""
    return closeness(np.abs(batch[cohomology][..., 2]).sum(axis=1, dtype=float), 1.0)


def _higgs_verdict(batch: Batch, max_pairs: int | None) -> np.ndarray:
    return _with_higgs(batch[pair_cohomology], max_pairs)


@cyquest.constraint(
    batched=True,
    reads=pair_cohomology,
    weight=0.0,
    invariant=True,
    holds=_higgs_verdict,
    rule=lambda max_pairs: Rules(higgs=True, max_pairs=max_pairs or 0),
    records=_RECORDS,
    verify=verify_spectrum.higgs,
)
def higgs(batch: Batch, max_pairs: PositiveInt | None = None) -> np.ndarray:
    """The number of Higgs pairs, h2(∧²V), is at least 1 and at most `max_pairs`."""
    excess = _total(batch[pair_cohomology][..., 2]) - (max_pairs or np.inf)
    return closeness((_higgs_verdict(batch, max_pairs) != 1) * np.maximum(excess, 1.0), 1.0)
