"""Files that stay open."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import TYPE_CHECKING, Any, cast

from parquetry import _core
from parquetry._allocator import use_allocator
from parquetry._keys import set_decryption
from parquetry._lake import Store, open_sources
from parquetry._metadata import Metadata
from parquetry._options import (
    CHOOSING_ROWS,
    LOCATING,
    OPENING,
    PLANNED,
    RUNNING,
    as_int64,
    check_names,
    is_default,
    native_options,
    pack_indices,
    reusable,
    set_partitioning,
)
from parquetry._pandas import OpenFiles, Origin, ScanIndex, index_of_table, left_out_index
from parquetry._plan import make_splits
from parquetry._scan import Scan
from parquetry._source import stream_handle
from parquetry._split import as_splits, open_splits
from parquetry._table import Table

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    import pyarrow as pa
    from typing_extensions import Self

    from parquetry._lake import TableVersion
    from parquetry._source import Sources
    from parquetry._split import Split
    from parquetry._url import UrlFile


class Reader:
    """Lists files and parses their footers once, for many reads. Any thread may use it.

    It also keeps the page indexes and the lists of pages that its calls have needed.

    Args:
        source: As for `parquetry.read`. A buffer must stay unchanged while the Reader is used.
        options: Arguments of `parquetry.read`, but for those that choose rows by number. They are
            each call's defaults. Keys, and those that say where the files are, can only be given
            here.
    """

    _native: _core.Source | None
    _defaults: dict[str, Any]
    _is_open = False
    _version: TableVersion | None = None
    _origin: Origin | None = None

    def __init__(
        self, source: Sources, columns: Iterable[str] | None = None, **options: Any
    ) -> None:
        check_names("Reader", options, OPENING, PLANNED, RUNNING)
        opening = {name: options.pop(name) for name in OPENING & options.keys()}
        self._list(source, options.get("stream"), opening)
        self._defaults = reusable(options | {"columns": columns})
        self._native = _core.open_reader(self._source(), self._request({})[0])
        self._is_open = True

    @classmethod
    def _for_one_call(cls, source: Sources, stream: object, opening: dict[str, Any]) -> Self:
        """Its call reads the footers, and so can leave out the files that a filter rules out."""
        reader = cls.__new__(cls)
        reader._list(source, stream, opening)
        return reader

    def _list(self, source: Sources, stream: object, opening: dict[str, Any]) -> None:
        self._opening = opening
        self._defaults = {}
        self._planned: dict[str, Any] | None = None
        # Its remote files, if other processes can open the source too.
        self._urls: list[UrlFile] | None = None
        # The source, if it can be opened again, and where its relative paths start.
        self._names: Any = None
        self._directory = b""
        with contextlib.suppress(FileNotFoundError):
            self._directory = os.getcwdb()
        if splits := as_splits(source):
            self._native, self._planned = open_splits(splits)
            self._names = splits
            return
        store = Store(opening.get("storage_options"), opening.get("filesystem"))
        self._native, opener, self._version = open_sources(source, stream_handle(stream), store)
        names = source if isinstance(source, (list, tuple)) else [source]
        if self._version is not None or all(isinstance(name, (str, os.PathLike)) for name in names):
            self._urls = cast("list[UrlFile]", opener.range_files)
            self._names = list(source) if isinstance(source, list) else source

    @property
    def num_rows(self) -> int:
        """The rows of all files, before any filter. A table's deleted rows don't count."""
        return _core.num_rows(self._source())

    @functools.cached_property
    def metadata(self) -> Metadata:
        """The files' footers."""
        return Metadata(_core.metadata(self._source()))

    @property
    def schema(self) -> pa.Schema:
        """The type of a scan's batches with the Reader's defaults. This imports pyarrow."""
        import pyarrow as pa

        return pa.schema(self)

    def __arrow_c_schema__(self) -> object:
        return _core.schema_capsule(self._source(), self._request({"allocator": None})[0])

    def read(self, columns: Iterable[str] | None = None, **options: Any) -> Table:
        """As `parquetry.read`."""
        native, _ = self._request(self._given("read", columns, options))
        return self._table(native, _core.read)

    def take(
        self, indices: Iterable[int], columns: Iterable[str] | None = None, **options: Any
    ) -> Table:
        """These rows, in this order; they may repeat. Of few rows, only their pages are fetched.

        Args:
            indices: An array, a tensor or any iterable. They count from 0, through all files or
                the chosen row groups.
            columns: As for `read`, like the other arguments. Those that leave rows out don't apply.
        """
        native, _ = self._request(self._given("take", columns, options))
        rows = pack_indices(indices)
        return self._table(native, lambda source, options: _core.take(source, rows, options))

    def scan(
        self,
        columns: Iterable[str] | None = None,
        *,
        batch_rows: int | None = None,
        batch_bytes: int | None = None,
        memory_limit: int | None = None,
        **options: Any,
    ) -> Scan:
        """As `parquetry.scan`."""
        limits = {
            "batch_rows": batch_rows,
            "batch_bytes": batch_bytes,
            "memory_limit": memory_limit,
        }
        rows, size, memory = [
            None if limit is None else as_int64(name, limit) for name, limit in limits.items()
        ]
        native, free_bytes = self._request(self._given("scan", columns, options))
        if memory is None and free_bytes is not None:
            memory = max(free_bytes() // 2, 1)

        def find_index(source: _core.Source, batch: _core.Table) -> ScanIndex | None:
            names = left_out_index(batch) if native.chooses_columns else []
            return ScanIndex(self._origin_of(source, native), native, names) if names else None

        return Scan(_core.scan(self._source(), native, rows, size, memory), find_index)

    def plan(
        self,
        columns: Iterable[str] | None = None,
        *,
        splits: int | None = None,
        split_bytes: int | None = None,
        **options: Any,
    ) -> list[Split]:
        """As `parquetry.plan`."""
        check_names("plan", options, PLANNED)
        if self._urls is None:
            raise TypeError("plan takes tables, paths and URLs, which other processes can open too")
        given = self._defaults | self._given("plan", columns, options)
        kept = {name: value for name, value in given.items() if name in PLANNED}
        return make_splits(
            self._source(),
            self._urls,
            self._directory,
            self._set_opening,
            self._version,
            kept,
            splits,
            split_bytes,
        )

    def close(self) -> None:
        """Let go of the files. Tables, scans and calls in progress stay usable."""
        self._native = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return (
            f"<parquetry.Reader: {'closed' if self._native is None else f'{self.num_rows} rows'}>"
        )

    def _source(self) -> _core.Source:
        if (native := self._native) is None:
            raise ValueError("this Reader is closed")
        return native

    def _table(
        self,
        options: _core.ReadOptions,
        read: Callable[[_core.Source, _core.ReadOptions], _core.Table],
    ) -> Table:
        source = self._source()
        if not options.chooses_columns:
            return Table(read(source, options))
        if not self._is_open:
            source = _core.open_source(source, options, b".")
        table = read(source, options)
        if not (names := left_out_index(table)):
            return Table(table)
        return Table(table, index_of_table(self._origin_of(source, options), options, names, read))

    def _origin_of(self, source: _core.Source, options: _core.ReadOptions) -> Origin:
        """Of the open files that a call with these options has read."""
        if self._origin is None:
            reopen = None
            if self._names is not None:
                host = options.with_columns([], True)
                again = (self._names, self._opening, self._directory, host, self._is_open)
                reopen = functools.partial(Reader._reopen, *again)
            # A scan's own handle on them ends before the Reader does.
            source = self._native if self._is_open and self._native is not None else source
            self._origin = Origin(self._open_files(source), reopen)
        return self._origin

    def _open_files(self, source: _core.Source) -> OpenFiles:
        versions = [url.version for url in self._urls or []]
        return OpenFiles(source, (_core.fingerprint(source), versions))

    @staticmethod
    def _reopen(
        names: Sources,
        opening: dict[str, Any],
        directory: bytes,
        options: _core.ReadOptions,
        all_files: bool,
    ) -> OpenFiles:
        reader = Reader._for_one_call(names, None, opening)
        if all_files:
            options.filters = []
        return reader._open_files(_core.open_source(reader._source(), options, directory))

    @staticmethod
    def _given(call: str, columns: Iterable[str] | None, options: dict[str, Any]) -> dict[str, Any]:
        check_names(call, options, PLANNED, CHOOSING_ROWS, RUNNING)
        return options if columns is None else options | {"columns": columns}

    def _set_opening(self, native: _core.ReadOptions) -> None:
        set_partitioning(native, self._opening.get("partitioning", "hive"))
        set_decryption(native, self._opening)

    def _request(self, given: dict[str, Any]) -> tuple[_core.ReadOptions, Callable[[], int] | None]:
        """A call's options, and what tells the free bytes of a library's allocator."""
        options = self._defaults | given
        if self._planned is not None:
            for name, value in (options | self._opening).items():
                if not is_default(name, value) and (name in self._planned or name in LOCATING):
                    raise ValueError(f"a split has its {name} from its plan")
            options |= self._planned
        allocator = options.pop("allocator", None)
        native = native_options(options)
        self._set_opening(native)
        return native, use_allocator(allocator, self._source(), native)
