"""The sweeps, the count and the screen, against complete lists, exact counts and the solver."""

import math

import numpy as np
import pytest
from scipy.stats import chisquare

import cyquest
from cyquest.cli import main
from cyquest_plugins.triangulations import FaceComplex, Solver, counting, sampler, screen
from cyquest_plugins.triangulations.polygon import polygon
from cyquest_plugins.triangulations.sweeps import Sweeper


def spread(n):
    return lambda function: function(np.arange(n))


def triangle(long, short):
    points = np.ndindex(short + 1, long + 1)
    return tuple((x, y) for x, y in points if x * long + y * short <= long * short)


def tuned(faces, seed=0):
    made = sampler.FaceSampler(faces, np.random.default_rng(seed), spread)
    list(made.tune())
    return made


def alone(shape):
    return FaceComplex.alone(polygon(tuple(shape)))


@pytest.mark.parametrize(
    ("shape", "truth", "cycles"),
    [
        (np.ndindex(2, 2), 2, 2000),
        (triangle(7, 3), 19_611, 500),
        (np.ndindex(5, 5), 736_983_568, 200),
        (np.ndindex(2, 31), math.comb(60, 30), 100),
        (triangle(84, 3), 7.6134e65, 16),
    ],
)
def test_counts_of_polygons(shape, truth, cycles):
    made = tuned(alone(shape))
    made.count(cycles)
    assert (
        abs(made.size.log - math.log(truth)) < 3 * made.size.error < 0.01 * math.log(truth) + 0.03
    )


def test_hollow_polygons_are_counted_exactly():
    assert counting.count_hollow(((0, 0), (1, 0), (2, 1), (2, 2), (1, 2), (0, 1))) == 14
    square = tuple(point for point in np.ndindex(3, 3) if point != (1, 1))
    assert counting.count_hollow(square) == 30
    drawn = tuned(alone(square)).draw(3000)
    assert chisquare(counts := np.unique(drawn, axis=0, return_counts=True)[1]).pvalue > 1e-3
    assert len(counts) == 30


def test_draws_are_uniform_and_independent():
    made = tuned(alone(np.ndindex(3, 4)))
    drawn = np.concatenate([made.draw(6400) for _ in range(3)])
    _, numbers, counts = np.unique(drawn, axis=0, return_inverse=True, return_counts=True)
    assert len(counts) == 852
    assert chisquare(counts).pvalue > 1e-3
    # Each of the 64 walks comes back to its last state no more often than chance has it.
    assert np.count_nonzero(numbers[64:] == numbers[:-64]) < 2 * len(numbers) / 852


def test_walks_that_have_not_mixed_are_doubted(monkeypatch):
    assert tuned(alone(np.ndindex(2, 60))).doubt is None
    monkeypatch.setattr(sampler, "_MOST_LAG", 8)
    assert "not mixed" in tuned(alone(np.ndindex(2, 60))).doubt


@pytest.mark.parametrize(("h11", "solved"), [(40, 0), (40, 800), (150, 0), (150, 800)])
def test_the_screen_refutes_no_regular_state(monkeypatch, complex_of, rng, h11, solved):
    monkeypatch.setattr(screen, "_SOLVED", solved)
    faces = complex_of(h11)
    sweeper = Sweeper(faces.polygons)
    quads = np.tile(sweeper.ground, (300, 1, 1))
    sweeper.sweep(quads, 200, rng, spread(300))
    refuted = screen.Screen(faces, sweeper).refutes(quads, spread)
    regular = (
        Solver(faces.n_edges, faces.n_points).certify(faces.circuits(sweeper.edges(quads))).regular
    )
    assert regular.sum() > 30
    assert refuted.any()
    assert not (refuted & regular).any()
    assert h11 < 100 or refuted.sum() > 0.4 * (~regular).sum()


def test_a_screened_run_counts_what_it_leaves_out(monkeypatch, rung):
    def notes():
        run = "agent=uniform", "budget.evaluations=400"
        return cyquest.run(*run, polytope=rung(150).vertices, quiet=True).summary["notes"]

    screened = notes()
    monkeypatch.setattr(sampler, "_SCREENED", 1000)
    plain = notes()
    assert screened["screened_out"] > 100
    error = math.hypot(screened["log10_error"], plain["log10_error"])
    assert abs(screened["log10_solutions"] - plain["log10_solutions"]) < 3 * error < 0.4


def test_the_largest_polytope_is_sampled_and_counted():
    results = cyquest.run("polytope=h491", "agent=uniform", "budget.solutions=3", quiet=True)
    notes = results.summary["notes"]
    assert notes["uniform"] is True
    assert notes["effective_sample_size"] == 3
    assert abs(notes["log10_solutions"] - 293.5) < 3 * notes["log10_error"] < 1.2
    assert 50 < notes["relaxation_time"] < 300


def test_inspect_estimates_the_largest_polytope_with_its_error(monkeypatch, capsys):
    monkeypatch.setattr("cyquest.overview._ENOUGH_SECONDS", 0)
    assert main(["inspect", "h491"]) == 0
    line = next(line for line in capsys.readouterr().out.splitlines() if "states:" in line)
    power, error = map(float, line.strip().removeprefix("states: 10^(")[:-1].split(" ± "))
    assert abs(power - 296.08) < 3 * error < 1


def test_a_rigid_polytope_has_one_class(complex_of):
    assert tuned(complex_of("tetraquadric")).size == cyquest.Estimate(0.0)
