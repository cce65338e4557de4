"""`uniform` against complete lists, and its verdict against chains that cannot have mixed."""

import itertools
import math
from decimal import Decimal

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import chisquare

import cyquest
from cyquest.agents.uniform.diagnostics import Mixing
from cyquest.agents.uniform.splitting import Splitting
from cyquest.core.hashes import hash_rows
from cyquest.search.budget import Budget
from cyquest_plugins.triangulations import TriangulationSpace, listing

ROWS = np.array(list(itertools.product(range(5), repeat=4)))
SOLUTIONS = ROWS[ROWS.sum(1) == 6]
MOSTLY_IRREGULAR = [
    [0, 1, 0, 1], [1, -1, 0, -2], [-1, -1, 1, 1], [-1, -1, 0, -1], [0, 0, -1, 0],
    [1, 0, 0, 0], [-1, -1, 0, 1], [0, 0, -1, 1], [1, -1, 0, 1], [1, 0, 0, 1],
]  # fmt: skip
METHODS = pytest.mark.parametrize("method", ["rejection", "chains"])


@pytest.fixture(params=["faces", "walks"])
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


def digit_sums(length, base, target):
    """The exact number of rows with this sum, by inclusion and exclusion."""
    return sum(
        (-1) ** k * math.comb(length, k) * math.comb(target - k * base + length - 1, length - 1)
        for k in range(min(target // base, length) + 1)
    )


def rare(length, base, target, *more):
    own = f"spaces.digits.length={length}", f"spaces.digits.base={base}"
    return sample("search=toy", *own, f"terms.digit_sum.target={target}", *more)


def test_a_few_rare_solutions_are_all_found_and_drawn_fairly(toy):
    results = rare(10, 8, 1, "budget.evaluations=150_000")  # 10 of 10**9 rows
    assert results.summary["notes"]["method"] == "chains"
    assert len(results.solutions) == 10
    assert_fair(results, 10)


def test_many_rare_solutions_are_counted_and_drawn_fairly(toy):
    results = rare(12, 8, 8, "budget.evaluations=600_000")  # one row in a million
    notes, truth = results.summary["notes"], digit_sums(12, 8, 8)
    assert notes["uniform"] is True
    assert abs(notes["estimated_solutions"] - truth) < 3 * notes["standard_error"] < truth / 2
    zeros = [np.count_nonzero(np.array(s["digits"]) == 0) for s in results.solutions]
    expected = 12 * digit_sums(11, 8, 8) / truth
    error = np.std(zeros) / math.sqrt(notes["effective_sample_size"])
    assert abs(np.average(zeros, weights=results.table["draws"]) - expected) < 3 * error < 0.6


def test_the_errors_of_splitting_match_the_scatter_of_seeds(toy):
    notes = [
        rare(8, 6, 7, "budget.evaluations=3e4", "agent.method=chains", f"seed={seed}").summary[
            "notes"
        ]
        for seed in range(12)
    ]
    off = np.array(
        [(n["estimated_solutions"] - digit_sums(8, 6, 7)) / n["standard_error"] for n in notes]
    )
    assert abs(off.mean()) < 1
    assert 0.4 < off.std() < 1.6


def test_islands_of_unequal_reach_are_weighted_equally(walked, add):
    """One island is a wide well, and the other a pit of the same size that no slope leads to."""

    def score(batch):
        digits = batch["digits"]
        inside = (digits < 2).all(1) | (digits > 9).all(1)
        return np.where(inside, 1, 0.9 - digits.sum(1) / 100)

    add(terms={"wells": cyquest.constraint(batched=True)(score)})
    overrides = ["spaces.digits.length=2", "spaces.digits.base=12", "agent.method=chains"]
    search = "search=toy", "~terms.digit_sum", "+terms=wells"
    assert_fair(sample(*search, *overrides, "budget.evaluations=60_000"), 8)


@pytest.mark.parametrize("length", [400, 5000])
def test_counts_past_the_range_of_a_float(toy, add, capsys, length):
    search = only(add, lambda digits: digits[:, 0] < 5)
    own = f"spaces.digits.length={length}", "spaces.digits.base=10", "budget.evaluations=400"
    results = cyquest.run("agent=uniform", *search, *own)
    notes = cyquest.load(results.path).summary["notes"]
    count, error = Decimal(notes["estimated_solutions"]), Decimal(notes["standard_error"])
    assert abs(count - Decimal(10) ** length / 2) < 3 * error < count / 5
    assert notes["log10_solutions"] == pytest.approx(float(count.log10()))
    assert f"e+{length - 1}" in capsys.readouterr().out


def test_a_short_run_keeps_the_solutions_of_its_tuning_and_says_so(toy, monkeypatch):
    monkeypatch.setattr(
        Splitting, "_draw", lambda self, n: [self.ladder.descend(n) for _ in range(999)]
    )
    results = rare(10, 8, 1, "budget.evaluations=40_000")
    assert_doubted(results, "before the sampler was tuned")
    assert len(results.solutions)
    assert results.summary["notes"]["estimated_solutions"] > 0
    assert "not known to be uniform" in results.summary["caveats"][0]


def test_default_patience_does_not_end_the_descent(toy):
    results = rare(10, 8, 1, "default_budget.patience=30")
    assert results.summary["stopped_by"] == "patience"
    assert results.summary["notes"]["uniform"] is True


def test_progress_is_shown_while_tuning(toy, monkeypatch, capsys):
    monkeypatch.setattr("cyquest.execution.display._LOG_INTERVAL", 0)
    monkeypatch.setattr("cyquest.execution.runner._REPORT_INTERVAL", 0)
    overrides = "spaces.digits.length=10", "terms.digit_sum.target=1", "budget.evaluations=6000"
    cyquest.run("agent=uniform", "search=toy", *overrides)
    assert "; tuning: level 2" in capsys.readouterr().out


@METHODS
def test_a_3d_polytope(encoding, method):
    overrides = [f"spaces.triangulation.encoding={encoding}", f"agent.method={method}"]
    assert_fair(sample("polytope=delta1", *overrides, "budget.evaluations=30_000"), 158)


def test_under_half_regular_where_a_random_walk_fails(encoding):
    listed = cyquest.run("agent=exhaustive", polytope=MOSTLY_IRREGULAR, quiet=True)
    count = len(listed.solutions)
    assert count < listed.problem(0).space.count / 2
    overrides = [f"spaces.triangulation.encoding={encoding}", "budget.evaluations=40_000"]
    assert_fair(sample(*overrides, polytope=MOSTLY_IRREGULAR), count)
    # Most of a walk's evaluations end in no draw, so its bias takes more of them to show.
    overrides[-1] = "budget.evaluations=160_000"
    walk = cyquest.run("agent=random_walk", *overrides, polytope=MOSTLY_IRREGULAR, quiet=True)
    assert p_value(walk, count) < 1e-6


@METHODS
def test_up_to_symmetry_each_orbit_is_as_likely(method):
    overrides = ["polytope=delta1", "up_to_symmetry=true"]
    orbits = len(cyquest.run("agent=exhaustive", *overrides, quiet=True).solutions)
    assert orbits < 158
    assert_fair(sample(*overrides, f"agent.method={method}", "budget.evaluations=20_000"), orbits)


def test_a_space_that_may_cut_orbits_is_not_called_uniform(monkeypatch):
    monkeypatch.setattr(TriangulationSpace, "has_image", cyquest.Space.has_image)
    results = sample("polytope=delta1", "up_to_symmetry=true", "budget.evaluations=1000")
    assert_doubted(results, "whole orbits")


def test_orbits_that_the_space_cuts_are_as_likely_as_whole_ones(monkeypatch, add):
    """The space is made to hold only the states that a constraint of the test lets through."""

    def inside(space, batch, states, symmetry):
        return space.key(batch, states, symmetry)[:, :2].sum(axis=1) % 2 == 0

    def cut(batch):
        space = batch.problem.spaces["triangulation"]
        return inside(space, batch, batch["triangulation"], None)

    monkeypatch.setattr(TriangulationSpace, "has_image", inside)
    add(terms={"cut": cyquest.constraint(batched=True, invariant=True)(cut)})
    overrides = ["polytope=delta1", "up_to_symmetry=true", "+terms=cut"]
    orbits = len(cyquest.run("agent=exhaustive", *overrides, quiet=True).solutions)
    assert_fair(sample(*overrides, "budget.evaluations=60_000"), orbits)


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


def test_a_space_of_one_state_is_counted_too():
    summary = sample("polytope=tetraquadric").summary
    assert summary["complete"]
    assert summary["notes"]["uniform"] is True
    assert (summary["notes"]["estimated_solutions"], summary["notes"]["standard_error"]) == (1, 0)


def test_a_slow_term_does_not_hold_the_run_past_its_budget(toy, add, monkeypatch):
    """The clock stands still until the term has seen 3,000 states, and then the time is up."""
    seen = []
    monkeypatch.setattr(Budget, "out_of_time", lambda self, progress: len(seen) >= 3000)
    monkeypatch.setattr("cyquest.core.deadline._PIECE", 0)
    add(terms={"slow": cyquest.constraint(lambda state: seen.append(0) or 1)})
    results = sample("search=toy", "~terms.digit_sum", "+terms=slow", "budget.seconds=99")
    assert len(seen) == 3000
    assert 2000 < results.summary["notes"]["draws"] < 3000


def test_no_solution_is_no_sample(toy):
    results = sample("search=toy", "terms.digit_sum.target=99", "budget.evaluations=1000")
    assert_doubted(results, "no solution")
    notes = results.summary["notes"]
    assert notes["estimated_solutions"] == 0
    assert 0 < notes["standard_error"] < 3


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
