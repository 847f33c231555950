import bz2
import gzip
import io
import json
import lzma
import tracemalloc

import dimod
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import WHOLE, all_states

import coldspin as cs
from coldspin.formats import FORMATS

# Each holds f = -5a - 3b + 4ab.
SAMPLES = {
    "f.sparse": "2 3\n1 1 -5\n1 2 2\n2 2 -3\n",
    "f.qs": "# ObjectiveOffset 0\n2 3\n1 1 -5\n1 2 2\n2 2 -3\n",
    "f.qubo": "c two bits\np qubo 0 2 2 1\n0 0 -5\n1 1 -3\nc links\n0 1 4\n",
    "f.coo": "# vartype=BINARY\n0 0 -5\n0 1 4\n1 1 -3\n",
    "f.csv": "-5,4\n0,-3\n",
    "f.mtx": "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 -5\n2 1 2\n2 2 -3\n",
    "f.lp": "Minimize\n obj: -5 a - 3 b + [ 8 a * b ] / 2\nBinary\n a b\nEnd\n",
}
ARRAY = "%%MatrixMarket matrix array real"
BITS = [[0, 0], [1, 0], [0, 1], [1, 1]]
VALUES = [0, -5, -3, -4]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def load(name, content, **options):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return cs.read(path, **options)

    return load


AS_SAVED = {
    "clean": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "padding": lambda text: "\n " + text.replace("\n", " \n\n  "),
    "no last line end": str.rstrip,
    "capitals": str.upper,
    "title": lambda text: "My problem, version 2\n" + text,
    "Latin-1 comment": lambda text: ("# café\n" + text).encode("latin-1"),
    "comments after entries": lambda text: text.replace("-5", "-5 # a"),
    "reals": lambda text: text.replace("1 1 -", "1.0e+00 1. -").replace("-5", "-.5E1"),
}


@pytest.mark.parametrize("save", AS_SAVED.values(), ids=AS_SAVED)
@pytest.mark.parametrize("name", SAMPLES)
def test_one_function_in_every_format(load, name, save):
    if name[2:] in ("csv", "mtx", "lp") and save is AS_SAVED["comments after entries"]:
        pytest.skip("the format has no such comments")
    if name == "f.mtx" and save is AS_SAVED["reals"]:
        pytest.skip("its indices are integers")
    assert load(name, save(SAMPLES[name])).energy(BITS).tolist() == VALUES


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".BZ2", bz2), (".xz", lzma)])
def test_compressed_files(load, suffix, module):
    packed = module.compress(SAMPLES["f.qs"].encode())
    assert load("f.qs" + suffix, packed).energy(BITS).tolist() == VALUES
    for damaged in packed[:-9], packed[:12] + bytes(40), b"plain text\n" * 9:
        with pytest.raises(cs.InputError, match="cannot be read"):
            load("f.qs" + suffix, damaged)


def test_orlib_index(load):
    content = "3\n1 1\n1 1 7\n\n2 0\n2 3\n1 1 5\n1 2 -2\n2 2 3\n"
    picked = [load("bqp.txt", content, format="orlib", index=k) for k in range(3)]
    assert [picked[0].objective([1]), picked[1].n] == [7, 2]
    assert picked[2].energy(BITS).tolist() == VALUES
    for text, options, message in [
        (content, {}, "from 0 to 2"),
        (content, {"index": 3}, "from 0 to 2"),
        (content.replace("-2", "x"), {"index": 0}, "line 8: 'x'"),
        (content[:-6], {"index": 0}, "truncated"),
        (content, {"kind": "graph"}, "does not apply"),
    ]:
        with pytest.raises(cs.InputError, match=message):
            load("bqp.txt", text, format="orlib", **options)


def test_coo_keeps_its_labels_and_every_line(load):
    problem = load("f.coo", "7 7 1e-3\n7 900 2\n", vartype="spin")
    assert problem == cs.Problem.from_ising({7: 0.001}, {(7, 900): 2})


def test_maximize_changes_the_sense_and_not_the_objective(load):
    problem = load("f.qs", SAMPLES["f.qs"].replace("Offset 0", "Offset 1.5"), maximize=True)
    assert problem.objective(BITS).tolist() == [value + 1.5 for value in VALUES]
    assert cs.solve(problem).objective == 1.5


def test_labels_are_the_files_numbers(load):
    assert load("f.sparse", SAMPLES["f.sparse"]).labels == (1, 2)
    assert load("f.qubo", "p qubo unconstrained 3 0 0\n").labels == (0, 1, 2)


@pytest.mark.parametrize("maximize", [None, False])
def test_maxcut_conventions(load, maximize):
    """A stray word, a missing weight, a repeat, a loop and an isolated node."""
    text = "c graph\n4 4 J\n1 2\n2 1 2\n3 3 9\n2 3 -2\n"
    problem = load("graph.txt", text, format="maxcut", maximize=maximize)
    assert (problem.n, problem.maximize) == (4, maximize is None)
    for s in all_states(problem).tolist():
        assert problem.objective(s) == 3 * (s[0] != s[1]) - 2 * (s[1] != s[2])


@given(
    st.sampled_from([WHOLE, st.floats(-1e9, 1e9)]).flatmap(
        lambda values: st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5), values), max_size=9)
    )
)
def test_every_digit_is_read(load, edges):
    text = f"5 {len(edges)}\n" + "".join(f"{u} {v} {w!r}\n" for u, v, w in edges)
    isolated = [(node, node, 0) for node in range(1, 6)]
    assert load("graph.mc", text) == cs.Problem.from_maxcut(edges + isolated)


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


BQM = dimod.BQM({"a": -5, "b": -3}, {"ab": 4}, 0, "BINARY")
with BQM.to_file() as stream:
    BQM_BYTES = stream.read()
UNDAMAGED = {name: content.encode() for name, content in SAMPLES.items()} | {
    "f.bqm": BQM_BYTES,
    "f.json": json.dumps(BQM.to_serializable()).encode(),
    "f.npy": npy([[-5, 4], [0, -3]]),
    "array.mm": f"{ARRAY[1:]} symmetric\n2 2\n-5\n+2\n-3e+0\n".encode(),
    "market.csv": SAMPLES["f.mtx"].encode(),
    "f.matrix": SAMPLES["f.mtx"][1:].encode(),
    "labelled.csv": b",a,b\na,-5,4\nb,0,-3\n",
    "f.orlib": b"1\n2 3\n1 1 5\n1 2 -2\n2 2 3\n",
}
OTHERS = {
    "f.edges": b"source,target,weight\na,b,1\nb,c,2\n",
    "f.mc": b"3 2\n1 2 1\n2 3 2\n",
    "f.wcnf": b"p wcnf 2 2 9\n9 1 2 0\n3 -1 0\n",
    "f.cnf": b"p cnf 2 2\n1 2 0\n-1 0\n",
    "f.uai": b"MARKOV\n2\n2 2\n1\n2 0 1\n4\n1 2 3 4\n",
}


def named(name):
    return {"format": name[2:]} if name[2:] in FORMATS else {}


@pytest.mark.parametrize("name", UNDAMAGED)
def test_files_that_others_wrote(load, name, capfd):
    assert load(name, UNDAMAGED[name], **named(name)).energy(BITS).tolist() == VALUES
    assert capfd.readouterr() == ("", "")


@pytest.mark.filterwarnings("ignore:Reading `.npy`", "ignore::DeprecationWarning")
@pytest.mark.parametrize("name", UNDAMAGED | OTHERS)
@given(
    st.integers(0, 400),
    st.integers(0, 9),
    st.binary(max_size=4) | st.text('019 \n,;"-.e#', max_size=4).map(str.encode),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(load, name, position, lost, damage):
    content = (UNDAMAGED | OTHERS)[name]
    position %= len(content)
    try:
        outcome = load(
            name, content[:position] + damage + content[position + lost :], **named(name)
        )
    except cs.InputError as error:
        outcome = str(error)
    assert isinstance(outcome, cs.Problem) or (name in outcome and outcome.isprintable())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.txt", "2 1\n1 2 1\n", "--format.*maxcut.*biqmac.*qs.*qbsolv"),
        ("g.mc", "", "no header"),
        ("g.mc", "hello\n1 2 1\n", "line 1: expected a header"),
        ("g.mc", "3 2 1\n1 2 1\n1 3 1\n", "line 1: expected a header"),
        ("g.mc", "3 3\n1 2 1\n2 3 1\n", "declares 3 entries, but the file has 2.*truncated"),
        ("g.mc", "3 1\n1 2 1\n2 3 1\n", "declares 1 entries, but the file has 2"),
        ("g.mc", "1000000000000 1\n1 2 1\n", "line 1: 1,000,000,000,000 variables.*limit"),
        ("g.mc", "3 1000000000000\n1 2 1\n", "line 1: .*terms.*limit"),
        ("g.mc", "3 2\n\n1 2 1\n0 2 1", "line 4: variable 0 .*from 1"),
        ("g.mc", "3 1\n# note\n1 4 1\n", "line 3: variable 4"),
        ("g.mc", "3 1\n1.5 2 1\n", "line 2: variable 1.5"),
        ("g.mc", "3 1\n1 2 nan\n", "line 2: 'nan' is not a finite number"),
        ("g.mc", "3 1\n1 2 1e999\n", "line 2: '1e999'"),
        ("g.mc", "3 1\n1 2 0,5\n", "line 2: '0,5'.*point"),
        ("g.mc", "3 1\n1 2 1_0\n", "line 2: '1_0'"),
        ("g.mc", "3 1\n1 2 3 4\n", "line 2: expected 'i j value'"),
        ("g.mc", "2 1\n1 2 1\n".encode("utf-16"), "line 1: this is not UTF-8"),
        ("g.sparse", "3 1\n1 2\n", "line 2: expected 'i j value'"),
        ("g.qs", "# ObjectiveOffset x\n1 0\n", "line 1: 'x'"),
        ("g.qs", "# ObjectiveOffset 1\n1 0\n\n# ObjectiveOffset 2\n", "line 4: .*differs"),
        ("g.coo", "0 1 1\n", "one vartype"),
        ("g.coo", "# vartype=SPIN\n0 -1 1\n", "line 2: variable -1"),
        ("g.coo", "# vartype=SPIN\nx 1 1\n", "line 2: 'x'"),
        ("g.json", '{\n"a": }', "line 2: this is not JSON"),
        ("g.json", "[" * 10**5, "not JSON"),
        ("g.json", "{}", "no BinaryQuadraticModel"),
        ("g.npy", npy(np.array([print])), "no NumPy array"),
        (
            "g.npy",
            npy(np.eye(2)).replace(b"(2, 2), }" + b" " * 12, b"(9999999, 9999999), }"),
            "NumPy",
        ),
        *(
            ("g.npy", npy(np.eye(2)).replace(b"(2, 2), }".ljust(50), shape.ljust(50)), "NumPy")
            for shape in (b"(%d, 2), }" % 10**30, b"(0, %d), }" % 10**30, b"(-2, -2), }")
        ),
        ("g.npy", npy(np.ones((2, 3))), "square"),
        ("g.json", '{"nodes": []}', "to_serializable.*holds the keys .'nodes'"),
        ("g.json", "[[1, 2], [3, 4]]", "to_serializable"),
        ("g.mtx", f"{ARRAY} symmetric\n3 3\n1\n2\n3\n", "6 entries.*has 3.*truncated"),
        ("g.mtx", f"{ARRAY} skew-symmetric\n3 3\n1\n2\n", "3 entries.*has 2.*truncated"),
        ("g.mtx", f"{ARRAY} general\n2 2\n1\n2\n3\n", "4 entries.*has 3"),
        ("g.mtx", f"{ARRAY} symmetric\n2 2\n1\n2\n3\n4\n", "3 entries.*has 4"),
        ("g.mtx", f"{ARRAY} general\n1 1\n1+2\n", "line 3: '1.2'"),
        ("g.mtx", SAMPLES["f.mtx"].replace("-5", "1,5"), "line 3: '1 1 1,5'"),
        ("g.mtx", SAMPLES["f.mtx"].replace("2 2 3", "2 2 9999999"), "9999999 entries.*has 3"),
        ("g.mtx", SAMPLES["f.mtx"].replace("2 1 2", "3 1 2"), "Line 4"),
        ("g.qubo", "2 1\n0 1 1\n", "line 1: .*p qubo"),
        ("g.qubo", "p qubo 0 2 1 0\n0 1 1\n", "1 diagonal entries and 0 pairs.*0 and 1"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(load, name, content, message):
    with pytest.raises(cs.InputError, match=f"{name}: .*{message}"):
        load(name, content)


def test_line_numbers_hold_deep_in_a_file(load):
    with pytest.raises(cs.InputError, match="line 100002: 'x'"):
        load("g.mc", "2 100001\n" + "1 2 1\n" * 100_000 + "1 2 x\n")


@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        ("", "\n", "no header"),
        ("2 1\n", "1", "longer than the limit"),
        ("2 999999999\n", " " * 99 + "\n", "goes on"),
        ("2 1\n", "1 2 1" + " " * 99 + "\n", "at least"),
    ],
)
def test_a_file_that_goes_on_and_on_is_given_up(load, start, filler, message):
    megabyte = gzip.compress(filler.encode() * (2**20 // len(filler)))
    with pytest.raises(cs.InputError, match=message):
        load("g.mc.gz", gzip.compress(start.encode()) + megabyte * 200)


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_past_the_limit_is_refused_in_little_memory(load, format, monkeypatch):
    monkeypatch.setattr("coldspin.formats.text.MAX_BYTES", 2**26)
    monkeypatch.setattr("coldspin.formats.text._TRUSTED_BYTES", 2**16)
    endless = gzip.compress(b"1 2 0\n" * 2**18) * 50
    tracemalloc.start()
    with pytest.raises(cs.InputError):
        load("endless.gz", endless, format=format)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**24


def test_a_missing_file_or_a_folder(tmp_path):
    for path in tmp_path / "absent.mc", tmp_path:
        with pytest.raises(cs.InputError, match="cannot be read"):
            cs.read(path)
