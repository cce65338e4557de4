"""Axion spectra against published values, 300-bit arithmetic, and the full Hessian."""

import json
from functools import cache

import numpy as np
import pytest

import cyquest
from cyquest_plugins.axions import axion_photon_couplings, verify
from cyquest_plugins.axions.reference import ExactAxions
from cyquest_plugins.polytopes import Polytope, named
from cyquest_plugins.triangulations.lifting import finish

SPECTRUM = ("axion_decay_constants", "axion_masses", "axion_photon_couplings")
# Its volume factorises, so that some mixings vanish identically.
FACTORISED = [
    [1, 0, 0, 0],
    [0, 1, 0, 0],
    [0, 0, 1, 0],
    [-2, 0, -1, 0],
    [-2, -1, 0, 0],
    [1, 1, 1, 2],
    [-3, -1, -1, -2],
]


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(scope="module")
def ladder(data):
    def pick(h11, favorable=True):
        records = lines(data / "ladder.jsonl")
        return Polytope(
            next(r for r in records if (r["h11"], r["favorable"]) == (h11, favorable))["vertices"]
        )

    return pick


@cache
def composition(*overrides):
    return cyquest.make_problem("search=axions", *overrides).composition


def regular_batch(polytope, n, *overrides, threads=1):
    problem = cyquest.Problem(composition(*overrides), polytope, threads)
    batch = problem.batch(problem.space.sample(4 * n + 8, np.random.default_rng(0)))
    return problem.batch(batch.states[batch["regular"]][:n])


def record_of(state):
    names = state.problem.composition.records
    record = {name: np.asarray(state[name]).tolist() for name in names}
    finish(record)
    return record


@pytest.mark.parametrize("number", range(5))
def test_published_examples(data, number):
    example = lines(data / "axions.jsonl")[number]
    couplings = example.get("from_hessian", example)
    settings = {name: example[name] for name in ("W0", "gs", "qcd")}
    settings |= {"qed": couplings.get("qed", "null"), "qcd_volume": "null"}
    row = cyquest.evaluate(
        [{name: example[name] for name in ("points", "triangles")}],
        "search=axions",
        *(f"quantities.axions.{name}={value}" for name, value in settings.items()),
        kahler_parameters=[example["kahler_form"]],
    ).iloc[0]
    assert row.axion_decay_constants == pytest.approx(example["log10_f_GeV"], abs=1e-7)
    assert row.axion_masses == pytest.approx(example["log10_m_eV"], abs=1e-7)
    assert row.decay_constant == pytest.approx(example["log10_f_GeV"][-1], abs=1e-7)
    if "qed" in couplings:
        assert row.axion_photon_couplings == pytest.approx(couplings["log10_g_per_GeV"], abs=3e-4)


@pytest.mark.parametrize(
    ("h11", "favorable", "hosts", "n"),
    [(8, True, True, 10), (10, False, True, 10), (20, False, False, 2), (100, True, False, 1)],
)
def test_against_300_bits(ladder, h11, favorable, hosts, n):
    batch = regular_batch(ladder(h11, favorable), n, *["+spaces=[qcd,qed]"] * hosts)
    settings = batch.problem.composition.quantity_settings()["axions"]
    for state in batch:
        exact = ExactAxions(record_of(state), settings).spectrum
        assert state["axion_divisors"].tolist() == exact["axion_divisors"]
        for name in SPECTRUM:
            assert len(state[name]) == h11
            assert state[name] == pytest.approx(exact[name], rel=1e-9, abs=1e-9)


def test_couplings_of_a_dropped_divisor_follow_the_hessian(ladder):
    """The largest divisor is a sum of the others, so every term of the couplings takes part."""
    import flint

    first = next(iter(regular_batch(ladder(8), 1)))
    threefold, rng = first["threefold"], np.random.default_rng(0)
    form = first["kahler_form"] + rng.random(8) @ threefold.basis / 5
    volumes = threefold.volumes([first["triangles"]], [form])
    # The hierarchy is sharp once no two volumes are within 1 of each other.
    form /= np.sqrt(np.diff(np.sort(volumes.divisors[0])[1:9]).min())
    volumes = threefold.volumes([first["triangles"]], [form])
    qed = volumes.divisors.argmax(axis=1)
    spectrum = first["axions"].spectrum(volumes, np.zeros(1, int), qed)
    kept, whole = spectrum.divisors[0] - 1, threefold.on_components(volumes)
    assert qed[0] - 1 not in kept
    tau, charges = whole.divisors[0, kept], threefold.component_charges
    metric = 2 * (np.outer(tau, tau) - whole.total[0] * whole.matrix[0][np.ix_(kept, kept)])
    n = np.linalg.solve(charges[:, kept], charges[:, qed[0] - 1]).round(9)
    with flint.ctx.workprec(int(20 * np.ptp(spectrum.scales)) + 200):
        q = flint.arb_mat(np.linalg.cholesky(metric).tolist())
        weights = [
            flint.arb(10) ** (4 * scale) for scale in spectrum.scales[0] - spectrum.scales[0, 0]
        ]
        hessian = q.transpose() * flint.arb_mat(np.diag(weights).tolist()) * q
        squares, vectors = hessian.mid().eig(right=True, algorithm="approx")
        vectors = np.array(vectors.real.tolist())[:, np.argsort([-x.real.mid() for x in squares])]
        lengths = np.array([x.sqrt() for x in (vectors * vectors).sum(axis=0)])
        mixings = n @ np.array(q.tolist()) @ vectors / lengths
        logs = np.array([float(abs(x).log() / np.log(10)) for x in mixings])
    assert spectrum.photon_couplings[0] == pytest.approx(
        logs - np.log10(137.036 * 2.4e18), abs=1e-3
    )


def test_rounding_never_orders_equal_volumes():
    batch = regular_batch(named("h23"), 16)
    problem, threefold, model = batch.problem, batch["threefold"], batch["axions"]
    assert (np.diff(batch["axion_spectrum"].scales) == 0).any(axis=1).sum() > 8
    forms = batch["kahler_form"]
    noise = 1 + 1e-13 * np.random.default_rng(0).normal(size=forms.shape)
    volumes = threefold.volumes(batch["triangles"], forms * noise)
    shaken = model.spectrum(volumes, batch["qcd_divisor"], model.nearest_to_unification(volumes))
    warm = problem.batch(batch.states[::-1], np.zeros(16, int))["axion_spectrum"]
    for own, other, backwards in zip(batch["axion_spectrum"], shaken, warm, strict=True):
        assert other == pytest.approx(own, abs=1e-7)
        assert backwards[::-1] == pytest.approx(own, abs=1e-7)


def test_vanishing_mixings_leave_no_rounding():
    batch = regular_batch(Polytope(FACTORISED), 12, "+spaces=[qcd,qed]")
    mixings = batch["axion_photon_couplings"] + batch["axion_decay_constants"]
    assert np.isneginf(mixings).any()
    assert not ((mixings > -21) & (mixings < -16)).any()
    uncoupled = record_of(next(iter(batch.select(np.isneginf(mixings).any(axis=1)))))
    axion_photon_couplings.finish(uncoupled)
    assert "null" in json.dumps(uncoupled, allow_nan=False)
    for state in batch:
        verify.verify_photon_couplings(
            record_of(state), batch.problem.composition.quantity_settings()
        )


def test_the_dilation_gives_the_qcd_axion_its_mass(ladder):
    batch = regular_batch(ladder(10, False), 40, "+spaces=qcd", "+terms=axion_mass")
    rows, qcd = np.arange(40), batch["qcd_divisor"]
    volumes = batch["component_volumes"] * batch["dilation"][:, None] ** 2
    assert volumes[rows, batch["component_points"].searchsorted(qcd)] == pytest.approx(40)
    holds = batch.holds("large_divisors") == 1
    assert holds.tolist() == (volumes.min(axis=1) > 1 - 1e-7).tolist()
    assert 0 < holds.sum() < 40
    assert np.isnan(batch.value("axion_mass")).tolist() == (~holds).tolist()
    own = batch["axion_divisors"] == qcd[:, None]
    # m f is the square root of the topological susceptibility, 5.7e-3 GeV².
    products = (batch["axion_masses"] + batch["axion_decay_constants"])[rows, own.argmax(axis=1)]
    assert products[own.any(axis=1)] == pytest.approx(np.log10(5.7e6), abs=1e-3)


def test_settings_scale_the_masses_alone():
    plain = regular_batch(named("h23"), 3)
    changed = regular_batch(
        named("h23"), 3, "quantities.axions.W0=1e-8", "quantities.axions.gs=0.05"
    )
    assert changed["axion_masses"] == pytest.approx(plain["axion_masses"] - 4 - 2)
    assert changed["axion_decay_constants"] == pytest.approx(plain["axion_decay_constants"])


def test_threads_change_nothing():
    one, two = (regular_batch(named("h23"), 9, threads=threads) for threads in (1, 2))
    assert np.array_equal(one["axion_photon_couplings"], two["axion_photon_couplings"])


@pytest.mark.parametrize(
    ("setting", "choose"),
    [
        ("axion=lightest", lambda masses, couplings: 22),
        ("axion=heaviest", lambda masses, couplings: 0),
        ("axion=3", lambda masses, couplings: 3),
        ("axion=-2", lambda masses, couplings: 21),
        ("axion=strongest", lambda masses, couplings: couplings.argmax()),
        ("near_mass=-20", lambda masses, couplings: abs(masses + 20).argmin()),
    ],
)
def test_a_term_picks_one_axion(setting, choose):
    batch = regular_batch(named("h23"), 3, f"terms.decay_constant.{setting}")
    for state, value in zip(batch, batch.value("decay_constant"), strict=True):
        f, masses, couplings = (state[name] for name in SPECTRUM)
        assert value == pytest.approx(f[choose(masses, couplings)], abs=1e-9)


def test_hosts_meet_where_a_triangle_joins_them():
    batch = regular_batch(named("h23"), 30, "+spaces=[qcd,qed]", "+terms=hosts_meet")
    hosts = zip(
        batch["qcd_divisor"], batch["qed_divisor"], batch["triangles"].tolist(), strict=True
    )
    joined = [any({qcd, qed} <= set(t) for t in triangles) for qcd, qed, triangles in hosts]
    assert batch.holds("hosts_meet").tolist() == joined
    assert 0 < sum(joined) < 30


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("quantities.axions.qcd=28", "from 1 to 27"),
        ("quantities.axions.qed=0", "from 1 to 27"),
        ("quantities.axions.gs=0", "greater than 0"),
        ("quantities.axions.qcd=3 +spaces=qcd", "only one of them"),
        ("terms.decay_constant.axion=qcd", "needs a QCD divisor"),
        ("terms.decay_constant.axion=23", "numbered 0 to 22"),
        ("terms.decay_constant.axion=fuzzy", "'lightest', 'heaviest', 'qcd' or 'strongest'"),
    ],
)
def test_bad_settings_are_named(overrides, message):
    with pytest.raises(cyquest.UserError, match=message):
        regular_batch(named("h23"), 1, *overrides.split()).value("decay_constant")
