"""parquetry.torch: every row once an epoch, in equal numbers of batches, and in one form."""

import itertools
import pickle
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from child_process import run_script

torch = pytest.importorskip("torch")

from parquetry.torch import Masked, ParquetDataset, Ragged  # noqa: E402

# Each file's row groups.
GROUPS = [[40, 3, 17], [1], [90, 50]]
ROWS = sum(map(sum, GROUPS))


def row(i):
    return {
        "id": i,
        "flag": i % 3 == 0,
        "vector": [i, -i, 0.5],
        "tokens": list(range(i % 4)),
        "name": None if i % 5 == 0 else "é" * (i % 3) + str(i),
        "kind": None if i % 7 == 0 or i == 60 else f"k{i // 9}",
        "size": None if i % 6 == 0 else {"w": i, "tags": [[i], []] if i % 2 else None},
        "pair": None if i % 4 == 0 else [i, i + 1],
        "price": Decimal(i) / 4,
    }


SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "flag": pa.bool_(),
        "vector": pa.list_(pa.float32()),
        "tokens": pa.list_(pa.int32()),
        "name": pa.string(),
        "kind": pa.dictionary(pa.int32(), pa.string()),
        "size": pa.struct({"w": pa.int16(), "tags": pa.list_(pa.list_(pa.int64()))}),
        "pair": pa.list_(pa.int32(), 2),
        "price": pa.decimal64(9, 2),
    }
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("dataset"), itertools.count()
    for file, groups in enumerate(GROUPS):
        with pq.ParquetWriter(folder / f"{file}.parquet", SCHEMA) as writer:
            for rows in groups:
                writer.write(
                    pa.Table.from_pylist([row(next(numbers)) for _ in range(rows)], SCHEMA)
                )
    return folder


def ids_of(batches):
    return [batch["id"].tolist() for batch in batches]


def flat(lists):
    return list(itertools.chain.from_iterable(lists))


@pytest.mark.parametrize("filters", [None, [("flag", "==", False), ("id", ">", 41)]])
@pytest.mark.parametrize(("ranks", "size"), [(1, 64), (2, 25), (2, 100), (4, 2), (7, 10), (9, 500)])
def test_ranks_take_every_row_once_in_as_many_batches(folder, device, ranks, size, filters):
    options = {"batch_size": size, "world_size": ranks, "filters": filters, "device": device}
    datasets = [
        ParquetDataset(folder, ["id"], shuffle=True, rank=i, **options) for i in range(ranks)
    ]
    shards = [ids_of(dataset) for dataset in datasets]
    want = [i for i in range(ROWS) if not filters or (i % 3 and i > 41)]
    assert sorted(flat(flat(shards))) == want
    assert {*map(len, shards), *map(len, datasets)} == {-(-len(want) // (ranks * size))}
    for shard in shards:
        assert all(len(batch) == size for batch in shard[:-2])
        assert all(0 < len(batch) <= size for batch in shard)


def test_drop_last(folder):
    options = {"batch_size": 8, "world_size": 3, "drop_last": True}
    shards = [ids_of(ParquetDataset(folder, ["id"], rank=i, **options)) for i in range(3)]
    assert shards == np.arange(192).reshape(3, 8, 8).tolist()


def test_no_rows(folder):
    dataset = ParquetDataset(folder, batch_size=8, filters=[("id", "<", 0)])
    assert (len(dataset), list(dataset)) == (0, [])


def test_the_order_follows_the_seed_and_the_epoch(folder):
    def order(seed, epoch):
        dataset = ParquetDataset(folder, ["id"], batch_size=50, shuffle=True, seed=seed)
        dataset.set_epoch(epoch)
        return tuple(flat(ids_of(pickle.loads(pickle.dumps(dataset)))))

    assert order(1, 2) == order(1, 2)
    assert len({order(1, 2), order(2, 1), order(1, 3), tuple(range(ROWS))}) == 4


def as_rows(tensors):
    if isinstance(tensors, dict):
        columns = zip(*map(as_rows, tensors.values()), strict=True)
        return [dict(zip(tensors, values, strict=True)) for values in columns]
    if isinstance(tensors, Masked):
        pairs = zip(as_rows(tensors.values), tensors.validity.tolist(), strict=True)
        return [value if valid else None for value, valid in pairs]
    if isinstance(tensors, Ragged):
        items, offsets = as_rows(tensors.values), tensors.offsets.tolist()
        assert (offsets[0], offsets[-1]) == (0, len(items))
        return [items[begin:end] for begin, end in itertools.pairwise(offsets)]
    return tensors.tolist()


def expected_row(i):
    want = row(i)
    want |= {name: want[name] and list(want[name].encode()) for name in ("name", "kind")}
    return want | {"size": want["size"] or {"w": None, "tags": None}, "price": i * 25}


FORMS = {"ragged": ["tokens", "size.tags.values"], "nullable": ["name", "kind", "size", "pair"]}


@pytest.mark.parametrize(("size", "table_bytes"), [(7, 1), (7, 2000), (64, 2000), (33, 1 << 20)])
def test_forms(folder, device, size, table_bytes):
    options = {"batch_bytes": table_bytes, "device": device, "allocator": "torch"}
    batches = list(ParquetDataset(folder, batch_size=size, **FORMS, **options))
    assert flat(map(as_rows, batches)) == [expected_row(i) for i in range(ROWS)]
    assert (batches[0]["vector"].shape, batches[0]["vector"].device.type) == ((size, 3), device)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"columns": ["name"]}, ValueError, "'name' has nulls.*`nullable`"),
        ({"columns": ["tokens"]}, ValueError, "'tokens'.*`ragged`"),
        ({"columns": ["absent"]}, ValueError, "absent"),
        ({"batch_size": 0}, ValueError, "batch_size"),
        ({"batch_size": 1, "world_size": 2}, ValueError, "drop_last"),
        ({"rank": 2, "world_size": 2}, ValueError, "no rank 2"),
        ({"ragged": "tokens"}, TypeError, "list of names"),
        ({"skip_rows": 1}, TypeError, "skip_rows"),
    ],
)
def test_errors(folder, options, error, message):
    with pytest.raises(error, match=message):
        list(ParquetDataset(folder, **{"batch_size": 8} | options))


@pytest.mark.filterwarnings("ignore:This process", "ignore:This DataLoader will create")
def test_persistent_workers_share_a_ranks_batches(folder):
    dataset = ParquetDataset(folder, batch_size=16, shuffle=True, rank=1, world_size=2, **FORMS)
    loader = torch.utils.data.DataLoader(dataset, None, num_workers=3, persistent_workers=True)
    epochs = []
    for epoch in range(2):
        dataset.set_epoch(epoch)
        batches = list(loader)
        epochs.append(sorted(ids_of(batches)))
        assert epochs[-1] == sorted(ids_of(dataset))
        assert all(got == expected_row(got["id"]) for got in flat(map(as_rows, batches)))
    assert epochs[0] != epochs[1]


def test_two_ranks_train_in_step(folder, tmp_path):
    """With 201 rows and batches of 25, one rank has a row more than fills four batches."""
    script = """
        import os, sys, torch
        from parquetry.torch import ParquetDataset
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        child = os.fork()
        torch.distributed.init_process_group(
            "gloo", f"file://{sys.argv[2]}", rank=int(child == 0), world_size=2
        )
        dataset = ParquetDataset(sys.argv[1], ["id"], batch_size=25, shuffle=True, device="cpu")
        total = 0
        for batch in dataset:
            step = batch["id"].sum()
            torch.distributed.all_reduce(step)
            total += int(step)
        torch.distributed.destroy_process_group()
        if child:
            print(len(dataset), total, os.waitpid(child, 0)[1])
    """
    assert run_script(script, folder, tmp_path / "store") == f"5 {sum(range(ROWS))} 0\n"
