import gzip
import json
from itertools import product

import numpy as np
import pytest
from flint import nmod_mat

import cyquest
from cyquest.cli import main
from cyquest_plugins.polytopes.catalogue import CATALOGUES
from cyquest_plugins.wall.classify import classify, proved_distinct
from cyquest_plugins.wall.forms import Forms
from cyquest_plugins.wall.kernels import rank_counts
from cyquest_plugins.wall.lifting import all_isomorphisms


def listed(*overrides):
    return cyquest.run("agent=exhaustive", *overrides)


def unimodular(n, rng, steps):
    matrix = np.eye(n, dtype=np.int64)[rng.permutation(n)]
    for _ in range(steps):
        i, j = rng.choice(n, 2, replace=False)
        matrix[i] += rng.choice([-1, 1]) * matrix[j]
    return matrix


def moved(kappa, c2, matrix):
    return np.einsum("ia,jb,kc,abc->ijk", matrix, matrix, matrix, kappa), matrix @ c2


def random_forms(n, rng):
    rows = rng.integers(-1, 2, (n + 2, n))
    kappa = np.einsum("r,ri,rj,rk->ijk", rng.integers(1, 4, n + 2), rows, rows, rows)
    return Forms(kappa, 2 * rng.integers(1, 7, n))


@pytest.mark.parametrize(
    ("h11", "proved", "at_most", "others"),
    [(1, 4, 4, 1), (2, 27, 27, 2), (3, 183, 183, 3), (4, 1183, 1184, 3)],
)
def test_the_counts_are_the_published_ones(h11, proved, at_most, others):
    results = listed(f"polytope=ks{h11}")
    records, summary, _ = results.analysis("distinct")
    assert summary["simply_connected"] == {"proved_distinct": proved, "at_most": at_most}
    assert sum(record["simply_connected"] for record in records) == at_most
    assert summary["not_simply_connected"]["at_most"] == len(records) - at_most == others
    members = sorted(member["solution"] for record in records for member in record["members"])
    assert members == list(range(len(results.solutions)))
    assert sum(bool(record["may_equal"]) for record in records) == 2 * (at_most - proved)


def test_a_change_of_lattice_basis_changes_no_count(tmp_path):
    rng = np.random.default_rng(0)
    with gzip.open(CATALOGUES["ks3"], "rt") as lines:
        polytopes = [np.array(json.loads(line)) @ unimodular(4, rng, 8) for line in lines]
    file = tmp_path / "skewed.jsonl"
    file.write_text("".join(f"{json.dumps({'vertices': p.tolist()})}\n" for p in polytopes))
    summary = listed(f"polytope.file={file}").analysis("distinct").summary
    assert summary["simply_connected"] == {"proved_distinct": 183, "at_most": 183}


def test_the_matrices_relate_the_forms_that_cytools_gives(capsys):
    results = listed("polytope=ks2")
    capsys.readouterr()
    assert main(["distinct", str(results.path)]) == 0
    out, err = capsys.readouterr()
    assert "27 proved distinct, at most 27" in err
    merges = 0
    for record in map(json.loads, out.splitlines()):
        assert record["members"][0]["matrix"] == [[1, 0], [0, 1]]
        for member in record["members"]:
            threefold = results.solutions[member["solution"]].to_cytools().get_cy()
            matrix = np.array(member["matrix"])
            kappa, c2 = moved(record["intersection_numbers"], record["second_chern_class"], matrix)
            assert round(abs(np.linalg.det(matrix))) == 1
            assert member["basis"] == threefold.divisor_basis().tolist()
            assert (kappa == threefold.intersection_numbers(in_basis=True, format="dense")).all()
            assert (c2 == threefold.second_chern_class(in_basis=True)).all()
        merges += len(record["members"]) - 1
    assert merges == len(results.solutions) - 29 > 0


@pytest.mark.parametrize("n", [2, 3, 4, 6])
def test_forms_in_other_bases_are_merged_with_their_matrices(n):
    rng = np.random.default_rng(n)
    originals = [random_forms(n, rng) for _ in range(6)]
    forms = [Forms(*moved(*f, unimodular(n, rng, 4 * n))) for f in originals for _ in range(3)]
    classes = classify(forms)
    assert len(classes) == len(classify(originals)) >= proved_distinct(classes) > 1
    for each in classes:
        assert {index // 3 * 3 + k for index in each.members for k in range(3)} == set(each.members)
        for index, matrix in each.members.items():
            assert Forms(*moved(*each.forms, matrix)).key() == forms[index].key()


def test_lifting_lists_the_isomorphisms_that_brute_force_finds():
    box = np.array(list(product(range(-3, 4), repeat=4))).reshape(-1, 2, 2)
    box = box[np.rint(abs(np.linalg.det(box))) == 1]
    rng, counts = np.random.default_rng(1), []
    for _ in range(30):
        source = random_forms(2, rng)
        target = Forms(*moved(*source, unimodular(2, rng, 2)))
        if rng.random() < 0.4:
            target = target._replace(c2=target.c2 * [1, -1])
        if (found := all_isomorphisms(source, target, 1000)) is not None:
            wanted = [m for m in box if Forms(*moved(*source, m)).key() == target.key()]
            small = [matrix.tolist() for matrix in found if abs(matrix).max() <= 3]
            assert sorted(small) == sorted(matrix.tolist() for matrix in wanted)
            counts.append(len(found))
    assert counts.count(0) > 3 and counts.count(1) > 3


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["polytope=h23", "budget.solutions=1"], "up to h11 = 12, and polytope 0 has h11 = 23"),
        (["search=fibres", "polytope=delta3"], "hold no triangulation"),
        (["search=fermat", "budget.solutions=1"], "4D polytopes"),
    ],
)
def test_runs_without_wall_data_are_refused(overrides, cause):
    with pytest.raises(cyquest.UserError, match=cause):
        listed(*overrides).analysis("distinct")


@pytest.mark.parametrize("p", [2, 3])
def test_packed_ranks_equal_flints(p):
    forms, wanted = random_forms(5, np.random.default_rng(p)), np.zeros((6, 2, 2), int)
    kappa, c2 = forms.primitive()
    for x in list(product(range(p), repeat=5))[1:]:
        rank, with_c2 = (
            nmod_mat([*(kappa @ x).tolist(), *more], p).rank() for more in ([], [c2.tolist()])
        )
        wanted[rank, int(rank == with_c2), int(c2 @ x % p == 0)] += 1
    assert (rank_counts(kappa, c2, p) * (p - 1) == wanted).all()
