"""How much a read asks of a web server, and in how many round trips."""

import multiprocessing
import pickle
import threading

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import parquetry
from comparison import assert_same
from web_files import (
    DATA,
    GROUPS,
    NOISE,
    ROWS,
    TABLE,
    TAIL,
    file_of,
    rows_of,
    stored_bytes,
)

pytest.importorskip("fsspec")
pytest.importorskip("aiohttp")

# The least that a request asks for, of a longer range.
SHARE = 1536 << 10


@pytest.mark.parametrize("codec", ["snappy", "brotli"])
def test_a_whole_file_is_spread_over_connections(server, device, codec):
    data = file_of(compression=codec, compression_level=1 if codec == "brotli" else None)
    together = threading.Barrier((len(data) - TAIL - 4) // SHARE, timeout=20)
    server.fault = lambda request: request.number == 0 or together.wait()
    assert_same(parquetry.read(server.put("a", data), device=device).to_arrow(), TABLE)
    assert len(server.requests) == 1 + together.parties
    assert server.bytes_sent <= len(data)


def test_columns_that_arrive_apart_are_all_decoded(server, device):
    """On a GPU, so many bytes are cut into groups of columns."""
    noise = np.random.default_rng(1).integers(0, 2**62, (6, 400_000))
    table = pa.table({f"c{i}": column for i, column in enumerate(noise)})
    for rows in (4000, len(table)):
        data = file_of(table, row_group_size=rows, compression="none", data_page_size=1 << 20)
        server.reset()
        url = server.put("a", data)
        assert parquetry.read(url, device=device).to_arrow().equals(table)
        assert server.bytes_sent <= len(data)
        got = parquetry.read([url, data], device=device).to_arrow()
        assert got.equals(pa.concat_tables([table, table]))


def test_metadata_takes_one_request(server, url):
    assert parquetry.metadata(url).num_rows == ROWS
    assert (len(server.requests), server.bytes_sent) == (1, TAIL)


def test_only_wanted_columns_come_and_all_at_once(server, url, device):
    together = threading.Barrier(GROUPS, timeout=20)
    server.fault = lambda request: request.number == 0 or together.wait()
    assert_same(parquetry.read(url, ["a"], device=device).to_arrow(), TABLE.select(["a"]))
    assert (len(server.requests), server.most_active) == (1 + GROUPS, GROUPS)
    assert server.bytes_sent == TAIL + stored_bytes(DATA, 1)


def test_small_gaps_are_bridged_only_to_spare_round_trips(server, device):
    table = pa.table({f"c{i}": NOISE[i % 3] for i in range(4)})
    data = file_of(table, row_group_size=1000)
    url, want = server.put("a", data), table.select(["c0"])
    assert_same(parquetry.read(url, ["c0"], device=device).to_arrow(), want)
    assert len(server.requests) <= 2 + len(data) // SHARE
    server.reset()
    got = parquetry.read(url, ["c0"], row_groups=range(10), device=device)
    assert_same(got.to_arrow(), want.slice(0, 10_000))
    assert server.bytes_sent <= TAIL + stored_bytes(data, 0) // 39


@pytest.mark.parametrize("limits", [{}, {"batch_rows": 7000}, {"memory_limit": 2 << 20}])
def test_a_scan_fetches_each_byte_once(server, url, device, limits):
    assert_same(rows_of(parquetry.scan(url, device=device, **limits)), TABLE)
    assert len(server.requests) <= 2 + len(DATA) // SHARE
    assert server.bytes_sent <= len(DATA)


def test_a_scan_holds_a_part_of_a_large_row_group(server):
    table = pa.table({"n": np.arange(20_000_000)})
    data = file_of(table, row_group_size=len(table), data_page_size=1 << 20, compression="none")
    batches = parquetry.scan(server.put("a", data), batch_rows=500_000, device="cpu")
    total = pc.sum(next(batches).to_arrow()["n"]).as_py()
    assert server.bytes_sent <= TAIL + (128 << 20) < len(data)
    total += sum(pc.sum(batch.to_arrow()["n"]).as_py() for batch in batches)
    assert total == pc.sum(table["n"]).as_py()
    assert server.bytes_sent <= len(data)
    assert len(server.requests) <= 5 + len(data) // SHARE


def test_a_filters_column_comes_once(server, url, device):
    got = parquetry.read(url, ["a"], filters=[("a", "<", 2**61)], device=device)
    assert_same(got.to_arrow(), TABLE.select(["a"]).filter(pc.field("a") < 2**61))
    assert server.bytes_sent == TAIL + stored_bytes(DATA, 1)


@pytest.mark.parametrize(
    ("condition", "requests"),
    [(("id", "==", 30_000), 3), (("id", "<", 10), 3), (("b", "<", 2**61), 2 * GROUPS)],
)
def test_pages_that_are_sure_to_be_wanted_come_with_the_tested_ones(
    server, device, condition, requests
):
    url = server.put(
        "a", file_of(max_rows_per_page=5000, data_page_size=None, write_page_index=True)
    )
    columns = ["id", "b"] if condition[0] == "b" else ["a", "b"]
    together = threading.Barrier(requests, timeout=20)
    server.fault = lambda request: request.number == 0 or together.wait()
    got = parquetry.read(url, columns, filters=[condition], device=device).to_arrow()
    assert_same(got, TABLE.filter(pq.filters_to_expression([condition])).select(columns))
    assert len(server.requests) == 1 + requests


@pytest.mark.parametrize(("comparison", "statistics"), [("==", True), ("<=", False)])
def test_a_rare_match_fetches_only_its_own_row_group(server, comparison, statistics):
    data, row = file_of(write_statistics=statistics), NOISE[0].argmin()
    value = int(NOISE[0, row if comparison == "<=" else 7])
    got = parquetry.read(server.put("a", data), ["b"], filters=[("a", comparison, value)])
    assert got.num_rows == 1
    assert server.bytes_sent <= TAIL + stored_bytes(data, 1) + 1.1 * stored_bytes(data, 2) / GROUPS


def test_indexes_spare_requests_and_bytes(server, device):
    data = file_of(write_page_index=True, bloom_filter_options={"a": {"ndv": ROWS // GROUPS}})
    url, rows = server.put("a", data), [5, 200_000, 210_000]
    got = parquetry.read(url, filters=[("id", "in", rows)], device=device)
    assert_same(got.to_arrow(), TABLE.take(rows))
    assert len(server.requests) <= 16
    assert server.bytes_sent < len(data) / 20
    server.reset()
    got = parquetry.read(url, ["id"], filters=[("a", "==", int(NOISE[0, 77]))], device=device)
    assert got.to_arrow()["id"].to_pylist() == [77]
    assert len(server.requests) <= GROUPS + 5
    assert server.bytes_sent < stored_bytes(data, 1) / 2


def test_a_take_fetches_dictionaries_and_pages_in_one_round_trip(server, device):
    table = pa.table({name: NOISE[0] % 50_000 + index for index, name in enumerate("ab")})
    options = {"row_group_size": ROWS // 4, "use_dictionary": True, "max_rows_per_page": 5000}
    url = server.put("a", file_of(table, **options, write_page_index=True))
    rows = [ROWS // 4 * group + 50_000 for group in range(3)]
    together = threading.Barrier(2 * 2 * len(rows), timeout=20)
    server.fault = lambda request: request.number == 0 or together.wait()
    assert_same(parquetry.Reader(url).take(rows, device=device).to_arrow(), table.take(rows))
    assert len(server.requests) == 1 + together.parties


def test_a_chunks_two_indexes_come_in_one_round_trip(server):
    table = pa.table({"id": np.arange(ROWS)})
    data = file_of(table, row_group_size=ROWS // 2, max_rows_per_page=8, write_page_index=True)
    together = threading.Barrier(2, timeout=20)
    server.fault = lambda request: request.number in {1, 2} and together.wait()
    got = parquetry.read(server.put("a", data), filters=[("id", "==", 7)])
    assert (got.to_arrow()["id"].to_pylist(), len(server.requests)) == ([7], 4)


def test_a_sparse_mask_without_an_index(server, url, device):
    mask = np.arange(ROWS) % 50_000 == 3
    assert_same(parquetry.read(url, row_mask=mask, device=device).to_arrow(), TABLE.filter(mask))
    assert len(server.requests) <= 1 + 4 * mask.sum()


def test_folders_globs_and_partitions(server, device):
    for index in range(24):
        server.put(f"data/k={index}/0.parquet", file_of(pa.table({"id": [index]})))
    server.put("data/_SUCCESS", b"")
    want = sorted(({"id": index, "k": index} for index in range(24)), key=lambda r: f"{r['k']}/")
    for name in ("data/", "data/*/*.parquet"):
        rows = parquetry.read(server.url(name), device=device).to_arrow().to_pylist()
        assert sorted(rows, key=want.index) == want
    urls = [server.url(f"data/k={index}/0.parquet?x=1") for index in range(24)]
    server.reset()
    together = threading.Barrier(20, timeout=20)
    server.fault = lambda request: together.wait()
    got = parquetry.read(urls, filters=[("k", "<", 20)], device=device).to_arrow()
    assert got.to_pylist() == [{"id": index, "k": index} for index in range(20)]
    assert (len(server.requests), server.most_active) == (20, 20)


def test_the_footers_of_many_files_come_at_once(server):
    urls = [server.put(str(index), file_of(pa.table({"id": [index]}))) for index in range(60)]
    together = threading.Barrier(len(urls), timeout=20)
    server.fault = lambda request: together.wait()
    assert parquetry.read(urls).to_arrow()["id"].to_pylist() == list(range(60))
    assert len(server.requests) == len(urls)


def test_splits_fetch_their_own_part(server, url, device):
    options = {"storage_options": {"headers": {"X-Token": "t"}}}
    splits = pickle.loads(pickle.dumps(parquetry.plan(url, ["b"], splits=4, **options)))
    server.reset()
    got = parquetry.read(splits[1], device=device).to_arrow()
    assert_same(got, TABLE.select(["b"]).slice(ROWS // 4, ROWS // 4))
    assert server.bytes_sent == TAIL + splits[1].num_bytes
    assert {request.asked["X-Token"] for request in server.requests} == {"t"}
    server.files["a.parquet"] = (memoryview(DATA), '"new"')
    with pytest.raises(parquetry.SourceError, match="has changed since the plan"):
        parquetry.read(splits[1])


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_process_reads_a_split(url):
    split = parquetry.plan(url, ["id"])[1]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(first_id, [split]).get(30) == ROWS // GROUPS


def first_id(split):
    return parquetry.read(split, device="cpu").to_arrow()["id"][0].as_py()
