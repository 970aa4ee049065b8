"""parquetry.torch on Delta and Iceberg tables with deleted rows."""

import pickle

import numpy as np
import pyarrow as pa
import pytest

pytest.importorskip("torch")
deltalake = pytest.importorskip("deltalake")
memory = pytest.importorskip("pyiceberg.catalog.memory")
writers = pytest.importorskip("delete_writers")

from parquetry.torch import ParquetDataset, ParquetMapDataset  # noqa: E402
from training import as_rows, flat  # noqa: E402

SIZE = 300
# For each file: scattered rows, a whole row group and more, all rows, and none.
DELETED = [range(0, SIZE, 7), range(90, 210), range(SIZE), []]
LIVE = [SIZE * f + i for f, gone in enumerate(DELETED) for i in range(SIZE) if i not in gone]


def rows_of(file):
    """Only a deleted row has a null, and so is no reason for an error."""
    ids = np.arange(SIZE) + SIZE * file
    return pa.table(
        {"id": ids, "kind": [f"k{i % 5}" for i in ids], "x": pa.array(ids, mask=ids == 7)}
    )


def delta(folder):
    for file in range(len(DELETED)):
        properties = deltalake.WriterProperties(max_row_group_size=100)
        deltalake.write_deltalake(
            folder, rows_of(file), mode="append", writer_properties=properties
        )
    paths = [add["path"] for add in writers.delta_actions(folder, "add")]
    deleted = {path: list(gone) for path, gone in zip(paths, DELETED, strict=True) if gone}
    writers.delete_from_delta(folder, deleted)
    return folder


def iceberg(folder):
    catalog = memory.InMemoryCatalog("tests", warehouse=f"file://{folder}")
    catalog.create_namespace("tests")
    table, deleted = catalog.create_table("tests.rows", rows_of(0).schema), {}
    for file, gone in enumerate(DELETED):
        table.append(rows_of(file))
        (path,) = {task.file.file_path for task in table.scan().plan_files()} - deleted.keys()
        deleted[path] = list(gone)
    writers.delete_positions(table, deleted)
    return table


@pytest.fixture(scope="module", params=[delta, iceberg])
def table(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("table"))


@pytest.mark.parametrize("filters", [None, [("kind", "!=", "k0")]])
@pytest.mark.parametrize("shuffle", [False, True])
def test_an_epoch_has_every_live_row_once_in_equal_steps(table, device, shuffle, filters):
    options = {"batch_size": 16, "shuffle": shuffle, "world_size": 3, "device": device}
    first = ParquetDataset(
        table, categories=["kind"], filters=filters, window_bytes=4000, **options
    )
    plan = pickle.dumps(first.plan)
    ranks = [first, *(ParquetDataset(pickle.loads(plan), rank=i, **options) for i in (1, 2))]
    shards = [list(dataset) for dataset in ranks]
    assert {*map(len, shards)} == {len(first)}
    kinds = first.categories["kind"]
    got = sorted((r["id"], kinds[r["kind"]], r["x"]) for r in flat(map(as_rows, flat(shards))))
    assert got == [(i, f"k{i % 5}", i) for i in LIVE if not filters or i % 5]


def test_the_map_dataset_counts_live_rows(table, device):
    dataset = ParquetMapDataset(table, ["id"], device=device)
    for each in (dataset, pickle.loads(pickle.dumps(dataset))):
        assert sorted(each[:]["id"].tolist()) == LIVE
