"""Reading a file's footer."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from parquetry import _core
from parquetry._filter import python_bound
from parquetry._keys import Keys, set_decryption
from parquetry._lake import Store, open_sources

if TYPE_CHECKING:
    import pyarrow as pa

    from parquetry._source import Sources


class ColumnMetadata(NamedTuple):
    """A leaf of the Parquet schema. Types have the format's names; `logical_type` may be empty."""

    path: str
    physical_type: str
    logical_type: str
    type_length: int
    max_definition_level: int
    max_repetition_level: int


class ChunkStatistics(NamedTuple):
    """What the writer claims of a chunk. Each part is None if it is not known."""

    min: Any
    max: Any
    null_count: int | None


class _ChunkFields(NamedTuple):
    codec: str
    encodings: tuple[str, ...]
    num_values: int
    compressed_size: int
    uncompressed_size: int
    data_page_offset: int
    dictionary_page_offset: int | None


class ChunkMetadata(_ChunkFields):
    """One column in one row group. `num_values` counts nulls and empty lists too."""

    _origin: tuple[_core.Metadata, int, int] | None = None

    @cached_property
    def statistics(self) -> ChunkStatistics | None:
        """The chunk's bounds and null count, if it has any. They are no item of the tuple."""
        if self._origin is None:
            return None
        native, group, column = self._origin
        if (stored := native.statistics(group, column)) is None:
            return None
        low, high, nulls, logical_type = stored
        return ChunkStatistics(
            python_bound(low, logical_type, upper=False),
            python_bound(high, logical_type, upper=True),
            nulls,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {"statistics": self.statistics}


class RowGroupMetadata(NamedTuple):
    """A row group, with a chunk for each of `Metadata.columns`."""

    num_rows: int
    chunks: list[ChunkMetadata]


class FileMetadata(NamedTuple):
    """A file, by the name under which it was given or found."""

    name: str
    num_rows: int
    num_row_groups: int


class Metadata:
    """A Parquet file's footer, or many files' as one.

    `created_by` and `key_values` are the first file's. A chunk that its file lacks has no codec.
    """

    def __init__(self, native: _core.Metadata) -> None:
        self._native = native

    @property
    def num_rows(self) -> int:
        """The rows of all row groups."""
        return self._native.num_rows

    @property
    def created_by(self) -> str:
        """The writer's name for itself."""
        return self._native.created_by()

    @cached_property
    def key_values(self) -> dict[bytes, bytes]:
        """The file's key-value metadata."""
        return self._native.key_values()

    @cached_property
    def files(self) -> list[FileMetadata]:
        """The files, in the order of their row groups."""
        return [FileMetadata(*file) for file in self._native.files()]

    @cached_property
    def columns(self) -> list[ColumnMetadata]:
        """The leaves of the Parquet schema."""
        return [ColumnMetadata(*column) for column in self._native.columns()]

    @cached_property
    def row_groups(self) -> list[RowGroupMetadata]:
        """The row groups, file by file."""
        groups = []
        for group, (rows, fields) in enumerate(self._native.row_groups()):
            chunks = list(map(ChunkMetadata._make, fields))
            for column, chunk in enumerate(chunks):
                chunk._origin = self._native, group, column
            groups.append(RowGroupMetadata(rows, chunks))
        return groups

    @property
    def schema(self) -> pa.Schema:
        """The pyarrow schema of a read of all columns."""
        import pyarrow as pa

        return pa.schema(self)

    def __arrow_c_schema__(self) -> object:
        return self._native.schema_capsule()

    def __repr__(self) -> str:
        return f"<parquetry.Metadata: {self.num_rows} rows, {len(self.columns)} leaf columns>"


def metadata(
    source: Sources,
    *,
    storage_options: dict[str, Any] | None = None,
    filesystem: Any = None,
    keys: Keys | None = None,
    aad_prefix: bytes | str | None = None,
) -> Metadata:
    """Read the footers of a file or of many, and no page. The arguments are as for `read`."""
    options = _core.ReadOptions()
    set_decryption(options, {"keys": keys, "aad_prefix": aad_prefix})
    files = open_sources(source, 0, Store(storage_options, filesystem)).native
    return Metadata(_core.metadata(_core.open_reader(files, options)))
