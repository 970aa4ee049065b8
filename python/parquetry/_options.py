"""A call's arguments, in the extension module's terms."""

from __future__ import annotations

import array
import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from parquetry import _core
from parquetry._filter import parse_filters
from parquetry._mask import pack_mask
from parquetry._source import stream_handle
from parquetry._variant import plain_fields

if TYPE_CHECKING:
    from collections.abc import Iterable

# Those that say where the files are, and so can't change once they are listed.
LOCATING = frozenset({"storage_options", "filesystem", "partitioning"})
# No split keeps these.
DECRYPTING = frozenset({"keys", "aad_prefix"})
OPENING = LOCATING | DECRYPTING
# Those that splits keep.
PLANNED = frozenset(
    {
        "columns",
        "filters",
        "file_column",
        "position_column",
        "read_dictionary",
        "read_binary",
        "match_by_id",
        "int96_unit",
        "rebase_calendar",
        "schema",
        "variant_fields",
        "unshred_variants",
    }
)
CHOOSING_ROWS = frozenset(
    {"row_groups", "byte_range", "skip_rows", "num_rows", "row_mask", "limit"}
)
_LISTS_OF_NAMES = frozenset({"columns", "read_dictionary", "read_binary"})
RUNNING = frozenset({"device", "stream", "allocator", "_profile"})
# With their defaults.
_FLAGS = {"match_by_id": False, "rebase_calendar": True, "unshred_variants": False}


class ArrowSchemaLike(Protocol):
    def __arrow_c_schema__(self) -> object: ...


class CopiedSchema(NamedTuple):
    """A caller's schema in plain values, which can be pickled and never change."""

    description: tuple[object, ...]


def copy_schema(name: str, schema: Any) -> CopiedSchema:
    if isinstance(schema, CopiedSchema):
        return schema
    if not hasattr(schema, "__arrow_c_schema__"):
        raise TypeError(f"{name} must have __arrow_c_schema__, as a pyarrow.Schema does")
    return CopiedSchema(_core.describe_schema(schema.__arrow_c_schema__()))


def is_default(name: str, value: object) -> bool:
    if name == "partitioning":
        return isinstance(value, str) and value == "hive"
    return value is None or value is _FLAGS.get(name)


def check_names(function: str, given: Iterable[str], *known: frozenset[str]) -> None:
    for name in given:
        if not any(name in names for names in known):
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def native_options(given: dict[str, Any]) -> _core.ReadOptions:
    """None leaves an option at its default."""
    options = _core.ReadOptions()
    for name, value in given.items():
        if value is not None:
            _set_option(options, name, value)
    return options


def reusable(given: dict[str, Any]) -> dict[str, Any]:
    """The options without iterators, so that they can be pickled and used more than once."""
    options = dict(given)
    for name in _LISTS_OF_NAMES & options.keys():
        options[name] = None if options[name] is None else as_names(name, options[name])
    if options.get("schema") is not None:
        options["schema"] = copy_schema("schema", options["schema"])
    if options.get("variant_fields") is not None:
        options["variant_fields"] = plain_fields(options["variant_fields"])
    if "filters" in options:
        options["filters"] = _without_iterators(options["filters"])
    return options


def _without_iterators(part: Any) -> Any:
    """Filters that can be pickled, and used more than once."""
    if isinstance(part, (list, tuple, Iterator, type({}.keys()), type({}.values()))):
        return [_without_iterators(item) for item in part]
    return part


def _set_option(options: _core.ReadOptions, name: str, value: Any) -> None:
    if name in _LISTS_OF_NAMES:
        setattr(options, name, as_names(name, value))
    elif name in {"skip_rows", "num_rows", "limit"}:
        setattr(options, name, as_int64(name, value))
    elif name == "filters":
        options.filters = parse_filters(value)
    elif name == "row_groups":
        options.row_groups = [as_int64(name, index) for index in value]
    elif name == "int96_unit":
        options.int96_unit = _time_unit(value)
    elif name == "schema":
        options.set_schema(copy_schema(name, value).description)
    elif name == "variant_fields":
        for field, parts in plain_fields(value).items():
            options.add_variant_field(field, *parts)
    elif name == "row_mask":
        options.set_row_mask(*pack_mask(value))
    elif name == "byte_range":
        begin, end = value
        options.set_byte_range(as_int64(name, begin), as_int64(name, end))
    elif name == "stream":
        options.set_stream(stream_handle(value))
    elif name == "device":
        options.device = str(value)  # so that a torch.device will do
    elif name == "_profile":
        options.set_profile(value)
    elif isinstance(value, bool if name in _FLAGS else str):
        setattr(options, name, value)
    else:
        raise TypeError(f"{name} can't be {value!r}")


def as_names(option: str, given: Iterable[str]) -> list[str]:
    if isinstance(given, str):
        raise TypeError(f"{option} must be a list of names, such as [{given!r}]")
    names = list(given)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"{option} must hold only strings")
    return names


def as_int64(name: str, value: int) -> int:
    number = operator.index(value)
    if not -(2**63) <= number < 2**63:
        raise ValueError(f"{name} is out of range: {number}")
    return number


def set_partitioning(options: _core.ReadOptions, value: Any) -> None:
    if isinstance(value, str) and value != "hive":
        raise ValueError(f"partitioning must be 'hive', None or a schema, not {value!r}")
    is_schema = value is not None and not isinstance(value, str)
    schema = copy_schema("partitioning", value).description if is_schema else None
    options.set_partitioning(value is not None, schema)


def _time_unit(name: str) -> _core.TimeUnit:
    if name not in _core.TimeUnit.__members__:
        raise ValueError(f"int96_unit must be 's', 'ms', 'us' or 'ns', not {name!r}")
    return _core.TimeUnit[name]


def pack_indices(indices: Any) -> bytes:
    """The int64s of an array or a tensor with one axis, or of any iterable of integers."""
    try:
        view = memoryview(indices)
    except (TypeError, ValueError):
        view = memoryview(b"")
    if view.ndim == 1 and view.format in {"l", "q"} and view.itemsize == 8:
        return view.tobytes()
    numbers = list(indices.tolist() if hasattr(indices, "tolist") else indices)
    if bool in set(map(type, numbers)):
        raise TypeError("take needs the rows' indices; for a bool for each row, use row_mask")
    try:
        return array.array("q", numbers).tobytes()
    except OverflowError:
        raise ValueError("a row's index is out of range") from None
