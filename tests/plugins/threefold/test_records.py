"""`verify` checks each recorded quantity, and notices a change in any."""

import numpy as np
import pytest

import cyquest
from cyquest.cli import main
from cyquest_plugins.threefold.plugin import cyquest_quantities
from cyquest_plugins.threefold.verify import verify_divisor_volumes

QUANTITIES = {name: each for name, each in cyquest_quantities().items() if each.verify}
TABLES = "triple_intersections", "component_intersections"
SETTINGS = "agent=random_walk", "budget.solutions=1"


@pytest.fixture(scope="module", params=["delta3", "delta2"])
def results(request, tmp_path_factory):
    folder = f"hydra.run.dir={tmp_path_factory.mktemp('records')}/run"
    overrides = f"polytope={request.param}", f"record=[{','.join(QUANTITIES)}]", folder
    return cyquest.run("search=volume", *SETTINGS, *overrides, quiet=True)


def test_all_that_can_be_recorded_is_verified(results):
    others = {"threefold", "kahler_volumes", "kahler_point_kind"}
    assert set(cyquest_quantities()) - set(QUANTITIES) == others
    assert main(["verify", str(results.path)]) == 0


@pytest.mark.parametrize("name", QUANTITIES)
def test_a_changed_entry_is_noticed(results, name):
    solution = results.solutions[0]
    values = np.array(solution[name])
    last = np.flatnonzero(values * (np.arange(4) == 3) if name in TABLES else values)[-1]
    values.flat[last] += 1 if values.dtype == int else -1e-3 * values.flat[last]
    with pytest.raises(cyquest.InvalidSolution):
        QUANTITIES[name].verify({**solution, name: values.tolist()})


def test_volumes_that_were_stored_without_their_tip(results):
    old = {key: results.solutions[0][key] for key in ("points", "triangles", "heights")}
    volumes = results.solutions[0]["divisor_volumes"]
    verify_divisor_volumes(old | {"divisor_volumes": volumes})
    with pytest.raises(cyquest.InvalidSolution, match="entry 0"):
        verify_divisor_volumes(old | {"divisor_volumes": [-12.0, *volumes[1:]]})


def test_heights_past_64_bits(results):
    solution = results.solutions[0]
    verify_divisor_volumes({**solution, "heights": [height << 70 for height in solution.heights]})
