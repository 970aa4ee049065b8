"""A pyarrow.compute expression as a filter's tree."""

from __future__ import annotations

from typing import Any, NamedTuple

from parquetry import _core
from parquetry._tree import COMPARISONS, Column, Join, Tree, compare, join, like_text

_SIGNS = dict(
    zip(
        ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
        COMPARISONS,
        strict=True,
    )
)
_PATTERNS = {"starts_with": b"%s%%", "ends_with": b"%%%s", "match_substring": b"%%%s%%"}
_MATCH_NULLS = 0


class _Value(NamedTuple):
    scalar: Any


def from_expression(expression: Any) -> Tree:
    """Arrow shows an expression's parts only when it pickles one.

    That gives a record batch of the literals and options. Its metadata has the calls, in order.
    """
    import pyarrow as pa

    try:
        batch = pa.ipc.open_file(expression.__reduce__()[1][0]).get_batch(0)
    except pa.ArrowNotImplementedError:
        raise ValueError("filters must name their columns, and not number them") from None
    # pyarrow's own metadata is a dict, which loses repeated keys.
    described: Any = _core.describe_schema(batch.select([]).schema.__arrow_c_schema__())
    steps = iter(described[5])
    calls: list[list[Any]] = [[]]
    for key, value in steps:
        if key == b"call":
            calls.append([])
        elif key == b"end":
            arguments = calls.pop()
            calls[-1].append(_call(value.decode(), arguments))
        elif key == b"field_ref":
            calls[-1].append(Column(value.decode()))
        elif key == b"nested_field_ref":
            calls[-1].append(Column(".".join(next(steps)[1].decode() for _ in range(int(value)))))
        else:
            scalar = batch.column(int(value))[0]
            calls[-1].append(_Value(scalar) if key == b"literal" else scalar)
    return _boolean(calls[0][0])


def _boolean(part: Any) -> Tree:
    if isinstance(part, Column):
        return part.name, "==", True
    if not isinstance(part, _Value):
        tree: Tree = part
        return tree
    if not isinstance(truth := part.scalar.as_py(), bool):
        raise ValueError(f"filters must be conditions; found the value {truth!r}")
    return Join("and" if truth else "or", [])


def _call(function: str, arguments: list[Any]) -> Tree:
    match function, arguments:
        case "and_kleene" | "or_kleene" | "invert", _:
            operator = "not" if function == "invert" else function.removesuffix("_kleene")
            return join(operator, *map(_boolean, arguments))
        case _, [Column() | _Value(), Column() | _Value()] if function in _SIGNS:
            left, right = (part.scalar if isinstance(part, _Value) else part for part in arguments)
            if found := compare(left, _SIGNS[function], right):
                return found
        case "is_valid", [Column(name)]:
            return name, "is not", None
        case "is_nan", [Column(name)]:
            return name, "!=", Column(name)
        case "is_null", [Column(name), options]:
            if options["nan_is_null"].as_py():
                return join("or", (name, "is", None), (name, "!=", Column(name)))
            return name, "is", None
        case "is_in", [Column(name), options]:
            values = options["value_set"].values
            nulls = options["null_matching_behavior"].as_py() == _MATCH_NULLS
            return name, "in", values if nulls else values.drop_null()
        case _, [Column(name), options] if function in _PATTERNS or function == "match_like":
            if options["ignore_case"].as_py():
                raise ValueError(f"filters can't have ignore_case in pyarrow's {function!r}")
            text = options["pattern"].as_buffer().to_pybytes()
            if function in _PATTERNS:
                text = _PATTERNS[function] % like_text(text)
            return name, "like", text
    raise ValueError(
        f"filters can't have this use of pyarrow's {function!r}: "
        "a condition tests a column itself, against values or another column"
    )
