"""FlatZinc: each predicate against its definition, the grammar, and a fuzzer."""

import contextlib
import itertools
import math
import operator
import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import coldspin as cs
from coldspin.search.listing import feasible_states

SENSES = {"eq": operator.eq, "ne": operator.ne, "le": operator.le, "lt": operator.lt}


def dot(weights, values):
    return sum(map(operator.mul, weights, values))


def is_circuit(x, first, is_optional):
    after = [value - first for value in x]
    moved = [k for k, value in enumerate(after) if value != k]
    if sorted(after) != list(range(len(x))) or (len(moved) < len(x) and not is_optional):
        return False
    seen = moved[:1]
    while seen and after[seen[-1]] != seen[0]:
        seen.append(after[seen[-1]])
    return len(seen) == len(moved)


def fits(starts, lengths, demands, capacity):
    tasks = list(zip(starts, lengths, demands, strict=True))
    loads = (sum(r for s, d, r in tasks if s <= moment < s + d) for moment in range(-9, 19))
    return min(*lengths, *demands) >= 0 and max(loads) <= capacity


def accepts(x, _, first, moves, state, finals):
    for value in x:
        state = moves[(state - 1) * 3 + value - first] if state and 0 <= value - first < 3 else 0
    return state in finals


def load(bins, weights, number):
    return dot(weights, [place == number for place in bins])


def inverts(f, first, g, other):
    return all(
        0 <= value - other < len(g) and g[value - other] == first + k for k, value in enumerate(f)
    )


# x is an integer, b a bit and n a number. Capitals are arrays of three, and the rest is as written.
RELATIONS = {
    **{f"int_{name}": ("x x", test) for name, test in SENSES.items()},
    **{f"bool_{name}": ("b b", SENSES[name]) for name in ("eq", "le", "lt")},
    **{f"int_lin_{k}": ("N X n", lambda w, x, c, f=f: f(dot(w, x), c)) for k, f in SENSES.items()},
    "bool_clause": ("B B", lambda p, q: any(p) or not all(q)),
    "set_in": ("x S", lambda x, s: x in s),
}
PREDICATES = {
    **RELATIONS,
    **{
        f"{name}_reif": (f"{kinds} b", lambda *a, f=f: bool(f(*a[:-1])) == a[-1])
        for name, (kinds, f) in RELATIONS.items()
    },
    "array_bool_and": ("B b", lambda x, r: all(x) == r),
    "array_bool_or": ("B b", lambda x, r: any(x) == r),
    "array_bool_xor": ("B", lambda x: sum(x) % 2),
    "bool_and": ("b b b", lambda a, b, r: a & b == r),
    "bool_or": ("b b b", lambda a, b, r: a | b == r),
    "bool_xor": ("b b b", lambda a, b, r: a ^ b == r),
    "bool_not": ("b b", operator.ne),
    "bool2int": ("b x", operator.eq),
    "bool_lin_eq": ("N B x", lambda w, x, c: dot(w, x) == c),
    "int_plus": ("x x x", lambda a, b, r: a + b == r),
    "int_times": ("x x x", lambda a, b, r: a * b == r),
    "int_div": ("x x x", lambda a, b, r: b and int(a / b) == r),
    "int_mod": ("x x x", lambda a, b, r: b and math.fmod(a, b) == r),
    "int_pow": ("x x x", lambda a, b, r: (a or b >= 0) and int(a**b) == r),
    "int_abs": ("x x", lambda a, r: abs(a) == r),
    "int_max": ("x x x", lambda a, b, r: max(a, b) == r),
    "int_min": ("x x x", lambda a, b, r: min(a, b) == r),
    "array_int_maximum": ("x X", lambda r, x: max(x) == r),
    "array_int_minimum": ("x X", lambda r, x: min(x) == r),
    "array_int_element": ("x N x", lambda k, x, r: 1 <= k <= 3 and x[k - 1] == r),
    "array_var_int_element": ("x X x", lambda k, x, r: 1 <= k <= 3 and x[k - 1] == r),
    "array_var_bool_element": ("x B b", lambda k, x, r: 1 <= k <= 3 and x[k - 1] == r),
    "fzn_all_different_int": ("X", lambda x: len(set(x)) == 3),
    "fzn_count_eq": ("X x x", lambda x, value, count: x.count(value) == count),
    "fzn_cumulative": ("X X X x", fits),
    "fzn_disjunctive": ("X X", lambda s, d: fits(s, d, [1] * 3, 1)),
    "fzn_global_cardinality": ("X N X", lambda x, v, c: list(map(x.count, v)) == c),
    "fzn_global_cardinality_low_up": (
        "X N [0,1,0] [1,2,3]",
        lambda x, *rows: all(a <= x.count(v) <= b for v, a, b in zip(*rows, strict=True)),
    ),
    "coldspin_bin_capacities": (
        "N 0 X [1,2,1]",
        lambda c, _, x, w: set(x) <= {0, 1, 2} and all(load(x, w, k) <= c[k] for k in range(3)),
    ),
    "coldspin_bin_loads": (
        "X 1 X [1,2,3]",
        lambda y, _, x, w: set(x) <= {1, 2, 3} and [load(x, w, k) for k in (1, 2, 3)] == y,
    ),
    "coldspin_circuit": ("X 1", lambda x, first: is_circuit(x, first, False)),
    "coldspin_subcircuit": ("X 0", lambda x, first: is_circuit(x, first, True)),
    "coldspin_conditional": ("C X x", lambda c, x, r: x[c.index(1)] == r),
    "coldspin_inverse": ("X 0 X 1", inverts),
    "coldspin_regular": ("X 2 0 [2,0,1,1,2,2] 1 {2}", accepts),
    "coldspin_table": ("X T", lambda x, t: x in [t[k : k + 3] for k in range(0, len(t), 3)]),
}
DOMAINS = [range(4), range(1, 4), range(-2, 3), range(3), {-3, 1, 3}, {0, 1, 2, 4}, range(1, 4)]


class Draw:
    """A small model of random constraints, and the states that satisfy their definitions."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.domains = {f"x{k}": self.random.choice(DOMAINS) for k in range(4)}
        self.domains |= {f"b{k}": range(2) for k in range(2)}
        self.constraints = []

    def argument(self, kind):
        pick = self.random.choice
        if kind in "xb":
            names = [name for name in self.domains if name[0] == kind]
            return (
                pick(names) if self.random.random() < 0.8 else pick(range(2 if kind == "b" else 4))
            )
        if kind == "X" and self.random.random() < 0.5:
            return self.random.sample(list(self.domains)[:4], 3)
        if kind in "XBN":
            return [self.argument(kind.lower()) for _ in range(3)]
        if kind == "T":
            values = pick([range(4), [*range(4), 900]])
            return [pick(values) for _ in range(3 * pick([3, 30]))]
        if kind == "C":
            return [self.argument("b"), self.argument("b"), 1]
        if kind == "S":
            return set(self.random.sample(range(-3, 5), 4))
        return pick(range(-1, 4)) if kind == "n" else eval(kind)

    def add(self, name):
        self.constraints.append((name, list(map(self.argument, PREDICATES[name][0].split()))))

    def text(self):
        lines = [
            f"var {'bool' if name[0] == 'b' else set(domain)}: {name} :: output_var;"
            for name, domain in self.domains.items()
        ]
        for name, arguments in self.constraints:
            claim = self.random.choice(list(self.domains))
            lines.append(f"constraint {name}({str(arguments)[1:-1]}) :: defines_var({claim});")
        return "\n".join([*lines, "solve satisfy;"]).replace("'", "")

    def solutions(self):
        for values in itertools.product(*self.domains.values()):
            known = dict(zip(self.domains, values, strict=True))

            def worth(item, known=known):
                is_list = isinstance(item, list)
                return list(map(worth, item)) if is_list else known.get(str(item), item)

            if all(PREDICATES[name][1](*worth(arguments)) for name, arguments in self.constraints):
                yield values


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "model.fzn").write_bytes(text.encode())
        return cs.read(tmp_path / "model.fzn")

    return read


def shown(problem, states, names):
    labels = problem.variables
    for state in states:
        values = dict(zip(problem.labels, labels.named_values(state), strict=True))
        yield tuple(map((values | labels.eliminated_values(state)).get, names))


@pytest.mark.parametrize("name", PREDICATES)
def test_a_predicate_allows_just_the_states_of_its_definition(read, name):
    solved = 0
    for seed in range(12):
        draw = Draw(f"{name} {seed}")
        for each in [name, *draw.random.sample(list(PREDICATES), seed % 3 // 2)]:
            draw.add(each)
        problem, expected = read(draw.text()), set(draw.solutions())
        graph = problem.formulation.graph()
        states = graph.domains.numbered(np.arange(graph.domains.count))
        assert set(shown(problem, states[graph.distances(states) == 0], draw.domains)) == expected
        assert set(shown(problem, feasible_states(problem), draw.domains)) == expected
        solved += bool(expected)
    assert solved


def test_a_quotient_of_wide_integers_is_searched_for(read):
    problem = read("""
        var -2000..2000: a :: output_var; var -300..300: b :: output_var; var int: q :: output_var;
        constraint int_div(a, b, q); constraint int_mod(a, b, -5); constraint int_eq(q, 17);
        solve maximize a;""")
    assert cs.solve(problem, time_limit=60).assignment["a"] == -(17 * 6 + 5)


MODEL = """% A comment; with a semicolon.
predicate fzn_all_different_int(array [int] of var int: x);
int: n = 0x10;
array [1..3] of int: w = [ 2, -0o3,
    +1, ];
set of int: odd = {1, 3, 5};
array [1..1] of var set of int: fixed :: output_array([1..1]) = [1..2];
var 1..3: a; var 1..3: b :: mzn_path("a;b % \\" c"); var 1..3: c;
var int: total :: output_var :: is_defined_var;
var 0.0..1e1: share :: output_var;
var float: half :: var_is_introduced;
var 2..3: alias :: output_var = c;
array [1..4] of var int: x :: output_array([0..1, 1..2]) = [a, b, c, 7];
constraint fzn_all_different_int([a, b, x[3]]) :: domain;
constraint set_in(a, odd);
constraint int_lin_eq([2, -3, 1, -1], [a, b, c, total], 0) :: defines_var(total);
constraint int2float(total, half);
constraint float_lin_le([2.0, -1.0], [share, half], 0.5);
solve :: seq_search([int_search(x, first_fail, indomain_min, complete)]) maximize share;
"""


@pytest.mark.parametrize(
    "text", [MODEL, "\ufeff" + MODEL.replace("\n", "\r\n").replace(", ", " ,\t")]
)
def test_the_grammar_and_linear_floats(read, text):
    result = cs.solve(read(text), time_limit=60)
    assert result.proven_optimal
    assert result.assignment == pytest.approx(
        {("x", 0, 1): 3, ("x", 0, 2): 1, ("x", 1, 1): 2, ("x", 1, 2): 7}
        | {"alias": 2, "total": 5, "share": 2.75}
    )


def test_defined_variables_get_no_column_and_a_permutation_is_one(read):
    problem = read(MODEL)
    assert set(problem.labels) == {("x", 0, 1), ("x", 0, 2), "alias", "share"}
    assert problem.model.domains.count > 1
    assert (problem.model.domains.permutations >= 0).sum() == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "var float: x;\nconstraint float_sin(x, x);",
            "line 2: 'float_sin': coldspin does not have",
        ),
        ("var set of 1..3: s;", "line 1: 's' is a set variable"),
        ("var 1..2: x;\n\nconstraint int_le(x, y);", "line 3: 'y' has not been declared"),
        ("var 1..2: x; var 1..2: x;", "'x' is declared twice"),
        ("var 1..2: x; constraint int_le(x);", "'int_le': its arguments are not"),
        ("var 1..9007199254740993: x;", "below 2\\^53"),
        ("var 0..9999999999: x;", "'x': nothing defines it"),
        ("var int: x; constraint int_le(3000000000, x);", "'x' has no bounds"),
        ("var 1..2: x :: " + "f(" * 99, "expected a value"),
    ],
)
def test_what_it_cannot_take_is_refused_by_name(read, text, message):
    with pytest.raises(cs.InputError, match=message):
        read(text + "\nsolve satisfy;")


def test_a_truncated_file_is_refused(read):
    with pytest.raises(cs.InputError, match="may be truncated"):
        read(MODEL[: MODEL.index("solve ::")])


PIECES = [
    *'[]{}(),;:=."%-',
    "::",
    "..",
    "0",
    "-1",
    "1.5",
    "1e999",
    "99999999999",
    "a",
    "x",
    "w",
    "odd",
]
PIECES += [
    "share",
    "[]",
    "{}",
    "1..0",
    "true",
    "var",
    "array",
    "set of",
    "solve",
    "constraint",
    "é",
]


@settings(max_examples=1500)
@given(st.integers(0, 2**32))
def test_a_damaged_file_is_read_or_refused(read, seed):
    draw = Draw(seed)
    for name in draw.random.sample(list(PREDICATES), 3):
        draw.add(name)
    words = re.findall(r"\w+|\s+|\S", MODEL if seed % 3 == 0 else draw.text())
    for _ in range(draw.random.randint(1, 2)):
        place = draw.random.choice([k for k, word in enumerate(words) if word.strip()])
        is_value = re.fullmatch(r"[xb]?\d+", words[place]) and draw.random.random() < 0.8
        values = ["0", "1.5", "-7", "99999999999", "x1", "b0", "[]", "{}"]
        words[place] = draw.random.choice(values if is_value else ["", *PIECES])
    with contextlib.suppress(cs.InputError):
        problem = read("".join(words))
        assert problem.model.n == len(problem.labels)
