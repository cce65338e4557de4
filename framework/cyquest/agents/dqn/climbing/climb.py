"""Local search in lanes, each of which tries the candidate that the Q-network likes best."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cyquest.agents.dqn.climbing.candidates import (
    CROSS,
    LIMIT,
    MOVES,
    PLACES,
    REDRAW,
    Appraiser,
    Candidates,
    Positions,
    hopes,
)
from cyquest.agents.dqn.climbing.forecast import Entries, quantities_read, rows_in
from cyquest.agents.dqn.climbing.inputs import COLUMNS, rewards_of, rows_of
from cyquest.agents.dqn.climbing.kernels import marks_of
from cyquest.agents.dqn.climbing.knobs import K
from cyquest.agents.dqn.climbing.restarts import Restarts
from cyquest.agents.dqn.climbing.seen import Seen
from cyquest.agents.dqn.climbing.signals import Signals
from cyquest.agents.dqn.climbing.values import saved_values
from cyquest.agents.dqn.kernels import best_moves
from cyquest.agents.dqn.options import Options
from cyquest.agents.dqn.policy import Policy
from cyquest.agents.dqn.shortlists import Shortlists, Transitions
from cyquest.agents.landscape import Landscape
from cyquest.core.batch import Batch
from cyquest.core.product import random_moves
from cyquest.search.episodes import Tracer
from cyquest.search.search import Search

_MOST_LANES, _MOST_SLOTS = 32, 1 << 24
# A start that leaves a term undefined is drawn again this often, before it is repaired.
_REDRAWS = 6
_SCALE_MEMORY, _LUCK_RATE, _LUCK_RETURN = 24, 0.04, 2e-4


class Climb:
    """Each lane stands on a state, tries one candidate at each step, and takes it or stays.

    It takes a move whose gain clears the *bar*. That is 0 while it has hope of another gain, and
    otherwise the second best hope that is left. So good forecasts give a tabu search that wastes no
    evaluation, and poor ones a search that tries most moves before it goes downhill. A lane that
    has stalled begins a new episode.

    Attributes:
        offered: Each lane's best candidates. None is allowed where the lane restarts.
        finished: The number of episodes that have begun.
    """

    offered: Shortlists

    def __init__(self, search: Search, options: Options, saved: Mapping[str, Any]) -> None:
        self._search, self._options, space = search, options, search.space
        fitting = max(1, _MOST_SLOTS // (len(space.sizes) * space.n_moves + 1))
        self._most = n = min(options.n_envs or _MOST_LANES, fitting)
        self._saved = saved
        self._landscape = Landscape(search)
        self._restarts = Restarts(self._landscape, n, saved)
        self._signals = Signals(search.problem, saved)
        self._seen = Seen(len(self._signals.names))
        self._tracer = Tracer(search)
        self._at = self._nowhere(n)
        self._scale_counts = np.zeros((n, 2))
        self._tries, self._idle, self._patience, self._redraws = np.zeros((4, n))
        self._peaks = np.full(n, -np.inf)
        self._made = np.zeros((n, space.n_moves), np.float32)
        self._luck = np.full(PLACES, 0.3)
        self._width = self._steps = 0
        self._scored = search.progress.evaluations
        self._appraiser = self._new_appraiser()
        self._appraiser.restore(self._saved)
        self._candidates = self._appraiser.blank(n)
        self.finished: int = saved.get("episodes", 0)

    def checkpoint(self) -> dict[str, Any]:
        state = {"episodes": self.finished, "scales": self._at.scales[0], "luck": self._luck}
        fits = self._signals.checkpoint() | self._appraiser.checkpoint()
        return state | fits | self._restarts.checkpoint()

    def wait_for_choice(self) -> None:
        """There is a choice to make at once."""

    def blank(self, policy: Policy) -> Shortlists:
        shape = 1, self._options.shortlist + 1
        rows = np.zeros((*shape, len(COLUMNS)), np.float32)
        return Shortlists(np.zeros(shape, int), np.zeros(shape, bool), rows, _no_codes(1))

    def begin(self, policy: Policy) -> None:
        self._policy = policy
        self._offer()

    def step(self, places: np.ndarray) -> Transitions:
        """Try the candidate at each lane's place in `offered`, or restart the lane."""
        landscape, seen, at, n = self._landscape, self._seen, self._at, self._width
        lanes, moving = np.arange(n), self.offered.mask.any(1)
        choices = np.where(moving, self.offered.moves[lanes, places], -1)
        states = self._proposals(choices)
        ranks = landscape.ranks(states, lanes, moving)
        batch, solved, marks = landscape.batch, landscape.solved, marks_of(states)
        numbers, new = seen.add(marks)
        if len(rows := new.nonzero()[0]):
            found = self._signals.of(batch.subset(rows), landscape.scores[rows])
            seen.signals[numbers[rows]], seen.solved[numbers[rows]] = found, solved[rows]
        signals = seen.signals[numbers]
        levels = self._signals.levels(signals)

        single, valid = (choices >= 0) & (choices < MOVES), solved >= at.solved[:n]
        self._rescale((single & valid).nonzero()[0], levels)
        gains = at.gains(lanes, levels, solved)
        margins = gains + self._candidates.bonuses[lanes, choices] - self._bars
        valid &= ~seen.visited[numbers]
        taken = moving & valid & (margins >= 0)
        rewards = taken * rewards_of(margins)
        lost = ~(moving | solved) & np.isnan(signals).any(1) & (self._redraws[:n] < _REDRAWS)
        self._redraws[:n] = (self._redraws[:n] + 1) * lost
        arrived = taken | ~(moving | lost)

        # What was tried and turned down is now known, and may be the best that is left.
        candidates, (rows,) = self._candidates, (single & new).nonzero()
        tried = Candidates(*(array[rows, choices[rows]] for array in candidates))
        (refused,) = (moving & ~taken & (choices < CROSS)).nonzero()
        where = refused, choices[refused]
        candidates.gains[where], candidates.doubts[where] = gains[refused], 0
        candidates.chances[where], candidates.open[where] = solved[refused], valid[refused]

        informative = new & moving & (not self._start_afresh(signals[new]))
        (wanted,) = (informative | arrived).nonzero()
        forecast = self._appraiser.forecast
        entries = forecast.entries(batch.subset(wanted))
        if informative.any():
            changes = self._signals.change(at.signals[:n], signals)
            inner = informative[wanted]
            forecast.learn_responses(wanted[inner], rows_in(entries, inner), changes[informative])
            self._appraiser.learn(tried, at.solved[rows], changes[rows], gains[rows], solved[rows])
        self._note_progress(choices, rewards, new, np.where(arrived, ranks, -np.inf))
        self._restarts.note(states, ranks, solved)
        if K.get("log"):
            kinds = np.where(moving, np.maximum(choices - MOVES + 1, 0), 4)
            np.add.at(K["log"][0], kinds, np.column_stack([np.ones(n), new, arrived]))
            K["log"][1].extend(
                zip(tried.gains, np.where(valid, gains, np.nan)[rows], tried.doubts, strict=True)
            )

        if arrived[0] and new[0]:
            self._tracer.note(batch, begins=not moving[0])
        if len(rows := arrived.nonzero()[0]):
            self._made[rows] *= K["fade"] * moving[rows, None]
            (made,) = (taken & single).nonzero()
            self._made[made, candidates.moves[made, choices[made]]] += 1
            for held, reached in zip(at, (states, marks, signals, levels, solved), strict=False):
                held[rows] = reached[rows]
            seen.visited[numbers[rows]], self._tries[rows] = True, 0
            self._expand(batch.subset(rows), rows_in(entries, arrived[wanted]), rows)
        (moved,) = moving.nonzero()
        chosen = self.offered.at(moved, places[moved])
        self._offer()
        return Transitions(chosen, rewards[moved], self.offered.select(moved))

    def values(self, batch: Batch) -> np.ndarray:
        """The Q-values (states, moves) of single moves; minus infinity where one is not allowed."""
        return saved_values(self._search.problem, self.checkpoint(), self._policy, batch)

    def _nowhere(self, n: int) -> Positions:
        return Positions(
            np.zeros((n, len(self._search.space.sizes)), np.int32),
            np.zeros(n, np.uint64),
            np.zeros((n, len(self._signals.names))),
            np.zeros((n, 2)),
            np.zeros(n, np.int64),
            np.tile(self._saved.get("scales", np.ones(2)), (n, 1)),
        )

    def _new_appraiser(self) -> Appraiser:
        return Appraiser(self._search.problem, self._signals, self._seen, self._most)

    def _start_afresh(self, signals: np.ndarray) -> bool:
        """Fit anew if a term has read another quantity, or is now to be forecast by its log."""
        widened, self._steps = self._signals.widened(signals), self._steps + 1
        due = self._steps < 16 or self._steps % 16 == 0
        problem, known = self._search.problem, self._appraiser.forecast.quantities
        if not (widened or (due and quantities_read(problem, self._signals.names) != known)):
            return False
        self._appraiser, old = self._new_appraiser(), self._candidates
        if not widened:
            self._appraiser.restore(self._saved)
        self._candidates = Candidates(*old[:-2], *self._appraiser.blank(self._most)[-2:])
        return True

    def _proposals(self, choices: np.ndarray) -> np.ndarray:
        states = self._candidates.states[np.arange(len(choices)), choices]
        if len(rows := (choices == REDRAW).nonzero()[0]):
            states[rows] = self._landscape.variation.mutate_block(self._at.states[rows])
        if len(rows := (choices == CROSS).nonzero()[0]):
            states[rows] = self._restarts.cross(self._at.states[rows])
            # Among lanes that have grown alike a cross is often nothing new.
            if len(rows := rows[self._seen.find(marks_of(states[rows])) >= 0]):
                states[rows] = self._landscape.variation.mutate_block(states[rows])
        for lane in (choices < 0).nonzero()[0].tolist():
            self.finished += 1
            self._peaks[lane] = -np.inf
            self._candidates.open[lane] = False
            states[lane] = self._restarts.start(lane, int(self._redraws[lane]))
        return states

    def _rescale(self, lanes: np.ndarray, levels: np.ndarray) -> None:
        """Follow the mean size of the changes that single moves make, outliers cut."""
        parts = self._at.solved[lanes]
        before = self._at.levels[lanes, parts]
        sizes = np.abs(levels[lanes, parts] - before)
        real = sizes > 1e-9 * np.abs(before)
        where = lanes[real], parts[real]
        self._scale_counts[where] = counts = np.minimum(
            self._scale_counts[where] + 1, _SCALE_MEMORY
        )
        scales = self._at.scales[where]
        sizes = np.minimum(sizes[real], np.where(counts > 4, 8 * scales, np.inf))
        self._at.scales[where] = scales + (sizes - scales) / counts

    def _note_progress(
        self, choices: np.ndarray, rewards: np.ndarray, new: np.ndarray, ranks: np.ndarray
    ) -> None:
        n, luck = len(choices), self._luck
        for choice, reward in zip(choices.tolist(), rewards.tolist(), strict=True):
            if choice >= 0:
                kind = choice if choice >= MOVES else 0
                luck[kind] += (reward - luck[kind]) * _LUCK_RATE
        # A kind of move that has fallen out of use slowly gets another chance.
        luck[:MOVES], luck[CROSS:] = luck[0], luck[CROSS:] + _LUCK_RETURN
        self._scored += n
        self._tries[:n] += 1
        self._idle[:n] += np.where(new, 1, K["known"])
        self._idle[:n] *= ranks <= self._peaks[:n]
        self._peaks[:n] = np.maximum(self._peaks[:n], ranks)

    def _expand(self, batch: Batch, entries: Entries, lanes: np.ndarray) -> None:
        at, rng = self._at.select(lanes), self._search.rng
        mask = self._search.space.mask(at.states)
        self._appraiser.forecast.hold(lanes, entries)
        self._patience[lanes] = np.maximum(K["patience"] * mask.sum(1), K["minpat"])
        if not mask.any():
            self._candidates.open[lanes] = False
            return
        noise = -np.log(rng.standard_exponential(mask.shape, np.float32) + np.float32(1e-9))
        bonuses = self._restarts.heats[lanes, None] * noise - K["tabu"] * self._made[lanes]
        listed = self._appraiser.shortlist(batch, entries, at, mask, bonuses, rng.random(len(mask)))
        for held, new in zip(self._candidates, listed, strict=True):
            held[lanes] = new

    def _offer(self) -> None:
        # Few lanes waste fewer evaluations, and many waste less time, so they grow in number.
        grown = max(K["minlanes"], int(self._scored / K["lanes"]))
        self._width = n = self._most if self._options.n_envs else min(grown, self._most)
        rng, solved = self._search.rng, self._at.solved[:n]
        own = Candidates(*(array[:n] for array in self._candidates))
        gains = own.gains + own.bonuses
        hoped = np.where(own.open, hopes(gains, own.doubts, own.chances, solved[:, None]), -LIMIT)
        second = np.partition(hoped[:, :MOVES], -2, axis=1)[:, -2]
        self._bars = np.minimum(second, 0) - K["drift"] * self._tries[:n] - 1e-6
        margins = gains - self._bars[:, None]
        mask = own.open & ((own.doubts > 0) | (margins >= 0))
        idle = self._idle[:n] / (self._patience[:n] + 1e-9)
        mask[(idle > 1) | ~own.open[:, :MOVES].any(1)] = False
        lanes = np.empty((n, 4))
        lanes.T[:] = np.arcsinh(self._bars), solved, np.log1p(self._tries[:n]) / 2, idle.clip(0, 1)
        rows = rows_of(own, margins, self._luck, lanes, K["lazy"] * rng.exponential(size=(n, 2)))
        values = self._policy.values(rows, _no_codes(n), mask)
        places = np.empty((n, self._options.shortlist + 1), np.int64)
        places[:, :-1] = best_moves(values, rng.random(n), self._options.shortlist)
        places[:, -1] = random_moves(mask, rng)
        listed = rows[np.arange(n)[:, None], places]
        self.offered = Shortlists(places, places >= 0, listed, _no_codes(n))


def _no_codes(n: int) -> np.ndarray:
    return np.empty((n, 0), np.int16)
