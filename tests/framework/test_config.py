from pathlib import Path

import pytest
import yaml

import cyquest
from cyquest.overrides import compose

TOY = ["search=toy", "agent=random_walk"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("terms.digit_sum.wieght=3", "did you mean 'terms.digit_sum.weight'"),
        ("+terms.digit_sum.wieght=3", "did you mean 'terms.digit_sum.weight'"),
        ("terms.digit_sum.weight=nan", "finite"),
        ("terms.digit_sum.weight=inf", "finite"),
        ("terms.digit_sum.weight=heavy", "number"),
        ("terms.digit_sum.weight=null", "number"),
        ("terms.digit_sum.target=1.5", "integer"),
        ("terms.staircase.weight=2", "+terms=staircase"),
        ("terms=staircase", "+terms=NAME"),
        ("+terms=stairs", "did you mean 'staircase'"),
        ("+terms=on_dial", "+spaces=dial"),
        ("sed=3", "did you mean 'seed'"),
        ("+sed=3", "did you mean 'seed'"),
        ("seed=1,2", "-m"),
        ("seed", "'seed' is no override"),
        ("record=[a", "cannot read 'record=[a'"),
        ("+agent=anneal", "without a +"),
        ("~terms=digit_sum", "~terms.NAME"),
        ("~terms.staircase", "not in this search"),
        ("threads=0", "greater than 0"),
        ("budget.seconds=-1", "greater than 0"),
        ("budget=3", "budget.seconds"),
        ("agent=walk", "random_walk"),
        ("up_to_symmetry=true", "digit_sum"),
        ("record=[nothing]", "no quantity 'nothing'"),
        ("polytope.file=mine.txt", "no polytope"),
        ("~spaces.digits", "no space"),
        ("~seed", "seed"),
        ("~budget", "budget"),
    ],
)
def test_bad_overrides_are_refused_in_one_line_before_any_work(add, cli, override, message):
    add(terms={"on_dial": cyquest.objective(reads="dial")(lambda state: 0)})
    result = cli("run", *TOY, override)
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert result.err.count("\n") == 1
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("overrides", "budget"),
    [
        ([], {"seconds": 60, "patience": 2000}),
        (["budget.solutions=3"], {"solutions": 3}),
        (["budget.evaluations=1e4", "budget.seconds=null"], {"evaluations": 10_000}),
        (["budget.seconds=null"], {"patience": 2000}),
        (["agent=exhaustive"], {}),
    ],
)
def test_a_given_budget_replaces_the_defaults(toy, overrides, budget):
    settings, _ = compose([*TOY, *overrides])
    assert {k: v for k, v in settings.config["budget"].items() if v} == budget


def test_adding_a_term_again_keeps_its_weight(add):
    defaults = ["/spaces/digits", "/terms/digit_sum", "_self_"]
    add(searches={"light": {"defaults": defaults, "terms": {"digit_sum": {"weight": 0.25}}}})
    settings, _ = compose(["search=light", TOY[1], "+terms=digit_sum", "+terms=staircase"])
    weights = {name: term["weight"] for name, term in settings.config["terms"].items()}
    assert weights == {"digit_sum": 0.25, "staircase": 1}


def test_a_search_tunes_an_agent_and_the_user_has_the_last_word(add):
    add(
        searches={
            "tuned": {"defaults": ["toy", "_self_"], "tuning": {"random_walk": {"n_envs": 3}}}
        }
    )
    assert compose(["search=tuned", TOY[1]])[0].agent_params["n_envs"] == 3
    assert compose(["search=tuned", TOY[1], "agent.n_envs=5"])[0].agent_params["n_envs"] == 5


def test_cfg_prints_every_default(toy, cli):
    config = yaml.safe_load(cli("run", *TOY, "--cfg").out)
    assert config["spaces"] == {"digits": {"length": 4, "base": 5}}
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["Kähler (2)", "it's here", "2024"])
def test_paths_need_no_quoting(name):
    Path(name).write_text("1 0 0\n0 1 0\n0 0 1\n-1 -1 -1\n")
    results = cyquest.run("agent=exhaustive", f"polytope.file={name}", f"hydra.run.dir=out/{name}")
    assert (results.path, len(results.solutions)) == (Path("out", name).absolute(), 1)
