"""Which rows of an epoch each rank and each worker takes, and in what batches."""

from __future__ import annotations

from itertools import chain, repeat
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from collections.abc import Iterator

# Ascending ranges of positions in an epoch's order.
Stretches: TypeAlias = list[tuple[int, int]]


class Shard(NamedTuple):
    """A stretch of rows, cut into full batches and then those of `tail`."""

    first_row: int
    batch_size: int
    full: int
    tail: tuple[int, ...] = ()

    @property
    def steps(self) -> int:
        return self.full + len(self.tail)

    @property
    def end(self) -> int:
        return self.first_row + self.full * self.batch_size + sum(self.tail)

    def sizes(self) -> Iterator[int]:
        return chain(repeat(self.batch_size, self.full), self.tail)

    def batches(self, begin: int, end: int) -> Shard:
        skipped, taken = min(begin, self.full), min(end, self.full)
        first_row = self.first_row + skipped * self.batch_size + sum(self.tail[: begin - skipped])
        tail = self.tail[begin - skipped : end - taken]
        return Shard(first_row, self.batch_size, taken - skipped, tail)


class Run(NamedTuple):
    """Part of an epoch, under one set of arguments. It ends where the epoch was stopped."""

    ranks: int
    batch_size: int
    drop_last: bool
    worker: int = 0
    workers: int = 1
    # Of the worker's batches. All ranks have done as many.
    done: int = 0

    def shard(self, rows: int, rank: int) -> Shard:
        """All ranks get as many batches, or collectives would hang. None is empty."""
        ranks, size = self.ranks, self.batch_size
        least, longer_shards = divmod(rows, ranks)
        if self.drop_last:
            return Shard(rank * (least // size) * size, size, least // size)
        steps = -(-rows // (ranks * size))
        if least < steps:
            raise ValueError(
                f"{rows} rows can't give {ranks} ranks an equal number of batches of up to "
                f"{size}: pass drop_last=True"
            )
        first_row = rank * least + min(rank, longer_shards)
        full, rest = divmod(least + (rank < longer_shards), size)
        if rest or full == steps:
            return Shard(first_row, size, full, (rest,) if rest else ())
        return Shard(first_row, size, full - 1, (size - size // 2, size // 2))


def still_to_do(rows: int, runs: list[Run], rank: int) -> tuple[Stretches, Shard]:
    """A rank's rows and batches in the last of an epoch's runs. Each run deals what those before
    it left of all ranks' rows. Once workers have divided those, each keeps to its own."""
    left, divided = [(0, rows)], False

    def rest(run: Run, rank: int) -> Shard:
        shard = run.shard(rows, rank)
        worker, workers = (0, 1) if divided else (run.worker, run.workers)
        begin, end = (shard.steps * i // workers for i in (worker, worker + 1))
        return shard.batches(begin + run.done, end)

    for run in runs[:-1]:
        shards = [rest(run, other) for other in range(run.ranks)]
        ranges = [(shard.first_row, shard.end) for shard in shards]
        if divided or run.worker == run.workers - 1:
            ranges[-1] = (ranges[-1][0], rows)  # with what drop_last had left out
        left = [stretch for begin, end in ranges for stretch in _among(left, begin, end)]
        rows, divided = sum(end - begin for begin, end in left), divided or run.workers > 1
    shard = rest(runs[-1], rank)
    return _among(left, shard.first_row, shard.end), shard


def _among(stretches: Stretches, begin: int, end: int) -> Stretches:
    """The rows from `begin` to `end`, counted through the stretches."""
    chosen = []
    for first, last in stretches:
        low, high = first + max(begin, 0), min(first + end, last)
        if low < high:
            chosen.append((low, high))
        begin, end = begin - (last - first), end - (last - first)
    return chosen
