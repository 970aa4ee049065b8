#!/usr/bin/env python3
"""Time the way from a cached file to PyTorch tensors on the device.

    to_torch.py DIR_OR_FILE... [--only REGEX] [--device cuda]

Each column becomes one tensor, or if its lists differ in length, values and offsets. It must hold
numbers or lists of them, with no nulls. By default, --only takes the embeddings and the tokens.

C++       the `file` time of `parquetry bench`, which stops at the table
ours      parquetry.read and torch.from_dlpack
torch's   the same with allocator="torch"
pyarrow   read_table, and a copy of each chunk into its place in the tensor
"""

from __future__ import annotations

import argparse
import csv
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

import parquetry
from file_arguments import add_file_arguments, chosen_files
from python_reads import warm

ROUNDS = 3


def by_parquetry(path: Path, **options: Any) -> list[torch.Tensor]:
    table = parquetry.read(path, **options)
    tensors = []
    for column in map(table.__getitem__, table.column_names):
        try:
            tensors.append(torch.from_dlpack(column))
        except BufferError:
            tensors += [torch.from_dlpack(column.values), torch.from_dlpack(column.offsets)]
    return tensors


def by_pyarrow(path: Path, device: str) -> list[torch.Tensor]:
    tensors = []
    for column in pq.read_table(path).columns:
        if not pa.types.is_list(column.type):
            tensors.append(copied(column.chunks, device))
            continue
        values = copied([chunk.flatten() for chunk in column.chunks], device)
        lengths = np.concatenate([chunk.value_lengths() for chunk in column.chunks])
        if lengths.min() == lengths.max():
            tensors.append(values.view(len(lengths), -1))
        else:
            offsets = np.pad(lengths, (1, 0)).cumsum(dtype="int32")
            tensors += [values, torch.from_numpy(offsets).to(device)]
    if device != "cpu":
        torch.cuda.synchronize(device)
    return tensors


def copied(chunks: list[pa.Array], device: str) -> torch.Tensor:
    parts = [torch.from_numpy(chunk.to_numpy()) for chunk in chunks]
    sizes = [len(part) for part in parts]
    tensor = torch.empty(sum(sizes), dtype=parts[0].dtype, device=device)
    for place, part in zip(tensor.split(sizes), parts, strict=True):
        place.copy_(part)
    return tensor


def native_milliseconds(path: Path, device: str) -> float:
    command = [sys.executable, "-m", "parquetry", "bench", str(path), "--csv"]
    report = subprocess.check_output([*command, "--source", "file", "--device", device], text=True)
    return float(next(csv.DictReader(report.splitlines()))["median_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add_file_arguments(parser)
    parser.add_argument("--device", default="cuda")
    parser.set_defaults(only="embeddings|tokens")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")
    ours = partial(by_parquetry, device=args.device)
    theirs = partial(by_pyarrow, device=args.device)
    timers = {
        "C++": partial(native_milliseconds, device=args.device),
        "ours": partial(warm, ours),
        "torch's": partial(warm, partial(ours, allocator="torch")),
        "pyarrow": partial(warm, theirs, repeat=3),
    }
    print(f"{'file, ms':28}{''.join(f'{name:>10}' for name in timers)}{'ours / C++':>12}")
    for path in chosen_files(parser, args):
        if not all(torch.equal(*pair) for pair in zip(ours(path), theirs(path), strict=True)):
            sys.exit(f"{path}: the tensors differ from pyarrow's")
        # In turns, so that a change in the machine's state touches all alike.
        rounds = [[timer(path) for timer in timers.values()] for _ in range(ROUNDS)]
        times = [median(series) for series in zip(*rounds, strict=True)]
        figures = "".join(f"{time:10.2f}" for time in times)
        print(f"{path.stem:28}{figures}{times[1] / times[0]:12.3f}", flush=True)


if __name__ == "__main__":
    main()
