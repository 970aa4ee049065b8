"""The C API, from C and through ctypes."""

import contextlib
import ctypes
import io
import re
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, c_int64, c_size_t, c_void_p
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe
import pytest

from doc_files import FILES
from programs import ROOT, compile_program, run

INVALID, CORRUPT, UNSUPPORTED, LIMIT, SOURCE, DEVICE = range(1, 7)
ROWS = pa.table(
    {
        "n": range(1000),
        "word": [None if i % 7 == 0 else f"w{i % 5}" for i in range(1000)],
        "list": [[i] * (i % 3) for i in range(1000)],
    }
)


class Failure(Exception):
    """Its arguments are the kind and the text."""


class Api:
    def __init__(self, library):
        self.c = ctypes.CDLL(library)
        self.c.parquetry_error_get_text.restype = c_char_p

    def call(self, name, *arguments):
        function = self.c["parquetry_" + name]
        function.restype = c_void_p
        if error := c_void_p(function(*arguments)):
            kind, text = (
                self.c.parquetry_error_get_kind(error),
                self.c.parquetry_error_get_text(error),
            )
            self.c.parquetry_error_free(error)
            raise Failure(kind, text.decode())

    def set(self, request, name, value):
        name = name.encode()
        if isinstance(value, str):
            self.call("set_text", request, name, value.encode())
        elif isinstance(value, int):
            self.call("set_integer", request, name, c_int64(value))
        elif all(isinstance(item, str) for item in value):
            texts = (c_char_p * len(value))(*map(str.encode, value))
            self.call("set_texts", request, name, texts, c_size_t(len(value)))
        else:
            integers = (c_int64 * len(value))(*value)
            self.call("set_integers", request, name, integers, c_size_t(len(value)))

    @contextlib.contextmanager
    def request(self, *sources, **options):
        request = c_void_p()
        self.call("request_new", ctypes.byref(request))
        try:
            for source in sources:
                if isinstance(source, bytes):
                    self.call("add_host_buffer", request, source, c_size_t(len(source)))
                else:
                    self.call("add_path", request, bytes(source))
            for name, value in ({"device": "cpu"} | options).items():
                self.set(request, name, value)
            yield request
        finally:
            self.c.parquetry_request_free(request)

    def carry_out(self, request):
        schema, array = new_struct(), new_struct()
        self.call("read", request, schema, array)
        return pa.table(import_batch(array, ctypes.addressof(schema)))

    def read(self, *sources, **options):
        with self.request(*sources, **options) as request:
            return self.carry_out(request)

    def scan(self, *sources, **options):
        schema, stream, array = new_struct(), new_struct(), new_struct()
        with self.request(*sources, **options) as request:
            self.call("schema", request, schema)
            self.call("scan", request, stream)
        schema = pa.Schema._import_from_c(ctypes.addressof(schema))
        try:
            while True:
                self.call("next", stream, array)
                if not array[8]:  # release
                    return
                yield import_batch(array, schema)
        finally:
            ctypes.CFUNCTYPE(None, c_void_p)(stream[4])(stream)


def new_struct():
    """Room for any of Arrow's structs."""
    return (c_void_p * 16)()


def import_batch(array, schema):
    return pa.RecordBatch._import_from_c_device(ctypes.addressof(array), schema)


def written(table=ROWS, **options):
    file = io.BytesIO()
    pq.write_table(table, file, row_group_size=400, **options)
    return file.getvalue()


@pytest.fixture(scope="module")
def api(library):
    return Api(library)


@pytest.fixture(scope="module")
def c_program(installed, tmp_path_factory):
    source, program = Path(__file__).with_name("c_api.c"), tmp_path_factory.mktemp("c") / "c_api"
    return compile_program(source, program, installed, "-Wall", "-Wextra", "-Werror")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_from_c(api, c_program, sample, installed, device):
    try:
        with api.request(sample, device=device) as request:
            api.call("read", request, new_struct(), new_struct())
    except Failure as failure:
        if "no GPU can be used" not in str(failure):
            raise
        pytest.skip(failure.args[1])
    version = re.search(r'^version = "(.*)"', (ROOT / "pyproject.toml").read_text(), re.M)[1]
    assert run(c_program, sample, device, env=installed).strip() == version


def test_variant_fields(api):
    file = pa.BufferOutputStream()
    pq.write_table(FILES["clicks.parquet"], file)
    fields = ["id", "event", "$.user.id", "int16", "tag", "event", "$.tags[0]", "u"]
    table = api.read(
        file.getvalue().to_pybytes(), variant_fields=fields, unshred_variants=1, filters="id == 7"
    )
    assert table.drop_columns("event").to_pylist() == [{"id": 7, "tag": "new"}]
    assert table["event"].type.names == ["metadata", "value"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ROWS),
        ({"columns": ["list", "n"]}, ROWS.select(["list", "n"])),
        ({"row_groups": [2, 0]}, pa.concat_tables([ROWS[800:], ROWS[:400]])),
        ({"skip_rows": 390, "num_rows": 20}, ROWS[390:410]),
        ({"filters": "n in (3, 4) or n >= 998"}, ROWS.take([3, 4, 998, 999])),
        ({"filters": ""}, ROWS),
        ({"filters": "n > 397", "limit": 4}, ROWS[398:402]),
        ({"byte_range": [0, 4000]}, ROWS[:400]),
        ({"position_column": "at", "columns": []}, pa.table({"at": range(1000)})),
        ({"read_dictionary": ["word"]}, ROWS),
    ],
)
def test_options(api, options, expected):
    data = written()
    table = api.read(data, **options)
    assert table.to_pydict() == expected.to_pydict()
    batches = list(api.scan(data, **options, batch_rows=300))
    assert max(map(len, batches)) <= 300
    assert batches[0].schema == table.schema
    assert pa.Table.from_batches(batches).to_pydict() == expected.to_pydict()


def test_options_that_change_types(api):
    table = pa.table({"at": [datetime(2024, 1, 2)], "a": ["x"], "b": ["y"]})
    data = written(table, use_deprecated_int96_timestamps=True, store_schema=False)
    table = api.read(data, int96_unit="ms", read_dictionary=["a"], read_binary=["b"])
    assert table.schema.types == [
        pa.timestamp("ms"),
        pa.dictionary(pa.int32(), pa.string()),
        pa.binary(),
    ]


def test_many_files_matched_by_id(api, tmp_path):
    paths = [tmp_path / f"{name}.parquet" for name in "ab"]
    for path in paths:
        field = pa.field(path.stem, pa.int64(), metadata={"PARQUET:field_id": "1"})
        path.write_bytes(written(pa.table([[7]], pa.schema([field]))))
    table = api.read(*paths, match_by_id=1, file_column="file")
    assert table.to_pydict() == {"a": [7, 7], "file": list(map(str, paths))}


def test_a_row_mask_and_threads_that_share_a_request(api):
    data = written()
    with api.request(data) as request, ThreadPoolExecutor(4) as threads:
        api.call("set_row_mask", request, b"\x02" * 125, c_int64(1000))
        for table in threads.map(api.carry_out, [request] * 16):
            assert table.to_pydict() == ROWS[1::8].to_pydict()


def test_a_cuda_buffer_that_its_stream_is_still_filling(api):
    cupy = pytest.importorskip("cupy")
    data = written()
    stream, whole = cupy.cuda.Stream(non_blocking=True), cupy.frombuffer(data, "uint8")
    buffer = cupy.zeros_like(whole)
    cupy.cuda.runtime.deviceSynchronize()
    with stream, api.request() as request:
        cupy.ones(1 << 28).cumsum()  # so that the copy comes late
        buffer[:] = whole
        api.call("add_gpu_buffer", request, c_void_p(buffer.data.ptr), c_size_t(len(data)))
        api.call("set_stream", request, c_void_p(stream.ptr))
        assert api.carry_out(request).to_pydict() == ROWS.to_pydict()


def damaged_last_group():
    data = bytearray(written(write_page_checksum=True))
    chunk = pq.read_metadata(io.BytesIO(data)).row_group(2).column(0)
    data[chunk.dictionary_page_offset + chunk.total_compressed_size - 1] ^= 1
    return bytes(data)


def test_keys(api):
    key, replies = bytes(range(24)), [24, 0, -13, 99]

    @ctypes.CFUNCTYPE(ctypes.c_int, c_void_p, c_char_p, c_char_p, c_void_p, c_size_t, c_void_p)
    def find(_context, _file, _column, _metadata, _size, target):
        ctypes.memmove(target, key, len(key))
        return replies.pop(0)

    properties = pe.create_encryption_properties(key, aad_prefix=b"a\0b", store_aad_prefix=False)
    with api.request(written(encryption_properties=properties)) as request:
        api.call("set_keys", request, find, None)
        api.call("set_aad_prefix", request, b"a\0b", c_size_t(3))
        assert api.carry_out(request).equals(ROWS)
        for cause in ["was not given", "Permission denied", "one has 99"]:
            with pytest.raises(Failure, match=cause):
                api.carry_out(request)


@pytest.mark.parametrize(
    ("source", "options", "kind", "text"),
    [
        (written(), {"colums": ["n"]}, INVALID, "'colums' is not among .*: columns"),
        (written(), {"num_rows": "1"}, INVALID, "'num_rows' is not among"),
        (written(), {"\x1b[2J": 1}, INVALID, r"'\\x1b\[2J'"),
        (written(), {"columns": ["absent"]}, INVALID, "absent"),
        (written(), {"filters": "n >"}, INVALID, "filter"),
        (written(), {"int96_unit": "days"}, INVALID, "days"),
        (written(), {"batch_bytes": 0}, INVALID, "batch_bytes"),
        (b"not Parquet at all", {}, CORRUPT, "."),
        (damaged_last_group(), {"batch_rows": 400}, CORRUPT, "checksum"),
        (written()[:-4] + b"PARE", {}, UNSUPPORTED, "encrypted"),
        (written(), {"memory_limit": 100}, LIMIT, "memory_limit"),
        (Path("absent.parquet"), {}, SOURCE, "absent.parquet"),
        (written(), {"device": "cuda:99"}, DEVICE, "GPU"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_have_their_kinds(api, source, options, kind, text):
    with pytest.raises(Failure) as caught:
        list(api.scan(source, **options))
    assert caught.value.args[0] == kind
    assert re.search(text, caught.value.args[1])


def test_an_error_has_its_location(api):
    def getter(part, kind):
        function = api.c["parquetry_error_get_" + part]
        function.restype = kind
        return function

    parts = {"file": c_char_p, "row_group": c_int64, "column": c_char_p, "page": c_int64}
    getters = [getter(*part) for part in parts.items()]
    read = api.c["parquetry_read"]
    read.restype = c_void_p
    with pytest.raises(Failure) as failed, api.request(damaged_last_group()) as request:
        api.carry_out(request)
    told = re.match(r"(.*): row group (\d+), column '(.*)', page (\d+)", failed.value.args[1])
    for source, options, want in [
        (
            damaged_last_group(),
            {},
            [told[1].encode(), int(told[2]), told[3].encode(), int(told[4])],
        ),
        (Path("absent"), {}, [b"absent", -1, None, -1]),
        (written(), {"columns": ["absent"]}, [None, -1, None, -1]),
    ]:
        with api.request(source, **options) as request:
            error = c_void_p(read(request, new_struct(), new_struct()))
        assert [get(error) for get in getters] == want
        api.c.parquetry_error_free(error)
    assert [get(None) for get in getters] == [None, -1, None, -1]


def test_urls(api, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/python")
    from range_server import RangeServer

    with RangeServer() as server:
        url = server.put("lake/a", written()).encode()
        variables = {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret"}
        variables |= {"AWS_ENDPOINT_URL_S3": server.url(), "no_proxy": "127.0.0.1"}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        assert api.read(bytearray(url)) == ROWS
        assert pa.Table.from_batches(api.scan(bytearray(b"s3://lake/a"), batch_rows=300)) == ROWS
        assert "Credential=key/" in server.requests[-1].asked["Authorization"]
        with pytest.raises(Failure) as raised:
            api.read(bytearray(url + b"bsent?signature=secret"))
        assert raised.value.args == (SOURCE, f"{url.decode()}bsent: the server answered 404")


def test_partitioning(api, tmp_path):
    (tmp_path / "k=7").mkdir()
    (tmp_path / "k=7" / "f").write_bytes(written())
    for text, want in [("none", []), ("k:string", [pa.string()])]:
        with api.request(tmp_path, partitioning=text) as request:
            assert api.carry_out(request).schema.types[3:] == want
