"""Filters in each of their forms, and their literals, to and from the extension module."""

from __future__ import annotations

import contextlib
import datetime as dt
import decimal
import uuid
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Union

from parquetry import _core
from parquetry._expression import from_expression
from parquetry._tree import COMPARISONS, Column, Condition, Join

if TYPE_CHECKING:
    import pyarrow.compute as pc

Filters = Union[Sequence[Condition], Sequence[Sequence[Condition]], str, "pc.Expression", Join]

# A str is a number's digits. A tuple is a kind of time, a count, and the index of its unit.
_Literal = bool | int | float | bytes | str | tuple[str, int, int] | None

# In the order of the C++ enumerations.
_OPERATORS = (*COMPARISONS, "in", "not in", "is", "is not", "between", "like", "intersects")
_JOINS = ("and", "or", "not")
_UNITS = ("s", "ms", "us", "ns")

_INT64 = range(-(2**63), 2**63)
_DAY_SECONDS = 86_400
_EPOCH_DAY = dt.date(1970, 1, 1).toordinal()


def parse_filters(filters: Filters) -> list[list[_core.Condition]]:
    """Lists of conditions, of which a row must meet all in any one."""
    if isinstance(filters, str):
        return _core.parse_filter(filters)
    if isinstance(filters, Join):
        return [[_condition(filters)]]
    if type(filters).__module__.startswith("pyarrow") and type(filters).__name__ == "Expression":
        return [[_condition(from_expression(filters))]]
    lists: Sequence[Any] = _items(filters)
    if isinstance(_items(lists[0])[0], str):
        lists = [lists]
    return [[_condition(condition) for condition in _items(each)] for each in lists]


def _items(part: object) -> Sequence[Any]:
    form = (
        "filters must be a list of (column, operator, value), a list of such lists, "
        "a pyarrow.compute expression or text"
    )
    if not isinstance(part, list | tuple):
        raise TypeError(f"{form}; found {type(part).__name__}")
    if not part:
        raise ValueError(f"{form}; found an empty one")
    return part


def _condition(condition: object) -> _core.Condition:
    match condition:
        case Join(operator, parts):
            code = len(_OPERATORS) + _JOINS.index(operator)
            return _core.Condition.joining(code, [_condition(part) for part in parts])
        case [str(column), "not between" | "not like" | "not intersects" as operator, value]:
            return _condition(Join("not", [(column, operator.removeprefix("not "), value)]))
        case [str(column), str(operator), Column(other)]:
            return _core.Condition.of(column, _OPERATORS.index(operator), [], other)
        case [str(column), str(operator), value]:
            operator = "==" if operator == "=" else operator
            try:
                values = _operands(operator, value)
            except ValueError as error:
                raise ValueError(f"can't filter on {column!r}: {error}") from None
            return _core.Condition.of(column, _OPERATORS.index(operator), values, None)
    raise TypeError("each condition in filters must be (column, operator, value)")


def _operands(operator: str, value: Any) -> list[_Literal]:
    if operator not in _OPERATORS:
        raise ValueError(f"{operator!r} is none of the operators {', '.join(_OPERATORS)}")
    if operator.startswith("is"):
        if value is not None:
            raise ValueError(f"{operator!r} takes only None")
        return []
    if operator not in ("in", "not in", "between", "intersects"):
        return [_literal(value)]
    # NumPy's own list would make integers of nanosecond times.
    if hasattr(value, "tolist") and hasattr(value, "dtype") and not _holds_times(value):
        value = value.tolist()
    if isinstance(value, str | bytes | bytearray) or not isinstance(value, Iterable):
        raise ValueError(f"{operator!r} takes a collection of values")
    items = list(value)
    # A list of IDs may have millions.
    if set(map(type, items)) == {int} and min(items) in _INT64 and max(items) in _INT64:
        return items
    return [_literal(item) for item in items]


def _literal(value: Any) -> _Literal:
    if value is None or isinstance(value, bool | float | bytes):
        return value
    if isinstance(value, int):
        return value if int(value) in _INT64 else str(decimal.Decimal(value))
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, decimal.Decimal):
        return str(value) if value.is_finite() else float(value)
    if isinstance(value, bytearray | memoryview | uuid.UUID):
        return value.bytes if isinstance(value, uuid.UUID) else bytes(value)
    if isinstance(value, dt.date | dt.time | dt.timedelta):
        return _python_time(value)
    if hasattr(value, "as_py"):
        return _arrow_scalar(value)
    if hasattr(value, "dtype") and getattr(value, "shape", None) == ():
        if _holds_times(value):
            return _numpy_time(value)
        if type(item := value.item()) is not type(value):
            return _literal(item)
    raise ValueError(f"a {type(value).__name__} is no value to compare with")


def _holds_times(array: Any) -> bool:
    """PyTorch's types have no `kind`."""
    return getattr(array.dtype, "kind", None) in ("M", "m")


def _time(kind: str, count: int, unit: str) -> _Literal:
    """In the coarsest unit that loses nothing, where the count is likeliest to fit."""
    index = _UNITS.index(unit)
    while index and count % 1000 == 0:
        count, index = count // 1000, index - 1
    if count not in _INT64:
        raise ValueError(f"a time of {count} {_UNITS[index]} doesn't fit 64 bits")
    return kind, count, index


def _python_time(value: dt.date | dt.time | dt.timedelta) -> _Literal:
    """Pandas' subclasses add nanoseconds, and a null that doesn't equal itself."""
    if value != value:
        return None
    if isinstance(value, dt.timedelta):
        return _time("duration", _nanoseconds(value), "ns")
    if not isinstance(value, dt.datetime | dt.time):
        return "date", value.toordinal() - _EPOCH_DAY, 0
    clock = dt.timedelta(0, value.second, value.microsecond, 0, value.minute, value.hour)
    offset = value.utcoffset()
    if isinstance(value, dt.time):
        if value.tzinfo is not None and offset != dt.timedelta():
            raise ValueError("a time of day must be in UTC, or have no time zone")
        return _time("time", _nanoseconds(clock), "ns")
    since = dt.timedelta(value.toordinal() - _EPOCH_DAY) + clock - (offset or dt.timedelta())
    count = _nanoseconds(since) + getattr(value, "nanosecond", 0)
    return _time("local" if offset is None else "instant", count, "ns")


def _nanoseconds(span: dt.timedelta) -> int:
    microseconds = (span.days * _DAY_SECONDS + span.seconds) * 10**6 + span.microseconds
    return microseconds * 1000 + int(getattr(span, "nanoseconds", 0))


def _arrow_scalar(scalar: Any) -> _Literal:
    """Times are taken as numbers, as Python's types hold neither their range nor nanoseconds."""
    name = str(scalar.type)
    if not scalar.is_valid or not name.startswith(("date", "time", "duration")):
        return _literal(scalar.as_py())
    if name.startswith("date"):
        days = scalar.value if name.startswith("date32") else scalar.value // (_DAY_SECONDS * 1000)
        return "date", days, 0
    if name.startswith("timestamp"):
        return _time("instant" if scalar.type.tz else "local", scalar.value, scalar.type.unit)
    return _time("time" if name.startswith("time") else "duration", scalar.value, scalar.type.unit)


def _numpy_time(value: Any) -> _Literal:
    if value != value:
        return None
    kind = value.dtype.kind
    unit = value.dtype.str.partition("[")[2].rstrip("]")
    if kind == "M" and unit == "D":
        return "date", int(value.astype("int64")), 0
    for candidate in (unit,) if unit in _UNITS else _UNITS:
        try:
            converted = value.astype(f"{kind}8[{candidate}]", casting="same_kind")
        except (TypeError, OverflowError):
            continue
        if unit and converted.astype(value.dtype) == value:
            count = int(converted.astype("int64"))
            return _time("local" if kind == "M" else "duration", count, candidate)
    raise ValueError(f"{value!r} is no whole number of seconds or nanoseconds in 64 bits")


def python_bound(literal: _Literal, logical_type: str, *, upper: bool) -> Any:
    """A bound from a column's statistics; None if Python's type for it can't hold one."""
    if isinstance(literal, str):
        return decimal.Decimal(literal) if logical_type.startswith("DECIMAL") else int(literal)
    if isinstance(literal, bytes):
        if logical_type == "UUID" and len(literal) == 16:
            return uuid.UUID(bytes=literal)
        # A writer may have truncated it inside a character.
        with contextlib.suppress(UnicodeDecodeError):
            return literal.decode() if logical_type in ("STRING", "JSON") else literal
    if not isinstance(literal, tuple):
        return literal
    try:
        return _time_bound(*literal, upper=upper)
    except OverflowError:
        return None


def _time_bound(kind: str, count: int, unit: int, *, upper: bool) -> Any:
    """Nanoseconds are rounded outwards, so that it is still a bound."""
    epoch = dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc if kind == "instant" else None)
    if kind == "date":
        return epoch.date() + dt.timedelta(count)
    nanoseconds = count * 1000 ** (len(_UNITS) - 1 - unit)
    span = dt.timedelta(microseconds=(nanoseconds + (999 if upper else 0)) // 1000)
    if kind == "time":
        return (epoch + span).time() if span.days == 0 else None
    return span if kind == "duration" else epoch + span
