"""Bad pages give an error that names their place and the cause."""

import base64
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import page_streams as streams
import page_writer as pw
from comparison import assert_same
from page_streams import delta_header, repeated_run, with_length
from page_writer import NESTINGS, Group, dictionary_page, full_column, write_groups, write_pages
from parquetry import CorruptFileError, UnsupportedError
from reading import read_with_pyarrow

COUNT = 3000
NUMBERS = np.arange(COUNT, dtype=np.int64) ** 2
STRINGS = [b"string %d" % number for number in NUMBERS]
FIXED = NUMBERS.astype(">i8").view("V8")
BOOLEANS = NUMBERS % 3 == 0

each_nesting = pytest.mark.parametrize("nesting", ["required", "struct", "list"])


def chunk_name(path, group=0):
    return rf"""row group {group}, column ['"]{path}['"]"""


def error_at(column, page, cause, group=0, kind=CorruptFileError):
    place = f"{chunk_name(re.escape(column.path), group)}, page {page}"
    return pytest.raises(kind, match=rf": {place}: .*(?i:{cause})")


def after_good_pages(column, bad, codec=None):
    """The bad page is page 2 of row group 1, after a dictionary of 100 entries and a good page."""
    good = [dictionary_page(column.values[:100]), column.page()]
    groups = [Group(column.rows, [good]), Group(2 * column.rows, [[*good, bad]])]
    return write_groups([column], groups, codec)


@pytest.fixture
def refuse(read):
    def refuse(column, bad, cause, codec=None, kind=CorruptFileError):
        data = after_good_pages(column, bad, codec)
        with error_at(column, 2, cause, group=1, kind=kind):
            read(data)
        assert read(data, row_groups=[0]).num_rows == column.rows
        return data

    return refuse


def with_values(column, values, encoding):
    return column.page(lambda _: values, encoding)


def first_hundred(values):
    return streams.indices(np.arange(len(values)) % 100, 7)


def boolean_runs(values):
    return with_length(streams.mixed_runs(values, 1))


VALUE_STREAMS = {
    "plain numbers": (pw.INT64, NUMBERS, streams.plain, pw.PLAIN),
    "plain booleans": (pw.BOOLEAN, BOOLEANS, streams.plain, pw.PLAIN),
    "plain strings": (pw.BYTE_ARRAY, STRINGS, streams.plain, pw.PLAIN),
    "plain fixed": (pw.FIXED_LEN_BYTE_ARRAY, FIXED, streams.plain, pw.PLAIN),
    "boolean runs": (pw.BOOLEAN, BOOLEANS, boolean_runs, pw.RLE),
    "number indices": (pw.INT64, np.resize(NUMBERS[:100], COUNT), first_hundred, pw.DICTIONARY),
    "string indices": (pw.BYTE_ARRAY, STRINGS[:100] * 30, first_hundred, pw.DICTIONARY),
    "deltas": (pw.INT64, NUMBERS, streams.deltas, pw.DELTA),
    "delta lengths": (pw.BYTE_ARRAY, STRINGS, streams.delta_lengths, pw.DELTA_LENGTHS),
    "delta prefixes": (pw.BYTE_ARRAY, STRINGS, streams.delta_prefixes, pw.DELTA_PREFIXES),
    "fixed prefixes": (pw.FIXED_LEN_BYTE_ARRAY, FIXED, streams.delta_prefixes, pw.DELTA_PREFIXES),
}


def assert_bounded_read_succeeds(read, data, column, rows):
    (want,) = read_with_pyarrow(write_pages(column, [column.page()]))
    assert_same(read(data, skip_rows=2 * column.rows, num_rows=rows), want.slice(0, rows))


@each_nesting
@pytest.mark.parametrize("stream", VALUE_STREAMS)
@pytest.mark.parametrize("held", [0, 1024, 1504, COUNT - 8])
def test_fewer_values_than_the_levels_ask_for(read, refuse, nesting, stream, held):
    physical, values, encode, encoding = VALUE_STREAMS[stream]
    column = full_column(physical, values, nesting)
    data = refuse(column, with_values(column, encode(values[:held]), encoding), "values")
    assert_bounded_read_succeeds(read, data, column, held)
    with error_at(column, 2, "values", group=1):
        read(data, skip_rows=2 * COUNT + held + 7, num_rows=1)


@pytest.mark.parametrize("stream", sorted(VALUE_STREAMS.keys() - {"boolean runs"}))
def test_a_value_stream_that_is_cut_off(read, refuse, stream):
    physical, values, encode, encoding = VALUE_STREAMS[stream]
    column = full_column(physical, values, "optional")
    whole = encode(values)
    data = refuse(column, with_values(column, whole[: len(whole) * 9 // 10], encoding), "value|len")
    assert_bounded_read_succeeds(read, data, column, 1100)


@each_nesting
@pytest.mark.parametrize("error", [-8000, -8, -1, 1, 8])
def test_byte_streams_of_another_size(read, refuse, nesting, error):
    """Even their first value is unknown, as the page's size says where each stream starts."""
    column = full_column(pw.INT64, NUMBERS, nesting)
    stream = (streams.split(NUMBERS) + bytes(8))[: 8 * COUNT + error]
    data = refuse(column, with_values(column, stream, pw.SPLIT), "values")
    with error_at(column, 2, "values", group=1):
        read(data, skip_rows=2 * COUNT, num_rows=1)


def one_block(block, miniblocks, widths):
    return delta_header(block, miniblocks, COUNT, 0) + b"\0" + bytes(widths) + bytes(70_000)


BAD_DELTAS = {
    "block size of 2^32": (one_block(2**32, 4, [1] * 4), "block"),
    "block size of 2^32 + 128": (one_block(2**32 + 128, 4, [1] * 4), "block"),
    "block size of 2^63": (one_block(2**63, 4, [1] * 4), "block"),
    "block size of 0": (one_block(0, 4, [1] * 4), "block"),
    "block size of 100": (one_block(100, 4, [1] * 4), "block"),
    "no miniblocks": (one_block(128, 0, []), "block"),
    "2^32 + 4 miniblocks": (one_block(128, 2**32 + 4, [1] * 4), "block"),
    "uneven miniblocks": (one_block(128, 3, [1] * 3), "block"),
    "miniblock of 2^32 bytes": (one_block(2**30, 1, [32]), "miniblock"),
    "miniblock of 2^34 bytes": (one_block(2**31, 1, [64]), "miniblock"),
    "width of 65": (one_block(128, 4, [1, 1, 65, 1]), "width|64"),
    "width of 255": (one_block(4096, 1, [255]), "width|64"),
    "endless varint": (b"\x80" * 40, "header"),
    "half a header": (b"\x80\x01\x04", "header"),
}


@pytest.mark.parametrize("case", BAD_DELTAS)
@pytest.mark.parametrize("place", ["numbers", "lengths", "prefixes", "suffixes"])
def test_bad_delta_blocks(refuse, case, place):
    stream, cause = BAD_DELTAS[case]
    if place == "numbers":
        column, encoding = full_column(pw.INT64, NUMBERS, "struct"), pw.DELTA
    else:
        column = full_column(pw.BYTE_ARRAY, STRINGS, "struct")
        encoding = pw.DELTA_LENGTHS if place == "lengths" else pw.DELTA_PREFIXES
    if place == "suffixes":
        stream = streams.deltas(np.zeros(COUNT, np.int32)) + stream
    refuse(column, with_values(column, stream, encoding), cause)


def arrow_schema(kind):
    return {b"ARROW:schema": base64.b64encode(pa.schema({"a": kind}).serialize())}


@each_nesting
@pytest.mark.parametrize("stream", ["number indices", "string indices"])
@pytest.mark.parametrize("runs", [streams.one_packed_run, streams.repeated_runs])
@pytest.mark.parametrize(("index", "width"), [(100, 7), (2**31, 32), (2**32 - 1, 32)])
def test_an_index_past_the_dictionary(read, refuse, nesting, stream, runs, index, width):
    column = full_column(*VALUE_STREAMS[stream][:2], nesting)
    indices = np.arange(COUNT) % 100
    indices[2050] = index
    bad = with_values(column, streams.indices(indices, width, runs), pw.DICTIONARY)
    assert_bounded_read_succeeds(read, refuse(column, bad, "index"), column, 2050)


@pytest.mark.parametrize("entries", [0, 99])
def test_an_index_past_a_dictionary_that_is_kept(read, entries):
    column = full_column(pw.BYTE_ARRAY, STRINGS, "optional")
    pages = [dictionary_page(STRINGS[:entries]), column.page(first_hundred, pw.DICTIONARY)]
    schema = arrow_schema(pa.dictionary(pa.int32(), pa.binary()))
    with error_at(column, 1, "index"):
        read(write_pages(column, pages, key_values=schema))


def test_indices_wider_than_32_bits(refuse):
    column = full_column(pw.INT64, NUMBERS)
    refuse(
        column, with_values(column, b"\x21" + repeated_run(0, COUNT, 33), pw.DICTIONARY), "32|wid"
    )


@pytest.mark.parametrize("stream", ["number indices", "string indices"])
def test_bad_dictionary_pages(read, stream):
    column = full_column(*VALUE_STREAMS[stream][:2])
    dictionary, page = (
        dictionary_page(column.values[:100]),
        column.page(first_hundred, pw.DICTIONARY),
    )
    with error_at(column, 0, "dictionary"):
        read(write_pages(column, [page]))
    with error_at(column, 1, "dictionary"):
        read(write_pages(column, [dictionary, dictionary, page]))
    for entries in (101, 2**31 - 1):
        with error_at(column, 0, "values"):
            read(write_pages(column, [replace(dictionary, entries=entries), page]))


@pytest.mark.parametrize("length", [100_000, 2**31 - 1, 2**31, 2**32 - 4, 2**32 - 1])
@pytest.mark.parametrize("at", [0, 1500, COUNT - 1])
@pytest.mark.parametrize("encoding", [pw.PLAIN, pw.DELTA_LENGTHS, pw.DELTA_PREFIXES])
def test_a_string_length_past_the_page(refuse, length, at, encoding):
    column = full_column(pw.BYTE_ARRAY, STRINGS, "list")
    lengths = np.array([len(each) for each in STRINGS], "<u4")
    lengths[at] = length
    if encoding == pw.PLAIN:
        stream = b"".join(
            size.tobytes() + each for size, each in zip(lengths, STRINGS, strict=True)
        )
    else:
        stream = streams.deltas(lengths.view(np.int32)) + b"".join(STRINGS)
    if encoding == pw.DELTA_PREFIXES:
        stream = streams.deltas(np.zeros(COUNT, np.int32)) + stream
    refuse(column, with_values(column, stream, encoding), "length|string")


def test_string_lengths_whose_sum_wraps(refuse):
    column = full_column(pw.BYTE_ARRAY, STRINGS)
    lengths = np.zeros(COUNT, np.int32)
    lengths[:4] = 2**30
    refuse(column, with_values(column, streams.deltas(lengths), pw.DELTA_LENGTHS), "length|string")


@pytest.mark.parametrize("at", [0, 1, 1024, COUNT - 1])
@pytest.mark.parametrize("prefix", [4, 2**31 - 1, -1])
def test_a_prefix_longer_than_the_string_before(refuse, at, prefix):
    column = full_column(pw.BYTE_ARRAY, [b"abc"] * COUNT, "optional")
    prefixes = np.zeros(COUNT, np.int32)
    prefixes[at] = prefix
    stream = streams.deltas(prefixes) + streams.delta_lengths(column.values)
    refuse(column, with_values(column, stream, pw.DELTA_PREFIXES), "prefix")


@pytest.mark.parametrize("size", [7, 9])
def test_a_fixed_size_value_of_another_size(refuse, size):
    column = full_column(pw.FIXED_LEN_BYTE_ARRAY, FIXED)
    stream = streams.delta_prefixes([*FIXED[:2000], bytes(size), *FIXED[2001:]])
    refuse(column, with_values(column, stream, pw.DELTA_PREFIXES), "length|size|width")


def test_a_decimal_that_does_not_fit(refuse):
    column = full_column(pw.BYTE_ARRAY, [b"\1"] * COUNT, annotation={6: 5, 7: 0, 8: 38})
    values = [*column.values[1:], b"\1" + bytes(16)]
    refuse(column, with_values(column, streams.plain(values), pw.PLAIN), "decimal")


@pytest.mark.parametrize("kind", [pw.DATA_V1, pw.DATA_V2])
@pytest.mark.parametrize("runs", [streams.one_packed_run, streams.repeated_runs])
@pytest.mark.parametrize(
    ("nesting", "levels", "level"),
    [("struct", "definitions", 3), ("lists", "definitions", 6), ("lists", "repetitions", 3)],
)
def test_a_level_above_the_highest(refuse, kind, runs, nesting, levels, level):
    column = full_column(pw.INT64, NUMBERS, nesting)
    spoiled = getattr(column, levels).copy()
    spoiled[2047] = level
    refuse(column, replace(column, **{levels: spoiled}).page(kind=kind, runs=runs), "level")


def test_a_repeated_level_wider_than_its_bits(refuse):
    column = full_column(pw.INT64, NUMBERS, "optional")
    refuse(
        column, replace(column.page(), definitions=with_length(repeated_run(2, COUNT, 1))), "level"
    )


@pytest.mark.parametrize("kind", [pw.DATA_V1, pw.DATA_V2])
@pytest.mark.parametrize("levels", ["definitions", "repetitions"])
@pytest.mark.parametrize("held", [0, 1024, COUNT - 1])
def test_too_few_levels(refuse, kind, levels, held):
    column = full_column(pw.INT64, NUMBERS, "list")
    short = getattr(column[0:held].page(kind=kind, runs=streams.repeated_runs), levels)
    refuse(column, replace(column.page(kind=kind), **{levels: short}), "level")


@pytest.mark.parametrize("length", [10**6, 2**31, 2**32 - 1])
def test_levels_longer_than_their_page(refuse, length):
    column = full_column(pw.INT64, NUMBERS, "optional")
    page = column.page()
    levels = length.to_bytes(4, "little") + page.definitions[4:]
    refuse(column, replace(page, definitions=levels), "level")


def test_bit_packed_levels_longer_than_their_page(refuse):
    column = full_column(pw.INT64, NUMBERS, "optional")
    page = column.page(lambda _: b"", runs=streams.legacy_packed)
    refuse(column, replace(page, definitions=page.definitions[:-1]), "level")


def test_a_chunk_that_begins_inside_a_row(read):
    column = full_column(pw.INT64, NUMBERS, "list")
    column.repetitions[0] = 1
    with error_at(column, 0, "repetition|list|row"):
        read(write_pages(column, [column.page()]))


@pytest.mark.parametrize("at", [5, 32, 1024, 2000])
@pytest.mark.parametrize("before", [0, 1], ids=["null", "empty"])
def test_an_item_of_a_list_that_has_none(read, at, before):
    column = full_column(pw.INT64, NUMBERS, "list")
    column.definitions[at - 1], column.repetitions[at] = before, 1
    with error_at(column, int(at == 2000), "repetition|list"):
        read(write_pages(column, [part.page() for part in column.cut([2000])]))


def siblings(parents):
    definitions = np.full(COUNT, len(parents) + 1)
    return [
        pw.Column(
            [*parents, (name, pw.OPTIONAL)],
            pw.INT64,
            np.arange(COUNT) % 3 // 2 * (len(parents) > 1),
            definitions.copy(),
            NUMBERS,
        )
        for name in "xy"
    ]


@pytest.mark.parametrize("spoiled", [0, 1])
@pytest.mark.parametrize("about", ["struct", "item", "list sizes", "item count"])
def test_sibling_leaves_that_disagree(read, spoiled, about):
    columns = siblings(NESTINGS["optional" if about == "struct" else "list"])
    column = columns[spoiled]
    if about == "list sizes":
        column.repetitions[2001:2004] = [0, 1, 0]
    elif about == "item count":
        columns[spoiled] = column[0 : COUNT - 1]
    else:
        column.definitions[2001] -= 2
    data = write_groups(columns, [Group(column.rows, [[each.page()] for each in columns])])
    with pytest.raises(CorruptFileError, match=chunk_name(r"a\.[a-z.]*[xy]") + ".*sibling"):
        read(data)


@pytest.mark.parametrize("size", [2, 4])
def test_a_fixed_size_list_of_another_size(read, size):
    column = full_column(pw.INT64, NUMBERS[: 2100 + size], "list")
    column.repetitions[:] = (np.arange(len(column)) % 3 != 0) | (np.arange(len(column)) > 2100)
    schema = arrow_schema(pa.list_(pa.int64(), 3))
    with error_at(column, 0, "size|length"):
        read(write_pages(column, [column.page()], key_values=schema))


@each_nesting
@pytest.mark.parametrize("error", [-1, 1, 2**31, 2**40])
@pytest.mark.parametrize("lie", ["rows", "entries", "both"])
def test_counts_in_the_footer_that_the_pages_do_not_have(read, nesting, error, lie):
    column = full_column(pw.INT64, NUMBERS, nesting)
    rows, entries = COUNT + error * (lie != "entries"), COUNT + error * (lie != "rows")
    data = write_groups([column], [Group(rows, [[column.page()]], entries)])
    place = chunk_name(re.escape(column.path))
    with pytest.raises(CorruptFileError, match=rf"{place}.*(rows|values|entries|pages)"):
        read(data)


@pytest.mark.parametrize("error", [-1, 1])
def test_lists_with_another_number_of_rows(read, error):
    column = full_column(pw.INT64, NUMBERS, "list")
    column.repetitions[1::2] = 1
    pages = [part.page() for part in column.cut([1001])]
    with error_at(column, 1, "rows"):
        read(write_groups([column], [Group(column.rows + error, [pages])]))


@pytest.mark.parametrize(
    ("lies", "cause"),
    [
        ({3: 10**6}, "page|chunk"),
        ({3: -1}, "header"),
        ({2: -1}, "header"),
        ({1: None}, "header"),
        ({5: None}, "header"),
        ({5: {1: -1, 2: pw.PLAIN, 3: pw.RLE, 4: pw.RLE}}, "header"),
        ({4: 12345}, "checksum|CRC"),
    ],
    ids=str,
)
def test_a_header_that_lies(refuse, lies, cause):
    column = full_column(pw.INT64, NUMBERS, "struct")
    refuse(column, replace(column.page(), lies=lies), cause)


@pytest.mark.parametrize("codec", [codec for codec in pw.CODECS if codec])
def test_bad_compressed_pages(refuse, codec):
    column = full_column(pw.INT64, NUMBERS)
    page = column.page()
    for size in (len(page.values) - 1, len(page.values) + 1):
        refuse(column, replace(page, lies={2: size}), "compress", codec)
    cut_off = pa.compress(page.values, codec, True)[:-20]
    stored = replace(page, values=cut_off, compressed=False, lies={2: len(page.values)})
    refuse(column, stored, "compress", codec)


@pytest.mark.parametrize("encoding", [pw.RLE, pw.BIT_PACKED, pw.DELTA_LENGTHS, pw.DELTA_PREFIXES])
def test_an_encoding_that_the_type_cannot_have(refuse, encoding):
    column = full_column(pw.INT64, NUMBERS)
    refuse(column, column.page(encoding=encoding), "encod")


def test_an_unknown_encoding_is_named_and_only_if_its_column_is_read(read):
    x, y = siblings([])
    data = write_groups([x, y], [Group(COUNT, [[x.page()], [y.page(encoding=77)]])])
    with error_at(y, 0, "77", kind=UnsupportedError):
        read(data)
    assert read(data, columns=["x"])["x"].to_pylist() == NUMBERS.tolist()


def test_a_dictionary_page_that_is_not_plain(read):
    column = full_column(pw.INT64, NUMBERS)
    entries = replace(dictionary_page(NUMBERS), encoding=pw.SPLIT)
    with error_at(column, 0, "BYTE_STREAM_SPLIT in a dictionary page", kind=UnsupportedError):
        read(write_pages(column, [entries, column.page()]))


def test_the_first_of_many_bad_pages_is_reported(read):
    column = full_column(pw.INT64, np.resize(NUMBERS, 100_000))
    pages = [part.page() for part in column.cut(range(500, 100_000, 500))]
    pages[37:] = [replace(page, values=page.values[:-8]) for page in pages[37:]]
    with error_at(column, 37, "values"):
        read(write_pages(column, pages))
