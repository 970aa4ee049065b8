"""Random tables, written by pyarrow with random options. A test's number is its seed."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetry
from comparison import assert_same
from random_tables import (
    ENCODINGS,
    EXACT_LEAVES,
    LEAVES,
    SIZES,
    VIEWS,
    encoding_options,
    pick,
    random_field,
    random_page_options,
    random_table,
)
from reading import assert_reads_as, on_gpu, random_range, read_with_pyarrow, write_with_pyarrow


def write_randomly(rng, table, **options):
    rows = table.num_rows
    group_rows = max(pick(rng, [rows, rows, rows // 2 + 1, *SIZES[-8:]]), rows // 8)
    options = encoding_options(table, lambda kind: pick(rng, ENCODINGS[kind]), **options)
    options |= random_page_options(rng, rows)
    return write_with_pyarrow(table, row_group_size=group_rows, **options)


def write_and_predict(rng, table, **options):
    """A file, and pyarrow's reading of each row group.

    pyarrow reads a twin with ordinary pages, as it can't read all that it writes: delta strings
    into a dictionary, or a page of no values.
    """
    data = write_randomly(rng, table, **options)
    rows = pq.read_metadata(pa.BufferReader(data)).row_group(0).num_rows
    return data, read_with_pyarrow(write_with_pyarrow(table, row_group_size=rows, **options))


def random_file(rng):
    fields = [
        random_field(rng, f"c{i}", depth, LEAVES if depth else LEAVES + VIEWS)
        for i, depth in enumerate(rng.integers(4, size=rng.integers(1, 6)))
    ]
    options = {
        "store_decimal_as_integer": rng.random() < 0.5,
        "use_deprecated_int96_timestamps": rng.random() < 0.2,
        "store_schema": rng.random() < 0.8,
    }
    if rng.random() < 0.2:
        options |= {"version": "1.0", "coerce_timestamps": "us", "allow_truncated_timestamps": True}
    return write_and_predict(rng, random_table(rng, fields, pick(rng, SIZES)), **options)


def random_part(rng, field, chunks):
    """The name of a field or of one inside its structs, and what reading that gives."""
    if not pa.types.is_struct(field.type) or rng.random() < 0.3:
        return field.name, field, chunks
    index = int(rng.integers(field.type.num_fields))
    name, child, parts = random_part(rng, field.type[index], [c.field(index) for c in chunks])
    chunks = [
        pa.StructArray.from_arrays([part], fields=[child], mask=chunk.is_null())
        for part, chunk in zip(parts, chunks, strict=True)
    ]
    return f"{field.name}.{name}", field.with_type(pa.struct([child])), chunks


@pytest.mark.parametrize("seed", range(400))
def test_any_schema(read, seed):
    rng = np.random.default_rng(seed)
    data, groups = random_file(rng)
    assert_reads_as(read, data, pa.concat_tables(groups), rng)


@pytest.mark.parametrize("seed", range(1000, 1150))
def test_columns_row_groups_and_rows(read, seed):
    rng = np.random.default_rng(seed)
    data, groups = random_file(rng)
    row_groups = rng.permutation(len(groups))[: rng.integers(len(groups)) + 1].tolist()
    table = pa.concat_tables(groups[index] for index in row_groups)
    columns = rng.permutation(table.num_columns)[: rng.integers(table.num_columns) + 1].tolist()
    parts = [random_part(rng, table.field(i), table.column(i).chunks) for i in columns]
    names, fields, chunks = zip(*parts, strict=True)
    want = pa.table([pa.chunked_array(each) for each in chunks], schema=pa.schema(fields))
    skip, count = random_range(rng, want.num_rows)

    options = {"columns": names, "row_groups": row_groups, "skip_rows": skip}
    assert_same(read(data, **options), want.slice(skip), options)
    assert_same(read(data, **options, num_rows=count), want.slice(skip, count), (options, count))


@pytest.mark.parametrize("seed", range(2000, 2100))
def test_fixed_size_lists(read, seed):
    """Against the table that was written, as pyarrow can't read all of these back."""
    rng = np.random.default_rng(seed)
    item = random_field(rng, "element", rng.integers(3), EXACT_LEAVES, fixed_lists=True)
    fields = [
        pa.field("fixed", pa.list_(item, pick(rng, [1, 2, 3, 7, 33]))),
        random_field(rng, "any", 3, EXACT_LEAVES, fixed_lists=True),
    ]
    table = random_table(rng, fields, pick(rng, SIZES[:11]))
    assert_reads_as(read, write_randomly(rng, table), table, rng)


@pytest.mark.parametrize("kind", LEAVES, ids=str)
def test_each_type(read, kind):
    rng = np.random.default_rng(LEAVES.index(kind))
    data, groups = write_and_predict(rng, random_table(rng, nestings(kind), 2049))
    assert_reads_as(read, data, pa.concat_tables(groups), rng)


def nestings(kind):
    required = pa.field("required", kind, nullable=pa.types.is_null(kind))
    return [
        required,
        pa.field("optional", kind),
        pa.field("struct", pa.struct([required, ("optional", kind)])),
        pa.field("list", pa.list_(kind)),
        pa.field("lists", pa.list_(pa.list_(required)), nullable=False),
    ]


STORED_AS = {
    "BOOLEAN": [pa.bool_()],
    "INT32": [pa.int32(), pa.int8(), pa.decimal128(9, 2)],
    "INT64": [pa.int64(), pa.decimal256(18, 2)],
    "INT96": [pa.timestamp("ns")],
    "FLOAT": [pa.float32()],
    "DOUBLE": [pa.float64()],
    "BYTE_ARRAY": [pa.string(), pa.large_binary(), pa.dictionary(pa.int32(), pa.string())],
    "FIXED_LEN_BYTE_ARRAY": [pa.binary(5), pa.float16(), pa.decimal128(25, 3)],
}
ENCODED_TYPES = [
    (physical, kind, encoding)
    for physical, kinds in STORED_AS.items()
    for kind in kinds
    for encoding in ENCODINGS[physical]
]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("case", ENCODED_TYPES, ids=lambda case: "-".join(map(str, case)))
def test_each_encoding_of_each_physical_type(read, case, version):
    physical, kind, encoding = case
    rng = np.random.default_rng([ENCODED_TYPES.index(case), int(version[0])])
    table = random_table(rng, nestings(kind), pick(rng, SIZES[-6:]))
    options = random_page_options(rng, table.num_rows) | {"data_page_version": version}
    options |= encoding_options(
        table,
        lambda _: encoding,
        store_decimal_as_integer=True,
        use_deprecated_int96_timestamps=True,
    )
    data = write_with_pyarrow(table, **options)
    chunk = pq.read_metadata(pa.BufferReader(data)).row_group(0).column(0)
    assert chunk.physical_type == physical
    assert encoding.replace("DICTIONARY", "RLE_DICTIONARY") in chunk.encodings
    assert_reads_as(read, data, table, rng)


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("page_rows", [32, 1023, 1024, 1025])
def test_ranges_at_the_edges_of_pages_and_tiles(read, rows, page_rows):
    rng = np.random.default_rng([rows, page_rows])
    table = random_table(rng, nestings(pick(rng, [pa.int32(), pa.string(), pa.bool_()])), rows)
    options = encoding_options(table, lambda kind: pick(rng, ENCODINGS[kind]))
    data = write_with_pyarrow(table, max_rows_per_page=page_rows, compression="none", **options)
    for skip, count in [(0, rows + 1), (page_rows - 1, 2), (page_rows, page_rows), (1, 1024)]:
        want = table.slice(min(skip, rows), count)
        assert_same(read(data, skip_rows=skip, num_rows=count), want, (skip, count))


@pytest.mark.parametrize("kind", [pa.int64(), pa.string(), pa.binary(6)], ids=str)
@pytest.mark.parametrize("as_dictionary", [False, True])
def test_a_dictionary_that_falls_back_inside_each_chunk(read, kind, as_dictionary):
    rng = np.random.default_rng(0)
    numbers = pa.array(rng.integers(10**5, 10**5 + 3000, 9000), mask=rng.random(9000) < 0.1)
    values = numbers.cast(pa.string()).cast(kind)
    schema = pa.schema({"a": pa.dictionary(pa.int16(), kind) if as_dictionary else kind})
    file = pa.BufferOutputStream()
    options = {"dictionary_pagesize_limit": 2000, "write_batch_size": 100, "data_page_size": 500}
    with pq.ParquetWriter(file, schema, **options) as writer:
        for start in range(0, 9000, 3000):
            pieces = [values[at : at + 500] for at in range(start, start + 3000, 500)]
            if as_dictionary:
                pieces = [piece.dictionary_encode().cast(schema[0].type) for piece in pieces]
            writer.write_table(pa.table([pa.chunked_array(pieces)], schema=schema))
    data = file.getvalue().to_pybytes()
    assert_reads_as(read, data, pa.concat_tables(read_with_pyarrow(data)), rng, ranges=5)


def test_row_groups_whose_dictionaries_outgrow_the_index_type(read):
    kind = pa.dictionary(pa.int8(), pa.string())
    chunks = [pa.array([f"{i * 70 + j}" for j in range(100)]).cast(kind) for i in range(5)]
    table = pa.table({"a": pa.chunked_array(chunks)})
    got = read(write_with_pyarrow(table, row_group_size=100))
    assert_same(got, table)
    assert len(got["a"].chunk(0).dictionary) == 380


@pytest.mark.parametrize("depth", [8, 20, 31])
def test_deep_nesting(read, depth):
    rng = np.random.default_rng(depth)
    array = pa.array(range(3000), mask=rng.random(3000) < 0.1)
    for level in range(depth):
        null = rng.random(len(array)) < 0.03
        if level % 2:
            array = pa.StructArray.from_arrays([array], ["s"], mask=pa.array(null))
        else:
            offsets = np.cumsum([0, *rng.poisson(1, len(array)) * ~null]).clip(max=len(array))
            array = pa.ListArray.from_arrays(offsets, array, mask=pa.array(null))
    table = pa.table({"a": array})
    assert_reads_as(read, write_with_pyarrow(table, data_page_size=2000), table, rng)


def test_a_table_without_rows(read):
    schema = pa.schema([(f"c{i}", kind) for i, kind in enumerate(LEAVES)] + nestings(pa.string()))
    data = write_with_pyarrow(schema.empty_table())
    assert_same(read(data), pq.read_table(pa.BufferReader(data)))


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
@pytest.mark.parametrize("misalignment", range(5))
def test_a_gpu_buffer_at_any_address(device, misalignment):
    pytest.importorskip("cupy")
    data, groups = random_file(np.random.default_rng(misalignment))
    buffer = on_gpu(bytes(misalignment) + data)[misalignment:]
    for reader in (device, "cpu"):
        got = parquetry.read(buffer, device=reader).to_arrow()
        assert_same(got, pa.concat_tables(groups), reader)
