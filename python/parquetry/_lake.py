"""Delta and Iceberg tables as sources: what their logs say, in the extension module's terms."""

from __future__ import annotations

import importlib.util
import os
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from parquetry import _core
from parquetry._errors import UnsupportedError
from parquetry._source import Opener

if TYPE_CHECKING:
    from collections.abc import Sequence


class Layout(NamedTuple):
    """As in C++'s TableVersion."""

    schema: tuple[object, ...]
    partition_columns: list[str]
    default_columns: list[str]

    def apply(self, files: _core.Source, rows: Sequence[FileRows]) -> _core.Source:
        """`files` is a list, or splits."""
        values = [each.values for each in rows]
        return _core.as_table(files, *self, values, [each.deleted for each in rows])


class FileRows(NamedTuple):
    """As in C++'s TableFile."""

    values: tuple[bytes | None, ...] = ()
    deleted: bytes = b""


class Store(NamedTuple):
    """How a table's files are reached."""

    storage_options: dict[str, Any] | None = None
    filesystem: Any = None

    @property
    def is_given(self) -> bool:
        return bool(self.storage_options) or self.filesystem is not None


class TableVersion(NamedTuple):
    layout: Layout
    store: Store
    # By path or URL, in the order of the rows.
    files: list[tuple[str, FileRows]]


class Opened(NamedTuple):
    native: _core.Source
    opener: Opener
    table: TableVersion | None = None


def open_sources(source: Any, stream: int, store: Store) -> Opened:
    """A table, or else as `Opener.open_many`."""
    table = _table_of(source, store)
    if table is None:
        opener = Opener(stream, *store)
        try:
            return Opened(opener.open_many(source), opener)
        except UnsupportedError:
            # The listing refuses a table's folder, so a plain URL costs no request to rule it out.
            if not _has("deltalake") or not isinstance(source, str) or store.filesystem:
                raise
            from parquetry import _delta

            if not _delta.is_at(source, store):
                raise
        table = _delta.version_of(source, store)
    opener = Opener(stream, *table.store)
    files = [opener.open_file(name, place) for place, (name, _) in enumerate(table.files)]
    native = table.layout.apply(_core.Source.from_list(files), [rows for _, rows in table.files])
    return Opened(native, opener, table)


def _table_of(source: Any, store: Store) -> TableVersion | None:
    if isinstance(source, TableVersion):
        return source
    name = os.fsdecode(source) if isinstance(source, (str, os.PathLike)) else ""
    is_local = name != "" and store.filesystem is None
    if _is_a(source, "deltalake", "DeltaTable") or (
        is_local and os.path.isdir(os.path.join(name, "_delta_log")) and _has("deltalake")
    ):
        from parquetry import _delta

        return _delta.version_of(name or source, store)
    if name.endswith(".metadata.json") and not _has("pyiceberg"):
        raise ImportError("Iceberg tables need pyiceberg: pip install 'parquetry[iceberg]'")
    if name.endswith(".metadata.json") or _is_a(source, "pyiceberg.table", "Table", "DataScan"):
        from parquetry import _iceberg

        return _iceberg.version_of(name or source, store)
    return None


def _has(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def _is_a(source: object, module: str, *kinds: str) -> bool:
    """It imports nothing: whoever has such an object has imported its module."""
    found = sys.modules.get(module)
    return found is not None and isinstance(source, tuple(getattr(found, kind) for kind in kinds))
