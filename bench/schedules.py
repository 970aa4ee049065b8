#!/usr/bin/env python3
"""Compare the two schedules for each family of pages.

    schedules.py write DIR [--scale 1]
    parquetry bench DIR/*.parquet --source device --level-prepass 0,0x1ff --csv > RESULTS.csv
    schedules.py report RESULTS.csv

Each family is written with no, 1% and 50% nulls, in pages of 256 rows and in one page a chunk.
"""

from __future__ import annotations

import argparse
import csv
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pyarrow.parquet as pq

import workloads as w

SIZE = 128 << 20
PREPASS = 0x1FF
# In the order of the mask's bits.
NESTINGS = ("flat", "struct", "list")
ENCODINGS = {
    "plain": (w.integers, "PLAIN"),
    "split": (w.floats, "BYTE_STREAM_SPLIT"),
    "delta": (w.ascending, "DELTA_BINARY_PACKED"),
}
NULL_PERCENTS = (0, 1, 50)
PAGE_ROWS = {"small": 256, "large": 1 << 30}

Case = tuple[str, str, int, str]


def name_of(case: Case) -> str:
    return "{}_{}_nulls{}_{}".format(*case)


def write(case: Case, folder: Path, scale: float) -> None:
    nesting, encoding, percent, pages = case
    base, parquet_encoding = ENCODINGS[encoding]
    column: w.Column = partial(w.shaped, base=base, nulls=percent / 100)
    if nesting == "struct":
        column = partial(w.structs, fields=[column, column])
    elif nesting == "list":
        column = partial(w.lists, child=column, mean=8)
    pq.write_table(
        w.uniform(np.random.default_rng(0), int(SIZE * scale), [column], width=16),
        folder / f"{name_of(case)}.parquet",
        compression="none",
        data_page_size=1 << 30,
        max_rows_per_page=PAGE_ROWS[pages],
        **w.encoded(parquet_encoding),
    )


def report(results: Path) -> None:
    """A Markdown table of milliseconds: per page / pre-pass."""
    times: dict[str, dict[int, float]] = defaultdict(dict)
    with results.open() as file:
        for row in csv.DictReader(file):
            times[Path(row["file"]).stem][int(row["level_prepass"], 0)] = float(row["median_ms"])
    shapes = list(product(NULL_PERCENTS, PAGE_ROWS))
    titles = [f"{pages}, {percent}%" for percent, pages in shapes]
    print("| bit | family |", " | ".join(titles), "| mean ratio |")
    print("|---|---|" + "--:|" * (len(shapes) + 1))
    for bit, family in enumerate(product(NESTINGS, ENCODINGS)):
        pairs = [times[name_of((*family, *shape))] for shape in shapes]
        cells = " | ".join(f"{pair[0]:.2f} / {pair[PREPASS]:.2f}" for pair in pairs)
        ratio = geometric_mean(pair[0] / pair[PREPASS] for pair in pairs)
        print(f"| {1 << bit:#05x} | {' '.join(family)} | {cells} | {ratio:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=("write", "report"))
    parser.add_argument("path", type=Path)
    parser.add_argument("--scale", type=float, default=1.0)
    args = parser.parse_args()
    if args.action == "report":
        report(args.path)
        return
    args.path.mkdir(parents=True, exist_ok=True)
    cases = product(NESTINGS, ENCODINGS, NULL_PERCENTS, PAGE_ROWS)
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write, folder=args.path, scale=args.scale), cases))


if __name__ == "__main__":
    main()
