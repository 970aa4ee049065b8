"""`variant_fields`, in the extension module's terms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from parquetry import _core

if TYPE_CHECKING:
    from parquetry._options import ArrowSchemaLike

    VariantFields: TypeAlias = Mapping[str, tuple[str, str, ArrowSchemaLike | str]]


def plain_fields(given: Any) -> dict[str, tuple[str, str, str]]:
    """With each type as text, so that they can be pickled and never change."""
    if not isinstance(given, Mapping):
        raise TypeError('variant_fields must be a dict, such as {"id": ("event", "$.id", "int64")}')
    return {name: _plain_field(name, field) for name, field in given.items()}


def _plain_field(name: object, field: object) -> tuple[str, str, str]:
    if isinstance(field, (tuple, list)) and len(field) == 3:
        column, path, kind = field
        if hasattr(kind, "__arrow_c_schema__"):
            kind = _core.type_text(kind.__arrow_c_schema__())
        if all(isinstance(part, str) for part in (name, column, path, kind)):
            return column, path, kind
    raise TypeError(
        "variant_fields must give each name a column, a path, and a pyarrow type or its name, "
        f"and has {name!r}: {field!r}"
    )
