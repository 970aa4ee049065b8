"""parquetry as the scan under Polars."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

try:
    import polars as pl
    import pyarrow as pa
    from polars.io.plugins import register_io_source
except ImportError as error:
    raise ImportError(
        "parquetry.polars needs Polars and pyarrow: pip install 'parquetry[polars]'"
    ) from error

from parquetry._engine import EngineFiles
from parquetry._polars_filter import Pushdown

if TYPE_CHECKING:
    from collections.abc import Iterator

    from parquetry._source import Sources

__all__ = ["scan_parquet"]

# Fewer are not worth a thread.
_LEAST_ROWS = 8192


def scan_parquet(source: Sources, **options: Any) -> pl.LazyFrame:
    """A frame whose columns, filters and limits reach parquetry: only matching rows leave a GPU.

    Args:
        source: As for `parquetry.read`. Its files are listed and their footers read now.
        options: Arguments of `parquetry.Reader` but `columns` and `filters`, and a scan's limits.
    """
    files = EngineFiles(source, options, dictionaries=False)
    fields = {field.name: _as_polars_has_it(field, files) for field in files.schema}
    types = pl.DataFrame(pa.schema(fields.values()).empty_table()).schema

    def frames(
        columns: list[str] | None, predicate: pl.Expr | None, rows: int | None, size: int | None
    ) -> Iterator[pl.DataFrame]:
        schema = pa.schema([fields[name] for name in (fields if columns is None else columns)])
        filters = None
        # Polars counts those rows before the predicate, and a limit counts them after it.
        if predicate is not None and rows is None:
            pushdown = Pushdown(files, types, predicate)
            filters, predicate = pushdown.filters, None if pushdown.is_exact else predicate
        # Only this thread calls Polars: it may be the last free one of Polars' pool.
        for batch in files.batches(schema, filters, rows):
            frame = pl.DataFrame(batch)
            if predicate is not None:
                frame = frame.lazy().filter(predicate).collect(engine="streaming")
            # Polars gives each frame to one thread, however large it is.
            share = max(frame.height // pl.thread_pool_size() + 1, _LEAST_ROWS)
            yield from frame.iter_slices(min(share, size or share))

    return register_io_source(frames, schema=types, is_pure=True, explain_name="parquetry")


def _as_polars_has_it(field: pa.Field, files: EngineFiles) -> pa.Field:
    kind = field.type
    # A partition is a plain column there.
    if pa.types.is_dictionary(kind) and all(
        column.path != field.name for column in files.reader.metadata.columns
    ):
        kind = kind.value_type
    # Polars would make string views itself, on one thread.
    if kind in (pa.string(), pa.large_string()):
        kind = pa.string_view()
    elif kind in (pa.binary(), pa.large_binary()):
        kind = pa.binary_view()
    return field.with_type(kind)
