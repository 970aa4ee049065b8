"""Reads and shuffles windows on a thread and a stream of its own, one ahead of the training."""

from __future__ import annotations

import ctypes
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from parquetry._batches import Rows, mapped, offsets_of, ranges
from parquetry._columns import gather, stream_of
from parquetry._order import Window, permutation
from parquetry._table import Table

if TYPE_CHECKING:
    from collections.abc import Iterator

    from parquetry._survey import TrainingPlan

_RELAXED_CAPTURE_MODE = 2


class WindowLoader:
    def __init__(self, plan: TrainingPlan, device: torch.device, options: dict[str, Any]) -> None:
        """`options` are the scan's."""
        self._plan, self._device, self._options = plan, device, options
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self._thread = ThreadPoolExecutor(1, "parquetry-loader", _enter_stream, (self._stream,))
        self._ahead: tuple[Window, Future[list[Rows]]] | None = None

    def rows(self, windows: list[Window], next_epoch: list[Window]) -> Iterator[Rows]:
        """The windows' rows. While the last one's are used, the next epoch's first is read."""
        groups = self._groups_of(windows)
        jobs = [(window, groups) for window in windows]
        jobs += [(window, self._groups_of(next_epoch)) for window in next_epoch[:1]]
        for number, window in enumerate(windows):
            self._begin(window, groups)
            assert self._ahead is not None
            future, self._ahead = self._ahead[1], None
            stretches = future.result()
            if number + 1 < len(jobs):
                self._begin(*jobs[number + 1])
            for stretch in stretches:
                if self._stream is not None:
                    mapped(_record_stream, stretch.tensors)
                yield stretch

    def _groups_of(self, windows: list[Window]) -> set[int]:
        pieces = [piece for window in windows for piece in window.pieces]
        return set(self._plan.group[pieces].tolist())

    def _begin(self, window: Window, groups: set[int]) -> None:
        if self._ahead is None or self._ahead[0] != window:
            self._ahead = window, self._thread.submit(self._load, window, groups)

    def _load(self, window: Window, groups: set[int]) -> list[Rows]:
        plan, forms = self._plan, self._plan.columns.forms
        reader, numbers = plan.columns.groups.reader(groups)
        options: dict[str, Any] = dict(
            self._options, device=str(self._device), stream=stream_of(self._device)
        )
        pieces = np.sort(window.pieces)
        with reader.scan(**_choice_of(plan, pieces, numbers), **options) as scan:
            tables = list(scan)
        if sum(map(len, tables)) != plan.rows[pieces].sum():
            raise ValueError("the files no longer have the rows that the dataset had counted")

        if window.seed is None:
            stretches, first = [], -window.skip
            for table in tables:
                size = len(table[0].values) if forms.pack else len(table)
                begin, end = max(window.begin - first, 0), min(window.end - first, size)
                if begin < end:
                    stretches.append(Rows(forms.of_table(table), begin, end))
                first += size
        else:
            rows, skip = self._shuffled_rows(window, tables)
            memory = reader._request({name: options.get(name) for name in ("device", "allocator")})
            table = Table(gather([table._native for table in tables], rows, memory[0]))
            del tables
            stretches = [Rows(forms.of_table(table), skip, skip + window.end - window.begin)]
        if self._stream is not None:
            self._stream.synchronize()
        return stretches

    def _shuffled_rows(self, window: Window, tables: list[Table]) -> tuple[torch.Tensor, int]:
        """The rows to gather, and how many of their packed items come before those wanted."""
        assert window.seed is not None
        # The tables have the pieces in ascending order.
        sizes, places = self._plan.sizes[list(window.pieces)], np.argsort(window.pieces)
        begins = np.empty_like(sizes)
        begins[places] = sizes[places].cumsum() - sizes[places]
        ends = begins + sizes
        ends[-1] -= sizes.sum() - window.skip - window.size
        begins[0] += window.skip
        starts, stops = torch.from_numpy(np.stack([begins, ends])).to(self._device)
        if not self._plan.columns.forms.pack:
            order = permutation(window.size, window.seed, self._device)
            return ranges(starts, stops - starts)[order[window.begin : window.end]], 0

        lengths = [torch.from_dlpack(table[0].offsets).diff() for table in tables]
        offsets = offsets_of(torch.cat(lengths))
        firsts = torch.searchsorted(offsets, starts, right=True) - 1
        rows = ranges(firsts, torch.searchsorted(offsets, stops) - firsts)
        # A list that a rank shares with its neighbour stays at the window's edge.
        skip, is_cut_off = (
            int(starts[0] - offsets[rows[0]]),
            bool(offsets[rows[-1] + 1] > stops[-1]),
        )
        free = rows[int(skip > 0) : len(rows) - is_cut_off]
        free.copy_(free[permutation(len(free), window.seed, self._device)])
        return rows, skip + window.begin


def _record_stream(tensor: torch.Tensor) -> None:
    """Else PyTorch would reuse its memory without waiting for the caller's work."""
    tensor.record_stream(torch.cuda.current_stream(tensor.device))


def _enter_stream(stream: torch.cuda.Stream | None) -> None:
    if stream is not None:
        torch.cuda.set_device(stream.device)
        torch.cuda.set_stream(stream)
        # Else this thread's allocations and waits would break another's capture of a graph.
        mode = ctypes.c_int(_RELAXED_CAPTURE_MODE)
        ctypes.CDLL("libcuda.so.1").cuThreadExchangeStreamCaptureMode(ctypes.byref(mode))


def _choice_of(plan: TrainingPlan, pieces: np.ndarray, numbers: dict[int, int]) -> dict[str, Any]:
    """The arguments that read these pieces, which ascend."""
    groups, places = np.unique(plan.group[pieces], return_inverse=True)
    firsts = np.cumsum([0, *(plan.columns.groups.rows[group] for group in groups)])
    begins, ends = firsts[places] + plan.begin[pieces], firsts[places] + plan.end[pieces]
    choice: dict[str, Any] = {"row_groups": [numbers[group] for group in groups.tolist()]}
    if np.array_equal(begins[1:], ends[:-1]):
        return choice | {"skip_rows": begins[0], "num_rows": ends[-1] - begins[0]}
    mask = np.zeros(firsts[-1], bool)
    for begin, end in zip(begins, ends, strict=True):
        mask[begin:end] = True
    return choice | {"row_mask": mask}
