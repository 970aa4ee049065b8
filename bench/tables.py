#!/usr/bin/env python3
"""Time Delta and Iceberg tables with 1% of their rows deleted against their plain files.

    tables.py --device cuda

Writes lineitem to a temporary folder. `read` starts from the path, and so includes the log or the
manifests; `open` is the read of a Reader. Exits 1 if a table with deletion vectors takes more than
1.2 times as long as its files. Needs deltalake and pyiceberg[sql-sqlite].
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import deltalake
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.memory import InMemoryCatalog

import delete_writers as writers
import parquetry
from streaming import median_ms
from workloads import lineitem

MOST_RATIO = 1.2
DELETED_SHARE = 0.01
# A row's key is its file's number, and then its position in this many bits.
POSITION_BITS = 32


def write_part(folder: Path, size: int, number: int) -> tuple[str, list[int]]:
    """Its path, and the positions to delete."""
    rng = np.random.default_rng(number)
    part = lineitem(rng, size)
    part = part.append_column("key", pa.array(np.arange(len(part)) + (number << POSITION_BITS)))
    pq.write_table(part, path := folder / f"{number:04}.parquet")
    return str(path), np.flatnonzero(rng.random(len(part)) < DELETED_SHARE).tolist()


def make_tables(folder: Path, deleted: dict[str, list[int]]) -> dict[str, Any]:
    """They all have the same data files."""
    deltalake.convert_to_deltalake(folder / "delta")
    writers.delete_from_delta(folder / "delta", {Path(p).name: each for p, each in deleted.items()})
    tables: dict[str, Any] = {"Delta, deletion vectors": folder / "delta"}
    keys = [(n << POSITION_BITS) + p for n, each in enumerate(deleted.values()) for p in each]
    catalog = InMemoryCatalog("bench", warehouse=str(folder))
    catalog.create_namespace("lake")
    for kind, delete in {
        "deletion vectors": partial(writers.delete_by_vectors, deleted=deleted),
        "position deletes": partial(writers.delete_positions, deleted=deleted),
        "equality deletes": partial(writers.delete_equal, names=["key"], keys={"key": keys}),
    }.items():
        table = catalog.create_table(f"lake.{kind[:3]}", pq.read_schema(next(iter(deleted))))
        table.add_files([*deleted])
        delete(table)
        tables[f"Iceberg, {kind}"] = table.metadata_location
    return tables


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--device", default="auto")
    parser.add_argument("--files", type=int, default=16)
    parser.add_argument("--file-mib", type=int, default=128, help="decoded")
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--only", default="", help="a part of the tables' names, such as Delta")
    args = parser.parse_args()

    def times(source: Any, rows: int) -> tuple[float, float]:
        reader = parquetry.Reader(source, device=args.device)
        if reader.read().num_rows != rows:
            sys.exit(f"{source} doesn't give {rows} rows")
        read = partial(parquetry.read, source, device=args.device)
        return median_ms(read, args.runs), median_ms(reader.read, args.runs)

    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor() as pool:
        (data := Path(temporary, "delta")).mkdir()
        deleted = dict(pool.map(partial(write_part, data, args.file_mib << 20), range(args.files)))
        tables = make_tables(Path(temporary), deleted)
        rows, gone = parquetry.metadata([*deleted]).num_rows, sum(map(len, deleted.values()))
        size = sum(Path(path).stat().st_size for path in deleted)
        print(f"{args.files} files of {size:,} bytes and {rows:,} rows, {gone:,} of them deleted")
        plain = times([*deleted], rows)
        print(f"{'plain files':26} read {plain[0]:7.1f} ms         open {plain[1]:7.1f} ms")
        worst = 0.0
        for name, source in tables.items():
            if args.only not in name:
                continue
            read, opened = times(source, rows - gone)
            print(
                f"{name:26} read {read:7.1f} ms ({read / plain[0]:.2f})  "
                f"open {opened:7.1f} ms ({opened / plain[1]:.2f})"
            )
            worst = max(worst, read / plain[0] if "vectors" in name else 0)
    return int(worst > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
