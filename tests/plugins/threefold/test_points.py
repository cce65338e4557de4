"""Kähler points other than the tip: the least volume, and the user's own."""

import math

import numpy as np
import pytest
from scipy.optimize import linprog

import cyquest
from cyquest.cli import main
from cyquest_plugins.polytopes import Polytope, named
from cyquest_plugins.threefold.verify import verify_least_volume
from cyquest_plugins.triangulations import to_cytools

LEAST = "quantities.kahler_parameters.provider=least_volume"


@pytest.mark.parametrize("h11", [8, 15, 25])
def test_no_vertex_lies_downhill_of_the_least_volume(ladder, problem_on, regular_batch, h11):
    for state in regular_batch(problem_on(ladder(h11)[-1], LEAST), 6):
        walls, t = state["kahler_walls"], state["kahler_parameters"]
        gradient = state["intersection_numbers"] @ t @ t
        assert (walls @ t).min() == pytest.approx(1)
        # A strict minimum: the vertex is also the best one for every nearby gradient.
        tilt = np.random.default_rng(0).normal(size=h11) * 1e-6 * np.linalg.norm(gradient)
        for objective in gradient + tilt, gradient - tilt:
            best = linprog(objective, -walls, -np.ones(len(walls)), bounds=(None, None))
            assert best.x == pytest.approx(t, abs=1e-5)


def test_the_least_volume_needs_no_basis(ladder, problem_on, regular_batch, record_of):
    polytope = ladder(25)[-1]
    change = np.array([[0, 1, 0, 2], [-1, 0, 1, 0], [0, 0, 0, 1], [0, 0, -1, 1]])
    other = Polytope(polytope.vertices @ change)
    index = {tuple(point): i for i, point in enumerate(other.points.tolist())}
    images = [index[tuple(point)] for point in (polytope.points @ change).tolist()]
    frsts = [to_cytools(record_of(state)) for state in regular_batch(problem_on(polytope), 6)]
    moved = other.to_cytools()
    copies = [moved.triangulate(heights=t.heights()[np.argsort(images)]) for t in frsts]
    least, tips = (
        [cyquest.evaluate(each, "search=volume", *more)["volume"] for each in (frsts, copies)]
        for more in ([LEAST], [])
    )
    assert np.allclose(*least, atol=1e-8, rtol=0)
    assert not np.allclose(*tips, atol=1e-3, rtol=0)


def test_a_solution_records_its_point_and_verifies():
    settings = "search=volume", "agent=random_walk", "budget.evaluations=40", "keep=2"
    assert cyquest.run(*settings, quiet=True).solutions[0].kahler_point_kind == "tip"
    results = cyquest.run(*settings, LEAST, "record=[divisor_volumes]", quiet=True)
    solution = results.solutions[0]
    assert solution.kahler_point_kind == "least_volume"
    volume = solution.to_cytools().get_cy().compute_cy_volume(solution.kahler_parameters)
    assert solution["values"]["volume"] == pytest.approx(math.log10(volume))
    assert main(["verify", str(results.path)]) == 0


def test_the_verifier_refuses_another_vertex(problem_on, regular_batch, record_of):
    (state,) = regular_batch(problem_on(named("h23")), 1)
    record, walls = record_of(state, "least_volume"), state["kahler_walls"]
    verify_least_volume(record)
    weights = np.random.default_rng(0).random(len(walls)) ** 400
    other = linprog(weights @ walls, -walls, -np.ones(len(walls)), bounds=(None, None)).x
    with pytest.raises(cyquest.InvalidSolution, match="no local minimum"):
        verify_least_volume(record | {"least_volume": other.tolist()})


def test_own_points_through_evaluate():
    frst = named("h23").to_cytools().triangulate()
    cy = frst.get_cy()
    t = cy.toric_kahler_cone().tip_of_stretched_cone(1)
    overrides = "search=volume", "record=[divisor_volumes,kahler_metric]"
    table = cyquest.evaluate([frst, frst], *overrides, kahler_parameters=[t, 2 * t])
    for row, point in enumerate([t, 2 * t]):
        assert table["volume"][row] == pytest.approx(math.log10(cy.compute_cy_volume(point)))
        assert np.allclose(table["divisor_volumes"][row], cy.compute_divisor_volumes(point))
        assert np.allclose(table["kahler_metric"][row], cy.compute_kahler_metric(point), atol=1e-13)

    # The same class, as coefficients over all the points.
    heights = np.zeros(len(frst.points()))
    heights[cy.divisor_basis()] = t
    heights += frst.points() @ [1, 2, 3, 4] + 5
    again = cyquest.evaluate([frst], "search=volume", kahler_parameters=[heights])
    assert again["volume"][0] == pytest.approx(table["volume"][0])

    for bad, message in (-t, "outside the Kähler cone"), (t[1:], "23 finite coordinates"):
        with pytest.raises(cyquest.UserError, match=message):
            cyquest.evaluate([frst], "search=volume", kahler_parameters=[bad])
