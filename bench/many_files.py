#!/usr/bin/env python3
"""Time a folder of small files against one file with the same rows.

    many_files.py --device cuda

Writes lineitem to a temporary folder, twice. Exits 1 if the many files read at less than half of
the one file's throughput.
"""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from workloads import lineitem

import parquetry

LEAST_SHARE = 0.5
# Decoded bytes for each byte of a small Snappy file.
EXPANSION = 3.8


def median_ms(source: Path, device: str, runs: int) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        parquetry.read(source, device=device)
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times[1:])


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--device", default="auto")
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--file-bytes", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=9)
    args = parser.parse_args()

    part = lineitem(np.random.default_rng(0), int(args.file_bytes * EXPANSION))
    with tempfile.TemporaryDirectory() as temporary:
        one, folder = Path(temporary, "one.parquet"), Path(temporary, "many")
        pq.write_table(pa.concat_tables([part] * args.files), one)
        folder.mkdir()
        pq.write_table(part, folder / "0.parquet")
        data = (folder / "0.parquet").read_bytes()
        for number in range(1, args.files):
            (folder / f"{number}.parquet").write_bytes(data)
        one_ms, many_ms = (median_ms(source, args.device, args.runs) for source in (one, folder))
        print(f"one file of {one.stat().st_size:,} bytes: {one_ms:.1f} ms")
    print(f"{args.files} files of {len(data):,} bytes: {many_ms:.1f} ms")
    print(f"share of the one file's throughput: {one_ms / many_ms:.2f}")
    return int(one_ms / many_ms < LEAST_SHARE)


if __name__ == "__main__":
    sys.exit(main())
