"""A part of a planned read, and how it becomes a source again."""

from __future__ import annotations

import os
import pickle
import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from parquetry import _core

if TYPE_CHECKING:
    from collections.abc import Sequence

    from parquetry._lake import FileRows, Layout
    from parquetry._url import Version


class Shared(NamedTuple):
    """What all splits of a plan have in common."""

    options: dict[str, Any]
    keys: list[tuple[str, str, bool, bool]]
    forms: list[bytes]
    spare_forms: list[bytes]
    table: Layout | None

    def pack(self) -> bytes:
        return zlib.compress(pickle.dumps(tuple(self)))


class Remote(NamedTuple):
    # Pickled, so that each process makes its own: a forked one can't use its parent's.
    system: bytes
    path: str
    url: str
    version: Version | None


class PlannedFile(NamedTuple):
    # A path is absolute, as a worker may run in another folder.
    place: bytes | Remote
    name: bytes
    fingerprint: int
    partitions: tuple[str | None, ...]
    # In a table, they take the place of those.
    rows: FileRows | None


@dataclass(frozen=True, repr=False)
class Split:
    """Some row groups of a `plan`. `read` and `scan` take one, or a list of them in any order.

    Attributes:
        num_rows: Their rows, before the filter, and without a table's deleted ones.
        num_bytes: The stored bytes of their wanted and filtered columns.
    """

    num_rows: int
    num_bytes: int
    _shared: bytes
    # Each file with its row groups. A split without any has at most one file, for the schema.
    _parts: tuple[tuple[PlannedFile, tuple[int, ...]], ...]

    @property
    def row_groups(self) -> list[tuple[str, int]]:
        """Each one's file, and its index in that file."""
        return [(os.fsdecode(file.name), index) for file, some in self._parts for index in some]

    def __repr__(self) -> str:
        sizes = f"{len(self.row_groups)} row groups, {self.num_rows} rows, {self.num_bytes} bytes"
        return f"<parquetry.Split: {sizes}>"


def as_splits(source: object) -> Sequence[Split]:
    """Empty if the source is anything else."""
    items = source if isinstance(source, (list, tuple)) else [source]
    splits = [item for item in items if isinstance(item, Split)]
    if splits and len(splits) != len(items):
        raise TypeError("splits can't be read together with other sources")
    if any(split._shared != splits[0]._shared for split in splits):
        raise ValueError("splits that are read together must come from one plan")
    return splits


def open_splits(splits: Sequence[Split]) -> tuple[_core.Source, dict[str, Any]]:
    """Their source, in which each file comes once, and the options that the plan has set."""
    options, keys, forms, spare_forms, table = pickle.loads(zlib.decompress(splits[0]._shared))
    places: dict[PlannedFile, int] = {}
    groups: list[tuple[int, int]] = []
    for split in splits:
        for file, indexes in split._parts:
            place = places.setdefault(file, len(places))
            groups += [(place, index) for index in indexes]
    files = [
        (source, file.name, file.fingerprint, file.partitions)
        for source, file in zip(_open_files(list(places)), places, strict=True)
    ]
    native = _core.planned_source(files, keys, groups, forms, spare_forms)
    return native if table is None else table.apply(native, [file.rows for file in places]), options


def _open_files(files: list[PlannedFile]) -> list[_core.Source]:
    remote = [file.place for file in files if isinstance(file.place, Remote)]
    opened = iter(_open_remote(remote) if remote else [])
    return [
        next(opened) if isinstance(file.place, Remote) else _core.Source.from_path(file.place)
        for file in files
    ]


def _open_remote(files: list[Remote]) -> list[_core.Source]:
    from parquetry._ranges import Fetcher
    from parquetry._url import file_at

    systems = {pickled: pickle.loads(pickled) for pickled in {file.system for file in files}}
    fetcher = Fetcher()
    return [fetcher.add(file_at(systems[file.system], *file[1:])) for file in files]
