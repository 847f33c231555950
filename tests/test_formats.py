import bz2
import gzip
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import WHOLE, all_states

import coldspin as cs

# Each holds f = -5a - 3b + 4ab.
SAMPLES = {
    "f.sparse": "2 3\n1 1 -5\n1 2 2\n2 2 -3\n",
    "f.qs": "# ObjectiveOffset 0\n2 3\n1 1 -5\n1 2 2\n2 2 -3\n",
    "f.qubo": "c two bits\np qubo 0 2 2 1\n0 0 -5\n1 1 -3\nc links\n0 1 4\n",
}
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
    assert load(name, save(SAMPLES[name])).energy(BITS).tolist() == VALUES


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".BZ2", bz2), (".xz", lzma)])
def test_compressed_files(load, suffix, module):
    packed = module.compress(SAMPLES["f.qs"].encode())
    assert load("f.qs" + suffix, packed).energy(BITS).tolist() == VALUES
    for damaged in packed[:-9], packed[:12] + bytes(40), b"plain text\n" * 9:
        with pytest.raises(cs.InputError, match="cannot be read"):
            load("f.qs" + suffix, damaged)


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


@given(st.sampled_from(sorted(SAMPLES)), st.integers(0, 60), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(load, name, position, damage):
    content = SAMPLES[name].encode()
    try:
        outcome = load(name, content[:position] + damage + content[position + 1 :])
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
        load("g.mc.gz", gzip.compress(start.encode()) + megabyte * 2000)


def test_a_missing_file_or_a_folder(tmp_path):
    for path in tmp_path / "absent.mc", tmp_path:
        with pytest.raises(cs.InputError, match="cannot be read"):
            cs.read(path)
