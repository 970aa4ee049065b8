"""Schemas and footers equal pyarrow's reading of them."""

import os
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetry

UNITS = ("s", "ms", "us", "ns")
ALIASES = """null bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64
    date32 date64 time32[s] time32[ms] time64[us] time64[ns] string binary large_string
    large_binary string_view binary_view"""
TYPES = [
    *map(pa.type_for_alias, ALIASES.split()),
    *(pa.timestamp(unit, zone) for unit in UNITS for zone in (None, "UTC", "Europe/Oslo")),
    *map(pa.duration, UNITS),
    pa.binary(3),
    pa.decimal32(5, 2),
    pa.decimal64(12, 0),
    pa.decimal128(5, 1),
    pa.decimal128(38, 9),
    pa.decimal256(7, 2),
    pa.decimal256(76, 10),
    pa.uuid(),
    pa.json_(),
    pa.json_(pa.large_string()),
    pa.bool8(),
    pa.fixed_shape_tensor(pa.float32(), [2, 3]),
    pa.fixed_shape_tensor(pa.timestamp("s"), [2]),
    pa.opaque(pa.binary(), "kind", "vendor"),
    pa.opaque(pa.date64(), "kind", "vendor"),
    pa.dictionary(pa.int8(), pa.string()),
    pa.dictionary(pa.uint32(), pa.binary(), ordered=True),
    pa.dictionary(pa.int64(), pa.large_string()),
    pa.dictionary(pa.int16(), pa.timestamp("ms", "Europe/Oslo")),
    pa.dictionary(pa.int32(), pa.binary(3)),
]


def tagged(kind, name="f"):
    return pa.field(name, kind, pa.types.is_null(kind), {"k": b"\xff", "PARQUET:field_id": "7"})


NESTINGS = {
    "flat": lambda kind: kind,
    "list": pa.list_,
    "large_list": pa.large_list,
    "list_view": pa.list_view,
    "fixed_list": lambda kind: pa.list_(tagged(kind), 2),
    "struct": lambda kind: pa.struct([tagged(kind), ("g", kind)]),
    "map": lambda kind: pa.map_(pa.string(), kind, keys_sorted=True),
    "mixed": lambda kind: pa.list_(pa.map_(pa.int8(), pa.struct([("x", pa.large_list(kind))]))),
}
WRITER_OPTIONS = [
    {},
    {"store_schema": False},
    {"use_compliant_nested_type": False},
    {"version": "1.0"},
    {"store_decimal_as_integer": True},
    {"use_deprecated_int96_timestamps": True},
]


def describe(field):
    kind = getattr(field.type, "storage_type", field.type)
    children = [describe(kind.field(i)) for i in range(kind.num_fields)]
    name = re.sub(r"(string|binary|list)_view", r"\1", str(field.type))
    metadata = field.metadata or {}
    # pyarrow gives this type only if it is registered. test_geospatial.py checks it.
    is_wkb = metadata.get(b"ARROW:extension:name") == b"geoarrow.wkb"
    return field.name, field.nullable, name, {} if is_wkb else metadata, children


class Exported:
    """Takes pyarrow's schema through the C interface as ours goes, which renames a map's parts."""

    def __init__(self, schema):
        self.__arrow_c_schema__ = schema.__arrow_c_schema__


def assert_same_schema(ours, theirs):
    assert (ours.metadata or {}) == (theirs.metadata or {})
    for got, wanted in zip(ours, pa.schema(Exported(theirs)), strict=True):
        assert describe(got) == describe(wanted)


@pytest.mark.parametrize("options", WRITER_OPTIONS, ids=str)
@pytest.mark.parametrize("nesting", NESTINGS)
def test_every_type(nesting, options, tmp_path):
    kinds = [NESTINGS[nesting](kind) for kind in TYPES]
    fields = [tagged(kind, f"tagged{i}") for i, kind in enumerate(kinds)]
    fields += [pa.field(f"plain{i}", kind) for i, kind in enumerate(kinds)]
    path = tmp_path / "types.parquet"
    pq.ParquetWriter(path, pa.schema(fields, {"origin": "tests"}), **options).close()
    assert_same_schema(parquetry.metadata(path).schema, pq.ParquetFile(path).schema_arrow)


def corpus_files():
    folder = os.environ.get("PARQUETRY_CORPUS")
    if not folder:
        return [pytest.param(None, marks=pytest.mark.skip(reason="PARQUETRY_CORPUS is not set"))]
    refused_by_pyarrow = "incorrect_map_schema"
    paths = sorted(Path(folder).rglob("*.parquet"))
    return [pytest.param(path, id=path.stem) for path in paths if path.stem != refused_by_pyarrow]


@pytest.mark.parametrize("path", corpus_files())
def test_corpus_footers(path):
    ours, theirs = parquetry.metadata(path), pq.read_metadata(path)
    unit = "us" if b"org.apache.spark.version" in (theirs.metadata or {}) else None
    reference = pq.ParquetFile(path, coerce_int96_timestamp_unit=unit)
    assert_same_schema(ours.schema, reference.schema_arrow)
    assert (ours.created_by, ours.key_values) == (theirs.created_by, theirs.metadata or {})

    shared = ("path", "physical_type", "max_definition_level", "max_repetition_level")
    for column, wanted in zip(ours.columns, theirs.schema, strict=True):
        assert [getattr(column, key) for key in shared] == [getattr(wanted, key) for key in shared]

    assert len(ours.row_groups) == theirs.num_row_groups
    for index, group in enumerate(ours.row_groups):
        assert group.num_rows == theirs.row_group(index).num_rows
        for column, chunk in enumerate(group.chunks):
            wanted = theirs.row_group(index).column(column)
            assert set(chunk.encodings) == set(wanted.encodings)
            assert chunk.num_values == wanted.num_values
            assert chunk.compressed_size == wanted.total_compressed_size
            assert chunk.uncompressed_size == wanted.total_uncompressed_size
            assert chunk.data_page_offset == wanted.data_page_offset
            assert chunk.dictionary_page_offset == (wanted.dictionary_page_offset or None)
