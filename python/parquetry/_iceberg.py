"""Iceberg tables. `pyiceberg` reads the manifests, and this module is imported only for one."""

from __future__ import annotations

import re
import uuid
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import pyarrow as pa
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.expressions.visitors import bind, extract_field_ids, residual_evaluator_of
from pyiceberg.io.fsspec import FsspecFileIO, FsspecInputFile
from pyiceberg.io.pyarrow import expression_to_pyarrow, schema_to_pyarrow
from pyiceberg.manifest import DataFileContent, FileFormat, ManifestContent
from pyiceberg.schema import index_by_id, prune_columns
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import ManifestGroupPlanner, StaticTable, Table
from pyiceberg.transforms import IdentityTransform
from pyroaring import BitMap64

from parquetry import _iceberg_deletes as deletes
from parquetry._lake import FileRows, Layout, Store, TableVersion
from parquetry._lake_parts import (
    FIELD_ID,
    STORED_NAME,
    Field,
    change_fields,
    from_library,
    refuse,
    texts_of,
)
from parquetry._secrets import without_secrets
from parquetry._url import as_fsspec, resolve

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from pyiceberg.manifest import DataFile, ManifestEntry
    from pyiceberg.schema import Schema
    from pyiceberg.table import DataScan
    from pyiceberg.table.metadata import TableMetadata
    from pyiceberg.types import NestedField

# A read widens offsets by itself where it must.
_SMALL_FORMATS = {b"U": b"u", b"Z": b"z", b"+L": b"+l"}


def version_of(source: str | Table | DataScan, store: Store) -> TableVersion:
    table = _open_metadata(source, store) if isinstance(source, str) else source
    scan = table.scan() if isinstance(table, Table) else table
    name = without_secrets(scan.table_metadata.location)
    schema = scan.projection()
    data, removals = from_library(name, lambda: _entries(scan))
    for file in (entry.data_file for entry in data + removals):
        is_vector = file.content == DataFileContent.POSITION_DELETES
        if file.file_format not in {FileFormat.PARQUET, FileFormat.PUFFIN if is_vector else None}:
            raise refuse(name, f"{file.file_format.value} files")
        if file.key_metadata:
            raise refuse(name, "Iceberg's encryption")
    if data and not store.is_given:
        store = _store_of(scan, data[0].data_file.file_path)

    files = Files(scan.table_metadata, store)
    deleted = deletes.deleted_rows(files, data, removals)
    if scan.row_filter != AlwaysTrue():
        _delete_unmatched(files, scan, data, deleted)
    if scan.limit is not None:
        data = _first_rows(scan.limit, data, deleted)
    return files.version(schema, data, deleted)


class Files:
    """Makes sources of a table's data files, or of its equality delete files."""

    def __init__(self, metadata: TableMetadata, store: Store) -> None:
        self.metadata = metadata
        self.store = store
        self.specs = metadata.specs()
        mapping = metadata.name_mapping()
        self._names = None if mapping is None else dict(_mapped_names(mapping.root))

    def path(self, entry: ManifestEntry) -> str:
        """Iceberg doesn't escape its file: URLs."""
        return re.sub("^file:(//(localhost)?)?", "", entry.data_file.file_path)

    def version(
        self, schema: Schema, entries: Sequence[ManifestEntry], deleted: Sequence[BitMap64] = ()
    ) -> TableVersion:
        """`deleted` is by entry, as far as it goes."""
        for field in index_by_id(schema).values():
            if field.initial_default is not None and field not in schema.fields:
                path = schema.find_column_name(field.field_id)
                raise refuse(self.metadata.location, f"a default for the nested field {path!r}")
        partitions, defaults = {}, {}
        for field in schema.fields:
            places = self._identity_places(field)
            known = [entry.data_file.spec_id in places for entry in entries]
            if entries and all(known):
                partitions[field.name] = _values(field, places, entries)
            elif any(known) or field.initial_default is not None:
                defaults[field.name] = _values(field, places, entries)
        bitmaps = [bitmap.serialize() if bitmap else b"" for bitmap in deleted]
        bitmaps += [b""] * (len(entries) - len(bitmaps))
        columns = [*partitions.values(), *defaults.values()]
        files = [
            (self.path(entry), FileRows(tuple(values), bitmap))
            for entry, bitmap, *values in zip(entries, bitmaps, *columns, strict=False)
        ]
        description = change_fields(schema_to_pyarrow(schema), self._mapped)
        return TableVersion(Layout(description, [*partitions], [*defaults]), self.store, files)

    def _identity_places(self, field: NestedField) -> dict[int, int]:
        """By partition spec: where its files' partition tuples have this column's value."""
        return {
            spec.spec_id: place
            for spec in self.specs.values()
            for place, part in enumerate(spec.fields)
            if part.source_id == field.field_id and isinstance(part.transform, IdentityTransform)
        }

    def _mapped(self, field: Field) -> Field:
        metadata = field.metadata
        if self._names is not None and (number := dict(metadata).get(FIELD_ID)):
            names = self._names.get(int(number)) or [""]
            metadata = metadata + [(STORED_NAME, name.encode()) for name in names]
        return field._replace(
            format=_SMALL_FORMATS.get(field.format, field.format), metadata=metadata
        )


def _mapped_names(fields: Iterable[Any]) -> Iterable[tuple[int, list[str]]]:
    for field in fields:
        yield field.field_id, field.names
        yield from _mapped_names(field.fields)


def _values(
    field: NestedField, places: dict[int, int], entries: Sequence[ManifestEntry]
) -> list[bytes | None]:
    """Each file's value in its partition tuple, or else the default."""
    kind = schema_to_pyarrow(field.field_type)
    kind = getattr(kind, "storage_type", kind)

    def texts(values: list[Any]) -> list[bytes | None]:
        plain = [each.bytes if isinstance(each, uuid.UUID) else each for each in values]
        return texts_of(pa.array(plain, kind))

    files = [entry.data_file for entry in entries]
    known = iter(texts([f.partition[places[f.spec_id]] for f in files if f.spec_id in places]))
    (default,) = texts([field.initial_default])
    return [next(known) if file.spec_id in places else default for file in files]


def _entries(scan: DataScan) -> tuple[list[ManifestEntry], list[ManifestEntry]]:
    """The data files that may match, and all delete files. pyiceberg's own plan refuses equality
    deletes, and drops the sequence numbers that say which files they apply to."""
    snapshot = scan.snapshot()
    manifests = [] if snapshot is None else snapshot.manifests(scan.io)

    def entries(content: ManifestContent, row_filter: Any) -> list[ManifestEntry]:
        planner = ManifestGroupPlanner(
            scan.table_metadata, scan.io, row_filter, scan.case_sensitive
        )
        lists = planner.plan_manifest_entries([m for m in manifests if m.content == content])
        return [entry for each in lists for entry in each]

    data = entries(ManifestContent.DATA, scan.row_filter)
    return data, entries(ManifestContent.DELETES, AlwaysTrue())


def _delete_unmatched(
    files: Files, scan: DataScan, data: list[ManifestEntry], deleted: list[BitMap64]
) -> None:
    """A scan's rows are those that match its filter, wherever rows are counted or numbered."""
    schema = scan.update(selected_fields=("*",)).projection()
    bound = bind(schema, scan.row_filter, scan.case_sensitive)
    evaluators = {
        number: residual_evaluator_of(spec, scan.row_filter, scan.case_sensitive, schema)
        for number, spec in files.specs.items()
    }

    def may_have_others(file: DataFile) -> bool:
        # The evaluator finds a null unequal to any value, and a read finds no match for it.
        has_null = any(file.partition[i] is None for i in range(len(file.partition)))
        return has_null or evaluators[file.spec_id].residual_for(file.partition) != AlwaysTrue()

    places = [place for place, entry in enumerate(data) if may_have_others(entry.data_file)]
    data, deleted = [data[place] for place in places], [deleted[place] for place in places]
    tested = files.version(prune_columns(schema, extract_field_ids(bound)), data)
    kept = [BitMap64() for _ in data]
    for rows in deletes.numbered_rows(tested, [], expression_to_pyarrow(bound, schema)):
        deletes.add_positions(kept, rows)
    for entry, gone, matching in zip(data, deleted, kept, strict=True):
        gone |= matching.flip(0, entry.data_file.record_count)


def _first_rows(
    limit: int, data: list[ManifestEntry], deleted: list[BitMap64]
) -> list[ManifestEntry]:
    """The files that hold them. The later rows of the last are deleted."""
    for index, (entry, gone) in enumerate(zip(data, deleted, strict=True)):
        live = gone.flip(0, entry.data_file.record_count)
        if len(live) > limit:
            gone.add_range(live[limit], entry.data_file.record_count)
            return data[: index + 1]
        limit -= len(live)
    return data


class _StoreIO(FsspecFileIO):  # type: ignore[misc]
    """Reads manifests as the data files are read."""

    def __init__(self, store: Store) -> None:
        super().__init__({})
        self._options = store.storage_options
        self._system = None if store.filesystem is None else as_fsspec(store.filesystem)

    def new_input(self, location: str) -> FsspecInputFile:
        return FsspecInputFile(location, resolve(location, self._options, self._system).system)


def _open_metadata(location: str, store: Store) -> Table:
    def load() -> Table:
        io = _StoreIO(store)
        metadata = FromInputFile.table_metadata(io.new_input(location))
        return StaticTable(("table",), metadata, location, io, NoopCatalog("none"))

    return from_library(location, load)


def _store_of(scan: DataScan, location: str) -> Store:
    """With the credentials that the table has from its catalog."""
    address = urlsplit(location)
    if address.scheme in {"", "file"} or not scan.io.properties:
        return Store()
    io = FsspecFileIO(scan.io.properties)
    return Store(None, from_library(location, lambda: io.get_fs(address.scheme, address.hostname)))
