#!/usr/bin/env python3
"""Time parquetry.torch's loader, and measure its shuffle.

    loader.py DIR [--only REGEX] [--device cuda]

DIR has real-embeddings_snappy, field-ads_snappy and real-tokens_zstd. A time is the median of 5
turns of 4 epochs in a row, after one epoch to warm up. pyarrow has one turn. Every epoch reads
the file.

loop      training on the shuffled embeddings, beside the same on batches that stay on the device
compiled  the same with torch.compile(mode="reduce-overhead")
ads       shuffled batches of 1,024 rows, with the counts stacked and the categories as ids
tokens    shuffled lists, packed into batches of 8 sequences of 2,048
shuffle   how far a batch's labels are from the whole's, in a file that is sorted by label

pyarrow's loader decodes the whole file on all cores, and shuffles it on the device.
"""

from __future__ import annotations

import argparse
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch

from parquetry.torch import ParquetDataset

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

TURNS, EPOCHS = 5, 4
COUNTS, CATEGORIES = [f"i{i}" for i in range(13)], [f"c{i}" for i in range(26)]


def seconds(device: str, *epochs: Callable[[], object], turns: int = TURNS) -> list[float]:
    """For an epoch of each. They take turns, so that a change in the machine touches all alike."""

    def timed(epoch: Callable[[], object], count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            epoch()
        if device != "cpu":
            torch.cuda.current_stream().synchronize()
        return (time.perf_counter() - start) / count

    for epoch in epochs:
        timed(epoch, 1)
    rounds = [[timed(epoch, EPOCHS) for epoch in epochs] for _ in range(turns)]
    return [median(series) for series in zip(*rounds, strict=True)]


def drain(batches: Iterable[object]) -> None:
    for _ in batches:
        pass


def train(model: Any, optimizer: Any, batches: Iterable[Any]) -> None:
    for batch in batches:
        vectors = batch["vector"]
        with torch.autocast(vectors.device.type, torch.bfloat16):
            loss = torch.nn.functional.mse_loss(model(vectors), vectors)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()


def loop(folder: Path, device: str, mode: str | None = None) -> None:
    path = folder / "real-embeddings_snappy.parquet"
    dataset = ParquetDataset(path, batch_size=1024, shuffle=True, drop_last=True, device=device)
    resident = [{name: column.clone() for name, column in batch.items()} for batch in dataset]
    for width in (1024, 4096):
        linear, gelu = partial(torch.nn.Linear, device=device), torch.nn.GELU()
        layers = linear(768, width), gelu, linear(width, width), gelu, linear(width, 768)
        model = torch.nn.Sequential(*layers)
        optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
        if mode is not None:
            model = torch.compile(model, mode=mode, dynamic=False)
        epochs = (partial(train, model, optimizer, each) for each in (dataset, resident))
        ours, least = (1e3 * each / len(dataset) for each in seconds(device, *epochs))
        print(
            f"loop, {mode or 'eager'}, width {width}: {ours:.3f} ms a step, {least:.3f} on "
            f"resident batches, ratio {ours / least:.3f}"
        )


def compiled(folder: Path, device: str) -> None:
    loop(folder, device, "reduce-overhead")


def ads_by_pyarrow(path: Path, vocabularies: dict[str, pa.Array], device: str) -> Iterator[Any]:
    table = pq.read_table(path, read_dictionary=CATEGORIES)

    def vector(name: str) -> torch.Tensor:
        column = table[name]
        if name in vocabularies:
            ids = partial(pc.index_in, value_set=vocabularies[name])
            column = pa.chunked_array(ids(c.dictionary).take(c.indices) for c in column.chunks)
        return torch.tensor(column.fill_null(0).to_numpy(), device=device)

    with ThreadPoolExecutor() as pool:
        label, *vectors = pool.map(vector, ["label", *COUNTS, *CATEGORIES])
    whole = label, torch.stack(vectors[:13], 1).float(), torch.stack(vectors[13:], 1).long()
    order = torch.randperm(len(label), device=device)
    for batch in zip(*(tensor[order].split(1024) for tensor in whole), strict=True):
        yield dict(zip(("label", "counts", "ids"), batch, strict=True))


def ads(folder: Path, device: str) -> None:
    path = folder / "field-ads_snappy.parquet"
    make = partial(ParquetDataset, path, batch_size=1024, shuffle=True, device=device)
    make = partial(make, fill={"counts": 0}, dtypes={"counts": torch.float32})
    start = time.perf_counter()
    stacked = make(stack={"counts": COUNTS, "ids": CATEGORIES}, categories=CATEGORIES)
    print(f"ads: the categories are found in {time.perf_counter() - start:.2f} s")
    apart = make(stack={"counts": COUNTS}, categories=stacked.categories)
    vocabularies = {name: pa.array(values) for name, values in stacked.categories.items()}
    theirs = partial(ads_by_pyarrow, path, vocabularies, device)

    def checksum(batches: Iterable[Any]) -> int:
        rows = ((b["label"] + b["counts"].long().sum(1)) * b["ids"].sum(1) for b in batches)
        return int(torch.cat(list(rows)).sum())

    if checksum(stacked) != checksum(theirs()):
        sys.exit(f"{path}: the rows differ from pyarrow's")
    times = seconds(device, partial(drain, stacked), partial(drain, apart))
    times += seconds(device, lambda: drain(theirs()), turns=1)
    for name, each in zip(
        ("ids in one matrix", "ids in 26 vectors", "pyarrow"), times, strict=True
    ):
        print(f"ads, {name}: {pq.read_metadata(path).num_rows / each / 1e6:.1f} million rows/s")


def tokens_by_pyarrow(path: Path, device: str) -> Iterator[torch.Tensor]:
    chunks = pq.read_table(path).column(0).chunks
    values = torch.cat([torch.tensor(each.flatten().to_numpy(), device=device) for each in chunks])
    lengths = torch.tensor(np.concatenate([each.value_lengths() for each in chunks]), device=device)
    order = torch.randperm(len(lengths), device=device)
    moves = lengths.cumsum(0)[order] - lengths[order].cumsum(0)
    values = values[
        moves.repeat_interleave(lengths[order]) + torch.arange(len(values), device=device)
    ]
    yield from values[: len(values) // 2048 * 2048].view(-1, 2048).split(8)


def tokens(folder: Path, device: str) -> None:
    path = folder / "real-tokens_zstd.parquet"
    (name,) = pq.read_schema(path).names
    dataset = ParquetDataset(path, batch_size=8, shuffle=True, pack={name: 2048}, device=device)
    count = sum(batch[name].numel() for batch in dataset)
    if count != sum(batch.numel() for batch in tokens_by_pyarrow(path, device)):
        sys.exit(f"{path}: the number of tokens differs from pyarrow's")
    times = seconds(device, partial(drain, dataset))
    times += seconds(device, lambda: drain(tokens_by_pyarrow(path, device)), turns=1)
    for loader, each in zip(("parquetry", "pyarrow"), times, strict=True):
        print(f"tokens, {loader}: {count / each / 1e6:.0f} million tokens/s")


def shuffle(_: Path, device: str) -> None:
    """The total variation distance, as a mean over batches: 0 is a perfect match."""
    rows = 1 << 20

    def report(name: str, batches: Iterable[torch.Tensor], labels: int) -> None:
        shares = torch.stack([batch.bincount(minlength=labels) / len(batch) for batch in batches])
        print(
            f"shuffle, {labels} labels, {name}: {(shares - 1 / labels).abs().sum(1).mean() / 2:.3f}"
        )

    for labels in (10, 100):
        column = torch.arange(rows) * labels // rows
        report("none", column.split(1024), labels)
        report("randperm", column[torch.randperm(rows)].split(1024), labels)
        with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
            pq.write_table(pa.table({"label": column.numpy()}), file.name, row_group_size=rows)
            for parts, pieces in ((1, 32), (16, 32), (16, 256)):
                # The loader counts 17 bytes for such a row.
                options: dict[str, Any] = {"window_bytes": 18 * rows // parts, "device": device}
                options["window_pieces"] = pieces
                dataset = ParquetDataset(file.name, batch_size=1024, shuffle=True, **options)
                name = f"a window of 1/{parts} of the file, in {pieces} pieces"
                report(name, (batch["label"] for batch in dataset), labels)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="regular expression over the parts' names")
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()
    for part in (ads, tokens, shuffle, loop, compiled):
        if re.search(args.only, part.__name__):
            part(args.folder, args.device)


if __name__ == "__main__":
    main()
