"""parquetry as the scan under DuckDB."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

try:
    import duckdb
    import pyarrow as pa
    from duckdb._sources import ArrowScanSource, nodes
except ImportError as error:
    raise ImportError(
        "parquetry.duckdb needs DuckDB 2 and pyarrow: pip install 'parquetry[duckdb]'"
    ) from error

from parquetry._engine import MOST_DEPTH, EngineFiles, comparison, membership
from parquetry._tree import Tree, join

if TYPE_CHECKING:
    from collections.abc import Sequence

    from parquetry._source import Sources

__all__ = ["read_parquet"]

# One of DuckDB's threads takes a whole batch. This is the size of its own row groups.
_BATCH_ROWS = 122_880


def read_parquet(
    source: Sources, connection: duckdb.DuckDBPyConnection | None = None, **options: Any
) -> duckdb.DuckDBPyRelation:
    """A relation whose columns and filters reach parquetry, so that only matching rows leave a GPU.

    Args:
        source: As for `parquetry.read`. Its files are listed and their footers read now.
        connection: Default: DuckDB's default connection.
        options: Arguments of `parquetry.Reader` but `columns` and `filters`, and a scan's limits.
    """
    # DuckDB takes no shredded Variant from Arrow.
    options.setdefault("unshred_variants", True)
    # DuckDB takes a dictionary as plain VARCHAR, and then groups and joins by it sooner.
    files = EngineFiles(source, options, dictionaries=True)
    return duckdb.from_arrow(_Source(files), connection=connection)


class _Source(ArrowScanSource):  # type: ignore[misc]
    """A plain Arrow stream would be told no columns and no filters."""

    schema_is_stable = True

    def __init__(self, files: EngineFiles) -> None:
        super().__init__(files)
        self._files = files
        self._schema = pa.schema(map(_as_duckdb_has_it, files.schema))

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.stream(None, [])[0]

    def rows(self) -> int:
        return self._files.reader.num_rows

    def accepts(self, predicate: nodes.Node) -> bool:
        return self._tree(predicate) is not None

    def stream(
        self, columns: Sequence[int] | None, filters: Sequence[nodes.Node]
    ) -> tuple[object, bool]:
        schema = self._schema
        if columns is not None:
            schema = pa.schema([schema.field(index) for index in columns])
        batches = self._files.batches(schema, self._joined("and", filters) if filters else None)
        slices = (
            batch.slice(start, _BATCH_ROWS)
            for batch in batches
            for start in range(0, batch.num_rows, _BATCH_ROWS)
        )
        return pa.RecordBatchReader.from_batches(schema, slices).__arrow_c_stream__(), True

    def _joined(self, operator: str, parts: Sequence[nodes.Node], depth: int = 0) -> Tree | None:
        """A long chain is a deep tree in DuckDB, so it is taken apart without recursion."""
        trees = []
        pending = list(reversed(parts))
        while pending:
            node = pending.pop()
            if isinstance(node, nodes.Binary) and node.op.lower() == operator:
                pending += [node.right, node.left]
            elif (tree := self._tree(node, depth + 1)) is not None:
                trees.append(tree)
            else:
                return None
        return join(operator, *trees)

    def _tree(self, node: nodes.Node, depth: int = 0) -> Tree | None:
        """None unless it means the same to parquetry."""
        match node:
            case nodes.Binary(op="AND" | "OR") if depth < MOST_DEPTH:
                return self._joined(node.op.lower(), [node], depth)
            case nodes.Unary("NOT", operand) if depth < MOST_DEPTH:
                return self._joined("not", [operand], depth)
            case nodes.Postfix("IS NULL" | "IS NOT NULL", nodes.Col(path)):
                if column := self._files.filter_column(path):
                    return column[0], node.op.lower().removesuffix(" null"), None
            case nodes.Binary(sign, nodes.Col(path), nodes.Lit() as literal):
                column = self._files.filter_column(path)
                if column and (value := _value(literal, column[1])) is not None:
                    return comparison(*column, sign, value)
            case nodes.In(nodes.Col(path), literals):
                if column := self._files.filter_column(path):
                    values = [_value(literal, column[1]) for literal in literals]
                    return None if any(v is None for v in values) else membership(*column, values)
        return None


def _as_duckdb_has_it(field: pa.Field) -> pa.Field:
    """Its Parquet reader converts these."""
    kind = field.type
    if pa.types.is_decimal256(kind):
        kind = pa.float64() if kind.precision > 38 else pa.decimal128(kind.precision, kind.scale)
    elif kind in (pa.timestamp("s"), pa.timestamp("ms")):
        kind = pa.timestamp("us")
    elif kind == pa.float16():
        kind = pa.float32()
    return field.with_type(kind)


def _value(literal: nodes.Lit, kind: pa.DataType) -> Any:
    """None unless both it and the column's values reach DuckDB and parquetry unchanged."""
    is_rounded = getattr(kind, "unit", None) == "ns" or pa.types.is_decimal256(kind)
    if is_rounded or isinstance(kind, pa.BaseExtensionType) or not nodes.exact_value(literal):
        return None
    if literal.type == "TIMESTAMP WITH TIME ZONE":
        return pa.scalar(literal.value, pa.timestamp("us", "UTC"))
    return literal.value
