"""What filters match: their operators, literals and errors."""

import datetime as dt
import itertools
import math
import uuid
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import parquetry
from commands import cat, run
from filtering import COMPARISONS, assert_filters_match, comparable, matching_rows
from random_tables import LEAVES, SIZES, pick, random_array
from reading import write_with_pyarrow

NAN, INF = math.nan, math.inf
AN_ID = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")


def file_of(array, **options):
    return write_with_pyarrow(pa.table({"a": array}), **options)


@pytest.mark.parametrize("index", range(len(LEAVES)), ids=map(str, LEAVES))
def test_a_filtered_read_equals_filtering_the_whole_read(device, index):
    kind, rng = LEAVES[index], np.random.default_rng(index)
    for pruning in [False, True, True]:
        rows = pick(rng, SIZES)
        a, b = (random_array(rng, pa.field(name, kind), rows) for name in "ab")
        if not pa.types.is_null(kind) and rng.random() < 0.7:
            a = a.take(pc.sort_indices(comparable(a)))
        fields = [pa.field("b", kind), pa.field("c", pa.int64(), nullable=False)]
        no_struct = pa.array(rng.random(rows) < 0.2)
        struct = pa.StructArray.from_arrays([b, np.arange(rows)], fields=fields, mask=no_struct)
        blooms = pruning and not pa.types.is_boolean(kind)
        data = write_with_pyarrow(
            pa.table({"a": a, "s": struct}),
            row_group_size=rows // pick(rng, [1, 3, 9]) + 1,
            max_rows_per_page=rows // 30 + 1,
            write_statistics=pruning,
            write_page_index=pruning,
            bloom_filter_options={name: {"ndv": rows} for name in ["a", "s.b"] if blooms},
            store_decimal_as_integer=rng.random() < 0.5,
            use_deprecated_int96_timestamps=rng.random() < 0.3,
        )
        assert_filters_match(data, device, rng, 15)


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()], ids=str)
def test_nulls_nans_and_zeros_match_as_in_pyarrow(device, kind):
    values = [0.0, -0.0, NAN, -NAN, None, 1.0, INF, -INF]
    # Each pair is a row group, so that every mix of bounds occurs.
    column = pa.array(itertools.chain(*itertools.product(values, repeat=2)), kind)
    table = pa.table({"a": column, "row": range(len(column))})
    blooms = {"a": {"ndv": 9}}
    data = file_of(column, row_group_size=2, write_page_index=True, bloom_filter_options=blooms)
    lists = [[], *([value] for value in values), [None, 1.0], [NAN, 0.0, -INF]]
    for comparison, value in [
        *itertools.product(COMPARISONS, values),
        *itertools.product(["in", "not in"], lists),
    ]:
        filters = [("a", comparison, value)]
        want = table.filter(pq.filters_to_expression(filters))["row"].to_pylist()
        assert matching_rows(data, filters, device) == want, filters


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (pa.int8(), [-128, -1, 0, 1, 127]),
        (pa.uint8(), [0, 1, 128, 255]),
        (pa.int64(), [-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1]),
        (pa.uint64(), [0, 1, 2**63 - 1, 2**63, 2**64 - 1]),
        (pa.float16(), [-65504.0, -(2.0**-24), 0.5, 1.0, 2048.0]),
        (pa.float32(), [-(2.0**127), 2.0**-149, 0.5, 2.0**24, 2.0**63]),
        (pa.float64(), [-(2.0**1023), -(2.0**53), 1.5, 2.0**53, 2.0**53 + 2, 2.0**64]),
        (pa.decimal32(5, 1), [Decimal(text) for text in ["-1.5", "0", "0.5", "127"]]),
        (pa.decimal128(38, 0), [1 - 10**38, -1, 2**64 - 1, 2**64, 10**38 - 1]),
        (pa.decimal256(76, 1), [1 - 10**75, Decimal("-0.5"), 2**128, 10**75 - 1]),
    ],
    ids=lambda part: str(part) if isinstance(part, pa.DataType) else "",
)
def test_numbers_compare_exactly(device, kind, values):
    data = file_of(pa.array(values, kind), row_group_size=2)
    near = [int(value) + step for value in values for step in (-1, 0, 1)]
    halves = [-1.5, Decimal("-0.25"), 0.25, Decimal("0.5"), 127.5, 2.0**63, 2.0**64]
    for literal in [*values, *near, *halves, 2**256, 10**400, -(10**400), Decimal("1e80")]:
        for comparison, holds in COMPARISONS.items():
            want = [i for i, x in enumerate(values) if holds(Fraction(x), Fraction(literal))]
            got = matching_rows(data, [("a", comparison, literal)], device)
            assert got == want, (comparison, literal)


class Tensor:
    """Has as much of NumPy's interface as PyTorch's tensors do: its dtype has no `kind`."""

    dtype = object()

    def __init__(self, values):
        array = np.array(values, np.float32)
        self.shape, self.item, self.tolist = array.shape, array.item, array.tolist


def nanoseconds(kind):
    return pa.array([-1, 0, 1, 1000, 86_400 * 10**9], kind)


LOCAL, ZONED = nanoseconds(pa.timestamp("ns")), nanoseconds(pa.timestamp("ns", "Asia/Tokyo"))
DAYS = pa.array([-1, 0, 1], pa.date32())
PRICES = pa.array([Decimal("0.04"), Decimal("0.05"), Decimal("0.06")])
IDS = pa.array([bytes(16), AN_ID.bytes], pa.uuid())
SINGLES = pa.array([0.1, 123456792.0, INF], pa.float32())
IN_PARIS = dt.datetime(1970, 1, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=1)))


@pytest.mark.parametrize(
    ("array", "comparison", "value", "text", "rows"),
    [
        (PRICES, ">=", 0.05, "0.05", [1, 2]),
        (PRICES, "<", Decimal("0.050000000000000000001"), "5.0000000000000000001e-2", [0, 1]),
        (PRICES, "<", INF, "inf", [0, 1, 2]),
        (PRICES, "!=", Decimal("NaN"), "nan", [0, 1, 2]),
        (PRICES, "<", NAN, None, []),
        (PRICES, ">", Decimal("1e-999999999"), None, [0, 1, 2]),
        ([0.1, 0.2], "=", Decimal("0.1"), "0.1", [0]),
        (pa.array([0.1, 0.2], pa.float32()), "in", [0.1, np.float32(0.2)], None, [1]),
        (SINGLES, "==", Decimal("0.1"), "0.1", [0]),
        (SINGLES, "<=", Decimal("1e-1"), "+0.10", [0]),
        (SINGLES, ">", Decimal("0.100000001"), "0.100000001", [0, 1, 2]),
        (SINGLES, "in", [Decimal("123456790.0"), INF], "(123456790.0, Infinity)", [1, 2]),
        (SINGLES, "==", 123456790, "123456790", []),
        ([1e23], "==", Decimal("1e23"), "1e+23", [0]),
        (SINGLES, "in", Tensor([0.1, 5.0]), None, [0]),
        (SINGLES, ">", Tensor(0.1), None, [1, 2]),
        ([1, 2, None], "in", np.array([2, 3], np.uint8), "(2, +3)", [1]),
        ([1, 2, None], "not in", {1.5, 2.0}, "[1.5, 2]", [0, 2]),
        ([1, 2, None], "in", pa.chunked_array([[1], [None]], pa.int8()), "(1, null)", [0, 2]),
        ([1, 2, None], "is not", None, "NULL", [0, 1]),
        ([True, False, None], "<", np.True_, "true", [1]),
        (["", "it's", "é"], ">", "", "''", [1, 2]),
        (["", "it's", "é"], "in", [b"it's", np.str_("é")], "('it''s', 'é')", [1, 2]),
        ([b"a", b"a\0", b"\xff"], "<=", bytearray(b"a\0"), "x'6100'", [0, 1]),
        (pa.array([b"ab", b"ac"], pa.binary(2)), ">", b"abc", None, [1]),
        (IDS, "==", AN_ID, f"'{AN_ID}'", [1]),
        (IDS, "<", IDS[1], None, [0]),
        (DAYS, "<", dt.date(1970, 1, 1), "1970-01-01", [0]),
        (DAYS, ">=", dt.datetime(1969, 12, 31, 0, 0, 1), "1969-12-31T00:00:01", [1, 2]),
        (DAYS, "in", [np.datetime64("1970-01-02"), pa.scalar(0, pa.date64())], None, [1, 2]),
        (DAYS, "<=", "1970-01-01", "'1970-01-01'", [0, 1]),
        (DAYS, "in", ["1969-12-31", "1970-01-02 00:00"], "('1969-12-31', 1970-01-02)", [0, 2]),
        (LOCAL, ">", "1970-01-01 00:00:00.000001", "1970-01-01 00:00:00.000001", [4]),
        (LOCAL, "in", np.array([1, 1000], "datetime64[ns]"), None, [2, 3]),
        (ZONED, "==", str(IN_PARIS), "1970-01-01 01:00:00+01", [1]),
        (ZONED, "==", "1970-01-01T23:30-0030", "'1970-01-02'", [4]),
        (pa.array([0, 1], pa.time32("ms")), "==", "00:00:00.001", "'00:00:00.001'", [1]),
        (nanoseconds(pa.duration("ns")), "==", "1us", "'1us'", [3]),
        (LOCAL, "==", dt.date(1970, 1, 2), None, [4]),
        (LOCAL, "<", dt.datetime.max, "9999-12-31T23:59:59.999999", [0, 1, 2, 3, 4]),
        (LOCAL, "==", np.datetime64(1, "ns"), "1970-01-01T00:00:00.000000001", [2]),
        (LOCAL, "in", [np.datetime64(24, "h"), np.datetime64("NaT", "s")], None, [4]),
        (LOCAL.cast("timestamp[ms]", safe=False), ">", LOCAL[0], None, [0, 1, 2, 3, 4]),
        (ZONED, "==", IN_PARIS, "1970-01-01T01:00+01:00", [1]),
        (ZONED, ">", pa.scalar(1, pa.timestamp("us", "UTC")), "1970-01-01T00:00:00.000001Z", [4]),
        (pa.array([0, 1], pa.time32("ms")), "<", dt.time(0, 0, 0, 1), "00:00:00.000001", [0]),
        (nanoseconds(pa.duration("ns")), "==", dt.timedelta(days=1), "86400s", [4]),
        (nanoseconds(pa.duration("ns")), "<=", np.timedelta64(-1, "ns"), "-1ns", [0]),
    ],
)
def test_literals(device, tmp_path, array, comparison, value, text, rows):
    path = tmp_path / "file.parquet"
    pq.write_table(pa.table({"a": array, "i": range(len(array))}), path)
    assert matching_rows(path, [("a", comparison, value)], device) == rows
    if text is not None and device == "cpu":
        out = cat(path, "-c", "i", "-f", "csv", "-d", "cpu", "--filter", f"a {comparison} {text}")
        assert out.split() == ["i", *map(str, rows)]


def test_a_million_values(device):
    data = file_of(np.arange(-5, 2_000_005, 7))
    want = [row for row, value in enumerate(range(-5, 2_000_005, 7)) if value % 2 == 0][:-1]
    listed = np.random.default_rng(0).permutation(np.arange(0, 2_000_000, 2))
    assert matching_rows(data, [("a", "in", listed)], device) == want


def test_a_dictionary_of_many_entries(device):
    words = pa.array([f"{i * 7 % 3000}" if i % 9 else None for i in range(9000)])
    table = pa.table({"a": words.dictionary_encode(), "b": words[::-1].dictionary_encode()})
    assert_filters_match(write_with_pyarrow(table), device, np.random.default_rng(0), 30)


def partitioned(folder, texts):
    """File i, with one row, has the i-th text."""
    for index, text in enumerate(texts):
        (folder / f"k={text}").mkdir()
        pq.write_table(pa.table({"i": [index]}), folder / f"k={text}" / "file.parquet")


ZIPS = ["00501", "501", "10001", "-07", "none", "__HIVE_DEFAULT_PARTITION__"]
TIMES = ["2024-01-01", "2024-01-01 13%3A00%3A00", "2024-02-01", "never"]


@pytest.mark.parametrize(
    ("texts", "comparison", "value", "text", "files"),
    [
        (ZIPS, "==", 501, "501", [0, 1]),
        (ZIPS, "==", "501", "'501'", [1]),
        (ZIPS, "==", 502, "502", []),
        (ZIPS, "!=", 501, "501", [2, 3, 4]),
        (ZIPS, "<", 1000, "1e3", [0, 1, 3]),
        (ZIPS, "in", [-7, "none", None], "(-7, 'none', null)", [3, 4, 5]),
        (ZIPS, "not in", [501.0], "(501.0)", [2, 3, 4, 5]),
        (TIMES, "==", dt.date(2024, 1, 1), "2024-01-01", [0]),
        (TIMES, ">=", dt.datetime(2024, 1, 1, 13), "2024-01-01 13:00:00", [1, 2]),
        (["true", "false"], "==", False, "false", [1]),
        (["01", "02"], "==", "02", "'02'", [1]),
    ],
)
def test_a_partition_matches_what_it_spells(
    device, tmp_path, texts, comparison, value, text, files
):
    partitioned(tmp_path, texts)
    condition = ("k", comparison, value)
    # No file is pruned by the second filter, so each row is tested.
    for filters in [[condition], [[condition], [("i", "not in", range(len(texts) + 1))]]]:
        table = parquetry.read(tmp_path, ["i"], filters=filters, device=device).to_arrow()
        assert sorted(table["i"].to_pylist()) == files
    if device == "cpu":
        text = f"k {comparison} {text}"
        out = cat(tmp_path, "-c", "i", "-f", "csv", "-d", "cpu", "--filter", text)
        assert sorted(out.split()[1:]) == [str(index) for index in files]


def test_a_number_prunes_files_by_their_partition_text(tmp_path):
    partitioned(tmp_path, ZIPS)
    (tmp_path / "k=10001" / "file.parquet").write_bytes(b"never opened")
    assert parquetry.read(tmp_path, filters=[("k", "==", 501)], device="cpu").num_rows == 2


@pytest.mark.parametrize(
    ("text", "value", "message"),
    [(TIMES[1], IN_PARIS, "only one of .* has a time zone"), ("9" * 40, 5, "too many digits")],
)
def test_a_partition_that_compares_in_no_one_way(tmp_path, text, value, message):
    partitioned(tmp_path, [text])
    with pytest.raises(ValueError, match=f"'k': .*{message}"):
        parquetry.read(tmp_path, filters=[("k", ">", value)], device="cpu")


def test_a_condition_on_each_of_many_columns(device):
    count = 2000
    rows = np.arange(count)
    data = write_with_pyarrow(pa.table({f"c{i}": rows[::100] == i for i in range(count)}))
    any_odd_hundred = [[(f"c{i}", "==", True)] for i in range(count) if i % 200]
    assert matching_rows(data, any_odd_hundred, device) == list(range(1, 20, 2))


@pytest.fixture
def mixed(tmp_path):
    columns = {
        "n": [1, 2, 3],
        "a b": ["x", "y", None],
        "l": [[1], [], None],
        "id": IDS[:1].take([0] * 3),
    }
    columns |= {"s": [{"t": 1}, None, {"t": 3}], "local": LOCAL[:3], "zoned": ZONED[:3]}
    pq.write_table(pa.table(columns), tmp_path / "mixed.parquet")
    return tmp_path / "mixed.parquet"


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        (("m", "==", 1), "no column 'm'"),
        (("l", "==", 1), "'l': it is a list"),
        (("s", "==", None), "'s': it is a list, a map or a struct"),
        (("l.list.element", "==", 1), "'l.list.element': there is no such column outside lists"),
        (("n", "==", "1"), "'n': its numbers can't be compared with a string"),
        (("n", "in", [1, True]), "'n': its numbers can't be compared with a boolean"),
        (("a b", "<", NAN), "'a b': its strings can't be compared with a float"),
        (("local", "<", IN_PARIS), "'local': .* with a timestamp with a time zone"),
        (("zoned", "<", dt.datetime.min), "'zoned': .* with a timestamp without a time zone"),
        (("zoned", "<", "2024-01-01 13:00"), "'zoned': .* could be any instant: give it one"),
        (("local", "<", "2024-01-01 13:00Z"), "'local': .* own zone is not known: leave it out"),
        (("local", "<", "01/02/2024"), "'local': '01/02/2024' is no date or time: expected the"),
        (("local", "<", "2024-01-01 noon"), 'expected nothing more at "noon"'),
        (("n", "in", np.array(1)), "'n': 'in' takes a collection"),
        (("id", "==", "0011"), "'id': '0011' is not a UUID"),
        (("n", "~", 1), "'n': '~' is none of the operators"),
        (("n", "is", 1), "'n': 'is' takes only None"),
        (("a b", "in", "xy"), "'a b': 'in' takes a collection"),
        (("n", "==", [1]), "'n': a list is no value"),
    ],
)
def test_bad_conditions(mixed, condition, message):
    with pytest.raises(ValueError, match=message):
        parquetry.read(mixed, filters=[condition], device="cpu")


@pytest.mark.parametrize("filters", [[], [[]], 5, ("n", ">", 1), [("n", 1)], pc.scalar(1)])
def test_bad_forms(mixed, filters):
    with pytest.raises((TypeError, ValueError), match="filters must be"):
        parquetry.read(mixed, filters=filters, device="cpu")


def test_the_command_binds_and_before_or(mixed):
    text = 'n>1 AND "a b" is not null or s.t<=1'
    assert cat(mixed, "-c", "n", "-f", "csv", "--filter", text).split() == ["n", "1", "2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a column at the end"),
        ("n in (x)", 'a value (text goes in single quotes) at "x)"'),
        ('n > 0 and not ("a b" == Paris)', "(in a filter, text goes in single quotes)"),
        ("n in (1 2)", 'a comma or a closing bracket at "2)"'),
        ("n == 'x", "a closing quote"),
        ("n > 1 \x1b", "'and' or 'or' at \"\\x1b\""),
        ("n > 1.2.3", "'1.2.3' is not a number"),
        ("local > 2023-02-29", "a day that exists"),
    ],
)
def test_the_command_names_what_it_expected(mixed, text, message):
    assert message in run("cat", mixed, "-d", "cpu", "--filter", text, status=2)[1]
