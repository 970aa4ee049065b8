"""Tables as trees of tensors, in which a column has one form whatever its rows happen to be."""

from __future__ import annotations

import functools
import math
import numbers
import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import torch

from parquetry import _core
from parquetry._batches import Batch, Masked, Ragged, Tensors, has_ragged, mapped, offsets_of
from parquetry._categories import Vocabulary
from parquetry._columns import (
    LISTS,
    STRINGS,
    format_of,
    indices_of,
    parts_by_name,
    take,
    top_columns,
)
from parquetry._options import as_names
from parquetry._tensor import row_shape

if TYPE_CHECKING:
    from collections.abc import Iterable

    from parquetry._table import Column, Table

FORM_OPTIONS = frozenset({"ragged", "nullable", "fill", "stack", "dtypes", "categories", "pad"})
_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


class _Inherited(NamedTuple):
    """What a column takes from the struct, list or stack that it is in."""

    nullable: bool = False
    fill: float | None = None
    dtype: torch.dtype | None = None
    # Its nulls that only stand under the nulls of a fixed-size list.
    padding: int = 0


class Forms:
    def __init__(
        self,
        ragged: Iterable[str] = (),
        nullable: Iterable[str] = (),
        fill: Mapping[str, float] | None = None,
        stack: Mapping[str, Iterable[str]] | None = None,
        dtypes: Mapping[str, torch.dtype] | None = None,
        categories: Iterable[str] | Mapping[str, Iterable[Any] | None] = (),
        pad: Mapping[str, int] | None = None,
        pack: Mapping[str, int] | None = None,
    ) -> None:
        self.ragged = set(as_names("ragged", ragged))
        self.nullable = set(as_names("nullable", nullable))
        self.fill = _by_name("fill", fill, numbers.Real, "a number")
        self.dtypes = _by_name("dtypes", dtypes, torch.dtype, "a torch.dtype")
        self.pad, self.pack = _lengths("pad", pad), _lengths("pack", pack)
        stacks = _by_name("stack", stack, object, "a list of columns")
        self.stack = {name: as_names("a stack", members) for name, members in stacks.items()}
        self.stacked = dict.fromkeys(name for each in self.stack.values() for name in each)
        if not isinstance(categories, Mapping):
            categories = dict.fromkeys(as_names("categories", categories))
        self._given_categories = dict(categories)
        self.categories = dict.fromkeys(categories)
        # Those that were not given are missing until the rows have been surveyed.
        self.vocabularies: dict[str, Vocabulary] = {}
        # Of ordinary lists that become tensors. The first table sets them.
        self._list_lengths: dict[str, int] = {}

    def bind(self, empty: Table) -> None:
        """Check the arguments against a table's columns."""
        parts = parts_by_name(empty)
        if not parts:
            raise ValueError("a dataset needs a column")
        for argument in ("ragged", "nullable", "stacked", "categories", "pad", "pack"):
            _check_names(argument.replace("stacked", "stack"), getattr(self, argument), [*parts])
        for argument in ("fill", "dtypes"):
            _check_names(argument, getattr(self, argument), [*parts, *self.stack])
        for name in (*self.ragged, *self.pad, *self.pack):
            arrow_format = format_of(parts[name])
            if arrow_format not in {*LISTS, *STRINGS, "+m", ""} and not (
                name in self.ragged and arrow_format.startswith("+w")
            ):
                raise ValueError(f"column {name!r} has no lists of varying length or strings")
        for name, members in self.stack.items():
            if not members:
                raise ValueError(f"stack {name!r} has no column")
        if self.pack and ([*self.pack] != empty.column_names or len(self.pack) > 1 or self.stack):
            raise ValueError("pack joins rows, so its column must be the dataset's only one")
        for name, values in self._given_categories.items():
            if isinstance(values, (str, bytes)):
                raise TypeError(f"the categories of {name!r} must be a list of values")
            if values is not None:
                self.vocabularies[name] = Vocabulary(parts[name], values)
        self._given_categories = {}

    def with_nulls(self) -> set[str]:
        """The columns of whose nulls an argument says what becomes."""
        named = {*self.nullable, *self.fill, *self.categories, *self.pad, *self.pack}
        return named.union(*(self.stack[each] for each in self.stack.keys() & self.fill))

    def of_table(self, table: Table) -> Batch:
        """A table's columns and stacks, by name. A packed column gives its items."""
        if self.pack:
            column = table[0]
            inherited = self._inherit(column.name, _Inherited())
            return {column.name: self._of_items(_without_dictionary(column), inherited)}
        batch = self._of_fields(top_columns(table), table.column_names, _Inherited())
        parts = parts_by_name(table) if self.stack else {}
        for name, members in self.stack.items():
            if name in batch:
                raise ValueError(f"stack {name!r} has the name of a column")
            batch[name] = self._stacked(name, [parts[member] for member in members], len(table))
        return batch

    def check_nulls(self, column: Column) -> None:
        if column.null_count and format_of(column) != "n":
            raise ValueError(f"column {column.name!r} has nulls: name it in `nullable` or `fill`")

    def _stacked(self, name: str, members: list[Column], rows: int) -> torch.Tensor:
        vectors = []
        for column in members:
            values = self._of_column(column, self._inherit(name, _Inherited()))
            if not isinstance(values, torch.Tensor) or len(column) != rows:
                raise ValueError(
                    f"column {column.name!r} is no tensor, and can't be in stack {name!r}: nulls "
                    "need `fill`, and strings `categories`"
                )
            vectors.append(values.reshape(rows, math.prod(values.shape[1:])))
        dtype = self.dtypes.get(name)
        dtype = dtype or functools.reduce(torch.promote_types, {each.dtype for each in vectors})
        # One transposition writes whole rows, where each column by itself would write scattered.
        return torch.cat([vector.to(dtype).T for vector in vectors]).T.contiguous()

    def _inherit(self, name: str, outer: _Inherited) -> _Inherited:
        fill, dtype = self.fill.get(name, outer.fill), self.dtypes.get(name, outer.dtype)
        return _Inherited(outer.nullable or name in self.nullable, fill, dtype, outer.padding)

    def _of_fields(self, columns: list[Column], names: list[str], outer: _Inherited) -> Batch:
        fields = {
            name: self._of_column(column, outer)
            for name, column in zip(names, columns, strict=True)
            if column.name not in self.stacked
        }
        return {name: each for name, each in fields.items() if not isinstance(each, dict) or each}

    def _of_column(self, column: Column, outer: _Inherited) -> Tensors:
        name, arrow_format = column.name, format_of(column)
        own = self._inherit(name, outer)
        if arrow_format == "+s":
            names = column.field_names
            return self._of_fields([column.field(field) for field in names], names, own)
        if name in self.pad:
            values, validity = self._padded(_without_dictionary(column), self.pad[name], own)
            return Masked(values, validity)
        vocabulary = self.vocabularies.get(name)
        has_id = name in self.categories and (vocabulary is None or vocabulary.other is not None)
        if column.null_count > own.padding and not (own.nullable or own.fill is not None or has_id):
            self.check_nulls(column)
        values = self._of_rows(column, own)
        if own.nullable or (arrow_format == "n" and own.fill is None):
            return Masked(values, torch.from_dlpack(column.validity))
        return values

    def _of_rows(self, column: Column, own: _Inherited) -> Tensors:
        name, arrow_format = column.name, format_of(column)
        if name in self.vocabularies:
            values = self.vocabularies[name].ids(column)
        elif name in self.categories or arrow_format == "n":
            dtype = torch.uint8 if arrow_format == "n" else torch.int64
            values = torch.zeros(len(column), dtype=dtype, device=column.device)
        elif not arrow_format:
            values = _looked_up(column)
        elif arrow_format in STRINGS:
            values = _strings(column)
        elif arrow_format.startswith("+"):
            return self._of_lists(column, own)
        else:
            is_flat = column.null_count or arrow_format.startswith("d:")
            values = torch.from_dlpack(column.values if is_flat else column)
        if isinstance(values, Ragged):
            if own.fill is not None or own.dtype is not None:
                raise ValueError(f"column {name!r} has strings, which take no `fill` or `dtypes`")
            return values
        values = values.to(own.dtype or values.dtype)
        if own.fill is not None:
            _check_fill(name, own.fill, values.dtype)
            if column.null_count and (own.fill != 0 or name in self.categories):
                return _filled(values, torch.from_dlpack(column.validity), own.fill)
        return values

    def _of_items(self, column: Column, own: _Inherited, padding: int = 0) -> Tensors:
        if format_of(column) in STRINGS:
            return torch.from_dlpack(column.values).to(own.dtype or torch.uint8)
        return self._of_column(column.values, own._replace(nullable=False, padding=padding))

    def _of_lists(self, column: Column, own: _Inherited) -> Tensors:
        name, arrow_format, rows = column.name, format_of(column), len(column)
        if arrow_format.startswith("+w"):
            size = int(arrow_format[3:])
            items = self._of_items(column, own, column.null_count * size)
            if has_ragged(items) or name in self.ragged:
                return Ragged(items, torch.arange(rows + 1, device=column.device) * size)
            values = _shaped(items, [rows, *row_shape(column._native, size)])
            if column.null_count and own.fill:
                return _filled(values, torch.from_dlpack(column.validity), own.fill)
            return values
        if arrow_format == "+m" or own.nullable or name in self.ragged:
            return Ragged(self._of_items(column, own), torch.from_dlpack(column.offsets).long())
        length = self._common_length(column)
        if column.null_count:
            return self._padded(column, length, own)[0]
        return _shaped(self._fixed_items(column, own), [rows, length])

    def _fixed_items(self, column: Column, own: _Inherited) -> Tensors:
        items = self._of_items(column, own)
        if has_ragged(items):
            raise ValueError(f"column {column.name!r} is no tensor: name it in `ragged`")
        return items

    def _common_length(self, column: Column) -> int:
        name, advice = column.name, "name it in `ragged` or `pad`"
        lengths = torch.from_dlpack(column.offsets).diff()
        if column.null_count:
            lengths = lengths[torch.from_dlpack(column.validity)]
        found = torch.stack(lengths.aminmax()).tolist() if len(lengths) else []
        if name not in self._list_lengths and not found:
            raise ValueError(f"the first rows of column {name!r} don't tell its length: {advice}")
        length = self._list_lengths.setdefault(name, found[0] if found else 0)
        if others := set(found) - {length}:
            raise ValueError(
                f"column {name!r} has lists of {length} and of {others.pop()} items: {advice}"
            )
        return length

    def _padded(self, column: Column, length: int, own: _Inherited) -> tuple[Tensors, torch.Tensor]:
        offsets = torch.from_dlpack(column.offsets).long()
        validity = torch.arange(length, device=offsets.device) < offsets.diff()[:, None]

        def rows_of(items: torch.Tensor) -> torch.Tensor:
            signed = _signed(items)
            signed = torch.cat([signed, signed.new_zeros((length, *items.shape[1:]))])
            rows = signed.unfold(0, length, 1).movedim(-1, 1)[offsets[:-1]]
            return rows.contiguous().view(items.dtype)

        values = mapped(rows_of, self._fixed_items(column, own))
        if isinstance(values, torch.Tensor) and own.fill is not None:
            _check_fill(column.name, own.fill, values.dtype)
        return _filled(values, validity, own.fill or 0), validity


def _by_name(argument: str, given: Any, kind: type, what: str) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(each, kind) for each in given.values()):
        raise TypeError(f"{argument} must be a dict with {what} for each name")
    return dict(given)


def _lengths(argument: str, given: Any) -> dict[str, int]:
    lengths = _by_name(argument, given, numbers.Integral, "a length")
    if any(length <= 0 for length in lengths.values()):
        raise ValueError(f"the lengths in {argument} must be above 0")
    return {name: operator.index(length) for name, length in lengths.items()}


def _check_names(argument: str, names: Iterable[str], known: list[str]) -> None:
    for name in sorted(set(names).difference(known), key=str):
        cause = _core.no_such_column(str(name).encode(errors="backslashreplace"), known)
        raise ValueError(f"{argument}: {cause}")


def _check_fill(name: str, fill: float, dtype: torch.dtype) -> None:
    if dtype.is_floating_point:
        fits = not math.isfinite(fill) or abs(fill) <= torch.finfo(dtype).max
    elif dtype == torch.bool:
        fits = fill in (0, 1)
    else:
        fits = torch.iinfo(dtype).min <= fill <= torch.iinfo(dtype).max and fill == int(fill)
    if not fits:
        raise ValueError(f"fill {fill} doesn't fit column {name!r}, a {dtype}: pass `dtypes`")


def _signed(tensor: torch.Tensor) -> torch.Tensor:
    """PyTorch has few operations for unsigned types."""
    return tensor.view(_SIGNED.get(tensor.dtype, tensor.dtype))


def _filled(values: Tensors, validity: torch.Tensor, fill: float) -> Tensors:
    """For tensors whose first axes are those of `validity`."""
    if isinstance(values, dict):
        return {name: _filled(field, validity, fill) for name, field in values.items()}
    if isinstance(values, Masked):
        return Masked(_filled(values.values, validity, fill), _filled(values.validity, validity, 0))
    assert isinstance(values, torch.Tensor)
    other = _signed(torch.tensor([fill], dtype=values.dtype, device="cpu")).item()
    keep = validity.view(*validity.shape, *[1] * (values.ndim - validity.ndim))
    return _signed(values).where(keep, other).view(values.dtype)


def _shaped(items: Tensors, shape: list[int]) -> Any:
    return mapped(lambda tensor: tensor.reshape(*shape, *tensor.shape[1:]), items)


def _strings(column: Column) -> Ragged:
    return Ragged(torch.from_dlpack(column.values), torch.from_dlpack(column.offsets).long())


def _without_dictionary(column: Column) -> Column:
    if format_of(column):
        return column
    raise ValueError(f"column {column.name!r} is a dictionary, which can't be padded or packed")


def _looked_up(column: Column) -> Tensors:
    """A dictionary's entries, as its indices mean something else in each table."""
    validity = torch.from_dlpack(column.validity)
    entries = take(column.dictionary, indices_of(column)[validity])
    if format_of(entries) in STRINGS:
        strings = _strings(entries)
        return Ragged(strings.values, offsets_of(_spread(strings.offsets.diff(), validity)))
    return _spread(torch.from_dlpack(entries.values), validity)


def _spread(values: torch.Tensor, validity: torch.Tensor) -> torch.Tensor:
    """The values in the valid rows, and zeros in the others."""
    rows = _signed(values).new_zeros((len(validity), *values.shape[1:]))
    rows[validity] = _signed(values)
    return rows.view(values.dtype)
