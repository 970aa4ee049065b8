"""What Delta and Iceberg tables have in common: schemas, partition values and deletion vectors."""

from __future__ import annotations

import os
import zlib
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import pyarrow as pa

from parquetry._errors import CorruptFileError, UnsupportedError
from parquetry._options import copy_schema
from parquetry._ranges import ask, in_file

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from parquetry._lake import Store

_T = TypeVar("_T")

FIELD_ID = b"PARQUET:field_id"
STORED_NAME = b"parquetry:stored_name"
_REQUESTS = 32
_VECTOR_MAGIC = bytes.fromhex("d1d33964")


class Field(NamedTuple):
    """A field as `_core.describe_schema` gives it. The schema itself is a struct."""

    name: bytes
    format: bytes
    index_format: bytes
    nullable: bool
    ordered: bool
    metadata: list[tuple[bytes, bytes]]
    children: list[Any]


def change_fields(schema: Any, change: Callable[[Field], Field]) -> tuple[object, ...]:
    """The description of an Arrow schema in which each field, at any depth, is changed."""

    def with_children(field: Field) -> tuple[object, ...]:
        children = [with_children(change(Field(*child))) for child in field.children]
        return tuple(field._replace(children=children))

    description: Any = copy_schema("schema", schema).description
    return with_children(Field(*description))


def texts_of(values: pa.Array | pa.ChunkedArray) -> list[bytes | None]:
    """As C++'s TableFile::values."""
    if pa.types.is_decimal(values.type):
        return [None if each is None else f"{each:f}".encode() for each in values.to_pylist()]
    if "binary" not in str(values.type):
        values = values.cast(pa.string())
    texts: list[bytes | None] = values.cast(pa.binary()).to_pylist()
    return texts


def refuse(name: str, feature: str) -> Exception:
    return in_file(UnsupportedError, name, f"the table uses {feature}, which parquetry can't read")


def from_library(name: str, call: Callable[[], _T]) -> _T:
    """What a table's own library raises becomes a SourceError. It has tried again by itself."""
    return ask(call, name, name, retry=False)


def read_ranges(store: Store, ranges: Sequence[tuple[str, int, int]]) -> list[bytes]:
    """Each is a file, an offset and a size. A file's ranges are read as one, as a commit puts its
    deletion vectors side by side."""
    spans: dict[str, tuple[int, int]] = {}
    for name, offset, size in ranges:
        begin, end = spans.get(name, (offset, offset))
        spans[name] = min(begin, offset), max(end, offset + size)

    def is_local(name: str) -> bool:
        return store.filesystem is None and "://" not in name

    def read(name: str, begin: int, end: int) -> bytes:
        if is_local(name):
            with open(name, "rb") as file:
                file.seek(begin)
                return file.read(min(end - begin, os.path.getsize(name)))
        from parquetry._url import UrlFile, as_fsspec, resolve

        system = None if store.filesystem is None else as_fsspec(store.filesystem)
        remote = resolve(name, store.storage_options, system)
        return b"".join(UrlFile.read(remote, begin, end - begin))

    def span_of(name: str) -> bytes:
        return ask(lambda: read(name, *spans[name]), name, name)

    with ThreadPoolExecutor(_REQUESTS) as pool:
        parts = (map if all(map(is_local, spans)) else pool.map)(span_of, spans)
        read_spans = {name: memoryview(part) for name, part in zip(spans, parts, strict=True)}
    return [bytes(read_spans[name][at - spans[name][0] :][:size]) for name, at, size in ranges]


def unframe_vector(name: str, framed: bytes) -> bytes:
    """The bitmap of a stored deletion vector, which lies between its size and its checksum."""
    vector = framed[4:-4]
    if int.from_bytes(framed[:4], "big") != len(vector):
        raise in_file(CorruptFileError, name, "a deletion vector has another size than the log's")
    if int.from_bytes(framed[-4:], "big") != zlib.crc32(vector):
        raise in_file(CorruptFileError, name, "a deletion vector doesn't match its checksum")
    return bitmap_of(name, vector)


def bitmap_of(name: str, vector: bytes) -> bytes:
    if not vector.startswith(_VECTOR_MAGIC):
        raise refuse(name, f"a deletion vector with the magic number {vector[:4].hex()}")
    return vector[len(_VECTOR_MAGIC) :]
