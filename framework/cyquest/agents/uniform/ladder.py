"""A ladder of ever rarer sets of states, down which Markov chains go to the solutions.

A state's *energy* is how far its constraints' weighted scores fall short of 1, and a *level* holds
the states up to some energy. On each level the chains make Metropolis steps, and the next level's
chains start from all the states that they visited, resampled by weight. This is waste-free
sequential Monte Carlo (Dau and Chopin, 2022). Levels are soft: a chain may leave one at a cost, and
so cross from one island to another.
"""

import math
from typing import NamedTuple, TypedDict

import numpy as np

from cyquest.agents.uniform.sample import Sample
from cyquest.agents.uniform.sources import MOST_STEPS_A_SLOT, wandered
from cyquest.core.batch import Batch
from cyquest.core.deadline import Pace
from cyquest.core.hashes import HashSet, hash_rows
from cyquest.core.spaces.sampling import Saved
from cyquest.search.search import Search

_SHARE = 0.3  # of a level's states that the next should hold
_STIFFNESS = 1.5  # leaving a level costs this many times the entropy that it gains
_ACCEPTANCE = 0.3
_FAR = 0.6  # chains go on until they are this share as far from their starts as from each other
_FEWEST_STEPS, _MOST_VISITS = 4, 128
_LEAST_ENERGY = 1e-9  # of a state that is no solution


class Level(TypedDict):
    energy: float
    cost: float
    """Minus the logarithm of the weight of a state that is outside."""
    steps: int
    lengths: list[float]
    """Of the proposals, in each space that can move."""


class _Population(NamedTuple):
    """States of equal weight, each with the uniform draw that it descends from."""

    states: np.ndarray
    energies: np.ndarray
    families: np.ndarray

    def taken(self, rows: np.ndarray) -> "_Population":
        return _Population(*(array[rows] for array in self))


def _joined(parts: list[_Population]) -> _Population:
    return _Population(*map(np.concatenate, zip(*parts, strict=True)))


class Descent(NamedTuple):
    """The solutions that chains met on the last level."""

    states: np.ndarray
    families: np.ndarray
    log_weights: np.ndarray
    drawn: int
    """The uniform states, each of weight 1, from which they descend."""

    @property
    def family_log_weights(self) -> np.ndarray:
        """The logarithm of the total weight of each family that met a solution."""
        sums = np.full(self.drawn, -np.inf)
        np.logaddexp.at(sums, self.families, self.log_weights)
        return sums[sums > -np.inf]


class Ladder(Saved):
    """The levels of one search, with the proposals and the number of steps tuned for each."""

    def __init__(self, search: Search, sample: Sample, most_steps: int) -> None:
        self._search, self._sample, self._most_steps = search, sample, most_steps
        composition, spaces = search.problem.composition, search.space.spaces
        self._guides = [name for name in composition.constraints if composition.terms[name].weight]
        self._movable = [name for name, space in spaces.items() if space.n_moves]
        self._pace = Pace()
        self.levels: list[Level] = []

    def descend(self, n: int, building: bool = False) -> Descent:
        """Take `n` chains down the levels or, if `building`, down new ones chosen on the way."""
        if building:
            self.levels = []
        visited, drawn = self._roots(n)
        log_weight, depth = 0.0, 0
        while depth < len(self.levels) or (building and self._extend(visited)):
            level = self.levels[depth]
            weights = np.where(visited.energies <= level["energy"], 1, math.exp(-level["cost"]))
            log_weight += math.log(weights.sum())
            chains = visited.taken(resampled(weights * (n / weights.sum()), self._search.rng))
            depth += 1
            if building:
                self._sample.show(f"tuning: level {depth}, at energy {level['energy']:.3g}")
            visited = self._walk(chains, depth, building)
            log_weight -= math.log(len(visited.states))
        # A chain that stays where it is visits one state many times over.
        rows = np.flatnonzero(visited.energies == 0)
        marked = np.column_stack([visited.families[rows], visited.states[rows]])
        numbers, first = HashSet().add(hash_rows(marked))
        found = visited.taken(rows[first])
        copies = self._sample.copies(self._search.problem.batch(found.states))
        log_weights = log_weight + np.log(np.bincount(numbers) / copies)
        return Descent(found.states, found.families, log_weights, drawn)

    def _roots(self, n: int) -> tuple[_Population, int]:
        """At least `n` uniform states that are admissible, and how many draws they took."""
        search, parts, drawn, have = self._search, [], 0, 0
        while have < n:
            if len(states := self._sample.source.draw(max(n - have, n // 4))):
                no_limits = np.full(len(states), np.inf)
                energies = self._energies(search.problem.batch(states), no_limits)
                part = _Population(states, energies, drawn + np.arange(len(states)))
                parts.append(part.taken(np.flatnonzero(energies < np.inf)))
                drawn, have = drawn + len(states), have + len(parts[-1].states)
            search.tick()
        return _joined(parts), drawn

    def _extend(self, visited: _Population) -> bool:
        """Add a level, unless solutions are common by now or nothing lower was seen."""
        top = self.levels[-1]["energy"] if self.levels else np.inf
        inside = np.sort(visited.energies[visited.energies <= top])
        if not len(inside):
            return False
        energy = inside[int(_SHARE * len(inside))]
        if np.mean(inside <= energy) > 2.5 * _SHARE:  # on a plateau, take what is below it
            energy = inside[max(np.searchsorted(inside, energy) - 1, 0)]
        share = float(np.mean(inside <= energy))
        if energy == 0 or share == 1:
            return False
        lengths = self.levels[-1]["lengths"] if self.levels else [4.0] * len(self._movable)
        cost = -_STIFFNESS * math.log(share)
        self.levels.append(Level(energy=float(energy), cost=cost, steps=0, lengths=list(lengths)))
        return True

    def _walk(self, chains: _Population, depth: int, building: bool) -> _Population:
        """The states that the chains visit on a level, whose steps are tuned if `building`."""
        search, rng, level = self._search, self._search.rng, self.levels[depth - 1]
        # A state whose energy is within bounds[i], and no earlier one, has the cost costs[i].
        above = self.levels[:depth][::-1]
        bounds = np.array([*(each["energy"] for each in above), np.inf])
        costs = np.cumsum([0, *(each["cost"] for each in above)])
        states, energies, families = chains
        batch, visits = search.problem.batch(states), []
        for step in range(self._most_steps if building else level["steps"]):
            which = int(rng.integers(len(self._movable)))
            name, proposals = self._movable[which], states.copy()
            space, old = search.space.spaces[name], search.space.part(states, name)
            new = wandered(name, space, old, level["lengths"][which], rng)
            proposals[:, search.space.slots[name]] = new
            batch, changed = batch.moved(proposals), np.flatnonzero((new != old).any(axis=1))
            # Metropolis' rule, as the most energy that each proposal may have.
            allowed = costs[bounds.searchsorted(energies[changed])]
            allowed += rng.exponential(size=len(changed))
            limits = bounds[costs.searchsorted(allowed, "right") - 1]
            proposed = self._energies(batch.subset(changed), limits)
            taken = proposed < np.inf
            states, energies, rows = states.copy(), energies.copy(), changed[taken]
            states[rows], energies[rows] = proposals[rows], proposed[taken]
            if step % (1 + self._most_steps // _MOST_VISITS) == 0:
                visits.append(_Population(states, energies, families))
            if building:
                factor = 1.3 if len(rows) >= _ACCEPTANCE * len(changed) else 0.8
                length = factor * level["lengths"][which]
                level["lengths"][which] = min(max(length, 2.0), MOST_STEPS_A_SLOT * old.shape[1])
                level["steps"] = step + 1
                apart = np.count_nonzero(states != states[rng.permutation(len(states))])
                moved = np.count_nonzero(states != chains.states)
                if step + 1 >= _FEWEST_STEPS and moved > _FAR * apart:
                    break
        # Chain by chain, so that resampling gives each its due to within one.
        visited = _joined(visits)
        return visited.taken(np.arange(len(visited.states)).reshape(len(visits), -1).T.ravel())

    def _energies(self, batch: Batch, limits: np.ndarray) -> np.ndarray:
        """Zero for solutions alone. Infinite past the limits, or if a requirement fails."""
        if not len(batch):
            return np.zeros(0)
        search, energies = self._search, np.full(len(batch), np.inf)

        def add_up(start: int, stop: int) -> None:
            rows = np.arange(start, stop)
            rows = rows[self._sample.admissible(batch.subset(rows))]
            sums = np.full(len(rows), _LEAST_ENERGY)
            # A constraint is scored only on the states that are still within their limits.
            for name in self._guides:
                if len(rows):
                    term, scores = search.problem.terms[name], batch.subset(rows).score(name)
                    scores = np.where(np.isnan(scores), -term.penalty, scores)
                    sums += abs(term.weight) * (1 - scores)
                    # Rounded, so that no level parts values that differ by rounding errors alone.
                    within = sums.round(9) <= limits[rows]
                    rows, sums = rows[within], sums[within]
            energies[rows] = sums.round(9).clip(_LEAST_ENERGY)

        self._pace.pieces(add_up, len(batch), search.problem.deadline)
        energies[search.judge(batch, step=True, record=False)] = 0
        return energies


def resampled(expected: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Row numbers, each as often as `expected` on average: systematic resampling."""
    ends = np.cumsum(expected)
    return ends.searchsorted(np.arange(rng.random(), ends.max(initial=0)), "right")
