import pytest

from tinygrad_lecture.lecture.playground import Playground
from tinygrad_lecture.lecture.playground_table import MAX_ROWS, read_table


@pytest.mark.parametrize(
    "text",
    [
        "a\tb\tkind\n1.5\t-2\toak\n3\t4\telm",
        "\ufeffa\tb\tkind\t\r\n1,5\t−2\toak\t\r\n\t\t\r\n3\t4\telm\t\r\n\r\n",
        "Trees, by kind\n\n\ta\t\tb\tkind\n\t1,500\t\t-2,0\toak\n\t3\t\t4\telm",
        "a;b;kind\r1,5;-2;oak\r3;4;elm",
        '\n"a", "b", "kind"\n"1,5", -2, "oak"\n3, 4e0, elm \n',
        " a  b  kind\n 1.5\xa0-2  oak\n 3  4  elm",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert read_table(text) == ([[1.5, -2], [3, 4]], ["oak", "elm"], ("a", "b"))


def test_the_case_of_a_class_changes_nothing():
    assert read_table("1½,2,Yes\n3,4,no\n5,6,yes").T == ["Yes", "no", "Yes"]


def test_whole_numbers_that_all_differ_are_not_classes():
    prices = "\n".join(f"{k},{k % 3},{100 + 20 * k}" for k in range(6))
    assert Playground(read_table(prices)).points.classes is None


def test_a_table_without_headings_keeps_its_first_row():
    assert read_table("1,2,0.5\n3,4,1") == ([[1, 2], [3, 4]], [0.5, 1], ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "paste a table"),
        ("a,b,c", "no rows"),
        ("1,2\n3,4", "three columns"),
        ("1,2,3\n\n1,2,3,4", "line 3 has more"),
        ("1\t2\t3\n1\t\t3", "line 2 has an empty cell"),
        ("1\t2\t3\n1,250\t2\t3", "could be 1250 or 1.250"),
        ("1,2,3\n1,2,4\n1,2,n/a", "target in line 3"),
        ("2019, 2020, kind\n1,2,a\n3,4,b\n5,6,a", "line 1 could be headings"),
        ("x, x, kind\n1,2,a", "both inputs are called 'x'"),
        ("1,5;2;a\n1.200;4;b", "could be 1200 or 1,200.*line 2"),
        ("1.300,5;2;a\n1.200;4;b", "could be 1200 or 1,200"),
        ("1,2,3\n(1.5),2,3", "could be 1.5 or -1.5"),
        ("1,2,3\n2²,2,3", "input in line 2"),
        ("1,2,3\n1,inf,4", "input in line 2"),
        ("1,2,3\n" * (MAX_ROWS + 2), "up to 10,000 rows"),
    ],
    ids=range(15),
)
def test_a_fault_is_named_with_its_line(text, message):
    with pytest.raises(ValueError, match=message):
        read_table(text)
