"""The row groups of a dataset, and a Reader for them in whatever process it has come to."""

from __future__ import annotations

import dataclasses
import os
from typing import TYPE_CHECKING, Any

from parquetry._options import DECRYPTING
from parquetry._reader import Reader
from parquetry._split import Remote, Split, as_splits

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

    from parquetry._metadata import RowGroupMetadata


class RowGroups:
    """Those that have rows, and that the filters don't rule out. They are numbered from 0."""

    def __init__(self, source: Any, columns: Iterable[str] | None, options: dict[str, Any]) -> None:
        reader = Reader(source, columns, **options)
        footers = reader.metadata.row_groups
        if given := as_splits(source):
            splits = [
                dataclasses.replace(split, _parts=((file, (index,)),))
                for split in given
                for file, indexes in split._parts
                for index in indexes
            ]
            numbers = list(range(len(splits)))
        else:
            splits = [split for split in reader.plan() if split.num_rows]
            numbers = _numbers(reader, splits)
        self._splits = splits
        self._decrypting = {name: options.get(name) for name in DECRYPTING}
        self._is_remote = any(isinstance(split._parts[0][0].place, Remote) for split in splits)
        self.rows = [footers[number].num_rows for number in numbers]
        self.options: dict[str, Any] = _unlocked(reader)._defaults
        self._open = {self._owner(): (reader, dict(enumerate(numbers)))}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_open": {}}

    def reader(self, needed: Collection[int] | None = None) -> tuple[Reader, dict[int, int]]:
        """A Reader that has these row groups, or all, and its number for each.

        A process that has only the plan first opens just the files that it needs. If it comes to
        need others, it opens all, and keeps them.
        """
        everything = range(len(self._splits))
        needed = everything if needed is None else needed
        known = self._open.get(self._owner())
        if known is None or not all(group in known[1] for group in needed):
            groups = sorted(needed) if known is None else everything
            reader = _unlocked(
                Reader([self._splits[group] for group in groups], **self._decrypting)
            )
            reader._defaults |= self.options
            known = reader, {group: number for number, group in enumerate(groups)}
            self._open[self._owner()] = known
        return known

    def _owner(self) -> int:
        """A forked child may use its parent's Reader only for local files."""
        return os.getpid() if self._is_remote else 0

    def footers(self) -> list[RowGroupMetadata]:
        reader, numbers = self.reader()
        return [reader.metadata.row_groups[number] for number in numbers.values()]


def _numbers(reader: Reader, splits: list[Split]) -> list[int]:
    """The Reader's number for each split's one row group. A file may be listed more than once."""
    files = reader.metadata.files
    listed = enumerate((file.name, i) for file in files for i in range(file.num_row_groups))
    wanted = (split.row_groups[0] for split in splits)
    return [next(n for n, group in listed if group == each) for each in wanted]


def _unlocked(reader: Reader) -> Reader:
    """Make a plan's options mere defaults, as the surveys read other columns."""
    reader._defaults |= reader._planned or {}
    reader._planned = None
    return reader
