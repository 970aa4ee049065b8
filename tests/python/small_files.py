"""Small sound files and pages of every kind, for the fuzzer to start from and for damage."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import alp_writer
import page_streams as streams
import page_writer as pw
import random_tables as tables
from random_tables import pick
from reading import write_with_pyarrow

UTF8, DECIMAL, INT_8, UINT_16 = 0, 5, 15, 12
DTYPES = {pw.INT32: "i4", pw.INT64: "i8", pw.FLOAT: "f4", pw.DOUBLE: "f8"}
RUNS = [streams.mixed_runs, streams.one_packed_run, streams.repeated_runs, streams.one_value_runs]
BLOCKS = [{}, {}, {"block": 256, "miniblocks": 8}, {"block": 128, "miniblocks": 1}]

ANY_TYPE = [pw.PLAIN, pw.DICTIONARY]
ENCODINGS = {
    pw.BOOLEAN: [*ANY_TYPE, pw.RLE],
    pw.INT32: [*ANY_TYPE, pw.SPLIT, pw.DELTA],
    pw.INT64: [*ANY_TYPE, pw.SPLIT, pw.DELTA],
    pw.INT96: ANY_TYPE,
    pw.FLOAT: [*ANY_TYPE, pw.SPLIT],
    pw.DOUBLE: [*ANY_TYPE, pw.SPLIT],
    pw.BYTE_ARRAY: [*ANY_TYPE, pw.DELTA_LENGTHS, pw.DELTA_PREFIXES],
    pw.FIXED_LEN_BYTE_ARRAY: [*ANY_TYPE, pw.SPLIT, pw.DELTA_PREFIXES],
}


def distinct_values(rng, physical, count):
    """Values as page_streams.plain takes them, and their annotation."""
    decimal = {6: DECIMAL, 7: 0, 8: 10}
    if physical == pw.BOOLEAN:
        return rng.random(count) < 0.5, {}
    if physical == pw.INT96:
        days = np.zeros(count, [("nanoseconds", "i8"), ("day", "i4")])
        days["nanoseconds"], days["day"] = rng.integers(10**13, size=count), 2_450_000
        return days.view("V12"), {}
    if physical == pw.FIXED_LEN_BYTE_ARRAY:
        width = pick(rng, [1, 3, 5, 5, 16, 37])
        values = rng.integers(3, size=count * width, dtype="u1").view(f"V{width}")
        return values, pick(rng, [{}, decimal]) if width == 5 else {}
    if physical == pw.BYTE_ARRAY:
        if rng.random() < 0.15:
            return [rng.bytes(size) for size in rng.integers(1, 5, size=count)], decimal
        letters = np.array(list(pick(rng, ["ab", "ab", "aé€😀"])))
        sizes = rng.integers(pick(rng, [2, 6, 6, 80]), size=count)
        return ["".join(rng.choice(letters, n)).encode() for n in sizes], pick(rng, [{}, {6: UTF8}])
    dtype = np.dtype(DTYPES[physical])
    narrow = pick(rng, [{}, {}, {6: INT_8}, {6: UINT_16}]) if physical == pw.INT32 else {}
    return tables.random_integers(rng, dtype.itemsize * 8, count).view(dtype), narrow


def take(values, indices):
    return [values[i] for i in indices] if isinstance(values, list) else values[indices]


def small_column(rng, physical, entries, nodes=None):
    pool, annotation = distinct_values(rng, physical, pick(rng, [1, 3, 20, 70]))

    def values(count):
        return take(pool, tables.random_indices(rng, len(pool), count))

    nodes = nodes or pick(rng, list(pw.NESTINGS.values()))
    return pw.random_column(rng, nodes, entries, physical, values, annotation=annotation)


def encoder(rng, encoding, places):
    runs, blocks = pick(rng, RUNS), pick(rng, BLOCKS)
    width = min(len(places).bit_length() + pick(rng, [0, 0, 0, 9, 32]), 32)
    return {
        pw.PLAIN: streams.plain,
        pw.DICTIONARY: lambda values: streams.indices(
            [places[key_of(each)] for each in values], width, runs
        ),
        pw.RLE: lambda values: streams.with_length(runs(values.tolist(), 1)),
        pw.SPLIT: streams.split,
        alp_writer.ALP: lambda values: alp_writer.stream(
            values, pick(rng, [3, 10]), lambda part: alp_writer.vector(part, 0, 0, 7)
        ),
        pw.DELTA: lambda values: streams.deltas(values, **blocks),
        pw.DELTA_LENGTHS: lambda values: streams.delta_lengths(values, **blocks),
        pw.DELTA_PREFIXES: lambda values: streams.delta_prefixes(values, **blocks),
    }[encoding]


def key_of(value):
    return value if isinstance(value, bytes) else value.tobytes()


def random_pages(rng, column, encodings, most=3):
    """A chunk of up to `most` data pages. Most have the first of the encodings."""
    first_seen = {key_of(value): at for at, value in reversed(list(enumerate(column.values)))}
    places = {key: place for place, key in enumerate(first_seen)}
    kind = pick(rng, [pw.DATA_V1, pw.DATA_V2])
    runs = pick(rng, RUNS + [streams.legacy_packed] * (kind == pw.DATA_V1))
    cuts = sorted({*rng.integers(len(column), size=rng.integers(most)).tolist()} - {0})
    pages = []
    for part in column.cut(cuts, whole_rows=kind == pw.DATA_V2):
        encoding = encodings[0] if rng.random() < 0.6 else pick(rng, encodings)
        pages.append(part.page(encoder(rng, encoding, places), encoding, kind, runs))
    if all(page.encoding != pw.DICTIONARY for page in pages):
        return pages
    return [pw.dictionary_page(take(column.values, list(first_seen.values()))), *pages]


def sibling_of(rng, column):
    """Another leaf under the same parent, with the same levels."""
    physical = pick(rng, list(ENCODINGS))
    pool, annotation = distinct_values(rng, physical, 5)
    values = take(pool, rng.integers(5, size=len(column.values)))
    nodes = [*column.nodes[:-1], ("sibling", column.nodes[-1][1])]
    return replace(column, nodes=nodes, physical=physical, values=values, annotation=annotation)


def small_file(rng, rows=None, store_schema=None):
    """From pyarrow: a few columns of any type, with any encoding, codec and index."""
    rows = rows or pick(rng, [1, 5, 33, 33, 70, 70, 200, 1100])
    depths = rng.choice([0, 0, 1, 1, 2], pick(rng, [1, 1, 2, 3]))
    fields = [
        tables.random_field(rng, f"c{i}", depth, tables.LEAVES, fixed_lists=True)
        for i, depth in enumerate(depths)
    ]
    if rng.random() < 0.5:
        fields = [each.with_metadata({"PARQUET:field_id": str(i)}) for i, each in enumerate(fields)]
    table = tables.random_table(rng, fields, rows)
    options = tables.encoding_options(
        table,
        lambda kind: pick(rng, tables.ENCODINGS[kind]),
        use_deprecated_int96_timestamps=rng.random() < 0.2,
        store_decimal_as_integer=rng.random() < 0.5,
    )
    options |= {
        "data_page_version": pick(rng, ["1.0", "2.0"]),
        "compression": pick(rng, tables.CODECS + ["none"] * 4),
        "max_rows_per_page": rows // pick(rng, [1, 2, 5]) + 1,
        "row_group_size": rows // pick(rng, [1, 1, 2]) + 1,
        "write_page_checksum": rng.random() < 0.05,
        "write_page_index": rng.random() < 0.5,
        "store_schema": rng.random() < 0.6 if store_schema is None else store_schema,
    }
    if rng.random() < 0.2:
        options["bloom_filter_options"] = bloom_filters(table)
    return write_with_pyarrow(table, **options)


def bloom_filters(table):
    leaves = pq.read_metadata(pa.BufferReader(write_with_pyarrow(table.slice(0, 0)))).schema
    return {leaf.path: {"ndv": 8} for leaf in leaves if leaf.physical_type != "BOOLEAN"}
