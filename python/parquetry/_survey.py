"""What a dataset learns before its first batch: its columns' forms, and the size of its rows."""

from __future__ import annotations

import math
import operator
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from parquetry._batches import mapped
from parquetry._categories import Collector
from parquetry._columns import (
    LISTS,
    STRINGS,
    entries_of,
    format_of,
    is_under,
    parts_by_name,
    parts_of,
)
from parquetry._forms import FORM_OPTIONS, Forms
from parquetry._options import OPENING, PLANNED, as_names, check_names
from parquetry._row_groups import RowGroups
from parquetry._split import as_splits

if TYPE_CHECKING:
    from collections.abc import Iterable

    from parquetry._table import Table

_NO_ROWS = "an epoch would have no batch: the files have no rows, or none that match the filters"
_SAMPLE_ROWS = 256
_WIDTHS = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4}


class Columns:
    """The files, and the forms of their columns."""

    def __init__(self, source: Any, columns: Iterable[str] | None, options: dict[str, Any]) -> None:
        check_names("ParquetDataset", options, OPENING, PLANNED, FORM_OPTIONS, frozenset({"pack"}))
        given = {name: options.pop(name) for name in {*FORM_OPTIONS, "pack"} & options.keys()}
        self.forms = forms = Forms(**given)
        if columns is not None:
            columns = as_names("columns", columns)
            named = set(columns)
            columns += [name for name in forms.stacked if not is_under(name, named)]
        elif forms.pack and not as_splits(source):
            columns = list(forms.pack)
        self.groups = RowGroups(source, columns, options)
        self.is_filtered = _is_filter(self.groups.options.get("filters"))
        reader, _ = self.groups.reader()
        # Then each distinct string is looked up once.
        stored = {column.path for column in reader.metadata.columns}
        if dictionaries := [name for name in forms.categories if name in stored]:
            known = self.groups.options.get("read_dictionary") or []
            self.groups.options["read_dictionary"] = [*known, *dictionaries]

        empty = reader.read(limit=0, device="cpu")
        forms.bind(empty)
        self._check_footers(empty)
        self.row_bytes = self._sample(empty)

    def _check_footers(self, empty: Table) -> None:
        """Read a row group in which the footer tells of an undeclared null, as a filter may leave
        that row out."""
        reader, numbers = self.groups.reader()
        parts, footers = parts_by_name(empty), self.groups.footers()
        declared = self.forms.with_nulls()
        for place, leaf in enumerate(reader.metadata.columns):
            # Under an ordinary list, an empty one counts as a null.
            name = leaf.path.removesuffix(".list.element").removesuffix(".list.item")
            if name not in parts or is_under(name, declared):
                continue
            if leaf.max_repetition_level != format_of(parts[name]).startswith("+w"):
                continue
            for group, footer in enumerate(footers):
                chunk = footer.chunks[place]
                if not chunk.codec or (chunk.statistics and chunk.statistics.null_count):
                    chosen = self._columns_for({name}, empty)
                    table = reader.read(chosen, row_groups=[numbers[group]], device="cpu")
                    self.forms.check_nulls(parts_by_name(table)[name])
                    break

    def _sample(self, empty: Table) -> float:
        """Settle the lengths of lists by the first rows, and give their tensors' bytes a row."""
        varies = any(
            format_of(entries_of(part)) in {*STRINGS, *LISTS, "+m"}
            for name, part in parts_by_name(empty).items()
            if name not in self.forms.categories
        )
        table = self.groups.reader()[0].read(limit=_SAMPLE_ROWS, device="cpu") if varies else empty
        if varies and not len(table):
            raise ValueError(_NO_ROWS)
        sizes = []

        def measure(tensor: torch.Tensor) -> None:
            rows = len(tensor) / len(table) if varies else 1
            sizes.append(rows * math.prod(tensor.shape[1:]) * tensor.element_size())

        mapped(measure, self.forms.of_table(table))
        return sum(sizes)

    def _columns_for(self, names: set[str], empty: Table) -> list[str]:
        """What to read for these parts."""
        options = self.groups.options
        tops = [
            top
            for top in empty.column_names
            if top not in (options.get("file_column"), options.get("position_column"))
            and any(part.name in names for part in parts_of(empty[top]))
        ]
        under = set(tops)
        return [name for name in options.get("columns") or tops if is_under(name, under)] or tops

    def read_through(self, device: str, bounds: np.ndarray | None = None) -> np.ndarray:
        """Find the categories that were not given. For a packed column, give how many items lie
        before each of these rows."""
        forms = self.forms
        wanted = [name for name in forms.categories if name not in forms.vocabularies]
        before = np.zeros(0 if bounds is None else len(bounds), np.int64)
        if not wanted and not forms.pack:
            return before
        reader, _ = self.groups.reader()
        empty = reader.read(limit=0, device="cpu")
        parts = parts_by_name(empty)
        collectors = {name: Collector(parts[name]) for name in wanted}
        rows = items = 0
        with reader.scan(self._columns_for({*wanted, *forms.pack}, empty), device=device) as tables:
            for table in tables:
                parts = parts_by_name(table)
                for name, collector in collectors.items():
                    collector.add(parts[name])
                if forms.pack and bounds is not None:
                    offsets = np.from_dlpack(table[0].offsets.to("cpu")).astype(np.int64)
                    inside = slice(*np.searchsorted(bounds, [rows, rows + len(table) + 1]))
                    before[inside] = items + offsets[bounds[inside] - rows]
                    rows, items = rows + len(table), items + offsets[-1]
        for name, collector in collectors.items():
            forms.vocabularies[name] = collector.vocabulary(
                name not in {*forms.nullable, *forms.fill}
            )
        return before


class TrainingPlan:
    """A dataset's files and columns, and all that it has read to begin. It can be pickled.

    Its row groups are cut into pieces, which are what an epoch orders and deals.
    """

    def __init__(
        self,
        source: Any,
        columns: Iterable[str] | None,
        options: dict[str, Any],
        window_bytes: int,
        window_pieces: int,
        device: str,
    ) -> None:
        if operator.index(window_bytes) <= 0 or operator.index(window_pieces) <= 1:
            raise ValueError("window_bytes must be above 0, and window_pieces above 1")
        self.window_bytes, self.window_pieces = int(window_bytes), int(window_pieces)
        self.columns = Columns(source, columns, options)
        if not self.columns.groups.rows:
            raise ValueError(_NO_ROWS)
        stored, row_bytes = np.array(self.columns.groups.rows), self._row_bytes()
        # In a small dataset they are smaller, so that each rank has several.
        most = np.minimum(window_bytes / row_bytes, stored.sum() / 2) / window_pieces
        counts = -(-stored // np.maximum(most, 1).astype(np.int64))
        # For each piece: its row group, and its rows there before the filter.
        self.group = np.repeat(np.arange(len(stored)), counts)
        place = np.arange(len(self.group)) - (counts.cumsum() - counts)[self.group]
        even, longer = (each[self.group] for each in np.divmod(stored, counts))
        self.begin = place * even + np.minimum(place, longer)
        self.end = self.begin + even + (place < longer)
        # Its rows after the filter. A packed dataset's size is in items, and else in those rows.
        self.rows = self._count_matches() if self.columns.is_filtered else self.end - self.begin
        if not self.rows.any():
            raise ValueError(_NO_ROWS)
        items = self.columns.read_through(device, np.concatenate([[0], self.rows.cumsum()]))
        self.sizes = np.diff(items) if self.columns.forms.pack else self.rows
        # A row that doesn't match still has its place in the mask.
        self.bytes = self.rows * row_bytes[self.group] + (self.end - self.begin)

    def _row_bytes(self) -> np.ndarray:
        """For each row group: the larger of the footer's and the sample's figure."""
        reader, _ = self.columns.groups.reader()
        names = set(self.columns.groups.options.get("columns") or ())
        widths = {
            place: leaf.type_length or _WIDTHS.get(leaf.physical_type, 8)
            for place, leaf in enumerate(reader.metadata.columns)
            if not names or is_under(leaf.path, names)
        }
        by_footer = [
            sum(
                max(group.chunks[place].uncompressed_size, group.chunks[place].num_values * width)
                for place, width in widths.items()
            )
            / max(group.num_rows, 1)
            for group in self.columns.groups.footers()
        ]
        # The shuffle has an int64 for each row.
        return np.maximum(by_footer, self.columns.row_bytes) + 8

    def _count_matches(self) -> np.ndarray:
        """Scan the filters' columns, and tell each match's piece by its file and position."""
        groups = self.columns.groups
        reader, numbers = groups.reader()
        file = groups.options.get("file_column") or "<file>"
        position = groups.options.get("position_column") or "<position>"
        options: dict[str, Any] = {"file_column": file, "position_column": position}
        options |= {"device": "cpu", "row_groups": [*numbers.values()]}
        rows = np.cumsum([0, *groups.rows])[self.group] + self.begin
        firsts = reader.take(rows, [], filters=None, **options)
        names = Collector(firsts[file])
        names.add(firsts[file])
        files = names.vocabulary(with_null=False)

        def places_of(table: Table) -> np.ndarray:
            return files.ids(table[file]).numpy() << 40 | np.from_dlpack(table[position])  # type: ignore[no-any-return]

        places, counts = places_of(firsts), np.zeros(len(rows), np.int64)
        # A file that is listed again needs another scan.
        repeats: Counter[int] = Counter()
        turns = []
        for place in places[self.begin == 0].tolist():
            turns.append(repeats[place])
            repeats[place] += 1
        for turn in range(max(turns) + 1):
            pieces = np.flatnonzero(np.take(turns, self.group) == turn)
            pieces = pieces[places[pieces].argsort()]
            options["row_groups"] = [numbers[int(each)] for each in np.unique(self.group[pieces])]
            for table in reader.scan([], **options):
                found = places[pieces].searchsorted(places_of(table), "right") - 1
                counts[pieces] += np.bincount(found, minlength=len(pieces))
        return counts


def _is_filter(filters: Any) -> bool:
    return filters is not None and not (isinstance(filters, (list, tuple)) and not filters)
