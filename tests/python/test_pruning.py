"""Which statistics, bloom filters and page indexes spare a read, and that no result changes."""

import math
import os
import struct
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import page_writer as w
import parquetry
from filtering import (
    assert_filters_match,
    expected_rows,
    flat_columns,
    matching_rows,
    random_filter,
)
from page_writer import Long, thrift
from random_tables import random_values
from reading import write_with_pyarrow

ARROW, JAVA = b"parquet-cpp-arrow version 20.0.0", b"parquet-mr version 1.15.2 (build 859e)"
BY_TYPE, TOTAL, UNKNOWN_ORDER = {1: {}}, {2: {}}, {9: {}}


def i32(value):
    return struct.pack("<i", value)


def f64(value):
    return struct.pack("<d", value)


# A physical type with more of its SchemaElement, a PLAIN value, and that value as a literal.
SEVEN = {1: w.INT32}, i32(7), 7
UNSIGNED = {1: w.INT32, 6: 13}, i32(7), 7
BYTE = {1: w.INT32, 6: 15}, i32(7), 7
REAL = {1: w.DOUBLE}, f64(7), 7
ZERO = {1: w.DOUBLE}, f64(-0.0), 0
TEXT = {1: w.BYTE_ARRAY, 6: 0}, i32(1) + b"z", "z"
DECIMAL = {1: w.FIXED_LEN_BYTE_ARRAY, 2: 2, 6: 5, 7: 0, 8: 4}, b"\0\7", 7
SHORT_DECIMAL = {1: w.BYTE_ARRAY, 6: 5, 7: 0, 8: 4}, i32(1) + b"\7", 7
INTERVAL = {1: w.FIXED_LEN_BYTE_ARRAY, 2: 12, 6: 21}, b"z" * 12, b"z" * 12
INT96 = {1: w.INT96}, bytes(8) + i32(2_440_588), np.datetime64(0, "s")


def one_value(column, statistics=None, writer=ARROW, order=BY_TYPE, indexes=None, bloom=None):
    """A file with the column's value and a null, whatever the statistics say."""
    element, plain, _ = column
    page = w.Page(2, plain, definitions=i32(2) + b"\3\1").serialize()
    file = b"PAR1" + page
    sizes = {5: Long(2), 6: Long(len(page)), 7: Long(len(page)), 9: Long(4)}
    described = {1: element[1], 2: [w.PLAIN], 3: [b"a"], 4: 0, 12: statistics} | sizes
    chunk = {2: Long(0), 3: described}
    if indexes:
        location = {1: Long(4), 2: len(page), 3: Long(0)} | indexes.get("location", {})
        for number, index in [(4, {1: [location]}), (6, indexes["column"])]:
            part = index if isinstance(index, bytes) else thrift(index)
            chunk |= {number: Long(len(file)), number + 1: len(part)}
            file += part
        chunk |= indexes.get("chunk", {})
    if bloom:
        described[14] = Long(len(file))
        file += thrift({1: 32, 2: {1: {}}, 3: {1: {}}, 4: {1: {}}} | bloom) + bytes(32)
    schema = [{4: b"schema", 5: 1}, {3: w.OPTIONAL, 4: b"a"} | element]
    groups = [{1: [chunk], 2: Long(len(page)), 3: Long(2)}]
    footer = thrift({1: 1, 2: schema, 3: Long(2), 4: groups, 6: writer, 7: order and [order]})
    return file + footer + i32(len(footer)) + b"PAR1"


def bounds(low, high):
    return {6: low, 5: high}


def column_index(null_page, low, high, nulls=None):
    """Of one page. A list of booleans has a byte for each."""
    rest = thrift({1: True, 2: [low], 3: [high], 4: 0, 5: nulls and [Long(nulls)]})[1:]
    return {"column": bytes([0x19, 0x11, 1 if null_page else 2]) + rest}


ONE_TO_TWO = bounds(i32(1), i32(2))
OLD_JAVA = {"writer": b"parquet-mr version 1.9.0 (build 38262e2)"}


@pytest.mark.parametrize(
    ("column", "statistics", "options", "believed"),
    [
        (SEVEN, ONE_TO_TWO, {}, True),
        (SEVEN, ONE_TO_TWO, {"order": None} | OLD_JAVA, True),
        (SEVEN, ONE_TO_TWO, {"order": UNKNOWN_ORDER}, False),
        (SEVEN, ONE_TO_TWO, {"writer": b"fastparquet-python version 2024.2.0"}, False),
        (SEVEN, {2: i32(1), 1: i32(2)}, {"order": None, "writer": None}, True),
        (SEVEN, bounds(i32(9), i32(2)), {}, False),
        (SEVEN, bounds(b"\1", b"\2"), {}, False),
        (SEVEN, {3: Long(2)}, {}, True),
        (SEVEN, {3: Long(1)}, {}, False),
        (UNSIGNED, bounds(i32(8), i32(-1)), {}, True),
        (UNSIGNED, ONE_TO_TWO, {"order": None}, False),
        (UNSIGNED, ONE_TO_TWO, OLD_JAVA, False),
        (UNSIGNED, {2: i32(1), 1: i32(2)}, {}, False),
        (BYTE, bounds(i32(8), i32(300)), {}, False),
        (REAL, bounds(f64(1), f64(2)), {"order": TOTAL, "writer": JAVA}, True),
        (REAL, bounds(f64(8), f64(math.nan)), {}, False),
        (REAL, bounds(f64(-math.nan), f64(2)), {}, False),
        (ZERO, bounds(f64(0.0), f64(2)), {}, False),
        (TEXT, bounds(b"", b"y\xff"), {}, True),
        (TEXT, bounds(b"a", b"b"), OLD_JAVA, False),
        (TEXT, bounds(b"a", b"b"), {"writer": b"parquet-cpp version 1.2.0"}, False),
        (TEXT, bounds(b"a", b"b"), {"writer": b"parquet-cpp-arrow version 11.0.0"}, False),
        (SHORT_DECIMAL, bounds(b"\1", b"\2"), {"writer": JAVA}, True),
        (SHORT_DECIMAL, bounds(b"\1", b"\2"), {"writer": b"parquet-rs version 57.0.0"}, False),
        (UNSIGNED, ONE_TO_TWO, {"writer": b"parquet-rs version 12.0.0"}, False),
        (TEXT, {2: b"a", 1: b"b"}, {}, False),
        (DECIMAL, bounds(b"\xff\0", b"\0\2"), {}, True),
        (DECIMAL, bounds(b"\0", b"\1"), {}, False),
        (DECIMAL, bounds(b"\0\1", b"\0\2"), {"writer": b"parquet-cpp version 1.5.1"}, False),
        (DECIMAL, bounds(b"\0\1", b"\0\2"), {"writer": b"Polars"}, False),
        (INTERVAL, bounds(b"a" * 12, b"b" * 12), {}, False),
        (INT96, bounds(bytes(11) + b"\1", bytes(11) + b"\2"), {}, False),
        (SEVEN, None, {"indexes": column_index(False, i32(1), i32(2))}, True),
        (SEVEN, None, {"indexes": column_index(True, b"", b"", 2)}, True),
        (SEVEN, None, {"indexes": column_index(True, b"", b"", -1)}, False),
        (TEXT, None, {"indexes": column_index(False, b"", b"")}, False),
        (SEVEN, None, {"bloom": {1: 32}}, True),
        (SEVEN, None, {"bloom": {3: {2: {}}}}, False),
        (ZERO, None, {"bloom": {1: 32}}, False),
    ],
)
def test_which_claims_are_believed(device, column, statistics, options, believed):
    """Each file claims not to have its value, so a read that is spared shows as a missing row."""
    data = one_value(column, statistics, **options)
    assert matching_rows(data, [("a", "==", column[2])], device) == ([] if believed else [0])


@pytest.mark.parametrize(
    ("statistics", "writer", "rows"),
    [
        ({3: Long(0)}, ARROW, []),
        ({3: Long(0)}, b"parquet-cpp-arrow version 5.0.0", [1]),
        (ONE_TO_TWO, ARROW, [1]),
    ],
)
def test_which_null_counts_are_believed(device, statistics, writer, rows):
    data = one_value(SEVEN, statistics, writer, bloom={1: 32})
    assert matching_rows(data, [("a", "in", [None])], device) == rows


@pytest.mark.parametrize(("nans", "rows"), [(None, [0]), (Long(1), [0]), (Long(0), [])])
def test_bounds_say_nothing_of_nans(device, nans, rows):
    data = one_value(({1: w.DOUBLE}, f64(math.nan), None), bounds(f64(1), f64(1)) | {9: nans})
    assert matching_rows(data, [("a", "!=", 1)], device) == rows


GOOD_INDEX = column_index(False, i32(7), i32(7))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"indexes": {"column": GOOD_INDEX["column"][:-3]}}, "column index is malformed"),
        ({"indexes": {"column": {2: [b"a", b"b"]}}}, "column index is malformed"),
        ({"indexes": GOOD_INDEX | {"chunk": {7: 1 << 30}}}, "column index lies outside"),
        ({"indexes": GOOD_INDEX | {"chunk": {4: Long(-8)}}}, "offset index lies outside"),
        ({"indexes": GOOD_INDEX | {"chunk": {5: 3}}}, "offset index is malformed"),
        ({"indexes": GOOD_INDEX | {"location": {3: Long(1)}}}, "offset index gives page 0 a wrong"),
        ({"indexes": GOOD_INDEX | {"location": {2: 1 << 30}}}, "offset index gives page 0 a wrong"),
        ({"bloom": {1: 64}}, "bloom filter claims 64 bytes"),
        ({"bloom": {1: 31}}, "bloom filter claims 31 bytes"),
        ({"bloom": {4: None}}, "bloom filter is malformed"),
    ],
)
def test_malformed_indexes(device, options, message):
    data = one_value(SEVEN, **options)
    assert parquetry.read(data, device=device).num_rows == 2
    with pytest.raises(parquetry.CorruptFileError, match=f"row group 0, column 'a': its {message}"):
        matching_rows(data, [("a", "==", 7)], device)


def bytes_read_by_process():
    lines = Path("/proc/self/io").read_text().splitlines()
    return int(dict(line.split(": ") for line in lines)["rchar"])


@pytest.mark.parametrize("options", [{"write_page_index": True}, {"row_group_size": 5000}], ids=str)
def test_a_hundredth_of_a_sorted_column_reads_little(device, tmp_path, options):
    rows, path = 1_000_000, tmp_path / "sorted.parquet"
    table = pa.table({"a": np.arange(rows), "b": np.random.default_rng(0).random(rows)})
    pq.write_table(table, path, use_dictionary=False, max_rows_per_page=5000, **options)
    filters = [("a", ">=", 333_333), ("a", "<", 343_333)]
    assert parquetry.read(path, filters=filters, device=device).to_arrow() == table[333_333:343_333]
    before = bytes_read_by_process()
    parquetry.read(path, filters=filters, device=device)
    assert bytes_read_by_process() - before < path.stat().st_size / 20


@pytest.mark.parametrize(
    "kind",
    [pa.int16(), pa.uint32(), pa.int64(), pa.float32(), pa.float64(), pa.string(), pa.binary(16),
     pa.decimal128(20, 2), pa.timestamp("ns")],
    ids=str,
)  # fmt: skip
def test_bloom_filters_spare_row_groups(device, kind):
    numbers = pa.array(np.random.default_rng(0).permutation(2000) - 1000 * (kind != pa.uint32()))
    if pa.types.is_fixed_size_binary(kind):
        numbers = pa.array([f"{number:16}".encode() for number in numbers.to_pylist()])
    values = (
        numbers.cast(pa.int32()).cast(kind) if pa.types.is_decimal(kind) else numbers.cast(kind)
    )
    blooms = {"a": {"ndv": 200, "fpp": 0.0001}}
    data = write_with_pyarrow(
        pa.table({"a": values}), row_group_size=200, bloom_filter_options=blooms
    )
    damaged = bytearray(data)
    for group in [0, 1, 2, 4, 5, 6, 8, 9]:
        start = pq.read_metadata(pa.BufferReader(data)).row_group(group).column(0).data_page_offset
        damaged[start : start + 8] = b"\xff" * 8
    with pytest.raises(parquetry.CorruptFileError):
        parquetry.read(damaged, device=device)
    assert matching_rows(damaged, [("a", "in", values.take([650, 1450]))], device) == [650, 1450]


def test_files_with_narrower_or_missing_columns(device, tmp_path):
    rng = np.random.default_rng(2)
    narrow = {"n": pa.uint8(), "x": pa.float32(), "d": pa.decimal128(5, 1)}
    wide = {"n": pa.int64(), "x": pa.float64(), "d": pa.decimal128(30, 4), "only": pa.string()}
    for part, kinds in enumerate([narrow, wide, narrow]):
        table = pa.table(
            {name: random_values(rng, kind, 99).sort() for name, kind in kinds.items()}
        )
        (tmp_path / f"part={part}").mkdir()
        pq.write_table(
            table,
            tmp_path / f"part={part}" / "file.parquet",
            row_group_size=20,
            max_rows_per_page=5,
            write_page_index=True,
            bloom_filter_options={name: {"ndv": 20} for name in kinds},
        )
    whole = parquetry.read(tmp_path, device="cpu").to_arrow()
    columns = flat_columns(whole)
    for filters in (random_filter(rng, columns) for _ in range(100)):
        got = parquetry.read(tmp_path, ["n"], filters=filters, device=device).to_arrow()
        assert got["n"].to_pylist() == [
            whole["n"][i].as_py() for i in expected_rows(columns, filters)
        ]


@pytest.mark.parametrize("writer", ["duckdb", "polars"])
def test_other_writers(device, tmp_path, writer):
    library, rng, path = pytest.importorskip(writer), np.random.default_rng(1), tmp_path / "file"
    kinds = [
        pa.bool_(), pa.int8(), pa.uint8(), pa.int32(), pa.uint32(), pa.int64(), pa.uint64(),
        pa.float32(), pa.float64(), pa.string(), pa.binary(), pa.timestamp("us"), pa.time64("us"),
        pa.decimal128(4, 1), pa.decimal128(18, 4), pa.decimal128(30, 5),
    ]  # fmt: skip
    runs = pa.array(np.arange(8192) // 40, mask=np.arange(8192) % 3000 < 300)
    table = pa.table({str(kind): random_values(rng, kind, 205).take(runs) for kind in kinds})
    if writer == "duckdb":
        library.from_arrow(table).write_parquet(str(path), row_group_size=2048)
    else:
        library.from_arrow(table).write_parquet(path, row_group_size=2048, data_page_size=256)
    assert_filters_match(path, device, rng, 300)


def test_corpus(device):
    corpus = os.environ.get("PARQUETRY_CORPUS")
    if not corpus:
        pytest.skip("set PARQUETRY_CORPUS to the corpus's folder")
    paths = sorted(Path(corpus).glob("*/*.parquet"))
    assert paths
    for path in paths:
        if "corrupt" not in path.name and "large_string" not in path.name:
            assert_filters_match(path, device, np.random.default_rng(0), 20)
