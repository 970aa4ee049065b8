"""Strings are UTF-8 or an error. Python's decoder is the judge."""

import itertools

import numpy as np
import pyarrow as pa
import pytest

import page_streams as streams
import page_writer as pw
import parquetry
from parquetry import CorruptFileError
from reading import write_with_pyarrow

TEXT = {6: 0}  # the converted type UTF8
ENCODINGS = ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY", "dictionary"]
NOT_UTF8 = "not valid UTF-8.*read_binary"


def is_utf8(string):
    try:
        string.decode()
    except UnicodeDecodeError:
        return False
    return True


def unchecked(strings):
    return pa.array(strings, pa.binary()).view(pa.string())


def write(column, encoding="PLAIN", **options):
    if encoding != "dictionary":
        options |= {"use_dictionary": False, "column_encoding": encoding}
    return write_with_pyarrow(pa.table({"s": column}), compression=None, **options)


def accepts(device, strings):
    column = pw.full_column(pw.BYTE_ARRAY, strings, annotation=TEXT)
    try:
        parquetry.read(pw.write_pages(column, [column.page()]), device=device)
    except CorruptFileError as error:
        assert "UTF-8" in str(error)
        return False
    return True


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_character(read, encoding):
    text = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x110000)]))
    strings = [None if i % 11 == 0 else text[i : i + 97] for i in range(0, len(text), 48)]
    assert read(write(pa.array(strings), encoding))["s"].to_pylist() == strings


def test_each_kind_of_sequence(device):
    leads = b"\x7f\x80\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xec\xed\xee\xef\xf0\xf1\xf3\xf4\xf5\xf8\xff"
    seconds = b"\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0"
    rests = [b"", b"\x80", b"\xbf\xbf", b"\x80\xc2\x80", b"\x80\x80\x80"]
    for place, (lead, second, rest) in enumerate(itertools.product(leads, seconds, rests)):
        string = b"a" * (place % 67) + bytes([lead, second]) + rest + b"z" * (place % 3 * 20)
        assert accepts(device, [string]) == is_utf8(string), string


@pytest.mark.parametrize("bad", [b"\x80", b"\xe2\x82", b"\xf0\x9f\x98"])
def test_a_fault_at_each_place(device, bad):
    for before, after in itertools.product(range(70), [0, 1, 16]):
        assert not accepts(device, [b"a" * before + bad + b"z" * after]), (before, after)


@pytest.mark.parametrize("first", [0, 500, 1023], ids=["first", "in a tile", "across tiles"])
@pytest.mark.parametrize("between", [[], [b""]])
def test_a_character_cut_between_strings(device, first, between):
    for cut in range(1, 4):
        whole = "\U0001f600".encode()
        assert not accepts(device, [b"ab"] * first + [whole[:cut], *between, whole[cut:], b"z"])


@pytest.mark.parametrize("encoding", ENCODINGS[:3])
@pytest.mark.parametrize("shift", [0, 5])
def test_the_edges_of_a_long_strings_shares(read, encoding, shift):
    front = [b"x" * shift] + [b""] * 1023
    for place in range(2**16 - 9, 2**16 + 2):
        good = b"a" * place + "\U0001f600".encode() + b"z" * (place % 2 * 70_000)
        assert read(write(unchecked([*front, good]), encoding))["s"][-1].as_py() == good.decode()
        with pytest.raises(CorruptFileError, match=NOT_UTF8):
            read(write(unchecked([*front, good[: place + 3] + good[place + 4 :]]), encoding))


def test_a_prefix_may_end_in_a_character(read):
    good, bad = ["é".encode(), "è".encode()], ["é".encode(), b"\xc3"]
    columns = [pw.full_column(pw.BYTE_ARRAY, each, annotation=TEXT) for each in (good, bad)]
    files = [
        pw.write_pages(c, [c.page(streams.delta_prefixes, pw.DELTA_PREFIXES)]) for c in columns
    ]
    assert read(files[0])["a"].to_pylist() == ["é", "è"]
    with pytest.raises(CorruptFileError, match=NOT_UTF8):
        read(files[1])


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("nested", [False, True])
def test_the_place_and_the_way_out(read, encoding, nested):
    strings = [None if i % 7 == 0 else b"string %d" % i for i in range(9000)]
    strings[7500] = b"caf\xe9"
    column, binary = unchecked(strings), pa.array(strings)
    if nested:
        column, binary = (pa.ListArray.from_arrays(np.arange(9001), c) for c in (column, binary))
    data = write(column, encoding, row_group_size=5000, max_rows_per_page=1000)
    page = 3 if encoding == "dictionary" else 2
    with pytest.raises(CorruptFileError, match=f"group 1, column 's.*', page {page}: .*{NOT_UTF8}"):
        read(data)
    assert read(data, num_rows=7500).num_rows == 7500
    assert read(data, skip_rows=7501).num_rows == 1499
    assert read(data, read_binary=["s"])["s"].to_pylist() == binary.to_pylist()


@pytest.mark.parametrize("encoding", ["PLAIN", "dictionary"])
def test_dictionary_columns(read, encoding):
    strings = [b"a", None, b"\xff", b"a"]
    data = write(unchecked(strings), encoding)
    with pytest.raises(CorruptFileError, match=NOT_UTF8):
        read(data, read_dictionary=["s"])
    column = read(data, read_dictionary=["s"], read_binary=["s"])["s"]
    assert column.type == pa.dictionary(pa.int32(), pa.binary())
    assert column.to_pylist() == strings


def test_read_binary_changes_only_the_named_strings(read):
    text = pa.array(["{}"])
    table = pa.table(
        {
            "large": text.cast(pa.large_string()),
            "json": text.cast(pa.json_()),
            "number": [1],
            "both": pa.StructArray.from_arrays([text, text], ["a", "b"]),
            "map": pa.MapArray.from_arrays([0, 1], text, text),
            "other": text,
        }
    )
    names = ["large", "json", "number", "both.b", "map.value"]
    assert read(write_with_pyarrow(table), read_binary=names).schema.types == [
        pa.large_binary(),
        pa.binary(),
        pa.int64(),
        pa.struct({"a": pa.string(), "b": pa.binary()}),
        pa.map_(pa.string(), pa.binary()),
        pa.string(),
    ]
    with pytest.raises(ValueError, match=r"no column 'othr'.*'other'"):
        read(write_with_pyarrow(table), read_binary=["othr"])


def test_scans_and_filters(device):
    data = write(unchecked([b"a", b"\xff", b"b"]))
    with pytest.raises(CorruptFileError, match=NOT_UTF8):
        list(parquetry.scan(data, device=device, batch_rows=1))
    options = {"device": device, "read_binary": ["s"], "filters": [("s", ">", b"a")]}
    batches = parquetry.scan(data, batch_rows=1, **options)
    assert [row for batch in batches for row in batch["s"].to_arrow().to_pylist()] == [
        b"\xff",
        b"b",
    ]


@pytest.mark.parametrize("encoding", ["PLAIN", "dictionary"])
def test_a_filter_checks_only_the_rows_that_it_gives(read, encoding):
    data = write(unchecked([b"a", b"\xff"] * 500), encoding)
    assert read(data, filters=[("s", "==", "a")])["s"].to_pylist() == ["a"] * 500
    with pytest.raises(CorruptFileError, match=NOT_UTF8):
        read(data, filters=[("s", "!=", "a")])


def test_a_name_is_escaped(device):
    data = write_with_pyarrow(pa.table({"cafe": [1]}), store_schema=False)
    table = parquetry.read(data.replace(b"cafe", b"caf\xe9"), device=device)
    assert table.to_arrow().column_names == table.column_names == ["caf\\xe9"]
