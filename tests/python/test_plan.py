"""Splits: their sizes, and that together they are the read."""

import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetry


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


@pytest.fixture
def folder(tmp_path):
    """Each file lacks something that the one schema has."""
    ids = iter(range(0, 10_000, 100))
    files = {
        "year=2023/kind=7": {"n": pa.array(range(100), pa.int8()), "s": [{"x": 1}] * 100},
        "year=2024/kind=a%2Fb": {"n": pa.array(range(100), pa.int64()), "s": [{"y": "b"}] * 100},
        "year=2025/kind=7": {"text": [f"t{i % 7}" for i in range(100)]},
        "year=__HIVE_DEFAULT_PARTITION__": {"text": pa.array(["z"] * 100, pa.large_string())},
    }
    for name, columns in files.items():
        for part in range(2):
            table = pa.table({"id": np.arange(100) + next(ids), **columns}, metadata={"in": name})
            write(tmp_path / "data" / name / f"{part}.parquet", table, row_group_size=30)
    return tmp_path / "data"


def assert_gives(splits, want, device):
    parts = [parquetry.read(pickle.loads(pickle.dumps(s)), device=device) for s in splits]
    for part in parts:
        assert part.to_arrow().schema.equals(want.schema, check_metadata=True)
    assert [row for part in parts for row in part.to_arrow().to_pylist()] == want.to_pylist()


@pytest.mark.parametrize("sizes", [{}, {"splits": 3}, {"split_bytes": 2000}])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"columns": ["s.y", "kind", "id"], "file_column": "file", "position_column": "row"},
        {"columns": ["year"]},
        {"filters": [("id", ">=", 250), ("id", "<", 640)], "read_dictionary": ["text"]},
        {"filters": [("year", "==", 2023)]},
        {"filters": [("year", "==", 2023)], "columns": ["id", "text"]},
        {"filters": [("year", "==", 2023), ("text", "is", None)]},
        {"filters": [("year", "==", 1999)]},
        {"filters": [("id", "<", 0)]},
    ],
    ids=str,
)
def test_splits_are_the_read(folder, device, sizes, options):
    want = parquetry.read(folder, device=device, **options).to_arrow()
    assert_gives(parquetry.plan(folder, **sizes, **options), want, device)


@pytest.mark.parametrize("kind", ["file", "list of one", "glob", "list"])
def test_each_kind_of_name(folder, device, kind):
    file = folder / "year=2023/kind=7/0.parquet"
    source = {
        "file": file,
        "list of one": [file],
        "glob": f"{folder}/*/*/1.parquet",
        "list": [folder / "year=2025", file, str(file)],
    }[kind]
    options = {"file_column": "file", "match_by_id": kind == "file"}
    want = parquetry.read(source, device=device, **options).to_arrow()
    assert_gives(parquetry.plan(source, **options), want, device)


def test_shuffled_splits_are_read_and_scanned_together(folder, device):
    splits = parquetry.plan(folder, file_column="file", position_column="row")
    assert [len(split.row_groups) for split in splits] == [1] * 32
    random.Random(1).shuffle(splits)
    dealt = splits[:20] + splits[:1]
    want = [row for split in dealt for row in parquetry.read(split).to_arrow().to_pylist()]
    assert (want[0]["file"], want[0]["row"] // 30) == dealt[0].row_groups[0]
    assert parquetry.read(dealt, device=device).to_arrow().to_pylist() == want
    batches = parquetry.scan(dealt, device=device, batch_rows=17)
    assert [row for batch in batches for row in batch.to_arrow().to_pylist()] == want
    some = parquetry.read(dealt, device=device, skip_rows=45, num_rows=100)
    assert some.to_arrow().to_pylist() == want[45:145]


def test_sizes_are_even_in_the_wanted_columns(tmp_path):
    noise = np.random.default_rng(0).bytes
    wide = [noise(1000 if row < 1000 else 1) for row in range(4000)]
    path = write(tmp_path / "a.parquet", {"id": range(4000), "wide": wide}, row_group_size=20)
    assert all(980 <= split.num_rows <= 1020 for split in parquetry.plan(path, ["id"], splits=4))
    splits = parquetry.plan(path, ["wide"], splits=4)
    groups = parquetry.metadata(path).row_groups
    sizes = [group.chunks[1].compressed_size for group in groups]
    assert sum(split.num_bytes for split in splits) == sum(sizes)
    assert all(abs(split.num_bytes - sum(sizes) / 4) <= max(sizes) for split in splits)
    assert len(parquetry.plan(path, ["wide"], split_bytes=sum(sizes) // 7 + 1)) == 7
    assert len(parquetry.plan(path, splits=10**6)) == len(groups)


def test_filters_prune_row_groups_and_are_kept(tmp_path, device):
    path = write(tmp_path / "a.parquet", {"id": range(1000)}, row_group_size=100)
    splits = parquetry.plan(path, filters=[("id", "in", (i for i in (5, 905)))])
    assert [split.row_groups for split in splits] == [[(str(path), 0)], [(str(path), 9)]]
    assert parquetry.read(splits, device=device).to_arrow()["id"].to_pylist() == [5, 905]


def test_a_split_is_small_and_opens_only_its_files(tmp_path, monkeypatch):
    for index in range(200):
        write(tmp_path / f"data/day={index}/0.parquet", {"id": [index], f"c{index % 2}": [1]})
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(parquetry.plan("data", file_column="file")[0])
    assert len(pickled) < 1500
    monkeypatch.chdir("/")
    for index in range(1, 200):
        os.remove(tmp_path / f"data/day={index}/0.parquet")
    assert parquetry.read(pickle.loads(pickled)).to_arrow().to_pylist() == [
        {"id": 0, "c0": 1, "c1": None, "day": 0, "file": "data/day=0/0.parquet"}
    ]


@pytest.mark.parametrize("change", ["same footer", "same time", "gone"])
def test_a_changed_file_is_an_error(tmp_path, change):
    path = write(tmp_path / "a.parquet", {"id": [1, 2, 3, 4]})
    os.utime(path, (1000, 1000))
    (split,) = parquetry.plan(path)
    write(path, {"id": [1, 3, 2, 4] if change == "same footer" else [1, 2, 3, 5]})
    if change == "same time":
        os.utime(path, (1000, 1000))
    if change == "gone":
        path.unlink()
    cause = "No such file" if change == "gone" else "the file has changed since the plan"
    with pytest.raises(parquetry.SourceError, match=f"a.parquet: {cause}"):
        parquetry.read(split)


def test_bad_arguments(folder):
    splits = parquetry.plan(folder, ["id"])
    with pytest.raises(ValueError, match="not both"):
        parquetry.plan(folder, splits=2, split_bytes=2)
    with pytest.raises(ValueError, match="above 0"):
        parquetry.plan(folder, splits=0)
    with pytest.raises(TypeError, match="paths and URLs"):
        parquetry.plan(b"PAR1")
    with pytest.raises(ValueError, match="nowhere"):
        parquetry.plan(folder, ["nowhere"])
    with pytest.raises(ValueError, match="columns from its plan"):
        parquetry.read(splits, ["n"])
    with pytest.raises(ValueError, match="one plan"):
        parquetry.read([splits[0], parquetry.plan(folder, ["n"])[0]])
    with pytest.raises(TypeError, match="other sources"):
        parquetry.read([splits[0], folder])


def test_planning_loads_no_cuda_and_no_optional_package(folder):
    script = """if True:
        import sys, parquetry
        assert len(parquetry.plan(sys.argv[1], filters=[("id", ">", 5)])) == 32
        assert "libcuda" not in open("/proc/self/maps").read()
        assert not {"fsspec", "aiohttp", "dask", "distributed"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script, folder], check=True)
