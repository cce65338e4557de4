"""`uniform` against complete lists, and its verdict against chains that cannot have mixed."""

import itertools

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import chisquare

import cyquest
from cyquest.agents.uniform.diagnostics import Mixing
from cyquest.core.hashes import hash_rows
from cyquest_plugins.triangulations import listing

ROWS = np.array(list(itertools.product(range(5), repeat=4)))
SOLUTIONS = ROWS[ROWS.sum(1) == 6]
MOSTLY_IRREGULAR = [
    [0, 1, 0, 1], [1, -1, 0, -2], [-1, -1, 1, 1], [-1, -1, 0, -1], [0, 0, -1, 0],
    [1, 0, 0, 0], [-1, -1, 0, 1], [0, 0, -1, 1], [1, -1, 0, 1], [1, 0, 0, 1],
]  # fmt: skip
METHODS = pytest.mark.parametrize("method", ["rejection", "chains"])


@pytest.fixture(params=["faces", "flips", "walks"])
def encoding(request, monkeypatch):
    """`walks` treats small faces as it must treat large ones, whose triangulations are unlisted."""
    if request.param == "walks":
        monkeypatch.setattr(listing, "is_whole", lambda shape: False)
    return "faces" if request.param == "faces" else "flips"


def sample(*overrides, **options):
    return cyquest.run("agent=uniform", *overrides, quiet=True, **options)


def p_value(results, count):
    draws = results.table["draws"].to_numpy()
    return chisquare(np.pad(draws, (0, count - len(draws)))).pvalue


def assert_fair(results, count):
    notes = results.summary["notes"]
    assert notes["uniform"] is True
    assert p_value(results, count) > 1e-3
    assert notes["draws"] == results.table["draws"].sum()
    assert notes["draws"] / 3 < notes["effective_sample_size"] <= notes["draws"]
    assert abs(notes["estimated_solutions"] - count) <= 4 * notes["standard_error"] < count / 4


def assert_doubted(results, reason):
    notes = results.summary["notes"]
    assert notes["uniform"] is False
    assert reason in notes["why_not_uniform"]


@pytest.fixture
def walked(toy, monkeypatch):
    """Digits that can only be walked, from starts that are far from uniform."""

    def low(self, n, rng):
        return rng.integers(self.sizes, size=(2, n, len(self.sizes)), dtype=np.int32).min(0)

    monkeypatch.setattr(toy.Digits, "free", False)
    monkeypatch.setattr(toy.Digits, "sample", low)


def only(add, test):
    add(terms={"only": cyquest.constraint(batched=True)(lambda batch: test(batch["digits"]))})
    return "search=toy", "~terms.digit_sum", "+terms=only"


@METHODS
def test_a_free_space(toy, method):
    overrides = [f"agent.method={method}", "agent.chains=32", "budget.evaluations=200_000"]
    results = sample("search=toy", *overrides)
    assert results.summary["notes"]["method"] == method
    assert_fair(results, len(SOLUTIONS))


@METHODS
def test_biased_starts_and_uneven_numbers_of_moves_leave_no_trace(walked, add, method):
    search = only(add, lambda digits: digits.sum(1) <= 3)
    overrides = ["spaces.digits.length=3", "spaces.digits.base=3", f"agent.method={method}"]
    assert_fair(sample(*search, *overrides, "budget.evaluations=25_000", "agent.chains=32"), 17)


@METHODS
def test_states_that_share_a_key_count_once(toy, add, monkeypatch, method):
    def orders(self, states):
        return np.array([len(set(itertools.permutations(row))) for row in states.tolist()])

    monkeypatch.setattr(toy.Digits, "key", lambda self, batch, states, _: np.sort(states, 1))
    monkeypatch.setattr(toy.Digits, "multiplicity", orders)
    search = only(add, lambda digits: digits.sum(1) <= 8)
    count = len(np.unique(np.sort(ROWS[ROWS.sum(1) <= 8], 1), axis=0))
    assert_fair(sample(*search, f"agent.method={method}", "budget.evaluations=80_000"), count)


def test_an_objective_does_not_tilt_the_sample(toy):
    results = sample("search=toy", "+terms=staircase", "keep=5", "budget.evaluations=10_000")
    assert_fair(results, len(SOLUTIONS))


def test_rare_solutions_are_left_to_the_chains(toy):
    # 10 of 10**9 rows.
    overrides = ["spaces.digits.length=10", "spaces.digits.base=8", "terms.digit_sum.target=1"]
    results = sample("search=toy", *overrides, "budget.evaluations=500_000")
    assert results.summary["notes"]["method"] == "chains"
    assert len(results.solutions) == 10


@METHODS
def test_a_3d_polytope(encoding, method):
    overrides = [f"spaces.triangulation.encoding={encoding}", f"agent.method={method}"]
    assert_fair(sample("polytope=delta1", *overrides, "budget.evaluations=30_000"), 158)


def test_under_half_regular_where_a_random_walk_fails(encoding):
    listed = cyquest.run("agent=exhaustive", polytope=MOSTLY_IRREGULAR, quiet=True)
    count = len(listed.solutions)
    assert count < listed.problem(0).space.count / 2
    overrides = [f"spaces.triangulation.encoding={encoding}", "budget.evaluations=80_000"]
    assert_fair(sample(*overrides, polytope=MOSTLY_IRREGULAR), count)
    walk = cyquest.run("agent=random_walk", *overrides, polytope=MOSTLY_IRREGULAR, quiet=True)
    assert p_value(walk, count) < 1e-6


@METHODS
def test_up_to_symmetry_each_orbit_is_as_likely(method):
    overrides = ["polytope=delta1", "up_to_symmetry=true"]
    orbits = len(cyquest.run("agent=exhaustive", *overrides, quiet=True).solutions)
    assert orbits < 158
    assert_fair(sample(*overrides, f"agent.method={method}", "budget.evaluations=100_000"), orbits)


def test_fibres_with_one_way_moves():
    assert_fair(
        sample("search=fibres", "spaces.subspace.moves=cyclic", "budget.evaluations=2e4"), 8
    )


def test_free_walks_that_cannot_meet_are_caught(walked, toy, monkeypatch):
    def within_parity(self, states, steps, rng):
        return (states + 2 * rng.integers(2, size=states.shape, dtype=np.int32)) % 4

    monkeypatch.setattr(toy.Digits, "wander", within_parity)
    results = sample("search=toy", "spaces.digits.base=4", "budget.evaluations=5000")
    assert_doubted(results, "disagree")


def test_no_solution_is_no_sample(toy):
    results = sample("search=toy", "terms.digit_sum.target=99", "budget.evaluations=1000")
    assert_doubted(results, "no solution")


@METHODS
def test_one_way_moves_without_uniform_draws_are_refused(walked, toy, monkeypatch, method):
    monkeypatch.setattr(toy.Digits, "reversible", False)
    with pytest.raises(cyquest.UserError, match="cannot be sampled fairly"):
        sample("search=toy", f"agent.method={method}")


def test_a_budget_of_solutions_cuts_the_counts_too(toy):
    results = sample("search=toy", "budget.solutions=60")
    assert len(results.solutions) == 60
    assert results.summary["notes"]["draws"] == results.table["draws"].sum()


@METHODS
def test_a_resumed_run_is_one_sample(encoding, method):
    overrides = [f"spaces.triangulation.encoding={encoding}", f"agent.method={method}"]
    first = sample("polytope=delta1", *overrides, "budget.evaluations=30_000")
    before = first.summary["notes"]
    results = cyquest.resume(first.path, "budget.evaluations=45_000", quiet=True)
    assert_fair(results, 158)
    assert results.summary["notes"]["standard_error"] < before["standard_error"]
    assert results.summary["notes"].get("burn_in") == before.get("burn_in")


@METHODS
def test_the_seed_alone_decides_the_sample(encoding, method):
    def draws(*more):
        overrides = [f"spaces.triangulation.encoding={encoding}", f"agent.method={method}", *more]
        table = sample(*overrides, "budget.evaluations=8000").table
        return table["draws"].tolist()

    assert draws() == draws("threads=2") != draws("seed=1")


def watched(series):
    """`Mixing` after an integer array (draws, chains, slots)."""
    mixing = Mixing(*series.shape[1:])
    for states in series:
        mixing.add(states, hash_rows(states))
    return mixing


def noise(*shape):
    return np.random.default_rng(0).normal(scale=100, size=shape)


@pytest.mark.parametrize("length", [700, 1000])
@pytest.mark.parametrize("memory", [0.0, 0.8])
def test_the_correlation_time_of_an_autoregression(memory, length):
    series = lfilter([1], [1, -memory], noise(length + 50, 256, 1), axis=0)[50:]
    mixing = watched(series.astype(int))
    assert mixing.correlation == pytest.approx((1 + memory) / (1 - memory), rel=0.2)
    assert (mixing.doubt is None) == (memory == 0)


def test_a_drift_that_all_chains_share_is_caught():
    series = noise(200, 64, 3) + np.linspace(0, 100, 200)[:, None, None]
    assert "disagree" in watched(series.astype(int)).doubt


def test_one_frozen_chain_is_caught():
    series = noise(200, 64, 3).astype(int)
    series[:, 5] = 0
    assert watched(series).doubt.startswith("1 of 64 chains")


def test_islands_with_the_same_mean_are_caught():
    signs = np.sign(noise(400, 64, 1)).astype(int)
    assert "disagree" in watched(signs * (1 + np.arange(64) % 2)[:, None]).doubt


def test_fibres_of_a_large_5d_polytope_stay_within_the_budget(tmp_path):
    (tmp_path / "weights.txt").write_text("24 1 1 1 1 8 12\n")
    source = f"polytope.file={tmp_path / 'weights.txt'}", "polytope.dual=false"
    results = sample("search=fibres", *source, "budget.seconds=1")
    assert results.summary["stopped_by"] == "seconds"


def test_estimated_multiplicities_add_up_to_one_for_each_subspace(monkeypatch):
    monkeypatch.setattr("cyquest_plugins.fibrations.space._MOST_TUPLES", 0)
    problem = cyquest.make_problem("search=fibres", "polytope=tetraquadric")
    states = np.array(list(np.ndindex(*problem.space.sizes)), np.int32)
    states = states[problem.batch(states).holds("rank") == 1]
    assert (1 / problem.space.multiplicity(states)).sum() == pytest.approx(10, rel=0.02)
