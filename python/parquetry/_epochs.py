"""Counts a dataset's passes, in memory that it shares with a DataLoader's workers."""

from __future__ import annotations

import os
import weakref
from typing import Any

import numpy as np
import torch
from torch.utils.data import get_worker_info

# The first two words are these. Each worker then has one: its latest pass, and its loader's tag.
_OFFSET, _RESUMED_PASS, _SLOTS = range(3)
_MOST_WORKERS = 1024
_TAG_BITS = 24


class Passes:
    """Passes count from 1, and a pass's epoch is its number and an offset.

    A process that is no worker, such as a forked or spawned rank, goes on with a copy of its own.
    """

    def __init__(self) -> None:
        self._copy = np.zeros(_SLOTS + _MOST_WORKERS, np.int64)
        self._copy[_OFFSET] = -1
        self._shared: torch.Tensor | None = None
        self._owner: int | None = None
        _ALL.add(self)

    def __getstate__(self) -> dict[str, Any]:
        self.prepare_child()
        return self.__dict__ | {"_owner": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        _ALL.add(self)

    def prepare_child(self) -> None:
        self._copy = self._words().copy()

    def _words(self) -> np.ndarray:
        if self._shared is None or (self._owner != os.getpid() and get_worker_info() is None):
            self._shared = torch.from_numpy(self._copy.copy()).share_memory_()
            self._owner = os.getpid()
        return self._shared.numpy()  # type: ignore[no-any-return]

    def _latest(self) -> tuple[int, int]:
        return divmod(int(self._words()[_SLOTS:].max()), 1 << _TAG_BITS)

    @property
    def next(self) -> int:
        return self._latest()[0] + 1

    @property
    def latest_had_workers(self) -> bool:
        return self._latest()[1] != 0

    def begin(self) -> int:
        """The number of the caller's pass. A worker joins the one that its siblings have begun."""
        worker, words = get_worker_info(), self._words()
        slot, tag = _SLOTS, 0
        if worker is not None:
            slot += worker.id
            tag = 1 + hash((worker.seed - worker.id, worker.num_workers)) % ((1 << _TAG_BITS) - 1)
        number, latest_tag = self._latest()
        if latest_tag != tag or words[slot] >> _TAG_BITS == number:
            number += 1
        words[slot] = number << _TAG_BITS | tag
        return number

    def epoch_of(self, number: int) -> int:
        return number + int(self._words()[_OFFSET])

    def is_resumed(self, number: int) -> bool:
        return bool(self._words()[_RESUMED_PASS] == number)

    def set_epoch(self, number: int, epoch: int, *, resumed: bool = False) -> None:
        self._words()[[_OFFSET, _RESUMED_PASS]] = epoch - number, number if resumed else 0


_ALL: weakref.WeakSet[Passes] = weakref.WeakSet()


def _prepare_children() -> None:
    for passes in list(_ALL):
        passes.prepare_child()


os.register_at_fork(before=_prepare_children)
