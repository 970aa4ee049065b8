"""Reads Apache Parquet files into Arrow arrays, on a GPU or the CPU."""

from parquetry import _core
from parquetry._errors import (
    CorruptFileError,
    DeviceError,
    InternalError,
    LimitError,
    ParquetError,
    SourceError,
    UnsupportedError,
)
from parquetry._keys import KmsKeys
from parquetry._metadata import (
    ChunkMetadata,
    ChunkStatistics,
    ColumnMetadata,
    FileMetadata,
    Metadata,
    RowGroupMetadata,
    metadata,
)
from parquetry._read import plan, read, release_unused_memory, scan
from parquetry._reader import Reader
from parquetry._scan import Scan
from parquetry._split import Split
from parquetry._table import Column, Table
from parquetry._threads import set_threads

__version__: str = _core.version

__all__ = [
    "ChunkMetadata",
    "ChunkStatistics",
    "Column",
    "ColumnMetadata",
    "CorruptFileError",
    "DeviceError",
    "FileMetadata",
    "InternalError",
    "KmsKeys",
    "LimitError",
    "Metadata",
    "ParquetError",
    "Reader",
    "RowGroupMetadata",
    "Scan",
    "SourceError",
    "Split",
    "Table",
    "UnsupportedError",
    "metadata",
    "plan",
    "read",
    "release_unused_memory",
    "scan",
    "set_threads",
]

# Tracebacks, reprs and pickles then show the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
