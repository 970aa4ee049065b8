"""Cutting a read into splits."""

from __future__ import annotations

import bisect
import functools
import itertools
import operator
import os
import pickle
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, cast

from parquetry import _core
from parquetry._read import _names, _options
from parquetry._source import Opener
from parquetry._split import PlannedFile, Remote, Shared, Split

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from parquetry._filter import Filters
    from parquetry._source import Name
    from parquetry._url import UrlFile


def plan(
    source: Name | Sequence[Name],
    columns: Iterable[str] | None = None,
    *,
    splits: int | None = None,
    split_bytes: int | None = None,
    filters: Filters | None = None,
    file_column: str | None = None,
    position_column: str | None = None,
    read_dictionary: Iterable[str] | None = None,
    read_binary: Iterable[str] | None = None,
    match_by_id: bool = False,
    int96_unit: Literal["s", "ms", "us", "ns"] | None = None,
    storage_options: dict[str, Any] | None = None,
    filesystem: Any = None,
) -> list[Split]:
    """Cut a read into picklable splits of even size. It reads footers, and doesn't touch CUDA.

    `read` and `scan` take a split or a list of them, on any device, and open only their files. In
    order, the splits give the rows that `read` would with these arguments, each with its schema.
    A file that has changed by then is a SourceError.

    A split has whole row groups that the filters don't rule out: by default, one. None is empty,
    except the only one of a plan that has no row group.

    Args:
        source: A path, folder, glob or URL, or a list of them.
        columns: As for `read`, like all arguments after `split_bytes`. Each split keeps them.
        splits: How many splits to make, if there are that many row groups.
        split_bytes: Or else their mean size at most, where row groups are smaller. A split's size
            is the stored bytes of its wanted and filtered columns.
    """
    _check_sizes(splits=splits, split_bytes=split_bytes)
    names = source if isinstance(source, (list, tuple)) else [source]
    if not all(isinstance(name, (str, os.PathLike)) for name in names):
        raise TypeError("plan takes paths and URLs, which other processes can open too")
    lists = {"columns": columns, "read_dictionary": read_dictionary, "read_binary": read_binary}
    options: dict[str, Any] = {
        **{key: _names(key, given) for key, given in lists.items() if given is not None},
        "filters": _without_iterators(filters),
        "file_column": file_column,
        "position_column": position_column,
        "match_by_id": match_by_id or None,
        "int96_unit": int96_unit,
    }
    native = _options(**options)
    opener = Opener(0, storage_options, filesystem)
    survey = _core.survey(opener.open_many(source), native)
    if survey.is_one_file:
        options["match_by_id"] = None
    options = {key: value for key, value in options.items() if value is not None}
    shared = Shared(options, survey.keys(), survey.forms(), survey.spare_forms()).pack()
    files = _planned_files(survey, cast("list[UrlFile]", opener.range_files))
    groups = survey.groups()
    if not groups:
        return [Split(0, 0, shared, ((next(iter(files.values())), ()),))]
    bounds = _bounds(groups, splits, split_bytes)
    return [_split(groups[begin:end], files, shared) for begin, end in itertools.pairwise(bounds)]


def _check_sizes(**sizes: int | None) -> None:
    if None not in sizes.values():
        raise ValueError("give splits or split_bytes, and not both")
    for name, size in sizes.items():
        if size is not None and operator.index(size) <= 0:
            raise ValueError(f"{name} must be above 0, not {size}")


def _without_iterators(part: Any) -> Any:
    """Filters that can be pickled, and used more than once."""
    if isinstance(part, (list, tuple, Iterator, type({}.keys()), type({}.values()))):
        return [_without_iterators(item) for item in part]
    return part


def _planned_files(survey: _core.Survey, remote: list[UrlFile]) -> dict[int, PlannedFile]:
    """Those that were opened, by their place in the listing."""
    pickled = functools.cache(pickle.dumps)
    urls = iter(remote)
    files = {}
    for index, (is_remote, name, fingerprint, partitions) in enumerate(survey.files()):
        url = next(urls) if is_remote else None
        if not name:
            continue
        place: bytes | Remote
        if url is None:
            place = name if os.path.isabs(name) else os.path.join(os.getcwdb(), name)
        else:
            place = Remote(pickled(url.system), url.path, url.url, url.version)
        files[index] = PlannedFile(place, name, fingerprint, tuple(partitions))
    return files


def _bounds(
    groups: list[tuple[int, int, int, int]], splits: int | None, split_bytes: int | None
) -> Sequence[int]:
    """Each split's first group, and the end. Each comes nearest to its share of what is left."""
    total = sum(size for *_, size in groups)
    if split_bytes is not None:
        splits = max(-(-total // split_bytes), 1)
    if splits is None or splits >= len(groups):
        return range(len(groups) + 1)
    # With only partitions wanted, no bytes are.
    weights = (size if total else rows for *_, rows, size in groups)
    before = list(itertools.accumulate(weights, initial=0))
    bounds = [0]
    for left in range(splits, 1, -1):
        begin = bounds[-1]
        goal = before[begin] + (before[-1] - before[begin]) / left
        end = bisect.bisect_left(before, goal, begin + 1, len(groups) - left + 1)
        if end > begin + 1 and goal - before[end - 1] < before[end] - goal:
            end -= 1
        bounds.append(end)
    return [*bounds, len(groups)]


def _split(
    groups: list[tuple[int, int, int, int]], files: dict[int, PlannedFile], shared: bytes
) -> Split:
    parts = tuple(
        (files[file], tuple(group[1] for group in run))
        for file, run in itertools.groupby(groups, operator.itemgetter(0))
    )
    rows, size = (sum(group[field] for group in groups) for field in (2, 3))
    return Split(rows, size, shared, parts)
