#!/usr/bin/env python3
"""Times scans and filters against plain reads, on lineitem files that it writes."""

from __future__ import annotations

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import parquetry
from parquetry import _core
from workloads import lineitem

if TYPE_CHECKING:
    from collections.abc import Callable

PAGES = {"compression": "snappy", "max_rows_per_page": 20_000}


def median_ms(work: Callable[[], object], repeat: int = 7) -> float:
    """After one run to warm up."""
    times = []
    for _ in range(repeat + 1):
        start = time.perf_counter()
        work()
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times[1:])


def write_inputs(folder: Path, table: pa.Table) -> None:
    """The rows are also written as one row group, with a page index."""
    write = partial(pq.write_table, table, **PAGES)
    with ThreadPoolExecutor() as pool:
        jobs = [
            pool.submit(write, folder / "whole"),
            pool.submit(write, folder / "indexed", len(table), write_page_index=True),
        ]
    for job in jobs:
        job.result()


def time_scan(path: Path, decoded: int, total: float, limit: int, device: str) -> None:
    copies, profile = max(round(total / decoded), 1), _core.ReadProfile()
    read_ms = median_ms(lambda: parquetry.read(path, device=device))
    scan = partial(parquetry.scan, [path] * copies, memory_limit=limit, device=device)
    scan_ms = median_ms(lambda: sum(1 for _ in scan()), repeat=3)
    batches = sum(1 for _ in scan(_profile=profile))
    print(
        f"scan: {copies * decoded / 1e9:.1f} GB decoded (one file, listed {copies} times) in "
        f"{batches} batches, {scan_ms:.0f} ms; peak {profile.peak_bytes} of {limit} bytes; "
        f"{read_ms * copies / scan_ms:.0%} of the throughput of read ({read_ms:.1f} ms a file)"
    )


def time_filters(folder: Path, table: pa.Table, device: str) -> None:
    def describe(name: str, path: Path, filters: Any) -> None:
        read, profile = partial(parquetry.read, path, device=device), _core.ReadProfile()
        kept = read(filters=filters, _profile=profile).num_rows / parquetry.metadata(path).num_rows
        plain, filtered = median_ms(read), median_ms(partial(read, filters=filters))
        print(
            f"{name} filter: keeps {kept:.1%} of the rows, reads "
            f"{profile.bytes_read / path.stat().st_size:.1%} of the bytes, {filtered:.1f} ms, "
            f"{filtered / plain:.2f}x the unfiltered read"
        )

    low, high = (table["orderkey"][table.num_rows * at // 100].as_py() for at in (50, 51))
    describe("sorted", folder / "indexed", [("orderkey", ">=", low), ("orderkey", "<", high)])
    for share in (0.01, 0.5, 0.9):
        describe("scattered", folder / "whole", [("suppkey", "<=", int(share * 100_000))])
    describe("scattered string", folder / "whole", [("shipmode", "==", "AIR")])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--scale", type=float, default=1.0, help="of all sizes and of the limit")
    args = parser.parse_args()
    with ThreadPoolExecutor() as pool:
        size = int((64 << 20) * args.scale)
        parts = list(pool.map(lambda seed: lineitem(np.random.default_rng(seed), size), range(16)))
    table = pa.concat_tables(parts)
    table = table.set_column(0, "orderkey", pa.array(np.arange(table.num_rows) // 4 * 4))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, table)
        limit = int((1 << 30) * args.scale)
        time_scan(folder / "whole", table.nbytes, 20e9 * args.scale, limit, args.device)
        time_filters(folder, table, args.device)


if __name__ == "__main__":
    main()
