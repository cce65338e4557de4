"""The built wheel and the example plugins work away from the checkout."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import cyquest

ROOT = Path(__file__).parents[1]


def python(*arguments, **options):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(project, folder):
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", folder, project)
    (built,) = Path(folder).glob("*.whl")
    return zipfile.ZipFile(built)


@pytest.fixture
def examples(shell):
    for project in (ROOT / "examples").iterdir():
        wheel(project, project.name).extractall(shell.site)
    return shell


def test_the_wheel_holds_every_file_of_the_packages():
    sources = {
        path.relative_to(ROOT / top).as_posix()
        for top in ("framework", "plugins", "conf")
        for path in (ROOT / top).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert sources - set(wheel(ROOT, "dist").namelist()) == set()


def test_help_imports_nothing_slow():
    code = "import sys, cyquest.cli; print(*sys.modules)"
    assert not {"numpy", "hydra", "torch", "numba"} & set(python("-c", code).split())


def test_the_examples_pass_their_own_tests(examples):
    out = python("-m", "pytest", "-p", "no:cacheprovider", ROOT / "examples", env=examples.env)
    assert "4 passed" in out


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_the_examples_run_in_a_weight_sweep(examples, launcher):
    Path("mine.txt").write_text("1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n-1 -1 -6 -9\n")
    search = ["search=instantons", "+terms=hierarchy", "polytope.file=mine.txt", "agent=exhaustive"]
    sweep = ["-m", f"hydra/launcher={launcher}", "hydra.sweep.dir=sweep"]
    result = examples("run", *sweep, *search, "terms.hierarchy.weight=-1,1")
    assert result.code == 0, result.err
    low, high = cyquest.load("sweep").runs
    assert low.solutions[0].to_cytools().get_cy().h11() == 2
    assert low.summary["best"] == high.summary["best"]
    assert low.summary["best_fitness"] == -high.summary["best_fitness"] + 2
