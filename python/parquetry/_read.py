"""The calls that open a Reader, use it once and close it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from parquetry import _core
from parquetry._options import OPENING
from parquetry._reader import Reader

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from parquetry._allocator import Allocator
    from parquetry._filter import Filters
    from parquetry._keys import Keys
    from parquetry._options import ArrowSchemaLike
    from parquetry._scan import Scan
    from parquetry._source import LakeTable, Name, Sources
    from parquetry._split import Split
    from parquetry._table import Table
    from parquetry._variant import VariantFields


def read(
    source: Sources,
    columns: Iterable[str] | None = None,
    *,
    filters: Filters | None = None,
    row_groups: Iterable[int] | None = None,
    byte_range: tuple[int, int] | None = None,
    skip_rows: int = 0,
    num_rows: int | None = None,
    row_mask: Iterable[bool] | None = None,
    limit: int | None = None,
    file_column: str | None = None,
    position_column: str | None = None,
    read_dictionary: Iterable[str] | None = None,
    read_binary: Iterable[str] | None = None,
    schema: ArrowSchemaLike | None = None,
    match_by_id: bool = False,
    variant_fields: VariantFields | None = None,
    unshred_variants: bool = False,
    int96_unit: Literal["s", "ms", "us", "ns"] | None = None,
    rebase_calendar: bool = True,
    partitioning: Literal["hive"] | ArrowSchemaLike | None = "hive",
    storage_options: dict[str, Any] | None = None,
    filesystem: Any = None,
    keys: Keys | None = None,
    aad_prefix: bytes | str | None = None,
    device: str = "auto",
    stream: object = None,
    allocator: Allocator | None = None,
    _profile: _core.ReadProfile | None = None,
) -> Table:
    """Read Parquet files. The GIL is released meanwhile, and the device has finished on return.

    Args:
        source: A path, an fsspec URL, a binary file object, or a whole file in a contiguous
            buffer: bytes or any other host buffer, or a GPU array with DLPack or
            `__cuda_array_interface__`, which is read in place.
            Many files: a folder, a glob, or a list of sources. Hive partitions become columns.
            Or a split from `plan`, or a list of them.
            Or a table: a Delta folder or `DeltaTable`; a pyiceberg table, scan or metadata file.
        columns: Names, in the order wanted; "a.b" gives struct a with only field b. Default: all.
        filters: Only rows that match are read: [("a", ">", 5), ("b", "in", {"x", "y"})] must all
            hold, and of a list of such lists, any one. Or a pyarrow.compute expression, or text:
            "a > 5 and not b like 'x%'". The columns need not be among `columns`.
        row_groups: Indexes, in the order wanted. Default: all.
        byte_range: For one file: only the row groups whose middle byte lies from the first offset
            up to the second, as in Spark's splits.
        skip_rows: How many of those row groups' rows to leave out first.
        num_rows: The most rows to read after them.
        row_mask: A bool for each row of those row groups, skipped or not: only rows with True are
            read. A pyarrow or NumPy array, or any iterable.
        limit: The most rows to give, counted after the filter and the mask. Reading stops there.
        file_column: The name of a column to add, with each row's file.
        position_column: The name of a column to add, with each row's position in its file.
        read_dictionary: String and binary columns to give as indices and a dictionary.
        read_binary: Columns whose strings are given as binary, and so need not be UTF-8.
        schema: The wanted columns and types, such as a pyarrow.Schema. They are matched by field ID
            where it has IDs, else by name. `columns` and `filters` then use its names.
        match_by_id: Match many files' columns by field ID, and not by name.
        variant_fields: Paths in Variant columns to add as columns, which `columns` and `filters`
            may name: {"id": ("event", "$.user.id", pyarrow.int64())}. A missing value is null, and
            so is one that the type can't hold without loss.
        unshred_variants: Give whole Variants as just `metadata` and `value`, however shredded.
        int96_unit: The unit of INT96 timestamps. Default: "us" in Spark's files, else "ns",
            or "us" for a column that only that unit holds exactly.
        rebase_calendar: False gives dates and timestamps in Spark's legacy calendar as stored.
        partitioning: None makes no columns of key=value folders. A schema gives the keys and
            their types; by default, those are found from the folders' names.
        storage_options: For URLs: the arguments of their fsspec file system.
        filesystem: An fsspec or pyarrow file system, on which all paths then lie.
        keys: For encrypted files: a function from a key's metadata to the key, or to None. Or a
            mapping of those, one key for everything, or `KmsKeys`.
        aad_prefix: The identity that each encrypted file must have been written with.
        device: "cpu", "cuda", "cuda:1", or "auto", which takes a GPU where one works.
        stream: The CUDA stream to work on: a PyTorch or CuPy stream, or a `cudaStream_t` as an
            integer. Default: parquetry's own, but CUDA's default stream for a GPU buffer or an
            allocator.
        allocator: "torch" or "cupy", to take GPU memory from that library and not from parquetry's
            pool. Or a function of (size, stream) that gives an address on the device and the
            object that owns the memory, or raises MemoryError.

    Raises:
        ParquetError: One of its kinds, naming the cause and the place.
        ValueError: An argument makes no sense, or names a column or row group that isn't there.
    """
    options = dict(locals())
    return _open(options).read(**options)


def scan(
    source: Sources,
    columns: Iterable[str] | None = None,
    *,
    batch_rows: int | None = None,
    batch_bytes: int | None = None,
    memory_limit: int | None = None,
    **options: Any,
) -> Scan:
    """Read in batches of one schema. Later ones are made while the caller works.

    No batch is empty, except the only one of a scan that has no rows.

    Args:
        source: As for `read`. A buffer must stay unchanged until the scan ends.
        columns: As for `read`.
        batch_rows: The most rows in a batch.
        batch_bytes: The most bytes in a batch of more than one row, its dictionaries aside.
        memory_limit: The most bytes that the scan holds on the device, without the batches that it
            has handed over. Default: half of what is free.
        options: The other arguments of `read`.

    Raises:
        ParquetError: At once for a footer, and else at the batch that it belongs to.
    """
    options |= {"source": source, "columns": columns}
    options |= {"batch_rows": batch_rows, "batch_bytes": batch_bytes, "memory_limit": memory_limit}
    return _open(options).scan(**options)


def plan(
    source: Name | Sequence[Name] | LakeTable,
    columns: Iterable[str] | None = None,
    *,
    splits: int | None = None,
    split_bytes: int | None = None,
    filters: Filters | None = None,
    file_column: str | None = None,
    position_column: str | None = None,
    read_dictionary: Iterable[str] | None = None,
    read_binary: Iterable[str] | None = None,
    schema: ArrowSchemaLike | None = None,
    match_by_id: bool = False,
    variant_fields: VariantFields | None = None,
    unshred_variants: bool = False,
    int96_unit: Literal["s", "ms", "us", "ns"] | None = None,
    rebase_calendar: bool = True,
    partitioning: Literal["hive"] | ArrowSchemaLike | None = "hive",
    storage_options: dict[str, Any] | None = None,
    filesystem: Any = None,
    keys: Keys | None = None,
    aad_prefix: bytes | str | None = None,
) -> list[Split]:
    """Cut a read into picklable splits of even size. It reads footers, and doesn't touch CUDA.

    `read` and `scan` take a split or a list of them, on any device, and open only their files. In
    order, the splits give the rows that `read` would with these arguments, each with its schema.
    A file that has changed by then is a SourceError.

    A split has whole row groups that the filters don't rule out: by default, one. None is empty,
    except the only one of a plan that has no row group.

    Args:
        source: A path, folder, glob or URL, or a list of them; or a table.
        columns: As for `read`, like all arguments after `split_bytes`. Each split keeps them, but
            for `keys` and `aad_prefix`.
        splits: How many splits to make, if there are that many row groups.
        split_bytes: Or else their mean size at most, where row groups are smaller. A split's size
            is the stored bytes of its wanted and filtered columns.
    """
    options = dict(locals())
    return _open(options).plan(**options)


def _open(arguments: dict[str, Any]) -> Reader:
    """Takes the source, and what is needed to open it, out of the arguments."""
    opening = {name: arguments.pop(name) for name in OPENING & arguments.keys()}
    return Reader._for_one_call(arguments.pop("source"), arguments.get("stream"), opening)


def release_unused_memory() -> None:
    """Give back the memory that parquetry keeps for later reads. Tables keep theirs."""
    _core.release_unused_memory()
