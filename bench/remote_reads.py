"""Times reads from a web server that adds latency, beside pyarrow's through the same fsspec."""

import argparse
import io
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import parquetry

sys.path.append(str(Path(__file__).parent.parent / "tests" / "python"))
from range_server import RangeServer  # type: ignore[import-not-found]

ROWS, COLUMNS, GROUPS, SMALL_FILES = 1_000_000, 12, 50, 200


def file_of(table: pa.Table, **options: object) -> bytes:
    file = io.BytesIO()
    pq.write_table(table, file, use_dictionary=False, write_page_index=True, **options)
    return file.getvalue()


def serve(latency: float, pipe: Connection) -> None:
    """In a process of its own, so that it shares no GIL with the readers."""
    noise = np.random.default_rng(0).random((COLUMNS - 1, ROWS))
    table = pa.table({"id": np.arange(ROWS), **{f"c{i}": row for i, row in enumerate(noise)}})
    with RangeServer() as server:
        server.latency = latency
        server.put("large", file_of(table, row_group_size=ROWS // GROUPS, data_page_size=32768))
        for index in range(SMALL_FILES):
            server.put(f"small{index}", file_of(table.slice(index * 1000, 1000)))
        pipe.send(server.url())
        while pipe.recv():
            pipe.send((len(server.requests), server.bytes_sent))
            server.reset()


def cases(root: str) -> dict[str, tuple[Callable[[], int], Callable[[], int]]]:
    web = fsspec.filesystem("http", cache_type="none")  # so that pyarrow gets only what it asks for
    large, small = root + "large", [f"{root}small{index}" for index in range(SMALL_FILES)]

    def reads(source: str | list[str], **options: object) -> tuple[Callable[[], int], ...]:
        return (
            lambda: parquetry.read(source, device="cpu", **options).num_rows,  # type: ignore[arg-type]
            lambda: pq.read_table(source, filesystem=web, **options).num_rows,
        )

    def their_scan() -> int:
        with pq.ParquetFile(large, filesystem=web, pre_buffer=True) as file:
            return sum(batch.num_rows for batch in file.iter_batches(8192))

    pairs = {
        "one small file": reads(small[0]),
        f"{SMALL_FILES} small files": reads(small),
        "all columns": reads(large),
        "2 of 12 columns": reads(large, columns=["c2", "c8"]),
        "one row, by a filter": reads(large, filters=[("id", "==", 500_500)]),
        "half the rows, by a filter": reads(large, filters=[("c0", "<", 0.5)]),
        "batches of 8,192 rows": (
            lambda: sum(t.num_rows for t in parquetry.scan(large, batch_rows=8192, device="cpu")),
            their_scan,
        ),
    }
    return {name: (ours, theirs) for name, (ours, theirs) in pairs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0.03, help="seconds for each request")
    parser.add_argument("--repeat", type=int, default=3)
    arguments = parser.parse_args()
    pipe, far_end = multiprocessing.Pipe()
    spawning = multiprocessing.get_context("spawn")
    spawning.Process(target=serve, args=(arguments.latency, far_end), daemon=True).start()
    print("| read | parquetry: ms | requests | MB | pyarrow: ms | requests | MB |")
    for name, readers in cases(pipe.recv()).items():
        cells, rows = [name], set()
        for reader in readers:
            times = []
            for _ in range(arguments.repeat):
                start = time.perf_counter()
                rows.add(reader())
                times.append(time.perf_counter() - start)
                pipe.send(True)
                requests, size = pipe.recv()
            cells += [f"{statistics.median(times) * 1000:.0f}", str(requests), f"{size / 1e6:.1f}"]
        if len(rows) != 1:
            sys.exit(f"{name}: the readers disagree on the number of rows")
        print("|", " | ".join(cells), "|", flush=True)
    pipe.send(False)


if __name__ == "__main__":
    main()
