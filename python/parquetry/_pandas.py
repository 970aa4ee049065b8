"""Tables as pandas frames. A read with `columns` may leave out the columns that hold the frame's
index, which are then read apart."""

from __future__ import annotations

import re
import threading
import weakref
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from parquetry import _core
from parquetry._errors import ParquetError, SourceError

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeAlias

    import pyarrow as pa

    # Gives tables that hold the left-out columns, and the row in them at which the table's begin.
    IndexRows: TypeAlias = Callable[[], tuple[list[_core.Table], int]]

# A RangeIndex is an object in that list, and needs no column.
_STORED_INDEX = re.compile(rb'"index_columns"\s*:\s*\[\s*"')
_ADVICE = "name the pandas index among the columns, so that it is read with them"


def to_frame(table: pa.Table, index: pa.Table | None) -> Any:
    import json

    if index is not None:
        for field, column in zip(index.schema, index.columns, strict=True):
            # A filter's Variant fields come with both.
            if field.name not in table.column_names:
                table = table.append_column(field, column)
    frame = table.to_pandas()
    if attributes := (table.schema.metadata or {}).get(b"PANDAS_ATTRS"):
        frame.attrs = json.loads(attributes)
    return frame


def left_out_index(table: _core.Table) -> list[str]:
    """The index columns that pandas' metadata names, and the table lacks."""
    text = table.key_value("pandas")
    if text is None or not _STORED_INDEX.search(text):
        return []
    import json

    try:
        names = [name for name in json.loads(text)["index_columns"] if isinstance(name, str)]
    except (KeyError, RecursionError, TypeError, ValueError):
        return []
    present = set(table.column_names())
    return [name for name in dict.fromkeys(names) if name not in present]


class OpenFiles(NamedTuple):
    source: _core.Source
    # Differs if they are other files, or other versions of them.
    version: object


class Origin:
    """The way back to a table's files. It holds none of them open, as tables may be many."""

    def __init__(self, files: OpenFiles, reopen: Callable[[], OpenFiles] | None) -> None:
        """A buffer or a file object has no `reopen`: its owner may use it for something else."""
        self._source = weakref.ref(files.source)
        self._version = files.version
        self._reopen = reopen

    @property
    def is_borrowed(self) -> bool:
        return self._reopen is None

    def open(self) -> _core.Source:
        if (source := self._source()) is not None:
            return source
        if self._reopen is None:
            raise ValueError(f"this batch's scan has let go of its source: {_ADVICE}")
        files = self._reopen()
        if files.version != self._version:
            raise SourceError(f"the files have changed since the table was read: {_ADVICE}")
        return files.source


def index_of_table(
    origin: Origin,
    options: _core.ReadOptions,
    names: list[str],
    read: Callable[[_core.Source, _core.ReadOptions], _core.Table],
) -> IndexRows:
    """`read` has made the table with these options. The index is read when it is asked for, or at
    once from a borrowed source."""
    options = options.with_columns(names, not origin.is_borrowed)
    if not origin.is_borrowed:
        return lambda: ([read(origin.open(), options)], 0)
    try:
        parts = [read(origin.open(), options)]
    except (ParquetError, ValueError) as error:
        # Only those who want the index hear of it. The traceback would hold on to the source.
        failure = error.with_traceback(None)
    else:
        return lambda: (parts, 0)

    def fail() -> NoReturn:
        raise failure

    return fail


class ScanIndex:
    """The index of a scan's batches, from a second scan that follows those that are asked for."""

    _BATCH_ROWS = 1 << 18

    def __init__(self, origin: Origin, options: _core.ReadOptions, names: list[str]) -> None:
        self._origin = origin
        self._names = names
        self._options = options.with_columns(names, not origin.is_borrowed)
        self._lock = threading.Lock()
        self._scan: _core.Scan | None = None
        # The second scan's latest batch, if any, and the rows before it.
        self._batch: _core.Table | None = None
        self._start = 0

    def rows(self, start: int, count: int) -> tuple[list[_core.Table], int]:
        with self._lock:
            if self._batch is None or start < self._start:
                options = self._options.with_columns(self._names, False)
                self._batch, self._start = None, 0
                self._scan = _core.scan(self._origin.open(), options, self._BATCH_ROWS, None, None)
            batch = self._batch or self._advance()
            while count != 0 and self._start + batch.num_rows <= start:
                batch = self._advance()
            parts, offset = [batch], start - self._start
            while self._start + batch.num_rows < start + count:
                batch = self._advance()
                parts.append(batch)
            return parts, offset

    def _advance(self) -> _core.Table:
        self._start += self._batch.num_rows if self._batch is not None else 0
        self._batch = None
        assert self._scan is not None
        batch = self._scan.next()
        if batch is None:
            raise SourceError(f"the index has fewer rows than the batches: {_ADVICE}")
        self._batch = batch.to_cpu()
        return self._batch

    def close(self) -> None:
        with self._lock:
            self._scan = self._batch = None
