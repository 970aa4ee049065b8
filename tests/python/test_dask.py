"""Splits on a real cluster of two worker processes."""

import os
import signal
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetry

distributed = pytest.importorskip("distributed")
from parquetry import dask  # noqa: E402

ROWS = 24_000
# pytest groups tests by their device, and would start another cluster for those with none.
pytestmark = pytest.mark.usefixtures("device")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    # Even with no dashboard, the scheduler has an HTTP server at that address.
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    )
    with cluster, distributed.Client(cluster) as client:
        assert set(client.run(lambda dask_worker: dask_worker.http_server.address).values()) == {
            "127.0.0.1"
        }
        yield client


@pytest.fixture
def folder(tmp_path):
    for part, ids in enumerate(np.split(np.arange(ROWS), 4)):
        (tmp_path / f"data/part={part}").mkdir(parents=True)
        path = tmp_path / f"data/part={part}/0.parquet"
        pq.write_table(pa.table({"id": ids}), path, row_group_size=1000)
    return tmp_path / "data"


def test_every_row_counts_once_though_a_worker_dies(client, folder, device, tmp_path):
    log = tmp_path / "log"

    def ids_of(table):
        ids = table.to_arrow()["id"].to_pylist()
        with log.open("a") as file:
            print(ids[0], os.getpid(), file=file)
        if ids[0] == 12_000 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.02)
        return table.device, ids

    client.wait_for_workers(2, timeout=120)
    options = {"device": "cpu"} if device == "cpu" else {}
    results = client.gather(dask.map_splits(ids_of, parquetry.plan(folder, splits=12), **options))
    assert [row for _, ids in results for row in ids] == list(range(ROWS))
    assert all(place.startswith(device) for place, _ in results)
    runs = [line.split() for line in log.read_text().splitlines()]
    assert len({process for first, process in runs if first == "12000"}) == 2


def test_batches_filters_and_lists_of_splits(client, folder, device):
    splits = parquetry.plan(folder, filters=[("part", "==", 1), ("id", "<", 9500)])
    futures = dask.map_splits(
        lambda tables: [table.num_rows for table in tables],
        [splits[0], splits[1:]],
        client=client,
        batches=True,
        batch_rows=500,
        device=device,
    )
    assert client.gather(futures) == [[500] * 2, [500] * 5]


def test_the_default_device_and_errors(client, folder):
    first, *_, last = parquetry.plan(folder)
    here = parquetry.read(first).device[:3]
    (folder / "part=3/0.parquet").unlink()
    found, failed = dask.map_splits(lambda table: table.device, [first, last])
    assert found.result()[:3] == here
    with pytest.raises(parquetry.SourceError, match="part=3"):
        failed.result()


def test_workers_of_a_host_get_different_gpus(client):
    def claims(*visible):
        return [
            client.submit(dask._claim, gpus, workers=[worker], pure=False).result()
            for worker, gpus in zip(client.nthreads(), visible, strict=True)
        ]

    client.wait_for_workers(2, timeout=120)
    assert claims(["a", "b", "c"], ["a", "b", "c"]) == [0, 1]
    assert claims(["d", "e"], ["e", "d"]) == [0, 0]
    assert claims(["f"], ["f"]) == [0, 0]
