"""Metropolis chains that never leave the solutions, for searches in which few states are one."""

import numpy as np

from cyquest.agents.anneal import Seekers
from cyquest.agents.landscape import Landscape
from cyquest.agents.uniform.common import MOST_STEPS_A_SLOT, Saved, copies, wandered
from cyquest.agents.uniform.diagnostics import Census, Mixing, verdict
from cyquest.core.batch import Batch
from cyquest.search.driver import Stop
from cyquest.search.search import Search

FIRST_STAGE = 32
# Burn-in ends with a stage this many correlation times long, and draws are this many apart.
_SETTLED, _APART = 12, 3
_ACCEPTANCE = 0.25


class Chains(Saved):
    """Each chain starts from a solution that was found on its own, so that islands show."""

    def __init__(self, search: Search, n: int) -> None:
        self._search, self._n = search, n
        self._movable = [name for name, space in search.space.spaces.items() if space.n_moves]
        self.method = "chains"
        self.states = np.empty((0, len(search.space.sizes)), np.int32)
        self.steps = np.full(len(self._movable), 2.0)
        self.burn_in = self.thinning = self.proposed = self.accepted = 0
        self.mixing = Mixing(n, len(search.space.sizes))
        self.census = Census(n, 1)
        if search.saved.get("method") == self.method:
            self.restore(search.saved)
        search.save_with(self.state)

    def run(self, max_burn_in: int) -> None:
        search = self._search
        self._report()
        try:
            self._find_starts()
            self._batch = search.problem.batch(self.states)
            self._copies = copies(search, self._batch)
            if left := search.affordable():
                max_burn_in = min(max_burn_in, self.burn_in + left // (4 * self._n))
            self._settle(max_burn_in)
            while True:
                self._draw()
        except Stop:
            # They are no fair sample, but they are solutions, and all that there is to show.
            if not self.mixing.length and len(self.states):
                search.record(search.problem.batch(self.states))
            raise
        finally:
            self._report()

    def _find_starts(self) -> None:
        landscape = Landscape(self._search, record=False)
        seekers = Seekers(landscape, landscape.lanes(1))
        while len(self.states) < self._n:
            self.states = np.concatenate([self.states, seekers.step()])[: self._n]

    def _settle(self, max_burn_in: int) -> None:
        """Burn in by stages of doubling length, each of which first tunes the proposals."""
        while not self.thinning:
            length = min(max(FIRST_STAGE, self.burn_in), max_burn_in - self.burn_in)
            trial = Mixing(*self.states.shape)
            for step in range(length):
                tune = step < min(length // 2, 128)
                self._step(tune)
                self.burn_in += 1
                if not tune:
                    trial.add(self.states, self._hashes(self._batch.moved(self.states)))
            time = trial.correlation
            if trial.length >= _SETTLED * time or self.burn_in >= max_burn_in:
                self.thinning = max(1, min(round(_APART * time), self.burn_in // 16))
                self.proposed = self.accepted = 0

    def _draw(self) -> None:
        for _ in range(self.thinning):
            self._step(tune=False)
        batch = self._batch.moved(self.states)
        hashes = self._hashes(batch)
        self.mixing.add(self.states, hashes)
        if not self.census.full:
            self.census.add(hashes[:, :1])
        self._search.record(batch)
        if self.mixing.length.bit_count() == 1:
            self._report()

    def _step(self, tune: bool) -> None:
        search, rng = self._search, self._search.rng
        which = rng.integers(len(self._movable))
        name, before = self._movable[which], self.states
        proposals = wandered(search, before, name, self.steps[which])
        self._batch = self._batch.moved(proposals)
        rows = np.flatnonzero(search.judge(self._batch, step=True, record=False))
        if len(rows):
            counts = copies(search, self._batch.subset(rows))
            kept = rng.random(len(rows)) * counts < self._copies[rows]
            rows, self.states = rows[kept], before.copy()
            self.states[rows], self._copies[rows] = proposals[rows], counts[kept]
        changed = (proposals != before).any(1)
        proposed, accepted = int(changed.sum()), int(changed[rows].sum())
        self.proposed, self.accepted = self.proposed + proposed, self.accepted + accepted
        if tune:
            # Longer is better until too few are solutions, or they go as far as another chain is.
            old, new = (search.space.part(states, name) for states in (before, proposals))
            short = (new != old).sum() < 0.98 * (new != np.roll(old, 1, axis=0)).sum()
            factor = 1.4 if short and accepted >= _ACCEPTANCE * proposed else 0.7
            most = MOST_STEPS_A_SLOT * old.shape[1]
            self.steps[which] = min(max(factor * self.steps[which], 2), most)

    def _hashes(self, batch: Batch) -> np.ndarray:
        return self._search.problem.hashes(batch, self._search.settings.up_to_symmetry)

    def _report(self) -> None:
        progress, mixing = self._search.progress, self.mixing
        watched = min(self._n * mixing.length, progress.draws)
        doubt = mixing.doubt
        if not mixing.length:
            stage = "burn-in" if len(self.states) == self._n else "the search for starts"
            doubt = f"the run ended during {stage}"
        elif not doubt and watched < 0.99 * progress.draws:
            doubt = "over 1% of the draws were made before the chains had mixed"
        notes = {
            "method": self.method,
            **verdict(doubt, self.census.count(mixing.correlation)),
            "draws": progress.draws,
            "effective_sample_size": int(watched / mixing.correlation),
            "r_hat": mixing.r_hat,
            "acceptance": self.accepted / max(self.proposed, 1),
            "burn_in": self.burn_in,
            "thinning": self.thinning,
        }
        self._search.report(notes)
