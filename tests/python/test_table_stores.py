"""Delta and Iceberg tables on the S3 server of test_stores.py."""

import os

import pyarrow as pa
import pytest

import parquetry
from lakes import rows_of
from test_stores import KEY, SECRET, own_variables, s3  # noqa: F401

deltalake = pytest.importorskip("deltalake")
memory = pytest.importorskip("pyiceberg.catalog.memory")
writers = pytest.importorskip("delete_writers")

ROWS = pa.table({"id": range(10), "shop": ["a b/%"] * 10})


@pytest.fixture
def store(s3, monkeypatch):  # noqa: F811
    """The environment's key is wrong, so only those that are passed on will do."""
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    return s3


def fsspec_options():
    return {"key": KEY, "secret": SECRET, "endpoint_url": os.environ["AWS_ENDPOINT_URL"]}


def test_delta(store, tmp_path):
    deltalake.write_deltalake(tmp_path, ROWS, partition_by="shop")
    writers.delete_from_delta(tmp_path, {writers.delta_actions(tmp_path, "add")[0]["path"]: [0]})
    for path in filter(os.path.isfile, tmp_path.rglob("*")):
        store.pipe(f"lake/visits/{path.relative_to(tmp_path)}", path.read_bytes())
    url = "s3://lake/visits"
    own = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "allow_http": "true"}
    table = deltalake.DeltaTable(url, storage_options=own)
    assert rows_of(url, storage_options=fsspec_options()).equals(ROWS[1:])
    assert rows_of(table).equals(ROWS[1:])
    assert rows_of(parquetry.plan(table)).equals(ROWS[1:])
    with pytest.raises(ValueError, match="pass its DeltaTable"):
        rows_of(url, storage_options=fsspec_options() | {"use_listings_cache": False})


def test_iceberg(store):
    properties = {
        "warehouse": "s3://lake/warehouse",
        "py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO",
        "s3.endpoint": os.environ["AWS_ENDPOINT_URL"],
        "s3.access-key-id": KEY,
        "s3.secret-access-key": SECRET,
    }
    with memory.InMemoryCatalog("test", **properties) as catalog:
        catalog.create_namespace("lake")
        table = catalog.create_table("lake.visits", ROWS.schema)
        with table.update_spec() as change:
            change.add_identity("shop")
        table.append(ROWS)
    assert rows_of(table).equals(ROWS)
    assert rows_of(parquetry.plan(table.scan("id > 0"))).equals(ROWS[1:])
    assert rows_of(table.metadata_location, storage_options=fsspec_options()).equals(ROWS)
