"""Which rows of an epoch each rank and each worker takes, and in what batches."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from itertools import accumulate
from typing import NamedTuple


class Shard(NamedTuple):
    """A stretch of an epoch's rows, cut into batches."""

    first_row: int
    sizes: list[int]

    def part(self, index: int, count: int) -> Shard:
        """One of `count` even runs of its batches."""
        begin, end = (len(self.sizes) * i // count for i in (index, index + 1))
        return Shard(self.first_row + sum(self.sizes[:begin]), self.sizes[begin:end])

    def among(self, group_rows: list[int]) -> tuple[slice, int]:
        """The row groups that it touches, and how many of their rows come before it."""
        starts = list(accumulate(group_rows, initial=0))
        begin = bisect_right(starts, self.first_row) - 1
        end = bisect_left(starts, self.first_row + sum(self.sizes))
        return slice(begin, end), self.first_row - starts[begin]


def shard_of_rank(rows: int, batch_size: int, rank: int, ranks: int, drop_last: bool) -> Shard:
    """Every rank gets as many batches as the others, or collectives would hang. None is empty."""
    least, longer_shards = divmod(rows, ranks)
    if drop_last:
        steps = least // batch_size
        return Shard(rank * steps * batch_size, [batch_size] * steps)
    steps = -(-rows // (ranks * batch_size))
    if least < steps:
        raise ValueError(
            f"{rows} rows can't give {ranks} ranks an equal number of batches of up to "
            f"{batch_size}: pass drop_last=True"
        )
    whole, rest = divmod(least + (rank < longer_shards), batch_size)
    sizes = [batch_size] * whole + [rest] * (rest > 0)
    if len(sizes) < steps:
        sizes[-1:] = [batch_size - batch_size // 2, batch_size // 2]
    return Shard(rank * least + min(rank, longer_shards), sizes)
