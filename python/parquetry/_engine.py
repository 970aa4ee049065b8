"""What the sources for query engines share: their files, and the batches' way to the host."""

from __future__ import annotations

import collections
import math
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from parquetry import _core
from parquetry._reader import Reader
from parquetry._table import Table
from parquetry._tree import Join, Tree, join, named_columns

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from parquetry._source import Sources

# The levels of a predicate that are pushed, which leaves a filter room for those of its tests.
MOST_DEPTH = 50

_ADDING_COLUMNS = ("file_column", "position_column")
_BATCH_LIMITS = {"batch_rows": 1 << 20, "batch_bytes": 256 << 20, "memory_limit": None}
# How many batches are on their way to the engine at once.
_AHEAD = 3


class EngineFiles:
    """Open files, which each of an engine's queries scans anew.

    With `dictionaries`, strings that the files store with few distinct values stay dictionaries.
    """

    def __init__(self, source: Sources, options: dict[str, Any], *, dictionaries: bool) -> None:
        if given := sorted(options.keys() & {"columns", "filters"}):
            raise TypeError(f"{given[0]} is no option here: the engine's query chooses them")
        self._limits = {name: options.pop(name, most) for name, most in _BATCH_LIMITS.items()}
        self._added = {name: options[name] for name in _ADDING_COLUMNS if options.get(name)}
        self.reader = reader = Reader(source, **options)
        if dictionaries and options.keys().isdisjoint({"schema", "read_dictionary"}):
            request, _ = reader._request({"allocator": None})
            reader._defaults["read_dictionary"] = _core.repeating_strings(reader._source(), request)
        self.schema: pa.Schema = reader.schema.remove_metadata()
        for name, count in collections.Counter(self.schema.names).items():
            if count > 1:
                raise ValueError(f"several columns are named {name!r}")

    def filter_column(self, path: Sequence[str]) -> tuple[str, pa.DataType] | None:
        """A filter's name for a column or a struct's field, and the type of its values."""
        kind = pa.struct(self.schema)
        for name in path:
            if not pa.types.is_struct(kind) or kind.get_field_index(name) < 0:
                return None
            # A filter's "a.b" could then mean another field.
            if len(path) > 1 and any("." in field.name for field in kind):
                return None
            kind = kind.field(name).type
        if path[0] in self._added.values():
            return None
        return ".".join(path), kind.value_type if pa.types.is_dictionary(kind) else kind

    def batches(
        self, schema: pa.Schema, filters: Tree | None, limit: int | None = None
    ) -> Iterator[pa.RecordBatch]:
        """In order. Other threads take, download and cast the next ones meanwhile."""
        added = {option: name for option, name in self._added.items() if name in schema.names}
        used = {*schema.names, *(() if filters is None else named_columns(filters))}
        fields = self.reader._defaults.get("variant_fields") or {}
        scan = self.reader.scan(
            [name for name in schema.names if name not in added.values()],
            filters=None if filters is None else join("and", filters),
            limit=limit,
            variant_fields={name: field for name, field in fields.items() if name in used} or None,
            **self._limits | dict.fromkeys(self._added) | added,
        )

        views = {f.name for f in schema if f.type in (pa.string_view(), pa.binary_view())}

        def to_host(taken: Future[Table | None]) -> pa.RecordBatch | None:
            if (table := taken.result()) is None:
                return None
            viewed = [place for place, name in enumerate(table.column_names) if name in views]
            return _with_schema(pa.record_batch(Table(table._native.for_engine(viewed))), schema)

        # The scan is closed first, which ends the work that the threads are waited for.
        with ThreadPoolExecutor(1) as taker, ThreadPoolExecutor(_AHEAD) as workers, scan:
            coming: collections.deque[Future[pa.RecordBatch | None]] = collections.deque()
            while True:
                while len(coming) < _AHEAD:
                    coming.append(workers.submit(to_host, taker.submit(next, scan, None)))
                if (batch := coming.popleft().result()) is None:
                    return
                yield batch


def _with_schema(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """The files that a partition filter leaves may have narrower types than all have together."""
    if not schema.names:
        return batch
    columns = [_cast(batch[field.name], field.type) for field in schema]
    return pa.record_batch(columns, schema=schema)


def _cast(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """pyarrow makes no string views straight from a dictionary."""
    if pa.types.is_dictionary(array.type) and not pa.types.is_dictionary(kind):
        array = array.dictionary_decode()
    return array.cast(kind)


def comparison(column: str, kind: pa.DataType, sign: str, value: Any) -> Tree | None:
    """As in both engines, where NaN equals itself and is above all numbers. None for a NaN."""
    if not pa.types.is_floating(kind):
        return column, sign, value
    if math.isnan(value):
        return None
    opposite = {">": "<=", ">=": "<"}.get(sign)
    return Join("not", [(column, opposite, value)]) if opposite else (column, sign, value)


def membership(column: str, kind: pa.DataType, values: list[Any]) -> Tree | None:
    """SQL's `in`, which is unknown for a null, and finds either zero. None with a NaN."""
    if pa.types.is_floating(kind):
        if any(map(math.isnan, values)):
            return None
        values = [*values, 0.0, -0.0] if 0 in values else values
    unknown_if_null = join("and", (column, "is", None), (column, "==", None))
    return join("or", (column, "in", values), unknown_if_null)
