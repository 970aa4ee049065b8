#!/usr/bin/env python3
"""Time parquetry on the CPU beside pyarrow's read_table and Polars, with equal threads.

    cpu_compare.py DIR_OR_FILE... [--only REGEX] [--threads N] [--repeat 9] [--each 0.9] [--mean 2]
                   [--batch-rows 1024 | --filter TEXT]

A ratio is the other reader's median time over parquetry's. Exits 1 if the ratios to either fall
short of those asked for. With --batch-rows, it times scans beside pyarrow's iter_batches.
With --filter, it times filtered reads beside Polars, which takes the text as SQL.
"""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from file_arguments import add_file_arguments, chosen_files

Reader = Callable[[Path], Any]
WARM_UPS = 2


def row_numbers(scan: Reader, path: Path) -> range:
    return range(sum(map(len, scan(path))))


def load_readers(threads: int, batch_rows: int | None, condition: str | None) -> dict[str, Reader]:
    """Confines this process to `threads` cores, before the libraries size their pools."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    import polars
    import pyarrow as pa
    import pyarrow.parquet as pq

    import parquetry

    pa.set_cpu_count(threads)
    if condition is not None:
        predicate = polars.sql_expr(condition)
        return {
            "parquetry": partial(parquetry.read, filters=condition, device="cpu"),
            "polars": lambda path: polars.scan_parquet(path).filter(predicate).collect(),
        }
    if batch_rows is not None:
        scans: dict[str, Reader] = {
            "parquetry": partial(parquetry.scan, batch_rows=batch_rows, device="cpu"),
            "pyarrow": lambda path: pq.ParquetFile(path).iter_batches(batch_rows),
        }
        return {name: partial(row_numbers, scan) for name, scan in scans.items()}
    return {
        "parquetry": partial(parquetry.read, device="cpu"),
        "pyarrow": pq.read_table,
        "polars": polars.read_parquet,
    }


def median_times(readers: dict[str, Reader], path: Path, repeat: int) -> dict[str, float]:
    """Milliseconds. The readers take turns, and each round starts with the next one."""
    names = list(readers)
    times: dict[str, list[float]] = {name: [] for name in names}
    rows = set()
    for _ in range(WARM_UPS + repeat):
        for name in names:
            start = time.perf_counter()
            table = readers[name](path)
            times[name].append((time.perf_counter() - start) * 1e3)
            rows.add(len(table))
            del table
        names.append(names.pop(0))
    if len(rows) != 1:
        sys.exit(f"{path}: the readers disagree on the number of rows: {sorted(rows)}")
    return {name: median(series[WARM_UPS:]) for name, series in times.items()}


def main() -> int:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add_file_arguments(parser)
    parser.add_argument("--threads", type=int, default=cores)
    parser.add_argument("--repeat", type=int, default=9, help="timed reads by each reader")
    parser.add_argument("--each", type=float, default=0, help="least ratio of any file")
    parser.add_argument("--mean", type=float, default=0, help="least geometric mean")
    job = parser.add_mutually_exclusive_group()
    job.add_argument("--filter", help="a condition that both parquetry and SQL take")
    job.add_argument("--batch-rows", type=int, help="scan in batches of this many rows")
    args = parser.parse_args()
    if not 1 <= args.threads <= cores or args.repeat < 1:
        parser.error(f"--threads must be from 1 to {cores}, and --repeat at least 1")
    files = chosen_files(parser, args)
    readers = load_readers(args.threads, args.batch_rows, args.filter)

    ratios: dict[str, list[float]] = {peer: [] for peer in readers if peer != "parquetry"}
    print(
        f"{'workload':30}{'ms':>9}" + "".join(f"{peer + ' ms':>12}{'ratio':>8}" for peer in ratios)
    )
    for path in files:
        ms = median_times(readers, path, args.repeat)
        line = f"{path.stem:30}{ms['parquetry']:9.2f}"
        for peer, series in ratios.items():
            series.append(ms[peer] / ms["parquetry"])
            line += f"{ms[peer]:12.2f}{series[-1]:7.2f}x"
        print(line, flush=True)
    for peer, series in ratios.items():
        worst = files[series.index(min(series))].stem
        print(
            f"against {peer}, {args.threads} threads: geometric mean of {len(files)}: "
            f"{geometric_mean(series):.2f}x; worst {min(series):.2f}x ({worst})"
        )
    return int(
        any(geometric_mean(one) < args.mean or min(one) < args.each for one in ratios.values())
    )


if __name__ == "__main__":
    sys.exit(main())
