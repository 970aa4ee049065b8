"""Cutting a read into splits."""

from __future__ import annotations

import bisect
import functools
import itertools
import operator
import os
import pickle
from typing import TYPE_CHECKING, Any

from parquetry import _core
from parquetry._options import is_default, native_options, reusable
from parquetry._split import PlannedFile, Remote, Shared, Split

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from parquetry._lake import TableVersion
    from parquetry._url import UrlFile


def make_splits(
    source: _core.Source,
    urls: list[UrlFile],
    directory: bytes,
    set_opening: Callable[[_core.ReadOptions], None],
    table: TableVersion | None,
    given: dict[str, Any],
    splits: int | None,
    split_bytes: int | None,
) -> list[Split]:
    """`urls` are the source's remote files, in order, and its relative paths start at `directory`.
    The splits keep the `given` options."""
    _check_sizes(splits=splits, split_bytes=split_bytes)
    options = reusable(
        {name: value for name, value in given.items() if not is_default(name, value)}
    )
    native = native_options(options)
    set_opening(native)
    summary = _core.summarize(source, native)
    if summary.is_one_file:
        options["match_by_id"] = None
    options = {key: value for key, value in sorted(options.items()) if value is not None}
    forms = (summary.forms(), summary.spare_forms())
    shared = Shared(options, summary.keys(), *forms, None if table is None else table.layout).pack()
    files = _planned_files(summary, urls, directory, table)
    groups = summary.groups()
    if not groups:
        return [Split(0, 0, shared, tuple((file, ()) for file in files.values())[:1])]
    bounds = _bounds(groups, splits, split_bytes)
    return [_split(groups[begin:end], files, shared) for begin, end in itertools.pairwise(bounds)]


def _check_sizes(**sizes: int | None) -> None:
    if None not in sizes.values():
        raise ValueError("give splits or split_bytes, and not both")
    for name, size in sizes.items():
        if size is not None and operator.index(size) <= 0:
            raise ValueError(f"{name} must be above 0, not {size}")


def _planned_files(
    summary: _core.PlanSummary, remote: list[UrlFile], directory: bytes, table: TableVersion | None
) -> dict[int, PlannedFile]:
    """Those that were opened, by their place in the listing."""
    pickled = functools.cache(pickle.dumps)
    urls = iter(remote)
    files = {}
    for index, (is_remote, name, fingerprint, partitions) in enumerate(summary.files()):
        url = next(urls) if is_remote else None
        if not name:
            continue
        place: bytes | Remote
        if url is None:
            place = os.path.join(directory, name)
        else:
            place = Remote(pickled(url.system), url.path, url.url, url.read_version())
        rows = None if table is None else table.files[index][1]
        files[index] = PlannedFile(place, name, fingerprint, tuple(partitions), rows)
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
