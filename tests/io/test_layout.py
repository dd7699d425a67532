import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairspark.errors import InputError
from fairspark.io.reading.layout import find_layout
from fairspark.io.reading.request import Request, Wanted

ENDS = tuple(Wanted(end, end, "id", flag=f"--{end}-column") for end in ("src", "dst"))
WEIGHT = Wanted("weight", "w", "number", flag="--weight-column")


def layout_of(text, columns=ENDS, **options):
    return find_layout(text.splitlines(), Request("edges", columns, options=options))


def pairs(text, **options):
    layout = layout_of(text, **options)
    names = [name.lower() for name in layout.names]
    lines = filter(layout.dialect.holds_a_row, text.splitlines())
    rows = [layout.dialect.split(line) for line in lines if line not in layout.skipped]
    return [(row[names.index("src")], row[names.index("dst")]) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3",
        "3\n1\t2\n2\t3",
        "1\t2\n2   3 ",
        "1, 2\n2, 3",
        "1;2;0,5\n2;3;1,5",
        "1 2 0,5\n2 3 1,5",
        "# Nodes: 3\n# FromNodeId\tToNodeId\n1\t2\n2\t3",
        "% sym unweighted\n% 2 3 3\n1 2\n2 3",
        "My little graph\n\n1,2\n2,3",
        "sep=;\nsrc;dst\n1;2\n2;3",
        "Edges,\n,\nExported,today\nDST,Src\n2,1\n,\n3,2",
        "From src to dst\nsrc,dst\n1,2\n2,3",
        "# src dst pairs of 2024\n1 2\n2 3",
        "#dst src\n2 1\n3 2",
        '"src" "dst"\n"1" "2"\n"2" "3"',
        ",src,dst\n0,1,2\n1,2,3",
    ],
)
def test_layouts(text):
    assert pairs(text) == [("1", "2"), ("2", "3")]


def test_names_without_a_header_keep_their_first_row():
    assert pairs("Ann Lee,Bo Ray\nBo Ray,Cy") == [("Ann Lee", "Bo Ray"), ("Bo Ray", "Cy")]
    assert pairs("a b\nc d", header="false") == [("a", "b"), ("c", "d")]


def test_rows_above_a_header_are_not_taken_for_a_title():
    assert pairs("1,2\nsrc,dst\n2,3") == [("1", "2"), ("2", "3")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("node_1,node_2\n0,1\n1,2", "no column 'src'.*'node_1', 'node_2'.*--src-column"),
        ("Links\nfollower,followed\n0,1", "no column 'src'.*'follower', 'followed'"),
        ("from,to\nann,bob\nfrom,to\nbob,cy", "no column 'src'.*'from', 'to'"),
        ("src,target\nann,bob", "no column 'dst'"),
        ("payer,payee,amount\nann,bob,1\nbob,cy,2", "no column 'src'"),
        ("ann,bob\ncy,dan", "header or data.*header=false"),
        ("src,dst,SRC ,src\n1,2,3,4", "2 columns are named 'src'"),
        ("1\n2\n3", "1 field"),
        ("# nothing\n", "no rows"),
    ],
)
def test_doubtful_files_stop(text, cause):
    with pytest.raises(InputError, match=cause):
        layout_of(text)


def test_a_row_that_may_be_data_is_not_quoted_in_the_error():
    with pytest.raises(InputError) as error:
        layout_of("zed,bob\ncy,dan")
    assert "zed" not in str(error.value)


@pytest.mark.parametrize(
    ("weights", "mark"), [("1,5 1,200", ","), ("1,200 3", None), ("1,5 2.5", None), ("0,125", ",")]
)
def test_a_decimal_comma_needs_a_value_that_shows_it(weights, mark):
    text = "\n".join(f"1;2;{weight}" for weight in weights.split())
    assert layout_of(text, (*ENDS, WEIGHT)).decimal == mark


ids = st.text('ab07 ,;"é', min_size=1).filter(lambda id: id == id.strip() and id.strip(',;" '))


@given(st.lists(st.tuples(ids, ids), min_size=1), st.sampled_from(",;\t|"), st.booleans())
def test_what_the_csv_module_writes_is_read_back(edges, separator, quotes_all):
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("src", "dst"), *edges])
    assert pairs(text.getvalue()) == edges
