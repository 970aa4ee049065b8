"""Whole Variant columns, and variant_fields."""

import json
import pickle
import tarfile
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetry
from commands import cat, run
from comparison import assert_same
from public_files import public_file
from random_tables import pick
from random_variants import TYPES, random_primitive, random_shredding, random_steps, random_value
from reading import write_with_pyarrow
from variants import (
    Nanos,
    column_of,
    decode,
    extracted,
    names_in,
    path_of,
    raw_column,
    storage_type,
    values_in,
    variant_file,
)

EXTENSION = {b"ARROW:extension:name": b"arrow.parquet.variant", b"ARROW:extension:metadata": b""}
EVENTS = [
    {"id": i, "kind": f"k{i % 3}", "tags": ["x"] * (i % 3), "at": {"x": i / 2}} for i in range(3000)
]
SHREDDED = {"id": pa.int64(), "kind": pa.string(), "tags": [pa.string()]}
ID = {"id": ("v", "$.id", pa.int64())}


def comparable(value):
    """NaNs are equal, and a bool, a float and an exact number are not."""
    if isinstance(value, dict):
        return {name: comparable(own) for name, own in value.items()}
    if isinstance(value, list):
        return [comparable(own) for own in value]
    return repr(value) if isinstance(value, (bool, float, np.float32)) else value


def assert_fields(read, source, values, paths, column="v", **options):
    fields = {f"f{i}": (column, path_of(steps), kind) for i, (steps, kind) in enumerate(paths)}
    got = read(source, columns=[], variant_fields=fields, **options)
    for name, (steps, kind) in zip(fields, paths, strict=True):
        assert_same(
            got.select([name]), pa.table({name: extracted(values, steps, kind)}), f"{steps} {kind}"
        )
    return got


def all_steps(value):
    yield []
    if isinstance(value, (dict, list)):
        for step, own in value.items() if isinstance(value, dict) else enumerate(value):
            yield from ([step, *rest] for rest in all_steps(own))


@pytest.fixture(scope="module")
def public():
    with tarfile.open(public_file("../format/variant.tar.gz")) as tar:
        return {each.name: tar.extractfile(each).read() for each in tar if each.isfile()}


def shredded_cases(public, valid):
    for case in json.loads(public["shredded_variant/cases.json"]):
        if "parquet_file" in case and valid == ("error_message" not in case):
            yield case, public["shredded_variant/" + case["parquet_file"]]


def test_public_shredded_cases(public, device):
    def read(data, **options):
        return parquetry.read(data, device=device, **options).to_arrow()

    def expected(name, *make):
        data = public["shredded_variant/" + name]
        return decode(data, data[names_in(data)[1] :], *make)

    def as_stored(kind, data):
        return kind, data

    cases = list(shredded_cases(public, valid=True))
    assert len(cases) == 131
    for case, data in cases:
        files = case.get("variant_files") or [case["variant_file"]]
        whole = read(data)
        assert EXTENSION.items() <= whole.schema.field("var").metadata.items(), case
        assert whole.to_pylist() == pq.read_table(pa.BufferReader(data)).to_pylist(), case
        got = values_in(read(data, unshred_variants=True)["var"], as_stored)
        assert got == [expected(name, as_stored) if name else ... for name in files], case
        values = [name and expected(name) for name in files]
        steps = {tuple(each) for value in values for each in all_steps(value)} | {("b",), (0,)}
        kinds = TYPES if len(steps) == 3 else [pa.int32(), pa.string(), pa.float64(), pa.date32()]
        assert_fields(read, data, values, [(each, kind) for each in steps for kind in kinds], "var")


def test_public_invalid_cases(public, read):
    causes = {
        "conflicting": (parquetry.CorruptFileError, "both a value and a typed_value"),
        "non-object": (parquetry.CorruptFileError, "a value that is no object"),
        "Unsupported": (parquetry.UnsupportedError, "can't be shredded as"),
    }
    cases = list(shredded_cases(public, valid=False))
    assert len(cases) == 6
    for case, data in cases:
        ((kind, cause),) = [own for word, own in causes.items() if word in case["error_message"]]
        for unshred in (False, True):
            with pytest.raises(kind, match=cause) as raised:
                read(data, unshred_variants=unshred)
            assert raised.value.column.startswith("var")


def test_public_values_print_as_json(public, tmp_path):
    # That file has a comma after its last entry.
    text = public["variant/data_dictionary.json"].decode().rstrip("}\n ").rstrip(",")
    want = json.loads(text + "}") | {
        "long_string": public["variant/long_string.value"][5:].decode(),
        "primitive_binary": "031337deadbeefcafe",
        "primitive_float": 1234568000.0,
        "primitive_time": "12:33:54.123456",
        "primitive_timestamp": "2025-04-16T16:34:56.780000Z",
        "primitive_timestampntz": "2025-04-16T12:34:56.780000",
        "primitive_timestamp_nanos": "2024-11-07T12:33:54.123456789Z",
    }
    pairs = [(public[f"variant/{name}.metadata"], public[f"variant/{name}.value"]) for name in want]
    (tmp_path / "v").write_bytes(variant_file({"v": raw_column(pairs)}))
    got = [json.loads(line)["v"] for line in cat(tmp_path / "v", "-f", "jsonl").splitlines()]
    assert dict(zip(want, got, strict=True)) == want


@pytest.mark.parametrize(
    "shredding", [None, pa.int64(), pa.decimal128(38, 10), pa.float64()], ids=str
)
def test_casts_lose_nothing(read, shredding):
    rng = np.random.default_rng(1)
    values = [random_primitive(rng) for _ in range(1500)]
    data = variant_file({"v": column_of(values, shredding)})
    got = assert_fields(read, data, values, [([], kind) for kind in TYPES])
    assert all(0 < column.null_count < len(values) for column in got.columns)


@pytest.mark.parametrize(
    ("value", "kind", "want"),
    [
        (Decimal("12.34"), "float64", 12.34),
        (Decimal("0.30000000000000004"), "float64", 0.1 + 0.2),
        (Decimal("0.30000000000000001"), "float64", None),
        (2**53 + 1, "float64", None),
        (14.3, "float32", None),
        (14.3, "decimal128(9,2)", Decimal("14.30")),
        (Decimal("1.00"), "uint8", 1),
        (3.5, "int64", None),
        ("5", "int64", None),
        (5, "string", None),
        (datetime(2024, 1, 1), "timestamp[us, tz=UTC]", None),
    ],
)
def test_casts_by_example(read, value, kind, want):
    data = variant_file({"v": column_of([value])})
    assert read(data, columns=[], variant_fields={"x": ("v", "$", kind)}).to_pylist() == [
        {"x": want}
    ]


@pytest.mark.parametrize("seed", range(12))
def test_random_variants(read, seed):
    rng = np.random.default_rng(seed)
    shredding = random_shredding(rng) if seed else None
    values = [... if rng.random() < 0.05 else random_value(rng, shredding) for _ in range(600)]
    options = {"row_group_size": pick(rng, [100, 1000]), "use_dictionary": bool(seed % 2)}
    data = variant_file({"v": column_of(values, shredding)}, **options)
    assert comparable(values_in(read(data, unshred_variants=True)["v"])) == comparable(values)
    paths = [(random_steps(rng, pick(rng, values)), pick(rng, TYPES)) for _ in range(40)]
    assert_fields(read, data, values, paths)
    mask = rng.random(len(values)) < 0.3
    assert_fields(read, data, [values[i] for i in np.flatnonzero(mask)], paths[:10], row_mask=mask)


def test_wide_and_long_values(read):
    wide = {f"name {i}": i for i in range(70_000)}
    values = [wide, {"text": "é" * 100_000, "list": list(range(300))}, {}]
    shredding = {"name 7": pa.int8(), "text": pa.string(), "list": [pa.int8()]}
    data = variant_file({"v": column_of(values, shredding)})
    assert values_in(read(data, unshred_variants=True)["v"]) == values
    paths = [(["name 69999"], pa.int32()), (["text"], pa.string()), (["list", 299], pa.int16())]
    assert_fields(read, data, values, paths)


def test_names_in_another_order_are_found(read):
    # Java sorts these two the other way round.
    metadata = b"\x01\x02\x00\x04\x07" + "😀\uff5e".encode()
    data = variant_file(
        {"v": raw_column([(metadata, b"\x02\x02\x00\x01\x00\x02\x04\x0c\x01\x0c\x02")])}
    )
    assert_fields(
        read, data, [{"😀": 1, "\uff5e": 2}], [(["😀"], pa.int8()), (["\uff5e"], pa.int8())]
    )


def test_fields_among_columns(read):
    data = variant_file({"n": range(3000), "v": column_of(EVENTS, SHREDDED)})
    fields = {**ID, "x": ("v", "$.at.x", "float64")}
    for columns, names in [
        (None, ["n", "v", "id", "x"]),
        (["n"], ["n", "id", "x"]),
        (["x", "v.metadata", "id", "n"], ["x", "v", "id", "n"]),
    ]:
        got = read(data, columns=columns, variant_fields=fields, position_column="row")
        assert got.column_names == [*names, "row"]
        assert (
            got["id"].to_pylist() == got["n"].to_pylist() == [2 * x for x in got["x"].to_pylist()]
        )
    assert got.schema.field("v").metadata is None


def test_variants_without_the_annotation(read):
    kind = pa.struct([pa.field(name, pa.binary(), False) for name in ("value", "metadata")])
    column = pa.array(column_of(EVENTS[:3]).to_pylist(), kind)
    for spark_type, metadata in [("variant", EXTENSION), ("binary", None)]:
        file = pa.BufferOutputStream()
        with pq.ParquetWriter(file, pa.schema([("v", kind)]), store_schema=False) as writer:
            writer.write(pa.table({"v": column}))
            fields = f'{{"type":"struct","fields":[{{"name":"v","type":"{spark_type}"}}]}}'
            writer.add_key_value_metadata({"org.apache.spark.sql.parquet.row.metadata": fields})
        data = file.getvalue().to_pybytes()
        assert read(data).schema.field("v").metadata == metadata
        assert_fields(read, data, EVENTS[:3], [(["at", "x"], pa.float64())])
    # pyarrow keeps the extension's name in its own schema.
    again = write_with_pyarrow(read(variant_file({"v": column_of(EVENTS[:3], SHREDDED)})))
    assert values_in(read(again, unshred_variants=True)["v"]) == EVENTS[:3]


def test_variants_in_structs_and_lists(read):
    inner = column_of(EVENTS[:6], SHREDDED)
    data = variant_file(
        {"s": pa.StructArray.from_arrays([inner], ["v"], mask=pa.array([True] + [False] * 5))}
    )
    assert_fields(
        read, data, [None, *EVENTS[1:6]], [(["id"], pa.int64()), (["at", "x"], pa.float32())], "s.v"
    )
    data = variant_file({"l": pa.ListArray.from_arrays([0, 2, 2, 6], inner)}, "element")
    assert read(data).schema.field("l").type.value_field.metadata == EXTENSION
    assert values_in(read(data, unshred_variants=True)["l"].chunk(0).values) == EVENTS[:6]


def test_files_that_shred_differently(device):
    def read(source, **options):
        return parquetry.read(source, device=device, **options).to_arrow()

    shreddings = [SHREDDED, {"kind": pa.int8(), "at": {"x": pa.float64()}}, None, pa.string()]
    files = [variant_file({"v": column_of(EVENTS[:50], each)}) for each in shreddings]
    assert read(files[:1] * 2).schema.field("v").type == storage_type(SHREDDED)
    plain = pa.schema([pa.field("v", storage_type(None), metadata=EXTENSION)])
    for sources, options in [(files, {}), (files[:2], {}), (files[:1], {"schema": plain})]:
        got = read(sources, **options)
        assert got.schema.field("v").metadata == EXTENSION
        assert values_in(got["v"]) == EVENTS[:50] * len(sources)
        paths = [(["id"], pa.int32()), (["kind"], pa.string()), (["at", "x"], pa.float64())]
        assert_fields(read, sources, EVENTS[:50] * len(sources), paths, **options)
    with pytest.raises(parquetry.UnsupportedError, match="doesn't shred it as the schema does"):
        read(files[:2], schema=read(files[0]).schema)
    without = variant_file({"w": column_of([1])}, "w")
    assert_fields(read, [without, files[0]], [None, *EVENTS[:50]], [(["id"], pa.int64())])


def bytes_read(data, device, **options):
    profile = parquetry._core.ReadProfile()
    table = parquetry.read(data, [], device=device, _profile=profile, **options).to_arrow()
    return table, profile.bytes_read


def chunk_bytes(data, path, groups):
    metadata = pq.read_metadata(pa.BufferReader(data))
    chunks = [metadata.row_group(g).column(c) for g in groups for c in range(metadata.num_columns)]
    return sum(chunk.total_compressed_size for chunk in chunks if chunk.path_in_schema in path)


@pytest.mark.parametrize("kind", [pa.int64(), pa.int32(), pa.decimal128(9, 2)], ids=str)
def test_a_shredded_path_reads_its_own_leaves_and_prunes(device, kind):
    events = [*EVENTS[:10], {"id": None}, *EVENTS[11:]]
    data = variant_file({"v": column_of(events, SHREDDED)}, row_group_size=1000)
    fields = {"id": ("v", "$.id", kind)}
    typed = ["v.typed_value.id.typed_value"]
    assert bytes_read(data, device, variant_fields=fields)[1] == chunk_bytes(data, typed, [0, 1, 2])
    got, size = bytes_read(data, device, variant_fields=fields, filters=[("id", "==", 1500)])
    assert got["id"].to_pylist() == [1500]
    assert size <= 2 * chunk_bytes(data, typed, [1])


def test_values_that_are_not_shredded_are_never_pruned(device):
    events = [*EVENTS[:5], {"id": Decimal("2500.0")}, {"id": 2**40}, {"id": 1.5}, *EVENTS[8:]]
    data = variant_file(
        {"v": column_of(events, SHREDDED)}, row_group_size=1000, write_page_index=True
    )
    fields = {"id": ("v", "$.id", pa.int32()), "tag": ("v", "$.tags[1]", pa.string())}

    def rows(filters):
        options = {"variant_fields": fields, "filters": filters, "position_column": "row"}
        return parquetry.read(data, [], device=device, **options).to_arrow()["row"].to_pylist()

    assert rows([("id", "==", 2500)]) == [5, 2500]
    assert rows([("id", "is", None)]) == [6, 7]
    assert rows([("tag", "==", "x"), ("id", "<", 12)]) == [2, 8, 11]


def test_scans_takes_and_splits(device, tmp_path):
    path = tmp_path / "v.parquet"
    path.write_bytes(variant_file({"v": column_of(EVENTS, SHREDDED)}, row_group_size=700))
    fields = {**ID, "tag": ("v", "$.tags[0]", "string"), "x": ("v", "$.at.x", pa.float64())}
    options = {"variant_fields": fields, "unshred_variants": True}
    with parquetry.Reader(path) as reader:
        whole = reader.read(device=device, **options).to_arrow()
        assert whole["id"].to_pylist() == list(range(3000))
        batches = reader.scan(batch_rows=450, device=device, **options)
        assert pa.concat_tables(batch.to_arrow() for batch in batches) == whole
        assert reader.take([2999, 5, 5], device=device, **options).to_arrow() == whole.take(
            [2999, 5, 5]
        )
        assert reader.read(limit=0, device=device, **options).to_arrow() == whole.slice(0, 0)
        splits = pickle.loads(
            pickle.dumps(reader.plan(splits=3, filters=[("id", ">=", 1400)], **options))
        )
    assert sum(split.num_rows for split in splits) == 1600
    assert parquetry.read(splits, device=device).to_arrow() == whole.slice(1400)


@pytest.mark.parametrize(
    ("path", "steps"),
    [
        ("$.a b", ["a b"]),
        ('$."a.b"[0]', ["a.b", 0]),
        ("$['it\\'s'][\"\"]", ["it's", ""]),
        ("$['*']", ["*"]),
    ],
)
def test_paths(path, steps):
    value = {"a b": 1, "a.b": [2], "it's": {"": 3}, "*": 4}
    got = parquetry.read(
        variant_file({"v": column_of([value])}), [], variant_fields={"x": ("v", path, "int8")}
    )
    assert got.to_arrow()["x"].chunk(0) == extracted([value], steps, pa.int8())
    assert got.to_arrow()["x"].null_count == 0


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"x": ("v", "a", "int8")}, "must start with"),
        ({"x": ("v", "$a", "int8")}, "before each step"),
        ({"x": ("v", "$..a", "int8")}, "no name after a dot"),
        ({"x": ("v", "$.*", "int8")}, "wildcard"),
        ({"x": ("v", "$[-1]", "int8")}, "an index from 0"),
        ({"x": ("v", "$[1", "int8")}, "lacks a ]"),
        ({"x": ("v", "$['a", "int8")}, "closing quote"),
        ({"x": ("v", "$['\\n']", "int8")}, "backslash"),
        ({"x": ("v", "$", "integer")}, "its type must be .* and not 'integer'"),
        ({"x": ("v", "$", pa.list_(pa.int8()))}, "and not 'list'"),
        ({"x": ("v", "$", pa.json_())}, "and not 'arrow.json'"),
        ({"x": ("n", "$", "int8")}, "'n' is no Variant"),
        ({"x": ("w", "$", "int8")}, "'w'"),
        ({"n": ("v", "$", "int8")}, "there is a column 'n' already"),
    ],
)
def test_bad_fields(fields, cause):
    with pytest.raises(ValueError, match=cause):
        parquetry.read(variant_file({"n": [1], "v": column_of([1])}), variant_fields=fields)


def test_cat(tmp_path):
    moment = datetime(2024, 11, 7, 12, 33, 54, 123456)
    value = {
        "z": [
            None,
            True,
            -5,
            1.5,
            float("nan"),
            np.float32(0.1),
            Decimal("-12.50"),
            'é\x1b"',
            b"\xff",
        ],
        "t": [moment, moment.replace(tzinfo=UTC), date(1957, 1, 2), time(1, 2), Nanos(1, True)],
        "u": UUID(int=1),
    }
    text = (
        '{"t":["2024-11-07T12:33:54.123456","2024-11-07T12:33:54.123456Z","1957-01-02",'
        '"01:02:00.000000","1970-01-01T00:00:00.000000001Z"],'
        '"u":"00000000-0000-0000-0000-000000000001",'
        '"z":[null,true,-5,1.5,"NaN",0.1,-12.50,"é\\u001b\\"","ff"]}'
    )
    path = tmp_path / "v.parquet"
    for shredding in [None, {"z": [pa.int8()], "u": pa.uuid(), "gone": pa.string()}]:
        path.write_bytes(variant_file({"v": column_of([value, ..., None, "a"], shredding)}))
        lines = [f'{{"v":{each}}}' for each in [text, "null", "null", '"a"']]
        assert cat(path, "-f", "jsonl").splitlines() == lines
    assert '{"t":["2024-11-07T1…' in cat(path, "--max-width", 20)
    fields = [
        "--variant-field",
        "x",
        "v",
        "$.z[2]",
        "int8",
        "--variant-field",
        "y",
        "v",
        "$.t[2]",
        "date32",
    ]
    assert cat(*fields, path, "-c", "y", "--filter", "x < 0", "-f", "csv") == "y,x\n1957-01-02,-5\n"
    assert (
        "must start with $"
        in run("cat", path, "--variant-field", "x", "v", "z", "int8", status=2)[1]
    )
