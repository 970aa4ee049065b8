#!/usr/bin/env python3
"""Time a folder of small files against one file with the same rows.

    many_files.py --device cuda

Writes lineitem to a temporary folder, twice. Exits 1 if the many files read at less than half of
the one file's throughput.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import parquetry
from streaming import median_ms
from workloads import lineitem

LEAST_SHARE = 0.5
# Decoded bytes for each byte of a small Snappy file.
EXPANSION = 3.8


def write_both(one: Path, folder: Path, files: int, file_bytes: int) -> None:
    folder.mkdir()

    def write_part(number: int) -> pa.Table:
        part = lineitem(np.random.default_rng(number), int(file_bytes * EXPANSION))
        pq.write_table(part, folder / f"{number:06}.parquet")
        return part

    with ThreadPoolExecutor() as pool:
        pq.write_table(pa.concat_tables(pool.map(write_part, range(files))), one)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--device", default="auto")
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--file-bytes", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=9)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        one, folder = Path(temporary, "one.parquet"), Path(temporary, "many")
        write_both(one, folder, args.files, args.file_bytes)
        read = partial(parquetry.read, device=args.device)
        one_ms, many_ms = (median_ms(partial(read, source), args.runs) for source in (one, folder))
        size = sum(file.stat().st_size for file in folder.iterdir())
        print(f"one file of {one.stat().st_size:,} bytes: {one_ms:.1f} ms")
    print(f"{args.files} files of {size:,} bytes in all: {many_ms:.1f} ms")
    print(f"share of the one file's throughput: {one_ms / many_ms:.2f}")
    return int(one_ms / many_ms < LEAST_SHARE)


if __name__ == "__main__":
    sys.exit(main())
