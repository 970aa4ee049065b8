"""Delta tables. `deltalake` replays the log, and this module is imported only for one."""

from __future__ import annotations

import base64
import os
import re
import uuid
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable

from parquetry._lake import FileRows, Layout, Store, TableVersion
from parquetry._lake_parts import (
    FIELD_ID,
    STORED_NAME,
    Field,
    bitmap_of,
    change_fields,
    from_library,
    read_ranges,
    refuse,
    texts_of,
    unframe_vector,
)
from parquetry._secrets import without_secrets

if TYPE_CHECKING:
    from deltalake.table import ProtocolVersions

_READER_VERSION = 3
_READER_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"),
    *("typeWidening", "typeWidening-preview", "variantType", "variantType-preview"),
}
# s3fs's options, and deltalake's names for them.
_S3_OPTIONS = {
    "key": ("access_key_id",),
    "secret": ("secret_access_key",),
    "token": ("session_token", "token"),
    "endpoint_url": ("endpoint_url", "endpoint"),
    "region_name": ("region",),
    "anon": ("skip_signature",),
}
# The Z85 of deletion vectors is base 85 with another alphabet.
_FROM_Z85 = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~",
)


def is_at(url: str, store: Store) -> bool:
    """Whether a URL that deltalake can open is a table's folder."""
    from parquetry._url import resolve

    if not re.match("(file|s3a?|gs|az|abfss?)://", url):
        return False
    folder = resolve(url, store.storage_options, None)
    return bool(folder.system.isdir(folder.path.rstrip("/") + "/_delta_log"))


def version_of(source: str | DeltaTable, store: Store) -> TableVersion:
    name = without_secrets(source if isinstance(source, str) else source.table_uri)
    if isinstance(source, str):
        options = _for_deltalake(source, store.storage_options or {})
        table = from_library(name, lambda: DeltaTable(source, None, options))
    else:
        table = source
        store = store if store.is_given else Store(_for_fsspec(table))
    protocol, metadata = table.protocol(), table.metadata()
    mapping = _column_mapping(name, protocol, metadata.configuration)
    schema = change_fields(table.schema().to_arrow(), lambda field: _mapped(field, mapping))

    # Oldest first, and in one order for every process that opens this version.
    actions = pa.table(from_library(name, table.get_add_actions))
    unused = {"min", "max", "null_count"}
    actions = actions.select([each for each in actions.column_names if each not in unused])
    actions = actions.sort_by([("modification_time", "ascending"), ("path", "ascending")])
    root = _location("", table.table_uri).rstrip("/")
    paths = [_location(root, path) for path in actions["path"].to_pylist()]
    keys = metadata.partition_columns
    columns = [texts_of(actions["partition"].combine_chunks().field(key)) for key in keys]
    deleted = [b""] * len(paths)
    if "deletionVectors" in (protocol.reader_features or ()):
        deleted = _bitmaps(store, root, paths, actions["deletion_vector"].to_pylist())
    files = [
        (path, FileRows(tuple(values), bitmap))
        for path, bitmap, *values in zip(paths, deleted, *columns, strict=True)
    ]
    return TableVersion(Layout(schema, keys, []), store, files)


def _column_mapping(name: str, protocol: ProtocolVersions, configuration: dict[str, str]) -> str:
    """Also refuses what the protocol asks of a reader, and parquetry doesn't do."""
    version, features = protocol.min_reader_version, set(protocol.reader_features or ())
    if version > _READER_VERSION:
        raise refuse(name, f"Delta's reader version {version}")
    if unknown := sorted(features - _READER_FEATURES):
        raise refuse(name, f"the Delta feature {' and '.join(unknown)}")
    if version != 2 and "columnMapping" not in features:
        return "none"
    mode = configuration.get("delta.columnMapping.mode", "none").lower()
    if mode not in {"none", "name", "id"}:
        raise refuse(name, f"the column mapping mode {mode!r}")
    return mode


def _mapped(field: Field, mode: str) -> Field:
    own = dict(field.metadata)
    metadata = [pair for pair in field.metadata if pair[0] != FIELD_ID]
    if mode != "none" and (name := own.get(b"delta.columnMapping.physicalName")):
        metadata.append((STORED_NAME, name))
    if mode == "id" and (number := own.get(b"delta.columnMapping.id")):
        metadata.append((FIELD_ID, number))
    return field._replace(metadata=metadata)


def _location(root: str, uri: str) -> str:
    """The log's paths are URIs, which are escaped and may be relative."""
    path = unquote(uri, errors="surrogateescape")
    if local := re.match("file:(//(localhost)?)?(?=/)", uri):
        return path[local.end() :]
    return path if re.match(r"[\w+.-]+://", uri) else os.path.join(root, path)


def _bitmaps(store: Store, root: str, paths: list[str], vectors: list[Any]) -> list[bytes]:
    bitmaps = [b""] * len(vectors)
    stored = {}
    for index, vector in enumerate(vectors):
        if vector is None:
            continue
        kind, text, size = vector["storageType"], vector["pathOrInlineDv"], vector["sizeInBytes"]
        if kind == "i":
            bitmaps[index] = bitmap_of(paths[index], _from_z85(paths[index], text)[:size])
            continue
        if kind == "u":
            identity = uuid.UUID(bytes=_from_z85(paths[index], text[-20:].rjust(20)))
            name = os.path.join(root, text[:-20], f"deletion_vector_{identity}.bin")
        elif kind == "p":
            name = _location(root, text)
        else:
            raise refuse(paths[index], f"a deletion vector of the storage type {kind!r}")
        stored[index] = (name, vector["offset"] or 0, size + 8)
    for index, framed in zip(stored, read_ranges(store, [*stored.values()]), strict=True):
        bitmaps[index] = unframe_vector(stored[index][0], framed)
    return bitmaps


def _from_z85(name: str, text: str) -> bytes:
    return from_library(name, lambda: base64.b85decode(text.translate(_FROM_Z85)))


def _for_deltalake(url: str, given: dict[str, Any]) -> dict[str, str]:
    given = {**given, **given.get("client_kwargs", {})}
    known = {"client_kwargs", *_S3_OPTIONS} if url.startswith("s3") else set()
    if "://" in url and (unknown := sorted(given.keys() - known)):
        raise ValueError(
            f"deltalake has its own names for storage options such as {unknown[0]!r}: give it "
            "those, and pass its DeltaTable in place of the URL"
        )
    options = {
        f"aws_{names[0]}": "true" if value is True else value
        for option, names in _S3_OPTIONS.items()
        if (value := given.get(option))
    }
    if options.get("aws_endpoint_url", "").startswith("http://"):
        options["aws_allow_http"] = "true"
    return options


def _for_fsspec(table: DeltaTable) -> dict[str, Any]:
    if not table.table_uri.startswith("s3"):
        return {}
    own = (table._storage_options or {}).items()
    given = {name.lower().removeprefix("aws_"): value for name, value in own}
    options: dict[str, Any] = {
        option: given[name]
        for option, names in _S3_OPTIONS.items()
        for name in names
        if name in given
    }
    if "anon" in options:
        options["anon"] = options["anon"].lower() == "true"
    if "region_name" in options:
        options["client_kwargs"] = {"region_name": options.pop("region_name")}
    return options
