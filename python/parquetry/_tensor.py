"""A column as a tensor: its shape and type, and DLPack's rules for streams and copies."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

from parquetry import _core
from parquetry._source import DLPACK_CPU, DLPACK_CUDA

_INT, _UINT, _FLOAT, _BOOL = 0, 1, 2, 6
# DLPack's type code and bits for each Arrow C format. Any other time type has 64 bits.
_TENSOR_TYPES = {
    "c": (_INT, 8), "s": (_INT, 16), "i": (_INT, 32), "l": (_INT, 64),
    "C": (_UINT, 8), "S": (_UINT, 16), "I": (_UINT, 32), "L": (_UINT, 64),
    "e": (_FLOAT, 16), "f": (_FLOAT, 32), "g": (_FLOAT, 64), "b": (_BOOL, 8),
    "tdD": (_INT, 32), "tts": (_INT, 32), "ttm": (_INT, 32),
}  # fmt: skip
# By the start of a format: what a column that is no tensor holds, and the parts to take instead.
_OTHER_TYPES = {
    ("u", "U", "z", "Z"): "strings: take its .values and .offsets",
    ("+m",): "maps: take its .values and .offsets",
    ("+s",): "structs: take each .field(name)",
    ("d:",): "decimals: take its .values, which are their unscaled integers",
    ("n",): "only nulls: take its .validity",
}
_NUMPY_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}


class Tensor(NamedTuple):
    """The innermost column of a tensor, whose values are its elements."""

    elements: _core.Table
    shape: list[int]
    code: int
    bits: int


def as_tensor(column: _core.Table) -> Tensor:
    """Raise a BufferError that names the parts to take, unless the column is one tensor."""
    shape = [column.num_rows]
    while (arrow_format := column.format).startswith(("+l", "+L", "+w")):
        _refuse_nulls(column)
        length = _core.common_list_length(column)
        if length is None:
            raise _refusal(column, "has lists of different lengths: take its .values and .offsets")
        shape += row_shape(column, length)
        items = column.values()
        assert items is not None
        column = items
    for formats, advice in _OTHER_TYPES.items():
        if arrow_format.startswith(formats):
            nulls = " (and .validity, for its nulls)" if column.null_count else ""
            raise _refusal(column, f"holds {advice}{nulls if arrow_format != 'n' else ''}")
    if not arrow_format:
        raise _refusal(column, "is a dictionary: take its .indices and .dictionary")
    _refuse_nulls(column)
    if arrow_format.startswith("w:"):
        return Tensor(column, [*shape, int(arrow_format[2:])], _UINT, 8)
    return Tensor(column, shape, *_TENSOR_TYPES.get(arrow_format, (_INT, 64)))


def _refusal(column: _core.Table, reason: str) -> BufferError:
    return BufferError(f"column {column.column_names()[0]!r} {reason}")


def _refuse_nulls(column: _core.Table) -> None:
    if nulls := column.null_count:
        raise _refusal(
            column,
            f"has nulls ({nulls}), which a tensor can't hold: take its .values and .validity",
        )


def row_shape(column: _core.Table, length: int) -> list[int]:
    """A row is a vector, unless it is Arrow's fixed-shape tensor with its axes in order."""
    metadata = column.metadata()
    if metadata.get("ARROW:extension:name") != "arrow.fixed_shape_tensor":
        return [length]
    import json

    try:
        details = json.loads(metadata["ARROW:extension:metadata"])
        shape = [operator.index(size) for size in details["shape"]]
    except (KeyError, RecursionError, TypeError, ValueError):
        return [length]
    axes = list(range(len(shape)))
    in_order = (details.get("permutation") or axes) == axes
    fits = math.prod(shape) == length and all(0 <= size < 2**31 for size in shape)
    return shape if in_order and fits else [length]


def dlpack_device(device: str) -> tuple[int, int]:
    """DLPack's name for "cpu" or "cuda:N"."""
    _, _, ordinal = device.partition(":")
    return (DLPACK_CUDA, int(ordinal)) if ordinal else (DLPACK_CPU, 0)


def dlpack_capsule(
    tensor: Tensor,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    """What `__dlpack__` gives for these arguments."""
    own = dlpack_device(tensor.elements.device)
    target = own if dl_device is None else (int(dl_device[0]), dl_device[1])
    on_gpu = target[0] == DLPACK_CUDA and target[1] >= 0
    if target not in (own, (DLPACK_CPU, 0)) and not (on_gpu and own[0] == DLPACK_CPU):
        raise BufferError(f"data on {tensor.elements.device} can't move to DLPack device {target}")
    if copy is False and target != own:
        raise BufferError(f"the data is on {tensor.elements.device}, and moving it takes a copy")
    if copy is False and tensor.code == _BOOL:
        raise BufferError("Arrow's bools are bits and DLPack's are bytes, which takes a copy")
    queue = _consumer_stream(stream)
    return _core.dlpack_capsule(
        tensor.elements,
        tensor.code,
        tensor.bits,
        tensor.shape,
        max_version is not None and max_version[0] >= 1,
        target[1] if on_gpu else -1,
        bool(copy) or target != own or tensor.code == _BOOL,
        queue,
    )


def _consumer_stream(stream: int | None) -> int | None:
    """None stands for CUDA's default stream, and -1 for no stream."""
    handle = 0 if stream is None else operator.index(stream)
    if not -1 <= handle < 2**64:
        raise ValueError(f"{handle} is not a CUDA stream")
    return None if handle == -1 else handle


def with_numpy_time_type(array: Any, arrow_format: str, copy: bool | None) -> Any:
    """Turn the integers of dates, timestamps and durations into NumPy's types for them."""
    if arrow_format == "tdD":
        if copy is False:
            raise ValueError("Arrow's dates have 32 bits and NumPy's have 64, which takes a copy")
        return array.astype("M8[D]")
    kind = {"ts": "M8", "td": "M8", "tD": "m8"}.get(arrow_format[:2])
    return array.view(f"{kind}[{_NUMPY_UNITS[arrow_format[2]]}]") if kind else array
