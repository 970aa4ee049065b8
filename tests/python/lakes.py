"""What the tests of Delta and Iceberg tables share."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import parquetry


def rows_of(source, device="cpu", **options):
    table = parquetry.read(source, device=device, **options).to_arrow()
    table.validate(full=True)
    return table


def assert_rows(got, want):
    """In any order. Libraries differ in the widths of offsets, and in views."""
    assert got.column_names == want.column_names
    assert sorted(map(repr, got.to_pylist())) == sorted(map(repr, want.to_pylist()))


def assert_every_call_agrees(source, want, device):
    """`want` has the table's rows in any order, with an integer column `id`."""
    whole = rows_of(source, device)
    assert whole.sort_by("id").equals(want.cast(whole.schema).sort_by("id"))
    count = len(whole)
    rng = np.random.default_rng(count)
    reader = parquetry.Reader(source, device=device)
    assert reader.num_rows == parquetry.metadata(source).num_rows == count
    assert reader.schema == reader.metadata.schema == whole.schema
    assert sum(group.num_rows for group in reader.metadata.row_groups) == count
    assert reader.read([]).num_rows == count

    def check(got, want):
        assert got.to_arrow().equals(want)

    batches = [batch.to_arrow() for batch in reader.scan(batch_rows=count // 7 + 1)]
    assert pa.concat_tables(batches).equals(whole)
    splits = pickle.loads(pickle.dumps(parquetry.plan(source)))
    parts = [rows_of(split, device) for split in splits]
    assert [len(part) for part in parts] == [split.num_rows for split in splits]
    assert pa.concat_tables(parts).equals(whole)
    check(parquetry.read(splits, skip_rows=count // 2, device=device), whole[count // 2 :])
    if count == 0:
        return
    for first, size in rng.integers(0, count, (4, 2)).tolist():
        check(reader.read(skip_rows=first, num_rows=size), whole.slice(first, size))
        check(reader.read(limit=size), whole[:size])
    indices = [count - 1, 0, *rng.integers(0, count, 50).tolist()]
    check(reader.take(indices), whole.take(indices))
    mask, middle = rng.random(count) < 0.5, whole["id"][count // 3].as_py()
    check(reader.read(row_mask=mask, skip_rows=3), whole[3:].filter(mask[3:]))
    matching = whole.filter(mask).filter(pc.field("id") >= middle)
    options = {"filters": [("id", ">=", middle)], "row_mask": mask}
    check(reader.read(**options), matching)
    check(reader.read(**options, limit=5), matching[:5])
