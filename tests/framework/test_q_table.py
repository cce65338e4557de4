import numpy as np
import pytest

import cyquest
from cyquest.agents import q_table

SMALL = ["search=toy", "agent=q_table", "spaces.digits.length=2", "terms.digit_sum.target=8"]


def test_it_learns_the_values_that_value_iteration_gives(toy):
    settings = ["agent.alpha=1", "agent.greedy=0", "agent.n_envs=16", "budget.evaluations=20000"]
    results = cyquest.run(SMALL, settings, quiet=True)
    assert [s.digits for s in results.solutions] == [[4, 4]]

    # Only the sum of the digits matters, and a move takes it up or down by one.
    def backup(total, step):
        reward = 1 / (9 - total - step) - 1 / (9 - total)
        return reward + 0.9 * best[total + step]

    best = np.zeros(9)
    for _ in range(200):
        for total in range(8):
            best[total] = max(backup(total, step) for step in ([1, -1] if total else [1]))
    batch = results.problem(0).batch(np.array([[1, 2], [3, 3]]))
    expected = [[backup(total, step) for step in (1, 1, -1, -1)] for total in (3, 6)]
    assert results.q_values(0)(batch) == pytest.approx(np.array(expected))


def test_resume_goes_on_with_the_table(toy):
    results = cyquest.run(SMALL, "budget.evaluations=500", quiet=True)
    before = results.checkpoint(0)
    after = cyquest.resume(results.path, "budget.evaluations=503", quiet=True).checkpoint(0)
    known = len(before["states"])
    assert np.count_nonzero(before["values"]) > 20
    assert (after["states"][:known] == before["states"]).all()
    assert np.count_nonzero(after["values"][:known] != before["values"]) <= 2


def test_the_seed_decides_the_table(toy):
    runs = [
        cyquest.run(SMALL, "budget.evaluations=300", f"seed={s}", quiet=True) for s in (1, 1, 2)
    ]
    first, same, other = (run.checkpoint(0)["values"] for run in runs)
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)


def test_a_search_too_large_for_the_table_is_refused(toy, monkeypatch, cli):
    monkeypatch.setattr(q_table, "MAX_ENTRIES", 1000)
    outcome = cli("run", "search=toy", "agent=q_table", "spaces.digits.length=12")
    assert outcome.code != 0
    assert "Q-table is full" in outcome.err


def test_episodes_are_traced_at_powers_of_two(toy):
    overrides = ["+terms=staircase", "episode_length=5", "budget.evaluations=60"]
    traces = cyquest.run(SMALL, overrides, quiet=True).progress[0].traces
    assert [trace["episode"] for trace in traces] == [1, 2, 4, 8]
    values = [trace["values"]["staircase"] for trace in traces]
    assert {len(row) for row in values} == {6}
    assert {value for row in values for value in row} <= {None, 0.24}
