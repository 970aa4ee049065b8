"""Parquet files as PyTorch datasets. Unlike `parquetry`, this module imports PyTorch."""

from __future__ import annotations

import hashlib
import operator
import os
import sys
import traceback
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch
from torch.utils.data import Dataset, IterableDataset, get_worker_info

from parquetry import _core, _order
from parquetry._batches import Batch, Masked, Ragged, cut, in_batches, join, mapped
from parquetry._epochs import Passes
from parquetry._shards import Run, Shard, still_to_do
from parquetry._survey import Columns, TrainingPlan
from parquetry._windows import WindowLoader

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

    from parquetry._source import Sources

__all__ = ["Masked", "ParquetDataset", "ParquetMapDataset", "Ragged", "TrainingPlan"]

_WINDOW_BYTES = 512 << 20
# More pieces mix better, and larger ones read fewer pages and dictionaries twice.
_WINDOW_PIECES = 32
# With nothing to shuffle, a larger window would only take the model's memory.
_UNSHUFFLED_BYTES = 128 << 20


@dataclass
class _Position:
    """A place in an epoch. `done` batches of the last run have been given, beyond its own count."""

    epoch: int
    runs: list[Run]
    done: int = 0


class ParquetDataset(IterableDataset[Any]):  # type: ignore[misc]
    """Batches of rows, each a dict of tensors by column name. An epoch has every row once.

    Each pass is the next epoch. All ranks get the same number of batches, and `len()` is that
    number. Iterate the dataset, or give it to a DataLoader with `batch_size=None`, whose workers
    then share the rank's batches.

    Args:
        source: What `parquetry.plan` takes, its splits, or another dataset's `plan`.
        columns: Names, in the order wanted. Default: all.
        batch_size: The rows in a batch. Only a rank's last two may have fewer.
        shuffle: Shuffle the rows, by `seed` and the epoch.
        seed: It must be the same on all ranks.
        window_bytes: About the most decoded bytes that are shuffled together. Default: 512 MiB.
        window_pieces: From about how many places in the files a window is filled. Default: 32.
        drop_last: Give only full batches, and leave out the rows that remain.
        transform: Takes each batch, and gives what to yield.
        rank: Default: that of `torch.distributed`, or else $RANK, or else 0.
        world_size: Default: likewise, $WORLD_SIZE, or else 1.
        device: As for `scan`, like `allocator`, `batch_bytes` and `memory_limit`. In a worker,
            "auto" is the CPU.
        options: `plan`'s other arguments, such as `filters`, and the columns' forms. In those,
            "a.b" names a struct's field, and "a.values" a list's items.

            - ragged: Lists to give as `Ragged`. Strings always are. Other lists are tensors.
            - nullable: Columns to give as `Masked`.
            - fill: By name, the number that stands for a null. Any other null is a ValueError.
            - stack: By name, the columns that make a matrix.
            - dtypes: By name, the type of a column or a stack.
            - categories: Columns to give as ids; or by name, their values in the order of the ids.
            - pad: By name, the length to which lists are padded or cut.
            - pack: For the one column, the length of the rows that its lists are joined into.

    Attributes:
        plan: What was read to begin. Give it to other ranks as their `source`, with no `options`.
    """

    def __init__(
        self,
        source: Sources | TrainingPlan,
        columns: Iterable[str] | None = None,
        *,
        batch_size: int,
        shuffle: bool = False,
        seed: int = 0,
        window_bytes: int | None = None,
        window_pieces: int | None = None,
        drop_last: bool = False,
        transform: Callable[[Batch], Any] | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        device: Any = "auto",
        allocator: Any = None,
        batch_bytes: int | None = None,
        memory_limit: int | None = None,
        **options: Any,
    ) -> None:
        if operator.index(batch_size) <= 0:
            raise ValueError(f"batch_size must be above 0, not {batch_size}")
        self._batch_size, self._drop_last = operator.index(batch_size), bool(drop_last)
        self._seed = operator.index(seed) if shuffle else None
        self._transform, self._device = transform, str(device or "auto")
        self._given_place = rank, world_size
        # A process, and its latest rank and world size in torch.distributed.
        self._known_place: tuple[int, tuple[int, int]] | None = None
        self._scan_options = {
            "allocator": allocator,
            "batch_bytes": batch_bytes,
            "memory_limit": memory_limit,
        }
        self._place()
        if isinstance(source, TrainingPlan):
            given = options | {"columns": columns}
            given |= {"window_bytes": window_bytes, "window_pieces": window_pieces}
            if names := [name for name, value in given.items() if value is not None]:
                raise ValueError(f"the plan has its own {', '.join(names)}")
            self.plan = source
        else:
            if window_bytes is None:
                window_bytes = min(_WINDOW_BYTES, memory_limit or _WINDOW_BYTES)
            window = window_bytes, _WINDOW_PIECES if window_pieces is None else window_pieces
            self.plan = TrainingPlan(
                source, columns, options, *window, _survey_device(self._device)
            )
        # A packed dataset's row is this many items.
        self._length = next(iter(self.plan.columns.forms.pack.values()), 1)
        self._rows = int(self.plan.sizes.sum()) // self._length
        order = hashlib.sha256(repr((self._seed, self.plan.window_bytes, self._length)).encode())
        order.update(self.plan.sizes.tobytes() + self.plan.bytes.tobytes())
        self._order = order.hexdigest()[:16]

        self._passes = Passes()
        self._position: _Position | None = None
        self._is_iterating = False
        # What set_epoch and load_state_dict have asked for, and of which pass.
        self._chosen_pass = 0
        self._loaded: tuple[int | None, _Position] | None = None
        # By process too, as a forked child must not even free its parent's GPU memory.
        self._loaders: dict[tuple[int, torch.device], WindowLoader] = {}
        len(self)

    def __getstate__(self) -> dict[str, Any]:
        self._default_place()  # for spawned workers, which can't ask torch.distributed
        return self.__dict__ | {"_loaders": {}, "_is_iterating": False}

    @property
    def categories(self) -> dict[str, list[Any]]:
        """For each column of ids: the value of each id."""
        return _categories_of(self.plan.columns)

    @property
    def sampler(self) -> ParquetDataset:
        """Where Lightning looks for `set_epoch`, when the dataset stands in for a DataLoader."""
        return self

    def __len__(self) -> int:
        rank, ranks = self._place()
        if steps := Run(ranks, self._batch_size, self._drop_last).shard(self._rows, rank).steps:
            return steps
        raise ValueError(
            f"an epoch would have no batch: {self._rows} rows are too few for {ranks} ranks with a "
            f"batch_size of {self._batch_size}" + " and drop_last" * self._drop_last
        )

    def set_epoch(self, epoch: int) -> None:
        """Choose the next pass's epoch. Call it on every rank, or on none."""
        self._refuse_second_sharding()
        epoch, self._chosen_pass = operator.index(epoch), self._passes.next
        loaded = self._loaded_for(self._chosen_pass)
        if loaded is None or loaded.epoch != epoch:
            self._passes.set_epoch(self._chosen_pass, epoch)
            self._loaded = None
        if not self._is_iterating:
            self._position = None

    def state_dict(self) -> dict[str, Any]:
        """The place after the latest batch, in plain values. It is the same on all ranks."""
        number = self._passes.next
        position = self._position or self._loaded_for(number)
        if get_worker_info() is None and self._passes.latest_had_workers:
            position = self._loaded_for(number)
            if position is None and self._chosen_pass != number:
                raise RuntimeError(
                    "only a DataLoader's workers know their place: take the state of torchdata's "
                    "StatefulDataLoader, or use no workers"
                )
        position = position or _Position(self._passes.epoch_of(number), [])
        runs = [list(run) for run in position.runs]
        if runs:
            runs[-1][-1] += position.done
        return {"epoch": position.epoch, "runs": runs, "order": self._order}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Have the next pass go on from there, with any number of ranks and any batch_size."""
        if state["order"] != self._order:
            raise ValueError(
                "this state is from a dataset with other rows or columns, or with another shuffle, "
                "seed or window"
            )
        position = _Position(state["epoch"], [Run(*run) for run in state["runs"]])
        self._position = None
        if get_worker_info() is not None:
            self._loaded = None, position
            return
        number = self._passes.next
        if self._is_over(position) and self._chosen_pass == number:
            if self._passes.epoch_of(number) != position.epoch:
                return  # set_epoch has chosen what follows.
        else:
            self._chosen_pass = 0
        self._loaded = number, position
        self._passes.set_epoch(number, position.epoch, resumed=True)

    def __iter__(self) -> Iterator[Any]:
        self._position = None
        # Frameworks make iterators that they never use, and these are no pass. But a worker must
        # keep count with its siblings, even if it is never asked for a batch.
        return self._batches(None if get_worker_info() is None else self._begin_pass())

    def _loaded_for(self, number: int) -> _Position | None:
        return self._loaded[1] if self._loaded and self._loaded[0] in (number, None) else None

    def _is_over(self, position: _Position) -> bool:
        return bool(position.runs) and not still_to_do(self._rows, position.runs, 0)[0]

    def _begin_pass(self) -> _Position:
        self._refuse_second_sharding()
        len(self)
        worker, number = get_worker_info(), self._passes.begin()
        part = (0, 1) if worker is None else (worker.id, worker.num_workers)
        run = Run(self._place()[1], self._batch_size, self._drop_last, *part)
        loaded, is_workers_own = self._loaded_for(number), self._loaded and self._loaded[0] is None
        self._loaded = None
        if loaded is None:
            if self._passes.is_resumed(number):
                raise RuntimeError("persistent workers can't see a state loaded after their start")
            self._position = _Position(self._passes.epoch_of(number), [run])
            return self._position

        epoch, runs = loaded.epoch, loaded.runs
        if not is_workers_own and self._chosen_pass != number and self._is_over(loaded):
            epoch, runs = epoch + 1, []
        if runs and runs[-1].workers > 1 and (runs[-1].worker, runs[-1].workers) != part:
            raise ValueError(f"this state is that of one of {runs[-1].workers} DataLoader workers")
        if not runs or runs[-1]._replace(done=0) != run:
            runs = [*runs, run]
        self._passes.set_epoch(number, epoch)
        self._position = _Position(epoch, runs)
        return self._position

    def _windows(self, epoch: int, runs: list[Run]) -> tuple[list[_order.Window], Shard]:
        rows, shard = still_to_do(self._rows, runs, self._place()[0])
        stretches = [(begin * self._length, end * self._length) for begin, end in rows]
        if self._seed is None:
            size = self._scan_options["batch_bytes"] or _UNSHUFFLED_BYTES
            return _order.in_order(self.plan, stretches, min(size, self.plan.window_bytes)), shard
        shards = [runs[0].shard(self._rows, rank) for rank in range(runs[0].ranks)]
        starts = [each.first_row * self._length for each in shards]
        return _order.shuffled(self.plan, stretches, self._seed, epoch, starts), shard

    def _batches(self, position: _Position | None) -> Iterator[Any]:
        position = position or self._begin_pass()
        device, in_worker = _device_of(self._device), get_worker_info() is not None
        windows, shard = self._windows(position.epoch, position.runs)
        following: list[_order.Window] = []
        if self._seed is not None and device.type == "cuda" and not in_worker:
            following, _ = self._windows(position.epoch + 1, [position.runs[-1]._replace(done=0)])
        if (key := (os.getpid(), device)) not in self._loaders:
            self._loaders[key] = WindowLoader(self.plan, device, self._scan_options)

        length = self._length
        sizes = (size * length for size in shard.sizes())
        batches: Iterator[Any] = in_batches(self._loaders[key].rows(windows, following), sizes)
        if self.plan.columns.forms.pack:
            batches = (mapped(lambda t: t.unflatten(0, (-1, length)), each) for each in batches)
        if in_worker:
            # A view would take its whole window along to the main process.
            batches = (join([batch]) for batch in batches)
        self._is_iterating = True
        try:
            for batch in batches:
                result = batch if self._transform is None else self._transform(batch)
                position.done += 1
                yield result
        finally:
            self._is_iterating = False

    def _default_place(self) -> tuple[int, int]:
        """Asked anew each time, as frameworks start their ranks after the dataset is made."""
        group = torch.distributed
        if group.is_available() and group.is_initialized():
            self._known_place = os.getpid(), (group.get_rank(), group.get_world_size())
        if self._known_place and (self._known_place[0] == os.getpid() or get_worker_info()):
            return self._known_place[1]
        return int(os.getenv("RANK", "0")), int(os.getenv("WORLD_SIZE", "1"))

    def _place(self) -> tuple[int, int]:
        defaults, (rank, ranks) = self._default_place(), self._given_place
        if rank is None:
            rank = 0 if ranks == 1 else defaults[0]
        rank, ranks = operator.index(rank), operator.index(defaults[1] if ranks is None else ranks)
        if not 0 <= rank < ranks:
            raise ValueError(f"there is no rank {rank} in a world_size of {ranks}")
        return rank, ranks

    def _refuse_second_sharding(self) -> None:
        """Accelerate asks no dataset whether it is sharded. Only the stack shows its wrappers."""
        if "accelerate" not in sys.modules or self._place()[1] == 1:
            return
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_globals.get("__name__") != "accelerate.data_loader":
                continue
            wrapper = type(frame.f_locals.get("self")).__name__
            if wrapper in {"DataLoaderDispatcher", "IterableDatasetShard"}:
                raise RuntimeError(
                    "ParquetDataset gives each rank its own rows, and Accelerate would shard those "
                    "again and lose some. Iterate the dataset without passing it to prepare(). For "
                    "a Trainer, have get_train_dataloader and get_eval_dataloader return "
                    "accelerate.data_loader.prepare_data_loader("
                    "DataLoader(dataset, batch_size=None), num_processes=1)"
                )


class ParquetMapDataset(Dataset[Any]):  # type: ignore[misc]
    """Rows by number, for samplers. `dataset[i]` is one row, and `dataset[indices]` a batch.

    The arguments are those of `ParquetDataset`, but for `filters` and `pack`. `transform` takes
    whichever of the two is asked for.
    """

    def __init__(
        self,
        source: Sources,
        columns: Iterable[str] | None = None,
        *,
        transform: Callable[[Batch], Any] | None = None,
        device: Any = "auto",
        allocator: Any = None,
        **options: Any,
    ) -> None:
        self._transform: Callable[[Batch], Any] | None = transform
        self._device, self._allocator = str(device or "auto"), allocator
        self._columns = Columns(source, columns, options)
        if self._columns.is_filtered or self._columns.forms.pack:
            raise ValueError("rows are taken by their numbers, so filters and pack don't apply")
        self._columns.read_through(_survey_device(self._device))
        self._rows = sum(self._columns.groups.rows)

    @property
    def categories(self) -> dict[str, list[Any]]:
        """For each column of ids: the value of each id."""
        return _categories_of(self._columns)

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            index = range(self._rows)[index]
        if torch.as_tensor(index).ndim == 0:
            return self.__getitems__([index])[0]
        batch = self._take(index)
        return batch if self._transform is None else self._transform(batch)

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        """What a DataLoader collates: these rows, from one read."""
        rows = map(_only_row, cut(self._take(indices), range(len(indices) + 1)))
        return list(rows if self._transform is None else map(self._transform, rows))

    def _take(self, indices: Any) -> Batch:
        rows = torch.as_tensor(indices, device="cpu")
        if len(rows) and not -self._rows <= rows.min() <= rows.max() < self._rows:
            raise IndexError(f"an index is out of range: there are {self._rows} rows")
        if rows.dtype != torch.bool:
            rows = rows.where(rows >= 0, rows + self._rows)
        reader, _ = self._columns.groups.reader()
        table = reader.take(rows, device=_device_of(self._device), allocator=self._allocator)
        return self._columns.forms.of_table(table)


def _only_row(tensors: Any) -> Any:
    if isinstance(tensors, dict):
        return {name: _only_row(column) for name, column in tensors.items()}
    if isinstance(tensors, Masked):
        return Masked(*map(_only_row, tensors))
    return tensors.values if isinstance(tensors, Ragged) else tensors[0]


def _categories_of(columns: Columns) -> dict[str, list[Any]]:
    return {name: columns.forms.vocabularies[name].values for name in columns.forms.categories}


def _survey_device(name: str) -> str:
    """A dataset is often made before its process has chosen a GPU."""
    return "cpu" if name == "auto" else name


def _device_of(name: str) -> torch.device:
    if name == "auto":
        has_gpu = get_worker_info() is None and torch.cuda.is_available() and _core.gpu_count()
        name = "cuda" if has_gpu else "cpu"
    return torch.device(f"cuda:{torch.cuda.current_device()}" if name == "cuda" else name)


for _name in ("Masked", "Ragged", "TrainingPlan"):
    globals()[_name].__module__ = __name__
