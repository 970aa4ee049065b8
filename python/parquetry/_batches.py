"""Trees of PyTorch tensors, which can be cut and joined by rows."""

from __future__ import annotations

import operator
from itertools import accumulate, chain, pairwise, repeat
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import torch
from torch.nn.functional import pad

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

# Views are quicker to make many at a time.
_VIEWS_AT_ONCE = 64


class _RaggedFields(NamedTuple):
    values: Tensors
    offsets: torch.Tensor


class Ragged(_RaggedFields):
    """Lists, or strings as bytes: row i is `values[offsets[i]:offsets[i + 1]]`.

    `len()` and indexing go by rows. It unpacks as `values, offsets`.
    """

    __slots__ = ()

    @classmethod
    def _make(cls, fields: Iterable[Any]) -> Ragged:  # type: ignore[override]
        return cls(*fields)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Any) -> Any:
        """One row's items. A slice, indices or a mask give those rows as a `Ragged`."""
        if isinstance(rows, slice) or torch.as_tensor(rows).ndim:
            return _taken(self, torch.arange(len(self), device=self.offsets.device)[rows])
        row = range(len(self))[rows]
        return next(cut(self.values, self.offsets[row : row + 2].tolist()))

    def to(self, device: Any, non_blocking: bool = False) -> Ragged:
        """The same on another device."""
        return _moved(self, device, non_blocking)  # type: ignore[no-any-return]

    def strings(self, encoding: str | None = "utf-8") -> list[Any]:
        """Each row as a `str`, or as `bytes` with no encoding."""
        values = self.values
        if not isinstance(values, torch.Tensor) or (values.dtype, values.ndim) != (torch.uint8, 1):
            raise TypeError("these rows are no strings: their values are not bytes")
        data = values.cpu().numpy().tobytes()
        rows = [data[begin:end] for begin, end in pairwise(self.offsets.tolist())]
        return rows if encoding is None else [row.decode(encoding) for row in rows]


class Masked(NamedTuple):
    """Rows that may be null. Where `validity` is False, `values` has zeros or an empty row."""

    values: Tensors
    validity: torch.Tensor

    def to(self, device: Any, non_blocking: bool = False) -> Masked:
        """The same on another device."""
        return _moved(self, device, non_blocking)  # type: ignore[no-any-return]


Tensors: TypeAlias = "torch.Tensor | Ragged | Masked | dict[str, Tensors]"
Batch: TypeAlias = "dict[str, Tensors]"


def mapped(function: Callable[[torch.Tensor], Any], tensors: Tensors) -> Any:
    """The same tree, with the function's result for each tensor."""
    if isinstance(tensors, dict):
        return {name: mapped(function, part) for name, part in tensors.items()}
    if isinstance(tensors, (Ragged, Masked)):
        return type(tensors)(*(mapped(function, part) for part in tensors))
    return function(tensors)


def has_ragged(tensors: Tensors) -> bool:
    if isinstance(tensors, dict):
        return any(map(has_ragged, tensors.values()))
    return has_ragged(tensors.values) if isinstance(tensors, Masked) else type(tensors) is Ragged


def offsets_of(lengths: torch.Tensor) -> torch.Tensor:
    return pad(lengths.cumsum(0), (1, 0))


def ranges(starts: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    """The numbers of each range, end to end."""
    numbers = (starts - offsets_of(lengths)[:-1]).repeat_interleave(lengths)
    return numbers.add_(torch.arange(len(numbers), device=numbers.device))


def _moved(tensors: Tensors, device: Any, non_blocking: bool) -> Any:
    return mapped(lambda part: part.to(device=device, non_blocking=non_blocking), tensors)


def _taken(tensors: Tensors, rows: torch.Tensor) -> Any:
    if isinstance(tensors, dict):
        return {name: _taken(part, rows) for name, part in tensors.items()}
    if isinstance(tensors, Masked):
        return Masked(_taken(tensors.values, rows), tensors.validity[rows])
    if isinstance(tensors, Ragged):
        starts = tensors.offsets[rows]
        lengths = tensors.offsets[rows + 1] - starts
        return Ragged(_taken(tensors.values, ranges(starts, lengths)), offsets_of(lengths))
    return tensors[rows]


class Rows(NamedTuple):
    """A stretch of some tensors' rows."""

    tensors: Batch
    begin: int
    end: int


def in_batches(stretches: Iterable[Rows], sizes: Iterable[int]) -> Iterator[Batch]:
    """Batches of these numbers of rows. Only one that spans stretches is a copy."""
    ends = accumulate(sizes)
    end, first = next(ends, None), 0
    pieces: list[Batch] = []
    for tensors, begin, stop in stretches:
        last, bounds = first + stop - begin, [begin]
        while end is not None and end <= last:
            bounds.append(begin + end - first)
            end = next(ends, None)
        whole_batches = len(bounds) - 1
        if bounds[-1] != stop:
            bounds.append(stop)
        for number, piece in enumerate(cut(tensors, bounds)):
            if number == whole_batches:
                pieces.append(piece)
            elif pieces:
                yield join([*pieces, piece])
                pieces = []
            else:
                yield piece
        first = last


def cut(tensors: Tensors, bounds: Sequence[int]) -> Iterator[Any]:
    """Views of the rows between each two bounds."""
    if isinstance(tensors, dict):
        columns = zip(*(cut(column, bounds) for column in tensors.values()), strict=True)
        return map(dict, map(zip, repeat(list(tensors)), columns))
    if isinstance(tensors, Masked):
        return map(Masked, cut(tensors.values, bounds), cut(tensors.validity, bounds))
    if isinstance(tensors, Ragged):
        offsets = tensors.offsets
        rebased = (offsets[begin : end + 1] - offsets[begin] for begin, end in pairwise(bounds))
        return map(Ragged, cut(tensors.values, offsets[list(bounds)].tolist()), rebased)
    starts = range(0, len(bounds) - 1, _VIEWS_AT_ONCE)
    return chain.from_iterable(_split(tensors, bounds[i : i + _VIEWS_AT_ONCE + 1]) for i in starts)


def _split(tensor: torch.Tensor, bounds: Sequence[int]) -> Any:
    # "Unsafe" views have no common version, so writing to one batch spoils no other's gradients.
    sizes = list(map(operator.sub, bounds[1:], bounds))
    return tensor[bounds[0] : bounds[-1]].unsafe_split_with_sizes(sizes)


def join(pieces: list[Any]) -> Any:
    """The pieces' rows, in memory of their own."""
    if isinstance(pieces[0], dict):
        return {name: join([piece[name] for piece in pieces]) for name in pieces[0]}
    if isinstance(pieces[0], torch.Tensor):
        return torch.cat(pieces)
    values = join([piece.values for piece in pieces])
    if isinstance(pieces[0], Masked):
        return Masked(values, torch.cat([piece.validity for piece in pieces]))
    return Ragged(values, offsets_of(torch.cat([piece.offsets.diff() for piece in pieces])))
