"""The tree that every form of a filter becomes. It holds plain values, and can be pickled."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

Condition = tuple[str, str, Any]
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(frozen=True)
class Column:
    """In place of a condition's value."""

    name: str


@dataclass(frozen=True)
class Join:
    """Without parts, "and" is true and "or" is false."""

    operator: str  # "and", "or" or "not"
    parts: list[Tree]


Tree = Condition | Join


def join(operator: str, *parts: Tree) -> Join:
    """It takes in the parts of its like, so that a long chain is no deep tree."""
    flat: list[Tree] = []
    for part in parts:
        is_like = isinstance(part, Join) and part.operator == operator != "not"
        flat += part.parts if isinstance(part, Join) and is_like else [part]
    return Join(operator, flat)


def compare(left: Any, sign: str, right: Any) -> Condition | None:
    """None if neither is a Column."""
    if isinstance(left, Column):
        return left.name, sign, right
    return (right.name, MIRRORED.get(sign, sign), left) if isinstance(right, Column) else None


def named_columns(tree: Tree) -> set[str]:
    if isinstance(tree, Join):
        return {name for part in tree.parts for name in named_columns(part)}
    column, _, value = tree
    return {column, value.name} if isinstance(value, Column) else {column}


def like_text(text: bytes) -> bytes:
    """The pattern that matches just this text."""
    return re.sub(rb"[%_\\]", rb"\\\g<0>", text)
