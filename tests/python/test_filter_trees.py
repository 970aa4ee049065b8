"""Filters with and, or and not, patterns, and pairs of columns."""

import datetime as dt
import functools
import itertools
import math
import operator
import pickle
import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import parquetry
from filtering import COMPARISONS, matching_rows
from random_tables import pick

WORDS = ["", "a", "ab", "abc", "aab", "b%", "b_c", "b\\", "é", "aé€", "€€", "abcabd", "zz\nb"]


def written(table, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    return sink.getvalue().to_pybytes()


def random_table(rng, rows=3000):
    def column(values, kind=None):
        return pa.array([pick(rng, [*values, None]) for _ in range(rows)], kind)

    return pa.table(
        {
            "row": np.arange(rows),
            "up": pa.array(np.arange(rows) // 300, pa.int16(), mask=rng.random(rows) < 0.1),
            "n": column(range(10)),
            "x": column([0.0, -0.0, 1.0, 4.5, math.nan, math.inf]),
            "word": column(WORDS),
            "sorted": sorted(pick(rng, WORDS) for _ in range(rows)),
            "flag": column([True, False]),
            "items": column([[], [None], [1, 2]]),
            "pair": column([{"k": 1}, {"k": None}, {"k": 7}]),
        }
    )


def random_test(rng):
    """As an expression and as text."""
    numbers, texts = ["up", "n", "x", "pair.k"], ["word", "sorted"]

    def field(name):
        return pc.field(*name.split("."))

    sign = pick(rng, list(COMPARISONS))
    name, low = pick(rng, numbers), int(rng.integers(10))
    match rng.integers(8):
        case 0:
            return COMPARISONS[sign](field(name), low), f"{name} {sign} {low}"
        case 1:
            group = pick(rng, [numbers, texts])
            left, right = pick(rng, group), pick(rng, group)
            return COMPARISONS[sign](field(left), field(right)), f"{left} {sign} {right}"
        case 2:
            both = (field(name) >= low) & (field(name) <= low + 2)
            return ~both, f"{name} not between {low} and {low + 2}"
        case 3:
            name = pick(rng, texts)
            pattern = "".join(pick(rng, [*"aab%%_€c", "\\%"]) for _ in range(rng.integers(4)))
            regex = "".join({"%": ".*", "_": "."}.get(s, s) for s in re.findall(r"\\?.", pattern))
            found = pc.match_substring_regex(field(name), f"(?s)^{regex}$")
            return None, (found, f"{name} like '{pattern}'")
        case 4:
            name = pick(rng, [*numbers, "items", "pair"])
            return field(name).is_null(), f"{name} is null"
        case 5:
            return field("n").isin([low, 3]), f"n in ({low}, 3)"
        case 6:
            return field("n") < pa.scalar(None, pa.int64()), "n < null"
    return field("flag"), "flag"


def random_tree(rng, depth):
    """pyarrow's expression, its text, and whether parquetry takes that expression."""
    if depth == 0 or rng.random() < 0.2:
        expression, text = random_test(rng)
        return (*text, False) if expression is None else (expression, text, True)
    if rng.random() < 0.3:
        expression, text, taken = random_tree(rng, depth - 1)
        return ~expression, f"not ({text})", taken
    word, join = pick(rng, [(" and ", operator.and_), (" or ", operator.or_)])
    parts = [random_tree(rng, depth - 1) for _ in range(rng.integers(2, 4))]
    expressions, texts, taken = zip(*parts, strict=True)
    return functools.reduce(join, expressions), f"({word.join(texts)})", all(taken)


@pytest.mark.parametrize("dictionary", [True, False])
def test_random_trees_match_pyarrow(device, dictionary):
    rng = np.random.default_rng(int(dictionary))
    table = random_table(rng)
    pages = {"write_page_index": True, "max_rows_per_page": 150}
    data = written(table, row_group_size=1100, use_dictionary=dictionary, **pages)
    for _ in range(150):
        expression, text, taken = random_tree(rng, rng.integers(5))
        want = table.filter(expression)["row"].to_pylist()
        assert matching_rows(data, text, device) == want, text
        assert not taken or matching_rows(data, expression, device) == want, text


@pytest.mark.parametrize(
    "expression",
    [
        pc.starts_with(pc.field("word"), "b%"),
        pc.ends_with(pc.field("word"), "\\"),
        pc.match_substring(pc.field("word"), "_"),
        pc.match_like(pc.field("word"), "a_€"),
        pc.field("x").is_nan(),
        ~pc.field("x").is_null(nan_is_null=True),
        pc.field("items").is_valid(),
        pc.is_in(pc.field("n"), pa.array([1, None])),
        pc.is_in(pc.field("n"), pa.array([1, None]), skip_nulls=True),
        pc.less(pc.scalar(4), pc.field("n")),
        pc.scalar(True),
        ~pc.scalar(True) | pc.field("flag"),
        functools.reduce(operator.or_, (pc.field("row") == row for row in range(0, 400, 2))),
    ],
    ids=lambda expression: str(expression)[:40],
)
def test_expressions(device, expression):
    table = random_table(np.random.default_rng(2), 300)
    want = table.filter(expression)["row"].to_pylist()
    assert matching_rows(written(table), expression, device) == want


def test_splits_keep_an_expression_or_text(tmp_path):
    pq.write_table(pa.table({"n": range(9)}), tmp_path / "n.parquet", row_group_size=3)
    for filters in (~(pc.field("n") < 5), "not n < 5"):
        splits = pickle.loads(pickle.dumps(parquetry.plan(tmp_path, filters=filters)))
        assert len(splits) == 2
        assert parquetry.read(splits, device="cpu").to_arrow()["n"].to_pylist() == [5, 6, 7, 8]


NUMBERS = {
    pa.int8(): [-128, -1, 0, 3],
    pa.int64(): [-(2**63), -1, 3, 2**53 + 1, 2**63 - 1],
    pa.uint64(): [0, 3, 2**63, 2**64 - 1],
}
FLOATS = {
    pa.float16(): [-0.0, 3.0, math.nan],
    pa.float32(): [-1.0, 0.5, math.inf],
    pa.float64(): [0.0, -(2.0**63), 2.0**53, 2.0**63, 2.0**64, math.nan],
}
DECIMALS = {
    pa.decimal32(5, 2): [Decimal("-1.00"), Decimal("2.99"), Decimal(3)],
    pa.decimal128(38, 0): [Decimal(-1), Decimal(3), Decimal(10**38 - 1)],
    pa.decimal128(38, 30): [Decimal(-1), Decimal(3), Decimal("1e-30")],
    pa.decimal256(76, 75): [Decimal(-1), Decimal(3), Decimal("-1e-75")],
}
DAY = dt.datetime(2024, 1, 1)
TIMES = {
    pa.date32(): [DAY, dt.datetime(1, 1, 1), dt.datetime(9999, 1, 1)],
    pa.timestamp("ms"): [DAY, DAY + dt.timedelta(milliseconds=1)],
    pa.timestamp("ns"): [DAY, DAY - dt.timedelta(microseconds=1)],
}
BYTES = {
    pa.binary(2): [b"ab", b"\xff\0"],
    pa.large_binary(): [b"", b"a", b"ab", b"abc"],
    pa.dictionary(pa.int8(), pa.binary()): [b"ab", b"b"],
}


@pytest.mark.parametrize(
    "kinds", [NUMBERS | FLOATS, NUMBERS | DECIMALS, TIMES, BYTES, {pa.bool_(): [True, False]}]
)
def test_two_columns_compare_exactly(device, kinds):
    for (left, some), (right, others) in itertools.product(kinds.items(), repeat=2):
        pairs = list(itertools.product([*some, None], [*others, None]))
        a, b = zip(*pairs, strict=True)
        data = written(pa.table({"a": pa.array(a, left), "b": pa.array(b, right)}))
        for sign, holds in COMPARISONS.items():
            want = [row for row, pair in enumerate(pairs) if None not in pair and holds(*pair)]
            assert matching_rows(data, f"a {sign} b", device) == want, (left, sign, right)


@pytest.mark.parametrize(
    ("filters", "groups"),
    [
        ("not (n < 3 or n > 5)", 1),
        ("n not between 0 and 5", 1),
        ([("n", "between", (2, 3))], 2),
        ("(n < 1 or n > 7) and word != 'aa'", 1),
        ([("word", "like", "b%")], 1),
        ([("word", "not like", "b%")], 2),
        ("word like 'c%x'", 1),
        ("word like '%a'", 3),
        ("n > four", 2),
        ("n == four", 1),
    ],
)
def test_row_groups_are_pruned(tmp_path, filters, groups):
    words = ["aa", "aa", "aa", "ba", "bb", "bc", "ca", "cb", "cx"]
    table = pa.table({"n": range(9), "four": [4] * 9, "word": words})
    pq.write_table(table, tmp_path / "n.parquet", row_group_size=3)
    assert len(parquetry.plan(tmp_path, filters=filters)) == groups


@pytest.mark.parametrize(
    ("filters", "files", "rows"),
    [
        ("not k > 5", 2, [0, 2]),
        ("not (k like '%k%' or n == 0)", 2, [1]),
        ("not k in (1, 7)", 2, [2, 3]),
        ("k == 7 or not n < 3", 2, [1, 3]),
    ],
)
def test_partitions_under_not(tmp_path, device, filters, files, rows):
    for n, key in enumerate(["1", "7", "unknown", "__HIVE_DEFAULT_PARTITION__"]):
        (tmp_path / f"k={key}").mkdir()
        pq.write_table(pa.table({"n": [n]}), tmp_path / f"k={key}" / "part.parquet")
    found = parquetry.read(tmp_path, ["n"], filters=filters, device=device).to_arrow()
    assert sorted(found["n"].to_pylist()) == rows
    assert len(parquetry.plan(tmp_path, filters=filters)) <= files


def alternating(levels):
    text = "n == 1"
    for level in range(levels):
        text = f"n == 2 or ({text})" if level % 2 else f"({text}) and n < 5"
    return text


def test_the_deepest_tree(device):
    data = written(pa.table({"n": range(9)}))
    assert matching_rows(data, alternating(60), device) == [1, 2]


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ("(n > 1", "a closing parenthesis at the end"),
        ("n between 1 or 2", "expected 'and'"),
        ("n >", "a value or a column"),
        ("n like 'a'", "'n': 'like' takes a column of strings"),
        ("word like 'a\\'", "ends in a backslash"),
        ("n < word", "'n': its int64 can't be compared with the string of column 'word'"),
        ([("n", "between", [1])], "takes 2 values, not 1"),
        (pc.field("n") + 1 > 2, "pyarrow's 'add"),
        (pc.field(0) > 2, "name their columns"),
        (pc.starts_with(pc.field("word"), "a", ignore_case=True), "ignore_case"),
        pytest.param(alternating(61), "more than 60 levels", id="deep"),
        pytest.param("(" * 100_000, "fewer parentheses", id="parentheses"),
    ],
)
def test_bad_filters(filters, message):
    with pytest.raises(ValueError, match=message):
        parquetry.read(written(pa.table({"n": [1], "word": ["a"]})), filters=filters, device="cpu")
