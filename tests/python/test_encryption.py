"""Encrypted files, from pyarrow and from apache/parquet-testing."""

import base64
import pickle
import traceback

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe
import pytest

import parquetry
from commands import objects, records, run
from comparison import assert_same
from encrypting import CTR, FORMS, KEY, Kms, connection, with_key, with_kms
from parquetry import CorruptFileError, KmsKeys, UnsupportedError, _core
from public_files import public_file
from random_tables import EXACT_LEAVES, SIZES, pick, random_field, random_page_options, random_table
from range_server import RangeServer
from reading import bytes_read, random_range, read_with_pyarrow, write_with_pyarrow

each_footer = pytest.mark.parametrize("plaintext", [False, True], ids=["hidden", "signed"])
TABLE = pa.table({"a": np.arange(6000), "b": np.arange(6000) % 7 / 2, "c": ["x", None] * 3000})
PAGED = {"row_group_size": 3000, "max_rows_per_page": 100, "write_page_index": True}


def by_columns(**options):
    """Columns a and b have keys of their own, and c has none."""
    return write_with_pyarrow(
        TABLE, **PAGED, **with_kms({"first": ["a"], "second": ["b"]}, **options)
    )


@pytest.mark.parametrize("seed", range(40))
def test_round_trip(read, seed):
    rng = np.random.default_rng(seed)
    fields = [random_field(rng, name, rng.integers(3), EXACT_LEAVES) for name in "abc"]
    table = random_table(rng, fields, pick(rng, SIZES))
    form = dict(pick(rng, FORMS))
    if rng.random() < 0.5:
        key, prefix = rng.bytes(pick(rng, [16, 24, 32])), pick(rng, [None, b"table"])
        writing = with_key(key, aad_prefix=prefix, store_aad_prefix=seed % 2, **form)
        reading = {"keys": key, "aad_prefix": prefix}
    else:
        form |= {"double_wrapping": bool(seed % 2), "data_key_length_bits": pick(rng, [128, 256])}
        writing = with_kms({"first": ["a"], "second": ["c"]}, **form)
        reading = {"keys": KmsKeys(Kms, connection())}
    groups = {"row_group_size": table.num_rows // pick(rng, [1, 3]) + 1}
    data = write_with_pyarrow(
        table, **groups, **random_page_options(rng, table.num_rows), **writing
    )
    want = pa.concat_tables(read_with_pyarrow(write_with_pyarrow(table, **groups)))
    assert_same(read(data, **reading), want)
    skip, count = random_range(rng, want.num_rows)
    assert_same(read(data, skip_rows=skip, num_rows=count, **reading), want.slice(skip, count))


@pytest.mark.parametrize("codec", ["none", "zstd", "brotli"])
@pytest.mark.parametrize("page_rows", [1000, 10**6])
def test_large_files_of_many_slices(read, codec, page_rows):
    rng = np.random.default_rng(0)
    table = pa.table({name: rng.integers(2**62, size=700_000) for name in "abcd"})
    pages = {"max_rows_per_page": page_rows, "data_page_size": 1 << 30, "use_dictionary": False}
    level = None if codec == "none" else 1
    data = write_with_pyarrow(
        table,
        compression=codec,
        compression_level=level,
        **pages,
        **with_kms({"first": list("abd")}),
    )
    assert read(data, keys=KmsKeys(Kms, connection())).equals(table)


def public_keys(name):
    if name.startswith("aes256"):
        columns = {f"kc{i + 1}": b"1234567890" * 3 + b"1%d" % (i + 2) for i in range(8)}
        return {"kf": b"0123456789" * 3 + b"01"} | columns
    return {"kf": b"0123456789012345", "kc1": b"1234567890123450", "kc2": b"1234567890123451"}


def encrypted_file(name):
    return public_file(f"../format/encrypted/{name}.parquet.encrypted")


PUBLIC_FILES = [
    "uniform_encryption",
    "encrypt_columns_and_footer",
    "encrypt_columns_and_footer_ctr",
    "encrypt_columns_and_footer_disable_aad_storage",
    "encrypt_columns_plaintext_footer",
]


@pytest.mark.parametrize(
    "name",
    [*PUBLIC_FILES, "encrypt_columns_and_footer_aad", *(f"aes256/{each}" for each in PUBLIC_FILES)],
)
def test_public_files(read, name):
    options = {"aad_prefix": "tester" if "aad" in name else None, "int96_unit": "us"}
    table = read(encrypted_file(name).read_bytes(), keys=public_keys(name), **options)
    rows = np.arange(50)
    assert table["boolean_field"].to_pylist() == (rows % 2 == 0).tolist()
    assert table["int32_field"].cast("int32").to_pylist() == rows.tolist()
    assert table["int64_field"].to_pylist() == [
        [2 * i * 10**12, (2 * i + 1) * 10**12] for i in range(50)
    ]
    assert table["float_field"].to_pylist() == (rows.astype("f4") * np.float32(1.1)).tolist()
    assert table["double_field"].to_pylist() == (rows * 1.1111111).tolist()
    assert table["ba_field"].to_pylist() == [None if i % 2 else b"parquet%03d" % i for i in rows]
    assert table["flba_field"].to_pylist() == [bytes([i]) * 10 for i in rows]


def test_public_file_with_external_key_material(device):
    class InMemoryKms:
        def unwrap_key(self, wrapped, master):
            return _core.unwrap_key(
                base64.b64decode(wrapped), public_keys("")[master], master.encode()
            )

    path = encrypted_file("external_key_material_java")
    table = parquetry.read(path, keys=KmsKeys(lambda _: InMemoryKms()), device=device).to_arrow()
    assert table["integers"].to_pylist() == list(range(100))
    assert table["strings"].to_pylist() == [f"{'abcdefghij'[i % 10]}{i}" for i in range(100)]


def test_encrypted_bloom_filters_prune_and_are_authenticated(device):
    data = encrypted_file("encrypt_columns_and_footer_bloom_filter").read_bytes()
    options = {"keys": public_keys(""), "device": device}
    whole, _ = bytes_read(data, **options)
    assert whole["double_field"].to_pylist() == [i + 0.5 for i in range(2000)]
    for value in [0.5, 777.5, 1999.5]:
        assert bytes_read(data, filters=f"double_field == {value}", **options)[0].num_rows == 1
    assert bytes_read(data, filters="double_field == 777.25", **options)[1] == 0

    causes = set()
    for at in range(len(data) - 12_000, len(data), 23):
        try:
            parquetry.read(flipped(data, at), filters="double_field == 777.25", **options)
        except CorruptFileError as error:
            causes.add(str(error).partition(": the file has")[0])
    place = "<bytes>: row group 0, column 'double_field'"
    assert f"{place}: the bloom filter fails authentication" in causes


@each_footer
def test_statistics_and_page_indexes_prune(device, plaintext):
    data = by_columns(plaintext_footer=plaintext)
    options = {"keys": KmsKeys(Kms, connection()), "device": device}
    table, some = bytes_read(data, columns=["b"], filters="a == 4321", **options)
    assert table["b"].to_pylist() == [4321 % 7 / 2]
    assert 0 < some < len(data) / 4
    statistics = parquetry.metadata(data, keys=options["keys"]).row_groups[1].chunks[0].statistics
    assert (statistics.min, statistics.max) == (3000, 5999)


def test_scans_takes_splits_and_mixed_files(device, tmp_path):
    (tmp_path / "0.parquet").write_bytes(by_columns())
    pq.write_table(TABLE, tmp_path / "1.parquet")
    pq.write_table(
        TABLE, tmp_path / "2.parquet", **with_kms({"first": ["c"]}, plaintext_footer=True)
    )
    want, keys = pa.concat_tables([TABLE] * 3), KmsKeys(Kms, connection())
    with parquetry.Reader(tmp_path, keys=keys, device=device) as reader:
        assert_same(reader.read().to_arrow(), want)
        assert_same(reader.take([17_999, 5, 4321]).to_arrow(), want.take([17_999, 5, 4321]))
        batches = [batch.to_arrow() for batch in reader.scan(batch_rows=777, memory_limit=1 << 20)]
        assert pa.concat_tables(batches).equals(want)
    splits = pickle.loads(pickle.dumps(parquetry.plan(tmp_path, splits=2, keys=keys)))
    assert_same(parquetry.read(splits, keys=keys, device=device).to_arrow(), want)
    with pytest.raises(UnsupportedError, match="encrypted"):
        parquetry.read(splits, device=device)


def test_remote_files_take_few_requests(device):
    table = pa.table({name: np.arange(10**6) for name in "ab"})
    data = write_with_pyarrow(table, use_dictionary=False, write_page_index=True, **with_key())
    with RangeServer() as server:
        url = server.put("file.parquet", data)
        assert parquetry.read(url, keys=KEY, device=device).to_arrow().equals(table)
        assert server.bytes_sent < 1.2 * len(data)
        assert len(server.requests) < 25
        server.reset()
        row = parquetry.Reader(url, keys=KEY, device=device).take([876_543]).to_arrow()
        assert row.to_pylist() == [{"a": 876_543, "b": 876_543}]
        assert server.bytes_sent < len(data) / 3


def test_external_key_material(tmp_path):
    path = tmp_path / "file.parquet"
    pq.write_table(TABLE, path, **with_kms({"first": ["a"]}, path, internal_key_material=False))
    assert parquetry.read(path, keys=KmsKeys(Kms, connection())).to_arrow().equals(TABLE)
    (material,) = tmp_path.glob("_KEY_MATERIAL_FOR_*")
    keys = KmsKeys(Kms, connection(), lambda _name: material.read_text())
    assert parquetry.read(path.read_bytes(), keys=keys).to_arrow().equals(TABLE)


def test_v2_levels_outside_the_module(read):
    """As parquet-java writes them. CTR's key stream is enough to encrypt a page again."""
    table = pa.table({"a": pa.array([None, 5, 7] * 100)})
    options = {"data_page_version": "2.0", "compression": "none", "use_dictionary": False}
    plain = write_with_pyarrow(table, **options)
    data = write_with_pyarrow(table, **options, **with_key(encryption_algorithm=CTR))
    start = 4 + 4 + int.from_bytes(data[4:8], "little")
    size = int.from_bytes(data[start : start + 4], "little") - 12
    body = plain[
        : 4 + pq.read_metadata(pa.BufferReader(plain)).row_group(0).column(0).total_compressed_size
    ][-size:]
    stream = np.frombuffer(data, "u1", size, start + 16) ^ np.frombuffer(body, "u1")
    values = (np.frombuffer(body[-1600:], "u1") ^ stream[:1600]).tobytes()
    page = body[:-1600] + (1612).to_bytes(4, "little") + data[start + 4 : start + 16] + values
    assert read(data[:start] + page + data[start + len(page) :], keys=KEY).equals(table)


def test_a_plaintext_footer_needs_no_key_for_plain_columns(read):
    data = by_columns(plaintext_footer=True)
    assert_same(read(data, columns=["c"]), TABLE.select(["c"]))
    for options in [{}, {"columns": ["c"], "filters": "a < 0"}]:
        with pytest.raises(
            UnsupportedError, match="column 'a': the column is encrypted, and its key"
        ):
            read(data, **options)


@each_footer
def test_only_the_wanted_columns_keys_are_needed(read, plaintext):
    data = by_columns(plaintext_footer=plaintext)
    keys = KmsKeys(Kms, connection(["footer", "second"]))
    assert_same(read(data, columns=["b", "c"], keys=keys), TABLE.select(["b", "c"]))
    with pytest.raises(UnsupportedError, match=r"column 'a': .* failed: PermissionError") as caught:
        read(data, keys=keys)
    assert isinstance(caught.value.__cause__, PermissionError)


@each_footer
def test_wrong_keys(read, plaintext):
    with pytest.raises(CorruptFileError, match="the footer fails authentication: its key"):
        read(write_with_pyarrow(TABLE, **with_key(plaintext_footer=plaintext)), keys=KEY[::-1])
    right = KmsKeys(Kms, connection())
    with pytest.raises(CorruptFileError, match=r"column 'b': .* its key is wrong"):
        read(
            by_columns(plaintext_footer=plaintext),
            keys=lambda m: KEY if b"second" in m else right(m),
        )


def test_aad_prefixes(read):
    stored = write_with_pyarrow(TABLE, **with_key(aad_prefix=b"may"))
    withheld = write_with_pyarrow(TABLE, **with_key(aad_prefix=b"may", store_aad_prefix=False))
    assert read(stored, keys=KEY).equals(read(withheld, keys=KEY, aad_prefix="may"))
    with pytest.raises(UnsupportedError, match="give it as aad_prefix"):
        read(withheld, keys=KEY)
    for data in [
        stored,
        withheld,
        write_with_pyarrow(TABLE),
        write_with_pyarrow(TABLE, **with_key()),
    ]:
        with pytest.raises(CorruptFileError, match=r"(?i)aad.prefix"):
            read(data, keys=KEY, aad_prefix=b"june")


def raising(_metadata):
    raise LookupError


@pytest.mark.parametrize(
    ("keys", "kind", "cause"),
    [
        (None, UnsupportedError, "the file is encrypted, and its key was not given"),
        ({"other": KEY}, UnsupportedError, "the file is encrypted, and its key was not given"),
        (raising, UnsupportedError, "asking for its key failed: LookupError"),
        (KEY + b"!", ValueError, "16, 24 or 32 bytes, and one has 17"),
        (KEY.decode(), TypeError, "or bytes, not str"),
        (lambda _: KEY.decode(), ValueError, "must be bytes, not str"),
        (pe.create_decryption_properties(KEY), TypeError, "KmsKeys"),
    ],
    ids=range(7),
)
def test_errors_name_the_cause_and_no_key(keys, kind, cause):
    with pytest.raises(kind, match=cause) as caught:
        parquetry.read(write_with_pyarrow(TABLE, **with_key()), keys=keys)
    text = "".join(traceback.format_exception(caught.value))
    assert KEY.decode() not in text
    assert KEY.hex() not in text


def test_splits_keep_no_key(tmp_path):
    pq.write_table(TABLE, tmp_path / "file.parquet", **with_key())
    (split,) = parquetry.plan(tmp_path, keys=KEY)
    with pytest.raises(UnsupportedError, match="its key was not given"):
        parquetry.read(split)


def flipped(data, at, bit=0):
    return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]


@pytest.mark.parametrize("form", FORMS, ids=lambda form: str([*form.values()]))
def test_every_changed_byte_is_an_error(form):
    """A checksum covers the pages that CTR doesn't authenticate."""
    table = pa.table({"a": [1, 2, 3, 4]})
    options = {"max_rows_per_page": 2, "write_page_checksum": True, "store_schema": False}
    data = write_with_pyarrow(table, write_page_index=True, **options, **with_key(**form))
    reading = {"keys": KEY, "filters": "a > 0", "device": "cpu"}
    assert parquetry.read(data, **reading).to_arrow().equals(table)
    passed = []
    for at in range(4, len(data)):
        for bit in [0, 4, 7]:
            try:
                got = parquetry.read(flipped(data, at, bit), **reading).to_arrow()
            except (CorruptFileError, UnsupportedError, parquetry.LimitError):
                continue
            assert got.equals(table)
            passed.append((at, bit))
    # What may pass is a changed field id in the description of the encryption, which has no tag.
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    assert all(not form["plaintext_footer"] and footer <= at < footer + 20 for at, _ in passed), (
        passed
    )


def test_damage_names_its_page(read):
    table = pa.table({"a": np.arange(3000)})
    options = {"max_rows_per_page": 1000, "use_dictionary": False, "compression": "none"}
    data = write_with_pyarrow(table, **options, **with_key())
    size = parquetry.metadata(data, keys=KEY).row_groups[0].chunks[0].compressed_size // 3
    first, second = data[4 : 4 + size], data[4 + size : 4 + 2 * size]
    with pytest.raises(CorruptFileError, match="page 1: the page fails authentication"):
        read(flipped(data, 4 + size + 1000), keys=KEY)
    with pytest.raises(CorruptFileError, match="page 0: the page header fails authentication"):
        read(data[:4] + second + first + data[4 + 2 * size :], keys=KEY)


def test_inspect_names_a_column_whose_key_is_missing(monkeypatch):
    keys = public_keys("")
    monkeypatch.setenv("PARQUETRY_KEYS", f"kf={keys['kf'].hex()},kc1={keys['kc1'].hex()}")
    (facts,) = objects("inspect", encrypted_file("encrypt_columns_and_footer"), status=4)
    assert [fault["column"] for fault in facts["faults"]] == ["float_field"]
    assert [column["codecs"] for column in facts["columns"][4:6]] == [[], ["SNAPPY"]]


def test_the_command_takes_keys_from_the_environment(tmp_path, monkeypatch):
    path = tmp_path / "file.parquet"
    pq.write_table(TABLE, path, **PAGED, **with_key(aad_prefix=b"may", store_aad_prefix=False))
    assert "its key was not given" in run("cat", path, "-d", "cpu", status=4)[1]
    monkeypatch.setenv("PARQUETRY_KEYS", f"other={KEY[::-1].hex()},{KEY.hex()}")
    prefix = ["--aad-prefix", "may"]
    rows = records(run("cat", path, *prefix, "-f", "csv", "--take", 4321, "-d", "cpu")[0])
    assert [row["a"] for row in rows] == ["4321"]
    assert objects("check", path, *prefix, "-d", "cpu")[0]["rows"] == 6000
    assert [each["data_pages"] for each in objects("inspect", path, *prefix)[0]["columns"]] == [
        60
    ] * 3

    path.write_bytes(flipped(path.read_bytes(), 1000))
    (fault,) = objects("check", path, *prefix, "-d", "cpu", status=3)[0]["faults"]
    assert (fault["kind"], fault["column"], fault["page"]) == ("corrupt", "a", 0)
    monkeypatch.setenv("PARQUETRY_KEYS", KEY.decode() + "zz")
    error = run("cat", path, status=2)[1]
    assert "PARQUETRY_KEYS" in error
    assert KEY.decode() not in error
