"""The estimates of what a flip does, against the neighbours' true values."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from cyquest_plugins.polytopes import named
from cyquest_plugins.threefold import curve_volumes, kahler_volumes, triple_intersections
from cyquest_plugins.triangulations import triangles


def estimated_and_true(problem, state, response):
    """The entries of each regular neighbour, less the state's own if they are labelled."""
    batch = problem.batch(state[None])
    mask = problem.space.mask(batch.states)
    after = problem.batch(problem.space.neighbours(batch.states, mask), np.zeros(mask.sum(), int))
    regular, before = after["regular"], response.values(batch)
    estimated, true = (
        response.estimate(batch, mask)[regular],
        response.values(after.select(regular)),
    )
    if response.labelled:
        return estimated, true - before
    return np.sort(before + estimated) - np.sort(before), np.sort(true) - np.sort(before)


@pytest.mark.parametrize("response", [*triangles.responses, *triple_intersections.responses])
def test_the_topological_estimates_are_exact(ladder, problem_on, regular_batch, response):
    for polytope in named("h23"), ladder(40)[0]:
        problem = problem_on(polytope)
        for state in regular_batch(problem, 3).states:
            estimated, true = estimated_and_true(problem, state, response)
            assert true.any() and np.array_equal(estimated, true)


@pytest.mark.parametrize("response", [*kahler_volumes.responses, *curve_volumes.responses])
@pytest.mark.parametrize("h11", [25, 60])
def test_the_estimates_of_volumes_are_close(ladder, problem_on, regular_batch, response, h11):
    problem, errors = problem_on(ladder(h11)[-1]), []
    for state in regular_batch(problem, 4).states:
        estimated, true = estimated_and_true(problem, state, response)
        errors += list(np.abs(estimated - true).sum(1) / (np.abs(true).sum(1) + 1e-3))
    # To guess that nothing changes would give 1.
    assert np.median(errors) < 0.4


def test_a_blocked_flip_is_one_that_breaks_regularity(ladder, problem_on, regular_batch):
    problem, agreed = problem_on(ladder(60)[-1]), []
    column = problem.feature_names("triangulation", [kahler_volumes]).index(
        "kahler_volumes.blocked"
    )
    for state in regular_batch(problem, 6).states:
        batch = problem.batch(state[None])
        mask = problem.space.mask(batch.states)
        blocked = problem.features(batch, "triangulation", [kahler_volumes])[mask][:, column] > 0
        agreed += list(
            blocked != problem.batch(problem.space.neighbours(batch.states, mask))["regular"]
        )
    assert np.mean(agreed) > 0.95


def test_a_move_that_sets_a_face_is_estimated_by_its_flips(problem_on, regular_batch):
    problem = problem_on(named("h23"), "spaces.triangulation.encoding=faces")
    state = regular_batch(problem, 1).states[0]
    estimated, true = estimated_and_true(problem, state, kahler_volumes.responses[0])
    assert spearmanr(estimated[:, 0], true[:, 0])[0] > 0.4
