"""Iceberg tables, against pyiceberg's own reading. It reads no equality deletes."""

import datetime as dt
import itertools
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import parquetry
from lakes import assert_every_call_agrees, assert_rows, rows_of

memory = pytest.importorskip("pyiceberg.catalog.memory")
types = pytest.importorskip("pyiceberg.types")
writers = pytest.importorskip("delete_writers")


def sales(begin, end):
    ids = range(begin, end)
    return pa.table(
        {
            "id": pa.array(ids, pa.int32()),
            "shop": [[None, "a b/c%20", "é"][i % 3] for i in ids],
            "place": [{"x": i % 4, "y": str(i)} if i % 5 else None for i in ids],
        }
    )


@pytest.fixture
def table(tmp_path):
    with memory.InMemoryCatalog("test", warehouse=f"file://{tmp_path}") as catalog:
        catalog.create_namespace("lake")
        properties = {"write.parquet.row-group-limit": "16"}
        yield catalog.create_table("lake.sales", sales(0, 5).schema, properties=properties)


def data_files(table):
    return [task.file.file_path for task in table.scan().plan_files()]


def partition_by(table, name):
    with table.update_spec() as change:
        change.add_identity(name)


def with_schema(table, change):
    """A scan of it as if its newest schema's fields were changed."""
    fields = [change(field) for field in table.schema().fields]
    schema = type(table.schema())(*fields, schema_id=table.schema().schema_id)
    metadata = table.metadata.model_copy(update={"schemas": [schema]})
    return table.scan().update(table_metadata=metadata)


def test_every_snapshot_equals_pyicebergs(table, device):
    assert_every_call_agrees(table, table.scan().to_arrow(), device)
    table.append(sales(0, 50))
    partition_by(table, "shop")
    table.append(sales(50, 90))
    table.delete("id < 7")
    table.overwrite(sales(200, 210), "id > 80")
    with table.update_schema() as change:
        change.update_column("id", types.LongType()).rename_column("place.x", "z")
        change.delete_column("place.y").add_column("price", types.DoubleType())
    with table.update_schema() as change:
        change.add_column(("place", "y"), types.StringType()).move_first("price")
    row = {"price": 1.5, "id": 2**40, "shop": "b", "place": {"z": 1, "y": "y"}}
    table.append(pa.Table.from_pylist([row], table.schema().as_arrow()))
    for snapshot in table.snapshots():
        scan = table.scan(snapshot_id=snapshot.snapshot_id)
        assert_every_call_agrees(scan, scan.to_arrow(), device)
    for source in (table, table.metadata_location, Path(table.metadata_location[7:])):
        assert_rows(rows_of(source, device), table.scan().to_arrow())


@pytest.mark.parametrize(
    "options",
    [
        {"row_filter": "id >= 30 and shop is not null", "selected_fields": ("place.y", "id")},
        {"row_filter": "shop not in ('é', 'x') or place.x == 2"},
        {"row_filter": "ID > 1000", "case_sensitive": False},
        {"row_filter": "shop like 'a%'", "limit": 20},
        {"row_filter": "shop != 'é'"},
        {"limit": 45},
    ],
    ids=str,
)
def test_a_scan_keeps_its_filter_columns_and_limit(table, device, options):
    table.append(sales(0, 50))
    writers.delete_positions(table, {path: [1, 33] for path in data_files(table)})
    partition_by(table, "shop")
    table.append(sales(50, 90))
    scan = table.scan(**options)
    assert_every_call_agrees(scan, scan.to_arrow(), device)


@pytest.mark.parametrize("transform", ["truncate[10]", "bucket[3]"])
def test_a_scans_filter_holds_in_hidden_partitions(table, transform):
    with table.update_spec() as change:
        change.add_field("id", transform)
    table.append(sales(-25, 25))
    for operator, bound in itertools.product(["<", "<=", "==", "!=", ">=", ">"], [-11, -10, 0, 9]):
        scan = table.scan(f"id {operator} {bound}")
        assert_rows(rows_of(scan), scan.to_arrow())


@pytest.mark.parametrize("delete", ["delete_positions", "delete_by_vectors"])
def test_deletes_by_position(table, device, delete):
    for begin in (0, 50, 100):
        table.append(sales(begin, begin + 50))
    first, second, _ = data_files(table)
    getattr(writers, delete)(table, {first: [0, 49], second: [*range(16, 32)], "gone": [1]})
    getattr(writers, delete)(table, {first: [0, 7, 49]})
    want = table.scan().to_arrow()
    assert len(want) == 150 - 19
    assert_every_call_agrees(table, want, device)


def test_equality_deletes_apply_to_older_rows_of_their_partition(table, device):
    table.append(sales(0, 30))
    partition_by(table, "shop")
    table.append(sales(30, 60))
    writers.delete_equal(table, ["id"], {"id": [1, 31, 61, 999]})
    table.append(sales(60, 90))
    # Of these, 2 is in a file of no partition, and 33 in another.
    writers.delete_equal(table, ["id"], {"id": [2, 32, 33, 62]}, partition=["é"])
    keys = {"shop": [None, "é"], "place": [{"x": 3}, None]}
    writers.delete_equal(table, ["shop", "place.x"], keys)
    table.append(sales(90, 120))
    pairs = [i for i in range(90) if (i % 12 == 3 and i % 5) or i % 15 == 5]
    want = sales(0, 120).filter(~pc.field("id").isin([1, 31, 32, 62, *pairs]))
    assert_every_call_agrees(table, want, device)
    assert_rows(rows_of(table.scan("id < 4"), device), sales(0, 4).take([0, 2]))
    with table.update_schema() as change:
        change.delete_column("place")
    assert_rows(rows_of(table, device), want.drop(["place"]))


def test_added_files_are_matched_by_their_old_names(table, device, tmp_path):
    pq.write_table(sales(0, 9), tmp_path / "added.parquet")
    table.add_files([str(tmp_path / "added.parquet")])
    with table.update_schema() as change:
        change.rename_column("shop", "store").rename_column("place.x", "z")
    assert rows_of(table, device)["store"].equals(sales(0, 9)["shop"])
    assert_every_call_agrees(table, table.scan().to_arrow(), device)


def test_a_column_that_a_file_lacks_has_its_partition_value(table, device):
    table.append(sales(0, 6))
    partition_by(table, "shop")
    table.append(sales(6, 12))
    for path in Path(table.location()[7:]).glob("data/shop=*/*.parquet"):
        pq.write_table(pq.ParquetFile(path).read(["id", "place"]), path)
    assert_every_call_agrees(table, sales(0, 12), device)
    assert_rows(rows_of(table, device, filters=[("shop", "==", "é")]), sales(0, 12)[2::3])


def test_defaults(table, device):
    table.append(sales(0, 2))
    defaults = {"text": "none", "day": dt.date(2020, 1, 2), "key": uuid.UUID(int=5)}
    with table.update_schema() as change:
        kinds = (types.StringType(), types.DateType(), types.UUIDType())
        for name, kind in zip(defaults, kinds, strict=True):
            change.add_column(name, kind)
    table.append(sales(2, 4).append_column("text", pa.array([None, "own"])))
    scan = with_schema(
        table, lambda f: f.model_copy(update={"initial_default": defaults.get(f.name)})
    )
    rows = rows_of(scan, device).sort_by("id")
    assert rows["text"].to_pylist() == ["none", "none", None, "own"]
    assert rows.select([*defaults]).to_pylist()[0] == defaults
    assert_every_call_agrees(scan, rows, device)
    for value, ids in [("none", [0, 1]), ("own", [3])]:
        found = rows_of(scan, device, filters=[("text", "==", value)], read_dictionary=["text"])
        assert found["id"].to_pylist() == ids and set(found["text"].to_pylist()) == {value}


def test_what_is_not_supported_is_refused_by_name(table):
    table.append(sales(0, 2))
    inner = types.NestedField(99, "w", types.IntegerType(), initial_default=1)
    nested = {"field_type": types.StructType(inner)}
    scan = with_schema(table, lambda f: f.model_copy(update=nested if f.name == "place" else {}))
    with pytest.raises(
        parquetry.UnsupportedError, match=r"default for the nested field 'place\.w'"
    ):
        parquetry.read(scan)
    writers.delete_positions(table, {"a": [0]}, file_format=writers.FileFormat.ORC)
    with pytest.raises(parquetry.UnsupportedError, match="ORC files"):
        parquetry.read(table)
