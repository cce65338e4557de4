import copy
import itertools

import numpy as np
import pytest
from scipy.optimize import minimize

import cyquest
from cyquest.cli import main
from cyquest.testing import check_space, check_term
from cyquest_plugins.optics import Slabs, figures
from cyquest_plugins.optics.verify import verify_path, verify_slabs, verify_snell, verify_time

CASES = [
    ([], [21, 37], 205.137677),
    (["spaces.path.indices=[3,1,2]", "spaces.path.start=[50,50]"], [8, 37], 313.033982),
]


def run(*overrides):
    return cyquest.run("search=fermat", *overrides, quiet=True)


@pytest.mark.parametrize("agent", ["exhaustive", "q_table", "dqn"])
@pytest.mark.parametrize(("overrides", "path", "time"), CASES)
def test_the_papers_optima(agent, overrides, path, time):
    results = run(f"agent={agent}", "budget.evaluations=3000", overrides)
    assert results.solutions[0].path == path
    assert results.summary["best"]["fermat_time"] == pytest.approx(time, abs=1e-6)
    assert main(["verify", str(results.path)]) == 0


def test_any_slabs_match_brute_force():
    indices, widths = [1.5, 1, 2.5, 1.2], [3, 7.5, 2, 4]

    def time(path):
        return float(np.dot(indices, np.hypot(widths, np.diff([4.5, *path, -6]))))

    results = run(
        "agent=exhaustive",
        f"spaces.path.indices={indices}",
        f"spaces.path.widths={widths}",
        "spaces.path.ends=[4.5,-6]",
    )
    ranked = sorted(itertools.product(range(-8, 8), repeat=3), key=time)
    assert [tuple(s.path) for s in results.solutions[:5]] == ranked[:5]
    assert main(["verify", str(results.path)]) == 0


def test_long_moves_reach_the_optimum_of_a_large_grid():
    indices, heights = [1, 2.4, 1.3, 1.6, 1.1, 3], np.arange(201)
    times = indices[0] * np.hypot(50, heights)
    for index in indices[1:]:
        times = (times + index * np.hypot(50, heights[:, None] - heights)).min(axis=1)
    overrides = ["search=fermat", f"spaces.path.indices={indices}", "spaces.path.ends=[0,200]"]
    check_space("path", *overrides)
    results = cyquest.run(overrides, "budget.evaluations=5000", quiet=True)
    assert results.summary["best"]["fermat_time"] == pytest.approx(times[200], rel=1e-12)


def test_one_slab_has_one_path():
    results = run("agent=q_table", "spaces.path.indices=[2]", "spaces.path.ends=[0,120]")
    assert [s.path for s in results.solutions] == [[]]
    assert results.summary["best"]["fermat_time"] == pytest.approx(260)


@pytest.mark.parametrize("seed", range(5))
def test_snells_path_is_the_continuous_minimum(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 8)
    slabs = Slabs(rng.uniform(1, 4, n), rng.uniform(0.5, 20, n), tuple(rng.uniform(-40, 40, 2)))
    least = minimize(slabs.time, np.zeros(n - 1), method="BFGS", tol=1e-10)
    assert slabs.snell_time == pytest.approx(least.fun, rel=1e-9)
    assert slabs.snell_path == pytest.approx(least.x, abs=1e-2)


@pytest.mark.parametrize(
    "overrides",
    [
        ["spaces.path.indices=[1000,1,500]", "spaces.path.ends=[0,5000]"],
        ["spaces.path.widths=1e-3", "spaces.path.ends=[-1e6,1e6]"],
        ["spaces.path.widths=1e4"],
        [f"spaces.path.indices={[1, 2] * 40}"],
    ],
)
def test_the_score_ranks_paths_and_keeps_its_range(overrides):
    problem = cyquest.make_problem("search=fermat", overrides)
    batch = problem.batch(problem.space.sample(200, np.random.default_rng(0)))
    times, first = np.unique(batch.value("fermat_time"), return_index=True)
    scores = batch.score("fermat_time")[first]
    assert (np.diff(scores) < 0).all()
    assert 1e-3 < scores.min() < scores.max() <= 1
    assert times[0] >= problem.constant("snell")["time"]
    results = run("agent=random_walk", "budget.evaluations=10", overrides)
    assert main(["verify", str(results.path)]) == 0


def test_temperature_one_is_the_papers_score():
    problem = cyquest.make_problem("search=fermat", "terms.fermat_time.temperature=1")
    batch = problem.batch(np.array([[0, 0], [21, 37]]))
    scaled = np.log(batch.score("fermat_time")) + batch.value("fermat_time")
    assert scaled[0] == pytest.approx(scaled[1])


def test_a_negative_weight_finds_the_slowest_path():
    results = run("agent=exhaustive", "terms.fermat_time.weight=-1")
    assert results.solutions[0].path == [50, 0]


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("spaces.path.indices=[]", "1 to 100 slabs"),
        ("spaces.path.indices=[1,0,2]", "indices must be positive"),
        ("spaces.path.widths=-5", "widths must be positive"),
        ("spaces.path.widths=[5,5]", "2 entries for 3 slabs"),
        ("spaces.path.start=[1,2,3]", "3 slabs have 2 interfaces"),
        ("spaces.path.start=[1.5,2]", "spaces.path.start"),
        ("spaces.path.ends=[0,1e12]", "must lie within"),
        ("terms.fermat_time.temperature=0", "temperature"),
        ("polytope=delta2", "takes no polytope"),
        ("polytope=h491", "takes no polytope"),
        ("polytope.index=0", "takes no polytope"),
    ],
)
def test_bad_settings_are_refused(override, cause):
    with pytest.raises(cyquest.UserError, match=cause):
        cyquest.make_problem("search=fermat", override)


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: record.update(path=[20, 37]),
        lambda record: record.update(path=[21]),
        lambda record: record.update(path=[21.0, 37]),
        lambda record: record["slabs"].update(indices=[1, 1.3, 1.7]),
        lambda record: record["snell"].update(path=[21.4, 37.3]),
        lambda record: record["snell"].update(time=205),
    ],
)
def test_verify_catches_damage(damage):
    record = copy.deepcopy(dict(run("agent=exhaustive").solutions[0]))

    def verify():
        for check in verify_slabs, verify_path, verify_snell, verify_time:
            check(record)

    verify()
    damage(record)
    with pytest.raises(cyquest.InvalidSolution):
        verify()


def test_the_plugin_keeps_the_frameworks_contracts():
    check_space("path", "search=fermat")
    check_term("fermat_time", "search=fermat")


def test_the_figures_show_the_path_and_the_rounds():
    results = run("agent=q_table", "budget.evaluations=3000")
    found, snell = figures.light_path(results).axes[0].lines
    assert list(found.get_ydata()) == [0, 21, 37, 50]
    assert snell.get_ydata() == pytest.approx([0, 21.416, 37.306, 50], abs=1e-3)
    first = figures.time_by_round(results).axes[0].lines[0].get_ydata()
    assert len(first) == 301
    assert first[0] == pytest.approx(50 + 65 + 1.6 * np.hypot(50, 50))


def test_the_state_of_a_record_has_its_path():
    problem = cyquest.make_problem("search=fermat", "spaces.path.ends=[-10,40]")
    space = problem.spaces["path"]
    batch = problem.batch(space.state_of({"path": [-3, 12]})[None])
    assert batch.quantity("path").tolist() == [[-3, 12]]
    for path in ([1], [1, 41], [1.5, 2]):
        with pytest.raises(cyquest.UserError, match="2 whole heights from -10 to 40"):
            space.state_of({"path": path})
