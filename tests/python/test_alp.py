"""ALP pages, sound and damaged. From version 27, pyarrow checks the writer of these tests."""

import hashlib
import struct

import numpy as np
import pyarrow as pa
import pytest

import alp_writer as alp
import page_writer as pw
import parquetry
from comparison import assert_same
from damage import with_a_byte_changed
from public_files import public_file
from random_tables import pick
from reading import assert_reads_as, read_with_pyarrow

PYARROW_READS_ALP = int(pa.__version__.split(".")[0]) >= 27
TYPES = {pw.FLOAT: np.dtype("f4"), pw.DOUBLE: np.dtype("f8")}
each_type = pytest.mark.parametrize("physical", TYPES, ids=["float", "double"])


def random_values(rng, dtype, count):
    """Decimals of any size, among which some bits can only be exceptions."""
    most = 2 ** int(rng.integers(dtype.itemsize * 8))
    values = (rng.integers(-most, most, count) / 10 ** int(rng.integers(4))).astype(dtype)
    odd = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype).copy()
    odd[::3] = rng.choice([np.nan, -np.nan, -0.0, np.inf, -np.inf], len(odd[::3]))
    return np.where(rng.random(count) < pick(rng, [0, 0.002, 0.1, 1]), odd, values)


def random_page(rng, column, kind=pw.DATA_V1):
    def vector(values):
        exponent = int(rng.integers(11 if values.itemsize == 4 else 19))
        factor = max(exponent - pick(rng, [0, 1, 2, 3, 3, 18]), 0)
        return alp.vector(values, exponent, factor, pick(rng, [0, 0, 1, 64]))

    log_size = pick(rng, [3, 5, 9, 10, 10, 10, 11, 15])
    return column.page(lambda values: alp.stream(values, log_size, vector), alp.ALP, kind)


def random_column(rng, physical, entries):
    nodes = pick(rng, list(pw.NESTINGS.values()))
    return pw.random_column(
        rng, nodes, entries, physical, lambda count: random_values(rng, TYPES[physical], count)
    )


def random_file(physical, seed):
    rng = np.random.default_rng([physical, seed])
    column = random_column(rng, physical, pick(rng, [1, 9, 1024, 3000, 3000, 40_000]))
    kind = pick(rng, [pw.DATA_V1, pw.DATA_V2])
    cuts = sorted({*rng.integers(len(column), size=2).tolist()} - {0})
    pages = [random_page(rng, part, kind) for part in column.cut(cuts, whole_rows=True)]
    (want,) = read_with_pyarrow(pw.write_pages(column, [column.page()]))
    return rng, pw.write_pages(column, pages, pick(rng, [None, None, "zstd"])), want


@each_type
@pytest.mark.parametrize("seed", range(30))
def test_round_trip(read, physical, seed):
    rng, data, want = random_file(physical, seed)
    assert_reads_as(read, data, want, rng)
    mask = pa.array(rng.random(want.num_rows) < 0.3)
    assert_same(read(data, row_mask=mask), want.filter(mask))


@pytest.mark.skipif(not PYARROW_READS_ALP, reason="pyarrow reads ALP from version 27")
@each_type
@pytest.mark.parametrize("seed", range(30))
def test_pyarrow_agrees_with_the_writer(physical, seed):
    _, data, want = random_file(physical, seed)
    assert_same(*read_with_pyarrow(data), want)


@each_type
def test_every_power_of_ten(read, physical):
    dtype = TYPES[physical]
    pairs = [(e, f) for e in range(11 if physical == pw.FLOAT else 19) for f in range(e + 1)]
    whole = np.arange(-31_000, 33_000, 1000).astype(dtype) + 7
    parts = [whole * dtype.type(f"1e{f}") * dtype.type(f"1e-{e}") for e, f in pairs]
    vectors = [alp.vector(part, *pair) for part, pair in zip(parts, pairs, strict=True)]
    assert all(vector[2:4] == b"\0\0" for vector in vectors), "some are exceptions"
    column = pw.full_column(physical, np.concatenate(parts))
    page = column.page(lambda values: alp.join(vectors, len(values), 6), alp.ALP)
    assert read(pw.write_pages(column, [page]))["a"].to_numpy().tobytes() == column.values.tobytes()


def test_exceptions_in_any_order(read):
    """The format allows it, and pyarrow doesn't."""
    rng = np.random.default_rng(0)
    column = pw.full_column(pw.DOUBLE, rng.standard_normal(3000))
    stream = alp.stream(column.values, 11, lambda part: alp.vector(part, 0, 0, 0, rng.shuffle))
    data = pw.write_pages(column, [column.page(lambda _: stream, alp.ALP)])
    assert read(data)["a"].to_pylist() == column.values.tolist()


# Of pyarrow 27's columns, one after another.
DIGESTS = {
    "alp_arade": "d425b712484e9760a2557b928ade05f7",
    "alp_java_float_arade": "e380223f51e1d2c19a39754256888367",
}


@pytest.mark.parametrize("name", DIGESTS)
def test_public_files(read, name):
    table = read(public_file(f"../format/alp/{name}.parquet").read_bytes())
    values = b"".join(column.to_numpy().tobytes() for column in table.columns)
    assert hashlib.sha256(values).hexdigest()[:32] == DIGESTS[name]


VALUES = np.array([1.5, np.nan, 2.25, -0.0, 7.0] * 4)
FIRST = 7 + 3 * 4
POSITIONS = FIRST + len(alp.vector(VALUES[:8], 2, 0)) - 3 * 10
DAMAGE = {
    "vectors of 4": (2, b"\x02", "header is malformed"),
    "vectors of 65,536": (2, b"\x10", "header is malformed"),
    "a value less": (3, b"\x13", "another number of values"),
    "a value more": (3, b"\x15", "another number of values"),
    "first offset": (7, b"\x0d", "header is malformed"),
    "second offset": (11, struct.pack("<I", 2**32 - 4), "vector is malformed"),
    "exponent": (FIRST, b"\x13", "vector is malformed"),
    "factor": (FIRST + 1, b"\x03", "vector is malformed"),
    "exceptions": (FIRST + 2, b"\xff\xff", "vector is malformed"),
    "bit width": (FIRST + 12, b"\x41", "vector is malformed"),
    "position beyond": (POSITIONS, b"\x08", "vector is malformed"),
    "position twice": (POSITIONS, b"\x03", "vector is malformed"),
}


def file_with(at, new, size=None, physical=pw.DOUBLE):
    stream = bytearray(alp.stream(VALUES, 3))
    stream[at : at + len(new)] = new
    column = pw.full_column(physical, VALUES)
    return pw.write_pages(column, [column.page(lambda _: bytes(stream[:size]), alp.ALP)])


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_named(read, name):
    at, new, cause = DAMAGE[name]
    with pytest.raises(parquetry.CorruptFileError, match=f"column 'a', page 0: .*{cause}"):
        read(file_with(at, new))


def test_damage_by_cutting(read):
    for size in range(len(alp.stream(VALUES, 3))):
        with pytest.raises(parquetry.CorruptFileError):
            read(file_with(0, b"", size))


@pytest.mark.parametrize("at", [0, 1])
def test_later_modes_are_unsupported(read, at):
    with pytest.raises(parquetry.UnsupportedError, match="ALP page has a compression mode"):
        read(file_with(at, b"\x01"))


def test_only_for_floats(read):
    with pytest.raises(parquetry.CorruptFileError, match="not allowed for the column's type"):
        read(file_with(0, b"", physical=pw.INT64))


def outcome(data, device):
    try:
        return parquetry.read(data, device=device).to_arrow()
    except (parquetry.CorruptFileError, parquetry.UnsupportedError) as error:
        return str(error)


@each_type
@pytest.mark.parametrize("seed", range(5))
def test_random_damage_is_alike_on_all_devices(device, physical, seed):
    rng = np.random.default_rng([physical, seed])
    column = random_column(rng, physical, pick(rng, [40, 3000]))
    page = random_page(rng, column)
    sound = page.values
    for _ in range(20):
        at = int(rng.integers(min(pick(rng, [40, len(sound)]), len(sound))))
        page.values = with_a_byte_changed(rng, sound, at)
        data = pw.write_pages(column, [page])
        got, want = outcome(data, device), outcome(data, "cpu")
        if isinstance(want, str):
            assert got == want
            assert "page 0: " in want
        else:
            got.validate(full=True)
            assert_same(got, want)
