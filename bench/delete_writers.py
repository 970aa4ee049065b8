"""Commits the deletes that deltalake and pyiceberg can't write themselves. Tests use it too."""

from __future__ import annotations

import base64
import json
import string
import uuid
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestWriterV2,
)
from pyiceberg.typedef import Record
from pyroaring import BitMap64

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from pyiceberg.table import Table

LETTERS = string.digits + string.ascii_uppercase + string.ascii_lowercase
TO_Z85 = str.maketrans(
    LETTERS + "!#$%&()*+-;<=>?@^_`{|}~", LETTERS.swapcase() + ".-:+=^!/*?&<>()[]{}@%$#"
)


def z85(data: bytes) -> str:
    return base64.b85encode(data, pad=True).decode().translate(TO_Z85)


def vector_of(positions: Iterable[int]) -> bytes:
    bitmap = BitMap64(positions)
    bitmap.run_optimize()
    return (1681511377).to_bytes(4, "little") + bytes(bitmap.serialize())


def framed(vector: bytes) -> bytes:
    return len(vector).to_bytes(4, "big") + vector + zlib.crc32(vector).to_bytes(4, "big")


def delta_actions(folder: Path, kind: str) -> list[dict[str, Any]]:
    """All of that kind, oldest first."""
    logs = sorted(folder.glob("_delta_log/*.json"))
    actions = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
    return [action[kind] for action in actions if kind in action]


def commit_to_delta(folder: Path, actions: list[dict[str, Any]]) -> None:
    version = len(list(folder.glob("_delta_log/*.json")))
    text = "\n".join(map(json.dumps, actions))
    (folder / "_delta_log" / f"{version:020}.json").write_text(text)


def delete_from_delta(folder: Path, deleted: Mapping[str, list[int]], storage: str = "u") -> None:
    """Gives files, by their paths in the log, deletion vectors of that storage type."""
    adds = {add["path"]: add for add in delta_actions(folder, "add")}
    identity = uuid.uuid4()
    file = folder / f"deletion_vector_{identity}.bin"
    content = b"\1"
    features = {"readerFeatures": ["deletionVectors"], "writerFeatures": ["deletionVectors"]}
    actions: list[dict[str, Any]] = [
        {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}}
    ]
    for path, positions in deleted.items():
        vector = vector_of(positions)
        places = {"u": z85(identity.bytes), "p": file.resolve().as_uri(), "i": z85(vector)}
        descriptor = {
            "storageType": storage,
            "pathOrInlineDv": places[storage],
            "offset": None if storage == "i" else len(content),
            "sizeInBytes": len(vector),
            "cardinality": len(positions),
        }
        content += framed(vector)
        actions += [{"remove": adds[path]}, {"add": adds[path] | {"deletionVector": descriptor}}]
    file.write_bytes(content)
    commit_to_delta(folder, actions)


class DeleteManifestWriter(ManifestWriterV2):  # type: ignore[misc]
    def content(self) -> ManifestContent:
        return ManifestContent.DELETES


def commit_to_iceberg(table: Table, path: Path, rows: int, **facts: Any) -> None:
    """Adds a delete file. Without a `partition`, the table's first spec must have no fields."""
    partition = facts.pop("partition", ())
    spec = table.spec() if partition else table.specs()[0]
    facts = {"file_format": FileFormat.PARQUET, "content": DataFileContent.POSITION_DELETES} | facts
    file = DataFile.from_args(
        file_path=str(path),
        partition=Record(*partition),
        record_count=rows,
        file_size_in_bytes=path.stat().st_size,
        **facts,
    )
    file.spec_id = spec.spec_id
    with table.transaction() as change, change.update_snapshot().fast_append() as commit:
        manifest = table.io.new_output(str(path.with_suffix(".avro")))
        writer = DeleteManifestWriter(spec, table.schema(), manifest, commit.snapshot_id, "null")
        commit.new_manifest_writer = lambda spec: writer
        commit.append_data_file(file)


def new_path(table: Table) -> Path:
    return Path(table.location().removeprefix("file://"), f"{uuid.uuid4()}-deletes")


def delete_positions(table: Table, deleted: Mapping[str, list[int]], **facts: Any) -> None:
    paths = [path for path, positions in deleted.items() for _ in positions]
    rows = pa.table({"file_path": paths, "pos": [p for each in deleted.values() for p in each]})
    pq.write_table(rows, path := new_path(table))
    commit_to_iceberg(table, path, len(rows), **facts)


def delete_by_vectors(table: Table, deleted: Mapping[str, list[int]]) -> None:
    content, blobs = b"PFA1", []
    for data_file, positions in deleted.items():
        blob = framed(vector_of(positions))
        blobs.append(
            {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1}
            | {"offset": len(content), "length": len(blob)}
            | {"properties": {"referenced-data-file": data_file}}
        )
        content += blob
    footer = json.dumps({"blobs": blobs}).encode()
    path = new_path(table)
    path.write_bytes(content + b"PFA1" + footer + len(footer).to_bytes(8, "little") + b"PFA1")
    commit_to_iceberg(table, path, sum(map(len, deleted.values())), file_format=FileFormat.PUFFIN)


def delete_equal(table: Table, names: list[str], keys: Mapping[str, Any], **facts: Any) -> None:
    """`keys` has the values of those columns, or of the structs around them."""
    rows = pa.table(keys, schema_to_pyarrow(table.schema().select(*names)))
    pq.write_table(rows, path := new_path(table))
    ids = [table.schema().find_field(name).field_id for name in names]
    content = DataFileContent.EQUALITY_DELETES
    commit_to_iceberg(table, path, len(rows), content=content, equality_ids=ids, **facts)
