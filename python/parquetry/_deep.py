"""Columns nested deeper than pyarrow imports. They go over level by level, with no copy."""

from __future__ import annotations

from typing import TYPE_CHECKING

from parquetry._arrow import ArrowData

if TYPE_CHECKING:
    import pyarrow as pa

    from parquetry import _core

# pyarrow's limit is 64, of which a table, a leaf and its dictionary take one each.
MOST_IMPORTED_DEPTH = 61


class _Piece(ArrowData):
    _is_table = False


def import_columns(table: _core.Table) -> tuple[list[pa.Field], list[pa.Array]]:
    """Of a table in host memory."""
    columns = [_import_column(table.column(index)) for index in range(table.num_columns)]
    return [field for field, _ in columns], [array for _, array in columns]


def _import_column(column: _core.Table) -> tuple[pa.Field, pa.Array]:
    import pyarrow as pa

    if column.depth <= MOST_IMPORTED_DEPTH:
        return pa.field(_Piece(column)), pa.array(_Piece(column))
    field, top = _import_column(column.without_children())
    fields, children = import_columns(column.children())
    kind = _with_children(top.type, fields)
    buffers = top.buffers()[: kind.num_buffers]
    array = pa.Array.from_buffers(kind, len(top), buffers, top.null_count, children=children)
    return field.with_type(kind), array


def _with_children(kind: pa.DataType, fields: list[pa.Field]) -> pa.DataType:
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return pa.struct(fields)
    if pa.types.is_map(kind):
        return pa.map_(*fields[0].type, keys_sorted=kind.keys_sorted)
    if pa.types.is_large_list(kind):
        return pa.large_list(fields[0])
    return pa.list_(fields[0], getattr(kind, "list_size", -1))
