"""Matrices and edge lists as spreadsheets, pandas and NetworkX save them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coldspin as cs

EDGES = [("Zoë", "東京", 1.5), ("東京", "Ab c", -2), ("Zoë", "Ab c", 3), ("Ab c", "=x", 1000.25)]
Q = np.array([[-5, 4.5, 0, 1], [0, -3, 2, 0], [0, 0, 1, 0], [0, 0, 0, 7]])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


def load(path, content, *format, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return cs.read(path, *format, **options)


STYLES = st.fixed_dictionaries(
    {"index": st.booleans(), "header": st.booleans(), "quoting": st.sampled_from([0, 1])}
)
MARKS = st.sampled_from([(",", "."), ("\t", "."), (";", "."), (";", ","), ("\t", ",")])
OPENINGS = st.sampled_from(["", "\ufeff", "\n\n", "# a note\n", "The flows of last May\n"])
ENDS = st.sampled_from(["\n", "\r\n", "\n\n"])


@given(STYLES, MARKS, OPENINGS, ENDS)
def test_edges_from_pandas(path, style, marks, opening, end):
    style["index"] &= style["header"]
    frame = pd.DataFrame(EDGES, columns=["Source", "Target", "Weight"])
    content = opening + frame.to_csv(sep=marks[0], decimal=marks[1], lineterminator=end, **style)
    assert load(path, content, "edges") == cs.Problem.from_maxcut(EDGES)


@given(STYLES, MARKS, OPENINGS, ENDS, st.sampled_from([range(4), ["b", "é", "a", "x y"]]))
def test_matrices_from_pandas(path, style, marks, opening, end, names):
    frame = pd.DataFrame(Q, names, names)
    content = opening + frame.to_csv(sep=marks[0], decimal=marks[1], lineterminator=end, **style)
    problem = load(path, content)
    assert problem.model == cs.Problem.from_qubo(Q).model
    assert problem.labels == tuple(names if style["index"] or style["header"] else range(4))


@pytest.mark.parametrize("data", [True, False, ["weight"]])
@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("graph", [nx.karate_club_graph(), nx.florentine_families_graph()], ids=str)
def test_edges_from_networkx(path, graph, delimiter, data):
    nx.write_edgelist(graph, path, delimiter=delimiter, data=data)
    assert cs.read(path, "edges") == cs.Problem.from_maxcut(graph if data else list(graph.edges))


@pytest.mark.parametrize(
    "content",
    [
        "1 2 0.5\n2 3 2\n1 3 1\n",
        "1 2 0,5\n2 3 2\n1 3 1\n",
        "1  2\t0.5\n2 3 2 # heavy\n% last\n1 3\n",
        "My graph\n1 2 0.5\n2 3 2\n1 3 1\n",
        "von;nach;Gewicht\n1;2;0,5\n2;3;2\n1;3;1\n;;\n",
        "Title,,\nu,v,w\n1,2,.5\n2,3,2\n1,3,1\n",
        "Id,Weight,Target,Source,Type\n7,.5,2,1,x\n8,2,3,2,x\n9,1,3,1,x\n",
        "#source,target,weight\n1.0, 2.0, 0.5\n2.0, 3.0, 2.0\n1.0, 3.0, 1.0\n",
        '"from" "to" "km"\n"1" 1 2 0.5\n"2" 2 3 2\n"3" 1 3 1\n',  # R's write.table.
        '"";"V1";"V2";"V3"\n"1";1;2;0,5\n"2";2;3;2\n"3";1;3;1\n',
        "weight,i,j,,\n.5,1,2,,\n2,2,3,,\n1,1,3,,\n",
    ],
)
def test_edges_as_people_type_them(path, content):
    assert load(path, content, "edges") == cs.Problem.from_maxcut([(1, 2, 0.5), (2, 3, 2), (1, 3)])


def test_text_labels_stay_text(path):
    assert load(path, "007,7\n7,#8\n#8,007\n", "edges").labels == ("#8", "007", "7")
    assert load(path, "node1,node2\nnode2,node3\n", "edges").n == 3
    assert load(path, "0,1,2\na,b,3\nb,c,4\n", "edges").labels == ("a", "b", "c")
    assert load(path, "\u00e9 a\na e\u0301\n", "edges").n == 2
    assert load(path, "x,y\na,b\nb,c\nc,a\n", "edges", header=True).n == 3
    assert load(path, "x,y\na,b\nb,c\nc,a\n", "edges", header=False).n == 5


@pytest.mark.parametrize("header", ["source,target,km", "city,other,Distance", "a,b,edge_weight"])
def test_a_header_above_nodes_of_the_same_names(path, header):
    edges = [("source", "a", 3), ("a", "target", 2)]
    assert load(path, f"{header}\nsource,a,3\na,target,2", "edges") == cs.Problem.from_maxcut(edges)


@pytest.mark.parametrize(
    "content",
    [
        '"","V1","V2"\n"1",-5,4\n"2",0,-3\n',
        '"V1" "V2"\n"1" -5 4\n"2" 0 -3\n',
        "Costs;;;;\n;V1;V2;;\nV1;-5;4;;\nV2;;-3;;\n;;;;\n",
    ],
)
def test_matrices_from_r_and_spreadsheets(path, content):
    assert load(path, content).terms == {("V1",): -5, ("V2",): -3, ("V1", "V2"): 4}


def test_a_long_lower_triangle(path):
    content = "".join(",".join(["2"] * k + [""] * (60 - k)) + "\n" for k in range(1, 61))
    assert load(path, content) == cs.Problem.from_qubo(2 * np.tri(60))


@pytest.mark.parametrize("header", [None, False])
@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("c Undirected Graph\np edge 17 2\ne 7 17\ne 1 7\n", "line 2: .*DIMACS graph"),
        ("c x\n" * 80 + "p sp 2 1\na 1 2 5\n", "DIMACS graph"),
        ("e 1 2\ne 2 3\ne 1 3\n", "DIMACS graph"),
        ("p cnf 2 1\n1 2 0\n", "format cnf"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 3\n", "format matrix"),
        ("# vartype=SPIN\n0 1 1\n", "format coo"),
        *(
            ("\n".join(generate(nx.path_graph(3))), name)
            for generate, name in [
                (nx.generate_gml, "GML"),
                (nx.generate_pajek, "Pajek"),
                (nx.generate_graphml, "GraphML"),
            ]
        ),
        ("graph G {\na -- b\n}\n", "Graphviz"),
        ('{"nodes": [], "links": []}', "JSON"),
    ],
)
def test_another_format_is_named(path, content, name, header):
    with pytest.raises(cs.InputError, match=name):
        load(path, content, "edges", header=header)


def test_an_empty_edge_list_is_refused_whatever_its_header(path):
    for header in None, True, False:
        with pytest.raises(cs.InputError, match="no edges"):
            load(path, "", "edges", header=header)


def test_kinds_of_matrix(path):
    def read(content, kind):
        return load(path, content, kind=kind)

    assert read("1,2,\n0,3,\n", "ising") == cs.Problem.from_ising([1, 3], [[0, 2], [0, 0]])
    assert read("0,2\n2,0\n", "weights") == cs.Problem.from_weights([[0, 2], [2, 0]])
    assert (
        read("0,2\n2,0\n", "graph")
        == read("0,2\n,0\n", "graph")
        == cs.Problem.from_maxcut([(0, 1, 2)])
    )
    assert read(",a,b\nb,3,4\na,1,2\n", "qubo").terms == {("a",): 1, ("b",): 4, ("a", "b"): 5}


@pytest.mark.parametrize(
    ("format", "content", "message"),
    [
        (None, "1,2,3\n2,3,1\n1,3,2\n", "matrix or a list of edges"),
        (None, "source,target,weight\na,b,1\nb,c,2\n", "line 2: .*format edges"),
        (None, "1,2\n2,3\n3,4\n4,5\n5,6\n", "no more rows.*format edges"),
        (None, "5,2,3,4\n5,6,7,8\n9,1,2,3\n", "3 rows of 4 cells"),
        (None, ",0,1,2\n0,5,6,7\n1,1,2,3\n", "truncated"),
        (None, "-1,2,3\n4,5\n7,8,9\n", "line 2: this row has 2"),
        (None, "-1,2,3\n4,5,6\n7,,9\n", "line 3: a cell is empty"),
        (None, "-1,2,3,0\n4,x,6,0\n7,8,9,0\n0,0,0,0\n", "line 2: 'x'"),
        (None, ",a,b\na,1,2\nc,3,4\n", "line 3: .*'c'"),
        (None, "-1;1.234,5\n0;1\n", "line 1: "),
        (None, "-1;1.234\n0,5;1\n", "line 2: a comma or a point"),
        ("edges", "a\tb\t1,234\nb\tc\t7\n", "line 1: a comma or a point"),
        ("edges", "a,b,1\nb,c,\n", "line 2: '' is not"),
        ("edges", "a,b,one\nb,c,2\nc,a,3\n", "line 1: 'one'"),
        ("edges", "Ann,Bo,NA\nCy,Di,2\nDi,Ed,3\n", "line 1: .*--header"),
        ("edges", "Ann W missing\nCy Di 2\n", "line 1: .*--header"),
        ("edges", "Ann,Bo,\nCy,Di,\n", "line 1: '' is not"),
        ("edges", "target,weight\nAnn,1\nBo,2\n", "line 1: .*--header"),
        ("edges", "target,weight\n1,1\n2,5\n", "line 1: the columns"),
        ("edges", ",node,score\n0,Ann,1\n1,Bo,2\n", "line 1: the columns"),
        ("edges", "source,target\n1,2,5\n2,3,7\n", "line 2: expected"),
        ("edges", "a,b,1\nb,c,2,5\n", "line 2: expected"),
        ("edges", "1,2,3,4\n2,3,4,5\n", "line 1: expected"),
        ("edges", "a,b,1\n,c,2\n", "line 2: expected"),
        ("edges", "3 2\n1 2 1\n2 3 1\n", "line 1: .*--header"),
        ("edges", "x,y\na,b\nb,c\nc,a\n", "line 1: .*--header"),
        ("edges", "source,target,km,hours\na,b,1,2\n", "line 1: the columns"),
        ("edges", "a,b\nZoë,b\n".encode("latin-1"), "line 2: this is not UTF-8"),
        ("edges", "\n", "no edges"),
        ("edges", "source,target\n", "no edges"),
        (None, ",a,b,c\na,1,2,\nb,3,4,\nc,5,6,\n", "line 2: a cell is empty"),
    ],
)
def test_what_is_unclear_is_refused(path, format, content, message):
    with pytest.raises(cs.InputError, match=message):
        load(path, content, format)
