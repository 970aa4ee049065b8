"""What has been proposed for the format is refused by its name, and not as corrupt."""

import numpy as np
import pytest

import page_writer as pw
import parquetry
from parquetry import UnsupportedError

FSST, SYMBOL_TABLE_PAGE, VECTOR = 11, 4, 3


def test_fsst(read):
    plain = pw.full_column(pw.BYTE_ARRAY, [b"a"])
    packed = pw.Column(
        [("b", pw.REQUIRED)], pw.BYTE_ARRAY, plain.repetitions, plain.definitions, [b"b"]
    )
    symbols = pw.Page(0, b"symbols", kind=pw.INDEX_PAGE, lies={1: SYMBOL_TABLE_PAGE})
    pages = [[plain.page()], [symbols, packed.page(encoding=FSST)]]
    data = pw.write_groups([plain, packed], [pw.Group(1, pages)])
    with pytest.raises(UnsupportedError, match=r"column 'b'.* doesn't read the encoding FSST"):
        read(data)
    assert read(data, columns=["a"]).to_pydict() == {"a": [b"a"]}


@pytest.mark.parametrize(
    "nodes",
    [[("a", VECTOR)], [("a", pw.OPTIONAL), ("list", VECTOR), ("element", pw.REQUIRED)]],
    ids=["leaf", "group"],
)
def test_vector(read, nodes):
    column = pw.Column(nodes, pw.FLOAT, np.zeros(6, int), np.zeros(6, int), np.zeros(6, "f4"))
    data = pw.write_groups([column], [pw.Group(2, [[pw.Page(6, bytes(24))]])])
    with pytest.raises(UnsupportedError, match=r"column 'a.* doesn't read the repetition VECTOR"):
        read(data)


@pytest.mark.parametrize(("head", "tail"), [("PARX", "PARX"), ("PAR1", "PAR3"), ("PAR2", "PAR2")])
def test_another_footer_magic(read, head, tail):
    with pytest.raises(UnsupportedError, match=f"the footer's magic is {tail}"):
        read(head.encode() + bytes(100) + tail.encode())


def test_a_parity_archive_is_no_parquet_file(read):
    with pytest.raises(parquetry.CorruptFileError, match="not a Parquet file"):
        read(b"PAR2\0PKT" + bytes(100))
