"""The one way in which the reader's tests read a file, and pyarrow's reading to hold against it."""

import importlib.util
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import parquetry
from comparison import assert_same, assert_well_formed


def read_every_way(data, *, device, path, **options):
    """Reads from each kind of source.

    All must give the same valid table, which is returned, or the same error, which is raised.
    """
    path.write_bytes(data)
    sources = [data, path]
    if device == "cuda" and importlib.util.find_spec("cupy"):
        sources.append(on_gpu(data))
    outcomes = []
    for source in sources:
        note = f"from {type(source).__name__}, {options}"
        try:
            table = parquetry.read(source, device=device, **options).to_arrow()
        except parquetry.ParquetError as error:
            name, _, rest = str(error).partition(": ")
            assert source is not path or name == str(path), error
            outcomes.append((note, error, f"{type(error).__name__}: {rest}"))
        else:
            assert_well_formed(table, note)
            outcomes.append((note, table, "a table"))
    path.unlink()

    (_, first, summary), *others = outcomes
    for note, _, other in others:
        assert other == summary, note
    if isinstance(first, Exception):
        raise first
    for note, table, _ in others:
        assert table.schema == first.schema, note
        assert_same(table, first, note)
    return first


def bytes_read(source, **options):
    """The table, and the bytes of the pages that it took."""
    profile = parquetry._core.ReadProfile()
    table = parquetry.read(source, _profile=profile, **options).to_arrow()
    return table, profile.bytes_read


def on_gpu(data):
    import cupy

    return cupy.asarray(np.frombuffer(data, np.uint8))


def write_with_pyarrow(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


def read_with_pyarrow(data, **options):
    """A table for each row group: pyarrow can't join those that have nested dictionaries."""
    file = pq.ParquetFile(pa.BufferReader(data), **options)
    return [file.read_row_group(i, use_threads=False) for i in range(file.num_row_groups)]


def assert_reads_as(read, data, want, rng, ranges=2):
    """Checks the whole file, and random ranges of its rows."""
    assert_same(read(data), want)
    for _ in range(ranges):
        skip, count = random_range(rng, want.num_rows)
        got = read(data, skip_rows=skip, num_rows=count)
        assert_same(got, want.slice(skip, count), f"skip_rows={skip}, num_rows={count}")


def random_range(rng, rows):
    """Its ends are often next to the edge of a word or a tile."""
    ends = []
    for unit in rng.choice([1, 32, 1024], 2).tolist():
        end = int(rng.integers(rows + 1)) // unit * unit + int(rng.integers(-1, 2))
        ends.append(min(max(end, 0), rows))
    return min(ends), max(ends) - min(ends)
