#!/usr/bin/env python3
"""Time Python's read beside pyarrow's read_table, in each state that a file may be in.

    python_reads.py DIR_OR_FILE... [--only REGEX] [--device cuda] [--states cached uncached ...]

cached    a path whose bytes are in the page cache
uncached  a path whose bytes were just dropped from it
first     a new process's first read of a cached path, with CUDA's start but without the imports
device    the bytes are in GPU memory (needs CuPy); pyarrow has no such source
"""

from __future__ import annotations

import argparse
import csv
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow.dataset  # noqa: F401  (read_table would import it inside the timed call)
import pyarrow.parquet as pq

import parquetry
from file_arguments import add_file_arguments, chosen_files
from verify import buffer_on

Reader = Callable[[Any], object]
STATES = ("cached", "uncached", "first", "device")


def milliseconds(reader: Reader, source: Any) -> float:
    start = time.perf_counter()
    table = reader(source)
    elapsed = time.perf_counter() - start
    del table
    return elapsed * 1e3


def warm(reader: Reader, source: Any, repeat: int = 9) -> float:
    warm_ups = 2
    return median([milliseconds(reader, source) for _ in range(warm_ups + repeat)][warm_ups:])


def uncached(reader: Reader, path: Path) -> float:
    times = []
    for _ in range(3):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        times.append(milliseconds(reader, path))
    return median(times)


def first(reader: Reader, path: Path) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(milliseconds, reader, path).result()


def print_row(cells: list[str]) -> None:
    print("{:36}{:10}{:>10}{:>12}".format(*cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add_file_arguments(parser)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--states", nargs="+", choices=STATES, default=["cached"])
    parser.add_argument("--csv", action="store_true", help="print CSV, as chart.py takes it")
    args = parser.parse_args()
    ours = partial(parquetry.read, device=args.device)
    timers: dict[str, Callable[[Reader, Path], float]] = {
        "cached": warm,
        "uncached": uncached,
        "first": first,
    }
    show = csv.writer(sys.stdout, lineterminator="\n").writerow if args.csv else print_row
    show(["file", "state", "ms", "pyarrow_ms"])
    for path in chosen_files(parser, args):
        for state in args.states:
            if state == "device":
                times = [f"{warm(ours, buffer_on(args.device, path)):.3f}", ""]
            else:
                times = [f"{timers[state](reader, path):.3f}" for reader in (ours, pq.read_table)]
            show([path.stem, state, *times])


if __name__ == "__main__":
    main()
