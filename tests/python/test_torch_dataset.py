"""parquetry.torch: every row once an epoch, in equal numbers of batches, and resumed exactly."""

import itertools
import json
import pickle
import signal
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import parquetry
from child_process import PATIENCE, run_script
from range_server import RangeServer

torch = pytest.importorskip("torch")

from torch.utils.data import DataLoader  # noqa: E402

from parquetry.torch import ParquetDataset  # noqa: E402
from training import FORMS, ROWS, as_rows, expected_row, flat, ids_of, write_files  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:This process", "ignore:This DataLoader will create")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("dataset"))


def shuffled(source, columns=("id",), **options):
    defaults = {"batch_size": 8, "shuffle": True, "window_bytes": 1000}
    return ParquetDataset(source, columns, **defaults | options)


def epochs_of(dataset, count):
    return [ids_of(dataset) for _ in range(count)]


@pytest.mark.parametrize("filters", [None, [("flag", "==", False), ("id", ">", 41)]])
@pytest.mark.parametrize(("ranks", "size"), [(1, 64), (2, 25), (2, 100), (4, 2), (7, 10), (9, 500)])
@pytest.mark.parametrize(("shuffle", "window"), [(True, None), (True, 500), (False, 500)])
def test_ranks_take_every_row_once_in_as_many_batches(
    folder, device, ranks, size, filters, shuffle, window
):
    plan = ParquetDataset(folder, ["id"], batch_size=1, filters=filters, window_bytes=window).plan
    options = {"batch_size": size, "world_size": ranks, "shuffle": shuffle, "device": device}
    datasets = [ParquetDataset(plan, rank=i, **options) for i in range(ranks)]
    shards = [ids_of(dataset) for dataset in datasets]
    want = [i for i in range(ROWS) if not filters or (i % 3 and i > 41)]
    assert (sorted if shuffle else list)(flat(flat(shards))) == want
    assert {*map(len, shards), *map(len, datasets)} == {-(-len(want) // (ranks * size))}
    for shard in shards:
        assert all(len(batch) == size for batch in shard[:-2])
        assert all(0 < len(batch) <= size for batch in shard)


def test_drop_last(folder):
    options = {"batch_size": 8, "world_size": 3, "drop_last": True}
    shards = [ids_of(ParquetDataset(folder, ["id"], rank=i, **options)) for i in range(3)]
    assert shards == np.arange(192).reshape(3, 8, 8).tolist()


def test_the_order_follows_the_seed_and_the_epoch_on_any_device(folder, device):
    def order(seed, epoch, device=device):
        dataset = shuffled(folder, seed=seed, device=device)
        dataset.set_epoch(epoch)
        return tuple(flat(ids_of(pickle.loads(pickle.dumps(dataset)))))

    assert order(1, 2) == order(1, 2, "cpu")
    assert len({order(1, 2), order(2, 1), order(1, 3), tuple(range(ROWS))}) == 4


@pytest.mark.parametrize("window", [None, 100_000])
def test_one_sorted_row_group_is_mixed(write, device, window):
    rows = np.arange(40_000)
    path = write({"id": rows, "label": rows // 4000})
    options = {"batch_size": 512, "drop_last": True, "window_bytes": window, "device": device}
    dataset, left_out = shuffled(path, None, rank=1, world_size=2, **options), []
    other = shuffled(path, None, rank=0, world_size=2, **options)
    for _ in range(2):
        batches = [*dataset, *other]
        assert min(len(batch["label"].unique()) for batch in batches) >= 9
        ids = np.array(flat(ids_of(batches)))
        assert np.mean(abs(np.diff(ids)) == 1) < 0.01
        left_out.append(set(rows) - set(ids))
    assert [*map(len, left_out)] == [64, 64]
    assert len(left_out[0] & left_out[1]) < 8


def test_a_window_is_bounded(write):
    path = write({"text": ["x" * 1000] * 4000})  # a few bytes a row in the file
    dataset = shuffled(path, None, batch_size=1, window_bytes=200_000, device="cpu")
    windows = {batch["text"].values.untyped_storage().nbytes() for batch in dataset}
    assert 100_000 < max(windows) <= 200_000


def test_each_pass_is_the_next_epoch(folder, device):
    dataset, chosen = shuffled(folder, device=device), shuffled(folder, device=device)
    iter(dataset)
    epochs = epochs_of(dataset, 2) + epochs_of(pickle.loads(pickle.dumps(dataset)), 2)
    assert len({str(epoch) for epoch in epochs}) == 4
    for epoch in (3, 0, 2):
        chosen.set_epoch(epoch)
        assert ids_of(chosen) == epochs[epoch]
    assert ids_of(chosen) == epochs[3]


@pytest.mark.parametrize(
    ("persistent", "context"), [(False, "fork"), (True, "fork"), (True, "spawn")]
)
def test_workers_share_a_ranks_batches_and_count_epochs(folder, persistent, context):
    dataset = shuffled(folder, None, window_bytes=None, rank=1, world_size=2, **FORMS)
    want = [sorted(epoch) for epoch in epochs_of(pickle.loads(pickle.dumps(dataset)), 4)]
    workers = {"persistent_workers": persistent, "multiprocessing_context": context}
    loader = DataLoader(dataset, None, num_workers=2, **workers)
    assert all(got == expected_row(got["id"]) for got in flat(map(as_rows, loader)))
    next(iter(loader))
    assert [sorted(ids_of(loader)), sorted(ids_of(dataset))] == want[2:]
    dataset.set_epoch(1)
    assert sorted(ids_of(loader)) == want[1]
    with pytest.raises(RuntimeError, match="StatefulDataLoader"):
        dataset.state_dict()


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("steps", [0, 1, 11, 12, 13])
def test_resuming_gives_the_same_batches(folder, device, shuffle, steps):
    options = {"shuffle": shuffle, "rank": 1, "world_size": 2, "device": device}
    want, stopped = flat(epochs_of(shuffled(folder, **options), 3)), shuffled(folder, **options)
    got = ids_of(stopped) + ids_of(itertools.islice(stopped, steps))
    resumed = shuffled(folder, **options)
    resumed.load_state_dict(json.loads(json.dumps(stopped.state_dict())))
    assert got + flat(epochs_of(resumed, 1 if steps == 13 else 2)) == want


def test_set_epoch_keeps_a_loaded_place_in_that_epoch(folder):
    dataset = shuffled(folder)
    want = epochs_of(shuffled(folder), 2)
    for steps, epoch, rest in [(5, 0, want[0][5:]), (26, 0, []), (26, 1, want[1])]:
        dataset.set_epoch(0)
        list(itertools.islice(dataset, steps))
        dataset.load_state_dict(dataset.state_dict())
        dataset.set_epoch(epoch)
        assert ids_of(dataset) == rest


def test_workers_resume_a_state_once(folder):
    stopped, resumed = shuffled(folder), shuffled(folder)
    want = epochs_of(shuffled(folder), 2)
    list(itertools.islice(stopped, 5))
    resumed.load_state_dict(stopped.state_dict())
    loader = DataLoader(resumed, None, num_workers=2)
    assert [*map(sorted, epochs_of(loader, 2))] == [sorted(want[0][5:]), sorted(want[1])]


@pytest.mark.parametrize("filters", [None, [("id", "not in", [3, 50, 51])]])
def test_resuming_with_other_ranks_repeats_and_skips_no_row(folder, device, filters):
    plan, state, seen = shuffled(folder, filters=filters).plan, None, []
    for ranks, size, steps in [(2, 8, 3), (5, 3, 2), (1, 7, 4), (3, 4, None)]:
        options = {"batch_size": size, "shuffle": True, "world_size": ranks, "device": device}
        datasets = [ParquetDataset(plan, rank=i, **options) for i in range(ranks)]
        for dataset in datasets if state else []:
            dataset.load_state_dict(state)
        shards = [ids_of(itertools.islice(dataset, steps)) for dataset in datasets]
        seen += flat(flat(shards))
        state = datasets[0].state_dict()
        assert len({*map(len, shards)}) == 1
        assert all(dataset.state_dict() == state for dataset in datasets)
    assert sorted(seen) == [i for i in range(ROWS) if not filters or i not in (3, 50, 51)]


def test_a_state_of_another_order_is_refused(folder):
    with pytest.raises(ValueError, match="seed"):
        shuffled(folder, seed=1).load_state_dict(shuffled(folder).state_dict())


def test_a_killed_run_resumes(folder, device, tmp_path):
    script = """if True:
        import json, os, pathlib, sys
        from parquetry.torch import ParquetDataset
        folder, device, saved = *sys.argv[1:3], pathlib.Path(sys.argv[3])
        dataset = ParquetDataset(
            folder, ["id"], batch_size=8, shuffle=True, window_bytes=1000, device=device
        )
        if resumed := saved.exists():
            dataset.load_state_dict(json.loads(saved.read_text()))
        for epoch in range(dataset.state_dict()["epoch"], 3):
            for step, batch in enumerate(dataset):
                print(batch["id"].tolist(), flush=True)
                if (epoch, step) == (1, 9) and not resumed:
                    saved.write_text(json.dumps(dataset.state_dict()))
                    os.kill(os.getpid(), 9)
    """
    arguments = [folder, device, tmp_path / "state"]
    command = [sys.executable, "-c", script, *arguments]
    killed = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    lines = (killed.stdout + run_script(script, *arguments)).splitlines()
    assert [*map(json.loads, lines)] == flat(epochs_of(shuffled(folder), 3))


@pytest.fixture
def served(write):
    """A web server, and the URLs of its 64 files of 5,000 rows."""
    with RangeServer() as server:
        for file in range(64):
            ids = np.arange(5000) + 5000 * file
            table = {"id": ids, "x": ids % 7, "noise": np.random.default_rng(file).random(5000)}
            server.put(f"{file}.parquet", write(table).read_bytes())
        yield server, [server.url(f"{file}.parquet") for file in range(64)]


def files_asked_for(server):
    files = {request.name for request in server.requests}
    server.reset()
    return files


def test_a_plan_spares_a_rank_the_other_files(served):
    server, urls = served
    options = {"batch_size": 1000, "shuffle": True, "world_size": 8, "device": "cpu"}
    plan = pickle.dumps(ParquetDataset(urls, ["id"], filters=[("x", "<", 5)], **options).plan)
    server.reset()
    dataset = ParquetDataset(pickle.loads(plan), rank=3, **options)
    assert not server.requests
    ids = flat(ids_of(dataset))
    assert files_asked_for(server) == {f"{i // 5000}.parquet" for i in ids}
    assert len({i // 5000 for i in ids}) <= 10


def test_footers_are_read_once(served, monkeypatch):
    server, urls = served
    dataset = shuffled(urls, batch_size=1000, window_bytes=None, device="cpu")
    monkeypatch.delattr(parquetry._core, "open_reader")
    assert [len(flat(epoch)) for epoch in epochs_of(dataset, 2)] == [320_000] * 2
    assert len(files_asked_for(server)) <= 64


def test_resuming_reads_no_earlier_window(served):
    server, urls = served
    stopped = shuffled(urls, batch_size=1000, window_bytes=700_000, window_pieces=8, device="cpu")
    early = flat(ids_of(itertools.islice(stopped, 280)))
    resumed = ParquetDataset(
        pickle.loads(pickle.dumps(stopped.plan)), batch_size=1000, shuffle=True, device="cpu"
    )
    resumed.load_state_dict(stopped.state_dict())
    list(stopped)  # so that it has nothing in flight
    server.reset()
    assert sorted(early + flat(ids_of(resumed))) == list(range(320_000))
    assert len(files_asked_for(server)) <= 40


def test_forked_workers_open_remote_files_again(served):
    dataset = shuffled(served[1][:4], batch_size=1000, window_bytes=None)
    assert sorted(flat(ids_of(DataLoader(dataset, None, num_workers=2)))) == list(range(20_000))


def test_splits_and_repeated_files_are_sources(folder):
    splits = parquetry.plan(folder, ["id"], filters=[("id", ">", 41)], splits=2)
    assert sorted(flat(ids_of(shuffled(splits[::-1], None)))) == list(range(42, ROWS))
    twice = shuffled([folder / "0.parquet"] * 2, filters=[("id", "<", 42)])
    assert sorted(flat(ids_of(twice))) == sorted([*range(42)] * 2)


def test_filters_beside_other_options(folder):
    schema = pa.schema({"id": pa.int64(), "kind": pa.string(), "new": pa.int8()})
    options = {"file_column": "file", "position_column": "at", "schema": schema}
    options |= {"categories": ["kind", "file"], "fill": {"new": 4}}
    dataset = shuffled(folder, None, filters=pc.field("id") > 58, **options)
    rows = sorted(flat(map(as_rows, dataset)), key=lambda each: each["id"])
    assert [each["id"] for each in rows] == list(range(59, ROWS))
    places = [(each["file"], each["at"], each["new"]) for each in rows[:4]]
    assert places == [(0, 59, 4), (1, 0, 4), (2, 0, 4), (2, 1, 4)]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"batch_size": 0}, ValueError, "batch_size"),
        ({"batch_size": 1, "world_size": 2}, ValueError, "drop_last"),
        ({"batch_size": 300, "drop_last": True}, ValueError, "no batch"),
        ({"filters": [("id", "<", 0)]}, ValueError, "no batch"),
        ({"filters": [("id", "<", 5), ("id", ">", 5)]}, ValueError, "no batch"),
        ({"rank": 2, "world_size": 2}, ValueError, "no rank 2"),
        ({"skip_rows": 1}, TypeError, "skip_rows"),
        ({"window_bytes": 0}, ValueError, "window_bytes"),
    ],
)
def test_errors(folder, options, error, message):
    with pytest.raises(error, match=message):
        shuffled(folder, **options)


def test_a_plan_has_its_own_options(folder):
    with pytest.raises(ValueError, match="plan has its own filters"):
        ParquetDataset(shuffled(folder).plan, batch_size=8, filters=[("id", "<", 5)])


def test_a_graph_is_captured_while_windows_are_read(folder, device):
    if device == "cpu":
        pytest.skip("only a GPU has graphs")
    dataset, total = shuffled(folder, window_bytes=200), torch.zeros((), device=device)
    for batch in itertools.chain(dataset, dataset):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            total += sum(batch["id"].sum() for _ in range(100)) // 100
        graph.replay()
    assert total == 2 * sum(range(ROWS))
