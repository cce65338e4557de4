"""Rejection: draw states uniformly, and keep the solutions."""

import math
from contextlib import suppress

import numpy as np

from cyquest.agents.uniform.common import MOST_STEPS_A_SLOT, Saved, copies, wandered
from cyquest.agents.uniform.diagnostics import MIN_DRAWS, Census, Mixing, verdict
from cyquest.core.batch import Batch
from cyquest.core.hashes import hash_rows
from cyquest.search.driver import Stop
from cyquest.search.search import Search

# Rejection is given up if states with this many slots in all hold fewer solutions than this.
_PILOT_SLOTS, _PILOT_HITS = 1 << 20, 5
_MOST_SLOTS_AT_ONCE = 1 << 17
_LANES = _SORTED_SLOTS = 16


class Rejection(Saved):
    """Exact where every space is `fair`. Otherwise its states come from `Walks`."""

    def __init__(self, search: Search, chains: int) -> None:
        self._search = search
        self.walks = None if search.space.fair else Walks(search, chains)
        self.states = self.hits = self.repeats = 0
        # The sums of 1 / copies and of its square over the hits, and the fewest copies met.
        self.first = self.second = self.fewest = 0.0
        self.restore(search.saved)
        search.save_with(self.state)

    def run(self, patient: bool) -> None:
        """Returns only if solutions prove too rare, and never if `patient`."""
        search, slots = self._search, len(self._search.space.sizes)
        pilot = math.inf if patient else min(max(_PILOT_SLOTS // slots, 256), 50_000)
        largest = min(max(_MOST_SLOTS_AT_ONCE // slots, 64), 4096)
        reported = 0
        try:
            # Tuning the walks takes time, so first see whether they would be of use.
            if self.walks and not self.states and not patient and not self._promising(pilot):
                return
            while self.states < pilot or self.hits >= _PILOT_HITS or self.walks:
                n = min(max(64, self.states), largest, max(64, search.affordable() or largest))
                states = self.walks.take(n) if self.walks else search.space.sample(n, search.rng)
                self._keep(states[: search.affordable()])
                if self.states > 2 * reported:
                    self._report()
                    reported = self.states
        finally:
            self._report()

    def _batch(self, states: np.ndarray) -> Batch:
        return self._search.problem.batch(states, np.arange(len(states)) * _LANES // len(states))

    def _promising(self, pilot: float) -> bool:
        search, tried, hits = self._search, 0, 0
        while tried < pilot and hits < _PILOT_HITS:
            n = min(max(tried, 16), 256)
            hits += search.judge(
                self._batch(search.space.sample(n, search.rng)), record=False
            ).sum()
            tried += n
        return hits >= _PILOT_HITS

    def _keep(self, states: np.ndarray) -> None:
        search = self._search
        # Sorted, each state is closer to the one before it, which helps warm starts.
        order = np.lexsort(states[:, :_SORTED_SLOTS].T)
        batch = self._batch(states[order])
        # `record` stops the search in its turn, once this batch's solutions are safe.
        with suppress(Stop):
            search.judge(batch, record=False)
        rows = np.flatnonzero(search.problem.judge(batch) == 1)
        self.states += len(batch)
        if len(rows):
            shares = 1 / copies(search, batch.subset(rows))
            # Only earlier batches set the scale, since one that depended on these would bias them.
            times = (max(self.fewest, 1) * shares + search.rng.random(len(rows))).astype(np.int64)
            self.fewest = min(self.fewest or math.inf, float(1 / shares.max()))
            self.hits += len(rows)
            self.first += float(shares.sum())
            self.second += float(shares @ shares)
            self.repeats += int(times @ (times - 1))
            rows = rows.repeat(times)
        # In the order drawn, since a budget may cut the list short.
        search.record(batch.select(rows[order[rows].argsort()]))

    def _report(self) -> None:
        search, walks, draws = self._search, self.walks, self._search.progress.draws
        doubt = walks.mixing.doubt if walks else None
        correlation = walks.mixing.correlation if walks else 1.0
        count = walks.census.count(correlation) if walks else (search.space.count, 0.0)
        if count and self.hits:
            # With one more miss than was seen, a sample that had none does not claim to be exact.
            variance = correlation * (self.second / self.first**2 - 1 / (self.states + 1))
            count = count[0] * self.first / self.states, math.sqrt(count[1] ** 2 + variance)
        notes = {
            "method": "rejection",
            **verdict(doubt if draws else "no solution was drawn", count),
            "draws": draws,
            "effective_sample_size": int(draws**2 / max(draws + self.repeats, 1) / correlation),
            **({"r_hat": walks.mixing.r_hat} if walks else {}),
            "acceptance": self.hits / max(self.states, 1),
        }
        search.report(notes)


class Walks(Saved):
    """Random states from symmetric walks over all states, solutions or not.

    Such a walk settles on the uniform distribution. Its draws are put so far apart that they are
    close to independent, which costs no evaluation.
    """

    def __init__(self, search: Search, n: int) -> None:
        self._search, self._n = search, n
        space = search.space
        genes = space.block_numbers
        self._parts = [np.flatnonzero(genes == number) for number in np.unique(genes)]
        self.states = np.empty((0, len(space.sizes)), np.int32)
        self._unused: list[np.ndarray] = []  # the rounds that the first verdict needed
        self.steps_a_slot, self.tuned = 2.0, False
        self.mixing = Mixing(n, len(space.sizes))
        self.census = Census(n, len(self._parts))

    def take(self, n: int) -> np.ndarray:
        """About `n` states, as many from each walk."""
        self._tune()
        wanted = max(1, n // self._n)
        rounds, self._unused = self._unused[:wanted], self._unused[wanted:]
        rounds += [self._next() for _ in range(wanted - len(rounds))]
        if not self.census.full:
            states = np.concatenate(rounds)
            keys = np.column_stack([hash_rows(states[:, part])[:, 0] for part in self._parts])
            for round_ in np.split(keys, len(rounds)):
                self.census.add(round_)
        return np.concatenate(rounds)

    def _tune(self) -> None:
        if not len(self.states):
            self.states = self._search.space.sample(self._n, self._search.rng)
        # Independent draws seldom show more correlation than this, even in their worst slot.
        noise = 1 + 4.5 / math.sqrt(self._n)
        while not self.tuned:
            self._restart(8)
            self.tuned = self.mixing.correlation < noise
            # After a pass this squares whatever correlation was too small to see.
            self.steps_a_slot *= 2
            self.tuned |= self.steps_a_slot >= MOST_STEPS_A_SLOT
            if self.tuned:
                self._unused = self._restart(MIN_DRAWS)

    def _restart(self, length: int) -> list[np.ndarray]:
        self.mixing = Mixing(*self.states.shape)
        return [self._next() for _ in range(length)]

    def _next(self) -> np.ndarray:
        search, states = self._search, self.states
        for name, space in search.space.spaces.items():
            if space.fair:
                states = states.copy()
                states[:, search.space.slots[name]] = space.sample(self._n, search.rng)
            elif space.n_moves:
                states = wandered(search, states, name, self.steps_a_slot * len(space.sizes))
        self.states = states
        self.mixing.add(states, hash_rows(states))
        search.tick()
        return states
