"""Splitting: Markov chains go down a ladder of ever rarer sets of states, to the solutions.

A state's *energy* is how far its constraints' weighted scores fall short of 1, and a *level* holds
the states up to some energy. On each level the chains make Metropolis steps, and the next level's
chains start from all the states that they visited, resampled by weight. This is waste-free
sequential Monte Carlo (Dau and Chopin, 2022). Levels are soft: a chain may leave one at a cost, and
so cross from one island to another.

With the ladder fixed, every solution has the same expected weight at the end, however badly the
chains mix. Poor mixing makes the weights uneven, which the count's error then shows. So the first
descent only builds the ladder, and the later ones give the sample.
"""

import math
from typing import NamedTuple, TypedDict

import numpy as np

from cyquest.agents.uniform.sample import Sample, Tally
from cyquest.agents.uniform.sources import MOST_STEPS_A_SLOT, wandered
from cyquest.core.batch import Batch
from cyquest.core.spaces.sampling import Saved
from cyquest.search.driver import Stop
from cyquest.search.search import Search

_SHARE = 0.3  # of a level's states that the next should hold
_STIFFNESS = 2.0  # leaving a level costs this many times the entropy that it gains
_ACCEPTANCE = 0.3
_FAR = 0.6  # chains go on until they are this share as far from their starts as from each other
_FEWEST_STEPS, _MOST_VISITS = 4, 128
_FIRST_SLOTS, _MOST_SLOTS = 1 << 13, 1 << 16  # in all the chains of one descent
_FIRST_COST = 4000  # evaluations of the budget for each chain of the first descent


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


class Splitting(Saved):
    def __init__(self, search: Search, sample: Sample, chains: int, most_steps: int) -> None:
        self._search, self._sample, self._most_steps = search, sample, most_steps
        composition, spaces = search.problem.composition, search.space.spaces
        terms = [composition.terms[name] for name in composition.weighted]
        self._weights = np.array([abs(t.weight) * t.term.is_constraint for t in terms])
        self._undefined = np.array([1 + term.penalty for term in terms])
        self._movable = [name for name, space in spaces.items() if space.n_moves]
        slots = max(len(search.space.sizes), 1)
        self._most_chains = max(chains, min(_MOST_SLOTS // slots, 4096))
        self._unused: np.ndarray | None = None
        affordable = (search.budget.evaluations or math.inf) // _FIRST_COST
        self.chains = max(chains, int(min(_FIRST_SLOTS // slots, 512, affordable)))
        self.ladder: list[Level] = []
        self.descended = 0

    def run(self) -> None:
        search, sample = self._search, self._sample
        sample.method = "chains"
        try:
            while not sample.pilot.hits:
                self._build_ladder()
            sample.show(None)
            while True:
                self._draw()
        except Stop:
            # They are no fair sample, but they are solutions, and all that there is to show.
            if self._unused is not None and not search.progress.draws:
                sample.unfair += len(self._unused)
                search.record(search.problem.batch(self._unused))
            raise

    def _build_ladder(self) -> None:
        self.ladder = []
        found, _ = self._descend(self.chains, self._sample.pilot, building=True)
        if len(found.states):
            self._unused = np.unique(found.states, axis=0)
            steps = sum(level["steps"] for level in self.ladder)
            self._sample.splitting_notes = {"levels": len(self.ladder), "burn_in": steps}
        else:
            self.chains = min(2 * self.chains, self._most_chains)

    def _draw(self) -> None:
        """One descent, from which solutions are drawn in proportion to their weights."""
        search, sample = self._search, self._sample
        # Descents grow with the work done, since the one that the budget cuts short is lost.
        n = min(max(self.chains, self.descended // 4), self._most_chains)
        # One draw stands for a typical family. Only earlier descents may set that scale.
        earlier = sample.split if sample.split.families > sample.pilot.families else sample.pilot
        log_unit = earlier.log_squares - earlier.log_sum
        found, log_weights = self._descend(n, sample.split, building=False)
        self.descended += n
        if len(found.states):
            weights = np.exp(log_weights - log_unit)
            # A limit on a freak family's draws keeps it from filling the memory.
            drawn = found.taken(search.rng.permutation(self._resampled(weights.clip(max=1e4))))
            sample.record(search.problem.batch(drawn.states), drawn.families)
        sample.report()
        sample.refine()

    def _descend(self, n: int, tally: Tally, building: bool) -> tuple[_Population, np.ndarray]:
        """Take `n` chains down the ladder, and add them to `tally`.

        Returns the solutions met on the last level, and the logarithms of their weights.
        """
        visited, drawn = self._roots(n)
        log_weight, depth = 0.0, 0
        while depth < len(self.ladder) or (building and self._extend(visited)):
            level = self.ladder[depth]
            weights = np.where(visited.energies <= level["energy"], 1, math.exp(-level["cost"]))
            log_weight += math.log(weights.sum())
            chains = visited.taken(self._resampled(weights * (n / weights.sum())))
            depth += 1
            if building:
                self._sample.show(f"tuning: level {depth}, at energy {level['energy']:.3g}")
            visited = self._walk(chains, depth, building)
            log_weight -= math.log(len(visited.states))
        found = visited.taken(np.flatnonzero(visited.energies == 0))
        shares = 1 / self._sample.copies(self._search.problem.batch(found.states))
        sums = np.bincount(found.families, shares)
        if len(sums) or not building:
            tally.add(drawn, log_weight + np.log(sums[sums > 0]))
        return found, log_weight + np.log(shares)

    def _roots(self, n: int) -> tuple[_Population, int]:
        """At least `n` uniform states that are admissible, and how many draws they took."""
        search, parts, drawn, have = self._search, [], 0, 0
        while have < n:
            if len(states := self._sample.source.draw(max(n - have, n // 4))):
                energies = self._energies(search.problem.batch(states))
                part = _Population(states, energies, drawn + np.arange(len(states)))
                parts.append(part.taken(np.flatnonzero(energies < np.inf)))
                drawn, have = drawn + len(states), have + len(parts[-1].states)
            search.tick()
        return _joined(parts), drawn

    def _extend(self, visited: _Population) -> bool:
        """Add a level, unless solutions are common by now or nothing lower was seen."""
        top = self.ladder[-1]["energy"] if self.ladder else np.inf
        inside = np.sort(visited.energies[visited.energies <= top])
        if not len(inside) or not self._movable:
            return False
        energy = inside[int(_SHARE * len(inside))]
        if np.mean(inside <= energy) > 2.5 * _SHARE:  # on a plateau, take what is below it
            energy = inside[max(np.searchsorted(inside, energy) - 1, 0)]
        share = float(np.mean(inside <= energy))
        if energy == 0 or share == 1:
            return False
        lengths = self.ladder[-1]["lengths"] if self.ladder else [4.0] * len(self._movable)
        cost = -_STIFFNESS * math.log(share)
        self.ladder.append(Level(energy=float(energy), cost=cost, steps=0, lengths=list(lengths)))
        return True

    def _walk(self, chains: _Population, depth: int, building: bool) -> _Population:
        """The states that the chains visit on a level, whose steps are tuned if `building`."""
        search, rng, level = self._search, self._search.rng, self.ladder[depth - 1]
        bounds = np.array([each["energy"] for each in self.ladder[:depth]])[::-1]
        costs = np.cumsum([0, *(each["cost"] for each in self.ladder[:depth][::-1])])

        def cost(energies: np.ndarray) -> np.ndarray:
            return np.where(energies < np.inf, costs[np.searchsorted(bounds, energies)], np.inf)

        states, energies, families = chains
        batch, visits = search.problem.batch(states), []
        for step in range(self._most_steps if building else level["steps"]):
            which = int(rng.integers(len(self._movable)))
            name, proposals = self._movable[which], states.copy()
            space, old = search.space.spaces[name], search.space.part(states, name)
            new = wandered(name, space, old, level["lengths"][which], rng)
            proposals[:, search.space.slots[name]] = new
            batch, changed = batch.moved(proposals), np.flatnonzero((new != old).any(axis=1))
            proposed = self._energies(batch.subset(changed))
            taken = cost(proposed) - cost(energies[changed]) < rng.exponential(size=len(changed))
            states, energies, rows = states.copy(), energies.copy(), changed[taken]
            states[rows], energies[rows] = proposals[rows], proposed[taken]
            if step % (1 + self._most_steps // _MOST_VISITS) == 0:
                visits.append(_Population(states, energies, families))
            if building:
                factor = 1.3 if len(rows) >= _ACCEPTANCE * len(changed) else 0.8
                length = factor * level["lengths"][which]
                level["lengths"][which] = min(max(length, 1.2), MOST_STEPS_A_SLOT * old.shape[1])
                level["steps"] = step + 1
                apart = np.count_nonzero(states != states[rng.permutation(len(states))])
                moved = np.count_nonzero(states != chains.states)
                if step + 1 >= _FEWEST_STEPS and moved > _FAR * apart:
                    break
        # Chain by chain, so that resampling gives each its due to within one.
        visited = _joined(visits)
        return visited.taken(np.arange(len(visited.states)).reshape(len(visits), -1).T.ravel())

    def _energies(self, batch: Batch) -> np.ndarray:
        """Zero for solutions alone, and infinite where the spaces' requirements fail."""
        if not len(batch):
            return np.zeros(0)
        outcome = self._search.score(batch, step=True, record=False)
        shortfalls = np.where(np.isnan(outcome.scores), self._undefined, 1 - outcome.scores)
        # Rounded, so that no level is set between values that differ by rounding errors alone.
        energies = np.maximum((shortfalls @ self._weights).round(9), 1e-9)
        return np.where(self._sample.admissible(batch), energies * ~outcome.solved, np.inf)

    def _resampled(self, expected: np.ndarray) -> np.ndarray:
        """Row numbers, each as often as `expected` on average: systematic resampling."""
        ends = np.cumsum(expected)
        return np.searchsorted(ends, np.arange(self._search.rng.random(), ends[-1]), "right")
