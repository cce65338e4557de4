"""`agent=dqn` on one polytope of a run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cyquest.agents.dqn.options import Options
from cyquest.agents.dqn.session import Session, carries_over
from cyquest.agents.dqn.shortlists import Transitions
from cyquest.garbage import importing
from cyquest.search.search import Search

if TYPE_CHECKING:
    from cyquest.agents.dqn.model import MaskedDQN

# A trained network makes this many moves before it is trained on them: they could change it too
# little to be worth the seconds that loading torch takes. A walk has no forecasts to learn with in
# the meantime, so on large states it waits only for this many moves times slots.
_LEARNING_STARTS, _WALK_WAITS = 3000, 200_000
_FOR_EVER = 1 << 62


@dataclass
class _Last:
    """The learner of the run's last polytope."""

    model: MaskedDQN | None = None


def run(search: Search, options: Options) -> None:
    carried = carries_over(search.problem.composition, **vars(options))
    last = search.across_polytopes(_Last, _Last) if carried else _Last()
    session = Session(search, options, last.model.weights if last.model else None)
    # Now as well as at the end, so that a bad path costs no training.
    session.save_policy()
    if not options.save:
        session.explorer.wait_for_choice()
    search.save_with(session.checkpoint)
    waiting = _LEARNING_STARTS * (session.trained and not carried)
    if not session.climbing:
        waiting = min(waiting, _WALK_WAITS // (len(search.space.sizes) + 1))
    try:
        _search(session, last, waiting)
    finally:
        session.save_policy()


def _search(session: Session, last: _Last, waiting: int) -> None:
    search, made = session.search, 0
    backlog: list[Transitions] = []
    session.explorer.begin(session.weights)
    while not session.training or made < waiting:
        transitions = session.step(session.choose())
        if session.training:
            backlog.append(transitions)
            made += len(transitions.rewards)
    with search.timing("setup"), importing():
        from cyquest.agents.dqn.model import MaskedDQN

        model = last.model = MaskedDQN(session, predecessor=last.model)
    search.save_with(lambda: session.checkpoint() | model.checkpoint())
    for transitions in backlog:
        model.remember(transitions)
    model.learn(_FOR_EVER, log_interval=None)
