"""Delta tables, against deltalake's own reading."""

import datetime as dt
import json
import os
import struct
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetry
from lakes import assert_every_call_agrees, assert_rows, rows_of

deltalake = pytest.importorskip("deltalake")
writers = pytest.importorskip("delete_writers")


def by_deltalake(folder, version=None):
    return pa.table(deltalake.DeltaTable(folder, version).scan())


def sales(begin, end):
    ids = range(begin, end)
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "shop": [[None, "a b/c%20=", "é", "x*"][i % 4] for i in ids],
            "tags": [[str(i)] * (i % 3) for i in ids],
            "place": [{"x": i} if i % 5 else None for i in ids],
        }
    )


def write_log(folder, fields, files, protocol=None, partitions=(), **configuration):
    """`files` has each one's table, and its partition values."""
    (folder / "_delta_log").mkdir(parents=True)
    metadata = {
        "id": "1",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": list(partitions),
        "configuration": {f"delta.{key}": value for key, value in configuration.items()},
    }
    actions = [{"protocol": protocol or with_features()}, {"metaData": metadata}]
    for number, (table, values) in enumerate(files):
        pq.write_table(table, path := folder / f"{number}.parquet")
        add = {"path": path.name, "size": path.stat().st_size, "partitionValues": values}
        actions.append({"add": add | {"modificationTime": 0, "dataChange": True}})
    writers.commit_to_delta(folder, actions)


def with_features(*names):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return versions | {"readerFeatures": names, "writerFeatures": names}


def field(name, kind, physical=None, number=None):
    mapping = {"delta.columnMapping.physicalName": physical, "delta.columnMapping.id": number}
    return {"name": name, "type": kind, "nullable": True, "metadata": mapping if physical else {}}


@pytest.mark.parametrize("partition_by", [None, ["shop"]], ids=str)
def test_every_version_equals_deltalakes(tmp_path, device, partition_by):
    folder = tmp_path / "a table"
    deltalake.write_deltalake(folder, sales(0, 50), partition_by=partition_by)
    deltalake.write_deltalake(folder, sales(50, 90), mode="append")
    table = deltalake.DeltaTable(folder)
    table.delete("id % 7 = 0")
    table.update({"id": "id + 1000"}, predicate="id < 20")
    wider = sales(90, 99).append_column("price", pa.array([1.5] * 9))
    deltalake.write_deltalake(table, wider, mode="append", schema_mode="merge")
    table.create_checkpoint()
    table.optimize.compact()
    deltalake.write_deltalake(
        table, sales(5, 9).drop(["tags"]), mode="overwrite", schema_mode="overwrite"
    )
    assert_every_call_agrees(folder, by_deltalake(folder), device)
    table.delete()
    assert table.version() == 7
    for version in range(8):
        want = by_deltalake(folder, version)
        assert_every_call_agrees(deltalake.DeltaTable(folder, version), want, device)
    assert_rows(rows_of(folder.as_uri(), device), want)


def test_partitions_have_the_tables_types_and_rule_out_files(tmp_path, device):
    keys = {
        "flag": [True, False, None],
        "small": pa.array([-1, 2, None], pa.int8()),
        "real": [1e20, -0.5, None],
        "money": pa.array([Decimal("0E-10"), Decimal("1.5"), None], pa.decimal128(20, 10)),
        "day": [dt.date(1, 1, 1), dt.date(2024, 2, 29), None],
        "at": pa.array([1, 10**15, None], pa.timestamp("us", "UTC")),
        "local": pa.array([1, 10**15, None], pa.timestamp("us")),
        "code": ["007", "7", None],
    }
    want = pa.table(keys | {"id": [0, 1, 2]})
    deltalake.write_deltalake(tmp_path, want, partition_by=[*keys])
    assert rows_of(tmp_path, device).sort_by("id").equals(want)
    codes = rows_of(tmp_path, device, columns=["code"], read_dictionary=["code"])["code"]
    assert pa.types.is_dictionary(codes.type) and set(codes.to_pylist()) == set(keys["code"])
    with pytest.raises(ValueError, match="its own schema"):
        rows_of(tmp_path, schema=want.schema)
    for path in tmp_path.glob("flag=true/**/*.parquet"):
        path.unlink()
    assert rows_of(tmp_path, device, filters=[("code", "==", "7")]).equals(want[1:2])


@pytest.mark.parametrize("storage", "upi")
def test_deletion_vectors(tmp_path, device, storage):
    rng, size = np.random.default_rng(0), 150_000
    properties = deltalake.WriterProperties(max_row_group_size=40_001)
    for begin in range(0, 5 * size, size):
        ids = pa.array(np.arange(begin, begin + size))
        rows = pa.table({"id": ids, "text": ids.cast(pa.string())})
        deltalake.write_deltalake(tmp_path, rows, mode="append", writer_properties=properties)
    paths = [add["path"] for add in writers.delta_actions(tmp_path, "add")]
    # Arrays, bitsets and runs; a whole row group, a whole file, and a file with none.
    positions = [
        np.flatnonzero(rng.random(size) < 0.01).tolist(),
        np.flatnonzero(rng.random(size) < 0.5).tolist(),
        [0, *range(31, 97), *range(40_001, 80_002), *range(131_000, size)],
        list(range(size)),
    ]
    writers.delete_from_delta(tmp_path, dict(zip(paths, positions, strict=False)), storage)
    want = by_deltalake(tmp_path)
    assert len(want) == 5 * size - sum(map(len, positions))
    assert_every_call_agrees(tmp_path, want, device)
    placed = rows_of(tmp_path, device, position_column="at")
    assert np.array_equal(placed["id"].to_numpy() % size, placed["at"])
    with parquetry.scan(tmp_path, batch_bytes=200_000, device=device) as batches:
        assert pa.concat_tables(b.to_arrow() for b in batches).equals(placed.drop(["at"]))


def test_bad_deletion_vectors(tmp_path, monkeypatch):
    deltalake.write_deltalake(tmp_path, sales(0, 10))
    (path,) = (add["path"] for add in writers.delta_actions(tmp_path, "add"))
    writers.delete_from_delta(tmp_path, {path: [3]})
    (file,) = tmp_path.glob("*.bin")
    good = file.read_bytes()
    for bad, cause in [(good[:-6] + b"\4" + good[-5:], "checksum"), (good[:-1], "size")]:
        file.write_bytes(bad)
        with pytest.raises(parquetry.CorruptFileError, match=f"deletion_vector_.*{cause}"):
            rows_of(tmp_path)
    file.unlink()
    with pytest.raises(parquetry.SourceError, match="deletion_vector_"):
        rows_of(tmp_path)

    magic, start = writers.vector_of([])[:4], struct.pack("<QI", 1, 0)
    for bitmap, cause in [
        (writers.vector_of([10])[4:], "beyond its 10 rows"),
        (writers.vector_of([1 << 32])[4:], "beyond its 10 rows"),
        (writers.vector_of([1])[4:-1], "cut short"),
        (writers.vector_of([1])[4:] + b"\0", "after its end"),
        (start + bytes(8), "no Roaring bitmap"),
        (start + struct.pack("<IIHHIHH", 12346, 1, 0, 1, 16, 2, 2), "out of order"),
        (start + struct.pack("<IBHHH", 12347, 1, 0, 4, 0), "wrong count"),
        (start + struct.pack("<IBHHHHH", 12347, 1, 0, 1, 1, 65535, 1), "too long"),
    ]:
        monkeypatch.setattr(writers, "vector_of", lambda _, bitmap=bitmap: magic + bitmap)
        writers.delete_from_delta(tmp_path, {path: [1]})
        with pytest.raises(parquetry.CorruptFileError, match=f"{path}: its deletion .*{cause}"):
            rows_of(tmp_path)


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping(tmp_path, device, mode):
    """`a` and `b` have swapped names, and `c` was dropped and added again."""

    def stored(name, kind, number):
        return pa.field(
            name, kind, metadata={"PARQUET:field_id": str(number)} if mode == "id" else None
        )

    inner = pa.struct([stored("col-x", pa.int64(), 5)])
    columns = [stored(name, pa.int64(), number) for number, name in enumerate("abc", 1)]
    schema = pa.schema([*columns, stored("col-s", pa.list_(inner), 4)])
    file = pa.table([[1], [2], [3], [[{"col-x": 4}]]], schema=schema)
    item = {"type": "struct", "fields": [field("x", "long", "col-x", 5)]}
    fields = [
        field("b", "long", "a", 1),
        field("a", "long", "b", 2),
        field("c", "long", "col-c", 6),
        field("s", {"type": "array", "elementType": item, "containsNull": True}, "col-s", 4),
        field("id", "long", "col-id", 7),
    ]
    options = {"columnMapping.mode": mode, "columnMapping.maxColumnId": "7"}
    files = [(file, {"col-id": "9"})]
    write_log(tmp_path, fields, files, with_features("columnMapping"), ["id"], **options)
    want = [{"b": 1, "a": 2, "c": None, "s": [{"x": 4}], "id": 9}]
    assert rows_of(tmp_path, device, filters=[("a", "==", 2)]).to_pylist() == want
    assert_every_call_agrees(tmp_path, by_deltalake(tmp_path), device)


def test_type_widening(tmp_path, device):
    day = dt.date(1969, 7, 20)
    changes = {
        "long": (pa.int8(), -128, -128),
        "double": (pa.int32(), 2**31 - 1, 2.0**31 - 1),
        "decimal(11,1)": (pa.int16(), -300, Decimal("-300.0")),
        "decimal(22,2)": (pa.int64(), -(2**63), Decimal(-(2**63))),
        "decimal(20,4)": (pa.decimal128(6, 2), Decimal("-1.25"), Decimal("-1.25")),
        "timestamp_ntz": (pa.date32(), day, dt.datetime(1969, 7, 20)),
    }
    names = {f"c{i}": name for i, name in enumerate(changes)}
    old = {c: pa.array([changes[name][1], None], changes[name][0]) for c, name in names.items()}
    fields = [field(column, name) for column, name in names.items()]
    write_log(
        tmp_path, fields, [(pa.table(old), {})], with_features("typeWidening", "timestampNtz")
    )
    want = {column: changes[name][2] for column, name in names.items()}
    assert rows_of(tmp_path, device).to_pylist() == [want, dict.fromkeys(want)]
    filters = [(column, "==", value) for column, value in want.items()]
    assert rows_of(tmp_path, device, filters=filters).to_pylist() == [want]


@pytest.mark.parametrize(
    ("feature", "error"),
    [("variantShredding", parquetry.UnsupportedError), ("madeUp", parquetry.SourceError)],
)
def test_an_unknown_feature_is_refused_by_name(tmp_path, feature, error):
    """deltalake itself refuses those that it doesn't know."""
    write_log(tmp_path, [field("id", "long")], [], with_features("variantType", feature))
    with pytest.raises(error, match=feature):
        parquetry.read(tmp_path)


def test_other_writers_tables(device):
    """The test tables of delta-rs and delta-kernel have Spark's deletion vectors."""
    root = Path(os.environ.get("PARQUETRY_CORPUS", "absent")).parent / "tables" / "delta"
    if not (logs := sorted(root.glob("*/_delta_log"))):
        pytest.skip("needs Delta tables in ../tables/delta, beside PARQUETRY_CORPUS")
    for log in logs:
        assert_rows(rows_of(log.parent, device), by_deltalake(log.parent))


@pytest.fixture
def thinned(tmp_path):
    """A table with deleted rows, and the IDs of the others."""
    properties = deltalake.WriterProperties(max_row_group_size=10)
    deltalake.write_deltalake(tmp_path, sales(0, 50), writer_properties=properties)
    deleted = [3, *range(10, 20), 49]
    writers.delete_from_delta(
        tmp_path, {writers.delta_actions(tmp_path, "add")[0]["path"]: deleted}
    )
    return tmp_path, [i for i in range(50) if i not in deleted]


def test_the_engines_take_a_table(thinned):
    duckdb, _ = pytest.importorskip("duckdb"), pytest.importorskip("polars")
    from parquetry.duckdb import read_parquet
    from parquetry.polars import scan_parquet

    folder, ids = thinned
    assert scan_parquet(folder).head(12).collect()["id"].to_list() == ids[:12]
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        counts = read_parquet(folder, connection).aggregate("count(*), sum(id), count(shop)")
        assert counts.fetchall() == [(len(ids), sum(ids), sum(i % 4 != 0 for i in ids))]


def test_a_torch_dataset_takes_a_table(thinned):
    dataset = pytest.importorskip("parquetry.torch", exc_type=ImportError).ParquetDataset
    folder, ids = thinned
    options = {"batch_size": 4, "shuffle": True, "world_size": 2, "device": "cpu"}
    ranks = [dataset(folder, ["id"], rank=rank, **options) for rank in range(2)]
    assert sorted(i for rank in ranks for batch in rank for i in batch["id"].tolist()) == ids
