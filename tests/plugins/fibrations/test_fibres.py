import copy
import itertools
import json

import numpy as np
import ppl
import pytest

import cyquest
from cyquest.agents import list_or_dqn
from cyquest.agents.dqn import running
from cyquest.cli import main
from cyquest.testing import check_space, check_term
from cyquest_plugins.fibrations import Sections, fibres, figures
from cyquest_plugins.fibrations.verify import (
    verify_projection,
    verify_rank,
    verify_reflexivity,
    verify_subspace,
)
from cyquest_plugins.polytopes import Polytope, named


def run(*overrides, **options):
    return cyquest.run("search=fibres", *overrides, quiet=True, **options)


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def as_sets(polytopes):
    return sorted(sorted(map(tuple, np.asarray(vertices).tolist())) for vertices in polytopes)


def exact_sections(polytope, dim):
    """By polyhedral intersection: each section spanned by lattice points; is it integral?"""
    whole = ppl.C_Polyhedron(polytope.dim, "empty")
    for vertex in polytope.vertices.tolist():
        whole.add_generator(ppl.point(ppl.Linear_Expression(vertex, 0)))
    sections = {}
    for spanning in itertools.combinations(polytope.all_points[1:].tolist(), dim):
        section = ppl.C_Polyhedron(polytope.dim, "empty")
        section.add_generator(ppl.point())
        for point in spanning:
            section.add_generator(ppl.line(ppl.Linear_Expression(point, 0)))
        if section.affine_dimension() == dim:
            section.intersection_assign(whole)
            corners = section.minimized_generators()
            key = frozenset((*map(int, c.coefficients()), int(c.divisor())) for c in corners)
            sections[key] = all(corner[-1] == 1 for corner in key)
    return sections


@pytest.mark.parametrize(
    ("name", "counts"), [("delta4", [1, 0]), ("delta5", [2, 3, 3]), ("delta6", [2, 0])]
)
@pytest.mark.parametrize("agent", ["exhaustive", "dqn"])
def test_the_papers_polytopes(name, counts, agent):
    budget = [f"budget.solutions={sum(counts)}", "budget.evaluations=20000"]
    results = run(f"polytope={name}", f"agent={agent}", budget if agent == "dqn" else [])
    dims = [np.linalg.matrix_rank(solution.fibre) for solution in results.solutions]
    assert [dims.count(dim) for dim in range(2, 2 + len(counts))] == counts
    assert main(["verify", str(results.path)]) == 0


@pytest.mark.parametrize("dim", [2, 3, 4])
def test_cyclic_moves_reach_the_fibres_of_one_dimension(dim):
    overrides = [f"spaces.subspace.dim={dim}", "spaces.subspace.moves=cyclic"]
    assert cyquest.make_problem("search=fibres", overrides).space.n_moves == dim
    results = run("agent=random_walk", overrides)
    assert as_sets(s.fibre for s in results.solutions) == as_sets(fibres(named("delta5"), dim))


def test_counts_of_forty_polytopes(data):
    for record in records(data / "fibrations.jsonl"):
        polytope = Polytope(record["vertices"])
        assert [len(fibres(polytope, d)) for d in (2, 3)] == [
            record["fibres_2"],
            record["fibres_3"],
        ]


def test_every_dimension_matches_exact_intersection(data):
    product = [[*v, 0, 0] for v in named("delta1").vertices.tolist()]
    product += [[0, 0, 0, 1, 0], [0, 0, 0, 0, 1], [1, 0, 0, -1, -1]]
    some = [record["vertices"] for record in records(data / "ladder.jsonl")[:4]]
    cube = list(itertools.product([-1, 1], repeat=3))
    for polytope in [named("delta1"), named("delta5"), *map(Polytope, [cube, product, *some])]:
        for dim in range(1, polytope.dim):
            exact = [key for key, whole in exact_sections(polytope, dim).items() if whole]
            expected = as_sets([corner[:-1] for corner in key] for key in exact)
            assert as_sets(fibres(polytope, dim)) == expected


def test_planes_match_cytools(data):
    ladder = [Polytope(record["vertices"]) for record in records(data / "ladder.jsonl")[::4]]
    for polytope in [*ladder, named("h23"), named("h491")]:
        found = polytope.to_cytools().find_2d_reflexive_subpolytopes()
        assert as_sets(fibres(polytope)) == as_sets(fibre.vertices() for fibre in found)


def test_the_depth_bound_loses_no_plane(data):
    for record in records(data / "ladder.jsonl")[:60]:
        polytope = Polytope(record["vertices"]).dual()
        sections = Sections(polytope)
        every = sections.subspaces(np.arange(len(sections.generators)), 2)
        assert len(fibres(polytope)) == sum(sections.are_reflexive(b).sum() for b, _ in every)


@pytest.mark.parametrize("name", ["delta5", "h23"])
def test_a_skewed_basis_changes_nothing(name):
    polytope, rng = named(name), np.random.default_rng(0)
    shear = np.triu(rng.integers(-40, 40, (polytope.dim,) * 2), 1) + np.eye(polytope.dim, dtype=int)
    change = shear @ shear.T
    results = run("agent=exhaustive", polytope=polytope.vertices @ change)
    expected = [f @ change for dim in range(2, polytope.dim) for f in fibres(polytope, dim)]
    assert as_sets(solution.fibre for solution in results.solutions) == as_sets(expected)
    assert main(["verify", str(results.path)]) == 0


def test_without_reflexivity_every_subspace_is_listed():
    results = run("agent=exhaustive", "polytope=delta6", "~terms.reflexivity")
    assert len(results.solutions) == sum(len(exact_sections(named("delta6"), d)) for d in (2, 3))


def test_keys_and_multiplicities_agree_with_a_count_of_all_states():
    problem = cyquest.make_problem("search=fibres", "polytope=tetraquadric")
    space = problem.spaces["subspace"]
    states = np.array(list(np.ndindex(*space.sizes)), np.int32)
    batch = problem.batch(states)
    states = states[batch.holds("rank") == 1]
    _, which, counts = np.unique(
        space.key(batch, states), axis=0, return_inverse=True, return_counts=True
    )
    assert len(counts) == 6 + 4
    assert (space.multiplicity(states) == counts[which]).all()


@pytest.mark.parametrize("name", ["tetraquadric", "h23", "delta1"])
def test_up_to_symmetry_counts_orbits(name):
    polytope = named(name)
    orbits = {
        min(tuple(as_sets([fibre @ g.matrix])[0]) for g in polytope.symmetries)
        for dim in range(2, polytope.dim)
        for fibre in fibres(polytope, dim)
    }
    results = run("agent=exhaustive", f"polytope={name}", "up_to_symmetry=true")
    assert len(results.solutions) == len(orbits)


@pytest.mark.parametrize("dim", [0, -1, 5])
def test_an_impossible_dimension_is_refused(dim):
    with pytest.raises(cyquest.UserError, match="dimension 1 to 4"):
        cyquest.make_problem("search=fibres", f"spaces.subspace.dim={dim}")


def test_verify_rejects_the_papers_k3_fibre_and_other_damage():
    record = dict(run("agent=exhaustive", "polytope=delta6").solutions[0])
    verify_reflexivity(record)
    k3 = [[0, 1, 0, 0], [1, 0, 0, 0], [-1, 0, -1, 0], [0, -1, -1, 0], [0, 0, 1, 0]]
    for change, cause in [
        ({"fibre": k3, "subspace": k3[:3]}, "section is larger"),
        ({"fibre": k3}, "does not span"),
        ({"fibre": [*record["fibre"], [0, 0, 0, 0]]}, "not one of its vertices"),
        ({"fibre": (2 * np.array(record["fibre"])).tolist()}, "outside"),
    ]:
        with pytest.raises(cyquest.InvalidSolution, match=cause):
            verify_reflexivity(copy.deepcopy(record) | change)
    with pytest.raises(cyquest.InvalidSolution, match="dependent"):
        verify_rank(record | {"subspace": record["subspace"][:1] * 2})


def test_the_default_agent_learns_if_it_is_tuned_or_the_list_is_long(monkeypatch):
    chosen = []
    monkeypatch.setattr(running, "run", lambda search, options: chosen.append(options.n_envs))
    run("agent.n_envs=3")
    run()
    assert chosen == [3]
    monkeypatch.setattr(list_or_dqn, "QUICK", 7)  # delta5 has eight fibres
    run()
    assert chosen == [3, None]


def test_the_default_agent_lists_and_a_projection_needs_no_triangulation():
    results = run("record=[projection]")
    assert (results.summary["solutions"], results.summary["complete"]) == (8, True)
    assert main(["verify", str(results.path)]) == 0
    record = results.solutions[0]
    for verify, name, cause in [
        (verify_projection, "projection", "whole lattice"),
        (verify_subspace, "subspace", "boundary"),
    ]:
        with pytest.raises(cyquest.InvalidSolution, match=cause):
            verify(record | {name: (2 * np.array(record[name])).tolist()})


@pytest.mark.parametrize("moves", ["replace", "cyclic"])
def test_the_plugin_keeps_the_frameworks_contracts(moves):
    overrides = ["search=fibres", f"spaces.subspace.moves={moves}"]
    check_space("subspace", *overrides)
    check_term("reflexivity", *overrides)
    check_term("rank", *overrides)


def test_the_map_shows_fitness_solutions_and_policy():
    overrides = ["polytope=delta4", "spaces.subspace.dim=2", "spaces.subspace.moves=cyclic"]
    results = run("agent=q_table", "budget.evaluations=3000", overrides)
    axes = figures.fibre_map(results).axes[0]
    fitness = axes.images[0].get_array()
    stars, arrows = axes.collections
    assert np.count_nonzero(fitness == 1) == len(stars.get_offsets()) == 6
    assert set(zip(arrows.U, arrows.V, strict=True)) == {(0.6, 0), (0, 0.6)}
    assert figures.fibration(results) is not None


@pytest.mark.parametrize("dim", ["null", 3])
def test_the_state_of_a_record_has_its_fibre(dim):
    problem = cyquest.make_problem("search=fibres", f"spaces.subspace.dim={dim}")
    space = problem.spaces["subspace"]
    for solution in cyquest.run("search=fibres", "agent=exhaustive", quiet=True).solutions:
        if dim in ("null", len(solution.subspace)):
            batch = problem.batch(space.state_of(solution)[None])
            assert batch["fibre"][0].tolist() == solution.fibre
        else:
            with pytest.raises(cyquest.UserError, match="leaves out"):
                space.state_of(solution)
