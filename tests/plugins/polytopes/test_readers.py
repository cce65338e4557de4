import gzip
import io
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from cyquest import UserError
from cyquest_plugins.polytopes import Polytope, named, select

ROWS = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [-1, -1, -6, -9]]
QUINTIC = [*ROWS[:4], [-1, -1, -1, -1]]
TOO_FAT = [*ROWS[:4], [-1, -1, -1, -7]]


def matrix(rows, between=" ", end="\n"):
    return "".join(between.join(map(str, row)) + end for row in rows)


def kreuzer_skarke(rows):
    return f"4 {len(rows)}  M:376 5 N:10 5 H:2,272 [-540]\n" + matrix(zip(*rows, strict=True))


def mathematica(value):
    return str(value).replace("[", "{").replace("]", "}")


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def outcomes(path, **settings):
    """The Hodge numbers or the message of each polytope, or the message that ends the reading."""
    found = []
    try:
        for _, load in select(file=str(path), **settings):
            try:
                polytope = load()
                found.append(tuple(polytope.hodge_numbers.values()))
            except UserError as error:
                found.append(str(error))
    except UserError as error:
        found.append(str(error))
    for message in found:
        assert isinstance(message, tuple) or (str(path) in message and "\n" not in message)
    return found


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="file", **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return outcomes(tmp_path / name, **settings)

    return write_and_read


def test_every_good_sample_also_gzipped_and_with_other_line_ends(data, read):
    samples = [path for path in (data / "inputs").iterdir() if not path.name.startswith("bad_")]
    assert len(samples) == 9
    for path in samples:
        unix = path.read_bytes().replace(b"\r\n", b"\n")
        others = [unix.replace(b"\n", end) for end in (b"\r\n", b"\r", b" \n\n")]
        for content in [unix, unix.rstrip(), gzip.compress(unix), b"# note\n" + unix, *others]:
            assert read(content, path.name) == [(2, 272)], content


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bad_fraction.txt", "'-6.5' on line 5 is not an integer"),
        ("bad_not_reflexive.txt", "not reflexive"),
        ("bad_shifted.txt", "shifted: its interior point is (1, 0, 0, 0)"),
        ("bad_truncated.txt", "truncated"),
        ("absent.txt", "No such file"),
    ],
)
def test_every_bad_sample_names_its_cause(data, name, cause):
    (message,) = outcomes(data / "inputs" / name)
    assert cause in message


FRAME = pd.DataFrame(ROWS, columns=list("wxyz"))
ONE = {
    "palp rows": "5 4  Vertices of P\n" + matrix(ROWS),
    "stray empty line": matrix(ROWS[:2]) + "\n" + matrix(ROWS[2:]),
    "titles": "Polytope 3 of 10\nh11 = 2, h21 = 272\n" + matrix(ROWS) + "the end\n",
    "trailing comments": matrix(ROWS, end="  # a vertex\n"),
    "closed rows": matrix(ROWS, end=";\n"),
    "matlab": "V = [" + matrix(ROWS, end="; ")[:-2] + "];",
    "tabs": matrix(ROWS, "\t"),
    "quoted": FRAME.to_csv(quoting=1, index=False),
    "labels": "".join(f"v{k},{matrix([row], ',')}" for k, row in enumerate(ROWS)),
    "pandas": FRAME.to_csv(),
    "pandas without names": pd.DataFrame(ROWS).to_csv(),
    "pandas without names or index": pd.DataFrame(ROWS).to_csv(index=False),
    "pandas printed": pd.DataFrame(ROWS).to_string(),
    "latex": "\\begin{pmatrix}\n" + matrix(ROWS, " & ", " \\\\\n") + "\\end{pmatrix}\n",
    "tuples in prose": "v = " + ", ".join(str(tuple(row)) for row in ROWS) + ".",
    "sage": "".join(f"N{tuple(row)},\n" for row in ROWS) + "in 4-d lattice N\n",
    "python": f"import numpy as np\n# [[1]]\np = Polytope(np.array({ROWS}))\nprint(p)\n",
    "python tuples": str([tuple(row) for row in ROWS]),
    "numpy printed": str(np.array(ROWS, dtype=float)),
    "numpy repr": repr(np.array(ROWS)),
    "numpy scalars": str([list(row) for row in np.array(ROWS)]),
    "mathematica": "(* saved\n{{7}} *)\np = " + mathematica(ROWS).replace("}, ", "},\n ") + ";",
    "json": json.dumps({"name": "a ] b", "points": QUINTIC, "vertices": ROWS}, indent=2),
    "json array": json.dumps([{"Vertices": ROWS}], indent=2),
    "json columns": json.dumps(np.array(ROWS).T.tolist(), indent=1),
    "latin-1 title": "Polyèdre\n".encode("latin-1") + matrix(ROWS).encode(),
    "degree last": "1 1 1 6 9 18\n",
    "weights with notes": "18 1 1 1 6 9 M:376 5 N:10 5 H:2,272 [-540]\n",
    "server page": "<pre><b>Search command:</b>\nclass.x -di x -He EH2:272MVNFL1000\n\n"
    + kreuzer_skarke(Polytope(ROWS).normals.tolist())
    + "#NF: 1\n</pre>\n",
    "npy": npy(np.array(ROWS, dtype=">i2")),
    "npy transposed": npy(np.array(ROWS, dtype=float).T),
    "parquet columns": FRAME.set_axis([9, 3, 5, 1, 2]).to_parquet(),
}


@pytest.mark.parametrize("form", ONE)
def test_ways_to_write_one_polytope(read, form):
    assert read(ONE[form]) == [(2, 272)]


MANY = {
    "empty lines": lambda all_: "\n".join(map(matrix, all_)),
    "titles": lambda all_: "".join("next one\n" + matrix(rows) for rows in all_),
    "headers": lambda all_: "".join("5 4\n" + matrix(rows) for rows in all_),
    "json lines": lambda all_: "".join(json.dumps({"vertices": rows}) + "\n" for rows in all_),
    "json objects": lambda all_: json.dumps([{"vertices": rows} for rows in all_]),
    "json lists": lambda all_: json.dumps(all_, indent=1),
    "lists by line": lambda all_: "\n".join(map(str, all_)),
    "mathematica": mathematica,
    "csv column": lambda all_: pd.DataFrame({"vertices": all_}).to_csv(),
    "npy": lambda all_: npy(np.array(all_)),
    "parquet": lambda all_: pd.DataFrame({"h": 0, "vertices": all_}).to_parquet(),
    "parquet gzipped": lambda all_: gzip.compress(pd.DataFrame({"vertices": all_}).to_parquet()),
}


@pytest.mark.parametrize("form", MANY)
@pytest.mark.parametrize("bad", [0, 1, 2])
def test_a_bad_polytope_among_many_fails_alone(read, form, bad):
    polytopes = [ROWS, QUINTIC]
    polytopes.insert(bad, TOO_FAT)
    found = read(MANY[form](polytopes))
    assert "not reflexive" in found.pop(bad)
    assert found == [(2, 272), (1, 101)]


def test_a_broken_record_among_many_fails_alone(read):
    line, record = json.dumps({"vertices": ROWS}) + "\n", kreuzer_skarke(Polytope(ROWS).normals)
    for good, broken, name in [
        (line, line[:30] + "\n", "file.jsonl"),
        (line, '{"h11": 2}\n', "file.jsonl"),
        (record, record[: record.rindex("\n", 0, -1) + 1], "file"),
        (record, record.replace("17", "1x"), "file"),
        ("18 1 1 1 6 9\n", "18 1 1 1 6 -9\n", "file"),
    ]:
        for bad in range(3):
            found = read(good * bad + broken + good * (2 - bad), name)
            assert isinstance(found.pop(bad), str)
            assert found == [(2, 272)] * 2


def test_a_file_that_breaks_off_fails_in_every_shard(read):
    cut = json.dumps([ROWS] * 4)[:-20]
    assert read(cut)[:3] == [(2, 272)] * 3
    for shard in "0/2", "1/2":
        assert "truncated" in read(cut, shard=shard)[-1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no matrix"),
        ("x1;x2;x3;x4\n", "holds no matrix"),
        (matrix(ROWS).encode("utf-16"), "not UTF-8"),
        (gzip.compress(matrix(ROWS).encode(), mtime=0)[:-12], "ended before"),
        (matrix(ROWS) + "-1\n", "line 6 has 1 entries"),
        (matrix(ROWS) + "1 0\n", "line 6 has 2 entries"),
        (matrix([["#DIV/0!", 0, 0, 0], *ROWS], ";"), "'#DIV/0!' on line 1"),
        (matrix([*ROWS, ["(1)"] * 4], ";"), "'(1)' on line 6"),
        (matrix([*ROWS, [0, "", 0, 0]], ","), "empty cell on line 6"),
        (matrix([*ROWS, ["nan"] * 4]), "'nan' on line 6"),
        ("4 4\n" + matrix(ROWS), "header says 4 rows"),
        ("1 0\n0 1\n-1 -1\n", "dimension must be"),
        (
            matrix(
                [
                    [0, 1, 2, 3],
                    [0, 1, 2, 3],
                    *np.array(QUINTIC)
                    @ (np.eye(4, dtype=int) + np.outer([0, 1, 0, 0], [0, 0, 2, 3])),
                ],
                ",",
            ),
            "point or the columns' labels",
        ),
        (str(ROWS)[:-1], "truncated"),
        (str([*ROWS, 7]), "expected a list of points"),
        (matrix([*ROWS, *QUINTIC]), "joined at line 6"),
        ("1 1 2 2 6", "degree is missing"),
        ("M:376 5 N:10 5 H:2,272 [-540]", "no matrix below"),
        ("h11 = 3\n" + matrix(ROWS), "it has h11 = 2, not 3, and dualised h11 = 272"),
        (kreuzer_skarke(QUINTIC), "fit neither lattice"),
        ("5 1 1 1 1 1 H:2,272", "fit neither lattice"),
        (json.dumps({"vertices": ROWS, "point_count": 376}), "points = 10, not 376"),
        (mathematica(ROWS).replace("-6", "-13/2"), "'-13/2' in row 5"),
        ('{"polytopes": []}', "no field 'vertices'"),
        ("19 1 1 1 6 9", "degree 19 is not the sum"),
        ("3 1 1 1", "dimension 2"),
        ("11 1 1 1 1 7", "not reflexive"),
        ("5 1 1 1 1 1 /Z5: 0 1 2", "5 phases"),
        ("9000005 1 1 1 1 1 9000000", "past the limit"),
        ("1 0 0 -1\n" * 10_001, "past the limit of 10,000 points"),
        ("1 -1 " * 300_000, "past the limit"),
        (npy(np.array([ROWS, [[1]]], dtype=object)), "not numbers"),
        (npy(np.arange(5)), "shape (5,)"),
        (npy(np.array(ROWS))[:-8], "truncated"),
        (FRAME.to_parquet()[:-9], "Parquet"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_files_name_their_cause(read, content, cause):
    (message,) = read(content)
    assert cause in message


def test_the_lattice_rule_and_its_override(read):
    record = kreuzer_skarke(Polytope(ROWS).normals)
    for content in record, "18 1 1 1 6 9":
        assert read(content) == read(content, dual=True) == [(2, 272)]
        assert read(content, dual=False) == [(272, 2)]
    assert read(record.replace("M:376 5 N:10 5", "")) == [(2, 272)]
    assert read(record.replace("M:376 5 N:10 5 H:2,272 [-540]", "")) == [(272, 2)]
    assert read(matrix(ROWS), dual=True) == [(272, 2)]


@pytest.mark.parametrize(
    ("weights", "hodge_numbers"),
    [
        ("4 1 1 1 1", (1,)),
        ("5 1 1 1 1 1", (1, 101)),
        ("5 1 1 1 1 1 /Z5: 0 1 2 3 4", (1, 21)),
        ("7 1 1 1 2 2", (2, 95)),
        ("84 1 1 12 28 42", (11, 491)),
        ("3486 41 42 498 1162 1743", (491, 11)),
        ("3 1 1 1 0 0 0  3 0 0 0 1 1 1", (2, 83)),
        ("2 1 1 0 0 0 0 0 0 2 0 0 1 1 0 0 0 0 2 0 0 0 0 1 1 0 0 2 0 0 0 0 0 0 1 1", (4, 68)),
        ("6 1 1 1 1 1 1", (1, 0, 426)),
        ("3612 1 1 84 516 1204 1806", (252, 0, 303148)),
    ],
)
def test_weight_systems_with_published_hodge_numbers(read, weights, hodge_numbers):
    assert read(weights) == [hodge_numbers]


def test_catalogues_are_the_reference_list(data):
    with gzip.open(data / "ks_h11_1_to_5.jsonl.gz") as lines:
        reference = [json.loads(line) for line in lines]
    for h11, count in enumerate([5, 36, 244, 1197, 4990], 1):
        expected = [sorted(record["vertices"]) for record in reference if record["h11"] == h11]
        assert len(expected) == count
        assert [sorted(load().vertices.tolist()) for _, load in select(f"ks{h11}")] == expected


def test_index_and_shards():
    def indices(**settings):
        return [index for index, _ in select("ks2", **settings)]

    assert indices(index=7) == [7]
    assert indices(shard="3/16") == [3, 19, 35]
    for first in 0, 1:
        shards = [indices(shard=f"{k}/5") for k in range(first, first + 5)]
        assert sorted(index for shard in shards for index in shard) == list(range(36))


def test_file_and_vertices_replace_the_name(data):
    for settings in (
        {"file": str(data / "inputs" / "rows.txt")},
        {"vertices": ROWS},
        {"vertices": mathematica(ROWS)},
        {"vertices": Polytope(ROWS).to_cytools()},
    ):
        ((index, load),) = select("h23", **settings)
        assert (index, load().name, load().h21) == (0, None, 272)
    ((_, load),) = select("h23", dual=True)
    assert str(load()) == "dual of h23, 4D, h11 = 7, h21 = 23"
    assert str(named("h23")) == "h23, 4D, h11 = 23, h21 = 7"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"name": "ks2", "index": 36}, "the last in ks2 is 35"),
        ({"name": "ks2", "index": -1}, "counts from 0"),
        ({"name": "ks2", "shard": "17/16"}, "write k/n"),
        ({"name": "ks2", "shard": "0/0"}, "write k/n"),
        ({"name": "ks6"}, "no polytope is named 'ks6'"),
        ({"file": "a", "vertices": ROWS}, "not both"),
        ({}, "choose a polytope"),
    ],
)
def test_bad_settings(settings, cause):
    with pytest.raises(UserError, match=cause):
        list(select(**settings))


@pytest.mark.parametrize("form", ["empty lines", "headers", "json lines", "json lists", "npy"])
def test_memory_does_not_grow_with_the_file(tmp_path, form):
    peaks = []
    for count in 1500, 6000:
        content = MANY[form]([ROWS] * count)
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        tracemalloc.start()
        assert sum(1 for _ in select(file=str(tmp_path / "file"))) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 100_000


def test_one_line_longer_than_any_buffer(tmp_path):
    (tmp_path / "file").write_text(json.dumps([{"a": "]" * 500, "vertices": ROWS}] * 5000))
    loads = [load for _, load in select(file=str(tmp_path / "file"))]
    assert len(loads) == 5000
    assert all(len(load().vertices) == 5 for load in loads)
