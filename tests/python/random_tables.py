"""Seeded Arrow types, data and writer options."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reading import write_with_pyarrow

T = pa.types

# Around a word of bits, a delta block and a tile.
SIZES = [1, 2, 31, 32, 33, 127, 129, 257, 1023, 1024, 1025, 2047, 2049, 3072, 5000]
CODECS = ["none", "snappy", "zstd", "gzip", "brotli", "lz4"]

# pyarrow reads these back as they were written.
EXACT_LEAVES = [
    pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(),
    pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64(), pa.float16(), pa.float32(), pa.float64(),
    pa.string(), pa.large_string(), pa.binary(), pa.large_binary(),
    pa.binary(1), pa.binary(3), pa.binary(16), pa.binary(37),
    pa.date32(), pa.time32("ms"), pa.time64("us"), pa.time64("ns"),
    pa.timestamp("ms"), pa.timestamp("us", "UTC"), pa.timestamp("ns", "Asia/Tokyo"),
    pa.duration("s"), pa.duration("ns"),
    pa.decimal32(7, 2), pa.decimal64(15, 0), pa.decimal128(2, 1), pa.decimal128(9, 3),
    pa.decimal128(18, 4), pa.decimal128(23, 5), pa.decimal128(38, 10),
    pa.decimal256(5, 0), pa.decimal256(45, 9), pa.decimal256(76, 20),
    pa.dictionary(pa.int8(), pa.string()), pa.dictionary(pa.int32(), pa.string()),
    pa.dictionary(pa.uint16(), pa.binary()), pa.dictionary(pa.int64(), pa.string(), ordered=True),
]  # fmt: skip
LEAVES = [
    *EXACT_LEAVES, pa.null(), pa.date64(), pa.time32("s"), pa.timestamp("s"), pa.uuid(), pa.json_(),
    pa.dictionary(pa.int32(), pa.int64()),
]  # fmt: skip
# pyarrow can't write these inside a struct or a list.
VIEWS = [pa.string_view(), pa.binary_view()]

ENCODINGS = {
    "BOOLEAN": ["PLAIN", "RLE"],
    "INT32": ["PLAIN", "DICTIONARY", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT64": ["PLAIN", "DICTIONARY", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT96": ["PLAIN", "DICTIONARY"],
    "FLOAT": ["PLAIN", "DICTIONARY", "BYTE_STREAM_SPLIT"],
    "DOUBLE": ["PLAIN", "DICTIONARY", "BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["PLAIN", "DICTIONARY", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["PLAIN", "DICTIONARY", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}
TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_field(rng, name, depth, leaves, fixed_lists=False):
    def child(child_name):
        return random_field(rng, child_name, depth - 1, leaves, fixed_lists)

    forms = ["leaf", "leaf", "struct", "list", "large_list", "map"] + ["fixed"] * 3 * fixed_lists
    match pick(rng, forms) if depth else "leaf":
        case "struct":
            kind = pa.struct([child(f"f{i}") for i in range(rng.integers(1, 4))])
        case "list":
            kind = pa.list_(child("element"))
        case "large_list":
            kind = pa.large_list(child("element"))
        case "fixed":
            kind = pa.list_(child("element"), pick(rng, [1, 2, 3, 5]))
        case "map":
            kind = pa.map_(pick(rng, [pa.string(), pa.int32()]), child("value"))
        case _:
            kind = pick(rng, leaves)
    return pa.field(name, kind, nullable=T.is_null(kind) or rng.random() < 0.75)


def random_table(rng, fields, rows):
    return pa.table([random_array(rng, field, rows) for field in fields], schema=pa.schema(fields))


def in_runs(rng, size, draw):
    """draw(size), with values repeated in runs of a random mean length."""
    starts_run = rng.random(size) < 1 / pick(rng, [1, 1, 1, 3, 12, 100, 1500])
    return draw(size + 1)[np.cumsum(starts_run)]


def random_nulls(rng, field, size):
    share = pick(rng, [0, 0, 0.001, 0.01, 0.1, 0.1, 0.5, 0.5, 0.9, 0.995, 1]) * field.nullable
    return in_runs(rng, size, lambda count: rng.random(count) < share)


def random_array(rng, field, size):
    kind, null = field.type, random_nulls(rng, field, size)
    if T.is_null(kind):
        return pa.nulls(size)
    if not T.is_nested(kind):
        return random_leaf(rng, kind, null)
    buffers = [pa.py_buffer(np.packbits(~null, bitorder="little")) if null.any() else None]
    items = size * getattr(kind, "list_size", 1)
    if not T.is_struct(kind) and not T.is_fixed_size_list(kind):
        offsets = np.concatenate([[0], np.cumsum(random_list_sizes(rng, size) * ~null)])
        buffers.append(pa.py_buffer(offsets.astype("i8" if T.is_large_list(kind) else "i4")))
        items = int(offsets[-1])
    children = [random_array(rng, kind.field(i), items) for i in range(kind.num_fields)]
    return pa.Array.from_buffers(kind, size, buffers, children=children)


def random_list_sizes(rng, size):
    mean = pick(rng, [0.05, 1, 1, 2, 4] if size > 100 else [1, 3, 40])
    sizes = in_runs(rng, size, lambda count: rng.poisson(mean, count))
    if size and rng.random() < 0.25:
        sizes[rng.integers(size)] = pick(rng, SIZES)
    return sizes


def random_leaf(rng, kind, null):
    size = len(null)
    if isinstance(kind, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(kind, random_leaf(rng, kind.storage_type, null))
    if T.is_string_view(kind) or T.is_binary_view(kind):
        plain = pa.string() if T.is_string_view(kind) else pa.binary()
        return random_leaf(rng, plain, null).cast(kind)
    distinct = min(pick(rng, [1, 2, 5, 100, 300, 3000, 3000]), size + 1)
    if T.is_dictionary(kind):
        entries = random_values(rng, kind.value_type, distinct).unique()
        entries = entries[: 2 ** (kind.index_type.bit_width - 1) - 1]
        indices = pa.array(random_indices(rng, len(entries), size), kind.index_type, mask=null)
        return pa.DictionaryArray.from_arrays(indices, entries, ordered=kind.ordered)
    indices = pa.array(random_indices(rng, distinct, size), mask=null)
    return random_values(rng, kind, distinct).take(indices)


def random_indices(rng, distinct, size):
    if rng.random() < 0.4:
        return np.arange(size) % distinct
    return in_runs(rng, size, lambda count: rng.integers(distinct, size=count))


def random_values(rng, kind, count):
    if T.is_boolean(kind):
        return pa.array(rng.random(count) < 0.5)
    if T.is_decimal(kind):
        bound = 10 ** pick(rng, [1, kind.precision // 2, kind.precision])
        numbers = [int.from_bytes(rng.bytes(33), "big") % (2 * bound - 1) for _ in range(count)]
        return pa.array([Decimal(f"{n - bound + 1}e-{kind.scale}") for n in numbers], kind)
    if T.is_string(kind) or T.is_large_string(kind):
        return pa.array([each.decode("latin-1") for each in random_strings(rng, count)], kind)
    if T.is_binary(kind) or T.is_large_binary(kind):
        return pa.array(random_strings(rng, count), kind)
    if T.is_fixed_size_binary(kind):
        width = kind.byte_width
        return pa.array([each.ljust(width)[:width] for each in random_strings(rng, count)], kind)
    numbers = random_integers(rng, kind.bit_width, count)
    if T.is_time(kind):
        numbers %= 86_400 * TICKS[kind.unit]
    elif T.is_timestamp(kind) and kind.unit != "ns":  # INT96 is read as nanoseconds
        numbers = np.fmod(numbers, 9 * 10**9 * TICKS[kind.unit])
    elif T.is_date64(kind):
        numbers = np.fmod(numbers, 10**6) * 86_400_000
    return pa.array(numbers).view(kind)


def random_integers(rng, bits, count):
    """Of any width, as they come or as steps, at times with the extremes among them."""
    limits = np.iinfo(f"int{bits}")
    numbers = rng.integers(limits.min, limits.max, count, limits.dtype, endpoint=True)
    numbers >>= pick(rng, [0, int(rng.integers(bits))])
    if rng.random() < 0.4:
        numbers = np.cumsum(np.abs(numbers), dtype=limits.dtype)
    if count and rng.random() < 0.3:
        numbers[rng.integers(count, size=3)] = [limits.min, limits.max, -1]
    return numbers


def random_strings(rng, count):
    """Each may begin like the one before it."""
    longest, sharing = pick(rng, [1, 4, 12, 40, 150]), pick(rng, [0, 0.5, 1])
    letters = rng.bytes(count + longest)
    strings, before = [], b""
    for at, (kept, added) in enumerate(rng.integers(longest + 1, size=(count, 2)).tolist()):
        before = before[: int(kept * sharing)] + letters[at : at + added]
        strings.append(before)
    return strings


def encoding_options(table, choose, **options):
    """Writer options in which each leaf has the encoding that choose(physical type) gives."""
    leaves = pq.read_metadata(pa.BufferReader(write_with_pyarrow(table.slice(0, 0), **options)))
    chosen = {leaf.path: choose(leaf.physical_type) for leaf in leaves.schema}
    return {
        "use_dictionary": [path for path, name in chosen.items() if name == "DICTIONARY"],
        "column_encoding": {path: name for path, name in chosen.items() if name != "DICTIONARY"},
        **options,
    }


def random_page_options(rng, rows):
    least = rows // 100 + 1  # bounds the number of pages
    return {
        "data_page_version": pick(rng, ["1.0", "2.0"]),
        "compression": pick(rng, CODECS + ["none"] * 3),
        "data_page_size": pick(rng, [64, 1000, 10_000, 1 << 20, 1 << 20]),
        "write_batch_size": max(pick(rng, [1, 7, 32, 1000, 1024, 1025]), least),
        "max_rows_per_page": max(pick(rng, [*SIZES, *[1 << 20] * 10]), least),
        "dictionary_pagesize_limit": pick(rng, [16, 600, 1 << 20, 1 << 20]),
        "write_page_checksum": rng.random() < 0.3,
        "write_page_index": rng.random() < 0.3,
        "write_statistics": rng.random() < 0.5,
    }
