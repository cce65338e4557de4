"""Splitting: fair draws and a count of rare solutions, from repeated descents of a `Ladder`.

With the ladder fixed, every solution has the same expected weight at the end, however badly the
chains mix. Poor mixing makes the weights uneven, which the count's error then shows. So the first
descent only builds the ladder, and the later ones give the sample.
"""

import math

import numpy as np

from cyquest.agents.uniform.ladder import Descent, Ladder, resampled
from cyquest.agents.uniform.sample import Sample
from cyquest.core.spaces.sampling import Saved
from cyquest.search.driver import Stop
from cyquest.search.search import Search

_MOST_DRAWS = 100_000  # of one state in one descent, so that a freak weight cannot fill the memory
_FIRST_SLOTS, _MOST_SLOTS = 1 << 13, 1 << 16  # in all the chains of one descent
_FIRST_COST = 4000  # evaluations of the budget for each chain of the first descent


class Splitting(Saved):
    """Descents of the ladder, each by chains from new uniform states.

    Attributes:
        chains: The number in the descent that built the ladder.
        descended: The number in all the later ones.
    """

    def __init__(self, search: Search, sample: Sample, chains: int, most_steps: int) -> None:
        self._search, self._sample = search, sample
        slots = max(len(search.space.sizes), 1)
        self._most_chains = max(chains, min(_MOST_SLOTS // slots, 4096))
        affordable = (search.budget.evaluations or math.inf) / _FIRST_COST
        self.chains = max(chains, int(min(_FIRST_SLOTS / slots, 512, affordable)))
        self.ladder = Ladder(search, sample, most_steps)
        self.descended = 0

    def run(self) -> None:
        search, sample = self._search, self._sample
        sample.method = "chains"
        try:
            spent = self._spent()
            while not sample.pilot.hits:
                spent = self._spent()
                self._build_ladder()
            sample.show(None)
            n = self.chains
            while True:
                cost, spent = (self._spent() - spent) / n, self._spent()
                # Larger descents are more efficient, but one that the budget cuts short is lost.
                fitting = 0.9 * (1 - spent) / cost if cost else math.inf
                wanted = min(max(self.chains, self.descended), self._most_chains)
                self._draw(n := int(min(wanted, max(fitting, self.chains / 2))))
        except Stop:
            # They are no fair sample, but they are solutions, and all that there is to show.
            if not search.progress.draws and len(states := sample.known.states):
                sample.unfair += len(states)
                search.record(search.problem.batch(states))
            raise

    def _spent(self) -> float:
        """The share of the budget that is used."""
        budget, progress = self._search.budget, self._search.progress
        return max(
            progress.evaluations / (budget.evaluations or math.inf),
            progress.searching / (budget.seconds or math.inf),
        )

    def _build_ladder(self) -> None:
        """A descent whose levels are chosen on the way. If it fails, the next has more chains."""
        sample, descent = self._sample, self.ladder.descend(self.chains, building=True)
        if not len(descent.states):
            sample.missed += descent.drawn
            self.chains = min(2 * self.chains, self._most_chains)
            return
        sample.pilot.add(descent.drawn, descent.family_log_weights)
        self._meet(descent._replace(log_weights=np.full(len(descent.states), -np.inf)))
        steps = [level["steps"] for level in self.ladder.levels]
        sample.splitting_notes = {"levels": len(steps), "burn_in": sum(steps)}

    def _draw(self, n: int) -> None:
        """A descent, after which every solution is drawn equally often on average.

        Those known from earlier descents are drawn directly, and the others by their weights.
        """
        search, sample, known = self._search, self._sample, self._sample.known.states
        descent = self.ladder.descend(n)
        # The draws are to be as many as the count is precise. Only earlier descents may set this
        # scale, since one that depended on the weights would bias them.
        share, states = sample.share, sample.split.states or sample.pilot.states
        log_rate = math.log(min(share.error**-2 / states, n / descent.drawn)) - share.log
        sample.split.add(descent.drawn, descent.family_log_weights)
        self.descended += n
        new, direct = self._meet(descent), known[:0]
        expected = np.exp(descent.log_weights + log_rate).clip(max=_MOST_DRAWS)
        if size := sample.size:
            each = descent.drawn * math.exp(log_rate - size.log)
            direct = known.repeat(search.rng.poisson(each, len(known)), axis=0)
            expected *= new
        rows = resampled(expected, search.rng)
        families = np.concatenate([descent.families[rows], descent.drawn + np.arange(len(direct))])
        drawn = search.rng.permutation(np.concatenate([descent.states[rows], direct]))
        sample.record(search.problem.batch(drawn), families)
        sample.report()
        sample.refine()

    def _meet(self, descent: Descent) -> np.ndarray:
        """Add a descent's solutions to those known, and say which of them are new."""
        states, families, log_weights, _ = descent
        if not len(states):
            return np.zeros(0, bool)
        problem = self._search.problem
        hashes = problem.hashes(problem.batch(states), self._search.settings.up_to_symmetry)
        return self._sample.known.add(states, hashes, families, log_weights)
