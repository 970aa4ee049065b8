"""A read's result, and the protocols by which other libraries take it."""

from __future__ import annotations

import operator
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from parquetry._source import DLPACK_CPU, DLPACK_CUDA

if TYPE_CHECKING:
    import pyarrow as pa
    from typing_extensions import Self

    from parquetry import _core

_INT, _UINT, _FLOAT = 0, 1, 2
# DLPack's type code and bits for each Arrow C format. Any other time type has 64 bits.
_TENSOR_TYPES = {
    "c": (_INT, 8), "s": (_INT, 16), "i": (_INT, 32), "l": (_INT, 64),
    "C": (_UINT, 8), "S": (_UINT, 16), "I": (_UINT, 32), "L": (_UINT, 64),
    "e": (_FLOAT, 16), "f": (_FLOAT, 32), "g": (_FLOAT, 64),
    "tdD": (_INT, 32), "tts": (_INT, 32), "ttm": (_INT, 32),
}  # fmt: skip


class _ArrowData:
    """What tables and columns share. Both wrap a native table; a column's has one column."""

    _is_table: ClassVar[bool]

    def __init__(self, native: _core.Table) -> None:
        self._native = native

    @property
    def device(self) -> str:
        """Where the data lies: "cpu" or "cuda:N"."""
        return self._native.device

    def to(self, device: str) -> Self:
        """The data on `device`, which is "cpu" or where it is now: a copy only if it moves."""
        if device == self.device:
            return self
        if device != "cpu":
            raise ValueError(f"data on {self.device} can't move to {device!r}: read it there")
        return type(self)(self._native.to_cpu())

    def __len__(self) -> int:
        return self._native.num_rows

    def __arrow_c_schema__(self) -> object:
        return self._native.schema_capsule(self._is_table)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._native.host_capsules(self._is_table)

    def __arrow_c_device_array__(
        self, requested_schema: object = None, **options: object
    ) -> tuple[object, object]:
        if unknown := [name for name, value in options.items() if value is not None]:
            raise NotImplementedError(f"unsupported options: {unknown}")
        return self._native.device_capsules(self._is_table)


class Column(_ArrowData):
    """One contiguous Arrow array. It keeps its own memory, and no other column's.

    Other libraries take it with no copy, by the Arrow PyCapsule interface or by DLPack.
    """

    _is_table = False

    @property
    def name(self) -> str:
        """The column's name."""
        return self._native.column_names()[0]

    @property
    def null_count(self) -> int:
        """How many rows are null."""
        return self._native.describe_column()[1]

    def to_arrow(self) -> pa.Array:
        """A pyarrow array in host memory: a copy, unless the column is there already."""
        import pyarrow as pa

        return pa.array(self.to("cpu"))

    def __dlpack_device__(self) -> tuple[int, int]:
        _, _, ordinal = self.device.partition(":")
        return (DLPACK_CUDA, int(ordinal)) if ordinal else (DLPACK_CPU, 0)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Numbers as they are, times as their integers, and fixed-size binary as rows of bytes."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError('a column is only shared where it lies; .to("cpu") makes a copy')
        # The read has finished, so no stream has anything to wait for.
        return self._tensor().__dlpack__(max_version=max_version)

    def _tensor(self) -> Any:
        arrow_format, nulls = self._native.describe_column()
        if nulls:
            raise BufferError(f"column {self.name!r} has {nulls} nulls, which DLPack can't express")
        if arrow_format in _TENSOR_TYPES or arrow_format.startswith("t"):
            return self._native.values(*_TENSOR_TYPES.get(arrow_format, (_INT, 64)), 0)
        if arrow_format.startswith("w:") and (width := int(arrow_format[2:])):
            return self._native.values(_UINT, 8, width)
        raise BufferError(
            f"column {self.name!r} is no tensor: DLPack takes integers, floats, times and "
            "fixed-size binary"
        )

    def __repr__(self) -> str:
        return f"<parquetry.Column {self.name!r}: {len(self)} rows on {self.device}>"


class Table(_ArrowData):
    """Arrow arrays on one device, one contiguous array a column.

    Other libraries take it with no copy, by the Arrow PyCapsule interface.
    """

    _is_table = True

    @property
    def num_rows(self) -> int:
        """How many rows the table has."""
        return self._native.num_rows

    @property
    def column_names(self) -> list[str]:
        """The columns' names, in order."""
        return self._native.column_names()

    def __getitem__(self, key: str | int) -> Column:
        """The column of this name or position."""
        if isinstance(key, str):
            positions = self._positions[key]
            if len(positions) > 1:
                raise KeyError(f"columns {positions} are all named {key!r}: choose one by position")
            return Column(self._native.column(positions[0]))
        count, position = self._native.num_columns, operator.index(key)
        if not -count <= position < count:
            raise IndexError(f"no column {position}: the table has {count}")
        return Column(self._native.column(position % count))

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.column_names):
            positions.setdefault(name, []).append(position)
        return positions

    def to_arrow(self) -> pa.Table:
        """A pyarrow table in host memory: a copy, unless this table is there already."""
        import pyarrow as pa

        host = self.to("cpu")
        # One by one: what pyarrow imports together, it also releases together.
        columns = [host[i].to_arrow() for i in range(host._native.num_columns)]
        if not columns:
            return pa.Table.from_batches([pa.record_batch(host)])
        return pa.Table.from_arrays(columns, schema=pa.schema(host))

    def __repr__(self) -> str:
        columns = self._native.num_columns
        return f"<parquetry.Table: {self.num_rows} rows, {columns} columns on {self.device}>"
