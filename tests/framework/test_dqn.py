import json
import random
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3 import DQN

import cyquest
from cyquest.agents.dqn.kernels import best_moves
from cyquest.agents.dqn.model import MaskedDQN
from cyquest.agents.dqn.policy import Policy, read_policy
from cyquest.agents.dqn.shortlists import Shortlists, Transitions

LONG = "search=toy spaces.digits.length=12 spaces.digits.base=9"
HINTED = f"{LONG} ~terms.digit_sum +terms=hinted"
CODE = np.array([3, 0, 4, 1, 1, 2, 0, 4])


def run(overrides):
    return cyquest.run(overrides.split(), quiet=True)


def cost(overrides):
    summary = run(overrides).summary
    return summary["evaluations"] / max(summary["solutions"], 1)


def weights(results, polytope=0):
    return {k: v for k, v in results.checkpoint(polytope).items() if isinstance(v, np.ndarray)}


def same(first, second):
    return first.keys() == second.keys() and all((first[k] == second[k]).all() for k in first)


@pytest.fixture
def terms(add):
    def hints(batch):
        length = batch["digits"].shape[1]
        excess = batch["digits"].sum(1, keepdims=True) - 6
        helps = np.sign(-excess) * np.repeat([1, -1], length)
        return np.stack([helps, np.full(helps.shape, np.nan)], axis=2)

    features = [cyquest.Features("digits", ("helps", "broken"), hints)]

    @cyquest.constraint(batched=True, features=features)
    def hinted(batch):
        return 1 - np.abs(batch["digits"].sum(1) - 6) / 100

    @cyquest.constraint
    def code(state):
        return 1 - np.abs(state["digits"][:8] - CODE).sum() / 100

    add(terms={"hinted": hinted, "code": code})


@pytest.fixture
def ladder(data):
    """Overrides for the test polytope with given Hodge numbers."""
    records = [json.loads(line) for line in (data / "ladder.jsonl").read_text().splitlines()]
    pairs = [(record["h11"], record["h21"]) for record in records]
    return lambda *pair: f"polytope.file={data / 'ladder.jsonl'} polytope.index={pairs.index(pair)}"


@pytest.mark.parametrize("agent", ["dqn", "dqn_paper"])
def test_finds_all_classes_of_delta2(cli, agent):
    results = run(f"agent={agent}")
    assert results.summary["solutions"] == 480
    assert results.summary["stopped_by"] == "patience"
    if agent == "dqn_paper":
        checkpoint = results.checkpoint(0)
        assert [checkpoint[f"states.{i}.biases"].size for i in range(2)] == [100, 200]
        assert checkpoint["updates"] > 0 and not checkpoint["columns"]
    else:
        assert cli("verify", results.path).code == 0


def test_learns_from_features_even_beside_a_broken_one(terms):
    budget = "budget.evaluations=8000"
    assert cost(f"{HINTED} {budget} episode_length=100 agent.n_envs=16") < 80
    assert cost(f"{HINTED} {budget} episode_length=100 agent.replay_ratio=0") > 1000


@pytest.mark.parametrize("agent", ["dqn", "dqn_paper"])
def test_learns_a_term_and_a_space_without_features(terms, agent):
    search = "search=toy spaces.digits.length=8 ~terms.digit_sum +terms=code"
    results = run(f"{search} agent={agent} budget.evaluations=12000 agent.n_envs=16")
    assert [solution["digits"] for solution in results.solutions] == [CODE.tolist()]
    # The one solution among 390,625 states is 14 moves from an average start.
    assert results.solutions[0]["draws"] > 100


def test_a_term_without_features_is_learnt_beside_one_with_them(terms):
    search = f"{HINTED} +terms=code terms.hinted.weight=0.01 budget.evaluations=12000"
    results = run(f"{search} agent.n_envs=16")
    problem = results.problem(0)
    states = problem.space.sample(200, np.random.default_rng(0))
    moved = problem.space.move(states, results.q_values(0)(problem.batch(states)).argmax(1))
    gains = problem.batch(moved).score("code") - problem.batch(states).score("code")
    assert (gains > 0).mean() > 0.8


@pytest.mark.parametrize("mode", ["", "+terms=staircase agent.policy=null"])
def test_the_seed_decides_everything_and_the_caller_is_left_alone(toy, mode):
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    before = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()
    position = np.random.get_state()[2]
    search = (
        f"search=toy {mode} agent.temperature=0.1 agent.buffer_size=1e2 budget.evaluations=1500"
    )
    first, second, other = (run(f"{search} seed={seed}") for seed in (1, 1, 2))
    after = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()
    assert before == after and position == np.random.get_state()[2]
    assert torch.get_num_threads() == 2
    torch.set_num_threads(threads)
    assert first.checkpoint(0)["updates"] > 0 and first.summary["seconds"]["train"] > 0
    assert list(first.solutions) == list(second.solutions) != list(other.solutions)
    assert same(weights(first), weights(second))


@pytest.mark.parametrize("search", [LONG, HINTED])
def test_resume_brings_back_the_network_the_optimiser_and_epsilon(terms, search):
    first = run(f"{search} agent.buffer_size=1e4 agent.n_envs=8 budget.evaluations=1000")
    before, arrays = first.checkpoint(0), weights(first)
    assert 0.4 < before["epsilon"] < 0.6 and before["updates"] > 20
    # Too few steps to refill the replay buffer, so nothing is learnt yet.
    second = cyquest.resume(first.path, "budget.evaluations=1030", quiet=True)
    assert same(arrays, weights(second))
    assert 0 < before["epsilon"] - second.checkpoint(0)["epsilon"] < 0.03
    after = cyquest.resume(first.path, "budget.evaluations=1500", quiet=True).checkpoint(0)
    assert after["adam.step.moves.0.weights"] == after["updates"] > before["updates"]


def test_one_network_lasts_through_a_file_and_a_resume(data):
    named = {r["name"]: r for r in map(json.loads, (data / "named.jsonl").read_text().splitlines())}
    single = {"vertices": [*np.eye(4, dtype=int).tolist(), [-1] * 4]}
    records = [named["delta1"], named["delta1"], single]
    Path("file.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    results = run("polytope.file=file.jsonl agent.policy=null budget.evaluations=600")
    steps = [results.progress[i].steps for i in range(2)]
    # The moves of the last, unfinished step are not learnt from.
    assert steps[1] < results.checkpoint(1)["transitions"] <= sum(steps)
    earlier = results.checkpoint(1)["transitions"]
    resumed = cyquest.resume(results.path, "budget.evaluations=800", quiet=True)
    assert resumed.checkpoint(1)["transitions"] > earlier


def test_a_saved_policy_suits_another_size_and_more_terms(terms):
    trained = run(f"{HINTED} budget.evaluations=6000 agent.save=mine.json")
    assert same(
        read_policy("mine.json").arrays(), Policy.of_checkpoint(trained.checkpoint(0)).arrays()
    )
    # The new space comes with columns of its own, and shifts the others.
    other = "search=toy ~terms.digit_sum +spaces=dial +terms=hinted spaces.digits.length=20"
    frozen = f"{other} agent.replay_ratio=0 budget.evaluations=4000"
    assert cost(f"{frozen} agent.policy=mine.json") < 70 < 1000 < cost(frozen)


def test_columns_are_matched_by_name(terms):
    run(f"{HINTED} budget.evaluations=3000 agent.save=mine.json")
    policy = json.loads(Path("mine.json").read_text())
    policy["columns"].reverse()
    policy["layers"][0]["weights"].reverse()
    Path("reversed.json").write_text(json.dumps(policy))
    values = []
    for name in "mine", "reversed":
        results = run(
            f"{HINTED} budget.evaluations=200 agent.replay_ratio=0 agent.policy={name}.json"
        )
        problem = results.problem(0)
        batch = problem.batch(problem.space.sample(20, np.random.default_rng(0)))
        values.append(results.q_values(0)(batch))
        assert (np.isfinite(values[-1]) == problem.space.mask(batch.states)).all()
    assert values[0] == pytest.approx(values[1], abs=1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "neither a file nor one of: .*triangulations"),
        ("nonsense", "is not a policy"),
        ("[1]", "is not a policy"),
        ('{"format": 2}', "format is 2"),
        ('{"format": 1, "columns": ["a"]}', "no 'layers'"),
        (
            '{"format": 1, "columns": ["a"], "layers": [{"weights": [[1, 2]], "biases": [0]}]}',
            "fit",
        ),
        (
            '{"format": 1, "columns": ["a"], "layers": [{"weights": [[NaN]], "biases": [0]}]}',
            "finite",
        ),
    ],
)
def test_a_bad_policy_is_refused(toy, text, cause):
    if text:
        Path("bad.json").write_text(text)
    with pytest.raises(cyquest.UserError, match=cause):
        run("search=toy agent.policy=bad.json")


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("agent.save=missing/mine.json", "cannot write"),
        ("agent.buffer_size=0.5", "buffer_size=0.5 is refused"),
        ("agent.gamma=1.5", "gamma=1.5 is refused"),
        ("agent=dqn_paper agent.save=mine.json", "no policy to load or save"),
    ],
)
def test_a_bad_setting_is_refused(toy, setting, cause):
    with pytest.raises(cyquest.UserError, match=cause):
        run(f"search=toy {setting}")


def test_the_shipped_policy_repairs_a_large_polytope(ladder):
    search = f"{ladder(200, 22)} agent.n_envs=2 budget.evaluations=600"
    assert cost(search) < 25 and 10 * cost(search) < cost(f"{search} agent=random_walk")


def volumes_of_h23(weight):
    search = f"search=volume terms.volume.weight={weight} budget.evaluations=1000"
    return (run(f"{search} seed={seed}").summary["best"]["volume"] for seed in range(4))


@pytest.mark.parametrize("weight", [1, 100])
def test_the_shipped_policy_finds_the_largest_volume_of_h23(weight):
    assert any(abs(volume - 5.14200) < 1e-5 for volume in volumes_of_h23(weight))


def test_a_negative_weight_comes_near_the_least_volume_of_h23():
    # The least is 2.5901, and the median 3.5616.
    assert any(volume < 2.62 for volume in volumes_of_h23(-1))


@pytest.mark.parametrize(
    ("search", "name"), [("triangulations", "triangulations"), ("volume", "objectives")]
)
def test_the_shipped_policies_know_todays_features(search, name):
    results = run(f"search={search} budget.evaluations=300")
    assert results.checkpoint(0)["columns"] == read_policy(name).columns


def test_climbing_ends_on_a_space_that_it_has_used_up(toy):
    toy.Digits.free = False  # so the number of states is unknown
    search = "search=toy spaces.digits.length=3 +terms=staircase cache=1000"
    summary = run(f"{search} budget.evaluations=1000").summary
    assert summary["stopped_by"] == "exhausted" and not summary["complete"]
    assert summary["steps"] < 10_000
    assert summary["best"]["staircase"] == pytest.approx((2 * 5 + 4 * 25) / 100)


def test_tabu_keeps_an_episode_from_coming_back(add):
    seen = []

    @cyquest.constraint(batched=True)
    def flat(batch):
        seen.append(tuple(batch["digits"][0]))
        return np.zeros(len(batch))

    add(terms={"flat": flat})
    search = f"{LONG} +terms=flat agent.n_envs=1 episode_length=400 budget.evaluations=300"
    for tabu in True, False:
        seen.clear()
        run(f"{search} agent.tabu={tabu}")
        assert len(seen) == 300 and (len(set(seen)) == 300) == tabu


def test_best_moves_are_those_that_sorting_gives():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((200, 9), np.float32)
    values[rng.random(values.shape) < 0.6] = -np.inf
    order = np.argsort(-values, axis=1)[:, :4]
    expected = np.where(np.isfinite(np.take_along_axis(values, order, 1)), order, -1)
    assert (best_moves(values, rng.random(200), 4) == expected).all()


def test_ties_are_broken_evenly():
    values = np.tile(np.float32([0, 0, 0, 0, 7, 7, 7]), (3000, 1))
    counts = np.bincount(best_moves(values, np.random.default_rng(0).random(3000), 1)[:, 0])
    assert counts == pytest.approx([0, 0, 0, 0, 1000, 1000, 1000], abs=100)


@pytest.fixture
def model(terms):
    """A model with both networks at random, and shortlists of every move of 50 states."""
    env = cyquest.make_env("search=toy", "+terms=hinted", "spaces.digits.length=3")
    model, rng = MaskedDQN(env, buffer_size=64, shortlist=5), np.random.default_rng(0)
    for array in model.weights.arrays().values():
        array[:] = rng.standard_normal(array.shape) / 3
    mask, codes = rng.random((50, 6)) < 0.5, rng.integers(15, size=(50, 3), dtype=np.int16)
    rows = rng.standard_normal((50, 6, len(model.weights.columns)), np.float32)
    return model, Shortlists(np.tile(np.arange(6), (50, 1)), mask, rows, codes)


def test_numpy_and_torch_compute_the_same_values(model):
    model, lists = model
    assert isinstance(model, DQN)
    with torch.no_grad():
        for parameter in model.q_net.parameters():
            parameter += 0.1
        theirs = model.q_net({k: torch.from_numpy(v) for k, v in lists._asdict().items()}).numpy()
    ours = model.weights.values(lists.rows, lists.codes, lists.mask)
    assert ours[lists.mask] == pytest.approx(theirs[lists.mask], abs=1e-4)
    assert theirs[~lists.mask].max() < -1e8 and np.isneginf(ours[~lists.mask]).all()


def test_the_replay_buffer_keeps_the_latest_transitions_whole(model):
    model, lists = model
    buffer, states = model.replay_buffer, np.arange(50)
    buffer.rng = np.random.default_rng(0)
    for first in 0, 50:
        buffer.add(Transitions(lists.at(states, states % 5), states + first, lists))
    sample = buffer.sample(2000)
    numbers = sample.rewards.numpy().astype(int)
    assert set(numbers) == set(range(36, 100))
    assert (
        sample.observations["rows"][:, 0].numpy() == lists.rows[numbers % 50, numbers % 5]
    ).all()
    assert (sample.dones.numpy() == ~lists.mask[numbers % 50].any(1)).all()


def test_a_resumed_run_saves_its_policy_where_it_did_before(terms, monkeypatch):
    results = run(f"{HINTED} budget.evaluations=300 agent.save=mine.json")
    saved, first = Path("mine.json").absolute(), Path("mine.json").read_text()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    Path("mine.json").write_text("precious")
    cyquest.resume(results.path, "budget.evaluations=900", quiet=True)
    assert Path("mine.json").read_text() == "precious" and saved.read_text() != first
