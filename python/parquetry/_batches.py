"""Tables as trees of PyTorch tensors, which can be cut and joined by rows."""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import torch
from torch.nn.functional import pad

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator

    from parquetry._table import Column, Table


class Ragged(NamedTuple):
    """Lists, or strings as bytes: row i is `values[offsets[i]:offsets[i + 1]]`."""

    values: Tensors
    offsets: torch.Tensor


class Masked(NamedTuple):
    """Rows that may be null. Where `validity` is False, `values` has zeros or an empty row."""

    values: Tensors
    validity: torch.Tensor


Tensors: TypeAlias = "torch.Tensor | Ragged | Masked | dict[str, Tensors]"
Batch: TypeAlias = "dict[str, Tensors]"


class Forms(NamedTuple):
    """Gives each column one form, whatever a batch's rows happen to be."""

    ragged: Collection[str]
    nullable: Collection[str]

    def of_table(self, table: Table) -> Batch:
        """A table's columns, by name."""
        return {name: self._of_column(table[name]) for name in table.column_names}

    def _of_column(self, column: Column, nullable: bool = False) -> Tensors:
        nullable = nullable or column.name in self.nullable
        if column._native.format == "+s":
            names = column.field_names
            return {name: self._of_column(column.field(name), nullable) for name in names}
        if nullable:
            return Masked(self._of_rows(column, True), torch.from_dlpack(column.validity))
        if column.null_count:
            raise ValueError(f"column {column.name!r} has nulls: name it in `nullable`")
        return self._of_rows(column, False)

    def _of_rows(self, column: Column, nullable: bool) -> Tensors:
        arrow_format = column._native.format
        if not arrow_format:
            return _looked_up(column)
        is_list = arrow_format in {"+l", "+L"}
        if arrow_format in {"u", "U", "z", "Z", "+m"} or (
            is_list and (nullable or column.name in self.ragged)
        ):
            return Ragged(self._of_column(column.values), torch.from_dlpack(column.offsets).long())
        if not is_list:
            return _of_fixed_size(column, nullable)
        try:
            return torch.from_dlpack(column)
        except BufferError as error:
            raise ValueError(f"column {column.name!r} is no tensor: name it in `ragged`") from error


def _of_fixed_size(column: Column, nullable: bool) -> torch.Tensor:
    arrow_format = column._native.format
    if not arrow_format.startswith("+w"):
        is_flat = column.null_count or arrow_format.startswith("d:")
        return torch.from_dlpack(column.values if is_flat else column)
    if not nullable:
        return torch.from_dlpack(column)
    items, size = column.values, int(arrow_format[3:])
    if items.null_count > column.null_count * size or hasattr(items, "offsets"):
        raise ValueError(f"the items of column {column.name!r} have nulls, or no fixed size")
    return _of_fixed_size(items, True).unflatten(0, (len(column), size))


def _looked_up(column: Column) -> Ragged:
    """A dictionary's strings, as its indices mean something else in each table."""
    entries, indices = column.dictionary, torch.from_dlpack(column.indices.values).long()
    starts = torch.from_dlpack(entries.offsets).long()
    lengths = pad(starts.diff(), (0, 1))[indices] * torch.from_dlpack(column.validity)
    offsets = pad(lengths.cumsum(0), (1, 0))
    places = (starts[indices] - offsets[:-1]).repeat_interleave(lengths)
    places += torch.arange(len(places), device=places.device)
    return Ragged(torch.from_dlpack(entries.values)[places], offsets)


def in_batches(tables: Iterable[Table], forms: Forms, sizes: Iterable[int]) -> Iterator[Batch]:
    """Batches of these numbers of rows. Only one that spans tables is a copy."""
    ends = accumulate(sizes)
    end, first = next(ends, None), 0
    pieces: list[Batch] = []
    for table in tables:
        last, bounds = first + table.num_rows, [0]
        while end is not None and end <= last:
            bounds.append(end - first)
            end = next(ends, None)
        whole_batches = len(bounds) - 1
        if end is not None and bounds[-1] != table.num_rows:
            bounds.append(table.num_rows)
        for number, piece in enumerate(_cut(forms.of_table(table), bounds) if len(table) else ()):
            pieces.append(piece)
            if number < whole_batches:
                yield pieces[0] if len(pieces) == 1 else join(pieces)
                pieces = []
        if end is None:
            return
        first = last


def _cut(tensors: Tensors, bounds: list[int]) -> Iterator[Any]:
    if isinstance(tensors, dict):
        columns = {name: _cut(column, bounds) for name, column in tensors.items()}
        return ({name: next(cuts) for name, cuts in columns.items()} for _ in bounds[1:])
    if isinstance(tensors, Masked):
        return map(Masked, _cut(tensors.values, bounds), _cut(tensors.validity, bounds))
    if isinstance(tensors, Ragged):
        offsets = tensors.offsets
        rebased = (offsets[begin : end + 1] - offsets[begin] for begin, end in pairwise(bounds))
        return map(Ragged, _cut(tensors.values, offsets[bounds].tolist()), rebased)
    return (tensors[begin:end] for begin, end in pairwise(bounds))


def join(pieces: list[Any]) -> Any:
    """The pieces' rows, in memory of their own."""
    if isinstance(pieces[0], dict):
        return {name: join([piece[name] for piece in pieces]) for name in pieces[0]}
    if isinstance(pieces[0], torch.Tensor):
        return torch.cat([piece for piece in pieces if len(piece)] or pieces[:1])
    values = join([piece.values for piece in pieces])
    if isinstance(pieces[0], Masked):
        return Masked(values, torch.cat([piece.validity for piece in pieces]))
    lengths = torch.cat([piece.offsets.diff() for piece in pieces])
    return Ragged(values, pad(lengths.cumsum(0), (1, 0)))
