"""Hydra's own flags and files, as its users write them."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml

import cyquest

TOY = ["search=toy", "agent=random_walk"]

EXPERIMENT = """\
# @package _global_
defaults:
  - /terms: staircase
  - override /search: toy
  - override /agent: random_walk
  - _self_

effort: 50
terms: {staircase: {weight: 0.5}}
budget: {evaluations: "${effort}"}
"""

CALLBACK = """\
from pathlib import Path
from hydra.experimental.callback import Callback

class Diary(Callback):
    def __getattribute__(self, name):
        def note(config, job_return=None, **_):
            seen = job_return.return_value if job_return else config.seed
            with open("diary.txt", "a") as file:
                print(name, seen["found"] if isinstance(seen, dict) else seen, file=file)
        return note if name.startswith("on_") else super().__getattribute__(name)
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def test_an_experiment_file_sweeps_the_weight_of_a_third_party_term(shell):
    shell.install(
        "lumps",
        "import cyquest\n"
        "bends = cyquest.objective(lambda state: float(state['path'].std()))\n"
        "cyquest_terms = cyquest.hookimpl(lambda: {'bends': bends})\n",
    )
    write(
        "paper/experiment/bends.yaml",
        """\
# @package _global_
defaults:
  - /terms/bends
  - override /search: fermat
  - override /agent: anneal
  - override /hydra/launcher: joblib
budget: {evaluations: 300}
hydra:
  mode: MULTIRUN
  launcher: {n_jobs: 1}
  sweep: {dir: out, subdir: "w${terms.bends.weight}"}
  sweeper:
    params:
      terms.bends.weight: -10,10
""",
    )
    result = shell("run", "--config-dir", "paper", "+experiment=bends")
    assert (result.code, result.err) == (0, "")
    straight, bent = cyquest.load("out/w-10"), cyquest.load("out/w10")
    assert [run.config["terms"]["bends"]["weight"] for run in (straight, bent)] == [-10, 10]
    assert straight.summary["best"]["bends"] < bent.summary["best"]["bends"]
    assert yaml.safe_load(Path("out/multirun.yaml").read_text())["hydra"]["launcher"]["n_jobs"] == 1


@pytest.mark.parametrize(
    ("file", "text", "flags"),
    [
        ("c/experiment/a.yaml", EXPERIMENT, ["-cd", "c", "+experiment=a"]),
        ("c/a.yaml", EXPERIMENT.replace("defaults:", "defaults:\n  - config"), ["-cd=c", "-cn=a"]),
        ("c/a.yaml", EXPERIMENT, ["--config-dir", "c", "--config-name", "a.yaml"]),
        ("c/config.yaml", EXPERIMENT.replace("override /", ""), ["-cp", "c", "-cn", "config"]),
        (
            "c/a.yml",
            "search: toy\nagent: random_walk\nterms: {staircase: {weight: 0.5}}\n"
            "budget: {evaluations: 50}",
            ["--config-name", "c/a.yml"],
        ),
    ],
)
def test_a_file_gives_what_its_overrides_give(toy, cli, file, text, flags):
    write(file, text)
    more = ["+terms=digit_sum", "terms.staircase.penalty=7", "--cfg", "--resolve"]
    same = ["+terms=staircase", "terms.staircase.weight=0.5", "budget.evaluations=50"]
    result = cli("run", *flags, *more)
    assert result.err == ""
    assert yaml.safe_load(result.out) == yaml.safe_load(cli("run", *TOY, *same, *more).out)


def test_the_config_of_a_run_runs_it_again(cli):
    first = cyquest.run("search=fibres", "agent=anneal", "budget.evaluations=99", "seed=4")
    assert cli("run", "-cn", first.path / "config.yaml", "hydra.run.dir=again").code == 0
    again = cyquest.load("again")
    assert again.config == first.config
    assert again.table.equals(first.table)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (EXPERIMENT, ["+experiment=b"], "add --config-dir"),
        (EXPERIMENT, ["-cd", "d"], "not a folder"),
        (EXPERIMENT, ["-cd", "c", "+experiment=b"], "no experiment 'b'"),
        (EXPERIMENT, ["-cd", "c", "-cn", "b"], "no config file"),
        (EXPERIMENT, ["--resolve"], "--cfg"),
        (EXPERIMENT.replace("${effort}", "${efort}"), [], "effort"),
        (EXPERIMENT + "seed: ${agent.gama}", [], "agent.gama"),
        (EXPERIMENT + "sed: 3", [], "did you mean 'seed'"),
        (EXPERIMENT + "agent: anneal", [], "override /agent: anneal"),
        (EXPERIMENT + "search: volume", [], "override /search: volume"),
        (EXPERIMENT + "seed: [1", [], "line 11"),
        (EXPERIMENT.replace("/terms: staircase", "/terms/stairs"), [], "did you mean 'staircase'"),
        (EXPERIMENT.removeprefix("# @package _global_"), [], "@package _global_"),
    ],
)
def test_mistakes_in_files_get_one_line(toy, cli, text, flags, message):
    write("c/experiment/a.yaml", text)
    result = cli("run", *(flags or ["-cd", "c", "+experiment=a"]))
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert not Path("runs").exists()


def test_a_file_that_cyquest_would_hide_is_refused(cli):
    write("c/search/volume.yaml", "# @package _global_\nseed: 3")
    assert "rename it" in cli("run", "-cd", "c", "search=volume", "--cfg").err


def test_interpolations_see_defaults_that_depend_on_the_search(cli):
    overrides = ["search=volume", "terms.volume.weight=${agent.gamma}", "seed=${keep}"]
    shown = yaml.safe_load(cli("run", *overrides, "--cfg").out)
    assert shown["terms"]["volume"]["weight"] == "${agent.gamma}"
    resolved = yaml.safe_load(cli("run", *overrides, "--cfg", "--resolve").out)
    assert resolved["terms"]["volume"]["weight"] == resolved["agent"]["gamma"] < 1
    assert resolved["seed"] == 100


def test_interpolations_name_folders_and_seed_jobs(toy, cli):
    short = [*TOY, "budget.evaluations=${terms.digit_sum.target}"]
    run = cyquest.run(*short, "hydra.run.dir=${search}/${spaces.digits.base}")
    assert run.path == Path("toy/5").absolute()
    assert {k: v for k, v in run.config["budget"].items() if v} == {"evaluations": 6}
    layout = [
        "hydra.sweep.dir=${agent.name}",
        "hydra.sweep.subdir=${terms.digit_sum.weight}_${keep}",
    ]
    assert cli("run", "-m", *short, "keep=1,2", "seed=${hydra:job.num}", *layout).code == 0
    runs = cyquest.load("random_walk").runs
    assert [(r.path.name, r.config["seed"]) for r in runs] == [("1.0_1", 0), ("1.0_2", 1)]


@pytest.mark.parametrize(
    "words",
    [
        ["run", "--cfg", *TOY],
        ["run", TOY[0], "-c", "job", TOY[1]],
        ["--cfg", "job", "run", *TOY],
        ["--cfg", "run", *TOY],
        ["run", "-m", "--cfg", *TOY, "seed=0,1"],
    ],
)
def test_cfg_stands_anywhere(toy, cli, words):
    assert cli(*words).out == cli("run", *TOY, "--cfg").out != ""


def test_cfg_prints_parts(toy, cli):
    assert cli("run", *TOY, "--cfg", "-p", "spaces.digits.base").out == "5\n"
    assert list(yaml.safe_load(cli("run", *TOY, "--cfg", "hydra").out)) == ["hydra"]
    whole = yaml.safe_load(cli("run", *TOY, "hydra.run.dir=s${seed}", "-c", "all", "--resolve").out)
    assert (whole["hydra"]["run"]["dir"], whole["search"]) == ("s0", "toy")


@pytest.mark.parametrize(
    ("topic", "text"), [([], "JoblibLauncher"), (["defaults"], "terms/digit_sum")]
)
def test_info(toy, cli, topic, text):
    assert text in cli("run", "--info", *topic, *TOY).out


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cyquest re", ["resume", "report"]),
        ("cyquest run search=fib", ["search=fibrations", "search=fibres"]),
        ("cyquest run -m seed=0,1 search=volume terms.volume.w", ["terms.volume.weight="]),
        ("cyquest run agent.gam", ["agent.gamma="]),
        ("cyquest run +terms=stair", ["+terms=staircase"]),
        ("cyquest run --cfg -cd c +experiment=", ["+experiment=a"]),
        ("cyquest run search=nothing see", []),
        ("cyquest export ", []),
    ],
)
def test_completion(toy, cli, monkeypatch, line, expected):
    write("c/experiment/a.yaml", EXPERIMENT)
    monkeypatch.setenv("COMP_LINE", line)
    result = cli("-sc", "query=bash")
    assert (result.out.split(), result.err) == (expected, "")


def test_the_completion_script_calls_cyquest(cli, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["cyquest"])
    assert cli("-sc", "install=bash").out.strip().endswith("hydra_bash_completion cyquest")


def test_the_version_and_the_help_load_no_library():
    for flag, text in [("--version", f"cyquest {version('cyquest')}"), ("--help", "COMMAND")]:
        command = [sys.executable, "-X", "importtime", "-m", "cyquest", flag]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        assert text in result.stdout
        assert not any(name in result.stderr for name in ("hydra", "numpy"))


@pytest.mark.parametrize("sweep", [False, True])
def test_callbacks_see_the_config_and_the_result(toy, cli, monkeypatch, sweep):
    write("diary.py", CALLBACK)
    monkeypatch.syspath_prepend(".")
    given = ["+hydra.callbacks.diary._target_=diary.Diary", "seed=3", "budget.solutions=2"]
    assert cli("run", *["-m"] * sweep, *TOY, *given).code == 0
    outer = (
        ["on_multirun_start 3", "on_multirun_end 3"]
        if sweep
        else ["on_run_start 3", "on_run_end 2"]
    )
    lines = Path("diary.txt").read_text().splitlines()
    assert lines == [outer[0], "on_job_start 3", "on_job_end 2", outer[1]]
