"""cyquest as a guest: in a worker thread, in a long process, and in a read-only container."""

import gc
import gzip
import os
import pickle
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

import cyquest

IN_A_THREAD = """
import signal, sys, time
from concurrent.futures import ThreadPoolExecutor
import cyquest

def refuse_the_network(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("network")
        raise OSError

def work(seed):
    given = ["search=volume", "agent=anneal", "budget.evaluations=9", "record=[kahler_rays]"]
    results = cyquest.run(given, f"seed={seed}", "polytope=delta3", quiet=True)
    return results.solutions[0].to_cytools().is_fine()

sys.addaudithook(refuse_the_network)
signal.signal(signal.SIGHUP, lambda *_: print("own handler"))
print(*ThreadPoolExecutor(2).map(work, range(2)))
signal.raise_signal(signal.SIGHUP)
"""


def python(code, **environment):
    names = {"CYTOOLS_NO_UPDATE_CHECK", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR"}
    merged = {key: value for key, value in os.environ.items() if key not in names} | environment
    env = {key: str(value) for key, value in merged.items() if value is not None}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


class Announcing:
    def __reduce__(self):
        return print, ("unpickled",)


def test_worker_threads_run_and_cytools_leaves_no_trace(tmp_path):
    cache = tmp_path / "home/.cache/CYTools/twoface_ineqs.pkl.gz"
    cache.parent.mkdir(parents=True)
    cache.write_bytes(content := gzip.compress(pickle.dumps(Announcing())))
    assert python(IN_A_THREAD, HOME=tmp_path / "home") == "True True\nown handler\n"
    assert cache.read_bytes() == content


def test_a_run_frees_its_workspaces_without_a_collection(add):
    workspaces = []

    def hungry(state):
        workspaces.append(weakref.ref(state.workspace(allocate)))
        return 1

    def allocate(problem):
        return np.zeros(1)

    add(terms={"hungry": cyquest.constraint(hungry)})
    gc.disable()
    try:
        cyquest.run("search=toy", "agent=dqn", "budget.evaluations=500", "+terms=hungry")
        assert workspaces and all(workspace() is None for workspace in workspaces)
    finally:
        gc.enable()


@pytest.fixture
def no_home(tmp_path):
    """Not even root can make a folder below a file."""
    (tmp_path / "file").touch()
    return {"HOME": tmp_path / "file/home", "TMPDIR": tmp_path}


def test_a_read_only_home_verifies_and_reports(no_home):
    cyquest.run("polytope=delta1", "agent=exhaustive", "budget.solutions=2", "hydra.run.dir=run")
    code = "from cyquest.cli import main; print(main(['verify', 'run']), main(['report', 'run']))"
    assert python(code, **no_home).endswith("0 0\n")


def test_a_read_only_install_keeps_its_kernels_in_a_private_folder(no_home, tmp_path):
    install = tmp_path / "install/cyquest"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(cyquest.__file__).parent, install, ignore=ignored)
    for folder in [install, *filter(Path.is_dir, install.rglob("*"))]:
        (folder / "__pycache__").touch()
    unset = {"NUMBA_CACHE_DIR": None, "NUMBA_CACHE_LOCATOR_CLASSES": None}
    code = (
        "import numba, numpy as np, cyquest; "
        "print(cyquest.random_moves(np.eye(2, dtype=bool), np.random.default_rng()))"
    )
    assert python(code, PYTHONPATH=install.parent, **no_home, **unset) == "[0 1]\n"
    assert list(tmp_path.glob(f"cyquest-cache-{os.getuid()}/numba/*/*.nbc"))


def test_a_cache_folder_that_others_can_write_to_is_not_used(tmp_path, monkeypatch):
    from cyquest import caches

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    usual = caches._private_folder()
    assert caches._private_folder() == usual
    usual.chmod(0o777)
    assert caches._private_folder() != usual
