"""Running a plan's splits on the workers of a Dask cluster."""

from __future__ import annotations

import collections
import contextlib
import functools
import os
import threading
from typing import TYPE_CHECKING, Any

try:
    import distributed
except ImportError as error:
    raise ImportError("parquetry.dask needs distributed: pip install 'parquetry[dask]'") from error

from parquetry import DeviceError, Split, _core, read, scan

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

__all__ = ["map_splits", "worker_device"]

# Among the scheduler's facts about a worker, which end with that worker.
_CLAIM = "parquetry-gpu"

_choosing = threading.Lock()
# By the worker's address, as one process may run several.
_devices: dict[str, str] = {}


def map_splits(
    function: Callable[[Any], Any],
    splits: Iterable[Split | Sequence[Split]],
    *,
    client: distributed.Client | None = None,
    batches: bool = False,
    **options: Any,
) -> list[distributed.Future[Any]]:
    """Read each split on a worker, and call `function` there with its table.

    If a worker dies, another does its splits again, so `function` may run more than once for one.
    Each future has one result.

    Args:
        function: Its result must be picklable, which a parquetry table is not.
        splits: From `parquetry.plan`. A list in place of one is read as one table.
        client: Default: the current one.
        batches: Give `function` a `scan` of the split instead.
        options: More arguments of `read` or `scan`. The default `device` is `worker_device()`.

    Returns:
        A future for each split, in order.
    """
    task = functools.partial(_run, function, batches, options)
    client = client or distributed.get_client()
    return list(client.map(task, list(splits), key="parquetry-split", pure=False))


def worker_device() -> str:
    """In a task: its worker's GPU, which no other has while the host has one to spare; or "cpu"."""
    worker = distributed.get_worker()
    with _choosing:
        if worker.address not in _devices:
            gpus = _visible_gpus()
            _devices[worker.address] = f"cuda:{_claim(gpus)}" if gpus else "cpu"
        return _devices[worker.address]


def _run(
    function: Callable[[Any], Any],
    batches: bool,
    options: dict[str, Any],
    split: Split | Sequence[Split],
) -> Any:
    options = {**options, "device": options.get("device") or worker_device()}
    if not batches:
        return function(read(split, **options))
    with contextlib.closing(scan(split, **options)) as tables:
        return function(tables)


def _visible_gpus() -> list[str]:
    """By their ordinals here: the names that all the host's processes have for them."""
    try:
        count = _core.gpu_count()
    except DeviceError:
        return []
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return listed.split(",")[:count] if listed else [str(ordinal) for ordinal in range(count)]


def _claim(gpus: list[str]) -> int:
    address = distributed.get_worker().address
    client: Any = distributed.get_client()
    return int(client.run_on_scheduler(_grant, address, gpus))


def _grant(address: str, gpus: list[str], dask_scheduler: Any) -> int:
    """The first of those with the fewest workers. So workers that list their own first keep it."""
    asking = dask_scheduler.workers[address]
    neighbours = (w for w in dask_scheduler.workers.values() if w.host == asking.host)
    users = collections.Counter(w.extra.get(_CLAIM) for w in neighbours if w is not asking)
    asking.extra[_CLAIM] = chosen = min(gpus, key=users.__getitem__)
    return gpus.index(chosen)
