"""The order of an epoch: pieces of row groups, in windows whose rows are shuffled together."""

from __future__ import annotations

import hashlib
import math
from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

if TYPE_CHECKING:
    from collections.abc import Iterator

    from parquetry._shards import Stretches
    from parquetry._survey import TrainingPlan


class Window(NamedTuple):
    """Rows that are read together. In a packed dataset, all its numbers count items."""

    pieces: tuple[int, ...]
    # It has `size` of the pieces' rows, after the first `skip`.
    skip: int
    size: int
    # None keeps their order.
    seed: int | None
    # Those that are wanted, after the shuffle.
    begin: int
    end: int


def permutation(count: int, seed: int, device: torch.device | str) -> torch.Tensor:
    """The same on every device and in every version of PyTorch, unlike its own generators.

    It sorts by SplitMix64's numbers, which never repeat.
    """
    keys = torch.arange(count, device=device).mul_(0x9E3779B97F4A7C15 - 2**64).add_(seed)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64)):
        keys = (keys ^ (keys >> shift & (1 << 64 - shift) - 1)).mul_(factor)
    return keys.argsort()


def _derived(*numbers: int) -> int:
    return int.from_bytes(hashlib.sha256(repr(numbers).encode()).digest()[:8], "big", signed=True)


def in_order(plan: TrainingPlan, stretches: Stretches, window_bytes: int) -> list[Window]:
    order = _Order(plan, np.flatnonzero(plan.sizes), window_bytes)
    bounds = (pair for stretch in stretches for pair in pairwise(order.cut(*stretch)))
    return [order.window(begin, end, None, (begin, end)) for begin, end in bounds]


def shuffled(
    plan: TrainingPlan, stretches: Stretches, seed: int, epoch: int, shards: list[int]
) -> list[Window]:
    """No window spans two of the `shards`, which are where the ranks' rows begin. So a rank reads
    no other's rows, and the order stays as it is when other ranks resume the epoch."""
    rounds = max(len(shards), math.ceil(plan.bytes.sum() / plan.window_bytes))
    pieces = _stratified(np.flatnonzero(plan.sizes), rounds, _derived(seed, epoch))
    order = _Order(plan, pieces, plan.window_bytes)
    shards = [*shards, int(order.starts[-1])]

    def windows(low: int, high: int) -> Iterator[Window]:
        for shard in range(bisect_right(shards, low) - 1, bisect_left(shards, high)):
            for begin, end in pairwise(order.cut(shards[shard], shards[shard + 1])):
                if begin < high and low < end:
                    yield order.window(begin, end, _derived(seed, epoch, begin), (low, high))

    return [window for stretch in stretches for window in windows(*stretch)]


def _stratified(pieces: np.ndarray, rounds: int, seed: int) -> np.ndarray:
    """Each round has one piece from each run of `rounds` neighbours. A window is about a round,
    so it spans even a sorted dataset evenly."""
    strata = -(-len(pieces) // rounds)
    keys = permutation(strata * rounds, seed, "cpu").numpy().reshape(strata, rounds)
    places = keys.argsort(axis=1) + np.arange(strata)[:, None] * rounds
    places = places[permutation(strata, _derived(seed), "cpu").numpy()].T.ravel()
    order: np.ndarray = pieces[places[places < len(pieces)]]
    return order


class _Order:
    def __init__(self, plan: TrainingPlan, pieces: np.ndarray, window_bytes: int) -> None:
        self._pieces, self._window_bytes = pieces, window_bytes
        self._aim = window_bytes * (1 - 1 / plan.window_pieces)
        self.starts = np.concatenate([[0], plan.sizes[pieces].cumsum()])
        self._bytes = np.concatenate([[0], plan.bytes[pieces].cumsum()])

    def _touched(self, begin: int, end: int) -> tuple[int, int]:
        return int(self.starts.searchsorted(begin, "right")) - 1, int(self.starts.searchsorted(end))

    def cut(self, begin: int, end: int) -> list[int]:
        """The bounds of even windows. A cut between pieces may add one piece to a window."""
        first, last = self._touched(begin, end)
        size = self._bytes[last] - self._bytes[first]
        count = (
            1
            if size <= self._window_bytes
            else min(math.ceil(size / self._aim), 2 * (last - first))
        )
        cuts = self._bytes.searchsorted(self._bytes[first] + size * np.arange(1, count) / count)
        return sorted({begin, end, *self.starts[cuts[cuts < last]].tolist()})

    def window(self, begin: int, end: int, seed: int | None, wanted: tuple[int, int]) -> Window:
        first, last = self._touched(begin, end)
        pieces, skip = tuple(self._pieces[first:last].tolist()), begin - int(self.starts[first])
        low, high = max(wanted[0], begin), min(wanted[1], end)
        return Window(pieces, skip, end - begin, seed, low - begin, high - begin)
