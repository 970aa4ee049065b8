"""A column's values as ids that are the same in every batch and process."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from parquetry._batches import Ragged
from parquetry._columns import INTEGERS, STRINGS, entries_of, format_of, indices_of, take
from parquetry._table import Column

if TYPE_CHECKING:
    from collections.abc import Iterable


class Vocabulary:
    """A value's id is its position. None stands for nulls, and for values that are not listed."""

    def __init__(self, column: Column, values: Iterable[Any]) -> None:
        self.name, arrow_format = column.name, format_of(entries_of(column))
        if arrow_format not in STRINGS | INTEGERS:
            is_list = arrow_format.startswith(("+l", "+L", "+w"))
            items = f": name {self.name + '.values'!r}" if is_list else ""
            raise ValueError(f"categories are strings or integers, unlike {self.name!r}{items}")
        self._is_text = arrow_format in STRINGS
        self.values = list(values.tolist() if hasattr(values, "tolist") else values)
        ids = {self._key(value): number for number, value in enumerate(self.values)}
        if len(ids) != len(self.values):
            raise ValueError(f"the categories of {self.name!r} have a value twice")
        self.other: int | None = ids.pop(None, None)
        keys = sorted(ids)
        self._arrays = [np.fromiter(map(ids.__getitem__, keys), np.int64, len(keys))]
        if self._is_text:
            offsets = np.cumsum([0, *map(len, keys)], dtype=np.int64)
            self._arrays += [np.frombuffer(bytearray().join(keys), np.uint8), offsets]
        else:
            self._arrays += [np.array(keys, np.int64)]
        self._tensors: dict[str, list[torch.Tensor]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_tensors": {}}

    def _key(self, value: Any) -> Any:
        if value is None:
            return None
        if self._is_text != isinstance(value, (str, bytes)):
            kind = "strings" if self._is_text else "integers"
            raise TypeError(f"the categories of {self.name!r} must be {kind}, not {value!r}")
        if self._is_text:
            return value.encode() if isinstance(value, str) else value
        return (operator.index(value) + 2**63) % 2**64 - 2**63  # as uint64 turns into int64

    def ids(self, column: Column) -> torch.Tensor:
        """Each row's id. A null has that of None, or else 0."""
        ids = self.look_up(entries_of(column))
        if not format_of(column):
            ids = ids[indices_of(column)] if len(ids) else ids.new_zeros(len(column))
        if column.null_count:
            ids = ids.where(torch.from_dlpack(column.validity), self.other or 0)
        if self.other is not None:
            return ids.where(ids >= 0, self.other)
        if len(ids) and ids.min() < 0:
            (value,) = _distinct(_used_entries(take(column, ids.argmin()[None])))
            raise ValueError(
                f"column {self.name!r} has {value!r}, which its categories lack: add it, or add "
                "None for all such values"
            )
        return ids

    def look_up(self, column: Column) -> torch.Tensor:
        """For a column that is no dictionary: each row's id, or -1."""
        if column.device not in self._tensors:
            arrays = map(torch.from_numpy, self._arrays)
            self._tensors[column.device] = [array.to(column.device) for array in arrays]
        ids, *keys = self._tensors[column.device]
        if self._is_text:
            data, offsets = (tensor.data_ptr() for tensor in keys)
            found = column._native.look_up(data, offsets, ids.data_ptr(), len(ids))
            return torch.from_dlpack(Column(found))
        values = torch.from_dlpack(column.values).long()
        if not len(ids):
            return torch.full_like(values, -1)
        places = torch.searchsorted(keys[0], values).clamp_(max=len(ids) - 1)
        return ids[places].where(keys[0][places] == values, -1)


class Collector:
    """Finds a column's values, table by table."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self._values: set[Any] = set()
        self._known = Vocabulary(column, [])
        self._missed = 0
        self._has_nulls = False

    def add(self, column: Column) -> None:
        self._has_nulls |= column.null_count > 0
        entries = _used_entries(column)
        new = take(entries, (self._known.look_up(entries) < 0).nonzero()[:, 0])
        self._values |= _distinct(new)
        # Sorting again pays once Python has had to look at as many values.
        self._missed += len(new)
        if self._missed > 2 * len(self._values):
            self._known, self._missed = Vocabulary(self._column, self._values), 0

    def vocabulary(self, with_null: bool) -> Vocabulary:
        null = [None] if with_null and self._has_nulls else []
        return Vocabulary(self._column, null + sorted(self._values))


def _used_entries(column: Column) -> Column:
    """Without nulls, and without the entries of a dictionary that no row has."""
    validity = torch.from_dlpack(column.validity)
    if format_of(column):
        return take(column, validity.nonzero()[:, 0]) if column.null_count else column
    used = validity.new_zeros(len(column.dictionary))
    used[indices_of(column)[validity]] = True
    return take(column.dictionary, used.nonzero()[:, 0])


def _distinct(column: Column) -> set[Any]:
    host = column.to("cpu")
    if format_of(host) not in STRINGS:
        return set(np.unique(np.from_dlpack(host.values)).tolist())
    rows = Ragged(torch.from_dlpack(host.values), torch.from_dlpack(host.offsets))
    return set(rows.strings("utf-8" if format_of(host) in "uU" else None))
