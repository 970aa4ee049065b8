"""Reading a file."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Literal

from parquetry import _core
from parquetry._filter import Filters, parse_filters
from parquetry._source import open_source, stream_handle
from parquetry._table import Table

if TYPE_CHECKING:
    from collections.abc import Iterable

    from parquetry._source import Source


def read(
    source: Source,
    columns: Iterable[str] | None = None,
    *,
    filters: Filters | None = None,
    row_groups: Iterable[int] | None = None,
    skip_rows: int = 0,
    num_rows: int | None = None,
    int96_unit: Literal["s", "ms", "us", "ns"] | None = None,
    device: str = "auto",
    stream: object = None,
    level_prepass: int | None = None,
    _profile: _core.ReadProfile | None = None,
) -> Table:
    """Read a Parquet file. The GIL is released meanwhile, and the device has finished on return.

    Args:
        source: A path, or a whole file in a contiguous buffer: bytes or any other host buffer, or
            a GPU array with DLPack or `__cuda_array_interface__`, which is read in place.
        columns: Names, in the order wanted; "a.b" gives struct a with only field b. Default: all.
        filters: Only rows that match are read: [("a", ">", 5), ("b", "in", {"x", "y"})] must all
            hold, and of a list of such lists, any one. The columns need not be among `columns`.
        row_groups: Indexes, in the order wanted. Default: all.
        skip_rows: How many of those row groups' rows to leave out first.
        num_rows: The most rows to read after them.
        int96_unit: The unit of INT96 timestamps. Default: "us" in Spark's files, else "ns".
        device: "cpu", "cuda", "cuda:1", or "auto", which takes a GPU where one works.
        stream: The CUDA stream to work on: a PyTorch or CuPy stream, or a `cudaStream_t` as an
            integer. Default: CUDA's default stream.
        level_prepass: A diagnostic: the mask of page families that take the level pre-pass.

    Raises:
        ParquetError: One of its kinds, naming the cause and the place.
        ValueError: An argument makes no sense, or names a column or row group that isn't there.
    """
    return Table(_core.read(*_request(**locals())))


def _request(source: Source, **given: Any) -> tuple[_core.Source, _core.ReadOptions]:
    """Convert the arguments that read and scan share. None leaves an option at its default."""
    options = _core.ReadOptions()
    handle = stream_handle(given.pop("stream", None))
    options.set_stream(handle)
    for name, value in given.items():
        if value is not None:
            _set_option(options, name, value)
    return open_source(source, handle), options


def _set_option(options: _core.ReadOptions, name: str, value: Any) -> None:
    if name in {"columns", "read_dictionary"}:
        if isinstance(value, str):
            raise TypeError(f"{name} must be a list of names, such as [{value!r}]")
        setattr(options, name, list(value))
    elif name in {"skip_rows", "num_rows", "level_prepass"}:
        setattr(options, name, _int64(name, value))
    elif name == "filters":
        options.filters = parse_filters(value)
    elif name == "row_groups":
        options.row_groups = [_int64(name, index) for index in value]
    elif name == "int96_unit":
        options.int96_unit = _time_unit(value)
    elif name == "device":
        options.device = str(value)  # so that a torch.device will do
    elif name == "_profile":
        options.set_profile(value)
    else:
        setattr(options, name, value)


def release_unused_memory() -> None:
    """Give back the memory that parquetry keeps for later reads. Tables keep theirs."""
    _core.release_unused_memory()


def _int64(name: str, value: int) -> int:
    number = operator.index(value)
    if not -(2**63) <= number < 2**63:
        raise ValueError(f"{name} is out of range: {number}")
    return number


def _time_unit(name: str) -> _core.TimeUnit:
    if name not in _core.TimeUnit.__members__:
        raise ValueError(f"int96_unit must be 's', 'ms', 'us' or 'ns', not {name!r}")
    return _core.TimeUnit[name]
