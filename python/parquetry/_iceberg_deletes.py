"""Iceberg's three kinds of deletes, as one bitmap for each data file."""

from __future__ import annotations

import array
import collections
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.manifest import DataFileContent, FileFormat
from pyiceberg.schema import index_by_id, prune_columns
from pyiceberg.table.puffin import PuffinFile
from pyroaring import BitMap64

from parquetry._errors import CorruptFileError
from parquetry._lake import FileRows, Layout, TableVersion
from parquetry._lake_parts import Field, from_library, read_ranges, unframe_vector
from parquetry._options import copy_schema
from parquetry._ranges import in_file
from parquetry._read import scan

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from pyiceberg.manifest import ManifestEntry

    from parquetry._iceberg import Files

# Columns that are added to a table's own.
_FILE, _POSITION = "parquetry file", "parquetry position"
_POSITION_DELETES = pa.schema([("file_path", pa.string(), False), ("pos", pa.int64(), False)])


def deleted_rows(
    files: Files, data: list[ManifestEntry], removals: list[ManifestEntry]
) -> list[BitMap64]:
    deleted = [BitMap64() for _ in data]
    partitions = {_partition(entry) for entry in data}
    vectors, by_position = {}, []
    by_equality = collections.defaultdict(list)
    for entry in removals if data else []:
        file = entry.data_file
        is_global = files.specs[file.spec_id].is_unpartitioned()
        if not is_global and _partition(entry) not in partitions:
            continue
        if file.content == DataFileContent.EQUALITY_DELETES:
            by_equality[frozenset(file.equality_ids or ()), is_global].append(entry)
        elif file.file_format == FileFormat.PUFFIN:
            vectors[file.file_path] = entry
        else:
            by_position.append(entry)
    _add_vectors(files, data, [*vectors.values()], deleted)
    _add_position_deletes(files, data, by_position, deleted)
    for (ids, is_global), entries in by_equality.items():
        _add_equality_deletes(files, data, entries, ids, is_global, deleted)
    for bitmap in deleted:
        bitmap.run_optimize()
    return deleted


def numbered_rows(
    table: TableVersion, columns: list[str], filters: Any = None, **options: Any
) -> Iterator[pa.Table]:
    """Batches with each row's file, by its index, and its position. No GPU is used, as `plan`
    comes here too."""
    description, partitions, defaults = table.layout
    schema = Field._make(description)
    index = tuple(Field(_FILE.encode(), b"i", b"n", False, False, [], []))
    description = tuple(schema._replace(children=[*schema.children, index]))
    files = [
        (name, rows._replace(values=(b"%d" % place, *rows.values)))
        for place, (name, rows) in enumerate(table.files)
    ]
    table = TableVersion(Layout(description, [_FILE, *partitions], defaults), table.store, files)
    options |= {"filters": filters, "position_column": _POSITION, "device": "cpu"}
    with scan(table, [*columns, _FILE], **options) as batches:
        yield from (batch.to_arrow() for batch in batches)


def add_positions(bitmaps: Sequence[BitMap64], rows: pa.Table) -> None:
    groups = rows.group_by(_FILE).aggregate([(_POSITION, "list")])
    for file, positions in zip(groups[_FILE].to_pylist(), groups[f"{_POSITION}_list"], strict=True):
        values = positions.values
        words = values.buffers()[1].slice(8 * values.offset, 8 * len(values))
        bitmaps[file].update(BitMap64(array.array("Q", words.to_pybytes())))


def _partition(entry: ManifestEntry) -> tuple[int, str]:
    """As text, in which a NaN equals itself."""
    return entry.data_file.spec_id, repr(entry.data_file.partition)


def _sequences(entries: Sequence[ManifestEntry]) -> pa.Array:
    return pa.array([entry.sequence_number or 0 for entry in entries], pa.int64())


def _add_vectors(
    files: Files, data: list[ManifestEntry], entries: list[ManifestEntry], deleted: list[BitMap64]
) -> None:
    """A Puffin file may keep a vector that was replaced, but by one that has all its positions."""
    places = {entry.data_file.file_path: place for place, entry in enumerate(data)}
    ranges = [(files.path(entry), 0, entry.data_file.file_size_in_bytes) for entry in entries]
    for (name, _, _), entry, content in zip(
        ranges, entries, read_ranges(files.store, ranges), strict=True
    ):
        puffin = from_library(name, lambda: PuffinFile(content))  # noqa: B023
        for blob in puffin.footer.blobs:
            place = places.get(blob.properties.get("referenced-data-file"))
            if place is None or data[place].sequence_number > entry.sequence_number:
                continue
            bitmap = unframe_vector(name, puffin.get_blob_payload(blob))
            deleted[place] |= from_library(name, lambda: BitMap64.deserialize(bitmap))  # noqa: B023


def _add_position_deletes(
    files: Files, data: list[ManifestEntry], entries: list[ManifestEntry], deleted: list[BitMap64]
) -> None:
    if not entries:
        return
    layout = Layout(copy_schema("schema", _POSITION_DELETES).description, [], [])
    table = TableVersion(layout, files.store, [(files.path(each), FileRows()) for each in entries])
    paths = pa.array([entry.data_file.file_path for entry in data])
    written, removed = _sequences(data), _sequences(entries)
    for rows in numbered_rows(table, ["file_path", "pos"], read_dictionary=["file_path"]):
        named = rows["file_path"].combine_chunks()
        targets = pc.index_in(named.dictionary, paths).take(named.indices)
        applies = pc.less_equal(written.take(targets), removed.take(rows[_FILE]))
        add_positions(deleted, pa.table({_FILE: targets, _POSITION: rows["pos"]}).filter(applies))


def _add_equality_deletes(
    files: Files,
    data: list[ManifestEntry],
    entries: list[ManifestEntry],
    ids: frozenset[int],
    is_global: bool,
    deleted: list[BitMap64],
) -> None:
    """One hash join of the data's keys with those of all delete files that have these columns."""
    scopes: dict[object, int] = {}

    def scope(entry: ManifestEntry) -> int:
        return scopes.setdefault(None if is_global else _partition(entry), len(scopes))

    newest: dict[int, int] = collections.defaultdict(int)
    for entry in entries:
        newest[scope(entry)] = max(newest[scope(entry)], entry.sequence_number)
    places = [i for i, entry in enumerate(data) if entry.sequence_number < newest[scope(entry)]]
    if not places:
        return
    older = [data[place] for place in places]

    # The columns may have been dropped since.
    schemas = [s for s in files.metadata.schemas if ids and ids <= index_by_id(s).keys()]
    if not schemas:
        cause = f"it deletes by the field IDs {sorted(ids)}, which no schema of the table has"
        raise in_file(CorruptFileError, files.path(entries[0]), cause)
    schema = prune_columns(max(schemas, key=lambda each: each.schema_id), set(ids))
    names = [schema.find_column_name(number) for number in ids]

    def read(some: list[ManifestEntry], filters: Any) -> pa.Table:
        batches = numbered_rows(
            files.version(schema, some), [f.name for f in schema.fields], filters
        )
        return _flattened(pa.concat_tables(batches))

    gone = read(entries, None)
    distinct = {name: pc.unique(gone[name]) for name in names}
    # These rule out row groups, and most rows. A null or a NaN would not match itself in them.
    filters = [
        (name, "in", values.to_pylist())
        for name, values in distinct.items()
        if not values.null_count
        and (pa.types.is_integer(values.type) or values.type == pa.string())
    ]
    rows = read(older, filters or None)

    def keyed(table: pa.Table, some: list[ManifestEntry]) -> dict[str, Any]:
        """A null equals a null here, and not in a join, so each value is given a number."""
        keys = {f"key {n}": pc.index_in(table[n], values) for n, values in distinct.items()}
        return keys | {"scope": pa.array(map(scope, some)).take(table[_FILE])}

    keys = keyed(gone, entries)
    last = pa.table(keys | {"removed": _sequences(entries).take(gone[_FILE])})
    last = last.group_by([*keys]).aggregate([("removed", "max")])
    found = pa.table(
        keyed(rows, older)
        | {
            "written": _sequences(older).take(rows[_FILE]),
            _FILE: pa.array(places).take(rows[_FILE]),
            _POSITION: rows[_POSITION],
        }
    ).join(last, [*keys], join_type="inner")
    add_positions(deleted, found.filter(pc.field("written") < pc.field("removed_max")))


def _flattened(table: pa.Table) -> pa.Table:
    """With a column for each field of a struct, and with extension types as they are stored."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    plain = [
        f.with_type(getattr(f.type, "storage_type", f.type)).with_nullable(True)
        for f in table.schema
    ]
    return table.cast(pa.schema(plain))
