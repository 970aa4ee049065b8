"""parquetry.torch under DDP, Accelerate, the Trainer and Lightning, with two ranks on loopback."""

import importlib.util
import itertools
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

torch = pytest.importorskip("torch")

from parquetry.torch import ParquetDataset  # noqa: E402
from training import flat, ids_of  # noqa: E402

pytestmark = pytest.mark.filterwarnings(
    "ignore:This process", "ignore:This DataLoader will create", "ignore:'set_vital'"
)
# With batches of 50, one rank has a row more than fills its batches.
ROWS = 1601
OFFLINE = {
    "CUDA_VISIBLE_DEVICES": "",
    "DO_NOT_TRACK": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "MASTER_ADDR": "127.0.0.1",
    "OMP_NUM_THREADS": "1",
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("frameworks") / "rows.parquet"
    tokens = [[i % 7 + 1] * (i % 5 + 2) for i in range(ROWS)]
    pq.write_table(pa.table({"id": np.arange(ROWS), "tokens": tokens}), path, row_group_size=200)
    return path


def run(jobs, path, folder, ranks, needs=()):
    """Gives what the two ranks have noted, by name. With no `ranks`, the job starts its own."""
    for package in needs:
        if importlib.util.find_spec(package) is None:
            pytest.skip(f"{package} is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        environment = os.environ | OFFLINE | {"MASTER_PORT": str(free.getsockname()[1])}
    command = [sys.executable, Path(__file__).with_name("training_jobs.py"), path, folder, *jobs]
    places = [{"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": "2"} for rank in ranks] or [{}]
    processes = [subprocess.Popen(command, env=environment | place, cwd=folder) for place in places]
    try:
        assert [process.wait(300) for process in processes] == [0] * len(processes)
    finally:
        for process in processes:
            process.kill()
    notes = [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]
    return {name: [each[name] for each in notes] for name in notes[0]}


def batches_of(path, rank, epochs=2):
    options = {"batch_size": 50, "shuffle": True, "rank": rank, "world_size": 2, "device": "cpu"}
    dataset = ParquetDataset(path, ["id", "tokens"], pad={"tokens": 8}, **options)
    return [ids_of(dataset) for _ in range(epochs)]


@pytest.fixture(scope="module")
def want(path):
    """Each rank's batches of two epochs."""
    ranks = [batches_of(path, rank) for rank in range(2)]
    for first, second in zip(*ranks, strict=True):
        assert (len(first), sorted(flat(first + second))) == (len(second), list(range(ROWS)))
    return [flat(epochs) for epochs in ranks]


def test_ddp_with_ranks_that_are_forked_from_the_dataset(path, want, tmp_path):
    assert run(["ddp"], path, tmp_path, []) == {"ddp": want}


@pytest.fixture(scope="module")
def hugging_face(path, tmp_path_factory):
    folder, needs = tmp_path_factory.mktemp("hugging_face"), ["accelerate", "transformers"]
    return run(["accelerate", "trainer"], path, folder, "01", needs)


@pytest.mark.parametrize("job", ["prepared", "prepared to shard", "default trainer"])
def test_a_second_sharding_is_refused_on_every_rank(hugging_face, job):
    assert all("prepare_data_loader" in message for message in hugging_face[job])


@pytest.mark.parametrize("job", ["accelerate", "trainer"])
def test_hugging_face(hugging_face, want, job):
    assert hugging_face[job] == want


def test_the_trainer_resumes(hugging_face, want):
    assert hugging_face["resumed trainer"] == [batches[20:] for batches in want]


def test_lightning(path, want, tmp_path):
    notes = run(["lightning"], path, tmp_path, [], ["lightning"])
    assert notes["lightning"] == want
    assert notes["resumed in an epoch"] == [batches[20:] for batches in want]
    assert notes["resumed after an epoch"] == [batches[17:] for batches in want]
    for got, batches in zip(notes["with workers"], want, strict=True):
        assert [sorted(got[:17]), sorted(got[17:])] == [sorted(batches[:17]), sorted(batches[17:])]


def stateful_loader(path, workers, **options):
    stateful = pytest.importorskip("torchdata.stateful_dataloader")
    dataset = ParquetDataset(path, ["id"], batch_size=200, shuffle=True, device="cpu", **options)
    return stateful.StatefulDataLoader(dataset, None, num_workers=workers)


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("steps", [3, 8, None])
def test_a_stateful_data_loader_resumes(path, workers, steps):
    whole, stopped, resumed = (stateful_loader(path, workers) for _ in range(3))
    got = ids_of(stopped) + ids_of(itertools.islice(stopped, steps))
    resumed.load_state_dict(stopped.state_dict())
    got += ids_of(resumed) + (ids_of(resumed) if steps else [])
    assert got == ids_of(whole) + ids_of(whole) + ids_of(whole)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_stateful_data_loader_resumes_with_other_ranks(path, workers):
    stopped = [stateful_loader(path, workers, rank=i, world_size=2) for i in range(2)]
    seen = flat(flat(ids_of(itertools.islice(loader, 3)) for loader in stopped))
    resumed = [stateful_loader(path, workers, rank=i, world_size=3) for i in range(3)]
    for loader in resumed:
        loader.load_state_dict(stopped[0].state_dict())
    shards = [ids_of(loader) for loader in resumed]
    assert len({*map(len, shards)}) == 1
    assert sorted(seen + flat(flat(shards))) == list(range(ROWS))
