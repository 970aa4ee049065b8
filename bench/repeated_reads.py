#!/usr/bin/env python3
"""Show what a process holds over many reads, good and failing.

    repeated_reads.py --device cuda --reads 10000

Exits 1 if anything grew between the first tenth of the reads and the last.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import parquetry

ROWS = 4000
# The heap's free parts become resident bit by bit. A leak of 8 bytes a read shows in its used part.
SLACK = {"resident KiB": 4096, "heap KiB": 64, "GPU KiB": 0, "descriptors": 0, "threads": 2}


class HeapUse(ctypes.Structure):
    """glibc's mallinfo2."""

    _fields_ = (("counts", ctypes.c_size_t * 10),)


describe_heap = ctypes.CDLL(None).mallinfo2
describe_heap.restype = HeapUse


def heap_bytes() -> int:
    mapped, in_arenas = 4, 7
    counts = describe_heap().counts
    return int(counts[mapped] + counts[in_arenas])


def gpu_bytes(device: str) -> int:
    if device == "cpu":
        return 0
    import cupy

    free, total = cupy.cuda.Device(int(device.partition(":")[2] or 0)).mem_info
    return int(total - free)


def held(device: str) -> dict[str, int]:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return {
        "resident KiB": pages * os.sysconf("SC_PAGESIZE") >> 10,
        "heap KiB": heap_bytes() >> 10,
        "GPU KiB": gpu_bytes(device) >> 10,
        "descriptors": len(os.listdir("/proc/self/fd")),
        "threads": len(os.listdir("/proc/self/task")),
    }


def write_files(folder: Path) -> None:
    numbers = np.arange(ROWS)
    table = pa.table(
        {
            "n": pa.array(numbers, mask=numbers % 7 == 0),
            "s": (numbers % 100).astype(str),
            "l": pa.ListArray.from_arrays(np.arange(ROWS + 1), numbers / 3),
        }
    )
    pq.write_table(table, folder / "good", row_group_size=ROWS // 2, write_page_checksum=True)
    data = (folder / "good").read_bytes()
    middle = len(data) // 2
    (folder / "bad page").write_bytes(data[:middle] + bytes(64) + data[middle + 64 :])
    (folder / "bad footer").write_bytes(data[:-200] + b"\xff" * 192 + data[-8:])


def failing(call: Callable[[], object]) -> Callable[[], None]:
    def fail() -> None:
        with contextlib.suppress(parquetry.ParquetError):
            call()
            raise AssertionError("the read should have failed")

    return fail


def calls(folder: Path, device: str) -> dict[str, list[Callable[[], object]]]:
    good = folder / "good"
    return {
        "good": [
            lambda: parquetry.read(good, device=device).to_arrow(),
            lambda: parquetry.read(good, filters=[("s", "=", "7")], device=device),
            lambda: parquetry.read([good, good], read_dictionary=["s"], device=device),
            lambda: list(parquetry.scan(good, batch_rows=ROWS // 2, device=device)),
            lambda: next(iter(parquetry.scan(good, batch_rows=1500, device=device))),
        ],
        "failing": [
            failing(lambda: parquetry.read(folder / "bad page", device=device)),
            failing(lambda: parquetry.read(folder / "bad footer", device=device)),
            failing(lambda: parquetry.read([good, folder / "missing"], device=device)),
            failing(lambda: list(parquetry.scan(folder / "bad page", device=device))),
            failing(lambda: list(parquetry.scan(good, memory_limit=1000, device=device))),
        ],
    }


def is_flat(name: str, turns: list[Callable[[], object]], reads: int, device: str) -> bool:
    marks = {reads // 10: {}, reads // 2: {}, reads: held(device)}
    for done in range(1, reads + 1):
        turns[done % len(turns)]()
        if done in marks:
            marks[done] = held(device)
    for done, figures in marks.items():
        print(f"{name:8}{done:8}", *(f"{figure:13}" for figure in figures.values()))
    return all(marks[reads][what] <= marks[reads // 10][what] + SLACK[what] for what in SLACK)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--reads", type=int, default=10_000, help="good ones, and as many failing")
    arguments = parser.parse_args()
    print(f"{'reads':8}{'after':>8}", *(f"{what:>13}" for what in SLACK))
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        flat = [
            is_flat(name, turns, arguments.reads, arguments.device)
            for name, turns in calls(Path(folder), arguments.device).items()
        ]
    return 0 if all(flat) else 1


if __name__ == "__main__":
    sys.exit(main())
