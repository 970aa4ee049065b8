"""A Polars predicate as a filter's tree. Polars shows an expression's parts as JSON."""

from __future__ import annotations

import contextlib
import decimal
import json
import re
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl
import pyarrow as pa

from parquetry._engine import MOST_DEPTH, comparison, membership
from parquetry._tree import MIRRORED, Column, Join, Tree, join, like_text

if TYPE_CHECKING:
    from parquetry._engine import EngineFiles

T = pa.types
_SIGNS = {"Eq": "==", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_JOINS = {"And": "and", "LogicalAnd": "and", "Or": "or", "LogicalOr": "or"}
_UNITS = {"Milliseconds": "ms", "Microseconds": "us", "Nanoseconds": "ns"}
_INTEGERS = {
    f"{name}{bits}": pa.type_for_alias(f"{name.lower()}{bits}")
    for name in ("Int", "UInt")
    for bits in (8, 16, 32, 64)
}
_INTEGER_DIGITS = 20
_PLAIN = {
    **_INTEGERS,
    "Float32": pa.float32(),
    "Float64": pa.float64(),
    "Boolean": pa.bool_(),
    "String": pa.string(),
    "Date": pa.date32(),
    "Time": pa.time64("ns"),
}


class _Operand(NamedTuple):
    name: str
    kind: pa.DataType
    # What it compares with in the same way for both; None if only nulls can be tested.
    family: str | None


class Pushdown:
    """`filters` gives all rows that the predicate keeps, and if `is_exact`, no others."""

    def __init__(self, files: EngineFiles, types: pl.Schema, predicate: pl.Expr) -> None:
        self._files = files
        self._types = types
        self.is_exact = True
        node = None
        with contextlib.suppress(RecursionError):
            node = json.loads(predicate.meta.serialize(format="json"))
        tree = self._tree(node, True, 0)
        self.filters = None if tree == Join("and", []) else tree

    def _tree(self, node: Any, otherwise: bool, depth: int) -> Tree:
        """A part that can't be pushed counts as `otherwise`, which lets the most rows through."""
        match node:
            case {"BinaryExpr": {"op": op}} if op in _JOINS and depth < MOST_DEPTH:
                parts = [self._tree(part, otherwise, depth + 1) for part in _chain(node, op)]
                return join(_JOINS[op], *parts)
            case {"Function": {"function": {"Boolean": "Not"}, "input": [part]}}:
                if depth < MOST_DEPTH:
                    return join("not", self._tree(part, not otherwise, depth + 1))
        if (test := self._test(node)) is not None:
            return test
        self.is_exact = False
        return Join("and" if otherwise else "or", [])

    def _test(self, node: Any) -> Tree | None:
        match node:
            case {"BinaryExpr": {"left": left, "op": op, "right": right}} if op in _SIGNS:
                return self._compare(left, _SIGNS[op], right)
            case {"Function": {"function": {"Boolean": test}, "input": [first, *rest]}}:
                return self._boolean_function(test, first, rest)
            case {"Function": {"function": {"StringExpr": test}, "input": [first, text]}}:
                column, pattern = self._operand(first), _pattern(test, _scalar(text))
                if column and column.family == "string" and pattern is not None:
                    return column.name, "like", pattern
        column = self._operand(node)
        return (column.name, "==", True) if column and column.family == "bool" else None

    def _boolean_function(self, test: Any, first: Any, rest: list[Any]) -> Tree | None:
        if (column := self._operand(first)) is None:
            return None
        match test, rest:
            case "IsNull" | "IsNotNull", []:
                return column.name, "is" if test == "IsNull" else "is not", None
            case "IsNan" | "IsNotNan", [] if column.family == "float":
                return column.name, "!=" if test == "IsNan" else "==", Column(column.name)
            case {"IsBetween": {"closed": closed}}, [low, high]:
                above = self._compare(first, ">=" if closed in ("Both", "Left") else ">", low)
                below = self._compare(first, "<=" if closed in ("Both", "Right") else "<", high)
                return join("and", above, below) if above and below else None
            case {"IsIn": {"nulls_equal": False}}, [{"Literal": {"Scalar": {"List": stream}}}]:
                values = pa.ipc.open_stream(bytes(stream)).read_all().column(0)
                if column.family and column.family == _family(values.type):
                    items = [_item(value) for value in values if value.is_valid]
                    return membership(column.name, column.kind, items)
        return None

    def _compare(self, left: Any, sign: str, right: Any) -> Tree | None:
        column, other = self._operand(left), self._operand(right)
        if column is None:
            column, other, sign, right = other, None, MIRRORED.get(sign, sign), left
        if column is None or column.family is None:
            return None
        if other is not None:
            is_alike = column.family == other.family != "float"
            return (column.name, sign, Column(other.name)) if is_alike else None
        value = _scalar(right)
        if value is None or not value.is_valid or _family(value.type) != column.family:
            return None
        return comparison(column.name, column.kind, sign, _item(value))

    def _operand(self, node: Any) -> _Operand | None:
        """A column or a struct's field, maybe under a cast that changes no value."""
        path: list[str] = []
        while True:
            match node:
                case {"Cast": {"expr": inner, "dtype": {"Literal": to}}} if not path:
                    column = self._operand(inner)
                    return column if column and _widens(column.kind, to) else None
                case {"Function": {"function": {"StructExpr": {"FieldByName": name}}}}:
                    path.insert(0, name)
                    node = node["Function"]["input"][0]
                case {"Column": name}:
                    break
                case _:
                    return None
        if (found := self._files.filter_column([name, *path])) is None:
            return None
        dtype = self._types[name]
        for field in path:
            dtype = dtype.to_schema()[field]
        # An Enum has an order of its own.
        is_plain = not isinstance(dtype, pl.Enum | pl.BaseExtension)
        return _Operand(*found, _family(found[1]) if is_plain else None)


def _chain(node: Any, op: str) -> list[Any]:
    """The parts of a & b & c."""
    parts, pending = [], [node]
    while pending:
        match pending.pop():
            case {"BinaryExpr": {"left": left, "op": found, "right": right}} if found == op:
                pending += [right, left]
            case part:
                parts.append(part)
    return parts


def _family(kind: pa.DataType) -> str | None:
    if T.is_integer(kind) or T.is_decimal128(kind):
        return "exact"
    if T.is_float32(kind) or T.is_float64(kind):
        return "float"
    if T.is_string(kind) or T.is_large_string(kind) or T.is_string_view(kind):
        return "string"
    if T.is_binary(kind) or T.is_large_binary(kind) or T.is_binary_view(kind):
        return "binary"
    if T.is_timestamp(kind) or T.is_duration(kind):
        # Polars brings two units to the coarser, and has no seconds.
        base = "duration" if T.is_duration(kind) else "instant" if kind.tz else "local"
        return f"{base} in {'ms' if kind.unit == 's' else kind.unit}"
    if T.is_time(kind):
        return "time"
    return str(kind) if T.is_date32(kind) or T.is_boolean(kind) else None


def _widens(kind: pa.DataType, to: Any) -> bool:
    match to:
        case {"Decimal": [precision, scale]} if _family(kind) == "exact":
            whole = kind.precision - kind.scale if T.is_decimal(kind) else _INTEGER_DIGITS
            return bool(scale >= getattr(kind, "scale", 0) and precision - scale >= whole)
        case str() if T.is_integer(kind) and to in _INTEGERS:
            keeps_sign = T.is_unsigned_integer(kind) or to.startswith("Int")
            return bool(keeps_sign and _INTEGERS[to].bit_width > kind.bit_width)
    return bool(kind == pa.float32() and to == "Float64")


def _scalar(node: Any) -> pa.Scalar | None:
    match node:
        case {"Literal": {"Scalar": {"Binary": list(value)}}}:
            return pa.scalar(bytes(value))
        case {"Literal": {"Scalar": {"Decimal": [digits, _, scale]}}}:
            return pa.scalar(decimal.Decimal(f"{digits}e{-scale}"), pa.decimal128(38, scale))
        case {"Literal": {"Scalar": {"Datetime": [count, unit, zone]}}}:
            return pa.scalar(count, pa.timestamp(_UNITS[unit], "UTC" if zone else None))
        case {"Literal": {"Scalar": {"Duration": [count, unit]}}}:
            return pa.scalar(count, pa.duration(_UNITS[unit]))
        case {"Literal": {"Scalar": dict(scalar)}} if scalar.keys() <= _PLAIN.keys():
            # JSON has null for an infinity or a NaN.
            ((name, value),) = scalar.items()
            return pa.scalar(value, _PLAIN[name])
    return None


def _item(scalar: pa.Scalar) -> Any:
    """Python's types for times lack range and nanoseconds."""
    return scalar if T.is_temporal(scalar.type) else scalar.as_py()


def _pattern(test: Any, text: pa.Scalar | None) -> bytes | None:
    if text is None or _family(text.type) != "string":
        return None
    plain = like_text(text.as_py().encode())
    match test:
        case "StartsWith":
            return plain + b"%"
        case "EndsWith":
            return b"%" + plain
        case {"Contains": {"literal": is_literal}}:
            if is_literal or not re.search(r"[\\.+*?()|\[\]{}^$]", text.as_py()):
                return b"%" + plain + b"%"
    return None
