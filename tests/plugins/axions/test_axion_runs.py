"""Whole searches: what they record, and what the verifiers catch."""

import copy

import numpy as np
import pytest

import cyquest
from cyquest.results.plugins import Verifiers, composition_of
from cyquest_plugins.axions.figures import axion_spectra

FUZZY = (
    "search=axions +spaces=[qcd,qed] +terms=[axion_mass,photon_coupling,hosts_meet] "
    "terms.decay_constant.axion=qcd terms.axion_mass.near_mass=-20 terms.axion_mass.target=-20"
)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = f"hydra.run.dir={tmp_path_factory.mktemp('axions')}/run"
    return cyquest.run(*FUZZY.split(), "agent=anneal", "budget.evaluations=1500", "keep=4", folder)


def failures(results, solution):
    names = set()
    for name, check in Verifiers(composition_of(results.config)).of(solution):
        try:
            check(solution)
        except cyquest.InvalidSolution:
            names.add(name)
    return names


def test_a_qcd_axion_is_found_with_a_fuzzy_one(results):
    best = results.solutions[0]
    assert min(abs(np.array(best.axion_masses) + 20)) < 0.5
    assert best.qcd_divisor in best.axion_divisors
    assert not failures(results, best)
    cy = best.to_cytools().get_cy()
    assert best.glsm_charges == cy.glsm_charge_matrix(include_origin=False).tolist()
    volumes = cy.compute_divisor_volumes(best.dilation * np.array(best.kahler_parameters))
    assert volumes[best.qcd_divisor - 1] == pytest.approx(40)
    assert volumes.min() > 1 - 1e-7


def test_the_hosts_come_back_from_a_record(results):
    table = cyquest.evaluate(results, *FUZZY.split())
    assert table.qed_divisor.tolist() == [each.qed_divisor for each in results.solutions]
    assert table.axion_mass.tolist() == pytest.approx(results.table.axion_mass.tolist())


@pytest.mark.parametrize(
    "name", ["axion_decay_constants", "axion_masses", "axion_photon_couplings", "axion_divisors"]
)
def test_a_changed_axion_is_caught(results, name):
    solution = copy.deepcopy(results.solutions[0])
    solution[name][2] += 1 if name == "axion_divisors" else 0.05 + 2e-3 * abs(solution[name][2])
    assert failures(results, solution) == {name}


@pytest.mark.parametrize("term", ["decay_constant", "axion_mass", "photon_coupling"])
def test_a_changed_value_is_caught(results, term):
    solution = copy.deepcopy(results.solutions[0])
    solution["values"][term] += 0.03
    assert failures(results, solution) == {term}


def test_other_hosts_and_charges_are_caught(results):
    best = results.solutions[0]
    cy = best.to_cytools().get_cy()
    largest = int(cy.compute_divisor_volumes(best.kahler_parameters).argmax()) + 1
    met = {point for t in best.triangles if largest in t for point in t}
    apart = min(set(range(1, len(best.points))) - met)
    moved = cyquest.Solution(best, qcd_divisor=largest, qed_divisor=apart)
    assert failures(results, moved) >= {"dilation", "large_divisors", "hosts_meet", "axion_masses"}
    doubled = cyquest.Solution(best, glsm_charges=(2 * np.array(best.glsm_charges)).tolist())
    assert failures(results, doubled) == {"glsm_charges"}


def test_the_figure_shows_every_axion(results):
    decays, couplings = axion_spectra(results).axes
    shown = [[each.axion_masses, each.axion_decay_constants] for each in results.solutions]
    assert np.array_equal(decays.collections[0].get_offsets(), np.hstack(shown).T.clip(-50))
    best = np.clip(results.solutions[0].axion_photon_couplings, -50, None)
    assert np.array_equal(couplings.lines[0].get_ydata(), best)
