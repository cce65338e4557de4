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

LEARNING_STARTS = 3000
"""A trained network makes this many moves before it is trained on them. They could change it too
little to be worth the seconds that loading torch takes."""

_FOR_EVER = 1 << 62


@dataclass
class _Last:
    """The learner of the run's last polytope."""

    model: MaskedDQN | None = None


def run(search: Search, options: Options) -> None:
    carried = carries_over(search.problem.composition, **vars(options))
    last = search.across_polytopes(_Last, _Last) if carried else _Last()
    session = Session(search, options, last.model and last.model.weights)
    # Now as well as at the end, so that a bad path costs no training.
    session.save_policy()
    if not options.save:
        session.explorer.wait_for_choice()
    search.save_with(session.checkpoint)
    try:
        _search(session, last, waits=session.trained and not carried)
    finally:
        session.save_policy()


def _search(session: Session, last: _Last, waits: bool) -> None:
    search, made = session.search, 0
    backlog: list[Transitions] = []
    session.explorer.begin(session.weights)
    while not session.training or (waits and made < LEARNING_STARTS):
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
