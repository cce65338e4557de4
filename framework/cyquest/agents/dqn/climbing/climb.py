"""Local search in lanes, each of which tries the candidate that the Q-network likes best."""

from collections.abc import Mapping
from typing import Any, NamedTuple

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
from cyquest.agents.dqn.climbing.inputs import COLUMNS, LANE, rewards_of, rows_of
from cyquest.agents.dqn.climbing.kernels import marks_of
from cyquest.agents.dqn.climbing.restarts import Restarts, Style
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

# Few lanes waste fewer evaluations and many waste less time, so they grow with the states scored.
_FEWEST_LANES, _MOST_LANES, _STATES_A_LANE = 2, 32, 500
_MOST_SLOTS = 1 << 24  # in the neighbours of all the lanes' states
# A start that leaves a term undefined is drawn again this often, before it is repaired.
_REDRAWS = 6
_FADING = 0.9  # of a move's tabu, with each later move
# The mean reward of each kind of move follows at this rate. That of a kind with no forecast also
# creeps up, so that it gets another chance, and it is discounted against a forecast.
_LUCK_RATE, _LUCK_RETURN, _LUCK_SHARE = 0.04, 2e-4, 0.7
_SCALE_MEMORY = 24
# Of about this many recent states, a share were new. Below the second figure no episode crosses the
# ground of another, and below the third the space counts as used up.
_RECENT, _RETRACING, _USED_UP = 200, 0.4, 0.15
_WATCH_EVERY = 16  # steps between looks at what the terms read


class Trial(NamedTuple):
    """The states that the lanes have just scored. The first five fields are as in `Positions`."""

    states: np.ndarray
    marks: np.ndarray
    signals: np.ndarray
    levels: np.ndarray
    solved: np.ndarray
    batch: Batch
    ranks: np.ndarray
    numbers: np.ndarray
    new: np.ndarray
    """`numbers` and `new` are those of `Seen.add`."""


class Climb:
    """Each lane stands on a state, tries one candidate at each step, and takes it or stays.

    It takes a move whose gain clears the *bar*. That is 0 while it has hope of another gain, and
    otherwise the second best hope that is left. So good forecasts give a tabu search that wastes no
    evaluation, and poor ones a search that tries most moves before it goes downhill. A lane that
    has stalled begins a new episode.

    Attributes:
        offered: Each lane's best candidates. None is allowed where the lane restarts.
        finished: The number of restarts.
    """

    offered: Shortlists

    def __init__(self, search: Search, options: Options, saved: Mapping[str, Any]) -> None:
        self._search, self._options, self._saved, space = search, options, saved, search.space
        fitting = max(1, _MOST_SLOTS // (len(space.sizes) * space.n_moves + 1))
        self._most = n = min(options.n_envs or _MOST_LANES, fitting)
        self._landscape, self._tracer = Landscape(search), Tracer(search)
        self._restarts = Restarts(self._landscape, n, saved)
        self._signals = Signals(search.problem, saved)
        self._seen = Seen(len(self._signals.names))
        self._appraiser = Appraiser(search.problem, self._signals, self._seen, n, saved)
        self._candidates = self._appraiser.blank(n)
        self._at = Positions(
            states=np.zeros((n, len(space.sizes)), np.int32),
            marks=np.zeros(n, np.uint64),
            signals=np.zeros((n, len(self._signals.names))),
            levels=np.zeros((n, 2)),
            solved=np.zeros(n, np.int64),
            scales=np.tile(saved.get("scales", np.ones(2)), (n, 1)),
            since=np.ones(n, np.int64),
        )
        self._scale_counts = np.zeros((n, 2))
        self._tries, self._idle, self._patience, self._redraws = np.zeros((4, n))
        self._peaks = np.full(n, -np.inf)
        self._made = np.zeros((n, space.n_moves), np.float32)
        self._luck = np.array(saved.get("luck", np.full(PLACES, 0.3)))
        self._steps, self._novelty, self._scored = 0, 1.0, search.progress.evaluations
        self.finished: int = saved.get("episodes", 0)

    def checkpoint(self) -> dict[str, Any]:
        state = {"episodes": self.finished, "scales": self._at.scales[0], "luck": self._luck}
        fits = self._signals.checkpoint() | self._appraiser.checkpoint()
        if not self._steps:  # the saved fit waits until the terms have read their quantities
            fits |= {key: value for key, value in self._saved.items() if key.startswith("fit.")}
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

    def values(self, batch: Batch) -> np.ndarray:
        """The Q-values (states, moves) of single moves; minus infinity where one is not allowed."""
        return saved_values(self.checkpoint(), self._policy, batch)

    def step(self, places: np.ndarray) -> Transitions:
        """Try the candidate at each lane's place in `offered`, or restart the lane."""
        at, n = self._at, len(places)
        lanes, moving = np.arange(n), np.logical_or.reduce(self.offered.mask, 1)
        choices = np.where(moving, self.offered.moves[lanes, places], -1)
        trial = self._score(self._proposals(choices), moving)

        single, valid = moving & (choices < MOVES), trial.solved >= at.solved[:n]
        self._rescale((single & valid).nonzero()[0], trial.levels)
        gains = at.gains(lanes, trial.levels, trial.solved)
        margins = gains + self._candidates.bonuses[lanes, choices] - self._bars
        valid &= self._seen.episodes[trial.numbers] < at.since[:n]
        taken = moving & valid & (margins >= 0)
        undefined = ~(moving | trial.solved) & np.isnan(trial.signals.sum(1))
        self._redraws[:n] = (self._redraws[:n] + 1) * (undefined & (self._redraws[:n] < _REDRAWS))
        arrived = taken | (~moving & (self._redraws[:n] == 0))
        if self._used_up:
            arrived &= trial.new
        rewards = taken * rewards_of(margins)

        entries = self._learn(trial, choices, gains, arrived)
        self._note_progress(trial, choices, rewards, arrived)
        # What was turned down is now known, and may be the best that is left.
        if len(refused := (moving & ~taken & (choices < CROSS)).nonzero()[0]):
            own, where = self._candidates, (refused, choices[refused])
            own.gains[where], own.doubts[where] = gains[refused], 0
            own.chances[where], own.open[where] = trial.solved[refused], valid[refused]
        if len(rows := arrived.nonzero()[0]):
            self._arrive(trial, rows, choices[rows], entries)
        (moved,) = moving.nonzero()
        chosen = self.offered.at(moved, places[moved])
        self._offer()
        return Transitions(chosen, rewards[moved], self.offered.select(moved))

    @property
    def _used_up(self) -> bool:
        """In a small space that is nearly used up, plain draws find the rest at the least cost."""
        return self._novelty < _USED_UP

    def _proposals(self, choices: np.ndarray) -> np.ndarray:
        states = self._candidates.states[np.arange(len(choices)), choices]
        mutate = self._landscape.variation.mutate_block
        if len(rows := (choices == REDRAW).nonzero()[0]):
            states[rows] = mutate(self._at.states[rows])
        if len(rows := (choices == CROSS).nonzero()[0]):
            states[rows] = self._restarts.cross(self._at.states[rows])
            # Among lanes that have grown alike a cross is often nothing new.
            if len(rows := rows[self._seen.find(marks_of(states[rows])) >= 0]):
                states[rows] = mutate(states[rows])
        (restarting,) = (choices < 0).nonzero()
        if self._used_up:
            self._candidates.open[:] = False
            states[restarting] = self._landscape.starts(len(restarting))
            return states
        for lane in restarting.tolist():
            self.finished += 1
            self._peaks[lane], self._candidates.open[lane] = -np.inf, False
            states[lane] = self._restarts.start(lane, int(self._redraws[lane]))
            # Without a cache, crossing the ground of earlier episodes would cost evaluations.
            retraces = self._search.settings.cache and self._novelty > _RETRACING
            self._at.since[lane] = self.finished if retraces else 1
        return states

    def _score(self, states: np.ndarray, moving: np.ndarray) -> Trial:
        landscape, seen = self._landscape, self._seen
        ranks = landscape.ranks(states, np.arange(len(states)), moving)
        batch, solved, marks = landscape.batch, landscape.solved, marks_of(states)
        numbers, new = seen.add(marks)
        self._novelty += (np.count_nonzero(new) - self._novelty * len(new)) / (len(new) + _RECENT)
        if len(rows := new.nonzero()[0]):
            found = self._signals.of(batch.subset(rows), landscape.scores[rows])
            seen.signals[numbers[rows]], seen.solved[numbers[rows]] = found, solved[rows]
        signals = seen.signals[numbers]
        levels = self._signals.levels(signals)
        return Trial(states, marks, signals, levels, solved, batch, ranks, numbers, new)

    def _rescale(self, lanes: np.ndarray, levels: np.ndarray) -> None:
        """Follow the mean size of the changes that single moves make, outliers cut."""
        parts = self._at.solved[lanes]
        before = self._at.levels[lanes, parts]
        sizes = np.abs(levels[lanes, parts] - before)
        real = sizes > 1e-9 * np.abs(before)
        where = lanes[real], parts[real]
        counts, scales = self._scale_counts[where] + 1, self._at.scales[where]
        sizes = np.minimum(sizes[real], np.where(counts > 4, 8 * scales, np.inf))
        self._at.scales[where] = scales + (sizes - scales) / np.minimum(counts, _SCALE_MEMORY)
        self._scale_counts[where] = counts

    def _learn(
        self, trial: Trial, choices: np.ndarray, gains: np.ndarray, arrived: np.ndarray
    ) -> Entries:
        """Fit the forecasts to what the moves did. Returns the entries of the states arrived at."""
        afresh = self._start_afresh(trial.signals[trial.new])
        informative = trial.new & (choices >= 0) & (not afresh)
        (wanted,) = (informative | arrived).nonzero()
        forecast = self._appraiser.forecast
        entries = forecast.entries(trial.batch.subset(wanted))
        if len(rows := informative.nonzero()[0]):
            changes = self._signals.change(self._at.signals[: len(choices)], trial.signals)
            forecast.learn_responses(rows, rows_in(entries, informative[wanted]), changes[rows])
            if len(rows := rows[choices[rows] < MOVES]):
                outcomes = changes[rows], gains[rows], trial.solved[rows]
                where = rows, choices[rows]
                self._appraiser.learn(self._candidates, where, self._at.solved[rows], *outcomes)
        return rows_in(entries, arrived[wanted])

    def _start_afresh(self, signals: np.ndarray) -> bool:
        """Fit anew if a term has read another quantity, or is now to be forecast by its log."""
        widened, self._steps = self._signals.widened(signals), self._steps + 1
        due = self._steps < _WATCH_EVERY or self._steps % _WATCH_EVERY == 0
        problem, known = self._search.problem, self._appraiser.forecast.quantities
        if not (widened or (due and quantities_read(problem, self._signals.names) != known)):
            return False
        saved = {} if widened else self._saved
        self._appraiser = Appraiser(problem, self._signals, self._seen, self._most, saved)
        blank = self._appraiser.blank(self._most)
        self._candidates = self._candidates._replace(hints=blank.hints, features=blank.features)
        return True

    def _note_progress(
        self, trial: Trial, choices: np.ndarray, rewards: np.ndarray, arrived: np.ndarray
    ) -> None:
        n, luck, ranks = len(choices), self._luck, np.where(arrived, trial.ranks, -np.inf)
        for choice, reward in zip(choices.tolist(), rewards.tolist(), strict=True):
            if choice >= 0:
                kind = choice if choice >= MOVES else 0
                luck[kind] += (reward - luck[kind]) * _LUCK_RATE
        luck[:MOVES], luck[CROSS:] = luck[0], luck[CROSS:] + _LUCK_RETURN
        self._scored += n
        self._tries[:n] += 1
        self._idle[:n] += 1
        self._idle[:n] *= ranks <= self._peaks[:n]
        self._peaks[:n] = np.maximum(self._peaks[:n], ranks)
        self._restarts.note(trial.states, trial.ranks, trial.solved)
        # On a known state the trace would cost a call of the terms.
        if arrived[0] and trial.new[0]:
            self._tracer.note(trial.batch, begins=choices[0] < 0)

    def _arrive(
        self, trial: Trial, lanes: np.ndarray, choices: np.ndarray, entries: Entries
    ) -> None:
        """Put some lanes on the states that they have scored, and find their candidates there."""
        self._made[lanes] *= _FADING * (choices >= 0)[:, None]
        moves = self._candidates.moves[lanes, choices]
        self._made[lanes[moves >= 0], moves[moves >= 0]] += 1
        for held, reached in zip(self._at[:5], trial[:5], strict=True):
            held[lanes] = reached[lanes]
        self._seen.episodes[trial.numbers[lanes]], self._tries[lanes] = self.finished, 0
        self._appraiser.forecast.hold(lanes, entries)

        at, rng = self._at.select(lanes), self._search.rng
        mask = self._search.space.mask(at.states)
        style = Style._make(array[lanes] for array in self._restarts.styles)
        self._patience[lanes] = np.maximum(style.patience * mask.sum(1), style.least_patience)
        if not mask.any():
            self._candidates.open[lanes] = False
            return
        gumbel = -np.log(rng.standard_exponential(mask.shape, np.float32) + np.float32(1e-9))
        bonuses = style.heat[:, None] * gumbel - style.tabu[:, None] * self._made[lanes]
        batch = trial.batch.subset(lanes)
        listed = self._appraiser.shortlist(batch, entries, at, mask, bonuses, rng.random(len(mask)))
        for held, new in zip(self._candidates, listed, strict=True):
            held[lanes] = new

    def _offer(self) -> None:
        grown = max(_FEWEST_LANES, self._scored // _STATES_A_LANE)
        n = self._most if self._options.n_envs else min(grown, self._most)
        rng, solved, tries = self._search.rng, self._at.solved[:n], self._tries[:n]
        own = Candidates(*(array[:n] for array in self._candidates))
        gains = own.gains + own.bonuses
        hoped = np.where(own.open, hopes(gains, own.doubts, own.chances, solved[:, None]), -LIMIT)
        second = np.partition(hoped[:, :MOVES], -2, axis=1)[:, -2]
        self._bars = np.minimum(second, 0) - self._restarts.styles.sinking[:n] * tries - 1e-6
        margins = gains - self._bars[:, None]
        mask = own.open & ((own.doubts > 0) | (margins >= 0))
        idle = self._idle[:n] / (self._patience[:n] + 1e-9)
        mask[(idle > 1) | ~own.open[:, :MOVES].any(1)] = False

        lanes = np.empty((n, len(LANE)))
        lanes.T[:] = np.arcsinh(self._bars), solved, np.log1p(tries) / 2, np.minimum(idle, 1)
        rows = rows_of(own, margins, self._luck, lanes, rng.exponential(_LUCK_SHARE, (n, 2)))
        values = self._policy.values(rows, _no_codes(n), mask)
        places = np.empty((n, self._options.shortlist + 1), np.int64)
        places[:, :-1] = best_moves(values, rng.random(n), self._options.shortlist)
        places[:, -1] = random_moves(mask, rng)
        listed = rows[np.arange(n)[:, None], places]
        self.offered = Shortlists(places, places >= 0, listed, _no_codes(n))


def _no_codes(n: int) -> np.ndarray:
    return np.empty((n, 0), np.int16)
