"""Columns by their dotted names, and their rows by a tensor of indices."""

from __future__ import annotations

from itertools import accumulate
from typing import TYPE_CHECKING

import torch

from parquetry import _core
from parquetry._table import Column

if TYPE_CHECKING:
    from collections.abc import Container, Iterator

    from parquetry._table import Table

STRINGS = frozenset({"u", "U", "z", "Z"})
LISTS = frozenset({"+l", "+L"})
INTEGERS = frozenset("cCsSiIlL")
_LEGACY_STREAM = 1


def format_of(column: Column) -> str:
    """Arrow's format string. A dictionary's is empty."""
    return column._native.format


def entries_of(column: Column) -> Column:
    """A dictionary's entries, or else the column itself."""
    return column if format_of(column) else column.dictionary


def top_columns(table: Table) -> list[Column]:
    return [table[name] for name in table.column_names]


def parts_of(column: Column) -> Iterator[Column]:
    """The column, and all fields and items under it."""
    yield column
    if format_of(column) == "+s":
        for name in column.field_names:
            yield from parts_of(column.field(name))
    elif format_of(column).startswith("+"):
        yield from parts_of(column.values)


def parts_by_name(table: Table) -> dict[str, Column]:
    return {part.name: part for column in top_columns(table) for part in parts_of(column)}


def is_under(name: str, names: Container[str]) -> bool:
    """Whether it is one of these columns, or a part of one."""
    return any(each in names for each in accumulate(name.split("."), "{}.{}".format))


def indices_of(dictionary: Column) -> torch.Tensor:
    """With 0 for null."""
    return torch.from_dlpack(dictionary.indices.values).long()


def stream_of(device: torch.device) -> int | None:
    """PyTorch's current stream, as `stream=` takes it."""
    if device.type != "cuda":
        return None
    return torch.cuda.current_stream(device).cuda_stream or _LEGACY_STREAM


def gather(
    tables: list[_core.Table], rows: torch.Tensor, options: _core.ReadOptions | None = None
) -> _core.Table:
    """These rows of the tables, counted through them all. `options` may name an allocator."""
    rows, options = rows.long().contiguous(), options or _core.ReadOptions()
    options.set_stream(stream_of(rows.device) or 0)
    return _core.gather(tables, rows.data_ptr(), len(rows), options)


def take(column: Column, rows: torch.Tensor) -> Column:
    return Column(gather([column._native], rows))
